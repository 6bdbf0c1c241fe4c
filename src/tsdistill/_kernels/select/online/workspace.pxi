# Taking the new rows of one series.
#
# Its held samples and the rows are copied to a sample window, and searched by the loops that
# search an array. What is not settled then goes back to the stream.

@cython.final
@cython.no_gc
cdef class StreamWorkspace:
    """The working memory and the result of one call."""

    cdef StreamTable table
    cdef StreamRules rules
    cdef bint has_low_bits   # in this chunk or an earlier one
    cdef SampleColumns kept
    cdef Py_ssize_t late_row  # of the columns, if one was refused for being late
    cdef int64_t latest_before_late
    cdef Py_ssize_t work

    cdef Stream stream  # a copy of the one that is being advanced
    cdef int32_t n      # samples in the window. Rows that are yet to be admitted lie after them
    cdef Scratch memory
    cdef int64_t* x
    cdef double* y
    cdef double* low_bits
    cdef int64_t* indices  # of the samples that are kept

    def __cinit__(self, StreamTable table, bint has_low_bits):
        self.table, self.rules, self.has_low_bits = table, table.rules, has_low_bits
        self.kept = SampleColumns(has_low_bits)

    def __dealloc__(self):
        free(self.memory.data)

    cdef int advance(
        self, Stream* stream, const ChunkColumns* columns, RowGroup rows, bint ends
    ) except -1 nogil:
        """Add rows to a stream, and keep what they settle; or everything, if the series `ends`."""
        self.load(stream, columns, rows)
        self.admit_rows(rows)
        self.settle(self.n - 1, ends)
        self.store(stream)
        return poll_interrupt(&self.work, 100 + 32 * self.n)

    cdef inline int load(
        self, const Stream* stream, const ChunkColumns* columns, RowGroup rows
    ) except -1 nogil:
        cdef Py_ssize_t n = stream.search.next, room = n + rows.n, i
        cdef int64_t latest = stream.latest
        self.stream, self.n = stream[0], <int32_t>n
        self.x = <int64_t*>reserve(&self.memory, 4 * room * sizeof(double))
        self.indices, self.y = self.x + room, <double*>(self.x + 2 * room)
        self.low_bits = self.y + room
        for i in range(n):
            self.set_sample(i, held_sample(stream, i)[0])
        copy_rows(columns.y, columns.step, rows, self.y + n)
        if columns.stamps != NULL:
            copy_rows(columns.stamps, columns.step, rows, self.x + n)
        else:
            for i in range(rows.n):
                self.x[n + i] = latest + 1 + i
        if columns.low_bits != NULL:
            copy_rows(columns.low_bits, columns.step, rows, self.low_bits + n)
        elif self.has_low_bits:
            memset(self.low_bits + n, 0, rows.n * sizeof(double))
        return 0

    cdef inline void set_sample(self, Py_ssize_t i, HeldSample sample) noexcept nogil:
        self.x[i], self.y[i], self.low_bits[i] = sample.stamp, sample.y, sample.low_bits

    cdef inline HeldSample get_sample(self, Py_ssize_t i) noexcept nogil:
        return HeldSample(self.x[i], self.y[i], self.low_bits[i] if self.has_low_bits else 0)

    cdef inline int store(self, Stream* stream) except -1 nogil:
        """The one step that changes the stream. It leaves the old samples intact, for `undo`."""
        cdef int32_t first = self.stream.search.candidate, count = self.n - first, i
        cdef bint has_room = ring_suits(stream, count)
        self.table.log_stream(stream)
        if has_room:
            stream.head += stream.search.next
        else:
            replace_ring(stream, count)
        for i in range(count):
            held_sample(stream, i)[0] = self.get_sample(first + i)
        stream.search, stream.cone = self.stream.search, self.stream.cone
        stream.latest, stream.in_gap = self.stream.latest, self.stream.in_gap
        shift_search(&stream.search, -first)
        return 0

    cdef inline int admit_rows(self, RowGroup rows) except -1 nogil:
        """Add the loaded rows to the window, but for the missing and the late."""
        cdef Py_ssize_t first = self.n, i
        for i in range(rows.n):
            self.late_row = rows.first + i
            self.admit(self.get_sample(first + i))
            if i == 0 and rows.n > 1 and self.n > first and are_ordinary(
                self.rules, self.x + first, self.y + first, rows.n
            ):
                self.n = <int32_t>(first + rows.n)
                self.stream.latest = self.x[self.n - 1]
                break
        return 0

    cdef inline int admit(self, HeldSample sample) except -1 nogil:
        cdef bint is_missing = sample.y != sample.y, in_gap = self.stream.in_gap
        cdef int32_t n = self.n
        cdef SampleWindow window
        if not is_valid_stamp(&self.rules, sample.stamp):
            self.stream.in_gap = True
            return 0 if omits_stamp(&self.rules, sample.stamp) else refuse_value()
        if fabs(sample.y) > LARGEST or (is_missing and self.rules.on_missing == REFUSE_MISSING):
            refuse_value()
        if steps_back(&self.rules, self.stream.latest, sample.stamp):
            self.latest_before_late = self.stream.latest
            self.table.n_newly_late += 1
            return 0 if self.rules.drops_late else refuse_value()
        self.set_sample(n, sample)
        self.stream.latest, self.stream.in_gap = sample.stamp, is_missing
        if is_missing and self.rules.on_missing == OMIT_MISSING:
            return self.settle(n, False)
        if is_missing:
            return 0 if in_gap else self.end_piece_and_keep(sample)
        if n == 0 or is_cut(&self.rules, self.x[n - 1], sample.stamp, in_gap):
            self.end_piece_and_keep(sample)
            window = self.window_of(self.stream.number, self.x, self.y, self.low_bits, n + 1)
            start_search(&self.stream.search, &self.stream.cone, &window, n)
        self.n += 1
        return 0

    cdef int end_piece_and_keep(self, HeldSample sample) except -1 nogil:
        self.settle(self.n - 1, True)
        return self.kept.append(self.stream.number, sample)

    cdef inline SampleWindow window_of(
        self, int32_t number, const int64_t* x, const double* y, const double* low_bits,
        Py_ssize_t n,
    ) noexcept nogil:
        if not self.has_low_bits:
            low_bits = NULL
        return SampleWindow(
            x=x, y=y, low_bits=low_bits, n=n, n_channels=1, channel_step=0,
            epsilon=self.table.epsilon_of(number), unit=self.rules.unit,
            max_interval=self.rules.max_interval, has_small_rises=False, next_x=0, ends=False,
        )

    cdef inline int settle(self, Py_ssize_t latest, bint ends) except -1 nogil:
        """Keep what is sure, given that no sample will come before the stamp `x[latest]`."""
        if self.n == 0:
            return 0
        cdef Stream* stream = &self.stream
        cdef SampleWindow window = self.window_of(
            stream.number, self.x, self.y, self.low_bits, self.n
        )
        window.next_x, window.ends = self.x[latest], ends
        cdef Py_ssize_t count = settle_window(
            self.rules.method, &stream.search, &stream.cone, &window, 0, self.indices
        )
        return self.kept.extend(stream.number, &window, self.indices, count) if count else 0
