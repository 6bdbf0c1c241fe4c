# M4 and MinMax: the least and the greatest sample of each bucket, with or without its ends.

cdef inline int keep_bucket(
    const Pyramid* pyramid, Py_ssize_t start, Py_ssize_t stop, bint keeps_first, bint keeps_last,
    Py_ssize_t origin, GrowingArray kept,
) except -1 nogil:
    """Each of the four is written, and counted only if it is wanted and is not the one before."""
    cdef Py_ssize_t[2] places
    find_extremes(pyramid, start, stop, places)
    cdef Py_ssize_t earlier = min(places[0], places[1]), later = max(places[0], places[1])
    cdef int64_t* indices = <int64_t*>kept.room_for(4)
    cdef Py_ssize_t count = keeps_first & (start < earlier)
    indices[0] = origin + start
    indices[count] = origin + earlier
    count += earlier < later
    indices[count] = origin + later
    indices[count + 1] = origin + stop - 1
    kept.n += count + 1 + (keeps_last & (later < stop - 1))
    return 0


cpdef Py_ssize_t count_buckets(Py_ssize_t n_points, bint keeps_bucket_ends) noexcept nogil:
    return n_points // 4 if keeps_bucket_ends else (n_points - 2) // 2


cdef int keep_share(Selector selector, const Series* series) except -1 nogil:
    """Keep every sample, as a method does whose budget covers them all."""
    cdef Py_ssize_t count = series.share_stop - series.share_start, i
    cdef Samples y = part_of(series.y, series.share_start, series.share_stop)
    require_all_finite(&y)
    cdef int64_t* indices = <int64_t*>selector.kept.room_for(count)
    for i in range(count):
        indices[i] = series.origin + series.share_start + i
    selector.kept.n += count
    return poll_interrupt(&selector.work, count)


@cython.final
cdef class Envelope(Selector):
    """A thread that shares a series takes the buckets that start in its share."""

    cdef bint keeps_bucket_ends

    def __cinit__(self, bint keeps_bucket_ends):
        self.keeps_bucket_ends = keeps_bucket_ends

    cdef int select(self, const Series* series) except -1 nogil:
        if series.y.n <= series.n_points:
            return keep_share(self, series)
        cdef Py_ssize_t n_buckets = max(count_buckets(series.n_points, self.keeps_bucket_ends), 1)
        cdef Buckets buckets = equal_buckets(series.x, n_buckets)
        cdef Py_ssize_t bucket = first_bucket_from(&buckets, series.share_start)
        cdef Py_ssize_t start = bucket_start(&buckets, bucket, 0, series.share_start)
        cdef Py_ssize_t size = series.y.n // n_buckets, stop
        cdef Pyramid pyramid
        self.kept.room_for(4 * min(n_buckets, series.share_stop - series.share_start))
        pyramid.levels[0], pyramid.n_levels = series.y, 1
        pyramid.skips_nan, pyramid.work = False, &self.work
        while start < series.share_stop:
            bucket += 1
            stop = bucket_start(&buckets, bucket, start, start + size)
            if start < stop:
                keep_bucket(
                    &pyramid, start, stop, self.keeps_bucket_ends or start == 0,
                    self.keeps_bucket_ends or stop == series.y.n, series.origin, self.kept,
                )
            start, size = stop, stop - start
            poll_interrupt(&self.work, 30)
        return 0


cdef Py_ssize_t first_bucket_from(const Buckets* buckets, Py_ssize_t index) noexcept nogil:
    """The first bucket that starts at or after a sample."""
    cdef Py_ssize_t low = 0, high = buckets.n_buckets if index > 0 else 0, middle
    while low < high:
        middle = low + (high - low) // 2
        if bucket_start(buckets, middle, 0, index) >= index:
            high = middle
        else:
            low = middle + 1
    return low


def keep_extremes(levels, starts, stops, bint keeps_bucket_ends):
    """What `Envelope` keeps of given buckets, which start and end with a number or are empty."""
    cdef list views = [view_of(level, 1) for level in levels]
    cdef View starts_view = view_of(starts, 1), stops_view = view_of(stops, 1), view
    cdef Py_ssize_t n_buckets = starts_view.buffer.shape[0], work = 0, i
    cdef const int64_t* start = <const int64_t*>starts_view.contiguous(INT64, n_buckets)
    cdef const int64_t* stop = <const int64_t*>stops_view.contiguous(INT64, n_buckets)
    cdef GrowingArray kept = growing_array(intp)
    cdef Pyramid pyramid
    pyramid.n_levels, pyramid.skips_nan, pyramid.work = min(len(views), PYRAMID_HEIGHT), True, &work
    pyramid.levels[0] = (<View>views[0]).along(0)
    for i in range(1, pyramid.n_levels):
        view = views[i]
        view.contiguous(pyramid.levels[0].dtype, 2 * count_slabs(pyramid.levels[i - 1].n))
        pyramid.levels[i] = view.along(0)
    kept.room_for(4 * n_buckets)
    with nogil:
        for i in range(n_buckets):
            if start[i] >= stop[i]:
                continue
            if start[i] < 0 or stop[i] > pyramid.levels[0].n:
                raise ValueError("a bucket lies outside the series")
            keep_bucket(&pyramid, start[i], stop[i], keeps_bucket_ends, keeps_bucket_ends, 0, kept)
            poll_interrupt(&work, 30)
    return kept.release()
