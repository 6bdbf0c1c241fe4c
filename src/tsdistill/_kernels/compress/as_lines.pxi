# Drafting a block as connected lines, by a greedy search for those that take few bits.
#
# Heights count steps, each of which is the tolerance. From the last knot there are three starts:
# the knot itself, and a link of one sample to either height beside the next value. Each start
# narrows its cone of slopes until that is empty, and has two options: the link to the farthest
# height in the cone, and the longest level link. The fewest bits per sample win.
#
# The options advance side by side, as one vector. The last two repeat others, to fill it.

cdef Py_ssize_t N_OPTIONS = LANES  # a variable, or gcc unrolls its loops and leaves them scalar
cdef double[LANES] OPTION_JUMPS = [0, 0, 1, 1, 1, 1, 1, 1]
cdef double[LANES] OPTION_ABOVE = [0, 0, 0, 0, 1, 1, 1, 1]
cdef double[LANES] OPTION_MIDDLE = [0, 0.5, 0, 0.5, 0, 0.5, 0, 0.5]  # 0 keeps a link level


cdef struct LinkSearch:
    const int64_t* items
    Py_ssize_t n
    int64_t anchor  # the unit at height 0
    double inverse  # of the step
    double reach  # how far a line may pass from a value
    double allowed_bias  # the sum of errors may reach this, and 0.28 more for each sample
    bint keeps_order  # a line may then fall only from one value to a lower one
    double* heights  # spare, for n
    int64_t* totals  # likewise: running sums of the items, modulo 2**64


cdef inline double nearest_whole(double value) noexcept nogil:
    return (value + 6755399441055744.0) - 6755399441055744.0


cdef inline double bit_length_of(double whole) noexcept nogil:
    return small_to_double(<uint64_t>bits_of(fabs(whole) + 0.5) >> 52) - 1022


cdef inline void narrow_cones(
    const LinkSearch* search, Py_ssize_t first, const double* starts, double* lengths, double* rises
) noexcept nogil:
    """Find the length and the rise of each option's link after any jump, or zeros."""
    cdef double[LANES] lows, highs, tops, bottoms, steps, best_lengths, best_rises
    cdef const double* heights = search.heights + first
    cdef double highest_rise = 2.0**49 * search.inverse  # the format has a limit
    cdef double position = 0, jumped = 1e100, unjumped, inverse, rise, low, high, farthest
    cdef bint fits
    cdef Py_ssize_t j = 0, k, s
    for s in range(LANES):
        lows[s], highs[s] = 0 if search.keeps_order else -1e300, 1e300
        tops[s], bottoms[s] = starts[s] + search.reach, starts[s] - search.reach
        steps[s], best_lengths[s], best_rises[s] = -OPTION_JUMPS[s], 0, 0
    while True:
        for k in range(4):
            position += 1
            unjumped = 1 / position
            for s in range(LANES):
                steps[s] += 1
                inverse = jumped if OPTION_JUMPS[s] else unjumped
                lows[s] = larger(lows[s], (heights[j + k] - tops[s]) * inverse)
                highs[s] = smaller(highs[s], (heights[j + k] - bottoms[s]) * inverse)
                low, high = lows[s] * steps[s], highs[s] * steps[s]
                rise = nearest_whole((low + high) * OPTION_MIDDLE[s])
                fits = (low <= rise) & (rise <= high)
                best_lengths[s] = steps[s] if fits else best_lengths[s]
                best_rises[s] = rise if fits else best_rises[s]
            jumped = unjumped
        j += 4
        if larger(highs[0] - lows[0], larger(highs[2] - lows[2], highs[4] - lows[4])) < 0:
            break
        if fabs(heights[j] - heights[0]) > highest_rise:  # or the end is reached
            break
        if j % 32 == 0:  # a cone may stay open for long without holding a height
            farthest = larger(best_lengths[1], larger(best_lengths[3], best_lengths[5]))
            if position > 4 * farthest:
                break
    memcpy(lengths, best_lengths, sizeof(best_lengths))
    memcpy(rises, best_rises, sizeof(best_rises))


cdef inline Py_ssize_t cheapest_option(const double* prices) noexcept nogil:
    cdef int64_t best = INT64_MAX, s
    for s in range(6):
        best = min(best, bits_of(prices[s]) & -LANES | s)
    return best & (LANES - 1)


cdef inline double error_of_option(
    const LinkSearch* search, Py_ssize_t first, Py_ssize_t s, double start, double length,
    double rise,
) noexcept nogil:
    """The sum of the errors over the values that an option covers."""
    cdef Py_ssize_t n = max(nearest_integer(length + OPTION_JUMPS[s]), 1)
    cdef int64_t total = minus(search.totals[first + n], search.totals[first])
    total = minus(total, times(n, search.items[first]))
    return n * (start - search.heights[first]) + 0.5 * rise * (length + 1) - total * search.inverse


