# How far a band's state lies from the healthy ones that are remembered.
#
# The two nearest are found by |m|² - 2 q·m + |q|², in float32. The distance is then measured to the
# chord between them, which stands in for the healthy states that were not kept.

cpdef enum Recall:
    BAND_SIZE = 16  # the real and imaginary parts of eight resonators
    MEMORY_TILE = 64  # memories are stored as (tiles, BAND_SIZE, MEMORY_TILE)
    MOST_MEMORIES = 1024  # a power of two: an index fills the low bits of a key

cdef enum:
    N_QUERIES = 4  # that share one reading of the memories


cdef struct Memories:
    const float* tiles
    const float* squared_norms  # a huge one keeps a memory from being chosen
    Py_ssize_t n


cdef inline uint32_t recall_key(float squared_distance, uint32_t index) noexcept nogil:
    """Keys order as the distances do, and then by index."""
    cdef uint32_t bits
    memcpy(&bits, &squared_distance, sizeof(float))
    return (bits & <uint32_t>(0x7FFFFFFF - (MOST_MEMORIES - 1))) | index


cdef inline uint32_t least_key_from(
    const uint32_t* keys, Py_ssize_t count, uint32_t lowest
) noexcept nogil:
    cdef uint32_t least = <uint32_t>(-1)
    cdef Py_ssize_t i
    for i in range(count):
        least = min(least, <uint32_t>(keys[i] - lowest))  # a lower key wraps around
    return least + lowest


cdef void recall_distances(
    const Memories* memories, const float** queries, double* distances
) noexcept nogil:
    """Measure N_QUERIES states."""
    cdef uint32_t[N_QUERIES][MOST_MEMORIES] keys
    cdef float[BAND_SIZE][N_QUERIES] factors
    cdef float[N_QUERIES] squared_norms, sums
    cdef const float* tile
    cdef uint32_t nearest, second
    cdef Py_ssize_t first, number, q, d
    cdef int m
    expect(memories.n <= MOST_MEMORIES and memories.n % MEMORY_TILE == 0)
    for q in range(N_QUERIES):
        squared_norms[q] = 0
        for d in range(BAND_SIZE):
            factors[d][q] = -2 * queries[q][d]
            squared_norms[q] += queries[q][d] * queries[q][d]
    for number in range(memories.n // MEMORY_TILE):
        first = number * MEMORY_TILE
        tile = memories.tiles + first * BAND_SIZE
        for m in range(MEMORY_TILE):
            for q in range(N_QUERIES):
                sums[q] = memories.squared_norms[first + m] + squared_norms[q]
            for d in range(BAND_SIZE):
                for q in range(N_QUERIES):
                    sums[q] += factors[d][q] * tile[d * MEMORY_TILE + m]
            for q in range(N_QUERIES):
                keys[q][first + m] = recall_key(sums[q], <uint32_t>first + <uint32_t>m)
    for q in range(N_QUERIES):
        nearest = least_key_from(keys[q], memories.n, 0)
        second = least_key_from(keys[q], memories.n, nearest + 1)
        distances[q] = distance_to_memories(
            queries[q], memory_at(memories, nearest), memory_at(memories, second)
        )


cdef inline const float* memory_at(const Memories* memories, uint32_t key) noexcept nogil:
    cdef Py_ssize_t index = key % <uint32_t>MOST_MEMORIES, lane = index % MEMORY_TILE
    expect(index < memories.n)
    return memories.tiles + (index - lane) * BAND_SIZE + lane


cdef inline double distance_to_memories(
    const float* query, const float* nearest, const float* second
) noexcept nogil:
    cdef double offset_squared = 0, chord_squared = RESTING, product = 0, offset, chord, share
    cdef Py_ssize_t d
    for d in range(BAND_SIZE):
        offset = <double>query[d] - nearest[d * MEMORY_TILE]
        chord = <double>second[d * MEMORY_TILE] - nearest[d * MEMORY_TILE]
        offset_squared += offset * offset
        chord_squared += chord * chord
        product += offset * chord
    share = larger(smaller(product / chord_squared, 1), 0)
    return sqrt(larger(offset_squared - share * (2 * product - share * chord_squared), 0))
