"""RPFBDetector: early warning from healthy recordings alone."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple, Self

import numpy as np  # noqa: F401  (the hint `Seed` names it)
from numpy.typing import ArrayLike

from tsdistill._docstrings import documented
from tsdistill._input.arrays import Array, Indices, float_type
from tsdistill._input.channels import InputFormat
from tsdistill._input.recordings import as_recording, healthy_recordings
from tsdistill._storage import Record, Stored, arrays_of
from tsdistill.rpfb._detection.levels import fit_model
from tsdistill.rpfb._detection.model import DetectorModel, StreamState
from tsdistill.rpfb._detection.stretches import Stretches, runs_of
from tsdistill.rpfb._estimator import Estimator, read_format
from tsdistill.rpfb._sampling import Seed, generator_of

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
)


class _Fitted(NamedTuple):
    """Replaced as a whole, so that a failed fit leaves the old model usable."""

    model: DetectorModel
    layout: InputFormat

    @classmethod
    def read(cls, record: Record) -> _Fitted:
        model = DetectorModel.read(record)
        return cls(model, read_format(record, model.n_channels))

    def arrays(self) -> dict[str, Any]:
        return self.model.arrays() | arrays_of(self.layout)

    def recording(self, given: ArrayLike, name: str, *, is_chunk: bool = False) -> Array:
        return as_recording(given, name, self.layout, self.model.n_channels, is_chunk=is_chunk)


class RPFBDetector(Estimator[_Fitted]):
    """Learn what healthy recordings look like, and score every later step by how unlike it is.

    It notices a spike, a changed shape or rhythm, a new tone, a shift in level, a stuck sensor and
    a broken relation between channels, and needs no window length or period. A step's score depends
    on that step and earlier ones alone. The detector's size and its cost for a step do not grow
    with the healthy data. Threads may share a fitted one.

    Parameters
    ----------
    axis : int, optional
        The time axis of a recording: 0 reads ``(time, channels)``. By default it is the last, and
        a ValueError asks for it where that is in doubt: a last axis of length 1, an xarray with
        time elsewhere, or more channels than steps at `fit`.
    seed : int, numpy.random.Generator or None
        Chooses the healthy states that are remembered.
    nan_policy : {"raise", "omit"}
        With ``"omit"`` a missing value raises no alarm, nor does the jump across a gap. `fit`
        fills gaps of up to 4 steps and leaves out longer ones. Infinity is always a ValueError.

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
    >>> start, stop = detector.events(y)[0]
    >>> bool(5000 <= start < 5040)
    True
    """

    def __init__(
        self, *, axis: int | None = None, seed: Seed = None, nan_policy: str = "raise"
    ) -> None:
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
        return self._model.layout.names

    def fit(self, healthy: ArrayLike, y: object = None) -> Self:
        """Learn from recordings without faults, and set the alarm level.

        The level comes from scoring each sixth of the steps by a fit to the other five.

        Parameters
        ----------
        healthy : array_like, shape (time,) or (channels, time), or a list of such
            At least 300 steps in all, in recordings of 50 or more; shorter ones are not used.
            They should show every healthy way of running, each more than once. A data frame
            is one recording, with time down its rows. There may be up to 1,024 channels.
        y : object
            Ignored, as in scikit-learn.

        Returns
        -------
        RPFBDetector
            This object.
        """
        rng = generator_of(self.seed)
        recordings, layout = healthy_recordings(healthy, self.axis, self.nan_policy)
        self._fitted = _Fitted(fit_model(Stretches(recordings), rng), layout)
        return self

    @_documented
    def anomaly_score(self, y: ArrayLike) -> Array:
        """Score each step of a recording by how far it is from health.

        What came before `y` is unknown, so its first steps are judged leniently.

        Parameters
        ----------
        {y}

        Returns
        -------
        {scores}
        """
        fitted = self._model
        model, recording = fitted.model, fitted.recording(y, "y")
        scores, _ = model.score(recording, model.start())
        return scores.astype(float_type(recording), copy=False)

    @_documented
    def events(self, y: ArrayLike) -> Indices:
        """Find each run of steps whose score is above 1.

        Parameters
        ----------
        {y}

        Returns
        -------
        ndarray of intp, shape (events, 2)
            The start and the stop of each run, in order. As in a slice, the stop is the first
            step after it. A healthy recording gives no rows.
        """
        return runs_of(self.anomaly_score(y) > 1)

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
        self._fitted = fitted = _Fitted.read(record)
        RPFBDetector.__init__(self, axis=fitted.layout.axis, nan_policy=fitted.layout.nan_policy)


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
    def update(self, chunk: ArrayLike) -> Array:
        """Score the next steps, which may be none.

        Parameters
        ----------
        chunk : array_like, shape (time,) or (channels, time)
            With the fitted channels, and time along the detector's `axis`. A data frame has time
            down its rows, and its columns are matched by name if the healthy ones had names.

        Returns
        -------
        {scores}
        """
        model, recording = self._fitted.model, self._fitted.recording(chunk, "chunk", is_chunk=True)
        with self._lock:
            scores, self._state = model.score(recording, self._state)
        return scores.astype(float_type(recording), copy=False)

    def _arrays(self) -> dict[str, Any]:
        return self._fitted.arrays() | arrays_of(self._state)

    def _restore(self, record: Record) -> None:
        self._fitted = _Fitted.read(record)
        start = self._fitted.model.start()
        record.extents["forecast state"] = len(start.forecast_state)
        record.extents["resonance state"] = len(start.resonance_state)
        self._state = record.read(StreamState)
        self._lock = threading.Lock()


def as_seen_by(detector: RPFBDetector, y: ArrayLike) -> Array:
    """A recording as (channels, time), with the channels in the fitted order."""
    return detector._model.recording(y, "y")
