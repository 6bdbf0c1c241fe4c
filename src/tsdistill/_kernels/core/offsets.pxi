# Series laid end to end.

@cython.final
cdef class Offsets:
    """The series that offsets cut from n samples; None stands for one that spans them all."""

    cdef View view
    cdef const int64_t* offsets
    cdef Py_ssize_t n_series
    cdef Py_ssize_t n

    def __cinit__(self, offsets, Py_ssize_t n):
        self.n, self.n_series = n, 1
        if offsets is not None:
            self.view = view_of(offsets, 1)
            self.n_series = self.view.buffer.shape[0] - 1
            self.offsets = <const int64_t*>self.view.contiguous(INT64, self.n_series + 1)

    cdef int locate(self, Py_ssize_t i, Py_ssize_t* start, Py_ssize_t* stop) except -1 nogil:
        """Find series i, and return whether it has any samples."""
        start[0] = self.offsets[i] if self.offsets != NULL else 0
        stop[0] = self.offsets[i + 1] if self.offsets != NULL else self.n
        if not 0 <= start[0] <= stop[0] <= self.n:
            raise ValueError("offsets lie outside the array")
        return start[0] < stop[0]
