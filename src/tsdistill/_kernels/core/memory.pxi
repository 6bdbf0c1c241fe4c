# Working memory, and the cache.

from libc.stdlib cimport free, realloc

cdef extern from * nogil:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define tsdistill_prefetch(address) __builtin_prefetch((const void*)(address))
    #else
    #define tsdistill_prefetch(address) ((void)(address))
    #endif
    """
    # A hint to the cache. The address need not exist.
    void prefetch "tsdistill_prefetch"(size_t address)


cdef inline void prefetch_bytes(size_t address, size_t n_bytes) noexcept nogil:
    cdef size_t line
    for line in range((n_bytes + 63) // 64):
        prefetch(address + 64 * line)


cdef struct Scratch:
    # Memory that only grows. Its owner starts it zeroed and frees `data`.
    void* data
    size_t n_bytes


cdef void* reserve(Scratch* scratch, size_t n_bytes) except NULL nogil:
    """Make room for n_bytes, keeping the contents."""
    cdef void* grown
    if n_bytes > scratch.n_bytes or scratch.data == NULL:
        grown = realloc(scratch.data, n_bytes + 1)
        if grown == NULL:
            with gil:
                raise MemoryError(f"cannot allocate {n_bytes} bytes of working memory")
        scratch.data = grown
        scratch.n_bytes = n_bytes
    return scratch.data


cdef inline void* reserve_doubling(Scratch* scratch, size_t n_bytes) except NULL nogil:
    """`reserve` for a list that grows by a few items at a time."""
    return reserve(scratch, 2 * n_bytes) if n_bytes > scratch.n_bytes else scratch.data


cdef inline void* cache_aligned(void* memory) noexcept nogil:
    """Skip fewer than 64 bytes: a vector that straddles two cache lines is slow."""
    return <char*>memory + (64 - <size_t>memory % 64) % 64
