"""How many CPUs this process may keep busy."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress


def count_usable_cpus(root: str = "/") -> int:
    """Those that it may run on, or fewer if a control group, as of a container, sets a quota."""
    if hasattr(os, "process_cpu_count"):
        count = os.process_cpu_count()
    elif hasattr(os, "sched_getaffinity"):
        count = len(os.sched_getaffinity(0))
    else:
        count = os.cpu_count()
    return min([count or 1, *_quotas(root)])


def _quotas(root: str) -> Iterator[int]:
    """Linux keeps them in one file for each group (version 2), or in two (version 1)."""
    for group in _groups(root):
        for files in (
            [f"{group}/cpu.max"],
            [f"cpu/{group}/cpu.cfs_quota_us", f"cpu/{group}/cpu.cfs_period_us"],
        ):
            with suppress(OSError, ValueError):  # no such file, or the quota is "max"
                text = " ".join(_read(f"{root}/sys/fs/cgroup/{file}") for file in files)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _groups(root: str) -> set[str]:
    """This process's groups and all above them, since each one's quota binds."""
    groups = set()
    with suppress(OSError):
        for line in _read(f"{root}/proc/self/cgroup").splitlines():
            steps = line.split(":", 2)[-1].split("/")
            groups |= {"/".join(steps[: count + 1]) for count in range(len(steps))}
    return groups


def _read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()
