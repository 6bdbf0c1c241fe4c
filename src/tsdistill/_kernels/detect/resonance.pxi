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


cdef struct Hearing:
    double[N_RESONATORS] gains  # which give a healthy state the mean square 1
    double[N_RESONATORS] peaks  # the greatest healthy magnitudes
    double[N_RESONANCE_SYMPTOMS] usual
    double[N_RESONANCE_SYMPTOMS] inverse_tolerances  # 0 for a symptom that is not used


cdef struct Ringing:
    Reading reading
    double[N_RESONATORS] re
    double[N_RESONATORS] im
    double[N_RESONATORS] doubts  # bounds on the errors that earlier gaps have left in the states
    double[N_RESONANCE_SYMPTOMS] symptoms


cdef struct Rung:
    # One step of every resonator.
    float[2 * N_RESONATORS] parts
    float[N_RESONATORS] magnitudes
    float[N_RESONATORS] doubts


cdef inline void drive_resonators(
    Ringing* ringing, const Tuning* tuning, const Hearing* hearing, const ChannelScale* scale,
    double sample, Rung* rung,
) noexcept nogil:
    cdef bint starts_afresh = ringing.reading.patience == 0
    cdef double last_error = ringing.reading.error + RESTING
    cdef double step = take_reading(&ringing.reading, scale, sample) + RESTING
    cdef double error = ringing.reading.error, re, im, magnitude, gain, doubt
    cdef Py_ssize_t k
    if starts_afresh:
        last_error = RESTING
        for k in range(N_RESONATORS):
            ringing.re[k] = ringing.im[k] = ringing.symptoms[k] = 0
            ringing.doubts[k] = hearing.peaks[k] / tuning.radius[k]
    for k in range(N_RESONATORS):
        gain = hearing.gains[k]
        re = tuning.pole_re[k] * ringing.re[k] + (gain * step - tuning.pole_im[k] * ringing.im[k])
        im = tuning.pole_re[k] * ringing.im[k] + tuning.pole_im[k] * ringing.re[k]
        doubt = tuning.radius[k] * ringing.doubts[k] + tuning.leak[k] * gain * last_error
        ringing.re[k], ringing.im[k], ringing.doubts[k] = re, im, doubt
        magnitude, doubt = sqrt(re * re + im * im), doubt + gain * error
        ringing.symptoms[k] = moved_toward(
            ringing.symptoms[k], larger(magnitude - doubt, 0), tuning.rates[k]
        )
        rung.parts[2 * k], rung.parts[2 * k + 1] = <float>re, <float>im
        rung.magnitudes[k], rung.doubts[k] = <float>magnitude, <float>doubt


cdef inline double worst_tone(const Ringing* ringing, const Hearing* hearing) noexcept nogil:
    """Neighbouring resonators hear the same tone, so these do not add up."""
    cdef int64_t worst = 0
    cdef Py_ssize_t k
    for k in range(N_RESONATORS):
        worst = max(worst, bits_of(severity_to_the_fourth(
            ringing.symptoms[k], hearing.usual[k], hearing.inverse_tolerances[k]
        )))
    return from_bits(worst)


