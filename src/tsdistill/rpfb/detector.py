"""RPFBDetector: early warning from healthy recordings alone."""

from __future__ import annotations

import threading
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._docstrings import documented
from tsdistill._input.arguments import whole_number
from tsdistill._input.arrays import Array, Indices, float_type
from tsdistill._input.channels import InputFormat
from tsdistill._input.recordings import Recording, as_recording, healthy_recordings
from tsdistill._storage import Record, Stored, arrays_of, integers
from tsdistill._storage.old_formats import upgraded_detector
from tsdistill.rpfb._detection.levels import fit_model
from tsdistill.rpfb._detection.model import DetectorModel, Event, StreamState
from tsdistill.rpfb._estimator import Estimator, Seed, generator_of, read_format

_SYMPTOMS = np.array(["spike", "noise", "shift", "stuck", "range", "calendar", "tone", "shape"])

_documented = documented(
    y="""
y : array_like, shape (time,) or (channels, time)
    One recording with the fitted channels. A data frame has time down its rows, and its
    columns are matched by name if the healthy ones had names.
""",
    scores="""
ndarray, shape (time,)
    From 0 upward; above 1 is an alarm. float32 for float32 input, otherwise float64.
    No steps give no scores.
""",
    explanation="""
numpy.recarray
    A row for each event. `start` and `stop` are as in `RPFBDetector.events`, and `peak` is the
    step of its highest `score`. `channel` is the name, or else the number, of the channel most
    at fault at its start. `symptom` says what is wrong with it: "spike", "noise", "shift", "stuck",
    "range", "calendar", "tone" or "shape".
""",
)


class _Cleaning(NamedTuple):
    glitches: Annotated[Array, integers("glitches", 3, may_be_empty=True)]


class _Fitted(NamedTuple):
    model: DetectorModel
    form: InputFormat
    glitches: Array

    @classmethod
    def read(cls, record: Record) -> _Fitted:
        model = DetectorModel.read(record)
        return cls(model, read_format(record, model.n_channels), *record.read(_Cleaning))

    def arrays(self) -> dict[str, Any]:
        return self.model.arrays() | arrays_of(self.form) | arrays_of(_Cleaning(self.glitches))

    def recording(self, given: Any, name: str, *, is_chunk: bool = False) -> Recording:
        return as_recording(given, name, self.form, self.model.n_channels, is_chunk=is_chunk)

    def scores_and_events(self, recording: Recording) -> tuple[Array, list[Event]]:
        events: list[Event] = []
        scores, state = self.model.score(recording, "y", self.model.start(), events)
        events += self.model.latest_events(state)
        return scores.astype(float_type(recording.values), copy=False), events

    def explanation(self, events: list[Event], dtype: Any = np.float64) -> Array:
        def column(field: str, dtype: Any = np.intp) -> Array:
            return np.array([event[field] for event in events], dtype)

        names, channels = self.form.channel_names, column("channel")
        columns = {field: column(field) for field in ("start", "stop", "peak")} | {
            "score": column("score", dtype),
            "channel": channels if names is None else names[channels],
            "symptom": _SYMPTOMS[column("symptom")],
        }
        return np.rec.fromarrays(list(columns.values()), names=list(columns))


