# From segment means back to a value for every sample.

cdef int repeat_means(
    const Samples* means, Segments at, real* out, Py_ssize_t* work
) except -1 nogil:
    """A sample takes the mean of the segment that holds its middle."""
    cdef double[BLOCK] spare
    cdef const double* values = NULL
    cdef Py_ssize_t first = 0, stop, i, j
    # Short runs are written at one fixed length; the next run covers the excess.
    cdef Py_ssize_t span = (widest_of(&at) + 7) & -8 if at.q < BLOCK else at.n + 1
    cdef real value
    for j in range(at.m):
        if j % BLOCK == 0:
            values = read(means, j, min(BLOCK, at.m - j), spare)
            poll_interrupt(work, BLOCK * at.q)
        next_segment(&at)
        stop, value = at.start + (2 * at.fraction > at.m), <real>values[j % BLOCK]
        if first + span <= at.n:
            for i in range(span & -8):
                out[first + i] = value
        else:
            fill(out, first, stop, value, work)
        first = stop
    return 0


cdef int join_centres(
    const Samples* means, Py_ssize_t n, real* out, Py_ssize_t* work
) except -1 nogil:
    cdef double width = <double>n / means.n, left, right = width / 2 - 0.5
    cdef double before, after = sample_at(means, 0)
    cdef Py_ssize_t start = <Py_ssize_t>right + 1, stop, j
    cdef int count
    fill(out, 0, start, after, work)
    for j in range(1, means.n):
        left, right = right, (j + 0.5) * width - 0.5
        before, after = after, sample_at(means, j)
        stop = min(<Py_ssize_t>right + 1, n)
        while start < stop:
            count = <int>min(BLOCK, stop - start)
            draw_line(before, after, left - start, right - start, RAMP, count, out + start)
            start += count
            poll_interrupt(work, count + 4)
        if stop - 1 == right:  # even beside a gap, where the line is NaN
            out[stop - 1] = <real>after
    return fill(out, start, n, after, work)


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
