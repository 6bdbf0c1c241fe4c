# The extrema of sliding windows by van Herk, Gil and Werman's filter, whose cost no data changes.
#
# The series is cut into short blocks. A window that starts in one block is made of
#
#     the tail of that block | a middle of whole blocks | a head that ends with the window.
#
# Tails come from a running scan backward, and heads from one forward. Blocks are laid side by side
# in a table, so that a scan advances many in one vector. All windows of a block share their middle,
# which a monotonic queue of blocks supplies.

cdef enum:
    VAN_HERK_BLOCK = 32
    LONGEST_HEAD = 2 * VAN_HERK_BLOCK
    TABLE_BLOCKS = 32  # blocks in a table
    WINDOWS_IN_TABLE = TABLE_BLOCKS * VAN_HERK_BLOCK
    UNROLLED = 4       # items in each pass of a loop that cannot be vectorised


cdef struct BlockExtremes:
    # Of each block, over some of its samples.
    double low[TABLE_BLOCKS]
    double high[TABLE_BLOCKS]
    Py_ssize_t low_index[TABLE_BLOCKS]
    Py_ssize_t high_index[TABLE_BLOCKS]


cdef struct BlockRow:
    # The same sample of each block.
    double value[TABLE_BLOCKS]


cdef struct BlockTable:
    BlockRow starts[VAN_HERK_BLOCK]    # the windows' first samples
    BlockRow ends[LONGEST_HEAD]        # the heads' samples
    BlockExtremes heads[LONGEST_HEAD]  # entry t covers t rows of those
    BlockExtremes middles


cdef struct VanHerkBlocks:
    Py_ssize_t length
    Py_ssize_t n_blocks  # in a table
    Py_ssize_t n_middle  # whole blocks in a window's middle
    Py_ssize_t n_lead    # samples by which the shortest head exceeds one


