# The state of live series, by their numbers.
#
# Changes are tentative until `commit`, and `undo` takes them back. For that, a stream is copied to
# a log before its first change, and the samples that this copy holds are never overwritten.

cpdef enum:
    MOST_SERIES = 100_000_000


cdef struct HeldSample:
    int64_t stamp  # x as it came: ticks, or the bits of a double
    double y
    double residual


cdef enum Change:
    UNLOGGED          # as it was before this update, or else new in it
    LOGGED            # it shares its ring with its copy in the log
    LOGGED_AND_MOVED  # to a ring of its own


cdef struct Stream:
    Segment search     # between calls its candidate is 0, and `next` counts the held samples
    Cone cone
    int64_t origin     # the first stamp, from which ticks count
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


cdef dict saved_fields(Stream* first):
    """By its name in a checkpoint, each field's address in the first stream, and its dtype."""
    return {
        "series": (<size_t>&first.number, "i4"),
        "first_x": (<size_t>&first.origin, "i8"),
        "latest_x": (<size_t>&first.latest, "i8"),
        "in_gap": (<size_t>&first.in_gap, "?"),
        "n_held": (<size_t>&first.search.next, "i4"),
        "anchor": (<size_t>&first.search.anchor, "i8"),
        "anchor_position": (<size_t>&first.search.x0, "f8"),
        "position_scale": (<size_t>&first.search.scale, "f8"),
        "is_level": (<size_t>&first.search.is_level, "?"),
        "anchor_y": (<size_t>&first.cone.y0, "f8"),
        "anchor_residual": (<size_t>&first.cone.residual0, "f8"),
        "least_slope": (<size_t>&first.cone.low, "f8"),
        "greatest_slope": (<size_t>&first.cone.high, "f8"),
    }


@cython.no_gc
cdef class StreamTable:
    cdef Scratch streams    # in slots, in the order of their first rows
    cdef readonly Py_ssize_t n_streams
    cdef Listing* listings  # by number; pages that no number touches cost nothing
    cdef Py_ssize_t n_listings
    cdef public int64_t n_late
    cdef View epsilon
    cdef Py_ssize_t epsilon_step  # 0 if all series share one

    cdef Scratch undo_log
    cdef Py_ssize_t n_logged, n_streams_before
    cdef int64_t n_newly_late

    def __dealloc__(self):
        self.end_update(keeps_changes=True)
        self.forget_streams_from(0)
        free(self.streams.data)
        free(self.listings)

    def commit(self):
        self.end_update(keeps_changes=True)

    def undo(self):
        self.end_update(keeps_changes=False)

    def gather(self, name):
        """One of the `saved_fields`, of every stream."""
        array = empty(self.n_streams, self.saved_fields()[name][1])
        self.copy_field(name, array, is_outward=True)
        return array

    def export(self):
        """Return the `saved_fields`, and the held samples as rows of three times 64 bits."""
        fields = {name: self.gather(name) for name in self.saved_fields()}
        held = empty(3 * fields["n_held"].sum(dtype=intp), intp)
        self.copy_held(held, is_outward=True)
        return fields, held.reshape(-1, 3)

    def resume(self, fields, held):
        """Fill a new table with what `export` gave, which Python has checked."""
        cdef Py_ssize_t slot
        for number in fields["series"].tolist():
            self.add_stream(number)
        for name, (_, dtype) in self.saved_fields().items():
            self.copy_field(name, fields[name].astype(dtype), is_outward=False)
        for slot in range(self.n_streams):
            replace_ring(self.stream_in(slot), self.stream_in(slot).search.next)
        self.copy_held(held.ravel(), is_outward=False)
        self.commit()

    @cython.final
    cdef dict saved_fields(self):
        return saved_fields(<Stream*>reserve(&self.streams, sizeof(Stream)))

    @cython.final
    cdef int copy_field(self, name, array, bint is_outward) except -1:
        cdef View view = view_of(array, 1, True)
        cdef char* item = <char*>view.contiguous(view.dtype, self.n_streams)
        cdef char* field = <char*><size_t>self.saved_fields()[name][0]
        cdef Py_ssize_t size = view.buffer.itemsize, _slot
        for _slot in range(self.n_streams):
            memcpy(item if is_outward else field, field if is_outward else item, size)
            item, field = item + size, field + sizeof(Stream)
        return 0

    @cython.final
    cdef int copy_held(self, array, bint is_outward) except -1:
        cdef View view = view_of(array, 1, True)
        cdef HeldSample* samples = <HeldSample*>view.contiguous(INT64, len(array))
        cdef Py_ssize_t row = 0, work = 0, slot, i
        for slot in range(self.n_streams):
            for i in range(self.stream_in(slot).search.next):
                expect(3 * row < len(array))
                if is_outward:
                    samples[row] = held_sample(self.stream_in(slot), i)[0]
                else:
                    held_sample(self.stream_in(slot), i)[0] = samples[row]
                row += 1
                poll_interrupt(&work, 10)
        return 0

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
        if not (0 <= number < self.n_listings and self.listings[number].slot):
            return NULL
        return self.stream_in(self.listings[number].slot - 1)

    @cython.final
    cdef Stream* add_stream(self, int32_t number) except NULL nogil:
        expect(0 <= number < MOST_SERIES and self.find_stream(number) == NULL)
        self.list_numbers_up_to(number)
        if (self.n_streams + 1) * sizeof(Stream) > self.streams.n_bytes:
            reserve(&self.streams, (2 * self.n_streams + 1) * sizeof(Stream))
        self.n_streams += 1
        self.listings[number].slot = <int32_t>self.n_streams
        cdef Stream* stream = self.stream_in(self.n_streams - 1)
        memset(stream, 0, sizeof(Stream))
        stream.number = number
        return stream

    @cython.final
    cdef int list_numbers_up_to(self, int32_t number) except -1 nogil:
        if number < self.n_listings:
            return 0
        cdef Py_ssize_t n_listings = min(max(number + 1, 2 * self.n_listings), MOST_SERIES), slot
        cdef Listing* listings = <Listing*>calloc(n_listings, sizeof(Listing))
        if listings == NULL:
            with gil:
                raise MemoryError(f"cannot allocate a table of {n_listings} series")
        for slot in range(self.n_streams):
            listings[self.stream_in(slot).number].slot = <int32_t>slot + 1
        free(self.listings)
        self.listings, self.n_listings = listings, n_listings
        return 0

    @cython.final
    cdef int begin_update(self, Py_ssize_t n_rows) except -1:
        reserve(&self.undo_log, min(n_rows, self.n_streams) * sizeof(Stream))
        return 0

    @cython.final
    cdef inline void log_stream(self, Stream* stream) noexcept nogil:
        """A stream that this update added needs no log: `undo` just forgets it."""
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
        else:
            self.forget_streams_from(self.n_streams_before)
        free(self.undo_log.data)
        self.undo_log, self.n_logged, self.n_newly_late = Scratch(NULL, 0), 0, 0
        self.n_streams_before = self.n_streams

    @cython.final
    cdef void forget_streams_from(self, Py_ssize_t first) noexcept:
        cdef Py_ssize_t slot
        for slot in range(first, self.n_streams):
            free(self.stream_in(slot).ring)
            self.listings[self.stream_in(slot).number].slot = 0
        self.n_streams = first
