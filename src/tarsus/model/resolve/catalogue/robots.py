"""The hardware of real robots, and how it is matched to the joints and links of a user's model.

Each file in `tarsus/robots/` describes one robot, with these keys:

    title, source, notes: for the reader.
    sides: what "{side}" stands for in the names of joints.
    limbs: named lists of joints. A model fits if it has all joints of at least one list.
    lengths: distances [m] between the origins of two joints. They tell apart robots with equal joint names.
    drives: each has a catalogue `actuator`, its `joints`, and perhaps a further `reduction`. One with
        `if_effort` applies only where the model has that effort limit [N m]. Later entries win.
    battery, sensors: scene keys, with `estimated` and `basis` as in the catalogue. An IMU has `links`, the
        names that models use for its link. Both may be left out.
    bus: the scene's keys for the delay of commands, if it was identified.
    logs: if figures were identified from logs of the robot, who recorded those (`credit`), what the robot did
        (`motion`), the `model` that the hardware was laid over, and the `errors` of that on held-out logs.
        An error is the joints' `rms` [rad], beside that of `ideal` drives.
    intervals: the identified values as in a scene's `intervals`, each with a `unit`. In place of `paths`,
        each has a `key` below the robot, or below the drives of its `joints`, and perhaps a `factor`.
"""

import glob
import math
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tarsus.model.base.intervals import Interval
from tarsus.model.resolve.catalogue import read_basis
from tarsus.model.robot.description import Joint, Robot
from tarsus.model.scene import RobotSetup

_FOLDER = Path(__file__).parents[3] / "robots"
_SAME_LENGTH = 0.02  # relative tolerance of `lengths`
_IN_A_HAND = re.compile("hand|finger|thumb|index|middle|ring|little|pinky|gripper|dex", re.IGNORECASE)


@dataclass(frozen=True)
class DriveGroup:
    """The joints that have the same drive."""

    actuator: str
    joints: tuple[str, ...]
    reduction: float | None = None  # the ratio of a linkage between the actuator and the joint
    if_effort: float | None = None


@dataclass(frozen=True)
class Figures:
    """The scene keys of a battery or a sensor, with where their values come from."""

    keys: Mapping[str, Any]
    estimated: tuple[str, ...]
    basis: Mapping[str, str]
    links: tuple[str, ...] = ()


@dataclass(frozen=True)
class Identified:
    """A figure that was fitted to logs, with its 95% interval. The key has `factor` times the value."""

    key: str
    unit: str
    value: float
    range: list[float]
    loadings: list[float]
    joints: tuple[str, ...] = ()
    factor: float = 1.0


