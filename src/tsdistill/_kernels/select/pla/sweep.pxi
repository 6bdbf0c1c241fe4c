# How far one straight line can go from a knot, through successive error intervals (O'Rourke, 1981).
#
# Of all lines that pass so far, the steepest reaches highest at every later position. It goes
# through the upper end of one interval and the lower end of an earlier one, its *pivot*. When an
# upper end cuts it, it turns down, and its pivot moves on along the convex hull of the lower ends.
# The line that reaches lowest is its mirror image: the same code runs on negated heights.

from cpython.pyport cimport PY_SSIZE_T_MAX

cdef enum:
    SWEEP_HISTORY = 1 << 13  # of a sweep's last intervals, at which the next link may start


cdef struct SweepVertex:
    double x
    double height


cdef struct SweepSide:
    # The convex hull of the upper ends, from the pivot of the other side's line on.
    SweepVertex* hull
    Py_ssize_t first
    Py_ssize_t last
    SweepVertex pivot    # hull[first]
    double slope         # of this side's line
    Py_ssize_t last_cut  # the number of the interval that the line goes through


cdef struct Sweep:
    ErrorInterval* reached  # a ring: at each sample passed, the heights that a line can have
    Py_ssize_t n_passed
    Py_ssize_t last_cut     # of the line that fell short of the next interval
    bint rests_on_knot      # that line's pivot is the knot, so another knot may take it further


cdef struct Section:
    # Samples that lines may join freely, up to a knot that must be.
    Py_ssize_t last
    bint is_vertical  # all share one stamp, so they go by their number


cdef inline ErrorInterval* reached_at(const Sweep* sweep, Py_ssize_t number) noexcept nogil:
    expect(max(sweep.n_passed - SWEEP_HISTORY, 0) <= number < sweep.n_passed)
    return sweep.reached + (number & (SWEEP_HISTORY - 1))


cdef inline ErrorInterval* last_reached(const Sweep* sweep) noexcept nogil:
    return reached_at(sweep, sweep.n_passed - 1)


cdef inline SweepVertex* room_for_vertices(Scratch* hull, size_t count) except NULL nogil:
    return <SweepVertex*>reserve_doubling(hull, count * sizeof(SweepVertex))


cdef inline SweepSide side_from(SweepVertex* hull, double x, double height) noexcept nogil:
    hull[0] = SweepVertex(x, height)
    return SweepSide(hull=hull, first=0, last=0, pivot=hull[0], slope=INFINITY, last_cut=0)


cdef inline double reach_of(const SweepSide* side, const SweepSide* other, double x) noexcept nogil:
    return side.slope * (x - other.pivot.x) - other.pivot.height


cdef inline bint lies_below(
    SweepVertex start, SweepVertex middle, double x, double height
) noexcept nogil:
    """Whether `middle` lies below the line from `start` to (x, height)."""
    return (height - middle.height) * (x - start.x) > (height - start.height) * (x - middle.x)


cdef inline void cut_side(SweepSide* side, SweepSide* other, double x, double top) noexcept nogil:
    while other.first < other.last and lies_below(
        other.pivot, other.hull[other.first + 1], x, -top
    ):
        other.first += 1
        other.pivot = other.hull[other.first]
    side.slope = (top + other.pivot.height) / (x - other.pivot.x)
    while side.last > side.first and not lies_below(
        side.hull[side.last - 1], side.hull[side.last], x, top
    ):
        side.last -= 1
    side.last += 1
    side.hull[side.last] = SweepVertex(x, top)


cdef int sweep_from(
    Sweep* sweep, ErrorInterval knot, Section section, PlaWindow* window, Scratch* hulls,
    Py_ssize_t* work,
) except -1 nogil:
    """Pass at least one interval, even if x falls. `hulls` is working memory for the two sides."""
    cdef Py_ssize_t n_passed = 0, room = 0
    cdef Py_ssize_t first = knot.index
    cdef double x0 = first if section.is_vertical else position_from(window, first, first)
    cdef double x = x0, previous, highest, lowest
    cdef bint has_stamps = window.x.data != NULL and not section.is_vertical
    cdef SweepSide upper = side_from(room_for_vertices(&hulls[0], 1), x0, knot.high)
    cdef SweepSide lower = side_from(room_for_vertices(&hulls[1], 1), x0, -knot.low)
    cdef ErrorInterval interval = knot
    sweep.rests_on_knot, sweep.last_cut = False, PY_SSIZE_T_MAX
    while interval.index < section.last:
        if n_passed == room:  # each interval adds at most one vertex to each hull
            room = n_passed + BLOCK
            upper.hull = room_for_vertices(&hulls[0], upper.last + 1 + BLOCK)
            lower.hull = room_for_vertices(&hulls[1], lower.last + 1 + BLOCK)
            poll_interrupt(work, 16 * BLOCK if n_passed else 64)
        previous, x = x, interval.index + 1
        if not section.is_vertical:
            x = position_from(window, first, interval.index + 1)
            # Far from the knot, different ticks may round to one position.
            if n_passed and (
                x == previous or is_long_link(window, first, interval.index + 1, x0, x)
            ):
                break
        interval = (
            interval_of_stamp(window, interval.index + 1, section.last) if has_stamps
            else interval_at(window, interval.index + 1)
        )
        highest, lowest = reach_of(&upper, &lower, x), -reach_of(&lower, &upper, x)
        if n_passed and (interval.low > highest or interval.high < lowest):
            sweep.last_cut = upper.last_cut if interval.low > highest else lower.last_cut
            sweep.rests_on_knot = (lower.first if interval.low > highest else upper.first) == 0
            break
        sweep.reached[n_passed & (SWEEP_HISTORY - 1)] = ErrorInterval(
            interval.index, larger(lowest, interval.low), smaller(highest, interval.high)
        )
        if interval.high < highest:
            cut_side(&upper, &lower, x, interval.high)
            upper.last_cut = n_passed
        if interval.low > lowest:
            cut_side(&lower, &upper, x, -interval.low)
            lower.last_cut = n_passed
        n_passed += 1
    sweep.n_passed = n_passed
    return 0
