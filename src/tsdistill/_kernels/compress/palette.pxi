# A block's distinct levels. If they are few and uneven, their places take fewer bits than they do.

from libc.stdlib cimport qsort

cdef enum:
    LONGEST_PALETTE = 1 << 15


cdef struct Palette:
    # The distinct levels of a block, and a hash table of their places.
    int64_t* levels
    Py_ssize_t n
    int32_t* table
    int table_bits


cdef inline int32_t* slot_of(const Palette* palette, int64_t level) noexcept nogil:
    """The slot that holds the level's place, or else -1."""
    cdef uint64_t slot = <uint64_t>level * 0x9E3779B97F4A7C15ULL >> (64 - palette.table_bits)
    while palette.table[slot] >= 0 and palette.levels[palette.table[slot]] != level:
        slot = (slot + 1) & ((1 << palette.table_bits) - 1)
    return palette.table + slot


cdef bint collect_levels(
    Palette* palette, const int64_t* levels, Py_ssize_t n, int64_t* places
) noexcept nogil:
    """List the distinct levels, and store each level's place. Give up if they are too many."""
    cdef Py_ssize_t limit = min(3 * n // 4, LONGEST_PALETTE), i
    cdef int32_t* slot
    palette.n, palette.table_bits = 0, n_bits_in(limit) + 1
    memset(palette.table, 255, sizeof(int32_t) << palette.table_bits)
    for i in range(n):
        slot = slot_of(palette, levels[i])
        if slot[0] < 0:
            if palette.n == limit:
                return False
            slot[0], palette.levels[palette.n] = palette.n, levels[i]
            palette.n += 1
        places[i] = slot[0]
    return True


cdef bint has_holes(
    Palette* palette, const int64_t* sample, Py_ssize_t n, int64_t* places
) noexcept nogil:
    """Whether the sample often moves to a level that recurs, but has no neighbour above it."""
    cdef int64_t* arrivals = places + n
    cdef Py_ssize_t n_changes = 0, n_lonely = 0, i
    if not collect_levels(palette, sample, n, places):
        return False
    memset(arrivals, 0, palette.n * sizeof(int64_t))
    for i in range(1, n):
        arrivals[places[i]] += places[i] != places[i - 1]
    for i in range(palette.n):
        n_changes += arrivals[i]
        if arrivals[i] > 1 and slot_of(palette, plus(palette.levels[i], 1))[0] < 0:
            n_lonely += arrivals[i]
    return 32 * n_lonely > n_changes and (palette.n > 3 or 3 * n_lonely > 2 * n_changes)


cdef int compare_levels(const void* a, const void* b) noexcept nogil:
    cdef int64_t first = (<const int64_t*>a)[0], second = (<const int64_t*>b)[0]
    return (first > second) - (first < second)


cdef void sort_palette(
    Palette* palette, int64_t* places, Py_ssize_t n, int64_t* ordered, int64_t* ranks
) noexcept nogil:
    """Put the palette in order, and renumber the places. The last two arrays are spare."""
    cdef Py_ssize_t i
    memcpy(ordered, palette.levels, palette.n * sizeof(int64_t))
    qsort(ordered, palette.n, sizeof(int64_t), compare_levels)
    for i in range(palette.n):
        ranks[slot_of(palette, ordered[i])[0]] = i
    memcpy(palette.levels, ordered, palette.n * sizeof(int64_t))
    for i in range(n):
        places[i] = ranks[places[i]]
