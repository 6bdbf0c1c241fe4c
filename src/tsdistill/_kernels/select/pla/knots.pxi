# Choosing the knots of a series.
#
# A link goes as far as it can. The next may start at its end, but there the range of heights is
# often narrow. So it also tries a few earlier gates, and takes the start that gets furthest.
#
# Heights are rounded to the result's dtype, which the tolerance allows for. Where that would take
# much of it, as at a fill value, free heights are of no use: those samples are left to a selector.

cdef enum:
    EARLIER_STARTS = 3  # by halving, so that an eighth of a link is never read again


cdef struct Precision:
    # Of the result's dtype.
    double rounding  # as a share of a value
    double tiniest
    double greatest  # of a sample, so that no height near it overflows
    double excess    # the share of epsilon that rounding may add, so that ties pass


cdef Precision DOUBLE_HEIGHTS = Precision(
    rounding=2.0**-52, tiniest=2.0**-1020, greatest=LARGEST / 4, excess=2.0**-30
)
cdef Precision SINGLE_HEIGHTS = Precision(
    rounding=1.01 * 2.0**-24, tiniest=2.0**-149, greatest=FLT_MAX / 4, excess=2.0**-12
)
cdef double SWEEP_ROUNDING = 2.0**-48  # as a share of the range of heights, with room to spare


cdef Py_ssize_t end_of_stretch(
    const Samples* y, Py_ssize_t start, double limit, double* low, double* high, Py_ssize_t* work
) except -1 nogil:
    """Go on while the magnitudes stay on one side of a limit, and find the range of the values."""
    cdef double[SCAN_BLOCK] spare
    cdef const double* values
    cdef double least, greatest
    cdef Py_ssize_t count, n_alike
    low[0] = high[0] = sample_at(y, start)
    cdef bint is_small = fabs(low[0]) < limit
    while start < y.n:
        n_alike = count = min(SCAN_BLOCK, y.n - start)
        values = read(y, start, count, spare)
        find_range(values, count, &least, &greatest)
        if not (is_small and larger(-least, greatest) < limit):
            n_alike = 0
            while n_alike < count and (fabs(values[n_alike]) < limit) == is_small:
                n_alike += 1
            if n_alike == 0:
                break
            find_range(values, n_alike, &least, &greatest)
        low[0], high[0] = smaller(low[0], least), larger(high[0], greatest)
        start += n_alike
        poll_interrupt(work, count)
    return start


cdef inline bint is_better_end(const Gate* end, const Gate* rival) noexcept nogil:
    if end.index != rival.index:
        return end.index > rival.index
    return end.high - end.low > rival.high - rival.low


