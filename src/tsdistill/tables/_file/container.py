"""A file's header, checksums and footer, written and read."""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from tsdistill._input.arrays import Array
from tsdistill.compression._codec import compress
from tsdistill.tables._arrow import join, plain_type, types
from tsdistill.tables._file import cells
from tsdistill.tables._file.columns import number_dtype, value_type
from tsdistill.tables._file.items import (
    Bytes,
    join_items,
    read_array,
    read_varint,
    read_zstd,
    require,
    split_items,
    varint,
    zstd,
)

MAGIC = b"\x89TSDTAB"
VERSION = 1
MAX_BLOCK_ROWS = 2**18
MAX_PART_ROWS = 2**22
MAX_ENTRIES = 2**26  # of a dictionary

_HEADER = MAGIC + bytes([VERSION])
_CHECKSUM = struct.Struct("<I")
_TRAILER = struct.Struct("<Q7s")  # where the footer starts, and the magic again
_MEAN_RUNS_PER_BLOCK = 256  # at most
_LEAST_CELL_BYTES = 8


@dataclass(frozen=True)
class Settings:
    """What a table is written with. Bounds of times and durations count in nanoseconds."""

    schema: Any
    time: str | None
    by: list[str]
    bounds: dict[str, float]
    #: The columns that hold a null. Writing fills it.
    nullable: set[str]

    @property
    def indexed(self) -> list[str]:
        """The columns whose range in each block the footer holds."""
        return self.by if self.time is None else [*self.by, self.time]


class Writer:
    """Writes blocks as they come, and keeps what the footer will say of them."""

    def __init__(self, file: BinaryIO, settings: Settings) -> None:
        self._file, self._settings = file, settings
        self._offset = file.write(_HEADER)
        self._sizes: list[list[int]] = []
        self._runs: list[Array] = []
        self._ranges: list[list[Any]] = []
        self._dictionaries: list[bytes] = []
        self._latest: dict[int, tuple[Any, int]] = {}

    def add_dictionary(self, column: int, entries: Any) -> int:
        """Store a column's dictionary, unless it is its latest one again. Return its number."""
        if column not in self._latest or not entries.equals(self._latest[column][0]):
            require(len(entries) <= MAX_ENTRIES, f"it has over {MAX_ENTRIES:,} categories")
            self._latest[column] = entries, len(self._dictionaries)
            self._dictionaries.append(varint(column) + varint(len(entries)) + cells.encode(entries))
        return self._latest[column][1]

    def add_block(self, coded: list[bytes], runs: Array, ranges: list[Any]) -> None:
        """`runs` has a row for each run: its first row's place in the table, and its length."""
        self._sizes.append(list(map(self._write_checked, coded)))
        self._runs.append(runs)
        self._ranges.append(ranges)

    def finish(self) -> None:
        settings, start = self._settings, self._offset
        facts: Any = dict(time=settings.time, by=settings.by, bounds=settings.bounds)
        facts |= dict(nulls=sorted(settings.nullable), blocks=len(self._runs))
        head = join_items([json.dumps(facts).encode(), settings.schema.serialize().to_pybytes()])
        places, lengths = np.concatenate([np.empty((0, 2), np.int64), *self._runs]).T
        arrays = np.array(self._sizes).T.ravel(), np.array(list(map(len, self._runs))), lengths
        self._write_checked(
            join_items(
                [
                    zstd(head),
                    *(compress(array.astype(np.int64), 0) for array in (*arrays, places)),
                    join_items(cells.encode(join(r)) for r in zip(*self._ranges, strict=True)),
                    join_items(self._dictionaries),
                ]
            )
        )
        self._file.write(_TRAILER.pack(start, MAGIC))

    def _write_checked(self, data: bytes) -> int:
        size = self._file.write(data + _CHECKSUM.pack(_checksum(data, self._offset)))
        self._offset += size
        return size


