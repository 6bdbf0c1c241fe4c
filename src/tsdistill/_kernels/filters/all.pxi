# Filter banks, and the statistics of their outputs.

include "filter.pxi"
include "lanes.pxi"
include "sources.pxi"
include "blend.pxi"
include "tally.pxi"
include "statistics.pxi"
include "pool.pxi"
