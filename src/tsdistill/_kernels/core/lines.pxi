# Writing straight lines.

cdef inline void draw_line(
    double y0, double y1, double x0, double x1, const double* x, int count, real* out
) noexcept nogil:
    """Dividing last keeps whole results exact; the scale keeps the product from overflowing."""
    cdef double scale = unit_scale(x1 - x0), width = (x1 - x0) * scale, rise = y1 - y0
    cdef int i
    for i in range(count):
        out[i] = <real>(y0 + rise * ((x[i] - x0) * scale) / width)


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
