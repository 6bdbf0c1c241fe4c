# How long each sample of a series lasts: until the next, and the last for the mean step.

cdef struct Timeline:
    # Times count from the series' first sample, in a unit that brings their span near 1.
    Samples x        # floats or contiguous int64; x.data is NULL where each sample lasts as long
    double scale     # from the unit of x to that one
    double duration
    double rounding  # times that differ by no more are the same


cdef Timeline timeline_of(Samples x) noexcept nogil:
    cdef Timeline timeline = Timeline(x, 1, x.n, 0)
    cdef double span, magnitude = 0
    if x.data != NULL:
        read_times(&timeline, x.n - 1, 1, &span)
        if span == 0:
            timeline.x.data = NULL
        else:
            timeline.scale = unit_scale(span)
            timeline.duration = span * timeline.scale * x.n / (x.n - 1)
            magnitude = 0 if x.dtype == INT64 else fabs(sample_at(&x, 0)) * timeline.scale
    # The allowance stays far below a step, even where floats are too coarse for their steps.
    timeline.rounding = smaller(
        ldexp(1, -50) * (magnitude + timeline.duration), timeline.duration / max(x.n, 1) / 1024
    )
    return timeline


cdef void read_times(
    const Timeline* timeline, Py_ssize_t start, Py_ssize_t count, double* times
) noexcept nogil:
    """When up to BLOCK samples start. The sample after the last starts as the series ends."""
    cdef const int64_t* ticks = <const int64_t*>timeline.x.data
    cdef const double* positions
    cdef double scale = timeline.scale, first
    cdef Py_ssize_t i
    expect(0 <= start and 0 < count <= min(BLOCK, timeline.x.n + 1 - start))
    if start + count > timeline.x.n:
        count -= 1
        times[count] = timeline.duration
    if timeline.x.data == NULL:
        for i in range(count):
            times[i] = start + RAMP[i]
    elif timeline.x.dtype == INT64:
        for i in range(count):
            times[i] = span_between(ticks[0], ticks[start + i]) * scale
    else:
        first = sample_at(&timeline.x, 0)
        positions = read(&timeline.x, start, count, times)
        for i in range(count):
            times[i] = (positions[i] - first) * scale


cdef Py_ssize_t sample_lasting_at(const Timeline* timeline, double time) noexcept nogil:
    """The last sample that starts by then."""
    cdef Py_ssize_t low = 0, high = timeline.x.n, middle
    cdef double start
    while high - low > 1:
        middle = low + (high - low) // 2
        read_times(timeline, middle, 1, &start)
        if start <= time:
            low = middle
        else:
            high = middle
    return low


cdef int has_uneven_steps(Samples x, Py_ssize_t* work) except -1 nogil:
    cdef Timeline timeline = timeline_of(x)
    cdef double[BLOCK] times
    cdef double step = timeline.duration / x.n
    cdef Py_ssize_t start = 0, count, i
    while start < x.n:
        count = min(BLOCK, x.n - start)
        read_times(&timeline, start, count, times)
        for i in range(count):
            times[i] -= (start + RAMP[i]) * step
        if not all_within(times, count, fabs(timeline.rounding)):  # x may have been changed
            return True
        start += count
        poll_interrupt(work, count)
    return False


cdef Samples positions_in(View x) except *:
    if x.dtype == INT64:
        x.contiguous(INT64, x.buffer.shape[0])
    return x.along(0)


def find_uneven_series(x, offsets, out):
    """Write into `out`, for each series, whether its steps in x differ by more than rounding."""
    cdef View x_view = view_of(x, 1), target = view_of(out, 1, True)
    cdef Samples positions = positions_in(x_view)
    cdef Offsets batch = Offsets.__new__(Offsets, offsets, positions.n)
    cdef uint8_t* is_uneven = <uint8_t*>target.contiguous(UINT8, batch.n_series)
    cdef Py_ssize_t work = 0, start, stop, i
    with nogil:
        for i in range(batch.n_series):
            is_uneven[i] = False
            if batch.locate(i, &start, &stop):
                is_uneven[i] = has_uneven_steps(part_of(positions, start, stop), &work)


@cython.final
cdef class TimedBatch:
    """Series that lie end to end along the time axis of (outer, time, inner), with their times."""

    cdef View y, x, uneven
    cdef Offsets series
    cdef Samples positions
    cdef const uint8_t* is_uneven  # for each series; NULL without x

    def __cinit__(self, y, x, offsets, is_uneven):
        self.y = view_of(y, 3)
        self.series = Offsets.__new__(Offsets, offsets, self.y.buffer.shape[1])
        if x is not None:
            self.x, self.uneven = view_of(x, 1), view_of(is_uneven, 1)
            self.positions = positions_in(self.x)
            self.is_uneven = <const uint8_t*>self.uneven.contiguous(UINT8, self.series.n_series)
            if self.positions.n != self.series.n:
                raise ValueError("the lengths differ")

    cdef int locate(self, Py_ssize_t i, Py_ssize_t* start, Samples* x) except -1 nogil:
        """Find series i, and return whether it has any samples. Even steps need no positions."""
        cdef Py_ssize_t stop
        self.series.locate(i, start, &stop)
        x[0] = Samples(NULL, stop - start[0], 0, FLOAT64)
        if self.is_uneven != NULL and self.is_uneven[i]:
            x[0] = part_of(self.positions, start[0], stop)
        return x.n > 0
