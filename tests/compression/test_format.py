"""Bytes of format 1 give the same bits for ever, on every platform. Needs only NumPy and pytest."""

import base64
import hashlib
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

import tsdistill as td
from tsdistill import baseline

LINES = Path(__file__).with_name("format_1.txt").read_text(encoding="ascii").splitlines()
STORED = [line.split() for line in LINES]


@pytest.mark.parametrize("decompress", [td.decompress, baseline.decompress], ids=["ours", "twin"])
@pytest.mark.parametrize("stored", STORED, ids=lambda stored: stored[0])
def test_stored_bytes_give_the_stored_values(stored, decompress):
    _, dtype, shape, digest, text = stored
    y = decompress(base64.b64decode(text))
    assert (y.dtype.str, "x".join(map(str, y.shape))) == (dtype, shape)
    assert hashlib.sha256(y.tobytes()).hexdigest()[:16] == digest


#: For functions of the twin: a choice, as an expression of their variables, and all its values.
CHOICES = {
    "decompress": {"kind % 16": range(14), "kind // 16": (0, 1), "n_parts > 1": (0, 1)},
    "_block": {"bool(runs)": (0, 1)},
    "_codes": {
        "mode": range(4),
        "bool(span)": (0, 1),
        "any(corrections)": (0, 1),
        "name[0] == 'f' and name + str(is_decimal)": ("f80", "f81", "f40", "f41", "f20", "f21"),
    },
    "_decimal_codes": {"exponent < 0": (0, 1)},
    "_by_forecast": {
        **dict.fromkeys(["bool(palette)", "bool(period)", "bool(drift)"], (0, 1)),
        "min(n_differences, 2)": range(3),
        "n_strands if n_taps else 0": (0, 1, 8),
    },
    "_list": {"n_pairs < 0": (0, 1)},
    "_sequence": {
        "n and (coder, is_paired)": [(0, False), (0, True), (1, False), (1, True), (2, False)],
        "n and coder and precision": range(4),
        "n and coder and bool(listed)": (0, 1),
    },
    "_adaptively": {"prior": (12, 96, 768, 6144)},
    "_by_tables": {"is_single": (0, 1)},
}


def test_the_stored_bytes_make_every_choice_of_the_format():
    missing = {
        (function, choice, value)
        for function, choices in CHOICES.items()
        for choice, values in choices.items()
        for value in values
    }

    def note(frame, event, _):
        if event == "return" and (function := frame.f_code.co_name) in CHOICES:
            for choice in CHOICES[function]:
                missing.discard((function, choice, eval(choice, dict(frame.f_locals))))

    sys.setprofile(note)
    try:
        for *_, text in STORED:
            baseline.decompress(base64.b64decode(text))
    finally:
        sys.setprofile(None)
    assert missing == set()


def test_bytes_worked_by_hand():
    fields = [
        "1",  # no exceptions
        "001 00 10",  # the origin is signed(5) = -3
        "1",  # no span
        "10 010",  # a forecast, with a step of 1
        "1",  # no palette
        "1 010 1 1",  # no period, one difference, no drift and no taps
        "1 00 011 0",  # a sequence, in a width of 2 bits
        "00 01 01 10",  # 0, 1, 1, -1
    ]
    bits = "".join(fields).replace(" ", "")
    data = b"\xd7\x01\x24\x04" + int(bits[::-1], 2).to_bytes(-(-len(bits) // 8), "little")
    y = td.decompress(data + zlib.crc32(data).to_bytes(4, "little"))
    assert (y.dtype, y.tolist()) == ("i2", [-3, -2, -1, -2])


def test_this_platform_writes_what_it_can_read():
    for *_, text in STORED:
        y = td.decompress(base64.b64decode(text))
        back = td.decompress(td.compress(y, 0, axis=-1))
        assert (back.dtype, back.tobytes()) == (y.dtype, y.tobytes())
        if y.dtype.kind == "f" and y.size and np.isfinite(y).all():
            epsilon = float(np.ptp(y)) / 300
            assert abs(td.decompress(td.compress(y, epsilon, axis=-1)) - y).max() <= epsilon
