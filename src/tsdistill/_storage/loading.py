"""Reading a saved model or stream. docs/model-format.md defines the file."""

from __future__ import annotations

import os
from typing import Any

from tsdistill._storage.archive import open_archive
from tsdistill._storage.fields import choice, values
from tsdistill._storage.stored import KINDS, class_of, read_stored


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model, a filter bank or a stream that its `save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
        A file of this version of tsdistill, or of any earlier one.

    Returns
    -------
    object
        Of the class that was saved. It gives the results that the saved object gave, and a
        stream goes on from where it was.

    Raises
    ------
    ValueError
        If the file is cut short or damaged, not a model, inconsistent, oversized or of a newer
        format. The message says which.

    See Also
    --------
    RPFB.save, RPFBClassifier.save, RPFBDetector.save, StreamReducer.save : Write such a file.

    Examples
    --------
    >>> import pathlib, tempfile, tsdistill as td
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "filters.npz")
    ...     td.RPFB(8, seed=0).fit([[1, 3, 2, 5]]).save(path)
    ...     td.load(path).n_filters
    8
    """
    with open_archive(path) as record:
        record.set_version(record.take("version", values("iu")))
        stored = read_stored(class_of(record.take("kind", choice(KINDS))), record)
        record.check_all_read()
        return stored
