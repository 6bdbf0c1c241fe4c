# Arithmetic in forms that compilers vectorise.

cimport cython
from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport INFINITY, NAN, fabs, ldexp, sqrt
from libc.stdint cimport (
    INT64_MAX, INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy, memmove, memset

cdef extern from "<assert.h>" nogil:
    """
    #ifdef NDEBUG
    #define tsdistill_expect(holds) ((void)(holds))
    #else
    #define tsdistill_expect(holds) assert(holds)
    #endif
    """
    # Raw pointers escape Cython's bounds checks, so checked builds test their ranges with this.
    void expect "tsdistill_expect"(bint holds)

ctypedef fused real:
    float
    double


# Unlike fmax and fmin these need not look for NaN, so each is one instruction.
cdef inline double larger(double a, double b) noexcept nogil:
    return a if a > b else b


cdef inline double smaller(double a, double b) noexcept nogil:
    return a if a < b else b


cdef inline int64_t pick(int64_t condition, int64_t if_one, int64_t if_zero) noexcept nogil:
    """A choice that a compiler cannot turn into a branch."""
    return if_zero ^ ((if_one ^ if_zero) & -condition)


cdef inline int64_t bits_of(double value) noexcept nogil:
    """Non-negative doubles order as their bits do, with NaN above infinity."""
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(double))
    return bits


cdef inline double from_bits(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, sizeof(double))
    return value


cdef inline double cast_64_bits(uint64_t whole, bint is_signed) noexcept nogil:
    """A cast that vectorises before AVX-512: each half is set into a double's fraction."""
    cdef int64_t offset = <int64_t>is_signed << 31  # makes the high half non-negative
    cdef double high = from_bits(<int64_t>(whole >> 32) ^ (offset | <int64_t>(1023 + 84) << 52))
    cdef double low = from_bits(<int64_t>(<uint32_t>whole) | (<int64_t>(1023 + 52) << 52))
    return (high - (2.0**84 + 2.0**32 * offset + 2.0**52)) + low


cdef inline double to_double(uint64_t whole) noexcept nogil:
    return cast_64_bits(whole, False)


cdef inline double unit_scale(double value) noexcept nogil:
    """A power of two that brings a finite value near 1. Multiplying by it rounds nothing."""
    cdef int64_t exponent = (bits_of(value) >> 52) & 0x7FF
    return from_bits(max(2046 - exponent, 1) << 52)


cdef inline int64_t in_order(int64_t bits) noexcept nogil:
    """Make the bits of doubles of either sign order as the doubles do. Its own inverse."""
    return bits ^ <int64_t>(<uint64_t>(bits >> 63) >> 1)
