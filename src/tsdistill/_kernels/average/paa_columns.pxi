# PAA down the columns of a table, for when time is not the innermost axis.
#
# Each column is summed in the order of `sum_piece`. A short segment is summed in registers, a group
# of columns at a time. The rows of a longer one are added to lanes in memory, several to a store.
# Processors do not foresee reads across rows, so both prefetch the rows that come next.

cdef enum:
    COLUMN_GROUP = 8      # columns that are summed in one vector
    SHORT_SEGMENT = 32    # rows of floats, which are read in place
    SMALL_SEGMENT = 2048  # values of any dtype, which fit in a buffer
    MOST_TERMS = 8        # rows that are added to a lane in one pass
    WIDE_TILE = 4096      # columns whose lanes fit in the second-level cache


cdef inline bint rows_are_adjacent(const Tile* table) noexcept nogil:
    return table.stride == table.row.n * table.row.stride


cdef inline Samples joined_rows(const Tile* table, Py_ssize_t t, Py_ssize_t n) noexcept nogil:
    """n rows from row t on, as one run of values. More than one must be adjacent."""
    cdef Samples run = table.row
    expect(0 <= t and t + n <= table.n_rows)
    run.data, run.n = run.data + t * table.stride, n * run.n
    return run


cdef struct ColumnGroup:
    # The shape of one segment of COLUMN_GROUP columns, and the memory to prefetch meanwhile.
    Py_ssize_t pitch     # values from row to row
    Py_ssize_t n_head    # rows that start a lane, or without any rounds, all rows
    Py_ssize_t n_rounds  # of LANES rows after those
    size_t ahead
    size_t n_ahead       # bytes


cdef inline void sum_lane(
    const real* head, const real* values, Py_ssize_t step, Py_ssize_t count, double* sums
) noexcept nogil:
    """For each column of a group: its head, and then `count` values that lie `step` apart."""
    cdef Py_ssize_t i, c
    for c in range(COLUMN_GROUP):
        sums[c] = head[c]
    for i in range(count):
        for c in range(COLUMN_GROUP):
            sums[c] += values[i * step + c]


