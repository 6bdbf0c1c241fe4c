# Pooled features: statistics of each filter's output, gathered without ever storing that output.
#
# A complex filter s = p * s + x with a real input has two real degrees of freedom. With
#
#     low' = low + band,    band' = (2 Re p - 1) * band + (x - |1 - p|^2 * low)
#
# we have s = band + (1 - conj p) * low. This takes five operations in place of seven, and stays
# accurate in float32 for slow poles. `wave` = band + tilt * low is s seen at another phase.
#
# GROUP filters run side by side, one in each lane. Every `stride` steps they take a *look*: wave,
# band and low are compared with their thresholds, and the answers shifted into three words of bits.
# Only after WORD looks are the words combined and their bits counted, so that a further statistic
# costs half an operation per look.

cdef enum:
    GROUP = 16
    WORD = 32
    LONGEST_STRIDE = 2
    N_COUNTS = 7
    N_STATISTICS = 8  # the counts, then the peak


cdef struct Lanes:
    # The layout that rpfb/pooling.py packs.
    float[GROUP] damping  # 2 Re p - 1
    float[GROUP] stiffness  # |1 - p|^2
    float[GROUP] tilt
    float[GROUP] reach
    float[GROUP] wave_threshold
    float[GROUP] band_threshold
    float[GROUP] low_threshold
    float[GROUP] window_start  # as shares of the series' length
    float[GROUP] window_stop


cdef struct Tally:
    # What a group carries from one word of a series to the next.
    float[GROUP] band
    float[GROUP] low
    float[GROUP] peak
    uint32_t[GROUP] wave_bits  # the latest look is the lowest bit
    uint32_t[GROUP] low_bits
    int32_t[GROUP] window_start
    int32_t[GROUP] window_stop
    int32_t[N_COUNTS][GROUP] counts


cdef struct LaneDrive:
    float[GROUP] of_lane


ctypedef fused drive_step:
    float  # all lanes have one source
    LaneDrive


cdef inline void pooled_step(
    const Lanes* lanes, Py_ssize_t k, float* band, float* low, const drive_step* drive
) noexcept nogil:
    cdef float sample, moved = low[0] + band[0]
    if drive_step is float:
        sample = drive[0]
    else:
        sample = drive.of_lane[k]
    band[0] = lanes.damping[k] * band[0] + (sample - lanes.stiffness[k] * low[0])
    low[0] = moved


cdef inline float unless_faded(float state) noexcept nogil:
    """Silence would otherwise leave a state among the subnormal numbers, which are slow."""
    return 0 if fabsf(state) < <float>1e-20 else state


cdef inline int32_t count_bits(uint32_t word) noexcept nogil:
    """Sum pairs, nibbles and bytes. This vectorises; the form that ends in a product does not,
    because compilers turn it into the scalar instruction."""
    word -= (word >> 1) & 0x55555555U
    word = (word & 0x33333333U) + ((word >> 2) & 0x33333333U)
    word = (word + (word >> 4)) & 0x0F0F0F0FU
    word += word >> 8
    return (word + (word >> 16)) & 0x3FU


cdef inline uint32_t lowest_bits(int32_t count) noexcept nogil:
    """A mask of `count` bits, for any count: none below 0 and all above WORD."""
    return (0xFFFFFFFFU if count >= WORD else 0U) | ((1U << min(max(count, 0), WORD - 1)) - 1U)


