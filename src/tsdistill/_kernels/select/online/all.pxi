# Methods that keep a bound in one pass, and so can run on a stream.

include "sample_window.pxi"
include "swinging_door.pxi"
include "deadband.pxi"
include "one_pass.pxi"
include "grouping.pxi"
include "stream_rules.pxi"
include "stream_table.pxi"
include "workspace.pxi"
include "single_row.pxi"
include "chunk.pxi"
include "stream_set.pxi"
