# Running a one-pass method on an array.

cpdef enum OnePassMethod:
    SWINGING_DOOR
    DEADBAND


cdef enum:
    MOST_AT_HAND = 4 * MOST_LOOK_AHEAD


cdef inline bint find_next_kept(
    OnePassMethod method, Segment* search, Cone* cones, const AtHand* hand, bint ends
) noexcept nogil:
    """Whether the candidate is now to be kept. With `ends`, no more samples will come."""
    cdef bint is_settled = (
        swing_door(search, cones, hand) if method == SWINGING_DOOR
        else hold_value(search, cones, hand)
    )
    return is_settled or (ends and search.anchor < hand.n - 1)


cdef inline Py_ssize_t list_kept(
    OnePassMethod method, Segment* search, Cone* cones, const AtHand* hand, bint ends,
    Py_ssize_t origin, int64_t* indices,
) noexcept nogil:
    """Write the indices of the samples that are settled, and return their number."""
    cdef Segment own = search[0]  # a local stays in registers
    cdef Py_ssize_t count = 0
    while find_next_kept(method, &own, cones, hand, ends):
        expect(count < hand.n)
        indices[count] = origin + own.candidate
        count += 1
        start_search(&own, cones, hand, own.candidate)
    search[0] = own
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
        cdef Segment search
        cdef AtHand hand = AtHand(
            x=spare, y=NULL, residuals=NULL, n=0, step=1, n_channels=series.n_columns,
            channel_step=room, epsilon=series.epsilon, max_interval=series.max_interval,
        )
        if series.x.data == NULL:  # positions then count from the start of the part
            for i in range(room):
                spare[i] = <int32_t>i
        self.read_part(series, 0, &hand, spare)
        start_search(&search, cones, &hand, 0)
        self.keep(series.origin)
        while True:
            self.settle_part(&search, cones, &hand, start + hand.n == n, series.origin + start)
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

    cdef int settle_part(
        self, Segment* search, Cone* cones, const AtHand* given, bint ends, Py_ssize_t origin
    ) except -1 nogil:
        """The usual case gets loops of its own, in which the layout is a constant."""
        cdef int64_t* indices = <int64_t*>self.kept.room_for(given.n)
        cdef AtHand hand = given[0]
        cdef Cone cone = cones[0]
        cdef double epsilon = hand.epsilon[0]
        hand.step = 1
        if hand.n_channels > 1 or hand.residuals != NULL:
            self.kept.n += list_kept(self.method, search, cones, &hand, ends, origin, indices)
            return 0
        hand.n_channels, hand.residuals, hand.epsilon = 1, NULL, &epsilon
        if self.method == SWINGING_DOOR:
            self.kept.n += list_kept(SWINGING_DOOR, search, &cone, &hand, ends, origin, indices)
        else:
            self.kept.n += list_kept(DEADBAND, search, &cone, &hand, ends, origin, indices)
        cones[0] = cone
        return 0