cdef void advance_word(
    const Lanes* lanes, Tally* tally, const drive_step* drive, bint skips,
    int32_t first_look, int32_t n_looks,
) noexcept nogil:
    """Take at most WORD looks. If it `skips`, each is followed by a step that goes unseen."""
    cdef float[GROUP] band, low, peak
    cdef uint32_t[GROUP] wave_bits, band_bits, low_bits, window
    cdef uint32_t paired = lowest_bits(n_looks - 1)  # looks that follow one in this word
    cdef uint32_t border = paired + 1 if first_look else 0  # the look that follows the last word
    cdef uint32_t wave_before, low_before
    cdef int32_t stop = first_look + n_looks
    cdef Py_ssize_t k
    cdef float wave
    for k in range(GROUP):
        band[k] = tally.band[k]
        low[k] = tally.low[k]
        peak[k] = tally.peak[k]
        wave_bits[k] = band_bits[k] = low_bits[k] = 0

    for _ in range(n_looks):
        for k in range(GROUP):
            pooled_step(lanes, k, &band[k], &low[k], drive)
            wave = band[k] + lanes.tilt[k] * low[k]
            peak[k] = peak[k] if peak[k] > wave else wave
            wave_bits[k] = 2 * wave_bits[k] + (wave < lanes.wave_threshold[k])
            band_bits[k] = 2 * band_bits[k] + (band[k] < lanes.band_threshold[k])
            low_bits[k] = 2 * low_bits[k] + (low[k] < lanes.low_threshold[k])
        if skips:
            for k in range(GROUP):
                pooled_step(lanes, k, &band[k], &low[k], drive + 1)
        drive += 1 + skips

    for k in range(GROUP):  # apart, since SSE2 cannot shift each lane by its own count
        window[k] = lowest_bits(stop - tally.window_start[k])
        window[k] ^= lowest_bits(stop - tally.window_stop[k])
    for k in range(GROUP):
        wave_before = (wave_bits[k] >> 1) | (border & (0U - (tally.wave_bits[k] & 1U)))
        low_before = (low_bits[k] >> 1) | (border & (0U - (tally.low_bits[k] & 1U)))
        tally.counts[0][k] += count_bits(wave_bits[k])
        tally.counts[1][k] += count_bits(band_bits[k])
        tally.counts[2][k] += count_bits(wave_bits[k] & band_bits[k])
        tally.counts[3][k] += count_bits(band_bits[k] & low_bits[k])
        tally.counts[4][k] += count_bits((wave_bits[k] ^ wave_before) & (paired | border))
        tally.counts[5][k] += count_bits((low_bits[k] ^ low_before) & (paired | border))
        tally.counts[6][k] += count_bits(low_bits[k] & window[k])
        tally.band[k] = unless_faded(band[k])
        tally.low[k] = unless_faded(low[k])
        tally.peak[k] = peak[k]
        tally.wave_bits[k] = wave_bits[k]
        tally.low_bits[k] = low_bits[k]


cdef struct Blend:
    # A group's distinct sources. Each has a weight of 1 in the lanes that it drives, 0 elsewhere.
    float[GROUP][GROUP] weights
    Py_ssize_t[GROUP] offsets  # into the drives of all sources
    Py_ssize_t n_sources


cdef void plan_blend(const int32_t* lane_sources, Blend* blend) noexcept nogil:
    cdef Py_ssize_t first, k
    blend.n_sources = 0
    for first in range(GROUP):
        if first == 0 or lane_sources[first] != lane_sources[first - 1]:
            blend.offsets[blend.n_sources] = <Py_ssize_t>lane_sources[first] * STRETCH
            for k in range(GROUP):
                blend.weights[blend.n_sources][k] = lane_sources[k] == lane_sources[first]
            blend.n_sources += 1


cdef void blend_drives(
    const Blend* blend, const float* drives, Py_ssize_t n_steps, LaneDrive* blended
) noexcept nogil:
    """Give each lane the steps of its own source, in a group that has two or more."""
    cdef float[GROUP] step
    cdef float sample, other
    cdef Py_ssize_t i, t, k
    for t in range(n_steps):
        sample, other = drives[blend.offsets[0] + t], drives[blend.offsets[1] + t]
        for k in range(GROUP):
            step[k] = blend.weights[0][k] * sample + blend.weights[1][k] * other
        for i in range(2, blend.n_sources):
            sample = drives[blend.offsets[i] + t]
            for k in range(GROUP):
                step[k] += blend.weights[i][k] * sample
        for k in range(GROUP):
            blended[t].of_lane[k] = step[k]


cdef void advance_stretch(
    const Lanes* lanes, Tally* tally, const int32_t* lane_sources, const float* drives,
    int32_t stride, int32_t first_look, int32_t n_looks,
) noexcept nogil:
    """Take the looks of at most STRETCH steps. `drives` holds those steps of every source."""
    cdef LaneDrive[WORD * LONGEST_STRIDE] blended
    cdef Blend blend
    cdef bint is_mixed = lane_sources[0] != lane_sources[GROUP - 1]
    cdef int32_t count
    if is_mixed:
        plan_blend(lane_sources, &blend)
    else:
        drives += <Py_ssize_t>lane_sources[0] * STRETCH
    while n_looks > 0:
        count = min(WORD, n_looks)
        if is_mixed:
            blend_drives(&blend, drives, count * stride, blended)
            advance_word(lanes, tally, <const LaneDrive*>blended, stride > 1, first_look, count)
        else:
            advance_word(lanes, tally, drives, stride > 1, first_look, count)
        drives += count * stride
        first_look += count
        n_looks -= count


