"""The features of RPFB, and the scores by which filters are distilled."""

from functools import partial

import numpy as np
from sklearn.linear_model import RidgeClassifier

import signals
import tsdistill as td
from accuracy import ucr
from harness import Calls, case
from inputs import SWEEP, machine_signal, recorded
from tsdistill import baseline


def transform_beside_minirocket(shape):
    from aeon.transformations.collection.convolution_based import MiniRocket  # slow to import

    X = signals.noise(shape).cumsum(axis=-1)
    rpfb, peer = td.RPFB(seed=0).fit(X), MiniRocket(random_state=0).fit(X)
    peer.transform(X[:2])  # Numba compiles on the first call
    twin = partial(baseline.transform, rpfb, X)
    return Calls(partial(rpfb.transform, X), twin, {"MiniRocket": partial(peer.transform, X)})


@case(
    against=["baseline", "MiniRocket"],
    target=8,
    rounds=5,
    shape=[(1000, 1, 100), (400, 1, 250), (100, 1, 1000), (30, 1, 3333), (100, 6, 500)],
)
def transform_walks(shape):
    return transform_beside_minirocket(shape)


@case(against=["baseline", "MiniRocket"], rounds=5, shape=[(1000, 1, 24), (1000, 1, 80)])
def transform_short_walks(shape):
    """Their statistics look at every step."""
    return transform_beside_minirocket(shape)


def classify_beside_minirocket(n_filters):
    """Fit and predict on every set of the data folder's ucr/."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    tasks = [task for _, task in ucr("ucr", recorded())]

    def run(model, tasks=tasks):
        return [model.fit(task.X_train, task.y_train).predict(task.X_test) for task in tasks]

    peer = partial(run, MiniRocketClassifier(random_state=0))
    peer([min(tasks, key=lambda task: task.X_train.size)])  # Numba compiles on the first call
    return Calls(partial(run, td.RPFBClassifier(n_filters, seed=0)), peers={"MiniRocket": peer})


@case(against=["MiniRocket"], target=8, rounds=1)
def fit_and_predict():
    return classify_beside_minirocket(None)


@case(against=["MiniRocket"], target=1.5, rounds=1)
def fit_and_predict_with_4096_filters():
    return classify_beside_minirocket(4096)


@case(against=["RidgeClassifier"], target=20, rounds=2, shape=[(60, 150), (300, 150), (600, 500)])
def score_filters(shape):
    X, y = signals.noise(shape).cumsum(axis=-1), np.arange(shape[0]) % 3
    rpfb, half = td.RPFB(seed=0).fit(X), len(X) // 2

    def score(own):
        ridge = RidgeClassifier().fit(own[:half], y[:half])
        return td.entropy_score(y[half:], ridge.predict(own[half:]))

    def loop():
        features = rpfb.transform(X).reshape(len(X), rpfb.n_filters, -1)
        return [score(own) for own in features.swapaxes(0, 1)]

    return Calls(partial(td.score_filters, rpfb, X, y), peers={"RidgeClassifier": loop})


@case(sizes=[10**6], against=["1 worker"], target=1.7)
def transform_on_two_workers(size):
    X = machine_signal(size).reshape(-1, 500)
    call = partial(td.RPFB(seed=0).fit(X[:200]).transform, X)
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(**SWEEP, against=["baseline"], features=["pooled", "last"])
def transform(size, form, features):
    X = machine_signal(size, form).reshape(-1, min(size, 500))
    rpfb = td.RPFB(features=features, seed=0).fit(X[:2000])
    has_twin = features == "pooled" and size <= 10**4
    twin = partial(baseline.transform, rpfb, X) if has_twin else None
    return Calls(partial(rpfb.transform, X), twin, n_samples=size)


@case(sizes=[10**5])
def fit(size):
    return Calls(partial(td.RPFB(seed=0).fit, machine_signal(size).reshape(-1, 250)))


@case(sizes=[10**5], method=["entropy", "ridge"])
def distill(size, method):
    X = machine_signal(size).reshape(-1, 250)
    rpfb, y = td.RPFB(seed=0).fit(X), np.arange(len(X)) % 4
    return Calls(partial(td.distill, rpfb, X, y, method=method))


@case(sizes=[400])
def entropy_score(size):
    y = np.arange(size) % 4
    return Calls(partial(td.entropy_score, y, y[::-1]))
