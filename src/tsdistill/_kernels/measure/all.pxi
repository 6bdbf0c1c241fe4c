# From kept samples back to a series, and the error of that.

include "links.pxi"
include "reconstruct.pxi"
include "restore.pxi"
include "metrics.pxi"
