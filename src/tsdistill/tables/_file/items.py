"""The pieces that cells and footers are made of: items, arrays of numbers and Zstandard frames."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from tsdistill._input.arrays import Array
from tsdistill.compression._codec import decompress
from tsdistill.compression._container import unwrap

Bytes: TypeAlias = bytes | memoryview

#: The most that a frame, or the texts of a cell, may unpack to.
MAX_BYTES = 2**31 - 1
_BEST_ZSTD_RATIO = 2**15  # a block of 128 KiB takes at least 4 bytes


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(what)


def join_items(items: Iterable[Bytes]) -> bytes:
    return b"".join(piece for item in items for piece in (varint(len(item)), item))


def split_items(data: Bytes) -> list[Bytes]:
    items: list[Bytes] = []
    rest = memoryview(data)
    while rest:
        length, rest = read_varint(rest)
        require(length <= len(rest), "an item is cut short")
        items.append(rest[:length])
        rest = rest[length:]
    return items


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def read_varint(data: Bytes) -> tuple[int, memoryview]:
    """The number at the start of `data`, and the bytes after it."""
    number = 0
    for place, byte in enumerate(data[:5]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, memoryview(data)[place + 1 :]
    raise ValueError("a length has no end")


def read_array(data: Bytes, dtype: DTypeLike, length: int, *, or_fewer: bool = False) -> Array:
    """`decompress`, for an array whose dtype and length are known. It checks them first."""
    header, _ = unwrap(data)
    shape = header.shape
    fits = len(shape) == 1 and (shape[0] <= length if or_fewer else shape[0] == length)
    require(fits and header.dtype == np.dtype(dtype), "an array has the wrong dtype or length")
    return decompress(data)


def zstd(data: Any) -> bytes:
    require(len(data) <= MAX_BYTES, "a block of it takes over 2 GiB")
    return varint(len(data)) + pa.Codec("zstd", 3).compress(data, asbytes=True)


def read_zstd(data: Bytes) -> Any:
    size, frame = read_varint(data)
    require(size <= min(MAX_BYTES, _BEST_ZSTD_RATIO * len(frame)), "a frame is too long")
    return pa.decompress(frame, size, "zstd")
