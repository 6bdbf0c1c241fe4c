"""Gram matrices and Cholesky factors, a panel at a time.

NumPy's own factorisations work in float64 whatever they are given, and Ctrl-C cannot stop them.
These do nearly all their work in short matrix products, in the dtype of their input.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tsdistill._input.arrays import Array

_MOST_PRODUCTS = 1 << 34  # in one call of BLAS, during which Ctrl-C must wait
_VALUES_PER_BLOCK = 1 << 18
_GRAM_PANEL = 1024
_FACTOR_PANEL = 128
_LARGEST_DIRECT_FACTOR = 48


@contextmanager
def quiet_blas() -> Iterator[None]:
    """On ARM, BLAS may raise floating-point flags in lanes that it discards, and NumPy warns."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        yield


def panels(size: int, width: int) -> list[slice]:
    """Cut ``range(size)`` into slices of `width`, and a shorter last one."""
    return [slice(start, min(start + width, size)) for start in range(0, size, width)]


def row_blocks(matrix: Array) -> list[slice]:
    """Cut a (cases, outputs) matrix so that temporaries stay small with many outputs."""
    return panels(len(matrix), max(256, _VALUES_PER_BLOCK // matrix.shape[1]))


def product(left: Array, right: Array) -> Array:
    """``left @ right`` in the dtype of `right`, in calls short enough for Ctrl-C."""
    left = left.astype(right.dtype, copy=False)
    result = np.empty((len(left), right.shape[1]), right.dtype)
    for rows in panels(len(left), max(1, _MOST_PRODUCTS // max(right.size, 1))):
        np.matmul(left[rows], right, out=result[rows])
    return result


def gram_panels(size: int, length: int) -> list[slice]:
    """Cut the rows of the Gram matrix of `size` vectors, each of at most `length` values."""
    return panels(size, max(1, min(_GRAM_PANEL, _MOST_PRODUCTS // (size * length))))


def add_gram_panel(panel: Array, vectors: Array, rows: slice) -> None:
    """Add the products of ``vectors[rows]`` with the vectors up to their last."""
    panel[:, : rows.start] += vectors[rows] @ vectors[: rows.start].T
    panel[:, rows] += vectors[rows] @ vectors[rows].T


class Cholesky:
    """The lower triangular L with ``L @ L.T = matrix + diag(penalties)``.

    Only the lower triangle of `matrix` is read. A sum that is not positive definite raises
    `numpy.linalg.LinAlgError`.
    """

    def __init__(self, matrix: Array, penalties: Array | float) -> None:
        self._panels = panels(len(matrix), _FACTOR_PANEL)
        # Each square on the diagonal holds its own inverse, so that solving is all products.
        self._factor = factor = np.empty(matrix.shape, matrix.dtype)
        diagonal = np.broadcast_to(penalties, len(matrix))
        for panel in self._panels:
            start, stop = panel.start, panel.stop
            rest = matrix[start:, panel] - factor[start:, :start] @ factor[panel, :start].T
            square = rest[: stop - start] + np.diag(diagonal[panel])
            factor[panel, panel] = _inverse_factor(square)
            factor[stop:, panel] = rest[stop - start :] @ factor[panel, panel].T

    def whiten(self, columns: Array) -> Array:
        """``inv(L) @ columns``."""
        factor, result = self._factor, columns.astype(self._factor.dtype)
        for panel in self._panels:
            result[panel] -= factor[panel, : panel.start] @ result[: panel.start]
            result[panel] = factor[panel, panel] @ result[panel]
        return result

    def solve(self, columns: Array) -> Array:
        """``inv(L @ L.T) @ columns``, as float64."""
        factor, result = self._factor, self.whiten(columns)
        for panel in reversed(self._panels):
            result[panel] = factor[panel, panel].T @ result[panel]
            result[: panel.start] -= factor[panel, : panel.start].T @ result[panel]
        return result.astype(np.float64, copy=False)

    def inverse_from(self, first: int) -> Array:
        """``inv(L)[first:, first:]``, which needs no earlier row or column of L."""
        skipped = first - first % _FACTOR_PANEL
        factor = self._factor[skipped:, skipped:]
        inverse = np.zeros(factor.shape, factor.dtype)
        own_panels = panels(len(factor), _FACTOR_PANEL)
        for count, panel in enumerate(own_panels):
            inverse[panel, panel] = factor[panel, panel]
            for earlier in own_panels[:count]:  # block by block, to skip the zeros above
                between = slice(earlier.start, panel.start)
                below = factor[panel, between] @ inverse[between, earlier]
                inverse[panel, earlier] = -factor[panel, panel] @ below
        return inverse[first - skipped :, first - skipped :]


def _inverse_factor(square: Array) -> Array:
    """The inverse of a small matrix's Cholesky factor, by halves: NumPy inverts slowly."""
    if len(square) <= _LARGEST_DIRECT_FACTOR:
        return np.linalg.inv(np.linalg.cholesky(square))
    half, inverse = len(square) // 2, np.zeros(square.shape)
    inverse[:half, :half] = top = _inverse_factor(square[:half, :half])
    below = square[half:, :half] @ top.T
    inverse[half:, half:] = bottom = _inverse_factor(square[half:, half:] - below @ below.T)
    inverse[half:, :half] = -bottom @ (below @ top)
    return inverse
