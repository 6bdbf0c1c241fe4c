# The line through the kept samples, at the position of every sample.

cdef int join_samples(
    const Samples* y, const Samples* x, const int64_t* indices, Py_ssize_t n_kept,
    Py_ssize_t origin, Interpolation kind, real* out, Py_ssize_t* work,
) except -1 nogil:
    """One series, which starts at index `origin`. Beyond the kept samples the line is level."""
    cdef double[BLOCK] spare
    cdef const double* at
    cdef Py_ssize_t first, last, start, count, room, kept
    cdef double y0, y1, x0 = 0, x1 = 0, left, right
    if n_kept == 0:
        return fill(out, 0, y.n, NAN, work)
    last = indices[0] - origin
    y1 = sample_at(y, last)
    fill(out, 0, last, y1, work)
    for kept in range(1, n_kept):
        first, last = last, indices[kept] - origin
        if not first < last < y.n:
            raise IndexError
        y0, y1 = y1, sample_at(y, last)
        if x.data != NULL:
            x0, x1 = sample_at(x, first), sample_at(x, last)
        start = first
        while start < last:
            count = min(BLOCK - STROKE, last - start)
            room = min(count + STROKE, y.n - start)
            if x0 == x1:
                left, right, at = first - start, last - start, RAMP
            else:
                left, right, at = x0, x1, read(x, start, room, spare)
            draw_link(y0, y1 if kind == LINEAR else y0, left, right, at, count, room, out + start)
            start += count
            poll_interrupt(work, count + 4)
    return fill(out, last, y.n, y1, work)


def reconstruct(y, x, offsets, indices, Interpolation kind, bint allows_nan, out):
    """Raises IndexError unless the indices rise within y, and FloatingPointError on a bad value."""
    cdef View y_view = view_of(y, 1), kept = view_of(indices, 1), target = view_of(out, 1, True)
    cdef View x_view = view_of(x, 1) if x is not None else None
    cdef Samples values = y_view.along(0), positions = Samples(NULL, values.n, 0, FLOAT64)
    cdef Samples own_y, own_x
    cdef Offsets batch = Offsets.__new__(Offsets, offsets, values.n)
    cdef Py_ssize_t n_left = kept.buffer.shape[0], work = 0, n_own, start, stop, i
    cdef const int64_t* chosen = <const int64_t*>kept.contiguous(INT64, n_left)
    cdef void* heights = target.floats(values.n)
    cdef int64_t end
    if x_view is not None:
        positions = x_view.along(0)
    if positions.n != values.n:
        raise ValueError("the lengths differ")
    with nogil:
        require_usable(&values, allows_nan)
        for i in range(batch.n_series):
            if not batch.locate(i, &start, &stop):
                continue
            own_y, own_x = part_of(values, start, stop), part_of(positions, start, stop)
            if own_x.data != NULL and find_step_back(&own_x, &work) >= 0:
                refuse_value()
            end = stop
            search_sorted(chosen, min(n_left, own_y.n), &end, 1, False, &n_own)
            if n_own and not start <= chosen[0] < stop:
                raise IndexError
            if target.dtype == FLOAT32:
                join_samples(
                    &own_y, &own_x, chosen, n_own, start, kind, <float*>heights + start, &work
                )
            else:
                join_samples(
                    &own_y, &own_x, chosen, n_own, start, kind, <double*>heights + start, &work
                )
            chosen, n_left = chosen + n_own, n_left - n_own
    if n_left:
        raise IndexError
