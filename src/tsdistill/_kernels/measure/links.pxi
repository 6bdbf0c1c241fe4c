# Drawing the link between two kept samples, which is all that `reconstruct` and `restore` write.
# They differ in how they find each link's run of positions: by index, or by search.

cpdef enum Interpolation:
    LINEAR, PREVIOUS

cdef enum:
    STROKE = 8  # positions drawn at once


cdef inline void draw_link(
    double y0, double y1, abscissa x0, abscissa x1, const abscissa* at, Py_ssize_t count,
    Py_ssize_t room, real* out,
) noexcept nogil:
    """The heights at `count` positions, of the `room` that `at` and `out` hold.

    Strokes of one length spare short links a branch. The next link covers the excess.
    """
    cdef abscissa[STROKE] stroke  # a copy, which the compiler knows that `out` cannot overlap
    cdef Py_ssize_t done = 0, i
    expect(0 <= count <= room)
    if count + STROKE > room:
        draw_line(y0, y1, x0, x1, at, <int>count, out)
        return
    while done < count:
        for i in range(STROKE):
            stroke[i] = at[done + i]
        draw_line(y0, y1, x0, x1, &stroke[0], STROKE, out + done)
        done += STROKE


cdef int require_usable(const Samples* y, bint allows_nan) except -1 nogil:
    cdef bint is_float = y.dtype == FLOAT64 or y.dtype == FLOAT32
    return refuse_value() if is_float and find_outside(y, LARGEST, allows_nan) >= 0 else 0
