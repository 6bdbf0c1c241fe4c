# Many live series, whose rows come interleaved.
#
# The rows are grouped by series. A series' held samples and new rows are then laid out as arrays,
# and searched by the loops that search a whole series. It is cut into pieces just where
# reduce/_gaps.py would cut the whole of it.

cpdef enum StampKind:
    COUNTED  # there is no x
    FLOAT_STAMPS
    INTEGER_STAMPS
    TIME_STAMPS


cpdef enum OnMissing:
    REFUSE_MISSING
    OMIT_MISSING
    SPLIT_AT_MISSING


cdef enum:
    ROWS_LAID_OUT_AT_ONCE = 4096


cdef struct StreamRules:
    OnePassMethod method
    OnMissing on_missing
    bint drops_late
    Limit max_gap
    Limit max_interval
    StampKind stamp_kind
    double multiplier  # of ticks
    double divisor


cdef struct Desk:
    # A copy of one stream, with its samples as arrays.
    const Stream* stream
    Segment search
    Cone cone
    int64_t latest
    bint in_gap
    int32_t n
    double* x
    double* y
    double* residuals
    int64_t* stamps
    int64_t* indices  # of those that are kept


cdef inline void lay_sample(Desk* desk, Py_ssize_t i, HeldSample sample) noexcept nogil:
    desk.stamps[i], desk.y[i], desk.residuals[i] = sample.stamp, sample.y, sample.residual


cdef inline double position_of_stamp(
    const StreamRules* rules, int64_t origin, int64_t stamp
) noexcept nogil:
    if rules.stamp_kind == FLOAT_STAMPS:
        return from_bits(stamp)
    return to_double(<uint64_t>stamp - <uint64_t>origin) * rules.multiplier / rules.divisor


cdef inline int steps_back(const StreamRules* rules, int64_t latest, int64_t stamp) except -1 nogil:
    """Also refuses a stamp that is missing."""
    if rules.stamp_kind == FLOAT_STAMPS:
        if not fabs(from_bits(stamp)) <= LARGEST:
            refuse_value()
        return from_bits(stamp) < from_bits(latest)
    if stamp == INT64_MIN and rules.stamp_kind == TIME_STAMPS:
        refuse_value()
    return stamp < latest


cdef inline bint is_cut(
    const StreamRules* rules, double x0, double x1, bint has_gap
) noexcept nogil:
    """Whether no line may cross from a value at x0 to the next, at x1."""
    return exceeds(rules.max_gap, x0, x1) or (
        has_gap and (rules.on_missing == SPLIT_AT_MISSING or x1 == x0)
    )


@cython.final
@cython.no_gc
cdef class Fleet(StreamTable):
    cdef StreamRules rules
    cdef View epsilon
    cdef Py_ssize_t epsilon_step  # 0 if all series share one
    cdef Py_ssize_t n_numbers     # that a series may have
    cdef readonly Py_ssize_t late_row
    cdef readonly int64_t latest_before_late

    def __cinit__(self, StreamRules rules, epsilon):
        """`epsilon` is an array: of one number and no axes, or of a number for each series."""
        self.rules = rules
        self.epsilon, self.epsilon_step = view_of(epsilon.reshape(-1), 1), epsilon.ndim
        self.epsilon.contiguous(FLOAT64, epsilon.size)
        self.n_numbers = min(epsilon.size, MOST_SERIES) if epsilon.ndim else MOST_SERIES

    def take(self, series, y, residuals, stamps, bint has_residuals):
        """Return what the rows settle. Without `series`, all are of series 0.

        Raises FloatingPointError at a row that it refuses, and sets `late_row` if that is late.
        """
        cdef FleetUpdate update = FleetUpdate.__new__(FleetUpdate, self, has_residuals)
        update.hold_columns(series, y, residuals, stamps)
        self.begin_update(update.y.n)
        if update.y.n < WORTH_RELEASING_GIL:
            update.take_chunk()
        else:
            with nogil:
                update.take_chunk()
        return update.release()

    def flush(self, series, bint has_residuals):
        """Return all that these series hold. Numbers that are not in use are passed over."""
        cdef FleetUpdate update = FleetUpdate.__new__(FleetUpdate, self, has_residuals)
        cdef View view = view_of(series, 1)
        cdef Py_ssize_t n = view.buffer.shape[0], i
        cdef const int64_t* numbers = <const int64_t*>view.contiguous(INT64, n)
        self.begin_update(n)
        with nogil:
            for i in range(n):
                if self.find_stream(numbers[i]) != NULL:
                    update.advance(self.find_stream(numbers[i]), 0, NULL, 0, ends=True)
        return update.release()


