# Largest triangle, three buckets.
#
# The inner samples are cut into buckets of equal counts. Each keeps the sample that makes the
# largest triangle with the one kept before it, the anchor, and the centre of the next bucket.
# Edges and areas are rounded as tsdownsample rounds them, so that even ties fall alike.

cdef enum:
    AREAS_ROOM = SLAB + 8  # with room to pad them, in whole cache lines

cdef uint64_t EXACT_SPAN = <uint64_t>1 << 52

# The commonest dtypes are read where they lie. Any other, and any strided y, is read as doubles.
ctypedef fused lttb_value:
    double
    float
    int16_t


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


cdef struct SlabPositions:
    # Of a slab: position i is the double whose bits are words[i] + shift.
    const uint64_t* words
    uint64_t shift
    double anchor
    bint is_checked  # otherwise words[-1] is the position before, and the order is yet to be seen


cdef inline int read_slab_positions(
    const Samples* x, Py_ssize_t anchor, Py_ssize_t start, Py_ssize_t count, double* spare,
    SlabPositions* positions,
) except -1 nogil:
    """Leave the usual x where it lies: it then arrives from memory while areas are computed."""
    cdef const uint64_t* words
    cdef uint64_t origin
    cdef Py_ssize_t i
    if x.data == NULL:
        positions[0] = SlabPositions(<const uint64_t*>&RAMP[0], 0, <double>(anchor - start), True)
        return 0
    words = <const uint64_t*>x.data + start if x.stride == sizeof(uint64_t) else NULL
    if is_plain(x):
        positions[0] = SlabPositions(words, 0, sample_at(x, anchor), False)
        return 0
    if x.dtype == INT64:
        expect(words != NULL)
        origin = words[anchor - start]
        if <int64_t>origin <= <int64_t>words[count - 1] and words[count - 1] - origin < EXACT_SPAN:
            # Ticks that span so little can be set into the fraction of a double.
            positions[0] = SlabPositions(words, bits_of(EXACT_SPAN) - origin, EXACT_SPAN, False)
            return 0
        for i in range(count):
            spare[i] = to_double(words[i] - origin)
        positions[0] = SlabPositions(<const uint64_t*>spare, 0, 0, True)
    else:
        copy_samples(x, start, count, spare)
        positions[0] = SlabPositions(<const uint64_t*>spare, 0, sample_at(x, anchor), True)
    return refuse_value() if is_out_of_order(x, start - 1, <int>count + 1) else 0


cdef inline double slab_position(const SlabPositions* positions, Py_ssize_t i) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, positions.words + i, sizeof(word))
    return from_bits(<int64_t>(word + positions.shift))


cdef struct TriangleBase:
    # The side of the triangles from the anchor to the centre.
    double scale  # of x, so that no product overflows
    double run
    double rise
    double offset


cdef inline int measure_triangles(
    TriangleBase base, SlabPositions x, bint is_checked, const lttb_value* y, Py_ssize_t count,
    double* areas,
) except -1 nogil:
    """Write their areas, doubled and scaled."""
    cdef int64_t is_in_order = -1
    cdef double position
    cdef Py_ssize_t i
    if is_checked:
        x.shift = 0
    for i in range(count):
        position = slab_position(&x, i)
        if not is_checked:
            is_in_order &= -<int64_t>(slab_position(&x, i - 1) <= position)
        areas[i] = fabs(
            base.run * <double>y[i] - (x.anchor - position) * base.scale * base.rise - base.offset
        )
    return 0 if is_in_order else refuse_value()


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


cdef inline Py_ssize_t first_largest(const double* areas, Py_ssize_t count) noexcept nogil:
    cdef int64_t largest = -1
    cdef Py_ssize_t place = 0, i
    for i in range(count):
        place = pick(bits_of(areas[i]) > largest, i, place)
        largest = max(largest, bits_of(areas[i]))
    return place


