# Error-bounded compression of blocks of a series. docs/compression-format.md specifies the bytes
# and defines the words used here.

# What the format fixes, in both directions.
include "fields.pxi"
include "alphabet.pxi"
include "adaptive_coder.pxi"
include "table_coder.pxi"
include "sequences.pxi"
include "codes.pxi"
include "predictors.pxi"
include "decoder.pxi"

# The encoder's choices, which are free to change.
include "estimates.pxi"
include "palette.pxi"
include "drafts.pxi"
include "exceptions.pxi"
include "units.pxi"
include "rounding.pxi"
include "period.pxi"
include "fitting.pxi"
include "by_forecast.pxi"
include "as_lines.pxi"
include "by_interpolation.pxi"
include "encoder.pxi"
