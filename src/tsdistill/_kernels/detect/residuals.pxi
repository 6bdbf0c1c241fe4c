# The symptoms of each channel's readings, which are its samples scaled so that the healthy range is
# -1 to 1, and of its residual: the error of a linear forecast from its own past and from the other
# channels up to the same step.
#
# A missing sample repeats the last reading, and carries a bound on how wrong that may be. Each
# symptom is reduced by the most that this error could add to it, so a gap raises no alarm. The time
# before the first sample is one long gap.

from libc.math cimport log

cpdef enum:
    SPIKE, ROUGHNESS, QUICK_SHIFT, SLOW_SHIFT, STILLNESS, EXCURSION, OFF_CALENDAR
    N_RESIDUAL_SYMPTOMS

cpdef enum:  # in steps
    QUICK_SMOOTHING = 16
    SLOW_SMOOTHING = 64
    DEPARTURE_SMOOTHING = 4
    LONGEST_BRIDGED = 32  # missing steps, after which a channel starts afresh

cdef double MOTION_SMOOTHING = 8, CALENDAR_SMOOTHING = 4, VARIANCE_SMOOTHING = 1000
cdef double WORST_GUESS = 3  # the healthy range, and some room for what it has not shown
cdef double WILDEST_READING = 1e20  # so that every score is finite, in float32 too
# Times the greatest healthy step; resonators would ring long after it. If that step is over
# LONG_TAIL mean ones, the prototypes hardly hold even its ringing.
cdef double JUMP = 1.5, RARE_JUMP = 1.15, LONG_TAIL = 8
cdef double MOST_DEPARTURE = 10  # deviations that one step adds to the running variance
cdef double STILLEST = 1e-100
cdef double DISPLACED = 2  # the severity of a changed constant, or of a level that jumped away


cdef struct ChannelScale:
    double centre
    double spread
    double greatest_step
    double mean_step
    double departure_variance
    double is_constant


cdef struct ResidualLevels:
    double[N_RESIDUAL_SYMPTOMS] usual
    double[N_RESIDUAL_SYMPTOMS] inverse_tolerances  # 0 for a symptom that is not used
    double[N_RESIDUAL_SYMPTOMS] limits


cdef struct ResidualState:
    double reading
    double error
    double patience  # missing steps that may still be bridged; 0 before the first sample
    double bias  # a shift of the residual that `adapt` has accepted
    double is_displaced  # by a jump out of the healthy range, from `origin`
    double origin
    # The rest is forgotten after a long gap.
    double roughness
    double quick_shift
    double slow_shift
    double motion
    double off_calendar
    double last_size  # of a reading
    double departure
    double departure_variance  # 0 before the first sample
    double was_faulty
    double n_recovered  # steps for which the residual has been nearer to 0 than to the bias
    double n_shifted  # steps for which the shift has been an alarm
    double shifted_total  # of the residuals in the later of those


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


