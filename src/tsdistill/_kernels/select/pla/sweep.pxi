# How far one straight line can go from a knot, through gate after gate (O'Rourke, 1981).
#
# Of all lines that pass so far, the steepest reaches highest at every later position. It goes
# through the top of one gate and rests on the foot of an earlier one, its *pivot*. When the top of
# a gate cuts it, it turns down, and its pivot moves on along the convex hull of the feet. The line
# that reaches lowest is its mirror image: its side negates all heights, and shares the code.

from cpython.pyport cimport PY_SSIZE_T_MAX

cdef enum:
    REMEMBERED = 1 << 13  # of a sweep's last gates, at which the next link may start


cdef struct Corner:
    double x
    double height


cdef struct Side:
    # The convex hull of the gates' tops, from the pivot of the other side's line on.
    Corner* hull
    Py_ssize_t first
    Py_ssize_t last
    Corner pivot         # hull[first]
    double slope         # of this side's line
    Py_ssize_t last_cut  # the number of the gate that the line goes through


cdef struct Sweep:
    Gate* reached        # a ring: for each gate passed, the heights that a line can have there
    Py_ssize_t n_passed
    Py_ssize_t last_cut  # of the line that fell short of the next gate
    bint is_held_back    # that line rests on the knot itself, so another knot may take it further


cdef struct Leg:
    # Samples that lines may join freely, up to a knot that must be.
    Py_ssize_t last
    bint is_upright  # all share one stamp, so they go by their number


cdef inline Gate* reached_at(const Sweep* sweep, Py_ssize_t number) noexcept nogil:
    expect(max(sweep.n_passed - REMEMBERED, 0) <= number < sweep.n_passed)
    return sweep.reached + (number & (REMEMBERED - 1))


cdef inline Gate* last_reached(const Sweep* sweep) noexcept nogil:
    return reached_at(sweep, sweep.n_passed - 1)


cdef inline Corner* room_for_corners(Scratch* hull, size_t count) except NULL nogil:
    if hull.n_bytes < count * sizeof(Corner):
        reserve(hull, 2 * count * sizeof(Corner))
    return <Corner*>hull.data


cdef inline Side side_from(Corner* hull, double x, double height) noexcept nogil:
    hull[0] = Corner(x, height)
    return Side(hull=hull, first=0, last=0, pivot=hull[0], slope=INFINITY, last_cut=0)


cdef inline double reach_of(const Side* side, const Side* other, double x) noexcept nogil:
    return side.slope * (x - other.pivot.x) - other.pivot.height


cdef inline bint lies_below(Corner start, Corner middle, double x, double height) noexcept nogil:
    """Whether `middle` lies below the line from `start` to (x, height)."""
    return (height - middle.height) * (x - start.x) > (height - start.height) * (x - middle.x)


cdef inline void cut_side(Side* side, Side* other, double x, double top) noexcept nogil:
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
    side.hull[side.last] = Corner(x, top)


cdef int sweep_from(
    Sweep* sweep, Gate knot, Leg leg, Gates* gates, Scratch* hulls, Py_ssize_t* work
) except -1 nogil:
    """Pass at least one gate. `hulls` is working memory for the two sides."""
    cdef Py_ssize_t n_passed = 0, room = 0
    cdef double x0 = knot.index if leg.is_upright else position_from(gates, knot.index, knot.index)
    cdef double x = x0, previous, highest, lowest
    cdef bint has_stamps = gates.x.data != NULL and not leg.is_upright
    cdef Side tops = side_from(room_for_corners(&hulls[0], 1), x0, knot.high)
    cdef Side feet = side_from(room_for_corners(&hulls[1], 1), x0, -knot.low)
    cdef Gate gate = knot
    sweep.is_held_back, sweep.last_cut = False, PY_SSIZE_T_MAX
    while gate.index < leg.last:
        if n_passed == room:  # each gate adds at most one corner to each hull
            room = n_passed + BLOCK
            tops.hull = room_for_corners(&hulls[0], tops.last + 1 + BLOCK)
            feet.hull = room_for_corners(&hulls[1], feet.last + 1 + BLOCK)
            poll_interrupt(work, 16 * BLOCK if n_passed else 64)
        previous, x = x, gate.index + 1
        if not leg.is_upright:
            x = position_from(gates, knot.index, gate.index + 1)
            # Far from the knot, different ticks may round to one position.
            if n_passed and (
                x == previous or is_long_link(gates, knot.index, gate.index + 1, x0, x)
            ):
                break
        gate = (
            gate_of_stamp(gates, gate.index + 1, leg.last) if has_stamps
            else gate_at(gates, gate.index + 1)
        )
        highest, lowest = reach_of(&tops, &feet, x), -reach_of(&feet, &tops, x)
        if n_passed and (gate.low > highest or gate.high < lowest):  # even if x has been changed
            sweep.last_cut = tops.last_cut if gate.low > highest else feet.last_cut
            sweep.is_held_back = (feet.first if gate.low > highest else tops.first) == 0
            break
        sweep.reached[n_passed & (REMEMBERED - 1)] = Gate(
            gate.index, larger(lowest, gate.low), smaller(highest, gate.high)
        )
        if gate.high < highest:
            cut_side(&tops, &feet, x, gate.high)
            tops.last_cut = n_passed
        if gate.low > lowest:
            cut_side(&feet, &tops, x, -gate.low)
            feet.last_cut = n_passed
        n_passed += 1
    sweep.n_passed = n_passed
    return 0
