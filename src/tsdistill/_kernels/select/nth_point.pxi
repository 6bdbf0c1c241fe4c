# Every n-th sample, or a number of samples evenly spread.

cdef enum:
    INDICES_PER_POLL = 1 << 20


@cython.final
cdef class NthPoint(Selector):
    """Decimation: keeps every `step`-th sample and the last, or with a step of 0, the budget."""

    cdef Py_ssize_t step

    def __cinit__(self, Py_ssize_t step):
        self.step = step

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t last = series.y.n - 1, index = series.origin, done = 0, stop, k
        cdef Py_ssize_t n_steps = min(max(series.n_points - 1, 1), last)
        cdef Py_ssize_t stride = min(self.step, last), extra = 0, fraction = n_steps // 2, carries
        # With a budget, sample k is k * last / n_steps to the nearest whole. No product overflows.
        if last and self.step > 0:
            n_steps = (last - 1) // self.step + 1
        elif last:
            stride, extra = last // n_steps, last % n_steps
        require_all_finite(&series.y)
        cdef int64_t* indices = <int64_t*>self.kept.room_for(n_steps + 1)
        while done < n_steps:
            stop = min(done + INDICES_PER_POLL, n_steps)
            if extra == 0:  # a loop that vectorises
                for k in range(done, stop):
                    indices[k] = index + k * stride
            else:
                for k in range(done, stop):
                    indices[k] = index
                    carries = fraction >= n_steps - extra
                    fraction += extra - (n_steps & -carries)
                    index += stride + carries
            poll_interrupt(&self.work, stop - done)
            done = stop
        indices[n_steps] = series.origin + last
        self.kept.n += n_steps + 1
        return poll_interrupt(&self.work, series.y.n)
