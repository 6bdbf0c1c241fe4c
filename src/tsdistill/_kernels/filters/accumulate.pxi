# Statistics of each filter's output, gathered without ever storing that output.
#
# Every `stride`-th step is sampled: wave and low are compared with their thresholds, and the
# answers shifted into words of bits. Only after WORD sampled steps are the words combined and their
# bits counted, so that a further count costs half an operation per sampled step.

cpdef enum:
    WORD = 32
    LONGEST_STRIDE = 4
    N_STATISTICS = 8

cdef enum:
    MOST_COUNTS = 7


cdef struct Pooling:
    int32_t stride  # 1, 2 or 4
    bint is_version_1  # of the format, whose models have other statistics


cdef struct Word:
    # Which of up to WORD sampled steps meet each condition. The earliest is the highest bit.
    uint32_t wave  # is below its threshold
    uint32_t band
    uint32_t low
    uint32_t delayed_wave
    uint32_t in_window
    uint32_t paired  # there was a sampled step before


cdef struct Accumulator:
    # What a group carries from one word of a series to the next.
    float[GROUP] band
    float[GROUP] low
    float[GROUP] peak
    uint32_t[GROUP] wave_bits  # of the word before
    uint32_t[GROUP] low_bits
    int32_t[GROUP] window_start  # these five count sampled steps
    int32_t[GROUP] window_stop
    int32_t[GROUP] span_start
    int32_t[GROUP] span_stop
    int32_t[GROUP] delay
    double[GROUP] magnitude  # the sum of |wave|
    double[GROUP] span_magnitude
    double[GROUP] span_sum
    int32_t[MOST_COUNTS][GROUP] counts


cdef inline int32_t count_bits(uint32_t word) noexcept nogil:
    """Sum pairs, nibbles and bytes. This vectorises; the form that ends in a product does not,
    because compilers turn it into the scalar instruction."""
    word -= (word >> 1) & 0x55555555U
    word = (word & 0x33333333U) + ((word >> 2) & 0x33333333U)
    word = (word + (word >> 4)) & 0x0F0F0F0FU
    word += word >> 8
    return (word + (word >> 16)) & 0x3FU


cdef inline uint32_t bits_from(int32_t place) noexcept nogil:
    """The bits of a word from this place on, which may lie before or after the word."""
    cdef int32_t count = WORD - place
    return (0xFFFFFFFFU if count >= WORD else 0U) | ((1U << min(max(count, 0), WORD - 1)) - 1U)


cdef inline uint32_t bits_between(int32_t start, int32_t stop) noexcept nogil:
    return bits_from(start) ^ bits_from(stop)


cdef inline uint32_t delayed(uint32_t word, uint32_t word_before, int32_t delay) noexcept nogil:
    """For each place, the bit `delay` places earlier, where 0 < delay < WORD."""
    return (word >> delay) | (word_before << (WORD - delay))


cdef inline uint32_t crossings(uint32_t word, uint32_t word_before) noexcept nogil:
    return word ^ delayed(word, word_before, 1)


cdef inline int32_t count_sampled(int32_t n_steps, const Pooling* pooling) noexcept nogil:
    return (n_steps + pooling.stride - 1) >> (pooling.stride >> 1)  # no division


cdef void begin_pooling(const Lanes* lanes, Accumulator* totals, int32_t n_sampled) noexcept nogil:
    cdef float length = n_sampled, last = n_sampled - 1, half = 0.5
    cdef Py_ssize_t k
    memset(totals, 0, sizeof(Accumulator))
    for k in range(GROUP):
        totals.peak[k] = -INFINITY
        totals.window_start[k] = <int32_t>(lanes.window_start[k] * length + half)
        totals.window_stop[k] = <int32_t>(lanes.window_stop[k] * length + half)
        totals.span_start[k] = <int32_t>(lanes.span_first[k] * last + half)
        totals.span_stop[k] = <int32_t>(lanes.span_last[k] * last + half) + 1
        totals.delay[k] = <int32_t>lanes.delay[k]


