# Finding the period of levels that repeat.

cdef enum:
    N_PROBES = 32


cdef inline bint recurs(const int64_t* pair, Py_ssize_t lag, bint is_exact) noexcept nogil:
    """Whether two levels came `lag` before, or else their difference did, but for rounding."""
    cdef int64_t first = minus(pair[0], pair[-lag]), second = minus(pair[1], pair[1 - lag])
    return (first | second) == 0 if is_exact else <uint64_t>plus(minus(first, second), 1) <= 2


cdef Py_ssize_t next_recurrence(
    const int64_t* a, const int64_t* b, Py_ssize_t lag, Py_ssize_t last_lag, bint is_exact
) noexcept nogil:
    """The first lag from `lag` on at which both pairs of levels recur, or 0."""
    cdef Py_ssize_t n_found = 0, i
    while lag + 64 <= last_lag and not n_found:
        for i in range(-lag - 63, 1 - lag):
            n_found += recurs(a, -i, is_exact) & recurs(b, -i, is_exact)
        lag += 0 if n_found else 64
    while lag <= last_lag and not (recurs(a, lag, is_exact) and recurs(b, lag, is_exact)):
        lag += 1
    return lag if lag <= last_lag else 0


cdef Py_ssize_t find_period(const int64_t* levels, Py_ssize_t n, bint is_exact) noexcept nogil:
    """The lag at which nearly all of some changes of level recur, or 0."""
    cdef Py_ssize_t[N_PROBES] probes
    cdef Py_ssize_t count = 0, i = n // 2 + 1, best = 0, fewest, effort = 0
    cdef Py_ssize_t lag, n_misses
    cdef const int64_t* a
    cdef const int64_t* b
    while i < n and count < N_PROBES:
        if levels[i] != levels[i - 1]:
            probes[count] = i
            count, i = count + 1, i + n // (3 * N_PROBES)
        i += 1
    if count < 8:
        return 0
    a, b, fewest = levels + probes[0] - 1, levels + probes[count // 2] - 1, count // 8 + 1
    lag = next_recurrence(a, b, 2, n // 2, is_exact)
    while lag and fewest and effort < n // 16 + 1024:
        n_misses = i = 0
        while i < count and n_misses < fewest:
            n_misses += not recurs(levels + probes[i] - 1, lag, is_exact)
            i += 1
        if n_misses < fewest:
            best, fewest = lag, n_misses
        effort += i
        lag = next_recurrence(a, b, lag + 1, n // 2, is_exact)
    return best
