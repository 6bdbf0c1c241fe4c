# The eight columns of a pooled filter, as docs/features.md defines them. Models of format
# version 1 have other columns, which they keep.

cdef enum:
    N_COUNTS = 4


cdef inline void count_events(const Word* word, Accumulator* totals, Py_ssize_t k) noexcept nogil:
    totals.counts[0][k] += count_bits(word.wave)
    totals.counts[1][k] += count_bits(crossings(word.low, totals.low_bits[k]) & word.paired)
    totals.counts[2][k] += count_bits(word.low & word.in_window)
    totals.counts[3][k] += count_bits(word.low & word.delayed_wave)


cdef inline void count_events_of_version_1(
    const Word* word, Accumulator* totals, Py_ssize_t k
) noexcept nogil:
    totals.counts[0][k] += count_bits(word.wave)
    totals.counts[1][k] += count_bits(word.band)
    totals.counts[2][k] += count_bits(word.wave & word.band)
    totals.counts[3][k] += count_bits(word.band & word.low)
    totals.counts[4][k] += count_bits(crossings(word.wave, totals.wave_bits[k]) & word.paired)
    totals.counts[5][k] += count_bits(crossings(word.low, totals.low_bits[k]) & word.paired)
    totals.counts[6][k] += count_bits(word.low & word.in_window)


cdef inline float saturated(float value, float scale) noexcept nogil:
    return value / (scale + fabsf(value))


cdef inline void finish_pooling(
    const Lanes* lanes, const Accumulator* totals, int32_t n_sampled, bint is_version_1,
    float (*features)[GROUP],
) noexcept nogil:
    cdef float share = 1 / <float>n_sampled, magnitude, span_mean
    cdef Py_ssize_t i, k
    for i in range(GROUP * (MOST_COUNTS if is_version_1 else N_COUNTS)):  # flat, or clang gathers
        (<float*>features)[i] = sqrtf(<float>(<const int32_t*>totals.counts)[i] * share)
    for k in range(GROUP):
        features[7][k] = saturated(totals.peak[k], lanes.reach[k])
    if not is_version_1:
        for k in range(GROUP):
            # The part of the reach keeps a silent filter's rounding errors from being compared.
            magnitude = <float>(totals.magnitude[k] * share) + <float>1e-4 * lanes.reach[k]
            span_mean = <float>(totals.span_sum[k] / (totals.span_stop[k] - totals.span_start[k]))
            features[4][k] = sqrtf(<float>(totals.span_magnitude[k] * share) / magnitude)
            features[5][k] = saturated(span_mean - lanes.pivot[k], lanes.reach[k])
            features[6][k] = saturated(totals.peak[k], 3 * magnitude)


cdef inline void write_columns(
    float (*features)[GROUP], const int32_t* lane_filters, real* row
) noexcept nogil:
    cdef Py_ssize_t i, k
    for k in range(GROUP):
        for i in range(N_STATISTICS):
            row[<Py_ssize_t>lane_filters[k] * N_STATISTICS + i] = features[i][k]
