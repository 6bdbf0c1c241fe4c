"""Write version_N.json: what a release stored, and the results that it gave.

Run it with N, on the release that wrote that format: f15918e for 1, and 0ab790e for 2. The file
then never changes, since every later release must open it.
"""

import base64
import json
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline

import tsdistill as td
from tsdistill.sklearn import PAATransformer, RDPTransformer, RPFBTransformer


def entry(model, **results):
    pickles = [pickle.dumps(model, protocol) for protocol in (2, 5)]
    made = {"pickles": [base64.b64encode(data).decode() for data in pickles]}
    if hasattr(model, "save") and results:
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model"))
            made["file"] = base64.b64encode(Path(folder, "model").read_bytes()).decode()
    return made | {name: np.asarray(compute(model)).tolist() for name, compute in results.items()}


def door_entry(y, x, **options):
    door = td.SwingingDoor(0.75, **options)
    door.update(y[:23], None if x is None else x[:23])

    def rest(door):
        parts = door.update(y[23:], None if x is None else x[23:]), door.flush()
        return [np.concatenate(side).astype(float) for side in zip(*parts, strict=True)]

    return entry(door, rest=rest)


def stream_set_entry(y, x, **options):
    series = np.arange(len(y)) % 3
    streams = td.StreamReducer([0.5, 0.75, 1], **options)
    streams.update(series[:23], y[:23], x[:23])

    def rest(streams):
        parts = streams.update(series[23:], y[23:], x[23:]), streams.flush()
        return [np.concatenate(side).astype(float) for side in zip(*parts, strict=True)]

    return entry(streams, rest=rest)


version = int(sys.argv[1])
X = np.random.default_rng(0).normal(size=(6, 2, 24)).cumsum(axis=-1).round(2)
labels = ["a", "b", "c"] * 2
y = X[0].ravel()
seconds = np.cumsum(1 + np.arange(48) % 3)
gappy = np.where(np.arange(48) % 7 == 1, np.nan, y).astype(np.float32)
bank = td.FilterBank.random(3, seed=0)
stream = bank.stream(output="complex")
stream.update(X[0, :, :20])
reducers = make_pipeline(PAATransformer(12), RDPTransformer(4))
filters = make_pipeline(PAATransformer(20), RPFBTransformer(4, keep=2, random_state=0))
transform = {"transform": lambda model: model.transform(X[:2])}

entries = {
    "X": X.tolist(),
    "classifier": entry(
        td.RPFBClassifier(8, keep=4, seed=1).fit(X, labels),
        decision_function=lambda model: model.decision_function(X[:, ::-1]),
        predict=lambda model: model.predict(X[:, ::-1]),
    ),
    "unfitted classifier": entry(td.RPFBClassifier(8, keep=4, seed=1)),
    "unfitted RPFB": entry(td.RPFB(3, features="last", seed=1)),
    **{
        features: entry(td.RPFB(n_filters, features=features, seed=0).fit(X), **transform)
        for features, n_filters in {"pooled": 6, "sequence": 1, "last": 3}.items()
    },
    "bank": entry(bank, filter=lambda bank: bank.filter(y[:5])),
    "stream": entry(stream, rest=lambda stream: stream.update(X[0, :, 20:]).view(float)),
    "door": door_entry(y, None),
    "door with times": door_entry(
        y, np.datetime64("2024-05-01T00:00:00") + seconds.astype("m8[s]")
    ),
    "door with floats": door_entry(y, seconds / 4),
    "door with gaps": door_entry(gappy, None, nan_policy="omit"),
    "new door": entry(td.SwingingDoor(0.75)),
    "pipeline of reducers": entry(reducers.fit(X), **transform),
    "pipeline of filters": entry(filters.fit(X, labels), **transform),
}
if version >= 2:
    reversed_time = X[:, :, ::-1]
    entries |= {
        "probabilities": entry(
            td.RPFBClassifier(8, seed=1).fit(X, labels, sample_weight=[1, 2] * 3),
            predict_proba=lambda model: model.predict_proba(reversed_time),
        ),
        "regressor": entry(
            td.RPFBRegressor(8, keep=4, seed=1).fit(X, X.mean(axis=-1)),
            predict=lambda model: model.predict(reversed_time),
        ),
        "unfitted regressor": entry(td.RPFBRegressor(8, keep=4, seed=1)),
        "swinging_door set": stream_set_entry(y, seconds, max_interval=20),
        "deadband set": stream_set_entry(gappy, seconds, method="deadband", nan_policy="split"),
    }
lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(made)}" for name, made in entries.items())
Path(__file__).with_name(f"version_{version}.json").write_text(f"{{\n{lines}\n}}\n")
