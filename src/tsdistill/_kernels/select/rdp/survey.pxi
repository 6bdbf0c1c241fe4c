# One pass over a series before it is split: it checks the values, builds the boxes, and finds the
# magnitudes, from which come the scale of each axis and the gauge of each channel.

from libc.float cimport DBL_MIN


cdef struct Survey:
    Distance distance
    bint lonlat
    bint is_polyline
    Curve curve
    Boxes boxes
    Gauge* gauges    # for each channel
    Scratch copy     # the curve's rows, if it is not read in place
    Scratch by_axis  # a Spread, a scale and a Gauge for each


cdef void free_survey(Survey* survey) noexcept nogil:
    free(survey.boxes.memory.data)
    free(survey.copy.data)
    free(survey.by_axis.data)


cdef int begin_survey(
    Survey* survey, const Series* series, const double* scales, Py_ssize_t* work
) except -1 nogil:
    """Load the curve. Threads may then share `enclose_blocks`."""
    cdef Curve* curve = &survey.curve
    curve[0] = curve_of(series, survey.distance, survey.lonlat)
    survey.is_polyline = series.layout == POLYLINE
    if scales != NULL or survey.is_polyline or is_worth_copying(curve):
        copy_curve(curve, &survey.copy, series, scales, work)
    survey.boxes.n_levels = 0
    return lay_out_boxes(&survey.boxes, curve) if curve.n - 1 > curve.short_width else 0


cdef inline int enclose_curve(const Survey* survey, Py_ssize_t* work) except -1 nogil:
    if survey.boxes.n_levels:
        enclose_blocks(&survey.boxes, &survey.curve, 0, count_boxes(&survey.curve, 0), work)
    return 0


cdef int finish_survey(Survey* survey, const Series* series, Py_ssize_t* work) except -1 nogil:
    cdef Py_ssize_t n_axes = survey.curve.n_columns + 1
    cdef Spread* sides = <Spread*>reserve(
        &survey.by_axis, n_axes * (sizeof(Spread) + sizeof(double) + sizeof(Gauge))
    )
    cdef double* scales = <double*>(sides + n_axes)
    survey.gauges = <Gauge*>(scales + n_axes)
    find_sides(survey, sides)
    cdef bint is_scaled = choose_scales(&survey.curve, sides, scales)
    set_gauges(survey, series, sides, scales)
    if is_scaled:
        begin_survey(survey, series, scales, work)
        enclose_curve(survey, work)
        find_sides(survey, sides)
    return 0


cdef int find_sides(const Survey* survey, Spread* sides) except -1 nogil:
    cdef const Curve* curve = &survey.curve
    cdef Samples samples
    cdef Py_ssize_t axis
    sides[0] = Spread(0, curve.n)
    for axis in range(curve.x.data == NULL, curve.n_columns + 1):
        if survey.boxes.n_levels:
            sides[axis] = enclose_boxes(&survey.boxes, curve, axis)
        else:
            samples = axis_of(curve, axis)
            expect(is_plain(&samples))
            find_range(<const double*>samples.data, curve.n, &sides[axis].low, &sides[axis].high)
    return 0


cdef inline double magnitude_of(Spread sides) noexcept nogil:
    return larger(-sides.low, sides.high)


cdef inline double safe_scale(KeyForm form, double magnitude) noexcept nogil:
    """A power of two. The largest key goes just below overflow, to leave most room below."""
    cdef int exponent = 160 if form == IN_SPACE else 480 if form == TO_LINE else 240
    return smaller(ldexp(unit_scale(magnitude), exponent), ldexp(1, 1000))