class Reader:
    """An open file with its footer checked. Threads may share it."""

    def __init__(self, path: str) -> None:
        self.path, self._file = path, pa.OSFile(path)
        self.size: int = self._file.size()
        try:
            start = self._find_footer()
            footer = self._read_checked(start, self.size - _TRAILER.size - start)
            with self._refusing_damage():
                self._read_footer(footer, start)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def column(self, block: int, name: str) -> Any:
        """One cell, as `cells.decode_compact` gives it."""
        place = self.places[name]
        cell = self._read_checked(self._offsets[block, place], self.cell_sizes[block, place])
        with self._refusing_damage():
            n_rows, entries = int(self.block_rows[block]), partial(self._dictionary, name)
            return cells.decode_compact(cell, self.types[name], n_rows, entries)

    def runs(self, block: int) -> Array:
        return self._runs[self._first_runs[block] : self._first_runs[block + 1]]

    def ranges(self, name: str) -> Any:
        """The least and the greatest value of an indexed column in each block, in turn."""
        kind = value_type(self.types[name])
        if len(self.block_rows) == 0:
            return pa.nulls(0, kind)
        with self._refusing_damage():
            cell = self._ranges[self.settings.indexed.index(name)]
            return cells.decode(cell, kind, 2 * len(self.block_rows))

    def no_rows(self, name: str) -> Any:
        """An empty column, which has its first dictionary if it has any."""
        kind, numbers = self.types[name], self.dictionary_sizes[name]
        if not numbers:
            return pa.nulls(0, kind)
        with self._refusing_damage():
            codes, entries = pa.nulls(0, kind.index_type), self._dictionary(name, min(numbers))
            return pa.DictionaryArray.from_arrays(codes, entries, ordered=kind.ordered)

    def _dictionary(self, name: str, number: int) -> Any:
        latest = self._latest.get(name)
        if latest is None or latest[0] != number:
            require(number in self.dictionary_sizes[name], "a dictionary is missing")
            n_entries, cell = read_varint(self._dictionaries[number])
            require(n_entries <= MAX_ENTRIES, "a dictionary is too long")
            latest = number, cells.decode(cell, self.types[name].value_type, n_entries)
            self._latest[name] = latest
        return latest[1]

    def _find_footer(self) -> int:
        header = self._file.read_at(len(_HEADER), 0)
        if header[:-1] != MAGIC:
            raise ValueError(f"{self.path} is not a table file of tsdistill, or is damaged")
        if header != _HEADER:
            raise ValueError(
                f"{self.path} is damaged, or has version {header[-1]} of the table format, and "
                f"this tsdistill reads version {VERSION}: upgrade it"
            )
        end = max(self.size - _TRAILER.size, 0)
        trailer = self._file.read_at(_TRAILER.size, end)
        with self._refusing_damage():
            require(end and trailer.endswith(MAGIC), "its end is missing")
            start: int = _TRAILER.unpack(trailer)[0]
            require(len(_HEADER) <= start <= end - _CHECKSUM.size, "its footer is out of place")
        return start

    def _read_footer(self, footer: Bytes, start: int) -> None:
        head, sizes, counts, lengths, places, ranges, dictionaries = split_items(footer)
        text, message = split_items(read_zstd(head).to_pybytes())
        facts, schema = json.loads(bytes(text)), pa.ipc.read_schema(pa.py_buffer(bytes(message)))
        by, bounds, nullable = list(facts["by"]), dict(facts["bounds"]), set(facts["nulls"])
        self.settings = Settings(schema, facts["time"], by, bounds, nullable)
        self.places = {name: place for place, name in enumerate(schema.names)}
        self.types = {field.name: plain_type(field.type) for field in schema}
        named = {*self.settings.indexed, *bounds}
        require(len(self.places) == len(schema) and named <= self.places.keys(), "a name is wrong")
        require(all(0 <= b < 2**1024 for b in bounds.values()), "a bound is wrong")
        if (time := self.settings.time) is not None:
            require(number_dtype(self.types[time]) is not None, "its time is wrong")

        n_blocks, n_columns = facts["blocks"], len(schema)
        require(0 <= n_blocks * max(n_columns, 1) * _LEAST_CELL_BYTES <= start, "too many blocks")
        require(n_columns or not n_blocks, "it has rows but no columns")
        flat = _counts(sizes, n_blocks * n_columns, _LEAST_CELL_BYTES, start)
        self.cell_sizes = flat.reshape(n_columns, n_blocks).T
        ends = len(_HEADER) + self.cell_sizes.cumsum().reshape(n_blocks, n_columns)
        self._offsets = ends - self.cell_sizes
        require(ends.max(initial=len(_HEADER)) == start, "its cells do not fill it")
        self._read_runs(_counts(counts, n_blocks, 1, MAX_BLOCK_ROWS), lengths, places)

        self._ranges = split_items(ranges)
        self._dictionaries: list[Bytes] = []
        self._latest: dict[str, tuple[int, Any]] = {}
        #: For each column, the bytes of each of its dictionaries by their numbers.
        self.dictionary_sizes: dict[str, dict[int, int]] = {name: {} for name in self.places}
        for number, item in enumerate(split_items(dictionaries)):
            place, rest = read_varint(item)
            name = schema.field(place).name
            require(types.is_dictionary(self.types[name]), "a dictionary has no column")
            self.dictionary_sizes[name][number] = len(item)
            self._dictionaries.append(rest)

    def _read_runs(self, counts: Array, coded_lengths: Bytes, coded_places: Bytes) -> None:
        self._first_runs = np.append(0, counts.cumsum())
        firsts, n_runs = self._first_runs[:-1], int(self._first_runs[-1])
        require(n_runs <= _MEAN_RUNS_PER_BLOCK * len(counts), "too many runs")
        lengths = _counts(coded_lengths, n_runs, 1, MAX_BLOCK_ROWS)
        places = read_array(coded_places, np.int64, n_runs)
        order = np.argsort(places, kind="stable")
        require((lengths[order].cumsum() == (places + lengths)[order]).all(), "runs overlap")
        self._runs = np.column_stack([places, lengths])
        self.block_rows = np.add.reduceat(lengths, firsts)
        require((self.block_rows <= MAX_BLOCK_ROWS).all(), "a block is too long")

        reach = np.maximum.accumulate(np.maximum.reduceat(places + lengths, firsts))
        is_last = reach == self.block_rows.cumsum()
        require((np.diff(reach[is_last], prepend=0) <= MAX_PART_ROWS).all(), "a part is too long")
        #: Blocks whose runs interleave share a number, and must be merged.
        self.merge_sets = is_last.cumsum() - is_last

    def _read_checked(self, offset: int, size: int) -> Bytes:
        data = memoryview(self._file.read_at(size, offset))
        content, checksum = data[: -_CHECKSUM.size], data[-_CHECKSUM.size :]
        if checksum != _CHECKSUM.pack(_checksum(content, int(offset))):
            raise ValueError(f"{self.path} is damaged: the checksum after byte {offset} is wrong")
        return content

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        """Arrow, JSON and NumPy each have their own errors for content that makes no sense."""
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            raise ValueError(f"{self.path} is damaged: {error}") from error


def _checksum(data: Bytes, offset: int) -> int:
    """It starts from the offset, so that bytes which have moved as a whole are noticed too."""
    return zlib.crc32(data, offset & 0xFFFFFFFF)


def _counts(data: Bytes, length: int, least: int, most: int) -> Array:
    counts = read_array(data, np.int64, length)
    require(((least <= counts) & (counts <= most)).all(), "a count is out of range")
    return counts
