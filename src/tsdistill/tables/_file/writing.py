"""Writing a table file, a part at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tsdistill._input.arguments import check_workers
from tsdistill._storage.atomic import replacing
from tsdistill._threads import run_parts
from tsdistill.tables._arrow import types
from tsdistill.tables._file import cells
from tsdistill.tables._file.blocks import Block, cut_into_blocks
from tsdistill.tables._file.columns import to_numbers, validity
from tsdistill.tables._file.container import Settings, Writer
from tsdistill.tables._file.source import bound_in_ticks, naming_column, open_table, parts

_NANOSECONDS_PER_VALUE = 15


def write(
    frame: Any,
    path: Any,
    epsilon: Any,
    time: Any,
    by: Any,
    workers: int,
    *,
    verify: bool = False,
    progress: Callable[[int], object] = id,
) -> dict[str, float]:
    """`tables.write`. It calls `progress` with the rows so far after each part.

    With `verify` it decodes each cell too, and returns each column's worst error in its ticks.
    """
    check_workers(workers)
    settings, batches = open_table(frame, epsilon, time, by)
    worst, n_rows = np.zeros(len(settings.schema)), 0
    with replacing(path) as file:
        writer = Writer(file, settings)
        for columns in parts(settings.schema, batches):
            errors = _write_part(writer, settings, columns, n_rows, workers, verify)
            worst, n_rows = np.maximum(worst, errors), n_rows + len(columns[0])
            progress(n_rows)
        writer.finish()
    return dict(zip(settings.schema.names, worst.tolist(), strict=True))


def _write_part(
    writer: Writer,
    settings: Settings,
    columns: list[Any],
    first_row: int,
    workers: int,
    verify: bool,
) -> Any:
    names, n_rows = settings.schema.names, len(columns[0])
    bounds = [bound_in_ticks(settings, name) for name in names]
    dictionaries = {}
    for place, column in enumerate(columns):
        if column.null_count:
            settings.nullable.add(names[place])
        if types.is_dictionary(column.type):
            with naming_column(names[place]):
                dictionaries[place] = writer.add_dictionary(place, column.dictionary)
    if n_rows == 0:
        return 0
    keys = [columns[names.index(name)] for name in settings.by]
    time = None if settings.time is None else columns[names.index(settings.time)]
    blocks = list(cut_into_blocks(keys, time, n_rows))
    errors = np.zeros((len(columns), len(blocks)))

    def encode(place: int, number: int) -> bytes:
        block, bound = blocks[number], bounds[place]
        with naming_column(names[place]):
            column = columns[place].take(block.rows)
            is_first = block.is_first if names[place] == settings.time else None
            cell = cells.encode(column, bound, is_first, dictionaries.get(place, 0))
            if verify:
                back = cells.decode(cell, column.type, len(column), lambda _: column.dictionary)
                errors[place, number] = _worst_error(column, back)
                if not errors[place, number] <= bound:
                    raise ValueError("it did not decode to within its bound, which is a bug")
        return cell

    def encode_some(start: int, stop: int) -> list[bytes]:
        return [encode(*divmod(task, len(blocks))) for task in range(start, stop)]

    cost = n_rows * len(columns) * _NANOSECONDS_PER_VALUE
    coded = [cell for some in run_parts(encode_some, errors.size, cost, workers) for cell in some]
    for number, block in enumerate(blocks):
        runs = block.runs + np.array([first_row, 0])
        writer.add_block(coded[number :: len(blocks)], runs, _ranges(block, keys, time))
    return errors.max(axis=1)


def _ranges(block: Block, keys: list[Any], time: Any | None) -> list[Any]:
    return [*map(block.key_range, keys), *([] if time is None else [block.time_range(time)])]


def _worst_error(column: Any, back: Any) -> float:
    """Infinity, or NaN, if they differ by anything but the size of numbers."""
    if types.is_dictionary(column.type):
        column, back = column.indices, back.indices
    values, restored = to_numbers(column), to_numbers(back)
    if values is None or restored is None:
        # Arrow calls NaN unequal to itself, so only the text of nested values can be compared.
        is_equal = back.equals(column) or repr(back.to_pylist()) == repr(column.to_pylist())
        return 0 if is_equal else np.inf
    is_valid = validity(column)
    if (is_valid != validity(back)).any():
        return np.inf
    bits = f"u{values.itemsize}"
    if not (is_changed := is_valid & (values.view(bits) != restored.view(bits))).any():
        return 0
    values, restored = values[is_changed], restored[is_changed]
    if values.dtype.kind == "f":
        return float(np.abs(values.astype(float) - restored).max())
    high, low = np.maximum(values, restored), np.minimum(values, restored)
    return int((high.view(bits) - low.view(bits)).max())
