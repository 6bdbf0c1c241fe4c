# Many live series, whose rows come interleaved.

@cython.final
@cython.no_gc
cdef class Fleet(StreamTable):
    cdef StreamRules rules
    cdef Py_ssize_t n_numbers  # that a series may have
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
        cdef Desk desk = self.new_desk(has_residuals)
        cdef Chunk chunk = Chunk.__new__(Chunk)
        chunk.hold(series, y, residuals, stamps, self.rules.stamp_kind)
        self.begin_update(chunk.y.n)
        try:
            if chunk.y.n < WORTH_RELEASING_GIL:
                chunk.hand_to(desk, self.n_numbers)
            else:
                with nogil:
                    chunk.hand_to(desk, self.n_numbers)
        except FloatingPointError:
            self.late_row = chunk.row_given(desk.late_row)
            self.latest_before_late = desk.latest_before_late
            raise
        return desk.release()

    def flush(self, series, bint has_residuals):
        """Return all that these series hold. Numbers that are not in use are passed over."""
        cdef Desk desk = self.new_desk(has_residuals)
        cdef View view = view_of(series, 1)
        cdef Py_ssize_t n = view.buffer.shape[0], i
        cdef const int64_t* numbers = <const int64_t*>view.contiguous(INT64, n)
        cdef ChunkColumns none = ChunkColumns(NULL, NULL, NULL)
        cdef SeriesRows no_rows = SeriesRows(0, 1, 0)
        self.begin_update(n)
        with nogil:
            for i in range(n):
                if self.find_stream(numbers[i]) != NULL:
                    desk.advance(self.find_stream(numbers[i]), &none, &no_rows, ends=True)
        return desk.release()

    cdef Desk new_desk(self, bint has_residuals):
        cdef Desk desk = Desk.__new__(Desk)
        desk.table, desk.rules, desk.has_residuals = self, self.rules, has_residuals
        return desk
