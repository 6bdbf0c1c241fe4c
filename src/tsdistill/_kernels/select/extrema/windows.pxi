# Important extrema of a sliding window, in O(n) for any width.

cdef struct Peak:
    double value  # negated for a minimum
    Py_ssize_t index


cdef struct PeakQueue:
    # A ring of the peaks that may yet be a window's first maximum. Their values never rise.
    Scratch memory
    Py_ssize_t mask
    Py_ssize_t front
    Py_ssize_t back


cdef int clear_queue(PeakQueue* queue, Py_ssize_t n_peaks) except -1 nogil:
    """Make room for more than n_peaks."""
    queue.front = queue.back = queue.mask = 0
    while queue.mask < n_peaks:
        queue.mask = 2 * queue.mask + 1
    reserve(&queue.memory, (queue.mask + 1) * sizeof(Peak))
    return 0


cdef inline Peak front_of(const PeakQueue* queue) noexcept nogil:
    expect(queue.front < queue.back)
    return (<const Peak*>queue.memory.data)[queue.front & queue.mask]


cdef inline void enqueue_peak(PeakQueue* queue, Peak peak) noexcept nogil:
    cdef Peak* ring = <Peak*>queue.memory.data
    cdef Py_ssize_t back = queue.back
    while queue.front < back and ring[(back - 1) & queue.mask].value < peak.value:
        back -= 1
    expect(back - queue.front <= queue.mask)
    ring[back & queue.mask] = peak
    queue.back = back + 1


cdef inline bint clears_ends(
    Contrast contrast, double threshold, bint is_maximum, double extreme, double first, double last
) noexcept nogil:
    """Whether an extreme is far apart from both ends of its window. Never if the last is NaN."""
    cdef double lesser = smaller(first, last), greater = larger(first, last)
    # The nearer end decides for the other, except under ABSOLUTE_RATIO.
    cdef bint nearer_decides = contrast != ABSOLUTE_RATIO
    if is_maximum:
        return far_apart(contrast, threshold, greater, extreme) & (
            nearer_decides | far_apart(contrast, threshold, lesser, extreme)
        )
    return far_apart(contrast, threshold, extreme, lesser) & (
        nearer_decides | far_apart(contrast, threshold, extreme, greater)
    )


@cython.final
cdef class WindowExtrema(MarkingSelector):
    """The search of every window of `width` samples for its first minimum and maximum.

    `run` returns those that are `threshold` apart from both ends of a window, by `contrast`.
    """

    cdef Contrast contrast
    cdef Extremum kind
    cdef double threshold
    cdef Py_ssize_t width
    cdef Scratch table
    cdef PeakQueue[2] queues  # of minima, then of maxima

    def __cinit__(self, Contrast contrast, double threshold, Py_ssize_t width, Extremum kind):
        if width < 2:
            raise ValueError("the window is too narrow")
        self.contrast, self.threshold, self.width, self.kind = contrast, threshold, width, kind

    def __dealloc__(self):
        free(self.table.data)
        free(self.queues[0].memory.data)
        free(self.queues[1].memory.data)

    cdef int select(self, const Series* series) except -1 nogil:
        cdef uint8_t* marks = self.marks_of(series)
        if series.y.n < self.width:
            require_all_finite(&series.y)
        else:
            mark_window_extrema(self, &series.y, marks)
        marks[0] = marks[series.y.n - 1] = self.kind == BOTH
        return 0
