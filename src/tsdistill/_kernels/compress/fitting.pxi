# Fitting the weights of linear prediction by least squares, on the pieces of a block.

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


cdef struct NormalEquations:
    # The lower triangle of sums of products, of the values at the lags 0 to MOST_TAPS.
    double[MOST_TAPS + 1][MOST_TAPS + 1] sums


cdef void add_products(NormalEquations* equations, const double* x, Py_ssize_t n) noexcept nogil:
    """Add one piece. All sums but the first column follow from those one lag earlier."""
    cdef double[MOST_TAPS + 1] row
    cdef int a, b
    for a in range(MOST_TAPS + 1):
        for b in range(a, 0, -1):
            row[b] = row[b - 1] + (x - a)[0] * (x - b)[0] - x[n - a] * x[n - b]
        row[0] = dot_in_lanes(x - a, x, n)
        for b in range(a + 1):
            equations.sums[a][b] += row[b]


cdef void factor_equations(
    const NormalEquations* equations, double[MOST_TAPS + 1][MOST_TAPS] lower, double* errors
) noexcept nogil:
    """LDL' of the lags from 1 on, and lag 0 as the last row. errors[k] is what k taps leave."""
    cdef double[MOST_TAPS] inverses, scaled
    cdef double total, ridge = 1 + 1e-12 * equations.sums[0][0]
    cdef int i, j, k
    for i in range(MOST_TAPS + 1):
        for j in range(min(i + 1, MOST_TAPS)):
            total = equations.sums[i + 1][j + 1] if i < MOST_TAPS else equations.sums[j + 1][0]
            for k in range(j):
                total -= scaled[k] * lower[j][k]
            if j == i:
                inverses[i] = 1 / (larger(total, 0) + ridge)
            else:
                scaled[j], lower[i][j] = total, total * inverses[j]
    errors[0] = equations.sums[0][0] + ridge
    for i in range(MOST_TAPS):
        errors[i + 1] = larger(errors[i] - scaled[i] * lower[MOST_TAPS][i], ridge)


cdef double fit_taps(
    const int64_t* values, Py_ssize_t n, const Pieces* pieces, double* room, Forecast* forecast
) noexcept nogil:
    """Set the linear prediction of `values`. Return the bits that it should save on the pieces.

    Values are clipped, so that a few outliers do not decide. `room` holds a piece and its taps.
    """
    cdef NormalEquations equations
    cdef double[MOST_TAPS + 1][MOST_TAPS] lower
    cdef double[MOST_TAPS + 1] errors
    cdef double* weights = lower[MOST_TAPS]
    cdef double limit = 0, total = 0, saved, most_saved = 0
    cdef double tap_bits = 10.0 * pieces.n / n + 1.5 + pieces.n * (0.0005 if n >= LONG_BLOCK else 0)
    cdef Py_ssize_t piece, i, j
    for piece in range(pieces.count):
        load_clipped(values, piece * pieces.stride, pieces.length, 2.0**24, room)
        limit += dot_in_lanes(room + 1, room + 1, pieces.length - 1)
    limit = 4 * sqrt(limit / pieces.n) + 1
    memset(&equations, 0, sizeof(equations))
    for piece in range(pieces.count):
        load_clipped(
            values, piece * pieces.stride - MOST_TAPS, pieces.length + MOST_TAPS, limit, room
        )
        add_products(&equations, room + MOST_TAPS, pieces.length)
        for i in range(pieces.length):
            total += room[MOST_TAPS + i]
    factor_equations(&equations, lower, errors)
    # Predicting the mean saves nothing, since the coder learns where the values lie.
    total = larger(errors[0] - total * total / pieces.n, 1)
    for i in range(1, MOST_TAPS + 1):
        saved = 0.5 * pieces.n * rough_log2(total / errors[i]) - tap_bits * i
        if saved > most_saved:
            most_saved, forecast.n_taps = saved, i
    # Rounding the weights then errs no more than estimating them, and the sums fit 32 bits.
    forecast.shift = <int>(0.5 * rough_log2(pieces.n * errors[0] / errors[forecast.n_taps]))
    forecast.shift = max(1, min(forecast.shift, 16, 30 - n_bits_in(<uint64_t>limit)))
    forecast.n_strands = N_STRANDS if n >= LONG_BLOCK else 1
    for i in range(forecast.n_taps - 1, -1, -1):
        for j in range(i + 1, forecast.n_taps):
            weights[i] -= lower[j][i] * weights[j]
        forecast.weights[i] = <int32_t>nearest_integer(weights[i] * (1 << forecast.shift))
    return most_saved
