# The state of live series, by their numbers.
#
# Changes are tentative until `commit`, and `undo` takes them back. For that, a stream is copied to
# a log before its first change, and the samples that this copy holds are never overwritten.

cpdef enum:
    MOST_SERIES = 100_000_000


cdef struct HeldSample:
    int64_t stamp
    double y
    double low_bits  # what float64 rounds off an integer


@cython.final
@cython.no_gc
cdef class SampleColumns:
    """A growing list of samples, which is released as (series, stamps, y, low bits or None)."""

    cdef GrowingArray series, stamps, y, low_bits

    def __cinit__(self, bint has_low_bits):
        self.series, self.stamps = growing_array(intp), growing_array(intp)
        self.y = growing_array(float64)
        self.low_bits = growing_array(float64) if has_low_bits else None

    cdef inline int extend(
        self, int32_t number, const SampleWindow* window, const int64_t* indices, Py_ssize_t count
    ) except -1 nogil:
        cdef int64_t* series = <int64_t*>self.series.room_for(count)
        cdef int64_t* stamps = <int64_t*>self.stamps.room_for(count)
        cdef double* y = <double*>self.y.room_for(count)
        cdef double* low_bits
        cdef Py_ssize_t i
        for i in range(count):
            series[i], stamps[i], y[i] = number, window.x[indices[i]], window.y[indices[i]]
        self.series.n = self.stamps.n = self.y.n = self.y.n + count
        if self.low_bits is not None:
            low_bits = <double*>self.low_bits.room_for(count)
            for i in range(count):
                low_bits[i] = window.low_bits[indices[i]]
            self.low_bits.n += count
        return 0

    cdef inline int append(self, int32_t number, HeldSample sample) except -1 nogil:
        cdef SampleWindow window
        cdef int64_t first = 0
        window.x, window.y, window.low_bits = &sample.stamp, &sample.y, &sample.low_bits
        return self.extend(number, &window, &first, 1)

    cdef tuple release(self):
        low_bits = None if self.low_bits is None else self.low_bits.release()
        return self.series.release(), self.stamps.release(), self.y.release(), low_bits


cdef enum StreamChange:
    UNLOGGED          # as it was before this update, or else new in it
    LOGGED            # it shares its ring with its copy in the log
    LOGGED_AND_MOVED  # to a ring of its own


cdef struct Stream:
    AnchorSearch search  # between calls its candidate is 0, and `next` counts the held samples
    Cone cone
    int64_t latest     # stamp, also of a missing value
    HeldSample* ring   # the samples from the candidate on
    uint16_t head
    uint16_t capacity  # 0 or a power of two
    int32_t number
    uint8_t in_gap     # the latest value was missing
    uint8_t change


cdef inline HeldSample* held_sample(const Stream* stream, Py_ssize_t i) noexcept nogil:
    expect(0 <= i < stream.capacity)
    return stream.ring + ((stream.head + i) & (stream.capacity - 1))


cdef inline bint ring_suits(const Stream* stream, Py_ssize_t n_more) noexcept nogil:
    """Whether more samples fit after those held, in a ring that is not far too large."""
    cdef Py_ssize_t count = stream.search.next + n_more
    return stream.change == UNLOGGED and count <= stream.capacity <= 16 * count


cdef int replace_ring(Stream* stream, Py_ssize_t count) except -1 nogil:
    """Give a stream an empty ring, for twice `count` samples."""
    cdef Scratch memory = Scratch(NULL, 0)
    cdef uint16_t capacity = 2
    expect(count <= MOST_LOOK_AHEAD + 1)
    while capacity < 2 * count:
        capacity *= 2
    reserve(&memory, capacity * sizeof(HeldSample))
    if stream.change == LOGGED:
        stream.change = LOGGED_AND_MOVED
    else:
        free(stream.ring)
    stream.ring, stream.head, stream.capacity = <HeldSample*>memory.data, 0, capacity
    return 0


