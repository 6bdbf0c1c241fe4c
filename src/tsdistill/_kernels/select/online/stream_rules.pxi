# What a stream does with a row, given the one before: take it, skip it, refuse it, or cut the line.
#
# A series is cut into pieces just where reduce/_harness/gaps.py would cut the whole of it.

cpdef enum StampKind:
    COUNTED  # there is no x
    FLOAT_STAMPS
    INTEGER_STAMPS
    TIME_STAMPS


cpdef enum OnMissing:
    REFUSE_MISSING
    OMIT_MISSING
    SPLIT_AT_MISSING


cdef struct StreamRules:
    OnePassMethod method
    OnMissing on_missing
    bint drops_late
    Limit max_gap
    Limit max_interval
    StampKind stamp_kind
    double multiplier  # of ticks
    double divisor


cdef inline double position_of_stamp(
    const StreamRules* rules, int64_t origin, int64_t stamp
) noexcept nogil:
    if rules.stamp_kind == FLOAT_STAMPS:
        return from_bits(stamp)
    return position_from_tick(stamp, origin, rules.multiplier, rules.divisor)


cdef inline int steps_back(const StreamRules* rules, int64_t latest, int64_t stamp) except -1 nogil:
    """Also refuses a stamp that is missing."""
    if rules.stamp_kind == FLOAT_STAMPS:
        if not fabs(from_bits(stamp)) <= LARGEST:
            refuse_value()
        return from_bits(stamp) < from_bits(latest)
    if stamp == INT64_MIN and rules.stamp_kind == TIME_STAMPS:
        refuse_value()
    return stamp < latest


cdef inline bint is_cut(
    const StreamRules* rules, double x0, double x1, bint has_gap
) noexcept nogil:
    """Whether no line may cross from a value at x0 to the next, at x1."""
    return exceeds(rules.max_gap, x0, x1) or (
        has_gap and (rules.on_missing == SPLIT_AT_MISSING or x1 == x0)
    )


cdef inline bint follow_plainly(
    const StreamRules* rules, const int64_t* stamps, const double* x, const double* y, Py_ssize_t n
) noexcept nogil:
    """Whether the rows after a first, which was taken, are all just taken too. This vectorises."""
    cdef int64_t is_odd = 0
    cdef Py_ssize_t i
    for i in range(1, n):
        is_odd |= (
            (<int64_t>(x[i - 1] <= x[i]) & <int64_t>(fabs(y[i]) <= LARGEST)) - 1
            | -<int64_t>exceeds(rules.max_gap, x[i - 1], x[i])
        )
    if rules.stamp_kind == FLOAT_STAMPS:
        return not is_odd and x[n - 1] <= LARGEST
    return not is_odd and not ticks_fall(stamps, n)
