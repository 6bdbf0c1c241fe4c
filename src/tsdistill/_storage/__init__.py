"""Saving, loading and pickling, all from one declaration of each kind's arrays.

A class derives from `Stored` and declares its arrays as the annotated fields of named tuples.
docs/model-format.md describes the result.
"""

from tsdistill._storage.fields import choice, flags, floats, integers, stable_poles, values
from tsdistill._storage.record import Record
from tsdistill._storage.stored import Stored, arrays_of, read_stored, unpickle

__all__ = [
    "Record",
    "Stored",
    "arrays_of",
    "choice",
    "flags",
    "floats",
    "integers",
    "read_stored",
    "stable_poles",
    "unpickle",
    "values",
]

unpickle.__module__ = __name__  # the one name that pickles hold: it must stay importable here
