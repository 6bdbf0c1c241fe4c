"""Fitting, predicting and storing. features.py times whole data sets beside MiniRocket."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tsdistill as td
from accuracy import read_ucr
from harness import Calls, case
from inputs import machine_signal, recorded


def labelled_cases(size, length=250):
    X = machine_signal(size).reshape(-1, 1, length)
    return X, np.arange(len(X)) % 4


def classifier(**arguments):
    return td.RPFBClassifier(seed=0, **arguments).fit(*labelled_cases(10**5))


def warm_minirocket(kind, X, y):
    """Numba compiles on the first call."""
    rows = np.linspace(0, len(X) - 1, 20).astype(int)
    model = kind(random_state=0)
    model.fit(X[rows], y[rows]).predict(X[rows])
    return model


def fit_beside_minirocket(X, y):
    from aeon.classification.convolution_based import MiniRocketClassifier

    peer = warm_minirocket(MiniRocketClassifier, X, y)
    return Calls(
        partial(td.RPFBClassifier(seed=0).fit, X, y), peers={"MiniRocket": partial(peer.fit, X, y)}
    )


@case(against=["MiniRocket"], target=10, rounds=1, name=["FordA"])
def fit_on_many_cases(name):
    return fit_beside_minirocket(*read_ucr(recorded(f"ucr_harder/{name}"))[:2])


@case(against=["MiniRocket"], rounds=1, name=["Crop"])
def fit_on_more_cases_than_features(name):
    """The aim is 10 here too, but the peer is too slow for a case that runs with the targets."""
    return fit_beside_minirocket(*read_ucr(recorded(f"ucr_harder/{name}"))[:2])


@case(sizes=[1000, 10_000, 100_000], rounds=1)
def fit_on_short_cases(size):
    """The peak of memory should not grow past 10,000 cases."""
    return Calls(partial(td.RPFBClassifier(seed=0).fit, *labelled_cases(50 * size, 50)))


@case(against=["MiniRocket"], target=4, name=["Tecator", "Covid3Month", "CardanoSentiment"])
def regressor_fit_and_predict(name):
    from aeon.regression.convolution_based import MiniRocketRegressor

    with np.load(recorded(f"regression/{name}.npz")) as file:
        X, y, X_test = file["X_train"], file["y_train"], file["X_test"]

    def run(model):
        return model.fit(X, y).predict(X_test)

    peer = warm_minirocket(MiniRocketRegressor, X, y)
    return Calls(partial(run, td.RPFBRegressor(seed=0)), peers={"MiniRocket": partial(run, peer)})


@case(sizes=[250_000], against=["all 1,024 filters"], target=8)
def predict_with_64_of_1024_filters(size):
    X = labelled_cases(size)[0]
    whole, small = classifier(n_filters=1024), classifier(n_filters=1024, keep=64, method="ridge")
    return Calls(partial(small.predict, X), peers={"all 1,024 filters": partial(whole.predict, X)})


@case(sizes=[10**6], against=["1 worker"], target=1.7)
def predict_on_two_workers(size):
    call = partial(classifier().predict, labelled_cases(size)[0])
    return Calls(partial(call, workers=2), peers={"1 worker": call})


ESTIMATORS = {"sizes": [60, 10**4, 10**7], "kind": ["RPFBClassifier", "RPFBRegressor"]}


def estimator_and_cases(size, kind):
    return getattr(td, kind)(seed=0), *labelled_cases(size, min(size // 4, 5000))


@case(**ESTIMATORS)
def fit(size, kind):
    model, X, y = estimator_and_cases(size, kind)
    return Calls(partial(model.fit, X, y), n_samples=size)


@case(**ESTIMATORS)
def predict(size, kind):
    model, X, y = estimator_and_cases(size, kind)
    return Calls(partial(model.fit(X[:40], y[:40]).predict, X), n_samples=size)


@case(sizes=[2_048_000], against=["without the spectrum"])
def predict_with_a_spectrum(size):
    X, y = labelled_cases(size, 2048)
    ours, plain = (
        td.RPFBClassifier(spectrum=on, seed=0).fit(X[:40], y[:40]) for on in (True, False)
    )
    return Calls(
        partial(ours.predict, X), peers={"without the spectrum": partial(plain.predict, X)}
    )


@case()
def explain():
    return Calls(classifier().explain)


@case()
def save_and_load():
    model = classifier()

    def round_trip():
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.npz"))
            return td.load(Path(folder, "model.npz"))

    return Calls(round_trip)
