# Methods that keep a bound in one pass, and so can run on a stream.

include "search.pxi"
include "swinging_door.pxi"
include "deadband.pxi"
include "one_pass.pxi"
include "grouping.pxi"
include "stream_table.pxi"
include "stream_rules.pxi"
include "desk.pxi"
include "lone_row.pxi"
include "chunk.pxi"
include "fleet.pxi"
