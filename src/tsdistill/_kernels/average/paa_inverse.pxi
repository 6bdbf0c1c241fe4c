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
    # Short runs are rounded up to whole vectors. The next run overwrites the excess.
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
    cdef double[BLOCK] spare
    cdef double[BLOCK] centres
    cdef Py_ssize_t[BLOCK] stops  # of the samples before each centre
    cdef const double* values
    cdef double width = <double>n / means.n, left, right
    cdef Py_ssize_t n_done = 0, start = round_up(width / 2 - 0.5), n_means, count, room, j
    fill(out, 0, start, sample_at(means, 0), work)
    while n_done < means.n - 1:
        n_means = min(BLOCK, means.n - n_done)
        values = read(means, n_done, n_means, spare)
        for j in range(n_means):
            centres[j] = (n_done + RAMP[j] + 0.5) * width - 0.5
            stops[j] = min(round_up(centres[j]), n)
        for j in range(1, n_means):
            while start < stops[j]:
                count, room = min(BLOCK - STROKE, stops[j] - start), min(BLOCK, n - start)
                left, right = centres[j - 1] - start, centres[j] - start
                draw_link(values[j - 1], values[j], left, right, RAMP, count, room, out + start)
                start += count
                poll_interrupt(work, count + 4)
        n_done += n_means - 1
    return fill(out, start, n, sample_at(means, means.n - 1), work)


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
    """Expand means, folded to (outer, time, inner), into `out`, a flat (outer, inner, length).

    Each is repeated over its segment, or with `linear`, interpolated between the centres.
    """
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
