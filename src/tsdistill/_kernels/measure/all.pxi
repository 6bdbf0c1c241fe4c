# From kept samples back to a series, and the error of that.

include "reconstruct.pxi"
include "restore.pxi"
include "metrics.pxi"
