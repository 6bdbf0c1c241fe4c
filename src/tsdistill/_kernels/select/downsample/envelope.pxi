# M4 and MinMax: the least and the greatest sample of each bucket, with or without its ends.

cdef int keep_buckets(
    const Pyramid* pyramid, const int64_t* starts, const int64_t* stops, Py_ssize_t n_buckets,
    bint keeps_bucket_ends, Py_ssize_t origin, GrowingArray kept,
) except -1 nogil:
    """List the extremes of up to BUCKETS_AT_ONCE buckets, and any ends of the series in them."""
    cdef Py_ssize_t[2 * BUCKETS_AT_ONCE] places
    cdef int64_t* indices = <int64_t*>kept.room_for(4 * n_buckets)
    cdef Py_ssize_t n = pyramid.levels[0].n, count = 0, start, last, earlier, later, i
    find_extremes(pyramid, starts, stops, n_buckets, places)
    for i in range(n_buckets):
        start, last = starts[i], stops[i] - 1
        if start > last:
            continue
        earlier = min(places[2 * i], places[2 * i + 1])
        later = max(places[2 * i], places[2 * i + 1])
        # Each of the four is written, and counted only if it is wanted and differs from the next.
        indices[count] = origin + start
        count += (keeps_bucket_ends | (start == 0)) & (start < earlier)
        indices[count] = origin + earlier
        count += earlier < later
        indices[count], indices[count + 1] = origin + later, origin + last
        count += 1 + ((keeps_bucket_ends | (last == n - 1)) & (later < last))
    kept.n += count
    return poll_interrupt(pyramid.work, 30 * n_buckets)


cpdef Py_ssize_t count_buckets(Py_ssize_t n_points, bint keeps_bucket_ends) noexcept nogil:
    return n_points // 4 if keeps_bucket_ends else (n_points - 2) // 2


cdef int keep_share(Selector selector, const Series* series) except -1 nogil:
    """Keep every sample, as a method does whose budget covers them all."""
    cdef Py_ssize_t start = max(selector.start - series.origin, 0), i
    cdef Samples y = part_of(series.y, start, selector.share_stop(series))
    require_all_finite(&y)
    cdef int64_t* indices = <int64_t*>selector.kept.room_for(y.n)
    for i in range(y.n):
        indices[i] = series.origin + start + i
    selector.kept.n += y.n
    return poll_interrupt(&selector.work, y.n)


@cython.final
cdef class Envelope(Selector):
    """M4, or without `keeps_bucket_ends` MinMax, for a budget of `n_points`.

    `run` returns the indices of each bucket's extremes. A thread that shares a series takes the
    buckets that start in its share.
    """

    cdef bint keeps_bucket_ends

    def __cinit__(self, bint keeps_bucket_ends):
        self.keeps_bucket_ends = keeps_bucket_ends

    cdef int select(self, const Series* series) except -1 nogil:
        if series.y.n <= series.n_points:
            return keep_share(self, series)
        cdef Py_ssize_t n_buckets = max(count_buckets(series.n_points, self.keeps_bucket_ends), 1)
        cdef Buckets buckets = equal_buckets(series.x, n_buckets)
        cdef int64_t[BUCKETS_AT_ONCE + 1] edges
        cdef Py_ssize_t start = max(self.start - series.origin, 0), stop = self.share_stop(series)
        cdef Py_ssize_t bucket = first_bucket_from(&buckets, start, edges), count
        cdef double size = <double>series.y.n / buckets.n_buckets
        cdef Pyramid pyramid
        pyramid.levels[0], pyramid.n_levels = series.y, 1
        pyramid.skips_gaps, pyramid.work = False, &self.work
        self.kept.room_for(min(series.n_points, stop - start) + 4 * BUCKETS_AT_ONCE)
        while edges[0] < stop:
            count = find_next_edges(&buckets, bucket, &size, edges)
            while edges[count - 1] >= stop:
                count -= 1
            keep_buckets(
                &pyramid, edges, edges + 1, count, self.keeps_bucket_ends, series.origin, self.kept
            )
            bucket, edges[0] = bucket + count, edges[count]
        return 0


cdef Py_ssize_t first_bucket_from(
    const Buckets* buckets, Py_ssize_t index, int64_t* start
) noexcept nogil:
    """Return the first bucket that starts at or after a sample, and write where it starts."""
    cdef Py_ssize_t low = 0, high = buckets.n_buckets if index > 0 else 0, middle
    cdef int64_t found
    start[0] = buckets.x.n if index > 0 else 0
    while low < high:
        middle = low + (high - low) // 2
        find_bucket_starts(buckets, middle, 1, 0, index, &found)
        if found >= index:
            high, start[0] = middle, found
        else:
            low = middle + 1
    return low


def keep_extremes(levels, starts, stops, bint keeps_bucket_ends):
    """Return the indices that `Envelope` keeps of given buckets, from the levels of a pyramid.

    Values that are not finite are skipped. A bucket is empty, or starts and ends with a number.
    """
    cdef list views = [view_of(level, 1) for level in levels]
    cdef View starts_view = view_of(starts, 1), stops_view = view_of(stops, 1), view
    cdef Py_ssize_t n_buckets = starts_view.buffer.shape[0], work = 0, count, i
    cdef const int64_t* start = <const int64_t*>starts_view.contiguous(INT64, n_buckets)
    cdef const int64_t* stop = <const int64_t*>stops_view.contiguous(INT64, n_buckets)
    cdef GrowingArray kept = growing_array(intp)
    cdef Pyramid pyramid
    pyramid.n_levels, pyramid.skips_gaps = min(len(views), PYRAMID_HEIGHT), True
    pyramid.levels[0], pyramid.work = (<View>views[0]).along(0), &work
    for i in range(1, pyramid.n_levels):
        view = views[i]
        view.contiguous(pyramid.levels[0].dtype, 2 * count_pairs_for(pyramid.levels[i - 1].n))
        pyramid.levels[i] = view.along(0)
    for i in range(n_buckets):
        if start[i] < 0 or stop[i] > pyramid.levels[0].n:
            raise ValueError("a bucket lies outside the series")
    kept.room_for(4 * n_buckets)
    with nogil:
        while n_buckets > 0:
            count = min(BUCKETS_AT_ONCE, n_buckets)
            keep_buckets(&pyramid, start, stop, count, keeps_bucket_ends, 0, kept)
            start, stop, n_buckets = start + count, stop + count, n_buckets - count
    return kept.release()
