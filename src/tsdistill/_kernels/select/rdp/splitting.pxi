# Ramer-Douglas-Peucker: the order in which chords are split.

cdef enum:
    MOST_PENDING = 64  # the narrower half goes first, so the stack holds log2(n) at most


@cython.final
@cython.no_gc
cdef class Rdp(MarkingSelector):
    """Ramer-Douglas-Peucker simplification by each series' tolerance, budget or both.

    `run` returns the indices that it keeps. Given `importance`, with a zero for each row of the
    batch, it instead writes there the tolerance at which each is dropped. Given `prepared`, it
    splits only its share of that series.
    """

    cdef PreparedCurve prepared
    cdef SharedCurve shared    # takes its place where threads share one series
    cdef SplitFinder finder
    cdef ChordBuffer buffer
    cdef View importance       # when ranking
    cdef RdpOutput output      # on the samples from `start` to `stop`
    cdef const Series* series  # the present one
    cdef Py_ssize_t origin     # where it starts in the output
    cdef Heap heap             # of chords that a budget may yet split
    cdef Scratch splits        # those that the heap's entries stand for
    cdef Py_ssize_t n_splits
    cdef Scratch history       # the samples that a budget has kept, in the order of keeping
    cdef GrowingArray pieces   # the ends of the chords that wait for `split_pieces`
    cdef GrowingArray piece_positions

    def __cinit__(
        self, Distance distance, bint lonlat=False, importance=None, SharedCurve prepared=None
    ):
        self.prepared.distance, self.prepared.lonlat, self.shared = distance, lonlat, prepared
        self.finder.work, self.takes_any_unit = &self.work, goes_by_x(distance)
        self.positions = growing_array(float64) if prepared is None else None
        self.pieces, self.piece_positions = growing_array(intp), growing_array(float64)
        if importance is not None:
            self.importance = view_of(importance, 1, True)

    def __dealloc__(self):
        free_prepared(&self.prepared)
        free_finder(&self.finder)
        free(self.buffer.memory.data)
        free(self.heap.memory.data)
        free(self.splits.data)
        free(self.history.data)

    cdef int begin(self, batch) except -1:
        self.output.n = self.stop - self.start
        if self.importance is None:
            MarkingSelector.begin(self, batch)
            self.output.keep = self.marks
        else:
            self.output.importance = <double*>self.importance.contiguous(FLOAT64, len(batch.y))
            self.output.importance += self.start
        return 0

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t n = series.y.n
        begin_series(self, series, self.shared)
        if self.marks == NULL:
            self.output.importance[self.origin] = INFINITY
            self.output.importance[self.origin + n - 1] = INFINITY
        else:
            keep_sample(self, 0)
            keep_sample(self, n - 1)
        if 0 < series.n_points < n:
            return spend_budget(self)
        if series.epsilon == NULL:
            memset(self.marks + self.origin, 1, n)
            return 0
        if self.buffer.curve.n == 0:
            set_up_buffer(
                &self.buffer, &self.finder.prepared.curve, max(self.output.n, n),
                self.marks == NULL, &self.work,
            )
        if not defer_chord(self, 0, n - 1):
            split_all(self, 0, n - 1, self.marks != NULL)
        return split_pieces(self) if self.pieces.n else 0

    cdef int finish(self) except -1 nogil:
        split_buffered(&self.buffer, self.output)
        return MarkingSelector.finish(self) if self.marks != NULL else 0


cdef inline int begin_series(Rdp rdp, const Series* series, SharedCurve shared) except -1 nogil:
    rdp.series, rdp.origin = series, series.origin - rdp.start
    rdp.buffer.has_present_series = False
    if shared is not None:
        rdp.series = &shared.series
        return begin_finding(&rdp.finder, &shared.prepared)
    load_curve(&rdp.prepared, series, NULL, &rdp.work)
    enclose_curve(&rdp.prepared, &rdp.work)
    finish_preparing(&rdp.prepared, series, &rdp.work)
    return begin_finding(&rdp.finder, &rdp.prepared)


cdef inline void keep_sample(Rdp rdp, Py_ssize_t index) noexcept nogil:
    """A thread that shares a series keeps only the samples of its share."""
    if 0 <= rdp.origin + index < rdp.output.n:
        rdp.marks[rdp.origin + index] = 1


