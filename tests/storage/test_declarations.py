import copy
import pickle
import pickletools
from typing import Annotated, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tsdistill as td
from tsdistill._storage import archive, arrays_of, choice, floats, integers, values
from tsdistill._storage.archive import open_archive, write_archive

X = np.random.default_rng(0).normal(size=(6, 30))


class Part(NamedTuple):
    word: Annotated[str, choice(["yes", "no"])]
    stamps: Annotated[np.ndarray, values("mM", "pending", may_be_empty=True)]
    heights: Annotated[np.ndarray, floats("pending", may_be_empty=True)]
    names: Annotated[np.ndarray, values("U", ..., 2)]
    wait: Annotated[np.timedelta64 | None, values("m")] = None
    count: Annotated[int, integers(high=9)] = 7


class Named(td.RPFB):
    pass


@pytest.mark.parametrize("n", [0, 3])
@pytest.mark.parametrize("wait", [None, np.timedelta64(5, "ns")])
def test_empty_optional_timed_and_textual_arrays(tmp_path, n, wait):
    part = Part("no", np.arange(n).astype("M8[us]"), np.ones(n), np.array([["é", ""]]), wait)
    other = part._replace(stamps=np.zeros(5, "m8[s]"), heights=np.zeros(5), count=None)
    write_archive(tmp_path / "file", arrays_of(part) | arrays_of(other, "other_"))
    with open_archive(tmp_path / "file") as record:
        found, found_other = record.read(Part), record.read(Part, "other_")
        record.check_all_read()
    for array, expected in zip(found, part, strict=True):
        assert_array_equal(array, expected, strict=True)
    assert (len(found_other.stamps), found_other.count) == (5, 7)


def test_a_named_extent_is_the_same_everywhere(tmp_path):
    part = Part("no", np.zeros(2, "M8[s]"), np.ones(3), np.array(["a", "b"]))
    write_archive(tmp_path / "file", arrays_of(part))
    with open_archive(tmp_path / "file") as record, pytest.raises(ValueError, match="'heights'"):
        record.read(Part)


def test_the_size_limit_is_only_for_files_that_unpack_to_more_than_they_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_MOST_UNPACKED_BYTES", 1000)
    td.FilterBank(np.zeros(5000)).save(tmp_path / "large")
    assert len(td.load(tmp_path / "large")) == 5000
    with np.load(tmp_path / "large") as arrays:
        np.savez_compressed(tmp_path / "packed.npz", **arrays)
    with pytest.raises(ValueError, match="oversized"):
        td.load(tmp_path / "packed.npz")


@pytest.mark.parametrize(
    "make",
    [
        lambda: td.RPFB(4),
        lambda: td.RPFB(4).fit(X),
        lambda: td.RPFB(4, features="last").fit(X),
        lambda: td.RPFBClassifier(4).fit(X, [0, 1] * 3),
        lambda: td.RPFBRegressor(4).fit(X, X[:, 0]),
        lambda: td.RPFBDetector().fit(np.tile(X, 10)),
        lambda: td.RPFBDetector().fit(np.tile(X, 10)).stream(),
        lambda: td.FilterBank([0.5]),
        lambda: td.FilterBank([0.5]).stream(),
        lambda: td.StreamReducer(0.5),
        lambda: td.SwingingDoor(0.5),
    ],
)
def test_a_pickle_names_one_function_and_no_class(make):
    words = {str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(make(), 2))}
    assert {word for word in words if "tsdistill" in word} == {"tsdistill._storage unpickle"}


def test_pickles_and_copies_keep_parameters_and_subclasses(tmp_path):
    rpfb = Named(4, seed=np.random.default_rng(1)).fit(X)
    for twin in (pickle.loads(pickle.dumps(rpfb)), copy.deepcopy(rpfb)):
        assert type(twin) is Named
        assert twin.seed.bit_generator.state == rpfb.seed.bit_generator.state
        assert_array_equal(twin.transform(X), rpfb.transform(X))
    rpfb.save(tmp_path / "file")
    assert type(td.load(tmp_path / "file")) is td.RPFB
