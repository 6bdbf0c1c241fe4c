"""Reading a model's arrays, from a file or a pickle, as their declarations demand."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Protocol, TypeVar

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._storage.fields import Field, fields_of

Part = TypeVar("Part", bound=tuple[Any, ...])

#: The format that is written. Every earlier one is read too.
VERSION = 3


class Source(Protocol):
    """Named arrays, whose dtype and shape can be had without reading them."""

    def names(self) -> Collection[str]: ...

    def describe(self, name: str) -> tuple[np.dtype[Any], tuple[int, ...]]: ...

    def read(self, name: str) -> Array:
        """An array that nothing else refers to."""


class InMemory:
    """The arrays of a pickle."""

    def __init__(self, arrays: dict[str, Any]) -> None:
        self._arrays = {name: np.asarray(array) for name, array in arrays.items()}

    def names(self) -> Collection[str]:
        return self._arrays.keys()

    def describe(self, name: str) -> tuple[np.dtype[Any], tuple[int, ...]]:
        return self._arrays[name].dtype, self._arrays[name].shape

    def read(self, name: str) -> Array:
        return self._arrays[name].copy()


class Record:
    """A stored model. Each array's type and shape are checked before it is read.

    Attributes
    ----------
    version : int
        Of the format.
    extents : dict
        What each name in a shape has turned out to be. Set one to demand it.
    """

    def __init__(self, source: Source, name: str) -> None:
        self._source = source
        self._name = name
        self._unread = set(source.names())
        self.version = VERSION
        self.extents: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._unread

    def set_version(self, version: int) -> None:
        if version > VERSION:
            raise ValueError(
                f"{self._name} has the newer format version {version}, and this tsdistill reads "
                f"up to {VERSION}: upgrade tsdistill"
            )
        self.require(version >= 1, f"its format version is {version}")
        self.version = version

    def require(self, holds: object, problem: str) -> None:
        """Refuse the model unless a relation between its arrays holds."""
        if not holds:
            raise ValueError(f"{self._name} is an inconsistent model file: {problem}")

    def read(self, part: type[Part], prefix: str = "") -> Part:
        """Build a declared named tuple. A field that has a default may be absent.

        `prefix` goes before the names of its arrays and extents, to tell equal parts apart.
        """
        optional = part._field_defaults  # type: ignore[attr-defined]
        found = {
            name: self.take(name, field, prefix)
            for name, field in fields_of(part).items()
            if prefix + name in self or name not in optional
        }
        return part(**found)

    def take(self, name: str, field: Field, prefix: str = "") -> Any:
        """Read one array: native, contiguous and writable. A single value becomes a scalar."""
        name = prefix + name
        self.require(name in self, f"it lacks the array {name!r}")
        self._unread.remove(name)
        dtype, shape = self._source.describe(name)
        if dtype.kind not in field.kinds or dtype.itemsize == 0:
            self.require(False, f"{name!r} has the dtype {dtype}")
        self._match_shape(name, shape, field, prefix)
        array = self._source.read(name)
        self.require(array.size == 0 or field.is_valid(array), f"{name!r} has {field.fault}")
        array = array.astype(field.dtype or dtype.newbyteorder("="), order="C", copy=False)
        if field.shape:
            return array
        return array[()] if dtype.kind in "mM" else array.item()

    def check_all_read(self) -> None:
        self.require(
            not self._unread, f"it has the unknown array {min(self._unread, default='')!r}"
        )

    def _match_shape(self, name: str, shape: tuple[int, ...], field: Field, prefix: str) -> None:
        wanted: list[Any] = list(field.shape)
        if wanted[:1] == [...]:
            wanted[:1] = shape[: max(len(shape) - len(wanted) + 1, 0)]
        if len(wanted) == len(shape):
            wanted = [
                self.extents.setdefault(prefix + extent, found) if type(extent) is str else extent
                for extent, found in zip(wanted, shape, strict=True)
            ]
        self.require(tuple(wanted) == shape, f"{name!r} has the shape {shape}, not {tuple(wanted)}")
        self.require(field.may_be_empty or 0 not in shape, f"{name!r} is empty")
