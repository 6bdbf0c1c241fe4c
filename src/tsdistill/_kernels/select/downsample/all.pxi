# Downsampling for display: M4, MinMax, LTTB and Visvalingam.

include "blocks.pxi"
include "pyramid.pxi"
include "summaries.pxi"
include "buckets.pxi"
include "envelope.pxi"
include "lttb_long.pxi"
include "lttb_short.pxi"
include "lttb.pxi"
include "visvalingam.pxi"
