# What any kernel may use, in order of dependence.

include "numbers.pxi"
include "memory.pxi"
include "interrupts.pxi"
include "samples.pxi"
include "growing.pxi"
include "checks.pxi"
include "ranges.pxi"
include "offsets.pxi"
include "positions.pxi"
include "heap.pxi"
include "sums.pxi"
include "lines.pxi"
