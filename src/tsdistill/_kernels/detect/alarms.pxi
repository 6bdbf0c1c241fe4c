# From severities to scores, and from scores above 1 to events with a cause.
#
# With `adapt`, each severity of each channel is first measured against its recent past: an offset
# takes up what lasts, and a level rises over what comes back. Neither moves before that severity
# has passed 1, so neither delays a first alarm. Time is counted in blocks of adapt / 2 steps, and a
# block's peak counts only after the next block, so that an incident does not hide its own rise.
#
# A stream that is longer than the healthy data knows more than that did. So from then on, it is
# also an alarm if a reading or a severity clearly breaks the stream's record. Records slowly fade.

from libc.math cimport pow

cpdef enum:
    QUIET_STEPS = 30  # that end an event

cdef double OFFSET_RATE = 3  # over `adapt`, in each step
cdef double MOST_LEARNT = 3  # levels of a severity at once, so that a wild value deafens little
cdef double PEAK_MARGIN = 1.3
cdef double LEVEL_DECAY = 1 - 1 / 80.0  # of its logarithm, in each block
cdef double RECORD_DECAY = 1 - 1 / 200.0  # in each block
cdef double LOWEST_RECORD = 0.25  # times the alarm level
# Of the range of the readings, for each channel there is. It is doubled after so few steps.
cdef double RANGE_MARGIN = 0.05, FEW_STEPS = 2000
cdef double MOST_EVIDENCE = 8.0**4  # from one symptom in one step
cdef double CLEAR_SHIFT = 2.0**4


cdef struct Peaks:
    double[N_KINDS] current
    double[N_KINDS] last  # in the block before


cdef struct Adaptation:
    # Of one channel.
    double[N_KINDS] offsets
    double[N_KINDS] raises  # the levels, less 1
    Peaks peaks
    double above  # how far the readings have been beyond the healthy range
    double below


cdef struct Event:
    double start
    double stop  # 0 before the first event
    double peak
    double score
    double channel
    double symptom


cdef struct AlarmState:
    # The channels' `Adaptation`s follow it.
    Event event
    double patience  # quiet steps that would still be within the event
    double[N_KINDS] evidence  # for each symptom of the event's channel
    double n_seen  # steps with a sample
    double n_in_block
    # Of each kind's highest severity in any channel.
    Peaks peaks
    double[N_KINDS] records
    double[N_KINDS] gains  # 1 over the severities that would break the records, or 0


cdef inline void adapt_channel(
    Adaptation* own, ChannelStep* step, double rate, double* highest
) noexcept nogil:
    """Replace each severity by its excess over the offset, in levels, and raise `highest`."""
    cdef double severity, excess, level
    cdef int k
    if step.accepts_shift:  # the residual has a new zero, so what was learnt of the old one is void
        for k in range(SHIFT_KIND + 1):
            own.offsets[k] = own.raises[k] = own.peaks.current[k] = own.peaks.last[k] = 0
    for k in range(N_KINDS):
        severity, level = sqrt(sqrt(step.powers[k])), 1 + own.raises[k]
        excess = larger(severity - own.offsets[k], 0)
        own.offsets[k] += rate * limited_to(
            (severity if severity > 1 else RESTING) - own.offsets[k],
            MOST_LEARNT * level,
        )
        own.peaks.current[k] = larger(own.peaks.current[k], smaller(excess, MOST_LEARNT * level))
        step.powers[k] = fourth_power(excess / level)
        highest[k] = larger(highest[k], excess / level)


cdef inline double beyond_range(
    Adaptation* own, const ChannelStep* step, double margin
) noexcept nogil:
    """How far a reading lies outside all earlier ones, in margins. Those then include it."""
    cdef double width = 2 + own.above + own.below
    cdef double above = step.reading - 1 - own.above, below = -step.reading - 1 - own.below
    own.above += smaller(larger(above, 0), MOST_LEARNT * width)
    own.below += smaller(larger(below, 0), MOST_LEARNT * width)
    return 0 if step.follows_gap else larger(larger(above, below), 0) / (margin * width)


cdef inline void next_block(Peaks* peaks) noexcept nogil:
    memcpy(peaks.last, peaks.current, sizeof(peaks.last))
    memset(peaks.current, 0, sizeof(peaks.current))


