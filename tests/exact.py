"""Error bounds checked in exact arithmetic, and the hostile series to check them on."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

FILLS = (9.96921e36, -9.96921e36, 3.4028235e38, 1e20, -1e30, 1e99, 1e300, -1e300, -9999.0)

#: What docs/guarantees.md leaves to rounding, as a share of the tolerance or of the sample.
ROUNDING = Fraction(1, 2**26)


def as_fractions(values):
    """(rows, columns) of fractions, with None for what is missing."""
    rows = np.asarray(values, object).reshape(len(values), -1).tolist()
    return [[Fraction(item) if item == item else None for item in row] for row in rows]


def squared_errors(points, kept, x=None, distance="vertical"):
    """Yield (index, squared distance) for each point between the kept ones that are present.

    "vertical" measures to where the chord is at the point's x, or if the chord has no width, at
    its position. With several columns that is a track's distance.
    """
    rows = as_fractions(points)
    times = range(len(rows)) if x is None else [time for (time,) in as_fractions(x)]
    for first, last in pairwise(int(index) for index in kept if None not in rows[index]):
        step = [b - a for a, b in zip(rows[first], rows[last], strict=True)]
        length_squared = sum(part**2 for part in step)
        clock = times if times[last] > times[first] else range(len(rows))
        for index in range(first + 1, last):
            if None in rows[index]:
                continue
            move = [b - a for a, b in zip(rows[first], rows[index], strict=True)]
            if distance == "vertical":
                share = Fraction(clock[index] - clock[first]) / (clock[last] - clock[first])
            else:
                share = sum(a * b for a, b in zip(move, step, strict=True)) / (length_squared or 1)
                share = min(max(share, 0), 1) if distance == "segment" else share
            yield index, sum((a - share * b) ** 2 for a, b in zip(move, step, strict=True))


def assert_within(points, kept, epsilon, x=None, distance="vertical", rounding=ROUNDING):
    """No dropped point of one series or path lies beyond `epsilon`, but for `rounding`.

    Integers get no allowance for their magnitude, since they are to be read exactly.
    """
    rows, is_float = as_fractions(points), np.asarray(points).dtype.kind == "f"
    present = [index for index, row in enumerate(rows) if None not in row]
    assert set(present[:1] + present[-1:]) <= set(np.asarray(kept).tolist()), "an end is dropped"
    for index, squared in squared_errors(points, kept, x, distance):
        magnitude = max(map(abs, rows[index])) if is_float else 0
        allowed = Fraction(epsilon) + rounding * max(Fraction(epsilon), magnitude)
        assert squared <= allowed**2, f"sample {index} is beyond {epsilon}; kept {kept}"


def hostile(seed, n_columns=1):
    """Draw (values of (n, n_columns), x or None, epsilon).

    Walks and plateaus are mixed with runs of fill values, gaps and repeated stamps, or are 64-bit
    integers far from zero. Most are short; every eighth is long enough for every search.
    """
    rng = np.random.default_rng([seed, n_columns])
    n = int(rng.integers(300, 700) if seed % 8 == 0 else rng.integers(3, 14))
    moves = rng.integers(-30, 31, (n, n_columns)) * (rng.random((n, 1)) < rng.choice([0.3, 1]))
    values, epsilon = moves.cumsum(0), float(rng.choice([0, 0.5, 7, 40]))
    steps = rng.choice([[1, 1, 1], [0, 0, 1], [0, 1, 3], [0, 0, 0]])
    x = rng.choice(steps, n).cumsum() * rng.choice([1, 0.1]) if rng.random() < 0.8 else None
    if rng.random() < 0.15:
        return values + rng.choice([2**60, -(2**62), 2**53], n_columns), x, epsilon
    values, fill = values * rng.choice([1, 0.1]), rng.choice(FILLS)
    for start in (0, n - 1, rng.integers(n)):
        if rng.random() < 0.6:
            columns = rng.random(n_columns) < 0.8
            stop = start + rng.choice([1, 1, 2, n // 2])
            values[start:stop, columns] = rng.choice([fill, -fill, rng.choice(FILLS)])
    if rng.random() < 0.3:
        values[rng.random(values.shape) < 0.15] = np.nan
    return values, x, epsilon
