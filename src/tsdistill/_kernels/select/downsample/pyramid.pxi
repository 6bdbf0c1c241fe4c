# The least and greatest sample of a range, found by reading it or from summaries.
#
# Level 0 of a pyramid is the series. Each further level holds a pair, the least and the greatest
# value, for every PYRAMID_STEP values of the level below, in the same dtype. So a range of whole
# pairs has the same extremes as what it summarises, and one search serves every level.

cpdef enum:
    PYRAMID_STEP = 128

cdef enum:
    PYRAMID_HEIGHT = 12  # levels at most; each is 64 times shorter than the last
    FEW_SAMPLES = 24     # are searched sooner than vector loops are set up
    NARROW_BLOCK = 1024  # samples at most for `search_narrow`; a power of two


cdef struct Pyramid:
    Samples[PYRAMID_HEIGHT] levels
    int n_levels
    bint skips_gaps  # values that are not finite; otherwise they are refused
    Py_ssize_t* work


cdef struct PyramidBlock:
    int level
    Py_ssize_t start
    Py_ssize_t count


cdef struct Extremes:
    # The least and the greatest value so far, and the first block that has each.
    Ranks ranks
    PyramidBlock low_block
    PyramidBlock high_block


cdef inline Py_ssize_t count_pairs_for(Py_ssize_t n_values) noexcept nogil:
    return (n_values + PYRAMID_STEP - 1) // PYRAMID_STEP


