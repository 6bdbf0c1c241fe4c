# Checking x, and measuring along it. Integers and times arrive as int64 ticks, which are subtracted
# before they are rounded.

cdef inline bint is_out_of_order(const Samples* x, Py_ssize_t start, int count) noexcept nogil:
    """Whether up to BLOCK positions fall, or are not finite. Ticks are compared unrounded."""
    cdef double[BLOCK] spare
    cdef const int64_t* ticks
    cdef int64_t falls = 0
    cdef Py_ssize_t i
    if x.dtype == INT64 and x.stride == sizeof(int64_t):
        expect(0 <= start and count <= x.n - start)
        ticks = <const int64_t*>x.data + start
        for i in range(1, count):
            falls |= -<int64_t>(ticks[i] < ticks[i - 1])
        return falls != 0
    cdef const double* values = read(x, start, count, spare)
    for i in range(1, count):
        falls |= <int64_t>(values[i - 1] <= values[i]) - 1
    return falls != 0 or not (-LARGEST <= values[0] and values[count - 1] <= LARGEST)


cdef Py_ssize_t find_step_back(const Samples* x, Py_ssize_t* work) except -2 nogil:
    """The first index at which x falls or is not finite, or -1."""
    cdef Py_ssize_t start = 0
    cdef int count, i
    while start < x.n:
        count = <int>min(BLOCK, x.n - start)
        if is_out_of_order(x, start, count):
            for i in range(count):
                if is_out_of_order(x, start, i + 1):
                    return start + i
        start += BLOCK - 1  # blocks overlap, so that every pair of neighbours shares one
        poll_interrupt(work, count)
    return -1


cdef inline double position_from_tick(
    int64_t tick, int64_t origin, double multiplier, double divisor
) noexcept nogil:
    return to_double(<uint64_t>tick - <uint64_t>origin) * multiplier / divisor


def first_step_back(x, offsets):
    """The first index at which x falls within a series or is not finite, or -1."""
    cdef View view = view_of(x, 1)
    cdef Samples samples = view.along(0), part
    cdef Offsets series = Offsets(offsets, samples.n)
    cdef Py_ssize_t start = 0, stop, i, work = 0, fault = -1
    with nogil:
        for i in range(series.n_series):
            if series.locate(i, &start, &stop):
                part = part_of(samples, start, stop)
                fault = find_step_back(&part, &work)
                if fault >= 0:
                    break
    return start + fault if fault >= 0 else -1


cdef uint64_t whole_ticks(span) except? 0:
    """The most ticks that a span of at least 0 holds."""
    return int(min(span, <object>~(<uint64_t>0)))
