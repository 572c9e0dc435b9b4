"""The job of an identification's workers: replay the logs at one parameter point, and compare."""

import glob
import math
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tarsus.control.completion import complete
from tarsus.control.replaying import Script
from tarsus.errors import SimulationError
from tarsus.formats.scenes.changes import vary
from tarsus.formats.scenes.template import SceneTemplate
from tarsus.model.base.geometry import Array
from tarsus.model.base.reuse import BuildCache
from tarsus.model.scene import Record, RobotSetup, Scene
from tarsus.simulation.replay import Replayer
from tarsus.studies.identification.parameters import FitParameters
from tarsus.studies.identification.runs import Run, Signal, joint_of, recorded_for
from tarsus.studies.identification.starts import Starts
from tarsus.studies.identification.windows import Window, delay_key, without_offsets, zero_key

HUBER_DELTA = 2.0  # standard deviations; the loss is quadratic below this, and linear above
# Substeps for estimating the time step's error. An odd number keeps the instants at which commands change.
SUBSTEPS = 3

_IN_WORLD = re.compile(r"[^/]+/(?!joints/|sensors/).+/position")  # channels that hold a point in the world

# A request has a "point" and a "task": "cost", "residuals" or "errors". A cost also needs each channel's
# "noise". Residuals may be asked for with each step cut into "parts". Errors may be asked for at the point
# None, which is the scene as it is.
Request = Mapping[str, Any]


class Difference(NamedTuple):
    """The replay of one window, compared with its log."""

    signals: list[Array]  # simulated minus measured, for each of the window's signals
    unconverged_steps: int
    loads: Mapping[str, Array] = {}  # a joint's simulated torque at the samples, by its position's channel


def pseudo_huber(residuals: Array) -> Array:
    """Transform normalised residuals r so that their squares are the pseudo-Huber loss.

    The loss is ρ(r) = 2 δ² (√(1 + (r / δ)²) − 1), with δ = HUBER_DELTA.
    """
    return np.asarray(residuals * np.sqrt(2 / (1 + np.hypot(1, residuals / HUBER_DELTA))))


