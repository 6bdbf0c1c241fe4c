# Where short chords wait to be split together. short.pxi says why.
#
# The buffer is a curve of its own, into which the chords' samples are copied end to end. They may
# come from many series, each with its own tolerances.

cdef enum:
    BUFFERED_COORDINATES = 32768
    # From its lowest bit, a PackedChord holds its start, its set of tolerances and its width.
    START_BITS = 14
    TOLERANCE_BITS = 9
    WIDTH_SHIFT = START_BITS + TOLERANCE_BITS

ctypedef uint32_t PackedChord


cdef struct RdpOutput:
    uint8_t* keep  # the keep mask, or NULL when ranking
    double* importance
    Py_ssize_t n


cdef struct BufferedChord:
    PackedChord packed
    Py_ssize_t first  # where it starts in the run's output


cdef struct ChordBuffer:
    Scratch memory
    Curve curve                   # its n is the capacity, or 0 until the buffer is set up
    double* rows
    Py_ssize_t n_samples
    RdpOutput output
    BufferedChord* chords
    Py_ssize_t n_chords
    ChannelTolerance* tolerances  # sets of one for each channel; equal sets in a row are shared
    Py_ssize_t n_tolerances
    Py_ssize_t most_tolerances
    bint has_present_series
    PackedChord* packed           # room for a worklist
    Py_ssize_t* work


cdef inline PackedChord with_width(PackedChord packed, uint32_t width) noexcept nogil:
    return packed & ((1 << WIDTH_SHIFT) - 1) | width << WIDTH_SHIFT


cdef inline Py_ssize_t start_of(PackedChord packed) noexcept nogil:
    return packed & ((1 << START_BITS) - 1)


cdef inline Py_ssize_t width_of(PackedChord packed) noexcept nogil:
    return packed >> WIDTH_SHIFT


cdef inline const ChannelTolerance* tolerances_of(
    const ChordBuffer* buffer, PackedChord packed
) noexcept nogil:
    cdef Py_ssize_t number = packed >> START_BITS & ((1 << TOLERANCE_BITS) - 1)
    return buffer.tolerances + number * buffer.curve.n_channels


cdef inline void rank_split(
    RdpOutput output, Py_ssize_t first, Py_ssize_t split, Py_ssize_t last, double distance
) noexcept nogil:
    """A tolerance that drops an end of a chord drops its samples too, so the ends cap the rank."""
    expect(0 <= first < split < last < output.n)
    output.importance[split] = smaller(
        distance, smaller(output.importance[first], output.importance[last])
    )


cdef inline Py_ssize_t most_chords(const ChordBuffer* buffer) noexcept nogil:
    return buffer.curve.n // 2 + 1


