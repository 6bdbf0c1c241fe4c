# Checking x, and turning integers and time stamps into doubles without losing their precision.

cdef Py_ssize_t find_step_back(const Samples* x, Py_ssize_t* work) except -2 nogil:
    cdef double[BLOCK] spare
    cdef const double* values
    cdef Py_ssize_t start = 0, count, i
    cdef int64_t falls
    while start < x.n:
        count = min(BLOCK, x.n - start)
        values = read(x, start, count, spare)
        require_finite(values, count)
        falls = 0
        for i in range(1, count):
            falls |= -<int64_t>(values[i] < values[i - 1])
        if falls:
            for i in range(1, count):
                if values[i] < values[i - 1]:
                    return start + i
        start += BLOCK - 1  # blocks overlap, so that every pair of neighbours shares one
        poll_interrupt(work, count)
    return -1


cdef Py_ssize_t count_from_origin(
    const int64_t* ticks, Py_ssize_t n, int64_t origin, double multiplier, double divisor,
    double* positions, Py_ssize_t* work,
) except -2 nogil:
    cdef Py_ssize_t start = 0, stop, i
    cdef uint64_t elapsed
    cdef int64_t falls = 0
    while start < n:
        stop = min(start + BLOCK, n)
        for i in range(max(start, 1), stop):
            falls |= -<int64_t>(ticks[i] < ticks[i - 1])
        if falls:
            for i in range(max(start, 1), stop):
                if ticks[i] < ticks[i - 1]:
                    return i
        for i in range(start, stop):
            elapsed = <uint64_t>ticks[i] - <uint64_t>origin
            positions[i] = to_double(elapsed) * multiplier / divisor
        poll_interrupt(work, stop - start)
        start = stop
    return -1


cdef inline double to_double(uint64_t whole) noexcept nogil:
    """A cast that vectorises before AVX-512: each half is set into a double's fraction."""
    cdef double high = from_bits(<int64_t>(whole >> 32) | (<int64_t>(1023 + 84) << 52))
    cdef double low = from_bits(<int64_t>(<uint32_t>whole) | (<int64_t>(1023 + 52) << 52))
    return (high - (ldexp(1, 84) + ldexp(1, 52))) + low


def check_positions(x, offsets, positions=None, double multiplier=1, double divisor=1, origin=None):
    """The first index at which x falls within a series, or -1.

    Given `positions`, x is int64 ticks, and they are written there as counted from `origin`, by
    default each series' first.
    """
    cdef View x_view = view_of(x, 1), positions_view
    cdef Samples samples = x_view.along(0), part
    cdef Offsets batch = Offsets(offsets, samples.n)
    cdef const int64_t* ticks = NULL
    cdef double* target = NULL
    cdef bint has_origin = origin is not None
    cdef int64_t fixed_origin = origin if has_origin else 0
    cdef Py_ssize_t start, stop, i, work = 0, fault = -1
    if positions is not None:
        positions_view = view_of(positions, 1, True)
        ticks = <const int64_t*>x_view.contiguous(INT64, samples.n)
        target = <double*>positions_view.contiguous(FLOAT64, samples.n)
    with nogil:
        for i in range(batch.n_series):
            if not batch.locate(i, &start, &stop):
                continue
            if target == NULL:
                part = part_of(samples, start, stop)
                fault = find_step_back(&part, &work)
            else:
                fault = count_from_origin(
                    ticks + start, stop - start, fixed_origin if has_origin else ticks[start],
                    multiplier, divisor, target + start, &work,
                )
            if fault >= 0:
                fault += start
                break
    return fault


cdef struct Limit:
    # As `Limit` in _input/positions.py.
    double span
    double rounding


cdef inline bint exceeds(Limit limit, double x0, double x1) noexcept nogil:
    """Whether the step from x0 to x1 is longer than the limit."""
    return x1 - x0 > limit.span + limit.rounding * x1


def find_jumps(x, double span, double rounding):
    """The indices of the positions that exceed a limit from the one before."""
    cdef View view = view_of(x, 1)
    cdef Samples samples = view.along(0)
    cdef GrowingArray jumps = growing_array(intp)
    cdef Limit limit = Limit(span, rounding)
    cdef double[BLOCK] spare
    cdef const double* values
    cdef int64_t* found
    cdef Py_ssize_t start = 0, work = 0, count, n_found, i
    with nogil:
        while start < samples.n:
            count = min(BLOCK, samples.n - start)
            values = read(&samples, start, count, spare)
            n_found = 0
            for i in range(1, count):
                n_found += exceeds(limit, values[i - 1], values[i])
            if n_found:
                found = <int64_t*>jumps.room_for(count)
                n_found = 0
                for i in range(1, count):
                    found[n_found] = start + i
                    n_found += exceeds(limit, values[i - 1], values[i])
                jumps.n += n_found
            start += BLOCK - 1
            poll_interrupt(&work, count)
    return jumps.release()
