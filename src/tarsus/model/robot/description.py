"""A robot as its model file describes it: a tree of links and joints."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tarsus.model.base.elementwise import added, dot, nonzero_or
from tarsus.model.base.geometry import ORIGIN, Array, Matrix, Pose, Shape, Vector, as_matrix, as_vector
from tarsus.model.base.reuse import ComparedByIdentity, reusable
from tarsus.model.robot.file_sensors import FileSensor
from tarsus.model.robot.kinematics import KinematicTree

JointType = Literal["revolute", "continuous", "prismatic", "fixed", "planar", "floating", "ball"]


@dataclass(frozen=True)
class Inertia:
    """A rigid body's mass [kg], its centre of mass [m], and its inertia tensor about that centre [kg m²].

    The centre and the tensor are given in the frame of the link or body that has them. The methods work
    elementwise if the numbers are arrays.
    """

    mass: float = 0.0
    center: Vector = ORIGIN
    tensor: Matrix = (ORIGIN, ORIGIN, ORIGIN)

    def moved(self, new_from_old: Pose) -> Inertia:
        """The same inertia, expressed in another frame."""
        axes, origin = new_from_old.rotation, new_from_old.position
        center: Any = tuple(dot(axis, self.center) + shift for axis, shift in zip(axes, origin, strict=True))
        x, y, z = ([dot(row, axis) for row in self.tensor] for axis in axes)
        xy, xz, yz = dot(axes[0], y), dot(axes[0], z), dot(axes[1], z)
        tensor = ((dot(axes[0], x), xy, xz), (xy, dot(axes[1], y), yz), (xz, yz, dot(axes[2], z)))
        return Inertia(self.mass, center, tensor)

    @staticmethod
    def total(parts: Iterable[Inertia]) -> Inertia:
        """The inertia of rigidly joined parts that are given in one frame, by the parallel-axis theorem."""
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        mass = added(part.mass for part in parts)
        divisor = nonzero_or(mass, 1.0)
        center: Any = tuple(added(p.mass * p.center[axis] for p in parts) / divisor for axis in range(3))
        tensors = [part._tensor_about(center) for part in parts]
        tensor: Any = tuple(tuple(added(each[i][j] for each in tensors) for j in range(3)) for i in range(3))
        return Inertia(mass, center, tensor)

    def _tensor_about(self, point: Vector) -> Matrix:
        x, y, z = (own - other for own, other in zip(self.center, point, strict=True))
        mass, ((xx, xy, xz), (_, yy, yz), (_, _, zz)) = self.mass, self.tensor
        xy, xz, yz = xy - mass * x * y, xz - mass * x * z, yz - mass * y * z
        return (
            (xx + mass * (y * y + z * z), xy, xz),
            (xy, yy + mass * (x * x + z * z), yz),
            (xz, yz, zz + mass * (x * x + y * y)),
        )


@dataclass(frozen=True)
class Link:
    """A rigid link. Its inertia and its shapes are given in its own frame."""

    name: str
    inertia: Inertia = Inertia()
    collisions: tuple[Shape, ...] = ()
    visuals: tuple[Shape, ...] = ()
    # True for a link that the file does not have. The reader adds one between two joints of the same body,
    # and at the end of a tendon's joint.
    is_helper: bool = False
    gravity_compensation: float = 0.0  # the share of its weight that an upward force at its centre cancels


@dataclass(frozen=True)
class Frame:
    """A named frame that is fixed to a link, such as an MJCF site."""

    name: str
    link: str
    link_from_frame: Pose = Pose()


@dataclass(frozen=True)
class BaseLosses:
    """The damping, dry friction and armature of a floating base, along and about each of the world's axes."""

    damping: float = 0.0
    friction: float = 0.0
    armature: float = 0.0


@dataclass(frozen=True)
class Mimic:
    """Couples a joint to a leader: position = multiplier × leader's position + offset.

    A leader never mimics another joint itself.
    """

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0

    def shared_range(self, follower: Joint, leader: Joint) -> tuple[float, float]:
        """The range of the leader in which both joints are within their limits.

        If it is empty, lower > upper.
        """
        if self.multiplier == 0:
            return leader.lower, leader.upper
        lower, upper = sorted(
            (end - self.offset) / self.multiplier for end in (follower.lower, follower.upper)
        )
        return max(lower, leader.lower), min(upper, leader.upper)


@dataclass(frozen=True)
class Equality:
    """A polynomial equality constraint between joints: the sum of the terms equals `value`.

    Each term is a joint's name with the coefficients of q, q², q³ and q⁴, where q is that joint's position.
    """

    terms: tuple[tuple[str, tuple[float, ...]], ...]
    value: float = 0.0

    def error(self, positions: Mapping[str, float]) -> float:
        powers = ((positions[joint], enumerate(factors, 1)) for joint, factors in self.terms)
        return sum(factor * q**power for q, factors in powers for power, factor in factors) - self.value


