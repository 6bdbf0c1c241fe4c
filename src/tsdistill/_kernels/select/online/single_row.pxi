# A series' only row of a chunk, for which filling a workspace would cost more than the search.
#
# The row joins the ring, and the search reads the ring through a window of two samples.

cdef inline int take_single_row(
    StreamWorkspace workspace, Stream* stream, int64_t stamp, double value
) except -1 nogil:
    """Take an ordinary row. For any other, return False with nothing changed."""
    cdef const StreamRules* rules = &workspace.rules
    cdef int32_t n = stream.search.next + 1, before
    cdef int64_t[2] x = [stream.latest, stamp]
    cdef double[2] y = [0, value]
    if (
        n == 1 or stream.in_gap or workspace.has_low_bits or not ring_suits(stream, 1)
        or not (fabs(value) <= LARGEST and is_valid_stamp(rules, stamp))
        or steps_back(rules, x[0], x[1]) or is_cut(rules, x[0], x[1], has_gap=False)
    ):
        return False
    workspace.table.log_stream(stream)
    held_sample(stream, n - 1)[0] = HeldSample(stamp=stamp, y=value, low_bits=0)

    cdef SampleWindow window = workspace.window_of(stream.number, x, y, NULL, 2)
    cdef AnchorSearch search = stream.search
    cdef Cone cone = stream.cone
    before = n - 2  # the place in the ring of x[0], from which the search now counts
    search.anchor, search.candidate, search.next = search.anchor - before, -before, 1
    while True:
        if cone.low == cone.high:  # only then does the search read it
            y[0] = held_sample(stream, before).y
        if search_on(rules.method, &search, &cone, &window):
            before += next_anchor(&search)
            workspace.kept.append(stream.number, held_sample(stream, before)[0])
            x[0] = held_sample(stream, before).stamp
            y[0] = held_sample(stream, before).y
            start_search(&search, &cone, &window, 0)
        else:
            before, x[0] = before + 1, x[1]
            search.anchor, search.candidate = search.anchor - 1, search.candidate - 1
            search.next = 1  # as a constant, it spares `search_on` its loop
        if before == n - 1:
            break
        x[1] = held_sample(stream, before + 1).stamp
        y[1] = held_sample(stream, before + 1).y
    stream.head += before + search.candidate
    shift_search(&search, -search.candidate)
    stream.search, stream.cone, stream.latest = search, cone, stamp
    return True
