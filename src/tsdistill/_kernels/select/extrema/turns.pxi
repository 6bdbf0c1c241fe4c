# Fink and Pratt's important extrema, in one pass, by a threshold or by a budget.

cpdef enum Contrast:
    DELTA, RATIO, ABSOLUTE_RATIO

cpdef enum Extremum:
    MINIMA = 1
    MAXIMA = 2
    BOTH = 3


cdef inline bint far_apart(
    Contrast contrast, double threshold, double low, double high
) noexcept nogil:
    """Except for ABSOLUTE_RATIO, a pair stays far apart as it widens."""
    if contrast == DELTA:
        return (low < high) & (high - low >= threshold)
    if contrast == ABSOLUTE_RATIO:
        return (low < high) & (fabs(high / low) >= threshold)
    # The magnitude nearer to zero, or zero itself if the pair straddles it, gives infinity.
    return (low < high) & (larger(high, -low) / larger(larger(low, -high), 0) >= threshold)


cdef struct Turn:
    Py_ssize_t index
    double value


cdef class Extrema(MarkingSelector):
    """Fink and Pratt's important extrema. `run` returns the indices of those of a `kind`.

    The series alternates between runs up and down, each ended by a return of at least `threshold`.

    For a budget, the turns go through rainflow counting: a pair of turns inside a wider swing
    closes with that pair's height as its prominence. A heap holds the most prominent so far, and
    once it is full its weakest member is the threshold below which the pass need not report.
    """

    cdef Contrast contrast
    cdef Extremum kind
    cdef double threshold
    cdef Py_ssize_t n_wanted  # -1 if there is no budget
    cdef uint8_t* own_marks   # of the present series
    cdef Scratch turns        # those not yet closed
    cdef Py_ssize_t n_turns
    cdef Heap best            # weakest first: priority and place are both negated

    def __cinit__(self, Contrast contrast, double threshold, Extremum kind):
        self.contrast, self.threshold, self.kind = contrast, threshold, kind

    def __dealloc__(self):
        free(self.turns.data)
        free(self.best.memory.data)

    cdef int select(self, const Series* series) except -1 nogil:
        self.own_marks = self.marks_of(series)
        self.n_wanted = series.n_points - 2 * (self.kind == BOTH) if series.n_points else -1
        self.n_turns = self.best.n_entries = 0
        if self.contrast == DELTA:
            follow_runs(self, &series.y, DELTA)
        else:
            follow_runs(self, &series.y, RATIO)
        if self.n_wanted > 0:
            mark_most_prominent(self)
        if self.kind == BOTH:
            self.own_marks[0] = self.own_marks[series.y.n - 1] = 1
        return 0


cdef inline int follow_runs(Extrema extrema, const Samples* y, Contrast contrast) except -1 nogil:
    """A run down is followed as a run up of -y, which `far_apart` cannot tell from y."""
    cdef double[SCAN_BLOCK] spare
    cdef const double* values
    cdef double threshold = extrema.threshold, sign, peak, low, high, value
    cdef Py_ssize_t start, peak_index, count, i
    cdef Turn first
    start = find_first_run(extrema, y, contrast, &first)
    if start == y.n:
        return 0
    value = sample_at(y, start)
    sign = 1 if value > first.value else -1
    peak, peak_index = value * sign, start
    if extrema.n_wanted > 0:
        count_turn(extrema, first)

    while start < y.n:
        count = min(SCAN_BLOCK, y.n - start)
        values = read(y, start, count, spare)
        if count == SCAN_BLOCK:
            find_range(values, SCAN_BLOCK, &low, &high)
        else:
            find_range(values, count, &low, &high)
        low, high = smaller(low * sign, high * sign), larger(low * sign, high * sign)
        if not far_apart(contrast, threshold, low, larger(peak, high)):  # the run goes on
            if high > peak:
                peak, peak_index = high, start + find_first(values, <int>count, high * sign)
        else:
            for i in range(count):
                value = values[i] * sign
                peak_index = max(peak_index, (start + i) * (value > peak))
                peak = larger(peak, value)
                if not far_apart(contrast, threshold, value, peak):
                    continue
                if extrema.n_wanted > 0:
                    count_turn(extrema, Turn(peak_index, peak * sign))
                    # Not beyond the new run's height, or it could be undone unnoticed.
                    threshold = smaller(weakest_wanted(extrema), peak - value)
                elif extrema.n_wanted < 0:
                    extrema.own_marks[peak_index] = (extrema.kind >> (sign > 0)) & 1
                sign, peak, peak_index = -sign, -value, start + i
        start += count
        poll_interrupt(&extrema.work, 4 * SCAN_BLOCK)
    if extrema.n_wanted > 0:
        count_turn(extrema, Turn(peak_index, peak * sign))
    return 0


