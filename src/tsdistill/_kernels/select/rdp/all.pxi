# Ramer-Douglas-Peucker.

include "geometry.pxi"
include "curve.pxi"
include "boxes.pxi"
include "hulls.pxi"
include "short.pxi"
include "splitting.pxi"
