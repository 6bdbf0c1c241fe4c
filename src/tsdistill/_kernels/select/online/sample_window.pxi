# What the one-pass methods share: the search for the next sample to keep.
#
# The last kept sample is the *anchor*, and the best so far to keep next is the *candidate*. A
# search needs no sample before its candidate, so it can stop at any sample and go on later.

from libc.stdint cimport UINT64_MAX


cdef struct StampUnit:
    # A stamp is 64 bits: a double, or a count of ticks that last multiplier / divisor seconds.
    bint is_ticks
    double multiplier
    double divisor


cdef inline double elapsed_between(StampUnit unit, int64_t x0, int64_t x1) noexcept nogil:
    """Ticks are subtracted before they are rounded, and give the same seconds in any unit."""
    if unit.is_ticks and unit.divisor == 1:  # a division would delay every slope
        return span_between(x0, x1) * unit.multiplier
    if unit.is_ticks:
        return span_between(x0, x1) * unit.multiplier / unit.divisor
    return from_bits(x1) - from_bits(x0)


cdef inline uint64_t step_size(StampUnit unit, int64_t x0, int64_t x1) noexcept nogil:
    """The step in ticks, or the bits of a float step, which order as the steps do."""
    if unit.is_ticks:
        return <uint64_t>x1 - <uint64_t>x0
    return bits_of(fabs(from_bits(x1) - from_bits(x0)))


cdef inline uint64_t float_step_size(double limit) noexcept nogil:
    return UINT64_MAX if limit == INFINITY else <uint64_t>bits_of(fabs(limit))


cdef struct AnchorSearch:
    # Indices count from the start of the window; the anchor may lie before them.
    int64_t x0       # of the anchor
    double scale     # of x, so that slopes cannot overflow; 0 while x has not moved from x0
    int64_t anchor
    int32_t candidate
    int32_t next
    uint8_t is_level  # every sample at x0 was within epsilon of the anchor


cdef struct Cone:
    # For one channel: the anchor's value, and the slopes that pass within epsilon of all since.
    double y0
    double low_bits0
    double low
    double high


cdef struct SampleWindow:
    # The samples that a search can read. Sample i of channel c is at c * channel_step + i.
    const int64_t* x
    const double* y
    const double* low_bits  # what float64 rounds off integers; NULL if nothing
    Py_ssize_t n
    Py_ssize_t n_channels
    Py_ssize_t channel_step
    const double* epsilon    # for each channel
    StampUnit unit
    uint64_t max_interval    # to compare with a `step_size`
    bint has_small_rises     # if this is known, the door takes several samples at once
    int64_t next_x           # no later sample will come before this stamp
    bint ends                # there are no later samples


cdef inline int64_t window_x(const SampleWindow* window, Py_ssize_t i) noexcept nogil:
    cdef int64_t stamp
    expect(0 <= i < window.n)
    memcpy(&stamp, window.x + i, sizeof(stamp))  # the memory may hold doubles
    return stamp


cdef inline double run_from_anchor(
    const AnchorSearch* search, const SampleWindow* window, Py_ssize_t i
) noexcept nogil:
    return elapsed_between(window.unit, search.x0, window_x(window, i))


cdef inline bint is_overdue(
    const AnchorSearch* search, const SampleWindow* window, int64_t x
) noexcept nogil:
    cdef uint64_t limit = window.max_interval
    return limit != UINT64_MAX and step_size(window.unit, search.x0, x) > limit


cdef inline double window_y(
    const SampleWindow* window, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    expect(0 <= i < window.n)
    return window.y[channel * window.channel_step + i]


cdef inline double window_low_bits(
    const SampleWindow* window, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    if window.low_bits == NULL:
        return 0
    return window.low_bits[channel * window.channel_step + i]


cdef inline double rise_from_anchor(
    const Cone* cone, const SampleWindow* window, Py_ssize_t channel, Py_ssize_t i
) noexcept nogil:
    cdef double rise = window_y(window, channel, i) - cone.y0
    if window.low_bits == NULL:
        return rise
    return rise + (window_low_bits(window, channel, i) - cone.low_bits0)


cdef inline void start_search(
    AnchorSearch* search, Cone* cones, const SampleWindow* window, int32_t anchor
) noexcept nogil:
    cdef Py_ssize_t channel
    search[0] = AnchorSearch(
        x0=window_x(window, anchor), scale=0, anchor=anchor, candidate=anchor, next=anchor + 1,
        is_level=True,
    )
    for channel in range(window.n_channels):
        cones[channel] = Cone(
            window_y(window, channel, anchor), window_low_bits(window, channel, anchor),
            low=-INFINITY, high=INFINITY,
        )


cdef inline void shift_search(AnchorSearch* search, int32_t by) noexcept nogil:
    search.anchor += by
    search.candidate += by
    search.next += by
