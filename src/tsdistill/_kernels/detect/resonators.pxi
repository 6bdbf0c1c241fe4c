# Symptoms in the states of resonators that are driven by a channel's steps. A *tone* is one that
# rings louder than in health. A *shape* is a state of a band that is far from every healthy one.
# A band holds the real and imaginary parts of eight neighbouring resonators; but the last, which
# ignores phase, holds the magnitudes of the first sixteen.

cpdef enum:
    N_RESONATORS = 18
    N_BANDS = 7
    BAND_SHIFT = 2  # resonators from the first of a band to the first of the next

cdef enum:
    N_RESONANCE_SYMPTOMS = N_RESONATORS + N_BANDS  # the tones, and then the shapes
    RESONANCE_BLOCK = 136  # steps whose states are held until each band has measured them


cdef struct Tuning:
    double[N_RESONATORS] pole_re
    double[N_RESONATORS] pole_im
    double[N_RESONATORS] radius
    double[N_RESONATORS] leak  # |1 - pole|: what the state keeps of an error in the last value
    double[N_RESONANCE_SYMPTOMS] rates  # of smoothing
    double[N_BANDS] strides  # steps from one measuring of a band to the next
    double[N_BANDS] quiet_norms


cdef struct ResonatorLevels:
    double[N_RESONATORS] gains  # which give a healthy state the mean square 1
    double[N_RESONATORS] peaks  # the greatest healthy magnitudes
    double[N_RESONANCE_SYMPTOMS] usual
    double[N_RESONANCE_SYMPTOMS] inverse_tolerances  # 0 for a symptom that is not used


cdef struct ResonatorState:
    Reading reading
    double[N_RESONATORS] re
    double[N_RESONATORS] im
    double[N_RESONATORS] bounds  # bounds on the errors that earlier gaps have left in the states
    double[N_RESONANCE_SYMPTOMS] symptoms


cdef struct ResonatorOutput:
    # One step of every resonator.
    float[2 * N_RESONATORS] parts
    float[N_RESONATORS] magnitudes
    float[N_RESONATORS] bounds


cdef inline void drive_resonators(
    ResonatorState* own, const Tuning* tuning, const ResonatorLevels* levels, const ChannelScale* scale,
    double sample, ResonatorOutput* output,
) noexcept nogil:
    cdef bint starts_afresh = own.reading.patience == 0
    cdef double last_error = own.reading.error + RESTING
    cdef double step = take_reading(&own.reading, scale, sample) + RESTING
    cdef double error = own.reading.error, re, im, magnitude, gain, bound
    cdef Py_ssize_t k
    if starts_afresh:
        last_error = RESTING
        for k in range(N_RESONATORS):
            own.re[k] = own.im[k] = own.symptoms[k] = 0
            own.bounds[k] = levels.peaks[k] / tuning.radius[k]
    for k in range(N_RESONATORS):
        gain = levels.gains[k]
        re = tuning.pole_re[k] * own.re[k] + (gain * step - tuning.pole_im[k] * own.im[k])
        im = tuning.pole_re[k] * own.im[k] + tuning.pole_im[k] * own.re[k]
        bound = tuning.radius[k] * own.bounds[k] + tuning.leak[k] * gain * last_error
        own.re[k], own.im[k], own.bounds[k] = re, im, bound
        magnitude, bound = sqrt(re * re + im * im), bound + gain * error
        own.symptoms[k] = moved_toward(
            own.symptoms[k], larger(magnitude - bound, 0), tuning.rates[k]
        )
        output.parts[2 * k], output.parts[2 * k + 1] = <float>re, <float>im
        output.magnitudes[k], output.bounds[k] = <float>magnitude, <float>bound


cdef inline double worst_tone(const ResonatorState* own, const ResonatorLevels* levels) noexcept nogil:
    """Neighbouring resonators respond to the same tone, so these do not add up."""
    cdef int64_t worst = 0
    cdef Py_ssize_t k
    for k in range(N_RESONATORS):
        worst = max(worst, bits_of(severity_to_the_fourth(
            own.symptoms[k], levels.usual[k], levels.inverse_tolerances[k]
        )))
    return from_bits(worst)


