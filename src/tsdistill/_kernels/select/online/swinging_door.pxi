# The swinging door, with a strict error bound.
#
# From the last kept sample, the *anchor*, each later sample narrows the cone of slopes that pass
# within epsilon of all so far. A sample whose own slope lies in the cone could end the segment.
# When the cone closes, the last such *candidate* is kept and the search starts again from it.
# Samples beyond the candidate are thus read twice or more, and a cap on them keeps time linear.

cdef enum:
    LEAST_LOOK_AHEAD = 256
    LOOK_AHEAD_PER_SAMPLE = 8  # of the segment so far
    MOST_LOOK_AHEAD = 4096
    DOOR_STRETCH = 4 * MOST_LOOK_AHEAD
    STRIDE = 4                 # slopes computed at once

cdef int64_t MOST_SAMPLES = INT64_MAX // 16


cdef struct Door:
    # Indices count from the start of the samples at hand; the anchor may lie before them.
    double x0
    double y0
    double low
    double high
    double scale    # of x, so that slopes cannot overflow; 0 while x has not moved from x0
    bint is_level   # every sample at x0 was within epsilon of y0
    Py_ssize_t anchor
    Py_ssize_t candidate
    Py_ssize_t next


cdef inline void anchor_door(
    Door* door, const double* y, const double* x, Py_ssize_t index
) noexcept nogil:
    door[0] = Door(0, y[index], -INFINITY, INFINITY, 0, True, index, index, index + 1)
    if x != NULL:
        door.x0 = x[index]


cdef inline void shift_door(Door* door, Py_ssize_t by) noexcept nogil:
    door.anchor, door.candidate, door.next = door.anchor + by, door.candidate + by, door.next + by


cdef inline Py_ssize_t look_ahead_left(const Door* door) noexcept nogil:
    return door.candidate + 1 - door.next + min(
        MOST_LOOK_AHEAD, LEAST_LOOK_AHEAD + LOOK_AHEAD_PER_SAMPLE * (door.candidate - door.anchor)
    )


cdef inline void narrow(
    Door* door, const double* y, const double* x, double x0, double scale, Py_ssize_t count,
    double epsilon,
) noexcept nogil:
    """Take in the next samples. Those after the cone has closed cannot lie in it, so do no harm."""
    cdef double[STRIDE] slopes, lows, highs
    cdef double rise, run
    cdef Py_ssize_t i
    for i in range(count):
        rise, run = y[i] - door.y0, (x[i] - x0) * scale
        slopes[i], lows[i], highs[i] = rise / run, (rise - epsilon) / run, (rise + epsilon) / run
    for i in range(count):
        door.candidate = pick(
            (door.low <= slopes[i]) & (slopes[i] <= door.high), door.next + i, door.candidate
        )
        door.low, door.high = larger(door.low, lows[i]), smaller(door.high, highs[i])
    door.next += count


cdef inline bint swing(
    Door* door, const double* y, const double* x, Py_ssize_t n, double epsilon
) noexcept nogil:
    """Read on until the segment is settled (True) or the samples run out (False)."""
    cdef Py_ssize_t count
    while door.low <= door.high:
        count = min(STRIDE, look_ahead_left(door), n - door.next)
        if count <= 0:
            return look_ahead_left(door) <= 0
        if x != NULL and door.scale == 0:
            if x[door.next] == door.x0:
                # A chord without width goes by position. One with width passes y0 here.
                door.is_level &= fabs(y[door.next] - door.y0) <= epsilon
                count = 1
            elif door.is_level:
                door.low, door.high = -INFINITY, INFINITY
                door.scale = unit_scale(x[door.next] - door.x0)
            else:
                return True
        if x == NULL or door.scale == 0:
            narrow(door, y + door.next, RAMP, door.anchor - door.next, 1, count, epsilon)
        else:
            narrow(door, y + door.next, x + door.next, door.x0, door.scale, count, epsilon)
    return True


@cython.final
cdef class SwingingDoor(MarkingSelector):
    """A stream passes the `state` that its last chunk left, with the samples from the candidate."""

    cdef bint resumes
    cdef bint ends
    cdef readonly Door state
    cdef Scratch spare

    def __cinit__(self, state=None, bint ends=True):
        self.resumes, self.ends = state is not None, ends
        if self.resumes:
            self.state = state

    def __dealloc__(self):
        free(self.spare.data)

    cdef int select(self, const Series* series) except -1 nogil:
        """Go through the series as through a stream: a stretch at a time, from the candidate."""
        cdef Py_ssize_t n = series.y.n, room = min(n, DOOR_STRETCH), start = 0, count
        cdef double* spare = <double*>reserve(&self.spare, 2 * room * sizeof(double))
        cdef uint8_t* marks = self.marks_of(series)
        cdef Door door = self.state
        cdef const double* x = NULL
        cdef const double* y
        cdef bint is_first = not self.resumes, is_last = False
        cdef bint is_sound = -MOST_SAMPLES < door.anchor <= 0 == door.candidate < door.next <= room
        if self.resumes and not is_sound:
            raise ValueError("the stream's state is damaged")
        while not is_last:
            count = min(room, n - start)
            is_last = start + count == n
            y = read(&series.y, start, count, spare)
            require_finite(y, count)
            if series.x.data != NULL:
                x = read(&series.x, start, count, spare + room)
            if is_first:
                marks[0], is_first = 1, False
                anchor_door(&door, y, x, 0)
            while swing(&door, y, x, count, series.epsilon[0]) or (
                is_last and self.ends and door.anchor < count - 1
            ):
                if door.candidate == door.anchor:  # the next sample is always a candidate
                    raise ValueError("the stream's state is damaged")
                marks[start + door.candidate] = 1
                anchor_door(&door, y, x, door.candidate)
            if not is_last:
                start += door.candidate
                shift_door(&door, -door.candidate)
            poll_interrupt(&self.work, 16 * count)
        shift_door(&door, start)
        self.state = door
        return 0
