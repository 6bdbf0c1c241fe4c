from enum import IntEnum

from tsdistill._input.arrays import Indices
from tsdistill.reduce._harness.batch import Batch

class Layout(IntEnum):
    SERIES = ...
    CHANNELS = ...
    POLYLINE = ...

class Selector:
    def run(
        self, batch: Batch, first: int = 0, stop: int = 1, share: tuple[int, int] | None = None
    ) -> Indices: ...

class NthPoint(Selector):
    def __init__(self, step: int) -> None: ...