cdef inline Py_ssize_t find_first_run(
    Extrema extrema, const Samples* y, Contrast contrast, Turn* first
) except -1 nogil:
    """The first sample far from an earlier one, or n. That one is no turn: nothing led to it."""
    cdef double[SCAN_BLOCK] spare
    cdef const double* values
    cdef double low = INFINITY, high = -INFINITY, least, greatest
    cdef Py_ssize_t start = 0, count, i
    while start < y.n:
        count = min(SCAN_BLOCK, y.n - start)
        values = read(y, start, count, spare)
        find_range(values, count, &least, &greatest)
        if far_apart(contrast, extrema.threshold, smaller(low, least), larger(high, greatest)):
            for i in range(count):
                low, high = smaller(low, values[i]), larger(high, values[i])
                if far_apart(contrast, extrema.threshold, low, high):
                    first[0] = Turn(0, low if values[i] == high else high)
                    return start + i
        low, high = smaller(low, least), larger(high, greatest)
        start += count
        poll_interrupt(&extrema.work, SCAN_BLOCK)
    return y.n


cdef inline double weakest_wanted(Extrema extrema) noexcept nogil:
    return -top_of(&extrema.best).priority if extrema.best.n_entries == extrema.n_wanted else 0


cdef int count_turn(Extrema extrema, Turn turn) except -1 nogil:
    cdef Py_ssize_t n = extrema.n_turns
    cdef Turn* turns = <Turn*>extrema.turns.data
    cdef double sign, height
    while n >= 3:
        sign = 1 if turns[n - 2].value > turns[n - 1].value else -1
        # Of equal extremes the earliest stays, hence one strict test and one not.
        if not (
            turn.value * sign > turns[n - 2].value * sign
            and turns[n - 1].value * sign >= turns[n - 3].value * sign
        ):
            break
        height = fabs(turns[n - 2].value - turns[n - 1].value)
        offer_turn(extrema, turns[n - 2].index, sign > 0, height)
        offer_turn(extrema, turns[n - 1].index, sign < 0, height)
        n -= 2
    turns = <Turn*>reserve_doubling(&extrema.turns, (n + 1) * sizeof(Turn))
    turns[n] = turn
    extrema.n_turns = n + 1
    return 0


cdef inline int offer_turn(
    Extrema extrema, Py_ssize_t index, bint is_maximum, double prominence
) except -1 nogil:
    cdef Entry entry = Entry(-prominence, -index, 0)
    if not (extrema.kind >> is_maximum) & 1:
        return 0
    if extrema.best.n_entries == extrema.n_wanted:
        if outranks(&entry, top_of(&extrema.best)):
            return 0
        pop(&extrema.best)
    push(&extrema.best, &entry)
    return poll_interrupt(&extrema.work, 100)


cdef int mark_most_prominent(Extrema extrema) except -1 nogil:
    """A turn that never closed is as prominent as the lesser of the swings beside it."""
    cdef const Turn* turns = <Turn*>extrema.turns.data
    cdef double rise, fall
    cdef Py_ssize_t i
    for i in range(1, extrema.n_turns - 1):
        rise, fall = turns[i].value - turns[i - 1].value, turns[i].value - turns[i + 1].value
        offer_turn(extrema, turns[i].index, rise > 0, smaller(fabs(rise), fabs(fall)))
        poll_interrupt(&extrema.work, 4)
    for i in range(extrema.best.n_entries):
        extrema.own_marks[-top_of(&extrema.best)[i].place] = 1
    return 0
