# From segment means back to a value for every sample.

cdef inline void repeat_each(
    const double* values, Py_ssize_t count, Py_ssize_t width, real* out
) noexcept nogil:
    cdef Py_ssize_t i, j
    for j in range(count):
        for i in range(width):
            out[j * width + i] = <real>values[j]


cdef int repeat_means(
    const Samples* means, Segments at, real* out, Py_ssize_t* work
) except -1 nogil:
    """A sample takes the mean of the segment that holds its middle."""
    cdef double[BLOCK] spare
    cdef const double* values
    cdef Py_ssize_t n_done = 0, first = 0, count, stop, j
    cdef double value
    # Short runs are written in whole strokes; the next run covers the excess.
    cdef Py_ssize_t last_short = at.n - at.q - STROKE if at.q < BLOCK else -1
    while n_done < at.m:
        count = min(BLOCK, at.m - n_done)
        values = read(means, n_done, count, spare)
        if at.q == 2 and at.r == 0:  # as a constant, this width vectorises across the segments
            repeat_each(values, count, 2, out + 2 * n_done)
        else:
            for j in range(count):
                if at.r:
                    next_segment(&at)
                stop = at.start + (2 * at.fraction > at.m) if at.r else first + at.q
                value = values[j]
                if first > last_short:
                    fill(out, first, stop, value, work)
                    first = stop
                while first < stop:
                    repeat_each(&value, 1, STROKE, out + first)
                    first += STROKE
                first = stop
        n_done += count
        poll_interrupt(work, count * at.q)
    return 0


cdef int join_centres(
    const Samples* means, Py_ssize_t n, real* out, Py_ssize_t* work
) except -1 nogil:
    cdef double width = <double>n / means.n, left, right = width / 2 - 0.5
    cdef double before, after = sample_at(means, 0)
    cdef Py_ssize_t start = round_up(right), stop, count, room, j
    fill(out, 0, start, after, work)
    for j in range(1, means.n):
        left, right = right, (j + 0.5) * width - 0.5
        before, after = after, sample_at(means, j)
        stop = min(round_up(right), n)
        while start < stop:
            count = min(BLOCK - STROKE, stop - start)
            room = min(BLOCK, n - start)
            draw_link(before, after, left - start, right - start, RAMP, count, room, out + start)
            start += count
            poll_interrupt(work, count + 4)
    return fill(out, start, n, after, work)


cdef inline Py_ssize_t round_up(double position) noexcept nogil:
    """Unlike ceil, this needs no call on a CPU without SSE4."""
    return <Py_ssize_t>position + (<Py_ssize_t>position < position)


cdef int expand_all(View means, Segments at, bint linear, real* out) except -1 nogil:
    cdef Py_ssize_t work = 0, outer, inner
    cdef Samples line
    for outer in range(means.buffer.shape[0]):
        for inner in range(means.buffer.shape[2]):
            line = means.line(outer, inner)
            if linear:
                join_centres(&line, at.n, out, &work)
            else:
                repeat_means(&line, at, out, &work)
            out += at.n
    return 0


def paa_inverse(means, Py_ssize_t length, bint linear, out):
    """Expand means, folded to (outer, time, inner), into a flat (outer, inner, length)."""
    cdef View view = view_of(means, 3), target = view_of(out, 1, True)
    cdef const Py_ssize_t* shape = view.buffer.shape
    if not 0 < shape[1] <= length:
        raise ValueError("there are more segments than samples")
    cdef void* values = target.floats(<object>length * shape[0] * shape[2])
    cdef Segments at = first_segment(length, shape[1])
    with nogil:
        if target.dtype == FLOAT32:
            expand_all(view, at, linear, <float*>values)
        else:
            expand_all(view, at, linear, <double*>values)
