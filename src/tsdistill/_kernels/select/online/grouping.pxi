# Finding the rows of each series in a chunk.
#
# Rows that come series by series are read where they lie. Others are copied by a counting sort.

cdef enum:
    LONG_RUN = 16  # rows of one series, on average, above which sorting would not pay


cdef struct ChunkColumns:
    const double* y
    const int64_t* stamps    # or NULL
    const double* low_bits   # or NULL
    Py_ssize_t step          # from one row to the next, in items


cdef struct NumberEntry:
    # What is known of a series number.
    int32_t slot    # 1 + the place of its stream, or 0 if it has none
    int32_t n_rows  # 0, except during a counting sort


cdef struct RowGroup:
    int32_t number
    int32_t first  # of its consecutive rows
    int32_t n


cdef inline void copy_rows(
    const abscissa* column, Py_ssize_t step, RowGroup rows, abscissa* target
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.n):
        target[i] = column[(rows.first + i) * step]


cdef int32_t read_series_numbers(
    const Samples* series, Py_ssize_t n_allowed, int32_t* numbers
) except -1 nogil:
    """Return the greatest, and refuse any that is not a whole number in range."""
    cdef double[BLOCK] spare
    cdef const double* given
    cdef Py_ssize_t start = 0, count, i
    cdef int32_t greatest = 0, is_flawed = 0
    while start < series.n:
        count = min(BLOCK, series.n - start)
        given = read(series, start, count, spare)
        for i in range(count):
            numbers[start + i] = <int32_t>smaller(larger(given[i], 0), n_allowed)
            is_flawed |= numbers[start + i] != given[i]
            greatest = max(greatest, numbers[start + i])
        start += count
    return refuse_value() if is_flawed or greatest >= n_allowed else greatest


cdef int32_t group_runs(const int32_t* numbers, int32_t n, RowGroup* groups) noexcept nogil:
    """Return the number of runs of one series, or 0 if they are short and a series may have two."""
    cdef int32_t n_changes = 0, n_falls = 0, first = 0, row, i
    for row in range(1, n):
        n_changes += numbers[row] != numbers[row - 1]
        n_falls += numbers[row] < numbers[row - 1]
    if n_falls and n_changes >= n // LONG_RUN:
        return 0
    for i in range(n_changes + 1):
        row = first + 1
        while row < n and numbers[row] == numbers[first]:
            row += 1
        groups[i], first = RowGroup(numbers[first], first, row - first), row
    return n_changes + 1


cdef int32_t group_by_sorting(
    int32_t* numbers, int32_t n, NumberEntry* index, RowGroup* groups
) noexcept nogil:
    """Replace each row's number by its place in the sorted order. Return the number of series."""
    cdef int32_t n_groups = 0, first = 0, row, i
    cdef NumberEntry* entry
    for row in range(n):
        groups[n_groups].number = numbers[row]
        n_groups += index[numbers[row]].n_rows == 0
        index[numbers[row]].n_rows += 1
    for i in range(n_groups):
        entry = index + groups[i].number
        groups[i].first, groups[i].n = first, entry.n_rows
        entry.n_rows, first = first, first + entry.n_rows
    for row in range(n):
        entry = index + numbers[row]
        numbers[row] = entry.n_rows
        entry.n_rows += 1
    for i in range(n_groups):
        index[groups[i].number].n_rows = 0
    return n_groups


cdef int sort_columns(
    ChunkColumns* columns, const int32_t* places, int32_t n, Scratch* memory
) except -1 nogil:
    """Move the rows to their places in a copy.

    A row's items lie side by side, so that each series writes to one cache line at a time.
    """
    cdef ChunkColumns given = columns[0]
    cdef int32_t step = 1 + (given.stamps != NULL) + (given.low_bits != NULL), row
    cdef double* y = <double*>reserve(memory, n * step * sizeof(double))
    cdef int64_t* stamps = <int64_t*>y + 1 if given.stamps else NULL
    cdef double* low_bits = y + step - 1 if given.low_bits else NULL
    for row in range(n):
        y[places[row] * step] = given.y[row]
        if stamps != NULL:
            stamps[places[row] * step] = given.stamps[row]
        if low_bits != NULL:
            low_bits[places[row] * step] = given.low_bits[row]
    columns[0] = ChunkColumns(y, stamps, low_bits, step)
    return 0
