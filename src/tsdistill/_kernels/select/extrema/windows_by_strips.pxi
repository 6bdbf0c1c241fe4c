# The extrema of sliding windows, at a cost that does not depend on the data.
#
# The series is cut into short *strips*. A window that starts in one strip is made of
#
#     the tail of that strip | a middle of whole strips | a head that ends with the window.
#
# Tails come from a running scan backward and heads from one forward, as in van Herk, Gil and
# Werman's filter. Strips are laid side by side, so that a scan advances many in one vector.
# All windows of a strip share their middle, which a monotonic queue of strips supplies.

cdef enum:
    LONGEST_STRIP = 32
    LONGEST_HEAD = 2 * LONGEST_STRIP
    ABREAST = 32  # strips in a table
    WINDOWS_IN_TABLE = ABREAST * LONGEST_STRIP
    AT_A_TIME = 4  # items in each pass of a loop that cannot be vectorised


cdef struct StripExtremes:
    # Of each strip, over some of its samples.
    double low[ABREAST]
    double high[ABREAST]
    Py_ssize_t low_index[ABREAST]
    Py_ssize_t high_index[ABREAST]


cdef struct StripRow:
    # The same sample of each strip.
    double value[ABREAST]


cdef struct StripTable:
    StripRow starts[LONGEST_STRIP]     # the windows' first samples
    StripRow ends[LONGEST_HEAD]        # the heads' samples
    StripExtremes heads[LONGEST_HEAD]  # entry t covers t rows of those
    StripExtremes middles


cdef struct StripLayout:
    Py_ssize_t length
    Py_ssize_t n_strips  # in a table
    Py_ssize_t n_middle  # whole strips in a window's middle
    Py_ssize_t n_lead    # samples by which the shortest head exceeds one


