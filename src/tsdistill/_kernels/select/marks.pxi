# From marks to indices, at a steady cost however the marks are scattered.

cdef uint64_t LOW_BITS = 0x0101010101010101ULL
cdef uint8_t[256 * 8] PLACES_IN_PATTERN  # for each pattern of 8 marks, where those that are set lie


cdef inline uint64_t word_at(const uint8_t* marks) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, marks, 8)
    return word & LOW_BITS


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


cdef inline Py_ssize_t list_word(uint64_t bits, Py_ssize_t start, int64_t* indices) noexcept nogil:
    """Write eight indices and return how many count. The next word overwrites the surplus."""
    cdef uint8_t[8] places
    cdef Py_ssize_t i
    memcpy(places, places_in(bits), 8)
    for i in range(8):
        indices[i] = start + places[i]
    return bits * LOW_BITS >> 56  # the sum of the bytes


cdef int list_marks(
    const uint8_t* marks, Py_ssize_t n, Py_ssize_t origin, int64_t* indices, Py_ssize_t n_marked
) except -1 nogil:
    cdef Py_ssize_t start = 0, count = 0, work = 0, stop, word
    cdef uint64_t bits
    while start < n and count < n_marked:
        stop = min(start + 64, n)
        bits = stop - start < 64
        if not bits:
            for word in range(8):
                bits |= word_at(marks + start + 8 * word)
        if bits:
            while start + 8 <= stop and count + 8 <= n_marked:
                count += list_word(word_at(marks + start), origin + start, indices + count)
                start += 8
            while start < stop and count < n_marked:
                indices[count] = origin + start
                count += marks[start] & 1
                start += 1
            poll_interrupt(&work, 256)
        start = stop
    return 0
