"""Finds the legs of a quadruped from its kinematic tree and geometry, without reading any name.

The root link's x axis is taken to point forward and its z axis up.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tarsus.control.legs.feet import Foot, contact_parts, point_foot
from tarsus.control.requirements import controller_error
from tarsus.elasticity import equivalent_pad
from tarsus.errors import TarsusError, suggest
from tarsus.model.base.geometry import Array, Pose, as_vector
from tarsus.model.parts.pads import Pad
from tarsus.model.robot.chain import Chain, all_revolute
from tarsus.model.robot.description import Joint, Robot
from tarsus.model.scene import Scene

LEG_JOINTS = 3


@dataclass(frozen=True, eq=False)
class Leg:
    """A leg of three joints."""

    chain: Chain  # from the root link to the foot's centre
    foot: Foot

    @property
    def joints(self) -> tuple[Joint, ...]:
        return self.chain.joints

    @property
    def hip(self) -> Array:
        """The origin of the second joint in the root link's frame [m], with the first joint at zero."""
        return np.asarray(self.chain.offsets[0] + self.chain.rotations[0] @ self.chain.offsets[1])

    def radius(self, q: Array) -> float:
        """The height [m] of the foot's centre above level ground, when it stands at the joint positions q."""
        return self.foot.radius(self.chain.forward(q)[1])


def legs_in(scene: Scene, name: str, feet: Sequence[str] | None) -> list[Leg]:
    """The legs of one of a scene's robots. An error points at the controller's `feet`."""
    setup = scene.robots[name]
    pads = [equivalent_pad(pad) for _, pad in setup.link_pads()]
    try:
        return find_legs(setup.model, feet, pads, setup.start_positions())
    except TarsusError as error:
        raise controller_error(scene, name, error.message, "feet") from None


def find_legs(
    robot: Robot, feet: Sequence[str] | None, pads: Sequence[Pad], held: Mapping[str, float]
) -> list[Leg]:
    """The legs in the order front left, front right, hind left, hind right.

    `feet` names a link beyond each knee, or is None to search for the legs. `held` gives the positions of the
    joints that are not part of a leg.
    """
    limbs = _named_limbs(robot, feet) if feet else _short_limbs(robot)
    legs = [_leg(robot, joints, pads, held) for joints in limbs]
    hips = np.array([leg.hip[:2] for leg in legs])
    corners = ((hips < hips.mean(axis=0) - 1e-6) @ (2, 1)).tolist()
    if sorted(corners) != [0, 1, 2, 3]:
        raise TarsusError(
            "The four legs are not at the four corners of the body. "
            "The root link's x axis must point forward, and its z axis up."
        )
    return [legs[corners.index(corner)] for corner in range(4)]


def _limbs(robot: Robot, ends: Sequence[str]) -> list[list[Joint]]:
    """For each link in `ends`, the moving joints that carry it and none of the other links."""
    ways = [[joint for joint in robot.joints_to(end) if joint.type != "fixed"] for end in ends]
    uses = Counter(joint.name for way in ways for joint in way)
    return [[joint for joint in way if uses[joint.name] == 1] for way in ways]


def _is_leg(joints: Sequence[Joint]) -> bool:
    return len(joints) == LEG_JOINTS and all_revolute(joints)


def _named_limbs(robot: Robot, feet: Sequence[str]) -> list[list[Joint]]:
    for foot in feet:
        if foot not in robot.link:
            raise TarsusError(f'The robot has no link "{foot}". {suggest(foot, robot.link)}')
    limbs = _limbs(robot, feet)
    for foot, joints in zip(feet, limbs, strict=True):
        if not _is_leg(joints):
            raise TarsusError(
                f'The leg that ends in "{foot}" has {len(joints)} joints of its own, and trotting needs '
                "three revolute ones that mimic no other. Name a link beyond each of the four knees."
            )
    return limbs


def _short_limbs(robot: Robot) -> list[list[Joint]]:
    """The limbs of three revolute joints, of which there must be four."""
    moving = [joint for joint in robot.joints if joint.type != "fixed"]
    inner = {above.name for joint in moving for above in robot.joints_to(joint.parent)}
    limbs = _limbs(robot, [joint.child for joint in moving if joint.name not in inner])
    legs = [joints for joints in limbs if _is_leg(joints)]
    if len(legs) == 4:
        return legs
    counts = sorted(Counter(map(len, limbs)).items())
    found = ", ".join(f"{count} of {joints} joint{'s' * (joints != 1)}" for joints, count in counts)
    raise TarsusError(
        f"Trotting needs four legs of three revolute joints. This robot's limbs: {found or 'none'}. "
        'If it has such legs, name their last links under "feet". A humanoid takes "type: walk".'
    )


def _leg(robot: Robot, joints: Sequence[Joint], pads: Sequence[Pad], held: Mapping[str, float]) -> Leg:
    """Build a leg. Its foot is its pads, or else the collision shape that reaches farthest from the knee."""
    shank, poses = joints[-1].child, robot.link_poses(held)
    frames = {link: poses[shank].inverse() @ poses[link] for link in robot.links_beyond(shank)}
    parts = contact_parts(robot, frames, pads)
    if not parts:
        raise TarsusError(
            f'The leg of "{shank}" has nothing to stand on. Give it a pad, or a collision shape.'
        )
    foot = point_foot(shank, parts, any(pad.link in frames for pad in pads))
    chain = Chain.through(robot, joints, Pose(), Pose(as_vector(foot.center)), held)
    return Leg(chain, foot)
