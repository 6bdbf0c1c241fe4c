# PAA of many series side by side, for when time is not the innermost axis.

cdef inline void add_values(
    const real* values, Py_ssize_t count, bint is_first, double* totals
) noexcept nogil:
    cdef Py_ssize_t i
    if is_first:
        for i in range(count):
            totals[i] = values[i]
    else:
        for i in range(count):
            totals[i] += values[i]


cdef inline void add_rows(
    const Columns* columns, Py_ssize_t t, Py_ssize_t count, bint is_first, double* totals
) noexcept nogil:
    """Add each of `count` rows to a row of totals of its own, or with `is_first` start those."""
    cdef double[TILE + LANES] memory
    cdef double* spare = <double*>cache_aligned(memory)
    cdef Samples run = columns.row
    cdef Py_ssize_t n_runs = count, i
    expect(0 <= t and t + count <= columns.n_rows)
    if columns.stride == run.n * run.stride and count * run.n <= TILE:  # short rows, end to end
        run.n, n_runs = count * run.n, 1
    for i in range(n_runs):
        run.data = columns.row.data + (t + i) * columns.stride
        if is_plain_single(&run):
            add_values(<const float*>run.data, run.n, is_first, totals + i * run.n)
        else:
            add_values(read(&run, 0, run.n, spare), run.n, is_first, totals + i * run.n)


cdef void add_piece_of_rows(
    const Columns* columns, Py_ssize_t start, Py_ssize_t count, Py_ssize_t q, double* totals
) noexcept nogil:
    """`sum_piece` for each column."""
    cdef double[LANES * (TILE + 1)] memory
    cdef double* lanes = <double*>cache_aligned(memory)
    cdef Py_ssize_t width = columns.row.n, n_rows = q // LANES, n_head = count - n_rows * LANES, i
    if n_rows == 0:
        for i in range(count):
            add_rows(columns, start + i, 1, i == 0, lanes)
        add_values(lanes, width, False, totals)
        return
    add_rows(columns, start, n_head, True, lanes)
    add_rows(columns, start + n_head, n_head, False, lanes)
    add_rows(columns, start + 2 * n_head, LANES - n_head, True, lanes + n_head * width)
    for i in range(1, n_rows):
        add_rows(columns, start + n_head + i * LANES, LANES, False, lanes)
    for i in range(width):
        totals[i] += fold_lanes(lanes + i, width)


cdef int average_columns(
    const Columns* columns, const Segments* at, real* out, Py_ssize_t* work
) except -1 nogil:
    """One segment of every column in a tile."""
    cdef double[TILE] sums
    cdef double[2 * TILE] spare
    cdef const double* firsts
    cdef const double* following
    cdef Segments after = at[0]
    cdef Py_ssize_t start = at.start, count, i
    cdef bint is_uneven_piece = at.r > 0 and widest_of(at) <= PIECE
    next_segment(&after)
    memset(sums, 0, columns.row.n * sizeof(double))
    while start < after.start:
        count = min(PIECE, after.start - start)
        add_piece_of_rows(columns, start, count, at.q if is_uneven_piece else count - 1, sums)
        poll_interrupt(work, count * (columns.row.n + 4))
        start += count
    if at.r:
        firsts = read_row(columns, at.start, spare)
        following = read_row(columns, min(after.start, columns.n_rows - 1), spare + TILE)
        for i in range(columns.row.n):
            sums[i] = with_borders(
                sums[i], at.m, at.fraction, firsts[i], after.fraction, following[i]
            )
    store_means(sums, columns.row.n, divisor_of(at), out, 1)
    return poll_interrupt(work, 4 * columns.row.n)
