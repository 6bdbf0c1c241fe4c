# Many live series, whose rows come interleaved.
#
# Each row goes straight to its series' search, so nothing is sorted. A series is cut into pieces
# just where reduce/_gaps.py would cut the whole of it.

cpdef enum StampKind:
    COUNTED  # there is no x
    FLOAT_STAMPS
    INTEGER_STAMPS
    TIME_STAMPS


cpdef enum OnMissing:
    REFUSE_MISSING
    OMIT_MISSING
    SPLIT_AT_MISSING


cdef struct Chunk:
    Samples series           # data is NULL if all rows are of series 0
    Samples y
    const double* residuals  # or NULL
    const int64_t* stamps    # or NULL


@cython.final
@cython.no_gc
cdef class Fleet(StreamTable):
    cdef OnePassMethod method
    cdef OnMissing on_missing
    cdef bint drops_late
    cdef View epsilon
    cdef Py_ssize_t epsilon_step  # 0 if all series share one
    cdef readonly Py_ssize_t n_numbers  # that a series may have
    cdef Limit max_gap, max_interval
    cdef StampKind stamp_kind
    cdef double multiplier, divisor  # of ticks
    cdef readonly Py_ssize_t last_row
    cdef readonly int64_t latest_before_late  # the stamp from which the last late row stepped back
    cdef Py_ssize_t work

    def __cinit__(
        self, OnePassMethod method, epsilon, max_gap, max_interval, OnMissing on_missing,
        bint drops_late, StampKind stamp_kind, double multiplier, double divisor,
    ):
        """`epsilon` is an array: of one number and no axes, or of a number for each series."""
        self.method, self.on_missing, self.drops_late = method, on_missing, drops_late
        self.epsilon, self.epsilon_step = view_of(epsilon.reshape(-1), 1), epsilon.ndim
        self.epsilon.contiguous(FLOAT64, epsilon.size)
        self.n_numbers = min(epsilon.size, MOST_SERIES) if epsilon.ndim else MOST_SERIES
        self.max_gap.span, self.max_gap.rounding = max_gap
        self.max_interval.span, self.max_interval.rounding = max_interval
        self.stamp_kind, self.multiplier, self.divisor = stamp_kind, multiplier, divisor

    def take(self, series, y, residuals, stamps):
        """Raises FloatingPointError at a row that it refuses, which is then `last_row`."""
        cdef View y_view = view_of(y, 1), series_view, residual_view, stamp_view
        cdef Py_ssize_t n = y_view.buffer.shape[0]
        cdef Chunk chunk = Chunk(Samples(NULL, n, 0, FLOAT64), y_view.along(0), NULL, NULL)
        if series is not None:
            series_view = view_of(series, 1)
            chunk.series = series_view.along(0)
        if residuals is not None:
            residual_view = view_of(residuals, 1)
            chunk.residuals = <const double*>residual_view.contiguous(FLOAT64, n)
        if self.stamp_kind != COUNTED:
            stamp_view = view_of(stamps, 1)
            chunk.stamps = <const int64_t*>stamp_view.contiguous(INT64, n)
        if chunk.series.n != n:
            raise ValueError("the columns do not match")
        self.prepare_to_touch(n)
        if n < WORTH_RELEASING_GIL:
            self.take_chunk(&chunk)
        else:
            with nogil:
                self.take_chunk(&chunk)

    def flush(self, series):
        """Settle all that these series hold. Numbers that are not in use are passed over."""
        cdef View view = view_of(series, 1)
        cdef Py_ssize_t n = view.buffer.shape[0], i
        cdef const int64_t* numbers = <const int64_t*>view.contiguous(INT64, n)
        self.prepare_to_touch(n)
        with nogil:
            for i in range(n):
                if self.has_stream(numbers[i]):
                    self.settle(self.touch(numbers[i]), True)
                poll_interrupt(&self.work, 100)

    def resume(self, fields, held_stamps, held_values, held_residuals):
        """Fill a new fleet with what `export` gave, which Python has checked."""
        cdef View stamp_view = view_of(held_stamps, 1), y_view = view_of(held_values, 1)
        cdef View residual_view = view_of(held_residuals, 1)
        cdef Py_ssize_t n = len(held_values), row = 0, slot, i
        cdef const int64_t* stamps = <const int64_t*>stamp_view.contiguous(INT64, n)
        cdef const double* y = <const double*>y_view.contiguous(FLOAT64, n)
        cdef const double* residuals = <const double*>residual_view.contiguous(FLOAT64, n)
        cdef Stream* stream
        for number in fields["series"].tolist():
            self.add_stream(number)
        stream = <Stream*>reserve(&self.streams, sizeof(Stream))
        for name, (address, dtype) in saved_fields(stream).items():
            column = fields[name].astype(dtype)
            scatter_field(column, <void*><size_t>address, sizeof(Stream), self.n_streams)
        for slot in range(self.n_streams):
            stream = self.stream_in(slot)
            expect(0 <= stream.progress.n_held <= n - row)
            make_room_to_hold(stream, 1)
            stream.progress.search.next = stream.progress.n_held
            for i in range(stream.progress.n_held):
                stream.held[i] = self.sample_of(stream, stamps[row], y[row], residuals[row])
                row += 1
        self.commit()

    cdef int take_chunk(self, const Chunk* chunk) except -1 nogil:
        """A series is searched when a run of its rows ends, or when it has no more room."""
        cdef double[BLOCK] spare_numbers, spare_y
        cdef const double* numbers = NULL
        cdef const double* y
        cdef Stream* stream = NULL
        cdef Py_ssize_t start = 0, n_in_run = 0, count, row
        cdef double number, residual
        cdef int64_t stamp
        while start < chunk.y.n:
            count = min(BLOCK, chunk.y.n - start)
            y = read(&chunk.y, start, count, spare_y)
            if chunk.series.data != NULL:
                numbers = read(&chunk.series, start, count, spare_numbers)
            for row in range(start, start + count):
                self.last_row = row
                number = 0 if numbers == NULL else numbers[row - start]
                stamp = -1 if chunk.stamps == NULL else chunk.stamps[row]
                residual = 0 if chunk.residuals == NULL else chunk.residuals[row]
                if stream == NULL or number != stream.number:
                    if stream != NULL:
                        self.settle(stream, False)
                    stream, n_in_run = self.find_stream(number, stamp), 0
                n_in_run += 1
                self.take_row(stream, stamp, y[row - start], residual, n_in_run)
            start += count
            poll_interrupt(&self.work, 64 * count)
        return 0 if stream == NULL else self.settle(stream, False)

    cdef inline Stream* find_stream(self, double number, int64_t stamp) except NULL nogil:
        if not (0 <= number < self.n_numbers and number == <int32_t>number):
            refuse_value()
        if self.has_stream(<int32_t>number):
            return self.touch(<int32_t>number)
        cdef Stream* stream = self.add_stream(<int32_t>number)
        stream.origin, stream.progress.latest = 0 if self.stamp_kind == COUNTED else stamp, stamp
        return stream

    cdef inline int take_row(
        self, Stream* stream, int64_t stamp, double y, double residual, Py_ssize_t n_in_run
    ) except -1 nogil:
        cdef Progress* progress = &stream.progress
        cdef bint is_missing = y != y
        if fabs(y) > LARGEST or (is_missing and self.on_missing == REFUSE_MISSING):
            refuse_value()
        if self.stamp_kind == COUNTED:
            stamp = progress.latest + 1
        elif self.steps_back(progress.latest, stamp):
            self.latest_before_late = progress.latest
            self.n_newly_late += 1
            return 0 if self.drops_late else refuse_value()
        cdef HeldSample sample = self.sample_of(stream, stamp, y, residual)
        if not is_missing:
            self.hold(stream, sample, n_in_run)
        elif self.on_missing == OMIT_MISSING:
            self.settle_overdue(stream, sample.x)
        elif not progress.in_gap:
            self.settle(stream, True)
            self.keep(stream, sample)
        progress.latest, progress.in_gap = stamp, is_missing
        return 0

    cdef inline int steps_back(self, int64_t latest, int64_t stamp) except -1 nogil:
        """Also refuses a stamp that is missing."""
        if self.stamp_kind == FLOAT_STAMPS:
            if not fabs(from_bits(stamp)) <= LARGEST:
                refuse_value()
            return from_bits(stamp) < from_bits(latest)
        if stamp == INT64_MIN and self.stamp_kind == TIME_STAMPS:
            refuse_value()
        return stamp < latest

    cdef inline HeldSample sample_of(
        self, const Stream* stream, int64_t stamp, double y, double residual
    ) noexcept nogil:
        cdef double x = from_bits(stamp)
        if self.stamp_kind != FLOAT_STAMPS:
            x = position_of_tick(stamp, stream.origin, self.multiplier, self.divisor)
        return HeldSample(x=x, y=y, residual=residual, stamp=stamp)

    cdef inline int hold(
        self, Stream* stream, HeldSample sample, Py_ssize_t n_in_run
    ) except -1 nogil:
        cdef Progress* progress = &stream.progress
        cdef bint starts_piece = progress.n_held == 0 or self.is_cut(stream, sample.x)
        cdef AtHand hand
        if starts_piece or progress.n_held == stream.capacity:
            self.settle(stream, starts_piece)
            make_room_to_hold(stream, 1 + min(n_in_run >> 2, BLOCK))  # a long run earns more
        stream.held[progress.n_held] = sample
        progress.n_held += 1
        if starts_piece:
            hand = held_samples(stream, NULL, self.max_interval)
            start_search(&progress.search, &progress.cone, &hand, progress.n_held - 1)
            self.keep(stream, sample)
        return 0

    cdef inline bint is_cut(self, const Stream* stream, double x) noexcept nogil:
        """Whether no line may cross from the last value to one at x."""
        cdef double last_x = stream.held[stream.progress.n_held - 1].x
        return exceeds(self.max_gap, last_x, x) or (
            stream.progress.in_gap and (self.on_missing == SPLIT_AT_MISSING or x == last_x)
        )

    cdef inline int settle_one(self, Stream* stream, bint ends) except -1 nogil:
        """Segment on, and return whether a sample was kept."""
        cdef Progress* progress = &stream.progress
        if progress.n_held == 0:
            return False
        cdef const double* epsilon = <const double*>self.epsilon.buffer.buf
        cdef AtHand hand = held_samples(
            stream, epsilon + stream.number * self.epsilon_step, self.max_interval
        )
        if not find_next_kept(self.method, &progress.search, &progress.cone, &hand, ends):
            return False
        self.keep(stream, stream.held[progress.search.candidate])
        start_search(&progress.search, &progress.cone, &hand, progress.search.candidate)
        return True

    cdef int settle(self, Stream* stream, bint ends) except -1 nogil:
        while self.settle_one(stream, ends):
            pass
        return 0

    cdef int settle_overdue(self, Stream* stream, double x) except -1 nogil:
        """Keep what `max_interval` will keep, now that the next value cannot come before x."""
        while self.settle_one(stream, exceeds(self.max_interval, stream.progress.search.x0, x)):
            pass
        return 0
