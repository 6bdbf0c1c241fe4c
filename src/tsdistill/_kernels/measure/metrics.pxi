# The mean, root mean square and maximum of |a - b|, in one pass and with no temporary array.

cpdef enum Metric:
    MEAN_DIFF, RMS_DIFF, MAX_DIFF

cdef enum:
    LANES_ROOM = (LANES + 1) * TILE  # one more row takes what does not fill the lanes evenly


cdef inline double term_of(Metric metric, double difference, double scale) noexcept nogil:
    return fabs(difference) if metric == MEAN_DIFF else (difference * scale) * (difference * scale)


cdef inline double greater_magnitude(double magnitude, double value) noexcept nogil:
    """NaN is greater than all, so that it shows."""
    return from_bits(max(bits_of(magnitude), bits_of(fabs(value))))


cdef inline double fold_block(
    Metric metric, const double* a, const double* b, Py_ssize_t count, double scale
) noexcept nogil:
    cdef double[LANES] lanes
    cdef int64_t greatest = 0
    cdef Py_ssize_t row, i
    cdef double rest = 0
    if metric == MAX_DIFF:
        for i in range(count):
            greatest = max(greatest, bits_of(fabs(a[i] - b[i])))
        return from_bits(greatest)
    for i in range(LANES):
        lanes[i] = 0
    for row in range(count // LANES):
        for i in range(LANES):
            lanes[i] += term_of(metric, a[row * LANES + i] - b[row * LANES + i], scale)
    for i in range(count - count % LANES, count):
        rest += term_of(metric, a[i] - b[i], scale)
    return fold_lanes(lanes, 1) + rest


cdef double fold_line(
    Metric metric, const Samples* a, const Samples* b, double scale, Py_ssize_t* work
) except -1 nogil:
    cdef double[BLOCK] a_spare, b_spare
    cdef const double* a_values
    cdef const double* b_values
    cdef Py_ssize_t start = 0, count
    cdef double total = 0
    while start < a.n:
        count = min(BLOCK, a.n - start)
        a_values, b_values = read(a, start, count, a_spare), read(b, start, count, b_spare)
        if metric == MEAN_DIFF:
            total += fold_block(MEAN_DIFF, a_values, b_values, count, 1)
        elif metric == RMS_DIFF:
            total += fold_block(RMS_DIFF, a_values, b_values, count, scale)
        else:
            total = greater_magnitude(total, fold_block(MAX_DIFF, a_values, b_values, count, 1))
        start += count
        poll_interrupt(work, count)
    return total


cdef int fold_columns(
    Metric metric, const Tile* a, const Tile* b, double* totals, Py_ssize_t* work
) except -1 nogil:
    """`fold_line` for each column, a row at a time."""
    cdef double[LANES_ROOM] lanes
    cdef double[TILE] a_spare, b_spare
    cdef Py_ssize_t width = a.row.n, start, count, block, t, i
    cdef const double* a_row
    cdef const double* b_row
    cdef double* sums
    memset(totals, 0, width * sizeof(double))
    for block in range((a.n_rows + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        count = min(BLOCK, a.n_rows - start)
        if metric != MAX_DIFF:
            memset(lanes, 0, (LANES + 1) * width * sizeof(double))
        for t in range(count):
            a_row, b_row = read_row(a, start + t, a_spare), read_row(b, start + t, b_spare)
            if metric == MAX_DIFF:
                for i in range(width):
                    totals[i] = greater_magnitude(totals[i], a_row[i] - b_row[i])
                continue
            sums = lanes + (t % LANES if t < count - count % LANES else LANES) * width
            for i in range(width):
                sums[i] += term_of(metric, a_row[i] - b_row[i], 1)
        if metric != MAX_DIFF:
            for i in range(width):
                totals[i] += fold_lanes(lanes + i, width) + lanes[LANES * width + i]
        poll_interrupt(work, count * width)
    return 0


cdef double finish_line(
    Metric metric, const Samples* a, const Samples* b, double total, Py_ssize_t* work
) except -1 nogil:
    cdef double scale = 1
    if metric == RMS_DIFF and not 1e-250 < total < INFINITY:  # squares left the doubles' range
        scale = unit_scale(fold_line(MAX_DIFF, a, b, 1, work))
        total = fold_line(RMS_DIFF, a, b, scale, work)
    if not total < INFINITY:
        refuse_value()
    if metric == MAX_DIFF:
        return total
    return total / a.n if metric == MEAN_DIFF else sqrt(total / a.n) / scale


cdef int measure_lines(
    Metric metric, View a, View b, Py_ssize_t outer, double* results, Py_ssize_t* work
) except -1 nogil:
    cdef Py_ssize_t n_inner = a.buffer.shape[2], inner
    cdef Tile a_columns, b_columns
    cdef Samples a_line, b_line
    for inner in range(n_inner):
        a_line, b_line = a.line(outer, inner), b.line(outer, inner)
        if n_inner < FEWEST_COLUMNS:
            results[inner] = fold_line(metric, &a_line, &b_line, 1, work)
        elif inner % TILE == 0:
            a_columns, b_columns = tile_of(a, outer, inner), tile_of(b, outer, inner)
            fold_columns(metric, &a_columns, &b_columns, results + inner, work)
        results[inner] = finish_line(metric, &a_line, &b_line, results[inner], work)
    return 0


def differences(Metric metric, a, b, out):
    """Write the mean, RMS or maximum of |a - b| along the middle of three axes into a flat `out`.

    Raises FloatingPointError if one is not finite.
    """
    cdef View a_view = view_of(a, 3), b_view = view_of(b, 3), target = view_of(out, 1, True)
    cdef Py_ssize_t n_inner = a_view.buffer.shape[2], n_lines = a_view.buffer.shape[0] * n_inner
    cdef double* results = <double*>target.contiguous(FLOAT64, n_lines)
    cdef Py_ssize_t work = 0, outer
    if a.shape != b.shape:
        raise ValueError("the shapes differ")
    with nogil:
        for outer in range(a_view.buffer.shape[0]):
            measure_lines(metric, a_view, b_view, outer, results + outer * n_inner, &work)
