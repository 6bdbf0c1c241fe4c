from tsdistill._kernels._interface.select import Selector

class Rdp(Selector):
    def __init__(self, epsilon: float, n_points: int, distance: int) -> None: ...
