"""The rules that all selectors share."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline

# A tolerance is in units of the series' own magnitude.
CALLS = {
    "nth_point step": ("nth_point", {"step": 3}),
    "nth_point budget": ("nth_point", {"n_points": 7}),
    "rdp": ("rdp", {"epsilon": 1}),
    "rdp budget": ("rdp", {"n_points": 9}),
    "extrema delta": ("important_points", {"delta": 1}),
    "extrema ratio": ("important_points", {"ratio": 1.5}),
    "extrema budget": ("important_points", {"n_points": 8}),
    "extrema window": ("important_points", {"delta": 1, "window": 5}),
    "swinging_door": ("swinging_door", {"epsilon": 1}),
    "deadband": ("deadband", {"epsilon": 1}),
    "m4": ("m4", {"n_points": 12}),
    "minmax": ("minmax", {"n_points": 10}),
    "lttb": ("lttb", {"n_points": 9}),
    "visvalingam": ("visvalingam", {"area": 1}),
    "visvalingam budget": ("visvalingam", {"n_points": 9}),
}


def bind(call, module=td, unit=1.0):
    name, options = CALLS[call]
    scaled = {key: options[key] * unit for key in options.keys() & {"epsilon", "delta", "area"}}
    return partial(getattr(module, name), **{**options, **scaled})


pytestmark = pytest.mark.parametrize("call", CALLS)


def test_every_length_and_shape_equals_the_baseline(call, at_all_levels):
    cases = []
    for n in awkward.LENGTHS:
        for name, y in awkward.shapes(n):
            if n < 600 or name in ("walk", "plateaus"):
                cases.append((f"{name} {n}", y, {"tiny": 1e-200, "huge": 1e200}.get(name, 1.0)))
    results = at_all_levels(lambda: [bind(call, td, unit)(y) for _, y, unit in cases])
    for (name, y, unit), *found in zip(cases, *results, strict=True):
        expected = bind(call, baseline)(y / unit)
        for kept in found:
            assert kept.dtype == np.intp
            assert kept.tolist() == expected.tolist(), name


@pytest.mark.parametrize("n", [0, 1, 45, 700])
def test_every_form_equals_its_float64_copy(call, n, each_level):
    for name, held, clean in awkward.forms(n):
        assert bind(call)(held).tolist() == bind(call)(clean).tolist(), name
        assert np.array_equal(np.array(held, dtype=float), clean)


def test_up_to_two_samples_come_back_whole(call):
    for n in range(3):
        assert bind(call)(np.ones(n)).tolist() == list(range(n))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -np.nan, 1e305])
def test_a_bad_value_is_named_wherever_it_is(call, bad, each_level):
    for n in (1, 3, 33, 70, 1100):
        for index in {0, 1 % n, n // 2, 31 % n, 32 % n, 511 % n, 512 % n, n - 1}:
            for y in (np.zeros(n), signals.walk(n)):
                y[index] = bad
                with pytest.raises(ValueError, match=f"y has .* at index {index}[:,]"):
                    bind(call)(y)


@pytest.mark.parametrize("policy", ["omit", "split"])
def test_infinity_always_raises(call, policy):
    with pytest.raises(ValueError, match=r"infinite .* index 2"):
        bind(call)([np.nan, 0, np.inf, 1], nan_policy=policy)


def test_every_kind_of_gap(call):
    y, select = signals.walk(60), bind(call)
    gaps = [0, 1, 20, 21, 22, 40, 59]
    runs = [start + select(y[start:stop]) for start, stop in ((2, 20), (23, 40), (41, 59))]
    present = np.setdiff1d(np.arange(60), gaps)
    knows_x = CALLS[call][0] not in ("nth_point", "important_points")
    omitted = present[select(y[present], **({"x": present} if knows_x else {}))]
    for name, held in awkward.with_gaps(y, gaps):
        split = select(held, nan_policy="split")
        if "n_points" in CALLS[call][1]:
            assert {2, 19, 20, 23, 58} <= set(split), name  # the ends, and the widest gap
            assert len(split) <= CALLS[call][1]["n_points"]
        else:
            assert_array_equal(split, np.sort(np.concatenate([[0, 20, 40, 59], *runs])), name)
        assert_array_equal(select(held, nan_policy="omit"), omitted, name)
        with pytest.raises(ValueError, match=r"index 0.*nan_policy"):
            select(held)


def test_nothing_but_gaps(call):
    assert bind(call)([np.nan] * 3, nan_policy="omit").tolist() == []
    assert bind(call)([np.nan] * 3, nan_policy="split").tolist() == [0]


@pytest.mark.parametrize("policy", ["raise", "omit", "split"])
@pytest.mark.parametrize("workers", [1, 2, -1])
def test_batch_equals_loop(call, policy, workers):
    rng = np.random.default_rng(0)
    lengths = rng.choice([0, 1, 2, 3, 40, 250, 9000], 250)
    offsets = np.r_[0, lengths.cumsum()]
    y = signals.walk(offsets[-1])
    y[offsets[10] : offsets[30]] *= 1e100
    if policy != "raise":
        y[rng.random(len(y)) < 0.05] = np.nan
    select = partial(bind(call), nan_policy=policy)
    parts = [
        start + select(y[start : start + n]) for start, n in zip(offsets, lengths, strict=False)
    ]
    assert_array_equal(select(y, offsets=offsets, workers=workers), np.concatenate(parts))


@pytest.mark.parametrize(
    "offsets",
    [
        [],
        [3, 10],
        [0, 9],
        [0, 11],
        [-1, 10],
        [0, 7, 3, 10],
        [[0, 10]],
        [0.0, 10.0],
        [0, 2**63],
        "ab",
        3,
    ],
)
def test_bad_offsets(call, offsets):
    with pytest.raises((ValueError, TypeError), match="offsets"):
        bind(call)(np.zeros(10), offsets=offsets)


def test_two_dimensions_point_the_way(call):
    with pytest.raises(ValueError, match=r"\(5, 2\).*rdp_polyline.*offsets"):
        bind(call)(np.zeros((5, 2)))


@pytest.mark.parametrize(
    "y",
    [[1j, 2], ["1", "2"], np.array(["1", 2], object), np.zeros(2, "M8[s]"), {1: 2}, iter([1])],
    ids=lambda y: type(y).__name__,
)
def test_what_is_no_real_number_is_a_type_error(call, y):
    with pytest.raises(TypeError, match="y must hold real numbers"):
        bind(call)(y)