cdef inline void take_sample(
    ResidualState* own, const ChannelScale* scale, double sample, ChannelStep* out
) noexcept nogil:
    """Advance the reading and what follows from it alone. `sample` may be NaN."""
    cdef double reading = limited_to((sample - scale.centre) / scale.spread, WILDEST_READING)
    cdef double variance = own.departure_variance or scale.departure_variance + RESTING
    cdef double deviation = sqrt(variance), size
    cdef bint was_displaced = own.is_displaced != 0
    memset(out, 0, sizeof(ChannelStep))
    out.is_missing, out.restarts = sample != sample, own.patience == 0
    if out.restarts:
        memset(&own.roughness, 0, sizeof(ResidualState) - 6 * sizeof(double))
        own.motion, own.departure_variance = scale.mean_step, variance
    if out.is_missing:
        own.patience = larger(own.patience - 1, 0)
        own.error += scale.greatest_step if own.patience else WORST_GUESS
        out.error = own.error = smaller(own.error, WORST_GUESS)
        return
    if scale.is_constant:
        out.powers[RANGE_KIND] = fourth_power(DISPLACED) * (fabs(reading) > 1)
        reading = 0
    out.reading, out.follows_gap = reading, out.restarts or own.error != 0
    if was_displaced and fabs(reading) > 1 and fabs(reading - own.origin) > 1:
        out.powers[RANGE_KIND] = fourth_power(DISPLACED)
    else:
        own.is_displaced = False
    if not out.restarts:
        out.step = reading - own.reading
        if own.error:  # the jump across a gap is no departure
            own.departure = 0
        else:
            size = smaller(fabs(out.step), JUMP * scale.greatest_step)
            own.motion += (size + STILLEST - own.motion) / MOTION_SMOOTHING
            own.departure += out.step + RESTING - own.departure / <double>DEPARTURE_SMOOTHING
            own.departure = limited_to(own.departure, 2 * WORST_GUESS)
            out.departure = fabs(own.departure) / deviation
            size = deviation * smaller(out.departure, MOST_DEPARTURE)
            own.departure_variance = moved_toward(
                variance, size * size, 1 / VARIANCE_SMOOTHING, WILDEST_READING
            )
        size = RARE_JUMP if scale.greatest_step > LONG_TAIL * scale.mean_step else JUMP
        size = size * scale.greatest_step + own.error
        if fabs(out.step) > size:
            out.restarts, out.step = True, limited_to(out.step, 2 * scale.greatest_step)
            if fabs(reading - own.reading) > 1 + size and not was_displaced:
                own.is_displaced, own.origin = fabs(reading) > 1, own.reading
    if was_displaced and not own.is_displaced:  # a slow way back would ring, for want of the jump
        out.restarts = True
    own.reading, own.error, own.patience = reading, 0, LONGEST_BRIDGED


cdef inline double less_lasting_shift(
    ResidualState* own, const ResidualLevels* levels, double residual, double adapt,
    ChannelStep* out,
) noexcept nogil:
    """A shift that has been an alarm for `adapt` steps becomes a second zero of the residual.

    The nearer zero counts, so that a recovery is no alarm. After one, the second is dropped.
    """
    cdef double n_later = <int64_t>(adapt / 2) + 1
    cdef double rise = fabs(own.quick_shift) - levels.usual[QUICK_SHIFT]
    if rise * levels.inverse_tolerances[QUICK_SHIFT] > 1:
        own.n_shifted += 1
        own.shifted_total += residual if own.n_shifted > adapt - n_later else 0
    else:
        own.n_shifted = own.shifted_total = 0
    if own.n_shifted >= adapt:
        own.bias, out.accepts_shift = own.shifted_total / n_later, True
        own.roughness = own.quick_shift = own.slow_shift = 0
    if fabs(residual - own.bias) < fabs(residual):
        own.n_recovered = 0
        return residual - own.bias
    own.n_recovered += 1
    if own.n_recovered >= adapt:
        own.bias = 0
    return residual


