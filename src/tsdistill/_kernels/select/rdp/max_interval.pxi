# *Timed samples*: those that `max_interval` adds to a chord, each as late as the limit allows.

cdef inline double stamp_at(const Series* series, Py_ssize_t index) noexcept nogil:
    return index if series.x.data == NULL else sample_at(&series.x, index)


cdef inline bint is_overlong(
    const Series* series, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    if series.ticks != NULL:
        return series.ticks[last] - series.ticks[first] > series.max_ticks
    return series.max_interval.span < INFINITY and exceeds(
        series.max_interval, stamp_at(series, first), stamp_at(series, last)
    )


cdef Py_ssize_t next_timed_sample(
    const Series* series, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """The latest sample up to `last` within the limit of `first`, or if none is, the next."""
    cdef Py_ssize_t found = first + 1, step = 1
    while found + step <= last and not is_overlong(series, first, found + step):
        found, step = found + step, 2 * step
    while step > 1:
        step //= 2
        if found + step <= last and not is_overlong(series, first, found + step):
            found += step
    return found


cdef inline Py_ssize_t next_mark(const uint8_t* marks, Py_ssize_t index) noexcept nogil:
    """There must be one."""
    index += 1
    while not marks[index]:
        index += 1
    return index


cdef Py_ssize_t add_timed_samples(
    const Series* series, uint8_t* marks, bint is_trial, Py_ssize_t* work
) except -1 nogil:
    """Mark those between the series' marked samples, or on trial only count them."""
    cdef Py_ssize_t first = 0, last = 0, count = 0
    while first < series.y.n - 1:
        if first == last:
            last = next_mark(marks, first)
            poll_interrupt(work, last - first)
        first = next_timed_sample(series, first, last)
        count += first < last
        marks[first] |= not is_trial
        poll_interrupt(work, 16)
    return count
