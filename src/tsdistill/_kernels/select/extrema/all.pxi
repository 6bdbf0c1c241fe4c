# Important minima and maxima.

include "turns.pxi"
include "windows.pxi"
include "windows_by_strips.pxi"
