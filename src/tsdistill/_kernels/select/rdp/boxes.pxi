# The farthest sample by branch and bound over a tree of bounding boxes.
#
# A box of level 0 holds one window, and each higher box holds FAN of the level below. In the
# plane a bound is the key of a corner, and rounding is monotonic, so the search returns exactly
# what a scan of every sample would.

cdef enum:
    FAN_BITS = 4
    FAN = 16
    MOST_LEVELS = 16


cdef struct Boxes:
    Scratch memory
    Py_ssize_t n_boxes  # of all levels; each axis has a row of lows, then a row of highs
    int n_levels
    Py_ssize_t level_start[MOST_LEVELS]


cdef inline double* lows_of(const Boxes* boxes, Py_ssize_t axis, int level) noexcept nogil:
    return <double*>boxes.memory.data + 2 * axis * boxes.n_boxes + boxes.level_start[level]


cdef int lay_out_boxes(Boxes* boxes, const Curve* curve) except -1 nogil:
    cdef Py_ssize_t n_in_level = 0
    boxes.n_boxes = boxes.n_levels = 0
    while n_in_level != 1:
        n_in_level = ((curve.n - 1) >> (SCAN_BITS + FAN_BITS * boxes.n_levels)) + 1
        boxes.level_start[boxes.n_levels] = boxes.n_boxes
        boxes.n_boxes += n_in_level
        boxes.n_levels += 1
    boxes.n_boxes += FAN  # bounds are computed FAN at a time, also at the end of a row
    reserve(&boxes.memory, 2 * curve.n_axes * boxes.n_boxes * sizeof(double))
    return 0


cdef double enclose_axis(Boxes* boxes, const Curve* curve, Py_ssize_t axis) except -1 nogil:
    """Fill the boxes' sides along one axis, and return the greatest magnitude there."""
    cdef Samples samples = axis_of(curve, axis)
    cdef double* low = lows_of(boxes, axis, 0)
    cdef double* high = low + boxes.n_boxes
    cdef double[SCAN_BLOCK] spare
    cdef Py_ssize_t n_windows = (curve.n - 1) // SCAN_BLOCK + 1, box, child, below
    # clang unrolls a constant count, and leaves it scalar.
    cdef Py_ssize_t count = min(SCAN_BLOCK, samples.n)
    cdef const double* values
    cdef double least, greatest
    cdef int level

    for box in range(n_windows):  # the last window slides back, to be whole
        values = read(&samples, min(box * SCAN_BLOCK, curve.n - SCAN_BLOCK), SCAN_BLOCK, spare)
        find_range(values, count, low + box, high + box)
        poll_interrupt(curve.work, SCAN_BLOCK)
    box = n_windows
    for level in range(1, boxes.n_levels):
        below = boxes.level_start[level - 1]
        while below < boxes.level_start[level]:
            least, greatest = INFINITY, -INFINITY
            for child in range(below, min(below + FAN, boxes.level_start[level])):
                least, greatest = smaller(least, low[child]), larger(greatest, high[child])
            low[box], high[box] = least, greatest
            below += FAN
            box += 1
    memset(low + box, 0, FAN * sizeof(double))
    memset(high + box, 0, FAN * sizeof(double))
    return larger(-low[box - 1], high[box - 1])


cdef void turn_boxes_to_balls(Boxes* boxes, Py_ssize_t n_axes) noexcept nogil:
    """For space: centres take the place of the lows, and radii that of x's highs."""
    cdef double* radii = lows_of(boxes, 0, 0) + boxes.n_boxes
    cdef double* low
    cdef double half
    cdef Py_ssize_t axis, box
    for axis in range(n_axes):
        low = lows_of(boxes, axis, 0)
        for box in range(boxes.n_boxes):
            half = (low[box + boxes.n_boxes] - low[box]) / 2
            low[box] += half
            radii[box] = half * half + (radii[box] if axis else 0)
    for box in range(boxes.n_boxes):
        radii[box] = sqrt(radii[box])


cdef inline void bound_in_space(
    const Search* search, const Boxes* boxes, Py_ssize_t n_axes, int level, Py_ssize_t first_box,
    double* bounds,
) noexcept nogil:
    """No point of a ball is farther from the chord than its centre is, plus its radius."""
    cdef const double* row = lows_of(boxes, 0, level) + first_box
    cdef Points centres = Points(row, NULL, 2 * boxes.n_boxes)
    cdef double farthest
    cdef int i
    for i in range(FAN):
        farthest = sqrt(key_in_space(&search.chord, n_axes, centres, i))
        farthest += row[boxes.n_boxes + i] * search.chord.reach
        bounds[i] = farthest * farthest * (1 + 1e-9)