cdef inline int scan_one_level(
    const Pyramid* pyramid, int level, Py_ssize_t start, Py_ssize_t stop, stored* spare,
    Extremes* best,
) except -1 nogil:
    cdef Py_ssize_t count = min(<Py_ssize_t>(SEARCH_BYTES // sizeof(stored)), stop - start)
    cdef Py_ssize_t low_start = -1, high_start = -1
    cdef Ranks ranks = best.ranks, found
    cdef const stored* values
    cdef stored[2] pair
    while start < stop:
        start = min(start, stop - count)  # the last block overlaps the one before
        values = read_block(&pyramid.levels[level], start, count, spare)
        if pyramid.n_levels == 1 and values != spare:
            read_ahead(values, count * sizeof(stored))
        found = rank_block(values, count, False, 0)
        if pyramid.skips_gaps and not unrank(found, &pair[0]):
            found = rank_block(values, count, True, DBL_MAX)
        low_start = pick(found.low < ranks.low, start, low_start)
        high_start = pick(found.high > ranks.high, start, high_start)
        ranks = Ranks(min(ranks.low, found.low), max(ranks.high, found.high))
        start += count
        poll_interrupt(pyramid.work, count + 20)
    best.ranks = ranks
    if low_start >= 0:
        best.low_block = PyramidBlock(level, low_start, count)
    if high_start >= 0:
        best.high_block = PyramidBlock(level, high_start, count)
    return 0


cdef inline int scan_levels(
    const Pyramid* pyramid, Py_ssize_t start, Py_ssize_t stop, stored* spare, Extremes* best
) except -1 nogil:
    """Scan a range from left to right, each part at the highest level that has it whole."""
    cdef Py_ssize_t[PYRAMID_HEIGHT] stops
    cdef Py_ssize_t part_stop
    cdef int level = 0
    cdef bint climbs = True
    best.ranks = Ranks(INT64_MAX, INT64_MIN)
    best.low_block = best.high_block = PyramidBlock(0, start, 1)
    stops[0] = stop
    while True:
        climbs &= level + 1 < pyramid.n_levels and stops[level] - start >= 2 * PYRAMID_STEP
        part_stop = count_pairs_for(start) * PYRAMID_STEP if climbs else stops[level]
        scan_one_level(pyramid, level, start, part_stop, spare, best)
        if climbs:
            level += 1
            start = part_stop // PYRAMID_STEP * 2
            stops[level] = stops[level - 1] // PYRAMID_STEP * 2
        elif level > 0:
            level -= 1
            start = stops[level] // PYRAMID_STEP * PYRAMID_STEP
        else:
            return 0


cdef inline Py_ssize_t trace_down(
    const Pyramid* pyramid, PyramidBlock block, stored wanted, stored* spare
) noexcept nogil:
    """The first sample with a value, among those that a block of some level stands for."""
    cdef const stored* values
    cdef Py_ssize_t place
    while True:
        values = read_block(&pyramid.levels[block.level], block.start, block.count, spare)
        place = block.start + place_in_block(values, block.count, wanted)
        if block.level == 0:
            return place
        block = PyramidBlock(block.level - 1, place // 2 * PYRAMID_STEP, PYRAMID_STEP)


cdef inline bint search_few(
    Samples y, const stored* first, Py_ssize_t start, Py_ssize_t count, Py_ssize_t* places
) noexcept nogil:
    """Write the places of the extremes. Return False if a value is not finite or too large."""
    cdef stored value, least = first[0], greatest = least
    cdef Py_ssize_t least_place = 0, greatest_place = 0, i
    cdef bint has_nan = is_gap_value(least, INFINITY)
    for i in range(1, count):
        value = (<const stored*>(<const char*>first + i * y.stride))[0]
        least_place = max(least_place, i & -<Py_ssize_t>(value < least))
        greatest_place = max(greatest_place, i & -<Py_ssize_t>(value > greatest))
        least, greatest = min(least, value), max(greatest, value)
        has_nan |= is_gap_value(value, INFINITY)
    places[0], places[1] = start + least_place, start + greatest_place
    return not (has_nan or is_gap_value(least, LARGEST) or is_gap_value(greatest, LARGEST))


cdef inline void search_narrow(
    const stored* values, Py_ssize_t start, int32_t count, Py_ssize_t* places
) noexcept nogil:
    """Write the places of the extremes of up to 16-bit integers, in one pass.

    Each lane of a vector notes where it met its own. A value and its place then fit in one key.
    """
    cdef stored[SEARCH_GRAIN] lows, highs
    cdef int16_t[SEARCH_GRAIN] low_starts, high_starts
    cdef int32_t least = INT32_MAX, greatest = INT32_MIN, last = NARROW_BLOCK - 1, first = 0, i
    cdef stored value
    if count < SEARCH_GRAIN:
        for i in range(count):
            least = min(least, <int32_t>values[i] * NARROW_BLOCK + i)
            greatest = max(greatest, <int32_t>values[i] * NARROW_BLOCK + last - i)
    else:
        for i in range(SEARCH_GRAIN):
            lows[i] = highs[i] = values[i]
            low_starts[i] = high_starts[i] = 0
        while first < count - SEARCH_GRAIN:
            first = min(first + SEARCH_GRAIN, count - SEARCH_GRAIN)
            for i in range(SEARCH_GRAIN):
                value = values[first + i]
                low_starts[i] = <int16_t>first if value < lows[i] else low_starts[i]
                high_starts[i] = <int16_t>first if value > highs[i] else high_starts[i]
                lows[i], highs[i] = min(lows[i], value), max(highs[i], value)
        for i in range(SEARCH_GRAIN):
            least = min(least, <int32_t>lows[i] * NARROW_BLOCK + low_starts[i] + i)
            greatest = max(greatest, <int32_t>highs[i] * NARROW_BLOCK + last - high_starts[i] - i)
    places[0], places[1] = start + (least & last), start + (~greatest & last)


cdef int search_ranges(
    const Pyramid* pyramid, const int64_t* starts, const int64_t* stops, Py_ssize_t n_ranges,
    stored* spare, Py_ssize_t* places,
) except -1 nogil:
    cdef Samples y = pyramid.levels[0]
    cdef stored[2] pair
    cdef const stored* first
    cdef Extremes best
    cdef Py_ssize_t start, count, i, which
    for i in range(n_ranges):
        start, count = starts[i], stops[i] - starts[i]
        if count <= 0:
            continue
        expect(0 <= start and count <= y.n - start)
        first = <const stored*>(y.data + start * y.stride)
        if sizeof(stored) <= 2 and y.stride == sizeof(stored) and count <= NARROW_BLOCK:
            read_ahead(first, count * sizeof(stored))
            search_narrow(first, start, <int32_t>count, places + 2 * i)
            continue
        if count <= FEW_SAMPLES and search_few(y, first, start, count, places + 2 * i):
            continue
        scan_levels(pyramid, start, start + count, spare, &best)
        if not unrank(best.ranks, &pair[0]):
            refuse_value()
        for which in range(2):
            places[2 * i + which] = trace_down(
                pyramid, best.high_block if which else best.low_block, pair[which], spare
            )
    return 0


cdef int find_extremes(
    const Pyramid* pyramid, const int64_t* starts, const int64_t* stops, Py_ssize_t n,
    Py_ssize_t* places,
) except -1 nogil:
    """For each of n ranges that is not empty, write where it is first least and first greatest."""
    cdef char[SEARCH_BYTES + 64] memory
    cdef void* spare = cache_aligned(memory)
    cdef Dtype dtype = pyramid.levels[0].dtype
    if dtype == FLOAT64:
        return search_ranges(pyramid, starts, stops, n, <double*>spare, places)
    if dtype == FLOAT32:
        return search_ranges(pyramid, starts, stops, n, <float*>spare, places)
    if dtype == INT8:
        return search_ranges(pyramid, starts, stops, n, <int8_t*>spare, places)
    if dtype == INT16:
        return search_ranges(pyramid, starts, stops, n, <int16_t*>spare, places)
    if dtype == INT32:
        return search_ranges(pyramid, starts, stops, n, <int32_t*>spare, places)
    if dtype == INT64:
        return search_ranges(pyramid, starts, stops, n, <int64_t*>spare, places)
    if dtype == UINT8:
        return search_ranges(pyramid, starts, stops, n, <uint8_t*>spare, places)
    if dtype == UINT16:
        return search_ranges(pyramid, starts, stops, n, <uint16_t*>spare, places)
    if dtype == UINT32:
        return search_ranges(pyramid, starts, stops, n, <uint32_t*>spare, places)
    return search_ranges(pyramid, starts, stops, n, <uint64_t*>spare, places)
