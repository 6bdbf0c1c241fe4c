# Ramer-Douglas-Peucker: the order in which chords are split, and which search each one gets.
#
# Boxes suit ordinary data, but prune nothing when a periodic signal rides on a trend. So each
# chord carries a *debt*: how often its samples were, in effect, scanned on the way to it. Past
# the price of building hulls it turns to them, which bounds the total work. The debt depends on
# the chord's ancestors alone, so that a tolerance, a budget and a ranking all choose alike.

cdef enum:
    PRICE_OF_HULLS = 12  # in scans of every sample
    SHORT = PLACES + 1   # up to this width a chord is scanned whole
    MOST_PENDING = 64    # the narrower half goes first, so the stack holds log2(n) at most


cdef struct Split:
    # A chord, and once it is searched, its farthest sample.
    double priority
    Py_ssize_t place
    Py_ssize_t first
    Py_ssize_t last
    double debt


@cython.final
cdef class Rdp(MarkingSelector):
    cdef double epsilon       # negative if there is none
    cdef Py_ssize_t n_points  # 0 if there is no budget
    cdef Py_ssize_t origin    # of the present series in the batch
    cdef Curve curve
    cdef Boxes boxes
    cdef Hulls[2] hulls       # over x, and over positions
    cdef int x_rises          # 1 if x never falls, -1 if it does, 0 until it matters
    cdef Heap heap
    cdef Stage stage
    cdef Scratch splits       # those that the heap's entries stand for
    cdef Py_ssize_t n_splits
    cdef View importance      # when ranking
    cdef Marks results        # of the samples from `start`

    def __cinit__(self, Distance distance, importance=None):
        """Given `importance`, with a zero for each row of the batch, it ranks into that."""
        self.curve.distance = distance
        self.curve.work = &self.work
        if importance is not None:
            self.importance = view_of(importance, 1, True)

    def __dealloc__(self):
        free(self.curve.copy.data)
        free(self.boxes.memory.data)
        free_hulls(&self.hulls[0])
        free_hulls(&self.hulls[1])
        free(self.heap.memory.data)
        free(self.splits.data)
        free(self.stage.memory.data)

    cdef int begin(self, batch) except -1:
        if self.importance is None:
            MarkingSelector.begin(self, batch)
            self.results = Marks(self.marks, NULL)
        else:
            self.results.importance = <double*>self.importance.contiguous(FLOAT64, len(batch.y))
            self.results.importance += self.start
        return 0

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t n = series.y.n, origin = series.origin - self.start
        cdef double epsilon = -1 if series.epsilon == NULL else series.epsilon[0]
        if epsilon != self.epsilon:
            self.split_staged()
        self.epsilon, self.n_points = epsilon, series.n_points
        load_curve(&self.curve, series, 1)
        cdef double scale = survey(&self.curve, &self.boxes)
        if scale != 1:
            load_curve(&self.curve, series, scale)
            survey(&self.curve, &self.boxes)
        self.origin, self.x_rises = origin, series.n_columns == 1
        self.hulls[0].is_current = self.hulls[1].is_current = False

        if self.marks == NULL:
            self.results.importance[origin] = self.results.importance[origin + n - 1] = INFINITY
        elif self.epsilon < 0 and self.n_points >= n:
            memset(self.marks + origin, 1, n)
            return 0
        else:
            self.marks[origin] = self.marks[origin + n - 1] = 1
        return split_worst_first(self) if 0 < self.n_points < n else split_all(self)

    cdef int finish(self) except -1 nogil:
        self.split_staged()
        return MarkingSelector.finish(self) if self.marks != NULL else 0

    cdef int split_staged(self) except -1 nogil:
        cdef Py_ssize_t work = 16 * self.stage.n_staged * self.stage.n_axes
        if self.stage.n_staged:
            clear_stage(&self.stage, self.epsilon, self.results)
        return poll_interrupt(&self.work, work)


cdef double survey(const Curve* curve, Boxes* boxes) except -1 nogil:
    """In one pass: check the values, build the boxes if any chord needs them, choose a scale."""
    cdef double least = INFINITY, greatest = 0, magnitude, low, high
    cdef bint has_boxes = curve.n - 1 > SHORT
    cdef Samples samples
    cdef Py_ssize_t axis
    if has_boxes:
        lay_out_boxes(boxes, curve)
    for axis in range(curve.x.data == NULL, curve.n_axes):
        if has_boxes:
            magnitude = enclose_axis(boxes, curve, axis)
        else:
            samples = axis_of(curve, axis)
            expect(is_plain(&samples))
            find_range(<const double*>samples.data, curve.n, &low, &high)
            magnitude = larger(-low, high)
        if magnitude > 0:
            least, greatest = smaller(least, magnitude), larger(greatest, magnitude)
    if has_boxes and curve.n_axes > 2:
        turn_boxes_to_balls(boxes, curve.n_axes)
    return safe_scale(curve, least, greatest)


