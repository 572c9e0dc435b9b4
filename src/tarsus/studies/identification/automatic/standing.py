"""What a robot's joints say about its trunk while it stands: its tilt, and how its IMU is mounted.

With all its feet on level ground, the plane through the feet gives the trunk's tilt. Over a log, that shows
the IMU's axes. At the start, it shows by how much the IMU is off level, which may change between logs.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tarsus.errors import TarsusError
from tarsus.model.base.geometry import Array, Pose, as_vector
from tarsus.model.scene import RobotSetup
from tarsus.studies.identification.replays import angles_of
from tarsus.studies.identification.runs import Run, Signal
from tarsus.studies.identification.starts import moving_shapes

_NEAR = 0.05  # a foot is on the ground if it is within this share of the centre of mass's height
_ON_SOLE = 0.02  # likewise for a foot's further points, above its lowest
_FEWEST_POINTS = 4  # any three lie in a plane, also if one of them is in the air
_MOST_TILT = 0.4  # rad, from the scene's own orientation
_ROWS = 48  # of each run, for finding the axes
_START = np.linspace(0.0, 1.0, 20)  # s; the times at which the IMU is levelled
_LEAST_MOTION = 0.01  # rad; a smaller RMS tilt shows no axes
_CLEAR = 0.7  # the least correlation between the IMU and the feet that is believed
_BETTER = 0.02  # other axes must raise that correlation by this much, and by two thirds of what it lacks
_SCALED = 5.0  # an IMU that reads this many times the feet's tilt is not in radians
_QUARTERS = [Pose.from_rpy(rpy=(0.0, 0.0, turns * math.pi / 2)) for turns in (0, 1, -1, 2)]


class Feet:
    """The points on which a robot can stand."""

    def __init__(self, setup: RobotSetup, robot: str) -> None:
        self._setup, self._robot, self._shapes = setup, robot, moving_shapes(setup)
        self.upright = np.array(Pose.from_rpy(rpy=setup.rpy).rotation[2])  # up, in the root link's axes

    def up_at(self, run: Run, time: float) -> Array | None:
        """Return the vertical in the root link's axes, or None if the robot cannot be on all its feet."""
        logged = {
            joint: float(np.interp(time, signal.time, signal.values[:, 0]))
            for (robot, joint), signal in run.positions.items()
            if robot == self._robot
        }
        return self._up(self._setup.start_positions() | logged) if self._shapes else None

    def _up(self, positions: Mapping[str, float]) -> Array | None:
        """Find the face of the robot's convex hull under its centre of mass, and fit a plane to the feet."""
        from scipy.spatial import ConvexHull, QhullError

        model = self._setup.model
        poses = model.link_poses(positions)
        center = sum(own.inertia.mass * poses[own.name].apply(own.inertia.center) for own in model.links)
        parts = [poses[s.link].apply(s.points[0]) - s.points[1] * self.upright for s in self._shapes]
        bodies = np.repeat([model.rigid_root(shape.link) for shape in self._shapes], list(map(len, parts)))
        points = np.vstack(parts) - center / model.mass
        try:
            faces = ConvexHull(np.vstack([points, np.zeros(3)])).equations
        except QhullError:  # the points lie in one plane with the centre of mass
            return None
        faces = faces[faces[:, :3] @ self.upright < -1e-9]
        face = faces[np.argmin(faces[:, 3] / (faces[:, :3] @ self.upright))]
        heights, size = -(points @ face[:3] + face[3]), -face[3]
        lowest = {body: heights[bodies == body].min() for body in set(bodies)}
        is_lowest = heights < [lowest[body] + _ON_SOLE * size for body in bodies]
        feet = points[is_lowest & (heights < _NEAR * size)]
        if len(feet) < _FEWEST_POINTS:
            return None
        _, spreads, axes = np.linalg.svd(feet - feet.mean(axis=0), full_matrices=False)
        up = axes[2] * np.sign(axes[2] @ self.upright)
        return up if spreads[1] > _NEAR * size and _angle_between(up, self.upright) < _MOST_TILT else None


def _angle_between(first: Array, second: Array) -> float:
    return math.atan2(np.linalg.norm(np.cross(first, second)), first @ second)


def turn_onto(start: Array, end: Array) -> Pose:
    """Return the shortest rotation that takes one unit vector to another."""
    axis = np.cross(start, end)
    return Pose.from_axis_angle(as_vector(axis / (np.linalg.norm(axis) or 1.0)), _angle_between(start, end))


def _imu_signals(run: Run, imu: str) -> Iterator[Signal]:
    """Yield what a run logs of an IMU's tilt, given its channels' prefix: angles first, and then rates."""
    for quantity in ("orientation", "rpy", "angular_velocity"):
        for signal in (signal for signal in run.signals if signal.channel == f"{imu}/{quantity}"):
            if signal.components[:2] == (0, 1):
                yield signal


