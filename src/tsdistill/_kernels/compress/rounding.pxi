# Rounding units to the levels that a forecast codes.

cdef Grid rounding_grid(
    const Units* units, int64_t median, const int64_t* sample, Py_ssize_t n_sampled
) noexcept nogil:
    """The coarsest grid within the tolerance, each level of which covers whole lattice points.

    It is centred on the median, unless another offset avoids a bias or many changes of level.
    """
    cdef int64_t n_covered = 2 * <uint64_t>units.tolerance // units.lattice + 1
    cdef int64_t step = times(n_covered, units.lattice), anchor, best, n_changes, bias, level
    cdef int64_t low, high, height, last
    cdef int64_t centre = minus(median, 0 if n_covered & 1 else units.lattice // 2)
    cdef double inverse = 1.0 / step, cost, least_cost = INFINITY
    cdef double most_bias = 0.33 if n_sampled == units.n else 0.3  # a sample may err
    cdef Py_ssize_t n_offsets = min(n_covered, 8), trial, i
    best = centre
    for trial in range(n_offsets if n_covered > 1 and span_of(units) >> 48 == 0 else 0):
        anchor = plus(centre, <int64_t>units.lattice * (
            (trial if 2 * trial <= n_offsets else trial - n_offsets) * n_covered // n_offsets
        ))
        low, high = minus(units.least, anchor), minus(units.greatest, anchor)
        n_changes = bias = 0
        for i in range(1, n_sampled):
            height, last = minus(sample[i], anchor), minus(sample[i - 1], anchor)
            level = nearest_integer(small_to_double(height) * inverse)
            n_changes += level != nearest_integer(small_to_double(last) * inverse)
            bias += min(max(step * level, low), high) - height
        cost = (n_changes + 1) * (1.04 if trial else 1)
        if fabs(<double>bias) > most_bias * units.tolerance * n_sampled:
            cost += 2 * n_sampled * fabs(<double>bias) / units.tolerance
        elif trial == 0 and (n_changes > 0.9 * n_sampled or median == units.least):
            break  # so a floor, such as the zeros of rainfall, comes back as it was
        if cost < least_cost:
            best, least_cost = anchor, cost
    return grid_around(units, best, step)


cdef void round_to_levels(const Units* units, Grid grid, int64_t* levels) noexcept nogil:
    cdef const int64_t* items = units.items
    cdef int64_t anchor = plus(grid.origin, grid.offset), base
    cdef uint64_t step = grid.step, n_below
    cdef double inverse = 1.0 / step
    cdef Py_ssize_t n = units.n, i
    if step == 1:
        for i in range(n):
            levels[i] = minus(items[i], anchor)
    elif (span_of(units) | step) >> 49 == 0:
        for i in range(n):
            levels[i] = nearest_integer(small_to_double(minus(items[i], anchor)) * inverse)
    else:
        n_below = (grid.offset + 2 * step if grid.span else minus(anchor, units.least)) // step
        base = minus(anchor, n_below * step + (step // 2 if grid.span else 0))
        for i in range(n):
            levels[i] = <uint64_t>minus(items[i], base) // step - n_below
