"""The ground forces and the torques that hold a robot still on its feet."""

from collections.abc import Sequence

import numpy as np

from tarsus.control.legs.anatomy import Leg
from tarsus.control.legs.mechanism import Placed
from tarsus.model.base.geometry import Array


def contacts_of(legs: Sequence[Leg], placed: Placed) -> tuple[list[int], Array]:
    """The bodies and the positions (k, 3) [m] of all feet's contact points."""
    bodies = [leg.body for leg in legs for _ in leg.foot.points]
    return bodies, np.vstack([leg.contacts(placed) for leg in legs])


def support_center(legs: Sequence[Leg], placed: Placed) -> Array:
    """The mean of the feet's centres on the ground [m]."""
    return np.asarray(np.mean([leg.contacts(placed).mean(axis=0) for leg in legs], axis=0))


def support_width(legs: Sequence[Leg], placed: Placed) -> float:
    """The extent [m] of the contact points in the horizontal direction in which they spread least."""
    points = contacts_of(legs, placed)[1][:, :2]
    points = points - points.mean(axis=0)
    return float(np.ptp(points @ np.linalg.svd(points)[2][-1]))


def load_torques(legs: Sequence[Leg], placed: Placed) -> Array:
    """The torques (n,) in the tree's joints for each newton with which the ground lifts the robot.

    The ground's forces are vertical, have no moment about the centre of mass, and are as even as possible.
    """
    bodies, points = contacts_of(legs, placed)
    middle = points.mean(axis=0)
    shares = 1 / len(points) + (placed.center - middle)[:2] @ np.linalg.pinv((points - middle)[:, :2], 0.02)
    weight = placed.momentum[2] / placed.mechanism.mass
    return np.asarray(weight - shares @ placed.linear(bodies, points)[:, 2])[6:]


def holding_torques(legs: Sequence[Leg], placed: Placed, gravity: float) -> Array:
    """The drives' torques (n,) that hold a pose against `gravity` [m/s²]. A passive joint's is zero."""
    weight = placed.mechanism.mass * gravity
    return np.asarray((weight * load_torques(legs, placed) - placed.spring_torques) @ placed.coupling)
