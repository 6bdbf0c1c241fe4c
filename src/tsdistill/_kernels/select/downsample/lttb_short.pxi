# LTTB on short buckets, where waiting for the choice in the bucket before would take most time.
#
# A window of buckets is cut into N_CHAINS chains of equal length. A sweep advances all chains
# together, each from the last apex of the chain before, which at first is a guess. An anchor soon
# stops mattering, so a second sweep usually reaches a step that changes no choice, and ends there.
# If it does not, as on a zigzag, the buckets are taken one by one.

cdef enum:
    SHORT_BUCKET = 64    # samples at most
    LTTB_WINDOW = 16384  # samples at most
    N_CHAINS = 8
    LONGEST_CHAIN = 250  # buckets
    SERIAL_WINDOWS = 16  # that are taken one bucket at a time, after sweeps have failed
    AREAS_STEP = SHORT_BUCKET + LANES


cdef struct LttbWindow:
    # Indices count from the first anchor. x and y can be read a bucket beyond their ends.
    double[LTTB_WINDOW + SHORT_BUCKET] spare_x, spare_y
    double[N_CHAINS * LONGEST_CHAIN] centre_x  # of the bucket after each
    double[N_CHAINS * LONGEST_CHAIN] centre_y
    int32_t[N_CHAINS * LONGEST_CHAIN + 2] edges
    int32_t[N_CHAINS * LONGEST_CHAIN] apexes
    const double* x
    const double* y
    Py_ssize_t chain_length
    int32_t bucket_size  # at most
    Samples next_x       # the input after the window, which is fetched meanwhile
    Samples next_y


cdef inline TriangleBase base_in_window(
    const LttbWindow* window, Py_ssize_t bucket, Py_ssize_t anchor
) noexcept nogil:
    cdef double y0 = window.y[anchor], run = window.x[anchor] - window.centre_x[bucket]
    return TriangleBase(1, run, window.centre_y[bucket] - y0, run * y0)


cdef inline void measure_bucket(
    const LttbWindow* window, Py_ssize_t bucket, Py_ssize_t anchor, double* areas
) noexcept nogil:
    """Write the areas in whole vectors, and then zeros: buckets differ by at most two samples."""
    cdef Py_ssize_t start = window.edges[bucket], count = window.edges[bucket + 1] - start, i
    cdef double x0 = window.x[anchor]
    cdef TriangleBase base = base_in_window(window, bucket, anchor)
    for i in range((window.bucket_size + LANES - 1) & -LANES):
        areas[i] = triangle_area(base, x0 - window.x[start + i], window.y[start + i])
    areas[count] = areas[count + 1] = areas[count + 2] = 0


cdef bint sweep_chains(LttbWindow* window) noexcept nogil:
    """Choose as in long buckets, with the same rounding. Return whether the choices are final."""
    cdef double[N_CHAINS * AREAS_STEP + LANES] memory
    cdef double* areas = <double*>cache_aligned(memory)
    cdef double[N_CHAINS] largest
    cdef Py_ssize_t[N_CHAINS] anchors, places  # of the pair of samples with the largest area
    cdef Py_ssize_t length = window.chain_length, step, chain, bucket, changes, i
    cdef const double* pair
    cdef double area
    for chain in range(N_CHAINS):
        anchors[chain] = window.apexes[chain * length - 1] if chain else 0
    for step in range(length):
        for chain in range(N_CHAINS):
            bucket = chain * length + step
            measure_bucket(window, bucket, anchors[chain], areas + chain * AREAS_STEP)
        fetch_ahead(&window.next_x, N_CHAINS * window.bucket_size)
        fetch_ahead(&window.next_y, N_CHAINS * window.bucket_size)
        for chain in range(N_CHAINS):
            largest[chain], places[chain] = 0, 0
        for i in range(0, window.bucket_size, 2):
            for chain in range(N_CHAINS):
                pair = areas + chain * AREAS_STEP + i
                area = larger(pair[0], pair[1])
                places[chain] = i if area > largest[chain] else places[chain]
                largest[chain] = larger(area, largest[chain])
        changes = 0
        for chain in range(N_CHAINS):
            bucket, pair = chain * length + step, areas + chain * AREAS_STEP + places[chain]
            i = places[chain] + (bits_of(pair[1]) > bits_of(pair[0]))
            anchors[chain] = window.edges[bucket] + i
            changes |= anchors[chain] ^ window.apexes[bucket]
            window.apexes[bucket] = <int32_t>anchors[chain]
        if not changes:
            return True
    return False


