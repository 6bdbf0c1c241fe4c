# Selectors: the harness, then the methods.

include "marks.pxi"
include "selector.pxi"
include "nth_point.pxi"
include "extrema.pxi"
include "window_extrema.pxi"
include "rdp/all.pxi"
include "online/all.pxi"
include "picture/all.pxi"
