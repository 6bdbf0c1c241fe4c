# Gathering the rows of each series, by a counting sort.

cdef enum:
    ROWS_GROUPED_AT_ONCE = 1 << 20


cdef struct Listing:
    # What is known of a series number.
    int32_t slot    # 1 + the place of its stream, or 0 if it has none
    int32_t n_rows  # 0, but during `group_rows`


cdef struct Group:
    int32_t number
    int32_t stop  # of its rows in the sorted order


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


cdef Py_ssize_t group_rows(
    const int32_t* numbers, int32_t n, Listing* listings, Group* groups, int32_t* order
) noexcept nogil:
    """Return the number of groups. They come as their series first do, and keep their order."""
    cdef int32_t n_groups = 0, stop = 0, row, i
    for row in range(n):
        groups[n_groups].number = numbers[row]
        n_groups += listings[numbers[row]].n_rows == 0
        listings[numbers[row]].n_rows += 1
    for i in range(n_groups):
        groups[i].stop = stop + listings[groups[i].number].n_rows
        listings[groups[i].number].n_rows = stop
        stop = groups[i].stop
    for row in range(n):
        order[listings[numbers[row]].n_rows] = row
        listings[numbers[row]].n_rows += 1
    for i in range(n_groups):
        listings[groups[i].number].n_rows = 0
    return n_groups
