# Longitude and latitude, on a sphere of the Earth's mean radius.
#
# A point is held as the three coordinates of its place on the sphere, in metres from the centre,
# and then its height. The date line and the poles are thus places like any other. A chord is the
# shorter arc of a great circle, along which the height changes evenly.

from libc.math cimport M_PI, atan2, cos, remainder, sin

cdef enum:
    GLOBE_COLUMNS = 4

cdef double EARTH_RADIUS = 6371008.8


cdef struct Vector:
    double x
    double y
    double z


cdef struct Arc:
    Vector start
    Vector up  # unit vectors at the start, at right angles
    Vector ahead
    Vector aside
    double length


cdef inline double dot_product(Vector a, Vector b) noexcept nogil:
    return a.x * b.x + a.y * b.y + a.z * b.z


cdef inline Vector cross_product(Vector a, Vector b) noexcept nogil:
    return Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


cdef inline Vector move_between(Vector start, Vector end) noexcept nogil:
    return Vector(end.x - start.x, end.y - start.y, end.z - start.z)


cdef inline Vector direction_of(Vector v) noexcept nogil:
    cdef double shrink = 1 / sqrt(dot_product(v, v))
    return Vector(v.x * shrink, v.y * shrink, v.z * shrink)


cdef void place_on_globe(double* rows, Py_ssize_t pitch, Py_ssize_t count) noexcept nogil:
    """Turn a row of longitudes and one of latitudes into three rows of coordinates."""
    cdef double longitude, latitude, from_axis
    cdef Py_ssize_t i
    for i in range(count):
        longitude = rows[i] if fabs(rows[i]) <= 180 else remainder(rows[i], 360)
        longitude = (180 if longitude == -180 else longitude) * (M_PI / 180)
        latitude = rows[pitch + i] * (M_PI / 180)
        from_axis = 0 if fabs(rows[pitch + i]) == 90 else EARTH_RADIUS * cos(latitude)
        rows[i], rows[pitch + i] = from_axis * cos(longitude), from_axis * sin(longitude)
        rows[2 * pitch + i] = EARTH_RADIUS * sin(latitude)


cdef inline double metres_at_angle(double sine, double cosine) noexcept nogil:
    """Up to 100 km, five terms of the arctangent's series are exact, and far quicker."""
    if not 64 * fabs(sine) < cosine:
        return EARTH_RADIUS * atan2(sine, cosine)
    cdef double tangent = sine / cosine, square = tangent * tangent
    return EARTH_RADIUS * tangent * (
        1 - square * (1.0 / 3 - square * (1.0 / 5 - square * (1.0 / 7 - square * (1.0 / 9))))
    )


cdef inline void locate_on_arc(
    const Arc* arc, Vector point, double* along, double* across
) noexcept nogil:
    """In metres: how far along the arc's circle a point lies, and how far to its side."""
    cdef Vector move = move_between(arc.start, point)
    cdef double ahead = dot_product(move, arc.ahead), up = EARTH_RADIUS + dot_product(move, arc.up)
    along[0] = metres_at_angle(ahead, up)
    if along[0] < arc.length / 2 - M_PI * EARTH_RADIUS:  # cut the circle opposite the arc's middle
        along[0] += 2 * M_PI * EARTH_RADIUS
    across[0] = metres_at_angle(dot_product(move, arc.aside), sqrt(ahead * ahead + up * up))


cdef void set_arc(Arc* arc, Vector start, Vector end) noexcept nogil:
    cdef Vector move = move_between(start, end), up = direction_of(start)
    cdef Vector ahead = cross_product(cross_product(up, move), up)
    if dot_product(ahead, ahead) < 1e-100:  # the ends coincide or are opposite: any circle will do
        ahead = cross_product(Vector(0, 0, 1) if fabs(up.z) < 0.5 else Vector(1, 0, 0), up)
    arc.start, arc.up, arc.ahead = start, up, direction_of(ahead)
    arc.aside = cross_product(up, arc.ahead)
    arc.length = fabs(
        metres_at_angle(dot_product(move, arc.ahead), EARTH_RADIUS + dot_product(move, up))
    )
    if arc.length > M_PI * EARTH_RADIUS - 1e-3:  # no one arc joins opposites: use the start
        arc.length = 0
