"""The tsdistill command without a table: its demonstration."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tsdistill as td
from tsdistill._command import main
from tsdistill._command.demo import detection


def test_generated_signal(capsys):
    main([])
    printed = capsys.readouterr().out
    for words in (
        td.simd_level(),
        "important_points",
        "bytes",
        "million samples/s",
        "accuracy",
        "alarm",
    ):
        assert words in printed


def test_the_detector_finds_each_generated_fault():
    rows = [line[22:].replace(",", "").split() for line in detection.report().splitlines()[2:]]
    assert len(rows) == 3
    assert all(0 <= int(alarm) - int(begins) < 70 for begins, alarm in rows)


def test_file_with_gaps_and_a_plot(tmp_path, capsys):
    np.save(tmp_path / "y.npy", np.array([0, 0, 5, np.nan, 0, 0], ">f4"))
    main([str(tmp_path / "y.npy"), "--points", "5", "--plot", str(tmp_path / "y.png")])
    printed = capsys.readouterr().out
    assert "1 missing" in printed
    assert next(line for line in printed.splitlines() if line.startswith("rdp")).split()[4] == "0"
    assert (tmp_path / "y.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["ecg_mitbih_100", "seattle_temp_hourly"])
def test_recordings(data_folder, tmp_path, capsys, name):
    y = np.load(data_folder / f"signals/{name}.npz")["y"]
    np.save(tmp_path / "y.npy", y)
    main([str(tmp_path / "y.npy"), "--points", "500"])
    assert f"{td.compare(y, 500)['rdp'].max_diff:.4g}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "No such file"),
        (b"1,2,3\n4,5,6\n", "numpy.save"),
        (np.zeros((3, 2)), "one-dimensional"),
        (np.array([{}]), "numpy.save"),
        (np.array([1, np.inf]), "infinite"),
        (np.full(3, np.nan), "all 3 values of y are missing"),
        (np.empty(0), "empty"),
    ],
)
def test_bad_file(tmp_path, content, words):
    path = tmp_path / "y.npy"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        np.save(path, content)
    with pytest.raises(SystemExit, match=words):
        main([str(path)])


def test_an_archive_is_named(tmp_path):
    np.savez(tmp_path / "data.npz", t=[0, 1], y=[1, 2])
    with pytest.raises(SystemExit, match=r"an \.npz archive of the arrays \['t', 'y'\]"):
        main([str(tmp_path / "data.npz")])


def test_a_choice_of_methods(tmp_path, capsys):
    np.save(tmp_path / "y.npy", np.arange(50) % 7)
    main([str(tmp_path / "y.npy"), "--points", "8", "--methods", "lttb", "m4"])
    table = capsys.readouterr().out.split("\n\n")[1]
    assert [line.split()[0] for line in table.splitlines()] == ["method", "lttb", "m4"]


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as another error")
def test_a_closed_pipe_is_no_error_to_print(tmp_path):
    np.save(tmp_path / "y.npy", np.arange(50))
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "tsdistill", tmp_path / "y.npy"]
    finished = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert finished.stderr == b""
