# The rows of one call, which are taken a part at a time, and in each part a series at a time.

cdef enum:
    ROWS_GROUPED_AT_ONCE = 1 << 20
    ROWS_LOADED_AT_ONCE = 4096


cdef inline int take_group(
    StreamWorkspace workspace, const ChunkColumns* columns, RowGroup group
) except -1 nogil:
    cdef Stream* stream = workspace.table.find_stream(group.number)
    cdef const int64_t* stamps = columns.stamps
    cdef RowGroup rows
    if stream == NULL:
        while stamps and omits_stamp(&workspace.rules, stamps[group.first * columns.step]):
            group.first, group.n = group.first + 1, group.n - 1
            if group.n == 0:
                return 0
        stream = workspace.table.add_stream(group.number)
        stream.latest = stamps[group.first * columns.step] if stamps else -1
    if group.n == 1 and take_single_row(
        workspace, stream, stamps[group.first * columns.step] if stamps else stream.latest + 1,
        columns.y[group.first * columns.step],
    ):
        return poll_interrupt(&workspace.work, 30)
    while group.n > 0:
        rows = RowGroup(group.number, group.first, min(ROWS_LOADED_AT_ONCE, group.n))
        workspace.advance(stream, columns, rows, ends=False)
        group.first, group.n = group.first + rows.n, group.n - rows.n
    return 0


@cython.final
@cython.no_gc
cdef class StreamChunk:
    cdef View series, y, low_bits_view, stamp_view
    cdef const double* low_bits  # or NULL
    cdef const int64_t* stamps   # or NULL

    # The current part.
    cdef Py_ssize_t start
    cdef int32_t n
    cdef ChunkColumns columns
    cdef bint is_sorted  # `numbers` then has each row's place in the columns
    cdef Scratch numbers, groups, doubles, sorted_rows

    def __cinit__(self, series, y, low_bits, stamps):
        self.y = view_of(y, 1)
        if series is not None:
            self.series = view_of(series, 1)
            if len(series) != len(y):
                raise ValueError("the columns do not match")
        if low_bits is not None:
            self.low_bits_view = view_of(low_bits, 1)
            self.low_bits = <const double*>self.low_bits_view.contiguous(FLOAT64, len(y))
        if stamps is not None:
            self.stamp_view = view_of(stamps, 1)
            self.stamps = <const int64_t*>self.stamp_view.contiguous(INT64, len(y))

    def __dealloc__(self):
        free(self.numbers.data)
        free(self.groups.data)
        free(self.doubles.data)
        free(self.sorted_rows.data)

    cdef int take_all(self, StreamWorkspace workspace) except -1 nogil:
        cdef Samples y = self.y.along(0)
        cdef double* spare = NULL
        cdef int32_t i
        while self.start < y.n:
            self.n = <int32_t>min(ROWS_GROUPED_AT_ONCE, y.n - self.start)
            if not is_plain(&y):
                spare = <double*>reserve(&self.doubles, self.n * sizeof(double))
            self.columns.y, self.columns.step = read(&y, self.start, self.n, spare), 1
            self.columns.stamps = self.stamps + self.start if self.stamps else NULL
            self.columns.low_bits = self.low_bits + self.start if self.low_bits else NULL
            if self.series is None:
                take_group(workspace, &self.columns, RowGroup(0, 0, self.n))
            for i in range(0 if self.series is None else self.group_part(workspace.table)):
                take_group(workspace, &self.columns, (<RowGroup*>self.groups.data)[i])
            self.start += self.n
        return 0

    cdef int32_t group_part(self, StreamTable table) except -1 nogil:
        """Fill in `groups`, and return their number."""
        cdef Samples series = part_of(self.series.along(0), self.start, self.start + self.n)
        cdef int32_t* numbers = <int32_t*>reserve(&self.numbers, self.n * sizeof(int32_t))
        cdef RowGroup* groups = <RowGroup*>reserve(&self.groups, self.n * sizeof(RowGroup))
        table.index_numbers_up_to(read_series_numbers(&series, table.n_numbers, numbers))
        cdef int32_t n_groups = group_runs(numbers, self.n, groups)
        self.is_sorted = n_groups == 0
        if self.is_sorted:
            n_groups = group_by_sorting(numbers, self.n, table.index, groups)
            sort_columns(&self.columns, numbers, self.n, &self.sorted_rows)
        return n_groups

    cdef Py_ssize_t row_given(self, Py_ssize_t place) noexcept:
        """The user's row for a place in the columns."""
        cdef int32_t row
        for row in range(self.n if self.is_sorted else 0):
            if (<int32_t*>self.numbers.data)[row] == place:
                return self.start + row
        return self.start + place
