# Running pooled filters over cases: a stretch of every source, then every group over that stretch.

cpdef enum:
    LONGEST_STRIDE = 2


cdef void advance_lanes(
    const Lanes* lanes, Tally* tally, const drive_step* drive, int32_t stride,
    int32_t first_look, int32_t n_looks, bint is_version_1,
) noexcept nogil:
    if is_version_1:  # as a constant, it gives each version its own loop
        advance_word(lanes, tally, drive, stride > 1, first_look, n_looks, True)
    else:
        advance_word(lanes, tally, drive, stride > 1, first_look, n_looks, False)


cdef void advance_stretch(
    const Lanes* lanes, Tally* tally, const int32_t* lane_sources, const float* drives,
    int32_t stride, int32_t first_look, int32_t n_looks, bint is_version_1,
) noexcept nogil:
    """Take the looks of at most STRETCH steps. `drives` holds those steps of every source."""
    cdef LaneDrive[WORD * LONGEST_STRIDE] blended
    cdef Blend blend
    cdef bint is_mixed = lane_sources[0] != lane_sources[GROUP - 1]
    cdef int32_t count
    if is_mixed:
        plan_blend(lane_sources, &blend)
    else:
        drives += <Py_ssize_t>lane_sources[0] * STRETCH
    while n_looks > 0:
        count = min(WORD, n_looks)
        if is_mixed:
            blend_drives(&blend, drives, count * stride, blended)
            advance_lanes(
                lanes, tally, <const LaneDrive*>blended, stride, first_look, count, is_version_1
            )
        else:
            advance_lanes(lanes, tally, drives, stride, first_look, count, is_version_1)
        drives += count * stride
        first_look += count
        n_looks -= count