cdef int set_up_buffer(
    ChordBuffer* buffer, const Curve* curve, Py_ssize_t n_samples, bint ranks, Py_ssize_t* work
) except -1 nogil:
    """For curves like this one, which have about n_samples in all."""
    cdef Py_ssize_t n_axes = curve.n_columns + 1
    cdef Py_ssize_t capacity = min(2 * n_samples, max(BUFFERED_COORDINATES // n_axes, 4 * PLACES))
    cdef Py_ssize_t pitch = capacity + 32  # steps read past a chord
    expect(capacity <= 1 << START_BITS)
    buffer.curve, buffer.work = curve[0], work
    buffer.curve.n, buffer.most_tolerances = capacity, min(capacity // 16 + 1, 1 << TOLERANCE_BITS)
    buffer.rows = <double*>reserve(
        &buffer.memory,
        (n_axes * pitch + capacity) * sizeof(double)
        + buffer.most_tolerances * curve.n_channels * sizeof(ChannelTolerance)
        + most_chords(buffer) * (sizeof(BufferedChord) + 2 * sizeof(PackedChord)),
    )
    point_at_rows(&buffer.curve, buffer.rows, pitch, curve.x.data != NULL)
    cdef double* output = buffer.rows + n_axes * pitch
    buffer.output = RdpOutput(NULL, output, capacity)
    if not ranks:  # in the same memory
        buffer.output.keep = <uint8_t*>output
    buffer.tolerances = <ChannelTolerance*>(output + capacity)
    buffer.chords = <BufferedChord*>(buffer.tolerances + buffer.most_tolerances * curve.n_channels)
    buffer.packed = <PackedChord*>(buffer.chords + most_chords(buffer))
    return 0


cdef inline bint buffer_has_room(
    const ChordBuffer* buffer, const Curve* curve, Py_ssize_t width
) noexcept nogil:
    return (
        buffer.n_samples + width < buffer.curve.n
        and (buffer.has_present_series or buffer.n_tolerances < buffer.most_tolerances)
        and (buffer.curve.x.data == NULL) == (curve.x.data == NULL)
    )


cdef inline void buffer_tolerances(
    ChordBuffer* buffer, const ChannelTolerance* tolerances
) noexcept nogil:
    """A series shares the set of the one before if it can, with the greater rounding error."""
    cdef Py_ssize_t n_channels = buffer.curve.n_channels, channel
    cdef ChannelTolerance* added = buffer.tolerances + buffer.n_tolerances * n_channels
    cdef ChannelTolerance* before
    cdef ChannelTolerance own
    cdef bint is_alike = buffer.n_tolerances > 0
    for channel in range(n_channels):
        added[channel] = own = tolerances[channel]
        if is_alike:
            before = added + channel - n_channels
            before.rounding = larger(before.rounding, own.rounding)
            is_alike = before.epsilon == own.epsilon and (
                before.unit == own.unit and before.unscale == own.unscale
            )
    buffer.n_tolerances, buffer.has_present_series = buffer.n_tolerances + (not is_alike), True


cdef void buffer_chord(
    ChordBuffer* buffer, const PreparedCurve* prepared, Py_ssize_t origin, Py_ssize_t first,
    Py_ssize_t last,
) noexcept nogil:
    cdef const Curve* curve = &prepared.curve
    cdef Py_ssize_t start = buffer.n_samples, pitch = pitch_of(&buffer.curve), axis
    cdef Samples samples
    if not buffer.has_present_series:
        point_at_rows(&buffer.curve, buffer.rows, pitch, curve.x.data != NULL)
        buffer_tolerances(buffer, prepared.tolerances)
    buffer.n_samples += last - first + 1
    expect(buffer.n_samples <= buffer.curve.n and 2 <= last - first <= curve.short_width)
    for axis in range(curve.x.data == NULL, curve.n_columns + 1):
        samples = axis_of(curve, axis)
        copy_samples(&samples, first, last - first + 1, buffer.rows + axis * pitch + start)
    cdef PackedChord packed = <PackedChord>((buffer.n_tolerances - 1) << START_BITS | start)
    packed = with_width(packed, <uint32_t>(last - first))
    buffer.chords[buffer.n_chords] = BufferedChord(packed, origin + first)
    buffer.n_chords += 1


cdef void begin_output(ChordBuffer* buffer, RdpOutput run) noexcept nogil:
    """Clear the buffer's output. When ranking, copy the importance of its chords' ends into it."""
    cdef BufferedChord chord
    cdef Py_ssize_t k
    if run.keep != NULL:
        memset(buffer.output.keep, 0, buffer.n_samples)
        return
    memset(buffer.output.importance, 0, buffer.n_samples * sizeof(double))
    for k in range(buffer.n_chords):
        chord = buffer.chords[k]
        buffer.output.importance[start_of(chord.packed)] = run.importance[chord.first]
        buffer.output.importance[start_of(chord.packed) + width_of(chord.packed)] = (
            run.importance[chord.first + width_of(chord.packed)]
        )


cdef void empty_buffer(ChordBuffer* buffer, RdpOutput run) noexcept nogil:
    """Copy the buffer's output to the run's, as far as it lies within the run's share."""
    cdef Py_ssize_t size = 1 if run.keep != NULL else sizeof(double), start, stop, shift, k
    cdef uint8_t* target = run.keep if run.keep != NULL else <uint8_t*>run.importance
    cdef const uint8_t* buffered = <const uint8_t*>buffer.output.importance
    cdef BufferedChord chord
    for k in range(buffer.n_chords):
        chord = buffer.chords[k]
        start, stop = max(chord.first + 1, 0), min(chord.first + width_of(chord.packed), run.n)
        shift = start_of(chord.packed) - chord.first
        expect(start <= stop)
        memcpy(target + start * size, buffered + (start + shift) * size, (stop - start) * size)
    buffer.n_samples = buffer.n_chords = buffer.n_tolerances = buffer.has_present_series = 0