cdef inline void measure_residual(
    ResidualState* own, const ChannelScale* scale, const ResidualLevels* levels, double residual,
    double expected, ChannelStep* out, SymptomTotals* totals,
) noexcept nogil:
    """Advance the running means, and write the severities of a sample that is not missing."""
    cdef double[N_RESIDUAL_SYMPTOMS] symptoms, powers
    cdef double rate = 1 / <double>QUICK_SMOOTHING, weight, lasting
    cdef int k
    symptoms[SPIKE] = fabs(residual)
    # So that one sample, however wild, takes a running mean only half way to an alarm.
    weight = larger(levels.inverse_tolerances[ROUGHNESS], levels.inverse_tolerances[QUICK_SHIFT])
    residual /= larger(fabs(residual) * weight * 2 * rate, 1)
    own.roughness = moved_toward(own.roughness, fabs(residual), rate, levels.limits[ROUGHNESS])
    own.quick_shift = moved_toward(own.quick_shift, residual, rate, levels.limits[QUICK_SHIFT])
    own.slow_shift = moved_toward(
        own.slow_shift, residual, 1 / <double>SLOW_SMOOTHING, levels.limits[SLOW_SHIFT]
    )
    own.off_calendar = moved_toward(
        own.off_calendar, own.reading - expected if expected == expected else 0,
        1 / CALENDAR_SMOOTHING, levels.limits[OFF_CALENDAR],
    )
    symptoms[ROUGHNESS] = own.roughness
    symptoms[QUICK_SHIFT] = fabs(own.quick_shift)
    symptoms[SLOW_SHIFT] = fabs(own.slow_shift)
    symptoms[STILLNESS] = smaller(
        log(1 + scale.mean_step / (own.motion + STILLEST)), levels.limits[STILLNESS]
    )
    # One sample out of range is a spike, whose level allows for a long tail.
    symptoms[EXCURSION] = smaller(
        smaller(fabs(own.reading), own.last_size), levels.limits[EXCURSION]
    )
    own.last_size = fabs(own.reading)
    symptoms[OFF_CALENDAR] = fabs(own.off_calendar)
    for k in range(N_RESIDUAL_SYMPTOMS):
        powers[k] = severity_power(symptoms[k], levels.usual[k], levels.inverse_tolerances[k])
        if totals:
            accumulate_symptom(totals + k, symptoms[k], 1)
    out.powers[SPIKE_KIND] = powers[SPIKE]
    out.powers[NOISE_KIND] = powers[ROUGHNESS]
    out.powers[SHIFT_KIND] = powers[QUICK_SHIFT] + powers[SLOW_SHIFT]
    out.powers[STUCK_KIND] = powers[STILLNESS]
    out.powers[RANGE_KIND] = larger(out.powers[RANGE_KIND], powers[EXCURSION])
    out.powers[CALENDAR_KIND] = powers[OFF_CALENDAR]
    # Once a fault in the residual is over, what the resonators still hold of it is only an echo.
    lasting = powers[ROUGHNESS] + powers[QUICK_SHIFT]
    if lasting > 1:
        own.was_faulty = True
    elif own.was_faulty and lasting < fourth_power(0.5):
        own.was_faulty, out.restarts = False, True


cdef inline double joint_departure(const ChannelStep* row, Py_ssize_t n_channels) noexcept nogil:
    """The root mean square of the channels' departures, without the largest."""
    cdef double total = 0, largest = 0, square
    cdef Py_ssize_t channel
    for channel in range(n_channels):
        square = row[channel].departure * row[channel].departure
        total, largest = total + smaller(square, largest), larger(square, largest)
    return sqrt(total / n_channels)


