# Cutting the span of x into equal buckets. A sample on an edge belongs to the later bucket.

from libc.stdint cimport UINT32_MAX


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


cdef inline bint is_past_edge(
    const Buckets* buckets, Py_ssize_t index, Py_ssize_t bucket, uint64_t whole_edge
) noexcept nogil:
    if buckets.x.dtype == INT64:
        return ticks_between(&buckets.x, 0, index) >= whole_edge
    cdef double elapsed = (sample_at(&buckets.x, index) - buckets.first) * buckets.scale
    return elapsed * buckets.n_buckets >= bucket * buckets.span


cdef Py_ssize_t bucket_start(
    const Buckets* buckets, Py_ssize_t bucket, Py_ssize_t low, Py_ssize_t guess
) noexcept nogil:
    """The first sample of a bucket, known to be at least `low`. The search widens from a guess."""
    cdef Py_ssize_t high = buckets.x.n, step = 1, probe
    if bucket >= buckets.n_buckets:
        return high
    cdef uint64_t number = bucket, n_buckets = buckets.n_buckets
    cdef uint64_t whole_edge = (
        number * buckets.whole_width
        + (number * buckets.width_remainder + n_buckets - 1) // n_buckets
    )
    if buckets.x.data == NULL:
        return <Py_ssize_t>whole_edge
    probe = max(min(guess, high - 1), low)
    while low < high:
        if is_past_edge(buckets, probe, bucket, whole_edge):
            high, probe = probe, probe - step
        else:
            low, probe = probe + 1, probe + step
        step = min(2 * step, buckets.x.n)
        if not low <= probe < high:
            probe = low + (high - low) // 2
    return low


def bucket_edges(x, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_buckets):
    """Where each bucket of the samples from `start` to `stop` starts, and then `stop`."""
    cdef View view = None if x is None else view_of(x, 1)
    cdef Samples positions = Samples(NULL, stop, 0, FLOAT64) if x is None else view.along(0)
    if not (0 <= start < stop <= positions.n and n_buckets > 0):
        raise ValueError("there is nothing to cut into buckets")
    cdef Buckets buckets = equal_buckets(part_of(positions, start, stop), n_buckets)
    cdef GrowingArray edges = growing_array(intp)
    cdef int64_t* found = <int64_t*>edges.room_for(buckets.n_buckets + 1)
    cdef Py_ssize_t edge = 0, size = 0, work = 0, bucket
    with nogil:
        for bucket in range(buckets.n_buckets + 1):
            size = bucket_start(&buckets, bucket, edge, edge + size) - edge
            edge += size
            found[bucket] = start + edge
            poll_interrupt(&work, 100)
    edges.n = buckets.n_buckets + 1
    return edges.release()
