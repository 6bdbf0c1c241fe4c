# Where a column of text changes. As Arrow holds it, text i is data[borders[i]:borders[i + 1]].

from libc.string cimport memcmp

ctypedef fused text_border:
    int32_t
    int64_t

cdef enum:
    TEXTS_AT_ONCE = 64


cdef inline int are_one_text(
    const text_border* borders, Py_ssize_t n_texts, const uint8_t* data, Py_ssize_t n_bytes
) except -1 nogil:
    """Texts of one length are all equal if their bytes repeat with that period."""
    cdef int64_t start = borders[0], stop = borders[n_texts], length = borders[1] - start
    cdef text_border uneven = 0
    cdef Py_ssize_t i
    if not (0 <= start <= stop <= n_bytes and 0 <= length <= stop - start):
        raise ValueError("a text lies outside its buffer")
    for i in range(1, n_texts):
        uneven |= (borders[i + 1] - borders[i]) ^ <text_border>length
    return not uneven and memcmp(data + start, data + start + length, stop - start - length) == 0


cdef int list_text_changes(
    const text_border* borders, Py_ssize_t n_texts, const uint8_t* data, Py_ssize_t n_bytes,
    GrowingArray changes,
) except -1 nogil:
    cdef Py_ssize_t first = 0, work = 0, count, i
    while first < n_texts - 1:
        count = min(TEXTS_AT_ONCE, n_texts - first)
        if not are_one_text(borders + first, count, data, n_bytes):
            for i in range(first + 1, first + count):
                (<int64_t*>changes.room_for(1))[0] = i
                changes.n += not are_one_text(borders + i - 1, 2, data, n_bytes)
        first += count - 1
        poll_interrupt(&work, 4 * count)
    return 0


def text_changes(borders, data):
    """Return the indices of the texts that differ from the one before.

    Takes the int32 or int64 offsets of an Arrow text array, and its bytes.
    """
    cdef View view = view_of(borders, 1), text = view_of(data, 1)
    cdef Py_ssize_t n_texts = view.buffer.shape[0] - 1, n_bytes = text.buffer.shape[0]
    cdef const void* places = view.contiguous(INT32 if view.dtype == INT32 else INT64, n_texts + 1)
    cdef const uint8_t* letters = <const uint8_t*>text.contiguous(UINT8, n_bytes)
    cdef GrowingArray changes = growing_array(intp)
    with nogil:
        if view.dtype == INT32:
            list_text_changes(<const int32_t*>places, n_texts, letters, n_bytes, changes)
        else:
            list_text_changes(<const int64_t*>places, n_texts, letters, n_bytes, changes)
    return changes.release()
