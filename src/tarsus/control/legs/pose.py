"""Chooses the pose in which a robot stands, and refuses a robot that cannot hold it.

The scene's start positions are kept if the robot stands in them with bent legs. Otherwise
`inverse_kinematics` finds a pose, with straighter knees if the drives are weak.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tarsus.control.legs.anatomy import Leg, angle_about, find_legs
from tarsus.control.legs.inverse_kinematics import LIMIT_MARGIN, inner_limits, solve_pose
from tarsus.control.legs.mechanism import Mechanism, Placed
from tarsus.control.legs.statics import (
    contacts_of,
    holding_torques,
    load_torques,
    support_center,
    support_width,
)
from tarsus.control.legs.strength import Strength, strengths
from tarsus.errors import TarsusError
from tarsus.model.base.geometry import Array, Pose, as_vector
from tarsus.model.robot.description import Joint
from tarsus.model.scene import RobotSetup, Scene

_EASIER = (1.0, 0.7, 0.45)  # a weak robot tries these shares of the bend in turn
_COMFORTABLE = 0.6  # the share of a drive's torque above which it tries the next
_STRAIGHT = {"sole": 0.25, "point": 0.75, "wheel": 0.75}  # a knee that is bent less counts as straight [rad]
_LEVEL = 0.01  # standing feet differ in height by less than this, in leg lengths
_CENTERED = 0.25  # the centre of mass is within this share of the support's width from its middle
_NARROW = 0.03  # a narrower support is a line, in leg lengths
_UNLOADED = 0.03  # a passive joint with a shorter lever arm for its leg's load may be free, in leg lengths
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Standing:
    """A robot on its feet. The ground is at z = 0, and the root link's heading is zero."""

    legs: tuple[Leg, ...]
    placed: Placed
    strengths: Mapping[str, Strength]  # of each driven joint
    torques: Mapping[str, float]  # with which each driven joint holds the pose [N m or N]

    @property
    def positions(self) -> dict[str, float]:
        """The position of each joint that a scene can set [rad or m]."""
        mechanism = self.placed.mechanism
        joints = (joint.name for joint in mechanism.robot.drivable_joints if not joint.tendon)
        return {joint: float(self.placed.q[mechanism.index[joint]]) for joint in joints}

    def starting(self, setup: RobotSetup) -> RobotSetup:
        """The robot's setup, changed so that it starts in this pose."""
        start = setup.start_positions()
        moved = {joint: position for joint, position in self.positions.items() if position != start[joint]}
        if not moved:
            return setup
        kept = {pattern: position for pattern, position in setup.joints.items() if pattern not in moved}
        if aimed := _aimed_rods(self.placed):
            joints = tuple(aimed.get(joint.name, joint) for joint in setup.model.joints)
            setup = setup.replace(model=replace(setup.model, joints=joints))
        return setup.replace(joints=kept | moved)

    @property
    def leg_length(self) -> float:
        """The mean length of the stretched legs [m]."""
        return float(np.mean([leg.length for leg in self.legs]))

    @property
    def height(self) -> float:
        """The height of the root link's origin [m]."""
        return float(self.placed.positions[0, 2])

    @property
    def hip_height(self) -> float:
        """The mean height of the legs' first joints [m]."""
        return float(np.mean([self.placed.positions[leg.chain[0] + 1, 2] for leg in self.legs]))

    @property
    def center_height(self) -> float:
        """The height of the centre of mass [m]."""
        return float(self.placed.center[2])

    @property
    def can_stand_still(self) -> bool:
        """False if the contact points lie on one line, as a biped's do on point feet or on wheels."""
        return support_width(self.legs, self.placed) > _NARROW * self.leg_length

    def radius(self, leg: Leg) -> float:
        """The height [m] of a foot's centre above the ground. A sole's is zero."""
        return leg.foot.radius(self.placed.rotations[leg.body])

    def limit(self, joint: str, placed: Placed) -> float:
        """The largest torque [N m or N] with which a joint's drive can start to move a load in some pose."""
        return self.strengths[joint].torque * self.strengths[joint].leverage(placed.joint_positions)

    @property
    def effort(self) -> tuple[float, str]:
        """The largest share of its limit that a leg's drive needs in this pose, and that drive's joint."""
        joints = (self.placed.mechanism.joints[index].name for leg in self.legs for index in leg.moving)
        driven = (joint for joint in joints if joint in self.strengths)
        return max((abs(self.torques[j]) / (self.limit(j, self.placed) or 1e-30), j) for j in driven)


def standing(scene: Scene, name: str, feet: Sequence[str] | None = None) -> Standing:
    """Find a robot's legs and its standing pose.

    Args:
        scene: a loaded scene. It need not be complete, but the robot must have its drives.
        name: the robot's name.
        feet: the feet's links. By default they are found from the robot's shape.

    Returns:
        The robot in its standing pose. A robot that cannot balance without stepping gets one too.

    Raises:
        TarsusError: if the robot has a fixed base, no feet or no drives in a leg, if its legs cannot reach a
            standing pose, or if a drive is too weak to hold that pose.
    """
    limits = strengths(scene, name)
    try:
        return _standing(scene.robots[name], feet, limits, -scene.gravity[2])
    except TarsusError as error:
        raise scene.source.error(("robots", name), error.message) from None


