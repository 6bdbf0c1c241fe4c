# Methods that keep a bound in one pass, and so can run on a stream.

include "swinging_door.pxi"