@cython.final
cdef class Pool:
    """Filters packed into groups, with each lane's source and the filter that it stands for.

    Within a group, the lanes of one source are adjacent. Spare lanes repeat the last filter.
    """

    cdef Sources sources
    cdef Py_ssize_t n_groups, n_filters
    cdef int32_t stride
    cdef bint is_version_1
    cdef const float[:, :, ::1] lanes
    cdef const int32_t[:, ::1] lane_sources
    cdef const int32_t[:, ::1] lane_filters

    def __cinit__(
        self, Sources sources not None, stride, is_version_1, lanes, lane_sources, lane_filters
    ):
        self.sources, self.stride, self.is_version_1 = sources, stride, is_version_1
        self.lanes, self.lane_sources, self.lane_filters = lanes, lane_sources, lane_filters
        self.n_groups, self.n_filters = len(lanes), lane_filters.max() + 1
        if not (
            lanes.nbytes == self.n_groups * sizeof(Lanes)
            and lane_sources.shape == lane_filters.shape == (self.n_groups, GROUP)
            and 0 <= lane_sources.min() <= lane_sources.max() < sources.n_sources
            and 0 <= lane_filters.min()
            and 1 <= stride <= LONGEST_STRIDE
            and 0 < lanes[:, -1].min() <= lanes[:, -1].max() < WORD  # the delays
        ):
            raise ValueError("the packed filters do not fit one another or their sources")

    cdef inline const Lanes* group(self, Py_ssize_t index) noexcept nogil:
        return <const Lanes*>&self.lanes[index, 0, 0]

    cdef int pool_case(
        self, const Case* case, Tally* tallies, float* drives, char* row, Dtype dtype,
        Py_ssize_t* work,
    ) except -1 nogil:
        cdef int32_t n_steps = <int32_t>case.first_channel.n, start = 0, count
        cdef int32_t n_looks = (n_steps + self.stride - 1) // self.stride, first_look, n_new_looks
        cdef const int32_t* lane_filters
        cdef Py_ssize_t i
        for i in range(self.n_groups):
            begin_tally(self.group(i), tallies + i, n_looks)
        while start < n_steps:
            count = min(STRETCH, n_steps - start)
            first_look, n_new_looks = start // self.stride, (count + self.stride - 1) // self.stride
            self.sources.fill_all(case, start, count, drives, work)
            for i in range(self.n_groups):
                advance_stretch(
                    self.group(i), tallies + i, &self.lane_sources[i, 0], drives,
                    self.stride, first_look, n_new_looks, self.is_version_1,
                )
                poll_interrupt(work, 4 * count + 100)
            start += count
        for i in range(self.n_groups):
            lane_filters = &self.lane_filters[i, 0]
            if dtype == FLOAT32:
                write_features(
                    self.group(i), tallies + i, lane_filters, n_looks, self.is_version_1,
                    <float*>row,
                )
            else:
                write_features(
                    self.group(i), tallies + i, lane_filters, n_looks, self.is_version_1,
                    <double*>row,
                )
        return 0

    def transform(self, stacks, out):
        """Fill a row of `out` for each case of each (cases, channels, time) array in `stacks`."""
        cdef View out_view = view_of(out, 2, True), stack
        cdef Samples rows = out_view.along(0), cases
        cdef Py_ssize_t work = 0, i
        cdef Py_ssize_t n_tally_bytes = self.n_groups * sizeof(Tally)
        cdef Py_ssize_t n_drive_bytes = self.sources.n_sources * STRETCH * sizeof(float)
        cdef Scratch scratch = Scratch(NULL, 0)
        cdef char* memory
        cdef Case case
        if (
            out_view.dtype > FLOAT32 or out_view.along(1).stride != out_view.buffer.itemsize
            or out_view.along(1).n != self.n_filters * N_STATISTICS
        ):
            raise ValueError("out does not have the type, shape or layout of the result")
        try:
            memory = <char*>cache_aligned(reserve(&scratch, n_tally_bytes + n_drive_bytes + 64))
            memset(memory + n_tally_bytes, 0, n_drive_bytes)  # an unseen step may pass the end
            for array in stacks:
                stack = view_of(array, 3)
                cases, case = stack.along(0), self.first_case(stack)
                if cases.n > rows.n:
                    raise ValueError("out has fewer rows than there are cases")
                with nogil:
                    for i in range(cases.n):
                        case.first_channel.data = cases.data + i * cases.stride
                        self.pool_case(
                            &case, <Tally*>memory, <float*>(memory + n_tally_bytes),
                            rows.data, rows.dtype, &work,
                        )
                        rows = part_of(rows, 1, rows.n)
        finally:
            free(scratch.data)

    cdef Case first_case(self, View view) except *:
        """The first case of an array whose last two axes are channels and time."""
        cdef Samples channels = view.along(view.buffer.ndim - 2)
        cdef Samples steps = view.along(view.buffer.ndim - 1)
        if channels.n != self.sources.n_channels or not 0 < steps.n <= 1 << 30:
            raise ValueError("a case has the wrong number of channels or of steps")
        return Case(steps, channels.stride)

    cdef int probe_lane(
        self, Py_ssize_t i, Py_ssize_t k, const Case* case, Py_ssize_t start, Py_ssize_t stop,
        float* found, Py_ssize_t* work,
    ) except -1 nogil:
        cdef const Lanes* lanes = self.group(i)
        cdef float[STRETCH] drive
        cdef float band = 0, low = 0, wave = 0, reach = 0
        cdef Py_ssize_t count, t
        while start < stop:
            count = min(STRETCH, stop - start)
            self.sources.fill(self.lane_sources[i, k], case, start, count, drive)
            for t in range(count):
                pooled_step(lanes, k, &band, &low, <const float*>drive + t)
                wave = band + lanes.tilt[k] * low
                reach = max(reach, fabsf(wave))
            band, low = unless_faded(band), unless_faded(low)
            start += count
            poll_interrupt(work, 4 * count)
        found[0], found[1], found[2], found[3] = wave, band, low, reach
        return 0

    def probe(self, cases, const int64_t[:, :] spans, float[:, ::1] found):
        """Run each filter from rest over its own (case, start, stop) in `spans`.

        Its row of `found` gets the last wave, band and low, and the wave's greatest magnitude.
        """
        cdef Py_ssize_t work = 0, lane, i, k, index
        cdef View view
        cdef Case case
        if not (
            spans.shape[0] == found.shape[0] == self.n_filters
            and spans.shape[1] == 3 and found.shape[1] == 4
        ):
            raise ValueError("spans and found must have a row for each filter")
        for lane in range(self.n_filters):
            i, k = lane // GROUP, lane % GROUP
            index = self.lane_filters[i, k]
            view = view_of(cases[spans[index, 0]], 2)
            case = self.first_case(view)
            if not 0 <= spans[index, 1] <= spans[index, 2] <= case.first_channel.n:
                raise ValueError("a span lies outside its series")
            with nogil:
                self.probe_lane(
                    i, k, &case, spans[index, 1], spans[index, 2], &found[index, 0], &work
                )
