"""A picture of what a detector makes of a recording."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Array
from tsdistill._input.recordings import GAP, usual_step_of
from tsdistill.plot._line import Trace
from tsdistill.rpfb.detector import RPFBDetector, examine

_ALARM_COLOUR = "#D55E00"
_SIGNAL_STYLE: dict[str, Any] = {"color": "#0072B2", "linewidth": 0.7}
_MOST_NAMED_CHANNELS = 16
_LABEL_WIDTH = 1 / 6  # of the axes


def alarms(
    detector: RPFBDetector, y: ArrayLike, *, x: ArrayLike | None = None, ax: Any = None
) -> Any:
    """Draw a recording above its anomaly scores, with each event shaded and explained.

    Events are labelled with their symptom and channel; where they crowd, those that score highest.
    Rows that are absent from a time index leave a gap.

    Parameters
    ----------
    detector : RPFBDetector
        A fitted one.
    y : array_like, shape (time,) or (channels, time)
        A recording, as `RPFBDetector.anomaly_score` takes it. Channels are drawn one under another,
        each scaled to its own range.
    x : array_like, shape (time,), optional
        The time of each step, for the horizontal axis alone. By default it is the time index of
        `y`, or else the step's number.
    ax : Axes, or two of them, optional
        Where to draw the recording and, given a second, its scores. By default, a new figure.

    Returns
    -------
    Figure
        The new figure, or `ax` if that is given.

    See Also
    --------
    tsdistill.RPFBDetector.explain : The same events, as numbers.

    Examples
    --------
    >>> healthy, y = np.random.default_rng(0).normal(size=(2, 1000))
    >>> y[600] = 12
    >>> [ax.get_ylabel() for ax in alarms(td.RPFBDetector(seed=0).fit(healthy), y).axes]
    ['', 'score']
    """
    recording, scores, events = examine(detector, y)
    if len(scores) == 0:
        raise ValueError("y is empty, so there is nothing to draw")
    step = usual_step_of([recording]) if x is None else None
    max_gap = np.timedelta64(round(GAP * step), "ns") if step else None
    trace_of = partial(Trace, x=recording.index if x is None else x, max_gap=max_gap)
    score_trace, n_channels = trace_of(scores), len(recording.values)
    panels = _new_panels(n_channels) if ax is None else list(np.ravel(ax))
    if len(panels) not in (1, 2):
        raise ValueError(f"ax holds {len(panels)} axes: pass one, or a second for the scores")

    _draw_channels(panels[0], recording.values, trace_of, detector.channel_names)
    if len(panels) == 2:
        _draw_scores(panels[1], score_trace, float(scores.max()))
    for panel in panels:
        _shade(panel, score_trace, events)
    _label(panels[0], score_trace, events, n_channels)
    return panels[0].figure if ax is None else ax


def _new_panels(n_channels: int) -> list[Axes]:
    heights = [min(1.6 + 0.4 * n_channels, 7), 1.4]
    _, panels = plt.subplots(
        2, sharex=True, height_ratios=heights, figsize=(9, sum(heights)), layout="constrained"
    )
    return list(panels)


def _draw_channels(
    ax: Axes, recording: Array, trace_of: Callable[[Array], Trace], names: list[str] | None
) -> None:
    if len(recording) == 1:
        trace_of(recording[0]).draw_on(ax, **_SIGNAL_STYLE)
        if names:
            ax.set_ylabel(names[0], parse_math=False)
        return
    for number, channel in enumerate(recording):
        least, most = float(np.fmin.reduce(channel)), float(np.fmax.reduce(channel))
        within_lane = 0.9 * (channel - (least + most) / 2) / (most - least or 1)
        trace_of(within_lane - number).draw_on(ax, **_SIGNAL_STYLE)
    named = range(0, len(recording), -(-len(recording) // _MOST_NAMED_CHANNELS))
    ax.set_yticks(
        [-number for number in named],
        [names[number] if names else f"channel {number}" for number in named],
        parse_math=False,
    )


def _draw_scores(ax: Axes, scores: Trace, highest: float) -> None:
    ax.set_yscale("symlog", linthresh=1)  # so that the alarm level shows beside a huge score
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    scores.draw_on(ax, color="0.2", linewidth=0.7)
    ax.axhline(1, color=_ALARM_COLOUR, linewidth=0.8, linestyle="--")
    ax.set(ylabel="score", ylim=(0, 1.5 * max(highest, 1)))


def _shade(ax: Axes, scores: Trace, events: Array) -> None:
    """With an edge, so that a single step shows at any zoom."""
    if len(events):
        ends = events["start"], events["stop"] - 1
        firsts, lasts = (ax.convert_xunits(scores.places(rows)) for rows in ends)
        spans = np.column_stack([firsts, lasts - firsts]).tolist()
        style: dict[str, Any] = {"color": _ALARM_COLOUR, "alpha": 0.25, "linewidth": 1.5}
        bottom, top = ax.get_ylim()
        ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), label="alarm", **style)
        ax.set_ylim(bottom, top)


def _label(ax: Axes, scores: Trace, events: Array, n_channels: int) -> None:
    """In the lower of two rows above the axes that has room, from the highest score down."""
    width = _LABEL_WIDTH * np.ptp(ax.get_xlim())
    places = ax.convert_xunits(scores.places(events["start"])) if len(events) else []
    rows: tuple[list[float], list[float]] = [], []
    for number in np.argsort(-events["score"], kind="stable"):
        event, place = events[number], places[number]
        is_free = [all(abs(place - other) >= width for other in row) for row in rows]
        if not any(is_free):
            continue
        row = is_free.index(True)
        rows[row].append(place)
        is_named = isinstance(event["channel"], str)
        channel = event["channel"] if is_named else f"channel {event['channel']}"
        ax.annotate(
            f"{channel}: {event['symptom']}" if n_channels > 1 else event["symptom"],
            (place, 1),
            (0, 3 + 11 * row),
            xycoords=ax.get_xaxis_transform(),
            textcoords="offset points",
            horizontalalignment="center",
            color=_ALARM_COLOUR,
            fontsize="small",
            parse_math=False,
        )
