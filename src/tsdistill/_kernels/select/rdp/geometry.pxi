# How far points lie from a chord.
#
# Within one chord, points are compared by a *key* that grows with their distance and needs no
# division or root. Keys are measured from the chord's start, so integer data gives exact ties.
# A *rank* is a key whose last 8 bits give way to the point's place, so that one integer maximum,
# which compilers vectorise, finds the farthest point and the first of equals. Keys that differ
# in those bits alone, a relative 6e-14, count as equal.

cpdef enum Distance:
    VERTICAL, PERPENDICULAR, SEGMENT

cdef enum Form:
    TO_LINE     # in the plane; the key is the distance times the chord's length
    TO_SEGMENT  # in the plane; the square of that
    IN_SPACE    # the square of (the distance times the chord's squared length)

cdef enum:
    PLACES = 256

cdef int64_t KEY_BITS = INT64_MAX - (PLACES - 1)  # all but the sign and the place
cdef int64_t[PLACES] PLACE_BITS = list(reversed(range(PLACES)))
cdef int64_t[2 * PLACES] KEY_MASKS = [KEY_BITS] * PLACES + [0] * PLACES


cdef struct Points:
    # Coordinates side by side. In space, axis k lies k * pitch doubles after x.
    const double* x
    const double* y
    Py_ssize_t pitch


cdef struct Chord:
    Form form
    double x0
    double y0
    double dx
    double dy
    double reach  # the squared length
    # Only in space, where the ends are read from their points:
    bint is_segment
    Py_ssize_t n_axes
    Points start
    Py_ssize_t width


cdef inline bint aim_in_plane(
    Chord* chord, Distance distance, double x0, double y0, double x1, double y1
) noexcept nogil:
    """False if the chord has no width, and must be aimed again with positions for x."""
    chord.x0, chord.y0, chord.dx, chord.dy = x0, y0, x1 - x0, y1 - y0
    chord.reach = chord.dx * chord.dx + chord.dy * chord.dy
    chord.form = TO_SEGMENT if distance == SEGMENT else TO_LINE
    if distance == VERTICAL:
        return x1 > x0
    if (bits_of(chord.dx) | bits_of(chord.dy)) & INT64_MAX == 0:
        # With any unit direction and no reach, the key is the squared distance to the point.
        chord.form, chord.dx = TO_SEGMENT, 1
    return True


cdef inline void aim_in_space(
    Chord* chord, Distance distance, Py_ssize_t n_axes, Points start, Py_ssize_t width
) noexcept nogil:
    cdef double step
    cdef Py_ssize_t axis
    chord.form, chord.is_segment, chord.n_axes = IN_SPACE, distance == SEGMENT, n_axes
    chord.start, chord.width, chord.reach, chord.dx = start, width, 0, 0
    for axis in range(n_axes):
        step = start.x[axis * start.pitch + width] - start.x[axis * start.pitch]
        chord.reach += step * step
    if chord.reach == 0:
        chord.reach = 1


cdef inline double across(const Chord* chord, double x, double y) noexcept nogil:
    """The signed distance from the chord's line, times the chord's length."""
    return (y - chord.y0) * chord.dx - (x - chord.x0) * chord.dy


cdef inline double along(const Chord* chord, double x, double y) noexcept nogil:
    return (x - chord.x0) * chord.dx + (y - chord.y0) * chord.dy


cdef inline double overshoot(const Chord* chord, double least, double greatest) noexcept nogil:
    """How far a range of `along` values runs past the chord's ends."""
    return larger(larger(-least, greatest - chord.reach), 0)


cdef inline double key_in_space(
    const Chord* chord, Py_ssize_t n_axes, Points points, Py_ssize_t i
) noexcept nogil:
    cdef const double* start
    cdef double foot = 0, key = 0, residual
    cdef double least = 0 if chord.is_segment else -INFINITY
    cdef double greatest = chord.reach if chord.is_segment else INFINITY
    cdef Py_ssize_t axis
    for axis in range(n_axes):
        start = chord.start.x + axis * chord.start.pitch
        foot += (points.x[axis * points.pitch + i] - start[0]) * (start[chord.width] - start[0])
    foot = smaller(larger(foot, least), greatest)
    for axis in range(n_axes):
        start = chord.start.x + axis * chord.start.pitch
        residual = (points.x[axis * points.pitch + i] - start[0]) * chord.reach
        residual -= foot * (start[chord.width] - start[0])
        key += residual * residual
    return key


cdef inline double signed_key(
    const Chord* chord, Form form, Py_ssize_t n_axes, Points points, Py_ssize_t i
) noexcept nogil:
    if form == IN_SPACE:
        return key_in_space(chord, n_axes, points, i)
    cdef double side = across(chord, points.x[i], points.y[i])
    if form == TO_LINE:
        return side
    cdef double foot = along(chord, points.x[i], points.y[i])
    cdef double beyond = overshoot(chord, foot, foot)
    return side * side + beyond * beyond


cdef inline double stretch_of(
    Distance distance, Py_ssize_t n_axes, double reach, double dx
) noexcept nogil:
    """By how much a key, or the root of a squared one, exceeds the distance."""
    if n_axes > 2:
        return reach
    # The length is at least dx. That covers a chord of length zero, and a square that underflows.
    return dx if distance == VERTICAL else larger(sqrt(reach), fabs(dx))


cdef inline double distance_to(
    const Chord* chord, Distance distance, Points points, Py_ssize_t i
) noexcept nogil:
    cdef double key = fabs(signed_key(chord, chord.form, chord.n_axes, points, i))
    if chord.form != TO_LINE:
        key = sqrt(key)
    return key / stretch_of(distance, chord.n_axes, chord.reach, chord.dx)


cdef inline int64_t top_rank_as(
    const Chord* chord, Form form, Py_ssize_t n_axes, Points points, Py_ssize_t n_points,
    Py_ssize_t n_lanes,
) noexcept nogil:
    cdef const int64_t* masks = &KEY_MASKS[PLACES - n_points]
    cdef int64_t top = 0, key
    cdef Py_ssize_t i
    for i in range(n_lanes):
        key = bits_of(signed_key(chord, form, n_axes, points, i))
        top = max(top, key & masks[i] | PLACE_BITS[i])
    return top


cdef inline int64_t top_rank(
    const Chord* chord, Points points, Py_ssize_t n_points, Py_ssize_t n_lanes
) noexcept nogil:
    """Of the first n_points. The loop reads n_lanes, so that callers can fix its length."""
    expect(0 < n_points <= n_lanes <= PLACES)
    if chord.form == TO_LINE:  # each constant gets a loop of its own from the compiler
        return top_rank_as(chord, TO_LINE, 2, points, n_points, n_lanes)
    if chord.form == TO_SEGMENT:
        return top_rank_as(chord, TO_SEGMENT, 2, points, n_points, n_lanes)
    if chord.n_axes == 3:
        return top_rank_as(chord, IN_SPACE, 3, points, n_points, n_lanes)
    return top_rank_as(chord, IN_SPACE, chord.n_axes, points, n_points, n_lanes)


cdef inline Py_ssize_t place_of(int64_t rank) noexcept nogil:
    return ~rank & (PLACES - 1)


cdef inline Points points_from(Points points, Py_ssize_t i) noexcept nogil:
    return Points(points.x + i, points.y + i, points.pitch)