@dataclass(frozen=True)
class Actuator:
    """The drive that a robot's file gives a joint: a PD servo, or a torque source if it has no gains."""

    kp: float = 0.0
    kd: float = 0.0
    commands: tuple[float, float] | None = None  # the range of its position, velocity or torque command
    torques: tuple[float, float] | None = None  # the range of its torque, if that is not ±`Joint.max_torque`
    start: float | None = None  # its command until a controller gives one; None holds the joint, or idles
    time_constant: float = 0.0  # of a first-order low-pass filter on the command [s]
    filter_start: float | None = None  # that filter's output at the start; None for the first command

    @property
    def commanded_in(self) -> str:
        return "position" if self.kp else "velocity" if self.kd else "torque"


@dataclass(frozen=True)
class Joint:
    """A joint between two links. The child link's frame is the joint's frame, moved by the joint's position.

    Units are SI: rad and N m for a joint that turns, m and N for one that slides. `axis` is a unit vector in
    the joint's frame. For a planar joint it is the plane's normal. A limit that the file does not give is
    infinite. A ball joint turns by at most `upper` about any axis.
    """

    name: str
    type: JointType
    parent: str
    child: str
    parent_from_joint: Pose = Pose()
    axis: Vector = (1.0, 0.0, 0.0)
    lower: float = -math.inf
    upper: float = math.inf
    max_torque: float = math.inf
    max_velocity: float = math.inf
    damping: float = 0.0
    friction: float = 0.0
    mimic: Mimic | None = None
    stiffness: float = 0.0  # of a spring whose rest position is `rest`
    rest: float = 0.0
    beam: str | None = None  # the name of the flexible beam that this joint is part of
    start: float | None = None  # the position in the file's reference pose; in a beam, under its preload
    armature: float = 0.0  # inertia that moves with this joint alone, such as a rotor's
    actuator: Actuator | None = None
    # The joints and factors of a fixed tendon. Such a joint carries no body, and its position is the sum of
    # each factor times that joint's position.
    tendon: tuple[tuple[str, float], ...] = ()
    start_pose: Pose | None = None  # joint_from_child at the start, for a ball or floating joint
    # The start velocity of a ball or floating joint, in the joint's frame. The linear part, if there is one,
    # comes before the angular part.
    start_velocity: tuple[float, ...] = ()
    stiffness_terms: tuple[float, float] = (0.0, 0.0)  # b, c in the torque −(stiffness x + b x² + c x³)
    damping_terms: tuple[float, float] = (0.0, 0.0)  # b, c in the torque −(damping v + b v |v| + c v³)

    @property
    def has_one_axis(self) -> bool:
        return self.type in ("revolute", "continuous", "prismatic")

    @property
    def middle(self) -> float:
        """The middle of the joint's range, or zero if it lacks a limit."""
        return (self.lower + self.upper) / 2 if math.isfinite(self.upper - self.lower) else 0.0

    def parent_from_child(self, position: float = 0.0) -> Pose:
        """The child link's pose in the parent link's frame.

        A joint with several axes is at its start pose.
        """
        if self.type == "prismatic":
            return self.parent_from_joint @ Pose(as_vector(position * np.array(self.axis)))
        if self.has_one_axis:
            return self.parent_from_joint @ Pose.from_axis_angle(self.axis, position)
        return self.parent_from_joint @ self.start_pose if self.start_pose else self.parent_from_joint


