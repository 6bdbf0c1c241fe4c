# From a series' segment means to symbols.
#
# The means give a centre and a scale beforehand, so one pass over the samples finds their mean and
# variance without cancellation or overflow.

cdef struct Moments:
    # Sums, in lanes, of the samples' weights times the powers of their deviations.
    double weight[LANES]
    double first[LANES]
    double second[LANES]


cdef double[BLOCK] UNIT_WEIGHTS = [1 for _ in range(BLOCK)]


cdef inline void add_to_moments(
    Moments* moments, Py_ssize_t lane, double deviation, double weight
) noexcept nogil:
    """A missing value counts for nothing."""
    cdef int64_t is_present = -<int64_t>(deviation == deviation)
    deviation = from_bits(bits_of(deviation) & is_present)
    moments.weight[lane] += from_bits(bits_of(weight) & is_present)
    moments.first[lane] += weight * deviation
    moments.second[lane] += weight * deviation * deviation


cdef int find_moments(
    const Samples* y, Samples x, double centre, double scale, double* mean, double* mean_square,
    Py_ssize_t* work,
) except -1 nogil:
    """Of (y - centre) * scale."""
    cdef double[BLOCK] spare, times
    cdef Timeline timeline
    cdef Moments moments
    cdef const double* values
    cdef const double* weights = UNIT_WEIGHTS
    cdef Py_ssize_t start = 0, count, row, i
    memset(&moments, 0, sizeof(Moments))
    if x.data != NULL:
        timeline, weights = timeline_of(x), times
    while start < y.n:
        count = min(BLOCK - LANES, y.n - start)
        values = read(y, start, count, spare)
        if x.data != NULL:
            read_times(&timeline, start, count + 1, times)
            for i in range(count):
                times[i] = times[i + 1] - times[i]
        for row in range(count // LANES):
            for i in range(LANES):
                add_to_moments(
                    &moments, i, (values[row * LANES + i] - centre) * scale,
                    weights[row * LANES + i],
                )
        for i in range(count - count % LANES, count):
            add_to_moments(&moments, 0, (values[i] - centre) * scale, weights[i])
        start += count
        poll_interrupt(work, count + 16)
    mean[0] = fold_lanes(moments.first, 1) / fold_lanes(moments.weight, 1)
    mean_square[0] = fold_lanes(moments.second, 1) / fold_lanes(moments.weight, 1)
    return 0


cdef int spell_line(
    const Samples* y, Samples x, const double* means, Py_ssize_t m, Py_ssize_t step,
    const Samples* breakpoints, Py_ssize_t* symbols, Py_ssize_t* work,
) except -1 nogil:
    cdef double[BLOCK] scores
    cdef Py_ssize_t[BLOCK] places
    cdef double centre = 0, greatest = 0, n_present = 0, value, shift, mean_square, spread
    cdef Py_ssize_t start = 0, count, j
    for j in range(m):
        value = means[j * step]
        if value == value:
            centre += value / m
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
    """Turn the means of `paa_of_batch` into symbols, for a range of (series, outer)."""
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
                spell_line(
                    &line, positions, values + place, m, n_inner, &quantiles, symbols + place, &work
                )
