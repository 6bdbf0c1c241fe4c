"""Damaged, cut and absurd bytes. TSDISTILL_FUZZ multiplies the number of trials."""

import base64
import contextlib
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

import tsdistill as td
from processes import measures_memory, run_python
from tsdistill import baseline

LINES = Path(__file__).with_name("format_1.txt").read_text(encoding="ascii").splitlines()
STORED = [base64.b64decode(line.split()[-1]) for line in LINES]
EFFORT = int(os.environ.get("TSDISTILL_FUZZ", "1"))


def sealed(body):
    """With the right checksum, so that the damage reaches the decoder."""
    return body + zlib.crc32(body).to_bytes(4, "little")


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.geometric(0.6)):
        # Most fields lie near the start.
        place = int(rng.integers(min(len(data), rng.choice([40, len(data)])) + 1))
        count, way = int(rng.geometric(0.3)), rng.integers(8)
        if way < 4 and place < len(data):
            data[place] ^= 1 << rng.integers(8)
        elif way == 4:
            data[place : place + count] = bytes([rng.choice([0, 128, 255])]) * count
        elif way == 5:
            data[place : place + rng.integers(2 * count)] = rng.bytes(count)
        elif way == 6:
            other = STORED[rng.integers(len(STORED))]
            data[place:] = other[rng.integers(len(other)) : -4]
        else:
            del data[max(place, 1) :]
    return bytes(data)


def test_every_flipped_bit_and_every_cut_is_refused():
    data = td.compress(np.sin(np.arange(200) / 9), 0.01)
    flips = (int.from_bytes(data) ^ 1 << bit for bit in range(8 * len(data)))
    cuts = (data[:length] for length in range(len(data)))
    for bad in (*(flip.to_bytes(len(data)) for flip in flips), *cuts, data + b"\0", data * 2):
        with pytest.raises(ValueError, match="data"):
            td.decompress(bad)


def test_random_damage_is_refused():
    rng = np.random.default_rng(0)
    for data in STORED * 20 * EFFORT:
        if (bad := damaged(data, rng)) != data:
            with pytest.raises(ValueError, match="data"):
                td.decompress(bad)


def test_damage_behind_a_right_checksum_is_refused_or_decodes_as_specified():
    rng, n_compared = np.random.default_rng(EFFORT), 0
    for data in STORED * 150 * EFFORT:
        bad = sealed(damaged(data[:-4], rng))
        with contextlib.suppress(ValueError):
            y = None
            y = td.decompress(bad)
        if y is not None and y.size < 400:
            assert baseline.decompress(bad).tobytes() == y.tobytes(), bad
            n_compared += 1
    assert n_compared > 500


def leb128(*numbers):
    data = bytearray()
    for number in numbers:
        while number > 127:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return bytes(data)


@pytest.mark.parametrize(
    "numbers",
    [
        (32, 2**60, 1),
        (32, 2**60, 2**42),
        (32, 2**18 + 1, 1),
        (32, 2**17, 0),
        (64, 2**40, 2**16, 1),
        (64, 5, 5, 2),
        (96, 0, 2**62, 2**62, 0),
        (0,),
        (32 * 65, *[1] * 65, 0),
        (32 + 14, 1),
        (32 + 12, 16 + 15, 1),
        (32 + 12, 16 * 2**31 + 7, 1),
        (32, 2**70),
    ],
    ids=str,
)
@pytest.mark.parametrize("n_bytes", [0, 1, 1000])
def test_an_absurd_header_is_refused(numbers, n_bytes):
    with pytest.raises(ValueError, match="damaged"):
        td.decompress(sealed(b"\xd7\x01" + leb128(*numbers) + b"\x01" * n_bytes))


@measures_memory
def test_blocks_that_claim_gigabytes_are_refused_under_a_memory_cap():
    bad = sealed(b"\xd7\x01" + leb128(32, 2**18 * 2000, 2000) + b"\x01\x00" * 1999 + b"\x00")
    code = f"""
        import resource, pytest, tsdistill as td
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 2**28,) * 2)
        with pytest.raises(ValueError, match="damaged") as caught:
            td.decompress({bad!r})
        assert isinstance(caught.value, MemoryError)
    """
    run_python(code)


def test_a_later_format_is_named():
    with pytest.raises(ValueError, match=r"format 2.*newer tsdistill"):
        td.decompress(sealed(b"\xd7\x02\x20\x00"))