@dataclass(frozen=True)
class BundledRobot:
    """The drives, the battery and the sensors of a real robot."""

    name: str
    title: str
    source: str
    notes: tuple[str, ...]
    limbs: Mapping[str, tuple[str, ...]]
    lengths: tuple[tuple[str, str, float], ...]
    drives: tuple[DriveGroup, ...]
    battery: Figures | None
    sensors: Mapping[str, Figures]
    bus: Mapping[str, Any]
    logs: Mapping[str, Any] | None
    intervals: Mapping[str, Identified]

    def missing_joints(self, model: Robot, *limbs: str) -> list[str]:
        """Return the joints that a model lacks for the first limb, or none if it has all of any one limb.

        Args:
            model: the user's model.
            limbs: the names of the limbs to try. Default: all.
        """
        wanted = (self.limbs[limb] for limb in limbs or self.limbs)
        lacking = [[name for name in joints if not named(name, model.joint)] for joints in wanted]
        return lacking[0] if all(lacking) else []

    def drive_groups(self, model: Robot) -> dict[str, DriveGroup]:
        """Return the group of each joint of the model that this hardware drives, in the model's order."""
        joints = {joint.name: joint for joint in model.drivable_joints if joint.type != "prismatic"}
        found = {
            joint: group
            for group in self.drives
            for name in group.joints
            for joint in named(name, joints)
            if group.if_effort is None or math.isclose(joints[joint].max_torque, group.if_effort)
        }
        return {joint: found[joint] for joint in joints if joint in found}

    def intervals_for(self, robot: str, model: Robot) -> dict[str, Interval]:
        """Return the intervals of the identified figures, with the paths that they have in a scene."""
        found = {}
        for name, own in self.intervals.items():
            joints = [joint for wanted in own.joints for joint in named(wanted, model.joint)]
            keys = [f"drives.{glob.escape(joint).replace('.', '?')}.{own.key}" for joint in joints] or [
                own.key
            ]
            paths = [{"path": f"robots.{robot}.{key}", "factor": own.factor} for key in keys]
            found[name] = Interval.model_validate(
                {"value": own.value, "range": own.range, "paths": paths, "loadings": own.loadings}
            )
        return found

    def other_joints(self, model: Robot) -> list[str]:
        """Return the drivable joints of the model for which this hardware has no drive."""
        driven = self.drive_groups(model)
        return [joint.name for joint in model.drivable_joints if joint.name not in driven]

    def other_length(self, model: Robot) -> tuple[str, str, float, float] | None:
        """Return two joints whose distance is not the real robot's, then the model's and the real one."""
        for first, second, real in self.lengths:
            ends = [model.joint[joint] for name in (first, second) for joint in named(name, model.joint)[:1]]
            if len(ends) == 2 and not math.isclose(
                own := _distance(model, *ends), real, rel_tol=_SAME_LENGTH
            ):
                return ends[0].name, ends[1].name, own, real
        return None

    def misfits(self, setup: RobotSetup) -> Iterator[str]:
        """Yield warnings about a robot that has this hardware, but may be another robot."""
        if differing := self.other_length(setup.model):
            first, second, own, real = differing
            other = matching_robot(setup.model)
            yield (
                f'"{first}" and "{second}" are {own:.3f} m apart in this model, and {real:.3f} m on a '
                f"{self.title}. " + (f'Did you mean "{other.name}"?' if other else "Check that it is one.")
            )
        others = [joint for joint in self.other_joints(setup.model) if not _IN_A_HAND.search(joint)]
        drives = setup.joint_drives() if others else {}
        if ideal := [joint for joint in others if joint in drives and not drives[joint].has_hardware]:
            yield (
                f"A {self.title} has no such joints, so their drives stay ideal: {', '.join(ideal)}. "
                f"Give them an actuator under `drives`, or name them as `tarsus hardware {self.name}` does."
            )


def named(wanted: str, names: Iterable[str]) -> list[str]:
    """Return the names that stand for a joint or a link of a bundled robot.

    Case is ignored. A name may end in "_joint", and may have a prefix such as "robot/" or "go2_".
    """
    fits = re.compile(rf"(.*[\W_])?{re.escape(wanted)}(_joint)?", re.IGNORECASE).fullmatch
    return [name for name in names if fits(name)]


def _distance(model: Robot, first: Joint, second: Joint) -> float:
    poses = model.link_poses({})
    return math.dist(poses[first.child].position, poses[second.child].position)


@cache
def robot_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


def find_robot(name: str) -> BundledRobot | None:
    """Return the bundled robot with this name, or None. Case is ignored; spaces and hyphens match "_"."""
    name = "_".join(name.lower().replace("-", " ").split())
    return _read(name) if name in robot_names() else None


def matching_robot(model: Robot) -> BundledRobot | None:
    """Return the bundled robot whose joint names and lengths a model has, or None."""
    robots = map(_read, robot_names())
    return next((one for one in robots if not (one.missing_joints(model) or one.other_length(model))), None)


@cache
def _read(name: str) -> BundledRobot:
    data = tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))

    def on_each_side(joints: list[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(joint.format(side=side) for side in data["sides"] for joint in joints))

    return BundledRobot(
        name,
        data["title"],
        data["source"],
        tuple(data["notes"]),
        {limb: on_each_side(joints) for limb, joints in data["limbs"].items()},
        tuple(map(tuple, data["lengths"])),
        tuple(DriveGroup(**group | {"joints": on_each_side(group["joints"])}) for group in data["drives"]),
        _figures(data["battery"]) if "battery" in data else None,
        {sensor: _figures(table) for sensor, table in data.get("sensors", {}).items()},
        data.get("bus", {}),
        data.get("logs"),
        {
            figure: Identified(**table | {"joints": on_each_side(table.get("joints", []))})
            for figure, table in data.get("intervals", {}).items()
        },
    )


def _figures(table: dict[str, Any]) -> Figures:
    about = tuple(table.pop("estimated")), read_basis(table.pop("basis")), tuple(table.pop("links", ()))
    return Figures(table, *about)
