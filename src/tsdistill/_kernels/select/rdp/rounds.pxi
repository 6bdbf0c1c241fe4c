# Measuring a round of staged chords, all of about one width, without mispredicting a branch.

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
    const Span* spans
    Py_ssize_t n_chords
    Py_ssize_t n_inner    # no chord has more inner samples, and none has less than half as many
    bint needs_every_bit  # of each distance; otherwise it may lack those that a rank drops


cdef struct Findings:
    # For each chord of a round.
    uint32_t places[ROUND]   # of its farthest sample, counted from its start
    double distances[ROUND]  # of that sample; at first only its key
    double lengths_squared[ROUND]
    double dxs[ROUND]


cdef inline Points rows_of(const Stage* stage, Py_ssize_t channel) noexcept nogil:
    cdef Py_ssize_t pitch = pitch_of(&stage.curve)
    return Points(stage.rows, stage.rows + (1 + channel) * pitch, pitch, 0)


cdef inline Points aim_on_stage(
    Points rows, bint has_x, Geometry geometry, Span span, Chord* chord
) noexcept nogil:
    """Aim a chord, and return its inner points."""
    cdef Py_ssize_t width = width_of(span)
    cdef Points points = points_from(rows, start_of(span))
    chord.start, chord.width = points, width
    if not has_x or not aim_chord(
        chord, geometry, points.x[0], points.y[0], points.x[width], points.y[width]
    ):
        points.x = RAMP
        if geometry.n_axes == 2:  # it aims alike, without testing whether the chord is a point
            geometry.distance = VERTICAL
        aim_chord(chord, geometry, 0, points.y[0], RAMP[width], points.y[width])
    return points_from(points, 1)


cdef inline void note_scan(
    Findings* found, Py_ssize_t k, const Chord* chord, KeyForm form, double key, Py_ssize_t place
) noexcept nogil:
    """A chord that counts as a point has a form of its own. NaN has it scanned again."""
    found.places[k] = <uint32_t>place + 1
    found.distances[k] = key if chord.geometry.form == form else NAN
    found.lengths_squared[k], found.dxs[k] = chord.length_squared, chord.dx


cdef inline void finish_scans(Geometry geometry, Py_ssize_t count, Findings* found) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        found.distances[k] = distance_of(
            geometry, found.distances[k], found.lengths_squared[k], found.dxs[k]
        )


