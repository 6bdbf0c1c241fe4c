"""Grzelak's table for normal series of 40 samples."""

import numpy as np
from numpy.testing import assert_allclose

import tsdistill as td


def test_the_generalised_assessment():
    errors = []
    for y in np.random.default_rng(0).normal(size=(2000, 40)):
        extrema = td.important_points(y, 1.2, window=6, absolute_ratio=True)
        simplified = td.rdp(y, n_points=len(extrema), distance="perpendicular")
        lines = [td.reconstruct(y, kept) for kept in (extrema, simplified)]
        lines.append(td.paa_inverse(td.paa(y, 6), len(y)))
        errors.append([[td.mean_diff(y, line), td.rms_diff(y, line)] for line in lines])
    means = np.mean(errors, axis=0)
    assert_allclose(means[:2], [[1.10, 1.50], [0.71, 0.95]], atol=0.06)  # the study's
    assert_allclose(means, [[1.10, 1.49], [0.67, 0.93], [0.74, 0.92]], atol=0.006)  # the manual's
