"""What earlier releases stored opens whole, and gives the results that it gave."""

import base64
import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td

STORED = {n: json.loads(Path(__file__).with_name(f"version_{n}.json").read_text()) for n in (1, 2)}
X = np.array(STORED[1]["X"])
Y = X[0].ravel()
SECONDS = np.cumsum(1 + np.arange(48) % 3)
GAPPY = np.where(np.arange(48) % 7 == 1, np.nan, Y).astype(np.float32)
IS_NUMPY_1 = np.__version__.startswith("1.")

since_version_2 = pytest.mark.parametrize("stored", [2], indirect=True)


@pytest.fixture(params=STORED)
def stored(request):
    return STORED[request.param]


def unpickled(entry):
    # NumPy 1 cannot open the arrays of NumPy 2 in protocol 5, which the second pickle uses.
    texts = entry["pickles"][:1] if IS_NUMPY_1 else entry["pickles"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # scikit-learn and NumPy warn of their own old pickles
        return [pickle.loads(base64.b64decode(text)) for text in texts]


@pytest.fixture
def opened(stored, tmp_path):
    """Every way to open an entry: as it is, and after storing it again in today's format."""

    def open_all(name):
        path, models = tmp_path / "model", unpickled(stored[name])
        if "file" in stored[name]:
            path.write_bytes(base64.b64decode(stored[name]["file"]))
            models.append(td.load(path))
        for model in models[:]:
            models.append(pickle.loads(pickle.dumps(model)))
            if hasattr(model, "save"):
                model.save(path)
                models.append(td.load(path))
        return models

    return open_all


def test_a_classifier(stored, opened):
    entry = stored["classifier"]
    for model in opened("classifier"):
        assert_allclose(model.decision_function(X[:, ::-1]), entry["decision_function"], 1e-9)
        assert model.predict(X[:, ::-1]).tolist() == entry["predict"]
        assert model.rpfb_.n_filters == 4
        assert repr(model).startswith("RPFBClassifier(")


@pytest.mark.parametrize("name", ["classifier", "unfitted classifier"])
def test_a_pickled_classifier_keeps_its_parameters_and_can_be_fitted(stored, name):
    for model in unpickled(stored[name]):
        assert (model.n_filters, model.keep, model.seed) == (8, 4, 1)
        assert model.fit(X, [0, 1] * 3).predict(X).shape == (6,)


@since_version_2
def test_probabilities(stored, opened):
    for model in opened("probabilities"):
        assert_allclose(model.predict_proba(X[..., ::-1]), stored["probabilities"]["predict_proba"])


@since_version_2
def test_a_regressor(stored, opened):
    for model in opened("regressor"):
        assert_allclose(model.predict(X[..., ::-1]), stored["regressor"]["predict"], 1e-9)
    for model in unpickled(stored["regressor"]) + unpickled(stored["unfitted regressor"]):
        assert model.get_params() == td.RPFBRegressor(8, keep=4, seed=1).get_params()
        assert model.fit(X, Y[:6]).predict(X).shape == (6,)


@pytest.mark.parametrize("features", ["pooled", "sequence", "last"])
def test_each_kind_of_rpfb(stored, opened, features):
    for rpfb in opened(features):
        assert rpfb.features == features
        assert_array_equal(rpfb.transform(X[:2]), stored[features]["transform"])
        assert rpfb.fit(X[:3]).n_channels == 2


def test_an_unfitted_rpfb(stored):
    expected = td.RPFB(3, features="last", seed=1).fit_transform(X)
    for rpfb in unpickled(stored["unfitted RPFB"]):
        assert_array_equal(rpfb.fit_transform(X), expected)


def test_a_bank_and_its_stream(stored, opened):
    for bank in opened("bank"):
        assert_array_equal(bank.filter(Y[:5]), stored["bank"]["filter"])
    for stream in opened("stream"):
        assert_array_equal(stream.update(X[0, :, 20:]).view(float), stored["stream"]["rest"])


@pytest.mark.parametrize(
    ("name", "y", "x"),
    [
        ("door", Y, None),
        ("door with times", Y, np.datetime64("2024-05-01T00:00:00") + SECONDS.astype("m8[s]")),
        ("door with floats", Y, SECONDS / 4),
        ("door with gaps", GAPPY, None),
    ],
)
def test_a_swinging_door_in_mid_stream(stored, opened, name, y, x):
    if IS_NUMPY_1 and name == "door with times":
        pytest.skip("NumPy 1 cannot save the times that NumPy 2 pickled")
    for door in opened(name):
        parts = door.update(y[23:], None if x is None else x[23:]), door.flush()
        stamps, values = map(np.concatenate, zip(*parts, strict=True))
        assert stamps.dtype == (np.intp if x is None else x.dtype)
        assert values.dtype == y.dtype
        assert_array_equal([stamps.astype(float), values], stored[name]["rest"])


@since_version_2
@pytest.mark.parametrize(("name", "y"), [("swinging_door set", Y), ("deadband set", GAPPY)])
def test_many_streams_in_mid_stream(stored, opened, name, y):
    for streams in opened(name):
        parts = streams.update(np.arange(23, 48) % 3, y[23:], SECONDS[23:]), streams.flush()
        assert_array_equal([*map(np.concatenate, zip(*parts, strict=True))], stored[name]["rest"])


def test_a_swinging_door_before_its_first_chunk(opened):
    for door in opened("new door"):
        kept = np.concatenate([door.update(Y)[0], door.flush()[0]])
        assert_array_equal(kept, td.swinging_door(Y, 0.75))


@pytest.mark.parametrize("name", ["pipeline of reducers", "pipeline of filters"])
def test_a_scikit_learn_pipeline(stored, name):
    pipelines = pytest.importorskip("sklearn.pipeline")
    clone = pytest.importorskip("sklearn.base").clone
    for old in unpickled(stored[name]):
        pipeline = pipelines.Pipeline(old.steps)  # scikit-learn does not promise to open its own
        expected = np.array(stored[name]["transform"])
        for model in (pipeline, pickle.loads(pickle.dumps(pipeline))):
            assert_allclose(model.transform(X[:2]), expected, 1e-6)
        assert pipeline[-1].get_feature_names_out().shape == expected.shape[1:]
        assert clone(pipeline).fit_transform(X, [0, 1] * 3).shape[0] == 6
