# The line through the kept samples, at the position of every sample.

cpdef enum Interpolation:
    LINEAR, PREVIOUS


cdef struct SeriesToJoin:
    Samples y
    Samples x          # x.data is NULL where positions count samples
    Py_ssize_t origin  # where it starts in the batch
    double multiplier  # a tick lasts multiplier / divisor seconds
    double divisor


cdef int join_samples(
    const SeriesToJoin* series, const int64_t* indices, Py_ssize_t n_kept, Interpolation kind,
    real* out, Py_ssize_t* work,
) except -1 nogil:
    """One line. Beyond the kept samples the line is level."""
    cdef double[BLOCK] spare
    cdef const double* at
    cdef const int64_t* ticks = <const int64_t*>series.x.data if series.x.dtype == INT64 else NULL
    cdef Py_ssize_t n = series.y.n, first, last, start, count, room, kept, i
    cdef double multiplier = series.multiplier, divisor = series.divisor
    cdef double y0, y1, x0 = 0, x1 = 0, left, right
    if n_kept == 0:
        return fill(out, 0, n, NAN, work)
    last = indices[0] - series.origin
    if not 0 <= last < n:
        raise IndexError
    y1 = sample_at(&series.y, last)
    fill(out, 0, last, y1, work)
    for kept in range(1, n_kept):
        first, last = last, indices[kept] - series.origin
        if not first < last < n:
            raise IndexError
        y0, y1 = y1, sample_at(&series.y, last)
        if ticks != NULL:  # positions count from the start of the link
            x1 = position_from_tick(ticks[last], ticks[first], multiplier, divisor)
        elif series.x.data != NULL:
            x0, x1 = sample_at(&series.x, first), sample_at(&series.x, last)
        start = first
        while start < last:
            count = min(BLOCK - STROKE, last - start)
            room = min((count + STROKE - 1) & -STROKE, n - start)
            left, right, at = x0, x1, spare
            if x0 == x1:
                left, right, at = first - start, last - start, RAMP
            elif ticks == NULL:
                at = read(&series.x, start, room, spare)
            else:
                for i in range(room):
                    spare[i] = position_from_tick(
                        ticks[start + i], ticks[first], multiplier, divisor
                    )
            draw_link(y0, y1 if kind == LINEAR else y0, left, right, at, count, room, out + start)
            start += count
            poll_interrupt(work, count + 4)
    return fill(out, last, n, y1, work)


def reconstruct(y, x, tick, offsets, indices, Interpolation kind, out):
    """Interpolate the samples at `indices` at the position of every sample, into `out`.

    `x` is None, floats, or int64 ticks of ``tick[0] / tick[1]`` seconds. Raises IndexError unless
    the indices rise within y.
    """
    cdef View y_view = view_of(y, 1), kept = view_of(indices, 1), target = view_of(out, 1, True)
    cdef View x_view = view_of(x, 1) if x is not None else None
    cdef Samples values = y_view.along(0), positions = Samples(NULL, values.n, 0, FLOAT64)
    cdef SeriesToJoin series = SeriesToJoin(values, positions, 0, tick[0], tick[1])
    cdef Offsets batch = Offsets.__new__(Offsets, offsets, values.n)
    cdef Py_ssize_t n_left = kept.buffer.shape[0], work = 0, n_own, start, stop, i
    cdef const int64_t* chosen = <const int64_t*>kept.contiguous(INT64, n_left)
    cdef void* heights = target.floats(values.n)
    cdef int64_t end
    if x_view is not None:
        positions = x_view.along(0)
        if positions.dtype == INT64:
            x_view.contiguous(INT64, values.n)
    if positions.n != values.n:
        raise ValueError("the lengths differ")
    with nogil:
        for i in range(batch.n_series):
            if not batch.locate(i, &start, &stop):
                continue
            series.y, series.x = part_of(values, start, stop), part_of(positions, start, stop)
            series.origin, end = start, stop
            search_sorted(chosen, min(n_left, stop - start), &end, 1, False, &n_own)
            if target.dtype == FLOAT32:
                join_samples(&series, chosen, n_own, kind, <float*>heights + start, &work)
            else:
                join_samples(&series, chosen, n_own, kind, <double*>heights + start, &work)
            chosen, n_left = chosen + n_own, n_left - n_own
    if n_left:
        raise IndexError
