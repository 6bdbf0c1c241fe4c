"""Many files as one table: which they are, and the schema that they share."""

from __future__ import annotations

import io
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from tsdistill.tables._arrow import plain_type, types
from tsdistill.tables._file.columns import value_type

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def list_files(path: Any) -> list[str]:
    """The files that a path, a folder or a list of those stands for."""
    files: list[str] = []
    is_several = isinstance(path, Iterable) and not isinstance(path, str | bytes | io.IOBase)
    for one in path if is_several else [path]:
        name = os.fsdecode(one)
        files += files_under(name, "*.tsd") if os.path.isdir(name) else [name]
    if not files:
        raise ValueError(f"there is no .tsd file in {path!r:.200}")
    return files


def files_under(folder: str, pattern: str) -> list[str]:
    """The files at any depth, in order of their names with 9 before 10, without hidden ones."""
    found = [
        str(file)
        for file in Path(folder).rglob(pattern)
        if not file.is_dir() and all(part[0] not in "._" for part in file.relative_to(folder).parts)
    ]
    return sorted(found, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def common_schema(schemas: list[Any]) -> Any:
    """Every column of any of the schemas, in a type that holds its values in all of them."""
    if all(schema.equals(schemas[0], check_metadata=True) for schema in schemas[1:]):
        return schemas[0]
    versions = defaultdict(list)
    for schema in schemas:
        for field in schema:
            versions[field.name].append(field)
    fields = []
    for name, own in versions.items():
        field = own[0]
        if not all(other.equals(field, check_metadata=True) for other in own):
            kinds = [plain_type(other.type) for other in own]
            if not all(types.is_dictionary(kind) or types.is_null(kind) for kind in kinds):
                kinds = list(map(value_type, kinds))
            plain = [pa.schema({name: kind}) for kind in kinds]
            try:
                field = pa.unify_schemas(plain, promote_options="permissive").field(0)
            except (TypeError, ValueError, NotImplementedError):
                found = " and as ".join(dict.fromkeys(str(other.type) for other in own))
                raise ValueError(
                    f"the files hold the column {name!r} as {found}: read them apart"
                ) from None
        if len(own) == len(schemas):
            fields.append(field)
        elif not _UNNAMED_INDEX.fullmatch(name):  # the other files' rows have only their numbers
            fields.append(field.with_nullable(True))
    return pa.schema(fields, _common_metadata(schemas, fields))


def _common_metadata(schemas: list[Any], fields: list[Any]) -> Any:
    """The first schema's, without what it tells pandas of columns whose type has changed."""
    first = schemas[0]
    if (facts := first.pandas_metadata) is None:
        return first.metadata
    kinds = {field.name: plain_type(field.type) for field in fields}
    changed = {field.name for field in first if kinds.get(field.name) != plain_type(field.type)}
    for column in facts["columns"]:
        if column.get("field_name") in changed:
            column.update(pandas_type="object", numpy_type="object", dtype="", metadata=None)
    return first.metadata | {b"pandas": json.dumps(facts)}