@cython.final
cdef class Forecaster:
    """Channel c's residual is ``weights[c] @ recent + intercepts[c]``.

    `recent` is the readings as (lags, channels). `scales` and `levels` have a `ChannelScale` and a
    `ResidualLevels` in each row. `adapt` is a number of steps, or 0 for none.
    """

    cdef const double[:, ::1] scales
    cdef const double[:, ::1] weights
    cdef const double[::1] intercepts
    cdef const double[:, ::1] levels
    cdef double adapt
    cdef Py_ssize_t n_channels, n_recent
    cdef readonly Py_ssize_t state_size

    def __cinit__(self, scales, weights, intercepts, levels, adapt):
        self.scales, self.weights, self.intercepts = scales, weights, intercepts
        self.levels, self.adapt = levels, adapt
        self.n_channels, self.n_recent = weights.shape
        if not (
            scales.shape == (self.n_channels, sizeof(ChannelScale) // sizeof(double))
            and levels.shape == (len(intercepts), sizeof(ResidualLevels) // sizeof(double))
            and 0 < len(intercepts) == self.n_channels <= self.n_recent
            and self.n_recent % self.n_channels == 0
        ):
            raise ValueError("the parts of the forecast do not fit one another")
        self.state_size = (
            self.n_channels * (sizeof(ResidualState) // sizeof(double)) + 2 * self.n_recent
        )

    def run(self, y, expected, state, workspace, joint, totals=None):
        """Fill the flat (time, channels) `workspace`, and each step's `joint` departure.

        y is (channels, time). `expected` is None, or the calendar's readings as flat
        (time, channels), with NaN where it has none. `state`, at first zeros, is advanced, and so
        are the `totals` of each channel's symptoms.
        """
        cdef View y_view = view_of(y, 2), state_view = view_of(state, 1, True)
        cdef View work_view = view_of(workspace, 1, True), joint_view = view_of(joint, 1, True)
        cdef View expected_view = None if expected is None else view_of(expected, 1)
        cdef View totals_view = None if totals is None else view_of(totals, 1, True)
        cdef Samples column = y_view.along(0), series = y_view.along(1)
        cdef Py_ssize_t n_channels = self.n_channels, work = 0, t
        cdef ResidualState* states = <ResidualState*>doubles_in(state_view, self.state_size)
        cdef ChannelStep* row = steps_in(work_view, series.n * n_channels)
        cdef const double* calendar = doubles_in(expected_view, series.n * n_channels)
        cdef double* joints = doubles_in(joint_view, series.n)
        cdef SymptomTotals* all_totals = <SymptomTotals*>doubles_in(
            totals_view, 2 * n_channels * N_RESIDUAL_SYMPTOMS
        )
        if column.n != n_channels:
            raise ValueError("y does not have the forecast's channels")
        with nogil:
            for t in range(series.n):
                column.data = series.data + t * series.stride
                self.take_step(&column, states, row)
                self.measure(states, calendar, row, all_totals)
                joints[t] = joint_departure(row, n_channels)
                row += n_channels
                if calendar:
                    calendar += n_channels
                poll_interrupt(&work, n_channels * (self.n_recent + 30))

    cdef inline void take_step(
        self, const Samples* column, ResidualState* states, ChannelStep* row
    ) noexcept nogil:
        """Push a step onto the recent readings and their errors, which follow the states."""
        cdef Py_ssize_t n_channels = self.n_channels, channel, lag
        cdef double* recent = <double*>(states + n_channels)
        cdef double* errors = recent + self.n_recent
        cdef ResidualState* own
        cdef bint starts_afresh
        memmove(recent + n_channels, recent, (2 * self.n_recent - n_channels) * sizeof(double))
        for channel in range(n_channels):
            own, starts_afresh = states + channel, states[channel].patience == 0
            take_sample(
                own, <const ChannelScale*>&self.scales[channel, 0], sample_at(column, channel),
                row + channel,
            )
            if starts_afresh:
                for lag in range(1, self.n_recent // n_channels):
                    recent[lag * n_channels + channel] = own.reading
                    errors[lag * n_channels + channel] = WORST_GUESS
            recent[channel], errors[channel] = own.reading, own.error

    cdef inline void measure(
        self, ResidualState* states, const double* expected, ChannelStep* row, SymptomTotals* totals
    ) noexcept nogil:
        cdef Py_ssize_t n_recent = self.n_recent, channel
        cdef double* recent = <double*>(states + self.n_channels)
        cdef double* errors = recent + n_recent
        cdef const ChannelScale* scale
        cdef const ResidualLevels* levels
        cdef const double* weights
        cdef ChannelStep* out
        cdef bint has_errors = not all_within(errors, n_recent, 0)
        cdef double residual
        for channel in range(self.n_channels):
            scale, out = <const ChannelScale*>&self.scales[channel, 0], row + channel
            if scale.is_constant or out.is_missing:
                continue
            weights = &self.weights[channel, 0]
            levels = <const ResidualLevels*>&self.levels[channel, 0]
            residual = weighted_sum(weights, recent, n_recent, False) + self.intercepts[channel]
            if self.adapt:
                residual = less_lasting_shift(states + channel, levels, residual, self.adapt, out)
            if has_errors:
                residual -= limited_to(residual, weighted_sum(weights, errors, n_recent, True))
            measure_residual(
                states + channel, scale, levels, residual, expected[channel] if expected else NAN,
                out, totals + channel * N_RESIDUAL_SYMPTOMS if totals else NULL,
            )
            if out.restarts and out.powers[SPIKE_KIND] > 1:
                out.error = 1.001 * fabs(residual)  # so that later forecasts do not echo the jump
        for channel in range(self.n_channels):
            errors[channel] = row[channel].error
