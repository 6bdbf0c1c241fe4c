"""The ``tsdistill`` command: pack, unpack and info for tables, and otherwise a demonstration."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from tsdistill._command import demo
from tsdistill._extras import needs_extra

_SUMMARIES = {
    "pack": "store Parquet or Arrow files in a small table file, within bounds",
    "unpack": "write the rows of table files to a Parquet file",
    "info": "show the rows, time span, bounds and bytes of table files",
}
_TABLE_FILES = "a .tsd file, or a folder of them"


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = words.pop(0) if words and words[0] in _SUMMARIES else None
    parser = _demo_parser() if command is None else _table_parser(command)
    options = parser.parse_args(words)
    try:
        if command is None:
            demo.run(options)
        else:
            with needs_extra("tables"):
                from tsdistill._command import files
            getattr(files, command)(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough; Python must not flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except (OSError, ValueError, TypeError, ImportError, NotImplementedError) as error:
        sys.exit(f"{parser.prog}: {error}")


def _demo_parser() -> argparse.ArgumentParser:
    commands = "".join(f"\n  tsdistill {name:<8}{text}" for name, text in _SUMMARIES.items())
    parser = argparse.ArgumentParser(
        prog="tsdistill",
        description=demo.__doc__,
        epilog=f"commands for tables, each with its own --help:{commands}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    demo.add_arguments(parser)
    return parser


def _table_parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"tsdistill {command}", description=_SUMMARIES[command])
    add = parser.add_argument
    if command == "info":
        add("source", nargs="+", help=_TABLE_FILES)
        return parser

    def add_list(flag: str, metavar: str, text: str) -> None:
        add(flag, nargs="+", action="extend", metavar=metavar, help=text)

    if command == "pack":
        add("source", nargs="+", help="a Parquet or Arrow file, or a folder of them")
        add("target", help="the .tsd file to write")
        add("--time", metavar="COLUMN", help="the column of times")
        add_list("--by", "COLUMN", "the key columns, which tell the series apart")
        add_list("--within", "COLUMN=BOUND", "such as temp=0.1 or ts=500ms; all else stays exact")
    else:
        add("source", nargs="+", help=_TABLE_FILES)
        add("target", help="the Parquet file to write")
        add_list("--columns", "COLUMN", "only these columns")
        add("--start", metavar="TIME", help="only from this time on, such as 2026-01-31T08:00Z")
        add("--stop", metavar="TIME", help="only up to and including this time")
        add_list("--where", "KEY=VALUE", "only these values of the key columns")
    add("--workers", type=int, default=1, metavar="N", help="threads, or -1 for all CPUs (1)")
    add("--force", action="store_true", help="replace the target if it exists")
    return parser
