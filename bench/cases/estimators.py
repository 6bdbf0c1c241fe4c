"""Fitting, predicting and storing. accuracy.py times whole data sets beside MiniRocket."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tsdistill as td
from harness import Calls, case
from inputs import machine_signal


def labelled_cases(size):
    X = machine_signal(size).reshape(-1, 250)
    return X, np.arange(len(X)) % 4


def classifier():
    return td.RPFBClassifier(seed=0).fit(*labelled_cases(10**5))


@case(sizes=[10**6], against=["1 worker"], target=1.7)
def predict_on_two_workers(size):
    call = partial(classifier().predict, labelled_cases(size)[0])
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(sizes=[10**5])
def fit(size):
    return Calls(partial(td.RPFBClassifier(seed=0).fit, *labelled_cases(size)))


@case(sizes=[10**5])
def predict(size):
    return Calls(partial(classifier().predict, labelled_cases(size)[0]))


@case()
def save_and_load():
    model = classifier()

    def round_trip():
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.npz"))
            return td.load(Path(folder, "model.npz"))

    return Calls(round_trip)
