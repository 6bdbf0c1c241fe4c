# Fixing a knot's height, once that of the next is fixed. This also guarantees the bound: it tests
# every sample again, and rounds by only a few units in the heights' last place.

cdef inline bint narrow_to_link(
    ErrorInterval* knot, Py_ssize_t end, double end_height, PlaWindow* window, double tolerance,
    Py_ssize_t* work,
) except -1 nogil:
    """Leave the heights from which the line to the end passes every sample. Return whether any."""
    cdef double x1 = position_from(window, knot.index, end)
    cdef double width = x1 - position_from(window, knot.index, knot.index)
    cdef double low = -INFINITY, high = INFINITY, rise, lever
    cdef Py_ssize_t i, place
    for i in range(end - 1, knot.index, -1):
        place = place_in_window(window, i)
        rise = window.heights[place] - end_height
        if width == 0:
            lever = <double>(end - knot.index) / <double>(end - i)
        elif window.ticks != NULL:
            lever = width / position_from(window, i, end)
        else:
            lever = width / (x1 - window.positions[place])
        low = larger((rise - tolerance) * lever, low)  # in this order, 0 * inf asks nothing
        high = smaller((rise + tolerance) * lever, high)
        poll_interrupt(work, 2)
    low, high = larger(knot.low, end_height + low), smaller(knot.high, end_height + high)
    if low <= high:
        knot.low, knot.high = low, high
    return low <= high