class RPFBDetector(Estimator[_Fitted]):
    """Learn what healthy recordings look like, and score every later step by how unlike it is.

    It notices a spike, more noise, a shift in level, a value out of range, a stuck sensor, a new
    tone, a changed shape or rhythm, a broken relation between channels and, given a time index,
    a day unlike the others. It needs no window length or period. A step's score depends on that
    step and earlier ones alone. The model's size and its cost for a step do not grow with the
    healthy data. Threads may share a fitted one.

    Parameters
    ----------
    adapt : int, optional
        By default a lasting fault stays in alarm, which suits machines and plants. A number accepts
        a lasting change after about so many steps, and quiets alarms that keep coming back, which
        suits metrics. It never delays a first alarm.
    axis : int, optional
        The time axis of a recording: 0 reads ``(time, channels)``. By default it is the last, and
        a ValueError asks for it where that is in doubt: a last axis of length 1, an xarray with
        time elsewhere, or more channels than steps at `fit`.
    seed : int, numpy.random.Generator or None
        Chooses the healthy states that are kept as prototypes.
    nan_policy : {"raise", "omit"}
        With ``"omit"`` a missing value raises no alarm, nor does the jump across a gap. `fit`
        fills gaps of up to 4 steps and leaves out longer ones. Rows that are absent from a time
        index are such a gap under either policy. Infinity is always a ValueError.

    See Also
    --------
    DetectorStream : Score chunks as they arrive.
    tsdistill.plot.alarms : Draw a recording with its alarms.
    RPFBClassifier : Tell known faults apart, given examples of each.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> y = np.sin(np.arange(6000) / 8) + np.random.default_rng(0).normal(0, 0.05, 6000)
    >>> y[5000:5040] = y[5000]  # the sensor sticks
    >>> detector = td.RPFBDetector(seed=0).fit(y[:4000])
    >>> (event,) = detector.explain(y)
    >>> bool(5000 <= event.start < 5040), str(event.symptom)
    (True, 'stuck')
    """

    adapt: int | None = None

    def __init__(
        self,
        *,
        adapt: int | None = None,
        axis: int | None = None,
        seed: Seed = None,
        nan_policy: str = "raise",
    ) -> None:
        self.adapt = adapt
        self.axis = axis
        self.seed = seed
        self.nan_policy = nan_policy

    @property
    def n_channels(self) -> int:
        """The number of channels that the fitted detector takes."""
        return self._model.model.n_channels

    @property
    def channel_names(self) -> list[str] | None:
        """The names of the fitted channels, or None if the healthy data had none."""
        return self._model.form.names

    @property
    def glitches_(self) -> Indices:
        """The recording, channel and step of each sample that `fit` left out, as rows in order."""
        return self._model.glitches.copy()

    def fit(self, healthy: ArrayLike, y: object = None) -> Self:
        """Learn from recordings without faults, and set the alarm level.

        The level comes from scoring each sixth of the steps by a fit to the other five. A few
        samples far beyond all others are left out first, and listed in `glitches_`.

        Parameters
        ----------
        healthy : array_like, shape (time,) or (channels, time), or a list of such
            At least 300 steps in all, in recordings of 50 or more; shorter ones are not used.
            They should show every healthy way of running, each more than once. A data frame
            is one recording, with time down its rows. There may be up to 1,024 channels.
            A time index gives the usual step, which later recordings must share.
        y : object
            Ignored, as in scikit-learn.

        Returns
        -------
        RPFBDetector
            This object.
        """
        rng = generator_of(self.seed)
        adapt = None if self.adapt is None else whole_number(self.adapt, "adapt", 1)
        recordings, form = healthy_recordings(healthy, self.axis, self.nan_policy)
        model, glitches = fit_model(recordings, adapt, rng)
        self._fitted = _Fitted(model, form, glitches)
        return self

    @_documented
    def anomaly_score(self, y: ArrayLike) -> Array:
        """Score each step of a recording by how unlike the healthy ones it is.

        What came before `y` is unknown, so its first steps are judged leniently.

        Parameters
        ----------
        {y}

        Returns
        -------
        {scores}
        """
        fitted = self._model
        return fitted.scores_and_events(fitted.recording(y, "y"))[0]

    @_documented
    def events(self, y: ArrayLike) -> Indices:
        """Group the alarms, which are the scores above 1. An event ends after 30 quiet steps.

        Parameters
        ----------
        {y}

        Returns
        -------
        ndarray of intp, shape (events, 2)
            The start and the stop of each event, in order. As in a slice, the stop is the step
            after its last alarm. A healthy recording gives no rows.
        """
        explanation = self.explain(y)
        return np.column_stack([explanation["start"], explanation["stop"]])

    @_documented
    def explain(self, y: ArrayLike) -> Array:
        """Find the events, and say which channel is at fault in each, and how.

        Parameters
        ----------
        {y}

        Returns
        -------
        {explanation}
        """
        return examine(self, y)[2]

    def stream(self) -> DetectorStream:
        """Start scoring a recording that arrives in chunks.

        Returns
        -------
        DetectorStream
            It keeps this fit, even if the detector is fitted again.
        """
        return DetectorStream(self)

    def _arrays(self) -> dict[str, Any]:
        return self._model.arrays()

    def _restore(self, record: Record) -> None:
        self._fitted = model, form, _ = _Fitted.read(upgraded_detector(record))
        RPFBDetector.__init__(self, adapt=model.adapt, axis=form.axis, nan_policy=form.nan_policy)


