from tsdistill._input.arrays import Array

SPIKE: int
ROUGHNESS: int
QUICK_SHIFT: int
SLOW_SHIFT: int
STILLNESS: int
EXCURSION: int
OFF_CALENDAR: int
N_RESIDUAL_SYMPTOMS: int
CHANNEL_STEP_SIZE: int
LONGEST_BRIDGED: int
QUIET_STEPS: int
DEPARTURE_SMOOTHING: int
QUICK_SMOOTHING: int
SLOW_SMOOTHING: int
BAND_SIZE: int
N_PROTOTYPES: int
PROTOTYPE_TILE: int
N_QUERIES: int
N_RESONATORS: int
N_BANDS: int
BAND_SHIFT: int

def choose_prototypes(candidates: Array, winners: Array) -> None: ...

class Forecaster:
    state_size: int
    def __init__(
        self, scales: Array, weights: Array, intercepts: Array, levels: Array, adapt: int
    ) -> None: ...
    def run(
        self,
        y: Array,
        expected: Array | None,
        state: Array,
        workspace: Array,
        joint: Array,
        totals: Array | None = None,
    ) -> None: ...

class ResonatorBank:
    state_size: int
    def __init__(self, tuning: dict[str, list[float]], levels: Array, tiles: Array) -> None: ...
    def run(
        self, state: Array, workspace: Array, totals: Array | None = None, phase: int = 0
    ) -> None: ...

class Alarms:
    state_size: int
    def __init__(
        self,
        n_channels: int,
        joint_usual: float,
        joint_tolerance: float,
        adapt: int,
        n_healthy: int,
    ) -> None: ...
    def latest_event(self, state: Array) -> dict[str, float] | None: ...
    def run(
        self,
        state: Array,
        workspace: Array,
        joint: Array,
        is_absent: Array | None,
        scores: Array,
        n_earlier: int,
        ended: list[dict[str, float]] | None,
    ) -> None: ...
