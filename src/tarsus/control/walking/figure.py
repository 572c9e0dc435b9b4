"""The controller's own model of a robot: few rigid bodies, each with its joint's axis as z."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tarsus.control.walking.anatomy import Humanoid
from tarsus.control.wiring import Wiring
from tarsus.model import Inertia, Joint, Pose, RobotSetup, Vector
from tarsus.model.geometry import as_matrix

_LIGHT = 0.003  # a joint that carries less of the robot's mass, such as a finger's, counts as rigid
_LEAST_BEND = 0.1  # rad, so that a knee never passes through straight


@dataclass(frozen=True)
class Figure:
    """In order: the root and all above the legs, the left leg and sole, the right ones, and any toes."""

    rows: list[dict[str, Any]]  # for the table of bodies
    hips: tuple[int, ...]
    soles: tuple[int, ...]
    homes: Mapping[str, tuple[int, Pose]]  # each link's body, and body_from_link


def build_figure(
    humanoid: Humanoid,
    setup: RobotSetup,
    wiring: Wiring,
    sensor_links: Collection[str],
    posture: Mapping[str, float],
    swing: Mapping[str, float],
) -> Figure:
    """The legs start from `posture`. A force sensor's link is a body of its own, even on a fixed joint."""
    robot, start = humanoid.robot, setup.start_positions()
    order = _order(humanoid, sensor_links)
    index_of = {link: index for index, link in enumerate(order) if link is not None}
    rows: list[dict[str, Any]] = [{"wish": -1, "encoder": (-1, -1)} for _ in order]
    homes = {robot.root.name: (0, Pose())}
    losses = setup.per_joint(setup.joint_losses)
    for joint in robot.joints:
        parent, body_from_parent = homes[joint.parent]
        if joint.child not in index_of:
            homes[joint.child] = (
                parent,
                body_from_parent @ joint.parent_from_child(start.get(joint.name, 0.0)),
            )
            continue
        link_from_body = _z_along(joint.axis) if joint.has_one_axis else Pose()
        homes[joint.child] = (index_of[joint.child], link_from_body.inverse())
        row = rows[index_of[joint.child]]
        row |= _mounted(parent, body_from_parent @ joint.parent_from_joint @ link_from_body)
        if joint.has_one_axis:
            row |= _turning(joint, wiring, start[joint.name], posture[joint.name], swing.get(joint.name, 0.0))
            if joint.name in losses:
                row |= losses[joint.name].model_dump(include={"damping", "friction"}, exclude_none=True)
    for index, row in enumerate(rows):
        parts = (
            robot.link[link].inertia.moved(pose) for link, (home, pose) in homes.items() if home == index
        )
        inertia = Inertia.total(parts)
        row |= {"mass": inertia.mass, "center_in_body": inertia.center, "inertia_in_body": inertia.tensor}
    soles = tuple(index for index, link in enumerate(order) if link is None)
    for leg, sole in zip(humanoid.legs, soles, strict=True):
        last = order[sole - 1] or ""
        poses = robot.link_poses({}) if last != leg.foot else {last: Pose()}
        rows[sole] |= _mounted(
            sole - 1, homes[last][1] @ poses[last].inverse() @ poses[leg.foot] @ leg.foot_from_sole
        )
        for joint, lower, upper in zip(leg.joints, *humanoid.leg_limits(leg, _LEAST_BEND), strict=True):
            rows[index_of[joint.child]] |= {"lower": lower, "upper": upper}
    return Figure(rows, tuple(index_of[leg.joints[0].child] for leg in humanoid.legs), soles, homes)


def _order(humanoid: Humanoid, sensor_links: Collection[str]) -> list[str | None]:
    """The first link of each body; None stands for a sole."""
    robot = humanoid.robot
    carried = {link.name: link.inertia.mass for link in robot.links}
    for joint in reversed(robot.joints):
        carried[joint.parent] += carried[joint.child]
    turning = [
        joint.child
        for joint in robot.drivable_joints
        if joint.type != "prismatic" and carried[joint.child] > _LIGHT * carried[robot.root.name]
    ]
    legs: list[str | None] = []
    in_legs: set[str] = set()
    for leg in humanoid.legs:
        links, own = robot.links_beyond(leg.joints[0].child), {joint.child for joint in leg.joints}
        legs += [*(link for link in links if link in own or link in sensor_links), None]
        in_legs.update(links)
    above = [link for link in turning if link not in in_legs]
    return [
        robot.root.name,
        *above,
        *legs,
        *(link for link in turning if link in in_legs and link not in legs),
    ]


def _mounted(parent: int, parent_from_joint: Pose) -> dict[str, Any]:
    return {
        "parent": parent,
        "offset": parent_from_joint.position,
        "parent_from_joint": parent_from_joint.rotation,
        "parallel": np.allclose(parent_from_joint.rotation, np.eye(3), rtol=0, atol=1e-14),
    }


def _turning(joint: Joint, wiring: Wiring, start: float, posture: float, swing: float) -> dict[str, Any]:
    return {
        "turns": True,
        "damping": joint.damping,
        "friction": joint.friction,
        "start": start,
        "q": start,
        "solved": posture,
        "swing": swing,
        "wish": wiring.joints.get(joint.name, -1),
        "encoder": wiring.encoder(joint.name),
    }


def _z_along(axis: Vector) -> Pose:
    x = np.cross(np.eye(3)[np.argmin(np.abs(axis))], axis)
    x /= np.linalg.norm(x)
    return Pose(rotation=as_matrix(np.column_stack([x, np.cross(axis, x), axis])))
