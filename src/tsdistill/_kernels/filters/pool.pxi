# Running pooled filters over cases: a stretch of the sources, then every group over that stretch.
#
# Usually a group is GROUP filters of one source, on one case. Distillation leaves too few filters
# of each source for that, and blending would take a third of the time. Such a bank runs *across
# cases* where it can: a group is then one filter, on GROUP cases of equal length.

cdef enum:
    SHORT_STRETCH = STRETCH // 2  # across cases, so that the levels stay in the first-level cache
    BLENDED = WORD * LONGEST_STRIDE  # steps at once


cdef void advance_mixed(
    const Lanes* lanes, Tally* tally, const int32_t* lane_sources, const float* drives,
    const Looking* looking, int32_t start, int32_t n_steps,
) noexcept nogil:
    """Advance a group of any sources. `drives` holds the steps of all, STRETCH places apart."""
    cdef LaneDrive[BLENDED + 1] memory
    cdef LaneDrive* blended = <LaneDrive*>cache_aligned(memory)
    cdef Blend blend
    cdef int32_t done = 0, count
    if lane_sources[0] == lane_sources[GROUP - 1]:
        drives += <Py_ssize_t>lane_sources[0] * STRETCH
        advance_group(lanes, tally, drives, looking, start, n_steps)
        return
    plan_blend(lane_sources, &blend)
    while done < n_steps:
        count = min(BLENDED, n_steps - done)
        blend_drives(&blend, drives + done, looks_in(count, looking) * looking.stride, blended)
        advance_group(lanes, tally, <const LaneDrive*>blended, looking, start + done, count)
        done += count


@cython.final
cdef class Pool:
    """Filters packed into groups, with each lane's source and the filter that it stands for.

    Within a group, the lanes of one source are adjacent. Spare lanes repeat the last filter.
    Across cases, the groups come in the order of their sources, and cases in multiples of GROUP.
    """

    cdef Sources sources
    cdef Py_ssize_t n_groups, n_filters
    cdef Looking looking
    cdef bint is_across_cases
    cdef const float[:, :, ::1] lanes
    cdef const int32_t[:, ::1] lane_sources
    cdef const int32_t[:, ::1] lane_filters

    def __cinit__(
        self, Sources sources not None, stride, is_version_1, is_across_cases, lanes, lane_sources,
        lane_filters,
    ):
        self.sources, self.is_across_cases = sources, is_across_cases
        self.looking = Looking(stride, is_version_1)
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
        self, const Case* case, Py_ssize_t case_stride, Tally* tallies, float* drives,
        const Samples* rows, Py_ssize_t* work,
    ) except -1 nogil:
        """Write the features of one case, or across cases of GROUP, to the first of `rows`."""
        cdef double[HISTORY + SHORT_STRETCH][GROUP] levels
        cdef int32_t n_steps = <int32_t>case.first_channel.n, start = 0, count
        cdef int32_t n_looks = looks_in(n_steps, &self.looking)
        cdef int32_t stretch = SHORT_STRETCH if self.is_across_cases else STRETCH
        cdef Py_ssize_t source, i
        cdef Tally* tally
        while start < n_steps:
            count, source = min(stretch, n_steps - start), -1
            if not self.is_across_cases:
                self.sources.fill_all(case, start, count, drives, work)
            for i in range(self.n_groups):
                tally = tallies + (i if n_steps > stretch else 0)  # one stays in the cache
                if start == 0:
                    begin_tally(self.group(i), tally, n_looks)
                if self.is_across_cases:
                    while source < self.lane_sources[i, 0]:
                        source += 1
                        self.sources.fill_across(
                            source, case, case_stride, start, count, &levels[0][0], drives
                        )
                    advance_group(
                        self.group(i), tally, <const LaneDrive*>drives, &self.looking, start, count
                    )
                else:
                    advance_mixed(
                        self.group(i), tally, &self.lane_sources[i, 0], drives, &self.looking,
                        start, count,
                    )
                if start + count == n_steps:
                    self.write(i, tally, n_looks, rows)
                poll_interrupt(work, 4 * count + 100)
            start += count
        return 0

    cdef void write(
        self, Py_ssize_t i, const Tally* tally, int32_t n_looks, const Samples* rows
    ) noexcept nogil:
        cdef float[N_STATISTICS][GROUP] features
        cdef Py_ssize_t row_stride = rows.stride if self.is_across_cases else 0
        summarise_tally(self.group(i), tally, n_looks, self.looking.is_version_1, features)
        if rows.dtype == FLOAT32:
            write_columns(features, &self.lane_filters[i, 0], <float*>rows.data, row_stride // 4)
        else:
            write_columns(features, &self.lane_filters[i, 0], <double*>rows.data, row_stride // 8)

    def transform(self, stacks, out):
        """Fill a row of `out` for each case of each (cases, channels, time) array in `stacks`."""
        cdef View out_view = view_of(out, 2, True), stack
        cdef Samples rows = out_view.along(0), cases
        cdef Py_ssize_t work = 0, i
        cdef Py_ssize_t n_tally_bytes = self.n_groups * sizeof(Tally)
        cdef Py_ssize_t n_drive_bytes = max(self.sources.n_sources, GROUP) * STRETCH * sizeof(float)
        cdef Py_ssize_t width = GROUP if self.is_across_cases else 1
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
                if cases.n > rows.n or cases.n % width:
                    raise ValueError("the number of cases does not suit out, or the lanes")
                with nogil:
                    for i in range(cases.n // width):
                        case.first_channel.data = cases.data + i * width * cases.stride
                        self.pool(
                            &case, cases.stride, <Tally*>memory, <float*>(memory + n_tally_bytes),
                            &rows, &work,
                        )
                        rows = part_of(rows, width, rows.n)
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
        if self.is_across_cases or not (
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
