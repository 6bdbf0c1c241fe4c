# The farthest sample by branch and bound over a tree of bounding boxes.
#
# A box of level 0 holds one block of samples, and each higher box holds FAN of the level below.

cdef enum:
    FAN_BITS = 5
    FAN = 1 << FAN_BITS
    MOST_LEVELS = 16


cdef struct BoxTree:
    Scratch memory
    Py_ssize_t n_boxes  # of all levels; each axis has a row of lows, then a row of highs
    int n_levels        # 0 if the curve is too short to need boxes
    Py_ssize_t level_start[MOST_LEVELS]


cdef inline double* lows_of(const BoxTree* boxes, Py_ssize_t axis, int level) noexcept nogil:
    return <double*>boxes.memory.data + 2 * axis * boxes.n_boxes + boxes.level_start[level]


cdef inline BoxSide sides_of(
    const BoxTree* boxes, Py_ssize_t axis, int level, Py_ssize_t box
) noexcept nogil:
    cdef const double* lows = lows_of(boxes, axis, level)
    return BoxSide(lows[box], lows[boxes.n_boxes + box])


cdef inline int box_bits(int level) noexcept nogil:
    """A box of this level holds 2**bits samples."""
    return SCAN_BITS + FAN_BITS * level


cdef inline Py_ssize_t count_boxes(const Curve* curve, int level) noexcept nogil:
    return ((curve.n - 1) >> box_bits(level)) + 1


cdef int lay_out_boxes(BoxTree* boxes, const Curve* curve) except -1 nogil:
    boxes.n_boxes = boxes.n_levels = 0
    while boxes.n_levels == 0 or count_boxes(curve, boxes.n_levels - 1) > 1:
        boxes.level_start[boxes.n_levels] = boxes.n_boxes
        boxes.n_boxes += count_boxes(curve, boxes.n_levels)
        boxes.n_levels += 1
    boxes.n_boxes += FAN  # bounds are computed FAN at a time, also at the end of a row
    reserve(&boxes.memory, 2 * (curve.n_columns + 1) * boxes.n_boxes * sizeof(double))
    return 0