cdef inline double sum_slab(const lttb_value* values, Py_ssize_t count) except? -1 nogil:
    cdef double[LANES] lanes
    cdef double total
    cdef int32_t whole = 0
    cdef Py_ssize_t row, i
    if lttb_value is int16_t:
        for i in range(count):
            whole += values[i]
        return whole
    else:
        for i in range(LANES):
            lanes[i] = 0
        for row in range(count // LANES):
            for i in range(LANES):
                lanes[i] += values[row * LANES + i]
        total = fold_lanes(lanes, 1)
        for i in range(count - count % LANES, count):
            total += values[i]
        if lttb_value is double:
            require_finite(values, count)
        elif not fabs(total) <= LARGEST:
            refuse_value()
        return total


cdef struct BucketSum:
    # Of the samples before `start`. It is scaled by a power of two, lest it overflow.
    double total
    double scale
    double n_samples
    Py_ssize_t start
    Py_ssize_t stop


cdef inline BucketSum begin_sum(Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    return BucketSum(0, unit_scale(stop - start), stop - start, start, stop)


cdef inline int add_slab(BucketSum* bucket, const Samples* y, lttb_value* spare) except -1 nogil:
    """Unless it is the last one. Return whether there was another."""
    if bucket.stop - bucket.start <= SLAB:
        return False
    cdef const lttb_value* values = read_values(y, bucket.start, SLAB, spare)
    read_ahead(values, SLAB * sizeof(lttb_value))
    bucket.total += sum_slab(values, SLAB) * bucket.scale
    bucket.start += SLAB
    return True


cdef double finish_mean(
    BucketSum bucket, const Samples* y, lttb_value* spare, Py_ssize_t* work
) except? -1 nogil:
    while add_slab(&bucket, y, spare):
        poll_interrupt(work, SLAB)
    cdef Py_ssize_t count = bucket.stop - bucket.start
    bucket.total += sum_slab(read_values(y, bucket.start, count, spare), count) * bucket.scale
    return bucket.total / (bucket.n_samples * bucket.scale)


cdef inline Py_ssize_t find_apex(
    const Series* series, Py_ssize_t anchor, Py_ssize_t start, Py_ssize_t stop,
    double centre_x, double centre_y, BucketSum* ahead, lttb_value* spare, Py_ssize_t* work,
) except -1 nogil:
    """The first sample with the largest triangle. `centre_x` counts from the anchor.

    A bucket further ahead is summed along the way, so that it arrives from memory meanwhile.
    """
    cdef double[3 * AREAS_ROOM] memory
    cdef double* areas = <double*>cache_aligned(memory)  # of this slab
    cdef double* best_areas = areas + AREAS_ROOM         # of the best slab so far
    cdef double* spare_x = best_areas + AREAS_ROOM
    cdef SlabPositions x
    cdef const lttb_value* y = read_values(&series.y, anchor, 1, spare)
    cdef double scale = unit_scale(centre_x), run = -centre_x * scale
    cdef TriangleBase base = TriangleBase(scale, run, centre_y - <double>y[0], run * <double>y[0])
    cdef Py_ssize_t count = min(SLAB, stop - start), best_start = start
    cdef int64_t largest, best = -1
    while start < stop:
        start = min(start, stop - count)
        read_slab_positions(&series.x, anchor, start, count, spare_x, &x)
        y = read_values(&series.y, start, count, spare)
        if x.is_checked:
            measure_triangles(base, x, True, y, count, areas)
        else:
            read_ahead(x.words, SLAB * sizeof(double))
            measure_triangles(base, x, False, y, count, areas)
        if count <= FEW_SAMPLES:  # then this is the whole bucket
            return start + first_largest(areas, count)
        largest = largest_area(areas, count)
        if largest > best:
            best, best_start = largest, start
            areas, best_areas = best_areas, areas
        add_slab(ahead, &series.y, spare)
        start += count
        poll_interrupt(work, count + 20)
    return best_start + place_in_slab(best_areas, count, from_bits(best))


cdef int keep_apexes(const Series* series, lttb_value* spare, Selector selector) except -1 nogil:
    """Each sample is checked by whichever step reads it first."""
    cdef Py_ssize_t n = series.y.n, n_buckets = max(series.n_points - 2, 0)
    cdef double size = <double>(n - 2) / max(n_buckets, 1), centre_x, centre_y
    cdef Py_ssize_t anchor = 0, start = 1, stop = <Py_ssize_t>size + 1, next_stop, bucket
    cdef Py_ssize_t* work = &selector.work
    cdef int64_t* indices = <int64_t*>selector.kept.room_for(n_buckets + 2)
    cdef BucketSum ahead = begin_sum(stop, min(<Py_ssize_t>(size * 2) + 1, n))
    finish_mean(begin_sum(0, stop), &series.y, spare, work)
    for bucket in range(n_buckets):
        centre_y, next_stop = finish_mean(ahead, &series.y, spare, work), ahead.stop
        centre_x = time_to_middle(&series.x, anchor, stop, next_stop - 1)
        ahead = begin_sum(next_stop, min(<Py_ssize_t>(size * (bucket + 3)) + 1, n))
        anchor = find_apex(series, anchor, start, stop, centre_x, centre_y, &ahead, spare, work)
        indices[bucket + 1] = series.origin + anchor
        start, stop = stop, next_stop
    finish_mean(begin_sum(stop - 1, n), &series.y, spare, work)  # rounded edges may fall short
    require_order(series, start - 1, work)
    if series.x.data != NULL and is_out_of_order(&series.x, 0, 1):  # rising from minus infinity
        refuse_value()
    indices[0], indices[n_buckets + 1] = series.origin, series.origin + n - 1
    selector.kept.n += n_buckets + 2
    return 0


cdef int require_order(const Series* series, Py_ssize_t start, Py_ssize_t* work) except -1 nogil:
    cdef Samples x = part_of(series.x, start, series.x.n)
    return refuse_value() if x.data != NULL and find_step_back(&x, work) >= 0 else 0


@cython.final
cdef class Lttb(Selector):
    def __cinit__(self):
        self.checks_x = True

    cdef int select(self, const Series* series) except -1 nogil:
        cdef double[SLAB] memory
        cdef void* spare = memory
        if series.y.n <= series.n_points:
            require_order(series, 0, &self.work)
            return keep_share(self, series)
        if is_plain_single(&series.y):
            return keep_apexes(series, <float*>spare, self)
        if series.y.dtype == INT16 and series.y.stride == sizeof(int16_t):
            return keep_apexes(series, <int16_t*>spare, self)
        return keep_apexes(series, <double*>spare, self)
