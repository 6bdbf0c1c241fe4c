# The farthest point of a path that keeps coming back, by branch and bound over a k-d tree.
#
# Boxes group points by their order, so on such a path each box spans the whole figure. Cells group
# them by place, and a search looks only at the figure's far edge. Cuts fall between unequal
# coordinates, so that repeated points end up in a cell of their own, whose bound is exact. Every
# third cut, or on a track every second, is by order instead. That parts the points of a chord from
# those before and after it, and limits the depth. A cell is cut when a search first enters it.

cdef enum:
    SMALL_CELL = 64  # points, which are scanned


cdef struct Cell:
    Py_ssize_t start     # its range of the rows, in which the points' numbers rise until it is cut
    Py_ssize_t stop
    Py_ssize_t earliest  # of those points
    Py_ssize_t latest
    Py_ssize_t children  # the first of two neighbours, or 0 until it is cut


cdef struct Cells:
    Scratch rows        # the curve's axes, the points' numbers, and a row for sorting these
    Scratch cells
    Scratch sides       # for each cell: its lows along every axis, then its highs
    Py_ssize_t n_cells  # 0 until they are needed for the present curve


cdef void free_cells(Cells* cells) noexcept nogil:
    free(cells.rows.data)
    free(cells.cells.data)
    free(cells.sides.data)


cdef inline double* lows_of_cell(
    const Cells* cells, const Curve* curve, Py_ssize_t number
) noexcept nogil:
    return <double*>cells.sides.data + 2 * number * curve.geometry.n_axes


cdef inline double* row_of(const Cells* cells, const Curve* curve, Py_ssize_t row) noexcept nogil:
    return <double*>cells.rows.data + row * curve.n


cdef int add_cell(
    Cells* cells, const ChordSearch* search, Py_ssize_t start, Py_ssize_t stop
) except -1 nogil:
    cdef const Curve* curve = search.curve
    cdef Py_ssize_t n_axes = curve.geometry.n_axes, room = cells.cells.n_bytes // sizeof(Cell), axis
    cdef const double* numbers = row_of(cells, curve, n_axes)
    expect(0 <= start < stop <= curve.n)
    if cells.n_cells == room:
        room = 2 * room + 64
        reserve(&cells.cells, room * sizeof(Cell))
    reserve(&cells.sides, 2 * room * n_axes * sizeof(double))
    (<Cell*>cells.cells.data)[cells.n_cells] = Cell(
        start, stop, <Py_ssize_t>numbers[start], <Py_ssize_t>numbers[stop - 1], 0
    )
    cdef double* lows = lows_of_cell(cells, curve, cells.n_cells)
    for axis in range(curve.first_value_axis, n_axes):
        find_range(
            row_of(cells, curve, axis) + start, stop - start, lows + axis, lows + n_axes + axis
        )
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
    cdef Py_ssize_t widest = curve.first_value_axis, n_rows = curve.geometry.n_axes + 1
    for axis in range(widest + 1, curve.geometry.n_axes):
        if highs[axis] - lows[axis] > highs[widest] - lows[widest]:
            widest = axis
    cdef double border = (lows[widest] + highs[widest]) / 2
    cdef int cycle = 2 if curve.geometry.distance == SYNCHRONOUS else 3
    if depth % cycle < cycle - 1 and lows[widest] < highs[widest]:
        for axis in range(n_rows, 0, -1):  # the widest goes last, since it decides for all
            middle = cell.start + part_row(
                row_of(cells, curve, (widest + axis - 1) % n_rows) + cell.start,
                row_of(cells, curve, widest) + cell.start, cell.stop - cell.start,
                border if border < highs[widest] else lows[widest], row_of(cells, curve, n_rows),
            )
    (<Cell*>cells.cells.data)[number].children = cells.n_cells
    add_cell(cells, search, cell.start, middle)
    return add_cell(cells, search, middle, cell.stop)


cdef Py_ssize_t part_row(
    double* row, const double* places, Py_ssize_t count, double border, double* spare
) noexcept nogil:
    """Move the points placed beyond the border to the back, in their order. Count the others."""
    cdef Py_ssize_t n_beyond = 0, is_beyond, i
    for i in range(count):
        is_beyond = places[i] > border
        row[i - n_beyond] = spare[n_beyond] = row[i]
        n_beyond += is_beyond
    memcpy(row + count - n_beyond, spare, n_beyond * sizeof(double))
    return count - n_beyond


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


cdef void scan_cell(ChordSearch* search, const Cells* cells, const Cell* cell) noexcept nogil:
    cdef const Curve* curve = search.curve
    cdef const double* numbers = row_of(cells, curve, curve.geometry.n_axes)
    cdef double first = search.first, last = search.last
    cdef Py_ssize_t start = cell.start, stop = cell.stop, i
    if cell.earliest <= search.first or cell.latest >= search.last:
        for i in range(cell.start, cell.stop):
            start, stop = start + (numbers[i] <= first), stop - (numbers[i] >= last)
    cdef Points points = Points(row_of(cells, curve, 0), row_of(cells, curve, 1), curve.n, 0)
    if search.by_position:
        points.x = numbers
    cdef int64_t rank
    if start < stop:
        rank = top_rank(&search.chord, points_from(points, start), stop - start)
        offer_sample(search, rank & KEY_BITS, <Py_ssize_t>numbers[start + place_of(rank)])


cdef int search_cell(
    ChordSearch* search, Cells* cells, Py_ssize_t number, int depth
) except -1 nogil:
    cdef Cell cell = (<Cell*>cells.cells.data)[number]
    cdef int64_t[2] bounds
    cdef Py_ssize_t[2] earliest
    cdef Py_ssize_t i
    poll_interrupt(search.work, SMALL_CELL * effort_of(search.chord.geometry))
    if cell.stop - cell.start <= SMALL_CELL:
        scan_cell(search, cells, &cell)
        # Where scans are vector loops, the way down to a cell costs more than the scan.
        search.n_steps += 6 if search.chord.geometry.n_axes <= 3 else 2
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
    cdef const Curve* curve = search.curve
    cdef Py_ssize_t n = curve.n, n_axes = curve.geometry.n_axes, axis, i
    cdef Samples samples
    cdef double* row
    if cells.n_cells == 0:
        reserve(&cells.rows, (n_axes + 2) * n * sizeof(double))
        for axis in range(n_axes + 1):
            samples, row = axis_of(curve, axis % n_axes), row_of(cells, curve, axis)
            if axis < n_axes and samples.data != NULL:
                copy_samples(&samples, 0, n, row)
            else:
                for i in range(n):
                    row[i] = i
            poll_interrupt(search.work, 4 * n)
        add_cell(cells, search, 0, n)
    return search_cell(search, cells, 0, 0)