@cython.final
@cython.no_gc
cdef class FreeKnots(Selector):
    """After `run`, `details` gives the rest of the result."""

    cdef Precision precision
    cdef GrowingArray values  # one for each kept index
    cdef GrowingArray left    # the starts and stops of the ranges that are left to a selector
    cdef Gates* gates
    cdef Sweep[3] sweeps
    cdef Scratch memory       # of `gates` and `sweeps`
    cdef Scratch[2] hulls
    cdef Scratch knots        # of Gate, for the stretch in hand
    cdef Py_ssize_t n_knots

    def __cinit__(self, bint is_single):
        self.precision = SINGLE_HEIGHTS if is_single else DOUBLE_HEIGHTS
        self.values, self.left = growing_array(float64), growing_array(intp)

    def __dealloc__(self):
        free(self.memory.data)
        free(self.hulls[0].data)
        free(self.hulls[1].data)
        free(self.knots.data)

    def details(self):
        """The knots' values, and the borders of the ranges that were left, in any order."""
        return self.values.release(), self.left.release()

    cdef int begin(self, batch) except -1:
        cdef Py_ssize_t room = min(self.stop - self.start, REMEMBERED), i
        self.gates = <Gates*>reserve(&self.memory, sizeof(Gates) + 3 * room * sizeof(Gate))
        for i in range(3):
            self.sweeps[i].reached = <Gate*>(self.gates + 1) + i * room
        return 0

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t start = 0, stop
        cdef double low, high
        cdef double limit = smaller(  # below which rounding takes a quarter of epsilon at most
            (series.epsilon[0] / 8 - self.precision.tiniest)
            / larger(self.precision.rounding, 8 * SWEEP_ROUNDING),
            self.precision.greatest,
        )
        while start < series.y.n:
            stop = end_of_stretch(&series.y, start, limit, &low, &high, &self.work)
            if larger(-low, high) < limit and stop - start > 2:
                self.set_gates(series, start, stop, low, high)
                self.place_knots()
                self.fix_heights(series.origin + start, (high - low) * self.gates.scale)
            else:
                self.leave(series.origin + start, series.origin + stop)
            start = stop
        return 0

    cdef void set_gates(
        self, const Series* series, Py_ssize_t start, Py_ssize_t stop, double low, double high
    ) noexcept nogil:
        cdef Gates* gates = self.gates
        cdef double epsilon = series.epsilon[0], spread = high - low, magnitude = larger(-low, high)
        cdef double rounding = (
            self.precision.rounding * (magnitude + smaller(2 * epsilon, spread))
            + 4 * SWEEP_ROUNDING * spread + self.precision.tiniest
        )
        # A little is added if it can be, so that 20.0 and 20.1 count as within 0.05 of one line.
        cdef double tolerance = smaller(
            smaller(epsilon + SWEEP_ROUNDING * magnitude, spread),
            epsilon * (1 + self.precision.excess) - rounding,
        )
        gates.x, gates.y = part_of(series.x, start, stop), part_of(series.y, start, stop)
        gates.zero, gates.scale = sample_at(&gates.y, 0), unit_scale(tolerance)
        gates.ticks = <const int64_t*>gates.x.data if gates.x.dtype == INT64 else NULL
        gates.tolerance, gates.series = tolerance * gates.scale, series
        gates.start = gates.n_at_hand = 0

    cdef int place_knots(self) except -1 nogil:
        cdef Gate knot = gate_at(self.gates, 0)
        self.n_knots = 0
        self.add_knot(knot)
        while knot.index < self.gates.y.n - 1:
            if shares_stamp(self.gates, knot.index):
                self.cross_stamp(&knot)
            else:
                self.cross(&knot, Leg(find_turn(self.gates, knot.index, &self.work), False))
        return 0

    cdef int cross_stamp(self, Gate* latest) except -1 nogil:
        """Move on to the last sample that shares the latest knot's stamp.

        The line goes through them by their number, until one height suits all the rest.
        """
        cdef Py_ssize_t last = latest.index
        while shares_stamp(self.gates, last):
            last += 1
            poll_interrupt(&self.work, 4)
        cdef Gate rest = gate_at(self.gates, last)
        cdef bint ends_in_knot = last == self.gates.y.n - 1 or is_long_step(self.gates, last)
        while rest.index > latest.index and not ends_in_knot:
            if not join_gate(&rest, gate_at(self.gates, rest.index - 1)):
                break
        self.cross(latest, Leg(rest.index, is_upright=True))
        if not join_gate(latest, rest):
            return self.cross(latest, Leg(last, is_upright=True))
        (<Gate*>self.knots.data)[self.n_knots - 1] = latest[0]
        latest.index = last
        return 0

    cdef int cross(self, Gate* latest, Leg leg) except -1 nogil:
        """Add the knots after the latest, up to the end of a leg."""
        cdef Gate knot = latest[0]
        cdef Sweep* link = &self.sweeps[0]
        cdef Sweep* best = &self.sweeps[1]
        cdef Sweep* trial = &self.sweeps[2]
        cdef Py_ssize_t earliest, stop, middle, _
        if knot.index == leg.last:
            return 0
        sweep_from(link, knot, leg, self.gates, self.hulls, &self.work)
        while last_reached(link).index < leg.last:
            knot = last_reached(link)[0]
            sweep_from(best, knot, leg, self.gates, self.hulls, &self.work)
            earliest, stop = max(link.last_cut, link.n_passed - REMEMBERED), link.n_passed - 1
            for _ in range(EARLIER_STARTS):
                if earliest >= stop or not best.is_held_back:
                    break
                middle = (earliest + stop) >> 1
                sweep_from(
                    trial, reached_at(link, middle)[0], leg, self.gates, self.hulls, &self.work
                )
                if is_better_end(last_reached(trial), last_reached(best)):
                    knot, stop = reached_at(link, middle)[0], middle
                    best, trial = trial, best
                else:
                    earliest = middle + 1
            self.add_knot(knot)
            link, best = best, link
        latest[0] = last_reached(link)[0]
        return self.add_knot(latest[0])

    cdef inline int add_knot(self, Gate knot) except -1 nogil:
        if (self.n_knots + 1) * sizeof(Gate) > self.knots.n_bytes:
            reserve(&self.knots, (2 * self.n_knots + 64) * sizeof(Gate))
        (<Gate*>self.knots.data)[self.n_knots] = knot
        self.n_knots += 1
        return 0

    cdef int fix_heights(self, Py_ssize_t origin, double spread) except -1 nogil:
        """From the last knot back, take the middle of the heights that are left to each."""
        cdef Gate* knots = <Gate*>self.knots.data
        cdef int64_t* indices = <int64_t*>self.kept.room_for(self.n_knots)
        cdef double* values = <double*>self.values.room_for(self.n_knots)
        cdef double tolerance = self.gates.tolerance + SWEEP_ROUNDING * spread, height = 0
        cdef Py_ssize_t k
        for k in range(self.n_knots - 1, -1, -1):
            if k + 1 < self.n_knots and not narrow_to_link(
                &knots[k], knots[k + 1].index, height, self.gates, tolerance, &self.work
            ):  # as steps of x that differ by hundreds of powers of ten can bring about
                self.leave(origin + knots[k].index + 1, origin + knots[k + 1].index)
            height = (knots[k].low + knots[k].high) / 2
            indices[k] = origin + knots[k].index
            values[k] = self.gates.zero + height / self.gates.scale
        self.kept.n += self.n_knots
        self.values.n += self.n_knots
        return 0

    cdef int leave(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        cdef int64_t* borders = <int64_t*>self.left.room_for(2)
        borders[0], borders[1] = start, stop
        self.left.n += 2
        return 0
