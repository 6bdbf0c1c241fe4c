# setup.py translates this module once, and compiles it as simd_<level> for each instruction set.
include "all.pxi"
