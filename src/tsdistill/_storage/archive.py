"""The container of a saved model: named arrays in one zip file, written and read with care."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._storage.atomic import replacing
from tsdistill._storage.fields import values
from tsdistill._storage.record import Record

if TYPE_CHECKING:
    from zipfile import ZipFile

FORMAT = "tsdistill"
_MOST_UNPACKED_BYTES = 1 << 30  # of a file that is itself smaller


def write_archive(path: str | os.PathLike[str], arrays: dict[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, n_arrays=len(arrays) + 2, format=FORMAT, **arrays)


class _Archive:
    """The arrays of an open file."""

    def __init__(self, file: ZipFile, name: str, most_bytes: int) -> None:
        self._file = file
        self._name = name
        self._most_bytes = most_bytes
        self._members = {info.filename.removesuffix(".npy"): info for info in file.infolist()}
        self._check_size(sum(info.file_size for info in file.infolist()))

    def names(self) -> Collection[str]:
        return self._members.keys()

    def describe(self, name: str) -> tuple[np.dtype[Any], tuple[int, ...]]:
        member = self._members[name]
        with _refusing_damage(self._name), self._file.open(member) as file:
            if np.lib.format.read_magic(file) != (1, 0):
                raise ValueError(f"{name!r} is not in version 1.0 of the .npy format")
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            n_held = member.file_size - file.tell()
        n_claimed = math.prod(shape) * dtype.itemsize
        self._check_size(n_claimed)
        if n_claimed != n_held and not dtype.hasobject:  # which no declaration allows
            raise _damaged(self._name, f"{name!r} has {n_held} bytes for the shape {shape}")
        return dtype, shape

    def read(self, name: str) -> Array:
        with _refusing_damage(self._name), self._file.open(self._members[name]) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    def _check_size(self, n_bytes: int) -> None:
        if n_bytes > self._most_bytes:
            raise ValueError(
                f"{self._name} is oversized: it claims more than {self._most_bytes} bytes"
            )


@contextmanager
def open_archive(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Open a file and check that it is a model, of a size that can be read."""
    import zipfile  # slow to import

    name = repr(os.fsdecode(path))
    foreign = ValueError(f"{name} is not a tsdistill model: load takes a file written by .save")
    with open(path, "rb") as raw:
        if not b"PK\x03\x04".startswith(raw.read(4)):
            raise foreign
        with _refusing_damage(name):
            file = zipfile.ZipFile(raw)
        most_bytes = max(_MOST_UNPACKED_BYTES, os.fstat(raw.fileno()).st_size)
        record = Record(_Archive(file, name, most_bytes), name)
        # No checksum covers a zip's directory, and damage there can hide an optional array.
        if "n_arrays" in record and record.take("n_arrays", values("iu")) != len(file.infolist()):
            raise _damaged(name, "some of its arrays are missing")
        if "format" not in record or record.take("format", values("U")) != FORMAT:
            raise foreign
        yield record


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's parser raise a dozen kinds
        raise _damaged(name, error) from None


def _damaged(name: str, cause: object) -> ValueError:
    return ValueError(f"{name} is cut short or damaged ({cause}): save it again")
