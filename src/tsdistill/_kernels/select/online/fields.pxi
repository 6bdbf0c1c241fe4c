# Copying between the fields of structs and arrays, for results and checkpoints.

cdef object gather_field(const void* first, size_t stride, Py_ssize_t n, dtype):
    """One field of n structs, as an array."""
    array = empty(n, dtype)
    cdef View view = view_of(array, 1, True)
    cdef Py_ssize_t size = view.buffer.itemsize, i
    cdef char* target = <char*>view.buffer.buf
    for i in range(n):
        if size == 8:  # a constant size spares the call
            memcpy(target + 8 * i, <const char*>first + i * stride, 8)
        else:
            memcpy(target + size * i, <const char*>first + i * stride, size)
    return array


cdef int scatter_field(array, void* first, size_t stride, Py_ssize_t n) except -1:
    cdef View view = view_of(array, 1)
    cdef const char* source = <const char*>view.contiguous(view.dtype, n)
    cdef Py_ssize_t size = view.buffer.itemsize, i
    for i in range(n):
        memcpy(<char*>first + i * stride, source + size * i, size)
    return 0


cdef dict saved_fields(Stream* first):
    """By its name in a checkpoint, each field's address in the first stream, and its dtype."""
    cdef Progress* progress = &first.progress
    return {
        "series": (<size_t>&first.number, "i4"),
        "first_x": (<size_t>&first.origin, "i8"),
        "latest_x": (<size_t>&progress.latest, "i8"),
        "in_gap": (<size_t>&progress.in_gap, "?"),
        "n_held": (<size_t>&progress.n_held, "i4"),
        "anchor": (<size_t>&progress.search.anchor, "i8"),
        "anchor_position": (<size_t>&progress.search.x0, "f8"),
        "position_scale": (<size_t>&progress.search.scale, "f8"),
        "is_level": (<size_t>&progress.search.is_level, "?"),
        "anchor_y": (<size_t>&progress.cone.y0, "f8"),
        "anchor_residual": (<size_t>&progress.cone.residual0, "f8"),
        "least_slope": (<size_t>&progress.cone.low, "f8"),
        "greatest_slope": (<size_t>&progress.cone.high, "f8"),
    }
