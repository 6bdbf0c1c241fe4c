from tsdistill._input.arrays import Array

SPIKE: int
ROUGHNESS: int
QUICK_SHIFT: int
SLOW_SHIFT: int
STILLNESS: int
N_RESIDUAL_SYMPTOMS: int
QUICK_SMOOTHING: int
SLOW_SMOOTHING: int
MOTION_SMOOTHING: int
BAND_SIZE: int
N_PROTOTYPES: int
PROTOTYPE_TILE: int
N_QUERIES: int
N_RESONATORS: int
N_BANDS: int
BAND_SHIFT: int

def choose_prototypes(candidates: Array, quiet_norm: float, winners: Array) -> None: ...

class Forecaster:
    state_size: int
    def __init__(
        self, scales: Array, weights: Array, intercepts: Array, all_levels: Array
    ) -> None: ...
    def run(self, y: Array, state: Array, scores: Array, totals: Array | None = None) -> None: ...

class ResonatorBank:
    state_size: int
    def __init__(
        self, tuning: dict[str, list[float]], scales: Array, all_levels: Array, tiles: Array
    ) -> None: ...
    def run(
        self,
        y: Array,
        n_earlier: int,
        state: Array,
        severities: Array,
        totals: Array | None = None,
    ) -> None: ...
