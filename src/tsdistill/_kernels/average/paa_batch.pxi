# PAA of series that lie end to end, or whose samples last for different times.
#
# A series with even steps, and no more segments than samples, takes the plain kernel. Any other is
# summed sample by sample, each weighted by the time that it spends in the segment. A border within
# rounding of a sample's start moves there, so that no sliver of a neighbour gets into a segment.

cdef inline double border_of(const Timeline* timeline, Py_ssize_t j, Py_ssize_t m) noexcept nogil:
    return timeline.duration * (<double>j / m)


cdef inline int average_durations(
    const Columns* y, bint is_one_line, const Timeline* timeline, Py_ssize_t m, Py_ssize_t first,
    Py_ssize_t stop, real* out, Py_ssize_t step, Py_ssize_t* work,
) except -1 nogil:
    """Segments `first` to `stop` of a tile of columns. One alone is read a block at a time."""
    cdef double[BLOCK] ends
    cdef double[BLOCK + TILE] spare
    cdef double[TILE] sums
    cdef Samples line = Samples(y.row.data, y.n_rows, y.stride, y.row.dtype)
    cdef const double* values = NULL
    cdef double rounding = smaller(timeline.rounding, timeline.duration / m / 1024)
    cdef double border = border_of(timeline, first, m), now, begin, end, total
    cdef Py_ssize_t start = sample_lasting_at(timeline, border + rounding) if first else 0
    cdef Py_ssize_t width = 1 if is_one_line else y.row.n, n_read = 0, i = 0, column, j
    cdef bint is_whole
    read_times(timeline, start, 1, &now)
    now = border if border - now > rounding else now
    for j in range(first, stop):
        begin, border, total = now, border_of(timeline, j + 1, m), 0
        if not is_one_line:
            memset(sums, 0, width * sizeof(double))
        is_whole = True
        while is_whole:
            if i == n_read:
                start, n_read, i = start + n_read, min(BLOCK, line.n - start - n_read), 0
                if n_read == 0:
                    break
                read_times(timeline, start + 1, n_read, ends)
                values = read(&line, start, n_read, spare) if is_one_line else NULL
                poll_interrupt(work, 2 * n_read * width)
            end, is_whole = ends[i], ends[i] <= border + rounding
            if not is_whole:
                end = border if border - now > rounding else now
            if is_one_line:
                total += values[i] * (end - now)
            else:
                values = read_row(y, start + i, spare)
                for column in range(width):
                    sums[column] += values[column] * (end - now)
            now = end
            if is_whole:
                i += 1
        if is_one_line:
            sums[0] = total
        store_means(sums, width, now - begin, out, 1)
        out += step
        poll_interrupt(work, 16 + width)
    return 0


cdef int average_by_duration(
    View y, Py_ssize_t outer, Py_ssize_t start, Samples x, Py_ssize_t m, Py_ssize_t first,
    Py_ssize_t stop, real* out, Py_ssize_t* work,
) except -1 nogil:
    """Segments `first` to `stop` of one series, in each of its inner lines."""
    cdef Timeline timeline = timeline_of(x)
    cdef Py_ssize_t n_inner = y.buffer.shape[2], inner = 0
    cdef Columns columns
    cdef real* means
    while inner < n_inner:
        columns = columns_of(y, outer, inner)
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
    """Average y, folded to (outer, time, inner), into a flat (series, outer, m, inner).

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
