# What `reconstruct` and `restore` share, besides `draw_link`, which writes the lines of both.
# They differ in how they find each link's run of positions: by index, or by search.

cpdef enum Interpolation:
    LINEAR, PREVIOUS


cdef int require_usable(const Samples* y, bint allows_nan) except -1 nogil:
    cdef bint is_float = y.dtype == FLOAT64 or y.dtype == FLOAT32
    return refuse_value() if is_float and find_outside(y, LARGEST, allows_nan) >= 0 else 0
