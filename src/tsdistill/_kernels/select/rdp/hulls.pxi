# The farthest sample from a line in O(log² n), whatever the shape, for x that never falls.
#
# Blocks pair up into a binary tree. For the upper and the lower convex hull, each node stores
# only its *bridge*: the hull's edge that joins its two halves. If the distance from a line rises
# along the bridge, the node's farthest sample on that side is in the right half, and otherwise
# in the left. A node is named by the block at its middle, and built when first needed.

cdef struct Bridge:
    double x       # of its left end
    double y
    double dx
    double dy
    double before  # how far the node reaches to either side of the left end, in units of dx
    double after


cdef struct Hulls:
    Scratch bridges   # two for each node: upper, then lower
    Scratch built     # a flag for each node
    Scratch vertices  # the hull under construction, as sample numbers
    bint is_current   # whether the flags are those of the present curve


cdef struct HullVertex:
    double x
    double y


cdef struct HullBuilder:
    const ChordSearch* search
    int side  # the lower hull is the upper hull of -y
    Bridge* bridges


cdef inline double sign_of_side(int side) noexcept nogil:
    return 1 - 2 * side


cdef inline HullVertex vertex_at(const HullBuilder* builder, Py_ssize_t index) noexcept nogil:
    cdef double y = sample_at(&builder.search.y, index)
    return HullVertex(x_at(builder.search, index), y * sign_of_side(builder.side))


cdef inline bint is_hull_corner(
    HullVertex left, HullVertex middle, HullVertex right
) noexcept nogil:
    return (middle.y - left.y) * (right.x - middle.x) > (right.y - middle.y) * (middle.x - left.x)


cdef Py_ssize_t hull_of_block(
    const HullBuilder* builder, Py_ssize_t start, Py_ssize_t* vertices
) noexcept nogil:
    """Andrew's monotone chain. Of samples with one x, only the first highest can be a vertex."""
    cdef double[2 * SCAN_BLOCK] spare
    cdef Points points = read_points(builder.search, start, SCAN_BLOCK, spare)
    cdef double sign = sign_of_side(builder.side)
    cdef HullVertex[SCAN_BLOCK] chain
    cdef HullVertex point
    cdef Py_ssize_t n = 0, i
    for i in range(SCAN_BLOCK):
        point = HullVertex(points.x[i], points.y[i] * sign)
        if n and point.x == chain[n - 1].x:
            if point.y <= chain[n - 1].y:
                continue
            n -= 1
        while n >= 2 and not is_hull_corner(chain[n - 2], chain[n - 1], point):
            n -= 1
        chain[n], vertices[n] = point, start + i
        n += 1
    return n


cdef Py_ssize_t hull_of_node(
    const HullBuilder* builder, Py_ssize_t first, Py_ssize_t n_blocks, Py_ssize_t* vertices
) except -1 nogil:
    """Store the bridges of a subtree, leave its hull in `vertices` and return their number."""
    if n_blocks == 1:
        poll_interrupt(builder.search.work, 8 * SCAN_BLOCK)
        return hull_of_block(builder, first * SCAN_BLOCK, vertices)
    cdef Py_ssize_t half = n_blocks // 2
    cdef Py_ssize_t n_left = hull_of_node(builder, first, half, vertices)
    cdef Py_ssize_t n = n_left + hull_of_node(builder, first + half, half, vertices + n_left)
    cdef Py_ssize_t left = n_left - 1, right = n_left
    cdef HullVertex a = vertex_at(builder, vertices[left]), b = vertex_at(builder, vertices[right])
    cdef Bridge* bridge = builder.bridges + 2 * (first + half) + builder.side
    cdef double sign = sign_of_side(builder.side), reach

    if a.x == b.x:
        if b.y > a.y:
            left -= 1
        else:
            right += 1
    if left < 0 or right == n:
        # One half lies wholly below the other, and a vertical bridge points to the higher. It
        # bounds the node only if all of that has one x.
        reach = 0 if n == 2 else INFINITY
        bridge[0] = Bridge(
            a.x, larger(a.y, b.y) * sign, 0, sign if left < 0 else -sign, reach, reach
        )
    else:
        find_bridge(builder, vertices, n, &left, &right)
        a, b = vertex_at(builder, vertices[left]), vertex_at(builder, vertices[right])
        bridge[0] = Bridge(
            a.x, a.y * sign, b.x - a.x, (b.y - a.y) * sign,
            (a.x - vertex_at(builder, vertices[0]).x) / (b.x - a.x),
            (vertex_at(builder, vertices[n - 1]).x - a.x) / (b.x - a.x),
        )
    if right > left + 1:
        memmove(vertices + left + 1, vertices + right, (n - right) * sizeof(Py_ssize_t))
    return left + 1 + n - right


