# The greatest key that any point of a box can have.
#
# No point's key exceeds its box's bound, even as rounded, and a box of equal points has just their
# key. A search that trusts these bounds therefore returns exactly what a scan of every sample
# would, ties included. In the plane and in time, a bound repeats the steps of its key on intervals,
# and rounding is monotonic. Elsewhere it takes the ball around the box, with a margin.

cdef struct Corners:
    # Of boxes side by side.
    Points lows
    Points highs


cdef struct BoxSide:
    double low
    double high


cdef inline double middle_of(BoxSide side) noexcept nogil:
    return (side.low + side.high) / 2


cdef inline double squared(double value) noexcept nogil:
    return value * value


cdef inline BoxSide side_times(BoxSide side, double factor) noexcept nogil:
    cdef double a = side.low * factor, b = side.high * factor
    return BoxSide(smaller(a, b), larger(a, b))


cdef inline BoxSide side_sum(BoxSide a, BoxSide b) noexcept nogil:
    return BoxSide(a.low + b.low, a.high + b.high)


cdef inline double greatest_residual(BoxSide a, double p, BoxSide b, double q) noexcept nogil:
    """The greatest magnitude of a * p - b * q."""
    a, b = side_times(a, p), side_times(b, q)
    return fabs(larger(a.high - b.low, b.high - a.low))


cdef inline BoxSide moves_in(
    Corners boxes, Py_ssize_t i, Py_ssize_t column, double origin
) noexcept nogil:
    cdef Py_ssize_t place = column * boxes.lows.pitch + i
    return BoxSide(boxes.lows.y[place] - origin, boxes.highs.y[place] - origin)


cdef inline double bound_in_space(
    const Chord* chord, Py_ssize_t n_axes, BoxSide run, Corners boxes, Py_ssize_t i
) noexcept nogil:
    """No point is farther than the box's centre is, plus its radius."""
    cdef double factor = chord.length_squared  # applied before squaring, lest that underflow
    cdef double foot = middle_of(run) * chord.dx, reach = fabs(run.low)
    cdef double diagonal = squared((run.high - run.low) * factor)
    cdef BoxSide move
    cdef Py_ssize_t column
    for column in range(n_axes - 1):
        move = moves_in(boxes, i, column, origin_along(chord, column))
        foot, reach = foot + middle_of(move) * step_along(chord, column), reach + fabs(move.low)
        diagonal += squared((move.high - move.low) * factor)
    foot = foot_within(chord, foot)
    cdef double key = squared(middle_of(run) * factor - foot * chord.dx)
    for column in range(n_axes - 1):
        move = moves_in(boxes, i, column, origin_along(chord, column))
        key += squared(middle_of(move) * factor - foot * step_along(chord, column))
    cdef double radius = sqrt(diagonal) * (0.5 + 1e-9) + n_axes * KEY_ROUNDING * reach * factor
    return squared(sqrt(key) + radius) if diagonal > 0 else key


cdef inline double bound_in_time(
    const Chord* chord, Py_ssize_t n_axes, BoxSide run, Corners boxes, Py_ssize_t i
) noexcept nogil:
    cdef double bound = 0, residual
    cdef BoxSide move
    cdef Py_ssize_t column
    for column in range(n_axes - 1):
        move = moves_in(boxes, i, column, origin_along(chord, column))
        residual = greatest_residual(move, chord.dx, run, step_along(chord, column))
        bound += residual * residual
    return bound


cdef double bound_on_globe(
    const Chord* chord, BoxSide run, Corners boxes, Py_ssize_t i
) noexcept nogil:
    """No point is farther than the box's centre is, plus its radius as the map stretches it."""
    cdef double[GLOBE_COLUMNS] centre
    cdef double radius = 0, along, across
    cdef BoxSide sides
    cdef Py_ssize_t column
    for column in range(GLOBE_COLUMNS):
        sides = moves_in(boxes, i, column, 0)
        centre[column] = middle_of(sides)
        radius += squared(sides.high - centre[column])
    cdef Vector point = Vector(centre[0], centre[1], centre[2])
    cdef double bound = key_on_globe(chord, run.low, point, centre[3])
    if chord.geometry.distance == SYNCHRONOUS:
        bound = larger(bound, key_on_globe(chord, run.high, point, centre[3]))
    if radius == 0:
        return bound
    locate_on_arc(&chord.arc, point, &along, &across)
    radius = sqrt(radius)
    if larger(50 * radius, larger(2 * fabs(across), fabs(along) / 3)) > EARTH_RADIUS:
        return INFINITY  # the box is too wide, or too near the map's poles or its cut
    return squared(sqrt(bound) + 1.2 * radius + 1e-7)


cdef inline double bound_as(
    const Chord* chord, KeyForm form, Py_ssize_t n_axes, Corners boxes, Py_ssize_t i,
    bint ends_only,
) noexcept nogil:
    """With `ends_only`, a box in the plane counts only if it runs past an end of the chord."""
    cdef BoxSide run = BoxSide(boxes.lows.x[i] - chord.x0, boxes.highs.x[i] - chord.x0)
    if form == IN_SPACE:
        return bound_in_space(chord, n_axes, run, boxes, i)
    if form == IN_TIME:
        return bound_in_time(chord, n_axes, run, boxes, i)
    if form == ON_GLOBE:
        return bound_on_globe(chord, run, boxes, i)
    cdef BoxSide rise = moves_in(boxes, i, 0, chord.y0)
    cdef double side = greatest_residual(rise, chord.dx, run, chord.dy)
    if form == TO_LINE:
        return side
    cdef BoxSide foot = side_sum(side_times(run, chord.dx), side_times(rise, chord.dy))
    cdef double beyond = overshoot(chord, foot.low, foot.high)
    return 0 if ends_only & (beyond == 0) else side * side + beyond * beyond
