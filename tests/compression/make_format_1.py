"""Print lines for format_1.txt. Its old lines must stay: add to it, and never replace it."""

import base64
import hashlib
import sys
from pathlib import Path

import numpy as np

import tsdistill as td

sys.path.insert(0, str(Path(__file__).parents[1]))
from compressible import DTYPES, in_dtype, kinds, with_exceptions


def cases():
    rng, short, t = np.random.default_rng(0), dict(kinds(200)), np.arange(17_003)
    for name, y in short.items():
        yield name, y, np.ptp(y) / 100, None
    for name in ("decimals", "sums of decimals", "states", "constant"):
        yield f"exact {name}", short[name][:90], 0, None
    for dtype in (*DTYPES, ">f8", ">f2", ">i2", ">u8", "M8[D]", ">M8[25us]", "m8"):
        y = in_dtype(short["walk"][:24], np.dtype(dtype).newbyteorder("="), rng).astype(dtype)
        epsilon = np.timedelta64(2, "D" if "D" in dtype else "s") if y.dtype.kind in "mM" else 1.5
        yield f"exact {dtype}", with_exceptions(y, rng), 0, None
        yield dtype, with_exceptions(y, rng), 0 if dtype == "m8" else epsilon, None
    for dtype, bits in [("f8", 0xFFF0000000000001), ("f4", 0x7FA00001), ("f2", 0xFD01)]:
        y = np.array([0, bits, 1, 0, bits // 2 + 1], dtype.replace("f", "u")).view(dtype)
        yield f"NaN payloads and subnormals {dtype}", y, 0, None
    for dtype in ("f8", "f4"):
        yield f"large {dtype}", (1e30 * short["walk"][:40]).astype(dtype), 1e29, None
    yield "small", 1e-200 * short["walk"][:40], 1e-201, None
    yield "full width", rng.integers(2**64, size=6, dtype="u8"), 0, None
    yield "channels", rng.normal(size=(2, 9, 3)), 0.1, 1
    yield "empty", np.empty((3, 0), "i2"), 0, 1
    yield "polynomial", t[:300] ** 3, 0, None
    yield "many taps", np.resize(rng.normal(size=29), 900) + rng.normal(0, 0.1, 900), 0.1, None
    yield "listed", rng.choice([700, 3, 1901, 0], 900, p=[0.2, 0.3, 0.2, 0.3]).cumsum(), 0, None
    noise = np.random.default_rng(1).normal(size=300)
    for n_loud in (0, 34, 56):  # for the greater priors of the adaptive coder
        yield f"louder for {n_loud}", noise * (1 + 4 * (t[:300] < n_loud)), 0.2, None
    yield "long smooth", np.sin(t[:9000] / 300), 1e-4, None
    yield "sparse", rng.integers(1, 99, 3000) * (rng.random(3000) < 0.02), 0, None
    yield "one table", rng.random(len(t)) < 0.1, 0, None
    yield "tables", rng.poisson(3, len(t)) * (t % 3000 < 400), 0, None
    yield "strands", np.sin(0.9 * t) + np.sin(2.1 * t) * (t % 9000 < 4000), 0.4, None
    yield "parts", np.sin(np.arange(180_001) / 9000).astype("f4"), 0.01, None


for name, y, epsilon, axis in cases():
    data = td.compress(y, epsilon, axis=axis)
    back = td.decompress(data)
    digest = hashlib.sha256(back.tobytes()).hexdigest()[:16]
    shape = "x".join(map(str, back.shape))
    print(name.replace(" ", "-"), back.dtype.str, shape, digest, base64.b64encode(data).decode())
