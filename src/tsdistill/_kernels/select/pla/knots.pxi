# Choosing the knots of a series.
#
# A link goes as far as it can. The next may start at its end, but there the range of heights is
# often narrow. So it also tries a few earlier samples, and takes the start that gets furthest.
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


cdef Py_ssize_t end_of_magnitude_run(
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


cdef inline bint is_better_end(const ErrorInterval* end, const ErrorInterval* rival) noexcept nogil:
    if end.index != rival.index:
        return end.index > rival.index
    return end.high - end.low > rival.high - rival.low


@cython.final
@cython.no_gc
cdef class FreeKnots(Selector):
    """Connected piecewise linear approximation within each series' tolerance, by greedy links.

    `is_single` says that the heights will be stored as float32. `run` returns the knots' indices,
    and `details` then gives their heights, and the ranges that need another selector.
    """

    cdef Precision precision
    cdef GrowingArray values  # one for each kept index
    cdef GrowingArray left    # the starts and stops of the ranges that are left to a selector
    cdef PlaWindow* window
    cdef Sweep[3] sweeps
    cdef Scratch memory       # of `window` and `sweeps`
    cdef Scratch[2] hulls
    cdef Scratch knots        # of ErrorInterval, for the present run of samples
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
        cdef Py_ssize_t room = min(self.stop - self.start, SWEEP_HISTORY), i
        reserve(&self.memory, sizeof(PlaWindow) + 3 * room * sizeof(ErrorInterval))
        self.window = <PlaWindow*>self.memory.data
        for i in range(3):
            self.sweeps[i].reached = <ErrorInterval*>(self.window + 1) + i * room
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
            stop = end_of_magnitude_run(&series.y, start, limit, &low, &high, &self.work)
            if larger(-low, high) < limit and stop - start > 2:
                self.set_window(series, start, stop, low, high)
                self.place_knots()
                self.fix_heights(series.origin + start, (high - low) * self.window.scale)
            else:
                self.leave(series.origin + start, series.origin + stop)
            start = stop
        return 0

    cdef void set_window(
        self, const Series* series, Py_ssize_t start, Py_ssize_t stop, double low, double high
    ) noexcept nogil:
        cdef PlaWindow* window = self.window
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
        window.x, window.y = part_of(series.x, start, stop), part_of(series.y, start, stop)
        window.zero, window.scale = sample_at(&window.y, 0), unit_scale(tolerance)
        window.ticks = <const int64_t*>window.x.data if window.x.dtype == INT64 else NULL
        window.tolerance, window.series = tolerance * window.scale, series
        window.start = window.n_loaded = 0

    cdef int place_knots(self) except -1 nogil:
        cdef ErrorInterval knot = interval_at(self.window, 0)
        cdef Py_ssize_t last
        self.n_knots = 0
        self.add_knot(knot)
        while knot.index < self.window.y.n - 1:
            if shares_stamp(self.window, knot.index):
                self.cover_stamp(&knot)
            else:
                last = find_forced_knot(self.window, knot.index, &self.work)
                self.cover(&knot, Section(last, is_vertical=False))
        return 0

    cdef int cover_stamp(self, ErrorInterval* latest) except -1 nogil:
        """Move on to the last sample that shares the latest knot's stamp.

        The line goes through them by their number, until one height suits all the rest.
        """
        cdef Py_ssize_t last = latest.index
        while shares_stamp(self.window, last):
            last += 1
            poll_interrupt(&self.work, 4)
        cdef ErrorInterval rest = interval_at(self.window, last)
        cdef bint ends_in_knot = last == self.window.y.n - 1 or is_long_step(self.window, last)
        while rest.index > latest.index and not ends_in_knot:
            if not intersect_with(&rest, interval_at(self.window, rest.index - 1)):
                break
        self.cover(latest, Section(rest.index, is_vertical=True))
        if not intersect_with(latest, rest):
            return self.cover(latest, Section(last, is_vertical=True))
        (<ErrorInterval*>self.knots.data)[self.n_knots - 1] = latest[0]
        latest.index = last
        return 0

    cdef int cover(self, ErrorInterval* latest, Section section) except -1 nogil:
        """Add the knots after the latest, up to the end of a section."""
        cdef ErrorInterval knot = latest[0]
        cdef Sweep* link = &self.sweeps[0]
        cdef Sweep* best = &self.sweeps[1]
        cdef Sweep* trial = &self.sweeps[2]
        cdef Py_ssize_t earliest, stop, middle, _
        if knot.index == section.last:
            return 0
        sweep_from(link, knot, section, self.window, self.hulls, &self.work)
        while last_reached(link).index < section.last:
            knot = last_reached(link)[0]
            sweep_from(best, knot, section, self.window, self.hulls, &self.work)
            earliest, stop = max(link.last_cut, link.n_passed - SWEEP_HISTORY), link.n_passed - 1
            for _ in range(EARLIER_STARTS):
                if earliest >= stop or not best.rests_on_knot:
                    break
                middle = (earliest + stop) >> 1
                sweep_from(
                    trial, reached_at(link, middle)[0], section, self.window, self.hulls, &self.work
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

    cdef inline int add_knot(self, ErrorInterval knot) except -1 nogil:
        reserve_doubling(&self.knots, (self.n_knots + 1) * sizeof(ErrorInterval))
        (<ErrorInterval*>self.knots.data)[self.n_knots] = knot
        self.n_knots += 1
        return 0

    cdef int fix_heights(self, Py_ssize_t origin, double spread) except -1 nogil:
        """From the last knot back, take the middle of the heights that are left to each."""
        cdef ErrorInterval* knots = <ErrorInterval*>self.knots.data
        cdef int64_t* indices = <int64_t*>self.kept.room_for(self.n_knots)
        cdef double* values = <double*>self.values.room_for(self.n_knots)
        cdef double tolerance = self.window.tolerance + SWEEP_ROUNDING * spread, height = 0
        cdef Py_ssize_t k
        for k in range(self.n_knots - 1, -1, -1):
            if k + 1 < self.n_knots and not narrow_to_link(
                &knots[k], knots[k + 1].index, height, self.window, tolerance, &self.work
            ):  # as steps of x that differ by hundreds of powers of ten can bring about
                self.leave(origin + knots[k].index + 1, origin + knots[k + 1].index)
            height = (knots[k].low + knots[k].high) / 2
            indices[k] = origin + knots[k].index
            values[k] = self.window.zero + height / self.window.scale
        self.kept.n += self.n_knots
        self.values.n += self.n_knots
        return 0

    cdef int leave(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        append_index(self.left, start)
        return append_index(self.left, stop)
