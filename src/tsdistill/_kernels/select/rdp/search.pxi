# One search along a curve for a chord's farthest sample in one channel.

cdef struct ChordSearch:
    const Curve* curve
    Py_ssize_t channel
    Samples y           # the channel's column, or the first
    Py_ssize_t first
    Py_ssize_t last
    Chord chord
    bint by_position    # x counts samples
    int64_t key         # the KEY_BITS of the farthest sample so far
    Py_ssize_t farthest
    Py_ssize_t n_steps  # its cost so far, in scans of one block
    Py_ssize_t* work


cdef inline double x_at(const ChordSearch* search, Py_ssize_t index) noexcept nogil:
    return index if search.by_position else sample_at(&search.curve.x, index)


cdef inline void begin_search(
    ChordSearch* search, const Curve* curve, Py_ssize_t channel, Py_ssize_t first, Py_ssize_t last,
    Py_ssize_t* work,
) noexcept nogil:
    search.curve, search.channel, search.y = curve, channel, axis_of(curve, 1 + channel)
    search.first, search.last, search.work = first, last, work
    search.key, search.farthest, search.n_steps = -1, first + 1, 0
    search.by_position = curve.x.data == NULL
    if curve.geometry.n_axes > 2:
        search.chord.start = Points(NULL, <const double*>curve.y.data + first, pitch_of(curve), 0)
        search.chord.width = last - first
    while not set_chord(
        &search.chord, curve.geometry, x_at(search, first), sample_at(&search.y, first),
        x_at(search, last), sample_at(&search.y, last),
    ):
        search.by_position = True


cdef inline void ignore_nearer_than(ChordSearch* search, double distance) noexcept nogil:
    """Spare the search what cannot matter. If that is all, it finds the first sample."""
    cdef const Chord* chord = &search.chord
    expect(chord.geometry.distance == VERTICAL)
    if distance > 0:
        search.key = bits_of(distance * chord.dx * (1 - 1e-12)) & KEY_BITS


cdef inline Points read_points(
    const ChordSearch* search, Py_ssize_t start, Py_ssize_t count, double* spare
) noexcept nogil:
    """Samples from `start`. `spare` has room for twice the count."""
    cdef const double* y = read(&search.y, start, count, spare)
    if search.by_position:
        return Points(&RAMP[0], y, pitch_of(search.curve), start)
    return Points(read(&search.curve.x, start, count, spare + count), y, pitch_of(search.curve), 0)


cdef inline bint may_beat(const ChordSearch* search, int64_t key, Py_ssize_t index) noexcept nogil:
    return key + (index < search.farthest) > search.key


cdef inline void offer_sample(ChordSearch* search, int64_t key, Py_ssize_t index) noexcept nogil:
    search.farthest += (index - search.farthest) * may_beat(search, key, index)
    search.key = max(search.key, key)


cdef inline void scan_samples(
    ChordSearch* search, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef double[2 * PLACES] spare
    expect(search.first < start and start + count <= search.last)
    cdef Points points = read_points(search, start, count, spare)
    cdef int64_t tagged = top_tagged_key(&search.chord, points, count)
    offer_sample(search, tagged & KEY_BITS, start + place_of(tagged))
    search.n_steps += 1


cdef void scan_chord(ChordSearch* search) noexcept nogil:
    cdef Py_ssize_t start = search.first + 1
    while start < search.last:
        scan_samples(search, start, min(PLACES, search.last - start))
        start += PLACES


cdef void scan_block(ChordSearch* search, Py_ssize_t start) noexcept nogil:
    """Slid to lie inside the chord, so that the loop has a fixed length. Overlap does no harm."""
    scan_samples(search, min(max(start, search.first + 1), search.last - SCAN_BLOCK), SCAN_BLOCK)


cdef inline double distance_found(const ChordSearch* search) noexcept nogil:
    cdef double[2] spare
    cdef const Chord* chord = &search.chord
    cdef double key = key_at(chord, read_points(search, search.farthest, 1, spare), 0)
    return distance_of(chord.geometry, key, chord.length_squared, chord.dx)
