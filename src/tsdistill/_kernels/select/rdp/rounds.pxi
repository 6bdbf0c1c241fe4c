# Measuring a round of buffered chords, all of about one width, without mispredicting a branch.

cdef extern from *:
    """
    #ifdef __clang__
    #define TSDISTILL_IS_CLANG 1
    #else
    #define TSDISTILL_IS_CLANG 0
    #endif
    """
    const bint IS_CLANG "TSDISTILL_IS_CLANG"

cdef enum:
    ROUND = 128  # chords


cdef struct Round:
    const PackedChord* packed
    Py_ssize_t n_chords
    Py_ssize_t n_inner    # no chord has more inner samples, and none has less than half as many
    bint needs_every_bit  # of each distance; otherwise it may lack those that a tagged key drops


cdef struct ScanResults:
    # For each chord of a round.
    uint32_t places[ROUND]   # of its farthest sample, counted from its start
    double distances[ROUND]  # of that sample; at first only its key
    double lengths_squared[ROUND]
    double dxs[ROUND]


cdef inline Points rows_of(const ChordBuffer* buffer, Py_ssize_t channel) noexcept nogil:
    cdef Py_ssize_t pitch = pitch_of(&buffer.curve)
    return Points(buffer.rows, buffer.rows + (1 + channel) * pitch, pitch, 0)


cdef inline Points set_buffered_chord(
    Points rows, bint has_x, Geometry geometry, PackedChord packed, Chord* chord
) noexcept nogil:
    """Set a chord, and return its inner points."""
    cdef Py_ssize_t width = width_of(packed)
    cdef Points points = points_from(rows, start_of(packed))
    chord.start, chord.width = points, width
    if not has_x or not set_chord(
        chord, geometry, points.x[0], points.y[0], points.x[width], points.y[width]
    ):
        points.x = RAMP
        if geometry.n_axes == 2:  # the same chord, without testing whether it is a point
            geometry.distance = VERTICAL
        set_chord(chord, geometry, 0, points.y[0], RAMP[width], points.y[width])
    return points_from(points, 1)


cdef inline void note_scan(
    ScanResults* results, Py_ssize_t k, const Chord* chord, KeyForm form, double key,
    Py_ssize_t place,
) noexcept nogil:
    """A chord that counts as a point has a form of its own. NaN has it scanned again."""
    results.places[k] = <uint32_t>place + 1
    results.distances[k] = key if chord.geometry.form == form else NAN
    results.lengths_squared[k], results.dxs[k] = chord.length_squared, chord.dx


