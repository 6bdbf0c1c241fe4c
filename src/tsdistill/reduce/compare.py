"""The reducers side by side, on one budget."""

from __future__ import annotations

from typing import NamedTuple

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NAN_POLICIES, NanPolicy, one_of, whole_number
from tsdistill._input.arrays import Array, Indices, as_series
from tsdistill._input.positions import as_stamps, positions_of
from tsdistill.reduce.extrema import important_points
from tsdistill.reduce.metrics import max_diff, mean_diff, rms_diff
from tsdistill.reduce.nth_point import nth_point
from tsdistill.reduce.paa import paa, paa_inverse
from tsdistill.reduce.rdp import rdp
from tsdistill.reduce.reconstruct import reconstruct


class Reduction(NamedTuple):
    """What one method made of a series. `indices` is None for PAA, which keeps no samples."""

    n_points: int
    mean_diff: float
    rms_diff: float
    max_diff: float
    approximation: Array
    indices: Indices | None


class Comparison(dict[str, Reduction]):
    """A `Reduction` for each method's name. It shows as a table, in a notebook too."""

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


def compare(
    y: ArrayLike, n_points: int, *, x: ArrayLike | None = None, nan_policy: NanPolicy = "raise"
) -> Comparison:
    """Run `nth_point`, `rdp`, `important_points` and `paa` on one budget and measure their errors.

    Selections are joined by `reconstruct`. PAA's means are stretched in steps, and its segments
    hold equally many samples whatever `x` is.

    Parameters
    ----------
    y : array_like, shape (n,)
    n_points : int
        The budget, at least 2.
    x, nan_policy
        As in `rdp`. Errors are taken over the samples that are present.

    Returns
    -------
    Comparison
        A mapping from each method's name to a record of `n_points`, `mean_diff`, `rms_diff`,
        `max_diff`, `approximation` and `indices`.

    Examples
    --------
    >>> td.compare([0, 1, 2, 9, 4, 3, 2, 1], 4)
    method            n_points  mean_diff  rms_diff  max_diff
    nth_point                4          1     2.404     6.667
    rdp                      4       0.75     1.323         3
    important_points         3        1.5     2.062         4
    paa                      4       1.25     1.803       3.5
    """
    series = as_series(y)
    if len(series) == 0:
        raise ValueError("y is empty: pass at least one sample to compare")
    budget = whole_number(n_points, "n_points", 2)
    one_of(nan_policy, "nan_policy", NAN_POLICIES)
    positions = None if x is None else positions_of(as_stamps(x, len(series)))

    def assess(count: int, approximation: Array, indices: Indices | None) -> Reduction:
        mean, rms, worst = (
            float(metric(series, approximation, nan_policy="omit"))
            for metric in (mean_diff, rms_diff, max_diff)
        )
        return Reduction(count, mean, rms, worst, approximation, indices)

    results = Comparison()
    for name, kept in (
        ("nth_point", nth_point(series, n_points=budget, nan_policy=nan_policy)),
        ("rdp", rdp(series, n_points=budget, x=positions, nan_policy=nan_policy)),
        ("important_points", important_points(series, n_points=budget, nan_policy=nan_policy)),
    ):
        joined = reconstruct(series, kept, x=positions, nan_policy=nan_policy)
        results[name] = assess(len(kept), joined, kept)
    means = paa(series, min(budget, len(series)), nan_policy="omit")
    results["paa"] = assess(len(means), paa_inverse(means, len(series), nan_policy="omit"), None)
    return results
