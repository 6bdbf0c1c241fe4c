"""What the plots share."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def new_axes(width: float, height: float) -> Axes:
    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def new_panels(count: int) -> list[Axes]:
    """Axes that zoom together: in two columns if that leaves none empty, and otherwise in one."""
    n_columns = 2 if count > 2 and count % 2 == 0 else 1
    n_rows = count // n_columns
    _, panels = plt.subplots(
        n_rows,
        n_columns,
        figsize=(7 + 2 * n_columns, 1 + 2 * n_rows),
        sharex=True,
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    return list(panels.flat)
