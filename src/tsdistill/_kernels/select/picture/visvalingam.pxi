# Visvalingam and Whyatt: drop the point whose triangle with its neighbours is least, and repeat.
#
# The areas meet in a tournament, whose leaves are in the order of the points. The three leaves that
# a step changes are near one another, and so share most of their way up and of their cache lines.
# A heap would scatter them.

from libc.math cimport frexp, hypot

cdef enum:
    TOP_EXPONENT = 500  # of scaled coordinates, whose products then neither overflow nor vanish


cdef struct Contender:
    int64_t area  # the bits of a double, doubled and scaled; INT64_MAX for the ends and the dropped
    Py_ssize_t point


cdef struct Neighbours:
    Py_ssize_t before
    Py_ssize_t after


cdef inline Contender lesser_of(Contender a, Contender b) noexcept nogil:
    cdef int64_t a_wins = a.area - (a.point < b.point) < b.area
    return Contender(min(a.area, b.area), pick(a_wins, a.point, b.point))


cdef inline void replay(
    Contender* tree, Py_ssize_t n, Py_ssize_t point, int64_t area
) noexcept nogil:
    """Change a leaf. Node k is the lesser of nodes 2k and 2k + 1, and leaves start at node n."""
    cdef Contender winner = Contender(area, point)
    cdef Py_ssize_t node = n + point
    while (tree[node].area != winner.area) | (tree[node].point != winner.point):
        tree[node] = winner
        if node == 1:
            return
        winner = lesser_of(winner, tree[node ^ 1])
        node >>= 1


@cython.final
cdef class Visvalingam(Selector):
    cdef Scratch memory
    cdef double* points  # row by row
    cdef Py_ssize_t n_dimensions

    def __dealloc__(self):
        free(self.memory.data)

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t n = series.y.n, n_left = n, point, before, after, node
        cdef Py_ssize_t ceiling = series.n_points if series.n_points else n
        self.n_dimensions = series.n_columns if series.layout == POLYLINE else 2
        cdef Contender* tree = <Contender*>reserve(
            &self.memory,
            n * (2 * sizeof(Contender) + sizeof(Neighbours) + self.n_dimensions * sizeof(double)),
        )
        cdef Neighbours* links = <Neighbours*>(tree + 2 * n)
        self.points = <double*>(links + n)
        cdef int exponent = self.load(series)
        cdef int64_t limit = -1  # the greatest area that is dropped, budget or not
        if series.epsilon != NULL:
            limit = bits_of(ldexp(fabs(series.epsilon[0]), exponent + 1))

        for point in range(n):
            links[point] = Neighbours(point - 1, point + 1)
            tree[n + point] = Contender(self.area_at(links, n, point), point)
            poll_interrupt(&self.work, 10)
        for node in range(n - 1, 0, -1):
            tree[node] = lesser_of(tree[2 * node], tree[2 * node + 1])
            poll_interrupt(&self.work, 4)
        while n_left > 2 and (n_left > ceiling or tree[1].area <= limit):
            point = tree[1].point
            before, after = links[point].before, links[point].after
            links[before].after, links[after].before = after, before
            replay(tree, n, before, self.area_at(links, n, before))
            replay(tree, n, after, self.area_at(links, n, after))
            replay(tree, n, point, INT64_MAX)
            n_left -= 1
            poll_interrupt(&self.work, 200)

        cdef int64_t* indices = <int64_t*>self.kept.room_for(n_left)
        point = 0
        for node in range(n_left):
            indices[node], point = series.origin + point, links[point].after
        self.kept.n += n_left
        return 0

    cdef inline int64_t area_at(
        self, const Neighbours* links, Py_ssize_t n, Py_ssize_t point
    ) noexcept nogil:
        """In more than two dimensions, the areas of the triangle's shadows add in squares."""
        if point == 0 or point == n - 1:
            return INT64_MAX
        cdef const double* a = self.points + self.n_dimensions * links[point].before
        cdef const double* b = self.points + self.n_dimensions * point
        cdef const double* c = self.points + self.n_dimensions * links[point].after
        cdef double area = shadow_area(a, b, c, 0, 1)
        cdef Py_ssize_t i, j
        for j in range(2, self.n_dimensions):
            for i in range(j):
                area = hypot(area, shadow_area(a, b, c, i, j))
        return bits_of(area)

    cdef int load(self, const Series* series) except? -1 nogil:
        """Copy and scale the points. Return the power of two by which that multiplies areas."""
        cdef Py_ssize_t dimension
        cdef double[2] largest = [0, 0]
        cdef int[2] exponents
        cdef double magnitude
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
            self.scale_column(series.y.n, dimension, ldexp(1, exponents[dimension > 0]))
        return exponents[0] + exponents[1]

    cdef double copy_column(self, Samples column, Py_ssize_t dimension) except -1 nogil:
        """Return its greatest magnitude. A column without data counts the points."""
        cdef double value, largest = 0
        cdef Py_ssize_t point
        for point in range(column.n):
            value = <double>point if column.data == NULL else sample_at(&column, point)
            if not fabs(value) <= LARGEST:
                refuse_value()
            self.points[point * self.n_dimensions + dimension] = value
            largest = larger(largest, fabs(value))
            poll_interrupt(&self.work, 4)
        return largest

    cdef int scale_column(self, Py_ssize_t n, Py_ssize_t dimension, double scale) except -1 nogil:
        cdef Py_ssize_t point
        for point in range(n):
            self.points[point * self.n_dimensions + dimension] *= scale
        return poll_interrupt(&self.work, n)


cdef inline double shadow_area(
    const double* a, const double* b, const double* c, Py_ssize_t i, Py_ssize_t j
) noexcept nogil:
    """Twice the area of a triangle in the plane of two coordinates."""
    return fabs((a[i] - b[i]) * (c[j] - b[j]) - (a[j] - b[j]) * (c[i] - b[i]))
