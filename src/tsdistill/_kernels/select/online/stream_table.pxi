# Streams by their numbers, and the samples that an update keeps.
#
# Changes are tentative until `commit`, and `undo` takes them back.

cpdef enum:
    MOST_SERIES = 100_000_000


cdef struct KeptSample:
    int64_t number
    HeldSample sample


cdef struct UndoEntry:
    Py_ssize_t slot
    Progress progress


cdef inline void* append_item(Scratch* items, Py_ssize_t* count, size_t size) except NULL nogil:
    if (count[0] + 1) * size > items.n_bytes:
        reserve(items, (2 * count[0] + 16) * size)
    count[0] += 1
    return <char*>items.data + (count[0] - 1) * size


@cython.no_gc
cdef class StreamTable:
    cdef Scratch streams  # in slots, in the order of their first rows
    cdef Py_ssize_t n_streams
    cdef int32_t* slots   # by number, 1 + its slot or 0; pages that no number touches cost nothing
    cdef Py_ssize_t n_slots
    cdef public int64_t n_late

    cdef Scratch undo_log, kept
    cdef Py_ssize_t n_touched, n_kept, n_streams_before
    cdef int64_t n_newly_late

    def __dealloc__(self):
        self.forget_streams_from(0)
        free(self.streams.data)
        free(self.slots)
        free(self.undo_log.data)
        free(self.kept.data)

    def commit(self):
        cdef Py_ssize_t i
        for i in range(self.n_touched):
            self.stream_in((<UndoEntry*>self.undo_log.data)[i].slot).n_frozen = UNTOUCHED
        self.n_late += self.n_newly_late
        self.n_streams_before = self.n_streams
        self.n_touched = self.n_kept = self.n_newly_late = 0
        free(self.undo_log.data)
        free(self.kept.data)
        self.undo_log = self.kept = Scratch(NULL, 0)

    def undo(self):
        cdef UndoEntry* entries = <UndoEntry*>self.undo_log.data
        cdef Py_ssize_t i
        for i in range(self.n_touched):
            self.stream_in(entries[i].slot).progress = entries[i].progress
        self.forget_streams_from(self.n_streams_before)
        self.n_newly_late = 0
        self.commit()

    def numbers(self):
        cdef Stream* first = <Stream*>reserve(&self.streams, sizeof(Stream))
        return gather_field(&first.number, sizeof(Stream), self.n_streams, "i4")

    def kept_series(self):
        return gather_field(&self.first_kept().number, sizeof(KeptSample), self.n_kept, intp)

    def kept_stamps(self):
        return gather_field(&self.first_kept().sample.stamp, sizeof(KeptSample), self.n_kept, intp)

    def kept_values(self):
        return gather_field(&self.first_kept().sample.y, sizeof(KeptSample), self.n_kept, float64)

    def kept_residuals(self):
        cdef const double* first = &self.first_kept().sample.residual
        return gather_field(first, sizeof(KeptSample), self.n_kept, float64)

    def export(self):
        """Return `saved_fields` as arrays, and leave the held samples to be read as kept ones."""
        cdef Stream* stream
        cdef Py_ssize_t work = 0, slot, i
        for slot in range(self.n_streams):
            stream = self.stream_in(slot)
            drop_settled(stream)
            for i in range(stream.progress.n_held):
                self.keep(stream, stream.held[i])
            poll_interrupt(&work, 10 * stream.progress.n_held)
        fields = saved_fields(<Stream*>reserve(&self.streams, sizeof(Stream)))
        return {
            name: gather_field(<void*><size_t>address, sizeof(Stream), self.n_streams, dtype)
            for name, (address, dtype) in fields.items()
        }

    @cython.final
    cdef inline Stream* stream_in(self, Py_ssize_t slot) noexcept nogil:
        expect(0 <= slot < self.n_streams)
        return <Stream*>self.streams.data + slot

    @cython.final
    cdef inline bint has_stream(self, int64_t number) noexcept nogil:
        return 0 <= number < self.n_slots and self.slots[number] != 0

    @cython.final
    cdef int prepare_to_touch(self, Py_ssize_t n_rows) except -1:
        reserve(&self.undo_log, min(n_rows, self.n_streams) * sizeof(UndoEntry))
        return 0

    @cython.final
    cdef inline Stream* touch(self, int64_t number) except NULL nogil:
        """Find a stream, and note how to undo its changes. A new one would just be forgotten."""
        cdef Py_ssize_t slot = self.slots[number] - 1
        cdef Stream* stream = self.stream_in(slot)
        if stream.n_frozen == UNTOUCHED and slot < self.n_streams_before:
            make_room_to_hold(stream, 1)
            expect((self.n_touched + 1) * sizeof(UndoEntry) <= self.undo_log.n_bytes)
            (<UndoEntry*>self.undo_log.data)[self.n_touched].slot = slot
            (<UndoEntry*>self.undo_log.data)[self.n_touched].progress = stream.progress
            stream.n_frozen = <int16_t>stream.progress.n_held
            self.n_touched += 1
        return stream

    @cython.final
    cdef Stream* add_stream(self, int32_t number) except NULL nogil:
        expect(0 <= number < MOST_SERIES and not self.has_stream(number))
        if number >= self.n_slots:
            self.grow_slots(min(2 * number + 1, MOST_SERIES))
        cdef Stream* stream = <Stream*>append_item(&self.streams, &self.n_streams, sizeof(Stream))
        memset(stream, 0, sizeof(Stream))
        stream.number, stream.n_frozen = number, UNTOUCHED
        self.slots[number] = <int32_t>self.n_streams
        return stream

    @cython.final
    cdef int grow_slots(self, Py_ssize_t n_slots) except -1 nogil:
        cdef int32_t* slots = <int32_t*>calloc(n_slots, sizeof(int32_t))
        cdef Py_ssize_t slot
        if slots == NULL:
            with gil:
                raise MemoryError(f"cannot allocate a table of {n_slots} series")
        for slot in range(self.n_streams):
            slots[self.stream_in(slot).number] = <int32_t>slot + 1
        free(self.slots)
        self.slots, self.n_slots = slots, n_slots
        return 0

    @cython.final
    cdef void forget_streams_from(self, Py_ssize_t first) noexcept:
        cdef Py_ssize_t slot
        for slot in range(first, self.n_streams):
            free(self.stream_in(slot).held)
            self.slots[self.stream_in(slot).number] = 0
        self.n_streams = first

    @cython.final
    cdef inline int keep(self, const Stream* stream, HeldSample sample) except -1 nogil:
        cdef void* place = append_item(&self.kept, &self.n_kept, sizeof(KeptSample))
        (<KeptSample*>place)[0] = KeptSample(stream.number, sample)
        return 0

    @cython.final
    cdef KeptSample* first_kept(self) except NULL:
        return <KeptSample*>reserve(&self.kept, sizeof(KeptSample))
