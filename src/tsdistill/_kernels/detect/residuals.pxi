# Symptoms in the error of a linear forecast of each channel, from its past and from the other
# channels up to the same step; and the symptom of a channel that has stopped moving.

from libc.math cimport log

cpdef enum:
    SPIKE, ROUGHNESS, QUICK_SHIFT, SLOW_SHIFT, STILLNESS, N_RESIDUAL_SYMPTOMS

cpdef enum:  # in steps
    QUICK_SMOOTHING = 16
    SLOW_SMOOTHING = 64
    MOTION_SMOOTHING = 8

cdef double MOST_SMOOTHED = 3  # tolerances of a spike, so that an alarm ends soon after its cause
cdef double STILLEST = 1e-100


cdef struct ResidualLevels:
    double[N_RESIDUAL_SYMPTOMS] usual
    double[N_RESIDUAL_SYMPTOMS] inverse_tolerances


cdef struct ResidualState:
    Reading reading
    double roughness
    double quick_shift
    double slow_shift
    double motion


cdef inline double weighted_sum(
    const double* weights, const double* values, Py_ssize_t count, bint by_magnitude
) noexcept nogil:
    cdef double[LANES] lanes
    cdef double tail = 0
    cdef Py_ssize_t n_rounds = count // LANES, i, k
    for k in range(LANES):
        lanes[k] = 0
    for i in range(n_rounds):
        for k in range(LANES):
            lanes[k] += (fabs(weights[k]) if by_magnitude else weights[k]) * values[k]
        weights += LANES
        values += LANES
    for k in range(count - n_rounds * LANES):
        tail += (fabs(weights[k]) if by_magnitude else weights[k]) * values[k]
    return fold_lanes(lanes, 1) + tail


