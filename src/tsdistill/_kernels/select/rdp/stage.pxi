# Where short chords wait to be split together. short.pxi says why.
#
# The stage is a curve of its own, into which the chords' samples are copied end to end. They may
# come from many series, each with its own gauges.

cdef enum:
    STAGE_COORDINATES = 32768
    CHORD_GROUP = 8  # chords that are read at once
    # A Span is a chord on the stage. From its lowest bit: its start, its gauges and its width.
    START_BITS = 14
    GAUGE_BITS = 9
    WIDTH_SHIFT = START_BITS + GAUGE_BITS

ctypedef uint32_t Span


cdef struct Verdicts:
    uint8_t* keep  # NULL when ranking
    double* importance
    Py_ssize_t n


cdef struct StagedChord:
    Span span
    Py_ssize_t first  # where among the run's verdicts it starts


cdef struct Stage:
    Scratch memory
    Curve curve          # its n is the capacity, or 0 until the stage is set up
    double* rows
    Py_ssize_t n_staged  # samples
    Verdicts verdicts
    StagedChord* chords
    Py_ssize_t n_chords
    Gauge* gauges        # one for each channel, for each run of series that are judged alike
    Py_ssize_t n_gauged
    Py_ssize_t most_gauged
    bint has_present_series
    Span* spans          # room for a worklist
    Py_ssize_t* work


cdef inline Span with_width(Span span, uint32_t width) noexcept nogil:
    return span & ((1 << WIDTH_SHIFT) - 1) | width << WIDTH_SHIFT


cdef inline Py_ssize_t start_of(Span span) noexcept nogil:
    return span & ((1 << START_BITS) - 1)


cdef inline Py_ssize_t width_of(Span span) noexcept nogil:
    return span >> WIDTH_SHIFT


cdef inline const Gauge* gauges_of(const Stage* stage, Span span) noexcept nogil:
    return stage.gauges + (span >> START_BITS & ((1 << GAUGE_BITS) - 1)) * stage.curve.n_channels


cdef inline void rank_split(
    Verdicts verdicts, Py_ssize_t first, Py_ssize_t split, Py_ssize_t last, double distance
) noexcept nogil:
    """A sample outlasts no tolerance that removes an end of its chord, so the ends cap its rank."""
    expect(0 <= first < split < last < verdicts.n)
    verdicts.importance[split] = smaller(
        distance, smaller(verdicts.importance[first], verdicts.importance[last])
    )


cdef inline Py_ssize_t most_chords(const Stage* stage) noexcept nogil:
    return stage.curve.n // 2 + CHORD_GROUP


