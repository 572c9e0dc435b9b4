"""Finds a robot's left-right symmetry, so that what one side learns holds for the other too.

The reflection in the plane between the sides maps a vector x of observations or actions to P x. The matrix P
only swaps entries and flips their signs. Half a cycle later, every gait here is its own mirror image.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from tarsus.control.requirements import nearest_imu
from tarsus.learning.training.body import Body
from tarsus.model.base.geometry import Array
from tarsus.model.parts.policies import ImuTerm, JointTerm, PhaseTerm, Policy, PolicyTerm, Term
from tarsus.model.parts.sensors import Imu
from tarsus.model.scene import RobotSetup

REFLECTION = np.diag([1.0, -1.0, 1.0])  # of a position or a velocity; that of a rotation is its negative

_TOLERANCE = 0.03  # for a distance in units of the robot's size, and for an entry of a matrix
_UNEQUAL_DRIVES = 0.15  # the share by which the torque limits of the two sides may differ


class Mirror(NamedTuple):
    """The matrices P of a policy's input and output, and of one number for each foot."""

    observation: Array
    action: Array
    feet: Array


def find_mirror(body: Body, setup: RobotSetup) -> Mirror | None:
    """The mirror of a complete setup's policy, or None if the robot or a term has no such symmetry."""
    policy = setup.controller
    assert isinstance(policy, Policy) and policy.joints is not None
    feet, action = _partners(body.soles / body.size), _of_joints(body, policy.joints)
    if feet is None or action is None or abs(body.center[1]) > _TOLERANCE * body.size:
        return None
    limits = np.array([body.limits[joint] for joint in policy.joints])
    if not np.allclose(limits[np.abs(action).argmax(axis=1)], limits, rtol=_UNEQUAL_DRIVES):
        return None
    if body.steps and not np.allclose((feet @ body.phases - body.phases) % 1, 0.5):
        return None
    scale, clip = policy.action.scale, policy.action.clip
    if isinstance(scale, dict) or not _is_even(action, scale, clip):
        return None
    blocks = []
    for term in policy.observations:
        block = _of_term(body, setup, term, action)
        if block is None or not _is_even(block, term.scale, term.clip):
            return None
        blocks += [block] * term.history
    return Mirror(block_diag(*blocks * policy.history), action, feet)


def _is_even(mirror: Array, scale: float | tuple[float, ...], clip: tuple[float, float] | None) -> bool:
    """Whether values and their mirror images are scaled and clipped alike."""
    scales = np.broadcast_to(scale, len(mirror))
    return np.allclose(np.abs(mirror) @ scales, scales) and not (clip and sum(clip))


def _of_term(body: Body, setup: RobotSetup, term: Term, action: Array) -> Array | None:
    match term:
        case ImuTerm():
            imu = setup.sensors[term.sensor or nearest_imu(setup) or ""]
            assert isinstance(imu, Imu)
            axes = np.array((body.poses[imu.link] @ imu.link_from_part).rotation)
            return _signed_permutation(axes.T @ REFLECTION @ axes * (-1) ** (term.type == "angular_velocity"))
        case JointTerm():
            return _of_joints(body, term.joints) if term.joints else action
        case PolicyTerm():
            return np.diag([1.0, -1.0, -1.0]) if term.type == "command" else action
        case PhaseTerm() if term.period == body.period:
            return -np.eye(len(term.shifts))
    return None


def _of_joints(body: Body, names: tuple[str, ...]) -> Array | None:
    """Pair the joints by their places and the places of what they carry. Their axes give the signs."""
    model = body.setup.model
    joints = [model.joint[name] for name in names]
    places = [
        [body.poses[joint.child].position, body.center_of(model.links_beyond(joint.child))]
        for joint in joints
    ]
    axes = np.array([np.array(body.poses[joint.child].rotation) @ joint.axis for joint in joints])
    signs = axes @ REFLECTION @ axes.T * [1 if joint.type == "prismatic" else -1 for joint in joints]
    partners = _partners(np.array(places) / body.size, 1 - np.abs(signs))
    return None if partners is None else _signed_permutation(partners * signs)


def _partners(points: Array, misfit: Array | float = 0.0) -> Array | None:
    """The permutation that takes each item to its mirror image. Each item has one point (3,) or several."""
    differences = np.abs(points[:, None] - points @ REFLECTION).reshape(len(points), len(points), -1)
    distances = differences.max(axis=2) + misfit
    matrix = np.eye(len(points))[distances.argmin(axis=1)]
    return matrix if distances.min(axis=1).max() < _TOLERANCE and (matrix == matrix.T).all() else None


def _signed_permutation(matrix: Array) -> Array | None:
    return matrix.round() + 0.0 if np.abs(matrix - matrix.round()).max() < _TOLERANCE else None
