# The encoder's working arrays, and its drafts of a block, of which the shortest is kept.

from cpython.pyport cimport PY_SSIZE_T_MAX


cdef struct Units:
    # A block's values other than its exceptions.
    const int64_t* codes
    const int64_t* items
    Py_ssize_t n
    Scale scale
    int64_t least  # of the units that may come back
    int64_t greatest
    int64_t tolerance
    uint64_t lattice  # the greatest common divisor of the items' differences
    bint keeps_order


cdef struct Encoder:
    SequenceSpace sequences
    Palette palette
    int64_t* loaded  # the block's codes
    int64_t* codes  # without the exceptions
    int64_t* items
    int64_t* levels
    int64_t* places  # of the levels in the palette
    int64_t* spare[2]
    uint64_t* residuals
    uint64_t* numbers
    int64_t* sample
    uint32_t* history
    uint8_t* draft
    uint8_t* best  # the shortest valid draft so far
    Py_ssize_t n_best
    double epsilon


cdef size_t carve_encoder(Encoder* encoder, size_t memory, Py_ssize_t n):
    """Lay out the arrays for blocks of n samples, and return their end."""
    cdef Py_ssize_t i
    carve_sequences(&encoder.sequences, &memory, n)
    encoder.palette.levels = <int64_t*>carve(&memory, min(n, LONGEST_PALETTE), 8)
    encoder.palette.table = <int32_t*>carve(&memory, 4 * min(n, LONGEST_PALETTE), 4)
    encoder.loaded = <int64_t*>carve(&memory, n, 8)
    encoder.codes = <int64_t*>carve(&memory, n, 8)
    encoder.items = <int64_t*>carve(&memory, n, 8)
    encoder.levels = <int64_t*>carve(&memory, n, 8)
    encoder.places = <int64_t*>carve(&memory, n, 8)
    for i in range(2):
        encoder.spare[i] = <int64_t*>carve(&memory, n, 8)
    encoder.residuals = <uint64_t*>carve(&memory, n, 8)
    encoder.numbers = <uint64_t*>carve(&memory, 2 * n, 8)
    encoder.sample = <int64_t*>carve(&memory, max(3 * min(n, MOST_SAMPLED), n // 16), 8)
    encoder.history = <uint32_t*>carve(&memory, n + MOST_TAPS, 4)
    # A number takes at most 10 bytes, a sample at most 3 numbers, and an alphabet under 2 kB.
    encoder.draft = <uint8_t*>carve(&memory, 30 * n + 16384, 1)
    encoder.best = <uint8_t*>carve(&memory, 30 * n + 16384, 1)
    return memory


cdef inline uint64_t span_of(const Units* units) noexcept nogil:
    return minus(units.greatest, units.least)


cdef Grid grid_around(const Units* units, int64_t anchor, int64_t step) noexcept nogil:
    """A grid whose level 0 is the anchor. It clips unless the units are coded exactly."""
    if units.tolerance == 0:
        return Grid(anchor, 0, step, 0)
    return Grid(units.least, minus(anchor, units.least), step, span_of(units))


cdef bint keeps_promises(
    const Units* units, const int64_t* levels, Grid grid, double epsilon
) noexcept nogil:
    """Whether the levels give values within epsilon, without bias, and in order if need be."""
    cdef int64_t[BLOCK + 1] back
    cdef double[BLOCK] errors
    cdef const int64_t* codes
    cdef const int64_t* items
    cdef int64_t n_faults = 0, bias = 0
    cdef Py_ssize_t start = 0, count, i
    cdef double in_parts = 1024 / epsilon
    while start < units.n:
        count, codes, items = min(BLOCK, units.n - start), units.codes + start, units.items + start
        levels_to_codes(levels + start, count, grid, units.scale, back + 1)
        if units.scale.dtype == FLOAT64:
            for i in range(count):
                errors[i] = float_of_code(back[i + 1], False) - float_of_code(codes[i], False)
        elif units.scale.dtype == FLOAT32:
            for i in range(count):
                errors[i] = float_of_code(back[i + 1], True) - float_of_code(codes[i], True)
        else:
            for i in range(count):
                errors[i] = <double>minus(back[i + 1], codes[i])
        for i in range(count):
            n_faults += not fabs(errors[i]) <= epsilon
            bias = plus(bias, nearest_integer(errors[i] * in_parts))
        for i in range(start == 0, count if units.keeps_order else 0):
            n_faults += (items[i - 1] <= items[i]) & (back[i] > back[i + 1])
        back[0], start = back[count], start + count
    return n_faults == 0 and fabs(<double>bias) <= 340.0 * units.n


cdef void write_grid(BitWriter* writer, Grid grid, CodingMode mode, int64_t step) noexcept nogil:
    put_number(writer, zigzag(grid.origin))
    put_number(writer, grid.span)
    if grid.span:
        put_number(writer, zigzag(grid.offset))
    put_few_bits(writer, mode, 2)
    if mode != AS_CONSTANT:
        put_number(writer, step)


cdef inline bint has_draft(const Encoder* encoder) noexcept nogil:
    return encoder.n_best < PY_SSIZE_T_MAX


cdef void keep_if_shorter(Encoder* encoder, const BitWriter* writer) noexcept nogil:
    cdef Py_ssize_t n_bytes = end_of_bytes(writer) - encoder.draft
    if n_bytes < encoder.n_best:
        encoder.n_best = n_bytes
        memcpy(encoder.best, encoder.draft, n_bytes)
