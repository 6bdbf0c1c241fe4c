# Numbering the keys of a table's rows, and sorting the rows by those codes.

cdef inline int64_t* find_key_slot(
    int64_t key, const int64_t* distinct, int64_t* slots, int n_bits
) noexcept nogil:
    """Linear probing in 2**n_bits slots, each of which holds 1 + a place in `distinct`, or 0."""
    cdef uint64_t mixed = <uint64_t>key * 0x9E3779B97F4A7C15ULL
    cdef uint64_t place = ((mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15ULL) >> (64 - n_bits)
    while slots[place] and distinct[slots[place] - 1] != key:
        place = (place + 1) & ((<uint64_t>1 << n_bits) - 1)
    return slots + place


def factorize(keys):
    """Number int64 keys from 0 in the order in which they first appear, by a hash table."""
    codes = empty(len(keys), intp)
    cdef View view = view_of(keys, 1), target = view_of(codes, 1, True), table
    cdef Py_ssize_t n = view.buffer.shape[0], row = 0, work = 0, room, i
    cdef const int64_t* given = <const int64_t*>view.contiguous(INT64, n)
    cdef int64_t* out = <int64_t*>target.contiguous(INT64, n)
    cdef GrowingArray seen = growing_array(intp)
    cdef int64_t* distinct
    cdef int64_t* slots
    cdef int64_t* slot
    cdef int64_t key
    cdef int n_bits = 10
    while row < n:  # each round fills a table to a quarter, and the next is four times as large
        room = <Py_ssize_t>1 << (n_bits - 2)
        table = view_of(numpy.zeros(4 * room, intp), 1, True)
        slots = <int64_t*>table.contiguous(INT64, 4 * room)
        distinct = <int64_t*>seen.room_for(room - seen.n) - seen.n
        with nogil:
            for i in range(seen.n):
                find_key_slot(distinct[i], distinct, slots, n_bits)[0] = i + 1
                poll_interrupt(&work, 16)
            while row < n and seen.n < room:
                key = given[row]
                slot = find_key_slot(key, distinct, slots, n_bits)
                if slot[0] == 0:
                    distinct[seen.n] = key
                    seen.n += 1
                    slot[0] = seen.n
                out[row] = slot[0] - 1
                row += 1
                poll_interrupt(&work, 4)
        n_bits += 2
    return codes


def counting_sort(codes, starts):
    """The rows in stable order of their int64 codes, given the place where each code starts."""
    order = empty(len(codes), intp)
    cdef View view = view_of(codes, 1), target = view_of(order, 1, True)
    cdef View table = view_of(numpy.array(starts, intp), 1, True)
    cdef Py_ssize_t n = view.buffer.shape[0], n_codes = table.buffer.shape[0], work = 0, row
    cdef const int64_t* given = <const int64_t*>view.contiguous(INT64, n)
    cdef int64_t* cursors = <int64_t*>table.contiguous(INT64, n_codes)
    cdef int64_t* out = <int64_t*>target.contiguous(INT64, n)
    cdef int64_t code
    with nogil:
        for row in range(n):
            code = given[row]
            if not (0 <= code < n_codes and 0 <= cursors[code] < n):
                raise ValueError("the codes do not fit their starts")
            out[cursors[code]] = row
            cursors[code] += 1
            poll_interrupt(&work, 4)
    return order
