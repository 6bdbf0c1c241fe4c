# The buckets and triangles of LTTB, and the search in long buckets, a block at a time.

cdef enum:
    LTTB_BLOCK = 128
    AREAS_ROOM = LTTB_BLOCK + 8  # with room to pad them, in whole cache lines

# The commonest dtypes are read where they lie. Any other, and any strided y, is read as doubles.
ctypedef fused lttb_value:
    double
    float
    int16_t


cdef inline Py_ssize_t lttb_edge(const Series* series, Py_ssize_t bucket) noexcept nogil:
    """The first sample of a bucket. The last sample makes a bucket after the inner ones."""
    cdef double size = <double>(series.y.n - 2) / (series.n_points - 2)
    return min(<Py_ssize_t>(size * bucket) + 1, series.y.n)


cdef int require_order(
    const Series* series, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* work
) except -1 nogil:
    cdef Samples x = part_of(series.x, start, stop)
    if x.data == NULL or series.is_sorted or find_step_back(&x, work) < 0:
        return 0
    return refuse_value()


cdef inline const lttb_value* read_values(
    const Samples* y, Py_ssize_t start, Py_ssize_t count, lttb_value* spare
) noexcept nogil:
    if lttb_value is double:
        return read(y, start, count, spare)
    else:
        expect(0 <= start and 0 < count <= y.n - start)
        return <const lttb_value*>y.data + start


