# Error-bounded compression of blocks of a series. docs/compression-format.md specifies the bytes
# and defines the words used here. The first eight files hold what the format fixes, in both
# directions. The rest hold the encoder's choices, which are free to change.

include "fields.pxi"
include "alphabet.pxi"
include "adaptive_coder.pxi"
include "table_coder.pxi"
include "sequences.pxi"
include "codes.pxi"
include "predictors.pxi"
include "decoder.pxi"
include "estimates.pxi"
include "quantiser.pxi"
include "fitting.pxi"
include "link_search.pxi"
include "encoder.pxi"
