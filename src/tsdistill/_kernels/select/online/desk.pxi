# Taking the new rows of one series.
#
# Its held samples and the rows are laid out as arrays, and searched by the loops that search a
# whole series. What is not settled then goes back to the stream.

@cython.final
@cython.no_gc
cdef class Desk:
    """The working memory and the results of one call."""

    cdef StreamTable table
    cdef StreamRules rules
    cdef bint has_residuals  # in this chunk or an earlier one
    cdef GrowingArray kept_series, kept_stamps, kept_y, kept_residuals
    cdef Py_ssize_t late_row  # of the columns, if one was refused for being late
    cdef int64_t latest_before_late
    cdef Py_ssize_t work

    cdef Stream stream  # a copy of the one in hand
    cdef int32_t n      # of its samples that are laid out
    cdef Scratch memory
    cdef double* x
    cdef double* y
    cdef double* residuals
    cdef int64_t* stamps
    cdef int64_t* indices  # of those that are kept

    def __cinit__(self):
        self.kept_series, self.kept_stamps = growing_array(intp), growing_array(intp)
        self.kept_y, self.kept_residuals = growing_array(float64), growing_array(float64)

    def __dealloc__(self):
        free(self.memory.data)

    cdef tuple release(self):
        residuals = self.kept_residuals.release() if self.has_residuals else None
        series, stamps = self.kept_series.release(), self.kept_stamps.release()
        return series, stamps, self.kept_y.release(), residuals

    cdef int advance(
        self, Stream* stream, const ChunkColumns* columns, const SeriesRows* rows, bint ends
    ) except -1 nogil:
        self.lay_out(stream, columns, rows[0])
        self.admit_rows(rows[0])
        self.settle(INFINITY if ends else -INFINITY)
        self.put_back(stream)
        return poll_interrupt(&self.work, 100 + 32 * self.n)

    cdef inline int lay_out(
        self, const Stream* stream, const ChunkColumns* columns, SeriesRows rows
    ) except -1 nogil:
        """The rows go after the samples, but do not count among them yet."""
        cdef Py_ssize_t n = stream.search.next, room = n + rows.n, i
        cdef StreamRules rules = self.rules  # locals cannot overlap the arrays
        cdef int64_t origin = stream.origin, latest = stream.latest
        self.stream, self.n = stream[0], <int32_t>n
        self.x = <double*>reserve(&self.memory, 5 * room * sizeof(double))
        self.y, self.residuals = self.x + room, self.x + 2 * room
        self.stamps, self.indices = <int64_t*>self.x + 3 * room, <int64_t*>self.x + 4 * room
        for i in range(n):
            self.lay_sample(i, held_sample(stream, i)[0])
            self.x[i] = position_of_stamp(&rules, origin, self.stamps[i])
        copy_rows(columns.y, rows, self.y + n)
        if columns.stamps != NULL:
            copy_rows(columns.stamps, rows, self.stamps + n)
        else:
            for i in range(rows.n):
                self.stamps[n + i] = latest + 1 + i
        if columns.residuals != NULL:
            copy_rows(columns.residuals, rows, self.residuals + n)
        elif self.has_residuals:
            memset(self.residuals + n, 0, rows.n * sizeof(double))
        for i in range(n, room):
            self.x[i] = position_of_stamp(&rules, origin, self.stamps[i])
        return 0

    cdef inline void lay_sample(self, Py_ssize_t i, HeldSample sample) noexcept nogil:
        self.stamps[i], self.y[i], self.residuals[i] = sample.stamp, sample.y, sample.residual

    cdef inline HeldSample sample_on_desk(self, Py_ssize_t i) noexcept nogil:
        cdef double residual = self.residuals[i] if self.has_residuals else 0
        return HeldSample(stamp=self.stamps[i], y=self.y[i], residual=residual)

    cdef inline int put_back(self, Stream* stream) except -1 nogil:
        """The one step that changes the stream. Its samples go after those that it held."""
        cdef int32_t first = self.stream.search.candidate, count = self.n - first, i
        cdef bint has_room = ring_suits(stream, count)
        self.table.log_stream(stream)
        if has_room:
            stream.head += stream.search.next
        else:
            replace_ring(stream, count)
        for i in range(count):
            held_sample(stream, i)[0] = self.sample_on_desk(first + i)
        stream.search, stream.cone = self.stream.search, self.stream.cone
        stream.latest, stream.in_gap = self.stream.latest, self.stream.in_gap
        shift_search(&stream.search, -first)
        return 0

    cdef inline int admit_rows(self, SeriesRows rows) except -1 nogil:
        """Count the rows among the samples, but for the missing and the late."""
        cdef Py_ssize_t first = self.n, i
        for i in range(rows.n):
            if not self.admit(first + i):
                self.late_row = rows.first + i * rows.step
                refuse_value()
            if i == 0 and rows.n > 1 and self.n > first and follow_plainly(
                &self.rules, self.stamps + first, self.x + first, self.y + first, rows.n
            ):
                self.n = <int32_t>(first + rows.n)
                self.stream.latest = self.stamps[self.n - 1]
                break
        return 0

    cdef inline int admit(self, Py_ssize_t place) except -1 nogil:
        """Return False for a row that is refused for being late."""
        cdef HeldSample sample = self.sample_on_desk(place)
        cdef bint is_missing = sample.y != sample.y
        cdef Py_ssize_t n = self.n
        if fabs(sample.y) > LARGEST or (is_missing and self.rules.on_missing == REFUSE_MISSING):
            refuse_value()
        if steps_back(&self.rules, self.stream.latest, sample.stamp):
            self.latest_before_late = self.stream.latest
            self.table.n_newly_late += 1
            return self.rules.drops_late
        self.x[n] = self.x[place]
        self.lay_sample(n, sample)
        if is_missing:
            self.pass_missing()
        elif n == 0 or is_cut(&self.rules, self.x[n - 1], self.x[n], has_gap=self.stream.in_gap):
            self.start_piece()
        else:
            self.n += 1
        self.stream.latest, self.stream.in_gap = sample.stamp, is_missing
        return True

    cdef int pass_missing(self) except -1 nogil:
        """Deal with a missing value, which lies just after the samples."""
        if self.rules.on_missing == OMIT_MISSING:
            return self.settle(self.x[self.n])
        return 0 if self.stream.in_gap else self.end_piece_and_keep_next()

    cdef int start_piece(self) except -1 nogil:
        """Make an anchor of the value that lies just after the samples."""
        self.end_piece_and_keep_next()
        self.n += 1
        cdef AtHand hand = self.at_hand(self.stream.number, self.x, self.y, self.residuals, self.n)
        start_search(&self.stream.search, &self.stream.cone, &hand, self.n - 1)
        return 0

    cdef int end_piece_and_keep_next(self) except -1 nogil:
        self.settle(INFINITY)
        self.indices[0] = self.n
        return self.keep(1)

    cdef inline AtHand at_hand(
        self, int32_t number, const double* x, const double* y, const double* residuals,
        Py_ssize_t n,
    ) noexcept nogil:
        if not self.has_residuals:
            residuals = NULL
        return AtHand(
            x=x, y=y, residuals=residuals, n=n, n_channels=1, channel_step=0,
            epsilon=self.table.epsilon_of(number), max_interval=self.rules.max_interval,
            has_small_rises=False,
        )

    cdef inline int settle(self, double next_x) except -1 nogil:
        if self.n == 0:
            return 0
        cdef AtHand hand = self.at_hand(self.stream.number, self.x, self.y, self.residuals, self.n)
        cdef Py_ssize_t n_kept = settle_at_hand(
            self.rules.method, &self.stream.search, &self.stream.cone, &hand, next_x, 0,
            self.indices,
        )
        return self.keep(n_kept) if n_kept else 0

    cdef inline int keep_sample(self, int32_t number, const HeldSample* sample) except -1 nogil:
        (<int64_t*>self.kept_series.room_for(1))[0] = number
        (<int64_t*>self.kept_stamps.room_for(1))[0] = sample.stamp
        (<double*>self.kept_y.room_for(1))[0] = sample.y
        self.kept_series.n = self.kept_stamps.n = self.kept_y.n = self.kept_y.n + 1
        return 0

    cdef int keep(self, Py_ssize_t count) except -1 nogil:
        cdef int64_t* series = <int64_t*>self.kept_series.room_for(count)
        cdef int64_t* stamps = <int64_t*>self.kept_stamps.room_for(count)
        cdef double* y = <double*>self.kept_y.room_for(count)
        cdef double* residuals
        cdef Py_ssize_t i
        for i in range(count):
            series[i] = self.stream.number
            stamps[i], y[i] = self.stamps[self.indices[i]], self.y[self.indices[i]]
        self.kept_series.n = self.kept_stamps.n = self.kept_y.n = self.kept_y.n + count
        if self.has_residuals:
            residuals = <double*>self.kept_residuals.room_for(count)
            for i in range(count):
                residuals[i] = self.residuals[self.indices[i]]
            self.kept_residuals.n += count
        return 0
