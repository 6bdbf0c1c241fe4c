# Straight lines between points, and finding the line on which a position lies.

ctypedef fused abscissa:
    double
    int64_t  # subtracted before it is rounded, so that time stamps lose nothing

cdef enum:
    STROKE = 8  # positions drawn at once


cdef inline double span_between(abscissa earlier, abscissa later) noexcept nogil:
    if abscissa is double:
        return later - earlier
    else:
        return to_double(<uint64_t>later - <uint64_t>earlier)


cdef inline void draw_line(
    double y0, double y1, abscissa x0, abscissa x1, const abscissa* x, int count, real* out
) noexcept nogil:
    """The heights at positions from x0 to x1. At x0 that is y0, even if y1 is NaN.

    Each is measured from the nearer end, so that a huge value at the other cannot round it away.
    Dividing last keeps whole results exact; the scale keeps the product from overflowing.
    """
    cdef double scale = unit_scale(span_between(x0, x1)), width = span_between(x0, x1) * scale
    cdef double rise = y1 - y0, behind, ahead, height
    cdef int i
    for i in range(count):
        behind, ahead = span_between(x0, x[i]), span_between(x[i], x1)
        height = y1 if ahead < behind else y0
        height += rise * ((-ahead if ahead < behind else behind) * scale) / width
        out[i] = <real>(y0 if behind == 0 else height)


cdef inline void draw_link(
    double y0, double y1, abscissa x0, abscissa x1, const abscissa* at, Py_ssize_t count,
    Py_ssize_t room, real* out,
) noexcept nogil:
    """The heights at `count` positions, of the `room` that `at` and `out` hold.

    The count is rounded up, which spares short links a branch. The next link overwrites the excess.
    """
    expect(0 <= count <= room)
    count = (count + STROKE - 1) & -STROKE
    draw_line(y0, y1, x0, x1, at, <int>min(count, room), out)


cdef inline int fill(
    real* out, Py_ssize_t start, Py_ssize_t stop, double value, Py_ssize_t* work
) except -1 nogil:
    cdef Py_ssize_t count, i
    while start < stop:
        count = min(1 << 20, stop - start)
        for i in range(count):
            out[start + i] = <real>value
        start += count
        poll_interrupt(work, count + 4)
    return 0


cdef inline void search_sorted(
    const abscissa* rising, Py_ssize_t n, const abscissa* wanted, Py_ssize_t count,
    bint counts_equal, Py_ssize_t* places,
) noexcept nogil:
    """For each wanted value, how many of n rising ones are less, or with `counts_equal` no greater.

    The searches advance in step, so that none branches or waits for its own loads.
    """
    cdef Py_ssize_t n_open = n + 1, half, i
    cdef abscissa probe
    for i in range(count):
        places[i] = 0
    while n_open > 1:
        half = n_open >> 1
        for i in range(count):
            probe = rising[places[i] + half - 1]
            places[i] += half & -<Py_ssize_t>(
                probe <= wanted[i] if counts_equal else probe < wanted[i]
            )
        n_open -= half
