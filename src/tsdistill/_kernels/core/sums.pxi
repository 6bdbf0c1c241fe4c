# What the kernels that sum along an axis share.
#
# A sum is kept in LANES parts until the end. That lets a compiler vectorise it without reordering
# it, so every instruction set gives the same bits. Tile repeat the order of a single line.

cdef enum:
    LANES = 8
    TILE = 512  # columns summed side by side
    FEWEST_COLUMNS = 4  # fewer are quicker taken one by one


cdef inline double fold_lanes(const double* lanes, Py_ssize_t step) noexcept nogil:
    return ((lanes[0] + lanes[4 * step]) + (lanes[2 * step] + lanes[6 * step])) + (
        (lanes[step] + lanes[5 * step]) + (lanes[3 * step] + lanes[7 * step])
    )


cdef struct Tile:
    # A tile of columns, whose row t is `row` moved on by t strides.
    Samples row
    Py_ssize_t stride
    Py_ssize_t n_rows


cdef inline Tile tile_of(View view, Py_ssize_t outer, Py_ssize_t inner) noexcept nogil:
    """Of an array folded to (outer, time, inner), up to TILE columns from `inner` on."""
    cdef Samples line = view.line(outer, inner), row = view.along(2)
    row.data, row.n = line.data, min(TILE, row.n - inner)
    return Tile(row, line.stride, line.n)


cdef inline const double* read_row(
    const Tile* columns, Py_ssize_t t, double* spare
) noexcept nogil:
    cdef Samples row = columns.row
    expect(0 <= t < columns.n_rows)
    row.data += t * columns.stride
    return read(&row, 0, row.n, spare)