cdef int mark_by_strips(WindowExtrema selector, const Samples* y, uint8_t* marks) except -1 nogil:
    cdef StripTable* table = <StripTable*>cache_aligned(
        reserve(&selector.table, sizeof(StripTable) + 64)
    )
    cdef Py_ssize_t span = selector.width - 1, n_windows
    cdef StripLayout strips
    strips.length = span // ((span - 1) // LONGEST_STRIP + 1)
    strips.n_middle, strips.n_lead = span // strips.length - 1, span % strips.length
    cdef Py_ssize_t to_head = (strips.n_middle + 1) * strips.length
    cdef Py_ssize_t first = -strips.n_middle * strips.length  # the first middle must fill up
    clear_queue(&selector.queues[0], strips.n_middle)
    clear_queue(&selector.queues[1], strips.n_middle)

    while first < y.n - span:
        n_windows = -first if first < 0 else y.n - span - first
        strips.n_strips = min(ABREAST, (n_windows - 1) // strips.length + 1)
        load_strips(table.ends, y, &strips, first + to_head, strips.n_lead + strips.length)
        scan_heads(table, &strips, first + to_head)
        find_middles(selector.queues, &strips, first, table)
        if first >= 0:
            load_strips(table.starts, y, &strips, first, strips.length)
            if selector.contrast == DELTA:  # each constant gets a loop of its own from the compiler
                mark_windows(selector, DELTA, &strips, first, table, marks)
            elif selector.contrast == RATIO:
                mark_windows(selector, RATIO, &strips, first, table, marks)
            else:
                mark_windows(selector, ABSOLUTE_RATIO, &strips, first, table, marks)
        first += strips.n_strips * strips.length
        poll_interrupt(&selector.work, 4 * ABREAST * strips.length)
    return 0


cdef int load_strips(
    StripRow* rows, const Samples* y, const StripLayout* strips, Py_ssize_t start, Py_ssize_t n_rows
) except -1 nogil:
    """Past the series' end the values are NaN, which nothing is far apart from."""
    cdef double[2 * WINDOWS_IN_TABLE] spare
    cdef Py_ssize_t n_groups = (strips.n_strips + AT_A_TIME - 1) // AT_A_TIME
    cdef Py_ssize_t length = strips.length, group, t, k
    cdef Py_ssize_t wanted = (n_groups * AT_A_TIME - 1) * length + n_rows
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
            for k in range(AT_A_TIME):
                rows[t].value[group * AT_A_TIME + k] = values[k * length + t]
        values += AT_A_TIME * length
    return 0


cdef inline void set_extremes(
    StripExtremes* extremes, Py_ssize_t k, Peak trough, Peak peak
) noexcept nogil:
    extremes.low[k], extremes.low_index[k] = -trough.value, trough.index
    extremes.high[k], extremes.high_index[k] = peak.value, peak.index


cdef inline void extend_extremes(
    const StripExtremes* before, StripExtremes* after, Py_ssize_t k, double value,
    Py_ssize_t index, bint is_earlier,
) noexcept nogil:
    """The earlier of equals wins."""
    cdef double low = before.low[k], high = before.high[k]
    cdef Py_ssize_t low_index = before.low_index[k], high_index = before.high_index[k]
    after.low[k], after.high[k] = smaller(value, low), larger(value, high)
    after.low_index[k] = pick(value <= low if is_earlier else value < low, index, low_index)
    after.high_index[k] = pick(value >= high if is_earlier else value > high, index, high_index)


cdef void scan_heads(StripTable* table, const StripLayout* strips, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t n_strips = strips.n_strips, length = strips.length, t, k
    cdef StripExtremes* heads = table.heads
    cdef double value
    for k in range(n_strips):
        set_extremes(heads, k, Peak(-INFINITY, 0), Peak(-INFINITY, 0))
    for t in range(strips.n_lead + length):
        for k in range(n_strips):
            value = table.ends[t].value[k]
            extend_extremes(heads, heads + 1, k, value, start + k * length + t, False)
        heads += 1


cdef inline Peak advance_queue(PeakQueue* queue, Py_ssize_t start, Peak next) noexcept nogil:
    """The first maximum from sample `start` on, before the next strip's is added."""
    cdef Peak first = Peak(-INFINITY, 0)
    if queue.front < queue.back:
        queue.front += front_of(queue).index < start
    if queue.front < queue.back:
        first = front_of(queue)
    enqueue_peak(queue, next)
    return first


cdef void find_middles(
    PeakQueue* queues, const StripLayout* strips, Py_ssize_t first, StripTable* table
) noexcept nogil:
    """A head that has covered a strip gives that strip's extremes, for the middles to come."""
    cdef const StripExtremes* whole = &table.heads[strips.length]
    cdef Peak trough = Peak(-INFINITY, 0), peak = trough
    cdef Py_ssize_t start, k
    for k in range(strips.n_strips):
        if strips.n_middle:
            start = first + (k + 1) * strips.length
            trough = advance_queue(&queues[0], start, Peak(-whole.low[k], whole.low_index[k]))
            peak = advance_queue(&queues[1], start, Peak(whole.high[k], whole.high_index[k]))
        set_extremes(&table.middles, k, trough, peak)


cdef inline void mark_windows(
    WindowExtrema selector, Contrast contrast, const StripLayout* strips, Py_ssize_t first,
    StripTable* table, uint8_t* marks,
) noexcept nogil:
    """Scan the tails, and join each to its head. A window with nothing to offer offers index 0."""
    cdef Py_ssize_t[WINDOWS_IN_TABLE] minima, maxima
    cdef Py_ssize_t n_strips = strips.n_strips, length = strips.length, t, k, i
    cdef Py_ssize_t any_minimum = 0, any_maximum = 0
    cdef StripExtremes tail = table.middles
    cdef const StripExtremes* head
    cdef const double* starts
    cdef const double* ends
    cdef double threshold = selector.threshold, low, high
    cdef int64_t is_minimum, is_maximum
    for t in range(length - 1, -1, -1):
        starts = table.starts[t].value
        ends = table.ends[strips.n_lead + t].value
        head = &table.heads[strips.n_lead + t + 1]
        for k in range(n_strips):
            i = t * n_strips + k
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
        mark_each(minima, length * n_strips, marks)
    if any_maximum and selector.kind & MAXIMA:
        mark_each(maxima, length * n_strips, marks)


cdef inline void mark_each(
    const Py_ssize_t* indices, Py_ssize_t count, uint8_t* marks
) noexcept nogil:
    cdef Py_ssize_t group, i
    for group in range(count // AT_A_TIME):
        for i in range(AT_A_TIME):
            marks[indices[group * AT_A_TIME + i]] = 1
    for i in range(count - count % AT_A_TIME, count):
        marks[indices[i]] = 1
