# Splitting many short chords without mispredicting a branch.
#
# Most chords are short, and a plain recursion spends its time on wrong guesses: how long is the
# loop, does the chord split, are its halves empty? Here the staged chords are taken by classes of
# width, from the widest down and in rounds. Each loop thus runs as long as the last did, each
# decision is arithmetic, and the processor overlaps the chords of a round.

cdef enum:
    N_WIDTH_CLASSES = 12
    ROUND = 128

# The most inner samples that a chord of each class has. Class 0 needs no work.
cdef int[N_WIDTH_CLASSES] CLASS_LANES = [0, 1, 4, 8, 16, 24, 32, 48, 64, 112, 176, PLACES]


cdef struct Worklist:
    Span* due       # the chords of the present class
    Span* waiting   # the narrower ones
    Py_ssize_t n_due
    Py_ssize_t n_waiting


cdef struct Round:
    const Span* spans
    Py_ssize_t n_chords
    Py_ssize_t n_lanes


cdef struct Findings:
    # For each chord of a round: its farthest sample, counted from its start, and how far that is.
    uint32_t places[ROUND]
    double distances[ROUND]  # 0 if within the tolerance


cdef inline Points aim_on_stage(
    const Curve* curve, Geometry geometry, Py_ssize_t channel, Span span, Chord* chord
) noexcept nogil:
    """Aim a chord, and return its points from the first."""
    cdef Py_ssize_t width = width_of(span), pitch = pitch_of(curve)
    cdef Points points = Points(
        &RAMP[0], <const double*>curve.y.data + channel * pitch + start_of(span), pitch, 0
    )
    if curve.x.data != NULL:
        points.x = <const double*>curve.x.data + start_of(span)
    chord.start, chord.width = points, width
    while not aim_chord(
        chord, geometry, points.x[0], points.y[0], points.x[width], points.y[width]
    ):
        points.x = RAMP
    return points


cdef inline int measure_round_as(
    const Stage* stage, Geometry geometry, Py_ssize_t channel, Round round, Findings* found
) except -1 nogil:
    """A rank gives a distance but for its last bits. They are worked out only where they matter."""
    cdef Curve curve = stage.curve  # a copy, which the stores below cannot alter
    cdef double[ROUND] lengths_squared, dxs, epsilons, unscales, blurs
    cdef int64_t[ROUND] ranks
    cdef uint8_t[ROUND] is_sure
    cdef double least_sure = 0 if stage.verdicts.keep != NULL else INFINITY, distance
    cdef const Gauge* gauge
    cdef Points points
    cdef Chord chord
    cdef Span span
    cdef Py_ssize_t n_sure = 0, k
    for k in range(round.n_chords):
        span = round.spans[k]
        points = points_from(aim_on_stage(&curve, geometry, channel, span, &chord), 1)
        lengths_squared[k], dxs[k] = chord.length_squared, chord.dx
        if chord.geometry.form != geometry.form:  # a chord that is a point: leave it for below
            dxs[k] = NAN
        gauge = gauges_of(stage, span) + channel
        epsilons[k], unscales[k], blurs[k] = gauge.epsilon, gauge.unscale, greatest_blur(gauge)
        if round.n_lanes > 1:
            ranks[k] = top_rank(&chord, points, width_of(span) - 1, round.n_lanes & -4)
        else:
            ranks[k] = top_rank(&chord, points, 1, 1)
    for k in range(round.n_chords):
        distance = from_bits(ranks[k] & KEY_BITS)
        distance = distance if geometry.form == TO_LINE else sqrt(distance)
        distance = distance / stretch_of(geometry, lengths_squared[k], dxs[k]) * unscales[k]
        is_sure[k] = (distance + blurs[k] < epsilons[k] * (1 - 1e-13)) | (
            distance > larger(larger(epsilons[k], DOUBT * blurs[k]), least_sure)
        )
        n_sure += is_sure[k]
        found.distances[k] = distance if distance > epsilons[k] else 0
        found.places[k] = <uint32_t>place_of(ranks[k]) + 1
    for k in range(round.n_chords if n_sure < round.n_chords else 0):
        if not is_sure[k]:
            points = aim_on_stage(&curve, geometry, channel, round.spans[k], &chord)
            distance = distance_to(&chord, points, found.places[k])
            if distance * unscales[k] < DOUBT * blurs[k]:
                settle_on_stage(stage, channel, round.spans[k], &found.places[k], &distance)
            distance *= unscales[k]
            found.distances[k] = distance if distance > epsilons[k] else 0
    return 0


cdef int settle_on_stage(
    const Stage* stage, Py_ssize_t channel, Span span, uint32_t* place, double* distance
) except -1 nogil:
    cdef const Gauge* gauge = gauges_of(stage, span) + channel
    cdef Py_ssize_t first = start_of(span)
    cdef ChordSearch search
    begin_search(&search, &stage.curve, channel, first, first + width_of(span), stage.work)
    search.farthest = first + place[0]
    settle_doubt(&search, NULL, gauge.epsilon / gauge.unscale, distance)
    place[0] = <uint32_t>(search.farthest - first)
    return 0


