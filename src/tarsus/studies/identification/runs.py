"""Reads a study's logs into runs: the commands and the measurements of each experiment."""

import glob
import math
import os
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from tarsus.errors import TarsusError, TarsusWarning, located, suggest
from tarsus.formats.common.files import nearest_file
from tarsus.formats.logs import Log, Trace, read_log
from tarsus.model.base.geometry import Array
from tarsus.model.base.section import matching
from tarsus.model.scene import Scene
from tarsus.model.studies.identification import IdentificationStudy, LogEntry
from tarsus.recording.components import columns_of
from tarsus.recording.recording import Recording

Command = tuple[str, str, str]  # robot, joint, quantity

_FEWEST_RUNS = 4  # with fewer runs, the end of each is held out instead of whole runs
_SPARSE = 0.5  # s; rows that are further apart suggest that the time is in ms or in ticks
# The commands that a drive accepts, by its control mode.
_ACCEPTED_COMMANDS = {
    "position": ("position", "velocity", "torque", "kp", "kd"),
    "velocity": ("velocity", "torque", "kd"),
    "torque": ("torque",),
    "voltage": ("voltage",),
}
_COMMAND_NAMES = {"position": "target", "kp": "kp", "kd": "kd"}
_ROUNDING = 1e-9  # s; a row this near to a span belongs to it
_RATE_SPAN = 0.01  # s; a derivative is the central difference over at least this time to either side


@dataclass(frozen=True)
class Signal:
    """Components of one channel that were measured at the same times. `values` is (times, components)."""

    channel: str
    components: tuple[int, ...]
    titles: tuple[str, ...]  # the titles of the log's columns
    time: Array
    values: Array

    @property
    def is_rotation(self) -> bool:
        return self.channel.endswith("/orientation")

    @property
    def is_angles(self) -> bool:
        """Whether it has some of roll, pitch and yaw."""
        return self.channel.endswith("/rpy")

    def between(self, start: float, end: float) -> Self:
        """Return the samples with start < time ≤ end."""
        rows = slice(*np.searchsorted(self.time, (start, end), side="right"))
        return replace(self, time=self.time[rows], values=self.values[rows])

    def thinned(self, rate: float | None) -> Self:
        """Return every n-th sample, with the largest n that keeps about `rate` [Hz]."""
        if rate is None or len(self.time) < 2 or not np.ptp(self.time):
            return self
        every = max(int(1.05 * (len(self.time) - 1) / np.ptp(self.time) / rate), 1)
        return replace(self, time=self.time[::every], values=self.values[::every])

    def derivative(self) -> Self:
        """Return the smoothed time derivative of the first component."""
        span = max(_RATE_SPAN, np.ptp(self.time) / len(self.time))
        ahead, behind = (
            np.interp(self.time + shift, self.time, self.values[:, 0]) for shift in (span, -span)
        )
        return replace(self, values=(ahead - behind)[:, None] / (2 * span))


@dataclass(frozen=True)
class Run:
    """One experiment from the logs."""

    name: str
    entry: int  # its index in the study's `logs`
    commands: dict[Command, tuple[Array, Array]]  # times and values
    signals: list[Signal]
    held_out_from: float = math.inf  # s; later samples are not fitted, and only judge the fit

    @property
    def span(self) -> tuple[float, float]:
        return min(s.time[0] for s in self.signals), max(s.time[-1] for s in self.signals)

    @property
    def positions(self) -> dict[tuple[str, str], Signal]:
        """The measured joint positions, by robot and joint."""
        return {joint: signal for signal in self.signals if (joint := joint_of(signal.channel))}

    def command_at(self, command: Command, time: Array) -> Array | None:
        """Return a command, interpolated at `time`, or None if the run does not have it."""
        return np.interp(time, *self.commands[command]) if command in self.commands else None


def joint_of(channel: str) -> tuple[str, str] | None:
    """Return the robot and the joint if the channel is a joint's position."""
    match channel.split("/"):
        case [robot, "joints", joint, "position"]:
            return robot, joint
    return None


def recorded_for(channel: str) -> str:
    """Return the recorded channel that gives a measured one. Roll, pitch and yaw come from an orientation."""
    return f"{channel.removesuffix('rpy')}orientation" if channel.endswith("/rpy") else channel


