"""Compares a run with a measured log: aligns their clocks, and computes each channel's errors."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from tarsus.errors import TarsusError, located
from tarsus.formats.logs import LogMapping, Trace, read_log
from tarsus.model.base.geometry import Array
from tarsus.recording.components import columns_of
from tarsus.recording.recording import Recording
from tarsus.studies.identification.comparing.alignment import Pair, align
from tarsus.studies.identification.scores import finite_or_none

_CLOCK_ROUNDING = 1e-6  # s


@dataclass(frozen=True)
class Target:
    """One scalar column of a recording: a channel, or one component of it."""

    name: str  # the column's title in `tarsus export`
    unit: str
    channel: str
    component: int

    def of(self, values: Array) -> Array:
        """Select this column from rows of its channel."""
        return values if values.ndim == 1 else values[:, self.component]


@dataclass(frozen=True)
class Mismatch:
    """One column of the log compared with the run, at the log's own sample times."""

    column: str  # its title in the log
    target: Target
    time: Array  # s, on the run's clock
    measured: Array
    error: Array  # simulated minus measured, in the target's unit
    gaps: Array  # (k, 2): start and end [s] of each gap in the log, where nothing is compared

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.error**2)))

    @property
    def peak(self) -> float:
        return float(np.abs(self.error).max())

    @property
    def peak_time(self) -> float:
        return float(self.time[np.abs(self.error).argmax()])

    @property
    def bias(self) -> float:
        return float(self.error.mean())

    @property
    def share(self) -> float | None:
        """The RMS error divided by the range of the measured values. None if they are constant."""
        return self.rms / span if (span := float(np.ptp(self.measured))) else None


@dataclass(frozen=True)
class Overlay:
    """A log compared with a run."""

    log: str
    offset: float  # s, the log's time minus the run's
    offset_is: str  # "given", "fitted", or "assumed" where the signals could not tell
    channels: dict[str, Mismatch]  # by names such as "robot/sensors/ankle/force/z"
    unmatched: dict[str, str]  # why each unused column was not compared, by its title
    warnings: list[str]

    @property
    def overlap(self) -> tuple[float, float]:
        """The first and last time [s] that is compared, on the run's clock."""
        times = [mismatch.time for mismatch in self.channels.values()]
        return float(min(time[0] for time in times)), float(max(time[-1] for time in times))

    @property
    def description(self) -> str:
        offset = round(self.offset, 6) + 0.0  # adding zero turns −0.0 into 0.0
        start, end = (round(time, 3) + 0.0 for time in self.overlap)
        gaps = max(len(mismatch.gaps) for mismatch in self.channels.values())
        return (
            f"At the run's time zero, the log's clock shows {offset:.6f} s ({self.offset_is}). "
            f"Errors are simulated less measured, from {start:.3f} to {end:.3f} s"
            + (f", but for {gaps} gap{'s' * (gaps > 1)} in the log." if gaps else ".")
        )

    def summary(self) -> dict[str, Any]:
        """Return the offset and each channel's errors in SI units, ready for JSON."""
        return {
            "log": self.log,
            "offset": self.offset,
            "offset_is": self.offset_is,
            "overlap": list(self.overlap),
            "channels": {
                name: {"column": found.column, "unit": found.target.unit, "samples": len(found.time)}
                | {key: finite_or_none(getattr(found, key)) for key in ("rms", "peak", "peak_time", "bias")}
                for name, found in self.channels.items()
            },
            "gaps": {name: found.gaps.tolist() for name, found in self.channels.items() if len(found.gaps)},
            "unmatched": self.unmatched,
            "warnings": self.warnings,
        }


