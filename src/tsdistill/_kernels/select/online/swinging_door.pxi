# The swinging door, with a strict error bound.
#
# Each sample after the anchor narrows the cone of slopes that pass within epsilon of all so far.
# A sample whose own slope lies in every channel's cone is a candidate. When a cone closes, the
# last candidate is kept and the search starts again from it. Samples beyond the candidate are thus
# read twice or more, and a cap on them keeps time linear.
#
# Slopes round in proportion to a sample's rise from the anchor, which beside a huge fill value
# dwarfs epsilon. So a sample's tolerance gives up what rounding could take. Where that leaves
# nothing, the line must go through the sample, and this is tested exactly.

from libc.math cimport fma

cpdef enum:
    MOST_LOOK_AHEAD = 4096

cdef enum:
    LEAST_LOOK_AHEAD = 256
    LOOK_AHEAD_PER_SAMPLE = 8  # of the segment so far
    SLOPES_AT_ONCE = 4


cdef inline double tolerance_left(double epsilon, double rise) noexcept nogil:
    """The first 2**-30 of epsilon is not charged, so that an error of just epsilon passes."""
    return epsilon * (1 + ldexp(1, -30)) - fabs(rise) * ldexp(1, -49)


cdef inline bint subtracts_exactly(double a, double b) noexcept nogil:
    return a - (a - b) == b and (a - b) + b == a


cdef inline bint rise_is_exact(
    const Cone* cone, const AtHand* hand, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    cdef double y = y_at_hand(hand, channel, i), residual = residual_at_hand(hand, channel, i)
    return subtracts_exactly(y, cone.y0) and subtracts_exactly(
        y - cone.y0, cone.residual0 - residual
    )


cdef inline bint is_straight_on(
    const Segment* search, const Cone* cone, const AtHand* hand, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    """Whether the chord to sample i is known to go exactly through the sample before."""
    cdef double x0 = search.x0, x1 = x_at_hand(hand, i - 1), x2 = x_at_hand(hand, i)
    if search.scale == 0:
        x0, x1, x2 = search.anchor, i - 1, i
    cdef double rise1 = rise_from_anchor(cone, hand, channel, i - 1)
    cdef double rise2 = rise_from_anchor(cone, hand, channel, i)
    cdef double y_scale = unit_scale(rise1), x_scale = unit_scale(x2 - x0)
    cdef double run1 = (x1 - x0) * x_scale, run2 = (x2 - x0) * x_scale
    rise1, rise2 = rise1 * y_scale, rise2 * y_scale
    cdef double product = rise1 * run2
    return (
        product == rise2 * run1
        and fma(rise1, run2, -product) == fma(rise2, run1, -product)
        and subtracts_exactly(x1, x0) and subtracts_exactly(x2, x0)
        and rise_is_exact(cone, hand, channel, i - 1) and rise_is_exact(cone, hand, channel, i)
    )


cdef inline bint must_turn(
    const Segment* search, const Cone* cone, const AtHand* hand, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    """Whether the sample before i has no tolerance left, and the chord to i misses it."""
    cdef double rise = rise_from_anchor(cone, hand, channel, i - 1)
    return tolerance_left(hand.epsilon[channel], rise) < 0 and not is_straight_on(
        search, cone, hand, channel, i
    )


cdef inline bint narrow_cones(
    Segment* search, Cone* cones, const AtHand* hand, int count
) noexcept nogil:
    """Take in the next samples, and return whether every cone is still open.

    Those after a cone has closed cannot lie in it, so do no harm.
    """
    cdef double[SLOPES_AT_ONCE] runs, slopes, lows, highs
    cdef int64_t[SLOPES_AT_ONCE] fits
    cdef double rise, epsilon, margin, low, high
    cdef Py_ssize_t first = search.next, channel
    cdef bint is_open = True
    cdef int i
    for i in range(count):
        runs[i], fits[i] = (x_at_hand(hand, first + i) - search.x0) * search.scale, 1
    if count == 1 and search.scale == 0:  # a chord without width goes by position
        runs[0] = first - search.anchor
    for channel in range(hand.n_channels):
        epsilon, low, high = hand.epsilon[channel], cones[channel].low, cones[channel].high
        for i in range(count):
            rise = rise_from_anchor(&cones[channel], hand, channel, first + i)
            margin = larger(smaller(tolerance_left(epsilon, rise), epsilon), 0)
            slopes[i] = rise / runs[i]
            lows[i], highs[i] = (rise - margin) / runs[i], (rise + margin) / runs[i]
        for i in range(count):
            if low == high and must_turn(search, &cones[channel], hand, channel, first + i):
                low = INFINITY
            fits[i] &= (low <= slopes[i]) & (slopes[i] <= high)
            low, high = larger(low, lows[i]), smaller(high, highs[i])
        cones[channel].low, cones[channel].high = low, high
        is_open &= low <= high
    for i in range(count):
        search.candidate = <int32_t>pick(fits[i], first + i, search.candidate)
    search.next += count
    return is_open


cdef inline Py_ssize_t look_ahead_left(const Segment* search) noexcept nogil:
    return search.candidate + 1 - search.next + min(
        MOST_LOOK_AHEAD,
        LEAST_LOOK_AHEAD + LOOK_AHEAD_PER_SAMPLE * (search.candidate - search.anchor),
    )


cdef inline bint is_too_far(const Segment* search, const AtHand* hand, Py_ssize_t i) noexcept nogil:
    """Past `max_interval`, or so many times the first step away that slopes could underflow."""
    cdef double x = x_at_hand(hand, i)
    return exceeds(hand.max_interval, search.x0, x) or (
        (x - search.x0) * search.scale > ldexp(1, 200)
    )


cdef inline bint swing_door(Segment* search, Cone* cones, const AtHand* hand) noexcept nogil:
    """Read on until the candidate is to be kept (True) or the samples run out (False)."""
    cdef Py_ssize_t count, channel
    cdef bint is_open = True
    while is_open:
        count = min(look_ahead_left(search), hand.n - search.next)
        if count <= 0:
            return look_ahead_left(search) <= 0
        if search.scale == 0:
            # A chord with width passes the samples at x0 at the anchor's height.
            if x_at_hand(hand, search.next) == search.x0:
                for channel in range(hand.n_channels):
                    search.is_level &= hand.epsilon[channel] >= fabs(
                        rise_from_anchor(&cones[channel], hand, channel, search.next)
                    )
            elif search.is_level:
                search.scale = unit_scale(x_at_hand(hand, search.next) - search.x0)
                for channel in range(hand.n_channels):
                    cones[channel].low, cones[channel].high = -INFINITY, INFINITY
            else:
                return True
        if count >= SLOPES_AT_ONCE and search.scale != 0 and not is_too_far(
            search, hand, search.next + SLOPES_AT_ONCE - 1
        ):
            is_open = narrow_cones(search, cones, hand, SLOPES_AT_ONCE)
        elif is_too_far(search, hand, search.next):
            search.candidate = <int32_t>max(search.candidate, search.anchor + 1)
            return True
        else:
            is_open = narrow_cones(search, cones, hand, 1)
    return True