cdef int enclose_blocks(
    const BoxTree* boxes, const Curve* curve, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t* work
) except -1 nogil:
    """Fill a range of the lowest boxes, and check their values."""
    cdef double[BLOCK] spare
    cdef const double* values
    cdef double* lows
    cdef Samples samples
    cdef Py_ssize_t start, count, axis, i
    while first < stop:
        start = first * SCAN_BLOCK
        count = min(min(BLOCK, (stop - first) * SCAN_BLOCK), curve.n - start)
        for axis in range(curve.x.data == NULL, curve.n_columns + 1):
            samples, lows = axis_of(curve, axis), lows_of(boxes, axis, 0) + first
            values = read(&samples, start, count, spare)
            for i in range((count + SCAN_BLOCK - 1) // SCAN_BLOCK):
                find_range(
                    values + i * SCAN_BLOCK, min(SCAN_BLOCK, count - i * SCAN_BLOCK), lows + i,
                    lows + boxes.n_boxes + i,
                )
        first += BLOCK // SCAN_BLOCK
        poll_interrupt(work, count * curve.n_columns)
    return 0


cdef BoxSide enclose_boxes(
    const BoxTree* boxes, const Curve* curve, Py_ssize_t axis
) noexcept nogil:
    """Fill the higher boxes along one axis, and return the sides of the highest."""
    cdef double* low = lows_of(boxes, axis, 0)
    cdef double* high = low + boxes.n_boxes
    cdef Py_ssize_t box = count_boxes(curve, 0), below, child
    cdef double least, greatest
    cdef int level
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
    return BoxSide(low[box - 1], high[box - 1])


cdef inline void bound_boxes_as(
    const Chord* chord, KeyForm form, Py_ssize_t n_axes, Corners corners, Py_ssize_t n_boxes,
    bint ends_only, int64_t* tagged,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t bound
    for i in range(FAN):
        bound = 0
        if form != ON_GLOBE or i < n_boxes:
            bound = bits_of(bound_as(chord, form, n_axes, corners, i, ends_only))
        tagged[i] = bound & KEY_MASKS[PLACES - n_boxes + i] | PLACE_BITS[i]


cdef inline void bound_boxes(
    const ChordSearch* search, const BoxTree* boxes, int level, Py_ssize_t first_box,
    Py_ssize_t n_boxes, bint ends_only, int64_t* tagged,
) noexcept nogil:
    cdef double[2 * FAN] positions
    cdef const Chord* chord = &search.chord
    cdef KeyForm form = chord.geometry.form
    cdef Py_ssize_t n_axes = chord.geometry.n_axes, i
    cdef double width = <Py_ssize_t>1 << box_bits(level)
    cdef Points lows = Points(
        lows_of(boxes, 0, level), lows_of(boxes, 1 + search.channel, level), 2 * boxes.n_boxes, 0
    )
    cdef Corners corners = Corners(
        points_from(lows, first_box), points_from(lows, boxes.n_boxes + first_box)
    )
    if search.by_position:
        for i in range(FAN):
            positions[i] = (first_box + RAMP[i]) * width
            positions[FAN + i] = positions[i] + (width - 1)
        corners.lows.x, corners.highs.x = &positions[0], &positions[FAN]
    if form == TO_LINE:  # each constant gets a loop of its own from the compiler
        bound_boxes_as(chord, TO_LINE, 2, corners, n_boxes, False, tagged)
    elif form == TO_SEGMENT:
        bound_boxes_as(chord, TO_SEGMENT, 2, corners, n_boxes, ends_only, tagged)
    elif form == IN_SPACE and n_axes == 3:
        bound_boxes_as(chord, IN_SPACE, 3, corners, n_boxes, False, tagged)
    elif form == IN_TIME and n_axes == 3:
        bound_boxes_as(chord, IN_TIME, 3, corners, n_boxes, False, tagged)
    else:
        bound_boxes_as(chord, form, n_axes, corners, n_boxes, False, tagged)


cdef int search_level(
    ChordSearch* search, const BoxTree* boxes, int level, Py_ssize_t first_box, bint ends_only
) except -1 nogil:
    """Search those of FAN boxes that touch the chord's inside, the most promising first."""
    cdef int shift = box_bits(level)
    cdef Py_ssize_t box, i
    cdef int64_t[FAN] tagged
    cdef int64_t ceiling = INT64_MAX, top
    first_box = max(first_box, (search.first + 1) >> shift)
    cdef Py_ssize_t n_boxes = min(((search.last - 1) >> shift) - first_box + 1, FAN)
    bound_boxes(search, boxes, level, first_box, n_boxes, ends_only, tagged)
    search.n_steps += 1
    poll_interrupt(search.work, 128 * cost_of_key(search.chord.geometry))
    for _ in range(n_boxes):
        top = 0
        for i in range((n_boxes + 7) & -8):
            top = max(top, tagged[i] & -<int64_t>(tagged[i] <= ceiling))
        box, ceiling = first_box + place_of(top), top - 1
        if not may_beat(search, top & KEY_BITS, max(box << shift, search.first + 1)):
            break
        if level == 0:
            scan_block(search, box << shift)
        else:
            search_level(search, boxes, level - 1, box * FAN, ends_only)
    return 0


cdef inline int search_boxes(
    ChordSearch* search, const BoxTree* boxes, bint ends_only
) except -1 nogil:
    """With `ends_only`, look only where samples may run past an end of the chord."""
    cdef Py_ssize_t first = (search.first + 1) >> SCAN_BITS
    cdef Py_ssize_t last = (search.last - 1) >> SCAN_BITS
    cdef int level = 0
    while last - first >= FAN:
        first, last, level = first >> FAN_BITS, last >> FAN_BITS, level + 1
    return search_level(search, boxes, level, first, ends_only)
