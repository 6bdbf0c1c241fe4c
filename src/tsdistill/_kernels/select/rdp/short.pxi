# Splitting many short chords without mispredicting a branch.
#
# Most chords are short, and a plain recursion spends its time on wrong guesses: how long is the
# loop, does the chord split, are its halves empty? Here the staged chords are taken by classes of
# width, from the widest down and in rounds. Each loop thus runs as long as the last did, each
# decision is arithmetic, and the processor overlaps the chords of a round.

cdef enum:
    N_WIDTH_CLASSES = 10

# The most inner samples that a chord of each class has. Class 0 needs no work.
cdef int[N_WIDTH_CLASSES] CLASS_SIZES = [0, 1, 4, 8, 16, 32, 64, 128, 256, 512]


cdef struct Worklist:
    Span* due      # the chords of the present class
    Span* waiting  # the narrower ones
    Py_ssize_t n_due
    Py_ssize_t n_waiting


cdef int split_staged(Stage* stage, Verdicts run) except -1 nogil:
    """Split all that is staged, down to the tolerance, and leave the stage empty."""
    if stage.n_chords == 0:
        return 0
    begin_verdicts(stage, run)
    split_in_rounds(stage)
    clear_stage(stage, run)
    return 0


cdef int split_in_rounds(Stage* stage) except -1 nogil:
    cdef Worklist chords = Worklist(stage.spans, stage.spans + most_chords(stage), 0, 0)
    cdef Span[2 * ROUND + CHORD_GROUP] halves
    cdef Span least_due, widest = 0
    cdef Round round
    cdef Findings found
    cdef Py_ssize_t width_class, count, k
    cdef bint is_ranked = stage.verdicts.keep == NULL
    # Rankings hold distances, channels compete by them, and whole numbers often meet a tolerance.
    round.needs_every_bit = is_ranked or stage.curve.geometry.distance == VERTICAL
    for k in range(stage.n_chords):
        chords.waiting[k] = stage.chords[k].span
        widest = max(widest, stage.chords[k].span)
    chords.n_waiting = stage.n_chords
    for width_class in range(N_WIDTH_CLASSES - 1, 0, -1):
        least_due = with_width(0, CLASS_SIZES[width_class - 1] + 2)
        if widest < least_due:
            continue
        round.n_inner, count, chords.n_waiting = CLASS_SIZES[width_class], chords.n_waiting, 0
        if width_class > 1:
            sort_chords(&chords, chords.waiting, count, least_due)
        else:  # nothing narrower is left
            chords.due, chords.n_due = chords.waiting, count
        while chords.n_due:
            count = min(ROUND, chords.n_due)
            chords.n_due -= count
            round.spans, round.n_chords = chords.due + chords.n_due, count
            if stage.curve.n_channels > 1:
                measure_channels(stage, &round, &found)
            else:
                measure_round(stage, 0, &round, &found)
            find_halves(round, &found, halves)
            if is_ranked:
                rank_round(stage.verdicts, round, &found)
            else:
                keep_starts(stage.verdicts.keep, halves + count, count)
            if width_class > 1:
                sort_chords(&chords, halves, 2 * count, least_due)
            poll_interrupt(stage.work, count * round.n_inner * effort_of(stage.curve.geometry))
    return 0


cdef inline void sort_chords(
    Worklist* chords, Span* spans, Py_ssize_t count, Span least_due
) noexcept nogil:
    """Write each chord to both lists, and count it in the one where it belongs, if any."""
    cdef Span* due = chords.due + chords.n_due
    cdef Span* waiting = chords.waiting + chords.n_waiting
    cdef int64_t[CHORD_GROUP] group
    cdef int64_t least = least_due, is_due, is_open
    cdef Py_ssize_t g, k
    for g in range(pad_to_groups(spans, count)):
        for k in range(CHORD_GROUP):
            group[k] = spans[g * CHORD_GROUP + k]
        for k in range(CHORD_GROUP):
            due[0] = waiting[0] = <Span>group[k]
            is_due = (least - 1 - group[k]) >> 63
            is_open = (<int64_t>with_width(0, 2) - 1 - group[k]) >> 63
            due -= is_due
            waiting += is_due - is_open
    chords.n_due, chords.n_waiting = due - chords.due, waiting - chords.waiting


cdef inline Py_ssize_t pad_to_groups(Span* spans, Py_ssize_t count) noexcept nogil:
    """Return their number. A load may wait for the address of every store before it, so loops that
    scatter read a whole group first.
    """
    memset(spans + count, 0, CHORD_GROUP * sizeof(Span))
    return (count + CHORD_GROUP - 1) // CHORD_GROUP


cdef inline void keep_starts(uint8_t* keep, Span* spans, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t[CHORD_GROUP] starts
    cdef Py_ssize_t g, k
    for g in range(pad_to_groups(spans, count)):
        for k in range(CHORD_GROUP):
            starts[k] = start_of(spans[g * CHORD_GROUP + k])
        for k in range(CHORD_GROUP):
            keep[starts[k]] = 1


cdef inline void rank_round(Verdicts verdicts, Round round, const Findings* found) noexcept nogil:
    cdef Py_ssize_t start, k
    for k in range(round.n_chords):
        start = start_of(round.spans[k])
        rank_split(
            verdicts, start, start + found.places[k], start + width_of(round.spans[k]),
            found.distances[k],
        )


cdef inline void find_halves(Round round, const Findings* found, Span* halves) noexcept nogil:
    """All left halves, then all right ones. Those of a chord that does not split are 0."""
    cdef Span splits, place
    cdef Py_ssize_t k
    for k in range(round.n_chords):
        splits, place = -<Span>(found.distances[k] > 0), found.places[k]
        halves[k] = with_width(round.spans[k], place) & splits
        halves[round.n_chords + k] = (round.spans[k] + place - with_width(0, place)) & splits
