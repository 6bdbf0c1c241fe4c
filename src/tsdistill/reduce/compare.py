"""The reducers side by side, on one budget."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, whole_number
from tsdistill._input.arrays import Array, Indices, as_series
from tsdistill._input.positions import own_or_given
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._methods import methods_named
from tsdistill.reduce.metrics import max_diff, mean_diff, rms_diff
from tsdistill.reduce.paa import paa_inverse
from tsdistill.reduce.reconstruct import reconstruct


class Reduction(NamedTuple):
    """What one method made of a series.

    Attributes
    ----------
    n_points : int
        The samples or means that it kept, which may be fewer than the budget.
    mean_diff, rms_diff, max_diff : float
        The errors of `approximation`.
    approximation : ndarray, shape (n,)
        The series as those points give it back.
    indices : ndarray of intp, or None
        The kept samples. None for PAA, which keeps means.

    See Also
    --------
    compare : Makes these.

    Examples
    --------
    >>> td.compare([0, 4, 0], 2)["rdp"].max_diff
    4.0
    """

    n_points: int
    mean_diff: float
    rms_diff: float
    max_diff: float
    approximation: Array
    indices: Indices | None


class Comparison(dict[str, Reduction]):
    """A dict with a `Reduction` for each method's name. It shows as a table, in a notebook too.

    See Also
    --------
    compare : Makes it.

    Examples
    --------
    >>> results = td.compare([0, 1, 2, 9, 4, 3, 2, 1], 4)
    >>> min(results, key=lambda name: results[name].max_diff)
    'rdp'
    """

    def _rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [("method", *Reduction._fields[:4])]
        for name, result in self.items():
            rows.append((name, str(result.n_points), *(f"{error:.4g}" for error in result[1:4])))
        return rows

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in rows
        )

    def _repr_html_(self) -> str:
        from html import escape

        head, *body = (
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for row, tag in zip(self._rows(), ["th", *["td"] * len(self)], strict=True)
        )
        return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"


@with_shared_parameters
def compare(
    y: ArrayLike,
    n_points: int,
    *,
    methods: Iterable[str] | None = None,
    x: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> Comparison:
    """Run several reducers on one budget, and measure their errors.

    Parameters
    ----------
    y : array_like, shape (n,)
        The series, with at least one sample that is not missing.
    n_points : int
        The budget: at least 2, or 4 for ``"m4"`` and ``"minmax"``.
    methods : list of str, optional
        Any of ``"nth_point"``, ``"rdp"``, ``"important_points"``, ``"paa"``, ``"m4"``,
        ``"minmax"``, ``"lttb"`` and ``"visvalingam"``. By default the first four.
    {x}
    {nan_policy}

    Returns
    -------
    Comparison
        A `Reduction` for each method's name, in the order of `methods`.

    See Also
    --------
    tsdistill.plot.comparison : Draws them.

    Notes
    -----
    Kept samples are joined by `reconstruct`. PAA's means are stretched in steps, and its segments
    hold equally many samples whatever `x` is. Errors are taken over the samples that are present.

    References
    ----------
    D. Grzelak, "A Small Study of Line Simplification Algorithms for Feature Selection".

    Examples
    --------
    >>> td.compare([0, 1, 2, 9, 4, 3, 2, 1], 4)
    method            n_points  mean_diff  rms_diff  max_diff
    nth_point                4          1     2.404     6.667
    rdp                      4       0.75     1.323         3
    important_points         3        1.5     2.062         4
    paa                      4       1.25     1.803       3.5
    >>> td.compare([0, 1, 2, 9, 4, 3, 2, 1], 4, methods=["m4", "lttb"])["m4"].indices
    array([0, 3, 7])
    """
    batch = Batch.of_series(as_series(y), None, nan_policy, 1)
    batch.set_x(own_or_given(y, x))
    batch.check_values()
    series, stamps = batch.y, batch.stamps
    if len(series) == 0:
        raise ValueError("y is empty: pass at least one sample to compare")
    if np.isnan(series[0]) and np.isnan(series).all():
        raise ValueError(f"all {len(series):,} values of y are missing (NaN): nothing to compare")
    budget, chosen = whole_number(n_points, "n_points", 2), methods_named(methods)

    results = Comparison()
    for name, method in chosen.items():
        reduced = method.reduce(series, budget, stamps, nan_policy)
        if method.gives_indices:
            approximation = reconstruct(series, reduced, x=stamps, nan_policy=nan_policy)
        else:
            approximation = paa_inverse(reduced, len(series), nan_policy="omit")
        mean, rms, worst = (
            float(metric(series, approximation, nan_policy="omit"))
            for metric in (mean_diff, rms_diff, max_diff)
        )
        indices = reduced if method.gives_indices else None
        results[name] = Reduction(len(reduced), mean, rms, worst, approximation, indices)
    return results
