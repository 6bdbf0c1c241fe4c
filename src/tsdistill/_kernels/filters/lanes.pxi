# Pooled filters, GROUP of them side by side, one in each lane.
#
# A complex filter s = p * s + x with a real input has two real degrees of freedom. With
#
#     low' = low + band,    band' = (2 Re p - 1) * band + (x - |1 - p|^2 * low)
#
# we have s = band + (1 - conj p) * low. This takes five operations in place of seven, and stays
# accurate in float32 for slow poles. `wave` = band + tilt * low is s seen at another phase.

cpdef enum:
    GROUP = 16


cdef struct Lanes:
    # The layout that rpfb/pooling.py packs. docs/features.md defines the parts.
    float[GROUP] damping  # 2 Re p - 1
    float[GROUP] stiffness  # |1 - p|^2
    float[GROUP] tilt
    float[GROUP] reach
    float[GROUP] wave_threshold
    float[GROUP] pivot  # of the mean wave; in format version 1, the threshold of band
    float[GROUP] low_threshold
    float[GROUP] window_start  # these four are shares of the series' length
    float[GROUP] window_stop
    float[GROUP] span_first
    float[GROUP] span_last
    float[GROUP] delay  # in looks


cdef struct LaneDrive:
    float[GROUP] of_lane


ctypedef fused drive_step:
    float  # all lanes have one source
    LaneDrive


cdef inline void pooled_step(
    const Lanes* lanes, Py_ssize_t k, float* band, float* low, const drive_step* drive
) noexcept nogil:
    cdef float sample, moved = low[0] + band[0]
    if drive_step is float:
        sample = drive[0]
    else:
        sample = drive.of_lane[k]
    band[0] = lanes.damping[k] * band[0] + (sample - lanes.stiffness[k] * low[0])
    low[0] = moved


cdef inline float unless_faded(float state) noexcept nogil:
    """Silence would otherwise leave a state among the subnormal numbers, which are slow."""
    return 0 if fabsf(state) < <float>1e-20 else state


cdef struct Blend:
    # A group's distinct sources. Each has a weight of 1 in the lanes that it drives, 0 elsewhere.
    float[GROUP][GROUP] weights
    Py_ssize_t[GROUP] offsets  # into the drives of all sources
    Py_ssize_t n_sources


cdef void plan_blend(const int32_t* lane_sources, Blend* blend) noexcept nogil:
    cdef Py_ssize_t first, k
    blend.n_sources = 0
    for first in range(GROUP):
        if first == 0 or lane_sources[first] != lane_sources[first - 1]:
            blend.offsets[blend.n_sources] = <Py_ssize_t>lane_sources[first] * STRETCH
            for k in range(GROUP):
                blend.weights[blend.n_sources][k] = lane_sources[k] == lane_sources[first]
            blend.n_sources += 1


cdef void blend_drives(
    const Blend* blend, const float* drives, Py_ssize_t n_steps, LaneDrive* blended
) noexcept nogil:
    """Give each lane the steps of its own source, in a group that has two or more."""
    cdef float[GROUP] step
    cdef float sample, other
    cdef Py_ssize_t i, t, k
    for t in range(n_steps):
        sample, other = drives[blend.offsets[0] + t], drives[blend.offsets[1] + t]
        for k in range(GROUP):
            step[k] = blend.weights[0][k] * sample + blend.weights[1][k] * other
        for i in range(2, blend.n_sources):
            sample = drives[blend.offsets[i] + t]
            for k in range(GROUP):
                step[k] += blend.weights[i][k] * sample
        for k in range(GROUP):
            blended[t].of_lane[k] = step[k]
