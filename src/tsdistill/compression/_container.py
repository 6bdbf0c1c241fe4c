"""The header and the checksum around the blocks. docs/compression-format.md specifies them."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

MAGIC, VERSION = 0xD7, 1
LONGEST_BLOCK = 2**18
#: A series of at most this many samples is one block, and its header does not say so.
LONGEST_UNCUT = 2**16
DTYPES = ("f8", "f4", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1", "M8", "m8")
UNITS = ("generic", "Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as")


class Header(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    axis: int
    n_parts: int  # blocks in each series

    @property
    def n_blocks(self) -> int:
        size = math.prod(self.shape)
        return size and size // self.shape[self.axis] * self.n_parts


def wrap(header: Header, blocks: Iterable[Any]) -> bytes:
    """The header, the buffers in `blocks`, and the checksum."""
    dtype, shape, axis, n_parts = header
    name = dtype.str
    numbers = [VERSION, DTYPES.index(name[1:3]) + 16 * (name[0] == ">") + 32 * len(shape)]
    if dtype.kind in "mM":
        unit, count = np.datetime_data(dtype)
        numbers.append(UNITS.index(unit) + 16 * count)
    numbers += [*shape, axis] if len(shape) > 1 else shape
    if shape[axis] > LONGEST_UNCUT:
        numbers.append(n_parts)
    head = bytearray([MAGIC])
    for number in numbers:
        while number > 127:
            head.append(number & 127 | 128)
            number >>= 7
        head.append(number)
    parts, checksum = [head, *blocks], 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([*parts, checksum.to_bytes(4, "little")])


def unwrap(data: Any) -> tuple[Header, memoryview]:
    """Check the checksum, and return the header and the blocks. This allocates nothing large."""
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(
            f"data must be the bytes that compress returned, not a {type(data).__name__}"
        ) from None
    view = view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
    if len(view) < 2 or view[0] != MAGIC:
        raise ValueError("the data does not start as that of compress does")
    if view[1] != VERSION:
        raise ValueError(
            f"the data says that it has format {view[1]}, and this tsdistill reads format "
            f"{VERSION}: it is damaged, or needs a newer tsdistill"
        )
    view, checksum = view[:-4], int.from_bytes(view[-4:], "little")
    if zlib.crc32(view) != checksum:
        raise ValueError("the compressed data is damaged or cut short: its checksum is wrong")
    try:
        header, end = _read_header(view)
    except (IndexError, TypeError, ValueError, OverflowError):
        raise ValueError("the compressed data is damaged: its header is impossible") from None
    return header, view[end:]


def _read_header(view: memoryview) -> tuple[Header, int]:
    place = 2

    def take() -> int:
        nonlocal place
        number = 0
        for shift in range(0, 63, 7):
            number |= (view[place] & 127) << shift
            place += 1
            if view[place - 1] < 128:
                return number
        raise ValueError

    ndim, kind = divmod(take(), 32)
    name = "<>"[kind // 16] + DTYPES[kind % 16]
    if name[1] in "mM":
        count, unit = divmod(take(), 16)
        if not 0 < count < 2**31:
            raise ValueError
        name += f"[{count}{UNITS[unit]}]" if unit else ""
    if ndim > 64:
        raise ValueError
    shape = tuple([take() for _ in range(ndim)])
    axis = take() if ndim > 1 else 0
    n_parts = take() if shape[axis] > LONGEST_UNCUT else 1
    header = Header(np.dtype(name), shape, axis, n_parts)
    is_cut_well = n_parts <= max(shape[axis], 1) and shape[axis] <= n_parts * LONGEST_BLOCK
    n_bytes = len(view) - place
    if not is_cut_well or header.n_blocks > n_bytes or (n_bytes and not header.n_blocks):
        raise ValueError
    return header, place
