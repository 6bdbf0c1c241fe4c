"""How much say each column of the features should have in a ridge.

The statistics of a filter suit different data. Those of a part of the series tell much where cases
are aligned in time, and are noise where they are not; and among many channels, most may be noise.
A ridge that trusts all columns alike would drown the telling ones in the rest.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array

# Columns within this many standard errors of chance count alike. Ranking those too would fit noise,
# and the held-out scores, which choose the penalty and the probabilities, could not see it.
_SIGNIFICANT = 3.0
_LEAST_OF_STATISTIC = 0.1  # in the same unit
_MOST_CHANCE = 0.9


def relevance(explained: Array, n_independent: int, n_directions: int) -> Array:
    """Return the variance that each column should have, with a mean of 1.

    `explained` is (filters, statistics): the share of each column's variance that the targets
    explain. They span `n_directions`, one fewer than the classes, over `n_independent` cases or
    groups. A column's relevance is its share beyond chance, times its statistic's mean share.
    """
    n_free = max(n_independent - 1, 1)
    chance = min(max(n_directions, 1) / n_free, _MOST_CHANCE)
    error = np.sqrt(2 * chance / n_free)
    excess = (explained - chance) / (1 - chance)
    of_statistic = np.maximum(excess.mean(axis=0), 0) + _LEAST_OF_STATISTIC * error
    product = of_statistic * np.maximum(excess, _SIGNIFICANT * error)
    return product / product.mean()
