# Scoring each step of a recording against healthy ones. docs/model-format.md has the formulas.

include "readings.pxi"
include "symptoms.pxi"
include "residuals.pxi"
include "prototypes.pxi"
include "resonators.pxi"
