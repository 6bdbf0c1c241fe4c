# Cutting the span of x into equal buckets. A sample on an edge belongs to the later bucket.

from libc.stdint cimport UINT32_MAX

cdef enum:
    BUCKETS_AT_ONCE = 64


cdef struct Buckets:
    Samples x  # ticks as INT64, or floats; data is NULL where positions count samples
    Py_ssize_t n_buckets
    # Whole positions are compared exactly, by their distance from the first.
    uint64_t whole_width
    uint64_t width_remainder  # in units of 1 / n_buckets
    # Floats are scaled, so that no product overflows.
    double first
    double scale
    double span


cdef inline uint64_t ticks_between(
    const Samples* x, Py_ssize_t start, Py_ssize_t index
) noexcept nogil:
    expect(x.dtype == INT64 and 0 <= start < x.n and 0 <= index < x.n)
    return (
        (<const uint64_t*>(x.data + index * x.stride))[0]
        - (<const uint64_t*>(x.data + start * x.stride))[0]
    )


cdef Buckets equal_buckets(Samples x, Py_ssize_t n_buckets) noexcept nogil:
    cdef Buckets buckets = Buckets(x, min(n_buckets, <Py_ssize_t>UINT32_MAX), 0, 0, 0, 0, 0)
    cdef uint64_t span
    expect(x.n > 0 and n_buckets > 0)
    if x.data == NULL or x.dtype == INT64:
        span = <uint64_t>(x.n - 1) if x.data == NULL else ticks_between(&x, 0, x.n - 1)
        buckets.whole_width = span // <uint64_t>buckets.n_buckets
        buckets.width_remainder = span % <uint64_t>buckets.n_buckets
    else:
        buckets.first = sample_at(&x, 0)
        buckets.span = sample_at(&x, x.n - 1) - buckets.first
        buckets.scale = unit_scale(buckets.span)
        buckets.span *= buckets.scale
    return buckets


cdef inline bint is_before_edge(
    const Buckets* buckets, Py_ssize_t index, int64_t edge
) noexcept nogil:
    """`edge` is in ticks from the first sample, or holds the bits of a scaled float."""
    cdef const Samples* x = &buckets.x
    if x.dtype == INT64:
        return ticks_between(x, 0, index) < <uint64_t>edge
    cdef double elapsed = (sample_at(x, index) - buckets.first) * buckets.scale
    return elapsed * buckets.n_buckets < from_bits(edge)


cdef void find_bucket_starts(
    const Buckets* given, Py_ssize_t first, Py_ssize_t count, Py_ssize_t before, double size,
    int64_t* starts,
) noexcept nogil:
    """Write the first sample of each of up to BUCKETS_AT_ONCE buckets, from `first` on.

    The bucket before them starts at `before`, and `size` is a guess at the samples in each.
    Whatever x holds, the starts never fall and lie in the series. Bucket `n_buckets` is its end.
    """
    cdef Buckets buckets = given[0]
    cdef int64_t[BUCKETS_AT_ONCE] edges
    cdef uint64_t n_buckets = buckets.n_buckets
    cdef uint64_t carry = first * buckets.width_remainder + n_buckets - 1
    cdef uint64_t edge = first * buckets.whole_width + carry // n_buckets
    cdef Py_ssize_t n = buckets.x.n, n_inner = min(count, buckets.n_buckets - first), i
    cdef Py_ssize_t n_open = min(4, n + 1), half
    expect(0 < count <= BUCKETS_AT_ONCE and first + count <= buckets.n_buckets + 1)
    carry %= n_buckets
    for i in range(n_inner):
        if buckets.x.data == NULL or buckets.x.dtype == INT64:
            starts[i] = edges[i] = <int64_t>edge
            carry += buckets.width_remainder
            edge += buckets.whole_width + (carry >= n_buckets)
            carry -= n_buckets * (carry >= n_buckets)
        else:
            edges[i] = bits_of((first + i) * buckets.span)
    if n_inner < count:
        starts[n_inner] = n
    if buckets.x.data == NULL:
        return
    # Find a width, `n_open`, such that each start is among that many samples around its guess.
    i = 0
    while i < n_inner:
        starts[i] = max(min(before + <Py_ssize_t>((i + 1) * size) - n_open // 2, n + 1 - n_open), 0)
        if (starts[i] == 0 or is_before_edge(&buckets, starts[i] - 1, edges[i])) and (
            starts[i] + n_open > n or not is_before_edge(&buckets, starts[i] + n_open - 1, edges[i])
        ):
            i += 1
        else:
            n_open = min(2 * n_open, n + 1)
    # The binary searches advance in step, so that none branches or waits for its own loads.
    for i in range(n_inner):
        starts[i] = min(starts[i], n + 1 - n_open)
    while n_open > 1:
        half = n_open >> 1
        for i in range(n_inner):
            starts[i] += half & -<int64_t>is_before_edge(&buckets, starts[i] + half - 1, edges[i])
        n_open -= half
    for i in range(n_inner):
        starts[i] = before = max(starts[i], before)


cdef inline Py_ssize_t find_next_edges(
    const Buckets* buckets, Py_ssize_t bucket, double* size, int64_t* edges
) noexcept nogil:
    """Given where a bucket starts in `edges[0]`, append where it and the next ones stop.

    Returns their number, and leaves their mean size in `size` as the next guess.
    """
    cdef Py_ssize_t count = min(BUCKETS_AT_ONCE, buckets.n_buckets - bucket)
    find_bucket_starts(buckets, bucket + 1, count, edges[0], size[0], edges + 1)
    size[0] = <double>(edges[count] - edges[0]) / count
    return count


def bucket_edges(x, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_buckets):
    """Cut the samples from `start` to `stop` into equal spans of x. Return all their edges."""
    cdef View view = None if x is None else view_of(x, 1)
    cdef Samples positions = Samples(NULL, stop, 0, FLOAT64) if x is None else view.along(0)
    if not (0 <= start < stop <= positions.n and n_buckets > 0):
        raise ValueError("there is nothing to cut into buckets")
    cdef Buckets buckets = equal_buckets(part_of(positions, start, stop), n_buckets)
    cdef GrowingArray edges = growing_array(intp)
    cdef int64_t* found = <int64_t*>edges.room_for(buckets.n_buckets + 1)
    cdef Py_ssize_t bucket = 0, work = 0
    cdef double size = <double>(stop - start) / buckets.n_buckets
    found[0] = 0
    with nogil:
        while bucket < buckets.n_buckets:
            bucket += find_next_edges(&buckets, bucket, &size, found + bucket)
            poll_interrupt(&work, 100 * BUCKETS_AT_ONCE)
    edges.n = buckets.n_buckets + 1
    return start + edges.release()
