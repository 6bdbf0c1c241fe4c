# Finding values that are not finite.
#
# A kernel checks in a pass that it makes anyway, and raises a bare FloatingPointError. Python then
# finds the value and names its index.

cdef double LARGEST = 1e300  # as in _input/arrays.py


cdef inline bint all_within(const double* values, Py_ssize_t count, double limit) noexcept nogil:
    """Whether no value is NaN or of a magnitude above the limit."""
    cdef int64_t signs = 0
    cdef Py_ssize_t i
    for i in range(count):
        signs |= bits_of(limit) - bits_of(fabs(values[i]))
    return signs >= 0


cdef inline bint singles_are_finite(const float* values, Py_ssize_t count) noexcept nogil:
    cdef int32_t flawed = 0
    cdef Py_ssize_t i
    for i in range(count):
        flawed |= values[i] - values[i] != 0
    return not flawed


cdef Py_ssize_t find_outside(const Samples* samples, double limit, bint skip_nan) except -2 nogil:
    cdef double[BLOCK] spare
    cdef const double* values
    cdef Py_ssize_t start = 0, work = 0, count, i
    cdef bint is_clean
    while start < samples.n:
        count = min(BLOCK, samples.n - start)
        if is_plain_single(samples) and limit > FLT_MAX:
            is_clean = singles_are_finite(<const float*>samples.data + start, count)
        else:
            is_clean = all_within(read(samples, start, count, spare), count, limit)
        if not is_clean:
            values = read(samples, start, count, spare)
            for i in range(count):
                if fabs(values[i]) > limit or (values[i] != values[i] and not skip_nan):
                    return start + i
        start += count
        poll_interrupt(&work, count)
    return -1


def first_outside(values, double limit, bint skip_nan):
    """The index of the first value that is NaN or of a magnitude above the limit, or -1."""
    cdef View view = view_of(values, 1)
    cdef Samples samples = view.along(0)
    cdef Py_ssize_t index
    with nogil:
        index = find_outside(&samples, limit, skip_nan)
    return index


cdef int refuse_value() except -1 nogil:
    raise FloatingPointError


cdef inline int require_finite(const double* values, Py_ssize_t count) except -1 nogil:
    return 0 if all_within(values, count, LARGEST) else refuse_value()


cdef int require_all_finite(const Samples* samples) except -1 nogil:
    cdef bint is_float = samples.dtype == FLOAT64 or samples.dtype == FLOAT32
    return refuse_value() if is_float and find_outside(samples, LARGEST, False) >= 0 else 0