cdef inline void bound_in_plane(
    const Search* search, const Boxes* boxes, int level, Py_ssize_t first_box, bint ends_only,
    double* bounds,
) noexcept nogil:
    cdef double[2 * FAN] positions
    cdef const double* x = lows_of(boxes, 0, level) + first_box
    cdef const double* y = lows_of(boxes, 1, level) + first_box
    cdef const Chord* chord = &search.chord
    cdef Py_ssize_t x_high = boxes.n_boxes, y_high = boxes.n_boxes
    cdef double width = <Py_ssize_t>SCAN_BLOCK << (FAN_BITS * level), beyond
    cdef int i
    if search.by_position:
        for i in range(FAN):
            positions[i] = (first_box + RAMP[i]) * width
            positions[FAN + i] = positions[i] + (width - 1)
        x, x_high = positions, FAN
    # The signs of dx and dy say which two corners are extreme, for every box alike.
    cdef Py_ssize_t x_ahead = x_high * (chord.dx >= 0), y_ahead = y_high * (chord.dy >= 0)
    cdef Py_ssize_t x_left = x_high * (chord.dy < 0), y_left = y_high * (chord.dx >= 0)
    for i in range(FAN):
        bounds[i] = larger(
            fabs(across(chord, x[i + x_left], y[i + y_left])),
            fabs(across(chord, x[i + x_high - x_left], y[i + y_high - y_left])),
        )
    if chord.form == TO_SEGMENT:
        for i in range(FAN):
            beyond = overshoot(
                chord,
                along(chord, x[i + x_high - x_ahead], y[i + y_high - y_ahead]),
                along(chord, x[i + x_ahead], y[i + y_ahead]),
            )
            bounds[i] = 0 if ends_only & (beyond == 0) else bounds[i] * bounds[i] + beyond * beyond


cdef int search_level(
    Search* search, const Boxes* boxes, int level, Py_ssize_t first_box, bint ends_only
) except -1 nogil:
    """Search those of FAN boxes that touch the chord's inside, the most promising first."""
    cdef int shift = SCAN_BITS + FAN_BITS * level
    cdef Py_ssize_t n_axes = search.curve.n_axes, box, i
    cdef double[FAN] bounds
    cdef int64_t[FAN] ranks
    cdef int64_t top = INT64_MAX, ceiling
    first_box = max(first_box, (search.first + 1) >> shift)
    cdef Py_ssize_t n_boxes = min(((search.last - 1) >> shift) - first_box + 1, FAN)
    if n_axes == 2:
        bound_in_plane(search, boxes, level, first_box, ends_only, bounds)
    elif n_axes == 3:
        bound_in_space(search, boxes, 3, level, first_box, bounds)
    else:
        bound_in_space(search, boxes, n_axes, level, first_box, bounds)
    for i in range(FAN):
        ranks[i] = bits_of(bounds[i]) & KEY_MASKS[PLACES - n_boxes + i] | PLACE_BITS[i]
    search.n_steps += 1
    poll_interrupt(search.curve.work, 64 * n_axes)
    for _ in range(n_boxes):
        ceiling, top = top, 0
        for i in range((n_boxes + 7) & -8):
            top = max(top, ranks[i] & -<int64_t>(ranks[i] < ceiling))
        box = first_box + place_of(top)
        if not may_beat(search, top & KEY_BITS, max(box << shift, search.first + 1)):
            break
        if level == 0:
            scan_window(search, box << shift)
        else:
            search_level(search, boxes, level - 1, box * FAN, ends_only)
    return 0


cdef inline int search_boxes(Search* search, const Boxes* boxes, bint ends_only) except -1 nogil:
    """With `ends_only`, look only where samples may run past an end of the chord."""
    cdef Py_ssize_t first = (search.first + 1) >> SCAN_BITS
    cdef Py_ssize_t last = (search.last - 1) >> SCAN_BITS
    cdef int level = 0
    while last - first >= FAN:
        first, last, level = first >> FAN_BITS, last >> FAN_BITS, level + 1
    return search_level(search, boxes, level, first, ends_only)
