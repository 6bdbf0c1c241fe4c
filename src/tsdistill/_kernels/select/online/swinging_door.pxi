# The swinging door, with a strict error bound.
#
# Each sample after the anchor narrows the cone of slopes that pass within epsilon of all so far.
# A sample whose own slope lies in every channel's cone is a candidate. When a cone closes, the
# last candidate is kept and the search starts again from it. Samples beyond the candidate are thus
# read twice or more, and a cap on them keeps time linear.
#
# The rounding error of a slope grows with the sample's rise from the anchor, and beside a huge fill
# value it exceeds epsilon. So each sample's tolerance is reduced by a bound on that error. Where
# none is left, the line must go through the sample, and this is tested exactly.

from libc.math cimport fma

cpdef enum:
    MOST_LOOK_AHEAD = 4096

cdef enum:
    LEAST_LOOK_AHEAD = 256
    LOOK_AHEAD_PER_SAMPLE = 8  # of the segment so far
    FEWEST_AT_ONCE = 4         # samples whose slopes are computed together; a power of two
    MOST_AT_ONCE = 64


cdef inline double tolerance_left(double epsilon, double rise) noexcept nogil:
    """Epsilon less the rounding error. The slack of 2**-30 lets an error of just epsilon pass."""
    return epsilon * (1 + 2.0**-30) - fabs(rise) * 2.0**-49


cdef inline bint subtracts_exactly(double a, double b) noexcept nogil:
    return a - (a - b) == b and (a - b) + b == a


