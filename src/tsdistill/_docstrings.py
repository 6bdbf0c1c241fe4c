"""Parameters that many functions share, described once."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented")


def documented(**entries: str) -> Callable[[Documented], Documented]:
    """Replace each line ``{name}`` of a docstring by that entry, at the line's indentation."""

    def fill_in(target: Documented) -> Documented:
        if target.__doc__:  # python -OO drops them
            target.__doc__ = "\n".join(map(expand, target.__doc__.split("\n")))
        return target

    def expand(line: str) -> str:
        indent, _, rest = line.partition("{")
        if indent.strip() or not rest.endswith("}") or not rest[:-1].isidentifier():
            return line
        return "\n".join(indent + part for part in entries[rest[:-1]].strip().split("\n"))

    return fill_in
