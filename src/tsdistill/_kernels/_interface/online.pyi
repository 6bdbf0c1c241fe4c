from typing import Any

from tsdistill._kernels._interface.select import Selector

class SwingingDoor(Selector):
    def __init__(self, state: dict[str, Any] | None = None, ends: bool = True) -> None: ...
    @property
    def state(self) -> dict[str, Any]: ...