cdef inline int defer_chord(Rdp rdp, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    """Buffer a chord if it is short. Return whether it needs nothing more now.

    A thread follows only the chords that reach into its share.
    """
    if last - first < 2 or rdp.origin + last <= 0 or rdp.origin + first + 1 >= rdp.output.n:
        return True
    if rdp.series.ticks != NULL and rdp.takes_any_unit:
        return defer_piece(rdp, first, last)
    if last - first > rdp.finder.prepared.curve.short_width or is_overlong(rdp.series, first, last):
        return False
    if not buffer_has_room(&rdp.buffer, &rdp.finder.prepared.curve, last - first):
        split_buffered(&rdp.buffer, rdp.output)
    buffer_chord(&rdp.buffer, rdp.finder.prepared, rdp.origin, first, last)
    return True


cdef int defer_piece(Rdp rdp, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    """Where positions are blurred, list a chord once doubles can count its ticks exactly."""
    if (rdp.series.ticks[last] - rdp.series.ticks[first]) >> 53:
        return False
    append_index(rdp.pieces, first)
    append_index(rdp.pieces, last)
    return True


cdef int split_pieces(Rdp rdp) except -1 nogil:
    """Split each listed chord as a series of its own, whose positions are ticks from its start."""
    cdef Series whole = rdp.series[0], piece
    cdef const int64_t* ends = <const int64_t*>rdp.pieces.data
    cdef Py_ssize_t k
    whole.x = Samples(<char*>whole.ticks, whole.y.n, sizeof(int64_t), INT64)
    whole.multiplier = whole.divisor = 1
    if whole.max_interval.span < INFINITY:
        whole.max_interval = Limit(whole.max_ticks, 0)
    for k in range(0, rdp.pieces.n, 2):
        piece = whole
        piece.x = part_of(whole.x, ends[k], ends[k + 1] + 1)
        piece.y, piece.origin = part_of(whole.y, ends[k], ends[k + 1] + 1), whole.origin + ends[k]
        convert_ticks(&piece, False, rdp.piece_positions, &rdp.work)
        piece.ticks = NULL
        begin_series(rdp, &piece, None)
        split_all(rdp, 0, piece.y.n - 1, rdp.marks != NULL)
    rdp.pieces.n = 0
    return 0


cdef int split_all(
    Rdp rdp, Py_ssize_t first, Py_ssize_t last, bint checks_interval
) except -1 nogil:
    """Split every chord that exceeds the tolerance, depth first."""
    cdef Split[MOST_PENDING] pending
    cdef Split chord
    cdef Py_ssize_t n_pending = 1
    cdef bint left_is_wider
    pending[0] = new_chord(first, last)
    while n_pending:
        n_pending -= 1
        if defer_chord(rdp, pending[n_pending].first, pending[n_pending].last):
            continue
        chord = pending[n_pending]
        if find_split(&rdp.finder, &chord):
            if rdp.marks != NULL:
                keep_sample(rdp, chord.place)
            else:
                rank_split(
                    rdp.output, rdp.origin + chord.first, rdp.origin + chord.place,
                    rdp.origin + chord.last, chord.priority,
                )
            expect(n_pending + 2 <= MOST_PENDING)
            left_is_wider = chord.place - chord.first > chord.last - chord.place
            pending[n_pending + 1 - left_is_wider] = half_of(&chord, False)
            pending[n_pending + left_is_wider] = half_of(&chord, True)
            n_pending += 2
        elif checks_interval and is_overlong(rdp.series, chord.first, chord.last):
            split_at_timed_samples(rdp, chord.first, chord.last)
    return 0


cdef int split_at_timed_samples(Rdp rdp, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    """A timed sample bends the line, so the chords beside it must meet the tolerance anew."""
    cdef Py_ssize_t timed
    while first < last:
        timed = next_timed_sample(rdp.series, first, last)
        keep_sample(rdp, timed)
        split_all(rdp, first, timed, False)
        first = timed
        poll_interrupt(&rdp.work, 32)
    return 0


cdef int spend_budget(Rdp rdp) except -1 nogil:
    """Split the worst chords, and undo the latest splits to make room for the timed samples."""
    cdef const Series* series = rdp.series
    cdef uint8_t* marks = rdp.marks + rdp.origin
    cdef Py_ssize_t budget = series.n_points - 2, n_kept = split_worst_first(rdp, budget)
    if series.max_interval.span == INFINITY:
        return 0
    # A split saves one timed sample at most, so the total never falls as splits are added.
    cdef Py_ssize_t most_that_fit = -1, too_many = n_kept + 1, trial = n_kept
    while too_many - most_that_fit > 1:
        keep_earliest(rdp, trial, n_kept)
        if trial + add_timed_samples(series, marks, True, &rdp.work) <= budget:
            most_that_fit = trial
        else:
            too_many = trial
        trial = (most_that_fit + too_many) // 2
    if most_that_fit < 0:  # the timed samples alone exceed the budget
        keep_earliest(rdp, n_kept, n_kept)
        return 0
    keep_earliest(rdp, most_that_fit, n_kept)
    cdef Py_ssize_t n_timed = add_timed_samples(series, marks, False, &rdp.work)
    if n_timed:
        split_worst_first(rdp, budget - most_that_fit - n_timed)
    return 0


cdef void keep_earliest(Rdp rdp, Py_ssize_t count, Py_ssize_t n_kept) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n_kept):
        rdp.marks[rdp.origin + (<const Py_ssize_t*>rdp.history.data)[k]] = k < count


cdef Py_ssize_t split_worst_first(Rdp rdp, Py_ssize_t budget) except -1 nogil:
    """Start from the chords between the marked samples. Return how many more were kept."""
    cdef const Series* series = rdp.series
    cdef uint8_t* marks = rdp.marks + rdp.origin
    cdef Py_ssize_t* history = <Py_ssize_t*>reserve(
        &rdp.history, max(budget, 0) * sizeof(Py_ssize_t)
    )
    cdef bint has_inner_marks = rdp.has_pins or series.max_interval.span < INFINITY
    cdef Py_ssize_t first = 0, last, n_kept = 0
    cdef Split chord
    rdp.heap.n_entries = rdp.n_splits = 0
    while first < series.y.n - 1:
        last = next_mark(marks, first) if has_inner_marks else series.y.n - 1
        offer_chord(rdp, new_chord(first, last))
        first = last
    while n_kept < budget and rdp.heap.n_entries:
        chord = (<Split*>rdp.splits.data)[pop(&rdp.heap).item]
        marks[chord.place], history[n_kept] = 1, chord.place
        n_kept += 1
        offer_chord(rdp, half_of(&chord, False))
        offer_chord(rdp, half_of(&chord, True))
    return n_kept


cdef inline int offer_chord(Rdp rdp, Split chord) except -1 nogil:
    cdef Entry entry
    if chord.last - chord.first > 1 and find_split(&rdp.finder, &chord):
        reserve_doubling(&rdp.splits, (rdp.n_splits + 1) * sizeof(Split))
        (<Split*>rdp.splits.data)[rdp.n_splits] = chord
        entry = Entry(chord.priority, chord.place, rdp.n_splits)
        push(&rdp.heap, &entry)
        rdp.n_splits += 1
    return 0
