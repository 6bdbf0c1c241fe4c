# The eight columns of a pooled filter, as docs/features.md defines them. Models of format
# version 1 have other columns, which they keep.

cdef enum:
    N_COUNTS = 4


cdef inline void count_events(const Word* word, Tally* tally) noexcept nogil:
    cdef uint32_t[GROUP] earlier
    cdef uint32_t low
    cdef Py_ssize_t k
    for k in range(GROUP):  # apart, since SSE2 cannot shift each lane by its own count
        earlier[k] = delayed(word.wave_bits[k], tally.wave_bits[k], tally.delay[k])
    for k in range(GROUP):
        low = word.low_bits[k]
        tally.counts[0][k] += count_bits(word.wave_bits[k])
        tally.counts[1][k] += count_bits(crossings(low, tally.low_bits[k]) & word.paired)
        tally.counts[2][k] += count_bits(low & word.window_bits[k])
        tally.counts[3][k] += count_bits(low & earlier[k])


cdef inline void count_events_of_version_1(const Word* word, Tally* tally) noexcept nogil:
    cdef uint32_t wave, band, low
    cdef Py_ssize_t k
    for k in range(GROUP):
        wave, band, low = word.wave_bits[k], word.band_bits[k], word.low_bits[k]
        tally.counts[0][k] += count_bits(wave)
        tally.counts[1][k] += count_bits(band)
        tally.counts[2][k] += count_bits(wave & band)
        tally.counts[3][k] += count_bits(band & low)
        tally.counts[4][k] += count_bits(crossings(wave, tally.wave_bits[k]) & word.paired)
        tally.counts[5][k] += count_bits(crossings(low, tally.low_bits[k]) & word.paired)
        tally.counts[6][k] += count_bits(low & word.window_bits[k])


cdef inline float saturated(float value, float scale) noexcept nogil:
    return value / (scale + fabsf(value))


cdef void write_features(
    const Lanes* lanes, const Tally* tally, const int32_t* lane_filters, int32_t n_looks,
    bint is_version_1, real* row,
) noexcept nogil:
    cdef float[N_STATISTICS][GROUP] features
    cdef float share = 1 / <float>n_looks, magnitude, span_mean
    cdef Py_ssize_t i, k
    for i in range(MOST_COUNTS if is_version_1 else N_COUNTS):
        for k in range(GROUP):
            features[i][k] = sqrtf(<float>tally.counts[i][k] * share)
    for k in range(GROUP):
        features[7][k] = saturated(tally.peak[k], lanes.reach[k])
    if not is_version_1:
        for k in range(GROUP):
            # The part of the reach keeps a silent filter's rounding errors from being compared.
            magnitude = <float>(tally.magnitude[k] * share) + <float>1e-4 * lanes.reach[k]
            span_mean = <float>(tally.span_sum[k] / (tally.span_stop[k] - tally.span_start[k]))
            features[4][k] = sqrtf(<float>(tally.span_magnitude[k] * share) / magnitude)
            features[5][k] = saturated(span_mean - lanes.pivot[k], lanes.reach[k])
            features[6][k] = saturated(tally.peak[k], 3 * magnitude)
    for k in range(GROUP):
        for i in range(N_STATISTICS):
            row[<Py_ssize_t>lane_filters[k] * N_STATISTICS + i] = features[i][k]
