# Symptoms in the states of resonators that are driven by a channel's steps. A *tone* is one that
# rings louder than in healthy data. A *shape* is a state of a band that is far from its prototypes.
# A band holds the real and imaginary parts of eight neighbouring resonators.

cpdef enum:
    N_RESONATORS = 18
    N_BANDS = 6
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


cdef struct ResonatorLevels:
    double[N_RESONATORS] gains  # which give a healthy state the mean square 1
    double[N_RESONATORS] peaks  # the greatest healthy magnitudes
    double[N_RESONANCE_SYMPTOMS] usual
    double[N_RESONANCE_SYMPTOMS] inverse_tolerances  # 0 for a symptom that is not used
    double[N_RESONANCE_SYMPTOMS] limits


cdef struct ResonatorState:
    double age  # steps since the restart
    double last_error
    double[N_RESONATORS] re
    double[N_RESONATORS] im
    double[N_RESONATORS] bounds  # bounds on the errors that earlier gaps have left in the states
    double[N_RESONANCE_SYMPTOMS] symptoms


cdef struct ResonatorOutput:
    # One step of every resonator.
    float[2 * N_RESONATORS] parts
    float[N_RESONATORS] bounds


cdef inline void drive_resonators(
    ResonatorState* own, const Tuning* tuning, const ResonatorLevels* levels,
    const ChannelStep* given, ResonatorOutput* output,
) noexcept nogil:
    cdef double last_error = own.last_error + RESTING, step = given.step + RESTING
    cdef double error = given.error if given.is_missing else 0
    cdef double re, im, magnitude, gain, bound
    cdef Py_ssize_t k
    own.last_error = error
    for k in range(N_RESONATORS):
        gain = levels.gains[k]
        re = tuning.pole_re[k] * own.re[k] + (gain * step - tuning.pole_im[k] * own.im[k])
        im = tuning.pole_re[k] * own.im[k] + tuning.pole_im[k] * own.re[k]
        bound = tuning.radius[k] * own.bounds[k] + tuning.leak[k] * gain * last_error
        own.re[k], own.im[k], own.bounds[k] = re, im, bound
        magnitude, bound = sqrt(re * re + im * im), bound + gain * error
        own.symptoms[k] = moved_toward(
            own.symptoms[k], larger(magnitude - bound, 0), tuning.rates[k], levels.limits[k]
        )
        output.parts[2 * k], output.parts[2 * k + 1] = <float>re, <float>im
        output.bounds[k] = <float>bound


