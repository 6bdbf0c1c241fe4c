# Drafting a block by a forecast: the choice of differences, a palette, taps and a period.

cdef void take_differences(
    const int64_t* values, Py_ssize_t n, Py_ssize_t lag, int64_t drift, int64_t* out
) noexcept nogil:
    """Subtract the drift and the value `lag` before. A lag of n subtracts no value."""
    cdef Py_ssize_t i
    for i in range(lag):
        out[i] = minus(values[i], drift)
    for i in range(lag, n):
        out[i] = minus(minus(values[i], values[i - lag]), drift)


cdef void difference_pieces(
    const int64_t* sample, const Pieces* pieces, int64_t* out
) noexcept nogil:
    cdef Py_ssize_t piece
    take_differences(sample, pieces.n, 1, 0, out)
    for piece in range(pieces.count):  # no jump between pieces is in the block
        out[piece * pieces.length] = out[piece * pieces.length + 1]


cdef double choose_differences(
    SequenceSpace* space, int64_t* sample, const Pieces* pieces, Forecast* forecast
) noexcept nogil:
    """Set the number of differences and the drift. Return the estimate in bits.

    The sample is overwritten, and so is as much again after it.
    """
    cdef int64_t* values = sample
    cdef int64_t* spare = sample + pieces.n
    cdef double bits, least_bits = INFINITY
    cdef Py_ssize_t n = pieces.n, i
    cdef int64_t drift
    cdef uint64_t width
    cdef CodeRange found
    cdef int order
    for order in range(MOST_DIFFERENCES + 1):
        drift, found = rough_median(values, n), range_within(values, n, INT64_MIN, INT64_MAX)
        for i in range(n):
            spare[i] = zigzag(minus(values[i], drift))
        bits = estimate_list(space, <uint64_t*>spare, n)
        width = minus(found.greatest, found.least)
        if n * rough_log2(width + 1.0) < bits + 64 and width > 16:  # they fill their range evenly
            drift = plus(found.least, width - width // 2)
            bits = smaller(bits, n * n_bits_in(width) - 64)
        if bits < least_bits:
            least_bits, forecast.n_differences, forecast.drift = bits, order, drift
        if order and (bits > least_bits or bits < 1.5 * n):
            break
        difference_pieces(values, pieces, spare)
        values, spare = spare, values
    return least_bits


cdef void set_palette_gaps(Encoder* encoder) noexcept nogil:
    cdef const int64_t* levels = encoder.palette.levels
    cdef Py_ssize_t i
    for i in range(encoder.palette.n - 1):
        encoder.numbers[i] = minus(minus(levels[i + 1], levels[i]), 1)


cdef struct Plan:
    # To code a block by a forecast.
    const int64_t* values  # its levels, or their places in the palette
    Py_ssize_t n_palette
    Forecast forecast
    double palette_bits  # estimates, on the scale of the pieces
    double bits


cdef Plan plan_differences(
    Encoder* encoder, const int64_t* values, Py_ssize_t period, const Pieces* pieces
) noexcept nogil:
    cdef Plan plan
    memset(&plan, 0, sizeof(Plan))
    plan.values, plan.forecast.period = values, period
    gather_pieces(values, pieces, encoder.sample)
    plan.bits = choose_differences(&encoder.sequences, encoder.sample, pieces, &plan.forecast)
    return plan


cdef void add_palette(
    Encoder* encoder, Plan* plan, Py_ssize_t n, const Pieces* pieces
) noexcept nogil:
    """Code the levels' places in a palette instead, if that helps."""
    cdef Palette* palette = &encoder.palette
    cdef Plan other
    gather_pieces(encoder.levels, pieces, encoder.sample)
    if not has_holes(palette, encoder.sample, pieces.n, encoder.sample + pieces.n):
        return
    if not collect_levels(palette, encoder.levels, n, encoder.places):
        return
    sort_palette(palette, encoder.places, n, encoder.spare[0], encoder.spare[1])
    other = plan_differences(encoder, encoder.places, 0, pieces)
    set_palette_gaps(encoder)
    other.n_palette, other.palette_bits = palette.n, pieces.n * (
        64 + estimate_list(&encoder.sequences, encoder.numbers, palette.n - 1)
    ) / n
    other.bits += other.palette_bits
    if other.bits < plan.bits:
        plan[0] = other


cdef const int64_t* differences_of(
    Encoder* encoder, const int64_t* values, Py_ssize_t n, const Forecast* forecast
) noexcept nogil:
    """Take the forecast's differences at lag 1, and its drift. `values` may be in spare[1]."""
    cdef int n_passes = max(forecast.n_differences, 1), k
    for k in range(n_passes):
        take_differences(
            values, n, 1 if forecast.n_differences else n,
            forecast.drift if k == n_passes - 1 else 0, encoder.spare[k & 1],
        )
        values = encoder.spare[k & 1]
    return values


cdef void add_taps(
    Encoder* encoder, Plan* plan, Py_ssize_t n, const Pieces* pieces, double rival_bits
) noexcept nogil:
    """Add linear prediction to the plan if that helps. If so, the residuals are set."""
    cdef Forecast forecast = plan.forecast
    cdef const int64_t* differences
    cdef double saved, bits
    if n < 64 or plan.bits < 0.3 * pieces.n:
        return
    differences = differences_of(encoder, plan.values, n, &forecast)
    saved = fit_taps(differences, n, pieces, <double*>encoder.sample, &forecast)
    if saved < 0.005 * plan.bits:
        return
    # The saving is that of normal errors. Levels that seldom change gain only a part of it.
    if plan.bits - saved * smaller(0.3 * plan.bits / pieces.n, 1) > rival_bits:
        return
    if not subtract_predictions(differences, n, &forecast, encoder.history, encoder.residuals):
        return
    gather_pieces(encoder.residuals, pieces, encoder.sample)
    bits = estimate_list(&encoder.sequences, <uint64_t*>encoder.sample, pieces.n)
    bits += plan.palette_bits + (9.0 * forecast.n_taps + 12) * pieces.n / n
    if bits < plan.bits:
        plan.forecast, plan.bits = forecast, bits


cdef void write_plan(
    BitWriter writer, Encoder* encoder, Py_ssize_t n, Grid grid, const Plan* plan
) noexcept nogil:
    """With taps, the residuals must be set already."""
    cdef uint64_t* residuals = encoder.residuals
    cdef const int64_t* differences
    cdef Py_ssize_t i
    if plan.forecast.n_taps == 0:
        differences = differences_of(encoder, plan.values, n, &plan.forecast)
        for i in range(n):
            residuals[i] = zigzag(differences[i])
    write_grid(&writer, grid, BY_FORECAST, grid.step)
    put_number(&writer, plan.n_palette)
    if plan.n_palette:
        put_number(&writer, zigzag(encoder.palette.levels[0]))
        set_palette_gaps(encoder)
        write_list(&writer, &encoder.sequences, encoder.numbers, plan.n_palette - 1)
    write_forecast(&writer, &plan.forecast)
    write_list(&writer, &encoder.sequences, residuals, n)
    keep_if_shorter(encoder, &writer)


cdef bint try_forecast(
    BitWriter writer, Encoder* encoder, const Units* units, Grid grid, Plan plan, Py_ssize_t period
) noexcept nogil:
    """Draft the plan, and then its differences at the period unless that is 0."""
    cdef Pieces pieces = pieces_of(units.n)
    cdef Py_ssize_t n_palette = plan.n_palette
    if units.tolerance and not keeps_promises(units, encoder.levels, grid, encoder.epsilon):
        return False
    write_plan(writer, encoder, units.n, grid, &plan)
    if period:
        take_differences(plan.values, units.n, period, 0, encoder.spare[1])
        plan = plan_differences(encoder, encoder.spare[1], period, &pieces)
        plan.n_palette = n_palette
        write_plan(writer, encoder, units.n, grid, &plan)
    return True
