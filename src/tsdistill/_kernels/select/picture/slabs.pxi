# Searching a slab, a few consecutive samples, in their own dtype.
#
# A search does so little with each sample that converting it to a double would be most of the
# work. It would also round 64-bit integers.

from libc.stdint cimport INT32_MAX, INT32_MIN

cdef extern from * nogil:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define tsdistill_prefetch(address) __builtin_prefetch((const void*)(address))
    #else
    #define tsdistill_prefetch(address) ((void)(address))
    #endif
    """
    void prefetch "tsdistill_prefetch"(size_t address)

cdef enum:
    SLAB = 128  # samples that are searched at once
    CACHE_LINE = 64
    PAGE = 4096


cdef inline void read_ahead(const void* place, size_t n_bytes) noexcept nogil:
    """Ask for the bytes a page further on, which need not exist.

    A loop that pauses between its slabs cannot leave that to the CPU.
    """
    cdef size_t line
    for line in range(n_bytes // CACHE_LINE):
        prefetch(<size_t>place + PAGE + line * CACHE_LINE)


cdef inline const stored* read_slab(
    const Samples* samples, Py_ssize_t start, Py_ssize_t count, stored* spare
) noexcept nogil:
    """`count` samples side by side: in place if they lie so, and otherwise in `spare`."""
    cdef const char* source = samples.data + start * samples.stride
    expect(0 <= start and 0 < count <= samples.n - start)
    if samples.stride == sizeof(stored):
        return <const stored*>source
    gather_slab(source, samples.stride, count, spare)
    return spare


cdef void gather_slab(
    const char* source, Py_ssize_t stride, Py_ssize_t count, stored* target
) noexcept nogil:
    cdef Py_ssize_t i
    expect(count <= SLAB)
    count = min(count, SLAB)  # or gcc, which cannot see that, warns of an overflow
    if stride == 2 * sizeof(stored):  # a column of pairs, the commonest view
        for i in range(count):
            target[i] = (<const stored*>source)[2 * i]
    else:
        for i in range(count):
            target[i] = (<const stored*>(source + i * stride))[0]


cdef inline bint is_nan_value(stored value) noexcept nogil:
    if stored is double or stored is float:
        return value != value
    else:
        return False


cdef inline int32_t single_in_order(int32_t bits) noexcept nogil:
    """`in_order` for the bits of a float32."""
    return bits ^ <int32_t>(<uint32_t>(bits >> 31) >> 1)


cdef struct Ranks:
    # The least and the greatest of some values, as integers in the values' order. Floats rank by
    # their bits, with NaN beyond the infinities. Of no values, the least is above the greatest.
    int64_t low
    int64_t high


cdef inline Ranks rank_slab(
    const stored* values, Py_ssize_t count, bint skips_nan
) noexcept nogil:
    """Each dtype is compared at its own width. The two zeros get one rank, since they are equal."""
    cdef Py_ssize_t half = (count + 1) >> 1, i
    cdef bint is_skipped
    cdef int64_t rank, low = INT64_MAX, high = INT64_MIN
    cdef int32_t single, single_low = INT32_MAX, single_high = INT32_MIN
    cdef stored least = values[0], greatest = values[0], early, late
    if stored is double:
        for i in range(count):
            rank, is_skipped = in_order(bits_of(values[i])), skips_nan & is_nan_value(values[i])
            low = min(low, pick(is_skipped, INT64_MAX, rank))
            high = max(high, pick(is_skipped, INT64_MIN, rank))
    elif stored is float:
        for i in range(count):
            memcpy(&single, &values[i], sizeof(float))
            single, is_skipped = single_in_order(single), skips_nan & is_nan_value(values[i])
            single_low = min(single_low, single ^ ((single ^ INT32_MAX) & -is_skipped))
            single_high = max(single_high, single ^ ((single ^ INT32_MIN) & -is_skipped))
        low, high = single_low, single_high
    else:
        for i in range(half):  # in two halves, so that no comparison waits for the last
            early, late = values[i], values[count - half + i]
            least, greatest = min(least, min(early, late)), max(greatest, max(early, late))
        low, high = <int64_t>least, <int64_t>greatest
    if stored is double or stored is float:
        return Ranks(low + (low == -1), high + (high == -1))
    elif stored is uint64_t:
        return Ranks(low ^ INT64_MIN, high ^ INT64_MIN)
    else:
        return Ranks(low, high)


cdef inline void value_ranked(int64_t rank, stored* value) noexcept nogil:
    cdef int32_t single = single_in_order(<int32_t>rank)
    if stored is double:
        value[0] = from_bits(in_order(rank))
    elif stored is float:
        memcpy(value, &single, sizeof(float))
    elif stored is uint64_t:
        value[0] = <uint64_t>(rank ^ INT64_MIN)
    else:
        value[0] = <stored>rank


cdef inline bint unrank(Ranks ranks, stored* pair) noexcept nogil:
    """Write the two values, which are NaN if there are none. Return whether they are finite."""
    value_ranked(ranks.low, pair)
    value_ranked(ranks.high, pair + 1)
    return is_finite_range(pair[0], pair[1])


cdef inline bint is_finite_range(stored low, stored high) noexcept nogil:
    if stored is double:
        return low >= -LARGEST and high <= LARGEST
    elif stored is float:
        return low >= -FLT_MAX and high <= FLT_MAX
    else:
        return True


cdef inline Py_ssize_t place_in_slab(
    const stored* values, Py_ssize_t count, stored wanted
) noexcept nogil:
    """The first place of a value, or the last place if it is absent. Narrow counts are quickest."""
    cdef int16_t after = 0, remaining = <int16_t>count
    cdef Py_ssize_t i
    for i in range(count):
        remaining -= 1
        after = max(after, <int16_t>(remaining & -<int16_t>(values[i] == wanted)))
    return count - 1 - after


cpdef inline Py_ssize_t count_slabs(Py_ssize_t n_samples) noexcept nogil:
    return (n_samples + SLAB - 1) // SLAB