cdef inline double time_to_middle(
    const Samples* x, Py_ssize_t anchor, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    if x.data == NULL:
        return 0.5 * ((first - anchor) + (last - anchor))
    if x.dtype == INT64:
        return 0.5 * (
            <double>ticks_between(x, anchor, first) + <double>ticks_between(x, anchor, last)
        )
    return 0.5 * (sample_at(x, first) + sample_at(x, last)) - sample_at(x, anchor)


cdef struct TriangleBase:
    # The side that a bucket's triangles share: from the anchor to the next bucket's centre.
    double scale  # of x, so that no product overflows
    double run
    double rise
    double offset


cdef inline TriangleBase triangle_base(double y0, double centre_x, double centre_y) noexcept nogil:
    """`y0` is the anchor's value, and `centre_x` counts from the anchor."""
    cdef double scale = unit_scale(centre_x), run = -centre_x * scale
    return TriangleBase(scale, run, centre_y - y0, run * y0)


cdef inline double triangle_area(TriangleBase base, double to_anchor, double y) noexcept nogil:
    """Doubled and scaled."""
    return fabs(base.run * y - to_anchor * base.scale * base.rise - base.offset)


cdef inline int64_t largest_area(double* areas, Py_ssize_t count) noexcept nogil:
    """Its bits. Four at a time are first compared as doubles, which is quicker."""
    cdef Py_ssize_t step = (count + 3) // 4, i
    cdef int64_t largest = 0
    areas[count] = areas[count + 1] = areas[count + 2] = 0
    for i in range(step):
        largest = max(largest, bits_of(larger(
            larger(areas[i], areas[i + step]), larger(areas[i + 2 * step], areas[i + 3 * step])
        )))
    return largest


cdef inline double sum_in_lanes(const real* values, Py_ssize_t count) noexcept nogil:
    cdef double[LANES] lanes
    cdef double total = 0
    cdef Py_ssize_t row, i
    if count >= LANES:
        for i in range(LANES):
            lanes[i] = 0
        for row in range(count // LANES):
            for i in range(LANES):
                lanes[i] += values[row * LANES + i]
        total = fold_lanes(lanes, 1)
    values += count & -LANES
    for i in range(LANES - 1):  # a fixed length, which is unrolled
        if i == count & (LANES - 1):
            break
        total += values[i]
    return total


cdef double mean_of_range(
    const Series* series, Py_ssize_t start, Py_ssize_t stop, lttb_value* spare, Py_ssize_t* work
) except? -1 nogil:
    """Also checks the samples. The sum is scaled by a power of two, so that it cannot overflow."""
    cdef const lttb_value* y
    cdef double scale = unit_scale(stop - start), weight = (stop - start) * scale, total = 0
    cdef Py_ssize_t count, i
    cdef int32_t whole
    while start < stop:
        count = min(LTTB_BLOCK, stop - start)
        y, whole = read_values(&series.y, start, count, spare), 0
        if lttb_value is int16_t:
            for i in range(count):
                whole += y[i]
            total += whole * scale
        else:
            total += sum_in_lanes(y, count) * scale
        if lttb_value is double:
            require_finite(y, count)
        start += count
        poll_interrupt(work, count)
    return total / weight if fabs(total) < INFINITY else refuse_value()


cdef inline int measure_triangles(
    const Series* series, TriangleBase base, Py_ssize_t anchor, Py_ssize_t start, Py_ssize_t count,
    const lttb_value* y, double* areas,
) except -1 nogil:
    """Also checks that x does not fall."""
    cdef double[LTTB_BLOCK + 1] spare_x
    cdef const double* x
    cdef const int64_t* ticks = <const int64_t*>series.x.data
    cdef double x0 = anchor - start
    cdef int64_t falls = 0, origin
    cdef Py_ssize_t i
    if series.x.data == NULL:
        for i in range(count):
            areas[i] = triangle_area(base, x0 - RAMP[i], y[i])
    elif series.x.dtype == INT64:
        origin = ticks[anchor]
        for i in range(count):
            falls |= -<int64_t>(ticks[start + i] < ticks[start + i - 1])
            areas[i] = triangle_area(base, -span_between(origin, ticks[start + i]), y[i])
    else:
        x, x0 = read(&series.x, start - 1, count + 1, spare_x), sample_at(&series.x, anchor)
        for i in range(count):
            falls |= <int64_t>(x[i] <= x[i + 1]) - 1
            areas[i] = triangle_area(base, x0 - x[i + 1], y[i])
    return refuse_value() if falls and not series.is_sorted else 0


cdef int choose_in_long_buckets(
    const Series* series, lttb_value* spare, int64_t* indices, Py_ssize_t* work
) except -1 nogil:
    """Write the index that each bucket keeps: the first with the largest triangle."""
    cdef double[2 * AREAS_ROOM + LANES] memory
    cdef double* areas = <double*>cache_aligned(memory)  # of this block
    cdef double* best_areas = areas + AREAS_ROOM         # of the best block so far
    cdef Py_ssize_t anchor = 0, stop = 1, next_stop = lttb_edge(series, 1)
    cdef Py_ssize_t start, best_start = 0, count, bucket
    cdef int64_t largest, best
    cdef TriangleBase base
    cdef const lttb_value* y
    cdef Samples next_x, next_y
    mean_of_range(series, 0, next_stop, spare, work)
    for bucket in range(series.n_points - 2):
        start, stop, next_stop = stop, next_stop, lttb_edge(series, bucket + 2)
        base = triangle_base(
            sample_at(&series.y, anchor), time_to_middle(&series.x, anchor, stop, next_stop - 1),
            mean_of_range(series, stop, next_stop, spare, work),
        )
        count, best = min(LTTB_BLOCK, stop - start), -1
        next_x = part_of(series.x, min(start + BLOCK, series.y.n), series.y.n)
        next_y = part_of(series.y, next_stop, series.y.n)
        while start < stop:
            start = min(start, stop - count)  # the last block overlaps the one before
            fetch_ahead(&next_x, count)
            fetch_ahead(&next_y, count)
            y = read_values(&series.y, start, count, spare)
            measure_triangles(series, base, anchor, start, count, y, areas)
            largest = largest_area(areas, count)
            if largest > best:
                best, best_start, areas, best_areas = largest, start, best_areas, areas
            start += count
            poll_interrupt(work, count + 20)
        anchor = best_start + place_in_block(best_areas, count, from_bits(best))
        indices[bucket] = series.origin + anchor
    return 0
