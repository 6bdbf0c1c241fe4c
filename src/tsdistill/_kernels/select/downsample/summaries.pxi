# Building the next level of a pyramid, and finding the gaps in the same pass.

cdef struct SummaryTask:
    Samples level
    Py_ssize_t start
    Py_ssize_t stop
    double largest  # a value of a greater magnitude is a gap, as NaN is


cdef int summarise_blocks(SummaryTask task, stored* pairs, GrowingArray changes) except -1 nogil:
    cdef stored[PYRAMID_STEP] spare
    cdef const stored* values
    cdef stored* pair
    cdef int64_t* found
    cdef Py_ssize_t start = task.start, work = 0, count, i
    cdef bint was_gap = False, is_clean
    cdef Ranks ranks
    if start > 0:
        was_gap = is_gap_value(sample_at(&task.level, start - 1), task.largest)
    while start < task.stop:
        count, pair = min(PYRAMID_STEP, task.stop - start), pairs + 2 * (start // PYRAMID_STEP)
        values = read_block(&task.level, start, count, spare)
        read_ahead(values, PYRAMID_STEP * sizeof(stored))
        is_clean = unrank(rank_block(values, count, False, 0), pair)
        if not is_clean:
            ranks = rank_block(values, count, True, task.largest)
            if not unrank(ranks, pair) and ranks.low <= ranks.high:
                refuse_value()
            if was_gap and ranks.low > ranks.high:  # the gap goes on through the whole block
                count = 0
        if was_gap or not is_clean:
            found = <int64_t*>changes.room_for(count)
            for i in range(count):
                if is_gap_value(values[i], task.largest) != was_gap:
                    found[0], was_gap = start + i, not was_gap
                    found += 1
                    changes.n += 1
        start += PYRAMID_STEP
        poll_interrupt(&work, PYRAMID_STEP)
    return 0


cdef int summarise_level(SummaryTask task, void* pairs, GrowingArray changes) except -1 nogil:
    cdef Dtype dtype = task.level.dtype
    if dtype == FLOAT64:
        return summarise_blocks(task, <double*>pairs, changes)
    if dtype == FLOAT32:
        return summarise_blocks(task, <float*>pairs, changes)
    if dtype == INT8:
        return summarise_blocks(task, <int8_t*>pairs, changes)
    if dtype == INT16:
        return summarise_blocks(task, <int16_t*>pairs, changes)
    if dtype == INT32:
        return summarise_blocks(task, <int32_t*>pairs, changes)
    if dtype == INT64:
        return summarise_blocks(task, <int64_t*>pairs, changes)
    if dtype == UINT8:
        return summarise_blocks(task, <uint8_t*>pairs, changes)
    if dtype == UINT16:
        return summarise_blocks(task, <uint16_t*>pairs, changes)
    if dtype == UINT32:
        return summarise_blocks(task, <uint32_t*>pairs, changes)
    return summarise_blocks(task, <uint64_t*>pairs, changes)


def summarise(level, pairs, bint skips_infinite, Py_ssize_t first_pair, Py_ssize_t stop_pair):
    """Write the least and the greatest value of some blocks of a level into their `pairs`.

    Returns the indices in those blocks at which gaps start and stop. A gap is a run of NaN, and
    with `skips_infinite` of infinities too. Any other value beyond LARGEST is refused.
    """
    cdef View level_view = view_of(level, 1), pairs_view = view_of(pairs, 1, True)
    cdef Samples samples = level_view.along(0)
    cdef void* target = pairs_view.contiguous(samples.dtype, 2 * count_pairs_for(samples.n))
    cdef GrowingArray changes = growing_array(intp)
    if not 0 <= first_pair <= stop_pair <= count_pairs_for(samples.n):
        raise ValueError("the pairs lie outside the level")
    cdef SummaryTask task = SummaryTask(
        samples, min(first_pair * PYRAMID_STEP, samples.n),
        min(stop_pair * PYRAMID_STEP, samples.n), DBL_MAX if skips_infinite else INFINITY,
    )
    with nogil:
        summarise_level(task, target, changes)
    return changes.release()
