# From a mask, with a byte of 0 or 1 for each sample, to the indices that are set. The cost is
# steady however they are scattered.

cdef uint64_t ONE_IN_EACH_BYTE = 0x0101010101010101ULL
cdef uint8_t[256 * 8] PLACES_IN_PATTERN  # for each pattern of 8 marks, where those that are set lie


cdef inline uint64_t word_at(const uint8_t* marks) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, marks, 8)
    return word & ONE_IN_EACH_BYTE


cdef inline uint8_t* places_in(uint64_t word) noexcept nogil:
    """The product gathers the eight marks in its top byte."""
    return &PLACES_IN_PATTERN[8 * (word * 0x0102040810204080ULL >> 56)]


cdef void list_patterns() noexcept:
    cdef uint8_t[8] marks
    cdef int pattern, place, count
    for pattern in range(256):
        for place in range(8):
            marks[place] = (pattern >> place) & 1
        count = 0
        for place in range(8):
            places_in(word_at(marks))[count] = place
            count += marks[place]


list_patterns()


cdef Py_ssize_t count_marks(const uint8_t* marks, Py_ssize_t n) except -1 nogil:
    cdef Py_ssize_t total = 0, work = 0, block, i
    cdef uint16_t count
    for block in range(n // 4096 + 1):
        count = 0
        for i in range(block * 4096, min(block * 4096 + 4096, n)):
            count += marks[i] & 1
        total += count
        poll_interrupt(&work, 256)
    return total


cdef inline Py_ssize_t list_places(
    const uint8_t* marks, Py_ssize_t n, uint8_t* places
) noexcept nogil:
    """Where those of up to 256 marks that are set lie. Each word overwrites the last's surplus."""
    cdef uint64_t[4] words, found
    cdef Py_ssize_t count = 0, group, k
    for group in range((n + 31) // 32):
        for k in range(4):  # all loads first, so that none waits for a store
            words[k] = word_at(marks + 32 * group + 8 * k)
            memcpy(&found[k], places_in(words[k]), 8)
        for k in range(4):
            found[k] += (32 * group + 8 * k) * ONE_IN_EACH_BYTE
            memcpy(places + count, &found[k], 8)
            count += words[k] * ONE_IN_EACH_BYTE >> 56  # the sum of the bytes
    return count


cdef int list_marks(
    const uint8_t* marks, Py_ssize_t n, Py_ssize_t origin, int64_t* indices, Py_ssize_t n_marked
) except -1 nogil:
    cdef uint8_t[256 + 32] places, tail
    cdef const uint8_t* chunk
    cdef Py_ssize_t start = 0, work = 0, count, i
    cdef uint64_t bits
    while start < n:
        chunk, bits = marks + start, n - start < 256
        if bits:
            memset(&tail[n - start], 0, 32)
            chunk = <const uint8_t*>memcpy(tail, chunk, n - start)
        else:
            for i in range(32):
                bits |= word_at(chunk + 8 * i)
        if bits:
            count = min(list_places(chunk, min(256, n - start), places), n_marked)
            for i in range(count):
                indices[i] = origin + start + places[i]
            indices, n_marked = indices + count, n_marked - count
            poll_interrupt(&work, 256)
        start += 256
    return 0