cdef inline double joint_doubt(const float* doubts, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(count):
        total += <double>doubts[k] * doubts[k]
    return sqrt(total)


cdef void measure_band(
    const MemoryTile* tiles, const Tuning* tuning, Py_ssize_t band,
    const Rung* rungs, Py_ssize_t first, Py_ssize_t count, double* novelties,
) noexcept nogil:
    """Write the novelties of the steps ``first:count:stride``, and up to three spare ones."""
    cdef const float* queries[N_QUERIES]
    cdef double[N_QUERIES] doubts
    cdef const Rung* rung
    cdef Py_ssize_t stride = <Py_ssize_t>tuning.strides[band], q
    while first < count:
        for q in range(N_QUERIES):
            rung = rungs + min(first + q * stride, count - 1)
            if band == N_BANDS - 1:
                queries[q] = <const float*>rung.magnitudes
                doubts[q] = joint_doubt(rung.doubts, BAND_SIZE)
            else:
                queries[q] = rung.parts + 2 * band * BAND_SHIFT
                doubts[q] = joint_doubt(rung.doubts + band * BAND_SHIFT, BAND_SIZE // 2)
        measure_novelties(
            tiles, TILES_PER_BAND, queries, doubts, tuning.quiet_norms[band], novelties
        )
        first += N_QUERIES * stride
        novelties += N_QUERIES


@cython.final
cdef class Listener:
    """The resonators, and for each channel its `Hearing` and the tiles of its memories."""

    cdef Tuning tuning
    cdef const double[:, ::1] scales
    cdef const double[:, ::1] hearings
    cdef const float[:, ::1] tiles
    cdef Py_ssize_t n_channels
    cdef readonly Py_ssize_t state_size

    def __cinit__(self, dict tuning, scales, hearings, tiles):
        self.tuning, self.scales, self.hearings, self.tiles = tuning, scales, hearings, tiles
        self.n_channels = n = len(scales)
        if not (
            scales.shape == (n, sizeof(ChannelScale) // sizeof(double))
            and hearings.shape == (n, sizeof(Hearing) // sizeof(double))
            and tiles.shape == (n, N_BANDS * TILES_PER_BAND * sizeof(MemoryTile) // sizeof(float))
            and min(tuning["strides"]) >= 1
        ):
            raise ValueError("the parts of the resonators do not fit one another")
        self.state_size = self.n_channels * (sizeof(Ringing) // sizeof(double))

    def run(self, y, int64_t n_earlier, state, severities, tallies=None):
        """Raise `severities` to the fourth power of each step's worst channel.

        y is (channels, time), and follows `n_earlier` steps. `state`, at first zeros, is advanced,
        and so are the `tallies` of each channel's tones and shapes.
        """
        cdef View y_view = view_of(y, 2), state_view = view_of(state, 1, True)
        cdef View out_view = view_of(severities, 1, True)
        cdef View tally_view = None if tallies is None else view_of(tallies, 1, True)
        cdef Samples column = y_view.along(0), series = y_view.along(1)
        cdef Ringing* ringings = <Ringing*>doubles_in(state_view, self.state_size)
        cdef double* out = doubles_in(out_view, series.n)
        cdef SymptomTally* own_tallies = <SymptomTally*>doubles_in(
            tally_view, 2 * self.n_channels * N_RESONANCE_SYMPTOMS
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
                    self.listen(
                        channel, read(&series, start, count, spare), count, n_earlier + start,
                        ringings + channel, out + start, own_tallies,
                    )
                    start += count
                    poll_interrupt(&work, 200 * count)
                if own_tallies:
                    own_tallies += N_RESONANCE_SYMPTOMS

    cdef void listen(
        self, Py_ssize_t channel, const double* samples, Py_ssize_t count, int64_t n_earlier,
        Ringing* state, double* out, SymptomTally* tallies,
    ) noexcept nogil:
        cdef const ChannelScale* scale = <const ChannelScale*>&self.scales[channel, 0]
        cdef const MemoryTile* tiles = <const MemoryTile*>&self.tiles[channel, 0]
        # Local copies, which a compiler knows not to overlap.
        cdef Hearing hearing = (<const Hearing*>&self.hearings[channel, 0])[0]
        cdef Tuning tuning = self.tuning
        cdef Ringing ringing = state[0]
        cdef Rung[RESONANCE_BLOCK] rungs
        cdef double[RESONANCE_BLOCK] novelties, sums
        cdef Py_ssize_t band, stride, due, n_used, k, t
        cdef double held
        expect(count <= RESONANCE_BLOCK)
        for t in range(count):
            drive_resonators(&ringing, &tuning, &hearing, scale, samples[t], rungs + t)
            sums[t] = worst_tone(&ringing, &hearing)
            if tallies:
                for k in range(N_RESONATORS):
                    tally_symptom(tallies + k, ringing.symptoms[k], 1)
        for band in range(N_BANDS):
            k, stride = N_RESONATORS + band, <Py_ssize_t>tuning.strides[band]
            if hearing.inverse_tolerances[k] == 0:
                continue
            due = stride - 1 - n_earlier % stride
            measure_band(
                tiles + band * TILES_PER_BAND, &self.tuning, band, rungs, due, count, novelties
            )
            n_used = t = 0
            while True:  # a shape is held from one measuring to the next
                held = severity_to_the_fourth(
                    ringing.symptoms[k], hearing.usual[k], hearing.inverse_tolerances[k]
                )
                while t < min(due, count):
                    sums[t] += held
                    t += 1
                if due >= count:
                    break
                ringing.symptoms[k] = moved_toward(
                    ringing.symptoms[k], novelties[n_used], tuning.rates[k]
                )
                if tallies:
                    tally_symptom(tallies + k, ringing.symptoms[k], stride)
                due, n_used = due + stride, n_used + 1
        for t in range(count):
            out[t] = larger(out[t], sums[t])
        state[0] = ringing
