"""Multiple shooting: cuts runs into windows, each simulated on its own from the measured state.

Restarting keeps an unstable or chaotic system near its log, so the cost stays smooth in the parameters. The
windows' initial states are taken from the log. They are not optimised, and no continuity is enforced.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tarsus.model.base.geometry import Array
from tarsus.model.studies.identification import Identify
from tarsus.studies.identification.runs import Run, Signal

_RATES = {"position": "velocity", "motor_position": "motor_velocity", "orientation": "angular_velocity"}
_NEIGHBOURS = 9  # samples that a velocity is estimated from
_SIGNIFICANT = 4.0  # an estimated initial velocity within this many standard errors of zero is ignored


@dataclass(frozen=True)
class Window:
    """One segment of a run, from `start` to `end` [s] on the log's clock."""

    run: int  # the run's index
    start: float
    end: float
    state: list[Signal]  # the measured state at the start, one row for each signal
    signals: list[Signal]  # the measurements to fit, after the start


def cut_windows(runs: list[Run], settings: Identify, channels: list[str]) -> list[Window]:
    """Cut all runs into windows. Windows without a sample of the fitted `channels` are dropped."""
    windows = []
    for index, run in enumerate(runs):
        for place, (start, end) in enumerate(pairwise(_boundaries(run, settings.window))):
            parts = [signal.between(start, end) for signal in run.signals if signal.channel in channels]
            is_measured = place > 0 or settings.start == "log"
            state = list(_state(run.signals, start, is_first=place == 0)) if is_measured else []
            if signals := [part for part in parts if len(part.time)]:
                windows.append(Window(index, start, end, state, signals))
    return windows


def _boundaries(run: Run, length: float | None) -> list[float]:
    """Return the times at which windows meet. Each is a sample's time, so none falls into a gap."""
    start, end = run.span
    if length is None:
        return [start, end]
    time = next((s for s in run.signals if s.channel.endswith("/position")), run.signals[0]).time
    firsts = np.unique(np.floor((time - start) / length + 1e-9), return_index=True)[1]
    return [start, *(moment for moment in time[firsts[1:]].tolist() if moment < end), end]


def _state(signals: list[Signal], time: float, is_first: bool) -> Iterator[Signal]:
    """Yield the state at `time`: velocities estimated from positions, then the interpolated signals.

    Later signals override earlier ones, so a measured velocity replaces an estimated one.
    """
    rows = [replace(s, time=np.array([time]), values=_at(s, time)[None]) for s in signals]
    for signal, row in zip(signals, rows, strict=True):
        part, _, quantity = signal.channel.rpartition("/")
        if quantity not in _RATES or len(signal.time) < 5:
            continue
        rate, error = _rate(signal, time)
        if is_first and np.linalg.norm(rate) <= _SIGNIFICANT * error:
            continue
        if signal.is_rotation:  # the angular velocity in world axes, ω = 2 q̇ q*
            w, axis = row.values[0, 0], row.values[0, 1:]
            rate = 2 * (w * rate[1:] - rate[0] * axis + np.cross(axis, rate[1:]))
        components = (0, 1, 2) if signal.is_rotation else signal.components
        if "/sensors/" not in part:
            yield Signal(f"{part}/{_RATES[quantity]}", components, ("",) * len(rate), row.time, rate[None])
    yield from rows


def _at(signal: Signal, time: float) -> Array:
    """Interpolate a signal. Up to a few rows before its first, extrapolate it along its slope there."""
    ahead, enough = signal.time[0] - time, len(signal.time) >= _NEIGHBOURS
    if enough and 0 < ahead < signal.time[_NEIGHBOURS // 2] - signal.time[0]:
        return np.asarray(signal.values[0] - ahead * _rate(signal, signal.time[0])[0])
    return np.array([np.interp(time, signal.time, column) for column in signal.values.T])


def _rate(signal: Signal, time: float) -> tuple[Array, float]:
    """Return a signal's derivative and its standard error, from a local least-squares parabola."""
    first = int(np.searchsorted(signal.time, time)) - _NEIGHBOURS // 2
    first = max(min(first, len(signal.time) - _NEIGHBOURS), 0)
    rows = slice(first, first + _NEIGHBOURS)
    powers, values = np.vander(signal.time[rows] - time, 3, increasing=True), signal.values[rows]
    weights = np.linalg.pinv(powers)
    scatter = np.linalg.norm(values - powers @ weights @ values) / math.sqrt(len(values) - 3)
    return weights[1] @ values, float(scatter * np.linalg.norm(weights[1]))


def without_offsets(signal: Signal, offsets: Mapping[str, float]) -> Array:
    """Return a signal's values minus its columns' offsets and its encoder's zero."""
    if not offsets:
        return signal.values
    zero = offsets.get(zero_key(signal.channel), 0.0)
    return signal.values - [zero + offsets.get(title, 0.0) for title in signal.titles]


def zero_key(channel: str) -> str:
    """Return the key of an encoder's zero among the offsets. The other keys are the titles of columns."""
    return f"zero of {channel}"


def delay_key(channel: str) -> str:
    """Return the key of a channel's delay [s] among the offsets."""
    return f"delay of {channel}"


def with_delays(window: Window, run: Run, offsets: Mapping[str, float]) -> Window:
    """Return the window with its start state read from each delayed signal that much later."""
    late = [
        replace(signal, time=signal.time - offsets[key])
        for signal in run.signals
        if (key := delay_key(signal.channel)) in offsets
    ]
    if not (late and window.state):
        return window
    prompt = [s for s in window.state if any(s.titles) and delay_key(s.channel) not in offsets]
    again = _state(late, window.start, is_first=window.start == run.span[0])
    return replace(window, state=[*window.state, *again, *prompt])
