# Largest triangle, three buckets.

@cython.final
cdef class Lttb(Selector):
    """Keeps `n_points` samples: the ends, and one from each bucket of equally many inner samples.

    That one, the apex, makes the largest triangle with the sample kept before it, the anchor, and
    the centre of the next bucket. Edges and areas are rounded as in tsdownsample, so that even
    ties fall alike.
    """

    cdef Scratch window

    def __cinit__(self):
        self.checks_x = True

    def __dealloc__(self):
        free(self.window.data)

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t n = series.y.n, n_points = max(series.n_points, 2), n_checked = 0
        if n <= n_points:
            require_order(series, 0, n, &self.work)
            return keep_share(self, series)
        cdef int64_t* indices = <int64_t*>self.kept.room_for(n_points)
        if n_points > 2:
            self.choose(series, indices + 1)
            n_checked = lttb_edge(series, n_points - 2) - 1
            require_order(series, 0, 1, &self.work)  # x may rise from minus infinity
        cdef Samples y = part_of(series.y, n_checked, n)
        require_order(series, n_checked, n, &self.work)
        require_all_finite(&y)
        indices[0], indices[n_points - 1] = series.origin, series.origin + n - 1
        self.kept.n += n_points
        return 0

    cdef int choose(self, const Series* series, int64_t* indices) except -1 nogil:
        cdef double[LTTB_BLOCK] memory
        cdef void* spare = memory
        cdef bint are_short = series.y.n // (series.n_points - 2) + 2 <= SHORT_BUCKET
        if are_short and choose_in_short_buckets(
            series, <LttbWindow*>cache_aligned(reserve(&self.window, sizeof(LttbWindow) + 64)),
            indices, &self.work,
        ):
            return 0
        if is_plain_single(&series.y):
            return choose_in_long_buckets(series, <float*>spare, indices, &self.work)
        if series.y.dtype == INT16 and series.y.stride == sizeof(int16_t):
            return choose_in_long_buckets(series, <int16_t*>spare, indices, &self.work)
        return choose_in_long_buckets(series, <double*>spare, indices, &self.work)