@dataclass(frozen=True)
class Replays:
    """Answers a `Request`. It can be pickled and reads no file, so it runs on any worker."""

    template: SceneTemplate
    variables: FitParameters
    runs: list[Run]
    windows: list[Window]
    channels: list[str]  # the channels that are fitted

    def __call__(self, request: Request) -> Any:
        point = None if request["point"] is None else np.array(request["point"])
        with warnings.catch_warnings(action="ignore"), self.template.files.sealed(), BuildCache().build():
            if request["task"] == "errors":
                return self._errors(point)
            residuals = np.concatenate(list(self._residuals(point, request.get("parts", 1))))
        if not np.isfinite(residuals).all():
            raise SimulationError("A simulated channel is not finite.")
        if request["task"] == "residuals":
            return residuals
        return float(np.sum(pseudo_huber(residuals / np.array(request["noise"])[self.channel_of]) ** 2))

    @cached_property
    def fitted(self) -> list[Window]:
        """The windows, without the held-out data."""
        found, rate = [], self.variables.study.identify.rate
        for window in self.windows:
            end = min(window.end, self.runs[window.run].held_out_from)
            parts = [signal.between(window.start, end).thinned(rate) for signal in window.signals]
            if signals := [part for part in parts if len(part.time)]:
                found.append(Window(window.run, window.start, end, window.state, signals))
        return found

    @cached_property
    def channel_of(self) -> Any:
        """For each residual, the index of its channel in `channels`."""
        places = [
            np.full(len(s.time) * _width(s), self.channels.index(s.channel)) for _, s in self._signals()
        ]
        return np.concatenate(places)

    @cached_property
    def _starts(self) -> Starts:
        return Starts(self.runs, self.windows, self.variables.study.identify.logs)

    def runs_and_times(self) -> tuple[Any, Array]:
        """Return each residual's run index and time [s]."""
        runs = [np.full(len(signal.time) * _width(signal), window.run) for window, signal in self._signals()]
        return np.concatenate(runs), np.concatenate([s.time.repeat(_width(s)) for _, s in self._signals()])

    @property
    def _recorded(self) -> list[str]:
        return list(dict.fromkeys(map(recorded_for, self.channels)))

    def _signals(self) -> Iterator[tuple[Window, Signal]]:
        return ((window, signal) for window in self.fitted for signal in window.signals)

    def _errors(self, point: Array | None) -> list[Difference | str]:
        """Return each window's difference from its log, or the reason why its replay failed."""
        loads = [
            f"{robot}/joints/{joint}/torque" for robot, joint in filter(None, map(joint_of, self.channels))
        ]
        benches = self._benches(point, self.windows, [*self._recorded, *loads], 1)
        offsets = {} if point is None else self.variables.offsets(point)
        found: list[Difference | str] = []
        for window in self.windows:
            try:
                found.append(self._difference(benches[self.runs[window.run].entry], window, offsets))
            except SimulationError as error:
                found.append(error.message)
        return found

    def _residuals(self, point: Array | None, parts: int) -> Iterator[Array]:
        benches = self._benches(point, self.fitted, self._recorded, parts)
        offsets = {} if point is None else self.variables.offsets(point)
        for window in self.fitted:
            bench = benches[self.runs[window.run].entry]
            yield from map(np.ravel, self._difference(bench, window, offsets, parts).signals)

    def _benches(
        self, point: Array | None, windows: list[Window], channels: list[str], parts: int
    ) -> dict[int, tuple[Scene, Replayer]]:
        """Return the complete scene at `point` and its replayer, for each entry of `logs` that is needed."""
        study = self.variables.study
        shared = self.template.load(study.set if point is None else self.variables.overrides(point))
        longest = max(window.end - window.start for window in windows) + self.variables.longest_delay
        by_changes, found = {}, {}  # entries with the same changes share one scene
        for entry in sorted({self.runs[window.run].entry for window in windows}):
            changes = self.variables.changes(point, study.identify.logs[entry])
            if repr(changes) not in by_changes:
                scene = complete(vary(shared, changes))
                twists = _twists(scene) if study.identify.encoders == "motor" else []
                scene = scene.replace(record=Record(channels=tuple(map(glob.escape, [*channels, *twists]))))
                assert scene.step is not None
                by_changes[repr(changes)] = scene, Replayer(parts * (math.ceil(longest / scene.step) + 2))
            found[entry] = by_changes[repr(changes)]
        return found

    def _difference(
        self, bench: tuple[Scene, Replayer], window: Window, offsets: Mapping[str, float], parts: int = 1
    ) -> Difference:
        """Replay one window, with each step cut into `parts`, and subtract the measurements."""
        scene, replayer = bench
        assert scene.step is not None
        run, dt = self.runs[window.run], scene.step
        steps = math.floor((window.end - window.start + self.variables.longest_delay) / dt) + 1
        times = window.start + dt * np.arange(steps + 1)
        is_linear = self.variables.study.identify.interpolation == "linear"
        scripts = {
            name: {key: values.repeat(parts)[parts // 2 :] for key, values in script.items()}
            for name, setup in scene.robots.items()
            if (script := _script(run, name, setup, times, is_linear, offsets))
        }
        scene, lift = self._starts.of(scene, window, offsets)
        robots = {name: _for_script(scene.robots[name], dt, parts) for name in scripts}
        scene = scene.replace(robots=scene.robots | robots, step=dt / parts)
        try:
            channels, unconverged = replayer.run(scene, scripts, steps * parts)
        except SimulationError as error:
            raise SimulationError(f"In {run.name}: {error.message}", error.where) from None
        signals, loads = [], {}
        for signal in window.signals:
            rows = (signal.time - offsets.get(delay_key(signal.channel), 0.0) - window.start) / dt * parts
            simulated = channels[recorded_for(signal.channel)]
            if self.variables.study.identify.encoders == "motor" and joint_of(signal.channel):
                simulated = simulated + channels.get(f"{signal.channel.removesuffix('position')}twist", 0.0)
            if lift and _IN_WORLD.fullmatch(signal.channel):
                simulated = simulated - (0.0, 0.0, lift)
            signals.append(signal_error(simulated, rows, signal, offsets))
            if (torque := f"{signal.channel.removesuffix('position')}torque") in channels:
                loads[signal.channel] = channels[torque][rows.astype(int).clip(0), 0]
        return Difference(signals, unconverged, loads)


def _twists(scene: Scene) -> list[str]:
    """Return the channels of the twists that lie between a motor's encoder and its joint."""
    return [
        f"{robot}/joints/{joint}/twist"
        for robot, setup in scene.robots.items()
        for joint, drive in setup.joint_drives().items()
        if scene.twists_gears and drive.gear and drive.gear.stiffness and not drive.linkage
    ]


def _width(signal: Signal) -> int:
    """Return the number of residuals in one sample. A quaternion gives a rotation vector of three."""
    return 3 if signal.is_rotation else len(signal.components)


def _script(
    run: Run, robot: str, setup: RobotSetup, times: Array, is_linear: bool, offsets: Mapping[str, float]
) -> Script:
    """Resample a robot's logged commands at the steps' `times`.

    The bus latency is applied here as a continuous shift. In whole steps, it would have no derivative to fit.
    """
    given = {key[1:]: rows for key, rows in run.commands.items() if key[0] == robot}
    if setup.controller is not None and not given:
        return {}
    late, poses = times - (setup.bus.latency if setup.bus else 0.0), setup.start_positions()
    script = {(joint, "position"): np.array([poses[joint]]) for joint in setup.joint_drives()}
    for (joint, quantity), (time, values) in given.items():
        actuator = setup.model.joint[joint].actuator
        if actuator and actuator.commands and actuator.commanded_in == quantity:
            values = values.clip(*actuator.commands)
        if quantity == "position":
            values = values - offsets.get(zero_key(f"{robot}/joints/{joint}/position"), 0.0)
        smooth = is_linear and quantity != "enabled"
        script[joint, quantity] = (
            np.interp(late, time, values) if smooth else _mean_of_hold(late, time, values)
        )
    return script


def _mean_of_hold(times: Array, time: Array, values: Array) -> Array:
    """Average a zero-order hold of (time, values) over each step. A step ends at each of `times`."""
    edges = np.append(2 * times[0] - times[1], times)
    first, last = np.searchsorted(time, edges[[0, -1]], side="right")
    knots = np.concatenate([edges[:1], time[first:last], edges[-1:] + 1.0]) - edges[0]
    levels = values[np.maximum(np.arange(first - 1, last), 0)]
    area = np.append(0.0, np.cumsum(levels * np.diff(knots)))
    return np.asarray(np.diff(np.interp(edges - edges[0], knots, area)) / np.diff(edges))


def _for_script(setup: RobotSetup, dt: float, parts: int) -> RobotSetup:
    """Remove the bus latency, which the script has. A bus that sent every step sends every substep."""
    if setup.bus is None:
        return setup
    rate = parts / dt if round(1 / (setup.bus.rate * dt)) <= 1 else setup.bus.rate
    return setup.replace(bus=setup.bus.replace(latency=0.0, rate=rate))


def signal_error(rows: Array, steps: Array, signal: Signal, offsets: Mapping[str, float]) -> Array:
    """Interpolate simulated `rows` at fractional `steps`, and subtract the measured signal.

    For orientations, the difference is the rotation vector [rad] from the measured to the simulated one.
    For roll, pitch and yaw, the `rows` are quaternions too, and the difference is at most half a turn.
    """
    if signal.is_angles:
        rows = np.unwrap(angles_of(rows), axis=0)
    before = steps.astype(int).clip(0, len(rows) - 2)
    first, second = rows[before][:, signal.components], rows[before + 1][:, signal.components]
    share = (steps - before)[:, None]
    if not signal.is_rotation:
        error = first + share * (second - first) - without_offsets(signal, offsets)
        return np.asarray((error + math.pi) % math.tau - math.pi if signal.is_angles else error)
    second = second * np.sign((first * second).sum(axis=1, keepdims=True))
    return _rotation_vectors(signal.values, first + share * (second - first))


def angles_of(quaternions: Array) -> Array:
    """Return roll, pitch and yaw [rad] about the fixed x, y and z axes, as a scene's `rpy` has them."""
    w, x, y, z = quaternions.T
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return np.column_stack([roll, np.arcsin((2 * (w * y - x * z)).clip(-1, 1)), yaw])


def _rotation_vectors(start: Array, end: Array) -> Array:
    """Return the shortest rotation vectors from the quaternions `start` to `end`, in world axes."""
    cosine = (start * end).sum(axis=1, keepdims=True)
    axis = start[:, :1] * end[:, 1:] - end[:, :1] * start[:, 1:] + np.cross(start[:, 1:], end[:, 1:])
    sine = np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), 1e-300)
    return np.asarray(axis * np.copysign(2 * np.arctan2(sine, abs(cosine)) / sine, cosine))
