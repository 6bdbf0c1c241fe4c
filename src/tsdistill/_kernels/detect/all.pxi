# Scoring a recording against healthy ones, in three passes over one workspace of `ChannelStep`s:
# `Forecaster`, `ResonatorBank` and `Alarms`. docs/model-format.md has the formulas.

include "symptoms.pxi"
include "residuals.pxi"
include "prototypes.pxi"
include "resonators.pxi"
include "alarms.pxi"
