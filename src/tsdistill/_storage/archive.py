"""The container of a saved model: named arrays in one zip file, written and read with care."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from tsdistill._input.arrays import Array

if TYPE_CHECKING:
    from zipfile import ZipFile

FORMAT = "tsdistill"
VERSION = 1
MOST_BYTES = 1 << 30
_HEADER_BYTES = 1 << 12  # more than any array's header takes


def write_model(path: str | os.PathLike[str], kind: str, arrays: dict[str, Any]) -> None:
    """Write beside `path`, then rename: a reader sees the old file or the new, never a part."""
    members = {"format": FORMAT, "version": np.int64(VERSION), "kind": kind, **arrays}
    n_bytes = sum(np.asarray(member).nbytes + _HEADER_BYTES for member in members.values())
    if n_bytes > MOST_BYTES:
        raise ValueError(
            f"the model takes {n_bytes} bytes, but a file may hold {MOST_BYTES}: keep fewer filters"
        )
    target = os.path.realpath(os.fsdecode(path))  # a link keeps pointing at the model
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"path is {target!r}, which is not a regular file: name the model's file")
    draft = os.path.join(os.path.dirname(target), f".tsdistill-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode)
            np.savez(file, **members)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == draft:
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            os.remove(draft)


class Archive:
    """An open model file, whose arrays are checked against their roles before they are read."""

    def __init__(self, file: ZipFile, name: str) -> None:
        self._file = file
        self._name = name
        self._unread = set(file.namelist())

    def inconsistent(self, problem: str) -> ValueError:
        return ValueError(f"{self._name} is an inconsistent model file: {problem}")

    def take(self, key: str, kinds: str, *shape: int | None) -> Array:
        """Read an array of one of NumPy's dtype `kinds`. None stands for any extent above 0."""
        member = f"{key}.npy"
        if member not in self._unread:
            raise self.inconsistent(f"it lacks the array {key!r}")
        self._unread.remove(member)
        with _refusing_damage(self._name), self._file.open(member) as file:
            if np.lib.format.read_magic(file) != (1, 0):
                raise ValueError(f"{key!r} is not in version 1.0 of the .npy format")
            found, _, dtype = np.lib.format.read_array_header_1_0(file)
            if math.prod(found) * dtype.itemsize > MOST_BYTES:
                raise _Oversized
            n_bytes = self._file.getinfo(member).file_size - file.tell()
        if dtype.kind not in kinds or dtype.itemsize == 0:
            raise self.inconsistent(f"{key!r} has the dtype {dtype}")
        if len(found) != len(shape) or any(
            extent < 1 or wanted not in (None, extent)
            for extent, wanted in zip(found, shape, strict=True)
        ):
            raise self.inconsistent(f"{key!r} has the shape {found}, not {shape}")
        with _refusing_damage(self._name), self._file.open(member) as file:
            if math.prod(found) * dtype.itemsize != n_bytes:
                raise ValueError(f"{key!r} has {n_bytes} bytes for the shape {found}")
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
        return array.astype(dtype.newbyteorder("="), order="C", copy=False)

    def text(self, key: str) -> str:
        return str(self.take(key, "U"))

    def check_all_read(self) -> None:
        if self._unread:
            raise self.inconsistent(f"it has the unknown member {min(self._unread)!r}")


class _Oversized(Exception):
    pass


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _Oversized:
        raise ValueError(f"{name} is oversized: it claims more than {MOST_BYTES} bytes") from None
    except MemoryError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's parser raise a dozen kinds
        raise ValueError(f"{name} is cut short or damaged ({error}): save it again") from None


@contextmanager
def open_model(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """Open a file and check that it is a model, of a size and a version that can be read."""
    import zipfile  # slow to import

    name = repr(os.fsdecode(path))
    foreign = ValueError(f"{name} is not a tsdistill model: load takes a file written by .save")
    with open(path, "rb") as raw:
        if not b"PK\x03\x04".startswith(raw.read(4)):
            raise foreign
        with _refusing_damage(name):
            file = zipfile.ZipFile(raw)
            if sum(member.file_size for member in file.infolist()) > MOST_BYTES:
                raise _Oversized
        archive = Archive(file, name)
        if "format.npy" not in file.namelist() or archive.text("format") != FORMAT:
            raise foreign
        version = int(archive.take("version", "iu"))
        if version > VERSION:
            raise ValueError(
                f"{name} has the newer format version {version}, and this tsdistill reads up to "
                f"{VERSION}: upgrade tsdistill"
            )
        if version < 1:
            raise archive.inconsistent(f"its format version is {version}")
        yield archive
        archive.check_all_read()
