from enum import IntEnum

from tsdistill._input.arrays import Array

def run_filters(
    y: Array, poles: Array, states: Array | None, out: Array, is_complex: bool, safe: float
) -> bool: ...

GROUP: int
WORD: int
N_STATISTICS: int
LONGEST_LAG: int
LONGEST_STRIDE: int

class Transform(IntEnum):
    LEVEL = ...
    SLOPE = ...
    CURVATURE = ...
    ROOT_SLOPE = ...
    RISE = ...
    ROOT_SPEED = ...

class Sources:
    def __init__(
        self,
        centres: Array,
        spreads: Array,
        mixes: Array,
        lags: Array,
        transforms: Array,
        backward: Array,
        repeats: Array,
    ) -> None: ...

class Pool:
    def __init__(
        self,
        sources: Sources,
        stride: int,
        is_version_1: bool,
        lanes: Array,
        lane_sources: Array,
        lane_filters: Array,
    ) -> None: ...
    def transform(self, stacks: list[Array], out: Array) -> None: ...
    def probe(self, cases: Array | list[Array], probes: Array, found: Array) -> None: ...
