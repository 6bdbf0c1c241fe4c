# Measuring again, where rounding may have hidden a sample.
#
# Keys are measured from a chord's start. If that is a fill value such as 1e37, the move from there
# to 1 and to 50 is the same double: the start *absorbs* them, and both seem to lie on the chord.
# The error of a distance is a small share of the chord's extent, so it can mislead only when the
# farthest sample seems very near in proportion. The absorbed samples are then measured from exact
# products. For any other sample the error is a rounding of its own magnitude.
#
# A fill such as 1e300 makes the keys of the other samples underflow. They are all measured again.

from libc.math cimport fma, frexp, hypot

cdef double RELIABLE = 2.0**26   # a distance is, if it is this many times its rounding error
cdef double ABSORBED = 2.0**-20  # a coordinate below this share of the start's
cdef double TINY = 2.0**-100     # coordinates below this may give keys that underflow


cdef inline double coordinate_at(
    const ChordSearch* search, Py_ssize_t axis, Py_ssize_t index
) noexcept nogil:
    if axis == 0:
        return x_at(search, index)
    cdef Samples samples = axis_of(search.curve, axis + search.channel)
    return sample_at(&samples, index)


cdef inline double lost_to_underflow(const ChordSearch* search) noexcept nogil:
    cdef const Chord* chord = &search.chord
    cdef double factor = key_factor(chord.geometry, chord.length_squared, chord.dx)
    if chord.geometry.form == TO_LINE:
        return ldexp(1, -1000) / factor
    # The factor is 1 for a chord that counts as a point.
    return LEAST_CHORD_LENGTH if factor == 1 else ldexp(1, -500) / factor


cdef inline double reliable_distance(
    ChordSearch* search, const BoxTree* boxes, const ChannelTolerance* tolerance
) except -1 nogil:
    """What a finished search found, in the user's coordinates. `boxes` may be NULL."""
    cdef double distance = distance_found(search)
    if distance * tolerance.unscale < RELIABLE * tolerance.rounding and (
        search.curve.geometry.form != ON_GLOBE
    ):
        refine_distance(search, boxes, tolerance.epsilon / tolerance.unscale, &distance)
    return distance * tolerance.unscale


cdef int refine_distance(
    ChordSearch* search, const BoxTree* boxes, double epsilon, double* distance
) except -1 nogil:
    """Correct the farthest sample and its distance, unless they cannot pass `epsilon`."""
    cdef Geometry geometry = search.curve.geometry
    cdef double lost = lost_to_underflow(search), rounding = lost, start, move
    cdef double clearance = INFINITY  # a sample nearer to the chord than this is not absorbed
    cdef Py_ssize_t axis
    for axis in range(search.curve.first_value_axis, geometry.n_axes):
        start = coordinate_at(search, axis, search.first)
        move = fabs(coordinate_at(search, axis, search.last) - start)
        rounding += KEY_ROUNDING * move
        if start != 0:
            clearance = smaller(clearance, fabs(start) / 2 - move)
    if distance[0] >= RELIABLE * rounding or distance[0] + rounding <= epsilon:
        return 0
    cdef bint is_tiny = distance[0] < RELIABLE * lost and geometry.distance != VERTICAL
    if is_tiny:
        is_tiny = has_tiny_samples(search)
        search.n_steps += (search.last - search.first) // SCAN_BLOCK
    cdef Py_ssize_t index = search.first + 1, stop
    if is_tiny:
        distance[0] = -1
    elif geometry.distance != PERPENDICULAR and distance[0] + rounding < clearance:
        return 0
    while index < search.last:
        if boxes != NULL and boxes.n_levels and not is_tiny:
            index = skip_boxes_not_absorbed(search, boxes, index)
        stop = min((index | (SCAN_BLOCK - 1)) + 1, search.last)
        while index < stop:
            if is_tiny or is_absorbed(search, index):
                move = precise_distance(search, index)
                if goes_first(move, index, distance[0], search.farthest):
                    distance[0], search.farthest = move, index
            index += 1
        search.n_steps += 1
        poll_interrupt(search.work, 64 * SCAN_BLOCK * geometry.n_axes * geometry.n_axes)
    return 0


cdef int has_tiny_samples(const ChordSearch* search) except -1 nogil:
    cdef double[BLOCK] spare
    cdef const double* values
    cdef Samples samples
    cdef Py_ssize_t axis, start, count, i
    cdef int64_t n_tiny = 0
    for axis in range(search.by_position, search.curve.geometry.n_axes):
        samples, start = axis_of(search.curve, axis), search.first
        while start <= search.last and not n_tiny:
            count = min(BLOCK, search.last + 1 - start)
            values = read(&samples, start, count, spare)
            for i in range(count):
                n_tiny += (values[i] != 0) & (fabs(values[i]) < TINY)
            start += count
            poll_interrupt(search.work, count)
    return n_tiny > 0


