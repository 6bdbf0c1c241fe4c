# The signals that drive pooled filters: a mix of a case's channels, or a difference of that mix.
#
# Offsets and differences are taken in double precision. Only then is a source rounded to float32.

cpdef enum:
    LONGEST_LAG = 8

cdef enum:
    STRETCH = 256  # steps of every source that are prepared at once
    HISTORY = LONGEST_LAG + 1  # earlier steps on which a step of a source may depend

cpdef enum Transform:
    LEVEL, SLOPE, CURVATURE, ROOT_SLOPE, RISE, ROOT_SPEED

# Samples are limited to this many spreads from the centre, so that no filter overflows float32.
cdef double FARTHEST = 1e18


cdef struct Case:
    Samples first_channel
    Py_ssize_t channel_stride


cdef inline Samples channel_of(const Case* case, Py_ssize_t channel) noexcept nogil:
    cdef Samples samples = case.first_channel
    samples.data += channel * case.channel_stride
    return samples


@cython.final
cdef class Sources:
    """A table of sources; docs/features.md defines its parts."""

    cdef Py_ssize_t n_sources, n_channels
    cdef const double[::1] centres
    cdef const double[::1] spreads
    cdef const double[:, ::1] mixes
    cdef const int64_t[::1] lags
    cdef const int64_t[::1] transforms
    cdef const int64_t[::1] backward
    cdef const int64_t[::1] repeats  # whether a source has the mix and direction of the one before

    def __cinit__(self, centres, spreads, mixes, lags, transforms, backward, repeats):
        self.centres, self.spreads, self.mixes = centres, spreads, mixes
        self.lags, self.transforms, self.backward = lags, transforms, backward
        self.repeats = repeats
        self.n_sources, self.n_channels = mixes.shape
        if not (
            len(centres) == len(spreads) == self.n_channels
            and len(lags) == len(transforms) == len(backward) == len(repeats) == self.n_sources
            and not repeats[0]
            and 1 <= lags.min() <= lags.max() <= LONGEST_LAG
        ):
            raise ValueError("the parts of the sources do not fit one another")

    cdef void mix(
        self, Py_ssize_t source, const Case* case, Py_ssize_t start, Py_ssize_t count, double* mixed
    ) noexcept nogil:
        cdef double[STRETCH + HISTORY] spare
        cdef const double* values
        cdef Samples samples
        cdef double weight, centre, scale, farthest = FARTHEST
        cdef Py_ssize_t channel, t
        expect(count <= STRETCH + HISTORY)
        memset(mixed, 0, count * sizeof(double))
        for channel in range(self.n_channels):
            weight = self.mixes[source, channel]
            if weight == 0:
                continue
            centre, scale = self.centres[channel], 1 / self.spreads[channel]
            samples = channel_of(case, channel)
            values = read(&samples, start, count, spare)
            for t in range(count):
                mixed[t] += weight * larger(
                    smaller((values[t] - centre) * scale, farthest), -farthest
                )

    cdef void read_level(
        self, Py_ssize_t source, const Case* case, Py_ssize_t start, Py_ssize_t count, double* level
    ) noexcept nogil:
        """Write `count` steps from `start`, in the source's direction, and HISTORY before."""
        cdef double[STRETCH + HISTORY] spare
        cdef Py_ssize_t n_before = min(start, HISTORY), n_read = count + n_before, t
        if self.backward[source]:
            self.mix(source, case, case.first_channel.n - start - count, n_read, spare)
            for t in range(n_read):
                level[t - n_before] = spare[n_read - 1 - t]
        else:
            self.mix(source, case, start - n_before, n_read, level - n_before)
        for t in range(n_before, HISTORY):  # before its start, a series holds its first value
            level[-1 - t] = level[-n_before]

    cdef void derive(
        self, Py_ssize_t source, const double* level, Py_ssize_t count, float* drive
    ) noexcept nogil:
        """Turn `count` steps of the level into the source."""
        cdef Py_ssize_t lag = self.lags[source], t
        cdef const double* before = level - 1
        cdef int64_t transform = self.transforms[source]
        if transform == LEVEL:
            for t in range(count):
                drive[t] = <float>level[t]
        elif transform == CURVATURE:
            for t in range(count):
                drive[t] = <float>(level[t] - level[t - lag] - (before[t] - before[t - lag]))
        else:
            for t in range(count):
                drive[t] = <float>(level[t] - level[t - lag])
        if transform == ROOT_SLOPE:
            for t in range(count):
                drive[t] = copysignf(sqrtf(fabsf(drive[t])), drive[t])
        elif transform == RISE:
            for t in range(count):
                drive[t] = drive[t] if drive[t] > 0 else 0
        elif transform == ROOT_SPEED:
            for t in range(count):
                drive[t] = sqrtf(fabsf(drive[t]))

    cdef void fill(
        self, Py_ssize_t source, const Case* case, Py_ssize_t start, Py_ssize_t count, float* drive
    ) noexcept nogil:
        """Write `count` steps of a source, from step `start` in its own direction of time."""
        cdef double[HISTORY + STRETCH] level
        self.read_level(source, case, start, count, level + HISTORY)
        self.derive(source, level + HISTORY, count, drive)

    cdef int fill_all(
        self, const Case* case, Py_ssize_t start, Py_ssize_t count, float* drives, Py_ssize_t* work
    ) except -1 nogil:
        """Do so for every source, STRETCH places apart."""
        cdef double[HISTORY + STRETCH] level
        cdef Py_ssize_t source
        for source in range(self.n_sources):
            if not self.repeats[source]:
                self.read_level(source, case, start, count, level + HISTORY)
            self.derive(source, level + HISTORY, count, drives + source * STRETCH)
            poll_interrupt(work, count + self.n_channels)
        return 0
