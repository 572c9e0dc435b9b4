"""The robot under test, and the facts about it that one run of the unchanged scene gives."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tarsus.analysis.falls import fall_time
from tarsus.control.completion import complete
from tarsus.errors import SimulationError, TarsusError
from tarsus.model.base.geometry import Array, Pose
from tarsus.model.drives.drive import Drive
from tarsus.model.resolve.checks import check_references
from tarsus.model.resolve.datasheets.actuators import peak_torque
from tarsus.model.resolve.linkage_geometry import transmissions
from tarsus.model.resolve.placing import real_robots
from tarsus.model.robot.description import Inertia
from tarsus.model.scene import Record, RobotSetup, Scene
from tarsus.recording.recording import Recording
from tarsus.simulation.arguments import robot_name
from tarsus.simulation.convergence import UnconvergedWarning
from tarsus.simulation.simulator import Simulator
from tarsus.studies.robustness.task import FALL_CHANNELS, Task, heading_of

_MOST_ROWS = 50_000  # of the unchanged run


@dataclass(frozen=True, eq=False)
class TestedRobot:
    """One robot in a complete scene. A change replaces `scene`, and keeps the other fields."""

    scene: Scene
    task: Task
    trunk: str | None  # the heaviest link that moves
    # By joint [N m or N]: the drive's limit, or without one the largest torque in the unchanged run.
    peak_torques: dict[str, float]
    limited: frozenset[str]  # the joints whose drives have a limit
    leverages: dict[str, float]  # by joint: the speed of the gear's output per speed of the joint
    mu: float | None  # the least friction coefficient under the links that touched something
    headings: Array  # (2, n): times [s] and the robot's heading in the unchanged run [rad]

    @property
    def robot(self) -> str:
        return self.task.robot

    @property
    def setup(self) -> RobotSetup:
        return self.scene.robots[self.robot]

    @property
    def step(self) -> float:
        assert self.scene.step is not None
        return self.scene.step

    @property
    def control_period(self) -> float:
        """The time between two commands of the controller [s]."""
        return max(1 / getattr(self.setup.controller, "rate", math.inf), self.step)

    def with_scene(self, **keys: Any) -> "TestedRobot":
        return replace(self, scene=self.scene.replace(**keys))

    def with_setup(self, **keys: Any) -> "TestedRobot":
        return self.with_scene(robots=self.scene.robots | {self.robot: self.setup.replace(**keys)})

    def with_drives(self, drives: dict[str, Drive]) -> "TestedRobot":
        return self.with_setup(drives=self.setup.drives | drives)


def controlled_robots(scene: Scene) -> list[str]:
    return [name for name, setup in real_robots(scene).items() if setup.controller]


def completed(scene: Scene, robot: str | None) -> tuple[Scene, str]:
    """Check and complete a scene, and return it with the name of the robot to test."""
    check_references(scene)
    if not (robots := list(real_robots(scene))):
        raise scene.source.error(("robots",), "The scene has only objects, so nothing can fail. Add a robot.")
    try:
        return complete(scene), robot_name(robots if robot else controlled_robots(scene) or robots, robot)
    except TarsusError as error:
        raise TarsusError(error.message, error.where or "robot") from None


def examine(scene: Scene, robot: str, tolerance: float) -> tuple[TestedRobot, Recording]:
    """Run a complete scene unchanged. Returns the tested robot, and the run with what sizing reads."""
    assert scene.duration and scene.step
    setup = scene.robots[robot]
    channels = ["solver/*", "*/center_of_mass", "*/energy/*", "*/links/*/orientation", *FALL_CHANNELS]
    channels += ["*/joints/*"] * bool(setup.joint_drives()) + ["*/battery/*"] * bool(setup.battery)
    record = Record(rate=min(1 / scene.step, _MOST_ROWS / scene.duration), channels=tuple(channels))
    with warnings.catch_warnings(action="ignore", category=UnconvergedWarning):  # the study reports it
        try:
            run = Simulator(scene.replace(record=record)).run()
        except SimulationError as error:
            if not isinstance(error.recording, Recording) or len(error.recording.time) < 2:
                raise
            run = error.recording
    has_passed = run.stopped is None and fall_time(run, robot) is None
    task = Task.of(scene, robot, _size(setup), tolerance, run if has_passed else None)
    linked = transmissions(scene, robot)
    leverages = {joint: linked[joint].scale if joint in linked else 1.0 for joint in setup.joint_drives()}
    limits = {joint: joint_torque_limit(setup, joint, leverage) for joint, leverage in leverages.items()}
    with np.errstate(all="ignore"):  # the run may have diverged
        used = {joint: float(np.abs(run[f"{robot}/joints/{joint}/torque"][:-1]).max()) for joint in limits}
        headings = np.array([run.time, heading_of(run, robot)])
    limited = frozenset(joint for joint, limit in limits.items() if math.isfinite(limit))
    peaks = {joint: limits[joint] if joint in limited else used[joint] for joint in limits}
    return TestedRobot(scene, task, _trunk(setup), peaks, limited, leverages, _mu(run, robot), headings), run


def _size(setup: RobotSetup) -> float:
    """The height of the centre of mass over the lowest link [m], but at least a quarter of the extent."""
    world_from_root = Pose.from_rpy(rpy=setup.rpy)
    poses = setup.model.link_poses(setup.start_positions())
    placed = [(link, world_from_root @ poses[link.name]) for link in setup.model.links]
    center = Inertia.total(link.inertia.moved(pose) for link, pose in placed).center
    points = np.array([center, *(pose.position for _, pose in placed)])
    whole = Inertia.total(link.inertia for link in setup.model.links)
    gyration = math.sqrt(np.trace(whole.tensor) / whole.mass / 2) if whole.mass else 1.0
    return float(max(center[2] - points[:, 2].min(), np.ptp(points, axis=0).max() / 4) or gyration)


def _trunk(setup: RobotSetup) -> str | None:
    model = setup.model
    moving = [link for link in model.links if setup.floats or model.rigid_root(link.name) != model.root.name]
    return max(moving, key=lambda link: link.inertia.mass).name if moving else None


def joint_torque_limit(setup: RobotSetup, joint: str, leverage: float) -> float:
    """The largest torque at the joint [N m or N], at rest and before the gear's friction. May be infinite."""
    drive = setup.joint_drives()[joint]
    limits = [drive.servo.max_torque if drive.servo else None]
    if motor := drive.motor:
        assert motor.resistance and motor.torque_constant
        supply = setup.battery.open_circuit_voltage(setup.battery.start) if setup.battery else math.inf
        stall_current = min(motor.max_voltage or math.inf, supply) / motor.resistance
        constant = motor.torque_constant * (drive.gear.ratio if drive.gear else 1.0) * leverage
        limits.append(constant * min(motor.max_current or math.inf, stall_current))
    elif drive.actuator:
        limits.append(peak_torque(drive.actuator) * leverage)
    elif not limits[0]:
        limits.append(setup.model.joint[joint].max_torque)
    return float(min(filter(None, limits), default=math.inf))


def _mu(run: Recording, robot: str) -> float | None:
    scene, setup = run.scene, run.scene.robots[robot]
    materials, pads, touching = setup.link_materials(), setup.link_pads(), set()
    for link in setup.model.links:
        if (force := f"{robot}/links/{link.name}/contact_force") in run and run[force].any():
            parts = [pad for _, pad in pads if pad.link == link.name] or link.collisions
            touching |= {part.material or materials[link.name] for part in parts}
    pairs = (scene.friction_between(own, floor) for own in touching for floor in scene.fixed_materials[:1])
    return min(filter(None, (pair.span()[0] for pair in pairs)), default=None)