cdef void update_levels(Adaptation* own) noexcept nogil:
    cdef int k
    for k in range(N_KINDS):
        if own.raises[k]:
            own.raises[k] = pow(1 + own.raises[k], LEVEL_DECAY) - 1
        if own.peaks.last[k] > 1:
            own.raises[k] = larger(own.raises[k], PEAK_MARGIN * own.peaks.last[k] - 1)
    own.above = RECORD_DECAY * own.above + RESTING
    own.below = RECORD_DECAY * own.below + RESTING
    next_block(&own.peaks)


cdef void update_records(AlarmState* state, double n_healthy) noexcept nogil:
    cdef double margin = 1 + sqrt(n_healthy / state.n_seen) / 2
    cdef int k
    for k in range(N_KINDS):
        state.records[k] = larger(RECORD_DECAY * state.records[k] + RESTING, state.peaks.last[k])
        if state.n_seen >= n_healthy and k != RANGE_KIND:  # which is 0 nearly always
            state.gains[k] = 1 / (margin * larger(PEAK_MARGIN * state.records[k], LOWEST_RECORD))
    next_block(&state.peaks)


cdef inline void weigh_symptoms(
    const AlarmState* state, const ChannelStep* step, double joint, double* weights
) noexcept nogil:
    """What each symptom of a channel adds to an alarm. A joint departure counts as a spike."""
    cdef int k
    for k in range(N_KINDS):
        weights[k] = step.powers[k] * fourth_power(larger(state.gains[k], 1))
    weights[SPIKE_KIND] += joint


cdef void open_event(
    AlarmState* state, const ChannelStep* row, Py_ssize_t n_channels, double joint, double number
) noexcept nogil:
    """Blame a channel at the first alarm, before the fault has spread to others."""
    cdef double[N_KINDS] weights
    cdef double weight, greatest = 0
    cdef Py_ssize_t channel
    state.event.start, state.event.score = number, 0
    memset(state.evidence, 0, sizeof(state.evidence))
    for channel in range(n_channels):
        weigh_symptoms(state, row + channel, joint, weights)
        # A fault also shows in the residuals of related channels, but those did not move.
        weight = smaller(fold_lanes(weights, 1), MOST_EVIDENCE) * sqrt(1 + row[channel].departure)
        if weight > greatest and not row[channel].is_missing:
            greatest, state.event.channel = weight, channel


cdef void extend_event(
    AlarmState* state, const ChannelStep* row, Py_ssize_t n_channels, double joint, double score,
    double number,
) noexcept nogil:
    """Add an alarm at the row of that number to the open event, and name its symptom anew."""
    cdef Event* event = &state.event
    cdef double[N_KINDS] weights
    cdef double total
    cdef int k, symptom = 0
    event.stop, state.patience = number + 1, QUIET_STEPS
    if score > event.score:
        event.peak, event.score = number, score
    row += <Py_ssize_t>smaller(fabs(event.channel), n_channels - 1)  # which may be from a file
    weigh_symptoms(state, row, joint, weights)
    if number == event.start:  # a spike shows once, and a running mean for many steps
        weights[SPIKE_KIND] *= 4 * QUICK_SMOOTHING
    if weights[SHIFT_KIND] > CLEAR_SHIFT:  # which accounts for the size of the residual
        weights[SPIKE_KIND] = weights[NOISE_KIND] = 0
    if weights[STUCK_KIND] > 1:  # which accounts for all else, and takes a while to show
        memset(state.evidence, 0, STUCK_KIND * sizeof(double))
        total = fold_lanes(weights, 1)
        memset(weights, 0, sizeof(weights))
        weights[STUCK_KIND] = total
    for k in range(N_KINDS):
        state.evidence[k] += smaller(weights[k], MOST_EVIDENCE)
        if state.evidence[k] > state.evidence[symptom]:
            symptom = k
    event.symptom = symptom


