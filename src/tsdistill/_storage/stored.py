"""The base of every class that can be saved, loaded and pickled."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from tsdistill._storage.archive import write_archive
from tsdistill._storage.record import VERSION, InMemory, Record

Kind = TypeVar("Kind", bound="Stored")

#: The public names of the stored classes, by which files and pickles refer to them.
KINDS = (
    "DetectorStream",
    "FilterBank",
    "FilterStream",
    "RPFB",
    "RPFBClassifier",
    "RPFBDetector",
    "RPFBRegressor",
    "StreamReducer",
    "SwingingDoor",
)


class Stored:
    """Gives `save`, `tsdistill.load`, pickling and copying, from `_arrays` and `_restore`.

    A file holds the arrays alone. A pickle adds the instance's public attributes, such as a
    constructor's parameters, which may be any objects. They are all that is kept of an estimator
    that is not fitted, so the class itself must hold the defaults of its private attributes.
    """

    #: Private attributes that a pickle holds too. This one is set by scikit-learn's routing.
    _also_pickled: ClassVar[tuple[str, ...]] = ("_metadata_request",)

    def _arrays(self) -> dict[str, Any]:
        """All that results depend on, made with `arrays_of`; or an error, if not fitted."""
        raise NotImplementedError

    def _restore(self, record: Record) -> None:
        """Set up this object, on which ``__init__`` has not run, from what `_arrays` gave."""
        raise NotImplementedError

    def _is_fitted(self) -> bool:
        return True

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this object to a file, from which `tsdistill.load` makes an equal one.

        The file holds plain arrays and no code, and opens in every later version.

        Parameters
        ----------
        path : str or path
            The file's exact name: no suffix is added. If writing fails, a file that was
            already there stays whole.

        Raises
        ------
        ValueError
            If this is an estimator that is not fitted.
        """
        kind, arrays = _kind_of(self), self._arrays()
        # A file that `load` would refuse must not replace a good one.
        read_stored(class_of(kind), Record(InMemory(arrays), f"what this {kind} would save"))
        write_archive(path, {"version": VERSION, "kind": kind, **arrays})

    def __reduce__(self) -> tuple[Any, ...]:
        kind = _kind_of(self)
        attributes = {
            name: value
            for name, value in vars(self).items()
            if not name.startswith("_") or name in self._also_pickled
        }
        arrays = self._arrays() if self._is_fitted() else None
        named = kind if type(self) is class_of(kind) else type(self)  # a user's subclass
        return unpickle, (named, VERSION, arrays, attributes)


def arrays_of(part: Stored | tuple[Any, ...], prefix: str = "") -> dict[str, Any]:
    """The arrays of a declared named tuple, but for None; or those of a stored object."""
    arrays = part._arrays() if isinstance(part, Stored) else part._asdict()  # type: ignore[attr-defined]
    return {prefix + name: array for name, array in arrays.items() if array is not None}


def read_stored(kind: type[Kind], record: Record) -> Kind:
    """Build an object from its arrays, which may be only some of the record's."""
    stored = kind.__new__(kind)
    stored._restore(record)
    return stored


def unpickle(
    kind: str | type[Stored],
    version: int,
    arrays: dict[str, Any] | None,
    attributes: dict[str, Any],
) -> Stored:
    record = Record(InMemory(arrays or {}), "the pickle")
    record.set_version(version)
    cls = class_of(kind) if isinstance(kind, str) else kind
    stored = cls.__new__(cls) if arrays is None else read_stored(cls, record)
    record.check_all_read()
    vars(stored).update(attributes)
    return stored


def class_of(kind: str) -> type[Stored]:
    return getattr(import_module("tsdistill"), kind)


def _kind_of(stored: Stored) -> str:
    own = (cls for cls in type(stored).__mro__ if cls.__module__.startswith("tsdistill."))
    return next(cls.__name__ for cls in own if cls.__name__ in KINDS)