cdef int set_up_stage(
    Stage* stage, const Curve* curve, Py_ssize_t n_samples, bint ranks, Py_ssize_t* work
) except -1 nogil:
    """For curves like this one, which have about n_samples in all."""
    cdef Py_ssize_t n_axes = curve.n_columns + 1
    cdef Py_ssize_t capacity = min(2 * n_samples, max(STAGE_COORDINATES // n_axes, 4 * PLACES))
    cdef Py_ssize_t pitch = capacity + 32  # steps read past a chord
    expect(capacity <= 1 << START_BITS)
    stage.curve, stage.work = curve[0], work
    stage.curve.n, stage.most_gauged = capacity, min(capacity // 16 + 1, 1 << GAUGE_BITS)
    stage.rows = <double*>reserve(
        &stage.memory,
        (n_axes * pitch + capacity) * sizeof(double)
        + stage.most_gauged * curve.n_channels * sizeof(Gauge)
        + most_chords(stage) * (sizeof(StagedChord) + 2 * sizeof(Span)),
    )
    point_at_rows(&stage.curve, stage.rows, pitch, curve.x.data != NULL)
    cdef double* verdicts = stage.rows + n_axes * pitch
    stage.verdicts = Verdicts(NULL, verdicts, capacity)
    if not ranks:  # in the same memory
        stage.verdicts.keep = <uint8_t*>verdicts
    stage.gauges = <Gauge*>(verdicts + capacity)
    stage.chords = <StagedChord*>(stage.gauges + stage.most_gauged * curve.n_channels)
    stage.spans = <Span*>(stage.chords + most_chords(stage))
    return 0


cdef inline bint stage_has_room(
    const Stage* stage, const Curve* curve, Py_ssize_t width
) noexcept nogil:
    return (
        stage.n_staged + width < stage.curve.n
        and (stage.has_present_series or stage.n_gauged < stage.most_gauged)
        and (stage.curve.x.data == NULL) == (curve.x.data == NULL)
    )


cdef inline void stage_gauges(Stage* stage, const Gauge* gauges) noexcept nogil:
    """A series shares those of the one before if it can. More blur only means more care."""
    cdef Py_ssize_t n_channels = stage.curve.n_channels, channel
    cdef Gauge* added = stage.gauges + stage.n_gauged * n_channels
    cdef Gauge* before
    cdef bint is_alike = stage.n_gauged > 0
    for channel in range(n_channels):
        added[channel] = gauges[channel]
        if is_alike:
            before = added + channel - n_channels
            before.blur = larger(before.blur, gauges[channel].blur)
            is_alike = before.epsilon == gauges[channel].epsilon and (
                before.unit == gauges[channel].unit and before.unscale == gauges[channel].unscale
            )
    stage.n_gauged, stage.has_present_series = stage.n_gauged + (not is_alike), True


cdef void put_on_stage(
    Stage* stage, const Survey* survey, Py_ssize_t origin, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef const Curve* curve = &survey.curve
    cdef Py_ssize_t start = stage.n_staged, pitch = pitch_of(&stage.curve), axis
    cdef Samples samples
    if not stage.has_present_series:
        point_at_rows(&stage.curve, stage.rows, pitch, curve.x.data != NULL)
        stage_gauges(stage, survey.gauges)
    stage.n_staged += last - first + 1
    expect(stage.n_staged <= stage.curve.n and 2 <= last - first <= curve.short_width)
    for axis in range(curve.x.data == NULL, curve.n_columns + 1):
        samples = axis_of(curve, axis)
        copy_samples(&samples, first, last - first + 1, stage.rows + axis * pitch + start)
    stage.chords[stage.n_chords] = StagedChord(
        with_width(<Span>((stage.n_gauged - 1) << START_BITS | start), <uint32_t>(last - first)),
        origin + first,
    )
    stage.n_chords += 1


cdef void begin_verdicts(Stage* stage, Verdicts run) noexcept nogil:
    """Nothing on the stage is kept yet. The ends of its chords bring their importance along."""
    cdef StagedChord chord
    cdef Py_ssize_t k
    if run.keep != NULL:
        memset(stage.verdicts.keep, 0, stage.n_staged)
        return
    memset(stage.verdicts.importance, 0, stage.n_staged * sizeof(double))
    for k in range(stage.n_chords):
        chord = stage.chords[k]
        stage.verdicts.importance[start_of(chord.span)] = run.importance[chord.first]
        stage.verdicts.importance[start_of(chord.span) + width_of(chord.span)] = (
            run.importance[chord.first + width_of(chord.span)]
        )


cdef void clear_stage(Stage* stage, Verdicts run) noexcept nogil:
    """Bring the verdicts back to the run, as far as they lie within its share."""
    cdef Py_ssize_t size = 1 if run.keep != NULL else sizeof(double), start, stop, shift, k
    cdef uint8_t* target = run.keep if run.keep != NULL else <uint8_t*>run.importance
    cdef const uint8_t* staged = <const uint8_t*>stage.verdicts.importance
    cdef StagedChord chord
    for k in range(stage.n_chords):
        chord = stage.chords[k]
        start, stop = max(chord.first + 1, 0), min(chord.first + width_of(chord.span), run.n)
        shift = start_of(chord.span) - chord.first
        expect(start <= stop)
        memcpy(target + start * size, staged + (start + shift) * size, (stop - start) * size)
    stage.n_staged = stage.n_chords = stage.n_gauged = stage.has_present_series = 0
