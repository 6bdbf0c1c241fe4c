# A greedy search for connected lines that stay within the tolerance and take few bits.
#
# Heights count grid spacings, each of which is the tolerance. From the last knot, three starts are
# tried side by side: the knot itself, and a link of one sample to either height beside the next
# value. Each start narrows its cone of slopes until that is empty, and offers two links: to the
# farthest grid point in the cone, and the longest level one. The fewest bits per sample win.

cdef enum:
    N_STARTS = 4  # one more than are used, to fill a vector


cdef struct LinkSearch:
    const int64_t* items
    Py_ssize_t n
    int64_t anchor  # the unit at height 0
    double inverse  # of the spacing
    double reach  # how far a line may pass from a value
    double allowed_bias  # the sum of errors may reach this, and 0.28 more for each sample
    bint keeps_order  # a line may then fall only from one value to a lower one
    double* totals  # spare, for n


cdef struct Offers:
    # For each start, the links' lengths (0 for none) and the sloping one's rise.
    double[N_STARTS] length
    double[N_STARTS] rise
    double[N_STARTS] level_length


cdef inline double height_at(const LinkSearch* search, Py_ssize_t i) noexcept nogil:
    return <double>minus(search.items[i], search.anchor) * search.inverse


cdef inline double nearest_whole(double value) noexcept nogil:
    return (value + 6755399441055744.0) - 6755399441055744.0


cdef inline void narrow_cones(
    const LinkSearch* search, Py_ssize_t first, const double* starts, Offers* out
) noexcept nogil:
    """Find the offers of the starts, of which the first lies before `first` and the rest at it.

    totals[j] becomes the sum of the heights of the first j + 1 values.
    """
    cdef double[N_STARTS] low, high, position, length, rise, level_length
    cdef double reach = search.reach, value = height_at(search, first), total = value
    cdef double floor = 0 if search.keeps_order else -INFINITY, limit = 2.0**50 * search.inverse
    cdef double at, lo, hi, inverse, target, width, farthest
    cdef Py_ssize_t n = search.n - first, j = 1, s
    cdef bint is_hit
    for s in range(N_STARTS):
        low[s], high[s], position[s] = floor, INFINITY, 0
        length[s] = rise[s] = level_length[s] = 0
    position[0], low[0] = 1, larger(floor, value - starts[0] - reach)
    high[0] = value - starts[0] + reach
    search.totals[0] = total
    while j < n:
        value = height_at(search, first + j)
        if fabs(value - starts[0]) > limit:
            break
        total += value
        search.totals[j] = total
        for s in range(N_STARTS):
            at = position[s] + 1
            inverse = 1 / at
            lo = larger(low[s], (value - starts[s] - reach) * inverse)
            hi = smaller(high[s], (value - starts[s] + reach) * inverse)
            position[s], low[s], high[s] = at, lo, hi
            level_length[s] = at if larger(lo, -hi) <= 0 else level_length[s]
            target = nearest_whole(0.5 * at * (lo + hi))
            is_hit = larger(lo * at - target, target - hi * at) <= 0
            length[s] = at if is_hit else length[s]
            rise[s] = target if is_hit else rise[s]
        j += 1
        if j % 2:
            width = larger(larger(high[0] - low[0], high[1] - low[1]), high[2] - low[2])
            if width < 0:
                break
            if j % 64 == 1:  # a cone may stay open for long without holding a grid point
                farthest = larger(larger(length[0], length[1]), length[2])
                if j > 4 * farthest + 64:
                    break
    for s in range(N_STARTS):
        out.length[s], out.rise[s], out.level_length[s] = length[s], rise[s], level_length[s]


cdef inline double bit_length_of(double whole_number) noexcept nogil:
    return max((bits_of(fabs(whole_number)) >> 52) - 1022, 0)


cdef Py_ssize_t search_links(LinkSearch search, double height, uint64_t* pairs) noexcept nogil:
    """Store the links' pairs of numbers, from a knot of this height. Return how many they are."""
    cdef double[N_STARTS] starts
    cdef double[2 * N_STARTS] prices, biases
    cdef Offers offers
    cdef double bias = 0, value, allowed, jump_bits, length, rise, bits, n_covered, least
    cdef Py_ssize_t i = 0, n_links = 0, option, s, best
    cdef int64_t direction = 1, steps
    cdef bint is_jump
    while i < search.n:
        value = height_at(&search, i)
        starts[0], starts[1] = height, nearest_whole(value - 0.5)
        starts[2] = starts[3] = starts[1] + 1
        if search.keeps_order and i and search.items[i] >= search.items[i - 1]:
            starts[1], starts[2] = larger(starts[1], height), larger(starts[2], height)
        narrow_cones(&search, i, starts, &offers)
        best, least = 2, INFINITY
        for option in range(6):
            s, is_jump = option >> 1, option >= 2
            length = offers.level_length[s] if option & 1 else offers.length[s]
            rise = 0 if option & 1 else offers.rise[s]
            n_covered = length + is_jump
            bits = 4 + bit_length_of(length) + bit_length_of(rise) if length else 0
            jump_bits = 5 + bit_length_of(starts[s] - height) if is_jump else 0
            if n_covered:
                biases[option] = bias + n_covered * starts[s] + 0.5 * rise * (length + 1) - (
                    search.totals[<Py_ssize_t>n_covered - 1]
                )
                allowed = larger(fabs(bias), search.allowed_bias + 0.28 * (i + n_covered))
                prices[option] = (
                    bits + jump_bits + 100 * larger(fabs(biases[option]) - allowed, 0)
                ) / n_covered
                best = option if prices[option] < least else best
                least = smaller(least, prices[option])
        s, bias = best >> 1, biases[best]
        length = offers.level_length[s] if best & 1 else offers.length[s]
        rise = 0 if best & 1 else offers.rise[s]

        steps = nearest_integer(starts[s] - height)
        pairs[2 * n_links], pairs[2 * n_links + 1] = 0, zigzag(steps * direction)
        direction = pick(steps == 0, direction, (steps >> 63) | 1)
        n_links += s > 0
        steps = nearest_integer(rise)
        pairs[2 * n_links] = <Py_ssize_t>length - 1
        pairs[2 * n_links + 1] = zigzag(steps * direction)
        direction = pick(steps == 0, direction, (steps >> 63) | 1)
        n_links += length > 0
        i += <Py_ssize_t>length + (s > 0)
        height = starts[s] + rise
    return n_links
