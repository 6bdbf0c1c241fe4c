# Finding the codes that are stored as they are: NaN, infinities and fill values.

cdef struct CodeRange:
    int64_t least
    int64_t greatest
    Py_ssize_t n_outside  # the exceptions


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


cdef void write_exceptions(
    BitWriter* writer, Encoder* encoder, Py_ssize_t n, CodeRange inside, Units* units
) noexcept nogil:
    """Write the runs of codes outside the range, and give `units` the other codes."""
    cdef int64_t* loaded = encoder.loaded
    cdef uint64_t* runs = encoder.numbers
    cdef Py_ssize_t n_runs = 0, n_kept = 0, end = 0, i
    cdef int64_t last = 0
    for i in range(n if inside.n_outside else 0):
        if inside.least <= loaded[i] <= inside.greatest:
            encoder.codes[n_kept] = loaded[i]
            n_kept += 1
            continue
        if n_runs and i == end and loaded[i] == last:
            runs[2 * n_runs - 1] += 1
        else:
            runs[2 * n_runs], runs[2 * n_runs + 1] = i - end, 0
            encoder.residuals[n_runs] = loaded[i] ^ last
            n_runs += 1
        end, last = i + 1, loaded[i]
    units.codes = units.items = encoder.codes if n_runs else loaded
    units.n = n - inside.n_outside
    put_number(writer, n_runs)
    if n_runs:
        write_sequence(writer, &encoder.sequences, runs, 2 * n_runs, True)
        write_list(writer, &encoder.sequences, encoder.residuals, n_runs)
