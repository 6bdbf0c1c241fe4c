# Piecewise aggregate approximation.
#
# Segment j covers [j n / m, (j + 1) n / m). Its sum is that of the samples from the one that it
# starts in to the one before that in which the next starts, corrected at both borders by the
# share of the sample that lies before the border. Sums are taken in one order whatever the
# layout, so every layout gives the same bits.

cdef enum:
    PIECE = 1024  # a longer segment is summed a piece at a time
    RUN = 1024    # segments summed in one go
    FOLDED_AT_ONCE = 64


cdef struct Segments:
    Py_ssize_t start     # the present one begins at sample `start`, plus `fraction` / m
    Py_ssize_t fraction
    Py_ssize_t n
    Py_ssize_t m
    Py_ssize_t q
    Py_ssize_t r         # n % m


cdef inline Segments first_segment(Py_ssize_t n, Py_ssize_t m) noexcept nogil:
    return Segments(0, 0, n, m, n // m, n % m)


cdef int move_to_segment(Segments* at, Py_ssize_t j) except -1 nogil:
    """From the first one. Python's integers do it, because the product may exceed 64 bits."""
    if j:
        with gil:
            whole, fraction = divmod(at.fraction + <object>j * at.n, at.m)
            at.start, at.fraction = at.start + whole, fraction
    return 0


cdef inline double divisor_of(const Segments* at) noexcept nogil:
    """What turns a segment's sum into its mean: see `with_borders`."""
    return at.n if at.r else at.q


cdef inline Py_ssize_t widest_of(const Segments* at) noexcept nogil:
    return at.q + (at.r > 0)


cdef inline void next_segment(Segments* at) noexcept nogil:
    cdef Py_ssize_t carries = at.fraction >= at.m - at.r
    at.fraction += at.r - (at.m & -carries)
    at.start += at.q + carries


cdef inline double with_borders(
    double total, double m, double share_before, double first, double share_after, double following
) noexcept nogil:
    """A segment's sum times m, so that the shares are whole numbers."""
    return (total * m - first * share_before) + following * share_after


cdef double[2 * LANES] HEAD_MASK = [1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0]


cdef inline void sum_to_quarters(
    const real* values, Py_ssize_t count, Py_ssize_t q, double* quarters
) noexcept nogil:
    """Of q or q + 1 values. Only a mask on the first row depends on which, so nothing branches."""
    cdef double[LANES] lanes
    cdef Py_ssize_t n_rows = q // LANES, n_head = count - n_rows * LANES, row, i
    cdef const double* mask = &HEAD_MASK[LANES - n_head]
    cdef const real* rows = values + n_head
    for i in range(LANES):
        lanes[i] = values[i] * mask[i]
    for row in range(n_rows):
        for i in range(LANES):
            lanes[i] += rows[row * LANES + i]
    for i in range(4):
        quarters[i] = lanes[i] + lanes[i + 4]


cdef inline double fold_quarters(const double* quarters) noexcept nogil:
    """The rest of `fold_lanes`."""
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])


cdef inline double sum_piece(const real* values, Py_ssize_t count, Py_ssize_t q) noexcept nogil:
    """Of q or q + 1 values."""
    cdef double[4] quarters
    cdef double total = 0
    cdef Py_ssize_t i
    if q >= LANES:
        sum_to_quarters(values, count, q, quarters)
        return fold_quarters(quarters)
    for i in range(q):
        total += values[i]
    return total + values[count - 1] * <double>(count - q)


cdef inline void sum_even_segments(
    const real* values, Py_ssize_t width, Py_ssize_t count, double* sums
) noexcept nogil:
    """Lanes are folded in a pass of their own, which vectorises across the segments."""
    cdef double[4 * FOLDED_AT_ONCE] quarters
    cdef Py_ssize_t n_done = 0, n_now, j
    if width <= LANES:
        for j in range(count):
            sums[j] = sum_piece(values + j * width, width, width - 1)
        return
    while n_done < count:
        n_now = min(FOLDED_AT_ONCE, count - n_done)
        for j in range(n_now):
            sum_to_quarters(values + (n_done + j) * width, width, width - 1, quarters + 4 * j)
        for j in range(n_now):
            sums[n_done + j] = fold_quarters(quarters + 4 * j)
        n_done += n_now


