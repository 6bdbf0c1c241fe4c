# Giving each lane the steps of its own source, in a group that has several.
#
# A gather would be slow. Instead each source is multiplied by 1 in the lanes that it drives and by
# 0 elsewhere, and the products are added.

cdef struct Blend:
    # A group's distinct sources.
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
