# How far points lie from a chord.
#
# Within one chord, points are compared by a *key* that grows with their distance and needs no
# division or root. Keys are measured from the chord's start, so integer data gives exact ties.
# In a *tagged key* the last 8 bits hold the point's place, so that one maximum finds the farthest
# point and the first of equals. Keys that differ in those bits alone, a relative 6e-14, count as
# equal.

cpdef enum Distance:
    VERTICAL, PERPENDICULAR, SEGMENT
    SYNCHRONOUS  # to where the chord is at the point's time

cdef enum KeyForm:
    TO_LINE     # in the plane: the distance times the chord's length, or if vertical, its width
    TO_SEGMENT  # in the plane: the square of that
    IN_SPACE    # the square of (the distance times the chord's squared length)
    IN_TIME     # the square of (the distance times the chord's duration)
    ON_GLOBE    # the square of the distance

cdef enum:
    PLACES = 256

cdef int64_t KEY_BITS = INT64_MAX - (PLACES - 1)  # all but the sign and the place
cdef int64_t[PLACES] PLACE_BITS = list(reversed(range(PLACES)))
cdef int64_t[2 * PLACES] KEY_MASKS = [KEY_BITS] * PLACES + [0] * PLACES

cdef double KEY_ROUNDING = 2.0**-46  # the error of a distance, as a share of the chord's extent
# A shorter chord counts as a point, since its keys could underflow. See also `safe_scale`.
cdef double LEAST_CHORD_LENGTH = 2.0**-150


cdef struct Geometry:
    Distance distance
    KeyForm form
    Py_ssize_t n_axes  # that one distance involves, x among them


cdef struct Points:
    # Coordinates side by side. Each axis after y lies `pitch` doubles after the last.
    const double* x
    const double* y
    Py_ssize_t pitch
    double x_offset  # to be added to x


cdef struct Chord:
    Geometry geometry
    double x0
    double dx
    double length_squared
    # In the plane:
    double y0
    double dy
    # Elsewhere the ends are read from their points:
    Points start
    Py_ssize_t width
    Arc arc


cdef inline bint goes_by_x(Distance distance) noexcept nogil:
    """Whether x says where on the chord a point belongs, and is no part of the distance."""
    return (distance == VERTICAL) | (distance == SYNCHRONOUS)


cdef inline Py_ssize_t cost_of_key(Geometry geometry) noexcept nogil:
    """Roughly, the nanoseconds that one key takes outside a vector loop."""
    return geometry.n_axes * (5 if geometry.form == ON_GLOBE else 1)


cdef inline Points points_from(Points points, Py_ssize_t i) noexcept nogil:
    return Points(points.x + i, points.y + i, points.pitch, points.x_offset)


cdef inline Vector vector_at(Points points, Py_ssize_t i) noexcept nogil:
    return Vector(points.y[i], points.y[points.pitch + i], points.y[2 * points.pitch + i])


cdef inline double origin_along(const Chord* chord, Py_ssize_t column) noexcept nogil:
    """Where the chord starts in one of the columns after x."""
    return chord.start.y[column * chord.start.pitch]


cdef inline double step_along(const Chord* chord, Py_ssize_t column) noexcept nogil:
    return chord.start.y[column * chord.start.pitch + chord.width] - origin_along(chord, column)


cdef inline bint set_chord(
    Chord* chord, Geometry geometry, double x0, double y0, double x1, double y1
) noexcept nogil:
    """False if it must be set again, with positions for x. Set `start` and `width` first."""
    cdef Py_ssize_t column
    chord.geometry, chord.x0, chord.y0, chord.dx, chord.dy = geometry, x0, y0, x1 - x0, y1 - y0
    chord.length_squared = chord.dx * chord.dx + chord.dy * chord.dy
    if geometry.form == ON_GLOBE:
        set_arc(&chord.arc, vector_at(chord.start, 0), vector_at(chord.start, chord.width))
        chord.dy = step_along(chord, GLOBE_COLUMNS - 1)
        chord.length_squared = chord.arc.length * chord.arc.length + chord.dy * chord.dy
    if goes_by_x(geometry.distance):
        return x1 > x0
    if geometry.form == IN_SPACE:
        for column in range(1, geometry.n_axes - 1):
            chord.length_squared += step_along(chord, column) * step_along(chord, column)
    if chord.length_squared < LEAST_CHORD_LENGTH * LEAST_CHORD_LENGTH:
        # With these values the key is the squared distance to the start.
        if geometry.form == IN_SPACE or geometry.form == ON_GLOBE:
            chord.geometry.distance, chord.length_squared = SEGMENT, 1
        else:
            chord.geometry.form, chord.dx, chord.dy, chord.length_squared = TO_SEGMENT, 1, 0, 0
    return True


cdef inline double across_chord(const Chord* chord, double run, double rise) noexcept nogil:
    """Of a move from the start: the signed distance from the line, times the chord's length."""
    return rise * chord.dx - run * chord.dy


cdef inline double overshoot(const Chord* chord, double least, double greatest) noexcept nogil:
    """How far a range of feet on the line runs past the chord's ends, times its length."""
    cdef double zero = 0 * chord.length_squared  # at a constant 0, gcc would branch
    return larger(larger(-least, greatest - chord.length_squared), zero)


cdef inline double foot_within(const Chord* chord, double foot) noexcept nogil:
    cdef double leeway = 0 if chord.geometry.distance == SEGMENT else INFINITY
    return smaller(larger(foot, -leeway * chord.length_squared), chord.length_squared + leeway)


