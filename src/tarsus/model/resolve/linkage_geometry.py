"""The kinematics of linkages: the gear's output angle as a function of the joint positions.

The joints' ranges are also scanned for dead points (singularities), at which the drives cannot hold a load.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from tarsus.errors import TarsusError, suggest
from tarsus.model.base.geometry import Array
from tarsus.model.base.section import matching
from tarsus.model.drives.linkages import Crank, Linear, Linkage
from tarsus.model.robot.description import Joint, Robot
from tarsus.model.scene import Scene

_SAMPLES = 41  # points along each joint's range
_DIRECT = Linear(type="linear")
_DEAD = 1e-3  # a pose is a dead point if its leverage is below this fraction of the greatest in the range


@dataclass(frozen=True)
class Transmission:
    """The map from a drive's joint, and from the partner joint if it has one, to its gear's output.

    In the methods, `own` and `other` are the positions of those two joints, as numbers or arrays.
    """

    joint: Joint
    linkage: Linkage
    partner: Joint | None
    # The joints that a screw or a rod spans, root first, including fixed ones.
    chain: tuple[Joint, ...]
    # Output speed per joint speed in the middle of the range. For a pair, it is the norm over both drives.
    scale: float = 1.0

    @property
    def factors(self) -> tuple[float, float]:
        """The linear factors on the own joint and the partner.

        A screw or a crank has 1 for each that it spans.
        """
        if not isinstance(self.linkage, Linear):
            return 1.0, float(self.linkage.partner is not None)
        return self.linkage.own, self.linkage.other

    @property
    def end_links(self) -> tuple[str, str]:
        return self.chain[0].parent, self.chain[-1].child

    def span(self, own: Array | float, other: Array | float) -> Array:
        """Return the vector [m] from the linkage's base to its tip, in the frame of the base's link."""
        assert not isinstance(self.linkage, Linear)
        point = np.array(self.linkage.tip)
        for joint in reversed(self.chain):
            position = 0.0 if joint.type == "fixed" else own if joint is self.joint else other
            point = _in_parent_frame(joint, point, np.asarray(position)[..., None])
        return np.asarray(point - self.linkage.base)

    def length(self, own: Array | float, other: Array | float) -> Array:
        """Return the length of a screw between its ball joints [m]."""
        return np.asarray(np.linalg.norm(self.span(own, other), axis=-1))

    @cached_property
    def middle(self) -> tuple[float, float]:
        """The middle of the range of the own joint and of the partner."""
        return float(_range(self.joint).mean()), float(_range(self.partner).mean()) if self.partner else 0.0

    @cached_property
    def _first_joint(self) -> tuple[Array, Array]:
        """The origin and the axis of the first spanned joint, in the frame of the base's link."""
        joint = self.chain[0]
        return np.array(joint.parent_from_joint.position), joint.parent_from_joint.rotate(joint.axis)

    @cached_property
    def crank_axes(self) -> Array:
        """An orthonormal basis (2, 3) of the crank's plane.

        The first axis points at the lever in mid-range.
        """
        assert isinstance(self.linkage, Crank)
        normal = np.array(self.linkage.axis or self._first_joint[1])
        second = np.cross(normal, self.span(*self.middle))
        axes = np.array([np.cross(second, normal), second])
        with np.errstate(invalid="ignore"):
            return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))

    @cached_property
    def crank_side(self) -> float:
        """The assembly branch, ±1: the side of the line from shaft to lever on which the crank lies."""
        assert isinstance(self.linkage, Crank)
        lever = self.span(*self.middle) + self.linkage.base - self._first_joint[0]
        return math.copysign(1.0, lever @ self.crank_axes[1]) * (-1 if self.linkage.crossed else 1)

    @property
    def crank_zero(self) -> float:
        """The crank's angle [rad] with the joints as near to zero as their limits allow."""
        own, other = (min(max(0.0, one.lower), one.upper) for one in (self.joint, self.partner or self.joint))
        return float(self.crank_angle(own, other))

    def crank_angle(self, own: Array | float, other: Array | float) -> Array:
        """Return the crank's angle [rad] from the first of `crank_axes`, by the law of cosines.

        The result is NaN where the rod cannot join the crank to the lever.
        """
        assert isinstance(self.linkage, Crank)
        span, crank, rod = self.span(own, other), self.linkage.crank, self.linkage.rod
        x, y = np.moveaxis(span @ self.crank_axes.T, -1, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            opening = np.arccos((np.sum(span**2, axis=-1) + crank**2 - rod**2) / (2 * crank * np.hypot(x, y)))
        return np.asarray(np.arctan2(y, x) + self.crank_side * opening)

    def gradient(self, own: Array, other: Array) -> Array:
        """Return the derivatives of the output angle by the own joint and by the partner, shape (2, ...).

        For a screw or a crank, they are central differences.
        """
        if isinstance(self.linkage, Linear):
            return np.multiply.outer(self.factors, np.ones_like(own))
        h = 1e-6
        if isinstance(self.linkage, Crank):
            angle = self.crank_angle
            turns = np.array(
                [angle(own + h, other) - angle(own - h, other), angle(own, other + h) - angle(own, other - h)]
            )
            return np.asarray((turns + math.pi) % math.tau - math.pi) / (2 * h)
        by_own = self.length(own + h, other) - self.length(own - h, other)
        by_other = self.length(own, other + h) - self.length(own, other - h)
        return np.array([by_own, by_other]) * math.tau / (2 * h * self.linkage.lead)


def _in_parent_frame(joint: Joint, point: Array, position: Array) -> Array:
    """Transform points from a joint's child link to its parent, at an array of joint positions."""
    axis = np.array(joint.axis)
    if joint.type == "prismatic":
        return joint.parent_from_joint.apply(point + position * axis)
    along = (point @ axis)[..., None] * axis
    turned = along + np.cos(position) * (point - along) + np.sin(position) * np.cross(axis, point)
    return joint.parent_from_joint.apply(turned)


def transmissions(scene: Scene, name: str) -> dict[str, Transmission]:
    """Return a robot's transmissions by joint, for the drives that have hardware or are paired.

    Raises:
        TarsusError: if a partner is invalid, or a linkage has a dead point within the joints' limits.
    """
    setup = scene.robots[name]
    robot, drives = setup.model, setup.joint_drives()
    partners: dict[str, Joint] = {}
    for joint, drive in drives.items():
        if drive.linkage and (partner := _partner(scene, name, robot.joint[joint], drive.linkage)):
            if partner.name not in drives:
                raise _error(
                    scene, name, joint, f'The partner "{partner.name}" is passive. Give it a drive too.'
                )
            for one, another in ((robot.joint[joint], partner), (partner, robot.joint[joint])):
                if partners.setdefault(one.name, another) is not another:
                    message = f'"{one.name}" is paired with "{partners[one.name].name}" already.'
                    raise _error(scene, name, joint, f"{message} Linkages can couple two joints, not three.")
    found = {
        joint: _transmission(robot, robot.joint[joint], drive.linkage or _DIRECT, partners.get(joint))
        for joint, drive in drives.items()
        if drive.has_hardware or joint in partners
    }
    return {joint: _checked(scene, name, found, transmission) for joint, transmission in found.items()}


def _transmission(robot: Robot, joint: Joint, linkage: Linkage, partner: Joint | None) -> Transmission:
    spanned = [joint, partner] if partner and linkage.partner else [joint]
    ways = sorted((robot.joints_to(one.child) for one in spanned), key=len)
    return Transmission(joint, linkage, partner, tuple(ways[-1][len(ways[0]) - 1 :]))


def _partner(scene: Scene, name: str, joint: Joint, linkage: Linkage) -> Joint | None:
    robot = scene.robots[name].model
    if linkage.partner is None:
        if isinstance(linkage, Linear) and linkage.other != 0:
            raise _error(
                scene, name, joint.name, "`other` is the factor of a second joint. Name it as `partner`."
            )
        return None
    neighbours = [
        other.name
        for other in robot.drivable_joints
        if other.child == robot.rigid_root(joint.parent) or robot.rigid_root(other.parent) == joint.child
    ]
    chosen = matching(linkage.partner, neighbours)
    if len(chosen) != 1:
        message = f'"{linkage.partner}" must select one joint next before or after "{joint.name}".'
        raise _error(scene, name, joint.name, f"{message} {suggest(linkage.partner, neighbours)}")
    return robot.joint[chosen[0]]


def _checked(scene: Scene, name: str, found: dict[str, Transmission], own: Transmission) -> Transmission:
    """Return the transmission with its scale. Raises TarsusError if it passes through a dead point."""
    if own.partner is None and own.linkage == _DIRECT:
        return own
    its = found[own.partner.name] if own.partner else None
    for one in (own, its):
        if one is not None and isinstance(one.linkage, Crank):
            _check_crank(scene, name, one, one.linkage)
    scale, dead_pose = _scan(own, its)
    if dead_pose:
        message = f"The linkage passes through a dead point near {dead_pose}"
        message += ", where no motor torque holds the joint."
        raise _error(
            scene, name, own.joint.name, f"{message} Change its geometry, or narrow the joint's limits."
        )
    return replace(own, scale=scale)


def _check_crank(scene: Scene, name: str, own: Transmission, crank: Crank) -> None:
    if crank.axis is not None and not any(crank.axis):
        raise _error(
            scene, name, own.joint.name, "The crank's axis is zero. Give a direction, such as [0, 1, 0]."
        )
    if crank.axis is None and own.chain[0].type == "prismatic":
        raise _error(
            scene, name, own.joint.name, "A sliding joint does not tell the crank's axis. Give `axis`."
        )
    if pose := _out_of_reach(own):
        message = (
            f"The crank passes through a dead point near {pose}, beyond which the rod cannot reach the lever."
        )
        raise _error(
            scene, name, own.joint.name, f"{message} Change its geometry, or narrow the joint's limits."
        )


@lru_cache(maxsize=256)
def _out_of_reach(own: Transmission) -> str:
    """Describe the pose nearest to mid-range in which a crank cannot be assembled, or return ""."""
    first, second = np.meshgrid(
        _range(own.joint), _range(own.partner) if own.partner else [0.0], indexing="ij"
    )
    failed = np.isnan(own.gradient(first, second)).any(axis=0)
    if not failed.any():
        return ""
    index = np.argmin(np.where(failed, np.hypot(first - first.mean(), second - second.mean()), np.inf))
    pose = f"{own.joint.name} = {first.flat[index]:.3g}"
    return pose + (f" and {own.partner.name} = {second.flat[index]:.3g}" if own.partner else "")


@lru_cache(maxsize=256)
def _scan(own: Transmission, its: Transmission | None) -> tuple[float, str]:
    """Return the transmission's scale, and a description of a dead point or "".

    `its` is the partner's transmission. The leverage is the determinant of the Jacobian of the outputs by the
    joints. It vanishes or changes sign at a dead point.
    """
    first, second = np.meshgrid(_range(own.joint), _range(its.joint) if its else [0.0], indexing="ij")
    by_own, by_other = own.gradient(first, second)
    leverage, reach = by_own, np.abs(by_own)
    if its is not None:
        its_own, its_other = its.gradient(second, first)
        leverage, reach = by_own * its_own - by_other * its_other, np.hypot(by_own, its_other)
    middle, pose = tuple(size // 2 for size in leverage.shape), ""
    if (leverage * np.sign(np.median(leverage)) <= _DEAD * np.abs(leverage).max()).any():
        index = np.unravel_index(np.argmin(np.abs(leverage)), leverage.shape)
        pose = f"{own.joint.name} = {first[index]:.3g}"
        pose += f" and {its.joint.name} = {second[index]:.3g}" if its else ""
    return float(reach[middle]), pose


def _range(joint: Joint) -> Array:
    """Sample a joint's range. A joint without limits is sampled over one turn."""
    lowest = joint.lower if math.isfinite(joint.lower) else min(-math.pi, joint.upper - math.tau)
    return np.linspace(lowest, joint.upper if math.isfinite(joint.upper) else lowest + math.tau, _SAMPLES)


def _error(scene: Scene, name: str, joint: str, message: str) -> TarsusError:
    """Make an error that points at the last entry of the scene that gives this joint a linkage."""
    entries = scene.robots[name].drives.items()
    keys = [key for key, drive in entries if drive and drive.linkage and matching(key, [joint])]
    return scene.source.error(("robots", name, "drives", *keys[-1:], "linkage"), message)
