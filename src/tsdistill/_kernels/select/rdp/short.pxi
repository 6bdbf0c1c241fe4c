# Splitting many short chords without mispredicting a branch.
#
# Most chords are short, and a plain recursion spends its time on wrong guesses: how long is the
# loop, does the chord split, are its halves empty? Here a short chord's samples are copied to a
# *stage*, and it waits there. The chords are then taken by classes of width, from the widest down
# and in rounds. Each loop thus runs as long as the last did, each decision is arithmetic, and
# the processor overlaps the chords of a round.

cdef enum:
    N_CLASSES = 12
    ROUND = 128
    STAGE = 32768  # coordinates

# The most inner samples that a chord of each class has. Class 0 needs no work.
cdef int[N_CLASSES] CLASS_LANES = [0, 1, 4, 8, 16, 24, 32, 48, 64, 112, 176, PLACES]


# A chord on the stage: its width in the high half and its start in the low.
ctypedef uint32_t Span


cdef struct Marks:
    uint8_t* keep       # NULL when ranking
    double* importance  # NULL unless ranking


cdef struct Piece:
    Span span
    Py_ssize_t first  # where in the batch it came from


cdef struct Worklist:
    Span* due       # the chords of the present class
    Span* waiting   # the narrower ones
    Py_ssize_t n_due
    Py_ssize_t n_waiting


cdef struct Stage:
    Scratch memory
    Py_ssize_t capacity
    Py_ssize_t n_staged
    Py_ssize_t n_axes
    Py_ssize_t pitch
    double* rows
    Marks marks
    Piece* pieces  # the chords as they were staged
    Py_ssize_t n_pieces
    Span* spans    # room for a worklist
    # As in the curves that are staged:
    Distance distance
    double scale
    bint has_x


cdef inline Span span_of(uint32_t start, uint32_t width) noexcept nogil:
    return width << 16 | start


cdef inline Py_ssize_t start_of(Span span) noexcept nogil:
    return span & 0xFFFF


cdef inline Py_ssize_t width_of(Span span) noexcept nogil:
    return span >> 16


cdef inline void record_split(
    Marks marks, Py_ssize_t first, Py_ssize_t split, Py_ssize_t last, double gap, bint kept
) noexcept nogil:
    """A sample outlasts no tolerance that removes an end of its chord, so the ends cap its rank."""
    expect(first < split < last)
    if marks.keep != NULL:
        marks.keep[split] = kept
    else:
        marks.importance[split] = smaller(
            gap, smaller(marks.importance[first], marks.importance[last])
        )


