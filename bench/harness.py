"""The form of a benchmark case. The files of cases/ use it, and pytest collects them."""

import ctypes
import itertools
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pytest

import tsdistill
from tsdistill import baseline

Call = Callable[[], object]

OURS, BASELINE = "tsdistill", "baseline"

#: The facts and the least time of each call that this run has timed, for the report.
timings: list[tuple[dict[str, Any], float]] = []


@dataclass
class Calls:
    """One job, as tsdistill does it and as others do. Each call must bear repeating.

    `baseline`, or a peer, is left out (or None) where it would take too long. `n_samples` adds
    our samples a second to the report, and `figures` whatever else it returns, such as the
    points kept; it is called once, untimed.
    """

    ours: Call
    baseline: Call | None = None
    peers: Mapping[str, Call | None] = field(default_factory=dict)
    n_samples: int | None = None
    figures: Callable[[], Mapping[str, float]] = dict


def with_twin(name: str, *arguments: object, **options: object) -> tuple[Call, Call]:
    """A function of tsdistill and its twin in `baseline`, on the same arguments."""
    ours, twin = getattr(tsdistill, name), getattr(baseline, name)
    return partial(ours, *arguments, **options), partial(twin, *arguments, **options)


def case(
    *,
    sizes: Sequence[int] = (),
    against: Sequence[str] = (),
    target: float | None = None,
    target_mean: float | None = None,
    target_rate: float | None = None,
    target_seconds: float | None = None,
    rounds: int | None = None,
    **variants: Iterable[object],
) -> Callable[[Callable[..., Calls]], Callable[..., None]]:
    """Make benchmarks of a function that builds the inputs and returns their `Calls`.

    The report gets a row for each combination of `size` and the variants, which the function
    takes by name. It runs only for the rows that are chosen.

    Parameters
    ----------
    sizes
        The values of `size`. Leave it out if the input has one size, as a recording has.
    against
        The names of the peers, and "baseline" if there is one.
    target, target_mean
        The least ratio wanted of the fastest peer's time (without peers, the baseline's) to ours:
        in every row, and as the rows' geometric mean.
    target_rate, target_seconds
        The least samples a second, and the longest time, wanted of us in every row.
    rounds
        For calls that take seconds: time just this many, with no call before them. With 1, CI
        calls tsdistill alone, since the peers may take minutes.
    **variants
        The values of each other argument.
    """
    targets = {"ratio": target, "mean": target_mean, "rate": target_rate, "seconds": target_seconds}
    targets = {kind: value for kind, value in targets.items() if value is not None}
    grid = {"size": sorted(sizes), **variants} if sizes else variants
    rows = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    is_baseline_needed = bool(target or target_mean) and set(against) == {BASELINE}

    def parameters() -> Iterable[object]:
        for position, who in itertools.product(range(len(rows)), (OURS, *against)):
            marks = [pytest.mark.target if targets else pytest.mark.sweep]
            if who == BASELINE and not is_baseline_needed:
                marks.append(pytest.mark.baseline)
            if position == 0 and (who == OURS or rounds != 1):
                marks.append(pytest.mark.first)
            yield pytest.param(position, who, marks=marks, id=f"{_label(rows[position])}: {who}")

    def decorate(build: Callable[..., Calls]) -> Callable[..., None]:
        @pytest.mark.parametrize(("position", "who"), list(parameters()))
        def time_one_call(benchmark, position, who):
            calls = _built(build, tuple(rows[position].items()))
            assert set(calls.peers) <= set(against), "name every peer in `against`"
            call = {OURS: calls.ours, BASELINE: calls.baseline, **calls.peers}.get(who)
            if call is None:
                pytest.skip("left out of this row")
            topic = build.__module__.rpartition(".")[2]
            facts = benchmark.extra_info
            facts.update(topic=topic, case=build.__name__, row=_label(rows[position]), who=who)
            benchmark.group = "{topic}: {case}, {row}".format(**facts)

            resident_before = _reset_resident_peak()
            if rounds:
                benchmark.pedantic(call, rounds=rounds)
            else:
                benchmark(call)
            if who == OURS:
                facts.update(peak_bytes=_resident_peak() - resident_before)
                figures = {name: float(value) for name, value in calls.figures().items()}
                facts.update(targets=targets, n_samples=calls.n_samples, figures=figures)
            if benchmark.enabled:
                timings.append((facts, benchmark.stats["min"]))

        time_one_call.__test__ = True
        return time_one_call

    return decorate


@lru_cache(maxsize=1)  # the calls of a row come one after another, and share its inputs
def _built(build: Callable[..., Calls], arguments: tuple[tuple[str, object], ...]) -> Calls:
    return build(**dict(arguments))


def _label(row: Mapping[str, object]) -> str:
    def words(name: str, value: object) -> str:
        if name == "size":
            return f"{value:,}"
        return value if isinstance(value, str) else f"{name}={value}"

    return ", ".join(itertools.starmap(words, row.items()))


_CAN_MEASURE_MEMORY = platform.libc_ver()[0] == "glibc"


def _reset_resident_peak() -> int:
    if _CAN_MEASURE_MEMORY:
        ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse, unseen, what others freed
        Path("/proc/self/clear_refs").write_text("5")
    return _resident_peak()


def _resident_peak() -> int:
    if not _CAN_MEASURE_MEMORY:
        return 0
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