cdef inline void sum_quarter(
    const real* values, ColumnGroup group, Py_ssize_t lane, int turn, double* sums
) noexcept nogil:
    """Two lanes, as in `sum_to_quarters`. Each of the four turns prefetches its share."""
    cdef double[COLUMN_GROUP] low, high
    cdef const real* zeros = <const real*>&HEAD_MASK[LANES]
    cdef Py_ssize_t pitch = group.pitch, c
    cdef const real* low_head = values + lane * pitch if lane < group.n_head else zeros
    cdef const real* high_head = values + (lane + 4) * pitch if lane + 4 < group.n_head else zeros
    prefetch_bytes(group.ahead + group.n_ahead // 4 * turn, group.n_ahead // 4)
    values += (group.n_head + lane) * pitch
    sum_lane(low_head, values, LANES * pitch, group.n_rounds, low)
    sum_lane(high_head, values + 4 * pitch, LANES * pitch, group.n_rounds, high)
    for c in range(COLUMN_GROUP):
        sums[c] = low[c] + high[c]


cdef inline void sum_group(const real* values, ColumnGroup group, double* sums) noexcept nogil:
    """`sum_piece` for each column. Written out in quarters, its lanes stay in registers."""
    cdef double[COLUMN_GROUP] totals, first, second
    cdef Py_ssize_t c
    if group.n_rounds == 0:
        prefetch_bytes(group.ahead, group.n_ahead)
        sum_lane(<const real*>&HEAD_MASK[LANES], values, group.pitch, group.n_head, totals)
    else:
        sum_quarter(values, group, 0, 0, first)
        sum_quarter(values, group, 2, 1, second)
        for c in range(COLUMN_GROUP):
            totals[c] = first[c] + second[c]
        sum_quarter(values, group, 1, 2, first)
        sum_quarter(values, group, 3, 3, second)
        for c in range(COLUMN_GROUP):
            totals[c] += first[c] + second[c]
    memcpy(sums, totals, sizeof(totals))


cdef void sum_in_registers(
    const real* rows, Py_ssize_t width, Py_ssize_t pitch, Segments* segments, Py_ssize_t count,
    double* sums,
) noexcept nogil:
    """With fewer columns than a group, it reads and writes up to a group beyond each row."""
    cdef Segments at = segments[0], before
    cdef ColumnGroup group = ColumnGroup(pitch, 0, (widest_of(&at) - 1) // LANES, 0, 0)
    cdef Py_ssize_t n_rows, column, _, c
    cdef Py_ssize_t skew = 0
    if pitch % COLUMN_GROUP == 0 and width > 64:  # then all groups after the first can be aligned
        skew = <size_t>rows // sizeof(real) % COLUMN_GROUP
    cdef const real* following
    for _ in range(count):
        before, column = at, 0
        next_segment(&at)
        n_rows = at.start - before.start
        group.n_head = n_rows - LANES * group.n_rounds
        if width <= COLUMN_GROUP // 2:  # such short rows are read nearly in order
            group.n_ahead, column = 0, width
            sum_group(rows, group, sums)
        while column < width:
            column = max(min(column, width - COLUMN_GROUP), 0)  # groups may overlap
            group.ahead = <size_t>rows + (pitch + column) * n_rows * sizeof(real) + 2048
            group.n_ahead = n_rows * COLUMN_GROUP * sizeof(real)
            sum_group(rows + column, group, sums + column)
            column += COLUMN_GROUP - skew * (column == 0)
        if at.r:
            following = rows + (n_rows - (at.fraction == 0)) * pitch  # without a share, any row
            for c in range(width):
                sums[c] = with_borders(
                    sums[c], at.m, before.fraction, rows[c], at.fraction, following[c]
                )
        rows, sums = rows + n_rows * pitch, sums + width
    segments[0] = at


cdef Py_ssize_t sum_short_columns(
    const Tile* table, Segments* at, Py_ssize_t count, double* sums
) noexcept nogil:
    """Sum up to `count` segments, and return how many: 0 if they are too long for registers."""
    cdef double[2 * SMALL_SEGMENT + COLUMN_GROUP + LANES] memory
    cdef double* spare = <double*>cache_aligned(memory)
    cdef Py_ssize_t width = table.row.n, widest = widest_of(at), i
    cdef bint is_small = widest <= min(PIECE, SMALL_SEGMENT // width)
    count = min(count, max(RUN // width // widest, 1))
    cdef Py_ssize_t n_rows = min(count * widest + (at.r > 0), table.n_rows - at.start)
    cdef Samples run = joined_rows(table, at.start, 1)
    cdef bint is_in_place = (is_small or widest <= SHORT_SEGMENT) and (
        width >= COLUMN_GROUP
        or rows_are_adjacent(table) and at.start + n_rows + COLUMN_GROUP <= table.n_rows
    )
    if is_in_place and is_plain(&run):
        sum_in_registers(<const double*>run.data, width, table.stride // 8, at, count, sums)
    elif is_in_place and is_plain_single(&run):
        sum_in_registers(<const float*>run.data, width, table.stride // 4, at, count, sums)
    elif is_small:
        for i in range(1 if rows_are_adjacent(table) else n_rows):
            run = joined_rows(table, at.start + i, n_rows if rows_are_adjacent(table) else 1)
            copy_samples(&run, 0, run.n, spare + i * width)
        memset(spare + n_rows * width, 0, COLUMN_GROUP * sizeof(double))
        sum_in_registers(<const double*>spare, width, width, at, count, sums)
    else:
        return 0
    return count


cdef struct Terms:
    # The rows that one pass adds to a row of totals.
    Py_ssize_t n           # at most MOST_TERMS
    Py_ssize_t first_step  # rows from the first to the second
    Py_ssize_t step        # and on from there
    bint is_first          # they start the totals


cdef inline Py_ssize_t row_of_term(Terms terms, Py_ssize_t i) noexcept nogil:
    return terms.first_step + (i - 1) * terms.step if 0 < i < terms.n else 0


cdef inline void add_terms_as(
    const real* first, Terms terms, int n_read, Py_ssize_t pitch, Py_ssize_t count, double* totals
) noexcept nogil:
    """One loop serves up to `n_read` terms: an absent one is the first again, times 0."""
    cdef const real* rows[MOST_TERMS]
    cdef double[MOST_TERMS] mask
    cdef bint prefetches = 0 < terms.step * pitch <= 4096  # processors follow longer runs unaided
    cdef size_t size = terms.n * sizeof(real)
    cdef size_t ahead = <size_t>first + terms.step * pitch * size + 2048
    cdef Py_ssize_t start = 0, stop, i, k
    cdef double total
    for k in range(n_read):
        rows[k], mask[k] = first + row_of_term(terms, k) * pitch, k < terms.n
    while start < count:
        stop = min(start + 64, count) if prefetches else count
        prefetch_bytes(ahead + start * size, (stop - start) * size * prefetches)
        for i in range(start, stop):
            total = first[i] if terms.is_first else totals[i] + first[i]
            for k in range(1, n_read):
                total += rows[k][i] * mask[k]
            totals[i] = total
        start = stop


cdef inline void add_terms(
    const real* first, Terms terms, Py_ssize_t pitch, Py_ssize_t count, double* totals
) noexcept nogil:
    if terms.n > MOST_TERMS // 2:
        add_terms_as(first, terms, MOST_TERMS, pitch, count, totals)
    else:
        add_terms_as(first, terms, MOST_TERMS // 2, pitch, count, totals)


cdef void add_rows(
    const Tile* table, Py_ssize_t t, Py_ssize_t n_rows, Terms terms, double* totals
) noexcept nogil:
    """`add_terms` for n_rows rows from row t on, each into a row of totals."""
    cdef double[MOST_TERMS * BLOCK + LANES] memory
    cdef double* spare = <double*>cache_aligned(memory)
    cdef Py_ssize_t n_joined = n_rows if rows_are_adjacent(table) else 1, stop = t + n_rows
    cdef Py_ssize_t start, n, i
    cdef Samples run
    while t < stop:
        run, start = joined_rows(table, t, n_joined), 0
        if is_plain(&run):
            add_terms(<double*>run.data, terms, table.stride // 8, run.n, totals)
        elif is_plain_single(&run):
            add_terms(<float*>run.data, terms, table.stride // 4, run.n, totals)
        else:
            while start < run.n:
                n = min(BLOCK, run.n - start)
                for i in range(terms.n):
                    run = joined_rows(table, t + row_of_term(terms, i), n_joined)
                    copy_samples(&run, start, n, spare + i * BLOCK)
                add_terms(spare, Terms(terms.n, 1, 1, terms.is_first), BLOCK, n, totals + start)
                start += n
        t, totals = t + n_joined, totals + run.n


cdef void add_piece_of_rows(
    const Tile* table, Py_ssize_t t, Py_ssize_t count, bint uses_lanes, double* lanes,
    double* sums,
) noexcept nogil:
    """Add `sum_piece` of each column to its sum. `lanes` has room for LANES rows."""
    cdef Py_ssize_t width = table.row.n, n_lanes = LANES if uses_lanes else 1
    cdef Py_ssize_t n_head = count % n_lanes, stop = t + count, i
    cdef Terms terms = Terms(min(MOST_TERMS - (n_head > 0), count // n_lanes), n_lanes, n_lanes, 1)
    add_rows(table, t, n_head, Terms(terms.n + 1, n_head, n_lanes, True), lanes)
    add_rows(table, t + 2 * n_head, n_lanes - n_head, terms, lanes + n_head * width)
    t += n_head + terms.n * n_lanes
    while t < stop:
        terms.n, terms.is_first = min(MOST_TERMS, (stop - t) // n_lanes), False
        add_rows(table, t, n_lanes, terms, lanes)
        t += terms.n * n_lanes
    for i in range(width):
        sums[i] += fold_lanes(lanes + i, width) if uses_lanes else lanes[i]


cdef int sum_long_columns(
    const Tile* table, const Segments* at, double* sums, double* lanes, Py_ssize_t* work
) except -1 nogil:
    """One segment, a piece at a time."""
    cdef Py_ssize_t width = table.row.n, start = at.start, count, i
    cdef const double* first
    cdef const double* following
    cdef Segments after = at[0]
    cdef bint uses_lanes
    next_segment(&after)
    memset(sums, 0, width * sizeof(double))
    while start < after.start:
        count = min(PIECE, after.start - start)
        uses_lanes = (widest_of(at) if widest_of(at) <= PIECE else count) > LANES
        add_piece_of_rows(table, start, count, uses_lanes, lanes, sums)
        poll_interrupt(work, (count + 4) * (width + 4))
        start += count
    if at.r:
        first = read_row(table, at.start, lanes)
        following = read_row(table, min(after.start, table.n_rows - 1), lanes + width)
        for i in range(width):
            sums[i] = with_borders(
                sums[i], at.m, at.fraction, first[i], after.fraction, following[i]
            )
    return 0


cdef int average_columns(
    Tile table, Segments at, Py_ssize_t n_segments, Scratch* memory, real* out, Py_ssize_t* work
) except -1 nogil:
    """Write a row of means for each of n_segments, from segment `at` on."""
    cdef Py_ssize_t width = table.row.n, n_lanes = LANES * min(width, WIDE_TILE), count, column
    cdef double* lanes = <double*>cache_aligned(
        reserve(memory, (n_lanes + RUN + width + LANES) * sizeof(double) + 64)
    )
    cdef double* sums = lanes + n_lanes
    cdef Tile tile = table
    while n_segments > 0:
        count, column = sum_short_columns(&table, &at, n_segments, sums), 0
        if count == 0:
            while column < width:
                tile.row = part_of(table.row, column, min(column + WIDE_TILE, width))
                sum_long_columns(&tile, &at, sums + column, lanes, work)
                column += WIDE_TILE
            next_segment(&at)
            count = 1
        store_means(sums, count * width, divisor_of(&at), out, 1)
        poll_interrupt(work, count * width * (at.q + 4))
        out, n_segments = out + count * width, n_segments - count
    return 0