cdef inline bint rise_is_exact(
    const Cone* cone, const SampleWindow* window, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    cdef double y = window_y(window, channel, i), low_bits = window_low_bits(window, channel, i)
    return subtracts_exactly(y, cone.y0) and subtracts_exactly(
        y - cone.y0, cone.low_bits0 - low_bits
    )


cdef inline bint exact_run(
    const AnchorSearch* search, const SampleWindow* window, Py_ssize_t i, double* run
) noexcept nogil:
    """Write the distance from the anchor, in ticks if x has them. Return whether it is exact."""
    cdef int64_t x = window_x(window, i)
    cdef uint64_t step = step_size(window.unit, search.x0, x)
    if window.unit.is_ticks:
        run[0] = to_double(step)
        return step >> 53 <= (step - 1) & ~step  # its set bits span at most 53
    run[0] = from_bits(step)
    return subtracts_exactly(from_bits(x), from_bits(search.x0))


cdef inline bint is_straight_on(
    const AnchorSearch* search, const Cone* cone, const SampleWindow* window, Py_ssize_t channel,
    Py_ssize_t i,
) noexcept nogil:
    """Whether the chord to sample i is known to go exactly through the sample before."""
    cdef double run1 = i - 1 - search.anchor, run2 = i - search.anchor
    if search.scale != 0 and not (
        exact_run(search, window, i - 1, &run1) and exact_run(search, window, i, &run2)
    ):
        return False
    cdef double rise1 = rise_from_anchor(cone, window, channel, i - 1)
    cdef double rise2 = rise_from_anchor(cone, window, channel, i)
    cdef double y_scale = unit_scale(rise1), x_scale = unit_scale(run2)
    run1, run2 = run1 * x_scale, run2 * x_scale
    rise1, rise2 = rise1 * y_scale, rise2 * y_scale
    cdef double product = rise1 * run2
    return (
        product == rise2 * run1
        and fma(rise1, run2, -product) == fma(rise2, run1, -product)
        and rise_is_exact(cone, window, channel, i - 1) and rise_is_exact(cone, window, channel, i)
    )


cdef inline bint must_turn(
    const AnchorSearch* search, const Cone* cone, const SampleWindow* window, Py_ssize_t channel,
    Py_ssize_t i,
) noexcept nogil:
    """Whether the sample before i has no tolerance left, and the chord to i misses it."""
    cdef double rise = rise_from_anchor(cone, window, channel, i - 1)
    return tolerance_left(window.epsilon[channel], rise) < 0 and not is_straight_on(
        search, cone, window, channel, i
    )


cdef inline bint narrow_cone(Cone* cone, double slope, double low, double high) noexcept nogil:
    """Return whether a sample's slope lay in the cone, before its own bounds narrowed that."""
    cdef bint fits = larger(cone.low, slope) <= smaller(cone.high, slope)
    cone.low, cone.high = larger(cone.low, low), smaller(cone.high, high)
    return fits


cdef inline bint take_one(
    AnchorSearch* search, Cone* cones, const SampleWindow* window
) noexcept nogil:
    """Take in the next sample, and return whether every cone is still open."""
    cdef Py_ssize_t i = search.next, channel
    cdef double run = run_from_anchor(search, window, i) * search.scale, rise, epsilon, margin
    cdef bint fits = True, is_open = True
    cdef Cone* cone
    if search.scale == 0:  # a chord without width goes by position
        run = i - search.anchor
    for channel in range(window.n_channels):
        cone, epsilon = cones + channel, window.epsilon[channel]
        if cone.low == cone.high and must_turn(search, cone, window, channel, i):
            return False
        rise, margin = rise_from_anchor(cone, window, channel, i), epsilon
        if tolerance_left(epsilon, rise) < epsilon:
            margin = larger(tolerance_left(epsilon, rise), 0)
        fits &= narrow_cone(cone, rise / run, (rise - margin) / run, (rise + margin) / run)
        is_open &= cone.low <= cone.high
    search.candidate = <int32_t>pick(fits, i, search.candidate)
    search.next += 1
    return is_open


cdef inline bint has_small_rises(
    const AnchorSearch* search, const Cone* cones, const SampleWindow* window
) noexcept nogil:
    """Whether rounding takes no tolerance from a sample in the window, whichever is the anchor."""
    cdef Py_ssize_t channel, i
    cdef int64_t signs = 0, limit
    for channel in range(window.n_channels):
        limit = bits_of(fabs(window.epsilon[channel]) * 2.0**17)
        for i in range(search.candidate, window.n):
            signs |= limit - bits_of(fabs(rise_from_anchor(cones + channel, window, channel, i)))
    return signs >= 0


cdef inline bint take_several(
    AnchorSearch* search, Cone* cones, const SampleWindow* window, Py_ssize_t count
) noexcept nogil:
    """`take_one` for a few ordinary samples. Those after a cone has closed do no harm."""
    cdef double[MOST_AT_ONCE] slopes, lows, highs
    cdef uint8_t[MOST_AT_ONCE] fits
    cdef Py_ssize_t first = search.next, candidate = 0, channel, i
    cdef double run, rise, epsilon
    cdef bint is_open = True
    cdef Cone cone
    for channel in range(window.n_channels):
        cone, epsilon, candidate = cones[channel], window.epsilon[channel], search.candidate
        for i in range(count):
            run = run_from_anchor(search, window, first + i) * search.scale
            rise = rise_from_anchor(&cone, window, channel, first + i)
            slopes[i] = rise / run
            lows[i], highs[i] = (rise - epsilon) / run, (rise + epsilon) / run
        for i in range(count):
            fits[i] = narrow_cone(&cone, slopes[i], lows[i], highs[i]) & (fits[i] if channel else 1)
            candidate = first + i if fits[i] else candidate
        # Stored as a plain pair, clang would narrow both in one vector, at three times the latency.
        cones[channel].low, cones[channel].high = cone.low, cone.high + 0.0
        is_open &= cone.low <= cone.high
    search.candidate, search.next = <int32_t>candidate, <int32_t>(first + count)
    return is_open


cdef inline double scale_for(double first_step) noexcept nogil:
    """Makes every run at least 1. For usual steps it is a constant, which has no latency."""
    return 2.0**20 if 2.0**-20 <= first_step <= 2.0**60 else unit_scale(first_step)


cdef inline Py_ssize_t look_ahead_left(const AnchorSearch* search) noexcept nogil:
    return search.candidate + 1 - search.next + min(
        MOST_LOOK_AHEAD,
        LEAST_LOOK_AHEAD + LOOK_AHEAD_PER_SAMPLE * (search.candidate - search.anchor),
    )


cdef inline bint is_too_far(
    const AnchorSearch* search, const SampleWindow* window, Py_ssize_t i
) noexcept nogil:
    """Past `max_interval`, or so many times the first step away that slopes could underflow."""
    return is_overdue(search, window, window_x(window, i)) or (
        not window.unit.is_ticks and run_from_anchor(search, window, i) * search.scale > 2.0**200
    )


cdef inline bint search_door(
    AnchorSearch* search, Cone* cones, const SampleWindow* window
) noexcept nogil:
    """Read on until the candidate is to be kept (True) or the samples run out (False)."""
    cdef Py_ssize_t count, channel
    cdef bint is_open = True
    while is_open:
        count = min(look_ahead_left(search), window.n - search.next)
        if count <= 0:
            return look_ahead_left(search) <= 0
        if search.scale == 0:
            # A chord with width passes the samples at x0 at the anchor's height.
            if step_size(window.unit, search.x0, window_x(window, search.next)) == 0:
                for channel in range(window.n_channels):
                    search.is_level &= window.epsilon[channel] >= fabs(
                        rise_from_anchor(&cones[channel], window, channel, search.next)
                    )
            elif search.is_level:
                search.scale = scale_for(run_from_anchor(search, window, search.next))
                for channel in range(window.n_channels):
                    cones[channel].low, cones[channel].high = -INFINITY, INFINITY
            else:
                return True
        # As many as the segment has so far, so that few are read after the cone closes.
        count = min(count, MOST_AT_ONCE, search.next - search.anchor + FEWEST_AT_ONCE - 1)
        count &= -FEWEST_AT_ONCE
        if window.has_small_rises and count > 0 and search.scale != 0 and not is_too_far(
            search, window, search.next + count - 1
        ):
            is_open = take_several(search, cones, window, count)
        elif is_too_far(search, window, search.next):
            return True
        else:
            is_open = take_one(search, cones, window)
    return True
