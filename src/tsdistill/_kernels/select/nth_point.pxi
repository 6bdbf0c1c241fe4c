# Every n-th sample, or a number of samples evenly spread.

from numpy import empty, intp


@cython.final
cdef class NthPoint(Selector):
    cdef Py_ssize_t step      # 0 if there is a budget
    cdef Py_ssize_t n_points

    def __cinit__(self, Py_ssize_t step, Py_ssize_t n_points):
        if step < 1 and n_points < 2:
            raise ValueError("no step and no budget")
        self.step, self.n_points = step, n_points

    cdef Py_ssize_t count_kept(self, Py_ssize_t n) noexcept nogil:
        if self.step > 0 and n > 1:
            return (n - 2) // self.step + 2
        return min(max(self.n_points, 1), n)

    cdef inline int spread(self, const Samples* y, uint8_t* keep, int64_t* indices) except -1 nogil:
        """Mark the samples in `keep`, or if that is NULL, list them in `indices`."""
        cdef Py_ssize_t last = y.n - 1, n_gaps = self.count_kept(y.n) - 1, index = 0, k
        # With a budget, sample k is k * last / n_gaps to the nearest whole. No product overflows.
        cdef Py_ssize_t stride = min(self.step, last), extra = 0, fraction = n_gaps // 2, carries
        cdef Py_ssize_t work = 0
        if self.step < 1 and n_gaps:
            stride, extra = last // n_gaps, last % n_gaps
        require_all_finite(y)
        if keep == NULL and extra == 0 and n_gaps < WORK_BETWEEN_POLLS:  # a loop that vectorises
            for k in range(n_gaps):
                indices[k] = k * stride
            indices[n_gaps] = last
            return 0
        for k in range(n_gaps + 1):
            if keep != NULL:
                keep[min(index, last)] = 1
            else:
                indices[k] = min(index, last)
            carries = fraction >= n_gaps - extra
            fraction += extra - (n_gaps & -carries)
            index += stride + carries
            if k & 0xFFFFF == 0xFFFFF:
                poll_interrupt(&work, 1 << 22)
        return 0

    cdef int select(self, const Series* series) except -1 nogil:
        self.spread(&series.y, self.keep + series.origin, NULL)
        return poll_interrupt(&self.work, series.y.n)

    def indices(self, y):
        """Of one series. Marks would cost more than the whole selection does."""
        cdef View view = view_of(y, 1)
        cdef Samples samples = view.along(0)
        result = empty(self.count_kept(samples.n), intp)
        cdef View target = view_of(result, 1, True)
        cdef int64_t* indices = <int64_t*>target.contiguous(INT64, self.count_kept(samples.n))
        if samples.n:
            with nogil:
                self.spread(&samples, NULL, indices)
        return result
