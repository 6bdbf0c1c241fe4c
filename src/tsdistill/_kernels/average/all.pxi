# Means of segments.

include "paa.pxi"
include "paa_columns.pxi"
include "paa_inverse.pxi"
