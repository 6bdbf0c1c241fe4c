# One live series: its search, and the samples from the candidate on.
#
# An update can be undone by putting back the series' `Progress` alone, because it never overwrites
# the samples that were held when it began.

cdef struct HeldSample:
    double x
    double y
    double residual
    int64_t stamp  # x as it came: ticks, or the bits of a double


cdef struct Progress:
    Segment search
    Cone cone
    int64_t latest  # stamp, also of a missing value
    int32_t n_held  # 0 until a value has come
    uint8_t in_gap  # the latest value was missing


cdef struct Stream:
    Progress progress
    int64_t origin     # the first stamp, from which ticks count
    HeldSample* held
    int32_t number
    uint16_t capacity
    int16_t n_frozen   # the samples that were held when this update first came to it, or UNTOUCHED


cdef enum:
    UNTOUCHED = -1


cdef inline double position_of_tick(
    int64_t tick, int64_t origin, double multiplier, double divisor
) noexcept nogil:
    return to_double(<uint64_t>tick - <uint64_t>origin) * multiplier / divisor


cdef inline AtHand held_samples(
    const Stream* stream, const double* epsilon, Limit max_interval
) noexcept nogil:
    return AtHand(
        x=&stream.held.x, y=&stream.held.y, residuals=&stream.held.residual,
        n=stream.progress.n_held, step=sizeof(HeldSample) // sizeof(double), n_channels=1,
        channel_step=0, epsilon=epsilon, max_interval=max_interval,
    )


cdef inline void drop_settled(Stream* stream) noexcept nogil:
    """Move the samples from the candidate on to the front, or as near as the frozen ones allow."""
    cdef Progress* progress = &stream.progress
    cdef int32_t front = max(stream.n_frozen, 0), n_dropped = progress.search.candidate - front, i
    if n_dropped > 0:
        progress.n_held -= n_dropped
        for i in range(front, progress.n_held):
            stream.held[i] = stream.held[i + n_dropped]
        shift_search(&progress.search, -n_dropped)


cdef inline int make_room_to_hold(Stream* stream, Py_ssize_t n_more) except -1 nogil:
    """Leave room for `n_more` samples, and give back what is many times too much."""
    drop_settled(stream)
    cdef Py_ssize_t needed = stream.progress.n_held + n_more
    cdef Py_ssize_t capacity = max(needed + stream.progress.n_held - 1, 2)
    cdef Scratch memory = Scratch(stream.held, 0)
    expect(capacity < 1 << 15)  # at most a look-ahead is frozen, and another is not settled
    if not needed <= stream.capacity <= 16 * needed:
        stream.held = <HeldSample*>reserve(&memory, capacity * sizeof(HeldSample))
        stream.capacity = <uint16_t>capacity
    return 0
