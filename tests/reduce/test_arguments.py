"""Each bad argument is refused in words that name it."""

import numpy as np
import pytest

import tsdistill as td

Y = np.arange(10.0)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: td.rdp(Y), ValueError, "epsilon.*n_points"),
        (lambda: td.rdp(Y, np.nan), ValueError, "epsilon.*nan"),
        (lambda: td.rdp(Y, -1), ValueError, "epsilon.*-1"),
        (lambda: td.rdp(Y, "1"), TypeError, "epsilon.*'1'"),
        (lambda: td.rdp(Y, Y), ValueError, r"epsilon has shape \(10,\)"),
        (lambda: td.rdp(Y, n_points=1), ValueError, "n_points must be at least 2, not 1"),
        (lambda: td.rdp(Y, n_points=2.5), TypeError, "n_points.*2.5"),
        (lambda: td.rdp(Y, n_points=Y), TypeError, "n_points must be an integer"),
        (lambda: td.rdp(Y, 1, distance="euclid"), ValueError, "distance.*'segment'.*'euclid'"),
        (lambda: td.rdp(Y, 1, nan_policy="skip"), ValueError, "nan_policy.*'omit'.*'skip'"),
        (lambda: td.rdp(Y, 1, workers=0), ValueError, "workers.*0"),
        (lambda: td.rdp([], 1, offsets=[0], workers=-2), ValueError, "workers.*-2"),
        (lambda: td.rdp([[1], [1, 2]], 1), ValueError, "y is not a rectangular"),
        (lambda: td.rdp(3.0, 1), ValueError, "one-dimensional"),
        (lambda: td.rdp([10**400], 1), ValueError, "y has a value beyond"),
        (lambda: td.rdp_polyline(Y, 1), ValueError, "points.*use rdp"),
        (lambda: td.rdp_polyline([[0, 0]], 1, distance="vertical"), ValueError, "distance"),
        (lambda: td.nth_point(Y), ValueError, "step, n_points; got none"),
        (lambda: td.nth_point(Y, 0), ValueError, "step.*0"),
        (lambda: td.nth_point(Y, True), TypeError, "step.*True"),
        (lambda: td.important_points(Y, 2, delta=1), ValueError, "got ratio and delta"),
        (lambda: td.important_points(Y, 0.5), ValueError, "ratio.*0.5"),
        (lambda: td.important_points(Y, delta=-1), ValueError, "delta.*-1"),
        (lambda: td.important_points(Y, 2, window=1), ValueError, "window.*1"),
        (lambda: td.important_points(Y, n_points=3, window=3), ValueError, "n_points.*window"),
        (lambda: td.important_points(Y, 2, absolute_ratio=True), ValueError, "needs.*window"),
        (lambda: td.important_points(Y, 2, kind="peak"), ValueError, "kind.*'peak'"),
        (lambda: td.swinging_door(Y, -1), ValueError, "epsilon"),
        (lambda: td.SwingingDoor(np.nan), ValueError, "epsilon"),
        (lambda: td.paa([1, 2, 3], 5), ValueError, "n_segments is 5, but y has 3"),
        (lambda: td.paa([], level=1), ValueError, "at least one sample"),
        (lambda: td.paa(Y, 2, level=1), ValueError, "got n_segments and level"),
        (lambda: td.paa(Y, 0), ValueError, "n_segments.*0"),
        (lambda: td.paa(Y, level=-1), ValueError, "level.*-1"),
        (lambda: td.paa(Y, 2, axis=1), ValueError, "axis is 1"),
        (lambda: td.paa(Y, 2, nan_policy="split"), ValueError, "nan_policy"),
        (lambda: td.paa([1e308] * 4, 1), ValueError, "rescale"),
        (lambda: td.paa_inverse(Y, 5), ValueError, "length must be at least 10"),
        (lambda: td.paa_inverse([], 5), ValueError, "means"),
        (lambda: td.mean_diff(Y, Y[:5]), ValueError, "shape.*reconstruct"),
        (lambda: td.max_diff([], []), ValueError, "at least one sample"),
        (lambda: td.compare([], 5), ValueError, "y is empty"),
    ],
)
def test_refused(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_numpy_scalars_and_huge_counts_pass():
    assert td.rdp(Y, np.float32(1), n_points=np.uint8(5)).tolist() == [0, 9]
    assert td.rdp(Y, np.array(1)).tolist() == [0, 9]
    assert td.nth_point(Y, 10**30).tolist() == [0, 9]
    assert len(td.rdp(Y, n_points=10**30)) == len(td.nth_point(Y, n_points=10**30)) == 10
    assert td.important_points(Y, 2, window=10**30).tolist() == [0, 9]
    assert td.important_points(Y, n_points=10**30).tolist() == [0, 9]