cdef void begin_tally(const Lanes* lanes, Tally* tally, float n_looks) noexcept nogil:
    cdef Py_ssize_t k
    memset(tally, 0, sizeof(Tally))
    for k in range(GROUP):
        tally.peak[k] = -INFINITY
        tally.window_start[k] = <int32_t>(lanes.window_start[k] * n_looks + <float>0.5)
        tally.window_stop[k] = <int32_t>(lanes.window_stop[k] * n_looks + <float>0.5)


cdef void write_features(
    const Lanes* lanes, const Tally* tally, const int32_t* lane_filters, float n_looks, real* row
) noexcept nogil:
    cdef float[N_STATISTICS][GROUP] features
    cdef float share = 1 / n_looks
    cdef Py_ssize_t i, k
    for i in range(N_COUNTS):
        for k in range(GROUP):
            features[i][k] = sqrtf(<float>tally.counts[i][k] * share)
    for k in range(GROUP):
        features[N_COUNTS][k] = tally.peak[k] / (lanes.reach[k] + fabsf(tally.peak[k]))
    for k in range(GROUP):
        for i in range(N_STATISTICS):
            row[<Py_ssize_t>lane_filters[k] * N_STATISTICS + i] = features[i][k]


@cython.final
cdef class Pool:
    """Filters packed into groups, with each lane's source and the filter that it stands for.

    Within a group, the lanes of one source are adjacent. Spare lanes repeat the last filter.
    """

    cdef Sources sources
    cdef Py_ssize_t n_groups, n_filters
    cdef int32_t stride
    cdef const float[:, :, ::1] lanes
    cdef const int32_t[:, ::1] lane_sources
    cdef const int32_t[:, ::1] lane_filters

    def __cinit__(self, Sources sources not None, stride, lanes, lane_sources, lane_filters):
        self.sources, self.stride = sources, stride
        self.lanes, self.lane_sources, self.lane_filters = lanes, lane_sources, lane_filters
        self.n_groups, self.n_filters = len(lanes), lane_filters.max() + 1
        if not (
            lanes.nbytes == self.n_groups * sizeof(Lanes)
            and lane_sources.shape == lane_filters.shape == (self.n_groups, GROUP)
            and 0 <= lane_sources.min() <= lane_sources.max() < sources.n_sources
            and 0 <= lane_filters.min()
            and 1 <= stride <= LONGEST_STRIDE
        ):
            raise ValueError("the packed filters do not fit one another or their sources")

    cdef inline const Lanes* group(self, Py_ssize_t index) noexcept nogil:
        return <const Lanes*>&self.lanes[index, 0, 0]

    cdef int pool_case(
        self, const Case* case, Tally* tallies, float* drives, char* row, Dtype dtype,
        Py_ssize_t* work,
    ) except -1 nogil:
        cdef int32_t n_steps = <int32_t>case.first_channel.n, start = 0, count
        cdef int32_t n_looks = (n_steps + self.stride - 1) // self.stride, first_look, n_new_looks
        cdef const int32_t* lane_filters
        cdef Py_ssize_t source, i
        for i in range(self.n_groups):
            begin_tally(self.group(i), tallies + i, n_looks)
        while start < n_steps:
            count = min(STRETCH, n_steps - start)
            first_look, n_new_looks = start // self.stride, (count + self.stride - 1) // self.stride
            for source in range(self.sources.n_sources):
                self.sources.fill(source, case, start, count, drives + source * STRETCH)
                poll_interrupt(work, count + self.sources.n_channels)
            for i in range(self.n_groups):
                advance_stretch(
                    self.group(i), tallies + i, &self.lane_sources[i, 0], drives,
                    self.stride, first_look, n_new_looks,
                )
                poll_interrupt(work, 4 * count + 100)
            start += count
        for i in range(self.n_groups):
            lane_filters = &self.lane_filters[i, 0]
            if dtype == FLOAT32:
                write_features(self.group(i), tallies + i, lane_filters, n_looks, <float*>row)
            else:
                write_features(self.group(i), tallies + i, lane_filters, n_looks, <double*>row)
        return 0

    def transform(self, stacks, out):
        """Fill a row of `out` for each case of each (cases, channels, time) array in `stacks`."""
        cdef View out_view = view_of(out, 2, True), stack
        cdef Samples rows = out_view.along(0), cases
        cdef Py_ssize_t work = 0, i
        cdef Py_ssize_t n_tally_bytes = self.n_groups * sizeof(Tally)
        cdef Py_ssize_t n_drive_bytes = self.sources.n_sources * STRETCH * sizeof(float)
        cdef Scratch scratch = Scratch(NULL, 0)
        cdef char* memory
        cdef Case case
        if (
            out_view.dtype > FLOAT32 or out_view.along(1).stride != out_view.buffer.itemsize
            or out_view.along(1).n != self.n_filters * N_STATISTICS
        ):
            raise ValueError("out does not have the type, shape or layout of the result")
        try:
            memory = <char*>cache_aligned(reserve(&scratch, n_tally_bytes + n_drive_bytes + 64))
            memset(memory + n_tally_bytes, 0, n_drive_bytes)  # an unseen step may pass the end
            for array in stacks:
                stack = view_of(array, 3)
                cases, case = stack.along(0), self.first_case(stack)
                if cases.n > rows.n:
                    raise ValueError("out has fewer rows than there are cases")
                with nogil:
                    for i in range(cases.n):
                        case.first_channel.data = cases.data + i * cases.stride
                        self.pool_case(
                            &case, <Tally*>memory, <float*>(memory + n_tally_bytes),
                            rows.data, rows.dtype, &work,
                        )
                        rows = part_of(rows, 1, rows.n)
        finally:
            free(scratch.data)

    cdef Case first_case(self, View view) except *:
        """The first case of an array whose last two axes are channels and time."""
        cdef Samples channels = view.along(view.buffer.ndim - 2)
        cdef Samples steps = view.along(view.buffer.ndim - 1)
        if channels.n != self.sources.n_channels or not 0 < steps.n <= 1 << 30:
            raise ValueError("a case has the wrong number of channels or of steps")
        return Case(steps, channels.stride)

    cdef int probe_lane(
        self, Py_ssize_t i, Py_ssize_t k, const Case* case, Py_ssize_t start, Py_ssize_t stop,
        float* found, Py_ssize_t* work,
    ) except -1 nogil:
        cdef const Lanes* lanes = self.group(i)
        cdef float[STRETCH] drive
        cdef float band = 0, low = 0, wave = 0, reach = 0
        cdef Py_ssize_t count, t
        while start < stop:
            count = min(STRETCH, stop - start)
            self.sources.fill(self.lane_sources[i, k], case, start, count, drive)
            for t in range(count):
                pooled_step(lanes, k, &band, &low, <const float*>drive + t)
                wave = band + lanes.tilt[k] * low
                reach = max(reach, fabsf(wave))
            band, low = unless_faded(band), unless_faded(low)
            start += count
            poll_interrupt(work, 4 * count)
        found[0], found[1], found[2], found[3] = wave, band, low, reach
        return 0

    def probe(self, cases, const int64_t[:, :] spans, float[:, ::1] found):
        """Run each filter from rest over its own (case, start, stop) in `spans`.

        Its row of `found` gets the last wave, band and low, and the wave's greatest magnitude.
        """
        cdef Py_ssize_t work = 0, lane, i, k, index
        cdef View view
        cdef Case case
        if not (
            spans.shape[0] == found.shape[0] == self.n_filters
            and spans.shape[1] == 3 and found.shape[1] == 4
        ):
            raise ValueError("spans and found must have a row for each filter")
        for lane in range(self.n_filters):
            i, k = lane // GROUP, lane % GROUP
            index = self.lane_filters[i, k]
            view = view_of(cases[spans[index, 0]], 2)
            case = self.first_case(view)
            if not 0 <= spans[index, 1] <= spans[index, 2] <= case.first_channel.n:
                raise ValueError("a span lies outside its series")
            with nogil:
                self.probe_lane(
                    i, k, &case, spans[index, 1], spans[index, 2], &found[index, 0], &work
                )
