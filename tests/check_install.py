"""Check an installed tsdistill with NumPy alone: run every kernel on every instruction set.

Each level runs in a process of its own, is compared with the baseline, and prints a digest of
its results. The digests must be equal.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import tsdistill as td
from tsdistill import baseline
from tsdistill._kernels import LEVELS, cpu


def results():
    rng = np.random.default_rng(0)
    steps = np.arange(3000)
    for y in (
        rng.normal(size=3000).cumsum(),
        rng.normal(size=3000).astype(np.float32),
        (steps % 4 * 9 + steps).astype(np.int16)[::-1],
    ):
        kept = td.rdp(y, 2)
        for name, arguments, options in (
            ("nth_point", (y, 7), {}),
            ("rdp", (y, 2), {}),
            ("rdp", (y,), {"n_points": 99, "distance": "segment"}),
            ("rdp_importance", (y,), {"distance": "perpendicular"}),
            ("rdp_polyline", (y.reshape(-1, 3), 2), {}),
            ("important_points", (y,), {"delta": 2}),
            ("important_points", (y,), {"n_points": 20}),
            ("important_points", (y, 1.1), {"window": 100}),
            ("swinging_door", (y, 2), {}),
            ("paa", (y, 71), {}),
            ("paa", (y.reshape(-1, 10), 15), {"axis": 0}),
            ("paa_inverse", (y, 7000), {"kind": "linear"}),
            ("reconstruct", (y, kept), {}),
            ("mean_diff", (y, y[::-1]), {}),
            ("rms_diff", (y, y[::-1]), {}),
            ("max_diff", (y, y[::-1]), {}),
        ):
            result = getattr(td, name)(*arguments, **options)
            expected = getattr(baseline, name)(*arguments, **options)
            np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-9, err_msg=name)
            yield result

    X = rng.normal(size=(40, 200))
    X[1::2] = X[1::2].cumsum(axis=1)
    bank = td.FilterBank.random(20, seed=0)
    impulse = bank.filter(steps[:50] == 0, output="complex")
    np.testing.assert_allclose(impulse, bank.poles ** steps[:50, np.newaxis], atol=1e-12)
    yield bank.filter(X, workers=2)
    labels = np.tile(["noise", "walk"], 20)
    model = td.RPFBClassifier(64, keep=0.5, seed=0).fit(X[:30], labels[:30])
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        assert td.load(Path(folder, "model")).score(X[30:], labels[30:]) == 1
    yield model.rpfb_.transform(X)


def digest_at(level):
    command = [sys.executable, "-W", "error", __file__, "--digest"]
    printed = subprocess.check_output(command, env={**os.environ, "TSDISTILL_SIMD": level})
    used, digest = printed.decode().split()
    assert used == level
    return digest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", help="fail unless this one built it: gcc, clang or msvc")
    parser.add_argument("--digest", action="store_true", help="check the current level alone")
    options = parser.parse_args()
    if options.digest:
        print(td.simd_level(), hashlib.sha256(b"".join(r.tobytes() for r in results())).hexdigest())
        return
    if options.compiler not in (None, cpu.COMPILER):
        raise SystemExit(f"the kernels were built by {cpu.COMPILER}, not by {options.compiler}")
    levels = LEVELS[: LEVELS.index(td.simd_level()) + 1]
    digests = {level: digest_at(level) for level in levels}
    assert len(set(digests.values())) == 1, digests
    print(
        f"{sysconfig.get_platform()}, {cpu.COMPILER}, Python {sys.version.split()[0]}, "
        f"NumPy {np.__version__}: equal bits on {', '.join(levels)}"
    )


if __name__ == "__main__":
    main()