def unit_of(channel: str, units: Mapping[str, str]) -> str:
    """Return the unit of a measured channel's error, given the units of a recording."""
    return "rad" if recorded_for(channel).endswith("/orientation") else units[channel]


class ColumnNames:
    """The names that a log's column may have: components of channels, and commands to drives."""

    def __init__(self, scene: Scene, sample: Recording, any_command: bool = False) -> None:
        """List the names. With `any_command`, every joint takes every command, whatever its drive."""
        self.units: dict[str, str] = {}
        self.components: dict[str, tuple[str, int]] = {}
        self.commands: dict[str, Command] = {}
        for channel in sample:
            if sample[channel].ndim <= 2 and not channel.startswith("solver/"):
                for component, (name, unit) in enumerate(columns_of(sample, channel)):
                    self.units[name], self.components[name] = unit, (channel, component)
            if channel.endswith("/orientation"):
                angles = f"{channel.removesuffix('orientation')}rpy"
                self.units |= {f"{angles}/{axis}": "rad" for axis in "xyz"}
                self.components |= {f"{angles}/{axis}": (angles, at) for at, axis in enumerate("xyz")}
        for robot, setup in scene.robots.items():
            for joint, drive in setup.joint_drives().items():
                self._add_commands(robot, joint, _ACCEPTED_COMMANDS[drive.commanded_in])
            for free in setup.model.drivable_joints if any_command else ():
                self._add_commands(robot, free.name, (*_ACCEPTED_COMMANDS["position"], "voltage"))
        self._idle = [name for name, setup in scene.robots.items() if setup.controller is None]

    def missing_command(self, log: Log) -> str | None:
        """Return an example command for a robot that has no controller and no logged command, if any."""
        commanded = {self.commands[name][0] for name in log.traces if name in self.commands}
        lost = (name for name, (robot, _, _) in self.commands.items() if robot in {*self._idle} - commanded)
        return next(lost, None)

    def _add_commands(self, robot: str, joint: str, quantities: tuple[str, ...]) -> None:
        prefix = f"{robot}/joints/{joint}"
        torque, position = (self.units.get(f"{prefix}/{part}") for part in ("torque", "position"))
        units = {"kp": f"{torque}/{position}", "kd": f"{torque} s/{position}", "voltage": "V"}
        for quantity in quantities:
            name = f"{prefix}/{_COMMAND_NAMES.get(quantity, f'{quantity}_command')}"
            self.commands[name] = (robot, joint, quantity)
            self.units[name] = units.get(quantity) or self.units[f"{prefix}/{quantity}"]
        self.commands[f"{prefix}/enabled"], self.units[f"{prefix}/enabled"] = (robot, joint, "enabled"), ""


def read_runs(study: IdentificationStudy, scene: Scene, sample: Recording) -> list[Run]:
    """Read and check all logs, and mark the held-out data. `sample` records all the scene's channels."""
    names, runs = ColumnNames(scene, sample), list[Run]()
    firsts: dict[int, Log] = {}  # each entry's first log, whose columns its other logs must have too
    for index, path, name in _files(study):
        entry = study.identify.logs[index]
        required = firsts[index].traces if index in firsts else ()
        logs = _read(study, path, names.units, required, entry.split)
        if entry.commanded and (lost := names.missing_command(logs[0])):
            unused = f" Not used: {', '.join(list(logs[0].unmatched)[:8])}." if logs[0].unmatched else ""
            cure = 'Give a column this title, name it under "columns", or give this log `commanded: false`.'
            raise TarsusError(f'No column gives a command such as "{lost}".{unused} {cure}', str(path))
        is_new = all(first.unmatched.keys() != logs[0].unmatched.keys() for first in firsts.values())
        for text in [*logs[0].warnings, *(_log_warnings(logs[0], path) if is_new else ())]:
            warnings.warn(text, TarsusWarning, stacklevel=2)
        firsts.setdefault(index, logs[0])
        for log in logs:
            label = f"{name}, {entry.split} {log.name}" if log.name else name
            runs += _cut(_without_ignored(_run(label, index, log.traces, names, str(path)), study), study)
    return _with_held_out(runs, study)


