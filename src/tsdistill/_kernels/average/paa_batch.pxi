# PAA of series that lie end to end, or whose samples last for different times.
#
# A series with even steps, and no more segments than samples, takes the plain kernel. Any other is
# summed sample by sample, each weighted by the time that it spends in the segment. A border within
# rounding of a sample's start moves there, so that a segment gets no tiny share of a neighbour.

cdef inline double border_of(const Timeline* timeline, Py_ssize_t j, Py_ssize_t m) noexcept nogil:
    return timeline.duration * (<double>j / m)


cdef inline Py_ssize_t add_durations(
    const Tile* y, bint is_one_line, const double* values, Py_ssize_t row, const double* ends,
    double now, double limit, double* sums,
) noexcept nogil:
    """Add the rows that end by `limit`, and return how many. One line has its own in `values`."""
    cdef double[TILE] spare
    cdef double total = sums[0]
    cdef Py_ssize_t i = 0, column
    while ends[i] <= limit:
        if is_one_line:
            total += values[i] * (ends[i] - now)
        else:
            values = read_row(y, row + i, spare)
            for column in range(y.row.n):
                sums[column] += values[column] * (ends[i] - now)
        now, i = ends[i], i + 1
    if is_one_line:
        sums[0] = total
    return i


cdef inline int average_durations(
    const Tile* y, bint is_one_line, const Timeline* timeline, Py_ssize_t m, Py_ssize_t first,
    Py_ssize_t stop, real* out, Py_ssize_t step, Py_ssize_t* work,
) except -1 nogil:
    """Segments `first` to `stop` of a tile of columns, or of its first line alone."""
    cdef double[BLOCK + 1] ends  # of the block's samples, and then NaN, which ends a loop
    cdef double[2] cut           # the same for a sample that a border cuts
    cdef double[BLOCK] spare
    cdef double[TILE] sums
    cdef Samples line = Samples(y.row.data, y.n_rows, y.stride, y.row.dtype)
    cdef const double* values = spare
    cdef double rounding = smaller(timeline.rounding, timeline.duration / m / 1024)
    cdef double border = border_of(timeline, first, m), now, begin
    cdef Py_ssize_t start = sample_lasting_at(timeline, border + rounding) if first else 0
    cdef Py_ssize_t width = 1 if is_one_line else y.row.n, count = 0, i = 0, n_whole, j
    read_times(timeline, start, 1, &now)
    now = border if border - now > rounding else now
    ends[0] = cut[1] = NAN
    for j in range(first, stop):
        begin, border = now, border_of(timeline, j + 1, m)
        memset(sums, 0, width * sizeof(double))
        while True:
            n_whole = add_durations(
                y, is_one_line, values + i, start + i, &ends[i], now, border + rounding, sums
            )
            i += n_whole
            now = ends[i - 1] if n_whole else now
            if i < count or start + count == line.n:
                break
            start, count, i = start + count, min(BLOCK, line.n - start - count), 0
            read_times(timeline, start + 1, count, ends)
            ends[count] = NAN
            if is_one_line:
                values = read(&line, start, count, spare)
            poll_interrupt(work, 2 * count * width)
        if border - now > rounding and i < count:
            cut[0] = border
            add_durations(y, is_one_line, values + i, start + i, cut, now, border, sums)
            now = border
        store_means(sums, width, now - begin, out + (j - first) * step, 1)
        poll_interrupt(work, 16 + width)
    return 0


cdef int average_by_duration(
    View y, Py_ssize_t outer, Py_ssize_t start, Samples x, Py_ssize_t m, Py_ssize_t first,
    Py_ssize_t stop, real* out, Py_ssize_t* work,
) except -1 nogil:
    """Segments `first` to `stop` of one series, in each of its inner lines."""
    cdef Timeline timeline = timeline_of(x)
    cdef Py_ssize_t n_inner = y.buffer.shape[2], inner = 0
    cdef Tile columns
    cdef real* means
    while inner < n_inner:
        columns = tile_of(y, outer, inner)
        columns.row.data, columns.n_rows = columns.row.data + start * columns.stride, x.n
        means = out + inner
        if n_inner < FEWEST_COLUMNS:
            average_durations(&columns, True, &timeline, m, first, stop, means, n_inner, work)
            inner += 1
        else:
            average_durations(&columns, False, &timeline, m, first, stop, means, n_inner, work)
            inner += TILE
    return 0


cdef int average_batch(
    TimedBatch batch, Py_ssize_t m, Py_ssize_t first, Py_ssize_t stop, real* out
) except -1 nogil:
    """Segments `first` to `stop`, numbered through the series and the outer axis."""
    cdef Py_ssize_t n_outer = batch.y.buffer.shape[0], n_inner = batch.y.buffer.shape[2]
    cdef Py_ssize_t work = 0, line, outer, start, low, high
    cdef Samples x
    cdef Segments at
    cdef real* means
    while first < stop:
        line = first // m
        outer, low, high = line % n_outer, first - line * m, min(m, stop - line * m)
        means = out + first * n_inner
        if not batch.locate(line // n_outer, &start, &x):
            fill(means, 0, (high - low) * n_inner, NAN, &work)
        elif x.data != NULL or m > x.n:
            average_by_duration(batch.y, outer, start, x, m, low, high, means, &work)
        else:
            at = first_segment(x.n, m)
            at.start = start
            move_to_segment(&at, low)
            average_lines(batch.y, outer, 1, at, high - low, means, &work)
        first += high - low
    return 0


def paa_of_batch(y, x, offsets, is_uneven, Py_ssize_t m, out, Py_ssize_t first, Py_ssize_t stop):
    """Write the m segment means (PAA) of each series, weighted by duration, into `out`.

    y is folded to (outer, time, inner), and `out` is a flat (series, outer, m, inner), of which
    this call fills segments `first` to `stop`. `is_uneven` comes from `find_uneven_series`.
    Raises FloatingPointError if a sum is not finite.
    """
    cdef TimedBatch batch = TimedBatch.__new__(TimedBatch, y, x, offsets, is_uneven)
    cdef View target = view_of(out, 1, True)
    n_segments = <object>m * batch.series.n_series * batch.y.buffer.shape[0]
    cdef void* means = target.floats(n_segments * batch.y.buffer.shape[2])
    if not (m > 0 and 0 <= first <= stop <= n_segments):
        raise ValueError("the segments lie outside the array")
    with nogil:
        if target.dtype == FLOAT32:
            average_batch(batch, m, first, stop, <float*>means)
        else:
            average_batch(batch, m, first, stop, <double*>means)