cdef inline double worst_tone(
    const ResonatorState* own, const ResonatorLevels* levels
) noexcept nogil:
    """Neighbouring resonators respond to the same tone, so these do not add up."""
    cdef int64_t worst = 0
    cdef Py_ssize_t k
    for k in range(N_RESONATORS):
        worst = max(worst, bits_of(severity_power(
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
            queries[q] = output.parts + 2 * band * BAND_SHIFT
            bounds[q] = joint_bound(output.bounds + band * BAND_SHIFT, BAND_SIZE // 2)
        measure_novelties(tiles, TILES_PER_BAND, queries, bounds, novelties)
        first += N_QUERIES * stride
        novelties += N_QUERIES


@cython.final
cdef class ResonatorBank:
    """The resonators, and for each channel its `ResonatorLevels` and its prototypes' tiles."""

    cdef Tuning tuning
    cdef const double[:, ::1] levels
    cdef const float[:, ::1] tiles
    cdef Py_ssize_t n_channels
    cdef readonly Py_ssize_t state_size

    def __cinit__(self, dict tuning, levels, tiles):
        self.tuning, self.levels, self.tiles = tuning, levels, tiles
        self.n_channels = n = len(levels)
        if not (
            n > 0
            and levels.shape == (n, sizeof(ResonatorLevels) // sizeof(double))
            and tiles.shape == (n, N_BANDS * TILES_PER_BAND * sizeof(PrototypeTile) // 4)
            and min(tuning["strides"]) >= 1
        ):
            raise ValueError("the parts of the resonators do not fit one another")
        self.state_size = self.n_channels * (sizeof(ResonatorState) // sizeof(double))

    def run(self, state, workspace, totals=None, uint8_t phase=0):
        """Add the tones and shapes to a workspace that `Forecaster.run` has filled.

        `state`, at first zeros, is advanced, and so are the `totals` of each channel's tones and
        shapes. The shapes are measured `phase` steps early.
        """
        cdef View state_view = view_of(state, 1, True), work_view = view_of(workspace, 1, True)
        cdef View totals_view = None if totals is None else view_of(totals, 1, True)
        cdef Py_ssize_t n_channels = self.n_channels, work = 0, channel, start, count
        cdef Py_ssize_t n_steps = len(workspace) // (n_channels * CHANNEL_STEP_SIZE)
        cdef ResonatorState* states = <ResonatorState*>doubles_in(state_view, self.state_size)
        cdef ChannelStep* steps = steps_in(work_view, n_steps * n_channels)
        cdef SymptomTotals* own_totals = <SymptomTotals*>doubles_in(
            totals_view, 2 * n_channels * N_RESONANCE_SYMPTOMS
        )
        with nogil:
            for channel in range(n_channels):
                start = 0
                while start < n_steps and self.levels[channel, 0] > 0:  # a constant has no gain
                    count = self.run_block(
                        channel, steps + start * n_channels + channel,
                        min(<Py_ssize_t>RESONANCE_BLOCK, n_steps - start), phase, states + channel,
                        own_totals,
                    )
                    start += count
                    poll_interrupt(&work, 200 * count)
                if own_totals:
                    own_totals += N_RESONANCE_SYMPTOMS

    cdef Py_ssize_t run_block(
        self, Py_ssize_t channel, ChannelStep* steps, Py_ssize_t count, int64_t phase,
        ResonatorState* state, SymptomTotals* totals,
    ) noexcept nogil:
        """Take up to `count` steps, stopping before a restart, and return how many."""
        cdef const PrototypeTile* tiles = <const PrototypeTile*>&self.tiles[channel, 0]
        # Local copies, which a compiler knows not to overlap.
        cdef ResonatorLevels levels = (<const ResonatorLevels*>&self.levels[channel, 0])[0]
        cdef Tuning tuning = self.tuning
        cdef ResonatorState own = state[0]
        cdef ResonatorOutput[RESONANCE_BLOCK] outputs
        cdef double[RESONANCE_BLOCK] novelties, shapes
        cdef Py_ssize_t n_channels = self.n_channels, band, stride, due, n_used, k, t
        cdef double held
        expect(0 < count <= RESONANCE_BLOCK)
        if steps.restarts:  # from zero, which is wrong by at most a healthy state and the step
            memset(&own, 0, sizeof(own))
            for k in range(N_RESONATORS):
                own.bounds[k] = levels.peaks[k] + levels.gains[k] * fabs(steps.step)
                own.bounds[k] /= tuning.radius[k]
            steps.step = 0
        for t in range(count):
            if t and steps[t * n_channels].restarts:
                count = t
                break
            drive_resonators(&own, &tuning, &levels, steps + t * n_channels, outputs + t)
            steps[t * n_channels].powers[TONE_KIND], shapes[t] = worst_tone(&own, &levels), 0
            if totals:
                for k in range(N_RESONATORS):
                    accumulate_symptom(totals + k, own.symptoms[k], 1)
        phase += <int64_t>smaller(fabs(own.age), 2.0**62)
        for band in range(N_BANDS):
            k, stride = N_RESONATORS + band, <Py_ssize_t>tuning.strides[band]
            if levels.inverse_tolerances[k] == 0:
                continue
            due = stride - 1 - phase % stride
            measure_band(
                tiles + band * TILES_PER_BAND, &self.tuning, band, outputs, due, count, novelties
            )
            n_used = t = 0
            while True:  # a shape is held from one measuring to the next
                held = severity_power(
                    own.symptoms[k], levels.usual[k], levels.inverse_tolerances[k]
                )
                while t < min(due, count):
                    shapes[t] += held
                    t += 1
                if due >= count:
                    break
                own.symptoms[k] = moved_toward(
                    own.symptoms[k], novelties[n_used], tuning.rates[k], levels.limits[k]
                )
                if totals:
                    accumulate_symptom(totals + k, own.symptoms[k], stride)
                due, n_used = due + stride, n_used + 1
        for t in range(count):
            steps[t * n_channels].powers[SHAPE_KIND] = shapes[t]
        own.age += count
        state[0] = own
        return count
