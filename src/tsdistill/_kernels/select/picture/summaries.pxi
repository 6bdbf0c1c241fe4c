# Building the next level of a pyramid, and finding the gaps in the same pass.

cdef int summarise_slabs(
    const Samples* level, Py_ssize_t start, Py_ssize_t stop, stored* pairs, GrowingArray changes
) except -1 nogil:
    cdef stored[SLAB] spare
    cdef const stored* values
    cdef stored* pair
    cdef int64_t* found
    cdef Py_ssize_t work = 0, count, i
    cdef bint is_missing, was_missing = False, is_clean
    if start > 0:
        values = read_slab(level, start - 1, 1, spare)
        was_missing = is_nan_value(values[0])
    while start < stop:
        count, pair = min(SLAB, stop - start), pairs + 2 * (start // SLAB)
        values = read_slab(level, start, count, spare)
        read_ahead(values, SLAB * sizeof(stored))
        is_clean = unrank(rank_slab(values, count, False), pair)
        if not (is_clean or unrank(rank_slab(values, count, True), pair)):
            if not is_nan_value(pair[0]):
                refuse_value()
            if was_missing:  # and so is this whole slab
                count = 0
        if was_missing or not is_clean:
            found = <int64_t*>changes.room_for(count)
            for i in range(count):
                is_missing = is_nan_value(values[i])
                if is_missing != was_missing:
                    found[0], was_missing = start + i, is_missing
                    found += 1
                    changes.n += 1
        start += SLAB
        poll_interrupt(&work, SLAB)
    return 0


cdef int summarise_level(
    const Samples* level, Py_ssize_t start, Py_ssize_t stop, void* pairs, GrowingArray changes
) except -1 nogil:
    cdef Dtype dtype = level.dtype
    if dtype == FLOAT64:
        return summarise_slabs(level, start, stop, <double*>pairs, changes)
    if dtype == FLOAT32:
        return summarise_slabs(level, start, stop, <float*>pairs, changes)
    if dtype == INT8:
        return summarise_slabs(level, start, stop, <int8_t*>pairs, changes)
    if dtype == INT16:
        return summarise_slabs(level, start, stop, <int16_t*>pairs, changes)
    if dtype == INT32:
        return summarise_slabs(level, start, stop, <int32_t*>pairs, changes)
    if dtype == INT64:
        return summarise_slabs(level, start, stop, <int64_t*>pairs, changes)
    if dtype == UINT8:
        return summarise_slabs(level, start, stop, <uint8_t*>pairs, changes)
    if dtype == UINT16:
        return summarise_slabs(level, start, stop, <uint16_t*>pairs, changes)
    if dtype == UINT32:
        return summarise_slabs(level, start, stop, <uint32_t*>pairs, changes)
    return summarise_slabs(level, start, stop, <uint64_t*>pairs, changes)


def summarise(level, pairs, Py_ssize_t first_pair, Py_ssize_t stop_pair):
    """Write a range of the pairs. Return where, under those, runs of NaN start and stop."""
    cdef View level_view = view_of(level, 1), pairs_view = view_of(pairs, 1, True)
    cdef Samples samples = level_view.along(0)
    cdef Py_ssize_t n_pairs = count_slabs(samples.n)
    cdef void* target = pairs_view.contiguous(samples.dtype, 2 * n_pairs)
    cdef GrowingArray changes = growing_array(intp)
    if not 0 <= first_pair <= stop_pair <= n_pairs:
        raise ValueError("the pairs lie outside the level")
    with nogil:
        summarise_level(
            &samples, min(first_pair * SLAB, samples.n), min(stop_pair * SLAB, samples.n),
            target, changes,
        )
    return changes.release()