cdef inline void scan_in_lanes(
    Points rows, bint has_x, Geometry geometry, Round round, Py_ssize_t n_lanes, bint is_paired,
    Findings* found,
) noexcept nogil:
    """With 0 lanes, each loop is as long as its chord."""
    cdef KeyForm form = geometry.form
    cdef Points points
    cdef Chord chord
    cdef int64_t rank = PLACES - 1  # of the first point
    cdef double key
    cdef Py_ssize_t n_points, k
    for k in range(round.n_chords):
        points = aim_on_stage(rows, has_x, geometry, round.spans[k], &chord)
        n_points = width_of(round.spans[k]) - 1
        if n_lanes != 1:
            rank = top_rank_as(
                &chord, form, geometry.n_axes, points, n_points,
                n_lanes or ((n_points + 31) // 2 & -16 if is_paired else n_points), is_paired,
            )
        key = from_bits(rank & KEY_BITS)
        if n_lanes == 1 or round.needs_every_bit:
            key = signed_key(&chord, form, geometry.n_axes, points, place_of(rank))
        note_scan(found, k, &chord, form, key, place_of(rank))


cdef inline void scan_in_two_parts(
    Points rows, bint has_x, Geometry geometry, Round round, Findings* found
) noexcept nogil:
    """For chords with more points than a rank has places."""
    cdef Py_ssize_t n, back, place, k
    cdef int64_t rank, rival
    cdef Points points
    cdef Chord chord
    for k in range(round.n_chords):
        points = aim_on_stage(rows, has_x, geometry, round.spans[k], &chord)
        n = (width_of(round.spans[k]) + 62) // 2 & -32
        back = width_of(round.spans[k]) - 1 - n
        rank = top_rank_as(&chord, TO_LINE, 2, points, n, n // 2, True)
        rival = top_rank_as(&chord, TO_LINE, 2, points_from(points, back), n, n // 2, True)
        place = pick(rival & KEY_BITS > rank, back + place_of(rival), place_of(rank))
        note_scan(found, k, &chord, TO_LINE, signed_key(&chord, TO_LINE, 2, points, place), place)


cdef inline void scan_round_as(
    Points rows, bint has_x, Geometry geometry, Round round, Findings* found
) noexcept nogil:
    """gcc vectorises a loop of up to 16 only if its length is unknown, and clang only if known."""
    cdef Py_ssize_t n = round.n_inner
    if geometry.n_axes > 3:
        scan_in_lanes(rows, has_x, geometry, round, 0, False, found)
    elif n > PLACES and geometry.form == TO_LINE:
        scan_in_two_parts(rows, has_x, geometry, round, found)
    elif n == 1:
        scan_in_lanes(rows, has_x, geometry, round, 1, False, found)
    elif n <= 16 and not IS_CLANG:  # these bit masks only show the compiler what n is a multiple of
        scan_in_lanes(rows, has_x, geometry, round, (n - 1 & 28) + 4, False, found)
    elif n == 4:
        scan_in_lanes(rows, has_x, geometry, round, 2, True, found)
    elif n == 8:
        scan_in_lanes(rows, has_x, geometry, round, 4, True, found)
    elif n == 16:
        scan_in_lanes(rows, has_x, geometry, round, 8, True, found)
    else:
        scan_in_lanes(rows, has_x, geometry, round, 0, True, found)
    if goes_by_x(geometry.distance):  # with that test inside, the loop would not vectorise
        finish_scans(Geometry(VERTICAL, geometry.form, geometry.n_axes), round.n_chords, found)
    else:
        finish_scans(Geometry(SEGMENT, geometry.form, geometry.n_axes), round.n_chords, found)


cdef void scan_round(
    const Stage* stage, Py_ssize_t channel, const Round* round, Findings* found
) noexcept nogil:
    """Each set of constants gets loops of its own from the compiler."""
    cdef Geometry geometry = stage.curve.geometry
    cdef Points rows = rows_of(stage, channel)
    cdef bint has_x = stage.curve.x.data != NULL
    if geometry.n_axes > 3:
        scan_round_as(rows, has_x, geometry, round[0], found)
    elif geometry.form == IN_SPACE:
        scan_round_as(rows, True, Geometry(geometry.distance, IN_SPACE, 3), round[0], found)
    elif geometry.form == IN_TIME:
        scan_round_as(rows, True, Geometry(SYNCHRONOUS, IN_TIME, 3), round[0], found)
    elif geometry.form == TO_SEGMENT:
        scan_round_as(rows, has_x, Geometry(SEGMENT, TO_SEGMENT, 2), round[0], found)
    elif has_x:
        scan_round_as(rows, True, Geometry(geometry.distance, TO_LINE, 2), round[0], found)
    else:
        scan_round_as(rows, False, Geometry(geometry.distance, TO_LINE, 2), round[0], found)


cdef inline int64_t judge(double* distance, Gauge gauge, double slack) noexcept nogil:
    """Make it the user's, or 0 if within the tolerance. If unsure, make it NaN and return -1."""
    cdef double least = distance[0] * gauge.unscale
    cdef int64_t is_beyond = least > gauge.epsilon, is_sure = (
        ((least >= DOUBT * gauge.blur) | (least + gauge.blur <= gauge.epsilon))
        & (is_beyond | (least * slack <= gauge.epsilon))
    )
    distance[0] = from_bits(bits_of(least) & -is_beyond | (is_sure - 1))
    return is_sure - 1


cdef int measure_round(
    const Stage* stage, Py_ssize_t channel, const Round* round, Findings* found
) except -1 nogil:
    """A chord that is within the tolerance gets the distance 0."""
    cdef Gauge gauge = stage.gauges[channel]
    cdef double slack = 1 if round.needs_every_bit else 1 + 1e-13
    cdef Py_ssize_t n_chords = round.n_chords, k
    cdef int64_t is_unsure = 0
    scan_round(stage, channel, round, found)
    if stage.n_gauged == 1:  # this loop vectorises
        for k in range(n_chords):
            is_unsure |= judge(&found.distances[k], gauge, slack)
    else:
        for k in range(n_chords):
            gauge = gauges_of(stage, round.spans[k])[channel]
            is_unsure |= judge(&found.distances[k], gauge, slack)
    for k in range(n_chords if is_unsure else 0):
        if found.distances[k] != found.distances[k]:
            found.distances[k] = measure_again(stage, channel, round.spans[k], &found.places[k])
    return 0


cdef double measure_again(
    const Stage* stage, Py_ssize_t channel, Span span, uint32_t* place
) except -1 nogil:
    cdef const Gauge* gauge = gauges_of(stage, span) + channel
    cdef Py_ssize_t first = start_of(span)
    cdef ChordSearch search
    begin_search(&search, &stage.curve, channel, first, first + width_of(span), stage.work)
    search.farthest = first + place[0]
    if search.chord.geometry.form != stage.curve.geometry.form:
        scan_chord(&search)
    cdef double distance = settled_distance(&search, NULL, gauge)
    place[0] = <uint32_t>(search.farthest - first)
    return distance if distance > gauge.epsilon else 0


cdef int measure_channels(const Stage* stage, const Round* round, Findings* worst) except -1 nogil:
    """The findings of each chord's worst channel, with distances in that channel's unit."""
    cdef Findings found
    cdef Py_ssize_t channel, k
    cdef double unit, priority
    cdef bint has_one_gauge = stage.n_gauged == 1, is_worse
    for k in range(round.n_chords):
        worst.places[k], worst.distances[k] = 1, 0
    for channel in range(stage.curve.n_channels):
        measure_round(stage, channel, round, &found)
        unit = stage.gauges[channel].unit
        for k in range(round.n_chords):
            if not has_one_gauge:
                unit = gauges_of(stage, round.spans[k])[channel].unit
            priority = found.distances[k] / unit
            is_worse = outdoes(priority, found.places[k], worst.distances[k], worst.places[k])
            worst.places[k] = <uint32_t>pick(is_worse, found.places[k], worst.places[k])
            worst.distances[k] = larger(priority, worst.distances[k])
        poll_interrupt(stage.work, round.n_chords * round.n_inner)
    return 0
