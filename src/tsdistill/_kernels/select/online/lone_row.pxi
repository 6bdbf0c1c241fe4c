# A series' only row of a chunk, for which laying out arrays would cost more than the search.
#
# It joins the ring, and the search reads the ring a sample at a time, beside the one before.

cdef inline int take_lone_row(
    Desk desk, Stream* stream, int64_t stamp, double value
) except -1 nogil:
    """Take an ordinary row. For any other, return False with nothing changed."""
    cdef const StreamRules* rules = &desk.rules
    cdef int32_t n = stream.search.next + 1, before
    cdef double[2] x, y
    if (
        n == 1 or stream.in_gap or desk.has_residuals or not ring_suits(stream, 1)
        or not fabs(value) <= LARGEST or steps_back(rules, stream.latest, stamp)
    ):
        return False
    x[0], y[0] = position_of_stamp(rules, stream.origin, stream.latest), 0
    x[1], y[1] = position_of_stamp(rules, stream.origin, stamp), value
    if is_cut(rules, x[0], x[1], has_gap=False):
        return False
    desk.table.log_stream(stream)
    held_sample(stream, n - 1)[0] = HeldSample(stamp=stamp, y=value, residual=0)

    cdef AtHand hand = desk.at_hand(stream.number, x, y, NULL, 2)
    cdef Segment search = stream.search
    cdef Cone cone = stream.cone
    before = n - 2  # the place in the ring of x[0], from which the search now counts
    search.anchor, search.candidate, search.next = search.anchor - before, -before, 1
    while True:
        if cone.low == cone.high:  # only then is it read, which may miss the cache
            y[0] = held_sample(stream, before).y
        if search_on(rules.method, &search, &cone, &hand):
            before += next_anchor(&search)
            desk.keep_sample(stream.number, held_sample(stream, before))
            x[0] = position_of_stamp(rules, stream.origin, held_sample(stream, before).stamp)
            y[0] = held_sample(stream, before).y
            start_search(&search, &cone, &hand, 0)
        else:
            before, x[0] = before + 1, x[1]
            search.anchor, search.candidate = search.anchor - 1, search.candidate - 1
            search.next = 1  # as a constant, it spares `search_on` its loop
        if before == n - 1:
            break
        x[1] = position_of_stamp(rules, stream.origin, held_sample(stream, before + 1).stamp)
        y[1] = held_sample(stream, before + 1).y
    stream.head += before + search.candidate
    shift_search(&search, -search.candidate)
    stream.search, stream.cone, stream.latest = search, cone, stamp
    return True
