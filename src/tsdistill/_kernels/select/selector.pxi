# What all selectors share: the loop over a batch, and the list of the samples that they keep.
#
# A selector is handed one series at a time. It raises FloatingPointError on a value that is not
# finite; Python then names the value, or hands over the series again without its gaps.

from libc.stdlib cimport calloc


@cython.no_gc
cdef class Selector:
    """Lists the samples that it keeps, in order, in `kept`. An instance runs once."""

    cdef GrowingArray kept  # of indices into the batch
    cdef Py_ssize_t start   # the range of the batch that this run reports
    cdef Py_ssize_t stop
    cdef bint checks_x      # true of a selector that checks x in its own pass
    cdef Py_ssize_t work
    cdef GrowingArray positions  # of one series; None unless ticks must be converted

    cdef int begin(self, batch) except -1:
        return 0

    cdef int select(self, const Series* series) except -1 nogil:
        """Choose among the samples of one series, which is not empty."""
        return 0

    cdef int finish(self) except -1 nogil:
        """Do what `select` put off."""
        return 0

    cdef inline int keep(self, Py_ssize_t index) except -1 nogil:
        (<int64_t*>self.kept.room_for(1))[0] = index
        self.kept.n += 1
        return 0

    def run(self, batch, Py_ssize_t first, Py_ssize_t stop, share=None):
        """Return the indices kept of the series from `first` to before `stop`.

        `share` is the range of one series' samples that this thread is to report.
        """
        cdef BatchView view = BatchView.__new__(BatchView, batch)
        cdef Series series
        cdef bint is_shared = share is not None
        cdef Py_ssize_t i
        self.kept = growing_array(intp)
        if first < stop:
            view.locate(stop - 1, &series)
            self.stop = series.origin + series.y.n
            view.locate(first, &series)
            self.start = series.origin
        if is_shared:
            self.start, self.stop = self.start + share[0], self.start + share[1]
        self.begin(batch)
        if view.whole.x.dtype == INT64 and not batch.reads_ticks:
            self.positions = growing_array(float64)
        with nogil:
            for i in range(first, stop):
                if view.locate(i, &series):
                    if is_shared:
                        series.share_start = self.start - series.origin
                        series.share_stop = self.stop - series.origin
                    self.prepare(&series)
                    self.select(&series)
                poll_interrupt(&self.work, 20)
            self.finish()
        return self.kept.release()

    cdef inline int prepare(self, Series* series) except -1 nogil:
        """Check the order of x, and turn ticks into positions."""
        if not (
            0 <= series.share_start <= series.share_stop <= series.y.n
            and self.start <= series.origin + series.share_start
            and series.origin + series.share_stop <= self.stop
        ):
            raise ValueError("the series are out of order")
        cdef Samples x = part_of(series.x, max(series.share_start - 1, 0), series.share_stop)
        if self.positions is not None:
            convert_ticks(series, <double*>self.positions.room_for(series.x.n), &self.work)
        elif not (x.data == NULL or series.is_sorted or self.checks_x):
            if find_step_back(&x, &self.work) >= 0:
                refuse_value()
        return 0


cdef class MarkingSelector(Selector):
    """Marks the samples that it keeps, in any order. The batch's pinned samples come marked."""

    cdef uint8_t* marks  # one for each sample from `start` to `stop`
    cdef bint has_pins

    def __dealloc__(self):
        free(self.marks)

    cdef int begin(self, batch) except -1:
        cdef View view
        cdef const int64_t* pins
        cdef Py_ssize_t i
        self.marks = <uint8_t*>calloc(max(self.stop - self.start, 1), 1)
        if self.marks == NULL:
            raise MemoryError(f"cannot allocate {self.stop - self.start} bytes of working memory")
        self.has_pins = batch.pinned is not None
        if self.has_pins:
            view = view_of(batch.pinned, 1)
            pins = <const int64_t*>view.contiguous(INT64, view.buffer.shape[0])
            for i in range(view.buffer.shape[0]):
                if self.start <= pins[i] < self.stop:
                    self.marks[pins[i] - self.start] = 1
        return 0

    cdef inline uint8_t* marks_of(self, const Series* series) noexcept nogil:
        """The mark of the first sample of the series' share."""
        return self.marks + (series.origin + series.share_start - self.start)

    cdef int finish(self) except -1 nogil:
        cdef Py_ssize_t n = self.stop - self.start, n_marked = count_marks(self.marks, n)
        list_marks(self.marks, n, self.start, <int64_t*>self.kept.room_for(n_marked), n_marked)
        self.kept.n = n_marked
        return 0
