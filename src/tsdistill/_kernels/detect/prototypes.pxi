# How far a band's state lies from its nearest prototypes, and which healthy states to keep as such.
#
# The two nearest are found by |m|² - 2 q·m + |q|², in float32. The distance is then measured to the
# chord between them, which stands in for the healthy states that were not kept.

cpdef enum:
    BAND_SIZE = 16  # the numbers in a band's state
    N_PROTOTYPES = 512  # a power of two: an index fills the low bits of a key
    PROTOTYPE_TILE = 64
    N_QUERIES = 4  # that share one reading of the prototypes

cdef enum:
    TILES_PER_BAND = N_PROTOTYPES // PROTOTYPE_TILE

cdef double QUIET_NORM = 0.6  # so that a quiet state is not novel for every small difference


cdef struct PrototypeTile:
    float[BAND_SIZE][PROTOTYPE_TILE] states
    float[PROTOTYPE_TILE] squared_norms  # a huge one keeps a prototype from being chosen


cdef inline uint32_t distance_key(
    const PrototypeTile* tile, int lane, const float* factors, float squared_norm, uint32_t index
) noexcept nogil:
    """Keys order as the distances from a query do, and then by index."""
    cdef float squared_distance = tile.squared_norms[lane] + squared_norm
    cdef uint32_t bits
    cdef int d
    for d in range(BAND_SIZE):
        squared_distance += factors[d] * tile.states[d][lane]
    memcpy(&bits, &squared_distance, sizeof(float))
    return (bits & <uint32_t>(0x7FFFFFFF - (N_PROTOTYPES - 1))) | index


cdef inline uint32_t least_key_from(
    const uint32_t* keys, Py_ssize_t count, uint32_t lowest
) noexcept nogil:
    cdef uint32_t least = <uint32_t>(-1)
    cdef Py_ssize_t i
    for i in range(count):
        least = min(least, <uint32_t>(keys[i] - lowest))  # a lower key wraps around
    return least + lowest


cdef void measure_novelties(
    const PrototypeTile* tiles, Py_ssize_t n_tiles, const float** queries, const double* bounds,
    double* novelties,
) noexcept nogil:
    """Of N_QUERIES states: the distance less the bound, over the norm plus QUIET_NORM."""
    cdef uint32_t[N_QUERIES][N_PROTOTYPES] keys
    cdef float[N_QUERIES][BAND_SIZE] factors
    cdef float[N_QUERIES] squared_norms
    cdef const PrototypeTile* tile
    cdef uint32_t index, nearest, second
    cdef Py_ssize_t first, number, q, d
    cdef int m
    cdef double distance
    expect(0 < n_tiles * PROTOTYPE_TILE <= N_PROTOTYPES)
    for q in range(N_QUERIES):
        squared_norms[q] = 0
        for d in range(BAND_SIZE):
            factors[q][d] = -2 * queries[q][d]
            squared_norms[q] += queries[q][d] * queries[q][d]
    for number in range(n_tiles):
        first, tile = number * PROTOTYPE_TILE, tiles + number
        for m in range(PROTOTYPE_TILE):  # clang would vectorise a loop over the queries instead
            index = <uint32_t>first + <uint32_t>m
            keys[0][first + m] = distance_key(tile, m, factors[0], squared_norms[0], index)
            keys[1][first + m] = distance_key(tile, m, factors[1], squared_norms[1], index)
            keys[2][first + m] = distance_key(tile, m, factors[2], squared_norms[2], index)
            keys[3][first + m] = distance_key(tile, m, factors[3], squared_norms[3], index)
    for q in range(N_QUERIES):
        nearest = least_key_from(keys[q], n_tiles * PROTOTYPE_TILE, 0)
        second = least_key_from(keys[q], n_tiles * PROTOTYPE_TILE, nearest + 1)
        distance = distance_to_prototypes(
            queries[q], prototype_at(tiles, nearest), prototype_at(tiles, second)
        )
        novelties[q] = larger(distance - bounds[q], 0) / (sqrt(squared_norms[q]) + QUIET_NORM)


cdef inline const float* prototype_at(const PrototypeTile* tiles, uint32_t key) noexcept nogil:
    cdef Py_ssize_t index = key % <uint32_t>N_PROTOTYPES
    return &tiles[index // PROTOTYPE_TILE].states[0][index % PROTOTYPE_TILE]


cdef inline double distance_to_prototypes(
    const float* query, const float* nearest, const float* second
) noexcept nogil:
    cdef double offset_squared = 0, chord_squared = RESTING, product = 0, offset, chord, share
    cdef Py_ssize_t d
    for d in range(BAND_SIZE):
        offset = <double>query[d] - nearest[d * PROTOTYPE_TILE]
        chord = <double>second[d * PROTOTYPE_TILE] - nearest[d * PROTOTYPE_TILE]
        offset_squared += offset * offset
        chord_squared += chord * chord
        product += offset * chord
    share = larger(smaller(product / chord_squared, 1), 0)
    return sqrt(larger(offset_squared - share * (2 * product - share * chord_squared), 0))


def choose_prototypes(const float[:, :, ::1] candidates, int64_t[::1] winners):
    """Greedy farthest-point sampling of (prototypes, candidates, band size).

    Each of the `winners` is the place in its row of the state least like the earlier winners.
    So a rare healthy state is kept, where a random choice would repeat the common ones.
    """
    cdef PrototypeTile[TILES_PER_BAND] tiles
    cdef PrototypeTile* tile
    cdef const float* queries[N_QUERIES]
    cdef double[N_QUERIES] bounds, novelties
    cdef Py_ssize_t n_candidates = candidates.shape[1], index, lane, group, q, d
    cdef double greatest
    if not (
        candidates.shape[0] == N_PROTOTYPES == winners.shape[0]
        and n_candidates > 0 == n_candidates % N_QUERIES
        and candidates.shape[2] == BAND_SIZE
    ):
        raise ValueError("the candidates do not fit the prototypes")
    with nogil:
        memset(tiles, 0, sizeof(tiles))
        memset(bounds, 0, sizeof(bounds))
        for index in range(N_PROTOTYPES):
            tiles[index // PROTOTYPE_TILE].squared_norms[index % PROTOTYPE_TILE] = FLT_MAX / 2
        for index in range(N_PROTOTYPES):
            greatest, winners[index] = 0, 0
            for group in range(n_candidates // N_QUERIES):
                for q in range(N_QUERIES):
                    queries[q] = &candidates[index, group * N_QUERIES + q, 0]
                measure_novelties(tiles, index // PROTOTYPE_TILE + 1, queries, bounds, novelties)
                for q in range(N_QUERIES):
                    if novelties[q] > greatest:
                        greatest, winners[index] = novelties[q], group * N_QUERIES + q
            tile, lane = tiles + index // PROTOTYPE_TILE, index % PROTOTYPE_TILE
            tile.squared_norms[lane] = 0
            for d in range(BAND_SIZE):
                tile.states[d][lane] = candidates[index, winners[index], d]
                tile.squared_norms[lane] += tile.states[d][lane] * tile.states[d][lane]
