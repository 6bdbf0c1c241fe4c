# The three ways to code a block's levels: by a forecast, as lines, and by interpolation.

cdef enum CodingMode:
    AS_CONSTANT, BY_FORECAST, AS_LINES, BY_INTERPOLATION

cdef enum:
    MOST_DIFFERENCES = 7
    MOST_TAPS = 32


cdef struct Forecast:
    Py_ssize_t period  # the lag of a first difference, or 0 for none
    int n_differences  # further ones, at lag 1
    int64_t drift  # subtracted from what is left
    int n_taps  # of the linear prediction that follows, at the lags 1, 2, 3...
    int shift  # the weights' bits after the point
    int n_strands
    int32_t[MOST_TAPS] weights


cdef void write_forecast(BitWriter* writer, const Forecast* forecast) noexcept nogil:
    cdef int tap
    put_number(writer, forecast.period)
    put_number(writer, forecast.n_differences)
    put_number(writer, zigzag(forecast.drift))
    put_number(writer, forecast.n_taps)
    if forecast.n_taps:
        put_few_bits(writer, forecast.shift - 1, 4)
        put_few_bits(writer, forecast.n_strands > 1, 1)
    for tap in range(forecast.n_taps):
        put_number(writer, zigzag(forecast.weights[tap]))


cdef int read_forecast(BitReader* reader, Py_ssize_t n, Forecast* forecast) except -1 nogil:
    cdef int tap
    forecast.period = take_count(reader, n)
    forecast.n_differences = take_count(reader, MOST_DIFFERENCES)
    forecast.drift = unzigzag(take_number(reader))
    forecast.n_taps = take_count(reader, MOST_TAPS)
    if forecast.n_taps:
        forecast.shift = take_few_bits(reader, 4) + 1
        forecast.n_strands = N_STRANDS if take_few_bits(reader, 1) else 1
    for tap in range(forecast.n_taps):
        forecast.weights[tap] = <int32_t>unzigzag(take_number(reader))
    return 0


# Linear prediction works modulo 2**32, and `total` is the weighted sum plus a half. The residual is
# negated if the prediction was rounded down, which makes -1 likelier than 1 throughout.
cdef inline uint32_t oriented(uint32_t residual, uint32_t total, int shift) noexcept nogil:
    cdef uint32_t is_down = (total >> (shift - 1)) & 1
    return (residual ^ -is_down) + is_down


cdef inline void sum_taps(
    const Forecast* forecast, int first_tap, const uint32_t* history, int n_strands, int count,
    uint32_t* totals,
) noexcept nogil:
    """The totals of `count` items from `history` on, where strands are interleaved."""
    cdef const uint32_t* lagged
    cdef uint32_t weight
    cdef int tap, i
    for i in range(count):
        totals[i] = 1 << (forecast.shift - 1)
    for tap in range(first_tap, forecast.n_taps):
        weight, lagged = forecast.weights[tap], history - (tap + 1) * n_strands
        for i in range(count):
            totals[i] += weight * lagged[i]


cdef bint subtract_predictions(
    const int64_t* values, Py_ssize_t n, const Forecast* forecast, uint32_t* history,
    uint64_t* residuals,
) noexcept nogil:
    """Return whether the values fit 32 bits, as they must. It writes up to 63 more residuals."""
    cdef Py_ssize_t n_rows = (n - 1) // forecast.n_strands + 1, first, count, start, i
    cdef int shift = forecast.shift, strand
    cdef uint32_t[64] totals
    cdef uint64_t any_bits = 0
    memset(history, 0, MOST_TAPS * sizeof(uint32_t))
    history += MOST_TAPS
    for strand in range(forecast.n_strands):
        first = strand * n_rows
        count = min(n_rows, n - first)
        for i in range(count):
            history[i] = <uint32_t>values[first + i]
            any_bits |= zigzag(values[first + i])
        for start in range(0, count, 64):
            sum_taps(forecast, 0, history + start, 1, 64, totals)
            for i in range(64):
                residuals[first + start + i] = zigzag(<int32_t>oriented(
                    history[start + i] - (<int32_t>totals[i] >> shift), totals[i], shift
                ))
    return any_bits >> 32 == 0


cdef inline void add_predictions(
    int64_t* items, Py_ssize_t n, const Forecast* forecast, int n_strands, uint32_t* history
) noexcept nogil:
    """Undo `subtract_predictions`, in place.

    The strands are interleaved, and advance as one vector. Taps at lags from 8 on are summed for
    8 rows at once, since they need none of those rows.
    """
    cdef Py_ssize_t n_rows = (n - 1) // n_strands + 1, first, row, s
    cdef int shift = forecast.shift, n_near = min(forecast.n_taps, 7), tap
    cdef uint32_t[8 * N_STRANDS] totals
    cdef uint32_t[8] near
    cdef uint32_t total
    cdef uint32_t* now
    for tap in range(8):
        near[tap] = forecast.weights[tap] if tap < n_near else 0
    memset(history, 0, MOST_TAPS * n_strands * sizeof(uint32_t))
    history += MOST_TAPS * n_strands
    for first in range(0, n_rows, 8):
        now = history + first * n_strands
        for s in range(n_strands):
            for row in range(8):
                now[row * n_strands + s] = <uint32_t>unzigzag(items[s * n_rows + first + row])
        sum_taps(forecast, n_near, now, n_strands, 8 * n_strands, totals)
        for s in range(8 * n_strands):
            total = totals[s]
            for tap in range(6, -1, -1):
                total += near[tap] * now[s - (tap + 1) * n_strands]
            now[s] = oriented(now[s], total, shift) + (<int32_t>total >> shift)
    for row in range(n_rows):
        for s in range(n_strands):
            items[s * n_rows + row] = <int32_t>history[row * n_strands + s]


