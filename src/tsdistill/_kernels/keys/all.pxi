# The keys of tables.

include "texts.pxi"
include "codes.pxi"
