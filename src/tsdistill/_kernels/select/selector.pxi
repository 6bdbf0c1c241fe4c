# What all selectors share: the loop over a batch, and the list of the samples that they keep.
#
# A selector is handed one series at a time. It raises FloatingPointError on a value that is not
# finite; Python then names the value, or hands over the series again without its gaps.

from libc.stdlib cimport calloc

cdef enum:
    MARK_BLOCK = 128  # marks that are skipped at once if none is set,
    MARK_GROUP = 16   # and within a block


cdef inline int append_index(GrowingArray indices, Py_ssize_t index) except -1 nogil:
    (<int64_t*>indices.room_for(1))[0] = index
    indices.n += 1
    return 0


@cython.no_gc
cdef class Selector:
    """Lists the samples that it keeps, in order, in `kept`. An instance runs once."""

    cdef GrowingArray kept  # of indices into the batch
    cdef Py_ssize_t start   # the range of the batch that this run reports
    cdef Py_ssize_t stop
    cdef bint checks_x      # true of a selector that checks x in its own pass
    cdef Py_ssize_t work
    cdef GrowingArray positions  # of one series; set by a selector that cannot read ticks
    cdef bint takes_any_unit     # see `convert_ticks`

    cdef int begin(self, batch) except -1:
        return 0

    cdef int select(self, const Series* series) except -1 nogil:
        """Choose among the samples of one series, which is not empty."""
        return 0

    cdef int finish(self) except -1 nogil:
        """Do what `select` put off."""
        return 0

    cdef inline Py_ssize_t share_stop(self, const Series* series) noexcept nogil:
        return min(self.stop - series.origin, series.y.n)

    def run(self, batch, Py_ssize_t first=0, Py_ssize_t stop=1, share=None):
        """Return the indices kept of the series from `first` to before `stop`, which are in order.

        `share` is the range of one series' samples that this thread is to report.
        """
        cdef BatchView view = BatchView.__new__(BatchView, batch)
        cdef Series series
        cdef Py_ssize_t i
        self.kept = growing_array(intp)
        if first < stop:
            view.locate(stop - 1, &series)
            self.stop = series.origin + series.y.n
            view.locate(first, &series)
            self.start = series.origin
        if share is not None:
            self.start, self.stop = self.start + share[0], self.start + share[1]
        self.begin(batch)
        with nogil:
            for i in range(first, stop):
                if view.locate(i, &series):
                    self.prepare(&series)
                    self.select(&series)
                poll_interrupt(&self.work, 20)
            self.finish()
        return self.kept.release()

    cdef inline int prepare(self, Series* series) except -1 nogil:
        """Check the order of x, and turn ticks into positions."""
        cdef Py_ssize_t start = max(self.start - series.origin - 1, 0)
        cdef Samples x = part_of(series.x, start, self.share_stop(series))
        if x.dtype == INT64 and self.positions is not None:
            convert_ticks(series, self.takes_any_unit, self.positions, &self.work)
        elif not (x.data == NULL or series.is_sorted or self.checks_x):
            if find_step_back(&x, &self.work) >= 0:
                refuse_value()
        return 0


cdef inline Py_ssize_t count_marks(const uint8_t* marks, Py_ssize_t n) noexcept nogil:
    """Of up to MARK_BLOCK, in whole words. Sums of words and the product add up their bytes."""
    cdef uint64_t word, sums = 0
    cdef Py_ssize_t i
    for i in range(n // 8):
        memcpy(&word, marks + 8 * i, 8)
        sums += word
    return sums * 0x0101010101010101ULL >> 56


cdef class MarkingSelector(Selector):
    """Marks the samples that it keeps, in any order. The batch's pinned samples come marked."""

    cdef uint8_t* marks  # 0 or 1 for each sample from `start` to `stop`
    cdef bint has_pins

    def __dealloc__(self):
        free(self.marks)

    cdef int begin(self, batch) except -1:
        cdef View view
        cdef const int64_t* pins
        cdef Py_ssize_t i
        self.marks = <uint8_t*>calloc(self.stop - self.start + MARK_BLOCK, 1)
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
        return self.marks + (series.origin - self.start)

    cdef int finish(self) except -1 nogil:
        """List the marks. Each index is written, and counted only if it is marked."""
        cdef const uint8_t* marks = self.marks
        cdef Py_ssize_t n_blocks = (self.stop - self.start + MARK_BLOCK - 1) // MARK_BLOCK
        cdef Py_ssize_t count = 0, first, block, group, i
        for block in range(n_blocks):
            count += count_marks(marks + block * MARK_BLOCK, MARK_BLOCK)
        cdef int64_t* indices = <int64_t*>self.kept.room_for(count + 1)
        cdef int64_t origin = self.start
        self.kept.n = count
        for block in range(n_blocks):
            if count_marks(marks + block * MARK_BLOCK, MARK_BLOCK) == 0:
                continue
            for group in range(MARK_BLOCK // MARK_GROUP):
                first = block * MARK_BLOCK + group * MARK_GROUP
                if count_marks(marks + first, MARK_GROUP):
                    for i in range(MARK_GROUP):
                        indices[0] = origin + first + i
                        indices += marks[first + i]
            poll_interrupt(&self.work, MARK_BLOCK)
        return 0
