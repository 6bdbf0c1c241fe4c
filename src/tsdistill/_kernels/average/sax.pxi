# From a series' segment means to symbols.
#
# The means give a centre and a scale beforehand, so one pass over the samples finds their mean and
# variance without cancellation or overflow.

cdef int find_moments(
    const Samples* y, Samples x, double centre, double scale, double* mean, double* mean_square,
    Py_ssize_t* work,
) except -1 nogil:
    """Of (y - centre) * scale. A missing value counts for nothing."""
    cdef double[BLOCK] spare, times, weights, terms, squares
    cdef Timeline timeline = timeline_of(x)
    cdef const double* values
    cdef const double* starts = RAMP
    cdef double weight = 0, total = 0, total_square = 0, deviation
    cdef Py_ssize_t start = 0, count, i
    cdef int64_t is_present
    while start < y.n:
        count = min(BLOCK - LANES, y.n - start)
        values = read(y, start, count, spare)
        if x.data != NULL:
            read_times(&timeline, start, count + 1, times)
            starts = times
        for i in range(count):
            is_present = -<int64_t>(values[i] == values[i])
            deviation = from_bits(bits_of((values[i] - centre) * scale) & is_present)
            weights[i] = from_bits(bits_of(starts[i + 1] - starts[i]) & is_present)
            terms[i] = weights[i] * deviation
            squares[i] = terms[i] * deviation
        weight += sum_piece(&weights[0], count, count - 1)
        total += sum_piece(&terms[0], count, count - 1)
        total_square += sum_piece(&squares[0], count, count - 1)
        start += count
        poll_interrupt(work, count + 16)
    mean[0], mean_square[0] = total / weight, total_square / weight
    return 0


cdef int symbols_of_line(
    const Samples* y, Samples x, const double* means, Py_ssize_t m, Py_ssize_t step,
    const Samples* breakpoints, Py_ssize_t* symbols, Py_ssize_t* work,
) except -1 nogil:
    cdef double[BLOCK] scores
    cdef Py_ssize_t[BLOCK] places
    cdef double centre = 0, greatest = 0, n_present = 0, value, shift, mean_square, spread
    cdef Py_ssize_t start = 0, count, j
    cdef double share = 1.0 / m
    for j in range(m):
        value = means[j * step]
        if value == value:
            centre += value * share
            greatest, n_present = larger(greatest, fabs(value)), n_present + 1
    centre *= m / larger(n_present, 1)
    cdef double scale = unit_scale(greatest)
    find_moments(y, x, centre, scale, &shift, &mean_square, work)
    spread = sqrt(mean_square - shift * shift)
    # What rounding alone could make of a constant series, or of a mean that is the series' own.
    cdef bint varies = spread * spread > ldexp(1, -30) * mean_square
    cdef double rounding = ldexp(1, -51) * fabs(centre) * scale + ldexp(1, -44) * spread
    while start < m:
        count = min(BLOCK, m - start)
        for j in range(count):
            value = (means[(start + j) * step] - centre) * scale - shift
            scores[j] = value / spread if varies & (fabs(value) > rounding) else 0
        search_sorted(<const double*>breakpoints.data, breakpoints.n, scores, count, True, places)
        for j in range(count):
            value = means[(start + j) * step]
            symbols[(start + j) * step] = places[j] if value == value else -1
        start += count
        poll_interrupt(work, 8 * count)
    return 0


def sax(
    y, x, offsets, is_uneven, Py_ssize_t m, means, breakpoints, out, Py_ssize_t first,
    Py_ssize_t stop,
):
    """Symbolic aggregate approximation of the lines `first` to `stop` of (series, outer).

    It standardises the `means` of `paa_of_batch` by each line's mean and deviation, and writes the
    number of `breakpoints` that each reaches into `out`, or -1 for NaN.
    """
    cdef TimedBatch batch = TimedBatch.__new__(TimedBatch, y, x, offsets, is_uneven)
    cdef View source = view_of(means, 1), cuts = view_of(breakpoints, 1)
    cdef View target = view_of(out, 1, True)
    cdef Py_ssize_t n_outer = batch.y.buffer.shape[0], n_inner = batch.y.buffer.shape[2]
    cdef Py_ssize_t size = <object>m * batch.series.n_series * n_outer * n_inner
    cdef const double* values = <const double*>source.contiguous(FLOAT64, size)
    cdef Py_ssize_t* symbols = <Py_ssize_t*>target.contiguous(INT64, size)
    cdef Samples quantiles = cuts.along(0), positions, line
    cdef Py_ssize_t work = 0, start, place, inner, i
    cuts.contiguous(FLOAT64, quantiles.n)
    if not (m > 0 and 0 <= first <= stop <= batch.series.n_series * n_outer):
        raise ValueError("the series lie outside the array")
    with nogil:
        for i in range(first, stop):
            batch.locate(i // n_outer, &start, &positions)
            for inner in range(n_inner):
                line = part_of(batch.y.line(i % n_outer, inner), start, start + positions.n)
                place = i * m * n_inner + inner
                symbols_of_line(
                    &line, positions, values + place, m, n_inner, &quantiles, symbols + place, &work
                )
