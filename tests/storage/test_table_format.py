"""docs/table-format.md: files of version 1 keep their values, and damaged ones are refused."""

import base64
import datetime as dt
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

pa = pytest.importorskip("pyarrow")

import tsdistill as td  # noqa: E402
from table_files import BOUNDS, assert_within, digests, every_type  # noqa: E402
from tsdistill import tables  # noqa: E402
from tsdistill.tables._file.items import join_items, read_zstd, split_items, varint, zstd  # noqa: E402

STORED = json.loads(Path(__file__).with_name("table_1.json").read_text())
FILES = {name: base64.b64decode(own["base64"]) for name, own in STORED.items()}


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "a.tsd").write_bytes(data)
        return tables.read(tmp_path / "a.tsd", **options)

    return read


def take_apart(data):
    """The cells, block by block, and the footer's items."""
    (start,) = struct.unpack("<Q", data[-15:-7])
    footer = list(map(bytes, split_items(data[start:-19])))
    n_blocks, sizes = len(td.decompress(footer[2])), td.decompress(footer[1])
    ends = 8 + sizes.reshape(-1, n_blocks).T.cumsum() if n_blocks else []
    return [data[a : b - 4] for a, b in zip([8, *ends], ends, strict=False)], footer


def put_together(cells, footer, keeps_sizes=False):
    """A file with the right checksums, whatever it holds."""
    footer, data = list(footer), b"\x89TSDTAB\x01"
    if not keeps_sizes:
        sizes = np.reshape([len(cell) + 4 for cell in cells], (len(td.decompress(footer[2])), -1))
        footer[1] = td.compress(sizes.T.ravel().astype("i8"), 0)
    for piece in [*cells, join_items(footer)]:
        start = len(data)
        data += piece + struct.pack("<I", zlib.crc32(piece, start))
    return data + struct.pack("<Q", start) + b"\x89TSDTAB"


def test_stored_files_keep_their_values(read, each_level):
    assert_within(read(FILES["types"]).drop_columns("t"), pa.table(every_type()), {})
    fleet = read(FILES["fleet"])
    assert digests(fleet) == STORED["fleet"]["digests"]
    assert fleet["row"].to_pylist() == [*range(0, 480, 2), *range(1, 480, 2)]
    assert fleet["device"].to_pylist() == ["pump 000"] * 240 + ["pump 001"] * 240
    assert fleet["mode"].to_pylist()[59:61] == ["run", "idle"]
    start = dt.datetime(2026, 1, 1, 0, 3, 30)
    assert 28 <= len(read(FILES["fleet"], start=start, where={"device": "pump 001"})) <= 32
    assert read(FILES["empty"]).schema == fleet.schema
    assert BOUNDS.keys() < STORED["fleet"]["digests"].keys()


def test_the_stored_files_have_every_layout():
    cells = [cell for data in FILES.values() for cell in take_apart(data)[0]]
    assert {chr(cell[1]) for cell in cells} == set("ntda")
    assert any(cell[1:2] == b"n" and len(split_items(cell)) == 4 for cell in cells)  # corrections
    assert td.decompress(take_apart(FILES["fleet"])[1][2]).max() > 1
    for data in FILES.values():
        assert put_together(*take_apart(data), keeps_sizes=True) == data


def test_any_changed_byte_or_length_is_refused(read):
    data = FILES["fleet"]
    places = {*range(12), *range(0, len(data), 23), *range(len(data) - 24, len(data))}
    for place in places:
        changed = bytearray(data)
        changed[place] ^= 1 << place % 8
        for damaged in (changed, data[:place], data[:place] + b"\0" + data[place:]):
            with pytest.raises(ValueError, match="damaged"):
                read(damaged)
    with pytest.raises(ValueError, match="damaged"):
        read(data + data)
    with pytest.raises(ValueError, match=r"version 2 .* upgrade"):
        read(data[:7] + b"\2" + data[8:])