cdef object stream_state_dtype():
    """The fields of a Stream that a checkpoint holds, by their names there."""
    cdef Stream s
    fields = [
        ("series", "i4", <size_t>&s.number),
        ("latest_x", "i8", <size_t>&s.latest),
        ("in_gap", "?", <size_t>&s.in_gap),
        ("n_held", "i4", <size_t>&s.search.next),
        ("anchor", "i8", <size_t>&s.search.anchor),
        ("anchor_x", "i8", <size_t>&s.search.x0),
        ("position_scale", "f8", <size_t>&s.search.scale),
        ("is_level", "?", <size_t>&s.search.is_level),
        ("anchor_y", "f8", <size_t>&s.cone.y0),
        ("anchor_residual", "f8", <size_t>&s.cone.low_bits0),
        ("least_slope", "f8", <size_t>&s.cone.low),
        ("greatest_slope", "f8", <size_t>&s.cone.high),
    ]
    names, formats, addresses = zip(*fields)
    offsets = [address - <size_t>&s for address in addresses]
    return numpy.dtype(dict(names=names, formats=formats, offsets=offsets, itemsize=sizeof(s)))


STREAM_STATE = stream_state_dtype()


@cython.no_gc
cdef class StreamTable:
    """The state of each series, and the log from which an update can be undone."""

    cdef StreamRules rules
    cdef Scratch streams     # in slots, without holes
    cdef readonly Py_ssize_t n_streams
    cdef NumberEntry* index  # by number; pages that no number touches cost nothing
    cdef Py_ssize_t n_entries
    cdef public int64_t n_late
    cdef View epsilon
    cdef Py_ssize_t epsilon_step  # 0 if all series share one
    cdef Py_ssize_t n_numbers     # that a series may have

    cdef Scratch undo_log
    cdef Py_ssize_t n_logged, n_streams_before
    cdef int64_t n_newly_late

    def __dealloc__(self):
        self.n_streams_before = 0
        self.end_update(keeps_changes=False)
        free(self.streams.data)
        free(self.index)

    def set_epsilon(self, epsilon):
        """An array of one number and no axes, or a vector that covers every series so far."""
        cdef View view = view_of(epsilon.reshape(-1), 1)
        view.contiguous(FLOAT64, epsilon.size)
        self.epsilon, self.epsilon_step = view, epsilon.ndim
        self.n_numbers = min(epsilon.size, MOST_SERIES) if epsilon.ndim else MOST_SERIES

    def commit(self):
        self.end_update(keeps_changes=True)

    def undo(self):
        self.end_update(keeps_changes=False)

    def forget(self, series):
        """Remove these series, at once. Return whether that leaves most slots unused."""
        cdef Stream* stream
        for number in series.tolist():
            stream = self.find_stream(number)
            if stream != NULL:
                self.remove_stream(stream)
                self.n_streams_before = self.n_streams
        return 8 * (self.n_streams + 1) * sizeof(Stream) < self.streams.n_bytes

    def states(self):
        """A copy of all streams, as records of STREAM_STATE."""
        cdef bytes data = (<char*>reserve(&self.streams, 0))[:self.n_streams * sizeof(Stream)]
        return numpy.frombuffer(data, STREAM_STATE)

    def held_samples(self):
        """Those of each of the `states` in turn, as `SampleColumns` are released."""
        cdef SampleColumns held = SampleColumns(has_low_bits=True)
        cdef Stream* stream
        cdef Py_ssize_t work = 0, slot, i
        for slot in range(self.n_streams):
            stream = self.stream_in(slot)
            for i in range(stream.search.next):
                held.append(stream.number, held_sample(stream, i)[0])
                poll_interrupt(&work, 10)
        return held.release()

    def resume(self, bytes states, bytes held):
        """Fill a new table from checked records of STREAM_STATE, and their samples as rows."""
        cdef const char* state = states
        cdef const char* record = held
        cdef Stream given
        cdef Stream* stream
        cdef Py_ssize_t work = 0, slot, i
        for slot in range(len(states) // <Py_ssize_t>sizeof(Stream)):
            memcpy(&given, state + slot * sizeof(Stream), sizeof(Stream))
            stream = self.add_stream(given.number)
            given.ring, given.change, given.search.candidate = NULL, UNLOGGED, 0
            stream[0] = given
            replace_ring(stream, given.search.next)
            for i in range(given.search.next):
                memcpy(held_sample(stream, i), record, sizeof(HeldSample))
                record += sizeof(HeldSample)
                poll_interrupt(&work, 10)
        self.commit()

    @cython.final
    cdef inline Stream* stream_in(self, Py_ssize_t slot) noexcept nogil:
        expect(0 <= slot < self.n_streams)
        return <Stream*>self.streams.data + slot

    @cython.final
    cdef inline const double* epsilon_of(self, int32_t number) noexcept nogil:
        return <const double*>self.epsilon.buffer.buf + number * self.epsilon_step

    @cython.final
    cdef inline Stream* find_stream(self, int64_t number) noexcept nogil:
        """NULL if there is none."""
        if not (0 <= number < self.n_entries and self.index[number].slot):
            return NULL
        return self.stream_in(self.index[number].slot - 1)

    @cython.final
    cdef Stream* add_stream(self, int32_t number) except NULL nogil:
        expect(0 <= number < MOST_SERIES and self.find_stream(number) == NULL)
        self.index_numbers_up_to(number)
        reserve_doubling(&self.streams, (self.n_streams + 1) * sizeof(Stream))
        self.n_streams += 1
        self.index[number].slot = <int32_t>self.n_streams
        cdef Stream* stream = self.stream_in(self.n_streams - 1)
        memset(stream, 0, sizeof(Stream))
        stream.number = number
        return stream

    @cython.final
    cdef int index_numbers_up_to(self, int32_t number) except -1 nogil:
        if number < self.n_entries:
            return 0
        cdef Py_ssize_t n_entries = min(max(number + 1, 2 * self.n_entries), MOST_SERIES), slot
        cdef NumberEntry* index = <NumberEntry*>calloc(n_entries, sizeof(NumberEntry))
        if index == NULL:
            with gil:
                raise MemoryError(f"cannot allocate a table of {n_entries} series")
        for slot in range(self.n_streams):
            index[self.stream_in(slot).number].slot = <int32_t>slot + 1
        free(self.index)
        self.index, self.n_entries = index, n_entries
        return 0

    @cython.final
    cdef int begin_update(self, Py_ssize_t n_rows) except -1:
        reserve(&self.undo_log, min(n_rows, self.n_streams) * sizeof(Stream))
        return 0

    @cython.final
    cdef inline void log_stream(self, Stream* stream) noexcept nogil:
        """A stream that this update added needs no log: `undo` just removes it."""
        cdef bint is_old = stream < <Stream*>self.streams.data + self.n_streams_before
        if is_old and stream.change == UNLOGGED:
            expect((self.n_logged + 1) * sizeof(Stream) <= self.undo_log.n_bytes)
            (<Stream*>self.undo_log.data)[self.n_logged] = stream[0]
            self.n_logged += 1
            stream.change = LOGGED

    @cython.final
    cdef void end_update(self, bint keeps_changes) noexcept:
        cdef Stream* logged = <Stream*>self.undo_log.data
        cdef Stream* stream
        cdef Py_ssize_t i
        for i in range(self.n_logged):
            stream = self.find_stream(logged[i].number)
            if stream.change == LOGGED_AND_MOVED:
                free(logged[i].ring if keeps_changes else stream.ring)
            stream.change = UNLOGGED
            if not keeps_changes:
                stream[0] = logged[i]
        if keeps_changes:
            self.n_late += self.n_newly_late
        while not keeps_changes and self.n_streams > self.n_streams_before:
            self.remove_stream(self.stream_in(self.n_streams - 1))
        free(self.undo_log.data)
        self.undo_log, self.n_logged, self.n_newly_late = Scratch(NULL, 0), 0, 0
        self.n_streams_before = self.n_streams

    @cython.final
    cdef void remove_stream(self, Stream* stream) noexcept:
        """The last stream takes its slot."""
        cdef Stream last = self.stream_in(self.n_streams - 1)[0]
        self.index[last.number].slot = self.index[stream.number].slot
        self.index[stream.number].slot = 0
        free(stream.ring)
        stream[0] = last
        self.n_streams -= 1
