"""Collections of series, as users hold them."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array, Indices, as_array, check_finite, float_type

LONGEST = 10**9  # the pooling kernel counts steps in 32 bits
_SAMPLES_PER_CHECK = 1 << 18


class Cases:
    """A checked collection, in which each case is a finite (channels, time) array.

    `items` is one (cases, channels, time) array if the lengths are equal, and otherwise a list.
    """

    def __init__(self, items: Array | list[Array]) -> None:
        self.items = items
        if isinstance(items, list):
            self.n_channels: int = len(items[0])
            self.lengths = np.array([item.shape[1] for item in items])
            self.dtype = np.result_type(*{float_type(item) for item in items})
        else:
            self.n_channels = items.shape[1]
            self.lengths = np.full(len(items), items.shape[2])
            self.dtype = float_type(items)

    def __len__(self) -> int:
        return len(self.items)

    def stacks(self, start: int, stop: int) -> list[Array]:
        """A range of cases as (cases, channels, time) arrays, without copying."""
        if isinstance(self.items, list):
            return [item[np.newaxis] for item in self.items[start:stop]]
        return [self.items[start:stop]]

    def __getitem__(self, rows: Indices | slice) -> Cases:
        if isinstance(rows, slice):
            return Cases(self.items[rows])
        return Cases([self.items[row] for row in rows.tolist()])  # views: the data may be huge


def as_cases(X: Any) -> Cases:
    """Check (cases, time), (cases, channels, time) or a list of series of unequal lengths."""
    if isinstance(X, Cases):
        return X
    if not isinstance(X, list | tuple) and np.ndim(X) == 1 and np.asarray(X).dtype == object:
        X = list(X)  # an object array or a data frame's column, with a series in each cell
    if isinstance(X, list | tuple) and X and np.ndim(X[0]) > 0:
        items = [as_array(item, f"X[{index}]") for index, item in enumerate(X)]
        if len({item.shape for item in items}) > 1:
            return _unequal_cases(items)
        X = np.array(items, np.result_type(*{float_type(item) for item in items}))
    array = as_array(X, "X")
    if array.ndim not in (2, 3):
        hint = ": for one series, pass [X]" if array.ndim == 1 and array.size else ""
        raise ValueError(
            f"X must be (cases, time) or (cases, channels, time), but has shape {array.shape}{hint}"
        )
    _check_extent(array.shape[1:], "each case of X")
    step = max(1, _SAMPLES_PER_CHECK // array[:1].size) if len(array) else 1
    for start in range(0, len(array), step):  # in parts, since strided data is copied
        check_finite(array[start : start + step], "X", start=start)
    return Cases(array if array.ndim == 3 else array[:, np.newaxis])


def _unequal_cases(items: list[Array]) -> Cases:
    for index, item in enumerate(items):
        name = f"X[{index}]"
        if item.ndim not in (1, 2) or item.shape[:-1] != items[0].shape[:-1]:
            raise ValueError(
                f"{name} has shape {item.shape} and X[0] has {items[0].shape}: every case must be "
                "(time,) or (channels, time), with the same channels"
            )
        _check_extent(item.shape, name)
        check_finite(item, name)
    return Cases([np.atleast_2d(item) for item in items])


def _check_extent(shape: tuple[int, ...], name: str) -> None:
    if 0 in shape:
        raise ValueError(f"{name} has shape {shape}, but a series needs at least one sample")
    if shape[-1] > LONGEST:
        raise ValueError(f"{name} has {shape[-1]} steps; the limit is {LONGEST}: cut it up")
