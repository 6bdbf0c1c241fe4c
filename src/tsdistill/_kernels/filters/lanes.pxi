# Accumulator filters, GROUP of them side by side, one in each lane.
#
# A complex filter s = p * s + x with a real input has two real degrees of freedom. With
#
#     low' = low + band,    band' = (2 Re p - 1) * band + (x - |1 - p|^2 * low)
#
# we have s = band + (1 - conj p) * low. This takes five operations in place of seven, and stays
# accurate in float32 for slow poles. `wave` = band + tilt * low is s seen at another phase.

from libc.math cimport copysignf, fabsf, sqrtf

cpdef enum:
    GROUP = 16


cdef struct Lanes:
    # The layout that rpfb/_filters.py packs. docs/features.md defines the parts.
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
    float[GROUP] delay  # in sampled steps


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
