# Running a one-pass method on an array.

cpdef enum OnePassMethod:
    SWINGING_DOOR
    DEADBAND


cdef enum:
    LONGEST_WINDOW = 4 * MOST_LOOK_AHEAD


cdef inline bint search_on(
    OnePassMethod method, AnchorSearch* search, Cone* cones, const SampleWindow* window
) noexcept nogil:
    """Read on until the candidate is to be kept (True) or the samples run out (False)."""
    if method == SWINGING_DOOR:
        return search_door(search, cones, window)
    return search_deadband(search, cones, window)


cdef inline int32_t next_anchor(const AnchorSearch* search) noexcept nogil:
    """The candidate, or the sample after the anchor if there is none.

    So every search advances, even if another thread writes NaN into values that were checked.
    """
    return <int32_t>max(search.candidate, search.anchor + 1)


cdef inline Py_ssize_t list_kept(
    OnePassMethod method, AnchorSearch* given, Cone* cones, SampleWindow* window,
    Py_ssize_t origin, int64_t* indices,
) noexcept nogil:
    cdef AnchorSearch search = given[0]  # a local stays in registers
    cdef Py_ssize_t count = 0
    if method == SWINGING_DOOR and window.n - search.next >= FEWEST_AT_ONCE:
        window.has_small_rises = has_small_rises(&search, cones, window)
    while True:
        if not search_on(method, &search, cones, window) and not (
            (window.ends or is_overdue(&search, window, window.next_x))
            and search.anchor < window.n - 1
        ):
            given[0] = search
            return count
        expect(count < window.n)
        start_search(&search, cones, window, next_anchor(&search))
        indices[count] = origin + search.anchor
        count += 1


cdef Py_ssize_t settle_window(
    OnePassMethod method, AnchorSearch* search, Cone* cones, const SampleWindow* given,
    Py_ssize_t origin, int64_t* indices,
) noexcept nogil:
    """List the samples that are sure to be kept, and return their number."""
    cdef SampleWindow window = given[0]
    cdef Cone cone = cones[0]
    cdef double epsilon = window.epsilon[0]
    cdef Py_ssize_t count
    if window.n_channels > 1 or window.low_bits != NULL:
        return list_kept(method, search, cones, &window, origin, indices)
    # The usual case gets loops of its own, in which these are constants.
    window.n_channels, window.low_bits, window.epsilon = 1, NULL, &epsilon
    if method == SWINGING_DOOR:
        count = list_kept(SWINGING_DOOR, search, &cone, &window, origin, indices)
    else:
        count = list_kept(DEADBAND, search, &cone, &window, origin, indices)
    cones[0] = cone
    return count


@cython.final
@cython.no_gc
cdef class OnePass(Selector):
    """The swinging door or the deadband, within each channel's `epsilon`. It reads ticks.

    `run` returns the kept indices. A series is read in windows, each from the last candidate on.
    """

    cdef OnePassMethod method
    cdef View low_bits
    cdef Scratch spare
    cdef Scratch cones

    def __cinit__(self, OnePassMethod method):
        self.method = method

    def __dealloc__(self):
        free(self.spare.data)
        free(self.cones.data)

    cdef int begin(self, batch) except -1:
        if batch.low_bits is not None:
            self.low_bits = view_of(batch.low_bits, batch.y.ndim)
        return 0

    cdef int select(self, const Series* series) except -1 nogil:
        cdef Py_ssize_t n = series.y.n, room = min(n, LONGEST_WINDOW), start = 0, i
        cdef Py_ssize_t n_columns = series.n_columns * (1 if self.low_bits is None else 2)
        cdef double* spare = <double*>reserve(&self.spare, (1 + n_columns) * room * sizeof(double))
        cdef Cone* cones = <Cone*>reserve(&self.cones, series.n_columns * sizeof(Cone))
        cdef int64_t* indices
        cdef AnchorSearch search
        cdef bint is_ticks = series.x.dtype == INT64
        cdef uint64_t longest = float_step_size(series.max_interval.span)
        cdef SampleWindow window = SampleWindow(
            x=<int64_t*>spare, y=NULL, low_bits=NULL, n=0, n_channels=series.n_columns,
            channel_step=room, epsilon=series.epsilon, has_small_rises=False, next_x=0, ends=False,
            unit=StampUnit(is_ticks, series.multiplier, series.divisor),
            max_interval=series.max_ticks if is_ticks else longest,
        )
        if series.x.data == NULL:  # positions then count from the start of the window
            for i in range(room):
                spare[i] = <int32_t>i
        self.kept.room_for(room + 1)
        self.read_window(series, 0, &window, spare)
        start_search(&search, cones, &window, 0)
        append_index(self.kept, series.origin)
        while True:
            indices = <int64_t*>self.kept.room_for(window.n)
            self.kept.n += settle_window(
                self.method, &search, cones, &window, series.origin + start, indices
            )
            poll_interrupt(&self.work, 16 * window.n * window.n_channels)
            if window.ends:
                return 0
            start += search.candidate
            if series.x.data == NULL:
                search.x0 = bits_of(from_bits(search.x0) - search.candidate)
            shift_search(&search, -search.candidate)
            self.read_window(series, start, &window, spare)

    cdef int read_window(
        self, const Series* series, Py_ssize_t start, SampleWindow* window, double* spare
    ) except -1 nogil:
        """`spare` has a column for x, then those of the channels, then those of any low_bits."""
        cdef Py_ssize_t room = window.channel_step, channel
        cdef double* y = spare + room
        cdef double* low_bits = y + window.n_channels * room
        cdef Samples column
        window.n = min(room, series.y.n - start)
        if window.unit.is_ticks:
            window.x = <const int64_t*>series.x.data + start
        elif series.x.data != NULL:
            window.x = <const int64_t*>read(&series.x, start, window.n, spare)
        window.next_x, window.ends = window_x(window, window.n - 1), start + window.n == series.y.n
        window.y = read(&series.y, start, window.n, y) if window.n_channels == 1 else y
        for channel in range(window.n_channels):
            if window.n_channels > 1:
                column = column_of(series, channel)
                copy_samples(&column, start, window.n, y + channel * room)
            require_finite(window.y + channel * room, window.n)
            if self.low_bits is not None:
                window.low_bits, column = low_bits, self.low_bits.along(0)
                if channel > 0:
                    column.data += channel * self.low_bits.buffer.strides[1]
                copy_samples(&column, series.origin + start, window.n, low_bits + channel * room)
        return 0
