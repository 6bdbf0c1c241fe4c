# Methods that keep the look of a series.

include "slabs.pxi"
include "pyramid.pxi"
include "summaries.pxi"
include "buckets.pxi"
include "envelope.pxi"
include "lttb.pxi"
include "visvalingam.pxi"
