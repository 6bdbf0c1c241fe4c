# The extrema of sliding windows, from the turns of the series.
#
# A maximum that stands above both ends of its window is a turn: the series rises to it, and falls
# after any plateau. So a monotonic queue of the turns alone gives each the range of windows in
# which it is the first maximum, and only those windows' ends remain to be tested.

cdef enum:
    SAMPLES_PER_TURN = 10  # with fewer, strips are the quicker
    SPARE_TURNS = 6


cdef int mark_by_turns(WindowExtrema selector, const Samples* y, uint8_t* marks) except -1 nogil:
    """Return whether it got through. What it has marked is right in either case."""
    cdef double[BLOCK] spare
    cdef const double* values
    cdef Py_ssize_t[2] n_settled  # windows whose minimum, and whose maximum, has been dealt with
    cdef Py_ssize_t start = 0, peak_index = 0, n_turns = 0, count, i
    cdef double sign = 1, peak = -INFINITY, value
    cdef bint is_maximum
    cdef PeakQueue* queue
    for i in range(2):
        n_settled[i] = 0
        clear_queue(&selector.queues[i], selector.width // 64 + 63)
    while start < y.n:
        count = min(BLOCK, y.n - start)
        values = read(y, start, count, spare)
        require_finite(values, count)
        for i in range(count):
            value = values[i] * sign  # a run down is followed as a run up of -y
            if value >= peak:
                peak_index = max(peak_index, (start + i) * (value > peak))
                peak = value
                continue
            is_maximum, n_turns = sign > 0, n_turns + 1
            queue = &selector.queues[is_maximum]
            if (n_turns - SPARE_TURNS) * SAMPLES_PER_TURN > start + i:
                return False
            if (selector.kind >> is_maximum) & 1:
                settle_windows(
                    selector, y, is_maximum, n_settled, peak_index - selector.width + 2, marks
                )
                if queue.back - queue.front > queue.mask:
                    return False
                enqueue_peak(queue, Peak(peak, peak_index))
            sign, peak, peak_index = -sign, -value, start + i
        start += count
        poll_interrupt(&selector.work, count)
    for i in range(2):
        settle_windows(selector, y, i, n_settled, y.n - selector.width + 1, marks)
    return True


cdef int settle_windows(
    WindowExtrema selector, const Samples* y, bint is_maximum, Py_ssize_t* n_settled,
    Py_ssize_t stop, uint8_t* marks,
) except -1 nogil:
    """Go on to the window that starts at `stop`. No turn that is not queued lies inside them."""
    cdef PeakQueue* queue = &selector.queues[is_maximum]
    cdef Py_ssize_t first = n_settled[is_maximum], count
    cdef Peak peak
    while first < stop and queue.front < queue.back:
        peak = front_of(queue)
        count = min(stop, peak.index) - first
        if not marks[peak.index]:
            count = min(count, SCAN_BLOCK)
            marks[peak.index] = clears_some_ends(selector, y, is_maximum, peak.value, first, count)
            poll_interrupt(&selector.work, count)
        first += count
        queue.front += first == peak.index
    n_settled[is_maximum] = max(first, stop)
    return 0


cdef inline bint clears_some_ends(
    WindowExtrema selector, const Samples* y, bint is_maximum, double peak, Py_ssize_t first,
    Py_ssize_t count,
) noexcept nogil:
    cdef double[2 * SCAN_BLOCK] spare
    cdef const double* firsts = read(y, first, count, spare)
    cdef const double* lasts = read(y, first + selector.width - 1, count, spare + SCAN_BLOCK)
    cdef double threshold = selector.threshold
    if selector.contrast == DELTA:  # each constant gets a loop of its own from the compiler
        return count_clear_ends(DELTA, threshold, is_maximum, peak, firsts, lasts, count) > 0
    if selector.contrast == RATIO:
        return count_clear_ends(RATIO, threshold, is_maximum, peak, firsts, lasts, count) > 0
    return count_clear_ends(ABSOLUTE_RATIO, threshold, is_maximum, peak, firsts, lasts, count) > 0


cdef inline int64_t count_clear_ends(
    Contrast contrast, double threshold, bint is_maximum, double peak, const double* firsts,
    const double* lasts, Py_ssize_t count,
) noexcept nogil:
    cdef int64_t n_clear = 0
    cdef Py_ssize_t i
    if is_maximum:
        for i in range(count):
            n_clear += clears_ends(contrast, threshold, True, peak, firsts[i], lasts[i])
    else:
        for i in range(count):
            n_clear += clears_ends(contrast, threshold, False, -peak, firsts[i], lasts[i])
    return n_clear
