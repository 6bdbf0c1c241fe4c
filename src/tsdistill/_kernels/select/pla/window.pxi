# A window of samples for reading a series back and forth, in units that make the tolerance about 1.

cdef enum:
    PLA_WINDOW = 4096


cdef struct ErrorInterval:
    Py_ssize_t index
    double low
    double high


cdef struct PlaWindow:
    Samples x
    const int64_t* ticks  # x, if it is such; otherwise NULL
    Samples y
    double zero           # a height h stands for the value zero + h / scale
    double scale
    double tolerance      # in heights
    const Series* series  # for the length of a tick, and max_interval
    Py_ssize_t start      # of the samples that are loaded
    Py_ssize_t n_loaded
    double[PLA_WINDOW] positions
    double[PLA_WINDOW] heights


cdef void load_around(PlaWindow* window, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t start = max(min(index + PLA_WINDOW // 2, window.y.n) - PLA_WINDOW, 0)
    cdef int count = <int>min(PLA_WINDOW, window.y.n - start), i
    cdef const double* values = read(&window.y, start, count, window.heights)
    cdef double zero = window.zero, scale = window.scale
    for i in range(count):
        window.heights[i] = (values[i] - zero) * scale
    if window.x.data == NULL:
        for i in range(count):
            window.positions[i] = <double>start + i
    elif window.ticks == NULL:
        copy_samples(&window.x, start, count, window.positions)
    window.start, window.n_loaded = start, count


cdef inline Py_ssize_t place_in_window(PlaWindow* window, Py_ssize_t index) noexcept nogil:
    """Where a sample lies among those loaded. Any earlier place may then be out of date."""
    expect(0 <= index < window.y.n)
    if <size_t>(index - window.start) >= <size_t>window.n_loaded:
        load_around(window, index)
    return index - window.start


cdef inline double position_from(
    PlaWindow* window, Py_ssize_t origin, Py_ssize_t index
) noexcept nogil:
    """Ticks count from those of an earlier sample, so that none is lost. Floats are as they are."""
    cdef const Series* series = window.series
    if window.ticks != NULL:
        return position_from_tick(
            window.ticks[index], window.ticks[origin], series.multiplier, series.divisor
        )
    cdef Py_ssize_t place = place_in_window(window, index)
    return window.positions[place]


cdef inline ErrorInterval interval_at(PlaWindow* window, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t place = place_in_window(window, index)
    cdef double height = window.heights[place]
    return ErrorInterval(index, height - window.tolerance, height + window.tolerance)


cdef inline bint shares_stamp(PlaWindow* window, Py_ssize_t index) noexcept nogil:
    """Whether the next sample has the same x."""
    if index + 1 == window.y.n:
        return False
    if window.ticks != NULL:
        return window.ticks[index] == window.ticks[index + 1]
    return position_from(window, 0, index) == position_from(window, 0, index + 1)


cdef inline bint is_long_link(
    const PlaWindow* window, Py_ssize_t first, Py_ssize_t last, double x0, double x1
) noexcept nogil:
    """Whether it exceeds max_interval, given the positions of its ends."""
    cdef const uint64_t* ticks = <const uint64_t*>window.ticks
    if ticks != NULL:
        return ticks[last] - ticks[first] > window.series.max_ticks
    return exceeds(window.series.max_interval, x0, x1)


cdef bint is_long_step(PlaWindow* window, Py_ssize_t index) noexcept nogil:
    cdef double x0 = position_from(window, index, index)
    return is_long_link(window, index, index + 1, x0, position_from(window, index, index + 1))


cdef inline bint intersect_with(ErrorInterval* interval, ErrorInterval other) noexcept nogil:
    """Move on to another interval and keep the heights that suit both, if any do."""
    if interval.low > other.high or other.low > interval.high:
        return False
    interval.index, interval.low = other.index, larger(interval.low, other.low)
    interval.high = smaller(interval.high, other.high)
    return True


cdef inline ErrorInterval interval_of_stamp(
    PlaWindow* window, Py_ssize_t index, Py_ssize_t last
) noexcept nogil:
    """The common interval of the samples from `index` on that share a stamp, while there is one."""
    cdef ErrorInterval interval = interval_at(window, index)
    while interval.index < last and shares_stamp(window, interval.index):
        if not intersect_with(&interval, interval_at(window, interval.index + 1)):
            break
    return interval


cdef Py_ssize_t find_forced_knot(
    PlaWindow* window, Py_ssize_t after, Py_ssize_t* work
) except -1 nogil:
    """The next sample that must be a knot though its stamp goes on, or else the last of all."""
    cdef Py_ssize_t end = window.y.n - 1, first
    while window.x.data != NULL and after < end:
        first = after + 1
        if shares_stamp(window, first) and is_long_step(window, after):
            return first
        after = interval_of_stamp(window, first, end).index
        if shares_stamp(window, after):
            return after
        poll_interrupt(work, 2 * (after + 1 - first))
    return end
