"""Error-bounded compression of arrays. docs/compression-format.md specifies the bytes."""

from tsdistill.compression._codec import compress, decompress

__all__ = ["compress", "decompress"]