def test_a_read_that_skips_the_damage_succeeds(read):
    data = FILES["fleet"][:9] + b"?" + FILES["fleet"][10:]
    assert len(read(data, columns=["temp"])) == 480


def numbers(*values):
    return td.compress(np.array(values, "i8"), 0)


def with_facts(head, **changes):
    facts, schema = split_items(read_zstd(head).to_pybytes())
    return zstd(join_items([json.dumps(json.loads(bytes(facts)) | changes).encode(), schema]))


@pytest.mark.parametrize(
    ("item", "change"),
    [
        (0, lambda head: with_facts(head, blocks=10**12)),
        (0, lambda head: with_facts(head, blocks=-1)),
        (0, lambda head: with_facts(head, blocks="2")),
        (0, lambda head: with_facts(head, time="none")),
        (0, lambda head: with_facts(head, time="device")),
        (0, lambda head: with_facts(head, by=7)),
        (0, lambda head: with_facts(head, bounds={"ts": float("nan")})),
        (0, lambda head: varint(2**31 - 1) + head[2:]),
        (0, lambda head: zstd(join_items([b"[" * 10**5, b""]))),
        (1, lambda _: numbers(*[2**62] * 12)),
        (2, lambda _: numbers(2**18, 2**18)),
        (3, lambda _: numbers(2**18, 2**18, 2**18, 2**18)),
        (3, lambda _: numbers(-120, 360, 120, 120)),
        (4, lambda _: numbers(0, 0, 0, 0)),
        (4, lambda _: td.compress(np.zeros(4), 0)),
        (5, lambda _: b""),
        (6, lambda _: b""),
        (6, lambda _: join_items([varint(4) + varint(2**30) + b"\1t"])),
    ],
)
def test_absurd_footers(read, item, change):
    cells, footer = take_apart(FILES["fleet"])
    footer[item] = change(footer[item])
    with pytest.raises(ValueError, match="damaged"):
        read(put_together(cells, footer, keeps_sizes=True), start="2026-01-01")


def test_absurd_cells(read, monkeypatch):
    cells, footer = take_apart(FILES["fleet"])
    codes = join_items([b"n", b"", td.compress(np.zeros(240, "i4"), 0)])
    long_text = [b"t", td.compress(np.array([2**24], "u4"), 0), zstd(bytes(2**24)), codes]
    not_text = [b"t", td.compress(np.array([1], "u4"), 0), zstd(b"\xff"), codes]
    past_the_end = [b"t", td.compress(np.array([99], "u4"), 0), zstd(b"a"), codes]
    long_array = [b"n", b"", td.compress(np.zeros(10**6), 0)]
    for place, items in [(0, long_text), (0, not_text), (0, past_the_end), (2, long_array)]:
        with pytest.raises(ValueError, match="damaged"):
            read(put_together([*cells[:place], join_items(items), *cells[place + 1 :]], footer))


@pytest.mark.parametrize(
    ("name", "n_trials"), [("fleet", 150), pytest.param("types", 600, marks=pytest.mark.slow)]
)
def test_nonsense_under_right_checksums(read, name, n_trials):
    """Cells swapped, and items replaced or changed, give a valid table or a ValueError."""
    rng = np.random.default_rng(0)
    cells, footer = take_apart(FILES[name])
    spares = [item for cell in cells for item in split_items(cell)]
    n_refused = 0
    for _ in range(n_trials):
        changed, place = list(cells), rng.integers(len(cells))
        items = split_items(cells[place])
        item = rng.integers(len(items))
        if rng.random() < 0.3:
            items = split_items(cells[rng.integers(len(cells))])
        elif items[0] == b"a" and item:
            stream = bytearray(read_zstd(items[1]))
            stream[rng.integers(len(stream))] = rng.integers(256)
            items[1] = zstd(stream)
        else:
            items[item] = spares[rng.integers(len(spares))]
        changed[place] = join_items(items)
        try:
            table = read(put_together(changed, footer))
        except ValueError as error:
            assert "damaged" in str(error)
            n_refused += 1
        else:
            table.validate()
    assert n_refused > n_trials / 3
