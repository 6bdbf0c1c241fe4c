"""D-RPFB's entropy score of each filter, with all the filters' ridges solved at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.weights import draw_by_class
from tsdistill.baseline.filters import transform
from tsdistill.rpfb._training import pooled_filters


def score_filters(rpfb: Any, X: Array, y: Any, *, seed: int) -> Array:
    """The twin of `score_filters` for pooled features. It draws the same cases and splits."""
    rng, codes = np.random.default_rng(seed), np.unique(y, return_inverse=True)[1]
    n_filters, n_classes, per_class = rpfb.n_filters, codes.max() + 1, np.bincount(codes).min()
    drawn = draw_by_class(codes, np.full(n_classes, per_class), rng)
    features = transform(rpfb, X[drawn]).reshape(len(drawn), n_filters, -1)

    rows = np.tile(np.arange(len(drawn)).reshape(n_classes, per_class), (n_filters, 1, 1))
    rows[np.argsort(pooled_filters(rpfb).sources, kind="stable")] = rng.permuted(rows, axis=2)
    each_filter = np.arange(n_filters)[:, None]
    fitted, held = (half.reshape(n_filters, -1) for half in np.array_split(rows, 2, axis=2))

    A, B, one_hot = features[fitted, each_filter], features[held, each_filter], np.eye(n_classes)
    centres, spreads = A.mean(axis=1, keepdims=True), A.std(axis=1, keepdims=True) + 1e-9
    A, B = (A - centres) / spreads, (B - centres) / spreads
    gram = A.swapaxes(1, 2) @ A + np.eye(A.shape[2])
    weights = np.linalg.solve(gram, A.swapaxes(1, 2) @ one_hot[fitted // per_class])
    predicted = one_hot[(B @ weights).argmax(axis=2)]

    confusion = predicted.swapaxes(1, 2) @ one_hot[held // per_class]  # (filters, predicted, true)
    shares = confusion / np.maximum(confusion.sum(axis=2, keepdims=True), 1)
    entropies = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=2) / np.log(n_classes)
    recalls = np.einsum("fcc->fc", confusion) / (per_class // 2)
    return ((1 - entropies) * recalls).mean(axis=1)
