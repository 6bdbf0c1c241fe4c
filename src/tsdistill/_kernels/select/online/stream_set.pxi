# Many live series, whose rows come interleaved.

@cython.final
@cython.no_gc
cdef class StreamSet(StreamTable):
    """Runs a one-pass method on each series. Call `commit` or `undo` after `take` and `flush`."""

    cdef readonly Py_ssize_t late_row
    cdef readonly int64_t latest_before_late

    def __cinit__(
        self, OnePassMethod method, epsilon, OnMissing on_missing, bint drops_late, StampUnit unit,
        bint has_times, max_gap, max_interval,
    ):
        """The limits are in ticks or in the unit of float stamps, or None."""
        self.rules = StreamRules(
            method, on_missing, drops_late, unit, has_times, as_step_size(unit, max_gap),
            as_step_size(unit, max_interval),
        )
        self.set_epsilon(epsilon)

    def take(self, series, y, low_bits, stamps, bint has_low_bits):
        """Add rows, and return the samples that they settle, as `SampleColumns` are released.

        Without `series` all rows are of series 0, and without `stamps` each series counts its rows.
        Raises FloatingPointError at a row that it refuses, and sets `late_row` if that is late.
        """
        cdef StreamWorkspace workspace = StreamWorkspace(self, has_low_bits)
        cdef StreamChunk chunk = StreamChunk(series, y, low_bits, stamps)
        self.begin_update(len(y))
        try:
            with nogil:
                chunk.take_all(workspace)
        except FloatingPointError:
            self.late_row = chunk.row_given(workspace.late_row)
            self.latest_before_late = workspace.latest_before_late
            raise
        return workspace.kept.release()

    def flush(self, series, bint has_low_bits):
        """End these series for now, and return what that settles. Unused numbers are skipped."""
        cdef StreamWorkspace workspace = StreamWorkspace(self, has_low_bits)
        cdef View view = view_of(series, 1)
        cdef Py_ssize_t n = len(series), i
        cdef const int64_t* numbers = <const int64_t*>view.contiguous(INT64, n)
        cdef ChunkColumns no_columns = ChunkColumns(NULL, NULL, NULL, 1)
        cdef Stream* stream
        self.begin_update(n)
        with nogil:
            for i in range(n):
                stream = self.find_stream(numbers[i])
                if stream != NULL:
                    workspace.advance(stream, &no_columns, RowGroup(0, 0, 0), ends=True)
        return workspace.kept.release()


cdef uint64_t as_step_size(StampUnit unit, limit) except? 0:
    limit = INFINITY if limit is None else limit
    return whole_ticks(limit) if unit.is_ticks else float_step_size(limit)
