"""What a robot is commanded to do, and whether a run did it.

A run fails if the robot falls (see `analysis/falls.py`) or strays from its command. A floating robot strays
if its velocity, averaged over a window of time, misses the commanded one. A robot with a fixed base strays if
the RMS error of a joint over such a window is too large. A controller that has no such command is compared
with its own motion in the unchanged scene. A robot also strays if its squat or jump misses the planned size.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from tarsus.analysis.falls import fall_time
from tarsus.analysis.motions import FEWEST_ROWS, motion_of
from tarsus.analysis.robot_record import RobotRecord, rotate
from tarsus.control.trotting.tables import SETTLE_TIME
from tarsus.model.base.geometry import Array, Pose
from tarsus.model.parts.controllers import Jump, Squat, Trajectory, Trot
from tarsus.model.parts.policies import Policy
from tarsus.model.scene import Push, RobotSetup, Scene
from tarsus.recording.recording import Recording

Status = Literal["passed", "fell", "strayed", "diverged", "unconverged", "error"]
FAILED = ("fell", "strayed")  # the other ways not to pass say nothing about the controller

FALL_CHANNELS = ("*/links/*/position", "*/links/*/contact_force")
TOLERANCE = 0.5  # the default for the allowed error, as a share of the largest command
WINDOW = 2.0  # [s]
RECOVERY = 2.0  # [s] after a push, in which the robot may stray

_START = 1.0  # [s] in which the robot may stray while it gets under way
_COMMAND_SAMPLES = 4001
# A smaller command counts as this large, so that a robot which should stand still may move a little.
_LEAST_SPEED = 0.1  # in units of √(g × size)
_LEAST_TURN_RATE = 0.5  # [rad/s]
_LEAST_MOTION = 0.2  # [rad], or in units of the robot's size for a prismatic joint


class Ending(NamedTuple):
    """How a run ended."""

    status: Status
    time: float | None = None  # when it failed [s]
    detail: str = ""


class Tracking(NamedTuple):
    """One commanded quantity. All arrays have one entry for each window."""

    name: str
    unit: str
    time: Array  # the window's end [s]
    commanded: Array  # the mean over the window
    actual: Array
    error: Array
    allowed: float


@dataclass(frozen=True, eq=False)
class Task:
    """A robot's command over time. It has either `travel` or `joints`, or neither if only falls count."""

    robot: str
    duration: float  # [s]
    size: float  # the height of the centre of mass over the lowest link, at the start [m]
    tolerance: float
    time: Array  # (n,) [s]
    # (n, 3): the integrals of the forward speed, the leftward speed and the turn rate [m, m, rad]
    travel: Array | None
    joints: dict[str, Array]  # positions (n,) [rad or m]
    planned: float = 0.0  # the depth of a squat or the height of a jump [m]
    row_time: float = math.inf  # the longest time between recorded rows that lets `judge` measure that [s]

    @classmethod
    def of(cls, scene: Scene, robot: str, size: float, tolerance: float, run: Recording | None) -> "Task":
        """Find the task in a complete scene. `run` is its unchanged run, or None if that failed."""
        assert scene.duration is not None
        setup, time = scene.robots[robot], np.linspace(0, scene.duration, _COMMAND_SAMPLES)
        travel, joints = None, {}
        if setup.floats and (velocity := _commanded_velocity(setup, time)) is not None:
            travel = (np.cumsum(velocity, axis=0) - velocity) * time[1]
        elif not setup.floats and isinstance(setup.controller, Trajectory):
            joints = _commanded_positions(setup.controller, time)
        elif run is not None and setup.floats:
            time, travel = np.array(run.time), travel_of(run, robot)
        elif run is not None:
            time = np.array(run.time)
            joints = {name: np.array(run[f"{robot}/joints/{name}/position"]) for name in setup.joint_drives()}
        planned = setup.controller.planned if isinstance(setup.controller, Squat | Jump) else 0.0
        row_time = math.inf
        if planned and isinstance(setup.controller, Jump):  # a quarter of the height takes half as long
            row_time = math.sqrt(8 * planned / -scene.gravity[2]) / (2 * FEWEST_ROWS)
        return cls(robot, scene.duration, size, tolerance, time, travel, joints, planned, row_time)

    @property
    def window(self) -> float:
        return min(WINDOW, self.duration / 2)

    @property
    def start(self) -> float:
        """The time [s] from which the robot has to follow its command."""
        return min(_START, self.duration / 4)

    def channels(self, setup: RobotSetup) -> list[str]:
        """The channels that `judge` reads."""
        if not setup.floats:
            return [f"{self.robot}/joints/{joint}/position" for joint in setup.joint_drives()]
        root = f"{self.robot}/links/{setup.model.root.name}"
        return [f"{self.robot}/center_of_mass", f"{root}/orientation", *FALL_CHANNELS]

    @cached_property
    def speed_scales(self) -> tuple[float, float]:
        """The largest commanded speed [m/s] and turn rate [rad/s] over a window, or their least values."""
        speed = turn_rate = 0.0
        if self.travel is not None:
            means = self._window_means(self.time, self.travel, self.time[self.time >= self.window])
            speed, turn_rate = np.hypot(*means[:, :2].T).max(), np.abs(means[:, 2]).max()
        return (
            max(float(speed), _LEAST_SPEED * natural_speed(self.size)),
            max(float(turn_rate), _LEAST_TURN_RATE),
        )

    def judge(self, run: Recording, pushes: Iterable[Push]) -> Ending:
        """Return how a run has ended so far. The robot may stray during `pushes`, and while it recovers."""
        if (fell_at := fall_time(run, self.robot)) is not None:
            return Ending("fell", fell_at)
        spans = [(push.start, push.start + push.duration + RECOVERY) for push in pushes if push.duration]
        found = []
        for one in self.tracking(run):
            strays = one.error > one.allowed
            for begins, ends in spans:
                strays &= (one.time < begins) | (one.time - self.window > ends)
            if strays.any():
                row = int(strays.argmax())
                detail = f"The {one.name} was off by {one.error[row]:.2g} {one.unit}."
                found.append(Ending("strayed", float(one.time[row]), detail))
        return min(found, default=None) or self._judge_size(run, [begins for begins, _ in spans])

    def _judge_size(self, run: Recording, push_times: list[float]) -> Ending:
        """Judge a squat's depth or a jump's height, once the run is over, unless a push came before it."""
        is_over = run.time[-1] + np.diff(run.time).max(initial=0.0) >= self.duration
        if not (self.planned and is_over and (motion := motion_of(RobotRecord(run, self.robot)))):
            return Ending("passed")
        time = motion.time or float(run.time[-1])
        if abs((motion.measured or 0.0) - self.planned) <= self.tolerance * self.planned:
            return Ending("passed")
        if min(push_times, default=math.inf) < time:
            return Ending("passed")
        found = f"reached {motion.measured:.2g} m" if motion.measured else "was not seen"
        return Ending("strayed", time, f"The {motion.type} of {self.planned:.2g} m {found}.")

    def tracking(self, run: Recording) -> Iterator[Tracking]:
        """Compare each commanded quantity with the run."""
        time = run.time
        ends = time[time >= self.start + self.window]
        if self.travel is not None:
            commanded = self._window_means(self.time, self.travel, ends)
            actual = self._window_means(time, travel_of(run, self.robot), ends)
            speed, turn_rate = self.speed_scales
            axes = ("forward speed", "m/s", speed), ("sideways speed", "m/s", speed)
            for axis, (name, unit, scale) in enumerate((*axes, ("turn rate", "rad/s", turn_rate))):
                pair = commanded[:, axis], actual[:, axis]
                yield Tracking(name, unit, ends, *pair, np.abs(pair[0] - pair[1]), self.tolerance * scale)
        for joint, targets in self.joints.items():
            slides = run.scene.robots[self.robot].model.joint[joint].type == "prismatic"
            pair = np.interp(time, self.time, targets), run[f"{self.robot}/joints/{joint}/position"]
            integrals = _integrals(time, *pair, (pair[0] - pair[1]) ** 2)
            target, position, square = self._window_means(time, integrals, ends).T
            motion = max(self._motions[joint], _LEAST_MOTION * (self.size if slides else 1.0))
            figures = target, position, np.sqrt(square.clip(min=0)), self.tolerance * motion
            yield Tracking(f"position of {joint}", "m" if slides else "rad", ends, *figures)

    @cached_property
    def _motions(self) -> dict[str, float]:
        """The largest standard deviation of each joint's command in a window: a stuck joint's error."""
        ends, motions = self.time[self.time >= self.window], {}
        for joint, targets in self.joints.items():
            mean, square = self._window_means(self.time, _integrals(self.time, targets, targets**2), ends).T
            motions[joint] = math.sqrt((square - mean**2).max(initial=0.0))
        return motions

    def _window_means(self, time: Array, integrals: Array, ends: Array) -> Array:
        """The means (windows, k) of some quantities, from their integrals (n, k) over `time`."""
        gains = [np.interp(ends, time, one) - np.interp(ends - self.window, time, one) for one in integrals.T]
        return np.column_stack(gains) / self.window


