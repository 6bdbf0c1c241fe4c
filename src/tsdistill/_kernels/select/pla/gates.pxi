# Reading a stretch of a series back and forth, in units that make the tolerance about 1.

cdef enum:
    GATES_AT_HAND = 4096


cdef struct Gate:
    Py_ssize_t index
    double low
    double high


cdef struct Gates:
    Samples x
    const int64_t* ticks  # x, if it is such; otherwise NULL
    Samples y
    double zero        # a height h stands for the value zero + h / scale
    double scale
    double tolerance   # in heights
    const Series* series  # for the length of a tick, and max_interval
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
    elif gates.ticks == NULL:
        copy_samples(&gates.x, start, count, gates.positions)
    gates.start, gates.n_at_hand = start, count


cdef inline Py_ssize_t place_at_hand(Gates* gates, Py_ssize_t index) noexcept nogil:
    """Where a sample lies among those at hand. Any earlier place may then be out of date."""
    expect(0 <= index < gates.y.n)
    if <size_t>(index - gates.start) >= <size_t>gates.n_at_hand:
        fetch_around(gates, index)
    return index - gates.start


cdef inline double position_from(Gates* gates, Py_ssize_t origin, Py_ssize_t index) noexcept nogil:
    """Ticks count from those of an earlier sample, so that none is lost. Floats are as they are."""
    if gates.ticks != NULL:
        return position_from_tick(
            gates.ticks[index], gates.ticks[origin], gates.series.multiplier, gates.series.divisor
        )
    cdef Py_ssize_t place = place_at_hand(gates, index)
    return gates.positions[place]


cdef inline Gate gate_at(Gates* gates, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t place = place_at_hand(gates, index)
    cdef double height = gates.heights[place]
    return Gate(index, height - gates.tolerance, height + gates.tolerance)


cdef inline bint shares_stamp(Gates* gates, Py_ssize_t index) noexcept nogil:
    """Whether the next sample has the same x."""
    if index + 1 == gates.y.n:
        return False
    if gates.ticks != NULL:
        return gates.ticks[index] == gates.ticks[index + 1]
    return position_from(gates, 0, index) == position_from(gates, 0, index + 1)


cdef inline bint is_long_link(
    const Gates* gates, Py_ssize_t first, Py_ssize_t last, double x0, double x1
) noexcept nogil:
    """Whether it exceeds max_interval, given the positions of its ends."""
    if gates.ticks != NULL:
        return <uint64_t>gates.ticks[last] - <uint64_t>gates.ticks[first] > gates.series.max_ticks
    return exceeds(gates.series.max_interval, x0, x1)


cdef bint is_long_step(Gates* gates, Py_ssize_t index) noexcept nogil:
    cdef double x0 = position_from(gates, index, index), x1 = position_from(gates, index, index + 1)
    return is_long_link(gates, index, index + 1, x0, x1)


cdef inline bint join_gate(Gate* gate, Gate other) noexcept nogil:
    """Move on to another gate and keep the heights that suit both, if any do."""
    if gate.low > other.high or other.low > gate.high:
        return False
    gate[0] = Gate(other.index, larger(gate.low, other.low), smaller(gate.high, other.high))
    return True


cdef inline Gate gate_of_stamp(Gates* gates, Py_ssize_t index, Py_ssize_t last) noexcept nogil:
    """One gate for the samples from `index` on that share a stamp, as far as one height suits."""
    cdef Gate gate = gate_at(gates, index)
    while gate.index < last and shares_stamp(gates, gate.index):
        if not join_gate(&gate, gate_at(gates, gate.index + 1)):
            break
    return gate


cdef Py_ssize_t find_turn(Gates* gates, Py_ssize_t after, Py_ssize_t* work) except -1 nogil:
    """The next sample that must be a knot though its stamp goes on, or else the last of all."""
    cdef Py_ssize_t end = gates.y.n - 1, first
    while gates.x.data != NULL and after < end:
        first = after + 1
        if shares_stamp(gates, first) and is_long_step(gates, after):
            return first
        after = gate_of_stamp(gates, first, end).index
        if shares_stamp(gates, after):
            return after
        poll_interrupt(work, 2 * (after + 1 - first))
    return end
