# Important minima and maxima.

include "turns.pxi"
include "windows.pxi"
include "van_herk.pxi"
