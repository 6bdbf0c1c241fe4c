# The deadband: a value is held until a sample differs from it by more than epsilon.
#
# The candidate is the last sample read, which is kept at the end or for `max_interval`.

cdef inline bint search_deadband(
    AnchorSearch* search, const Cone* cones, const SampleWindow* window
) noexcept nogil:
    """Read on until the candidate is to be kept (True) or the samples run out (False)."""
    cdef Py_ssize_t channel
    cdef double rise
    while search.next < window.n:
        if is_overdue(search, window, window_x(window, search.next)):
            return True
        search.candidate, search.next = search.next, search.next + 1
        for channel in range(window.n_channels):
            rise = rise_from_anchor(cones + channel, window, channel, search.candidate)
            if fabs(rise) > window.epsilon[channel]:
                return True
    return False
