# Means of segments, and symbols for them.

include "paa.pxi"
include "paa_columns.pxi"
include "paa_inverse.pxi"
include "durations.pxi"
include "paa_batch.pxi"
include "sax.pxi"
