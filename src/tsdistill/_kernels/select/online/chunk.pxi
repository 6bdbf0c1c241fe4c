# The rows of one call, which go to a desk a part and a series at a time.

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
cdef class Chunk:
    cdef View series, y_view, residual_view, stamp_view
    cdef Samples y
    cdef const double* residuals  # or NULL
    cdef const int64_t* stamps    # or NULL

    # The part in hand.
    cdef Py_ssize_t start
    cdef int32_t n
    cdef ChunkColumns columns
    cdef int32_t step    # in the columns, from one row of a series to its next
    cdef bint is_sorted  # `numbers` then has each row's place
    cdef Scratch numbers, groups, doubles, sorted_rows

    def __dealloc__(self):
        free(self.numbers.data)
        free(self.groups.data)
        free(self.doubles.data)
        free(self.sorted_rows.data)

    cdef int hold(self, series, y, residuals, stamps, StampKind stamp_kind) except -1:
        self.y_view = view_of(y, 1)
        self.y = self.y_view.along(0)
        if series is not None:
            self.series = view_of(series, 1)
            if self.series.buffer.shape[0] != self.y.n:
                raise ValueError("the columns do not match")
        if residuals is not None:
            self.residual_view = view_of(residuals, 1)
            self.residuals = <const double*>self.residual_view.contiguous(FLOAT64, self.y.n)
        if stamp_kind != COUNTED:
            self.stamp_view = view_of(stamps, 1)
            self.stamps = <const int64_t*>self.stamp_view.contiguous(INT64, self.y.n)
        return 0

    cdef int hand_to(self, Desk desk, Py_ssize_t n_numbers) except -1 nogil:
        cdef int32_t n_groups, i
        while self.start < self.y.n:
            self.read_part()
            if self.series is None:
                n_groups = 1
                (<Group*>reserve(&self.groups, sizeof(Group)))[0] = Group(0, first=0, n=self.n)
            else:
                n_groups = self.group_part(desk.table, n_numbers)
            for i in range(n_groups):
                take_rows(desk, &self.columns, (<Group*>self.groups.data)[i], self.step)
            self.start += self.n
        return 0

    cdef Py_ssize_t row_given(self, Py_ssize_t place) noexcept:
        """The user's row for a place in the columns."""
        cdef int32_t row
        for row in range(self.n if self.is_sorted else 0):
            if (<int32_t*>self.numbers.data)[row] * self.step == place:
                return self.start + row
        return self.start + place

    cdef int read_part(self) except -1 nogil:
        cdef double* spare = NULL
        self.n = <int32_t>min(ROWS_GROUPED_AT_ONCE, self.y.n - self.start)
        self.step, self.is_sorted = 1, False
        if not is_plain(&self.y):
            spare = <double*>reserve(&self.doubles, self.n * sizeof(double))
        self.columns.y = read(&self.y, self.start, self.n, spare)
        self.columns.stamps = self.stamps + self.start if self.stamps else NULL
        self.columns.residuals = self.residuals + self.start if self.residuals else NULL
        return 0

    cdef int32_t group_part(self, StreamTable table, Py_ssize_t n_numbers) except -1 nogil:
        """Return the number of groups."""
        cdef Samples series = part_of(self.series.along(0), self.start, self.start + self.n)
        cdef int32_t* numbers = <int32_t*>reserve(&self.numbers, self.n * sizeof(int32_t))
        cdef Group* groups = <Group*>reserve(&self.groups, self.n * sizeof(Group))
        cdef int32_t n_groups, i
        table.list_numbers_up_to(read_series_numbers(&series, n_numbers, numbers))
        n_groups = group_runs(numbers, self.n, groups)
        if n_groups:
            return n_groups
        n_groups = group_cycle(numbers, self.n, table.listings, groups)
        if n_groups:
            self.step = n_groups
            return n_groups
        n_groups, self.is_sorted = group_by_sorting(numbers, self.n, table.listings, groups), True
        self.step = sort_columns(&self.columns, numbers, self.n, &self.sorted_rows)
        for i in range(n_groups):
            groups[i].first *= self.step
        return n_groups
