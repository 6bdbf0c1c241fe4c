# Finding the rows of each series in a chunk.
#
# Rows that come series by series, or in the same cycle again and again as from a scan, are read
# where they lie. Any others are put in order by a counting sort.

from libc.string cimport memcmp

cdef enum:
    ROWS_GROUPED_AT_ONCE = 1 << 20
    LONG_RUN = 16  # rows of one series, for which a visit to its stream pays

ctypedef fused column_item:
    double
    int64_t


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
    int32_t stop  # of its rows in the sorted order


cdef inline void copy_rows(const column_item* column, SeriesRows rows, column_item* target) noexcept nogil:
    cdef Py_ssize_t i
    if rows.step == 1 and rows.n > 1:
        memcpy(target, column + rows.first, rows.n * sizeof(column_item))
    else:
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


cdef bint come_in_runs(const int32_t* numbers, int32_t n) noexcept nogil:
    """Whether the runs of equal numbers are long, or else no series has two."""
    cdef int32_t n_changes = 0, n_falls = 0, row
    for row in range(1, n):
        n_changes += numbers[row] != numbers[row - 1]
        n_falls += numbers[row] < numbers[row - 1]
    return n_falls == 0 or n_changes < n // LONG_RUN


cdef int32_t length_of_cycle(const int32_t* numbers, int32_t n, Listing* listings) noexcept nogil:
    """If the rows go round a cycle of different series, how many those are. Otherwise 0."""
    cdef int32_t length = 0, row
    while length < n and listings[numbers[length]].n_rows == 0:
        listings[numbers[length]].n_rows = 1
        length += 1
    for row in range(length):
        listings[numbers[row]].n_rows = 0
    return 0 if memcmp(numbers, numbers + length, (n - length) * sizeof(int32_t)) else length


cdef Py_ssize_t group_rows(int32_t* numbers, int32_t n, Listing* listings, Group* groups) noexcept nogil:
    """Replace each row's number by its place in the sorted order, and return the number of groups.

    They come as their series first do, and keep their order.
    """
    cdef int32_t n_groups = 0, stop = 0, row, i
    cdef Listing* listing
    for row in range(n):
        groups[n_groups].number = numbers[row]
        n_groups += listings[numbers[row]].n_rows == 0
        listings[numbers[row]].n_rows += 1
    for i in range(n_groups):
        groups[i].stop = stop + listings[groups[i].number].n_rows
        listings[groups[i].number].n_rows = stop
        stop = groups[i].stop
    for row in range(n):
        listing = listings + numbers[row]
        numbers[row] = listing.n_rows
        listing.n_rows += 1
    for i in range(n_groups):
        listings[groups[i].number].n_rows = 0
    return n_groups


cdef const column_item* sorted_column(
    const column_item* column, const int32_t* places, int32_t n, Scratch* memory
) except? NULL nogil:
    if column == NULL:
        return NULL
    cdef column_item* target = <column_item*>reserve(memory, n * sizeof(column_item))
    cdef int32_t row
    for row in range(n):
        target[places[row]] = column[row]
    return target
