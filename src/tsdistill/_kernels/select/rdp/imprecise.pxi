# Finding the links of a result whose bound may fail, since ticks were rounded to positions.
#
# Rounding moves a link's line by up to 2**-51 of its rise, times its distance from the series'
# first stamp over its width. Python simplifies such links again, from their own first stamps.

cdef double METRES_PER_DEGREE = 112_000  # at most


cdef inline bint is_imprecise(
    const Series* series, Py_ssize_t first, Py_ssize_t last, double scale
) noexcept nogil:
    """Whether its line may be off by over 2**-26 of the tolerance, or it is too long."""
    cdef const uint64_t* ticks = <const uint64_t*>series.x.data
    cdef uint64_t width = ticks[last] - ticks[first], distance = ticks[last] - ticks[0]
    cdef int64_t has_inner = last - first > 1  # too irregular to branch on
    cdef double leverage = 2.0**-25 * scale * <double>(distance & -has_inner), rise = 0
    cdef Py_ssize_t column
    cdef Samples y
    if width == 0 or (series.divisor == 1 and distance * series.multiplier < 2.0**53):
        return False
    if (width > series.max_ticks) & has_inner or (series.n_points and is_blurred(width, distance)):
        return True
    if distance >> 7 < width:  # off by at most 2**-44 of the rise
        return False
    for column in range(series.n_columns):
        y = column_of(series, column)
        rise = fabs(sample_at(&y, last) - sample_at(&y, first)) + (
            rise if series.layout == POLYLINE else 0
        )
        if rise * leverage > series.epsilon[column if series.layout == CHANNELS else 0] * width:
            return True
    return False


cdef int was_split_exactly(const Series* series, Py_ssize_t* work) except -1 nogil:
    """As a series with a blurred step is: in its `exact_unit`, or without a budget, in pieces."""
    cdef const uint64_t* ticks = <const uint64_t*>series.x.data
    cdef Py_ssize_t i
    for i in range(1, series.x.n):
        if is_blurred(ticks[i] - ticks[i - 1], ticks[series.x.n - 1] - ticks[0]):
            return not 0 < series.n_points < series.x.n or exact_unit(series, work) > 0
        poll_interrupt(work, 1)
    return False


def find_imprecise_links(batch, kept, Distance distance, bint lonlat):
    """Return the places in `kept` at which they start, for a batch with ticks and a tolerance."""
    cdef double scale = METRES_PER_DEGREE if lonlat else 1  # from values to the tolerance's unit
    cdef BatchView view = BatchView.__new__(BatchView, batch)
    cdef View kept_view = view_of(kept, 1)
    cdef Py_ssize_t n_kept = kept_view.buffer.shape[0], work = 0, k = 0, n_before, i
    cdef Py_ssize_t first, last, ahead
    cdef const int64_t* rows = <const int64_t*>kept_view.contiguous(INT64, n_kept)
    cdef GrowingArray links = growing_array(intp)
    cdef Series series
    with nogil:
        for i in range(view.count_series()):
            view.locate(i, &series)
            n_before = links.n
            while k + 1 < n_kept and rows[k + 1] < series.origin + series.y.n:
                first, last = rows[k] - series.origin, rows[k + 1] - series.origin
                ahead = rows[min(k + 64, n_kept - 1)]
                prefetch(<size_t>view.whole.x.data + ahead * sizeof(int64_t))
                prefetch(<size_t>view.whole.y.data + ahead * view.whole.y.stride)
                if 0 < first < last and is_imprecise(&series, first, last, scale):
                    append_index(links, k)
                k += 1
                poll_interrupt(&work, 4 * series.n_columns)
            if links.n > n_before and goes_by_x(distance) and was_split_exactly(&series, &work):
                links.n = n_before
    return links.release()