cdef bint choose_scales(const Curve* curve, const Spread* sides, double* scales) noexcept nogil:
    """Return whether any axis needs one. Axes that add up to one distance share theirs."""
    cdef Distance distance = curve.geometry.distance
    cdef KeyForm form = curve.geometry.form
    cdef double magnitude, greatest = 0
    cdef bint is_extreme = False
    cdef Py_ssize_t axis
    for axis in range(curve.n_columns + 1):
        magnitude, scales[axis] = magnitude_of(sides[axis]), 1
        is_extreme |= magnitude > 1e30 or 0 < magnitude < 1e-30
        if axis >= goes_by_x(distance):
            greatest = larger(greatest, magnitude)
    if not is_extreme or form == ON_GLOBE:
        return False
    for axis in range(curve.n_columns + 1):
        if distance == VERTICAL or axis < goes_by_x(distance):
            scales[axis] = safe_scale(form, magnitude_of(sides[axis]))
        else:
            scales[axis] = safe_scale(form, greatest)
    return True


cdef void set_gauges(
    Survey* survey, const Series* series, const Spread* sides, const double* scales
) noexcept nogil:
    """Channels compete in units of their tolerances, or without any, of their ranges."""
    cdef const Curve* curve = &survey.curve
    cdef Gauge* gauge
    cdef double extent
    cdef Py_ssize_t channel, axis
    for channel in range(curve.n_channels):
        gauge = survey.gauges + channel
        gauge[0] = Gauge(-1, 1, 1 / scales[1 + channel], 0)
        if series.epsilon != NULL:
            gauge.epsilon = series.epsilon[channel]
        extent = 0
        for axis in range(curve.first_value_axis, curve.geometry.n_axes):
            extent += sides[axis + channel].high - sides[axis + channel].low
        gauge.blur = BLUR * extent + MINUTE_LENGTH * gauge.unscale
        if curve.n_channels > 1 and extent > 0:
            gauge.unit = extent if gauge.epsilon < 0 else gauge.epsilon
            if gauge.epsilon == 0:  # ahead of any tolerance that a double can resolve
                gauge.unit = larger(ldexp(extent, -60), DBL_MIN)


cdef inline bint outdoes(
    double priority, Py_ssize_t place, double rival, Py_ssize_t rival_place
) noexcept nogil:
    return (priority > rival) | ((priority == rival) & (place < rival_place))


@cython.final
@cython.no_gc
cdef class RdpSurvey:
    """The survey of a batch's one long series, made by several threads that then all read it."""

    cdef BatchView view
    cdef Series series
    cdef Survey survey
    cdef bint is_finished

    def __cinit__(self, batch, Distance distance, bint lonlat):
        cdef Py_ssize_t work = 0
        self.view = BatchView.__new__(BatchView, batch)
        self.survey.distance, self.survey.lonlat = distance, lonlat
        self.view.locate(0, &self.series)
        if self.series.y.n - 1 <= WIDEST_SHORT_CHORD:
            raise ValueError("the series is too short to share")
        require_geometry(self.series.layout, self.series.n_columns, distance, lonlat)
        with nogil:
            begin_survey(&self.survey, &self.series, NULL, &work)

    def __dealloc__(self):
        free_survey(&self.survey)

    def enclose(self, Py_ssize_t start, Py_ssize_t stop):
        """Survey the blocks that start in a range of samples."""
        cdef Py_ssize_t work = 0
        if not 0 <= start <= stop <= self.series.y.n:
            raise ValueError("the range lies outside the series")
        with nogil:
            enclose_blocks(
                &self.survey.boxes, &self.survey.curve, (start + SCAN_BLOCK - 1) // SCAN_BLOCK,
                (stop + SCAN_BLOCK - 1) // SCAN_BLOCK, &work,
            )

    def finish(self):
        cdef Py_ssize_t work = 0
        with nogil:
            finish_survey(&self.survey, &self.series, &work)
        self.is_finished = True


cdef int require_geometry(
    Layout layout, Py_ssize_t n_columns, Distance distance, bint lonlat
) except -1 nogil:
    """Python refuses these combinations in the user's terms. They would read out of bounds."""
    if (
        (distance == VERTICAL if layout == POLYLINE else distance == SYNCHRONOUS or lonlat)
        or (layout == CHANNELS and distance != VERTICAL)
        or (lonlat and n_columns > 3)
    ):
        raise ValueError("the distance does not suit the coordinates")
    return 0
