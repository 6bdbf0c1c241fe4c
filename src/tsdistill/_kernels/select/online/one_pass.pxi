# Running a one-pass method on an array.

cpdef enum OnePassMethod:
    SWINGING_DOOR
    DEADBAND


cdef enum:
    MOST_AT_HAND = 4 * MOST_LOOK_AHEAD


cdef inline bint search_on(
    OnePassMethod method, Segment* search, Cone* cones, const AtHand* hand
) noexcept nogil:
    """Read on until the candidate is to be kept (True) or the samples run out (False)."""
    if method == SWINGING_DOOR:
        return swing_door(search, cones, hand)
    return hold_value(search, cones, hand)


cdef inline int32_t next_anchor(const Segment* search) noexcept nogil:
    """The candidate, or the sample after the anchor if there is none.

    So every search advances, even if another thread writes NaN into values that were checked.
    """
    return <int32_t>max(search.candidate, search.anchor + 1)


cdef inline Py_ssize_t list_kept(
    OnePassMethod method, Segment* given, Cone* cones, AtHand* hand, double next_x,
    Py_ssize_t origin, int64_t* indices,
) noexcept nogil:
    cdef Segment search = given[0]  # a local stays in registers
    cdef Py_ssize_t count = 0
    if method == SWINGING_DOOR and hand.n - search.next >= FEWEST_AT_ONCE:
        hand.has_small_rises = has_small_rises(&search, cones, hand)
    while True:
        if not search_on(method, &search, cones, hand) and not (
            (next_x == INFINITY or exceeds(hand.max_interval, search.x0, next_x))
            and search.anchor < hand.n - 1
        ):
            given[0] = search
            return count
        expect(count < hand.n)
        start_search(&search, cones, hand, next_anchor(&search))
        indices[count] = origin + search.anchor
        count += 1


cdef Py_ssize_t settle_at_hand(
    OnePassMethod method, Segment* search, Cone* cones, const AtHand* given, double next_x,
    Py_ssize_t origin, int64_t* indices,
) noexcept nogil:
    """List the samples that are sure to be kept, and return their number.

    No more samples will come before `next_x`, which is infinite at the end of a series.
    """
    cdef AtHand hand = given[0]
    cdef Cone cone = cones[0]
    cdef double epsilon = hand.epsilon[0]
    cdef Py_ssize_t count
    if hand.n_channels > 1 or hand.residuals != NULL:
        return list_kept(method, search, cones, &hand, next_x, origin, indices)
    # The usual case gets loops of its own, in which these are constants.
    hand.n_channels, hand.residuals, hand.epsilon = 1, NULL, &epsilon
    if method == SWINGING_DOOR:
        count = list_kept(SWINGING_DOOR, search, &cone, &hand, next_x, origin, indices)
    else:
        count = list_kept(DEADBAND, search, &cone, &hand, next_x, origin, indices)
    cones[0] = cone
    return count


@cython.final
@cython.no_gc
cdef class OnePass(Selector):
    """Goes through a series as through a stream: a part at a time, each from the candidate on."""

    cdef OnePassMethod method
    cdef View residuals
    cdef Scratch spare
    cdef Scratch cones

    def __cinit__(self, OnePassMethod method):
        self.method = method

    def __dealloc__(self):
        free(self.spare.data)
        free(self.cones.data)

    cdef int begin(self, batch) except -1:
        if batch.residuals is not None:
            self.residuals = view_of(batch.residuals, batch.y.ndim)
        return 0

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t n = series.y.n, room = min(n, MOST_AT_HAND), start = 0, i
        cdef Py_ssize_t n_columns = series.n_columns * (1 if self.residuals is None else 2)
        cdef double* spare = <double*>reserve(&self.spare, (1 + n_columns) * room * sizeof(double))
        cdef Cone* cones = <Cone*>reserve(&self.cones, series.n_columns * sizeof(Cone))
        cdef int64_t* indices
        cdef Segment search
        cdef AtHand hand = AtHand(
            x=spare, y=NULL, residuals=NULL, n=0, n_channels=series.n_columns,
            channel_step=room, epsilon=series.epsilon, max_interval=series.max_interval,
            has_small_rises=False,
        )
        if series.x.data == NULL:  # positions then count from the start of the part
            for i in range(room):
                spare[i] = <int32_t>i
        self.kept.room_for(room + 1)
        self.read_part(series, 0, &hand, spare)
        start_search(&search, cones, &hand, 0)
        self.keep(series.origin)
        while True:
            indices = <int64_t*>self.kept.room_for(hand.n)
            self.kept.n += settle_at_hand(
                self.method, &search, cones, &hand, INFINITY if start + hand.n == n else -INFINITY,
                series.origin + start, indices,
            )
            poll_interrupt(&self.work, 16 * hand.n * hand.n_channels)
            if start + hand.n == n:
                return 0
            start += search.candidate
            if series.x.data == NULL:
                search.x0 -= search.candidate
            shift_search(&search, -search.candidate)
            self.read_part(series, start, &hand, spare)

    cdef int read_part(
        self, const Series* series, Py_ssize_t start, AtHand* hand, double* spare
    ) except -1 nogil:
        """`spare` has a column for x, then those of the channels, then those of any residuals."""
        cdef Py_ssize_t room = hand.channel_step, channel
        cdef double* y = spare + room
        cdef double* residuals = y + hand.n_channels * room
        cdef Samples column
        hand.n = min(room, series.y.n - start)
        if series.x.data != NULL:
            hand.x = read(&series.x, start, hand.n, spare)
        hand.y = read(&series.y, start, hand.n, y) if hand.n_channels == 1 else y
        for channel in range(hand.n_channels):
            if hand.n_channels > 1:
                column = column_of(series, channel)
                copy_samples(&column, start, hand.n, y + channel * room)
            require_finite(hand.y + channel * room, hand.n)
            if self.residuals is not None:
                hand.residuals, column = residuals, self.residuals.along(0)
                if channel > 0:
                    column.data += channel * self.residuals.buffer.strides[1]
                copy_samples(&column, series.origin + start, hand.n, residuals + channel * room)
        return 0
