# Reading a stretch of a series back and forth, in units that make the tolerance about 1.

cdef enum:
    GATES_AT_HAND = 4096


cdef struct Gate:
    Py_ssize_t index
    double low
    double high


cdef struct Gates:
    Samples x
    Samples y
    double zero        # a height h stands for the value zero + h / scale
    double scale
    double tolerance   # in heights
    Limit max_interval
    Py_ssize_t start   # of the samples at hand
    Py_ssize_t n_at_hand
    double[GATES_AT_HAND] positions
    double[GATES_AT_HAND] heights


cdef void fetch_around(Gates* gates, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t start = max(min(index + GATES_AT_HAND // 2, gates.y.n) - GATES_AT_HAND, 0)
    cdef int count = <int>min(GATES_AT_HAND, gates.y.n - start), i
    cdef const double* values = read(&gates.y, start, count, gates.heights)
    cdef double zero = gates.zero, scale = gates.scale
    for i in range(count):
        gates.heights[i] = (values[i] - zero) * scale
    if gates.x.data == NULL:
        for i in range(count):
            gates.positions[i] = <double>start + i
    else:
        copy_samples(&gates.x, start, count, gates.positions)
    gates.start, gates.n_at_hand = start, count


cdef inline Py_ssize_t place_at_hand(Gates* gates, Py_ssize_t index) noexcept nogil:
    """Where a sample lies among those at hand. Any earlier place may then be out of date."""
    expect(0 <= index < gates.y.n)
    if <size_t>(index - gates.start) >= <size_t>gates.n_at_hand:
        fetch_around(gates, index)
    return index - gates.start


cdef inline double position_at(Gates* gates, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t place = place_at_hand(gates, index)
    return gates.positions[place]


cdef inline Gate gate_at(Gates* gates, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t place = place_at_hand(gates, index)
    cdef double height = gates.heights[place]
    return Gate(index, height - gates.tolerance, height + gates.tolerance)


cdef inline Gate gate_of_stamp(Gates* gates, Py_ssize_t index, Py_ssize_t last) noexcept nogil:
    """The heights that suit all samples from `index` on that share its stamp, and their last."""
    cdef Gate gate = gate_at(gates, index), other
    cdef double x = position_at(gates, index)
    while gate.index < last and position_at(gates, gate.index + 1) == x:
        other = gate_at(gates, gate.index + 1)
        gate = Gate(other.index, larger(gate.low, other.low), smaller(gate.high, other.high))
    return gate


cdef Py_ssize_t find_upright(
    Gates* gates, Py_ssize_t first, Py_ssize_t* last, Py_ssize_t* work
) except -1 nogil:
    """Find the next run of equal stamps that needs a knot at both ends, and so a line of no width.

    Returns its first sample and sets `last`. Without such a run, both are the last of all.
    """
    cdef Py_ssize_t end = gates.y.n - 1
    cdef Gate gate
    while gates.x.data != NULL and first < end:
        gate = gate_of_stamp(gates, first, end)
        if gate.index > first and (
            gate.low > gate.high or gate.index - first == end or first > 0 and exceeds(
                gates.max_interval, position_at(gates, first - 1), position_at(gates, first)
            )
        ):
            last[0] = gate.index
            return first
        poll_interrupt(work, 2 * (gate.index + 1 - first))
        first = gate.index + 1
    last[0] = end
    return end