cdef void undo_forecast(
    int64_t* items, Py_ssize_t n, const Forecast* forecast, uint32_t* history
) noexcept nogil:
    """Turn residuals into levels, in place."""
    cdef int64_t drift = forecast.drift, total
    cdef Py_ssize_t period = forecast.period, i
    if forecast.n_taps == 0:
        for i in range(n):
            items[i] = unzigzag(items[i])
    elif forecast.n_strands == 1:
        add_predictions(items, n, forecast, 1, history)
    else:
        add_predictions(items, n, forecast, N_STRANDS, history)
    for _ in range(forecast.n_differences):
        total = 0
        for i in range(n):
            total = plus(total, plus(items[i], drift))
            items[i] = total
        drift = 0
    for i in range(n if drift else 0):
        items[i] = plus(items[i], drift)
    for i in range(period, n if period else 0):
        items[i] = plus(items[i], items[i - period])


cdef bint draw_links(
    const uint64_t* pairs, Py_ssize_t n_links, int64_t step, int64_t* levels, Py_ssize_t n
) noexcept nogil:
    """Set the levels from each link's length and rise. Return whether the links are valid."""
    cdef int64_t height = 0, direction = 1, steps, rise
    cdef Py_ssize_t link, length, start, j
    cdef double slope, position
    for link in range(n_links):
        if pairs[2 * link] >= <uint64_t>n:
            return False
        length, steps = pairs[2 * link] + 1, times(unzigzag(pairs[2 * link + 1]), direction)
        direction = pick(steps == 0, direction, (steps >> 63) | 1)
        rise = times(steps, step)
        if <uint64_t>plus(rise, <int64_t>1 << 51) >> 52 and length > 1:
            return False
        slope = <double>rise / length
        for start in range(0, length, 16):
            position = start + 1
            for j in range(16):
                levels[start + j] = plus(height, nearest_integer((position + RAMP[j]) * slope))
        height = plus(height, rise)
        levels[length - 1] = height
        levels += length
        n -= length
    return n == 0


cdef inline int64_t cubic_midpoint(const int64_t* known) noexcept nogil:
    """The value in the middle of four."""
    return plus(minus(times(9, plus(known[1], known[2])), plus(known[0], known[3])), 8) >> 4


cdef inline int64_t extrapolated(const int64_t* end, Py_ssize_t way, Py_ssize_t n) noexcept nogil:
    """The value beyond one end of n values: on the parabola through the nearest three, if any."""
    return plus(times(3, minus(end[0], end[-way])), end[-2 * way]) if n >= 3 else end[0]


cdef inline uint64_t residual_for(int64_t error, double allowed, double inverse) noexcept nogil:
    cdef double value = small_to_double(error)
    return zigzag(nearest_integer(value * (inverse if fabs(value) > allowed else 0)))


cdef void interpolate_levels(
    uint64_t* residuals, Py_ssize_t n, int64_t step, int64_t* levels, int64_t* spare,
    const int64_t* units, int64_t anchor, double tolerance,
) noexcept nogil:
    """Set the levels from the residuals, halving the stride in each pass.

    The encoder passes `units`, and each residual is then set first: to 0 if that is within the
    tolerance of the unit less the anchor, and else to the nearest. Interpolation can enlarge an
    error, so the passes before the last two keep a margin.
    """
    cdef int n_passes = n_bits_in(n - 1), shift
    cdef Py_ssize_t n_known = 1, n_new, i
    cdef double inverse = 1.0 / step if units else 0, allowed
    cdef int64_t* known = spare if n_passes & 1 else levels
    cdef int64_t* merged = levels if n_passes & 1 else spare
    if units:
        residuals[0] = residual_for(units[0] - anchor, 0, inverse)
    known[0] = times(step, unzigzag(residuals[0]))
    residuals += 1
    for shift in range(n_passes - 1, -1, -1):
        n_new = ((n - 1) >> shift) + 1 - n_known
        (known - 1)[0] = extrapolated(known, -1, n_known)
        known[n_known] = extrapolated(known + n_known - 1, 1, n_known)
        known[n_known + 1] = extrapolated(known + n_known, 1, n_known)
        if units:
            allowed = tolerance * (0.94 if shift >= 2 else 1)
            for i in range(n_new):
                residuals[i] = units[(2 * i + 1) << shift]
            for i in range(n_new):
                residuals[i] = residual_for(
                    minus(minus(residuals[i], anchor), cubic_midpoint(known + i - 1)), allowed,
                    inverse,
                )
        for i in range(n_new):
            merged[2 * i] = known[i]
            merged[2 * i + 1] = plus(
                cubic_midpoint(known + i - 1), times(step, unzigzag(residuals[i]))
            )
        merged[2 * n_known - 2] = known[n_known - 1]
        known, merged = merged, known
        residuals += n_new
        n_known += n_new
