# Every kernel. The files share one namespace, but a folder uses only core/, the files of the
# folders above it, and its own.

include "core/all.pxi"
include "select/all.pxi"
include "average/all.pxi"
include "measure/all.pxi"
include "compress/all.pxi"
include "keys/all.pxi"
include "filters/all.pxi"
include "detect/all.pxi"
