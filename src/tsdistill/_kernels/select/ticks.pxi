# Ticks as float positions, for the kernels that compute with those, and what rounding does to them.
#
# A position is rounded by up to 2**-52 of its distance from the series' first stamp. That moves
# the line of a link by up to 2**-51 of its rise, times that distance over the link's width. Where
# steps are that fine, a method whose result does not depend on the unit gets one that is exact.
# If there is none, the links that may have suffered are found afterwards.

cdef enum:
    BLURRED_BITS = 32  # a width is blurred if its distance is this many bits longer


cdef int64_t exact_unit(const Series* series, Py_ssize_t* work) except -1 nogil:
    """The steps' greatest common divisor, if one is blurred and that unit is exact. Else 0."""
    cdef const uint64_t* ticks = <const uint64_t*>series.x.data
    cdef Py_ssize_t n = series.x.n, block, i
    cdef uint64_t span = ticks[n - 1] - ticks[0], blurred = span >> BLURRED_BITS, unit = span, step
    cdef int64_t n_blurred = 0
    if not series.takes_any_unit or blurred == 0:
        return 0
    for block in range((n + BLOCK - 1) // BLOCK):
        for i in range(max(block * BLOCK, 1), min(block * BLOCK + BLOCK, n)):
            n_blurred += ticks[i] - ticks[i - 1] - 1 < blurred
        poll_interrupt(work, BLOCK)
    if n_blurred == 0:
        return 0
    for i in range(1, n):
        step = ticks[i] - ticks[i - 1]
        while step:
            unit, step = (step, unit % step) if step < unit else (unit, step % unit)
        if unit == 1:
            break
        poll_interrupt(work, 8)
    return <int64_t>unit if span // unit < <uint64_t>1 << 53 and unit <= blurred else 0


cdef int64_t convert_ticks(Series* series, double* positions, Py_ssize_t* work) except -1 nogil:
    """Let x be `positions`, from the first tick: in the `exact_unit`, which it returns, or seconds.

    Raises FloatingPointError if the ticks fall.
    """
    cdef const uint64_t* ticks = <const uint64_t*>series.x.data
    cdef Py_ssize_t n = series.x.n, i
    cdef uint64_t unit = exact_unit(series, work)
    count_from_first(
        <const int64_t*>ticks, n, 1 if unit else series.multiplier, 1 if unit else series.divisor,
        positions, work,
    )
    for i in range(n if unit > 1 else 0):
        positions[i] = (ticks[i] - ticks[0]) // unit
        poll_interrupt(work, 4)
    if unit and series.max_interval.span < INFINITY:
        series.max_interval = Limit(series.max_ticks // unit, 0)
    series.x = Samples(<char*>positions, n, sizeof(double), FLOAT64)
    return unit


def positions_of_batch(batch, out):
    """`convert_ticks` for a batch's first series, into its rows of `out`."""
    cdef BatchView view = BatchView.__new__(BatchView, batch)
    cdef View target = view_of(out, 1, True)
    cdef double* positions = <double*>target.contiguous(FLOAT64, view.whole.y.n)
    cdef Py_ssize_t work = 0
    cdef int64_t unit
    cdef Series series
    if not view.locate(0, &series) or series.x.dtype != INT64:
        raise ValueError("the series has no ticks")
    with nogil:
        unit = convert_ticks(&series, positions + series.origin, &work)
    return unit


cdef enum LinkPrecision:
    PRECISE
    DOUBTFUL  # its line may be off by over 2**-26 of the tolerance, or it is too long
    BLURRED   # so short for its distance that rounding may also have made it needlessly


cdef inline LinkPrecision precision_of_link(
    const Series* series, Py_ssize_t first, Py_ssize_t last, double scale
) noexcept nogil:
    cdef const uint64_t* ticks = <const uint64_t*>series.x.data
    cdef uint64_t width = ticks[last] - ticks[first], distance = ticks[last] - ticks[0]
    cdef int64_t has_inner = last - first > 1  # too irregular to branch on
    cdef double leverage = 2.0**-25 * scale * <double>(distance & -has_inner), rise = 0
    cdef Py_ssize_t column
    cdef Samples y
    if width == 0 or (series.divisor == 1 and distance * series.multiplier < 2.0**53):
        return PRECISE
    if distance >> BLURRED_BITS > width:
        return BLURRED
    if (width > series.max_ticks) & has_inner:
        return DOUBTFUL
    if distance >> 7 < width:  # off by at most 2**-44 of the rise
        return PRECISE
    for column in range(series.n_columns):
        y = column_of(series, column)
        rise = fabs(sample_at(&y, last) - sample_at(&y, first)) + (
            rise if series.layout == POLYLINE else 0
        )
        if rise * leverage > series.epsilon[column if series.layout == CHANNELS else 0] * width:
            return DOUBTFUL
    return PRECISE


def find_imprecise_ranges(batch, kept, double scale):
    """Find each doubtful link, and each run of blurred ones, in a batch with a tolerance.

    `scale` turns a difference of values into the unit of the tolerance, or overestimates that.
    Returns the places in `kept` of each range's first and last row, in one vector.
    """
    cdef BatchView view = BatchView.__new__(BatchView, batch)
    cdef View kept_view = view_of(kept, 1)
    cdef Py_ssize_t n_kept = kept_view.buffer.shape[0], work = 0, k = 0, n_before, first, last, i
    cdef const int64_t* rows = <const int64_t*>kept_view.contiguous(INT64, n_kept)
    cdef GrowingArray ranges = growing_array(intp)
    cdef LinkPrecision precision, before
    cdef int64_t* ends = NULL
    cdef Series series
    if view.whole.x.dtype != INT64 or batch.epsilon is None:
        return ranges.release()
    with nogil:
        for i in range(view.count_series()):
            view.locate(i, &series)
            precision, n_before = PRECISE, ranges.n
            while k + 1 < n_kept and rows[k + 1] < series.origin + series.y.n:
                first, last = rows[k] - series.origin, rows[k + 1] - series.origin
                before, precision = precision, PRECISE
                if 0 < first < last:
                    precision = precision_of_link(&series, first, last, scale)
                if precision == before == BLURRED:
                    ends[1] = k + 1
                elif precision != PRECISE:
                    ends = <int64_t*>ranges.room_for(2)
                    ends[0], ends[1] = k, k + 1
                    ranges.n += 2
                k += 1
                poll_interrupt(&work, 4 * series.n_columns)
            if ranges.n > n_before and exact_unit(&series, &work):
                ranges.n = n_before
    return ranges.release()
