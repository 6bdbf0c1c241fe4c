# What all selectors share: the loop over a batch, the range of a window and a priority queue.
#
# A selector marks the samples that it keeps in an array of zeros. It raises FloatingPointError
# on a value that is not finite or an x that falls, and leaves it to Python to say where.

cdef struct Series:
    Samples y                # of a polyline, the first column
    Samples x                # x.data is NULL where positions count samples
    Py_ssize_t n_columns     # 1 unless it is a polyline
    Py_ssize_t column_stride
    Py_ssize_t origin        # where it starts in the batch


cdef class Selector:
    cdef uint8_t* keep  # of the whole batch
    cdef Py_ssize_t n_samples
    cdef Py_ssize_t work

    cdef int select(self, const Series* series) except -1 nogil:
        """Mark one series, which is not empty."""
        return 0

    cdef int finish(self) except -1 nogil:
        """Make the marks that `select` put off."""
        return 0

    cdef int hold_marks(self, View marks) except -1:
        self.keep = <uint8_t*>marks.contiguous(UINT8, self.n_samples)
        return 0

    def run(self, y, x, offsets, marks):
        """y is a series, or the (n, d) points of a polyline."""
        cdef int ndim = 2 if y.ndim == 2 else 1
        cdef View y_view = view_of(y, ndim), marks_view = view_of(marks, 1, True), x_view
        cdef Samples all_y = y_view.along(0), all_x = Samples(NULL, all_y.n, 0, FLOAT64)
        cdef Offsets batch = Offsets(offsets, all_y.n)
        cdef Series series = Series(all_y, all_x, 1, 0, 0)
        cdef Py_ssize_t start, stop, i
        self.n_samples = all_y.n
        self.hold_marks(marks_view)
        if ndim == 2:
            series.n_columns = y_view.buffer.shape[1]
            series.column_stride = y_view.buffer.strides[1]
        if x is not None:
            x_view = view_of(x, 1)
            all_x = x_view.along(0)
        if series.n_columns < ndim or all_x.n != all_y.n:
            raise ValueError("the coordinates do not match")
        with nogil:
            for i in range(batch.n_series):
                if batch.locate(i, &start, &stop):
                    series.origin = start
                    series.y = part_of(all_y, start, stop)
                    if all_x.data != NULL:
                        series.x = part_of(all_x, start, stop)
                        if find_step_back(&series.x, &self.work) >= 0:
                            refuse_value()
                    self.select(&series)
                poll_interrupt(&self.work, 20)
            self.finish()
