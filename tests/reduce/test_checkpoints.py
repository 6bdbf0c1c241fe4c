"""Saving a StreamReducer, and going on from the file."""

import subprocess
import sys

import numpy as np
import pytest

import tsdistill as td
from live import START, assert_same, interleaved, joined, one_shot


def test_a_process_killed_after_a_checkpoint_loses_and_repeats_nothing(tmp_path):
    series, y, x = interleaved(4000, 50)
    x = START + x.astype("m8[s]")
    np.savez(tmp_path / "rows", series=series, y=y, x=x)
    code = """if True:
        import numpy as np, tsdistill as td
        rows = list(np.load("rows.npz").values())
        streams = td.StreamReducer(4, max_interval=np.timedelta64(5, "m"))
        np.savez("early", *streams.update(*(column[:2500] for column in rows)))
        streams.save("checkpoint")
        streams.update(*(column[2500:3000] for column in rows))
        print("saved", flush=True)
        input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as process:
        assert process.stdout.readline().strip() == b"saved"
        process.kill()
    with np.load(tmp_path / "early.npz") as file:
        early = list(file.values())
    streams = td.load(tmp_path / "checkpoint")
    found = joined([early, streams.update(series[2500:], y[2500:], x[2500:]), streams.flush()])
    assert_same(found, one_shot(series, y, x, 4, max_interval=np.timedelta64(5, "m")))


@pytest.mark.parametrize(
    "damage",
    [
        {"series": [0, 0]},
        {"series": [0, 2]},
        {"n_held": [1, 2]},
        {"n_held": [-1, 3]},
        {"anchor": [0, 1]},
        {"held_x": [1.0, np.nan]},
        {"held_y": [1.0, np.inf]},
        {"anchor_x": [0, 0]},
        {"anchor_x": [0.0, np.inf]},
        {"x_kind": "durations"},
        {"epsilon": [[1.0, 1.0]]},
        {"max_gap": -1.0},
        {"kind": "SwingingDoor"},
    ],
    ids=str,
)
def test_a_damaged_checkpoint_is_refused(damage, tmp_path):
    streams, path = td.StreamReducer([1, 2], max_gap=5), tmp_path / "checkpoint.npz"
    streams.update([0, 1, 0, 1], [0, 0, 0, 0], [0.0, 0, 1, 1])
    streams.save(path)
    with np.load(path) as file:
        arrays = dict(file) | damage
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match=r"inconsistent|max_gap"):
        td.load(path)
