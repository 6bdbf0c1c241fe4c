# Statistics of each filter's output, gathered without ever storing that output.
#
# Every `stride` steps a group of filters takes a *look*: wave and low are compared with their
# thresholds, and the answers shifted into words of bits. Only after WORD looks are the words
# combined and their bits counted, so that a further count costs half an operation per look.

cpdef enum:
    WORD = 32
    LONGEST_STRIDE = 4
    N_STATISTICS = 8

cdef enum:
    MOST_COUNTS = 7


cdef struct Looking:
    int32_t stride  # 1, 2 or 4
    bint is_version_1  # of the format, whose models have other statistics


cdef struct Word:
    # Which of up to WORD looks of one filter meet each condition. The earliest is the highest bit.
    uint32_t wave  # is below its threshold
    uint32_t band
    uint32_t low
    uint32_t delayed_wave
    uint32_t in_window
    uint32_t paired  # there was a look before


cdef struct Tally:
    # What a group carries from one word of a series to the next.
    float[GROUP] band
    float[GROUP] low
    float[GROUP] peak
    uint32_t[GROUP] wave_bits  # of the word before
    uint32_t[GROUP] low_bits
    int32_t[GROUP] window_start  # these five count looks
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


cdef inline uint32_t looks_from(int32_t look) noexcept nogil:
    """The bits of a word's looks from this one on, which may lie before or after the word."""
    cdef int32_t count = WORD - look
    return (0xFFFFFFFFU if count >= WORD else 0U) | ((1U << min(max(count, 0), WORD - 1)) - 1U)


cdef inline uint32_t looks_between(int32_t start, int32_t stop) noexcept nogil:
    return looks_from(start) ^ looks_from(stop)


cdef inline uint32_t delayed(uint32_t word, uint32_t word_before, int32_t delay) noexcept nogil:
    """For each look, the bit of `delay` looks earlier, where 0 < delay < WORD."""
    return (word >> delay) | (word_before << (WORD - delay))


cdef inline uint32_t crossings(uint32_t word, uint32_t word_before) noexcept nogil:
    return word ^ delayed(word, word_before, 1)


cdef inline int32_t looks_in(int32_t n_steps, const Looking* looking) noexcept nogil:
    return (n_steps + looking.stride - 1) >> (looking.stride >> 1)  # no division


cdef void begin_tally(const Lanes* lanes, Tally* tally, int32_t n_looks) noexcept nogil:
    cdef float length = n_looks, last = n_looks - 1, half = 0.5
    cdef Py_ssize_t k
    memset(tally, 0, sizeof(Tally))
    for k in range(GROUP):
        tally.peak[k] = -INFINITY
        tally.window_start[k] = <int32_t>(lanes.window_start[k] * length + half)
        tally.window_stop[k] = <int32_t>(lanes.window_stop[k] * length + half)
        tally.span_start[k] = <int32_t>(lanes.span_first[k] * last + half)
        tally.span_stop[k] = <int32_t>(lanes.span_last[k] * last + half) + 1
        tally.delay[k] = <int32_t>lanes.delay[k]


cdef inline void advance_word(
    const Lanes* lanes, Tally* tally, const drive_step* drive, int32_t stride,
    int32_t first_look, int32_t n_looks, bint is_version_1,
) noexcept nogil:
    """Take at most WORD looks. Each is followed by `stride` - 1 steps that go unseen."""
    cdef float[GROUP] band, low, peak, magnitude, span_magnitude, span_sum
    cdef uint32_t[GROUP] wave_bits, band_bits, low_bits, span_bits, window_bits, delayed_bits
    cdef uint32_t look_bit = 1U << (WORD - 1)
    cdef Word word
    cdef int32_t n_unused = WORD - n_looks
    cdef Py_ssize_t unseen, k
    cdef float wave, in_span
    for k in range(GROUP):  # apart, since SSE2 cannot shift each lane by its own count
        span_bits[k] = looks_between(
            tally.span_start[k] - first_look, tally.span_stop[k] - first_look
        )
        window_bits[k] = looks_between(
            tally.window_start[k] - first_look, tally.window_stop[k] - first_look
        )
    for k in range(GROUP):
        band[k] = tally.band[k]
        low[k] = tally.low[k]
        peak[k] = tally.peak[k]
        magnitude[k] = span_magnitude[k] = span_sum[k] = 0
        wave_bits[k] = band_bits[k] = low_bits[k] = 0

    for _ in range(n_looks):
        for k in range(GROUP):
            pooled_step(lanes, k, &band[k], &low[k], drive)
            wave = band[k] + lanes.tilt[k] * low[k]
            peak[k] = peak[k] if peak[k] > wave else wave
            wave_bits[k] = 2 * wave_bits[k] + (wave < lanes.wave_threshold[k])
            low_bits[k] = 2 * low_bits[k] + (low[k] < lanes.low_threshold[k])
            if is_version_1:
                band_bits[k] = 2 * band_bits[k] + (band[k] < lanes.pivot[k])
            else:
                in_span = 0 if span_bits[k] & look_bit == 0 else wave
                magnitude[k] += fabsf(wave)
                span_magnitude[k] += fabsf(in_span)
                span_sum[k] += in_span
            for unseen in range(1, stride):
                pooled_step(lanes, k, &band[k], &low[k], drive + unseen)
        drive += stride
        look_bit >>= 1

    for k in range(GROUP):  # apart, likewise
        delayed_bits[k] = delayed(wave_bits[k] << n_unused, tally.wave_bits[k], tally.delay[k])
    word.paired = looks_between(first_look == 0, n_looks)
    for k in range(GROUP):
        word.wave = wave_bits[k] << n_unused
        word.band = band_bits[k] << n_unused
        word.low = low_bits[k] << n_unused
        word.delayed_wave, word.in_window = delayed_bits[k], window_bits[k]
        if is_version_1:
            count_events_of_version_1(&word, tally, k)
        else:
            count_events(&word, tally, k)
            tally.magnitude[k] += magnitude[k]
            tally.span_magnitude[k] += span_magnitude[k]
            tally.span_sum[k] += span_sum[k]
        tally.band[k] = unless_faded(band[k])
        tally.low[k] = unless_faded(low[k])
        tally.peak[k] = peak[k]
        tally.wave_bits[k] = word.wave
        tally.low_bits[k] = word.low


cdef void advance_group(
    const Lanes* lanes, Tally* tally, const drive_step* drive, const Looking* looking,
    int32_t start, int32_t n_steps,
) noexcept nogil:
    """Take a group through the steps from `start`, before which lie whole words of looks."""
    cdef int32_t look = looks_in(start, looking), stop = look + looks_in(n_steps, looking), count
    while look < stop:
        count = min(WORD, stop - look)
        # Constants give each case a loop of its own, which stays in vectors.
        if looking.is_version_1 and looking.stride == 1:
            advance_word(lanes, tally, drive, 1, look, count, True)
        elif looking.is_version_1:
            advance_word(lanes, tally, drive, 2, look, count, True)
        elif looking.stride == 1:
            advance_word(lanes, tally, drive, 1, look, count, False)
        elif looking.stride == 2:
            advance_word(lanes, tally, drive, 2, look, count, False)
        else:
            advance_word(lanes, tally, drive, 4, look, count, False)
        drive += count * looking.stride
        look += count