cdef inline void advance_word(
    const Lanes* lanes, Accumulator* totals, const drive_step* drive, int32_t stride,
    int32_t first, int32_t n_sampled, bint is_version_1,
) noexcept nogil:
    """Run at most WORD sampled steps. Each is followed by `stride` - 1 that are not sampled."""
    cdef float[GROUP] band, low, peak, magnitude, span_magnitude, span_sum
    cdef uint32_t[GROUP] wave_bits, band_bits, low_bits, span_bits, window_bits, delayed_bits
    cdef uint32_t bit = 1U << (WORD - 1)
    cdef Word word
    cdef int32_t n_unused = WORD - n_sampled
    cdef Py_ssize_t skipped, k
    cdef float wave, in_span
    for k in range(GROUP):  # apart, since SSE2 cannot shift each lane by its own count
        span_bits[k] = bits_between(
            totals.span_start[k] - first, totals.span_stop[k] - first
        )
        window_bits[k] = bits_between(
            totals.window_start[k] - first, totals.window_stop[k] - first
        )
    for k in range(GROUP):
        band[k] = totals.band[k]
        low[k] = totals.low[k]
        peak[k] = totals.peak[k]
        magnitude[k] = span_magnitude[k] = span_sum[k] = 0
        wave_bits[k] = band_bits[k] = low_bits[k] = 0

    for _ in range(n_sampled):
        for k in range(GROUP):
            pooled_step(lanes, k, &band[k], &low[k], drive)
            wave = band[k] + lanes.tilt[k] * low[k]
            peak[k] = peak[k] if peak[k] > wave else wave
            wave_bits[k] = 2 * wave_bits[k] + (wave < lanes.wave_threshold[k])
            low_bits[k] = 2 * low_bits[k] + (low[k] < lanes.low_threshold[k])
            if is_version_1:
                band_bits[k] = 2 * band_bits[k] + (band[k] < lanes.pivot[k])
            else:
                in_span = 0 if span_bits[k] & bit == 0 else wave
                magnitude[k] += fabsf(wave)
                span_magnitude[k] += fabsf(in_span)
                span_sum[k] += in_span
            for skipped in range(1, stride):
                pooled_step(lanes, k, &band[k], &low[k], drive + skipped)
        drive += stride
        bit >>= 1

    for k in range(GROUP):  # apart, likewise
        delayed_bits[k] = delayed(wave_bits[k] << n_unused, totals.wave_bits[k], totals.delay[k])
    word.paired = bits_between(first == 0, n_sampled)
    for k in range(GROUP):
        word.wave = wave_bits[k] << n_unused
        word.band = band_bits[k] << n_unused
        word.low = low_bits[k] << n_unused
        word.delayed_wave, word.in_window = delayed_bits[k], window_bits[k]
        if is_version_1:
            count_events_of_version_1(&word, totals, k)
        else:
            count_events(&word, totals, k)
            totals.magnitude[k] += magnitude[k]
            totals.span_magnitude[k] += span_magnitude[k]
            totals.span_sum[k] += span_sum[k]
        totals.band[k] = unless_faded(band[k])
        totals.low[k] = unless_faded(low[k])
        totals.peak[k] = peak[k]
        totals.wave_bits[k] = word.wave
        totals.low_bits[k] = word.low


cdef void advance_group(
    const Lanes* lanes, Accumulator* totals, const drive_step* drive, const Pooling* pooling,
    int32_t start, int32_t n_steps,
) noexcept nogil:
    """Take a group through the steps from `start`, before which lie whole words."""
    cdef int32_t place = count_sampled(start, pooling)
    cdef int32_t stop = place + count_sampled(n_steps, pooling), count
    while place < stop:
        count = min(WORD, stop - place)
        # Constants give each case a loop of its own, which stays in vectors.
        if pooling.is_version_1 and pooling.stride == 1:
            advance_word(lanes, totals, drive, 1, place, count, True)
        elif pooling.is_version_1:
            advance_word(lanes, totals, drive, 2, place, count, True)
        elif pooling.stride == 1:
            advance_word(lanes, totals, drive, 1, place, count, False)
        elif pooling.stride == 2:
            advance_word(lanes, totals, drive, 2, place, count, False)
        else:
            advance_word(lanes, totals, drive, 4, place, count, False)
        drive += count * pooling.stride
        place += count
