# Searching a block of consecutive samples for its extremes, in the samples' own dtype.
#
# A search does so little with each sample that converting it to a double would be most of the
# work. It would also round 64-bit integers.

from libc.stdint cimport INT32_MAX, INT32_MIN

cdef enum:
    SEARCH_BYTES = 1024  # in the longest block
    SEARCH_GRAIN = 32    # samples that the widest vector loop takes at once
    CACHE_LINE = 64
    PAGE = 4096


cdef inline void read_ahead(const void* place, size_t n_bytes) noexcept nogil:
    """Prefetch a page further on, which the CPU fails to do for a loop that pauses."""
    prefetch_bytes(<size_t>place + PAGE, n_bytes)


cdef inline void fetch_ahead(Samples* samples, Py_ssize_t count) noexcept nogil:
    """Prefetch some of the first samples, and drop them."""
    count = min(count, samples.n)
    if 0 < samples.stride <= CACHE_LINE:
        prefetch_bytes(<size_t>samples.data, count * samples.stride)
        samples[0] = part_of(samples[0], count, samples.n)


cdef inline Py_ssize_t half_of_block(Py_ssize_t count) noexcept nogil:
    """The length of two overlapping halves, which loops read side by side to hide their latency.

    It is in whole grains if it can be, since a loop's scalar tail would take most of its time.
    """
    cdef Py_ssize_t half = (count + 1) >> 1
    return half if count < SEARCH_GRAIN else (half + SEARCH_GRAIN - 1) & -SEARCH_GRAIN


cdef inline const stored* read_block(
    const Samples* samples, Py_ssize_t start, Py_ssize_t count, stored* spare
) noexcept nogil:
    """`count` contiguous samples: in place if they lie so, and otherwise in `spare`."""
    cdef const stored* source = <const stored*>(samples.data + start * samples.stride)
    expect(0 <= start and 0 < count <= samples.n - start)
    if samples.stride == sizeof(stored):
        return source
    gather_block(source, samples.stride, count, spare)
    return spare


cdef void gather_block(
    const stored* source, Py_ssize_t stride, Py_ssize_t count, stored* target
) noexcept nogil:
    cdef Py_ssize_t i
    expect(count * sizeof(stored) <= SEARCH_BYTES)
    if stride == 2 * sizeof(stored):  # a column of pairs, the commonest view
        for i in range(count):
            target[i] = source[2 * i]
    else:
        for i in range(count):
            target[i] = (<const stored*>(<const char*>source + i * stride))[0]


cdef inline bint is_gap_value(stored value, double largest) noexcept nogil:
    """Whether a value is NaN, or a float of a magnitude above `largest`."""
    if stored is double or stored is float:
        return not fabs(value) <= largest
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


cdef inline Ranks rank_block(
    const stored* values, Py_ssize_t count, bint skips_gaps, double largest
) noexcept nogil:
    """The least and the greatest value, with or without those that `is_gap_value` picks out.

    Each dtype is compared at its own width. The two zeros get one rank, since they are equal.
    """
    cdef Py_ssize_t half = half_of_block(count), i
    cdef bint is_skipped
    cdef int64_t rank, low = INT64_MAX, high = INT64_MIN
    cdef int32_t single, single_low = INT32_MAX, single_high = INT32_MIN
    cdef stored least = values[0], greatest = values[0], early, late
    if stored is double:
        for i in range(count):
            rank = in_order(bits_of(values[i]))
            is_skipped = skips_gaps & is_gap_value(values[i], largest)
            low = min(low, pick(is_skipped, INT64_MAX, rank))
            high = max(high, pick(is_skipped, INT64_MIN, rank))
    elif stored is float:
        for i in range(count):
            memcpy(&single, &values[i], sizeof(float))
            single = single_in_order(single)
            is_skipped = skips_gaps & is_gap_value(values[i], largest)
            single_low = min(single_low, single ^ ((single ^ INT32_MAX) & -is_skipped))
            single_high = max(single_high, single ^ ((single ^ INT32_MIN) & -is_skipped))
        low, high = single_low, single_high
    else:
        for i in range(half):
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
    if stored is double:
        return pair[0] >= -LARGEST and pair[1] <= LARGEST
    elif stored is float:
        return pair[0] >= -FLT_MAX and pair[1] <= FLT_MAX
    else:
        return True


cdef inline Py_ssize_t place_in_block(
    const stored* values, Py_ssize_t count, stored wanted
) noexcept nogil:
    """The first place of a value, or the last place if it is absent."""
    cdef Py_ssize_t half = half_of_block(count), i
    cdef int16_t after = 0, early = <int16_t>count, late = <int16_t>half  # narrow, to fill a vector
    for i in range(half):
        early, late = early - 1, late - 1
        after = max(after, max(
            <int16_t>(early & -<int16_t>(values[i] == wanted)),
            <int16_t>(late & -<int16_t>(values[count - half + i] == wanted)),
        ))
    return count - 1 - after