def _without_ignored(run: Run, study: IdentificationStudy) -> Run:
    measured, signals = [signal.channel for signal in run.signals], run.signals
    for place, pattern in enumerate(study.identify.logs[run.entry].ignore):
        key = ("identify", "logs", run.entry, "ignore", place)
        if not (names := channels_like(pattern, measured)):
            message = f'{run.name} does not measure "{pattern}". {suggest(pattern, measured)}'
            raise study.source.error(key, message)
        if not (signals := [signal for signal in signals if signal.channel not in names]):
            raise study.source.error(key, f"This leaves nothing of {run.name}. Ignore less, or drop the log.")
    return replace(run, signals=signals)


def _cut(run: Run, study: IdentificationStudy) -> Iterator[Run]:
    """Yield a run for each of the log's `spans`, or the whole run if it has none.

    The commands stay whole, since those from before a span still act in it.
    """
    if not (spans := study.identify.logs[run.entry].spans):
        yield run
    for place, (start, end) in enumerate(spans):
        parts = [signal.between(start - _ROUNDING, end + _ROUNDING) for signal in run.signals]
        if short := [part.titles[0] for part in parts if len(part.time) < 2]:
            clock = "Its clock goes from {:.10g} to {:.10g} s.".format(*run.span)
            message = f'In {run.name}, "{short[0]}" has under two rows in this span. {clock}'
            raise study.source.error(("identify", "logs", run.entry, "spans", place), message)
        yield replace(run, name=f"{run.name}, {start:.12g} to {end:.12g} s", signals=parts)


def _read(
    study: IdentificationStudy,
    path: Path,
    units: Mapping[str, str],
    required: Collection[str],
    split: str | None,
) -> list[Log]:
    """Read one file, and reword its errors for a study file instead of the command line."""
    columns = study.identify.columns
    mapping = _folder(study) / columns if isinstance(columns, str) else columns
    try:
        return read_log(path, units, mapping, required=required, split=split, strict=True)
    except TarsusError as error:
        message = error.message.replace("give --map COLUMN=CHANNEL", 'name them under "columns"')
        if message.startswith('There is no header with "time"'):
            message += ' If the time has another title, name it under "columns": {"tick [ms]": time}.'
        key = {"--map": "columns", "split": "logs"}.get(error.where)
        raise TarsusError(message, study.source.where("identify", key) if key else error.where) from None


def fitted_channels(study: IdentificationStudy, runs: list[Run]) -> list[str]:
    """Return the measured channels that the study's `channels` select."""
    measured = list(dict.fromkeys(signal.channel for run in runs for signal in run.signals))
    found: set[str] = set()
    for place, pattern in enumerate(study.identify.channels):
        if not (names := channels_like(pattern, measured)):
            message = f'No log measures "{pattern}". {suggest(pattern, measured)}'
            raise study.source.error(("identify", "channels", place), message)
        found.update(names)
    return [channel for channel in measured if channel in found]


def channels_like(pattern: str, channels: list[str]) -> list[str]:
    """Return the channels whose whole name matches a glob, or else those whose ending does."""
    return matching(pattern, channels) or matching(f"*/{pattern}", channels)


def _folder(study: IdentificationStudy) -> Path:
    return Path(study.source.file).absolute().parent


def _files(study: IdentificationStudy) -> Iterator[tuple[int, Path, str]]:
    """Yield each log's index in the study's `logs`, its path, and its name without the shared folder."""
    folder, logs, entries, files = _folder(study), study.identify.logs, dict[Path, list[int]](), []
    for index, entry in enumerate(logs):
        key = ("identify", "logs", index)
        for path in files_like(entry.file, folder, study.source.where(*key)):
            if any(_overlap(entry, logs[earlier]) for earlier in entries.get(path, ())):
                cure = 'Keep one, or give them "spans" that do not overlap.'
                raise study.source.error(key, f"An earlier entry has {path.name} already. {cure}")
            entries.setdefault(path, []).append(index)
            files.append((index, path))
    common = os.path.commonpath([path.parent for path in entries])
    yield from ((index, path, path.relative_to(common).as_posix()) for index, path in files)


def _overlap(*entries: LogEntry) -> bool:
    """Whether two entries for one file share some of its time."""
    first, second = (entry.spans or [(-math.inf, math.inf)] for entry in entries)
    return any(max(one[0], other[0]) < min(one[1], other[1]) for one in first for other in second)


