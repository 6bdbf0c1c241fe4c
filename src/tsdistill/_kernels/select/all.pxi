# Selectors: the harness, then the methods.

include "batch.pxi"
include "ticks.pxi"
include "selector.pxi"
include "nth_point.pxi"
include "extrema/all.pxi"
include "rdp/all.pxi"
include "online/all.pxi"
include "pla/all.pxi"
include "downsample/all.pxi"
