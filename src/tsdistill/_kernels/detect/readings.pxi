# A channel's samples, scaled so that the healthy range is -1 to 1, with gaps filled.
#
# A gap repeats the last value, and carries a bound on how wrong that may be. Each symptom is
# reduced by the most that this error could add to it, so a gap raises no alarm. The time before
# the first sample is one long gap.

cdef enum:
    LONGEST_BRIDGED = 32  # missing steps, after which a channel starts afresh

cdef double WORST_GUESS = 3  # the healthy range, and some room for what health has not yet shown
cdef double WILDEST_READING = 1e20  # so that every score is finite, in float32 too
cdef double STEEPEST = 4  # times the greatest healthy step: a wild sample would ring for long
# Added to whatever decays, which would otherwise sink into slow subnormal numbers.
cdef double RESTING = 1e-15


cdef struct ChannelScale:
    double centre
    double spread
    double greatest_step
    double mean_step


cdef struct Reading:
    double value
    double error
    double patience  # missing steps that may still be bridged; 0 before the first sample


cdef inline double limited_to(double value, double limit) noexcept nogil:
    return larger(smaller(value, limit), -limit)


cdef inline double take_reading(
    Reading* reading, const ChannelScale* scale, double sample
) noexcept nogil:
    """Take a sample, which may be NaN, and return the step from the last value."""
    cdef double value, step
    if sample != sample:
        reading.patience = larger(reading.patience - 1, 0)
        reading.error = smaller(reading.error + scale.greatest_step, WORST_GUESS)
        if reading.patience == 0:
            reading.error = WORST_GUESS
        return 0
    value = limited_to((sample - scale.centre) / scale.spread, WILDEST_READING)
    step = limited_to(value - reading.value, STEEPEST * scale.greatest_step + reading.error)
    if reading.patience == 0:
        step = 0
    reading[0] = Reading(value, 0, LONGEST_BRIDGED)
    return step
