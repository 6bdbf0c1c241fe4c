# The deadband: a value is held until a sample strays from it by more than epsilon.
#
# The candidate is the last sample read, which is kept at the end or for `max_interval`.

cdef enum:
    QUIET_STRETCH = 16  # samples passed over at once


cdef inline bint any_strays(
    const Cone* cones, const SampleWindow* window, Py_ssize_t first, int count
) noexcept nogil:
    cdef int64_t strays = 0
    cdef Py_ssize_t channel
    cdef double epsilon
    cdef int i
    for channel in range(window.n_channels):
        epsilon = window.epsilon[channel]
        for i in range(count):
            strays |= -<int64_t>(
                fabs(rise_from_anchor(&cones[channel], window, channel, first + i)) > epsilon
            )
    return strays != 0


cdef inline bint search_deadband(
    AnchorSearch* search, const Cone* cones, const SampleWindow* window
) noexcept nogil:
    """Read on until the candidate is to be kept (True) or the samples run out (False)."""
    cdef int32_t last
    while search.next < window.n:
        last = search.next + QUIET_STRETCH - 1
        if (
            (search.next - search.anchor) & (QUIET_STRETCH - 1) == 0
            and last < window.n
            and not is_overdue(search, window, window_x(window, last))
            and not any_strays(cones, window, search.next, QUIET_STRETCH)
        ):
            search.candidate, search.next = last, last + 1
        elif is_overdue(search, window, window_x(window, search.next)):
            return True
        else:
            search.candidate, search.next = search.next, search.next + 1
            if any_strays(cones, window, search.candidate, 1):
                return True
    return False
