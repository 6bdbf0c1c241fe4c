"""How many CPUs this process may keep busy."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath


def count_usable_cpus(root: str = "/") -> int:
    """Those that it may run on, or fewer if a control group, as of a container, sets a quota."""
    count: int | None
    if hasattr(os, "process_cpu_count"):
        count = os.process_cpu_count()
    elif hasattr(os, "sched_getaffinity"):
        count = len(os.sched_getaffinity(0))
    else:
        count = os.cpu_count()
    return min([count or 1, *_quotas(root)])


def _quotas(root: str) -> Iterator[int]:
    """The quotas of this process's groups and of all above them, since each one binds."""
    with suppress(OSError):
        for line in _read(f"{root}/proc/self/cgroup").splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers:  # cgroup v2
                mount, files = "", ["cpu.max"]
            elif "cpu" in controllers.split(","):  # cgroup v1, with a tree for each controller
                mount, files = "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
            else:
                continue
            for level in (PurePosixPath(group), *PurePosixPath(group).parents):
                folder = f"{root}/sys/fs/cgroup/{mount}/{level}"
                with suppress(OSError, ValueError):  # no such file, or the quota is "max"
                    text = " ".join(_read(f"{folder}/{file}") for file in files)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield math.ceil(quota / period)


def _read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()
