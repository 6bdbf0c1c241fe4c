# Running pooled filters over cases: a stretch of the sources, then every group over that stretch.
#
# A group is GROUP filters, usually of one source. Distillation leaves groups of several sources.

cdef enum:
    BLENDED = WORD * LONGEST_STRIDE  # steps at once


cdef void advance_mixed(
    const Lanes* lanes, Accumulator* totals, const int32_t* lane_sources, const float* drives,
    const Pooling* pooling, int32_t start, int32_t n_steps,
) noexcept nogil:
    """Advance a group of any sources. `drives` holds the steps of all, STRETCH places apart."""
    cdef LaneDrive[BLENDED + 1] memory
    cdef LaneDrive* blended = <LaneDrive*>cache_aligned(memory)
    cdef Blend blend
    cdef int32_t done = 0, count
    if lane_sources[0] == lane_sources[GROUP - 1]:
        drives += <Py_ssize_t>lane_sources[0] * STRETCH
        advance_group(lanes, totals, drives, pooling, start, n_steps)
        return
    plan_blend(lane_sources, &blend)
    while done < n_steps:
        count = min(BLENDED, n_steps - done)
        blend_drives(&blend, drives + done, count_sampled(count, pooling) * pooling.stride, blended)
        advance_group(lanes, totals, <const LaneDrive*>blended, pooling, start + done, count)
        done += count


@cython.final
cdef class Pool:
    """Filters packed into groups, with each lane's source and the filter that it stands for.

    Within a group, the lanes of one source are adjacent. Spare lanes repeat the last filter.
    """

    cdef Sources sources
    cdef Py_ssize_t n_groups, n_filters
    cdef Pooling pooling
    cdef const float[:, :, ::1] lanes
    cdef const int32_t[:, ::1] lane_sources
    cdef const int32_t[:, ::1] lane_filters

    def __cinit__(
        self, Sources sources not None, stride, is_version_1, lanes, lane_sources, lane_filters
    ):
        self.sources = sources
        self.pooling = Pooling(stride, is_version_1)
        self.lanes, self.lane_sources, self.lane_filters = lanes, lane_sources, lane_filters
        self.n_groups, self.n_filters = len(lanes), lane_filters.max() + 1
        if not (
            lanes.nbytes == self.n_groups * sizeof(Lanes)
            and lane_sources.shape == lane_filters.shape == (self.n_groups, GROUP)
            and 0 <= lane_sources.min() <= lane_sources.max() < sources.n_sources
            and 0 <= lane_filters.min()
            and (stride in (1, 2) or (stride == 4 and not is_version_1))
            and 0 < lanes[:, -1].min() <= lanes[:, -1].max() < WORD  # the delays
        ):
            raise ValueError("the packed filters do not fit one another or their sources")

    cdef inline const Lanes* group(self, Py_ssize_t index) noexcept nogil:
        return <const Lanes*>&self.lanes[index, 0, 0]

    cdef int pool(
        self, const Case* case, Accumulator* states, float* drives, const Samples* rows,
        Py_ssize_t* work,
    ) except -1 nogil:
        """Write the features of one case to the first of `rows`."""
        cdef int32_t n_steps = <int32_t>case.first_channel.n, start = 0, count
        cdef int32_t n_sampled = count_sampled(n_steps, &self.pooling)
        cdef Py_ssize_t i
        cdef Accumulator* pooled
        while start < n_steps:
            count = min(STRETCH, n_steps - start)
            self.sources.fill_all(case, start, count, drives, work)
            for i in range(self.n_groups):
                totals = states + (i if n_steps > STRETCH else 0)  # one stays in the cache
                if start == 0:
                    begin_pooling(self.group(i), totals, n_sampled)
                advance_mixed(
                    self.group(i), totals, &self.lane_sources[i, 0], drives, &self.pooling,
                    start, count,
                )
                if start + count == n_steps:
                    self.write(i, totals, n_sampled, rows)
                poll_interrupt(work, 4 * count + 100)
            start += count
        return 0

    cdef void write(
        self, Py_ssize_t i, const Accumulator* totals, int32_t n_sampled, const Samples* rows
    ) noexcept nogil:
        cdef float[N_STATISTICS][GROUP] features
        finish_pooling(self.group(i), totals, n_sampled, self.pooling.is_version_1, features)
        if rows.dtype == FLOAT32:
            write_columns(features, &self.lane_filters[i, 0], <float*>rows.data)
        else:
            write_columns(features, &self.lane_filters[i, 0], <double*>rows.data)

    def transform(self, stacks, out):
        """Run the filters over each case of each (cases, channels, time) array in `stacks`.

        Each case fills a row of `out`, float32 or float64, with N_STATISTICS for each filter.
        """
        cdef View out_view = view_of(out, 2, True), stack
        cdef Samples rows = out_view.along(0), cases
        cdef Py_ssize_t work = 0, i
        cdef Py_ssize_t n_state_bytes = self.n_groups * sizeof(Accumulator)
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
            memory = <char*>cache_aligned(reserve(&scratch, n_state_bytes + n_drive_bytes + 64))
            memset(memory + n_state_bytes, 0, n_drive_bytes)  # a last stride may pass the end
            for array in stacks:
                stack = view_of(array, 3)
                cases, case = stack.along(0), self.first_case(stack)
                if cases.n > rows.n:
                    raise ValueError("out has fewer rows than there are cases")
                with nogil:
                    for i in range(cases.n):
                        case.first_channel.data = cases.data + i * cases.stride
                        self.pool(
                            &case, <Accumulator*>memory, <float*>(memory + n_state_bytes),
                            &rows, &work,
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
        found[0], found[1], found[2] = wave, low, reach
        return 0

    def probe(self, cases, const int64_t[:, :, ::1] probes, float[:, :, ::1] found):
        """Run each filter from rest over each (case, start, stop) in its row of `probes`.

        `found` gets the last wave and low of each run, and the wave's greatest magnitude.
        """
        cdef Py_ssize_t work = 0, lane, index, i, row, start, stop
        cdef dict views = {}
        cdef Case case
        if not (
            probes.shape[0] == found.shape[0] == self.n_filters
            and probes.shape[1] == found.shape[1] and probes.shape[2] == found.shape[2] == 3
        ):
            raise ValueError("probes and found must have a row for each filter")
        for lane in range(self.n_filters):
            index = self.lane_filters[lane // GROUP, lane % GROUP]
            for i in range(probes.shape[1]):
                row, start, stop = probes[index, i, 0], probes[index, i, 1], probes[index, i, 2]
                if row not in views:
                    views[row] = view_of(cases[row], 2)
                case = self.first_case(views[row])
                if not 0 <= start <= stop <= case.first_channel.n:
                    raise ValueError("a probe lies outside its series")
                with nogil:
                    self.probe_lane(
                        lane // GROUP, lane % GROUP, &case, start, stop, &found[index, i, 0], &work
                    )
