# Visvalingam and Whyatt: drop the point whose triangle with its neighbours is least, and repeat.
#
# The areas are in a tournament tree, whose leaves are in the order of the points. The three areas
# that a step changes are near one another, and so share most of their path up and of their cache
# lines. A heap would scatter them.

from libc.math cimport frexp, hypot

cdef enum:
    LEAF_SIZE = 8  # points that share a leaf of the tournament, and a cache line
    TOP_EXPONENT = 500  # of scaled coordinates, whose products then neither overflow nor vanish

# A point's key is the bits of its area, doubled and scaled. The ends have NO_AREA, and the dropped
# less by the length of their run. Those keys lie above every double, and link the points that stay.
cdef int64_t NO_AREA = INT64_MAX


cdef struct LeastArea:
    int64_t key
    Py_ssize_t point


cdef inline Py_ssize_t n_dropped_at(const int64_t* keys, Py_ssize_t point) noexcept nogil:
    """The length of the dropped run that starts or ends at a point, or 0."""
    return pick(keys[point] > bits_of(INFINITY), NO_AREA - keys[point], 0)


cdef inline Py_ssize_t point_before(const int64_t* keys, Py_ssize_t point) noexcept nogil:
    return point - 1 - n_dropped_at(keys, point - 1)


cdef inline Py_ssize_t point_after(const int64_t* keys, Py_ssize_t point) noexcept nogil:
    return point + 1 + n_dropped_at(keys, point + 1)


cdef inline LeastArea lesser_of(LeastArea a, LeastArea b) noexcept nogil:
    cdef int64_t a_wins = a.key - (a.point < b.point) < b.key
    return LeastArea(min(a.key, b.key), pick(a_wins, a.point, b.point))


cdef inline LeastArea least_in_leaf(const int64_t* keys, Py_ssize_t leaf) noexcept nogil:
    cdef int64_t least = keys[leaf * LEAF_SIZE]
    cdef Py_ssize_t place = 0, i
    for i in range(1, LEAF_SIZE):
        place = pick(keys[leaf * LEAF_SIZE + i] < least, i, place)
        least = min(least, keys[leaf * LEAF_SIZE + i])
    return LeastArea(least, leaf * LEAF_SIZE + place)


cdef inline void update_leaf(
    LeastArea* tree, Py_ssize_t n_leaves, const int64_t* keys, Py_ssize_t leaf
) noexcept nogil:
    """Node k is the lesser of nodes 2k and 2k + 1, and the leaves start at node n_leaves."""
    cdef LeastArea winner = least_in_leaf(keys, leaf)
    cdef Py_ssize_t node = n_leaves + leaf
    while (tree[node].key != winner.key) | (tree[node].point != winner.point):
        tree[node] = winner
        if node == 1:
            return
        winner = lesser_of(winner, tree[node ^ 1])
        node >>= 1