cdef inline void finish_scans(
    Geometry geometry, Py_ssize_t count, ScanResults* results
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        results.distances[k] = distance_of(
            geometry, results.distances[k], results.lengths_squared[k], results.dxs[k]
        )


cdef inline void scan_in_lanes(
    Points rows, bint has_x, Geometry geometry, Round round, Py_ssize_t n_lanes, bint is_paired,
    ScanResults* results,
) noexcept nogil:
    """With 0 lanes, each loop is as long as its chord."""
    cdef KeyForm form = geometry.form
    cdef Points points
    cdef Chord chord
    cdef int64_t tagged = PLACES - 1  # of the first point
    cdef double key
    cdef Py_ssize_t n_points, k
    for k in range(round.n_chords):
        points = set_buffered_chord(rows, has_x, geometry, round.packed[k], &chord)
        n_points = width_of(round.packed[k]) - 1
        if n_lanes != 1:
            tagged = top_tagged_key_as(
                &chord, form, geometry.n_axes, points, n_points,
                n_lanes or ((n_points + 31) // 2 & -16 if is_paired else n_points), is_paired,
            )
        key = from_bits(tagged & KEY_BITS)
        if n_lanes == 1 or round.needs_every_bit:
            key = signed_key(&chord, form, geometry.n_axes, points, place_of(tagged))
        note_scan(results, k, &chord, form, key, place_of(tagged))


cdef inline void scan_in_two_parts(
    Points rows, bint has_x, Geometry geometry, Round round, ScanResults* results
) noexcept nogil:
    """For chords with more points than a tagged key has places."""
    cdef Py_ssize_t n, back, place, k
    cdef int64_t tagged, rival
    cdef Points points
    cdef Chord chord
    for k in range(round.n_chords):
        points = set_buffered_chord(rows, has_x, geometry, round.packed[k], &chord)
        n = (width_of(round.packed[k]) + 62) // 2 & -32
        back = width_of(round.packed[k]) - 1 - n
        tagged = top_tagged_key_as(&chord, TO_LINE, 2, points, n, n // 2, True)
        rival = top_tagged_key_as(&chord, TO_LINE, 2, points_from(points, back), n, n // 2, True)
        place = pick(rival & KEY_BITS > tagged, back + place_of(rival), place_of(tagged))
        note_scan(results, k, &chord, TO_LINE, signed_key(&chord, TO_LINE, 2, points, place), place)


cdef inline void scan_round_as(
    Points rows, bint has_x, Geometry geometry, Round round, ScanResults* results
) noexcept nogil:
    """gcc vectorises a loop of up to 16 only if its length is unknown, and clang only if known."""
    cdef Py_ssize_t n = round.n_inner
    if geometry.n_axes > 3:
        scan_in_lanes(rows, has_x, geometry, round, 0, False, results)
    elif n > PLACES and geometry.form == TO_LINE:
        scan_in_two_parts(rows, has_x, geometry, round, results)
    elif n == 1:
        scan_in_lanes(rows, has_x, geometry, round, 1, False, results)
    elif n <= 16 and not IS_CLANG:  # these bit masks only show the compiler what n is a multiple of
        scan_in_lanes(rows, has_x, geometry, round, (n - 1 & 28) + 4, False, results)
    elif n == 4:
        scan_in_lanes(rows, has_x, geometry, round, 2, True, results)
    elif n == 8:
        scan_in_lanes(rows, has_x, geometry, round, 4, True, results)
    elif n == 16:
        scan_in_lanes(rows, has_x, geometry, round, 8, True, results)
    else:
        scan_in_lanes(rows, has_x, geometry, round, 0, True, results)
    if goes_by_x(geometry.distance):  # with that test inside, the loop would not vectorise
        finish_scans(Geometry(VERTICAL, geometry.form, geometry.n_axes), round.n_chords, results)
    else:
        finish_scans(Geometry(SEGMENT, geometry.form, geometry.n_axes), round.n_chords, results)


cdef void scan_round(
    const ChordBuffer* buffer, Py_ssize_t channel, const Round* round, ScanResults* results
) noexcept nogil:
    """Each set of constants gets loops of its own from the compiler."""
    cdef Geometry geometry = buffer.curve.geometry
    cdef Points rows = rows_of(buffer, channel)
    cdef bint has_x = buffer.curve.x.data != NULL
    if geometry.n_axes > 3:
        scan_round_as(rows, has_x, geometry, round[0], results)
    elif geometry.form == IN_SPACE:
        scan_round_as(rows, True, Geometry(geometry.distance, IN_SPACE, 3), round[0], results)
    elif geometry.form == IN_TIME:
        scan_round_as(rows, True, Geometry(SYNCHRONOUS, IN_TIME, 3), round[0], results)
    elif geometry.form == TO_SEGMENT:
        scan_round_as(rows, has_x, Geometry(SEGMENT, TO_SEGMENT, 2), round[0], results)
    elif has_x:
        scan_round_as(rows, True, Geometry(geometry.distance, TO_LINE, 2), round[0], results)
    else:
        scan_round_as(rows, False, Geometry(geometry.distance, TO_LINE, 2), round[0], results)


cdef inline int64_t apply_tolerance(
    double* distance, ChannelTolerance tolerance, double slack
) noexcept nogil:
    """Make it the user's, or 0 if within the tolerance. If unsure, make it NaN and return -1."""
    cdef double least = distance[0] * tolerance.unscale
    cdef double epsilon = tolerance.epsilon, rounding = tolerance.rounding
    cdef int64_t is_beyond = least > epsilon, is_sure = (
        ((least >= RELIABLE * rounding) | (least + rounding <= epsilon))
        & (is_beyond | (least * slack <= epsilon))
    )
    distance[0] = from_bits(bits_of(least) & -is_beyond | (is_sure - 1))
    return is_sure - 1


cdef int measure_round(
    const ChordBuffer* buffer, Py_ssize_t channel, const Round* round, ScanResults* results
) except -1 nogil:
    """A chord that is within the tolerance gets the distance 0."""
    cdef ChannelTolerance tolerance = buffer.tolerances[channel]
    cdef double slack = 1 if round.needs_every_bit else 1 + 1e-13
    cdef Py_ssize_t n_chords = round.n_chords, k
    cdef int64_t is_unsure = 0
    scan_round(buffer, channel, round, results)
    if buffer.n_tolerances == 1:  # this loop vectorises
        for k in range(n_chords):
            is_unsure |= apply_tolerance(&results.distances[k], tolerance, slack)
    else:
        for k in range(n_chords):
            tolerance = tolerances_of(buffer, round.packed[k])[channel]
            is_unsure |= apply_tolerance(&results.distances[k], tolerance, slack)
    for k in range(n_chords if is_unsure else 0):
        if results.distances[k] != results.distances[k]:
            results.distances[k] = measure_again(
                buffer, channel, round.packed[k], &results.places[k]
            )
    return 0


cdef double measure_again(
    const ChordBuffer* buffer, Py_ssize_t channel, PackedChord packed, uint32_t* place
) except -1 nogil:
    cdef const ChannelTolerance* tolerance = tolerances_of(buffer, packed) + channel
    cdef Py_ssize_t first = start_of(packed)
    cdef ChordSearch search
    begin_search(&search, &buffer.curve, channel, first, first + width_of(packed), buffer.work)
    search.farthest = first + place[0]
    if search.chord.geometry.form != buffer.curve.geometry.form:
        scan_chord(&search)
    cdef double distance = reliable_distance(&search, NULL, tolerance)
    place[0] = <uint32_t>(search.farthest - first)
    return distance if distance > tolerance.epsilon else 0


cdef int measure_channels(
    const ChordBuffer* buffer, const Round* round, ScanResults* worst
) except -1 nogil:
    """The results of each chord's worst channel, with distances in that channel's unit."""
    cdef ScanResults results
    cdef Py_ssize_t channel, k
    cdef double unit, priority
    cdef bint has_one_set = buffer.n_tolerances == 1, is_worse
    for k in range(round.n_chords):
        worst.places[k], worst.distances[k] = 1, 0
    for channel in range(buffer.curve.n_channels):
        measure_round(buffer, channel, round, &results)
        unit = buffer.tolerances[channel].unit
        for k in range(round.n_chords):
            if not has_one_set:
                unit = tolerances_of(buffer, round.packed[k])[channel].unit
            priority = results.distances[k] / unit
            is_worse = goes_first(priority, results.places[k], worst.distances[k], worst.places[k])
            worst.places[k] = <uint32_t>pick(is_worse, results.places[k], worst.places[k])
            worst.distances[k] = larger(priority, worst.distances[k])
        poll_interrupt(buffer.work, round.n_chords * round.n_inner)
    return 0
