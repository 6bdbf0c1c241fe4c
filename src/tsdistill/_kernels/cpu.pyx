# A module of its own, because importing a vector build already runs vector instructions.

cdef extern from "cpu_probe.h":
    const char* TSDISTILL_COMPILER
    int probe_cpu()

COMPILER = TSDISTILL_COMPILER.decode("ascii")


def best_level():
    return probe_cpu()
