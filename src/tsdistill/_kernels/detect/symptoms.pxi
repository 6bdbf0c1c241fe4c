# A symptom is a number that a fault makes large. Its severity is 0 at its usual value in healthy
# data, and 1 where it alone would raise an alarm. A fault shows in several symptoms and chance
# mostly in one, so severities add up, as fourth powers.

cdef enum:  # the kinds of symptom, in the order of their words in rpfb/detector.py
    SPIKE_KIND, NOISE_KIND, SHIFT_KIND, STUCK_KIND, RANGE_KIND, CALENDAR_KIND, TONE_KIND, SHAPE_KIND
    N_KINDS  # as many as LANES

# Added to whatever decays, which would otherwise sink into slow subnormal numbers.
cdef double RESTING = 1e-15


cdef struct ChannelStep:
    double[N_KINDS] powers  # the severities, to the fourth
    double reading
    double step  # from the last reading to this one
    double error  # a bound on how wrong the reading is, if it is missing or wild
    double departure  # from the running mean, in running deviations
    uint8_t is_missing
    uint8_t follows_gap
    uint8_t restarts  # the resonators
    uint8_t accepts_shift

CHANNEL_STEP_SIZE = sizeof(ChannelStep) // sizeof(double)


cdef struct SymptomTotals:
    # What fitting needs to know of a symptom.
    double highest
    double total


cdef inline double fourth_power(double value) noexcept nogil:
    return (value * value) * (value * value)


cdef inline double severity_power(
    double symptom, double usual, double inverse_tolerance
) noexcept nogil:
    return fourth_power(larger(symptom - usual, 0) * inverse_tolerance)


cdef inline void accumulate_symptom(
    SymptomTotals* totals, double symptom, double n_steps
) noexcept nogil:
    totals.highest = larger(totals.highest, symptom)
    totals.total += n_steps * symptom


cdef inline double limited_to(double value, double limit) noexcept nogil:
    return larger(smaller(value, limit), -limit)


cdef inline double moved_toward(
    double mean, double value, double rate, double limit
) noexcept nogil:
    """One step of an exponential running mean, whose magnitude stays within `limit`."""
    return limited_to(mean + rate * (value + RESTING - mean), limit)


cdef double* doubles_in(View view, Py_ssize_t n) except? NULL:
    return NULL if view is None else <double*>view.contiguous(FLOAT64, n)


cdef ChannelStep* steps_in(View workspace, Py_ssize_t n) except? NULL:
    return <ChannelStep*>doubles_in(workspace, n * (sizeof(ChannelStep) // sizeof(double)))