cdef int measure_round(
    const Stage* stage, Py_ssize_t channel, Round round, Findings* found
) except -1 nogil:
    cdef Geometry geometry = stage.curve.geometry
    cdef Distance distance = geometry.distance
    if distance == VERTICAL:  # each constant gets a round of its own from the compiler
        return measure_round_as(stage, Geometry(VERTICAL, TO_LINE, 2), channel, round, found)
    if geometry.form == TO_LINE:
        return measure_round_as(stage, Geometry(PERPENDICULAR, TO_LINE, 2), channel, round, found)
    if geometry.form == TO_SEGMENT:
        return measure_round_as(stage, Geometry(SEGMENT, TO_SEGMENT, 2), channel, round, found)
    if geometry.form == IN_SPACE and geometry.n_axes == 3:
        return measure_round_as(stage, Geometry(distance, IN_SPACE, 3), channel, round, found)
    return measure_round_as(stage, geometry, channel, round, found)


cdef int measure_channels(const Stage* stage, Round round, Findings* worst) except -1 nogil:
    """The findings of each chord's worst channel, with distances in that channel's unit."""
    cdef Findings found
    cdef Py_ssize_t channel, k
    cdef double priority
    cdef bint is_worse
    for k in range(round.n_chords):
        worst.places[k], worst.distances[k] = 1, 0
    for channel in range(stage.curve.n_channels):
        measure_round(stage, channel, round, &found)
        for k in range(round.n_chords):
            priority = found.distances[k] / gauges_of(stage, round.spans[k])[channel].unit
            is_worse = outdoes(priority, found.places[k], worst.distances[k], worst.places[k])
            worst.places[k] = <uint32_t>pick(is_worse, found.places[k], worst.places[k])
            worst.distances[k] = larger(priority, worst.distances[k])
        poll_interrupt(stage.work, round.n_chords * round.n_lanes)
    return 0


cdef inline void sort_chords(
    Worklist* chords, const Span* spans, Py_ssize_t count, Span least_due
) noexcept nogil:
    """Write each chord to both lists, and count it in the one where it belongs, if any."""
    cdef Span* due = chords.due + chords.n_due
    cdef Span* waiting = chords.waiting + chords.n_waiting
    cdef int64_t span, least = least_due, is_due, is_open
    cdef Py_ssize_t k
    for k in range(count):
        span = spans[k]
        due[0] = waiting[0] = <Span>span
        is_due, is_open = (least - 1 - span) >> 63, (<int64_t>with_width(0, 2) - 1 - span) >> 63
        due -= is_due
        waiting += is_due - is_open
    chords.n_due, chords.n_waiting = due - chords.due, waiting - chords.waiting


cdef int split_staged(Stage* stage, Verdicts run) except -1 nogil:
    """Split all that is staged, down to the tolerance, and leave the stage empty."""
    cdef Span[2 * ROUND] halves
    cdef uint32_t[ROUND] kept
    cdef Findings found
    cdef Round round
    cdef Verdicts verdicts = stage.verdicts
    cdef Py_ssize_t width_class, count, start, k
    cdef Span least_due, span
    if stage.n_chords == 0:
        return 0
    cdef Worklist chords = Worklist(stage.spans, stage.spans + most_chords(stage), 0, 0)
    begin_verdicts(stage, run)
    for k in range(stage.n_chords):
        chords.waiting[k] = stage.chords[k].span
    chords.n_waiting = stage.n_chords
    for width_class in range(N_WIDTH_CLASSES - 1, 0, -1):
        least_due = with_width(0, CLASS_LANES[width_class - 1] + 2)
        count, chords.n_waiting = chords.n_waiting, 0
        if width_class > 1:
            sort_chords(&chords, chords.waiting, count, least_due)
        else:  # nothing narrower is left
            chords.due, chords.n_due = chords.waiting, count
        while chords.n_due:
            count = min(ROUND, chords.n_due)
            chords.n_due -= count
            round = Round(chords.due + chords.n_due, count, CLASS_LANES[width_class])
            if stage.curve.n_channels > 1:
                measure_channels(stage, round, &found)
            else:
                measure_round(stage, 0, round, &found)
            for k in range(count):
                span, kept[k] = round.spans[k], found.distances[k] > 0
                halves[k] = with_width(span, found.places[k]) & -kept[k]
                span += found.places[k] - with_width(0, found.places[k])
                halves[count + k] = span & -kept[k]
            for k in range(count):
                start = start_of(round.spans[k])
                record_split(
                    verdicts, start, start + found.places[k], start + width_of(round.spans[k]),
                    found.distances[k], kept[k],
                )
            if width_class > 1:
                sort_chords(&chords, halves, 2 * count, least_due)
            poll_interrupt(stage.work, count * round.n_lanes * stage.curve.geometry.n_axes)
    clear_stage(stage, run)
    return 0