cdef void choose_one_by_one(LttbWindow* window, Py_ssize_t n_buckets) noexcept nogil:
    """The loop branches on purpose: on periodic data the processor then guesses each apex."""
    cdef Py_ssize_t anchor = 0, bucket, i
    cdef double x0, area, largest
    cdef TriangleBase base
    for bucket in range(n_buckets):
        base, x0, largest = base_in_window(window, bucket, anchor), window.x[anchor], -1
        window.apexes[bucket] = window.edges[bucket]
        for i in range(window.edges[bucket], window.edges[bucket + 1]):
            area = triangle_area(base, x0 - window.x[i], window.y[i])
            if area > largest:
                largest, anchor, window.apexes[bucket] = area, i, <int32_t>i


cdef void find_centres(LttbWindow* window) noexcept nogil:
    cdef const int32_t* edges = &window.edges[1]
    cdef Py_ssize_t i
    for i in range(N_CHAINS * window.chain_length):
        window.centre_x[i] = 0.5 * (window.x[edges[i]] + window.x[edges[i + 1] - 1])
        window.centre_y[i] = sum_in_lanes(&window.y[edges[i]], edges[i + 1] - edges[i])
    for i in range(N_CHAINS * window.chain_length):
        window.centre_y[i] /= edges[i + 1] - edges[i]


cdef const double* read_with_margin(Samples rest, Py_ssize_t n, double* spare) noexcept nogil:
    """The first n samples, with SHORT_BUCKET more doubles after them."""
    if is_plain(&rest) and n + SHORT_BUCKET <= rest.n:
        return <const double*>rest.data
    copy_samples(&rest, 0, n, spare)
    return spare


cdef int read_lttb_window(
    const Series* series, Py_ssize_t start, Py_ssize_t n, LttbWindow* window, Py_ssize_t* work
) except -1 nogil:
    """Check n samples. Return False if ticks would be rounded, or areas could leave the range."""
    cdef Samples x = part_of(series.x, start, start + n)
    cdef const uint64_t* ticks = <const uint64_t*>x.data
    cdef uint64_t used_bits = 0, first
    cdef Py_ssize_t i
    require_order(series, start, start + n, work)
    window.x = window.spare_x
    if x.data == NULL:
        for i in range(n):
            window.spare_x[i] = <int32_t>i
    elif x.dtype == INT64:
        first = ticks[0]
        for i in range(n):
            window.spare_x[i] = to_double(ticks[i] - first)
            used_bits |= ticks[i] - first
        if used_bits >> 52 > (used_bits - 1) & ~used_bits:  # they lie over 52 bits apart
            return False
    else:
        window.x = read_with_margin(part_of(series.x, start, series.x.n), n, window.spare_x)
    window.y = read_with_margin(part_of(series.y, start, series.y.n), n, window.spare_y)
    memset(&window.spare_x[n], 0, SHORT_BUCKET * sizeof(double))
    memset(&window.spare_y[n], 0, SHORT_BUCKET * sizeof(double))
    window.next_x = part_of(series.x, start + n, series.y.n)
    window.next_y = part_of(series.y, start + n, series.y.n)
    if not all_within(window.y, n, 2.0**700):
        require_finite(window.y, n)
        return False
    cdef double span = window.x[n - 1] - window.x[0]
    return span == 0 or 2.0**-200 < span < 2.0**200


cdef int choose_in_short_buckets(
    const Series* series, LttbWindow* window, int64_t* indices, Py_ssize_t* work
) except -1 nogil:
    """Write the index that each bucket keeps, or return False if `read_lttb_window` does."""
    cdef Py_ssize_t n_buckets = series.n_points - 2, first = 0, anchor = 0, length, count, n, i
    cdef Py_ssize_t n_serial = 0, longest = min(
        LONGEST_CHAIN, LTTB_WINDOW // (N_CHAINS * (series.y.n // n_buckets + 2)) - 1
    )
    while first < n_buckets:
        count = min(N_CHAINS * longest, n_buckets - first)
        window.chain_length = length = (count + N_CHAINS - 1) // N_CHAINS
        for i in range(N_CHAINS * length + 2):  # buckets beyond the series are empty
            window.edges[i] = <int32_t>(lttb_edge(series, first + i) - anchor)
        window.bucket_size, n = 0, window.edges[N_CHAINS * length + 1]
        for i in range(N_CHAINS * length):
            window.bucket_size = max(window.bucket_size, window.edges[i + 1] - window.edges[i])
        expect(n <= LTTB_WINDOW and window.bucket_size <= SHORT_BUCKET)
        if not read_lttb_window(series, anchor, n, window, work):
            return False
        poll_interrupt(work, n)
        find_centres(window)
        memset(window.apexes, 0, N_CHAINS * length * sizeof(int32_t))
        for i in range(1, N_CHAINS):
            window.apexes[i * length - 1] = window.edges[i * length] - 1
        if n_serial or not (sweep_chains(window) or sweep_chains(window)):
            n_serial = (n_serial or SERIAL_WINDOWS) - 1
            choose_one_by_one(window, count)
        for i in range(count):
            indices[first + i] = series.origin + anchor + window.apexes[i]
        first, anchor = first + count, anchor + window.apexes[count - 1]
    return True
