# What a stream does with a row, given the one before: take it, skip it, refuse it, or cut the line.
#
# A series is cut into pieces just where reduce/_harness/gaps.py would cut the whole of it.

cpdef enum OnMissing:
    REFUSE_MISSING
    OMIT_MISSING
    SPLIT_AT_MISSING


cdef struct StreamRules:
    OnePassMethod method
    OnMissing on_missing
    bint drops_late
    StampUnit unit
    bint has_times    # whose least tick is NaT
    uint64_t max_gap  # to compare with a `step_size`
    uint64_t max_interval


cdef inline bint is_valid_stamp(const StreamRules* rules, int64_t x) noexcept nogil:
    if rules.unit.is_ticks:
        return x != INT64_MIN or not rules.has_times
    return fabs(from_bits(x)) <= LARGEST


cdef inline bint omits_stamp(const StreamRules* rules, int64_t x) noexcept nogil:
    """Whether a stamp is NaN or NaT, and its row is to be skipped for that."""
    return rules.on_missing == OMIT_MISSING and not is_valid_stamp(rules, x) and (
        rules.has_times or from_bits(x) != from_bits(x)
    )


cdef inline bint steps_back(const StreamRules* rules, int64_t x0, int64_t x1) noexcept nogil:
    """Also true if x1 is NaN."""
    return x1 < x0 if rules.unit.is_ticks else not from_bits(x0) <= from_bits(x1)


cdef inline bint is_cut(
    const StreamRules* rules, int64_t x0, int64_t x1, bint has_gap
) noexcept nogil:
    """Whether no line may cross from a value at x0 to the next, at x1."""
    cdef uint64_t step = step_size(rules.unit, x0, x1)
    return step > rules.max_gap or (has_gap and (rules.on_missing == SPLIT_AT_MISSING or step == 0))


cdef inline bint are_ordinary(
    StreamRules rules, const int64_t* x, const double* y, Py_ssize_t n
) noexcept nogil:
    """Whether all rows after a first, which was taken, can be taken without a cut."""
    cdef int64_t odd = 0
    cdef Py_ssize_t i
    for i in range(1, n):
        odd |= -<int64_t>steps_back(&rules, x[i - 1], x[i])
        odd |= -<int64_t>(step_size(rules.unit, x[i - 1], x[i]) > rules.max_gap)
    return not odd and all_within(y, n, LARGEST) and is_valid_stamp(&rules, x[n - 1])
