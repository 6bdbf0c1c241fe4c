# Important extrema of a sliding window, in O(n) for any width.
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
    MOST_ROWS = 2 * LONGEST_STRIP
    ABREAST = 32  # strips in a tile
    TILE_WINDOWS = ABREAST * LONGEST_STRIP


cdef struct Extremes:
    # Of each strip, over some of its samples.
    double low[ABREAST]
    double high[ABREAST]
    Py_ssize_t low_index[ABREAST]
    Py_ssize_t high_index[ABREAST]


cdef struct Row:
    # The same sample of each strip.
    double value[ABREAST]


cdef struct Tile:
    Row starts[LONGEST_STRIP]  # the windows' first samples
    Row ends[MOST_ROWS]        # the heads' samples
    Extremes heads[MOST_ROWS]  # entry t covers t rows of those
    Extremes middles


cdef struct Strips:
    Py_ssize_t length
    Py_ssize_t n_strips  # in a tile
    Py_ssize_t n_middle  # whole strips in a window's middle
    Py_ssize_t n_lead    # samples by which the shortest head exceeds one


cdef struct Peak:
    double value
    Py_ssize_t index


cdef struct PeakQueue:
    # A ring of the strips' maxima that may yet be a middle's first maximum. Values never rise.
    Scratch memory
    Py_ssize_t mask
    Py_ssize_t front
    Py_ssize_t back


@cython.final
cdef class WindowExtrema(MarkingSelector):
    cdef Contrast contrast
    cdef Kind kind
    cdef double threshold
    cdef Py_ssize_t width
    cdef Scratch tile
    cdef PeakQueue[2] queues  # of -y, then of y

    def __cinit__(self, Contrast contrast, double threshold, Py_ssize_t width, Kind kind):
        if width < 2:
            raise ValueError("the window is too narrow")
        self.contrast, self.threshold, self.width, self.kind = contrast, threshold, width, kind

    def __dealloc__(self):
        free(self.tile.data)
        free(self.queues[0].memory.data)
        free(self.queues[1].memory.data)

    cdef int select(self, const Series* series) except -1 nogil:
        cdef uint8_t* marks = self.marks_of(series)
        if series.y.n >= self.width:
            slide_window(self, &series.y, marks)
        else:
            require_all_finite(&series.y)
        marks[0] = marks[series.y.n - 1] = self.kind == BOTH
        return 0