cdef inline void sum_short_segments(
    const real* values, Py_ssize_t n_values, Segments* at, Py_ssize_t count, double* sums
) noexcept nogil:
    cdef int32_t[RUN + 1] starts
    cdef double[RUN + 1] shares
    cdef real[RUN + 1] firsts
    cdef Py_ssize_t q = at.q, j
    cdef double m = at.m, r = at.r, fraction = at.fraction
    cdef int carry, k
    if at.r == 0:
        if q == 2:  # as constants, the narrowest widths vectorise across the segments
            sum_even_segments(values, 2, count, sums)
        elif q == 4:
            sum_even_segments(values, 4, count, sums)
        else:
            sum_even_segments(values, q, count, sums)
        at.start += count * q
        return
    starts[0], shares[0] = 0, fraction
    for k in range(1, <int>count + 1):  # whole numbers, which doubles hold exactly
        carry = <int>((fraction + k * r) / m)
        starts[k], shares[k] = k * <int>q + carry, fraction + k * r - carry * m
    expect(starts[count] <= n_values)
    for j in range(count):
        firsts[j] = values[starts[j]]
        sums[j] = sum_piece(values + starts[j], starts[j + 1] - starts[j], q)
    firsts[count] = values[min(starts[count], n_values - 1)]  # at the very end its share is 0
    for j in range(count):
        sums[j] = with_borders(sums[j], m, shares[j], firsts[j], shares[j + 1], firsts[j + 1])
    at.start += starts[count]
    at.fraction = <Py_ssize_t>shares[count]