@cython.final
@cython.no_gc
cdef class FleetUpdate:
    """The columns, working memory and results of one call."""

    cdef Fleet fleet
    cdef bint has_residuals       # in this chunk or an earlier one
    cdef View series_view, y_view, residual_view, stamp_view
    cdef Samples y
    cdef const double* residuals  # or NULL
    cdef const int64_t* stamps    # or NULL
    cdef Scratch grouping, desk
    cdef GrowingArray kept_series, kept_stamps, kept_y, kept_residuals
    cdef Py_ssize_t work

    def __cinit__(self, Fleet fleet, bint has_residuals):
        self.fleet, self.has_residuals = fleet, has_residuals
        self.kept_series, self.kept_stamps = growing_array(intp), growing_array(intp)
        self.kept_y, self.kept_residuals = growing_array(float64), growing_array(float64)

    def __dealloc__(self):
        free(self.grouping.data)
        free(self.desk.data)

    cdef int hold_columns(self, series, y, residuals, stamps) except -1:
        self.y_view = view_of(y, 1)
        self.y = self.y_view.along(0)
        if series is not None:
            self.series_view = view_of(series, 1)
            if self.series_view.buffer.shape[0] != self.y.n:
                raise ValueError("the columns do not match")
        if residuals is not None:
            self.residual_view = view_of(residuals, 1)
            self.residuals = <const double*>self.residual_view.contiguous(FLOAT64, self.y.n)
        if self.fleet.rules.stamp_kind != COUNTED:
            self.stamp_view = view_of(stamps, 1)
            self.stamps = <const int64_t*>self.stamp_view.contiguous(INT64, self.y.n)
        return 0

    cdef tuple release(self):
        residuals = self.kept_residuals.release() if self.has_residuals else None
        series, stamps = self.kept_series.release(), self.kept_stamps.release()
        return series, stamps, self.kept_y.release(), residuals

    cdef int take_chunk(self) except -1 nogil:
        if self.series_view is None:
            return self.take_rows(0, 0, NULL, self.y.n)
        cdef Py_ssize_t room = min(self.y.n, ROWS_GROUPED_AT_ONCE), start = 0, first, n_groups, i
        cdef Group* groups = <Group*>reserve(
            &self.grouping, room * (sizeof(Group) + 2 * sizeof(int32_t))
        )
        cdef int32_t* numbers = <int32_t*>(groups + room)
        cdef int32_t* order = numbers + room
        cdef int32_t greatest
        cdef Samples series
        while start < self.y.n:
            series = part_of(self.series_view.along(0), start, min(start + room, self.y.n))
            greatest = read_series_numbers(&series, self.fleet.n_numbers, numbers)
            self.fleet.list_numbers_up_to(greatest)
            n_groups = group_rows(numbers, <int32_t>series.n, self.fleet.listings, groups, order)
            first = 0
            for i in range(n_groups):
                self.take_rows(groups[i].number, start, order + first, groups[i].stop - first)
                first = groups[i].stop
            start += room
        return 0

    cdef inline int take_rows(
        self, int32_t number, Py_ssize_t start, const int32_t* order, Py_ssize_t n
    ) except -1 nogil:
        """Take n rows of one series: `start + order[i]`, or without `order` those from `start`."""
        cdef Stream* stream = self.fleet.find_stream(number)
        cdef Py_ssize_t done = 0
        cdef int32_t count
        if stream == NULL and n > 0:
            stream = self.fleet.add_stream(number)
            if self.stamps == NULL:
                stream.latest = -1
            else:
                stream.origin = stream.latest = self.stamps[start + (order[0] if order else 0)]
        if n == 1 and self.just_hold(stream, start + (order[0] if order else 0)):
            return poll_interrupt(&self.work, 30)
        while done < n:
            count = <int32_t>min(ROWS_LAID_OUT_AT_ONCE, n - done)
            if order == NULL:
                self.advance(stream, start + done, NULL, count, ends=False)
            else:
                self.advance(stream, start, order + done, count, ends=False)
            done += count
        return 0

    cdef inline int just_hold(self, Stream* stream, Py_ssize_t row) except -1 nogil:
        """Most rows that come alone settle nothing, and so need only the sample before.

        Returns False, with nothing changed, for any other row.
        """
        cdef const StreamRules* rules = &self.fleet.rules
        cdef int32_t last = stream.search.next - 1
        cdef HeldSample sample = self.sample_in(row, stream.latest + 1)
        if (
            last < 0 or stream.in_gap or self.has_residuals or not ring_suits(stream, 1)
            or not fabs(sample.y) <= LARGEST or steps_back(rules, stream.latest, sample.stamp)
        ):
            return False
        cdef double[2] x, y
        x[0], y[0] = position_of_stamp(rules, stream.origin, stream.latest), 0
        if stream.cone.low == stream.cone.high:  # only `must_turn` reads it, at a cache miss
            y[0] = held_sample(stream, last).y
        x[1], y[1] = position_of_stamp(rules, stream.origin, sample.stamp), sample.y
        cdef AtHand hand = self.at_hand(stream, x, y, NULL, 2)
        cdef Segment search = stream.search
        cdef Cone cone = stream.cone
        shift_search(&search, -last)
        if is_cut(rules, x[0], x[1], False) or search_on(rules.method, &search, &cone, &hand):
            return False
        self.fleet.log_stream(stream)
        held_sample(stream, last + 1)[0] = sample
        stream.head += last + search.candidate
        shift_search(&search, -search.candidate)
        stream.search, stream.cone, stream.latest = search, cone, sample.stamp
        return True

    cdef inline HeldSample sample_in(self, Py_ssize_t row, int64_t count) noexcept nogil:
        """`count` stands in for a stamp if there is no x."""
        return HeldSample(
            stamp=self.stamps[row] if self.stamps else count, y=sample_at(&self.y, row),
            residual=self.residuals[row] if self.residuals else 0,
        )

    cdef int advance(
        self, Stream* stream, Py_ssize_t start, const int32_t* order, int32_t n, bint ends
    ) except -1 nogil:
        cdef Desk desk
        cdef Py_ssize_t row, i
        self.lay_out(&desk, stream, n)
        for i in range(n):  # a loop of its own, so that many reads are under way at once
            row = start + (order[i] if order else i)
            lay_sample(&desk, desk.n + i, self.sample_in(row, stream.latest + 1 + i))
        cdef Py_ssize_t late = self.admit_rows(&desk, n)
        if late < n:
            self.fleet.late_row = start + (order[late] if order else late)
            refuse_value()
        self.settle(&desk, INFINITY if ends else -INFINITY)
        self.put_back(&desk, stream)
        return poll_interrupt(&self.work, 100 + 32 * desk.n)

    cdef inline int lay_out(self, Desk* desk, Stream* stream, Py_ssize_t n_more) except -1 nogil:
        cdef Py_ssize_t room = stream.search.next + n_more, i
        cdef double* memory = <double*>reserve(&self.desk, 5 * room * sizeof(double))
        desk.stream, desk.search, desk.cone = stream, stream.search, stream.cone
        desk.n = stream.search.next
        desk.x, desk.y, desk.residuals = memory, memory + room, memory + 2 * room
        desk.stamps, desk.indices = <int64_t*>memory + 3 * room, <int64_t*>memory + 4 * room
        for i in range(desk.n):
            lay_sample(desk, i, held_sample(stream, i)[0])
            desk.x[i] = position_of_stamp(&self.fleet.rules, stream.origin, desk.stamps[i])
        return 0

    cdef inline int put_back(self, const Desk* desk, Stream* stream) except -1 nogil:
        """The one step that changes the stream. Its samples go after those that it held."""
        cdef int32_t first = desk.search.candidate, count = desk.n - first, i
        cdef bint has_room = ring_suits(stream, count)
        self.fleet.log_stream(stream)
        if has_room:
            stream.head += stream.search.next
        else:
            replace_ring(stream, count)
        for i in range(first, desk.n):
            held_sample(stream, i - first)[0] = HeldSample(
                stamp=desk.stamps[i], y=desk.y[i], residual=desk.residuals[i]
            )
        stream.search, stream.cone = desk.search, desk.cone
        stream.latest, stream.in_gap = desk.latest, desk.in_gap
        shift_search(&stream.search, -first)
        return 0

    cdef inline Py_ssize_t admit_rows(self, Desk* desk, int32_t n_rows) except -1 nogil:
        """Hold the rows that lie after the desk's samples, but for the missing and the late.

        Returns how many were dealt with: all, unless one is refused for being late.
        """
        cdef StreamRules rules = self.fleet.rules  # locals stay in registers
        cdef int64_t origin = desk.stream.origin, latest = desk.stream.latest, stamp
        cdef int32_t first = desk.n, n = desk.n, i
        cdef bint in_gap = desk.stream.in_gap
        cdef double x, y
        for i in range(first, first + n_rows):
            stamp, y = desk.stamps[i], desk.y[i]
            if not fabs(y) <= LARGEST and (y == y or rules.on_missing == REFUSE_MISSING):
                refuse_value()
            if steps_back(&rules, latest, stamp):
                self.fleet.latest_before_late = latest
                if not rules.drops_late:
                    return i - first
                self.fleet.n_newly_late += 1
                continue
            x = position_of_stamp(&rules, origin, stamp)
            desk.x[n] = x
            if n < i:
                lay_sample(desk, n, HeldSample(stamp, y, desk.residuals[i]))
            if y != y:
                desk.n = n
                self.pass_missing(desk, starts_gap=not in_gap)
            elif n == 0 or is_cut(&rules, desk.x[n - 1], x, has_gap=in_gap):
                desk.n = n
                self.start_piece(desk)
            n += y == y
            latest, in_gap = stamp, y != y
        desk.n, desk.latest, desk.in_gap = n, latest, in_gap
        return n_rows

    cdef int pass_missing(self, Desk* desk, bint starts_gap) except -1 nogil:
        """Deal with a missing value, which lies just after the desk's samples."""
        if self.fleet.rules.on_missing == OMIT_MISSING:
            return self.settle(desk, desk.x[desk.n])
        return self.end_piece_and_keep_next(desk) if starts_gap else 0

    cdef int start_piece(self, Desk* desk) except -1 nogil:
        """Make an anchor of the value that lies just after the desk's samples."""
        self.end_piece_and_keep_next(desk)
        desk.n += 1
        cdef AtHand hand = self.at_hand(desk.stream, desk.x, desk.y, desk.residuals, desk.n)
        start_search(&desk.search, &desk.cone, &hand, desk.n - 1)
        return 0

    cdef int end_piece_and_keep_next(self, Desk* desk) except -1 nogil:
        self.settle(desk, INFINITY)
        desk.indices[0] = desk.n
        return self.keep(desk, 1)

    cdef inline AtHand at_hand(
        self, const Stream* stream, const double* x, const double* y, const double* residuals,
        Py_ssize_t n,
    ) noexcept nogil:
        cdef const double* epsilon = <const double*>self.fleet.epsilon.buffer.buf
        if not self.has_residuals:
            residuals = NULL
        return AtHand(
            x=x, y=y, residuals=residuals, n=n, n_channels=1, channel_step=0,
            epsilon=epsilon + stream.number * self.fleet.epsilon_step,
            max_interval=self.fleet.rules.max_interval, has_small_rises=False,
        )

    cdef inline int settle(self, Desk* desk, double next_x) except -1 nogil:
        if desk.n == 0:
            return 0
        cdef AtHand hand = self.at_hand(desk.stream, desk.x, desk.y, desk.residuals, desk.n)
        cdef Py_ssize_t n_kept = settle_at_hand(
            self.fleet.rules.method, &desk.search, &desk.cone, &hand, next_x, 0,
            desk.indices,
        )
        return self.keep(desk, n_kept) if n_kept else 0

    cdef int keep(self, const Desk* desk, Py_ssize_t count) except -1 nogil:
        cdef int64_t* series = <int64_t*>self.kept_series.room_for(count)
        cdef int64_t* stamps = <int64_t*>self.kept_stamps.room_for(count)
        cdef double* y = <double*>self.kept_y.room_for(count)
        cdef double* residuals
        cdef Py_ssize_t i
        for i in range(count):
            series[i] = desk.stream.number
            stamps[i], y[i] = desk.stamps[desk.indices[i]], desk.y[desk.indices[i]]
        self.kept_series.n = self.kept_stamps.n = self.kept_y.n = self.kept_y.n + count
        if self.has_residuals:
            residuals = <double*>self.kept_residuals.room_for(count)
            for i in range(count):
                residuals[i] = desk.residuals[desk.indices[i]]
            self.kept_residuals.n += count
        return 0