cdef int slide_window(WindowExtrema job, const Samples* y, uint8_t* marks) except -1 nogil:
    cdef Tile* tile = <Tile*>reserve(&job.tile, sizeof(Tile))
    cdef Py_ssize_t span = job.width - 1, n_windows
    cdef Strips strips
    strips.length = span // ((span - 1) // LONGEST_STRIP + 1)
    strips.n_middle, strips.n_lead = span // strips.length - 1, span % strips.length
    cdef Py_ssize_t to_head = (strips.n_middle + 1) * strips.length
    cdef Py_ssize_t first = -strips.n_middle * strips.length  # the first middle must fill up
    clear_queue(&job.queues[0], strips.n_middle)
    clear_queue(&job.queues[1], strips.n_middle)

    while first < y.n - span:
        n_windows = -first if first < 0 else y.n - span - first
        strips.n_strips = min(ABREAST, (n_windows - 1) // strips.length + 1)
        load_strips(tile.ends, y, &strips, first + to_head, strips.n_lead + strips.length)
        scan_heads(tile, &strips, first + to_head)
        find_middles(job, &strips, first, tile)
        if first >= 0:
            load_strips(tile.starts, y, &strips, first, strips.length)
            if job.contrast == DELTA:  # each constant gets a loop of its own from the compiler
                mark_windows(job, DELTA, &strips, first, tile, marks)
            elif job.contrast == RATIO:
                mark_windows(job, RATIO, &strips, first, tile, marks)
            else:
                mark_windows(job, ABSOLUTE_RATIO, &strips, first, tile, marks)
        first += strips.n_strips * strips.length
        poll_interrupt(&job.work, 4 * ABREAST * strips.length)
    return 0


cdef int load_strips(
    Row* rows, const Samples* y, const Strips* strips, Py_ssize_t start, Py_ssize_t n_rows
) except -1 nogil:
    """Past the series' end the values are NaN, which nothing is far apart from."""
    cdef double[2 * TILE_WINDOWS] spare
    cdef Py_ssize_t n_strips = strips.n_strips, length = strips.length, t, k
    cdef Py_ssize_t wanted = (n_strips - 1) * length + n_rows, count = min(wanted, y.n - start)
    cdef const double* values = read(y, start, count, spare)
    require_finite(values, count)
    if count < wanted:
        memmove(spare, values, count * sizeof(double))
        values = spare
        for k in range(count, wanted):
            spare[k] = NAN
    for t in range(n_rows):
        for k in range(n_strips):
            rows[t].value[k] = values[k * length + t]
    return 0


cdef inline void seed(Extremes* extremes, Py_ssize_t k, Peak trough, Peak peak) noexcept nogil:
    extremes.low[k], extremes.low_index[k] = -trough.value, trough.index
    extremes.high[k], extremes.high_index[k] = peak.value, peak.index


cdef inline void take_in(
    const Extremes* before, Extremes* after, Py_ssize_t k, double value, Py_ssize_t index,
    bint is_earlier,
) noexcept nogil:
    """The earlier of equals wins."""
    cdef double low = before.low[k], high = before.high[k]
    cdef Py_ssize_t low_index = before.low_index[k], high_index = before.high_index[k]
    after.low[k], after.high[k] = smaller(value, low), larger(value, high)
    after.low_index[k] = pick(value <= low if is_earlier else value < low, index, low_index)
    after.high_index[k] = pick(value >= high if is_earlier else value > high, index, high_index)


cdef void scan_heads(Tile* tile, const Strips* strips, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t n_strips = strips.n_strips, length = strips.length, t, k
    cdef Extremes* heads = tile.heads
    for k in range(n_strips):
        seed(heads, k, Peak(-INFINITY, 0), Peak(-INFINITY, 0))
    for t in range(strips.n_lead + length):
        for k in range(n_strips):
            take_in(heads, heads + 1, k, tile.ends[t].value[k], start + k * length + t, False)
        heads += 1


cdef int clear_queue(PeakQueue* queue, Py_ssize_t n_peaks) except -1 nogil:
    queue.front = queue.back = queue.mask = 0
    while queue.mask < n_peaks:
        queue.mask = 2 * queue.mask + 1
    reserve(&queue.memory, (queue.mask + 1) * sizeof(Peak))
    return 0


cdef inline Peak advance_queue(PeakQueue* queue, Py_ssize_t start, Peak next) noexcept nogil:
    """The first maximum from sample `start` on, before the next strip's is added."""
    cdef Peak* ring = <Peak*>queue.memory.data
    cdef Peak first = Peak(-INFINITY, 0)
    if queue.front < queue.back:
        queue.front += ring[queue.front & queue.mask].index < start
    if queue.front < queue.back:
        first = ring[queue.front & queue.mask]
    while queue.front < queue.back and ring[(queue.back - 1) & queue.mask].value < next.value:
        queue.back -= 1
    ring[queue.back & queue.mask] = next
    queue.back += 1
    expect(queue.back - queue.front <= queue.mask + 1)
    return first


cdef void find_middles(
    WindowExtrema job, const Strips* strips, Py_ssize_t first, Tile* tile
) noexcept nogil:
    """A head that has covered a strip gives that strip's extremes, for the middles to come."""
    cdef const Extremes* whole = &tile.heads[strips.length]
    cdef Peak trough = Peak(-INFINITY, 0), peak = trough
    cdef Py_ssize_t start, k
    for k in range(strips.n_strips):
        if strips.n_middle:
            start = first + (k + 1) * strips.length
            trough = advance_queue(&job.queues[0], start, Peak(-whole.low[k], whole.low_index[k]))
            peak = advance_queue(&job.queues[1], start, Peak(whole.high[k], whole.high_index[k]))
        seed(&tile.middles, k, trough, peak)


cdef inline void mark_windows(
    WindowExtrema job, Contrast contrast, const Strips* strips, Py_ssize_t first, const Tile* tile,
    uint8_t* marks,
) noexcept nogil:
    """Scan the tails, and join each to its head. A window with nothing to offer offers index 0."""
    cdef Py_ssize_t[TILE_WINDOWS] minima, maxima
    cdef Py_ssize_t n_strips = strips.n_strips, length = strips.length, t, k, i
    cdef Py_ssize_t any_minimum = 0, any_maximum = 0
    cdef Extremes tail = tile.middles
    cdef const Extremes* head
    cdef const double* starts
    cdef const double* ends
    cdef double threshold = job.threshold, low, high, lesser, greater
    cdef int64_t is_minimum, is_maximum
    for t in range(length - 1, -1, -1):
        starts = tile.starts[t].value
        ends = tile.ends[strips.n_lead + t].value
        head = &tile.heads[strips.n_lead + t + 1]
        for k in range(n_strips):
            i = t * n_strips + k
            take_in(&tail, &tail, k, starts[k], first + k * length + t, True)
            low, high = smaller(head.low[k], tail.low[k]), larger(head.high[k], tail.high[k])
            lesser, greater = smaller(starts[k], ends[k]), larger(starts[k], ends[k])
            is_minimum = far_apart(contrast, threshold, low, lesser)
            is_maximum = far_apart(contrast, threshold, greater, high)
            if contrast == ABSOLUTE_RATIO:  # here the nearer end does not vouch for the other
                is_minimum &= far_apart(contrast, threshold, low, greater)
                is_maximum &= far_apart(contrast, threshold, lesser, high)
            minima[i] = pick(low < tail.low[k], head.low_index[k], tail.low_index[k])
            maxima[i] = pick(high > tail.high[k], head.high_index[k], tail.high_index[k])
            minima[i] &= -is_minimum
            maxima[i] &= -is_maximum
            any_minimum |= minima[i]
            any_maximum |= maxima[i]
    if any_minimum and job.kind & MINIMA:
        for i in range(length * n_strips):
            marks[minima[i]] = 1
    if any_maximum and job.kind & MAXIMA:
        for i in range(length * n_strips):
            marks[maxima[i]] = 1
