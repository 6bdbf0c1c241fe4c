# Turning a block's values into integer units, and its tolerance into a number of them.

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
    cdef Py_ssize_t start = 0, stop, n_misses, i
    while start < n and divisor != 1:
        stop, n_misses = min(start + 64, n), 0
        for i in range(start, stop):
            distance = minus(items[i], least)
            n_misses += ((distance & low_bits) != 0) | (distance * inverse > limit)
        if n_misses:
            for i in range(start, stop):
                distance = minus(items[i], least)
                while distance:
                    divisor, distance = distance, divisor % distance
            low_bits = (divisor - 1) & ~divisor
            inverse = odd = divisor // (low_bits + 1)
            for _ in range(5):  # Newton's iteration doubles the number of right bits
                inverse *= 2 - odd * inverse
            limit = ~<uint64_t>0 // odd
        start = stop
    return max(divisor, <uint64_t>1)


cdef void set_exact_range(Units* units) noexcept nogil:
    cdef CodeRange found = range_within(units.items, units.n, INT64_MIN, INT64_MAX)
    units.least, units.greatest, units.tolerance = found.least, found.greatest, 0
    units.lattice = lattice_of(units.items, units.n, units.least)


cdef void start_integers(
    BitWriter* writer, Encoder* encoder, Py_ssize_t n, double epsilon, bint is_time, Units* units
) noexcept nogil:
    """Write a block's fields up to its grid, and set its units. So do the next two functions.

    NaT is an exception, and under a tolerance so are the limits of a dtype of 16 bits or more.
    """
    cdef Dtype dtype = units.scale.dtype
    cdef int n_bits = 8 * itemsize_of(dtype)
    cdef int64_t lowest = INT64_MIN + is_time, highest = INT64_MAX
    cdef CodeRange inside
    if epsilon >= 1 and n_bits > 8 and not is_time:
        highest = (INT64_MAX >> (64 - n_bits - (UINT8 <= dtype < UINT64))) - 1
        lowest = INT64_MIN if dtype >= UINT8 else ~highest
    inside = range_within(encoder.loaded, n, lowest, highest)
    if epsilon >= 1 and not is_time:
        inside = without_fill_values(encoder.loaded, n, inside, dtype)
    write_exceptions(writer, encoder, n, inside, units)
    units.least, units.greatest = inside.least, inside.greatest
    units.lattice = lattice_of(units.items, units.n, units.least)
    if span_of(units) >> 62 == 0:
        units.tolerance = min(<uint64_t>smaller(epsilon, 2.0**53), span_of(units))


cdef void start_exact_floats(
    BitWriter* writer, Encoder* encoder, Py_ssize_t n, Units* units
) noexcept nogil:
    cdef Scale scale = exact_scale(encoder.loaded, n, units.scale.dtype)
    cdef double limit = 2.0**50 / scale.power if scale.is_decimal else INFINITY
    cdef CodeRange inside = range_up_to(encoder.loaded, n, limit, scale.dtype)
    cdef int64_t* corrections = encoder.levels
    cdef int64_t any_bits = 0
    cdef Py_ssize_t i
    if not are_fill_values(encoder.loaded, n, inside, scale.dtype):
        scale.is_decimal, inside = False, range_up_to(encoder.loaded, n, INFINITY, scale.dtype)
    write_exceptions(writer, encoder, n, inside, units)
    n = units.n
    if n == 0:
        return
    codes_to_units(units.codes, n, &scale, encoder.items)
    units.items, units.scale = encoder.items, scale
    set_exact_range(units)
    put_few_bits(writer, scale.is_decimal, 1)
    put_number(writer, zigzag(scale.exponent) if scale.is_decimal else scale.exponent)
    if scale.is_decimal:
        memcpy(corrections, units.items, n * sizeof(int64_t))
        units_to_codes(corrections, n, scale)
        for i in range(n):
            corrections[i] = zigzag(minus(units.codes[i], corrections[i]))
            any_bits |= corrections[i]
        put_few_bits(writer, any_bits != 0, 1)
    if any_bits:
        write_list(writer, &encoder.sequences, <uint64_t*>corrections, n)


cdef bint start_rounded_floats(
    BitWriter* writer, Encoder* encoder, Py_ssize_t n, double epsilon, Units* units
) noexcept nogil:
    """Return False, having written nothing, if the floats are better coded exactly.

    The unit is a power of ten, so data that was rounded to decimals shows as a lattice. It is 10
    to 10,000 times under the tolerance: a finer one wastes less of that, but lengthens the fields.
    """
    cdef Dtype dtype = units.scale.dtype
    cdef bint is_single = dtype == FLOAT32
    cdef CodeRange inside = range_up_to(encoder.loaded, n, epsilon * 2.0**40, dtype)
    cdef double low, high, magnitude, spacing, in_units, error
    cdef int64_t[2] ends
    cdef Scale scale
    if inside.least >= inside.greatest or not are_fill_values(encoder.loaded, n, inside, dtype):
        return False
    inside = without_fill_values(encoder.loaded, n, inside, dtype)
    low, high = value_of_code(inside.least, dtype), value_of_code(inside.greatest, dtype)
    magnitude = larger(-low, high)
    epsilon = smaller(epsilon, larger(2 * (high - low), magnitude * 2.0**-40))
    if not (1e-30 if is_single else 1e-290) < epsilon < 1e300:
        return False
    spacing = magnitude * (2.0**-23 if is_single else 2.0**-50)  # covers the rounding of results
    if is_single and 1000 * spacing > epsilon:
        scale = exact_scale(encoder.loaded, n, dtype)
        if (0.5 / scale.power if scale.is_decimal else 0.25 * spacing) > epsilon:
            return False
    in_units = smaller(min(max(n // 4, 10), 1000), epsilon * 2.0**46 / magnitude)
    scale = decimal_scale(dtype, <int>(rough_log2(epsilon / in_units) * 0.30103 + 1000.001) - 1000)
    ends[0] = nearest_integer(scaled_to_units(low, scale.exponent, scale.power))
    ends[1] = nearest_integer(scaled_to_units(high, scale.exponent, scale.power))
    units.least, units.greatest = ends[0], ends[1]
    units_to_codes(ends, 2, scale)
    if units.greatest - units.least < 3:
        return False

    write_exceptions(writer, encoder, n, inside, units)
    put_few_bits(writer, True, 1)
    put_number(writer, zigzag(scale.exponent))
    put_few_bits(writer, False, 1)
    error = codes_to_units(units.codes, units.n, &scale, encoder.items)
    units.items, units.scale = encoder.items, scale
    units.lattice = lattice_of(units.items, units.n, units.least)
    units.least += value_of_code(ends[0], dtype) < low
    units.greatest -= value_of_code(ends[1], dtype) > high
    # Errors of just epsilon are safe only where arithmetic is exact: in halves, on whole numbers.
    if not (
        error == 0 and nearest_whole(2 * epsilon) == 2 * epsilon and nearest_whole(low) == low
        and spacing < 0.25 and (scale.exponent >= 0 or units.lattice % <uint64_t>scale.power == 0)
    ):
        epsilon = larger(epsilon - spacing, 0.5 * epsilon) * (1 - 2.0**-20)
    in_units = scaled_to_units(epsilon, scale.exponent, scale.power)
    units.tolerance = <int64_t>(in_units - error)
    return True
