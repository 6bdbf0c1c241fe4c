# Encoding blocks.
#
# A block's values become integer units, with a tolerance in those units. Each mode's bits are
# estimated from pieces of the block, and the likeliest modes are written in full. What would come
# back is then compared with the input, so that no promise rests on the analysis of rounding. If no
# mode keeps them all, the block is tried again with half the tolerance, and at last exactly.

cdef void try_modes(BitWriter writer, Encoder* encoder, const Units* units) noexcept nogil:
    """Draft the rest of the block in each mode that may be the shortest, the likeliest first."""
    cdef Pieces pieces = pieces_of(units.n)
    cdef int64_t median = rough_median(units.items, units.n)
    cdef double lines = INFINITY, interpolation = INFINITY, limit = DBL_MAX, forecast, least
    cdef bint is_valid
    gather_pieces(units.items, &pieces, encoder.sample)
    cdef Grid grid = rounding_grid(units, median, encoder.sample, pieces.n)
    round_to_levels(units, grid, encoder.levels)
    cdef Plan plan = plan_differences(encoder, encoder.levels, 0, &pieces)
    # Large differences seldom agree by chance, and find a period under a trend or slight noise too.
    cdef Py_ssize_t period = find_period(encoder.levels, units.n, True)
    if period == 0 and plan.bits > 4 * pieces.n:
        period = find_period(encoder.levels, units.n, False)
    # Lines and interpolation compute in doubles, and win only where levels change little.
    if plan.bits < 1.6 * pieces.n and span_of(units) >> 48 < <uint64_t>units.tolerance:
        lines = estimate_lines(encoder, units, median, &pieces)
    if plan.bits < 2.5 * pieces.n and units.tolerance and span_of(units) >> 48 == 0:
        interpolation = estimate_interpolation(encoder, units, &pieces, smaller(plan.bits, lines))
    least = smaller(lines, interpolation)
    if plan.bits < 1.25 * least + 50:
        add_palette(encoder, &plan, units.n, &pieces)
    add_taps(encoder, &plan, units.n, &pieces, least)
    forecast = plan.bits
    while True:
        least = smaller(forecast, smaller(lines, interpolation))
        if least > limit and not (period and forecast < INFINITY):
            return
        if least == forecast or least > limit:
            is_valid, forecast = try_forecast(writer, encoder, units, grid, plan, period), INFINITY
        elif least == lines:
            is_valid, lines = try_lines(writer, encoder, units, median), INFINITY
        else:
            is_valid, interpolation = try_interpolation(writer, encoder, units, median), INFINITY
        if is_valid:  # a close second is drafted too, where that is quick
            limit = smaller(limit, least + (100 if least < 400 or units.n < 1 << 16 else 0))


cdef bint is_sorted_block(const int64_t* items, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, n):
        if items[i] < items[i - 1]:
            return False
    return True


cdef void encode_block(
    Encoder* encoder, Samples block, double epsilon, bint is_time
) noexcept nogil:
    """Leave the block's bytes in `encoder.best`. The samples are read once."""
    cdef BitWriter writer
    cdef Units units
    cdef int attempt = 0
    transfer_codes(block, encoder.loaded, False)
    encoder.epsilon, encoder.n_best = epsilon, PY_SSIZE_T_MAX
    while not has_draft(encoder):
        writer = BitWriter(encoder.draft, 0, 0)
        units.scale, units.tolerance = Scale(block.dtype, False, 0, 1.0), 0
        if not is_float(block.dtype):
            start_integers(&writer, encoder, block.n, epsilon, is_time, &units)
        elif epsilon == 0 or not start_rounded_floats(&writer, encoder, block.n, epsilon, &units):
            start_exact_floats(&writer, encoder, block.n, &units)
        if units.n and units.least < units.greatest:
            units.keeps_order = is_time or is_sorted_block(units.items, units.n)
            try_modes(writer, encoder, &units)
        else:
            if units.n:
                write_grid(&writer, Grid(units.least, 0, 1, 0), AS_CONSTANT, 0)
            keep_if_shorter(encoder, &writer)
        attempt += 1
        epsilon = epsilon / 2 if attempt < 4 else 0


def compress_blocks(
    values, const double[::1] tolerances, bint is_time, Py_ssize_t n_parts, Py_ssize_t start,
    Py_ssize_t stop,
):
    """Encode the blocks from `start` to `stop` of `values`, which is (outer, time, inner).

    Each series has its tolerance, and is cut into n_parts blocks. Times are passed as int64.
    Return uint8: each block after its size in LEB128, which the last of the array goes without.
    """
    cdef View view = view_of(values, 3)
    cdef Blocks blocks = blocks_of(view, n_parts, start, stop)
    cdef GrowingArray out = growing_array("u1")
    cdef Scratch scratch = Scratch(NULL, 0)
    cdef Py_ssize_t work = 0, block, size
    cdef Encoder encoder
    if tolerances.shape[0] * n_parts != blocks.n_blocks:
        raise ValueError("the kernel takes one tolerance for each series")
    reserve(&scratch, carve_encoder(&encoder, 0, blocks.longest) + 64)
    carve_encoder(&encoder, <size_t>scratch.data, blocks.longest)
    try:
        with nogil:
            for block in range(start, stop):
                encode_block(
                    &encoder, block_at(view, &blocks, block), tolerances[block // n_parts], is_time
                )
                size = encoder.n_best if block < blocks.n_blocks - 1 else 0
                while size:
                    (<uint8_t*>out.room_for(1))[0] = size & 127 | (size > 127) << 7
                    out.n, size = out.n + 1, size >> 7
                memcpy(out.room_for(encoder.n_best), encoder.best, encoder.n_best)
                out.n += encoder.n_best
                poll_interrupt(&work, 20 * blocks.longest + 2000)
    finally:
        free(scratch.data)
    return out.release()
