# One connected line with few knots, at samples' positions but at free heights.
#
# Each sample has an *error interval*: the heights within the tolerance of it. Going forward, a knot
# is a position and the interval of heights that the line can have there. Going back fixes them.

include "window.pxi"
include "sweep.pxi"
include "heights.pxi"
include "knots.pxi"
