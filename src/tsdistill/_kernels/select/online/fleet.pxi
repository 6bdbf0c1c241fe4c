# Many live series, whose rows come interleaved.

cdef enum:
    ROWS_LAID_OUT_AT_ONCE = 4096


cdef inline int take_rows(
    Desk desk, const ChunkColumns* columns, Group group, Py_ssize_t step
) except -1 nogil:
    cdef Stream* stream = desk.table.find_stream(group.number)
    cdef SeriesRows rows
    if stream == NULL:
        stream = desk.table.add_stream(group.number)
        if columns.stamps == NULL:
            stream.latest = -1
        else:
            stream.origin = stream.latest = columns.stamps[group.first]
    if group.n == 1 and take_lone_row(
        desk, stream, columns.stamps[group.first] if columns.stamps else stream.latest + 1,
        columns.y[group.first],
    ):
        return poll_interrupt(&desk.work, 30)
    rows.first, rows.step = group.first, step
    while group.n > 0:
        rows.n = min(ROWS_LAID_OUT_AT_ONCE, group.n)
        desk.advance(stream, columns, &rows, ends=False)
        rows.first, group.n = rows.first + rows.n * step, group.n - <int32_t>rows.n
    return 0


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


@cython.final
@cython.no_gc
cdef class Chunk:
    """The rows of one call, which it hands to a desk a part and a series at a time."""

    cdef View series_view, y_view, residual_view, stamp_view
    cdef Samples y
    cdef const double* residuals  # or NULL
    cdef const int64_t* stamps    # or NULL

    cdef Py_ssize_t start  # of the part in hand
    cdef int32_t n
    cdef bint is_sorted    # `numbers` then has each row's place
    cdef Scratch numbers, doubles, groups, sorted_y, sorted_stamps, sorted_residuals

    def __dealloc__(self):
        free(self.numbers.data)
        free(self.doubles.data)
        free(self.groups.data)
        free(self.sorted_y.data)
        free(self.sorted_stamps.data)
        free(self.sorted_residuals.data)

    cdef int hold(self, series, y, residuals, stamps, StampKind stamp_kind) except -1:
        self.y_view = view_of(y, 1)
        self.y = self.y_view.along(0)
        if series is not None:
            self.series_view = view_of(series, 1)
            if self.series_view.buffer.shape[0] != self.y.n:
                raise ValueError("the columns do not match")
        if residuals is not None:
            self.residual_view = view_of(residuals, 1)
            self.residuals = <const double*>self.residual_view.contiguous(FLOAT64, self.y.n)
        if stamp_kind != COUNTED:
            self.stamp_view = view_of(stamps, 1)
            self.stamps = <const int64_t*>self.stamp_view.contiguous(INT64, self.y.n)
        return 0

    cdef Py_ssize_t row_given(self, Py_ssize_t place) noexcept:
        """The user's row for one of the columns that the desk last had."""
        cdef int32_t row
        for row in range(self.n if self.is_sorted else 0):
            if (<int32_t*>self.numbers.data)[row] == place:
                return self.start + row
        return self.start + place

    cdef int hand_to(self, Desk desk, Py_ssize_t n_numbers) except -1 nogil:
        cdef ChunkColumns columns = ChunkColumns(NULL, NULL, NULL)
        cdef double* spare = NULL
        cdef Group whole
        cdef Group* groups
        cdef int32_t n_groups, step, i
        while self.start < self.y.n:
            self.n = <int32_t>min(ROWS_GROUPED_AT_ONCE, self.y.n - self.start)
            if not is_plain(&self.y):
                spare = <double*>reserve(&self.doubles, self.n * sizeof(double))
            columns.y = read(&self.y, self.start, self.n, spare)
            if self.stamps != NULL:
                columns.stamps = self.stamps + self.start
            if self.residuals != NULL:
                columns.residuals = self.residuals + self.start
            groups, n_groups, step = &whole, 1, 1
            if self.series_view is None:
                whole = Group(number=0, first=0, n=self.n)
            else:
                n_groups = self.group_part(desk.table, n_numbers, &columns, &step)
                groups = <Group*>self.groups.data
            for i in range(n_groups):
                take_rows(desk, &columns, groups[i], step)
            self.start += self.n
        return 0

    cdef int32_t group_part(
        self, StreamTable table, Py_ssize_t n_numbers, ChunkColumns* columns, int32_t* step
    ) except -1 nogil:
        """Return the number of groups, and set the columns and the step in which their rows lie."""
        cdef Samples series = part_of(self.series_view.along(0), self.start, self.start + self.n)
        cdef int32_t* numbers = <int32_t*>reserve(&self.numbers, self.n * sizeof(int32_t))
        cdef Group* groups = <Group*>reserve(&self.groups, self.n * sizeof(Group))
        cdef int32_t n = self.n, n_groups
        self.is_sorted = False
        table.list_numbers_up_to(read_series_numbers(&series, n_numbers, numbers))
        n_groups = group_runs(numbers, n, groups)
        if n_groups:
            return n_groups
        n_groups = group_cycle(numbers, n, table.listings, groups)
        if n_groups:
            step[0] = n_groups
            return n_groups
        n_groups, self.is_sorted = group_by_sorting(numbers, n, table.listings, groups), True
        columns.y = sorted_column(columns.y, numbers, n, &self.sorted_y)
        columns.stamps = sorted_column(columns.stamps, numbers, n, &self.sorted_stamps)
        columns.residuals = sorted_column(columns.residuals, numbers, n, &self.sorted_residuals)
        return n_groups
