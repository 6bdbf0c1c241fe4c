# The series, channels or polyline being simplified, as axes that the searches can read.
#
# Axis 0 is x: the positions of a series or a track, or a polyline's first coordinate. The other
# axes are the columns of y. Each channel forms a plane with x, and is searched on its own.

cdef enum:
    WIDEST_SHORT_CHORD = 2 * PLACES - 1


cdef struct Curve:
    Geometry geometry
    Py_ssize_t n
    Py_ssize_t n_columns
    Py_ssize_t n_channels        # 1 unless the columns are channels
    Py_ssize_t first_value_axis  # 0 if x is a coordinate like the others, 1 if it is the time
    Samples x                    # x.data is NULL where positions count samples
    Samples y                    # the first column
    Py_ssize_t column_stride
    Py_ssize_t short_width       # up to here, scanning a chord whole beats searching it


cdef struct ChannelTolerance:
    double epsilon   # negative if there is none
    double unit      # channels compete by their distances in this
    double unscale   # from the curve's coordinates to the user's
    double rounding  # the most that rounding does to any distance, in the user's coordinates


cdef Curve curve_of(const Series* series, Distance distance, bint lonlat) noexcept nogil:
    """The curve as it lies in the batch. A polyline must yet be copied."""
    cdef Curve curve = Curve(
        Geometry(distance, TO_SEGMENT if distance == SEGMENT else TO_LINE, 2), series.y.n,
        series.n_columns, series.n_columns, 1, series.x, series.y, series.column_stride,
        PLACES + 1 if distance == SEGMENT else WIDEST_SHORT_CHORD,
    )
    if series.layout != POLYLINE:
        return curve
    if distance != SYNCHRONOUS:
        curve.x.data = NULL
    if lonlat:
        curve.geometry.form, curve.n_columns = ON_GLOBE, GLOBE_COLUMNS
    elif distance == SYNCHRONOUS:
        curve.geometry.form = IN_TIME
    else:
        curve.x, curve.y, curve.n_columns = series.y, column_of(series, 1), series.n_columns - 1
        curve.first_value_axis = 0
        if curve.n_columns > 1:
            curve.geometry.form = IN_SPACE
    curve.geometry.n_axes, curve.n_channels = curve.n_columns + 1, 1
    if curve.geometry.n_axes > 2:
        curve.short_width = 2 * SCAN_BLOCK + 1 if lonlat else PLACES + 1
    return curve


cdef inline Samples axis_of(const Curve* curve, Py_ssize_t axis) noexcept nogil:
    cdef Samples samples = curve.y if axis else curve.x
    expect(0 <= axis <= curve.n_columns)
    if axis > 1:
        samples.data += (axis - 1) * curve.column_stride
    return samples


cdef inline Py_ssize_t pitch_of(const Curve* curve) noexcept nogil:
    return curve.column_stride // <Py_ssize_t>sizeof(double)


cdef inline void point_at_rows(
    Curve* curve, double* rows, Py_ssize_t pitch, bint has_x
) noexcept nogil:
    """Have a curve read a row of doubles for each axis."""
    curve.x = Samples(<char*>rows, curve.n, sizeof(double), FLOAT64)
    if not has_x:
        curve.x.data = NULL
    curve.y = Samples(<char*>(rows + pitch), curve.n, sizeof(double), FLOAT64)
    curve.column_stride = pitch * sizeof(double)


cdef int copy_curve(
    Curve* curve, Scratch* memory, const Series* series, const double* scales, Py_ssize_t* work
) except -1 nogil:
    """Move the result of `curve_of` into rows of doubles, multiplied by any scales."""
    cdef Py_ssize_t n = curve.n, n_axes = curve.n_columns + 1, start = 0, count, axis, i
    cdef bint on_globe = curve.geometry.form == ON_GLOBE
    cdef bint has_x = curve.x.data != NULL or (
        scales != NULL and not goes_by_x(curve.geometry.distance)
    )
    cdef double* rows = <double*>reserve(memory, n_axes * n * sizeof(double))
    cdef double* target
    cdef Samples source
    while start < n:
        count = min(BLOCK, n - start)
        for axis in range(not has_x, series.n_columns + 1 if on_globe else n_axes):
            source, target = axis_of(curve, axis), rows + axis * n + start
            if source.data == NULL:
                for i in range(count):
                    target[i] = start + RAMP[i]
            else:
                copy_samples(&source, start, count, target)
            if scales != NULL:
                for i in range(count):
                    target[i] *= scales[axis]
        if on_globe:  # the heights move on by a row, to make room
            target = rows + GLOBE_COLUMNS * n + start
            for i in range(count):
                target[i] = target[i - n] if series.n_columns > 2 else 0
            place_on_globe(rows + n + start, n, count)
        start += count
        poll_interrupt(work, 8 * count * n_axes)
    point_at_rows(curve, rows, n, has_x)
    return 0