cdef inline void find_bridge(
    const HullBuilder* builder, const Py_ssize_t* vertices, Py_ssize_t n,
    Py_ssize_t* left, Py_ssize_t* right,
) noexcept nogil:
    """Move outward from where two hulls meet, until both ends are corners of their union."""
    cdef HullVertex a = vertex_at(builder, vertices[left[0]])
    cdef HullVertex b = vertex_at(builder, vertices[right[0]]), outer
    cdef bint moved = True
    while moved:
        while left[0] > 0:
            outer = vertex_at(builder, vertices[left[0] - 1])
            if is_hull_corner(outer, a, b):
                break
            a, left[0] = outer, left[0] - 1
        moved = False
        while right[0] < n - 1:
            outer = vertex_at(builder, vertices[right[0] + 1])
            if is_hull_corner(a, b, outer):
                break
            b, right[0], moved = outer, right[0] + 1, True


cdef int build_node(
    const ChordSearch* search, Hulls* hulls, Py_ssize_t first, Py_ssize_t n_blocks
) except -1 nogil:
    cdef HullBuilder builder = HullBuilder(search, 0, <Bridge*>hulls.bridges.data)
    cdef void* vertices = reserve(&hulls.vertices, n_blocks * SCAN_BLOCK * sizeof(Py_ssize_t))
    cdef int side
    for side in range(2):
        builder.side = side
        hull_of_node(&builder, first, n_blocks, <Py_ssize_t*>vertices)
    memset(<uint8_t*>hulls.built.data + first + 1, 1, n_blocks - 1)
    return 0


cdef inline void descend_hull(
    ChordSearch* search, const Bridge* bridges, int side, Py_ssize_t first, Py_ssize_t n_blocks
) noexcept nogil:
    """Follow the bridges to the farthest block on one side, unless it cannot win."""
    cdef const Chord* chord = &search.chord
    cdef double sign = sign_of_side(side), rise, bound
    cdef const Bridge* bridge
    while n_blocks > 1:
        n_blocks >>= 1
        bridge = bridges + 2 * (first + n_blocks) + side
        rise = (bridge.dy * chord.dx - bridge.dx * chord.dy) * sign
        # The whole node lies under its bridge's line. The margin keeps exact ties in the running.
        bound = larger(-rise * bridge.before, rise * bridge.after) * (1 + 1e-14)
        bound += across_chord(chord, bridge.x - chord.x0, bridge.y - chord.y0) * sign
        if bound < 0 or not may_beat(search, bits_of(bound) & KEY_BITS, first * SCAN_BLOCK):
            return
        first += n_blocks * (rise > 0)
    scan_block(search, first * SCAN_BLOCK)


cdef inline int search_node(
    ChordSearch* search, Hulls* hulls, Py_ssize_t first, Py_ssize_t n_blocks
) except -1 nogil:
    cdef int side
    if n_blocks == 1:
        scan_block(search, first * SCAN_BLOCK)
        return 0
    if not (<uint8_t*>hulls.built.data)[first + n_blocks // 2]:
        build_node(search, hulls, first, n_blocks)
    for side in range(2):
        descend_hull(search, <Bridge*>hulls.bridges.data, side, first, n_blocks)
    return 0


cdef int search_hull_nodes(ChordSearch* search, Hulls* hulls) except -1 nogil:
    """Cover the chord's inside with two blocks and the largest nodes that fit between."""
    cdef Py_ssize_t n_nodes = search.curve.n // SCAN_BLOCK + 1, n_blocks = 1
    cdef Py_ssize_t first = search.first // SCAN_BLOCK + 1, stop = search.last // SCAN_BLOCK
    expect(search.chord.dx > 0 and search.chord.geometry.form == TO_LINE)
    if not hulls.is_current:
        reserve(&hulls.bridges, 2 * n_nodes * sizeof(Bridge))
        memset(reserve(&hulls.built, n_nodes), 0, n_nodes)
        hulls.is_current = True
    scan_block(search, search.first)
    scan_block(search, search.last)
    while first < stop:
        if first & n_blocks:
            search_node(search, hulls, first, n_blocks)
            first += n_blocks
        if stop & n_blocks:
            stop -= n_blocks
            search_node(search, hulls, stop, n_blocks)
        n_blocks <<= 1
    return 0


cdef int search_hulls(ChordSearch* search, Hulls* hulls, const BoxTree* boxes) except -1 nogil:
    """Hulls give the sample farthest from the line. Only one past an end can be farther still."""
    cdef KeyForm form = search.chord.geometry.form
    search.chord.geometry.form = TO_LINE
    search_hull_nodes(search, hulls)
    search.n_steps = 0  # these are O(log n) whatever the data, so they are never waste
    if form == TO_SEGMENT:
        search.chord.geometry.form, search.key = form, -1
        scan_block(search, search.farthest)
        search_boxes(search, boxes, True)
    return 0


cdef void free_hulls(Hulls* hulls) noexcept nogil:
    free(hulls.bridges.data)
    free(hulls.built.data)
    free(hulls.vertices.data)
