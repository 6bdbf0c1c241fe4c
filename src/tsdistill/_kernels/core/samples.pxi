# Reading arrays of any native real dtype and any stride as doubles, a block at a time.
#
# Kernels that read through here are written for doubles alone and still never copy their input:
# contiguous float64 is used where it lies, and all else is converted into a buffer in the cache.

from cpython.buffer cimport PyBUF_RECORDS, PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer

import sys

ctypedef fused stored:
    double
    float
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum Dtype:
    FLOAT64, FLOAT32, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64

cdef enum:
    BLOCK = 512  # samples that a streaming kernel reads at once

cdef char NATIVE_ORDER = b"<" if sys.byteorder == "little" else b">"
cdef double[BLOCK] RAMP = list(range(BLOCK))  # the positions within a block


cdef struct Samples:
    char* data
    Py_ssize_t n
    Py_ssize_t stride  # in bytes
    Dtype dtype


cdef Dtype dtype_of(const Py_buffer* buffer) except *:
    cdef char code = buffer.format[0]
    if code == NATIVE_ORDER or (code == b"=" and buffer.len == 0):  # "=" also means unaligned
        code = buffer.format[1]
    cdef int log_size = (buffer.itemsize > 1) + (buffer.itemsize > 2) + (buffer.itemsize > 4)
    if code in b"dg" and buffer.itemsize == sizeof(double):
        return FLOAT64
    if code == b"f":
        return FLOAT32
    if code in b"bhilq":
        return <Dtype>(INT8 + log_size)
    if code in b"?BHILQ":
        return <Dtype>(UINT8 + log_size)
    raise TypeError("kernels take aligned arrays of real numbers in native byte order")


@cython.final
cdef class View:
    """An array's buffer, kept open. Unlike a memoryview, one type serves every dtype."""

    cdef Py_buffer buffer
    cdef Dtype dtype

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)

    cdef Samples along(self, int axis) noexcept nogil:
        """The first line of samples along an axis."""
        return Samples(
            <char*>self.buffer.buf, self.buffer.shape[axis], self.buffer.strides[axis], self.dtype
        )

    cdef Samples line(self, Py_ssize_t outer, Py_ssize_t inner) noexcept nogil:
        """Of an array folded to (outer, time, inner), one line along time."""
        cdef Samples samples = self.along(1)
        expect(0 <= outer < self.buffer.shape[0] and 0 <= inner < self.buffer.shape[2])
        samples.data += outer * self.buffer.strides[0] + inner * self.buffer.strides[2]
        return samples

    cdef void* floats(self, Py_ssize_t n) except? NULL:
        """The memory of a vector of float32 or float64, as `dtype` says."""
        return self.contiguous(FLOAT32 if self.dtype == FLOAT32 else FLOAT64, n)

    cdef void* contiguous(self, Dtype dtype, Py_ssize_t n) except? NULL:
        """The memory of a vector, which must be just what the kernel takes it for."""
        cdef Samples samples = self.along(0)
        if self.dtype != dtype or samples.n != n or (
            n > 1 and samples.stride != self.buffer.itemsize
        ):
            raise ValueError("an array does not have the type, length or layout of its role")
        return samples.data


cdef View view_of(array, int ndim, bint writable=False):
    cdef View view = View.__new__(View)
    PyObject_GetBuffer(array, &view.buffer, PyBUF_RECORDS if writable else PyBUF_RECORDS_RO)
    if view.buffer.ndim != ndim:
        raise ValueError(f"the kernel takes {ndim} dimensions, not {view.buffer.ndim}")
    view.dtype = dtype_of(&view.buffer)
    return view


cdef inline Samples part_of(Samples samples, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    expect(0 <= start <= stop <= samples.n)
    if samples.data != NULL:
        samples.data += start * samples.stride
    samples.n = stop - start
    return samples


cdef inline void widen(
    const stored* source, Py_ssize_t stride, Py_ssize_t count, double* target
) noexcept nogil:
    cdef Py_ssize_t i
    if stride == sizeof(stored):
        for i in range(count):
            if stored is int64_t or stored is uint64_t:
                target[i] = cast_64_bits(<uint64_t>source[i], stored is int64_t)
            else:
                target[i] = <double>source[i]
    elif stride == 2 * sizeof(stored):  # a column of pairs, the commonest view
        for i in range(count):
            target[i] = <double>source[2 * i]
    else:
        for i in range(count):
            target[i] = <double>(<const stored*>(<const char*>source + i * stride))[0]


cdef void copy_samples(
    const Samples* samples, Py_ssize_t start, Py_ssize_t count, double* target
) noexcept nogil:
    cdef Py_ssize_t stride = samples.stride
    cdef const char* source = samples.data + start * stride
    expect(0 <= start and 0 <= count <= samples.n - start)
    if samples.dtype == FLOAT64:
        widen(<const double*>source, stride, count, target)
    elif samples.dtype == FLOAT32:
        widen(<const float*>source, stride, count, target)
    elif samples.dtype == INT8:
        widen(<const int8_t*>source, stride, count, target)
    elif samples.dtype == INT16:
        widen(<const int16_t*>source, stride, count, target)
    elif samples.dtype == INT32:
        widen(<const int32_t*>source, stride, count, target)
    elif samples.dtype == INT64:
        widen(<const int64_t*>source, stride, count, target)
    elif samples.dtype == UINT8:
        widen(<const uint8_t*>source, stride, count, target)
    elif samples.dtype == UINT16:
        widen(<const uint16_t*>source, stride, count, target)
    elif samples.dtype == UINT32:
        widen(<const uint32_t*>source, stride, count, target)
    else:
        widen(<const uint64_t*>source, stride, count, target)


cdef inline bint is_plain(const Samples* samples) noexcept nogil:
    return samples.dtype == FLOAT64 and samples.stride == sizeof(double)


cdef inline bint is_plain_single(const Samples* samples) noexcept nogil:
    return samples.dtype == FLOAT32 and samples.stride == sizeof(float)


cdef inline const double* read(
    const Samples* samples, Py_ssize_t start, Py_ssize_t count, double* spare
) noexcept nogil:
    """`count` samples as doubles: in place if they are such, and otherwise in `spare`."""
    if is_plain(samples):
        expect(0 <= start and 0 <= count <= samples.n - start)
        return <const double*>samples.data + start
    copy_samples(samples, start, count, spare)
    return spare


cdef inline double sample_at(const Samples* samples, Py_ssize_t index) noexcept nogil:
    cdef double spare
    return read(samples, index, 1, &spare)[0]
