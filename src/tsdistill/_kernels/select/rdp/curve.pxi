# The series or polyline being simplified, and one search along it for a chord's farthest sample.

cdef enum:
    WORTH_COPYING = 1 << 16  # up to here, converting once beats converting at every visit


cdef struct Curve:
    Py_ssize_t n
    Py_ssize_t n_axes
    Samples x          # x.data is NULL where positions count samples
    Samples y
    Distance distance
    double scale       # the power of two that the copy was multiplied by
    Scratch copy       # if x and y lie here, it holds a row of n doubles for each axis
    Py_ssize_t* work


cdef int load_curve(Curve* curve, const Series* series, double scale) except -1 nogil:
    """A long series of ordinary magnitude is read where it lies."""
    cdef Py_ssize_t n = series.y.n, axis, start, count, i
    cdef bint has_x = series.n_columns > 1 or series.x.data != NULL
    cdef Samples source
    cdef double* rows
    curve.n, curve.n_axes, curve.scale = n, max(series.n_columns, 2), scale
    curve.x, curve.y = series.x, series.y
    if series.n_columns == 1 and scale == 1:
        if n > WORTH_COPYING or (is_plain(&series.y) and (is_plain(&series.x) or not has_x)):
            return 0
    has_x |= scale != 1 and curve.distance != VERTICAL  # then positions must be scaled too
    rows = <double*>reserve(&curve.copy, curve.n_axes * n * sizeof(double))
    for axis in range(not has_x, curve.n_axes):
        source = series.x if axis == 0 and series.n_columns == 1 else series.y
        if source.data != NULL:
            source.data += axis * series.column_stride
        start = 0
        while start < n:
            count = min(BLOCK, n - start)
            copy_axis(&source, start, count, rows + axis * n + start)
            if scale != 1:
                for i in range(axis * n + start, axis * n + start + count):
                    rows[i] *= scale
            start += count
            poll_interrupt(curve.work, count)
    if has_x:
        curve.x = Samples(<char*>rows, n, sizeof(double), FLOAT64)
    curve.y = Samples(<char*>(rows + n), n, sizeof(double), FLOAT64)
    return 0


cdef inline void copy_axis(
    const Samples* axis, Py_ssize_t start, Py_ssize_t count, double* target
) noexcept nogil:
    cdef Py_ssize_t i
    if axis.data != NULL:
        copy_samples(axis, start, count, target)
    else:
        for i in range(count):
            target[i] = start + RAMP[i]


cdef inline Samples axis_of(const Curve* curve, Py_ssize_t axis) noexcept nogil:
    cdef Samples samples = curve.y if axis else curve.x
    if axis > 1:
        samples.data += (axis - 1) * curve.n * sizeof(double)
    return samples


cdef double safe_scale(const Curve* curve, double least, double greatest) noexcept nogil:
    """The scale for axes whose magnitudes, where not zero, run from least to greatest.

    Keys are of degree 2, 4 or 6. The largest goes just below overflow, to leave most room below.
    """
    if 1e-30 <= least and greatest <= 1e30:
        return 1
    cdef int exponent = 160 if curve.n_axes > 2 else 240 if curve.distance == SEGMENT else 480
    if curve.x.data == NULL and curve.distance != VERTICAL:
        greatest = larger(greatest, curve.n)
    return smaller(ldexp(unit_scale(greatest), exponent), ldexp(1, 1000))


cdef struct Search:
    const Curve* curve
    Py_ssize_t first
    Py_ssize_t last
    Chord chord
    bint by_position     # x counts samples
    int64_t key          # the KEY_BITS of the farthest sample so far
    Py_ssize_t farthest
    Py_ssize_t n_steps   # windows and groups of boxes looked at


cdef inline double x_at(const Search* search, Py_ssize_t index) noexcept nogil:
    return index if search.by_position else sample_at(&search.curve.x, index)


cdef inline void begin_search(
    Search* search, const Curve* curve, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    search.curve, search.first, search.last = curve, first, last
    search.key, search.farthest, search.n_steps = -1, first + 1, 0
    search.by_position = curve.x.data == NULL
    search.chord.n_axes = curve.n_axes
    if curve.n_axes > 2:
        aim_in_space(
            &search.chord, curve.distance, curve.n_axes,
            Points(<const double*>curve.x.data + first, <const double*>curve.y.data, curve.n),
            last - first,
        )
        return
    while not aim_in_plane(
        &search.chord, curve.distance, x_at(search, first), sample_at(&curve.y, first),
        x_at(search, last), sample_at(&curve.y, last),
    ):
        search.by_position = True


cdef inline Points read_points(
    const Search* search, Py_ssize_t start, Py_ssize_t count, double* spare, Chord* chord
) noexcept nogil:
    """Samples from `start`, and the chord as it lies among them. `spare` has room for 2 count."""
    cdef Points points = Points(
        &RAMP[0], read(&search.curve.y, start, count, spare), search.curve.n
    )
    chord[0] = search.chord
    if search.by_position:
        chord.x0 -= start
    else:
        points.x = read(&search.curve.x, start, count, spare + count)
    return points


cdef inline bint may_beat(const Search* search, int64_t key, Py_ssize_t index) noexcept nogil:
    return key + (index < search.farthest) > search.key


cdef inline void scan(Search* search, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    cdef double[2 * PLACES] spare
    cdef Chord chord
    expect(search.first < start and start + count <= search.last)
    cdef Points points = read_points(search, start, count, spare, &chord)
    cdef int64_t rank = top_rank(&chord, points, count, count)
    cdef Py_ssize_t index = start + place_of(rank)
    search.farthest += (index - search.farthest) * may_beat(search, rank & KEY_BITS, index)
    search.key = max(search.key, rank & KEY_BITS)
    search.n_steps += 1


cdef void scan_window(Search* search, Py_ssize_t start) noexcept nogil:
    """Slid to lie inside the chord, so that the loop has a fixed length. Overlap does no harm."""
    scan(search, min(max(start, search.first + 1), search.last - SCAN_BLOCK), SCAN_BLOCK)


cdef inline double distance_found(const Search* search) noexcept nogil:
    cdef double[2] spare
    cdef Chord chord
    cdef Points point = read_points(search, search.farthest, 1, spare, &chord)
    return distance_to(&chord, search.curve.distance, point, 0) / search.curve.scale
