# Finding the links of a selection that the rounding of positions may have let through.
#
# A position is rounded by up to 2**-52 of its distance from the series' first stamp. That moves
# the line of a link by up to 2**-51 of its rise, times that distance over the link's width.

cdef inline bint is_imprecise(
    const Series* series, Py_ssize_t first, Py_ssize_t last, double scale
) noexcept nogil:
    """Whether the line may be off by over 2**-26 of the tolerance and 2**-44 of the rise."""
    cdef const uint64_t* ticks = <const uint64_t*>series.x.data
    cdef uint64_t width = ticks[last] - ticks[first], distance = ticks[last] - ticks[0]
    cdef double leverage, rise = 0
    cdef Py_ssize_t column
    cdef Samples y
    if width > series.max_ticks:
        return True
    if width == 0 or distance >> 7 < width:
        return False
    leverage = 2.0**-25 * scale * <double>distance
    for column in range(series.n_columns):
        y = column_of(series, column)
        rise = fabs(sample_at(&y, last) - sample_at(&y, first)) + (
            rise if series.layout == POLYLINE else 0
        )
        if rise * leverage > series.epsilon[column if series.layout == CHANNELS else 0] * width:
            return True
    return False


def find_imprecise_links(batch, kept, double scale):
    """The places in `kept` at which such links start, in a batch with ticks and a tolerance.

    `scale` turns a difference of values into the unit of the tolerance, or overestimates that.
    """
    cdef BatchView view = BatchView.__new__(BatchView, batch)
    cdef View kept_view = view_of(kept, 1)
    cdef Py_ssize_t n_kept = kept_view.buffer.shape[0], work = 0, k = 0, first, last, i
    cdef const int64_t* rows = <const int64_t*>kept_view.contiguous(INT64, n_kept)
    cdef GrowingArray links = growing_array(intp)
    cdef Series series
    if view.whole.x.dtype != INT64 or batch.epsilon is None:
        return links.release()
    with nogil:
        for i in range(view.count_series()):
            view.locate(i, &series)
            while k + 1 < n_kept and rows[k + 1] < series.origin + series.y.n:
                first, last = rows[k] - series.origin, rows[k + 1] - series.origin
                if 0 < first < last - 1 and is_imprecise(&series, first, last, scale):
                    (<int64_t*>links.room_for(1))[0] = k
                    links.n += 1
                k += 1
                poll_interrupt(&work, 4 * series.n_columns)
    return links.release()
