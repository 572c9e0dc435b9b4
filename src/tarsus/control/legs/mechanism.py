"""A floating robot as a mechanism, in NumPy: its Jacobians, its momentum, and the equations of its loops.

Body 0 is the root, and joint i carries body i + 1. Links behind fixed joints are merged, and a joint with
several axes is held in its start pose. A velocity has 6 + n entries: the linear velocity of the root's origin
and the root's angular velocity, both in world axes, and then the n joints' velocities.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tarsus.model.base.geometry import Array, Pose
from tarsus.model.robot.constraints import Closure, Spring
from tarsus.model.robot.description import Equality, Inertia, Robot
from tarsus.model.robot.kinematics import KinematicTree, rotations_about
from tarsus.model.robot.loops import closure_axes
from tarsus.model.scene import RobotSetup

_RANK = 1e-6  # singular values below this share of the largest count as zero
_MOBILITY = 1e-3  # a joint that takes a smaller part in the free motions counts as held
_SPRING_GIVE = 1e-3  # how readily a sprung joint closes a loop, compared with a free joint


class Anchors(NamedTuple):
    """Two points, each fixed to a body."""

    bodies: list[int]
    points: Array  # (2, 3), in the frames of those bodies [m]


class Loop(NamedTuple):
    """The equations that close one loop: a rod's length, or a closure's directions and right angles."""

    anchors: Anchors
    length: float | None = None  # of a rod [m]
    held: Array = np.zeros((0, 3))  # the directions along which the points coincide, in the first body
    right_angles: tuple[tuple[Array, Array], ...] = ()  # perpendicular unit vectors, one in each body
    # For a rod that is a link on a ball joint: that joint, its index in the anchors, and the rod's tip [m].
    ball: tuple[str, int, Array] | None = None


class Mechanism:
    """The rigid bodies of a robot, its joints with one axis, and what couples those joints."""

    def __init__(self, setup: RobotSetup) -> None:
        robot = self.robot = setup.model
        self.joints = tuple(joint for joint in robot.joints if joint.has_one_axis)
        self.index = {joint.name: index for index, joint in enumerate(self.joints)}
        self.mounts = {robot.root.name: (0, Pose())}  # each link's body, and body_from_link
        parents, frames = [], []
        for joint in robot.joints:
            body, body_from_parent = self.mounts[joint.parent]
            if joint.has_one_axis:
                parents.append(body)
                frames.append(body_from_parent @ joint.parent_from_joint)
                self.mounts[joint.child] = len(parents), Pose()
            else:
                self.mounts[joint.child] = body, body_from_parent @ joint.parent_from_child()
        self.tree = KinematicTree(
            tuple(parents),
            np.reshape([frame.position for frame in frames], (-1, 3)),
            np.reshape([frame.rotation for frame in frames], (-1, 3, 3)),
            np.reshape([joint.axis for joint in self.joints], (-1, 3)),
            np.array([joint.type == "prismatic" for joint in self.joints], dtype=bool),
        )
        self.carries = np.zeros((len(parents) + 1, len(parents)), dtype=bool)  # [body, joint]
        for index, parent in enumerate(parents):
            self.carries[index + 1] = self.carries[parent] | (np.arange(len(parents)) == index)
        self.lower, self.upper = np.reshape([(joint.lower, joint.upper) for joint in self.joints], (-1, 2)).T
        self._weigh(robot)

        drives, sprung = setup.joint_drives(), setup.per_joint(setup.joint_springs)
        laws = [
            {"stiffness": joint.stiffness, "rest": joint.rest}
            | (sprung[joint.name].model_dump(exclude_none=True) if joint.name in sprung else {})
            for joint in self.joints
        ]
        self.stiffness, self.rest = (np.array([law[key] for law in laws]) for key in ("stiffness", "rest"))
        self.is_driven = np.array([joint.name in drives for joint in self.joints], dtype=bool)
        self.start = self.vector(setup.start_positions())
        self.equalities = (*robot.equalities, *_linear_couplings(robot))
        start = self.placed(self.start)
        pairs: list[Closure | Spring] = [*setup.closures.values(), *setup.springs.values()]
        inner = [(pair, self._anchors(pair, start)) for pair in pairs if pair.other]
        self.springs = [
            (pair, anchors, start.distance(anchors)[0] if pair.length is None else pair.length)
            for pair, anchors in inner
            if isinstance(pair, Spring) and pair.type != "rod"
        ]
        self.loops = [
            self._loop(pair, anchors, start)
            for pair, anchors in inner
            if isinstance(pair, Closure) or pair.type == "rod"
        ]

        self._sort_passive_joints(start)

    def vector(self, positions: Mapping[str, float]) -> Array:
        """Joint positions by name as an array (n,)."""
        return np.array([positions[joint.name] for joint in self.joints], dtype=float)

    def placed(self, q: Array, rotation: ArrayLike | None = None, position: ArrayLike = 0.0) -> Placed:
        """The mechanism at the joint positions q, with its root at this pose in the world."""
        turn = np.eye(3) if rotation is None else np.asarray(rotation, dtype=float)
        positions, rotations = self.tree.poses(q)
        return Placed(self, q, positions @ turn.T + np.asarray(position, dtype=float), turn @ rotations)

    def _sort_passive_joints(self, start: Placed) -> None:
        """Find the passive joints that can move while the drives are locked.

        Such a joint is a series spring if it has a spring, and otherwise loose. A spring in a joint that the
        drives do determine acts in parallel with them.
        """
        across = (spring.stiffness * start.distance(anchors)[1] ** 2 for spring, anchors, _ in self.springs)
        self.spring_rates = self.stiffness + sum(across)  # of each joint, with the springs between links
        self.relaxed = np.where(self.stiffness > 0, self.rest, self.start)  # positions without a load
        self.is_spring, joints = np.zeros(len(self.joints), dtype=bool), np.eye(len(self.joints))

        def can_move() -> NDArray[np.bool_]:
            rows = np.vstack([start.constraints[1], joints[self.is_driven | self.is_spring]])
            return np.asarray(np.diag(np.linalg.pinv(rows, _MOBILITY) @ rows) < 1 - _MOBILITY)

        self.is_loose = can_move()
        for index in np.flatnonzero(self.spring_rates):
            if self.is_loose[index]:
                self.is_spring[index] = True
                self.is_loose = can_move()

    def _weigh(self, robot: Robot) -> None:
        parts: list[list[Inertia]] = [[] for _ in self.carries]
        for link in robot.links:
            body, body_from_link = self.mounts[link.name]
            parts[body].append(link.inertia.moved(body_from_link))
        inertias = [Inertia.total(own) for own in parts]
        self.masses = np.array([inertia.mass for inertia in inertias])
        self.centers = np.array([inertia.center for inertia in inertias])
        self.tensors = np.array([inertia.tensor for inertia in inertias])
        self.mass = float(self.masses.sum())

    def _anchors(self, pair: Closure | Spring, start: Placed) -> Anchors:
        (own, own_from_link), (other, other_from_link) = self.mounts[pair.link], self.mounts[pair.other or ""]
        point = own_from_link.apply(pair.position)
        if pair.other_position is not None:
            return Anchors([own, other], np.array([point, other_from_link.apply(pair.other_position)]))
        offset = start.points(own, point) - start.positions[other]
        return Anchors([own, other], np.array([point, offset @ start.rotations[other]]))

    def _loop(self, pair: Closure | Spring, anchors: Anchors, start: Placed) -> Loop:
        if isinstance(pair, Spring):
            return Loop(anchors, pair.length or start.distance(anchors)[0])
        for end, link in enumerate((pair.link, pair.other or "")):
            joint = self.robot.joint_above.get(self.robot.rigid_root(link))
            if joint and joint.type == "ball" and pair.type == "point":  # the link is a rod
                points = anchors.points.copy()
                points[end] = self.mounts[joint.child][1].position
                length = float(np.linalg.norm(points[end] - anchors.points[end]))
                return Loop(
                    Anchors(anchors.bodies, points), length, ball=(joint.name, end, anchors.points[end])
                )
        axes, body_from_link = closure_axes(self.robot, True, pair), self.mounts[pair.link][1]
        own, other = start.rotations[anchors.bodies]
        right_angles = tuple(
            (body_from_link.rotate(first), other.T @ own @ body_from_link.rotate(second))
            for first, second in axes.right_angles
        )
        return Loop(anchors, None, body_from_link.rotate(axes.held), right_angles)


def _linear_couplings(robot: Robot) -> Iterator[Equality]:
    """The mimic joints and the fixed tendons, as equalities."""
    for joint in robot.joints:
        if joint.mimic:
            terms = ((joint.name, (1.0,)), (joint.mimic.leader, (-joint.mimic.multiplier,)))
            yield Equality(terms, joint.mimic.offset)
        elif joint.tendon:
            yield Equality(((joint.name, (1.0,)), *((name, (-factor,)) for name, factor in joint.tendon)))


@dataclass(frozen=True, eq=False)
class Placed:
    """A mechanism in one configuration. All vectors are in world axes."""

    mechanism: Mechanism
    q: Array  # (n,)
    positions: Array  # (n + 1, 3): the bodies' origins [m]
    rotations: Array  # (n + 1, 3, 3): world_from_body

    @cached_property
    def joint_positions(self) -> dict[str, float]:
        return dict(zip(self.mechanism.index, self.q.tolist(), strict=True))

    def moved(self, step: Array) -> Placed:
        """The configuration after a displacement (6 + n,), which is laid out like a velocity."""
        angle = np.linalg.norm(step[3:6])
        turn = rotations_about(step[3:6] / (angle or 1.0), np.asarray(angle))
        return self.mechanism.placed(
            self.q + step[6:], turn @ self.rotations[0], self.positions[0] + step[:3]
        )

    def points(self, bodies: ArrayLike, local: ArrayLike) -> Array:
        """The positions (..., 3) of points that are given in the frames of `bodies`."""
        index, points = np.asarray(bodies), np.asarray(local, dtype=float)
        return np.asarray(self.positions[index] + np.einsum("...ij,...j", self.rotations[index], points))

    @cached_property
    def axes(self) -> Array:
        return np.asarray(np.einsum("nij,nj->ni", self.rotations[1:], self.mechanism.tree.axes))

    @cached_property
    def centers(self) -> Array:
        """The bodies' centres of mass (n + 1, 3)."""
        return self.points(np.arange(len(self.positions)), self.mechanism.centers)

    @cached_property
    def center(self) -> Array:
        """The robot's centre of mass."""
        return np.asarray(self.mechanism.masses @ self.centers / self.mechanism.mass)

    def linear(self, bodies: ArrayLike, points: Array) -> Array:
        """The Jacobians (k, 3, 6 + n) of k points, each of which moves with its entry of `bodies`."""
        swings = np.cross(self.axes, points[:, None] - self.positions[1:])
        columns = np.where(self.mechanism.tree.slides[:, None], self.axes, swings)
        columns = columns * self.mechanism.carries[np.asarray(bodies)][..., None]
        turns = np.cross(np.eye(3), (points - self.positions[0])[:, None])
        return np.concatenate([np.broadcast_to(np.eye(3), turns.shape), turns, columns], 1).swapaxes(1, 2)

    @cached_property
    def angular(self) -> Array:
        """The Jacobians (n + 1, 3, 6 + n) of the bodies' angular velocities."""
        turning = self.mechanism.carries & ~self.mechanism.tree.slides
        base = np.broadcast_to(np.eye(3, 6, 3), (len(turning), 3, 6))
        return np.concatenate([base, self.axes.T * turning[:, None]], axis=2)

    @cached_property
    def body_jacobians(self) -> Array:
        """(n + 1, 6, 6 + n): the velocity of each body's centre of mass, then its angular velocity."""
        return np.concatenate([self.linear(np.arange(len(self.centers)), self.centers), self.angular], axis=1)

    @cached_property
    def body_momenta(self) -> Array:
        """(n + 1, 6, 6 + n): each body's linear momentum, then its angular momentum about its own centre."""
        tensors = self.rotations @ self.mechanism.tensors @ self.rotations.swapaxes(1, 2)
        linear = self.mechanism.masses[:, None, None] * self.body_jacobians[:, :3]
        return np.concatenate([linear, tensors @ self.angular], axis=1)

    @cached_property
    def momentum(self) -> Array:
        """The centroidal momentum matrix (6, 6 + n): linear, then angular about the centre of mass."""
        total = self.body_momenta.sum(axis=0)
        levers = (self.centers - self.center)[..., None]
        total[3:] += np.cross(levers, self.body_momenta[:, :3], axis=1).sum(axis=0)
        return np.asarray(total)

    def distance(self, anchors: Anchors) -> tuple[float, Array]:
        """The distance [m] between two points, and its gradient (n,)."""
        gap, jacobian = self._gap(anchors)
        length = float(np.linalg.norm(gap))
        return length, gap @ jacobian / (length or 1.0)

    def _gap(self, anchors: Anchors) -> tuple[Array, Array]:
        points = self.points(*anchors)
        jacobians = self.linear(anchors.bodies, points)[..., 6:]
        shared = self.mechanism.carries[anchors.bodies].all(axis=0)
        return points[0] - points[1], (jacobians[0] - jacobians[1]) * ~shared

    @cached_property
    def constraints(self) -> tuple[Array, Array]:
        """The residuals (k,) of the loops and equalities, and their Jacobian (k, n).

        Each row of the Jacobian is scaled to unit length, so that a residual is a joint displacement.
        """
        mechanism = self.mechanism
        rows: list[tuple[float, Array]] = []
        for loop in mechanism.loops:
            if loop.length is not None:
                length, gradient = self.distance(loop.anchors)
                rows.append((length - loop.length, gradient))
                continue
            gap, jacobian = self._gap(loop.anchors)
            own, other = self.rotations[loop.anchors.bodies]
            spin = np.subtract(*self.angular[loop.anchors.bodies])[:, 6:]
            rows += [(direction @ gap, direction @ jacobian) for direction in loop.held @ own.T]
            for first, second in ((own @ a, other @ b) for a, b in loop.right_angles):
                rows.append((first @ second, np.cross(first, second) @ spin))
        positions = self.joint_positions
        for equality in mechanism.equalities:
            gradient = np.zeros(len(self.q))
            for name, factors in equality.terms:
                slopes = (power * a * positions[name] ** (power - 1) for power, a in enumerate(factors, 1))
                gradient[mechanism.index[name]] += sum(slopes)
            rows.append((equality.error(positions), gradient))
        jacobian = np.reshape([gradient for _, gradient in rows], (len(rows), len(self.q)))
        sizes = np.maximum(np.linalg.norm(jacobian, axis=1), 1e-9)
        return np.array([residual for residual, _ in rows]) / sizes, jacobian / sizes[:, None]

    @cached_property
    def coupling(self) -> Array:
        """The matrix G (n, n) that gives all joints' velocities from the driven ones': q̇ = G q̇.

        The columns of passive joints are zero, and springs do not deflect. By virtual work, Gᵀ τ are the
        drives' torques that are equivalent to the torques τ in all joints of the tree.
        """
        driven, jacobian = self.mechanism.is_driven, self.constraints[1]
        coupling = np.diag(driven.astype(float))
        if len(jacobian) and not driven.all():
            give = np.where(self.mechanism.is_spring, _SPRING_GIVE, 1.0)[~driven]
            inverse = give[:, None] * np.linalg.pinv(jacobian[:, ~driven] * give, _RANK)
            coupling[np.ix_(~driven, driven)] = -inverse @ jacobian[:, driven]
        return coupling

    @cached_property
    def spring_torques(self) -> Array:
        """The torques (n,) that the springs in joints and between links exert at rest."""
        torques = self.mechanism.stiffness * (self.mechanism.rest - self.q)
        for spring, anchors, rest in self.mechanism.springs:
            length, gradient = self.distance(anchors)
            tension = spring.stiffness * (length - rest) + (
                0.0 if isinstance(spring.force, tuple) else spring.force
            )
            torques = torques - (max(tension, 0.0) if spring.type == "tendon" else tension) * gradient
        return np.asarray(torques)