def files_like(pattern: str, folder: Path, where: str) -> list[Path]:
    """Return the files that a path or a glob names, starting at `folder`. Raise if there are none."""
    given = os.path.expanduser(pattern)  # noqa: PTH111
    names = [given] if (folder / given).exists() else glob.glob(given, root_dir=folder)  # noqa: PTH207
    if not names:
        cure = f"Paths start at {folder}. {nearest_file(folder / given)}"
        raise TarsusError(f'No file matches "{pattern}". {cure}', where)
    return [Path(os.path.normpath(folder / name)) for name in sorted(names)]


def _log_warnings(log: Log, path: Path) -> Iterator[str]:
    """Yield warnings about unused columns, and about times that may not be in seconds."""
    if titles := list(log.unmatched):
        listed = ", ".join(titles[:8]) + f" and {len(titles) - 8} more" * (len(titles) > 8)
        yield located(f"Columns that are not used: {listed}. {log.unmatched[titles[0]]}", str(path))
    time = max((trace.time for trace in log.traces.values()), key=len, default=np.empty(0))
    if len(time) > 1 and (spacing := np.median(np.diff(time))) >= _SPARSE:
        cure = 'If its time is not in seconds, give the unit under "columns": {"time [ms]": time}.'
        yield located(f"Its rows are {spacing:.3g} s apart, so the fit will take long. {cure}", str(path))


def _run(name: str, entry: int, traces: Mapping[str, Trace], names: ColumnNames, where: str) -> Run:
    """Build a run. Components of a channel that share their sample times form one signal."""
    commands, groups = {}, dict[tuple[str, bytes], dict[int, Trace]]()
    for key, trace in traces.items():
        if key in names.commands:
            commands[names.commands[key]] = (trace.time, trace.values)
        else:
            channel, component = names.components[key]
            groups.setdefault((channel, trace.time.tobytes()), {})[component] = trace
    signals = [_signal(channel, dict(sorted(parts.items())), where) for (channel, _), parts in groups.items()]
    if not any(len(signal.time) > 1 for signal in signals):
        cure = 'Give it two rows or more, and say under "columns" which channel each column measures.'
        raise TarsusError(f"The run {name} measures nothing over time. {cure}", where)
    return Run(name, entry, commands, signals)


def _signal(channel: str, parts: Mapping[int, Trace], where: str) -> Signal:
    """Join columns into a signal. Quaternions are normalised. They and angles are made continuous."""
    traces = list(parts.values())
    values = np.column_stack([trace.values for trace in traces])
    signal = Signal(channel, tuple(parts), tuple(trace.title for trace in traces), traces[0].time, values)
    if not signal.is_rotation:
        return replace(signal, values=np.unwrap(values, axis=0)) if signal.is_angles else signal
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    if len(parts) != 4 or abs(lengths - 1).max() > 0.1:
        message = f"The columns of {channel} are not a unit quaternion. Give w, x, y and z in each row."
        raise TarsusError(message, where)
    turned = np.cumprod(np.where((values[1:] * values[:-1]).sum(axis=1) < 0, -1.0, 1.0))
    return replace(signal, values=values / lengths * np.append(1.0, turned)[:, None])


def _with_held_out(runs: list[Run], study: IdentificationStudy) -> list[Run]:
    """Hold out the marked logs, or else a seeded choice of runs, or the end of each if there are few."""
    settings = study.identify
    chosen = {index for index, run in enumerate(runs) if settings.logs[run.entry].held_out}
    if len(chosen) == len(runs):
        raise study.source.error(("identify", "logs"), "Every log is held out. Leave some to fit to.")
    if not chosen and settings.hold_out and len(runs) < _FEWEST_RUNS:
        return [replace(r, held_out_from=r.span[1] - settings.hold_out * np.ptp(r.span)) for r in runs]
    if not chosen:
        count = min(round(settings.hold_out * len(runs)), len(runs) - 1)
        chosen = set(np.random.default_rng(settings.seed).permutation(len(runs))[:count].tolist())
    return [replace(run, held_out_from=-math.inf) if at in chosen else run for at, run in enumerate(runs)]