@cython.final
cdef class Visvalingam(Selector):
    """Visvalingam and Whyatt's simplification of a series or polyline.

    `run` returns the points that are left once all areas exceed `epsilon` and `n_points` is met.
    """

    cdef Scratch memory
    cdef double* points  # row by row
    cdef Py_ssize_t n_dimensions
    cdef const uint64_t* ticks  # the series' own, if its positions are blurred
    cdef double tick_length     # in the unit of `points`

    def __cinit__(self):
        self.positions = growing_array(float64)

    def __dealloc__(self):
        free(self.memory.data)

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t n = series.y.n, n_leaves = (n + LEAF_SIZE - 1) // LEAF_SIZE
        cdef Py_ssize_t n_left = n, point, node
        cdef Py_ssize_t ceiling = series.n_points if series.n_points else n
        self.n_dimensions = series.n_columns if series.layout == POLYLINE else 2
        cdef size_t leaf_bytes = LEAF_SIZE * (1 + self.n_dimensions) * 8 + 2 * sizeof(LeastArea)
        cdef int64_t* keys = <int64_t*>cache_aligned(
            reserve(&self.memory, n_leaves * leaf_bytes + 64)
        )
        cdef LeastArea* tree = <LeastArea*>(keys + n_leaves * LEAF_SIZE)
        self.points = <double*>(tree + 2 * n_leaves)
        cdef int exponent = self.load(series)
        cdef int64_t limit = -1  # the greatest key that is dropped, budget or not
        if series.epsilon != NULL:
            limit = bits_of(ldexp(fabs(series.epsilon[0]), exponent + 1))

        for point in range(n_leaves * LEAF_SIZE):
            keys[point] = self.key_of(point - 1, point, point + 1) if 0 < point < n - 1 else NO_AREA
            poll_interrupt(&self.work, 10)
        for node in range(2 * n_leaves - 1, 0, -1):
            if node >= n_leaves:
                tree[node] = least_in_leaf(keys, node - n_leaves)
            else:
                tree[node] = lesser_of(tree[2 * node], tree[2 * node + 1])
            poll_interrupt(&self.work, 10)
        while n_left > 2 and (n_left > ceiling or tree[1].key <= limit):
            self.drop_least(tree, n_leaves, keys, n)
            n_left -= 1
            poll_interrupt(&self.work, 200)

        cdef int64_t* indices = <int64_t*>self.kept.room_for(n_left)
        point = 0
        for node in range(n_left - 1):
            indices[node], point = series.origin + point, point_after(keys, point)
        indices[n_left - 1] = series.origin + n - 1
        self.kept.n += n_left
        return 0

    cdef inline void drop_least(
        self, LeastArea* tree, Py_ssize_t n_leaves, int64_t* keys, Py_ssize_t n
    ) noexcept nogil:
        """The tree may keep a stale key of a dropped point, since it never wins."""
        cdef Py_ssize_t point = tree[1].point
        cdef Py_ssize_t before = point_before(keys, point), after = point_after(keys, point)
        keys[point] = keys[before + 1] = keys[after - 1] = NO_AREA - (after - before - 1)
        if before > 0:
            keys[before] = self.key_of(point_before(keys, before), before, after)
        if after < n - 1:
            keys[after] = self.key_of(before, after, point_after(keys, after))
        update_leaf(tree, n_leaves, keys, point // LEAF_SIZE)
        if before // LEAF_SIZE != point // LEAF_SIZE:
            update_leaf(tree, n_leaves, keys, before // LEAF_SIZE)
        if after // LEAF_SIZE != point // LEAF_SIZE:
            update_leaf(tree, n_leaves, keys, after // LEAF_SIZE)

    cdef inline int64_t key_of(
        self, Py_ssize_t before, Py_ssize_t point, Py_ssize_t after
    ) noexcept nogil:
        """In more than two dimensions, the areas of the triangle's projections add in squares."""
        cdef const double* a = self.points + self.n_dimensions * before
        cdef const double* b = self.points + self.n_dimensions * point
        cdef const double* c = self.points + self.n_dimensions * after
        cdef double area = projected_area(a, b, c, 0, 1)
        cdef Py_ssize_t i, j
        if self.ticks != NULL:
            area = self.tick_length * fabs(
                <double>(self.ticks[point] - self.ticks[before]) * (c[1] - b[1])
                + <double>(self.ticks[after] - self.ticks[point]) * (a[1] - b[1])
            )
        for j in range(2, self.n_dimensions):
            for i in range(j):
                area = hypot(area, projected_area(a, b, c, i, j))
        return bits_of(area)

    cdef int load(self, const Series* series) except? -1 nogil:
        """Copy and scale the points. Return the power of two by which that multiplies areas."""
        cdef Py_ssize_t dimension, point
        cdef double[2] largest = [0, 0]
        cdef int[2] exponents
        cdef double magnitude, scale
        for dimension in range(self.n_dimensions):
            if series.layout == POLYLINE:
                magnitude = self.copy_column(column_of(series, dimension), dimension)
                largest[0] = largest[1] = larger(largest[0], magnitude)
            else:  # x and y have unlike units, and so a scale each
                largest[dimension] = self.copy_column(
                    series.y if dimension else series.x, dimension
                )
        for dimension in range(2):
            frexp(largest[dimension], &exponents[dimension])
            exponents[dimension] = min(TOP_EXPONENT - exponents[dimension], 2 * TOP_EXPONENT)
        for dimension in range(self.n_dimensions):
            scale = ldexp(1, exponents[dimension > 0])
            for point in range(series.y.n):
                self.points[point * self.n_dimensions + dimension] *= scale
            poll_interrupt(&self.work, series.y.n)
        self.ticks = series.ticks
        self.tick_length = ldexp(series.multiplier / series.divisor, exponents[0])
        return exponents[0] + exponents[1]

    cdef double copy_column(self, Samples column, Py_ssize_t dimension) except -1 nogil:
        """Return its greatest magnitude. A column without data counts the points.

        The copy is checked, not the input: a NaN would pass for a link among the keys.
        """
        cdef double[BLOCK] values
        cdef double low, high, largest = 0
        cdef Py_ssize_t start = 0, count, i
        while start < column.n:
            count = min(BLOCK, column.n - start)
            if column.data == NULL:
                for i in range(count):
                    values[i] = start + RAMP[i]
            else:
                copy_samples(&column, start, count, values)
            find_range(values, count, &low, &high)
            largest = larger(largest, larger(-low, high))
            for i in range(count):
                self.points[(start + i) * self.n_dimensions + dimension] = values[i]
            start += count
            poll_interrupt(&self.work, 4 * count)
        return largest


cdef inline double projected_area(
    const double* a, const double* b, const double* c, Py_ssize_t i, Py_ssize_t j
) noexcept nogil:
    """Twice the area of a triangle in the plane of two coordinates."""
    return fabs((a[i] - b[i]) * (c[j] - b[j]) - (a[j] - b[j]) * (c[i] - b[i]))
