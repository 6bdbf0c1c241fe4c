# The least and greatest sample of a range, found by reading it or from summaries.
#
# Level 0 of a pyramid is the series. Each further level holds the least and the greatest value of
# every slab of the level below, side by side and in the same dtype. So a range of whole pairs
# has the same extremes as what it summarises, and one search serves every level.

cdef enum:
    PYRAMID_HEIGHT = 12  # levels at most; each is 64 times shorter than the last
    FEW_SAMPLES = 24  # are searched sooner than vector loops are set up


cdef struct Pyramid:
    Samples[PYRAMID_HEIGHT] levels
    int n_levels
    bint skips_nan  # otherwise what is not finite is refused
    Py_ssize_t* work


cdef struct Slab:
    int level
    Py_ssize_t start
    Py_ssize_t count


cdef struct BestSlabs:
    # The least and the greatest value so far, and the first slab that has each.
    Ranks ranks
    Slab low_home
    Slab high_home


cdef inline Py_ssize_t slab_length(
    const Samples* samples, const stored* spare, Py_ssize_t n_samples
) noexcept nogil:
    """Long slabs are quicker to rank, but slower to look through again for the place."""
    cdef Py_ssize_t length = SLAB
    if samples.stride == sizeof(stored):
        length = SLAB * sizeof(double) // sizeof(stored)
        while length > SLAB and 2 * n_samples < 3 * length:
            length >>= 1
    return min(length, n_samples)


cdef inline int scan_one_level(
    const Pyramid* pyramid, int level, Py_ssize_t start, Py_ssize_t stop, bint skips_nan,
    stored* spare, BestSlabs* slabs,
) except -1 nogil:
    cdef Samples samples = pyramid.levels[level]
    cdef Ranks best = slabs.ranks, found
    cdef const stored* values
    cdef Py_ssize_t count = slab_length(&samples, spare, stop - start)
    cdef Py_ssize_t low_start = -1, high_start = -1
    while start < stop:
        start = min(start, stop - count)  # an overlap does no harm, and a short loop is slow
        values = read_slab(&samples, start, count, spare)
        if pyramid.n_levels == 1:
            read_ahead(values, SLAB * sizeof(double))
        found = rank_slab(values, count, skips_nan)
        low_start = pick(found.low < best.low, start, low_start)
        high_start = pick(found.high > best.high, start, high_start)
        best = Ranks(min(best.low, found.low), max(best.high, found.high))
        start += count
        poll_interrupt(pyramid.work, count)
    slabs.ranks = best
    if low_start >= 0:
        slabs.low_home = Slab(level, low_start, count)
    if high_start >= 0:
        slabs.high_home = Slab(level, high_start, count)
    return 0


cdef inline int scan_levels(
    const Pyramid* pyramid, Py_ssize_t start, Py_ssize_t stop, bint skips_nan, stored* spare,
    BestSlabs* slabs,
) except -1 nogil:
    """Climb over the range's ragged left end, cross at the top, and come down on the right."""
    cdef Py_ssize_t[PYRAMID_HEIGHT] stops
    cdef Py_ssize_t part_stop
    cdef int level = 0
    cdef bint climbs = True
    slabs.ranks = Ranks(INT64_MAX, INT64_MIN)
    slabs.low_home = slabs.high_home = Slab(0, start, 1)
    stops[0] = stop
    while True:
        climbs = climbs and level + 1 < pyramid.n_levels and stops[level] - start >= 2 * SLAB
        part_stop = count_slabs(start) * SLAB if climbs else stops[level]
        scan_one_level(pyramid, level, start, part_stop, skips_nan, spare, slabs)
        if climbs:
            level += 1
            start, stops[level] = part_stop // SLAB * 2, stops[level - 1] // SLAB * 2
        elif level > 0:
            level -= 1
            start = stops[level] // SLAB * SLAB
        else:
            return 0


cdef Py_ssize_t trace_down(const Pyramid* pyramid, Slab home, stored wanted) noexcept nogil:
    """The first sample with a value, among those that a slab of some level stands for."""
    cdef stored[SLAB] spare
    cdef const stored* values
    cdef Py_ssize_t place
    while True:
        values = read_slab(&pyramid.levels[home.level], home.start, home.count, spare)
        place = home.start + place_in_slab(values, home.count, wanted)
        if home.level == 0:
            return place
        home = Slab(home.level - 1, place // 2 * SLAB, SLAB)


cdef inline bint search_few(
    const Samples* y, const stored* first, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* places
) noexcept nogil:
    """Return whether all are finite. Otherwise the places mean nothing."""
    cdef stored value, least = first[0], greatest = first[0]
    cdef Py_ssize_t least_place = 0, greatest_place = 0, i
    cdef bint has_nan = is_nan_value(least)
    for i in range(1, stop - start):
        value = (<const stored*>(<const char*>first + i * y.stride))[0]
        least_place = max(least_place, i & -<Py_ssize_t>(value < least))
        greatest_place = max(greatest_place, i & -<Py_ssize_t>(value > greatest))
        least, greatest = min(least, value), max(greatest, value)
        has_nan |= is_nan_value(value)
    places[0], places[1] = start + least_place, start + greatest_place
    return not has_nan and is_finite_range(least, greatest)


cdef int search_pyramid(
    const Pyramid* pyramid, const stored* first, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t* places,
) except -1 nogil:
    cdef stored[SLAB] spare
    cdef stored[2] values
    cdef BestSlabs slabs
    if stop - start <= FEW_SAMPLES and search_few(&pyramid.levels[0], first, start, stop, places):
        return 0
    scan_levels(pyramid, start, stop, False, &spare[0], &slabs)
    if not unrank(slabs.ranks, &values[0]):
        if not pyramid.skips_nan:
            refuse_value()
        scan_levels(pyramid, start, stop, True, &spare[0], &slabs)
        unrank(slabs.ranks, &values[0])
    places[0] = trace_down(pyramid, slabs.low_home, values[0])
    places[1] = trace_down(pyramid, slabs.high_home, values[1])
    return 0


cdef int find_extremes(
    const Pyramid* pyramid, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* places
) except -1 nogil:
    """Where a range that starts with a number is first least, and first greatest."""
    cdef Dtype dtype = pyramid.levels[0].dtype
    cdef const char* first = pyramid.levels[0].data + start * pyramid.levels[0].stride
    expect(0 <= start < stop <= pyramid.levels[0].n)
    if dtype == FLOAT64:
        return search_pyramid(pyramid, <const double*>first, start, stop, places)
    if dtype == FLOAT32:
        return search_pyramid(pyramid, <const float*>first, start, stop, places)
    if dtype == INT8:
        return search_pyramid(pyramid, <const int8_t*>first, start, stop, places)
    if dtype == INT16:
        return search_pyramid(pyramid, <const int16_t*>first, start, stop, places)
    if dtype == INT32:
        return search_pyramid(pyramid, <const int32_t*>first, start, stop, places)
    if dtype == INT64:
        return search_pyramid(pyramid, <const int64_t*>first, start, stop, places)
    if dtype == UINT8:
        return search_pyramid(pyramid, <const uint8_t*>first, start, stop, places)
    if dtype == UINT16:
        return search_pyramid(pyramid, <const uint16_t*>first, start, stop, places)
    if dtype == UINT32:
        return search_pyramid(pyramid, <const uint32_t*>first, start, stop, places)
    return search_pyramid(pyramid, <const uint64_t*>first, start, stop, places)