def _integrals(time: Array, *values: Array) -> Array:
    return np.cumsum(np.column_stack(values) * np.diff(time, prepend=0.0)[:, None], axis=0)


def natural_speed(size: float) -> float:
    """√(g × size) [m/s]. Gaits of robots of different sizes are similar at equal multiples of this speed."""
    return math.sqrt(9.81 * size)


def axes_in_root(setup: RobotSetup) -> Array:
    """The robot's forward, leftward and upward directions (3, 3), as rows in the root link's axes."""
    return np.array(Pose.from_rpy(rpy=(*setup.rpy[:2], 0.0)).rotation)


def heading_of(run: Recording, robot: str) -> Array:
    """The angle (n,) from the world's x axis to the robot's forward direction [rad], without jumps."""
    setup = run.scene.robots[robot]
    x, y, _ = rotate(run[f"{robot}/links/{setup.model.root.name}/orientation"], axes_in_root(setup)[0]).T
    return np.unwrap(np.arctan2(y, x))


def travel_of(run: Recording, robot: str) -> Array:
    """The integrals (n, 3) of the forward speed, leftward speed and turn rate of the centre of mass."""
    heading, (x, y, _) = heading_of(run, robot), run[f"{robot}/center_of_mass"].T
    path = np.cumsum(np.diff(x + 1j * y, prepend=x[0] + 1j * y[0]) * np.exp(-1j * heading))
    return np.column_stack([path.real, path.imag, heading - heading[0]])