def _standing(
    setup: RobotSetup, feet: Sequence[str] | None, limits: Mapping[str, Strength], gravity: float
) -> Standing:
    if not setup.floats:
        raise TarsusError('A robot with a fixed base cannot stand on its feet. Give it "base: floating".')
    mechanism = Mechanism(setup)
    start = mechanism.placed(mechanism.start, _upright(setup))
    legs = tuple(find_legs(setup, mechanism, start.rotations[0], feet))
    for leg in legs:
        if not mechanism.is_driven[leg.moving].any():
            raise TarsusError(
                f'The leg of "{leg.foot.link}" has no drives. '
                f'Give it some, such as drives: {{"*": {{servo: {{}}}}}}.'
            )

    def on_ground(placed: Placed) -> Standing:
        placed = mechanism.placed(placed.q, start.rotations[0])
        placed = mechanism.placed(placed.q, start.rotations[0], -support_center(legs, placed)[2] * _UP)
        torques = holding_torques(legs, placed, gravity)
        return Standing(
            legs, placed, limits, {joint: float(torques[mechanism.index[joint]]) for joint in limits}
        )

    is_kept = _stands(legs, start) and all(_is_bent(leg, start) for leg in legs)
    found = [on_ground(start)] if is_kept else []
    for share in () if is_kept else _EASIER:
        if _stands(legs, placed := solve_pose(legs, start, share)):
            found.append(on_ground(placed))
            if found[-1].effort[0] < _COMFORTABLE:
                break
    if not found:
        raise TarsusError(
            "No standing pose was found within the joints' limits, with all feet flat on the ground and the "
            f"centre of mass over them. Its feet are {', '.join(leg.foot.link for leg in legs)}. "
            'Check those and the limits, or give such a pose under "joints".'
        )
    best = min(found, key=lambda each: each.effort)
    _check_strength(best)
    return best


def _aimed_rods(placed: Placed) -> dict[str, Joint]:
    """The ball joints of the rods that close loops, each with a start pose that points the rod at its pin."""
    mechanism, aimed = placed.mechanism, {}
    for loop in mechanism.loops:
        if loop.ball:
            name, end, tip = loop.ball
            joint, (ball, pin) = mechanism.robot.joint[name], placed.points(*loop.anchors)[[end, 1 - end]]
            body, body_from_rod = mechanism.mounts[joint.child]
            now, wanted = body_from_rod.inverse().apply(
                [tip, (pin - ball) @ placed.rotations[body] + body_from_rod.position]
            )
            axis = np.cross(now, wanted) / (np.linalg.norm(np.cross(now, wanted)) or 1.0)
            turn = Pose.from_axis_angle(as_vector(axis), angle_about(axis, now, wanted))
            aimed[name] = replace(joint, start_pose=(joint.start_pose or Pose()) @ turn)
    return aimed


def _check_strength(pose: Standing) -> None:
    mechanism = pose.placed.mechanism
    loads = load_torques(pose.legs, pose.placed) / np.where(mechanism.tree.slides, 1.0, pose.leg_length)
    for index in (index for leg in pose.legs for index in leg.chain if index in leg.moving):
        if mechanism.is_loose[index] and abs(loads[index]) * len(pose.legs) > _UNLOADED:
            raise TarsusError(
                f'The leg joint "{mechanism.joints[index].name}" would give way, since nothing holds it. '
                "Give it a drive or a spring."
            )
    effort, joint = pose.effort
    if effort > 1:
        unit = "N" if pose.placed.mechanism.robot.joint[joint].type == "prismatic" else "N m"
        raise TarsusError(
            f'The robot is too weak to stand: "{joint}" needs {abs(pose.torques[joint]):.3g} {unit}, '
            f"and its limit is {pose.limit(joint, pose.placed):.3g} {unit}. "
            "Give it a stronger drive, or check the masses."
        )


def _upright(setup: RobotSetup) -> Array:
    """The root's rotation when it stands. Its z axis is up, unless the scene turns its y axis upwards."""
    up = Pose.from_rpy(rpy=setup.rpy).rotation[2]
    return np.array(Pose.from_rpy(rpy=(math.pi / 2 * (up[1] > 0.95), 0.0, 0.0)).rotation).round()


def _stands(legs: Sequence[Leg], placed: Placed) -> bool:
    """Whether the loops are closed, and the feet are on level ground, under the centre of mass."""
    length, points = legs[0].length, contacts_of(legs, placed)[1]
    offset = placed.center - support_center(legs, placed)
    return bool(
        np.abs(placed.constraints[0]).max(initial=0.0) < 0.02
        and np.ptp(points[:, 2]) < _LEVEL * length
        and np.linalg.norm(offset[:2]) < max(_CENTERED * support_width(legs, placed), _NARROW * length)
        and offset[2] > 0
    )


def _is_bent(leg: Leg, placed: Placed) -> bool:
    """Whether a leg can both stretch and fold from this pose."""
    lower, upper = inner_limits(placed.mechanism, 0.5 * LIMIT_MARGIN)
    is_inside = ((lower <= placed.q) & (placed.q <= upper)) | placed.mechanism.is_spring
    return bool(is_inside[leg.moving].all()) and (
        leg.knee is None or abs(leg.bend(placed)) > _STRAIGHT[leg.foot.kind]
    )
