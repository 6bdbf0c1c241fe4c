# Filter banks, and the statistics of their outputs.

include "filter.pxi"
include "lanes.pxi"
include "sources.pxi"
include "blend.pxi"
include "accumulate.pxi"
include "statistics.pxi"
include "pool.pxi"
