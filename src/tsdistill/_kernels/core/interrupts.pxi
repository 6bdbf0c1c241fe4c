# Honouring Ctrl-C without the GIL.

from cpython.exc cimport PyErr_CheckSignals

from threading import local

# Signals reach the main thread alone, so it stops the others through `thread_state.stop`.
thread_state = local()

cdef enum:
    WORK_BETWEEN_POLLS = 1 << 26


cdef int check_interrupt() except -1 nogil:
    with gil:
        PyErr_CheckSignals()
        stop = getattr(thread_state, "stop", None)
        if stop is not None and stop.is_set():
            raise InterruptedError
    return 0


cdef inline int poll_interrupt(Py_ssize_t* work, Py_ssize_t amount) except -1 nogil:
    """Count work, in units of about a nanosecond, and now and then honour Ctrl-C."""
    work[0] += amount
    if work[0] < WORK_BETWEEN_POLLS:
        return 0
    work[0] = 0
    return check_interrupt()
