# The line through kept points, at any positions in any order.
#
# Link k holds the positions that have k points at or before them. So the last of equal stamps
# wins, and of n points, links 0 and n lie outside their span, but for the last stamp itself.

cdef struct LinkRule:
    Interpolation kind
    bint has_max_gap
    double max_gap      # for floats
    uint64_t max_ticks  # the same for ticks


cdef inline bint exceeds_gap(const LinkRule* rule, abscissa earlier, abscissa later) noexcept nogil:
    if abscissa is double:
        return later - earlier > rule.max_gap
    else:
        return <uint64_t>later - <uint64_t>earlier > rule.max_ticks


cdef inline Py_ssize_t restore_link(
    const abscissa* x, const Samples* y, Py_ssize_t link, const LinkRule* rule, const abscissa* at,
    Py_ssize_t count, Py_ssize_t room, real* out,
) noexcept nogil:
    """Draw a run of positions on one link, and return how many got no line."""
    cdef Py_ssize_t n_off_line = 0, i
    cdef double y0 = sample_at(y, link - 1) if link > 0 else NAN, y1
    cdef bint holds = rule.has_max_gap and rule.kind == PREVIOUS
    if 0 < link < y.n and not (rule.has_max_gap and exceeds_gap(rule, x[link - 1], x[link])):
        y1 = sample_at(y, link) if rule.kind == LINEAR else y0
        draw_link(y0, y1, x[link - 1], x[link], at, count, room, out)
        return 0
    for i in range(count):
        out[i] = <real>y0
        if link == 0 or at[i] != x[link - 1]:
            n_off_line += 1
            if link > 0 and (not holds or exceeds_gap(rule, x[link - 1], at[i])):
                out[i] = <real>NAN
    return n_off_line


cdef Py_ssize_t restore_block(
    const abscissa* x, const Samples* y, const LinkRule* rule, const abscissa* at, Py_ssize_t count,
    real* out,
) noexcept nogil:
    """Where the positions rise and outnumber their links, the links are sought among them."""
    cdef Py_ssize_t[BLOCK] places
    cdef Py_ssize_t first = 0, last = y.n, start = 0, n_off_line = 0, i
    cdef Samples block = Samples(<char*>at, count, 8, FLOAT64 if abscissa is double else INT64)
    if not is_out_of_order(&block, 0, <int>count):
        search_sorted(x, y.n, at, 1, True, &first)
        search_sorted(x, y.n, at + count - 1, 1, True, &last)
        last = max(last, first)  # even if another thread is writing to the arrays
        if last - first < count:
            search_sorted(at, count, x + first, last - first, False, places)
            places[last - first] = count
            for i in range(last - first + 1):
                places[i] = max(places[i], start)
                n_off_line += restore_link(
                    x, y, first + i, rule, at + start, places[i] - start, count - start, out + start
                )
                start = places[i]
            return n_off_line
    search_sorted(x + first, last - first, at, count, True, places)
    for i in range(count):
        n_off_line += restore_link(x, y, first + places[i], rule, at + i, 1, 1, out + i)
    return n_off_line


cdef Py_ssize_t restore_batch(
    const abscissa* x, Samples y, Offsets batch, const abscissa* at, Offsets wanted,
    const LinkRule* rule, View target,
) except -1 nogil:
    cdef Py_ssize_t n_off_line = 0, n_done = 0, work = 0, start, stop, at_start, at_stop, count, i
    cdef Samples own
    for i in range(batch.n_series):
        batch.locate(i, &start, &stop)
        wanted.locate(i, &at_start, &at_stop)
        own = part_of(y, start, stop)
        while at_start < at_stop:
            count = min(BLOCK, at_stop - at_start)
            if not n_done + count <= target.buffer.shape[0]:
                raise ValueError("the result has no room")
            if target.dtype == FLOAT32:
                n_off_line += restore_block(
                    x + start, &own, rule, at + at_start, count, <float*>target.buffer.buf + n_done
                )
            else:
                n_off_line += restore_block(
                    x + start, &own, rule, at + at_start, count, <double*>target.buffer.buf + n_done
                )
            at_start, n_done = at_start + count, n_done + count
            poll_interrupt(&work, 16 * count)
    return n_off_line


def restore(x, y, offsets, at, at_offsets, Interpolation kind, max_gap, out):
    """Interpolate the points (x, y) at the positions `at`, into `out`.

    `x` never falls, and like `at` is float64 or int64. `max_gap` is in their unit, or None. Without
    `at_offsets` each series is drawn at all of `at`. Returns how many positions lie on no line, as
    NaN and NaT do.
    """
    cdef View x_view = view_of(x, 1), y_view = view_of(y, 1), at_view = view_of(at, 1)
    cdef View target = view_of(out, 1, True)
    cdef Samples values = y_view.along(0)
    cdef Offsets batch = Offsets.__new__(Offsets, offsets, values.n)
    cdef Offsets wanted = Offsets.__new__(Offsets, at_offsets, at_view.buffer.shape[0])
    cdef Dtype dtype = INT64 if x_view.dtype == INT64 else FLOAT64
    cdef const void* stamps = x_view.contiguous(dtype, values.n)
    cdef const void* positions = at_view.contiguous(dtype, wanted.n)
    cdef LinkRule rule = LinkRule(kind, max_gap is not None, 0, 0)
    cdef Py_ssize_t n_off_line
    if max_gap is not None:
        rule.max_gap, rule.max_ticks = max_gap, whole_ticks(max_gap)
    target.floats(target.buffer.shape[0])
    if at_offsets is not None and wanted.n_series != batch.n_series:
        raise ValueError("the batches differ")
    with nogil:
        if dtype == INT64:
            n_off_line = restore_batch(
                <const int64_t*>stamps, values, batch, <const int64_t*>positions, wanted, &rule,
                target,
            )
        else:
            n_off_line = restore_batch(
                <const double*>stamps, values, batch, <const double*>positions, wanted, &rule,
                target,
            )
    return n_off_line