cdef Py_ssize_t search_links(LinkSearch search, double height, uint64_t* pairs) noexcept nogil:
    """Store the links' pairs of numbers, from a knot of this height. Return how many they are."""
    cdef double[LANES] starts, lengths, rises, prices
    cdef double bias = 0, below, lowest, allowed, bits, excess, error
    cdef Py_ssize_t i = 0, n_links = 0, n_options = N_OPTIONS, s
    cdef int64_t direction = 1, steps, length, total
    for s in range(search.n):
        search.heights[s] = <double>minus(search.items[s], search.anchor) * search.inverse
    for s in range(4):
        search.heights[search.n + s] = 1e100  # which closes every cone
    search.totals[0] = total = 0
    for s in range(search.n):
        total = search.totals[s + 1] = plus(total, search.items[s])
    while i < search.n:
        below, lowest = nearest_whole(search.heights[i] - 0.5), -1e300
        if search.keeps_order and i and search.items[i] >= search.items[i - 1]:
            lowest = height
        for s in range(n_options):
            starts[s] = larger(below + OPTION_ABOVE[s], lowest) * OPTION_JUMPS[s] + height * (
                1 - OPTION_JUMPS[s]
            )
        narrow_cones(&search, i, starts, lengths, rises)
        for s in range(n_options):
            bits = smaller(6 * lengths[s], 6) + bit_length_of(lengths[s]) + bit_length_of(rises[s])
            bits += OPTION_JUMPS[s] * (4 + bit_length_of(starts[s] - height))
            prices[s] = (bits + 1e-6) / (lengths[s] + OPTION_JUMPS[s] + 1e-100)
        s = cheapest_option(prices)
        error = error_of_option(&search, i, s, starts[s], lengths[s], rises[s])
        allowed = larger(fabs(bias), search.allowed_bias + 0.28 * i)
        if fabs(bias + error) > allowed + 0.28 * lengths[s]:
            for s in range(6):
                error = error_of_option(&search, i, s, starts[s], lengths[s], rises[s])
                excess = larger(fabs(bias + error) - allowed - 0.28 * lengths[s], 0)
                prices[s] += 100 * excess / (lengths[s] + 1)
            s = cheapest_option(prices)
            error = error_of_option(&search, i, s, starts[s], lengths[s], rises[s])

        steps = nearest_integer(starts[s] - height)
        pairs[2 * n_links], pairs[2 * n_links + 1] = 0, zigzag(steps * direction)
        direction = pick(steps == 0, direction, (steps >> 63) | 1)
        n_links += s >= 2
        steps, length = nearest_integer(rises[s]), nearest_integer(lengths[s])
        pairs[2 * n_links], pairs[2 * n_links + 1] = length - 1, zigzag(steps * direction)
        direction = pick(steps == 0, direction, (steps >> 63) | 1)
        n_links += length > 0
        i += length + (s >= 2)
        height, bias = starts[s] + rises[s], bias + error
    return n_links


cdef inline int64_t step_of_lines(const Units* units) noexcept nogil:
    """The tolerance, less what doubles may round off."""
    return units.tolerance - (span_of(units) >> 49)


cdef LinkSearch link_search_of(Encoder* encoder, const Units* units, int64_t anchor) noexcept nogil:
    """Rounding a line's points to units lets it pass nearly half a unit farther from a value."""
    cdef double inverse = 1.0 / step_of_lines(units)
    cdef double reach = 1 + 0.49 * inverse
    return LinkSearch(
        units.items, units.n, anchor, inverse, reach, 0.02 * units.n, units.keeps_order,
        <double*>encoder.spare[0], encoder.spare[1],
    )


cdef double estimate_lines(
    Encoder* encoder, const Units* units, int64_t anchor, const Pieces* pieces
) noexcept nogil:
    cdef LinkSearch search = link_search_of(encoder, units, anchor)
    cdef Py_ssize_t n_links = 0, piece
    cdef double bits
    search.n = pieces.length
    for piece in range(pieces.count):
        search.items = units.items + piece * pieces.stride
        n_links += search_links(
            search, nearest_whole(minus(search.items[0], anchor) * search.inverse),
            encoder.numbers + 2 * n_links,
        )
    bits = estimate_sequence(&encoder.sequences, encoder.numbers, 2 * n_links, True)
    bits *= 1 - (pieces.count - 1.0) / n_links  # the links that only end a piece
    # A link takes as long as a dozen samples of another mode. So a long block is charged for
    # short links, and credited for long ones, which pieces do not do justice.
    return bits * (0.88 + 1.8 * n_links / pieces.n if units.n >= LONG_BLOCK else 1)


cdef bint try_lines(
    BitWriter writer, Encoder* encoder, const Units* units, int64_t anchor
) noexcept nogil:
    cdef Grid grid = grid_around(units, anchor, 1)
    cdef LinkSearch search = link_search_of(encoder, units, anchor)
    cdef Py_ssize_t n_links = search_links(search, 0, encoder.numbers)
    if not (
        draw_links(encoder.numbers, n_links, step_of_lines(units), encoder.spare[0], units.n)
        and keeps_promises(units, encoder.spare[0], grid, encoder.epsilon)
    ):
        return False
    write_grid(&writer, grid, AS_LINES, step_of_lines(units))
    put_number(&writer, n_links)
    write_sequence(&writer, &encoder.sequences, encoder.numbers, 2 * n_links, True)
    keep_if_shorter(encoder, &writer)
    return True