def lay_over(
    recording: Recording,
    log: str | os.PathLike[str],
    *,
    offset: float | None = None,
    mapping: LogMapping | None = None,
) -> Overlay:
    """Compare a run with a log of measurements.

    Args:
        recording: The simulated run.
        log: The log's file.
        offset: The log's time [s] at the run's time zero. Default: estimated from the signals.
        mapping: The channel, or "time", of each column whose title does not name one. A leading "-" flips the
            column's sign.

    Returns:
        The clock offset, and the errors of each column that matches a channel.

    Raises:
        TarsusError: If the log cannot be read or has no sample within the run, if the offset is not finite,
            or if the run has fewer than two rows.
    """
    where = os.fspath(log)
    if offset is not None and not math.isfinite(offset):
        raise TarsusError(f"{offset} is not a time. Give the log's time at the run's start.", "--offset")
    if len(recording.time) < 2:
        raise TarsusError("The run has too few rows to compare a log with. Run it for longer.", where)
    targets = {
        name: Target(name, unit, channel, component)
        for channel in recording
        for component, (name, unit) in enumerate(columns_of(recording, channel))
    }
    [found] = read_log(log, {name: target.unit for name, target in targets.items()}, mapping)
    traces = {targets[name]: trace for name, trace in found.traces.items()}
    offset_is, unmatched, warnings = "given", dict(found.unmatched), list(found.warnings)
    with np.errstate(all="ignore"):  # a run may have diverged
        if offset is None:
            offset, offset_is, warning = _fitted_offset(recording, traces)
            warnings += [located(f"{warning} Give --offset if you know it.", where)] if warning else []
        compared = [_mismatch(recording, target, trace, offset) for target, trace in traces.items()]
    channels = {mismatch.target.name: mismatch for mismatch in compared if len(mismatch.time)}
    unmatched |= {m.column: "It has no value within the run." for m in compared if not len(m.time)}
    if not channels:
        start, end = _span(traces)
        message = (
            f"With an offset of {offset:.15g} s the log covers {start - offset:.6g} to {end - offset:.6g} s, "
            f"and has no sample within the run's {recording.time[0]:g} to {recording.time[-1]:g} s."
        )
        cure = (
            f"The offset is the log's time at the run's time zero, such as {start - recording.time[0]:.15g}."
        )
        raise TarsusError(f"{message} {cure} Correct --offset, or leave it out.", where)
    return Overlay(where, float(offset), offset_is, channels, unmatched, warnings)


def _span(traces: dict[Target, Trace]) -> tuple[float, float]:
    times = [trace.time for trace in traces.values()]
    return float(min(time[0] for time in times)), float(max(time[-1] for time in times))


def _fitted_offset(recording: Recording, traces: dict[Target, Trace]) -> tuple[float, str, str]:
    """Return the clock offset [s], whether it was "fitted" or "assumed", and a warning or ""."""
    (start, end), (run_start, run_end) = _span(traces), recording.time[[0, -1]].tolist()
    time, origin = recording.time - run_start, start - run_start
    pairs = [
        Pair(time, np.ascontiguousarray(target.of(recording[target.channel])), t.time - start, t.values)
        for target, t in traces.items()
    ]
    advice = ""
    if end - start > 100 * (run_end - run_start):
        advice = (
            f' The log lasts {end - start:.6g} s: if its times are not seconds, head them as in "time [ms]".'
        )
    if (found := align(pairs)) is None:
        warning = "The signals do not show how the clocks differ"
        if start < run_end and end >= run_start:
            return 0.0, "assumed", f"{warning}, so they are taken as the same.{advice}"
        return origin, "assumed", f"{warning}, so the log is taken to start with the run.{advice}"
    warning = ""
    if found.is_poor:
        warning = f"The signals are hardly alike at any offset. Check their signs and units.{advice}"
    elif found.runner_up is not None:
        warning = f"The offset is ambiguous: {origin + found.runner_up:.6f} s fits nearly as well.{advice}"
    return round(origin + found.offset, 9) + 0.0, "fitted", warning


def _mismatch(recording: Recording, target: Target, trace: Trace, offset: float) -> Mismatch:
    time, run_time = trace.time - offset, recording.time
    error = np.interp(time, run_time, target.of(recording[target.channel])) - trace.values
    kept = (time >= run_time[0] - _CLOCK_ROUNDING) & (time <= run_time[-1] + _CLOCK_ROUNDING)
    kept &= np.abs(error) < 1e100
    gaps = trace.gaps - offset
    gaps = gaps[(gaps[:, 1] > run_time[0]) & (gaps[:, 0] < run_time[-1])]
    return Mismatch(trace.title, target, time[kept], trace.values[kept], error[kept], gaps)
