# The least and greatest of a few samples.

cdef enum:
    SCAN_BITS = 5
    SCAN_BLOCK = 1 << SCAN_BITS  # samples that a vector loop of fixed length covers


cdef inline int find_range(
    const double* values, Py_ssize_t count, double* low, double* high
) except -1 nogil:
    """The least and greatest value, and for free the check that all are finite.

    Compilers vectorise the minimum of integers, but not of doubles, for fear of NaN.
    """
    cdef int64_t least = INT64_MAX, greatest = INT64_MIN, rank
    cdef Py_ssize_t i
    for i in range(count):
        rank = in_order(bits_of(values[i]))
        least = min(least, rank)
        greatest = max(greatest, rank)
    low[0] = from_bits(in_order(least))
    high[0] = from_bits(in_order(greatest))
    return 0 if low[0] >= -LARGEST and high[0] <= LARGEST else refuse_value()


cdef inline Py_ssize_t find_first(const double* values, int count, double wanted) noexcept nogil:
    """The first place of a value, or the last place if it is absent. It does not branch."""
    cdef int64_t from_end = 1
    cdef int i
    for i in range(count):
        from_end = max(from_end, <int64_t>(count - i) if values[i] == wanted else 0)
    return count - from_end
