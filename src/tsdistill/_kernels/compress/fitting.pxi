# Choosing a block's forecast: its differences, its period, and its weights by least squares.

cdef enum:
    N_PROBES = 32
    SEASON_WINDOW = 2048  # samples that the search for a season looks at, and its longest lag


cdef void take_differences(
    const int64_t* values, Py_ssize_t n, Py_ssize_t lag, int64_t drift, int64_t* out
) noexcept nogil:
    """Subtract the drift and the value `lag` before. A lag of n subtracts no value."""
    cdef Py_ssize_t i
    for i in range(lag):
        out[i] = minus(values[i], drift)
    for i in range(lag, n):
        out[i] = minus(minus(values[i], values[i - lag]), drift)


cdef void difference_pieces(
    const int64_t* sample, const Pieces* pieces, int64_t* out
) noexcept nogil:
    cdef Py_ssize_t piece
    take_differences(sample, pieces.n, 1, 0, out)
    for piece in range(pieces.count):  # no jump between pieces is in the block
        out[piece * pieces.length] = out[piece * pieces.length + 1]


cdef bint is_flat(const int64_t* values, Py_ssize_t n, CodeRange found) noexcept nogil:
    """Whether the values fill their range to its ends, whose middle is then the best centre."""
    cdef int64_t eighth = <uint64_t>minus(found.greatest, found.least) // 8
    return 6 * range_within(values, n, found.least + eighth, found.greatest - eighth).n_outside > n


