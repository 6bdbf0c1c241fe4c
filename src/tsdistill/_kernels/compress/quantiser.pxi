# The encoder's way from codes to levels: exceptions, the scale of units, and rounding.

from libc.stdlib cimport qsort

cdef enum:
    LONGEST_PALETTE = 1 << 15


cdef struct CodeRange:
    int64_t least
    int64_t greatest
    Py_ssize_t n_outside  # the exceptions


cdef struct Units:
    # A block's values other than its exceptions.
    const int64_t* codes
    const int64_t* items
    Py_ssize_t n
    Scale scale
    int64_t least  # of the units that may come back
    int64_t greatest
    int64_t tolerance
    uint64_t lattice  # the greatest common divisor of the items' differences
    bint keeps_order


cdef CodeRange range_within(
    const int64_t* codes, Py_ssize_t n, int64_t lowest, int64_t highest
) noexcept nogil:
    """The range of those codes that lie from `lowest` to `highest`, and how many do not."""
    cdef int64_t least = INT64_MAX, greatest = INT64_MIN, n_inside = 0, is_inside
    cdef Py_ssize_t i
    for i in range(n):
        is_inside = (lowest <= codes[i]) & (codes[i] <= highest)
        least = min(least, pick(is_inside, codes[i], INT64_MAX))
        greatest = max(greatest, pick(is_inside, codes[i], INT64_MIN))
        n_inside += is_inside
    return CodeRange(least, greatest, n - n_inside)


cdef CodeRange range_up_to(
    const int64_t* codes, Py_ssize_t n, double limit, Dtype dtype
) noexcept nogil:
    """`range_within` for finite floats of at most this magnitude."""
    cdef bint is_single = dtype == FLOAT32
    cdef int64_t code = code_of_float(smaller(limit, FLT_MAX if is_single else DBL_MAX), is_single)
    return range_within(codes, n, ~code, code)


cdef double value_of_code(int64_t code, Dtype dtype) noexcept nogil:
    if is_float(dtype):
        return float_of_code(code, dtype == FLOAT32)
    return <double><uint64_t>(code ^ INT64_MIN) if dtype == UINT64 else <double>code


cdef CodeRange without_fill_values(
    const int64_t* codes, Py_ssize_t n, CodeRange whole, Dtype dtype
) noexcept nogil:
    """Leave out a lowest or highest value, such as -9999, that lies far from all others."""
    cdef double extreme, low, high
    cdef CodeRange rest
    cdef int is_high
    for is_high in range(2):
        extreme = value_of_code(whole.greatest if is_high else whole.least, dtype)
        if whole.least < whole.greatest and (extreme if is_high else -extreme) >= 999:
            rest = range_within(codes, n, whole.least + 1 - is_high, whole.greatest - is_high)
            low, high = value_of_code(rest.least, dtype), value_of_code(rest.greatest, dtype)
            if low < high and larger(low - extreme, extreme - high) > 4 * (high - low):
                whole = rest
    return whole


