# PAA of many series side by side, for when time is not the innermost axis.

cdef double[TILE] ZEROS


cdef inline void add_four(
    const real* first, const void** rows, Py_ssize_t width, const double* before, double* after
) noexcept nogil:
    cdef const real* second = <const real*>rows[1]
    cdef const real* third = <const real*>rows[2]
    cdef const real* fourth = <const real*>rows[3]
    cdef Py_ssize_t i
    for i in range(width):
        after[i] = before[i] + first[i] + second[i] + third[i] + fourth[i]


cdef void sum_rows(
    const Columns* columns, Py_ssize_t extra, Py_ssize_t t, Py_ssize_t step, Py_ssize_t count,
    double* totals,
) noexcept nogil:
    """Row `extra` unless it is -1, then `count` rows t, t + step and so on, four at a time."""
    cdef double[4 * TILE] spare
    cdef const void* rows[4]
    cdef const double* before = ZEROS
    cdef bint is_single = is_plain_single(&columns.row)
    cdef Py_ssize_t number = -(extra >= 0), row, k
    while number < count or before != totals:
        for k in range(4):
            row = extra if number < 0 else t + number * step
            if number >= count:
                rows[k] = &ZEROS[0]
            elif is_single:
                rows[k] = columns.row.data + row * columns.stride
            else:
                rows[k] = read_row(columns, row, spare + k * TILE)
            number += 1
        if is_single:
            add_four(<const float*>rows[0], rows, columns.row.n, before, totals)
        else:
            add_four(<const double*>rows[0], rows, columns.row.n, before, totals)
        before = totals


cdef void add_piece_of_rows(
    const Columns* columns, Py_ssize_t start, Py_ssize_t count, Py_ssize_t q, double* totals
) noexcept nogil:
    """`sum_piece` for each column."""
    cdef double[LANES * TILE] lanes
    cdef Py_ssize_t width = columns.row.n, n_rows = q // LANES, head, lane, i
    cdef Py_ssize_t n_head = count - n_rows * LANES
    if n_rows == 0:
        sum_rows(columns, -1, start, 1, count, lanes)
        for i in range(width):
            totals[i] += lanes[i]
        return
    for lane in range(LANES):
        head = start + lane if lane < n_head else -1
        sum_rows(columns, head, start + n_head + lane, LANES, n_rows, lanes + lane * width)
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
