# The farthest point of a path that keeps coming back, by branch and bound over a k-d tree.
#
# Boxes group points by their order, so on such a path each box spans the whole figure. Cells group
# them by place, and a search looks only at the figure's far edge. Cuts fall between unequal
# coordinates, so that repeated points end up in a cell of their own, whose bound is exact. Every
# third cut is by order instead, which parts the points of a chord from those before and after it,
# and limits the depth. A cell is cut when a search first enters it.

cdef enum:
    SMALL_CELL = 16  # points, which are measured one by one
    CUT_CYCLE = 3    # cuts, of which the last is by order


cdef struct Cell:
    Py_ssize_t start     # its points are order[start:stop], which rise until it is cut
    Py_ssize_t stop
    Py_ssize_t earliest  # of those points
    Py_ssize_t latest
    Py_ssize_t children  # the first of two neighbours, or 0 until it is cut


cdef struct Cells:
    Scratch order    # the numbers of the curve's points, and as much room again for sorting them
    Scratch cells
    Scratch sides    # for each cell: its lows along every axis, then its highs
    Py_ssize_t n_cells  # 0 until they are needed for the present curve


cdef void free_cells(Cells* cells) noexcept nogil:
    free(cells.order.data)
    free(cells.cells.data)
    free(cells.sides.data)


cdef inline double* lows_of_cell(
    const Cells* cells, const Curve* curve, Py_ssize_t number
) noexcept nogil:
    return <double*>cells.sides.data + 2 * number * curve.geometry.n_axes


cdef inline const double* coordinates_along(const Curve* curve, Py_ssize_t axis) noexcept nogil:
    cdef Samples samples = axis_of(curve, axis)
    expect(is_plain(&samples))
    return <const double*>samples.data


cdef int add_cell(
    Cells* cells, const ChordSearch* search, Py_ssize_t start, Py_ssize_t stop
) except -1 nogil:
    cdef const Curve* curve = search.curve
    cdef const Py_ssize_t* order = <const Py_ssize_t*>cells.order.data
    cdef Py_ssize_t n_axes = curve.geometry.n_axes, room = cells.cells.n_bytes // sizeof(Cell)
    cdef Py_ssize_t axis, i
    cdef const double* values
    cdef double low, high
    expect(0 <= start < stop <= curve.n)
    if cells.n_cells == room:
        room = 2 * room + 64
        reserve(&cells.cells, room * sizeof(Cell))
    reserve(&cells.sides, 2 * room * n_axes * sizeof(double))
    (<Cell*>cells.cells.data)[cells.n_cells] = Cell(start, stop, order[start], order[stop - 1], 0)
    cdef double* lows = lows_of_cell(cells, curve, cells.n_cells)
    for axis in range(curve.first_value_axis, n_axes):
        values, low, high = coordinates_along(curve, axis), INFINITY, -INFINITY
        for i in range(start, stop):
            low, high = smaller(low, values[order[i]]), larger(high, values[order[i]])
        lows[axis], lows[n_axes + axis] = low, high
        poll_interrupt(search.work, 2 * (stop - start))
    cells.n_cells += 1
    return 0


cdef int cut_cell(
    Cells* cells, const ChordSearch* search, Py_ssize_t number, int depth
) except -1 nogil:
    """Across the middle of its widest side, or by order."""
    cdef const Curve* curve = search.curve
    cdef Cell cell = (<Cell*>cells.cells.data)[number]
    cdef const double* lows = lows_of_cell(cells, curve, number)
    cdef const double* highs = lows + curve.geometry.n_axes
    cdef Py_ssize_t middle = (cell.start + cell.stop) // 2, axis
    cdef Py_ssize_t widest = curve.first_value_axis
    for axis in range(widest + 1, curve.geometry.n_axes):
        if highs[axis] - lows[axis] > highs[widest] - lows[widest]:
            widest = axis
    cdef double border = (lows[widest] + highs[widest]) / 2
    if depth % CUT_CYCLE < CUT_CYCLE - 1 and lows[widest] < highs[widest]:
        middle = part_points(
            <Py_ssize_t*>cells.order.data, cell, curve.n, coordinates_along(curve, widest),
            border if border < highs[widest] else lows[widest],
        )
    (<Cell*>cells.cells.data)[number].children = cells.n_cells
    add_cell(cells, search, cell.start, middle)
    return add_cell(cells, search, middle, cell.stop)


