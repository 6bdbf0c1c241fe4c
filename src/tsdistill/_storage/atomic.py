"""Replacing a file so that a reader, or a crash, finds the old one or the new, never a part."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file beside `path`, which takes its place if the block ends without an error."""
    target = os.path.realpath(os.fsdecode(path))  # a link keeps pointing at the file
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"path is {target!r}, which is not a regular file: name a file")
    folder = os.path.dirname(target)
    draft = os.path.join(folder, f".tsdistill-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
        _sync_folder(folder)
    except OSError as error:
        if error.filename == draft:
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            os.remove(draft)


def _sync_folder(folder: str) -> None:
    """Make a rename durable. Windows and some network file systems have no way to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