cdef inline double key_in_space(
    const Chord* chord, Py_ssize_t n_axes, double run, Points points, Py_ssize_t i
) noexcept nogil:
    cdef double foot = run * chord.dx, move, residual
    cdef Py_ssize_t column
    for column in range(n_axes - 1):
        move = points.y[column * points.pitch + i] - origin_along(chord, column)
        foot += move * step_along(chord, column)
    foot = foot_within(chord, foot)
    residual = run * chord.length_squared - foot * chord.dx
    cdef double key = residual * residual
    for column in range(n_axes - 1):
        move = points.y[column * points.pitch + i] - origin_along(chord, column)
        residual = move * chord.length_squared - foot * step_along(chord, column)
        key += residual * residual
    return key


cdef inline double key_in_time(
    const Chord* chord, Py_ssize_t n_axes, double run, Points points, Py_ssize_t i
) noexcept nogil:
    cdef double key = 0, move, residual
    cdef Py_ssize_t column
    for column in range(n_axes - 1):
        move = points.y[column * points.pitch + i] - origin_along(chord, column)
        residual = move * chord.dx - run * step_along(chord, column)
        key += residual * residual
    return key


cdef double key_on_globe(
    const Chord* chord, double run, Vector point, double height
) noexcept nogil:
    """On a map with the arc's circle for its equator, where no distance comes out too short."""
    cdef double along, across, share, rise = height - origin_along(chord, GLOBE_COLUMNS - 1)
    locate_on_arc(&chord.arc, point, &along, &across)
    if chord.geometry.distance == SYNCHRONOUS:
        share = run / chord.dx
    else:
        share = foot_within(chord, along * chord.arc.length + rise * chord.dy)
        share /= chord.length_squared
    along, rise = along - share * chord.arc.length, rise - share * chord.dy
    return along * along + across * across + rise * rise


cdef inline double signed_key(
    const Chord* chord, KeyForm form, Py_ssize_t n_axes, Points points, Py_ssize_t i
) noexcept nogil:
    cdef double run = points.x[i] - (chord.x0 - points.x_offset)
    if form == IN_SPACE:
        return key_in_space(chord, n_axes, run, points, i)
    if form == IN_TIME:
        return key_in_time(chord, n_axes, run, points, i)
    if form == ON_GLOBE:
        return key_on_globe(
            chord, run, vector_at(points, i), points.y[(GLOBE_COLUMNS - 1) * points.pitch + i]
        )
    cdef double rise = points.y[i] - chord.y0, side = across_chord(chord, run, rise)
    if form == TO_LINE:
        return side
    cdef double foot = run * chord.dx + rise * chord.dy, beyond = overshoot(chord, foot, foot)
    return side * side + beyond * beyond


cdef inline double key_at(const Chord* chord, Points points, Py_ssize_t i) noexcept nogil:
    return fabs(signed_key(chord, chord.geometry.form, chord.geometry.n_axes, points, i))


cdef inline double key_factor(Geometry geometry, double length_squared, double dx) noexcept nogil:
    """By how much a key, or the root of a squared one, exceeds the distance."""
    if geometry.form == ON_GLOBE:
        return 1
    if geometry.form == IN_SPACE:
        return length_squared
    return dx if goes_by_x(geometry.distance) else larger(sqrt(length_squared), fabs(dx))


cdef inline double distance_of(
    Geometry geometry, double key, double length_squared, double dx
) noexcept nogil:
    key = fabs(key) if geometry.form == TO_LINE else sqrt(key)
    return key / key_factor(geometry, length_squared, dx)


cdef inline int64_t top_tagged_key_as(
    const Chord* chord, KeyForm form, Py_ssize_t n_axes, Points points, Py_ssize_t n_points,
    Py_ssize_t n_lanes, bint is_paired,
) noexcept nogil:
    """Of the first n_points, in a loop of n_lanes, so that callers can fix its length.

    Either the lanes beyond the points are masked, or each lane takes a pair: one point from the
    front and one from the back. It does no harm if those overlap.
    """
    expect(0 < n_points <= n_lanes << is_paired <= PLACES and n_lanes * is_paired <= n_points)
    cdef const int64_t* masks = &KEY_MASKS[PLACES - n_points]
    cdef Py_ssize_t back = n_points - n_lanes, i
    cdef int64_t top = 0, tagged, key
    for i in range(n_lanes):
        key = bits_of(signed_key(chord, form, n_axes, points, i))
        tagged = key & (KEY_BITS if is_paired else masks[i]) | PLACE_BITS[i]
        if is_paired:
            key = bits_of(signed_key(chord, form, n_axes, points, back + i))
            tagged = max(tagged, key & KEY_BITS | (PLACE_BITS[i] - back))
        top = max(top, tagged)
    return top


cdef inline int64_t top_tagged_key(const Chord* chord, Points points, Py_ssize_t n) noexcept nogil:
    cdef KeyForm form = chord.geometry.form
    cdef Py_ssize_t n_axes = chord.geometry.n_axes
    if form == TO_LINE:  # each constant gets a loop of its own from the compiler
        return top_tagged_key_as(chord, TO_LINE, 2, points, n, n, False)
    if form == TO_SEGMENT:
        return top_tagged_key_as(chord, TO_SEGMENT, 2, points, n, n, False)
    if form == IN_SPACE and n_axes == 3:
        return top_tagged_key_as(chord, IN_SPACE, 3, points, n, n, False)
    if form == IN_TIME and n_axes == 3:
        return top_tagged_key_as(chord, IN_TIME, 3, points, n, n, False)
    return top_tagged_key_as(chord, form, n_axes, points, n, n, False)


cdef inline Py_ssize_t place_of(int64_t tagged) noexcept nogil:
    return ~tagged & (PLACES - 1)
