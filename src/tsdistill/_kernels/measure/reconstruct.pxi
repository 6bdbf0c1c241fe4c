# Straight lines through the kept samples.

cdef enum:
    SHORT_LINE = 4


cdef int join_samples(
    const Samples* y, const Samples* x, const Py_ssize_t* indices, Py_ssize_t n_kept, real* out
) except -1 nogil:
    cdef double[BLOCK] spare
    cdef Py_ssize_t first = indices[0], last, start, work = 0, kept
    cdef double y0, y1, x0 = 0, x1 = 0
    cdef int count
    if not 0 <= first < y.n:
        raise IndexError
    y1 = sample_at(y, first)
    fill(out, 0, first, y1, &work)
    for kept in range(1, n_kept):
        last = indices[kept]
        if not first < last < y.n:
            raise IndexError
        y0, y1 = y1, sample_at(y, last)
        if x.data != NULL:
            x0, x1 = sample_at(x, first), sample_at(x, last)
        start = first
        while start < last:
            # Short lines are drawn at one fixed length; the next line covers the excess.
            count = <int>min(BLOCK, min((last - start + SHORT_LINE - 1) & -SHORT_LINE, y.n - start))
            if x0 == x1:
                draw_line(y0, y1, first - start, last - start, RAMP, count, out + start)
            else:
                draw_line(y0, y1, x0, x1, read(x, start, count, spare), count, out + start)
            start += count
            poll_interrupt(&work, count)
        out[first] = <real>y0  # even beside a gap, where the line is NaN
        first = last
    return fill(out, first, y.n, y1, &work)


def reconstruct(y, x, indices, out, bint checks):
    """Raises IndexError unless the indices, of which there is at least one, rise within y.

    With `checks`, raises FloatingPointError unless all of y is finite.
    """
    cdef View y_view = view_of(y, 1), kept = view_of(indices, 1), target = view_of(out, 1, True)
    cdef View x_view = view_of(x, 1) if x is not None else None
    cdef Samples samples = y_view.along(0), positions = Samples(NULL, samples.n, 0, FLOAT64)
    cdef Py_ssize_t n_kept = kept.buffer.shape[0]
    cdef const Py_ssize_t* chosen = <const Py_ssize_t*>kept.contiguous(INT64, n_kept)
    cdef void* values = target.floats(samples.n)
    if x_view is not None:
        positions = x_view.along(0)
    if n_kept == 0 or positions.n != samples.n:
        raise IndexError
    with nogil:
        if checks:
            require_all_finite(&samples)
        if target.dtype == FLOAT32:
            join_samples(&samples, &positions, chosen, n_kept, <float*>values)
        else:
            join_samples(&samples, &positions, chosen, n_kept, <double*>values)
