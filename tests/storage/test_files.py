import io
import os
import zipfile

import numpy as np
import pytest

import tsdistill as td

X = np.random.default_rng(0).normal(size=(12, 2, 120)).cumsum(axis=-1)


def version_1(**changes):
    """A classifier written from docs/model-format.md alone. Later versions must still read it."""
    arrays = {
        "format": "tsdistill",
        "version": 1,
        "kind": "RPFBClassifier",
        "features": "pooled",
        "poles": [0.5 + 0j],
        "stride": 1,
        "centres": [10.0],
        "spreads": [2.0],
        "mixes": [[1.0]],
        "lags": [1],
        "transforms": [0],
        "backward": [False],
        "sources": [0],
        "tilts": [0.5],
        "reaches": [1.0],
        "thresholds": [[0.3, -0.1, 0.9]],
        "windows": [[0.5, 1.0]],
        "classes": ["calm", "spike"],
        "lower": np.zeros(8),
        "upper": np.full(8, 0.6),
        "weights": np.r_[np.zeros((7, 2)), [[-4, 4]]],
        "intercepts": [1.0, -1.0],
    }
    return {key: value for key, value in {**arrays, **changes}.items() if value is not None}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_a_version_1_file_built_by_hand(path, write):
    write(path, **version_1())
    model = td.load(path)
    # The source is 1 0 0 0, so that band = 1 0 -1/4 -1/4, low = 0 1 1 3/4, wave = 1 1/2 1/4 1/8.
    counts = np.array([2, 2, 2, 1, 1, 2, 1])
    expected = [*np.sqrt(counts / 4), 1 / (1 + 1)]
    np.testing.assert_allclose(model.rpfb_.transform([[12, 10, 10, 10]])[0], expected, rtol=1e-6)
    series = [[12, 10, 10, 10], [10, 10, 10, 10], [99, 10, 10, 10]]
    np.testing.assert_allclose(model.decision_function(series), [1, -1, 1.4])
    assert model.predict(series).tolist() == ["spike", "calm", "spike"]


def test_a_version_1_file_of_sequence_features(path):
    header = {"format": "tsdistill", "version": 1, "kind": "RPFB", "features": "sequence"}
    np.savez(path, **header, poles=np.array([0.5, 0.5j], ">c16"), n_channels=1, length=3)
    assert td.load(path).transform([[4, 0, 0]]).tolist() == [[4, 2, 1, 4, 0, -1]]


@pytest.mark.parametrize("kind", ["pooled", "sequence", "last"])
def test_filters_survive_a_round_trip(tmp_path, kind):
    rpfb = td.RPFB(40, features=kind, seed=0).fit(X).select([5, 1, 30])
    rpfb.save(tmp_path / "no suffix")
    assert os.listdir(tmp_path) == ["no suffix"]
    assert np.array_equal(td.load(str(tmp_path / "no suffix")).transform(X), rpfb.transform(X))


@pytest.mark.parametrize("names", [("é", "b"), (b"a", b"b"), (3, -1), (True, False)])
@pytest.mark.parametrize("factor", [1e-200, 1, 1e200])
def test_a_classifier_survives_a_round_trip(path, names, factor):
    data = X * factor
    model = td.RPFBClassifier(40, keep=0.5, seed=0).fit(data, np.array(names * 6, object))
    model.save(path)
    loaded = td.load(path)
    assert np.array_equal(loaded.decision_function(data), model.decision_function(data))
    assert loaded.predict(data).tolist() == model.predict(data).tolist()


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_save_leaves_the_old_file_whole(path, monkeypatch, step):
    def fail(*arguments):
        raise OSError("disk full")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(OSError, match="disk full"):
        td.RPFB(4).fit(X).save(path)
    with pytest.raises(ValueError, match="not fitted"):
        td.RPFBClassifier().save(path)
    assert path.read_bytes() == b"old"
    assert os.listdir(path.parent) == [path.name]


def test_bad_paths_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.npz"):
        td.RPFB(4).fit(X).save(tmp_path / "absent" / "model.npz")
    with pytest.raises(ValueError, match="not a regular file"):
        td.RPFB(4).fit(X).save(tmp_path)
    with pytest.raises(FileNotFoundError):
        td.load(tmp_path / "absent")


@pytest.mark.skipif(os.name != "posix", reason="links and modes are POSIX's")
def test_saving_keeps_links_and_permissions(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    td.RPFB(4).fit(X).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert td.load(path).n_filters == 4


def test_a_cut_or_damaged_file_is_refused_or_harmless(path):
    rpfb = td.RPFB(4, seed=0).fit(X)
    rpfb.save(path)
    whole, expected = path.read_bytes(), rpfb.transform(X[:1])
    for size in range(0, len(whole), 97):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cut short"):
            td.load(path)
    for place in range(0, len(whole), 23):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            loaded = td.load(path)
        except ValueError:
            continue
        assert np.array_equal(loaded.transform(X[:1]), expected)  # a date or the like was hit


def test_foreign_files(path):
    for write in (np.save, np.savez, np.savetxt):
        with open(path, "wb") as file:
            write(file, np.ones(3))
        with pytest.raises(ValueError, match="not a tsdistill model"):
            td.load(path)


def test_a_newer_format(path):
    np.savez(path, format="tsdistill", version=4)
    with pytest.raises(ValueError, match=r"newer format version 4.*upgrade"):
        td.load(path)


def test_an_oversized_claim_is_refused_before_any_allocation(path):
    np.savez(path, **version_1(poles=None))
    header = io.BytesIO()
    claim = {"descr": "<c16", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(path, "a") as file:
        file.writestr("poles.npy", header.getvalue())
    with pytest.raises(ValueError, match="is oversized"):
        td.load(path)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("version", 0),
        ("features", "other"),
        ("poles", [1 + 0j]),
        ("poles", [complex(np.nan)]),
        ("poles", np.array([0.5j], object)),
        ("stride", 3),
        ("spreads", [0.0]),
        ("mixes", [[1.0, 1.0]]),
        ("lags", [9]),
        ("transforms", [99]),
        ("sources", [1]),
        ("sources", [-1]),
        ("sources", [0.0]),
        ("reaches", [0.0]),
        ("thresholds", [[0, 0, np.nan]]),
        ("windows", [[0.5, 1e30]]),
        ("windows", [[0.9, 0.1]]),
        ("classes", ["same", "same"]),
        ("lower", np.ones(8)),
        ("weights", np.zeros((9, 2))),
        ("intercepts", None),
        ("surplus", [1]),
    ],
)
def test_an_inconsistent_file_names_its_array(path, key, value):
    np.savez(path, **version_1(**{key: value}))
    with pytest.raises(ValueError, match=f"is an inconsistent model file.*{key}"):
        td.load(path)
