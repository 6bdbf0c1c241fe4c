# Estimating the bits that a way of coding would take, from evenly spaced pieces of a block.

cdef enum:
    MOST_PIECES = 16
    PIECE_LENGTH = 512
    MOST_SAMPLED = MOST_PIECES * PIECE_LENGTH


cdef struct Pieces:
    Py_ssize_t count
    Py_ssize_t length
    Py_ssize_t stride
    Py_ssize_t n  # samples in all


cdef Pieces pieces_of(Py_ssize_t n) noexcept nogil:
    """A short block is one piece."""
    cdef Py_ssize_t count = min(max(n // 4096, 8), MOST_PIECES)
    if n <= 12 * PIECE_LENGTH:
        return Pieces(1, n, 0, n)
    return Pieces(count, PIECE_LENGTH, (n - PIECE_LENGTH) // (count - 1), count * PIECE_LENGTH)


cdef void gather_pieces(const void* items, const Pieces* pieces, void* sample) noexcept nogil:
    """Copy the pieces of an array of 8-byte items, end to end."""
    cdef Py_ssize_t piece
    for piece in range(pieces.count):
        memcpy(
            <int64_t*>sample + piece * pieces.length,
            <const int64_t*>items + piece * pieces.stride, 8 * pieces.length,
        )


cdef int64_t rough_median(const int64_t* values, Py_ssize_t n) noexcept nogil:
    """The median of up to 63 of the values. Their places are uneven, so no period misleads it."""
    cdef int64_t[64] chosen
    cdef int64_t median = INT64_MIN, n_below, count = min(n, 63), i, j
    for i in range(64):
        chosen[i] = INT64_MAX
    for i in range(count):
        chosen[i] = values[i if n == count else ((i * 40503) & 0xFFFF) * n >> 16]
    for i in range(count):
        n_below = 0
        for j in range(64):
            n_below += chosen[j] < chosen[i]
        median = max(median, chosen[i] if n_below <= count // 2 else INT64_MIN)
    return median


cdef inline int rough_class(uint64_t number) noexcept nogil:
    """`class_of` at a precision of 1, from the bits of a double, which vectorises."""
    cdef int64_t half = number >> 1
    half = half if half < 2 else (bits_of(<double>half) >> 51) - 2046
    return 2 * half + (number & 1)


cdef double estimate_sequence(
    SequenceSpace* space, const uint64_t* numbers, Py_ssize_t n, bint is_paired
) noexcept nogil:
    """The entropy of the classes in a few contexts, their extra bits, and the cost of learning."""
    cdef uint32_t* tallies = space.tallies.counts  # 32 contexts of 64 classes
    cdef uint32_t* cells = space.spare
    cdef uint8_t* classes = space.tokens + 4
    cdef uint32_t n_extra = 0, near, far
    cdef Py_ssize_t context, i
    cdef double bits = 0
    memset(space.tokens, 0, 4)
    memset(tallies, 0, 32 * 64 * sizeof(uint32_t))
    for i in range(n):
        classes[i] = rough_class(numbers[i])
    for i in range(n):
        n_extra += max(classes[i] >> 2, 1) - 1
    if is_paired:
        for i in range(n):
            near, far = classes[i - 1], classes[i - 2]
            near = (near > 0) + (near > 2) + (near > 6)
            far = (far > 0) + (far > 2) + (far > 6)
            cells[i] = (16 * (<uint32_t>i & 1) + 4 * near + far) * 64 + (classes[i] & 63)
    else:
        for i in range(n):
            near = 3 * classes[i - 1] + 2 * classes[i - 2] + 2 * classes[i - 3] + classes[i - 4]
            near = (near > 0) + (near > 3) + (near > 8) + (near > 18) + (near > 36) + (near > 64)
            cells[i] = (2 * near + (classes[i - 1] & 1)) * 64 + (classes[i] & 63)
    for i in range(n):
        tallies[cells[i]] += 1
    for context in range(32):
        bits += bits_for_counts(tallies + 64 * context, 64, 2)
    return bits + n_extra


cdef double estimate_list(
    SequenceSpace* space, const uint64_t* numbers, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t n_pairs = pair_if_sparse(numbers, n, space.pairs)
    if n_pairs < 0:
        return estimate_sequence(space, numbers, n, False)
    return estimate_sequence(space, space.pairs, 2 * n_pairs, True)