@cython.final
cdef class Forecaster:
    """Channel c errs by ``weights[c] @ recent + intercepts[c]``; `recent` is (lags, channels)."""

    cdef const double[:, ::1] scales
    cdef const double[:, ::1] weights
    cdef const double[::1] intercepts
    cdef const double[:, ::1] all_levels
    cdef Py_ssize_t n_channels, n_recent
    cdef readonly Py_ssize_t state_size

    def __cinit__(self, scales, weights, intercepts, all_levels):
        self.scales, self.weights, self.intercepts = scales, weights, intercepts
        self.all_levels = all_levels
        self.n_channels, self.n_recent = weights.shape
        if not (
            scales.shape == (self.n_channels, sizeof(ChannelScale) // sizeof(double))
            and all_levels.shape == (len(intercepts), sizeof(ResidualLevels) // sizeof(double))
            and 0 < len(intercepts) == self.n_channels <= self.n_recent
            and self.n_recent % self.n_channels == 0
        ):
            raise ValueError("the parts of the forecast do not fit one another")
        self.state_size = self.n_channels * (sizeof(ResidualState) // sizeof(double)) + 2 * self.n_recent

    def run(self, y, state, scores, totals=None):
        """Add to what `ResonatorBank.run` left in `scores`, and take the fourth root.

        y is (channels, time). `state`, at first zeros, is advanced, and so are the `totals` of
        each channel's symptoms.
        """
        cdef View y_view = view_of(y, 2), state_view = view_of(state, 1, True)
        cdef View score_view = view_of(scores, 1, True)
        cdef View totals_view = None if totals is None else view_of(totals, 1, True)
        cdef Samples column = y_view.along(0), series = y_view.along(1)
        cdef ResidualState* residuals = <ResidualState*>doubles_in(state_view, self.state_size)
        cdef double* recent = <double*>(residuals + self.n_channels)
        cdef double* out = doubles_in(score_view, series.n)
        cdef SymptomTotals* all_totals = <SymptomTotals*>doubles_in(
            totals_view, 2 * self.n_channels * N_RESIDUAL_SYMPTOMS
        )
        cdef Py_ssize_t work = 0, t
        if column.n != self.n_channels:
            raise ValueError("y does not have the forecast's channels")
        with nogil:
            for t in range(series.n):
                column.data = series.data + t * series.stride
                self.take_step(&column, residuals, recent)
                out[t] = sqrt(sqrt(out[t] + self.measure(residuals, recent, all_totals)))
                poll_interrupt(&work, self.n_channels * (self.n_recent + 30))

    cdef inline void take_step(
        self, const Samples* column, ResidualState* residuals, double* recent
    ) noexcept nogil:
        """Push a step onto the recent values, and onto their errors, which follow them."""
        cdef double* errors = recent + self.n_recent
        cdef const ChannelScale* scale
        cdef ResidualState* own
        cdef Py_ssize_t n_channels = self.n_channels, channel, lag
        cdef double step, last_error
        cdef bint starts_afresh
        memmove(recent + n_channels, recent, (2 * self.n_recent - n_channels) * sizeof(double))
        for channel in range(n_channels):
            own, scale = residuals + channel, <const ChannelScale*>&self.scales[channel, 0]
            starts_afresh, last_error = own.reading.patience == 0, own.reading.error
            step = take_reading(&own.reading, scale, sample_at(column, channel))
            if starts_afresh:
                own[0] = ResidualState(own.reading, 0, 0, 0, scale.mean_step)
                for lag in range(1, self.n_recent // n_channels):
                    recent[lag * n_channels + channel] = own.reading.value
                    errors[lag * n_channels + channel] = WORST_GUESS
            elif last_error == 0 and own.reading.error == 0:
                own.motion += (fabs(step) + STILLEST - own.motion) / <double>MOTION_SMOOTHING
            recent[channel], errors[channel] = own.reading.value, own.reading.error

    cdef inline double measure(
        self, ResidualState* residuals, const double* recent, SymptomTotals* totals
    ) noexcept nogil:
        """Return the fourth power of the worst channel's severity."""
        cdef const double* errors = recent + self.n_recent
        cdef const ChannelScale* scale
        cdef const double* weights
        cdef const ResidualLevels* levels
        cdef double[N_RESIDUAL_SYMPTOMS] symptoms
        cdef ResidualState* own
        cdef bint has_gaps = not all_within(errors, self.n_recent, 0)
        cdef double worst = 0, total, residual
        cdef Py_ssize_t channel, k
        for channel in range(self.n_channels):
            own, scale = residuals + channel, <const ChannelScale*>&self.scales[channel, 0]
            weights = &self.weights[channel, 0]
            levels = <const ResidualLevels*>&self.all_levels[channel, 0]
            residual = weighted_sum(weights, recent, self.n_recent, False) + self.intercepts[channel]
            if own.reading.patience < LONGEST_BRIDGED:
                residual = 0
            elif has_gaps:
                residual -= limited_to(residual, weighted_sum(weights, errors, self.n_recent, True))
            symptoms[SPIKE] = fabs(residual)
            residual /= larger(fabs(residual) * levels.inverse_tolerances[SPIKE] / MOST_SMOOTHED, 1)
            own.roughness = moved_toward(own.roughness, fabs(residual), 1 / <double>QUICK_SMOOTHING)
            own.quick_shift = moved_toward(own.quick_shift, residual, 1 / <double>QUICK_SMOOTHING)
            own.slow_shift = moved_toward(own.slow_shift, residual, 1 / <double>SLOW_SMOOTHING)
            symptoms[ROUGHNESS] = own.roughness
            symptoms[QUICK_SHIFT] = fabs(own.quick_shift)
            symptoms[SLOW_SHIFT] = fabs(own.slow_shift)
            symptoms[STILLNESS] = log(1 + scale.mean_step / (own.motion + STILLEST))
            total = 0
            for k in range(N_RESIDUAL_SYMPTOMS):
                total += severity_to_the_fourth(
                    symptoms[k], levels.usual[k], levels.inverse_tolerances[k]
                )
                if totals:
                    accumulate_symptom(totals + channel * N_RESIDUAL_SYMPTOMS + k, symptoms[k], 1)
            worst = larger(worst, total)
        return worst
