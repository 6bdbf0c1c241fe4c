# The deadband: a value is held until a sample strays from it by more than epsilon.
#
# The candidate is the last sample read, which is kept if the next comes too late or never.

cdef enum:
    QUIET_STRETCH = 16  # samples passed over at once


cdef inline bint any_strays(
    const Cone* cones, const AtHand* hand, Py_ssize_t first, int count
) noexcept nogil:
    cdef int64_t strays = 0
    cdef Py_ssize_t channel
    cdef double epsilon
    cdef int i
    for channel in range(hand.n_channels):
        epsilon = hand.epsilon[channel]
        for i in range(count):
            strays |= -<int64_t>(
                fabs(rise_from_anchor(&cones[channel], hand, channel, first + i)) > epsilon
            )
    return strays != 0


cdef inline bint hold_value(Segment* search, const Cone* cones, const AtHand* hand) noexcept nogil:
    """Read on until the candidate is to be kept (True) or the samples run out (False)."""
    cdef int32_t last
    while search.next < hand.n:
        last = search.next + QUIET_STRETCH - 1
        if (
            (search.next - search.anchor) & (QUIET_STRETCH - 1) == 0
            and last < hand.n
            and not exceeds(hand.max_interval, search.x0, x_at_hand(hand, last))
            and not any_strays(cones, hand, search.next, QUIET_STRETCH)
        ):
            search.candidate, search.next = last, last + 1
        elif exceeds(hand.max_interval, search.x0, x_at_hand(hand, search.next)):
            return True
        else:
            search.candidate, search.next = search.next, search.next + 1
            if any_strays(cones, hand, search.candidate, 1):
                return True
    return False