@dataclass(frozen=True)
class Robot(ComparedByIdentity):
    """A kinematic tree.

    Its links are in depth-first order from the root, and `joints[i]` carries `links[i + 1]`.
    """

    name: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...] = ()
    path: str = ""  # the file it came from
    warnings: tuple[str, ...] = ()  # what was suspect in that file, and what was done about it
    exclusions: tuple[tuple[str, str], ...] = ()  # pairs of links that pass through each other
    equalities: tuple[Equality, ...] = ()
    # True if the file decides which of the robot's shapes collide. Two shapes on different rigid bodies then
    # collide exactly if their masks allow it and `exclusions` does not list their links.
    lists_collisions: bool = False
    base_losses: BaseLosses | None = None  # they act only while the base floats
    frames: tuple[Frame, ...] = ()
    sensors: tuple[FileSensor, ...] = ()

    @property
    def root(self) -> Link:
        return self.links[0]

    @property
    def mass(self) -> float:
        return sum(link.inertia.mass for link in self.links)

    @cached_property
    def link(self) -> Mapping[str, Link]:
        return {link.name: link for link in self.links}

    @cached_property
    def joint(self) -> Mapping[str, Joint]:
        return {joint.name: joint for joint in self.joints}

    @cached_property
    def joint_above(self) -> Mapping[str, Joint]:
        """The joint that carries each link but the root."""
        return {joint.child: joint for joint in self.joints}

    @cached_property
    def drivable_joints(self) -> tuple[Joint, ...]:
        """The joints that can have a drive: those with one axis that mimic no other and are in no beam."""
        return tuple(joint for joint in self.joints if joint.has_one_axis and not (joint.mimic or joint.beam))

    def is_within_joint(self, link: str) -> bool:
        """Whether a link is only an intermediate frame.

        That is a massless link between two axes of a beam's joint, or a helper link that no link is fixed to.
        """
        joint = self.joint_above.get(link)
        in_beam = joint is not None and joint.beam is not None and self.link[link].inertia.mass == 0
        return in_beam or (self.link[link].is_helper and link not in self._fixed_to)

    @cached_property
    def _fixed_to(self) -> frozenset[str]:
        return frozenset(joint.parent for joint in self.joints if joint.type == "fixed")

    def joints_to(self, link: str) -> list[Joint]:
        """The joints on the way from the root to a link."""
        chain = []
        while link in self.joint_above:
            chain.append(self.joint_above[link])
            link = chain[-1].parent
        return chain[::-1]

    def links_beyond(self, link: str) -> list[str]:
        """The links of the subtree that starts at a link, with that link first."""
        found = {link: None}
        for joint in self.joints:
            if joint.parent in found:
                found[joint.child] = None
        return list(found)

    def rigid_root(self, link: str) -> str:
        """The link nearest to the root among those that fixed joints join to this one."""
        while link in self.joint_above and self.joint_above[link].type == "fixed":
            link = self.joint_above[link].parent
        return link

    def positions(self, given: Mapping[str, float]) -> dict[str, float]:
        """The position of every one-axis joint.

        A joint that is not given takes its start position, clipped to its limits. The positions of mimic
        joints and tendons follow from the other joints.
        """
        found = {
            joint.name: given.get(joint.name, min(max(joint.start or 0.0, joint.lower), joint.upper))
            for joint in self.drivable_joints
        }
        for joint in self.joints:
            if joint.mimic is not None:
                found[joint.name] = joint.mimic.multiplier * found[joint.mimic.leader] + joint.mimic.offset
            elif joint.beam is not None:
                found[joint.name] = given.get(joint.name, joint.start or 0.0)
        tendons = (joint for joint in self.joints if joint.tendon)
        return found | {j.name: sum(factor * found[name] for name, factor in j.tendon) for j in tendons}

    @reusable
    def link_poses(self, given: Mapping[str, float]) -> dict[str, Pose]:
        """`root_from_link` of every link. Joints that are not given are placed as `positions` places them."""
        return self.poses_at(self.positions(given))

    def poses_at(self, positions: Mapping[str, float]) -> dict[str, Pose]:
        """`root_from_link` of every link at exactly these joint positions. A joint left out is at zero."""
        frames = self.frames_at(np.array([positions.get(joint.name, 0.0) for joint in self.joints], float))
        return {
            link: Pose(as_vector(place), as_matrix(rotation)) for link, (place, rotation) in frames.items()
        }

    def frames_at(self, q: Array) -> dict[str, tuple[Array, Array]]:
        """Each link's positions (..., 3) and rotations (..., 3, 3) in the root, for q (..., joints)."""
        links = [self.root.name, *(joint.child for joint in self.joints)]
        return dict(zip(links, zip(*self._tree.poses(q), strict=True), strict=True))

    @cached_property
    def _tree(self) -> KinematicTree:
        index = {self.root.name: 0} | {joint.child: i for i, joint in enumerate(self.joints, 1)}
        frames = [j.parent_from_joint if j.has_one_axis else j.parent_from_child() for j in self.joints]
        return KinematicTree(
            tuple(index[joint.parent] for joint in self.joints),
            np.reshape([frame.position for frame in frames], (-1, 3)),
            np.reshape([frame.rotation for frame in frames], (-1, 3, 3)),
            np.reshape([joint.axis if joint.has_one_axis else ORIGIN for joint in self.joints], (-1, 3)),
            np.array([joint.type == "prismatic" for joint in self.joints], dtype=bool),
        )


def depth_first(root: str, joints: Iterable[Joint]) -> tuple[Joint, ...]:
    """Sort a tree's joints into depth-first order. Joints with the same parent keep their order."""
    below: dict[str, list[Joint]] = {}
    for joint in reversed(list(joints)):
        below.setdefault(joint.parent, []).append(joint)
    ordered, waiting = [], list(below.get(root, []))
    while waiting:
        ordered.append(waiting.pop())
        waiting += below.get(ordered[-1].child, [])
    return tuple(ordered)