cdef inline bint is_absorbed(const ChordSearch* search, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t axis
    cdef double start
    for axis in range(search.curve.first_value_axis, search.curve.geometry.n_axes):
        start = coordinate_at(search, axis, search.first)
        if fabs(coordinate_at(search, axis, index)) < ABSORBED * fabs(start):
            return True
    return False


cdef Py_ssize_t skip_boxes_not_absorbed(
    const ChordSearch* search, const BoxTree* boxes, Py_ssize_t index
) noexcept nogil:
    """The first sample from `index` on whose block may hold an absorbed one."""
    cdef int level = boxes.n_levels - 1
    cdef Py_ssize_t axis, box
    cdef double limit
    cdef BoxSide sides
    while level >= 0 and index < search.last:
        box = index >> box_bits(level)
        for axis in range(search.curve.first_value_axis, search.curve.geometry.n_axes):
            limit = ABSORBED * fabs(coordinate_at(search, axis, search.first))
            sides = sides_of(boxes, axis + search.channel, level, box)
            if larger(larger(sides.low, -sides.high), 0) < limit:
                level -= 1
                break
        else:
            index, level = (box + 1) << box_bits(level), boxes.n_levels - 1
    return index


cdef double precise_distance(const ChordSearch* search, Py_ssize_t index) noexcept nogil:
    """Correct to a few roundings of the distance itself, whatever the magnitudes."""
    cdef Geometry geometry = search.curve.geometry
    cdef double length = 0, aside = 0, past_first = 0, before_last = 0, step, here
    cdef Py_ssize_t axis, other
    if goes_by_x(geometry.distance):
        for axis in range(1, geometry.n_axes):
            aside = hypot(aside, height_over(search, 0, axis, index, search.chord.dx))
        return aside
    for axis in range(geometry.n_axes):
        step = coordinate_at(search, axis, search.last) - coordinate_at(search, axis, search.first)
        length = hypot(length, step)
    if length == 0:
        return distance_between(search, search.first, index)
    for axis in range(geometry.n_axes):
        step = coordinate_at(search, axis, search.last) - coordinate_at(search, axis, search.first)
        here = coordinate_at(search, axis, index)
        past_first += (here - coordinate_at(search, axis, search.first)) * (step / length)
        before_last += (coordinate_at(search, axis, search.last) - here) * (step / length)
        for other in range(axis):  # Lagrange's identity
            aside = hypot(aside, height_over(search, other, axis, index, length))
    if geometry.distance == SEGMENT and smaller(past_first, before_last) < 0:
        return distance_between(search, search.first if past_first < 0 else search.last, index)
    return aside


cdef double distance_between(const ChordSearch* search, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef double distance = 0
    cdef Py_ssize_t axis
    for axis in range(search.curve.geometry.n_axes):
        distance = hypot(distance, coordinate_at(search, axis, a) - coordinate_at(search, axis, b))
    return distance


cdef double height_over(
    const ChordSearch* search, Py_ssize_t x_axis, Py_ssize_t y_axis, Py_ssize_t index, double base
) noexcept nogil:
    """The area that the chord and a sample span along two axes, divided by `base`."""
    cdef Py_ssize_t[3] corners = [search.first, search.last, index]
    cdef double[3] x, y
    cdef double[12] terms
    cdef int base_exponent, i
    for i in range(3):
        x[i] = coordinate_at(search, x_axis, corners[i])
        y[i] = coordinate_at(search, y_axis, corners[i])
    cdef int exponent = magnify_corners(x) + magnify_corners(y)
    for i in range(3):  # the shoelace formula, with each product as two doubles
        multiply_exactly(x[i], y[(i + 1) % 3], &terms[4 * i])
        multiply_exactly(-y[i], x[(i + 1) % 3], &terms[4 * i + 2])
    base = frexp(base, &base_exponent)
    return ldexp(sum_exactly(terms, 12) / base, -exponent - base_exponent)


cdef inline int magnify_corners(double* values) noexcept nogil:
    """Multiply three values by 2**exponent, so that their products neither vanish nor overflow."""
    cdef int exponent, i
    frexp(larger(fabs(values[0]), larger(fabs(values[1]), fabs(values[2]))), &exponent)
    for i in range(3):
        values[i] = ldexp(values[i], 500 - exponent)
    return 500 - exponent


cdef inline void multiply_exactly(double a, double b, double* parts) noexcept nogil:
    parts[0] = a * b
    parts[1] = fma(a, b, -parts[0])


cdef inline double sum_exactly(double* terms, int count) noexcept nogil:
    """Shewchuk's expansion: the terms become parts that do not overlap, from the least up."""
    cdef double total, carried, taken
    cdef int i, j
    for i in range(1, count):
        carried = terms[i]
        for j in range(i):
            total = carried + terms[j]
            taken = total - carried
            terms[j], carried = (carried - (total - taken)) + (terms[j] - taken), total
        terms[i] = carried
    total = 0
    for i in range(count):
        total += terms[i]
    return total
