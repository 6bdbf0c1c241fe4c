# A symptom is a number that a fault makes large. Its severity is 0 at its usual value in health,
# and 1 where it alone would raise an alarm. A true fault shows in several symptoms and chance
# mostly in one, so severities add up, as fourth powers.

cdef struct SymptomTotals:
    # What fitting needs to know of a symptom in health.
    double highest
    double total


cdef inline double severity_to_the_fourth(
    double symptom, double usual, double inverse_tolerance
) noexcept nogil:
    cdef double severity = larger(symptom - usual, 0) * inverse_tolerance
    return (severity * severity) * (severity * severity)


cdef inline void accumulate_symptom(SymptomTotals* totals, double symptom, double n_steps) noexcept nogil:
    totals.highest = larger(totals.highest, symptom)
    totals.total += n_steps * symptom


cdef inline double moved_toward(double mean, double value, double rate) noexcept nogil:
    return mean + rate * (value + RESTING - mean)


cdef double* doubles_in(View view, Py_ssize_t n) except? NULL:
    return NULL if view is None else <double*>view.contiguous(FLOAT64, n)
