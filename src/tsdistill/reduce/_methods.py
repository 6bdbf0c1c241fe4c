"""The methods that take a budget, by name: for `compare`, the command and the plots."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tsdistill._input.arguments import NanPolicy, one_of
from tsdistill._input.arrays import Array
from tsdistill.reduce.envelope import m4, minmax
from tsdistill.reduce.extrema import important_points
from tsdistill.reduce.lttb import lttb
from tsdistill.reduce.nth_point import nth_point
from tsdistill.reduce.paa import paa
from tsdistill.reduce.rdp import rdp
from tsdistill.reduce.visvalingam import visvalingam


class BudgetMethod(NamedTuple):
    """A function of ``(y, n_points=, nan_policy=)``, which gives indices or segment means."""

    function: Callable[..., Array]
    takes_x: bool = True
    gives_indices: bool = True

    def reduce(self, y: Array, n_points: int, x: Array | None, nan_policy: NanPolicy) -> Array:
        positions: dict[str, Any] = {"x": x} if self.takes_x else {}
        return self.function(y, n_points=n_points, nan_policy=nan_policy, **positions)


def _segment_means(y: Array, n_points: int, nan_policy: NanPolicy) -> Array:
    return paa(y, min(n_points, len(y)), nan_policy="raise" if nan_policy == "raise" else "omit")


METHODS = {
    "nth_point": BudgetMethod(nth_point, takes_x=False),
    "rdp": BudgetMethod(rdp),
    "important_points": BudgetMethod(important_points, takes_x=False),
    "paa": BudgetMethod(_segment_means, takes_x=False, gives_indices=False),
    "m4": BudgetMethod(m4),
    "minmax": BudgetMethod(minmax),
    "lttb": BudgetMethod(lttb),
    "visvalingam": BudgetMethod(visvalingam),
}
#: The four of Grzelak's study.
DEFAULT_METHODS = ("nth_point", "rdp", "important_points", "paa")


def methods_named(names: str | Iterable[str] | None) -> dict[str, BudgetMethod]:
    """Check a user's choice, and keep its order."""
    if names is None:
        names = DEFAULT_METHODS
    elif isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    chosen = [one_of(name, "each of methods", METHODS) for name in names]
    if not chosen:
        raise ValueError(f"methods is empty: name at least one of {', '.join(METHODS)}")
    return {name: METHODS[name] for name in chosen}
