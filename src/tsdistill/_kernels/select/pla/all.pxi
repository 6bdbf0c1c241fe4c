# One connected line with few knots, at samples' positions but at free heights.
#
# Each sample is a *gate*: the heights within the tolerance of it. Going forward, a knot is only a
# position and the range of heights that the line can have there. Going back fixes the heights.

include "gates.pxi"
include "sweep.pxi"
include "heights.pxi"
include "knots.pxi"