def _commanded_velocity(setup: RobotSetup, time: Array) -> Array | None:
    """The forward speed, leftward speed and turn rate (n, 3), if the controller is commanded in them."""
    match setup.controller:
        case Policy() as policy if _follows_velocity(policy):
            rows = policy.command_rows
            values = np.array([(0.0, 0.0, 0.0), *(row.value for row in rows)])
            return values[np.searchsorted([row.time for row in rows], time, side="right")]
        case Trot() as trot:
            assert trot.period is not None
            lasts = math.inf if trot.duration is None else trot.duration
            # The trot's smooth ramps last two periods. A jump in the middle of each has the same mean.
            is_moving = (time > SETTLE_TIME + trot.period) & (time < SETTLE_TIME + lasts - trot.period)
            return np.outer(is_moving, np.array([trot.speed, trot.sideways_speed, trot.turn_rate], float))
    return None


def _follows_velocity(policy: Policy) -> bool:
    """Whether a policy observes a command of three values, which by convention are its speeds."""
    is_observed = any(term.type == "command" for term in policy.observations)
    return is_observed and len(policy.command_rows[0].value) == 3


def _commanded_positions(trajectory: Trajectory, time: Array) -> dict[str, Array]:
    table = trajectory.file
    if trajectory.loop and (period := table.time[-1] - table.time[0]):
        time = np.where(time > table.time[-1], table.time[0] + (time - table.time[0]) % period, time)
    columns = zip(table.joints, table.positions.T, strict=True)
    return {joint: np.interp(time, table.time, column) for joint, column in columns}
