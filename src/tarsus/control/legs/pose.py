"""Chooses the pose in which a robot stands, and refuses a robot that cannot hold it.

The scene's start positions are kept if the robot stands in them with bent legs. Otherwise inverse kinematics
finds a pose with a level trunk, bent knees, closed loops, flat feet, and the centre of mass over the feet.
A leg that hangs under the body has its foot under its hip. A sprawled leg has a level thigh.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tarsus.control.legs.anatomy import Leg, angle_about, find_legs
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

_BEND = {"sole": 0.8, "point": 1.5, "wheel": 1.5}  # of a knee, by the kind of foot [rad]
_BIPED_BEND = 1.2  # the most for a biped, and the least for a leg with a closed loop [rad]
_EASIER = (1.0, 0.7, 0.45)  # a weak robot tries these shares of the bend in turn
_COMFORTABLE = 0.6  # the share of a drive's torque above which it tries the next
_STRAIGHT = {"sole": 0.25, "point": 0.75, "wheel": 0.75}  # a knee that is bent less counts as straight [rad]
_LIMIT_MARGIN = 0.03  # the share of its range by which a joint stays away from its limits
_LEVEL = 0.01  # standing feet differ in height by less than this, in leg lengths
_CENTERED = 0.25  # the centre of mass is within this share of the support's width from its middle
_NARROW = 0.03  # a narrower support is a line, in leg lengths
_ITERATIONS, _LARGEST_STEP = 40, 0.3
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
        if _stands(legs, placed := _solved(legs, start, share)):
            found.append(on_ground(placed))
            if found[-1].effort[0] < _COMFORTABLE:
                break
    if not found:
        raise TarsusError(
            "No standing pose was found within the joints' limits, with all feet flat on the ground and the "
            'centre of mass over them. Check the limits, or give such a pose under "joints".'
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
        if mechanism.is_loose[index] and abs(loads[index]) * len(pose.legs) > _NARROW:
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
    lower, upper = _inner_limits(placed.mechanism, 0.5 * _LIMIT_MARGIN)
    is_inside = ((lower <= placed.q) & (placed.q <= upper)) | placed.mechanism.is_spring
    return bool(is_inside[leg.moving].all()) and (
        leg.knee is None or abs(leg.bend(placed)) > _STRAIGHT[leg.foot.kind]
    )


def _inner_limits(mechanism: Mechanism, share: float = _LIMIT_MARGIN) -> tuple[Array, Array]:
    margin = share * np.minimum(mechanism.upper - mechanism.lower, 2.0) + 1e-12
    return mechanism.lower + margin - 2e-12, mechanism.upper - margin + 2e-12


class _Aim(NamedTuple):
    """What the inverse kinematics asks of one leg."""

    bend: float  # of the knee [rad]
    place: Array  # of the leg's end; only x and y count [m]


def _solved(legs: Sequence[Leg], start: Placed, share: float) -> Placed:
    """A standing pose by Gauss-Newton iteration, with this share of the usual bend in the knees."""
    from scipy.optimize import lsq_linear

    mechanism, (lower, upper) = start.mechanism, _inner_limits(start.mechanism)
    in_legs = np.isin(np.arange(len(start.q)), [index for leg in legs for index in leg.moving])
    free = in_legs & ~mechanism.is_spring
    q = np.where(in_legs, mechanism.vector(mechanism.robot.positions({})), start.q)
    for leg in legs:  # a loop has to stay on the branch on which the scene has closed it
        q[leg.moving] = (start.q if _has_loop(leg, mechanism) else q)[leg.moving]
    is_short = mechanism.tree.slides & np.isfinite(upper - lower)
    q[is_short & free] = 0.5 * (lower[is_short & free] + upper[is_short & free])
    q = np.where(free, np.clip(q, lower, upper), np.where(in_legs, mechanism.relaxed, q))
    neutral = mechanism.placed(q.copy(), start.rotations[0])
    aims = [_seed(leg, legs, neutral, start, share, q) for leg in legs]
    seed = np.where(free, np.clip(q, lower, upper), q)
    placed = mechanism.placed(seed, start.rotations[0])
    placed = placed.moved(np.r_[-support_center(legs, placed)[2] * _UP, np.zeros(3 + len(q))])
    columns = np.r_[[True] * 3, [False] * 3, free]
    size = np.r_[[legs[0].length] * 6, np.where(mechanism.tree.slides, legs[0].length, 1.0)]
    for _ in range(_ITERATIONS):
        errors, jacobian = _tasks(legs, aims, placed, neutral, seed)
        room = [
            np.r_[np.zeros(6) + side * np.inf, end - placed.q] / size
            for side, end in ((-1, lower), (1, upper))
        ]
        bounds = np.clip(room, -_LARGEST_STEP, _LARGEST_STEP)[:, columns]
        step = np.zeros(len(columns))
        step[columns] = lsq_linear((jacobian * size)[:, columns], errors, tuple(bounds), "bvls").x
        placed = placed.moved(step * size)
        if np.abs(step).max() < 1e-6:
            break
    return placed


def _has_loop(leg: Leg, mechanism: Mechanism) -> bool:
    return any(
        np.logical_xor(*mechanism.carries[loop.anchors.bodies])[leg.chain].any() for loop in mechanism.loops
    )


def _seed(leg: Leg, legs: Sequence[Leg], neutral: Placed, given: Placed, share: float, q: Array) -> _Aim:
    """Choose a leg's aim, and write a first guess of its joints' positions into q."""
    end, mechanism = leg.end(neutral), neutral.mechanism
    if leg.knee is None:
        return _Aim(0.0, end)
    hip, knee, ankle = leg.knee
    axis, origin, now = neutral.axes[knee], neutral.positions[hip + 1], leg.bend(neutral)
    across = np.cross(axis, _UP)  # a positive bend moves the knee this way
    across /= np.linalg.norm(across) or 1.0
    outward = origin - np.mean([neutral.positions[other.chain[0] + 1] for other in legs], axis=0)
    thigh = neutral.positions[knee + 1] - origin
    if sprawls := _sprawls(leg, legs, neutral):
        side = math.copysign(1.0, across @ outward)
        bend, reach = side * math.pi / 2, side * share * float(np.linalg.norm(np.cross(axis, thigh)))
    else:
        forward = leg.foot.kind == "sole" if len(legs) <= 2 else outward[0] < 0
        bend, reach = (
            math.copysign(_usual_bend(leg, legs, mechanism) * share, across[0] * (forward - 0.5)),
            0.0,
        )
    if abs(leg.bend(given)) > _STRAIGHT["sole"] and not sprawls:
        bend = math.copysign(bend, leg.bend(given))
    room = np.array([mechanism.upper[knee] - q[knee] + now, q[knee] - mechanism.lower[knee] - now])
    if room[int(bend < 0)] < min(0.6 * abs(bend), room[int(bend > 0)]):
        bend = -bend
    place = end + (reach - (end - origin) @ across) * across
    if not _has_loop(leg, mechanism):
        q[knee] += bend - now
        bent = mechanism.placed(q, neutral.rotations[0])
        limb, aim = (thigh, reach * across) if sprawls else (leg.end(bent) - origin, -_UP)
        turn = angle_about(axis, limb, aim)
        q[hip] += turn * np.sign(axis @ neutral.axes[hip])
        if ankle is not None:
            q[ankle] -= (turn + bend - now) * np.sign(axis @ neutral.axes[ankle])
    return _Aim(bend, place)


def _usual_bend(leg: Leg, legs: Sequence[Leg], mechanism: Mechanism) -> float:
    if len(legs) > 2:
        return _BEND[leg.foot.kind]
    return _BIPED_BEND if _has_loop(leg, mechanism) else min(_BEND[leg.foot.kind], _BIPED_BEND)


def _sprawls(leg: Leg, legs: Sequence[Leg], placed: Placed) -> bool:
    """Whether a leg reaches out from the body, as an insect's does."""
    assert leg.knee is not None
    swivels = abs(placed.axes[leg.chain[0], 2]) > 0.7 and leg.knee.ankle is None
    return (
        len(legs) > 2
        and leg.foot.kind == "point"
        and bool(swivels or abs(placed.axes[leg.knee.joint, 0]) > 0.7)
    )


