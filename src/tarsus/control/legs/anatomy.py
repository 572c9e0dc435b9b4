"""Finds a robot's legs, of any number, from its kinematic tree and geometry.

A limb ends in a body that has collision shapes or pads, and carries no other such body. The legs are the
limbs that end lowest, with the joints at their default or at their start positions. A low limb that is short,
or the only one of its kind, is taken for a head or a tail.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tarsus.control.legs.feet import Foot, Part, contact_parts, point_foot, sole_foot, wheel_foot
from tarsus.control.legs.mechanism import Mechanism, Placed
from tarsus.elasticity import equivalent_pad
from tarsus.errors import TarsusError, suggest
from tarsus.model.base.geometry import Array
from tarsus.model.robot.description import Joint
from tarsus.model.scene import RobotSetup

_LOW = 0.25  # a leg ends within this share of its length above the lowest limb
_SHORT = 0.5  # a limb that is shorter than this share of the longest low limb is no leg
_TOE = 0.25  # a branch that is shorter than this share of its limb is a toe
_TWIN = 0.05  # the lengths of two limbs of one kind differ by less than this share
_PARALLEL = 0.9  # the least cosine between two axes that count as parallel


class Knee(NamedTuple):
    """The joint that folds a leg. All three joints are indices of the mechanism's joints."""

    hip: int  # the leg's first joint whose axis is parallel to the knee's
    joint: int
    ankle: int | None  # the leg's last such joint, if that is near the foot


@dataclass(frozen=True, eq=False)
class Leg:
    joints: tuple[Joint, ...]  # from the hip to the foot, without those that it shares with another leg
    foot: Foot
    length: float  # of the stretched leg, from its first joint to the ground [m]
    body: int  # the foot's body in the mechanism
    chain: list[int]  # the indices of `joints` in the mechanism
    moving: list[int]  # those, and the joints that loops or equalities couple to them, but not a wheel's
    knee: Knee | None

    @property
    def wheel(self) -> Joint | None:
        """The joint that turns the foot, if that is a wheel."""
        return self.joints[-1] if self.foot.kind == "wheel" else None

    def contacts(self, placed: Placed) -> Array:
        """The points (k, 3) at which the foot touches level ground [m]."""
        radius = self.foot.radius(placed.rotations[self.body])
        return np.asarray(placed.points(self.body, self.foot.points) - (0.0, 0.0, radius))

    def end(self, placed: Placed) -> Array:
        """The position of the ankle, or else of the foot's centre [m]."""
        if self.knee and self.knee.ankle is not None:
            return np.asarray(placed.positions[self.knee.ankle + 1])
        return placed.points(self.body, self.foot.center)

    def bend(self, placed: Placed) -> float:
        """The angle [rad] from the thigh to the shank, about the knee's axis. A straight leg has 0."""
        assert self.knee is not None
        axis, origin = placed.axes[self.knee.joint], placed.positions[self.knee.joint + 1]
        return angle_about(axis, origin - placed.positions[self.knee.hip + 1], self.end(placed) - origin)


def angle_about(axis: Array, start: Array, end: Array) -> float:
    """The rotation [rad] about a unit axis that turns one vector towards another."""
    return math.atan2(np.cross(start, end) @ axis, np.cross(axis, start) @ np.cross(axis, end))


def find_legs(
    setup: RobotSetup, mechanism: Mechanism, upright: Array, feet: Sequence[str] | None
) -> list[Leg]:
    """The legs of a robot, in the order of its model.

    Args:
        setup: the robot.
        mechanism: its mechanism.
        upright: the root's rotation when the robot stands.
        feet: the feet's links, or None to search for them.

    Raises:
        TarsusError: if the robot has no legs, or a named foot does not exist or has no shape.
    """
    default = mechanism.placed(mechanism.vector(setup.model.positions({})), upright)
    limbs = _Limbs(setup, default)
    if feet:
        ends = list(dict.fromkeys(limbs.named(foot) for foot in feet))
    else:
        ends = max(
            (limbs.lowest(each) for each in (default, mechanism.placed(mechanism.start, upright))), key=len
        )
    legs = [limbs.leg(end, ends) for end in ends if limbs.own_joints(end, ends)]
    if not legs or len(legs) < len(ends) or not all(leg.moving for leg in legs):
        if feet:
            raise TarsusError('Each link under "feet" must end a leg of its own, with a joint that can move.')
        raise TarsusError(
            "The robot has no feet: it does not stand on limbs that can move and that end in a collision "
            "shape or a pad. Give its feet such shapes, and check that the root link's z axis points up."
        )
    return legs


