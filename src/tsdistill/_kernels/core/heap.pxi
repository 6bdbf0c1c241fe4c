# A priority queue.

cdef struct Entry:
    double priority
    Py_ssize_t place  # among equal priorities the lowest place goes first
    Py_ssize_t item   # for the owner's use, such as the number of a record that it keeps


cdef struct Heap:
    Scratch memory
    Py_ssize_t n_entries


cdef inline bint goes_first(
    double priority, Py_ssize_t place, double rival, Py_ssize_t rival_place
) noexcept nogil:
    return (priority > rival) | ((priority == rival) & (place < rival_place))


cdef inline bint outranks(const Entry* a, const Entry* b) noexcept nogil:
    return goes_first(a.priority, a.place, b.priority, b.place)


cdef inline Entry* top_of(const Heap* heap) noexcept nogil:
    return <Entry*>heap.memory.data


cdef inline void sift_up(Entry* entries, Py_ssize_t hole, const Entry* entry) noexcept nogil:
    while hole > 0 and outranks(entry, &entries[(hole - 1) >> 1]):
        entries[hole] = entries[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    entries[hole] = entry[0]


cdef int push(Heap* heap, const Entry* entry) except -1 nogil:
    reserve_doubling(&heap.memory, (heap.n_entries + 1) * sizeof(Entry))
    sift_up(top_of(heap), heap.n_entries, entry)
    heap.n_entries += 1
    return 0


cdef Entry pop(Heap* heap) noexcept nogil:
    """Sink the hole to a leaf and refill it from the end, which saves a comparison a level."""
    expect(heap.n_entries > 0)
    cdef Entry* entries = top_of(heap)
    cdef Entry top = entries[0]
    cdef Py_ssize_t hole = 0, child = 1
    heap.n_entries -= 1
    while child < heap.n_entries:
        child += outranks(&entries[child + 1], &entries[child])
        entries[hole] = entries[child]
        hole, child = child, 2 * child + 1
    if hole < heap.n_entries:
        sift_up(entries, hole, &entries[heap.n_entries])
    return top