@cython.final
cdef class Alarms:
    """`adapt` is a number of steps, or 0 for none, and `n_healthy` those that were fitted."""

    cdef Py_ssize_t n_channels
    cdef double joint_usual, joint_inverse_tolerance, adapt, n_healthy
    cdef readonly Py_ssize_t state_size

    def __cinit__(self, n_channels, joint_usual, joint_tolerance, adapt, n_healthy):
        self.n_channels, self.adapt, self.n_healthy = n_channels, adapt, n_healthy
        self.joint_usual, self.joint_inverse_tolerance = joint_usual, 1 / joint_tolerance
        if self.n_channels < 1:
            raise ValueError("alarms need a channel")
        self.state_size = (
            sizeof(AlarmState) + self.n_channels * sizeof(Adaptation)
        ) // sizeof(double)

    def latest_event(self, state):
        """As a dict of the fields of `Event`, or None."""
        cdef View view = view_of(state, 1)
        cdef const AlarmState* own = <AlarmState*>doubles_in(view, self.state_size)
        return own.event if own.event.stop else None

    def run(self, state, workspace, joint, is_absent, scores, double n_earlier, list ended):
        """Write the `scores` of the steps in a filled workspace, and advance `state`.

        The rows are numbered from `n_earlier`. `is_absent` is None, or nonzero at each step that
        is no row and gets no score. Each event that a later one replaces is appended to `ended`,
        unless that is None.
        """
        cdef View state_view = view_of(state, 1, True), work_view = view_of(workspace, 1, True)
        cdef View joint_view = view_of(joint, 1), score_view = view_of(scores, 1, True)
        cdef View absent_view = None if is_absent is None else view_of(is_absent, 1)
        cdef Py_ssize_t n_steps = len(joint), n_rows = len(scores), number = 0, work = 0, t
        cdef AlarmState* own = <AlarmState*>doubles_in(state_view, self.state_size)
        cdef ChannelStep* row = steps_in(work_view, n_steps * self.n_channels)
        cdef const double* joints = doubles_in(joint_view, n_steps)
        cdef const double* absent = doubles_in(absent_view, n_steps)
        cdef double* out = doubles_in(score_view, n_rows)
        cdef double[N_KINDS] highest
        cdef double joint_power, score
        with nogil:
            for t in range(n_steps):
                joint_power = severity_power(
                    joints[t], self.joint_usual, self.joint_inverse_tolerance
                )
                score = self.score_step(own, row, joint_power, highest)
                if not score > 1:
                    own.patience = larger(own.patience - 1, 0)
                else:
                    if own.patience == 0:
                        if own.event.stop and ended is not None:
                            with gil:
                                ended.append(own.event)
                        open_event(own, row, self.n_channels, joint_power, n_earlier + number)
                    extend_event(own, row, self.n_channels, joint_power, score, n_earlier + number)
                if self.adapt and score >= 0:
                    self.learn(own, highest)
                if number < n_rows and not (absent and absent[t]):
                    out[number] = larger(score, 0)
                    number += 1
                row += self.n_channels
                poll_interrupt(&work, 20 * self.n_channels)

    cdef inline double score_step(
        self, AlarmState* state, ChannelStep* row, double joint_power, double* highest
    ) noexcept nogil:
        """-1 if every sample is missing. With `adapt`, also write each kind's highest severity."""
        cdef Adaptation* adaptations = <Adaptation*>(state + 1)
        cdef double worst = -1, score = 0, beyond
        cdef double rate = OFFSET_RATE / larger(self.adapt, OFFSET_RATE)
        cdef double margin = RANGE_MARGIN * self.n_channels * (1 + FEW_STEPS / (state.n_seen + 1))
        cdef Py_ssize_t channel
        cdef int k
        memset(highest, 0, N_KINDS * sizeof(double))
        for channel in range(self.n_channels):
            if row[channel].is_missing:
                continue
            beyond = 0
            if self.adapt:
                adapt_channel(adaptations + channel, row + channel, rate, highest)
                beyond = beyond_range(adaptations + channel, row + channel, margin)
                beyond *= state.n_seen >= self.n_healthy
            worst, score = larger(worst, fold_lanes(row[channel].powers, 1)), larger(score, beyond)
            if beyond > 1:  # for the explanation, to which one sample out of range is a spike
                row[channel].powers[SPIKE_KIND] = larger(row[channel].powers[SPIKE_KIND], 1)
        if worst < 0:
            return -1
        for k in range(N_KINDS):
            score = larger(score, highest[k] * state.gains[k])
        return larger(score, sqrt(sqrt(worst + joint_power)))

    cdef inline void learn(self, AlarmState* state, const double* highest) noexcept nogil:
        """Count a step toward the records and its block, and close a block that is full."""
        cdef Py_ssize_t channel
        cdef int k
        for k in range(N_KINDS):
            state.peaks.current[k] = larger(state.peaks.current[k], smaller(highest[k], 1))
            if highest[k] * state.gains[k] > 1:  # a broken record is replaced at once
                state.records[k] = larger(state.records[k], smaller(highest[k], 1))
                state.gains[k] = 1 / (PEAK_MARGIN * smaller(highest[k], 1))
        state.n_seen += 1
        state.n_in_block += 1
        if 2 * state.n_in_block >= self.adapt:
            state.n_in_block = 0
            for channel in range(self.n_channels):
                update_levels(<Adaptation*>(state + 1) + channel)
            update_records(state, self.n_healthy)
