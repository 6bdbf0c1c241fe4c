# What the one-pass methods share: the search for the next sample to keep.
#
# The last kept sample is the *anchor*, and the best so far to keep next is the *candidate*. A
# search needs no sample before its candidate, so it can stop at any sample and go on later.

cdef struct Segment:
    # Indices count from the start of the samples at hand; the anchor may lie before them.
    double x0        # of the anchor
    double scale     # of x, so that slopes cannot overflow; 0 while x has not moved from x0
    int64_t anchor
    int32_t candidate
    int32_t next
    uint8_t is_level  # every sample at x0 was within epsilon of the anchor


cdef struct Cone:
    # For one channel: the anchor's value, and the slopes that pass within epsilon of all since.
    double y0
    double residual0
    double low
    double high


cdef struct AtHand:
    # Sample i of channel c is at c * channel_step + i.
    const double* x
    const double* y
    const double* residuals  # what float64 rounds off integers; NULL if nothing
    Py_ssize_t n
    Py_ssize_t n_channels
    Py_ssize_t channel_step
    const double* epsilon    # for each channel
    Limit max_interval
    bint has_small_rises     # if this is known, the door takes several samples at once


cdef inline double x_at_hand(const AtHand* hand, Py_ssize_t i) noexcept nogil:
    expect(0 <= i < hand.n)
    return hand.x[i]


cdef inline double y_at_hand(const AtHand* hand, Py_ssize_t channel, Py_ssize_t i) noexcept nogil:
    expect(0 <= i < hand.n)
    return hand.y[channel * hand.channel_step + i]


cdef inline double residual_at_hand(
    const AtHand* hand, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    if hand.residuals == NULL:
        return 0
    return hand.residuals[channel * hand.channel_step + i]


cdef inline double rise_from_anchor(
    const Cone* cone, const AtHand* hand, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    cdef double rise = y_at_hand(hand, channel, i) - cone.y0
    if hand.residuals == NULL:
        return rise
    return rise + (residual_at_hand(hand, channel, i) - cone.residual0)


cdef inline void start_search(
    Segment* search, Cone* cones, const AtHand* hand, int32_t anchor
) noexcept nogil:
    cdef Py_ssize_t channel
    search[0] = Segment(
        x0=x_at_hand(hand, anchor), scale=0, anchor=anchor, candidate=anchor, next=anchor + 1,
        is_level=True,
    )
    for channel in range(hand.n_channels):
        cones[channel] = Cone(
            y0=y_at_hand(hand, channel, anchor), residual0=residual_at_hand(hand, channel, anchor),
            low=-INFINITY, high=INFINITY,
        )


cdef inline void shift_search(Segment* search, int32_t by) noexcept nogil:
    search.anchor += by
    search.candidate += by
    search.next += by