class _Limbs:
    """The bodies that can touch the ground, and the limbs that carry them."""

    def __init__(self, setup: RobotSetup, default: Placed) -> None:
        self._default, self._mechanism = default, default.mechanism
        pads = [equivalent_pad(pad) for _, pad in setup.link_pads()]
        mounts = self._mechanism.mounts
        self._padded = {mounts[pad.link][0] for pad in pads}
        self._parts: dict[int, list[Part]] = {}
        for body in range(len(default.positions)):
            frames = {link: pose for link, (own, pose) in mounts.items() if own == body}
            if parts := contact_parts(setup.model, frames, pads):
                self._parts[body] = parts
        self._coupled = _coupled_joints(default)

    def named(self, link: str) -> int:
        mounts = self._mechanism.mounts
        if link not in mounts:
            raise TarsusError(f'The robot has no link "{link}". {suggest(link, mounts)}')
        if not self._beyond(mounts[link][0]):
            raise TarsusError(
                f'The foot "{link}" has nothing to stand on. Give it a pad, or a collision shape.'
            )
        return mounts[link][0]

    def lowest(self, placed: Placed) -> list[int]:
        """The bodies that are feet, judged by this pose."""
        ends = [body for body in self._parts if body and self._beyond(body) == [body]]
        heights = {body: self._bottom(placed, body) for body in self._parts}
        floor = min(heights.values(), default=0.0)
        ends = [
            body for body in ends if heights[body] - floor < _LOW * self._length(body, self._joints_to(body))
        ]
        ends = self._one_for_each_leg(sorted(ends, key=lambda body: round(heights[body], 6)))
        ends = sorted({self._without_toes(body, ends, heights) for body in ends})
        lengths = {body: self._length(body, self.own_joints(body, ends)) for body in ends}
        ends = [body for body in ends if lengths[body] > _SHORT * max(lengths.values())]
        twins = [
            a for a in ends if any(a != b and abs(lengths[a] - lengths[b]) < _TWIN * lengths[a] for b in ends)
        ]
        if len(ends) == 1 and heights[ends[0]] >= heights.get(0, placed.positions[0, 2]):
            return []
        return twins if len(twins) >= max(2, len(ends) - 2) and len(twins) % 2 == 0 else ends

    def own_joints(self, end: int, ends: Sequence[int]) -> list[int]:
        """The joints that carry a body, and none of the other `ends`."""
        carries = self._mechanism.carries
        others = carries[[other for other in ends if other != end]].any(axis=0)
        return np.flatnonzero(carries[end] & ~others).tolist()

    def leg(self, end: int, ends: Sequence[int]) -> Leg:
        placed, chain = self._default, self.own_joints(end, ends)
        joints = tuple(self._mechanism.joints[index] for index in chain)
        link, length = joints[-1].child, self._length(end, chain)
        parts = [
            part._replace(
                points=(placed.points(body, part.points) - placed.positions[end]) @ placed.rotations[end]
            )
            for body in self._beyond(end)
            for part in self._parts[body]
        ]
        foot = wheel_foot(joints[-1], parts) if abs(placed.axes[chain[-1], 2]) < 0.5 else None
        if foot is None and len(chain) >= (3 if len(ends) <= 2 else 4):
            foot = sole_foot(link, parts, placed.rotations[end], length)
        foot = foot or point_foot(link, parts, end in self._padded)
        tip = placed.points(end, foot.center)
        length = _path_length([*placed.positions[np.add(chain, 1)], tip]) + foot.radius(placed.rotations[end])
        bending = chain[:-1] if foot.kind == "wheel" else chain
        moving = np.flatnonzero(self._coupled[bending].any(axis=0)).tolist()
        return Leg(joints, foot, length, end, chain, moving, _knee(placed, bending, tip, foot))

    def _joints_to(self, body: int) -> list[int]:
        """All joints from the root to a body."""
        return self.own_joints(body, ())

    def _beyond(self, body: int) -> list[int]:
        """The bodies with shapes in the subtree that starts at a body."""
        return [other for other in self._parts if body == 0 or self._mechanism.carries[other, body - 1]]

    def _bottom(self, placed: Placed, body: int) -> float:
        return float(
            min(placed.points(body, part.points)[:, 2].min() - part.radius for part in self._parts[body])
        )

    def _length(self, end: int, joints: Sequence[int]) -> float:
        """The length [m] of a limb from the first of these joints to its farthest point."""
        parts = self._parts.get(end, [])
        reach = max((np.linalg.norm(part.points, axis=1).max() + part.radius for part in parts), default=0.0)
        return _path_length(list(self._default.positions[[joint + 1 for joint in joints]])) + float(reach)

    def _one_for_each_leg(self, ends: list[int]) -> list[int]:
        """Of the ends that lie in one closed loop, keep the first. Replace toes by the foot that has them."""
        kept: list[int] = []
        for end in ends:
            for index, other in enumerate(kept):
                own, its = self.own_joints(end, [other]), self.own_joints(other, [end])
                shared = [joint for joint in self._joints_to(end) if joint not in own]
                if not own or (self._coupled[np.ix_(own, its)].any() and not self._end_far_apart(end, other)):
                    break
                if shared and self._length(end, [shared[-1], *own]) < _TOE * self._length(
                    end, self._joints_to(end)
                ):
                    kept[index] = shared[-1] + 1
                    break
            else:
                kept.append(end)
        return kept

    def _end_far_apart(self, end: int, other: int) -> bool:
        """Whether two coupled limbs end far apart, as two legs on one crankshaft do."""
        centers = self._default.centers
        return bool(np.linalg.norm(centers[end] - centers[other]) > self._length(end, self._joints_to(end)))

    def _without_toes(self, end: int, ends: Sequence[int], heights: dict[int, float]) -> int:
        """The foot that carries a toe, or else the body itself. A toe is short, and its foot lies as low."""
        chain, parent = self.own_joints(end, ends), self._mechanism.tree.parents[end - 1]
        length = self._length(end, chain)
        is_short = len(chain) > 4 and self._length(end, chain[-1:]) < _TOE * length
        return (
            parent
            if is_short and heights.get(parent, math.inf) - heights.get(end, 0.0) < 0.005 * length
            else end
        )