cdef double choose_differences(
    SequenceSpace* space, int64_t* sample, const Pieces* pieces, Forecast* forecast
) noexcept nogil:
    """Set the number of differences and the drift. Return the estimate in bits.

    The sample is overwritten, and so is as much again after it.
    """
    cdef int64_t* values = sample
    cdef int64_t* spare = sample + pieces.n
    cdef double bits, least_bits = INFINITY
    cdef Py_ssize_t n = pieces.n, i
    cdef int64_t drift, middle
    cdef uint64_t width
    cdef CodeRange found
    cdef int order
    for order in range(MOST_DIFFERENCES + 1):
        drift, found = rough_median(values, n), range_within(values, n, INT64_MIN, INT64_MAX)
        width = minus(found.greatest, found.least)
        middle = plus(found.least, width - width // 2)
        if width > 16 and zigzag(minus(drift, middle)) < width // 4 and is_flat(values, n, found):
            drift = middle
        for i in range(n):
            spare[i] = zigzag(minus(values[i], drift))
        bits = estimate_list(space, <uint64_t*>spare, n)
        if bits < least_bits:
            least_bits, forecast.n_differences, forecast.drift = bits, order, drift
        if order and (bits > least_bits or bits < 1.5 * n):
            break
        difference_pieces(values, pieces, spare)
        values, spare = spare, values
    return least_bits


cdef inline bint recurs(const int64_t* a, const int64_t* b, Py_ssize_t lag) noexcept nogil:
    return (a[0] ^ a[-lag]) | (a[1] ^ a[1 - lag]) | (b[0] ^ b[-lag]) | (b[1] ^ b[1 - lag]) == 0


cdef Py_ssize_t next_recurrence(
    const int64_t* a, const int64_t* b, Py_ssize_t lag, Py_ssize_t last_lag
) noexcept nogil:
    """The first lag from `lag` on at which both pairs of levels recur, or 0."""
    cdef Py_ssize_t n_found = 0, i
    while lag + 64 <= last_lag and not n_found:
        for i in range(-lag - 63, 1 - lag):
            n_found += recurs(a, b, -i)
        lag += 0 if n_found else 64
    while lag <= last_lag and not recurs(a, b, lag):
        lag += 1
    return lag if lag <= last_lag else 0


cdef Py_ssize_t find_period(const int64_t* levels, Py_ssize_t n) noexcept nogil:
    """The lag at which nearly all of some changes of level recur exactly, or 0."""
    cdef Py_ssize_t[N_PROBES] probes
    cdef Py_ssize_t count = 0, i = n // 2 + 1, best = 0, fewest, effort = 0
    cdef Py_ssize_t lag, n_misses
    cdef const int64_t* a
    cdef const int64_t* b
    while i < n and count < N_PROBES:
        if levels[i] != levels[i - 1]:
            probes[count] = i
            count, i = count + 1, i + n // (3 * N_PROBES)
        i += 1
    if count < 8:
        return 0
    a, b, fewest = levels + probes[0] - 1, levels + probes[count // 2] - 1, count // 8 + 1
    lag = next_recurrence(a, b, 2, n // 2)
    while lag and fewest and effort < n // 16 + 1024:
        n_misses = i = 0
        while i < count and n_misses < fewest:
            n_misses += (levels[probes[i]] != levels[probes[i] - lag]) | (
                levels[probes[i] - 1] != levels[probes[i] - 1 - lag]
            )
            i += 1
        if n_misses < fewest:
            best, fewest = lag, n_misses
        effort += i
        lag = next_recurrence(a, b, lag + 1, n // 2)
    return best


cdef void load_clipped(
    const int64_t* values, Py_ssize_t start, Py_ssize_t count, double limit, double* out
) noexcept nogil:
    """Values before the first are 0."""
    cdef Py_ssize_t n_before = min(max(-start, 0), count), i
    memset(out, 0, n_before * sizeof(double))
    for i in range(n_before, count):
        out[i] = smaller(larger(<double>values[start + i], -limit), limit)


cdef double dot_in_lanes(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double[32] lanes
    cdef Py_ssize_t n_whole = n - n % 32, start, i
    memset(lanes, 0, sizeof(lanes))
    for start in range(0, n_whole, 32):
        for i in range(32):
            lanes[i] += a[start + i] * b[start + i]
    for i in range(n_whole, n):
        lanes[i - n_whole] += a[i] * b[i]
    for i in range(LANES):
        lanes[i] += lanes[i + LANES] + lanes[i + 2 * LANES] + lanes[i + 3 * LANES]
    return fold_lanes(lanes, 1)


cdef int find_season(
    const int64_t* values, Py_ssize_t n, bint is_level, double* room
) noexcept nogil:
    """The lag, beyond the recent taps, at which the last differences correlate best; or 0."""
    cdef Py_ssize_t n_lags = min(n // 3, SEASON_WINDOW), width = min(n - n_lags - 1, 768)
    cdef Py_ssize_t count = n_lags + width, best = 0, lag, i
    cdef int16_t* scaled = <int16_t*>(room + count + 1)
    cdef int32_t total
    cdef double factor = 0, greatest = 0
    cdef double penalty = 0.2 / SEASON_WINDOW + (N_STRANDS if n >= LONG_BLOCK else 1.0) / n
    if n_lags < 2 * MOST_RECENT:
        return 0
    load_clipped(values, n - count - 1, count + 1, 2.0**40, room)
    for i in range(count):
        room[i] = room[i + 1] - (room[i] if is_level else 0)
        factor += fabs(room[i])
    factor = 100 * count / (factor + 1)
    for i in range(count):
        scaled[i] = <int16_t>nearest_integer(smaller(larger(room[i] * factor, -400), 400))
    for lag in range(MOST_RECENT + 3, n_lags):
        total = 0
        for i in range(n_lags, count):
            total += scaled[i] * scaled[i - lag]
        if total * (1 - lag * penalty) > greatest:
            best, greatest = lag, total * (1 - lag * penalty)
    return best


cdef struct NormalEquations:
    # Sums of products of the columns: the values, the recent taps and the seasonal ones.
    double[MOST_TAPS + 1][MOST_TAPS + 1] sums


cdef void add_products(
    NormalEquations* equations, const double* recent, const double* seasonal, Py_ssize_t n,
    int n_columns,
) noexcept nogil:
    """Add one piece to the lower triangle. Most sums follow from that of the lags before."""
    cdef const double* columns[MOST_TAPS + 1]
    cdef double[MOST_TAPS + 1] row
    cdef int a, b
    for a in range(n_columns):
        columns[a] = recent - a if a <= MOST_RECENT else seasonal - (a - MOST_RECENT - 1)
        for b in range(a, -1, -1):
            if b == 0 or a == MOST_RECENT + 1 or b == MOST_RECENT + 1:
                row[b] = dot_in_lanes(columns[a], columns[b], n)
            else:
                row[b] = row[b - 1] + columns[a][0] * columns[b][0] - columns[a][n] * columns[b][n]
            equations.sums[a][b] += row[b]


cdef void solve_taps(
    const NormalEquations* equations, const int* columns, int n_taps, double* errors,
    double* weights,
) noexcept nogil:
    """Least squares on these columns, by LDL'. errors[k] is what the first k leave."""
    cdef double[MOST_TAPS + 1][MOST_TAPS + 1] lower
    cdef double[MOST_TAPS + 1] inverses, scaled
    cdef double total, ridge = 1 + 1e-12 * equations.sums[0][0]
    cdef int i, j, k, column
    for i in range(n_taps + 1):
        column = columns[i] if i < n_taps else 0
        for j in range(min(i + 1, n_taps)):
            total = equations.sums[max(column, columns[j])][min(column, columns[j])]
            for k in range(j):
                total -= scaled[k] * lower[j][k]
            if j == i:
                inverses[i] = 1 / (larger(total, 0) + ridge)
            else:
                scaled[j], lower[i][j] = total, total * inverses[j]
    errors[0] = equations.sums[0][0] + ridge
    for i in range(n_taps):
        errors[i + 1] = larger(errors[i] - scaled[i] * lower[n_taps][i], ridge)
    for i in range(n_taps - 1, -1, -1):
        weights[i] = lower[n_taps][i]
        for j in range(i + 1, n_taps):
            weights[i] -= lower[j][i] * weights[j]


cdef double choose_input_of_taps(
    int64_t* sample, const Pieces* pieces, Forecast* forecast
) noexcept nogil:
    """Take fewer differences, unless that leaves far larger numbers. Return the bits saved (<= 0).

    Taps can take differences themselves, but need many weights to undo one.
    """
    cdef double[MOST_DIFFERENCES + 1] sizes = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef int64_t[MOST_DIFFERENCES + 1] drifts
    cdef int64_t* spare = sample + pieces.n
    cdef int n_best = forecast.n_differences, order
    cdef int64_t total
    cdef Py_ssize_t i
    for order in range(n_best + 1):
        drifts[order], total = rough_median(sample, pieces.n), 1
        for i in range(pieces.n):
            total += min(zigzag(minus(sample[i], drifts[order])) + 1 >> 1, <uint64_t>1 << 40)
        sizes[order] = total
        if order < n_best:
            difference_pieces(sample, pieces, spare)
            sample, spare = spare, sample
    order = n_best
    while order and sizes[order - 1] < 4096 * pieces.n and (
        order > 1 or sizes[0] < 3 * sizes[1]
    ):
        order -= 1
    forecast.n_differences, forecast.drift = order, drifts[order]
    return -pieces.n * rough_log2(sizes[order] / sizes[n_best])


cdef double fit_taps(
    const int64_t* values, Py_ssize_t n, const Pieces* pieces, double* room, Forecast* forecast
) noexcept nogil:
    """Set the linear prediction of `values`. Return the bits that it should save on the pieces.

    Values are clipped, so that a few outliers do not decide. `room` holds 3 * MOST_SAMPLED.
    """
    cdef NormalEquations equations
    cdef int[MOST_TAPS] columns
    cdef double[MOST_TAPS + 1] errors, weights
    cdef double* recent = room + MOST_RECENT
    cdef double* seasonal = recent + pieces.length + N_SEASONAL
    cdef double limit = 0, saved, most_saved = 0, gain = 1
    cdef double tap_bits = 10.0 * pieces.n / n + 1.5 + pieces.n * (0.0005 if n >= LONG_BLOCK else 0)
    cdef int season = find_season(values, n, forecast.n_differences == 0, room), n_seasonal, k
    cdef Py_ssize_t start, piece
    cdef int is_seasonal
    season = season - N_SEASONAL // 2 if season else 0
    for piece in range(pieces.count):
        load_clipped(values, piece * pieces.stride, pieces.length, 2.0**24, room)
        limit += dot_in_lanes(room + 1, room + 1, pieces.length - 1)
    limit = 4 * sqrt(limit / pieces.n) + 1
    memset(&equations, 0, sizeof(equations))
    for piece in range(pieces.count):
        start = piece * pieces.stride
        load_clipped(values, start - MOST_RECENT, pieces.length + MOST_RECENT, limit, room)
        load_clipped(
            values, start - season - N_SEASONAL, pieces.length + N_SEASONAL, limit,
            seasonal - N_SEASONAL,
        )
        add_products(
            &equations, recent, seasonal, pieces.length, 1 + (MOST_TAPS if season else MOST_RECENT)
        )

    for is_seasonal in range(2 if season else 1):
        n_seasonal = N_SEASONAL * is_seasonal
        order_columns(columns, n_seasonal)
        solve_taps(&equations, columns, n_seasonal + MOST_RECENT, errors, weights)
        for k in range(n_seasonal, n_seasonal + MOST_RECENT + 1):
            saved = 0.5 * pieces.n * rough_log2(errors[0] / errors[k])
            saved -= tap_bits * (k + 2 * is_seasonal)
            if saved > most_saved:
                most_saved, gain = saved, errors[0] / errors[k]
                forecast.n_recent, forecast.season = k - n_seasonal, season if n_seasonal else 0
    n_seasonal = N_SEASONAL if forecast.season else 0
    order_columns(columns, n_seasonal)
    solve_taps(&equations, columns, n_taps_of(forecast), errors, weights)
    # Rounding the weights then errs no more than estimating them, and the sums fit 32 bits.
    forecast.shift = max(1, min(
        <int>(0.5 * rough_log2(pieces.n * gain)), 16, 30 - n_bits_in(<uint64_t>limit)
    ))
    forecast.n_strands = N_STRANDS if n >= LONG_BLOCK else 1
    for k in range(n_taps_of(forecast)):
        forecast.weights[k - n_seasonal if k >= n_seasonal else forecast.n_recent + k] = <int32_t>(
            nearest_integer(weights[k] * (1 << forecast.shift))
        )
    return most_saved


cdef void order_columns(int* columns, int n_seasonal) noexcept nogil:
    """The seasonal taps come first, so that the recent ones can end anywhere."""
    cdef int k
    for k in range(n_seasonal + MOST_RECENT):
        columns[k] = 1 + (MOST_RECENT + k if k < n_seasonal else k - n_seasonal)
