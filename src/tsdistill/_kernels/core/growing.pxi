# Results whose length is not known beforehand.

from cpython.buffer cimport PyBUF_WRITABLE

import numpy

cdef object empty = numpy.empty
cdef object intp = numpy.dtype(numpy.intp)
cdef object float64 = numpy.dtype(numpy.float64)


@cython.final
@cython.no_gc
cdef class GrowingArray:
    """A NumPy vector that a kernel appends to. It writes after `room_for`, then adds to `n`."""

    cdef object dtype
    cdef object array
    cdef char* data  # of the array, which nothing else can reach until `release`
    cdef Py_ssize_t itemsize
    cdef Py_ssize_t n
    cdef Py_ssize_t capacity

    cdef inline void* room_for(self, Py_ssize_t count) except NULL nogil:
        """The place after the last item, with room for `count` more."""
        if self.n + count > self.capacity or self.data == NULL:
            with gil:
                self.move(max(self.n + count, 2 * self.capacity))
        return self.data + self.n * self.itemsize

    cdef int move(self, Py_ssize_t capacity) except -1:
        cdef Py_buffer buffer
        array = empty(capacity, self.dtype)
        PyObject_GetBuffer(array, &buffer, PyBUF_WRITABLE)
        if self.n:
            memcpy(buffer.buf, self.data, self.n * self.itemsize)
        self.array, self.capacity = array, capacity
        self.data, self.itemsize = <char*>buffer.buf, buffer.itemsize
        PyBuffer_Release(&buffer)
        return 0

    cdef object release(self):
        """Hand over the items, and start again with none."""
        if self.data == NULL:
            self.move(0)
        array, self.array, self.data = self.array, None, NULL
        if self.n < self.capacity:
            array.resize(self.n, refcheck=False)
        self.n = self.capacity = 0
        return array


cdef GrowingArray growing_array(dtype):
    cdef GrowingArray array = GrowingArray.__new__(GrowingArray)
    array.dtype = dtype
    return array