cdef Py_ssize_t part_points(
    Py_ssize_t* order, Cell cell, Py_ssize_t n, const double* values, double border
) noexcept nogil:
    """Move the points beyond the border to the back, keeping their order. Return the first."""
    cdef Py_ssize_t* beyond = order + n
    cdef Py_ssize_t middle = cell.start, n_beyond = 0, point, i
    for i in range(cell.start, cell.stop):
        order[middle] = beyond[n_beyond] = point = order[i]
        middle += values[point] <= border
        n_beyond += values[point] > border
    memcpy(order + middle, beyond, n_beyond * sizeof(Py_ssize_t))
    return middle


cdef inline int64_t bound_of_cell(
    const ChordSearch* search, const Cells* cells, Py_ssize_t number, Py_ssize_t* earliest
) noexcept nogil:
    """The KEY_BITS of its bound, or less than any key if none of its points is in the chord."""
    cdef Cell cell = (<Cell*>cells.cells.data)[number]
    cdef Geometry geometry = search.chord.geometry
    cdef Py_ssize_t latest = min(cell.latest, search.last - 1)
    earliest[0] = max(cell.earliest, search.first + 1)
    if earliest[0] > latest:
        return INT64_MIN
    cdef const double* lows = lows_of_cell(cells, search.curve, number)
    cdef Corners corners = Corners(
        Points(lows, lows + 1, 1, 0),
        Points(lows + geometry.n_axes, lows + geometry.n_axes + 1, 1, 0),
    )
    cdef Spread x
    if search.curve.first_value_axis:
        x = Spread(x_at(search, earliest[0]), x_at(search, latest))
        corners.lows.x, corners.highs.x = &x.low, &x.high
    cdef double bound = bound_as(&search.chord, geometry.form, geometry.n_axes, corners, 0, False)
    return bits_of(bound) & KEY_BITS


cdef int search_cell(
    ChordSearch* search, Cells* cells, Py_ssize_t number, int depth
) except -1 nogil:
    cdef Cell cell = (<Cell*>cells.cells.data)[number]
    cdef double[2] spare
    cdef int64_t[2] bounds
    cdef Py_ssize_t[2] earliest
    cdef Py_ssize_t point, i
    cdef double key
    poll_interrupt(search.work, 64 * search.chord.geometry.n_axes)
    if cell.stop - cell.start <= SMALL_CELL:
        for i in range(cell.start, cell.stop):
            point = (<const Py_ssize_t*>cells.order.data)[i]
            if search.first < point < search.last:
                key = key_at(&search.chord, read_points(search, point, 1, spare), 0)
                offer_sample(search, bits_of(key) & KEY_BITS, point)
        return 0
    if cell.children == 0:
        cell.children = cells.n_cells
        cut_cell(cells, search, number, depth)
    for i in range(2):
        bounds[i] = bound_of_cell(search, cells, cell.children + i, &earliest[i])
    cdef Py_ssize_t better = bounds[1] + (earliest[1] < earliest[0]) > bounds[0]
    for i in range(2):
        if may_beat(search, bounds[i ^ better], earliest[i ^ better]):
            search_cell(search, cells, cell.children + (i ^ better), depth + 1)
    return 0


cdef int search_cells(ChordSearch* search, Cells* cells) except -1 nogil:
    cdef Py_ssize_t n = search.curve.n, i
    cdef Py_ssize_t* order
    if cells.n_cells == 0:
        order = <Py_ssize_t*>reserve(&cells.order, 2 * n * sizeof(Py_ssize_t))
        for i in range(n):
            order[i] = i
        add_cell(cells, search, 0, n)
    return search_cell(search, cells, 0, 0)
