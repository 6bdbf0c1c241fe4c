# The keys of tables.

include "texts.pxi"
