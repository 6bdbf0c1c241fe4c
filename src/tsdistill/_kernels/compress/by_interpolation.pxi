# Drafting a block by interpolation, which suits smooth series.

cdef inline int64_t step_of_interpolation(const Units* units) noexcept nogil:
    """Finer than the tolerance needs, so that a corrected level leaves room for later errors."""
    return units.tolerance * 11 // 8 + 1


cdef void interpolate_units(
    Encoder* encoder, const Units* units, const int64_t* items, Py_ssize_t n, int64_t anchor,
    uint64_t* residuals,
) noexcept nogil:
    """Set the residuals of n items, and leave their levels in spare[0]."""
    interpolate_levels(
        residuals, n, step_of_interpolation(units), encoder.spare[0], encoder.spare[1], items,
        anchor, units.tolerance,
    )


cdef double estimate_interpolation(
    Encoder* encoder, const Units* units, const Pieces* pieces, double rival_bits
) noexcept nogil:
    """Estimate the last four passes from the pieces, and the others from every 16th sample."""
    cdef Py_ssize_t n_coarse = (units.n - 1) // 16 + 1, n_spans = (pieces.length - 1) // 16
    cdef Py_ssize_t piece, i
    cdef uint64_t* numbers = encoder.numbers
    cdef int64_t* sample = encoder.sample
    cdef const int64_t* items
    cdef double bits
    if n_spans == 0:
        return INFINITY
    for piece in range(pieces.count):
        items = units.items + piece * pieces.stride
        interpolate_units(encoder, units, items, 16 * n_spans + 1, items[0], <uint64_t*>sample)
        for i in range(4):  # like passes are put together, as they would be in the block
            memcpy(
                numbers + n_spans * (pieces.count * ((1 << i) - 1) + (piece << i)),
                sample + (n_spans << i) + 1, 8 * (n_spans << i),
            )
    bits = estimate_list(&encoder.sequences, numbers, 15 * n_spans * pieces.count)
    # Residuals in these passes are a sign of rough data, where the estimate runs low.
    bits *= 1.5 * pieces.length / (16 * n_spans)
    if bits > rival_bits + 100:
        return INFINITY
    for i in range(n_coarse):
        sample[i] = units.items[16 * i]
    interpolate_units(encoder, units, sample, n_coarse, sample[0], numbers)
    return bits + estimate_list(&encoder.sequences, numbers, n_coarse) * pieces.n / units.n


cdef bint try_interpolation(
    BitWriter writer, Encoder* encoder, const Units* units, int64_t anchor
) noexcept nogil:
    cdef Grid grid = grid_around(units, anchor, 1)
    interpolate_units(encoder, units, units.items, units.n, anchor, encoder.numbers)
    if not keeps_promises(units, encoder.spare[0], grid, encoder.epsilon):
        return False
    write_grid(&writer, grid, BY_INTERPOLATION, step_of_interpolation(units))
    write_list(&writer, &encoder.sequences, encoder.numbers, units.n)
    keep_if_shorter(encoder, &writer)
    return True