cdef int split_all(Rdp rdp) except -1 nogil:
    """Split every chord that strays beyond the tolerance, in whatever order is cheapest."""
    cdef Split[MOST_PENDING] pending
    cdef Split chord
    cdef Py_ssize_t n_pending = 1, width
    cdef bint left_is_wider
    if rdp.stage.capacity == 0:
        set_up_stage(&rdp.stage, &rdp.curve, rdp.stop - rdp.start, rdp.marks == NULL)
    pending[0] = Split(0, 0, 0, rdp.curve.n - 1, 0)
    while n_pending:
        n_pending -= 1
        chord = pending[n_pending]
        width = chord.last - chord.first
        if width < 2:
            continue
        if width <= SHORT:
            if not has_room(&rdp.stage, &rdp.curve, width):
                rdp.split_staged()
            put_on_stage(&rdp.stage, &rdp.curve, rdp.origin, chord.first, chord.last)
        elif find_split(rdp, &chord):
            keep_split(rdp, &chord)
            expect(n_pending + 2 <= MOST_PENDING)
            left_is_wider = chord.place - chord.first > chord.last - chord.place
            pending[n_pending + 1 - left_is_wider] = left_of(&chord)
            pending[n_pending + left_is_wider] = right_of(&chord)
            n_pending += 2
    return 0


cdef int split_worst_first(Rdp rdp) except -1 nogil:
    cdef Split chord
    cdef Py_ssize_t first = 0, last, _
    rdp.heap.n_entries = rdp.n_splits = 0
    for last in range(1 if rdp.has_pins else rdp.curve.n - 1, rdp.curve.n):
        if rdp.marks[rdp.origin + last]:
            offer_chord(rdp, Split(0, 0, first, last, 0))
            first = last
    for _ in range(rdp.n_points - 2):
        if rdp.heap.n_entries == 0:
            break
        chord = (<Split*>rdp.splits.data)[pop(&rdp.heap).item]
        keep_split(rdp, &chord)
        offer_chord(rdp, left_of(&chord))
        offer_chord(rdp, right_of(&chord))
    return 0


cdef inline Split left_of(const Split* chord) noexcept nogil:
    return Split(0, 0, chord.first, chord.place, chord.debt)


cdef inline Split right_of(const Split* chord) noexcept nogil:
    return Split(0, 0, chord.place, chord.last, chord.debt)


cdef inline int offer_chord(Rdp rdp, Split chord) except -1 nogil:
    cdef Entry entry
    if chord.last - chord.first > 1 and find_split(rdp, &chord):
        if (rdp.n_splits + 1) * sizeof(Split) > rdp.splits.n_bytes:
            reserve(&rdp.splits, (2 * rdp.n_splits + 16) * sizeof(Split))
        (<Split*>rdp.splits.data)[rdp.n_splits] = chord
        entry = Entry(chord.priority, chord.place, rdp.n_splits)
        push(&rdp.heap, &entry)
        rdp.n_splits += 1
    return 0


cdef inline void keep_split(Rdp rdp, const Split* chord) noexcept nogil:
    record_split(
        rdp.results, rdp.origin + chord.first, rdp.origin + chord.place,
        rdp.origin + chord.last, chord.priority, True,
    )


cdef int find_split(Rdp rdp, Split* chord) except -1 nogil:
    """Note a chord's farthest sample and its distance. Return whether that exceeds epsilon."""
    cdef Py_ssize_t width = chord.last - chord.first
    cdef Search search
    begin_search(&search, &rdp.curve, chord.first, chord.last)
    if width <= SHORT:
        scan(&search, chord.first + 1, width - 1)
    elif chord.debt > PRICE_OF_HULLS and hulls_apply(rdp, &search.chord):
        search_with_hulls(rdp, &search)
    else:
        search_boxes(&search, &rdp.boxes, False)
        chord.debt += <double>search.n_steps * SCAN_BLOCK / width
    chord.place, chord.priority = search.farthest, distance_found(&search)
    poll_interrupt(&rdp.work, 128 * rdp.curve.n_axes)
    return chord.priority > rdp.epsilon


cdef int hulls_apply(Rdp rdp, const Chord* chord) except -1 nogil:
    if chord.form == IN_SPACE:
        return False
    if rdp.x_rises == 0:
        rdp.x_rises = 1 if find_step_back(&rdp.curve.x, &rdp.work) < 0 else -1
    return rdp.x_rises > 0 and chord.dx > 0 and (rdp.curve.distance == VERTICAL or chord.reach > 0)


cdef int search_with_hulls(Rdp rdp, Search* search) except -1 nogil:
    """Hulls give the sample farthest from the line. Only one past an end can be farther still."""
    cdef Form form = search.chord.form
    search.chord.form = TO_LINE
    search_hulls(search, &rdp.hulls[search.by_position])
    if form == TO_SEGMENT:
        search.chord.form, search.key = form, -1
        scan_window(search, search.farthest)
        search_boxes(search, &rdp.boxes, True)
    return 0