cdef bint are_fill_values(
    const int64_t* codes, Py_ssize_t n, CodeRange inside, Dtype dtype
) noexcept nogil:
    """Whether the finite values outside the range seldom differ from one to the next."""
    cdef Py_ssize_t n_changes = 0, i
    cdef int64_t last = 0
    for i in range(n if inside.n_outside > n // 16 else 0):
        if not inside.least <= codes[i] <= inside.greatest and codes[i] != last:
            if fabs(value_of_code(codes[i], dtype)) <= DBL_MAX:
                n_changes, last = n_changes + 1, codes[i]
    return n_changes <= n // 16


cdef inline double scaled_to_units(double value, int exponent, double power) noexcept nogil:
    return value * power if exponent < 0 else value / power


cdef Scale exact_scale(const int64_t* codes, Py_ssize_t n, Dtype dtype) noexcept nogil:
    """The scale in which some of the floats take the fewest bits, corrections included.

    A value that repeats the last one costs little as a unit, but its correction is paid again.
    """
    cdef bint is_single = dtype == FLOAT32
    cdef Scale best = Scale(dtype, False, 0, 1.0), scale
    cdef int64_t[64] chosen
    cdef int64_t any_bits = 0, unit, miss
    cdef Py_ssize_t count = 0, n_changes = 1, i = 0, n_misses
    cdef double value, cost, least_cost
    cdef int digits
    while i < n and count < 64:
        value = fabs(float_of_code(codes[i], is_single))
        if 0 < value < 2.0**50:
            chosen[count], any_bits = codes[i], any_bits | bits_of(value)
            n_changes += codes[i] != codes[max(i - 1, 0)]
            count, i = count + 1, i + n // 64
        i += 1
    cdef double share = smaller(<double>n_changes / (count + 1), 1)
    least_cost = share * count * (52 if any_bits & ((1 << 29) - 1) else 24) + 1
    for digits in range(23):
        scale, cost, n_misses = decimal_scale(dtype, -digits), 0, 0
        for i in range(count):
            value = float_of_code(chosen[i], is_single) * scale.power
            unit = nearest_integer(value) if fabs(value) < 2.0**50 else 0
            miss = code_of_float(value_of_unit(unit, -digits, scale.power), is_single)
            miss = minus(chosen[i], miss)
            cost += share * n_bits_in(zigzag(unit) >> 1) + n_bits_in(zigzag(miss)) + 2 * (miss != 0)
            n_misses += zigzag(miss) > 8
        if cost < least_cost:
            best, least_cost = scale, cost
        if n_misses == 0:
            break
    return best


cdef inline double round_to_units(
    const int64_t* codes, Py_ssize_t n, Scale scale, bint is_single, int64_t* items
) noexcept nogil:
    """Round floats to decimal units. Return the greatest error, in units."""
    cdef int64_t worst = 0
    cdef Py_ssize_t i
    cdef double value
    for i in range(n):
        value = scaled_to_units(float_of_code(codes[i], is_single), scale.exponent, scale.power)
        items[i] = nearest_integer(value)
        worst = max(worst, bits_of(fabs(value - small_to_double(items[i]))))
    return from_bits(worst)


cdef double codes_to_units(
    const int64_t* codes, Py_ssize_t n, Scale* scale, int64_t* items
) noexcept nogil:
    """The inverse of `units_to_codes` for floats. Return the greatest error, in units."""
    cdef int64_t any_bits = 0
    cdef Py_ssize_t i
    cdef int shift
    if scale.is_decimal and scale.dtype == FLOAT32:
        return round_to_units(codes, n, scale[0], True, items)
    if scale.is_decimal:
        return round_to_units(codes, n, scale[0], False, items)
    for i in range(n):
        any_bits |= codes[i] ^ (codes[i] >> 63)
    scale.exponent = shift = top_bit((any_bits & -any_bits) | (any_bits == 0))
    for i in range(n):
        items[i] = <uint64_t>(codes[i] ^ (codes[i] >> 63)) >> shift << 1 | (codes[i] < 0)
    return 0


cdef uint64_t lattice_of(const int64_t* items, Py_ssize_t n, int64_t least) noexcept nogil:
    """The greatest common divisor of the items' distances from the least.

    Multiplying by an odd number's inverse modulo 2**64 divides its multiples, and takes all
    other numbers beyond the greatest quotient. That tests a divisor without dividing.
    """
    cdef uint64_t divisor = 0, low_bits = ~<uint64_t>0, inverse = 0, limit = 0, distance, odd
    cdef Py_ssize_t i
    for i in range(n):
        distance = minus(items[i], least)
        if (distance & low_bits) | (distance * inverse > limit):
            while distance:
                divisor, distance = distance, divisor % distance
            if divisor == 1:
                break
            low_bits = (divisor - 1) & ~divisor
            inverse = odd = divisor // (low_bits + 1)
            for _ in range(5):  # Newton's iteration doubles the number of right bits
                inverse *= 2 - odd * inverse
            limit = ~<uint64_t>0 // odd
    return max(divisor, <uint64_t>1)


cdef inline uint64_t span_of(const Units* units) noexcept nogil:
    return minus(units.greatest, units.least)


cdef Grid grid_around(const Units* units, int64_t anchor, int64_t step) noexcept nogil:
    """A grid whose level 0 is the anchor. It clips unless the units are coded exactly."""
    if units.tolerance == 0:
        return Grid(anchor, 0, step, 0)
    return Grid(units.least, minus(anchor, units.least), step, span_of(units))


cdef Grid rounding_grid(
    const Units* units, int64_t median, const int64_t* sample, Py_ssize_t n_sampled
) noexcept nogil:
    """The coarsest grid within the tolerance, each level of which covers whole lattice points.

    It is centred on the median, unless another offset avoids a bias or many changes of level.
    """
    cdef int64_t n_covered = 2 * <uint64_t>units.tolerance // units.lattice + 1
    cdef int64_t step = times(n_covered, units.lattice), anchor, best, n_changes, bias, level
    cdef int64_t least = units.least, greatest = units.greatest
    cdef int64_t centre = minus(median, 0 if n_covered & 1 else units.lattice // 2)
    cdef double inverse = 1.0 / step, cost, least_cost = INFINITY
    cdef double most_bias = 0.33 if n_sampled == units.n else 0.3  # a sample may err
    cdef Py_ssize_t n_offsets = min(n_covered, 8), trial, i
    best = centre
    for trial in range(n_offsets if n_covered > 1 and span_of(units) >> 48 == 0 else 0):
        anchor = centre + units.lattice * (
            (trial if 2 * trial <= n_offsets else trial - n_offsets) * n_covered // n_offsets
        )
        n_changes = bias = 0
        for i in range(1, n_sampled):
            level = nearest_integer(small_to_double(sample[i] - anchor) * inverse)
            n_changes += level != nearest_integer(small_to_double(sample[i - 1] - anchor) * inverse)
            bias += min(max(anchor + step * level, least), greatest) - sample[i]
        cost = (n_changes + 1) * (1.04 if trial else 1)
        if fabs(<double>bias) > most_bias * units.tolerance * n_sampled:
            cost += 2 * n_sampled * fabs(<double>bias) / units.tolerance
        elif trial == 0 and (n_changes > 0.9 * n_sampled or median == least):
            break  # so a floor, such as the zeros of rainfall, comes back as it was
        if cost < least_cost:
            best, least_cost = anchor, cost
    return grid_around(units, best, step)


cdef void round_to_levels(const Units* units, Grid grid, int64_t* levels) noexcept nogil:
    cdef const int64_t* items = units.items
    cdef int64_t anchor = plus(grid.origin, grid.offset), base
    cdef uint64_t step = grid.step, n_below
    cdef double inverse = 1.0 / step
    cdef Py_ssize_t n = units.n, i
    if step == 1:
        for i in range(n):
            levels[i] = minus(items[i], anchor)
    elif (span_of(units) | step) >> 49 == 0:
        for i in range(n):
            levels[i] = nearest_integer(small_to_double(minus(items[i], anchor)) * inverse)
    else:
        n_below = (grid.offset + 2 * step if grid.span else minus(anchor, units.least)) // step
        base = minus(anchor, n_below * step + (step // 2 if grid.span else 0))
        for i in range(n):
            levels[i] = <uint64_t>minus(items[i], base) // step - n_below


cdef struct Palette:
    # The distinct levels of a block, and a hash table of their places.
    int64_t* levels
    Py_ssize_t n
    int32_t* table
    int table_bits


cdef inline int32_t* slot_of(const Palette* palette, int64_t level) noexcept nogil:
    """The slot that holds the level's place, or else -1."""
    cdef uint64_t slot = <uint64_t>level * 0x9E3779B97F4A7C15ULL >> (64 - palette.table_bits)
    while palette.table[slot] >= 0 and palette.levels[palette.table[slot]] != level:
        slot = (slot + 1) & ((1 << palette.table_bits) - 1)
    return palette.table + slot


cdef bint collect_levels(
    Palette* palette, const int64_t* levels, Py_ssize_t n, int64_t* places
) noexcept nogil:
    """List the distinct levels, and store each level's place. Give up if they are too many."""
    cdef Py_ssize_t limit = min(3 * n // 4, LONGEST_PALETTE), i
    cdef int32_t* slot
    palette.n, palette.table_bits = 0, n_bits_in(limit) + 1
    memset(palette.table, 255, sizeof(int32_t) << palette.table_bits)
    for i in range(n):
        slot = slot_of(palette, levels[i])
        if slot[0] < 0:
            if palette.n == limit:
                return False
            slot[0], palette.levels[palette.n] = palette.n, levels[i]
            palette.n += 1
        places[i] = slot[0]
    return True


cdef bint has_holes(
    Palette* palette, const int64_t* sample, Py_ssize_t n, int64_t* places
) noexcept nogil:
    """Whether the sample often moves to a level that recurs, but has no neighbour above it."""
    cdef int64_t* arrivals = places + n
    cdef Py_ssize_t n_changes = 0, n_lonely = 0, i
    if not collect_levels(palette, sample, n, places):
        return False
    memset(arrivals, 0, palette.n * sizeof(int64_t))
    for i in range(1, n):
        arrivals[places[i]] += places[i] != places[i - 1]
    for i in range(palette.n):
        n_changes += arrivals[i]
        if arrivals[i] > 1 and slot_of(palette, plus(palette.levels[i], 1))[0] < 0:
            n_lonely += arrivals[i]
    return 32 * n_lonely > n_changes and (palette.n > 3 or 3 * n_lonely > 2 * n_changes)


cdef int compare_levels(const void* a, const void* b) noexcept nogil:
    cdef int64_t first = (<const int64_t*>a)[0], second = (<const int64_t*>b)[0]
    return (first > second) - (first < second)


cdef void sort_palette(
    Palette* palette, int64_t* places, Py_ssize_t n, int64_t* ordered, int64_t* ranks
) noexcept nogil:
    """Put the palette in order, and renumber the places. The last two arrays are spare."""
    cdef Py_ssize_t i
    memcpy(ordered, palette.levels, palette.n * sizeof(int64_t))
    qsort(ordered, palette.n, sizeof(int64_t), compare_levels)
    for i in range(palette.n):
        ranks[slot_of(palette, ordered[i])[0]] = i
    memcpy(palette.levels, ordered, palette.n * sizeof(int64_t))
    for i in range(n):
        places[i] = ranks[places[i]]
