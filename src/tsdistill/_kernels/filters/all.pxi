# Filter banks, and the statistics of their outputs.

include "filter.pxi"
include "sources.pxi"
include "pool.pxi"