def _path_length(points: Sequence[Array]) -> float:
    return float(np.linalg.norm(np.diff(np.reshape(points, (-1, 3)), axis=0), axis=1).sum())


def _coupled_joints(placed: Placed) -> NDArray[np.bool_]:
    """A matrix (n, n) that is True for two joints that loops or equalities connect, and on its diagonal."""
    from scipy.sparse.csgraph import connected_components

    mechanism = placed.mechanism
    groups = [np.logical_xor(*mechanism.carries[loop.anchors.bodies]) for loop in mechanism.loops]
    groups += [np.isin(list(mechanism.index), list(dict(each.terms))) for each in mechanism.equalities]
    members = np.reshape(groups, (len(groups), len(placed.q))).astype(int)
    labels = connected_components(members.T @ members)[1] if len(placed.q) else np.zeros(0)
    return np.asarray(labels[:, None] == labels)


def _knee(placed: Placed, chain: Sequence[int], tip: Array, foot: Foot) -> Knee | None:
    """The revolute joint that splits a leg most evenly into a thigh and a shank."""
    mechanism, best, found = placed.mechanism, 0.0, None
    hinges = [index for index in chain if not (mechanism.tree.slides[index] or mechanism.is_spring[index])]
    for joint in hinges:
        axis, origin = placed.axes[joint], placed.positions[joint + 1]
        parallel = [index for index in hinges if abs(placed.axes[index] @ axis) > _PARALLEL]
        has_ankle = foot.kind == "sole" or (len(parallel) > 2 and len(chain) > 4)
        end = placed.positions[parallel[-1] + 1] if has_ankle else tip
        limbs = np.cross(axis, [origin - placed.positions[parallel[0] + 1], end - origin])
        if (shorter := float(np.linalg.norm(limbs, axis=1).min())) > best + 1e-9:
            best, found = shorter, Knee(parallel[0], joint, parallel[-1] if has_ankle else None)
    return found