cdef inline double joint_bound(const float* bounds, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(count):
        total += <double>bounds[k] * bounds[k]
    return sqrt(total)


cdef void measure_band(
    const PrototypeTile* tiles, const Tuning* tuning, Py_ssize_t band,
    const ResonatorOutput* outputs, Py_ssize_t first, Py_ssize_t count, double* novelties,
) noexcept nogil:
    """Write the novelties of the steps ``first:count:stride``, and up to three spare ones."""
    cdef const float* queries[N_QUERIES]
    cdef double[N_QUERIES] bounds
    cdef const ResonatorOutput* output
    cdef Py_ssize_t stride = <Py_ssize_t>tuning.strides[band], q
    while first < count:
        for q in range(N_QUERIES):
            output = outputs + min(first + q * stride, count - 1)
            if band == N_BANDS - 1:
                queries[q] = <const float*>output.magnitudes
                bounds[q] = joint_bound(output.bounds, BAND_SIZE)
            else:
                queries[q] = output.parts + 2 * band * BAND_SHIFT
                bounds[q] = joint_bound(output.bounds + band * BAND_SHIFT, BAND_SIZE // 2)
        measure_novelties(
            tiles, TILES_PER_BAND, queries, bounds, tuning.quiet_norms[band], novelties
        )
        first += N_QUERIES * stride
        novelties += N_QUERIES


@cython.final
cdef class ResonatorBank:
    """The resonators, and for each channel its `ResonatorLevels` and the tiles of its prototypes."""

    cdef Tuning tuning
    cdef const double[:, ::1] scales
    cdef const double[:, ::1] all_levels
    cdef const float[:, ::1] tiles
    cdef Py_ssize_t n_channels
    cdef readonly Py_ssize_t state_size

    def __cinit__(self, dict tuning, scales, all_levels, tiles):
        self.tuning, self.scales, self.all_levels, self.tiles = tuning, scales, all_levels, tiles
        self.n_channels = n = len(scales)
        if not (
            scales.shape == (n, sizeof(ChannelScale) // sizeof(double))
            and all_levels.shape == (n, sizeof(ResonatorLevels) // sizeof(double))
            and tiles.shape == (n, N_BANDS * TILES_PER_BAND * sizeof(PrototypeTile) // sizeof(float))
            and min(tuning["strides"]) >= 1
        ):
            raise ValueError("the parts of the resonators do not fit one another")
        self.state_size = self.n_channels * (sizeof(ResonatorState) // sizeof(double))

    def run(self, y, int64_t n_earlier, state, severities, totals=None):
        """Raise `severities` to the fourth power of each step's worst channel.

        y is (channels, time), and follows `n_earlier` steps. `state`, at first zeros, is advanced,
        and so are the `totals` of each channel's tones and shapes.
        """
        cdef View y_view = view_of(y, 2), state_view = view_of(state, 1, True)
        cdef View out_view = view_of(severities, 1, True)
        cdef View totals_view = None if totals is None else view_of(totals, 1, True)
        cdef Samples column = y_view.along(0), series = y_view.along(1)
        cdef ResonatorState* states = <ResonatorState*>doubles_in(state_view, self.state_size)
        cdef double* out = doubles_in(out_view, series.n)
        cdef SymptomTotals* own_totals = <SymptomTotals*>doubles_in(
            totals_view, 2 * self.n_channels * N_RESONANCE_SYMPTOMS
        )
        cdef double[RESONANCE_BLOCK] spare
        cdef Py_ssize_t work = 0, channel, start, count
        if column.n != self.n_channels or n_earlier < 0:
            raise ValueError("y does not have the resonators' channels, or starts before step 0")
        with nogil:
            for channel in range(self.n_channels):
                series.data = column.data + channel * column.stride
                start = 0
                while start < series.n:
                    count = min(<Py_ssize_t>RESONANCE_BLOCK, series.n - start)
                    self.run_block(
                        channel, read(&series, start, count, spare), count, n_earlier + start,
                        states + channel, out + start, own_totals,
                    )
                    start += count
                    poll_interrupt(&work, 200 * count)
                if own_totals:
                    own_totals += N_RESONANCE_SYMPTOMS

    cdef void run_block(
        self, Py_ssize_t channel, const double* samples, Py_ssize_t count, int64_t n_earlier,
        ResonatorState* state, double* out, SymptomTotals* totals,
    ) noexcept nogil:
        cdef const ChannelScale* scale = <const ChannelScale*>&self.scales[channel, 0]
        cdef const PrototypeTile* tiles = <const PrototypeTile*>&self.tiles[channel, 0]
        # Local copies, which a compiler knows not to overlap.
        cdef ResonatorLevels levels = (<const ResonatorLevels*>&self.all_levels[channel, 0])[0]
        cdef Tuning tuning = self.tuning
        cdef ResonatorState own = state[0]
        cdef ResonatorOutput[RESONANCE_BLOCK] outputs
        cdef double[RESONANCE_BLOCK] novelties, sums
        cdef Py_ssize_t band, stride, due, n_used, k, t
        cdef double held
        expect(count <= RESONANCE_BLOCK)
        for t in range(count):
            drive_resonators(&own, &tuning, &levels, scale, samples[t], outputs + t)
            sums[t] = worst_tone(&own, &levels)
            if totals:
                for k in range(N_RESONATORS):
                    accumulate_symptom(totals + k, own.symptoms[k], 1)
        for band in range(N_BANDS):
            k, stride = N_RESONATORS + band, <Py_ssize_t>tuning.strides[band]
            if levels.inverse_tolerances[k] == 0:
                continue
            due = stride - 1 - n_earlier % stride
            measure_band(
                tiles + band * TILES_PER_BAND, &self.tuning, band, outputs, due, count, novelties
            )
            n_used = t = 0
            while True:  # a shape is held from one measuring to the next
                held = severity_to_the_fourth(
                    own.symptoms[k], levels.usual[k], levels.inverse_tolerances[k]
                )
                while t < min(due, count):
                    sums[t] += held
                    t += 1
                if due >= count:
                    break
                own.symptoms[k] = moved_toward(
                    own.symptoms[k], novelties[n_used], tuning.rates[k]
                )
                if totals:
                    accumulate_symptom(totals + k, own.symptoms[k], stride)
                due, n_used = due + stride, n_used + 1
        for t in range(count):
            out[t] = larger(out[t], sums[t])
        state[0] = own
