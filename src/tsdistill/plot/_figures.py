"""What the pictures share."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def new_axes(width: float, height: float) -> Axes:
    return plt.subplots(figsize=(width, height), layout="constrained")[1]
