# Turning int64 ticks into float positions, for the selectors that compute with those.
#
# Positions are seconds from the series' first stamp, so each is rounded by up to 2**-52 of its
# distance from there. A step is *blurred* if it is so short that this matters.

cdef enum:
    BLURRED_BITS = 32  # a step is blurred if the span is this many bits longer


cdef int64_t exact_unit(const Series* series, Py_ssize_t* work) except -1 nogil:
    """The steps' greatest common divisor, or 0 if a double cannot count the span in it."""
    cdef const uint64_t* ticks = <const uint64_t*>series.x.data
    cdef uint64_t span = ticks[series.x.n - 1] - ticks[0], unit = span, step
    cdef Py_ssize_t i
    for i in range(1, series.x.n):
        step = ticks[i] - ticks[i - 1]
        while step and unit > 1:
            unit, step = (step, unit % step) if step < unit else (unit, step % unit)
        poll_interrupt(work, 8)
    return <int64_t>unit if unit and span // unit >> 53 == 0 else 0


cdef inline bint is_blurred(uint64_t step, uint64_t span) noexcept nogil:
    return step - 1 < span >> BLURRED_BITS


cdef int convert_ticks(
    Series* series, bint takes_any_unit, GrowingArray memory, Py_ssize_t* work
) except -1 nogil:
    """Replace a series' ticks by positions. Raises FloatingPointError if the ticks fall.

    If a step is blurred and the selector `takes_any_unit`, they are in the `exact_unit`, if any.
    Otherwise the series then keeps its `ticks` too.
    """
    cdef const int64_t* ticks = <const int64_t*>series.x.data
    cdef Py_ssize_t n = series.x.n, block, i
    cdef double* positions = <double*>memory.room_for(n)
    cdef double multiplier = series.multiplier, divisor = series.divisor
    cdef int64_t origin = ticks[0], falls = 0, blurs = 0
    cdef uint64_t span = <uint64_t>ticks[n - 1] - <uint64_t>origin
    positions[0] = 0
    for block in range((n + BLOCK - 1) // BLOCK):
        for i in range(block * BLOCK + (block == 0), min(block * BLOCK + BLOCK, n)):
            positions[i] = position_from_tick(ticks[i], origin, multiplier, divisor)
            falls |= -<int64_t>(ticks[i] < ticks[i - 1])
            blurs |= -<int64_t>is_blurred(<uint64_t>ticks[i] - <uint64_t>ticks[i - 1], span)
        poll_interrupt(work, BLOCK)
    if falls:
        refuse_value()
    cdef uint64_t unit = exact_unit(series, work) if blurs and takes_any_unit else 0
    series.ticks = <const uint64_t*>ticks if blurs and not unit else NULL
    if unit:
        for i in range(n):
            positions[i] = (<uint64_t>ticks[i] - <uint64_t>origin) // unit
            poll_interrupt(work, 4)
        if series.max_interval.span < INFINITY:
            series.max_interval = Limit(series.max_ticks // unit, 0)
    series.x = Samples(<char*>positions, n, sizeof(double), FLOAT64)
    return 0