class DetectorStream(Stored):
    """A detector that remembers the steps before each chunk; made by `RPFBDetector.stream`.

    However a recording is cut, the scores joined together equal `RPFBDetector.anomaly_score` of the
    whole, bit for bit. A refused or interrupted chunk leaves the stream as it was. Updates from
    several threads take turns. A saved or pickled stream holds its detector, and resumes alone.

    Parameters
    ----------
    detector : RPFBDetector
        A fitted one.

    See Also
    --------
    RPFBDetector : Learn from healthy recordings.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> healthy, y = np.random.default_rng(0).normal(size=(2, 1000))
    >>> stream = td.RPFBDetector(seed=0).fit(healthy).stream()
    >>> bool(stream.update(y).max() > 1), bool(stream.update([12.0]).max() > 1)
    (False, True)
    """

    def __init__(self, detector: RPFBDetector) -> None:
        self._fitted = detector._model
        self._state = self._fitted.model.start()
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        n_channels = self._fitted.model.n_channels
        return f"<DetectorStream of {n_channels} channel(s), after {self.n_steps} steps>"

    @property
    def n_steps(self) -> int:
        """The number of steps scored so far."""
        return self._state.n_steps

    @_documented
    def update(self, chunk: Any) -> Array:
        """Score the next steps, which may be none.

        Parameters
        ----------
        chunk : array_like, shape (time,) or (channels, time)
            With the fitted channels, and time along the detector's `axis`. A data frame has time
            down its rows, and its columns are matched by name if the healthy ones had names.
            Or one reading, which gives one score: a number, a vector of the channels, a dict by
            name, or a frame's row such as ``frame.iloc[5]``.

        Returns
        -------
        {scores}
        """
        recording = self._fitted.recording(chunk, "chunk", is_chunk=True)
        with self._lock:
            scores, self._state = self._fitted.model.score(recording, "chunk", self._state)
        return scores.astype(float_type(recording.values), copy=False)

    @_documented
    def explain(self) -> Array:
        """Describe the latest event as it stands, with steps counted from the stream's first.

        This is the last row that `RPFBDetector.explain` gives for all steps so far, or no row.

        Returns
        -------
        {explanation}
        """
        return self._fitted.explanation(self._fitted.model.latest_events(self._state))

    def _arrays(self) -> dict[str, Any]:
        return self._fitted.arrays() | arrays_of(self._state)

    def _restore(self, record: Record) -> None:
        record = upgraded_detector(record)
        self._fitted = _Fitted.read(record)
        model = self._fitted.model
        start = model.start()
        for stage in ("forecast", "resonance", "alarm"):
            record.extents[f"{stage} state"] = len(getattr(start, f"{stage}_state"))
        self._state = record.read(StreamState)
        for event in model.latest_events(self._state):
            is_known = event["channel"] < model.n_channels and event["symptom"] < len(_SYMPTOMS)
            record.require(is_known, "the 'alarm_state' names an unknown channel or symptom")
        self._lock = threading.Lock()


def examine(detector: RPFBDetector, y: ArrayLike) -> tuple[Recording, Array, Array]:
    """A recording with its channels in the fitted order, its scores, and their explanation."""
    fitted = detector._model
    recording = fitted.recording(y, "y")
    scores, events = fitted.scores_and_events(recording)
    return recording, scores, fitted.explanation(events, scores.dtype)
