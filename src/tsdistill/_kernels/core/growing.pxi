# Results whose length is not known beforehand.

from numpy import empty, intp


@cython.final
cdef class GrowingArray:
    """A NumPy vector that a kernel appends to. It writes after `room_for`, then adds to `n`."""

    cdef object dtype
    cdef object array
    cdef View view
    cdef Py_ssize_t n
    cdef Py_ssize_t capacity

    cdef inline void* room_for(self, Py_ssize_t count) except NULL nogil:
        """The place after the last item, with room for `count` more."""
        if self.n + count > self.capacity or self.view is None:
            with gil:
                self.move(max(self.n + count, 2 * self.capacity))
        return <char*>self.view.buffer.buf + self.n * self.view.buffer.itemsize

    cdef int move(self, Py_ssize_t capacity) except -1:
        array = empty(capacity, self.dtype)
        cdef View view = view_of(array, 1, True)
        if self.n:
            memcpy(view.buffer.buf, self.view.buffer.buf, self.n * view.buffer.itemsize)
        self.array, self.view, self.capacity = array, view, capacity
        return 0

    cdef object release(self):
        if self.view is None:
            self.move(0)
        self.view = None
        if self.n < self.capacity:
            self.array.resize(self.n, refcheck=False)
        return self.array


cdef GrowingArray growing_array(dtype):
    cdef GrowingArray array = GrowingArray.__new__(GrowingArray)
    array.dtype = dtype
    return array
