# LTTB on long buckets, whose triangles are measured by vector loops, a block at a time.

cdef enum:
    LTTB_BLOCK = 128
    AREAS_ROOM = LTTB_BLOCK + 8  # with room to pad them, in whole cache lines

cdef uint64_t EXACT_SPAN = <uint64_t>1 << 52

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


cdef struct BlockPositions:
    # Of a block: position i is the double whose bits are words[i] + shift.
    const uint64_t* words
    uint64_t shift
    double anchor
    bint is_checked  # otherwise words[-1] is the position before, and the order is yet to be seen


cdef inline int read_block_positions(
    const Series* series, Py_ssize_t anchor, Py_ssize_t start, Py_ssize_t count, double* spare,
    BlockPositions* positions,
) except -1 nogil:
    """Leave the usual x where it lies: it then arrives from memory while areas are computed."""
    cdef const Samples* x = &series.x
    cdef const uint64_t* words
    cdef uint64_t origin
    cdef Py_ssize_t i
    if x.data == NULL:
        positions[0] = BlockPositions(<const uint64_t*>&RAMP[0], 0, <double>(anchor - start), True)
        return 0
    words = <const uint64_t*>x.data + start if x.stride == sizeof(uint64_t) else NULL
    if is_plain(x):
        positions[0] = BlockPositions(words, 0, sample_at(x, anchor), False)
        return 0
    if x.dtype == INT64:
        expect(words != NULL)
        origin = words[anchor - start]
        if <int64_t>origin <= <int64_t>words[count - 1] and words[count - 1] - origin < EXACT_SPAN:
            # Ticks that span so little can be set into the fraction of a double.
            positions[0] = BlockPositions(words, bits_of(EXACT_SPAN) - origin, EXACT_SPAN, False)
            return 0
        for i in range(count):
            spare[i] = to_double(words[i] - origin)
        positions[0] = BlockPositions(<const uint64_t*>spare, 0, 0, True)
    else:
        copy_samples(x, start, count, spare)
        positions[0] = BlockPositions(<const uint64_t*>spare, 0, sample_at(x, anchor), True)
    if series.is_sorted or not is_out_of_order(x, start - 1, <int>count + 1):
        return 0
    return refuse_value()


cdef inline double block_position(const BlockPositions* positions, Py_ssize_t i) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, positions.words + i, sizeof(word))
    return from_bits(<int64_t>(word + positions.shift))


cdef struct TriangleBase:
    # The side of the triangles from the anchor to the centre.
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


cdef inline bint measure_triangles(
    TriangleBase base, BlockPositions x, bint is_checked, const lttb_value* y, Py_ssize_t count,
    double* areas,
) noexcept nogil:
    """Write their areas, and return whether x is in order."""
    cdef int64_t is_in_order = -1
    cdef double position
    cdef Py_ssize_t i
    if is_checked:
        x.shift = 0
    for i in range(count):
        position = block_position(&x, i)
        if not is_checked:
            is_in_order &= -<int64_t>(block_position(&x, i - 1) <= position)
        areas[i] = triangle_area(base, x.anchor - position, y[i])
    return is_in_order != 0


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


cdef inline double sum_lttb_block(const lttb_value* values, Py_ssize_t count) except? -1 nogil:
    """Also checks the values."""
    cdef double total
    cdef int32_t whole = 0
    cdef Py_ssize_t i
    if lttb_value is int16_t:
        for i in range(count):
            whole += values[i]
        return whole
    else:
        total = sum_in_lanes(values, count)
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


cdef inline int add_next_block(
    BucketSum* bucket, const Samples* y, lttb_value* spare
) except -1 nogil:
    """Unless it is the last one. Return whether there was another."""
    if bucket.stop - bucket.start <= LTTB_BLOCK:
        return False
    cdef const lttb_value* values = read_values(y, bucket.start, LTTB_BLOCK, spare)
    read_ahead(values, LTTB_BLOCK * sizeof(lttb_value))
    bucket.total += sum_lttb_block(values, LTTB_BLOCK) * bucket.scale
    bucket.start += LTTB_BLOCK
    return True


cdef double finish_mean(
    BucketSum bucket, const Samples* y, lttb_value* spare, Py_ssize_t* work
) except? -1 nogil:
    while add_next_block(&bucket, y, spare):
        poll_interrupt(work, LTTB_BLOCK)
    cdef Py_ssize_t count = bucket.stop - bucket.start
    bucket.total += sum_lttb_block(read_values(y, bucket.start, count, spare), count) * bucket.scale
    return bucket.total / (bucket.n_samples * bucket.scale)


cdef inline Py_ssize_t find_apex(
    const Series* series, Py_ssize_t anchor, Py_ssize_t start, Py_ssize_t stop,
    double centre_x, double centre_y, BucketSum* ahead, lttb_value* spare, Py_ssize_t* work,
) except -1 nogil:
    """The first sample with the largest triangle. `centre_x` counts from the anchor.

    A bucket further ahead is summed along the way, so that it arrives from memory meanwhile.
    """
    cdef double[3 * AREAS_ROOM] memory
    cdef double* areas = <double*>cache_aligned(memory)  # of this block
    cdef double* best_areas = areas + AREAS_ROOM         # of the best block so far
    cdef double* spare_x = best_areas + AREAS_ROOM
    cdef BlockPositions x
    cdef const lttb_value* y = read_values(&series.y, anchor, 1, spare)
    cdef TriangleBase base = triangle_base(y[0], centre_x, centre_y)
    cdef Py_ssize_t count = min(LTTB_BLOCK, stop - start), best_start = start
    cdef int64_t largest, best = -1
    while start < stop:
        start = min(start, stop - count)
        read_block_positions(series, anchor, start, count, spare_x, &x)
        y = read_values(&series.y, start, count, spare)
        if x.is_checked:
            measure_triangles(base, x, True, y, count, areas)
        else:
            read_ahead(x.words, LTTB_BLOCK * sizeof(double))
            if not (measure_triangles(base, x, False, y, count, areas) or series.is_sorted):
                refuse_value()
        largest = largest_area(areas, count)
        if largest > best:
            best, best_start = largest, start
            areas, best_areas = best_areas, areas
        add_next_block(ahead, &series.y, spare)
        start += count
        poll_interrupt(work, count + 20)
    return best_start + place_in_block(best_areas, count, from_bits(best))


cdef int choose_in_long_buckets(
    const Series* series, lttb_value* spare, int64_t* indices, Py_ssize_t* work
) except -1 nogil:
    """Write the index that each bucket keeps, and check each sample as it is first read."""
    cdef Py_ssize_t anchor = 0, start = 1, stop = lttb_edge(series, 1), next_stop, bucket
    cdef BucketSum ahead = begin_sum(stop, lttb_edge(series, 2))
    cdef double centre_x, centre_y
    finish_mean(begin_sum(0, stop), &series.y, spare, work)
    for bucket in range(series.n_points - 2):
        centre_y, next_stop = finish_mean(ahead, &series.y, spare, work), ahead.stop
        centre_x = time_to_middle(&series.x, anchor, stop, next_stop - 1)
        ahead = begin_sum(next_stop, lttb_edge(series, bucket + 3))
        anchor = find_apex(series, anchor, start, stop, centre_x, centre_y, &ahead, spare, work)
        indices[bucket] = series.origin + anchor
        start, stop = stop, next_stop
    return 0
