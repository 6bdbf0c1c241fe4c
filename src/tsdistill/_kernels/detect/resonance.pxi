# Symptoms in the states of resonators that are driven by a channel's steps. A *tone* is one that
# rings louder than in health. A *shape* is a state of a band of neighbouring resonators that is
# far from every healthy one.

cpdef enum Resonators:
    N_RESONATORS = 18
    N_BANDS = 6
    BAND_SHIFT = 2  # resonators from the first of a band to the first of the next

cdef enum:
    RESONANCE_BLOCK = 128  # steps whose states are held until each band has measured them

# A distance counts relative to the state's norm plus this, a fifth of its root mean square.
cdef double QUIET_NORM = 0.2 * sqrt(BAND_SIZE // 2)


cdef struct Tuning:
    double[N_RESONATORS] pole_re
    double[N_RESONATORS] pole_im
    double[N_RESONATORS] radius
    double[N_RESONATORS] leak  # |1 - pole|: what the state keeps of an error in the last value
    double[N_RESONATORS] tone_rates
    double[N_BANDS] shape_rates
    double[N_BANDS] strides  # steps from one measuring of a band to the next


cdef struct Hearing:
    double[N_RESONATORS] gains  # which give a healthy state the mean square 1
    double[N_RESONATORS] peaks  # the greatest healthy magnitudes
    double[N_RESONATORS] tone_levels
    double[N_BANDS] shape_levels  # infinite for a band that is not used


cdef struct Ringing:
    Reading reading
    double[N_RESONATORS] re
    double[N_RESONATORS] im
    double[N_RESONATORS] doubts  # bounds on the errors that earlier gaps have left in the states
    double[N_RESONATORS] tones
    double[N_BANDS] shapes


cdef struct Rung:
    # One step of every resonator.
    float[2 * N_RESONATORS] parts
    float[N_RESONATORS] doubts


cdef inline void drive_resonators(
    Ringing* ringing, const Tuning* tuning, const Hearing* hearing, const ChannelScale* scale,
    double sample, Rung* rung,
) noexcept nogil:
    cdef bint starts_afresh = ringing.reading.patience == 0
    cdef double last_error = ringing.reading.error + RESTING
    cdef double step = take_reading(&ringing.reading, scale, sample) + RESTING
    cdef double error = ringing.reading.error, re, im, gain, doubt
    cdef Py_ssize_t k
    if starts_afresh:
        last_error = RESTING
        for k in range(N_RESONATORS):
            ringing.re[k] = ringing.im[k] = ringing.tones[k] = 0
            ringing.doubts[k] = hearing.peaks[k] / tuning.radius[k]
    for k in range(N_RESONATORS):
        gain = hearing.gains[k]
        re = tuning.pole_re[k] * ringing.re[k] + (gain * step - tuning.pole_im[k] * ringing.im[k])
        im = tuning.pole_re[k] * ringing.im[k] + tuning.pole_im[k] * ringing.re[k]
        doubt = tuning.radius[k] * ringing.doubts[k] + tuning.leak[k] * gain * last_error
        ringing.re[k], ringing.im[k], ringing.doubts[k] = re, im, doubt
        doubt += gain * error
        ringing.tones[k] = moved_toward(
            ringing.tones[k], larger(sqrt(re * re + im * im) - doubt, 0), tuning.tone_rates[k]
        )
        rung.parts[2 * k], rung.parts[2 * k + 1] = <float>re, <float>im
        rung.doubts[k] = <float>doubt


cdef inline double band_norm(const float* values, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += <double>values[i] * values[i]
    return sqrt(total)


cdef void measure_band(
    const Memories* memories, const Rung* rungs, Py_ssize_t band,
    Py_ssize_t first, Py_ssize_t stride, Py_ssize_t count, double* novelties,
) noexcept nogil:
    """Write the novelties of the steps ``first:count:stride``, each at its step."""
    cdef const float* queries[N_QUERIES]
    cdef double[N_QUERIES] distances
    cdef Py_ssize_t resonator = band * BAND_SHIFT, q, t
    cdef double doubt
    while first < count:
        for q in range(N_QUERIES):
            queries[q] = rungs[min(first + q * stride, count - 1)].parts + 2 * resonator
        recall_distances(memories, queries, distances)
        for q in range(min(<Py_ssize_t>N_QUERIES, (count - first - 1) // stride + 1)):
            t = first + q * stride
            doubt = band_norm(rungs[t].doubts + resonator, BAND_SIZE // 2)
            novelties[t] = larger(distances[q] - doubt, 0) / (
                band_norm(queries[q], BAND_SIZE) + QUIET_NORM
            )
        first += N_QUERIES * stride


@cython.final
cdef class Listener:
    """The resonators, and for each channel its `Hearing` and its memories."""

    cdef Tuning tuning
    cdef const double[:, ::1] scales
    cdef const double[:, ::1] hearings
    cdef const float[:, :, ::1] memories
    cdef const float[:, :, ::1] squared_norms
    cdef Py_ssize_t n_channels, n_memories
    cdef readonly Py_ssize_t state_size

    def __cinit__(self, dict tuning, scales, hearings, memories, squared_norms):
        self.tuning, self.scales, self.hearings = tuning, scales, hearings
        self.memories, self.squared_norms = memories, squared_norms
        self.n_channels, n_bands, self.n_memories = squared_norms.shape
        if not (
            scales.shape == (self.n_channels, sizeof(ChannelScale) // sizeof(double))
            and hearings.shape == (self.n_channels, sizeof(Hearing) // sizeof(double))
            and memories.shape == (self.n_channels, n_bands, self.n_memories * BAND_SIZE)
            and n_bands == N_BANDS
            and 0 < self.n_memories <= MOST_MEMORIES
            and self.n_memories % MEMORY_TILE == 0
            and min(tuning["strides"]) >= 1
        ):
            raise ValueError("the parts of the resonators do not fit one another")
        self.state_size = self.n_channels * (sizeof(Ringing) // sizeof(double))

    def run(self, y, int64_t n_earlier, state, scores, highest=None):
        """Raise `scores` to those of y, which is (channels, time) and follows `n_earlier` steps.

        `state`, at first zeros, is advanced. `highest`, of channels * (resonators + bands), is
        raised to the greatest value of each tone and shape.
        """
        cdef View y_view = view_of(y, 2), state_view = view_of(state, 1, True)
        cdef View score_view = view_of(scores, 1, True)
        cdef View highest_view = None if highest is None else view_of(highest, 1, True)
        cdef Samples column = y_view.along(0), series = y_view.along(1)
        cdef Ringing* ringings = <Ringing*>doubles_in(state_view, self.state_size)
        cdef double* out = doubles_in(score_view, series.n)
        cdef double* tops = doubles_in(highest_view, self.n_channels * (N_RESONATORS + N_BANDS))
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
                        ringings + channel, out + start, tops,
                    )
                    start += count
                    poll_interrupt(&work, count * self.n_memories)
                if tops:
                    tops += N_RESONATORS + N_BANDS

    cdef void listen(
        self, Py_ssize_t channel, const double* samples, Py_ssize_t count, int64_t n_earlier,
        Ringing* state, double* scores, double* highest,
    ) noexcept nogil:
        cdef const ChannelScale* scale = <const ChannelScale*>&self.scales[channel, 0]
        # Local copies, which a compiler knows not to overlap.
        cdef Hearing hearing = (<const Hearing*>&self.hearings[channel, 0])[0]
        cdef Tuning tuning = self.tuning
        cdef Ringing ringing = state[0]
        cdef Rung[RESONANCE_BLOCK] rungs
        cdef double[RESONANCE_BLOCK] novelties, fourth_powers
        cdef Memories memories
        cdef Py_ssize_t band, stride, due, t
        cdef double shape, ratio
        expect(count <= RESONANCE_BLOCK)
        for t in range(count):
            drive_resonators(&ringing, &tuning, &hearing, scale, samples[t], rungs + t)
            ratio = worst_ratio(ringing.tones, hearing.tone_levels, highest, N_RESONATORS)
            scores[t], fourth_powers[t] = larger(scores[t], ratio), 0
        for band in range(N_BANDS):
            if hearing.shape_levels[band] == INFINITY:
                continue
            memories = Memories(
                &self.memories[channel, band, 0],
                &self.squared_norms[channel, band, 0],
                self.n_memories,
            )
            stride, shape = <Py_ssize_t>tuning.strides[band], ringing.shapes[band]
            due = stride - 1 - n_earlier % stride
            measure_band(&memories, rungs, band, due, stride, count, novelties)
            ratio = shape / hearing.shape_levels[band]
            for t in range(count):
                if t == due:
                    shape = moved_toward(shape, novelties[t], tuning.shape_rates[band])
                    ratio = worst_ratio(
                        &shape, hearing.shape_levels + band,
                        highest + N_RESONATORS + band if highest else NULL, 1,
                    )
                    due += stride
                fourth_powers[t] += (ratio * ratio) * (ratio * ratio)
            ringing.shapes[band] = shape
        # A true fault shows in neighbouring bands, and chance mostly in one: so they add up.
        for t in range(count):
            scores[t] = larger(scores[t], sqrt(sqrt(fourth_powers[t])))
        state[0] = ringing
