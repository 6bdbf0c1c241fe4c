# Splitting many short chords without mispredicting a branch.
#
# Most chords are short, and a plain recursion spends its time on mispredicted branches: on the
# length of each loop, and on whether a chord splits. Here the buffered chords are taken by classes
# of width, from the widest down and in rounds. Each loop thus runs as long as the last did, each
# decision is arithmetic, and the processor overlaps the chords of a round.

cdef enum:
    N_WIDTH_CLASSES = 10

# The most inner samples that a chord of each class has. Class 0 needs no work.
cdef int[N_WIDTH_CLASSES] CLASS_SIZES = [0, 1, 4, 8, 16, 32, 64, 128, 256, 512]


cdef struct Worklist:
    PackedChord* due      # the chords of the present class
    PackedChord* waiting  # the narrower ones
    Py_ssize_t n_due
    Py_ssize_t n_waiting


cdef int split_buffered(ChordBuffer* buffer, RdpOutput run) except -1 nogil:
    """Split all buffered chords down to the tolerance, and leave the buffer empty."""
    if buffer.n_chords == 0:
        return 0
    begin_output(buffer, run)
    cdef Worklist chords = Worklist(buffer.packed, buffer.packed + most_chords(buffer), 0, 0)
    cdef PackedChord[2 * ROUND] halves
    cdef PackedChord least_due, widest = 0
    cdef Round round
    cdef ScanResults results
    cdef Py_ssize_t width_class, count, k
    cdef uint8_t* keep = buffer.output.keep
    # Rankings hold distances, channels compete by them, and whole numbers often meet a tolerance.
    round.needs_every_bit = keep == NULL or buffer.curve.geometry.distance == VERTICAL
    for k in range(buffer.n_chords):
        chords.waiting[k] = buffer.chords[k].packed
        widest = max(widest, buffer.chords[k].packed)
    chords.n_waiting = buffer.n_chords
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
            round.packed, round.n_chords = chords.due + chords.n_due, count
            if buffer.curve.n_channels > 1:
                measure_channels(buffer, &round, &results)
            else:
                measure_round(buffer, 0, &round, &results)
            find_halves(round, &results, halves)
            if keep == NULL:
                rank_round(buffer.output, round, &results)
            else:
                for k in range(count):
                    keep[start_of(halves[count + k])] = 1
            if width_class > 1:
                sort_chords(&chords, halves, 2 * count, least_due)
            poll_interrupt(buffer.work, count * round.n_inner * cost_of_key(buffer.curve.geometry))
    empty_buffer(buffer, run)
    return 0


cdef inline void sort_chords(
    Worklist* chords, PackedChord* packed, Py_ssize_t count, PackedChord least_due
) noexcept nogil:
    """Write each chord to both lists, and count it in the one where it belongs, if any."""
    cdef PackedChord* due = chords.due + chords.n_due
    cdef PackedChord* waiting = chords.waiting + chords.n_waiting
    cdef int64_t least = least_due, chord, is_due, is_open
    cdef Py_ssize_t k
    for k in range(count):
        chord = packed[k]
        due[0] = waiting[0] = <PackedChord>chord
        is_due = (least - 1 - chord) >> 63
        is_open = (<int64_t>with_width(0, 2) - 1 - chord) >> 63
        due -= is_due
        waiting += is_due - is_open
    chords.n_due, chords.n_waiting = due - chords.due, waiting - chords.waiting


cdef inline void rank_round(
    RdpOutput output, Round round, const ScanResults* results
) noexcept nogil:
    cdef Py_ssize_t start, k
    for k in range(round.n_chords):
        start = start_of(round.packed[k])
        rank_split(
            output, start, start + results.places[k], start + width_of(round.packed[k]),
            results.distances[k],
        )


cdef inline void find_halves(
    Round round, const ScanResults* results, PackedChord* halves
) noexcept nogil:
    """All left halves, then all right ones. Those of a chord that does not split are 0."""
    cdef PackedChord splits, place
    cdef Py_ssize_t k
    for k in range(round.n_chords):
        splits, place = -<PackedChord>(results.distances[k] > 0), results.places[k]
        halves[k] = with_width(round.packed[k], place) & splits
        halves[round.n_chords + k] = (round.packed[k] + place - with_width(0, place)) & splits