cdef int mark_window_extrema(
    WindowExtrema selector, const Samples* y, uint8_t* marks
) except -1 nogil:
    cdef BlockTable* table = <BlockTable*>cache_aligned(
        reserve(&selector.table, sizeof(BlockTable) + 64)
    )
    cdef Py_ssize_t span = selector.width - 1, n_windows
    cdef VanHerkBlocks blocks
    blocks.length = span // ((span - 1) // VAN_HERK_BLOCK + 1)
    blocks.n_middle, blocks.n_lead = span // blocks.length - 1, span % blocks.length
    cdef Py_ssize_t to_head = (blocks.n_middle + 1) * blocks.length
    cdef Py_ssize_t first = -blocks.n_middle * blocks.length  # the first middle must fill up
    clear_queue(&selector.queues[0], blocks.n_middle)
    clear_queue(&selector.queues[1], blocks.n_middle)

    while first < y.n - span:
        n_windows = -first if first < 0 else y.n - span - first
        blocks.n_blocks = min(TABLE_BLOCKS, (n_windows - 1) // blocks.length + 1)
        load_blocks(table.ends, y, &blocks, first + to_head, blocks.n_lead + blocks.length)
        scan_heads(table, &blocks, first + to_head)
        find_middles(selector.queues, &blocks, first, table)
        if first >= 0:
            load_blocks(table.starts, y, &blocks, first, blocks.length)
            if selector.contrast == DELTA:  # each constant gets a loop of its own from the compiler
                mark_windows(selector, DELTA, &blocks, first, table, marks)
            elif selector.contrast == RATIO:
                mark_windows(selector, RATIO, &blocks, first, table, marks)
            else:
                mark_windows(selector, ABSOLUTE_RATIO, &blocks, first, table, marks)
        first += blocks.n_blocks * blocks.length
        poll_interrupt(&selector.work, 4 * TABLE_BLOCKS * blocks.length)
    return 0


cdef int load_blocks(
    BlockRow* rows, const Samples* y, const VanHerkBlocks* blocks, Py_ssize_t start,
    Py_ssize_t n_rows,
) except -1 nogil:
    """Past the series' end the values are NaN, which nothing is far apart from."""
    cdef double[2 * WINDOWS_IN_TABLE] spare
    cdef Py_ssize_t n_groups = (blocks.n_blocks + UNROLLED - 1) // UNROLLED
    cdef Py_ssize_t length = blocks.length, group, t, k
    cdef Py_ssize_t wanted = (n_groups * UNROLLED - 1) * length + n_rows
    cdef Py_ssize_t count = min(wanted, y.n - start)
    cdef const double* values = read(y, start, count, spare)
    require_finite(values, count)
    if count < wanted:
        memmove(spare, values, count * sizeof(double))
        values = spare
        for k in range(count, wanted):
            spare[k] = NAN
    for group in range(n_groups):
        for t in range(n_rows):
            for k in range(UNROLLED):
                rows[t].value[group * UNROLLED + k] = values[k * length + t]
        values += UNROLLED * length
    return 0


cdef inline void set_extremes(
    BlockExtremes* extremes, Py_ssize_t k, Peak trough, Peak peak
) noexcept nogil:
    extremes.low[k], extremes.low_index[k] = -trough.value, trough.index
    extremes.high[k], extremes.high_index[k] = peak.value, peak.index


cdef inline void extend_extremes(
    const BlockExtremes* before, BlockExtremes* after, Py_ssize_t k, double value,
    Py_ssize_t index, bint is_earlier,
) noexcept nogil:
    """The earlier of equals wins."""
    cdef double low = before.low[k], high = before.high[k]
    cdef Py_ssize_t low_index = before.low_index[k], high_index = before.high_index[k]
    after.low[k], after.high[k] = smaller(value, low), larger(value, high)
    after.low_index[k] = pick(value <= low if is_earlier else value < low, index, low_index)
    after.high_index[k] = pick(value >= high if is_earlier else value > high, index, high_index)


cdef void scan_heads(
    BlockTable* table, const VanHerkBlocks* blocks, Py_ssize_t start
) noexcept nogil:
    cdef Py_ssize_t n_blocks = blocks.n_blocks, length = blocks.length, t, k
    cdef BlockExtremes* heads = table.heads
    cdef double value
    for k in range(n_blocks):
        set_extremes(heads, k, Peak(-INFINITY, 0), Peak(-INFINITY, 0))
    for t in range(blocks.n_lead + length):
        for k in range(n_blocks):
            value = table.ends[t].value[k]
            extend_extremes(heads, heads + 1, k, value, start + k * length + t, False)
        heads += 1


cdef inline Peak advance_queue(PeakQueue* queue, Py_ssize_t start, Peak next) noexcept nogil:
    """The first maximum from sample `start` on, before the next block's is added."""
    cdef Peak first = Peak(-INFINITY, 0)
    if queue.front < queue.back:
        queue.front += front_of(queue).index < start
    if queue.front < queue.back:
        first = front_of(queue)
    enqueue_peak(queue, next)
    return first


cdef void find_middles(
    PeakQueue* queues, const VanHerkBlocks* blocks, Py_ssize_t first, BlockTable* table
) noexcept nogil:
    """A head that has covered a block gives that block's extremes, for the middles to come."""
    cdef const BlockExtremes* whole = &table.heads[blocks.length]
    cdef Peak trough = Peak(-INFINITY, 0), peak = trough
    cdef Py_ssize_t start, k
    for k in range(blocks.n_blocks):
        if blocks.n_middle:
            start = first + (k + 1) * blocks.length
            trough = advance_queue(&queues[0], start, Peak(-whole.low[k], whole.low_index[k]))
            peak = advance_queue(&queues[1], start, Peak(whole.high[k], whole.high_index[k]))
        set_extremes(&table.middles, k, trough, peak)


cdef inline void mark_windows(
    WindowExtrema selector, Contrast contrast, const VanHerkBlocks* blocks, Py_ssize_t first,
    BlockTable* table, uint8_t* marks,
) noexcept nogil:
    """Scan the tails, and join each to its head. A window with nothing to offer offers index 0."""
    cdef Py_ssize_t[WINDOWS_IN_TABLE] minima, maxima
    cdef Py_ssize_t n_blocks = blocks.n_blocks, length = blocks.length, t, k, i
    cdef Py_ssize_t any_minimum = 0, any_maximum = 0
    cdef BlockExtremes tail = table.middles
    cdef const BlockExtremes* head
    cdef const double* starts
    cdef const double* ends
    cdef double threshold = selector.threshold, low, high
    cdef int64_t is_minimum, is_maximum
    for t in range(length - 1, -1, -1):
        starts = table.starts[t].value
        ends = table.ends[blocks.n_lead + t].value
        head = &table.heads[blocks.n_lead + t + 1]
        for k in range(n_blocks):
            i = t * n_blocks + k
            extend_extremes(&tail, &tail, k, starts[k], first + k * length + t, True)
            low, high = smaller(head.low[k], tail.low[k]), larger(head.high[k], tail.high[k])
            is_minimum = clears_ends(contrast, threshold, False, low, starts[k], ends[k])
            is_maximum = clears_ends(contrast, threshold, True, high, starts[k], ends[k])
            minima[i] = pick(low < tail.low[k], head.low_index[k], tail.low_index[k])
            maxima[i] = pick(high > tail.high[k], head.high_index[k], tail.high_index[k])
            minima[i] &= -is_minimum
            maxima[i] &= -is_maximum
            any_minimum |= minima[i]
            any_maximum |= maxima[i]
    if any_minimum and selector.kind & MINIMA:
        mark_each(minima, length * n_blocks, marks)
    if any_maximum and selector.kind & MAXIMA:
        mark_each(maxima, length * n_blocks, marks)


cdef inline void mark_each(
    const Py_ssize_t* indices, Py_ssize_t count, uint8_t* marks
) noexcept nogil:
    cdef Py_ssize_t group, i
    for group in range(count // UNROLLED):
        for i in range(UNROLLED):
            marks[indices[group * UNROLLED + i]] = 1
    for i in range(count - count % UNROLLED, count):
        marks[indices[i]] = 1