cdef int set_up_stage(
    Stage* stage, const Curve* curve, Py_ssize_t n_samples, bint ranks
) except -1 nogil:
    cdef Py_ssize_t capacity = min(2 * n_samples, max(STAGE // curve.n_axes, 2 * PLACES))
    stage.capacity, stage.n_axes, stage.distance = capacity, curve.n_axes, curve.distance
    stage.pitch = capacity + min(capacity, PLACES // 2) + 4  # masked lanes read past a chord
    stage.rows = <double*>reserve(
        &stage.memory,
        (stage.n_axes * stage.pitch + capacity) * sizeof(double)
        + most_chords(stage) * (sizeof(Piece) + 2 * sizeof(Span)),
    )
    cdef double* marks = stage.rows + stage.n_axes * stage.pitch
    stage.marks = Marks(NULL, marks) if ranks else Marks(<uint8_t*>marks, NULL)
    stage.pieces = <Piece*>(marks + capacity)
    stage.spans = <Span*>(stage.pieces + most_chords(stage))
    return 0


cdef inline Py_ssize_t most_chords(const Stage* stage) noexcept nogil:
    return stage.capacity // 2 + 1


cdef inline bint has_room(const Stage* stage, const Curve* curve, Py_ssize_t width) noexcept nogil:
    return (
        stage.n_staged + width < stage.capacity
        and stage.scale == curve.scale
        and stage.has_x == (curve.x.data != NULL)
    )


cdef void put_on_stage(
    Stage* stage, const Curve* curve, Py_ssize_t origin, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef Py_ssize_t start = stage.n_staged, axis
    cdef Samples samples
    stage.scale, stage.has_x = curve.scale, curve.x.data != NULL
    stage.n_staged += last - first + 1
    expect(stage.n_staged <= stage.capacity and 2 <= last - first <= PLACES + 1)
    for axis in range(not stage.has_x, stage.n_axes):
        samples = axis_of(curve, axis)
        copy_samples(&samples, first, last - first + 1, stage.rows + axis * stage.pitch + start)
    stage.pieces[stage.n_pieces] = Piece(span_of(start, last - first), origin + first)
    stage.n_pieces += 1


cdef inline Points aim_on_stage(
    const Stage* stage, Distance distance, Py_ssize_t n_axes, Span span, Chord* chord
) noexcept nogil:
    """Aim a chord, and return its points from the first."""
    cdef const double* x = stage.rows + start_of(span)
    cdef Py_ssize_t width = width_of(span)
    cdef Points points = Points(x, x + stage.pitch, stage.pitch)
    if not stage.has_x:
        points.x = RAMP
    chord.n_axes = n_axes
    if n_axes > 2:
        aim_in_space(chord, distance, n_axes, points, width)
        return points
    while not aim_in_plane(
        chord, distance, points.x[0], points.y[0], points.x[width], points.y[width]
    ):
        points.x = RAMP
    return points


cdef inline void run_round_as(
    const Stage* stage, Distance distance, Py_ssize_t n_axes, Py_ssize_t n_lanes,
    const Span* spans, Py_ssize_t count, double epsilon, uint32_t* splits, double* gaps,
) noexcept nogil:
    """Find where each chord splits, and how far off that is.

    A rank gives that distance but for its last bits. They are worked out only where they matter.
    """
    cdef Stage fixed = stage[0]  # a copy, which the stores below cannot alter
    cdef bint is_squared = n_axes > 2 or distance == SEGMENT
    cdef double[ROUND] reaches, dxs
    cdef int64_t[ROUND] ranks
    cdef double unscale = 1 / stage.scale, key
    cdef double surely_within = epsilon * (1 - 1e-13) if fixed.marks.keep != NULL else -1
    cdef double surely_beyond = epsilon if fixed.marks.keep != NULL else INFINITY
    cdef Points points
    cdef Chord chord
    cdef Py_ssize_t n_sure = 0, k
    for k in range(count):
        points = points_from(aim_on_stage(&fixed, distance, n_axes, spans[k], &chord), 1)
        reaches[k], dxs[k] = chord.reach, chord.dx
        if not is_squared and chord.form != TO_LINE:  # a chord of length zero: leave it for below
            dxs[k] = NAN
        if n_lanes > 1:
            ranks[k] = top_rank(&chord, points, width_of(spans[k]) - 1, n_lanes & -4)
        else:
            ranks[k] = top_rank(&chord, points, 1, 1)
    for k in range(count):
        key = from_bits(ranks[k] & KEY_BITS)
        key = sqrt(key) if is_squared else key
        gaps[k] = key / stretch_of(distance, n_axes, reaches[k], dxs[k]) * unscale
        splits[k] = <uint32_t>place_of(ranks[k]) + 1
        n_sure += (gaps[k] < surely_within) | (gaps[k] > surely_beyond)
    for k in range(count if n_sure < count else 0):
        if not (gaps[k] < surely_within) | (gaps[k] > surely_beyond):
            points = aim_on_stage(&fixed, distance, n_axes, spans[k], &chord)
            gaps[k] = distance_to(&chord, distance, points, splits[k]) * unscale


cdef void run_round(
    const Stage* stage, Py_ssize_t n_lanes, const Span* spans, Py_ssize_t count, double epsilon,
    uint32_t* splits, double* gaps,
) noexcept nogil:
    cdef Distance distance = stage.distance
    if stage.n_axes == 3:  # each constant gets a round of its own from the compiler
        run_round_as(stage, distance, 3, n_lanes, spans, count, epsilon, splits, gaps)
    elif stage.n_axes > 3:
        run_round_as(stage, distance, stage.n_axes, n_lanes, spans, count, epsilon, splits, gaps)
    elif distance == VERTICAL:
        run_round_as(stage, VERTICAL, 2, n_lanes, spans, count, epsilon, splits, gaps)
    elif distance == PERPENDICULAR:
        run_round_as(stage, PERPENDICULAR, 2, n_lanes, spans, count, epsilon, splits, gaps)
    else:
        run_round_as(stage, SEGMENT, 2, n_lanes, spans, count, epsilon, splits, gaps)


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
        is_due, is_open = (least - 1 - span) >> 63, (<int64_t>span_of(0, 2) - 1 - span) >> 63
        due -= is_due
        waiting += is_due - is_open
    chords.n_due, chords.n_waiting = due - chords.due, waiting - chords.waiting


cdef void split_staged(Stage* stage, double epsilon) noexcept nogil:
    cdef Span[2 * ROUND] halves
    cdef uint32_t[ROUND] splits, kept
    cdef double[ROUND] gaps
    cdef Worklist chords = Worklist(stage.spans, stage.spans + most_chords(stage), 0, 0)
    cdef Marks marks = stage.marks
    cdef const Span* spans
    cdef Py_ssize_t width_class, count, start, k
    cdef Span least_due
    for k in range(stage.n_pieces):
        chords.waiting[k] = stage.pieces[k].span
    chords.n_waiting = stage.n_pieces
    for width_class in range(N_CLASSES - 1, 0, -1):
        least_due = span_of(0, CLASS_LANES[width_class - 1] + 2)
        count, chords.n_waiting = chords.n_waiting, 0
        if width_class > 1:
            sort_chords(&chords, chords.waiting, count, least_due)
        else:  # nothing narrower is left
            chords.due, chords.n_due = chords.waiting, count
        while chords.n_due:
            count = min(ROUND, chords.n_due)
            chords.n_due -= count
            spans = chords.due + chords.n_due
            run_round(stage, CLASS_LANES[width_class], spans, count, epsilon, splits, gaps)
            for k in range(count):
                kept[k] = gaps[k] > epsilon
                halves[k] = span_of(start_of(spans[k]), splits[k]) & -kept[k]
                halves[count + k] = (spans[k] + splits[k] - span_of(0, splits[k])) & -kept[k]
            for k in range(count):
                start = start_of(spans[k])
                record_split(
                    marks, start, start + splits[k], start + width_of(spans[k]), gaps[k], kept[k]
                )
            if width_class > 1:
                sort_chords(&chords, halves, 2 * count, least_due)


cdef void clear_stage(Stage* stage, double epsilon, Marks batch) noexcept nogil:
    """Split all that is staged, and bring the marks back to the batch."""
    cdef bint ranks = batch.keep == NULL
    cdef Py_ssize_t size = sizeof(double) if ranks else 1, start, width, first, k
    cdef uint8_t* staged = <uint8_t*>stage.marks.importance if ranks else stage.marks.keep
    cdef uint8_t* target = <uint8_t*>batch.importance if ranks else batch.keep
    memset(staged, 0, stage.n_staged * size)
    for k in range(stage.n_pieces * ranks):
        start, width = start_of(stage.pieces[k].span), width_of(stage.pieces[k].span)
        stage.marks.importance[start] = batch.importance[stage.pieces[k].first]
        stage.marks.importance[start + width] = batch.importance[stage.pieces[k].first + width]
    split_staged(stage, epsilon)
    for k in range(stage.n_pieces):
        start, first = start_of(stage.pieces[k].span) + 1, stage.pieces[k].first + 1
        width = width_of(stage.pieces[k].span)
        memcpy(target + first * size, staged + start * size, (width - 1) * size)
    stage.n_staged = stage.n_pieces = 0
