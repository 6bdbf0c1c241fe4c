# Finding the rows of each series in a chunk.
#
# Rows that come series by series, or in the same cycle again and again as from a scan, are read
# where they lie. Any others are put in order by a counting sort.

from libc.string cimport memcmp

cdef enum:
    ROWS_GROUPED_AT_ONCE = 1 << 20
    LONG_RUN = 16  # rows of one series, for which a visit to its stream pays


cdef struct ChunkColumns:
    const double* y
    const int64_t* stamps    # or NULL
    const double* residuals  # or NULL


cdef struct SeriesRows:
    Py_ssize_t first
    Py_ssize_t step
    Py_ssize_t n


cdef struct Listing:
    # What is known of a series number.
    int32_t slot    # 1 + the place of its stream, or 0 if it has none
    int32_t n_rows  # 0, but while rows are being counted


cdef struct Group:
    int32_t number
    int32_t first  # of its rows
    int32_t n


cdef inline void copy_rows(
    const abscissa* column, SeriesRows rows, abscissa* target
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.n):
        target[i] = column[rows.first + i * rows.step]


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


cdef int32_t group_runs(const int32_t* numbers, int32_t n, Group* groups) noexcept nogil:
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
        groups[i], first = Group(numbers[first], first, row - first), row
    return n_changes + 1


cdef int32_t group_cycle(
    const int32_t* numbers, int32_t n, Listing* listings, Group* groups
) noexcept nogil:
    """Return the length of the cycle of different series that the rows go round, or else 0."""
    cdef int32_t length = 0, i
    while length < n and listings[numbers[length]].n_rows == 0:
        listings[numbers[length]].n_rows = 1
        length += 1
    for i in range(length):
        listings[numbers[i]].n_rows = 0
        groups[i] = Group(numbers[i], i, n // length + (i < n % length))
    return 0 if memcmp(numbers, numbers + length, (n - length) * sizeof(int32_t)) else length


cdef int32_t group_by_sorting(
    int32_t* numbers, int32_t n, Listing* listings, Group* groups
) noexcept nogil:
    """Replace each row's number by its place in the sorted order. Return the number of series."""
    cdef int32_t n_groups = 0, first = 0, row, i
    cdef Listing* listing
    for row in range(n):
        groups[n_groups].number = numbers[row]
        n_groups += listings[numbers[row]].n_rows == 0
        listings[numbers[row]].n_rows += 1
    for i in range(n_groups):
        listing = listings + groups[i].number
        groups[i].first, groups[i].n = first, listing.n_rows
        listing.n_rows, first = first, first + listing.n_rows
    for row in range(n):
        listing = listings + numbers[row]
        numbers[row] = listing.n_rows
        listing.n_rows += 1
    for i in range(n_groups):
        listings[groups[i].number].n_rows = 0
    return n_groups


cdef int32_t sort_columns(
    ChunkColumns* columns, const int32_t* places, int32_t n, Scratch* memory
) except -1 nogil:
    """Move the rows to their places in a copy, and return the step from one to the next.

    A row's items lie side by side, so that each series writes to one cache line at a time.
    """
    cdef ChunkColumns given = columns[0]
    cdef int32_t step = 1 + (given.stamps != NULL) + (given.residuals != NULL), row
    cdef double* y = <double*>reserve(memory, n * step * sizeof(double))
    cdef int64_t* stamps = <int64_t*>y + 1 if given.stamps else NULL
    cdef double* residuals = y + step - 1 if given.residuals else NULL
    for row in range(n):
        y[places[row] * step] = given.y[row]
        if stamps != NULL:
            stamps[places[row] * step] = given.stamps[row]
        if residuals != NULL:
            residuals[places[row] * step] = given.residuals[row]
    columns[0] = ChunkColumns(y, stamps, residuals)
    return step
