"""Sharing a job among threads.

Threads live for one call only, which keeps the package safe across fork.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from tsdistill._cpus import count_usable_cpus
from tsdistill._input.arguments import check_workers
from tsdistill._kernels import kernels

Result = TypeVar("Result")

# A thread takes about 0.1 ms to start, so it must bring several times that in work.
_LEAST_NANOSECONDS_PER_THREAD = 400_000
# Several parts for each thread even out items of unequal cost.
_PARTS_PER_THREAD = 8


def count_workers(workers: int) -> int:
    """Check `workers` and turn -1 into the number of CPUs that this process may use."""
    count = check_workers(workers)
    return count if count > 0 else count_usable_cpus()


def run_parts(
    task: Callable[[int, int], Result], n_items: int, nanoseconds: float, workers: int
) -> list[Result]:
    """Call ``task(start, stop)`` on ranges that cover `n_items`; return the results in order.

    `nanoseconds` is a rough cost of the whole job: a small job runs as one part on this thread.
    An error or Ctrl-C in any part stops the others at their next poll, and is raised here.
    """
    most_parts = min(n_items, int(nanoseconds // _LEAST_NANOSECONDS_PER_THREAD))
    if check_workers(workers) == 1 or most_parts < 2:
        return [task(0, n_items)]
    n_threads = min(count_workers(workers), most_parts)
    if n_threads == 1:
        return [task(0, n_items)]
    n_parts = min(most_parts, n_threads * _PARTS_PER_THREAD)
    waiting = deque(range(n_parts))
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    stop = threading.Event()

    def work() -> None:
        kernels.thread_state.stop = stop
        try:
            while not stop.is_set():
                try:
                    part = waiting.popleft()
                except IndexError:
                    return
                results[part] = task(n_items * part // n_parts, n_items * (part + 1) // n_parts)
        except BaseException as error:
            errors.append(error)  # before the others stop, so that the cause comes first
            stop.set()
        finally:
            kernels.thread_state.stop = None

    threads: list[threading.Thread] = []
    try:
        for _ in range(n_threads - 1):
            thread = threading.Thread(target=work, name="tsdistill")
            try:
                thread.start()
            except RuntimeError:  # the system has no room for another: the rest do its share
                break
            threads.append(thread)
        work()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.1)  # on Windows, Ctrl-C cannot interrupt an endless wait
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    if errors:
        del errors[1:]
        raise errors.pop()  # a list that still held it would form a cycle with its traceback
    return [results[part] for part in range(n_parts)]