def _logged_up(signal: Signal, times: Sequence[float]) -> Array:
    """Return the vertical in an IMU's axes at some times. From rates, it is right for small angles only."""
    angles = angles_of(signal.values) if signal.is_rotation else signal.values
    if signal.channel.endswith("/angular_velocity"):
        angles = np.cumsum(angles * np.gradient(signal.time)[:, None], axis=0)
    roll, pitch = (np.interp(times, signal.time, angles[:, axis]) for axis in (0, 1))
    return np.column_stack([-np.sin(pitch), np.sin(roll) * np.cos(pitch), np.cos(roll) * np.cos(pitch)])


def imu_offset(feet: Feet, run: Run, imu: str, root_from_imu: Pose) -> Pose | None:
    """Return the turn, in the root link's axes, that levels an IMU in a run. None if no tilt is logged."""
    signal = next(_imu_signals(run, imu), None)
    times = [time for time in run.span[0] + _START if time <= run.span[1]]
    ups = {time: up for time in times if (up := feet.up_at(run, time)) is not None}
    if not ups or signal is None or signal.channel.endswith("/angular_velocity"):
        return None
    logged = root_from_imu.rotate(_logged_up(signal, list(ups)))
    turn = np.median([turn_onto(*pair).turn for pair in zip(logged, ups.values(), strict=True)], axis=0)
    return Pose.from_axis_angle(as_vector(turn / (np.linalg.norm(turn) or 1.0)), math.hypot(*turn))


def imu_axes(feet: Feet, runs: Sequence[Run], imu: str, root_from_imu: Pose, may_turn: bool) -> Pose:
    """Return `root_from_imu`, turned about its z axis so that the IMU's tilt follows that of the feet.

    Raises:
        TarsusError: If a turn is needed and not `may_turn`, or if the columns have a wrong sign or unit.
    """
    for signal, logged, ups in _tilts(feet, runs, imu):
        if np.sqrt(np.mean(ups**2) * 3) < _LEAST_MOTION or not logged.any():
            continue
        expected = [(root_from_imu @ quarter).inverse().rotate(ups)[:, :2] for quarter in _QUARTERS]
        turned, mirrored = ([_correlation(own * (sign, 1), logged) for own in expected] for sign in (1, -1))
        titles, best = signal.titles[signal.is_rotation :], int(np.argmax(turned))
        columns = f'"{titles[0]}" and "{titles[1]}"'
        if max(turned + mirrored) < _CLEAR:
            continue
        if (ratio := np.linalg.norm(logged) / np.linalg.norm(expected[0])) > _SCALED:
            unit = "deg/s" if signal.channel.endswith("velocity") else "deg"
            cure = f'They seem to be in degrees. Map each, as in "{titles[0]} [{unit}]={signal.channel}/x".'
            raise TarsusError(f"{columns} tilt {ratio:.2g} times as far as the feet do. {cure}", "--logs")
        if _is_better(max(mirrored), max(turned)):
            cure = f'Flip one, as in --map "{titles[1]}=-{signal.channel}/y".'
            fault = "follow the feet only if the sign of one is flipped, or if they are swapped"
            raise TarsusError(f"{columns} {fault}. {cure}", "--logs")
        if _is_better(turned[best], turned[0]):
            root_from_imu, angle = root_from_imu @ _QUARTERS[best], math.degrees(_QUARTERS[best].rpy[2])
            if not may_turn:
                fault = f"follow the feet only if the IMU is turned by {angle:.0f}° about its z axis"
                cure = "Correct the IMU's rpy in the scene, or the columns' signs and order."
                raise TarsusError(f"{columns} {fault}. {cure}", "--logs")
        may_turn = False  # the rates must agree with the angles
    return root_from_imu


def _is_better(correlation: float, other: float) -> bool:
    return correlation - other > max(_BETTER, 2 / 3 * (1 - other))


def _correlation(first: Array, second: Array) -> float:
    return float((first * second).sum() / np.linalg.norm(first) / np.linalg.norm(second))


def _tilts(feet: Feet, runs: Sequence[Run], imu: str) -> Iterator[tuple[Signal, Array, Array]]:
    """Yield a signal of each of the IMU's channels, with the tilts that it and the feet give in all runs.

    Each run's mean and trend are removed. They hold the IMU's offset and a gyroscope's drift.
    """
    found: dict[str, list[tuple[Signal, Array]]] = {}
    for run in runs:
        start, end = run.span[0], min(run.span[1], run.held_out_from)
        times = np.sort(np.random.default_rng(0).uniform(start, end, _ROWS))  # even rows might hit one phase
        ups = {time: up for time in times if (up := feet.up_at(run, time)) is not None}
        for signal in _imu_signals(run, imu) if len(ups) > _ROWS // 4 else ():
            # Degrees would wrap around. So angles are shrunk before the sines are taken, and grown after.
            shrink = 1.0 if signal.is_rotation else 1e-3
            logged = _logged_up(replace(signal, values=signal.values * shrink), list(ups))[:, :2] / shrink
            both, line = np.hstack([logged, list(ups.values())]), np.vander(np.array(list(ups)) - start, 2)
            found.setdefault(signal.channel, []).append(
                (signal, both - line @ np.linalg.lstsq(line, both)[0])
            )
    for pieces in found.values():
        rows = np.vstack([piece for _, piece in pieces])
        yield pieces[0][0], rows[:, :2], rows[:, 2:]