cdef Py_ssize_t sum_segments(
    const Samples* y, Segments* at, Py_ssize_t count, double* sums
) noexcept nogil:
    """Sum up to `count` short segments, and return how many. float32 needs no buffer."""
    cdef double[2 * PIECE + 1] spare
    cdef Py_ssize_t widest = widest_of(at)
    cdef bint is_single = is_plain_single(y)
    count = min(count, RUN if is_single or is_plain(y) else min(RUN, 2 * PIECE // <int>widest))
    cdef Py_ssize_t n_values = min(count * widest + 1, y.n - at.start)
    if is_single:
        sum_short_segments(<const float*>y.data + at.start, n_values, at, count, sums)
    else:
        sum_short_segments(read(y, at.start, n_values, spare), n_values, at, count, sums)
    return count


cdef int sum_long_segment(
    const Samples* y, Segments* at, double* total, Py_ssize_t* work
) except -1 nogil:
    cdef Segments before = at[0], piece = Segments(at.start, 0, 0, 1, 0, 0)
    cdef Py_ssize_t count, i
    cdef double[64] parts
    next_segment(at)
    total[0] = 0
    while piece.start < at.start:
        piece.q = min(PIECE, at.start - piece.start)
        count = sum_segments(y, &piece, min(max((at.start - piece.start) // PIECE, 1), 64), parts)
        for i in range(count):
            total[0] += parts[i]
        poll_interrupt(work, count * PIECE)
    if at.r:
        total[0] = with_borders(
            total[0], at.m, before.fraction, sample_at(y, before.start),
            at.fraction, sample_at(y, min(at.start, y.n - 1)),
        )
    return 0


cdef inline int store_means(
    const double* sums, Py_ssize_t count, double divisor, real* out, Py_ssize_t step
) except -1 nogil:
    """Every sample is in some sum, so this is where a NaN or an infinity shows."""
    cdef Py_ssize_t j
    for j in range(count):
        out[j * step] = <real>(sums[j] / divisor)
    return 0 if all_within(sums, count, DBL_MAX) else refuse_value()


cdef int average_line(
    const Samples* y, Segments at, Py_ssize_t n_segments, real* out, Py_ssize_t step,
    Py_ssize_t* work,
) except -1 nogil:
    cdef double[RUN] sums
    cdef Py_ssize_t count = 1
    while n_segments > 0:
        if widest_of(&at) <= PIECE:
            count = sum_segments(y, &at, n_segments, sums)
        else:
            sum_long_segment(y, &at, sums, work)
        store_means(sums, count, divisor_of(&at), out, step)
        out += count * step
        n_segments -= count
        poll_interrupt(work, count * (at.q + 4))
    return 0


cdef int average_lines(
    View y, Py_ssize_t outer, Py_ssize_t n_joined, Segments at, Py_ssize_t count, real* out,
    Py_ssize_t* work,
) except -1 nogil:
    """`count` segments of each inner line. A line may run on through `n_joined` outer places."""
    cdef Py_ssize_t n_inner = y.buffer.shape[2], inner
    cdef Samples line
    cdef Tile table
    cdef Scratch memory = Scratch(NULL, 0)
    if n_inner > 2:  # a column of pairs is read in vectors
        table = tile_of(y, outer, 0)
        table.row.n = n_inner
        try:
            return average_columns(table, at, count, &memory, out, work)
        finally:
            free(memory.data)
    for inner in range(n_inner):
        line = y.line(outer, inner)
        line.n *= n_joined
        average_line(&line, at, count, out + inner, n_inner, work)
    return 0


cdef int average_all(
    View y, Segments lead, Py_ssize_t per_line, Py_ssize_t first, Py_ssize_t stop, real* out
) except -1 nogil:
    """Segments `first` to `stop`, numbered through the outer axis. Each line starts at `lead`."""
    cdef Py_ssize_t n_inner = y.buffer.shape[2], work = 0, outer = first // per_line, count
    cdef Segments at = lead
    move_to_segment(&at, first % per_line)
    if first < stop and n_inner == 1 and per_line == at.m and (
        y.buffer.strides[0] == at.n * y.buffer.strides[1]
    ):
        # The segments of one long line are those of its parts.
        count = y.buffer.shape[0] - outer
        return average_lines(y, outer, count, at, stop - first, out + first, &work)
    while first < stop:
        count = min(stop, (outer + 1) * per_line) - first
        average_lines(y, outer, 1, at, count, out + first * n_inner, &work)
        first, outer, at = first + count, outer + 1, lead
    return 0


def paa(
    y, Py_ssize_t n, Py_ssize_t m, lead, Py_ssize_t per_line, out, Py_ssize_t first, Py_ssize_t stop
):
    """Write the segment means (PAA) of y, folded to (outer, time, inner), into `out`.

    That is a flat (outer, per_line, inner), of which this call fills segments `first` to `stop`.
    Segments are n / m samples wide, and the first starts at lead / m, where `lead` may exceed 64
    bits. Raises FloatingPointError if a sum is not finite.
    """
    cdef View view = view_of(y, 3), target = view_of(out, 1, True)
    cdef const Py_ssize_t* shape = view.buffer.shape
    cdef bint is_whole_line = per_line == m and n == shape[1] and not lead
    if not (
        0 < per_line <= m <= n and 0 <= first <= stop <= shape[0] * per_line
        and (is_whole_line or 0 <= lead <= <object>shape[1] * m - <object>per_line * n)
    ):
        raise ValueError("the segments lie outside the array")
    cdef void* means = target.floats(shape[0] * per_line * shape[2])
    cdef Segments start = first_segment(n, m)
    if lead:
        start.start, start.fraction = divmod(lead, m)
    with nogil:
        if target.dtype == FLOAT32:
            average_all(view, start, per_line, first, stop, <float*>means)
        else:
            average_all(view, start, per_line, first, stop, <double*>means)
