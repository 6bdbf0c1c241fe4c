# One pass over a series before it is split: it checks the values, builds the boxes, and finds the
# magnitudes, from which come the scale of each axis and the tolerance of each channel.

from libc.float cimport DBL_MIN


cdef struct PreparedCurve:
    Distance distance
    bint lonlat
    bint is_polyline
    Curve curve
    BoxTree boxes
    ChannelTolerance* tolerances  # for each channel
    Scratch copy                  # the curve's rows, if it is not read in place
    Scratch by_axis               # a BoxSide, a scale and a ChannelTolerance for each


cdef void free_prepared(PreparedCurve* prepared) noexcept nogil:
    free(prepared.boxes.memory.data)
    free(prepared.copy.data)
    free(prepared.by_axis.data)


cdef int load_curve(
    PreparedCurve* prepared, const Series* series, const double* scales, Py_ssize_t* work
) except -1 nogil:
    """A long series is read where it lies. Threads may then share `enclose_blocks`."""
    cdef Curve* curve = &prepared.curve
    curve[0] = curve_of(series, prepared.distance, prepared.lonlat)
    prepared.is_polyline = series.layout == POLYLINE
    if scales != NULL or prepared.is_polyline or curve.n - 1 <= curve.short_width and not (
        is_plain(&curve.y) and (curve.x.data == NULL or is_plain(&curve.x))
    ):
        copy_curve(curve, &prepared.copy, series, scales, work)
    prepared.boxes.n_levels = 0
    return lay_out_boxes(&prepared.boxes, curve) if curve.n - 1 > curve.short_width else 0


cdef inline int enclose_curve(const PreparedCurve* prepared, Py_ssize_t* work) except -1 nogil:
    if prepared.boxes.n_levels:
        enclose_blocks(&prepared.boxes, &prepared.curve, 0, count_boxes(&prepared.curve, 0), work)
    return 0


cdef int finish_preparing(
    PreparedCurve* prepared, const Series* series, Py_ssize_t* work
) except -1 nogil:
    cdef Py_ssize_t n_axes = prepared.curve.n_columns + 1
    cdef BoxSide* sides = <BoxSide*>reserve(
        &prepared.by_axis, n_axes * (sizeof(BoxSide) + sizeof(double) + sizeof(ChannelTolerance))
    )
    cdef double* scales = <double*>(sides + n_axes)
    prepared.tolerances = <ChannelTolerance*>(scales + n_axes)
    find_sides(prepared, sides)
    cdef bint is_scaled = choose_scales(&prepared.curve, sides, scales)
    set_tolerances(prepared, series, sides, scales)
    if is_scaled:
        load_curve(prepared, series, scales, work)
        enclose_curve(prepared, work)
        find_sides(prepared, sides)
    return 0


cdef int find_sides(const PreparedCurve* prepared, BoxSide* sides) except -1 nogil:
    cdef const Curve* curve = &prepared.curve
    cdef Samples samples
    cdef Py_ssize_t axis
    sides[0] = BoxSide(0, curve.n)
    for axis in range(curve.x.data == NULL, curve.n_columns + 1):
        if prepared.boxes.n_levels:
            sides[axis] = enclose_boxes(&prepared.boxes, curve, axis)
        else:
            samples = axis_of(curve, axis)
            expect(is_plain(&samples))
            find_range(<const double*>samples.data, curve.n, &sides[axis].low, &sides[axis].high)
    return 0


cdef inline double magnitude_of(BoxSide sides) noexcept nogil:
    return larger(-sides.low, sides.high)


cdef inline double safe_scale(KeyForm form, double magnitude) noexcept nogil:
    """A power of two. The largest key goes just below overflow, to leave most room below."""
    cdef int exponent = 160 if form == IN_SPACE else 480 if form == TO_LINE else 240
    return smaller(ldexp(unit_scale(magnitude), exponent), ldexp(1, 1000))


cdef bint choose_scales(const Curve* curve, const BoxSide* sides, double* scales) noexcept nogil:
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


cdef void set_tolerances(
    PreparedCurve* prepared, const Series* series, const BoxSide* sides, const double* scales
) noexcept nogil:
    """Channels compete in units of their tolerances, or without any, of their ranges."""
    cdef const Curve* curve = &prepared.curve
    cdef ChannelTolerance* tolerance
    cdef double extent
    cdef Py_ssize_t channel, axis
    for channel in range(curve.n_channels):
        tolerance = prepared.tolerances + channel
        tolerance[0] = ChannelTolerance(-1, 1, 1 / scales[1 + channel], 0)
        if series.epsilon != NULL:
            tolerance.epsilon = series.epsilon[channel]
        extent = 0
        for axis in range(curve.first_value_axis, curve.geometry.n_axes):
            extent += sides[axis + channel].high - sides[axis + channel].low
        tolerance.rounding = KEY_ROUNDING * extent + LEAST_CHORD_LENGTH * tolerance.unscale
        if curve.n_channels > 1 and extent > 0:
            tolerance.unit = extent if tolerance.epsilon < 0 else tolerance.epsilon
            if tolerance.epsilon == 0:  # ahead of any tolerance that a double can resolve
                tolerance.unit = larger(ldexp(extent, -60), DBL_MIN)


@cython.final
@cython.no_gc
cdef class SharedCurve:
    """A batch's one long series, prepared by several threads so that each `Rdp` can read it.

    Call `enclose` on ranges that cover the series, and then `finish`.
    """

    cdef BatchView view
    cdef Series series
    cdef PreparedCurve prepared
    cdef GrowingArray positions

    def __cinit__(self, batch, Distance distance, bint lonlat):
        cdef Py_ssize_t work = 0
        self.view, self.positions = BatchView.__new__(BatchView, batch), growing_array(float64)
        self.prepared.distance, self.prepared.lonlat = distance, lonlat
        self.view.locate(0, &self.series)
        expect(self.series.y.n - 1 > WIDEST_SHORT_CHORD)
        with nogil:
            if self.series.x.dtype == INT64:
                convert_ticks(&self.series, goes_by_x(distance), self.positions, &work)
            load_curve(&self.prepared, &self.series, NULL, &work)

    def __dealloc__(self):
        free_prepared(&self.prepared)

    def enclose(self, Py_ssize_t start, Py_ssize_t stop):
        """Check and bound the blocks that start in a range of samples."""
        cdef Py_ssize_t work = 0
        expect(0 <= start <= stop <= self.series.y.n)
        with nogil:
            enclose_blocks(
                &self.prepared.boxes, &self.prepared.curve, (start + SCAN_BLOCK - 1) // SCAN_BLOCK,
                (stop + SCAN_BLOCK - 1) // SCAN_BLOCK, &work,
            )

    def finish(self):
        cdef Py_ssize_t work = 0
        with nogil:
            finish_preparing(&self.prepared, &self.series, &work)