def _tasks(
    legs: Sequence[Leg], aims: Sequence[_Aim], placed: Placed, neutral: Placed, seed: Array
) -> tuple[Array, Array]:
    """The weighted errors of a pose, and their Jacobian. Lengths are in leg lengths."""
    mechanism, length, joints = placed.mechanism, legs[0].length, np.eye(6 + len(seed))[6:]
    residuals, gradients = placed.constraints
    bodies, points = contacts_of(legs, placed)
    contacts = placed.linear(bodies, points)
    tasks = [
        (1e3, -residuals, gradients @ joints),
        (100 / length, -points[:, 2], contacts[:, 2]),
        (0.03, seed - placed.q, joints),
    ]
    centers = np.array([placed.points(leg.body, leg.foot.center) for leg in legs])
    moves = (
        placed.linear([leg.body for leg in legs], centers).mean(axis=0) - placed.momentum[:3] / mechanism.mass
    )
    offset = placed.center - centers.mean(axis=0)
    is_lopsided = abs((neutral.center - support_center(legs, neutral))[1]) > _LEVEL * length
    axes = 2 if is_lopsided else 1  # a robot that is nearly symmetric gets a symmetric pose
    tasks.append((10 / length, offset[:axes], moves[:axes]))
    if not is_lopsided:
        tasks.append((10 / length, -placed.positions[0, 1:2], np.eye(1, 6 + len(seed), 1)))
    for leg, aim in zip(legs, aims, strict=True):
        end, rotation = leg.end(placed), placed.rotations[leg.body]
        carrier = leg.knee.ankle + 1 if leg.knee and leg.knee.ankle is not None else leg.body
        tasks.append((3 / length, (aim.place - end)[:2], placed.linear([carrier], end[None])[0, :2]))
        if leg.knee:
            tasks.append((1.0, np.array([aim.bend - leg.bend(placed)]), joints[[leg.knee.joint]]))
        if leg.foot.normal is not None:
            tasks.append((3.0, np.cross(rotation @ leg.foot.normal, _UP)[:2], placed.angular[leg.body, :2]))
        if leg.knee and leg.knee.ankle is not None:  # keep the heading, and the link above a wheel upright
            turn = 0.5 * np.cross(neutral.rotations[carrier].T, placed.rotations[carrier].T).sum(axis=0)
            rows = slice(2 if leg.foot.kind == "sole" else 0, 3)
            tasks.append((1.0, -turn[rows], placed.angular[carrier, rows]))
    errors = np.concatenate([weight * error for weight, error, _ in tasks])
    return errors, np.vstack([weight * rows for weight, _, rows in tasks])
