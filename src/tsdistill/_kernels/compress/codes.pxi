# From values to codes and units, and back.
#
# A value's code is an int64 that orders as the values do. An integer's unit is its code. A float's
# units count a power of ten, or else are its magnitude's bits with its sign below them.

cdef struct Scale:
    Dtype dtype
    bint is_decimal
    int exponent  # of ten; or the low bits of the magnitude that are dropped
    double power  # 10 ** abs(exponent)


cdef struct Grid:
    # A level stands for the unit origin + clip(offset + step * level, 0, span).
    int64_t origin
    int64_t offset
    int64_t step
    int64_t span  # 0 for no clipping


cdef inline bint is_float(Dtype dtype) noexcept nogil:
    return dtype == FLOAT64 or dtype == FLOAT32


cdef inline int64_t magnitude_mask(Dtype dtype) noexcept nogil:
    return INT64_MAX if dtype == FLOAT64 else 0x7FFFFFFF if dtype == FLOAT32 else 0


cdef inline int64_t code_of_float(double value, bint is_single) noexcept nogil:
    cdef float single
    cdef int32_t bits
    if not is_single:
        return in_order(bits_of(value))
    single = <float>value
    memcpy(&bits, &single, 4)
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


cdef inline double float_of_code(int64_t code, bint is_single) noexcept nogil:
    cdef int32_t bits = <int32_t>code
    cdef float single
    if not is_single:
        return from_bits(in_order(code))
    bits ^= (bits >> 31) & 0x7FFFFFFF
    memcpy(&single, &bits, 4)
    return single


cdef inline int64_t swap_order(int64_t bits, int64_t mask, int64_t top) noexcept nogil:
    """A value's sign-extended bits to its code, or the reverse."""
    return bits ^ ((bits >> 63) & mask) ^ top


cdef int itemsize_of(Dtype dtype) noexcept nogil:
    return (8 >> dtype) if is_float(dtype) else 1 << ((dtype - INT8) & 3)


ctypedef fused code_bits:
    int8_t
    int16_t
    int32_t
    int64_t


cdef void move_codes(
    code_bits* first, const Samples* samples, int64_t* codes, bint is_store
) noexcept nogil:
    cdef int64_t mask = magnitude_mask(samples.dtype)
    cdef int64_t top = INT64_MIN if samples.dtype == UINT64 else 0
    cdef int64_t kept = -1  # the bits that are the value's own, and no extension of a sign
    cdef Py_ssize_t stride = samples.stride // <Py_ssize_t>sizeof(code_bits), n = samples.n, i
    if samples.dtype >= UINT8:
        kept = <uint64_t>kept >> (64 - 8 * sizeof(code_bits))
    if is_store and stride == 1:
        for i in range(n):
            first[i] = <code_bits>swap_order(codes[i], mask, top)
    elif is_store:
        for i in range(n):
            first[i * stride] = <code_bits>swap_order(codes[i], mask, top)
    elif stride == 1:
        for i in range(n):
            codes[i] = swap_order(first[i] & kept, mask, top)
    else:
        for i in range(n):
            codes[i] = swap_order(first[i * stride] & kept, mask, top)


cdef void transfer_codes(Samples samples, int64_t* codes, bint is_store) noexcept nogil:
    """Load the samples' codes, or store the values of codes in the samples."""
    cdef int itemsize = itemsize_of(samples.dtype)
    if itemsize == 8:
        move_codes(<int64_t*>samples.data, &samples, codes, is_store)
    elif itemsize == 4:
        move_codes(<int32_t*>samples.data, &samples, codes, is_store)
    elif itemsize == 2:
        move_codes(<int16_t*>samples.data, &samples, codes, is_store)
    else:
        move_codes(<int8_t*>samples.data, &samples, codes, is_store)


cdef Scale decimal_scale(Dtype dtype, int exponent) noexcept nogil:
    cdef Scale scale = Scale(dtype, True, exponent, 1.0)
    for _ in range(max(exponent, -exponent)):
        scale.power *= 10
    return scale


cdef inline double value_of_unit(int64_t unit, int exponent, double power) noexcept nogil:
    """Dividing gives the double that is nearest to a decimal fraction, as parsing it does."""
    cdef int64_t low_bits = <int64_t>(<uint64_t>unit << 12) >> 12
    return small_to_double(low_bits) / power if exponent < 0 else small_to_double(low_bits) * power


cdef void units_to_codes(int64_t* items, Py_ssize_t n, Scale scale) noexcept nogil:
    cdef int64_t mask = magnitude_mask(scale.dtype)
    cdef Py_ssize_t i
    if scale.is_decimal and scale.dtype == FLOAT32:
        for i in range(n):
            items[i] = code_of_float(value_of_unit(items[i], scale.exponent, scale.power), True)
    elif scale.is_decimal:
        for i in range(n):
            items[i] = code_of_float(value_of_unit(items[i], scale.exponent, scale.power), False)
    elif mask:
        for i in range(n):
            items[i] = (<int64_t>(<uint64_t>items[i] >> 1 << scale.exponent) & mask) ^ -(
                items[i] & 1
            )


cdef void levels_to_codes(
    const int64_t* levels, Py_ssize_t n, Grid grid, Scale scale, int64_t* codes
) noexcept nogil:
    """The two arrays may be one."""
    cdef int64_t least = 0 if grid.span else INT64_MIN, greatest = grid.span or INT64_MAX, unit
    cdef Py_ssize_t i
    for i in range(n):
        unit = plus(grid.offset, times(grid.step, levels[i]))
        codes[i] = plus(grid.origin, min(max(unit, least), greatest))
    units_to_codes(codes, n, scale)
