# A selector's input: series, channels or polylines, and what is asked of each.

cpdef enum Layout:
    SERIES    # one column of values
    CHANNELS  # several columns of values, which share their kept rows
    POLYLINE  # the columns are the coordinates of a point


cdef struct Limit:
    # A span of positions, and by what share of the later one rounding may lengthen a step. With
    # that allowed for, steps of 100 ms do not exceed 100 ms, though a float cannot hold 0.1.
    double span
    double rounding


cdef inline bint exceeds(Limit limit, double x0, double x1) noexcept nogil:
    """Whether the step from x0 to x1 is longer than the limit."""
    return x1 - x0 > limit.span + limit.rounding * x1


cdef struct Series:
    Layout layout
    Samples y                 # the first column
    Samples x                 # floats, or INT64 ticks; x.data is NULL where positions count samples
    bint is_sorted            # x is not to be checked. It may fall all the same
    double multiplier         # a tick lasts multiplier / divisor seconds
    double divisor
    Py_ssize_t n_columns
    Py_ssize_t column_stride
    Py_ssize_t origin         # where it starts in the batch
    const double* epsilon     # for each column, or for a polyline just one; NULL if there is none
    Py_ssize_t n_points       # the budget, besides any pinned samples; 0 if there is none
    Limit max_interval        # for floats, and for ticks that were turned into positions
    uint64_t max_ticks        # the same for ticks
    const uint64_t* ticks     # NULL, unless `convert_ticks` has blurred a step of these


cdef inline Samples column_of(const Series* series, Py_ssize_t column) noexcept nogil:
    cdef Samples samples = series.y
    expect(0 <= column < series.n_columns)
    samples.data += column * series.column_stride
    return samples


@cython.final
@cython.no_gc
cdef class BatchView:
    """The buffers of a `reduce._harness.batch.Batch`."""

    cdef View y, x, starts, stops, epsilon, n_points
    cdef Series whole     # all series as one
    cdef Scratch repeats  # one tolerance, once for each column

    def __cinit__(self, batch):
        cdef Layout layout = batch.layout
        self.y = view_of(batch.y, 1 if layout == SERIES else 2)
        cdef Samples y = self.y.along(0)
        cdef double multiplier, divisor
        multiplier, divisor = batch.tick
        self.whole = Series(
            layout=layout, y=y, x=Samples(NULL, y.n, 0, FLOAT64), is_sorted=batch.is_sorted,
            multiplier=multiplier, divisor=divisor, n_columns=1, column_stride=0, origin=0,
            epsilon=NULL, n_points=0, max_interval=Limit(INFINITY, 0), max_ticks=~(<uint64_t>0),
            ticks=NULL,
        )
        if batch.max_interval is not None:
            self.whole.max_ticks = whole_ticks(batch.max_interval)
            self.whole.max_interval = Limit(
                batch.max_interval * multiplier / divisor, 0 if divisor == 1 else 2.0**-50
            )
        if layout != SERIES:
            self.whole.n_columns = self.y.buffer.shape[1]
            self.whole.column_stride = self.y.buffer.strides[1]
        if batch.x is not None:
            self.x = view_of(batch.x, 1)
            self.whole.x = self.x.along(0)
            if self.x.dtype == INT64:
                self.x.contiguous(INT64, y.n)
        if batch.starts is not None:
            self.starts, self.stops = view_of(batch.starts, 1), view_of(batch.stops, 1)
            self.starts.contiguous(INT64, self.count_series())
            self.stops.contiguous(INT64, self.count_series())
        self.read_goal(batch.epsilon, batch.n_points)
        if self.whole.n_columns <= (layout == POLYLINE) or self.whole.x.n != y.n:
            raise ValueError("the coordinates do not match")

    def __dealloc__(self):
        free(self.repeats.data)

    cdef int read_goal(self, epsilon, n_points) except -1:
        """Each is None, one number, or an array with a row for each series."""
        cdef Py_ssize_t n_bounds = self.count_bounds(), column
        cdef double* repeats
        if isinstance(epsilon, float):
            self.whole.epsilon = repeats = <double*>reserve(
                &self.repeats, n_bounds * sizeof(double)
            )
            for column in range(n_bounds):
                repeats[column] = epsilon
        elif epsilon is not None:
            self.epsilon = view_of(epsilon.reshape(-1), 1)
            self.epsilon.contiguous(FLOAT64, self.count_series() * n_bounds)
        if isinstance(n_points, int):
            self.whole.n_points = n_points
        elif n_points is not None:
            self.n_points = view_of(n_points, 1)
            self.n_points.contiguous(INT64, self.count_series())
        return 0

    cdef inline Py_ssize_t count_series(self) noexcept nogil:
        return 1 if self.starts is None else self.starts.buffer.shape[0]

    cdef inline Py_ssize_t count_bounds(self) noexcept nogil:
        return self.whole.n_columns if self.whole.layout == CHANNELS else 1

    cdef inline int locate(self, Py_ssize_t i, Series* series) except -1 nogil:
        """Find series i, and return whether it has any samples."""
        cdef Py_ssize_t start = 0, stop = self.whole.y.n
        if not 0 <= i < self.count_series():
            raise ValueError("the batch has no such series")
        if self.starts is not None:
            start = (<const int64_t*>self.starts.buffer.buf)[i]
            stop = (<const int64_t*>self.stops.buffer.buf)[i]
            if not 0 <= start <= stop <= self.whole.y.n:
                raise ValueError("a series lies outside the array")
        series[0] = self.whole
        series.origin = start
        series.y, series.x = part_of(series.y, start, stop), part_of(series.x, start, stop)
        if self.epsilon is not None:
            series.epsilon = <const double*>self.epsilon.buffer.buf + i * self.count_bounds()
        if self.n_points is not None:
            series.n_points = (<const int64_t*>self.n_points.buffer.buf)[i]
        return start < stop
