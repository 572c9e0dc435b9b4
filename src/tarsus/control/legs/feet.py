"""Finds what a foot stands on, from its pads or else from its collision shapes: a ball, a sole or a wheel."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tarsus.model.base.geometry import Array, Pose
from tarsus.model.parts.pads import Pad
from tarsus.model.robot.description import Joint, Robot

_BALL = 0.4  # a shape that spans less than this share of its distance from the knee is a foot
_TIP = 0.95  # a longer shape is the shank, and its points beyond this share of its reach are the foot
FLATNESS = 0.01  # points within this share of a foot's length above its lowest point belong to the sole
_LEAST_SOLE = 0.08  # the length of the shortest sole, in leg lengths
_HIGHEST_ANKLE = 0.3  # above the sole, in leg lengths
_ROUNDNESS = 0.05  # by this share, a wheel's radius may vary around it
_UP = np.array([0.0, 0.0, 1.0])


class Part(NamedTuple):
    """A shape that can touch the ground: the convex hull of its points, grown by its radius."""

    link: str
    points: Array  # (n, 3) [m]
    radius: float  # [m]


@dataclass(frozen=True, eq=False)
class Foot:
    """The end of a leg. Vectors are in the frame of `link`."""

    link: str  # the child link of the leg's last joint
    kind: Literal["point", "sole", "wheel"]
    center: Array  # of the ball, the sole or the wheel [m]
    outline: Array  # (n, 3): the corners of a sole, or else the points of the shape, from the centre [m]
    padding: float = 0.0  # the radius by which the outline is grown [m]
    normal: Array | None = None  # of a sole, pointing into the foot

    @property
    def points(self) -> Array:
        """The contact points (k, 3) [m]: a sole's corners, or else the centre, which is `radius` too high."""
        return self.center + (self.outline if self.kind == "sole" else np.zeros((1, 3)))

    def radius(self, world_from_link: Array) -> float:
        """The height [m] of the `points` above level ground, when the link has this rotation."""
        return 0.0 if self.kind == "sole" else float(self.padding - (self.outline @ world_from_link[2]).min())


def contact_parts(robot: Robot, frames: Mapping[str, Pose], pads: Iterable[Pad]) -> list[Part]:
    """The pads on some links, or else their collision shapes. `frames` has the pose of each of the links."""
    padded = [(pad.link, pad.node_positions(), 0.0) for pad in pads if pad.link in frames]
    shapes = padded or [(link, *shape.corners()) for link in frames for shape in robot.link[link].collisions]
    return [Part(link, frames[link].apply(points), radius) for link, points, radius in shapes if len(points)]


def point_foot(link: str, parts: Sequence[Part], is_padded: bool) -> Foot:
    """The foot at the end of a shank: its pads, or else the shape that reaches farthest from the knee."""
    if is_padded:
        parts = [Part(link, np.vstack([part.points for part in parts]), 0.0)]
    _, points, radius = max(parts, key=lambda part: np.linalg.norm(part.points, axis=1).max() + part.radius)
    distances = np.linalg.norm(points, axis=1)
    if np.ptp(distances) > _BALL * distances.max():
        points = points[distances > _TIP * distances.max()]
    center = 0.5 * (points.min(axis=0) + points.max(axis=0))
    return Foot(link, "point", center, points - center, radius)


def wheel_foot(joint: Joint, parts: Sequence[Part]) -> Foot | None:
    """The wheel that a joint carries, if it turns without end and its shapes are round about its axis."""
    if joint.type == "prismatic" or joint.upper - joint.lower < 2 * math.tau:
        return None
    axis, angles = np.array(joint.axis), np.arange(16) * math.tau / 16
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ np.linalg.svd([axis])[2][1:]
    reach = np.array([(part.points @ directions.T).max(axis=0) + part.radius for part in parts])
    rim = reach.max(axis=0)
    if np.ptp(rim) >= _ROUNDNESS * rim.max():
        return None
    along = parts[reach.mean(axis=1).argmax()].points @ axis
    return Foot(joint.child, "wheel", 0.5 * (along.min() + along.max()) * axis, np.zeros((1, 3)), rim.max())


def sole_foot(link: str, parts: Sequence[Part], world_from_link: Array, leg_length: float) -> Foot | None:
    """The flat sole or the edge that lies under an ankle, if there is one.

    It is level in the given rotation, or else after the foot has pitched by less than a right angle.
    """
    for pitch in _pitches(parts, world_from_link):
        turn = np.array(Pose.from_rpy(rpy=(0.0, pitch, 0.0)).rotation) @ world_from_link
        points = np.vstack([part.points @ turn.T - part.radius * _UP for part in parts])
        floor = points[:, 2].min()
        points = points[points[:, 2] <= floor + FLATNESS * np.ptp(points[:, :2], axis=0).max()]
        low, high = points.min(axis=0), points.max(axis=0)
        if (high - low).max() > _LEAST_SOLE * leg_length and 0 <= -floor < _HIGHEST_ANKLE * leg_length:
            center = np.append(0.5 * (low + high)[:2], floor)
            diagonals = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) / np.maximum(high - low, 1e-6)[:2]
            corners = points[np.unique((points[:, :2] @ diagonals.T).argmax(axis=0))] - center
            return Foot(link, "sole", center @ turn, corners * (1, 1, 0) @ turn, normal=turn[2])
    return None


def _pitches(parts: Sequence[Part], world_from_link: Array) -> list[float]:
    """Zero, and then the pitch [rad] that levels the longest edge under the ankle, as seen from the side."""
    from scipy.spatial import ConvexHull

    side = (np.vstack([np.zeros(3), *(part.points for part in parts)]) @ world_from_link.T)[:, ::2]
    if np.linalg.matrix_rank(side, 1e-6) < 2:
        return [0.0]
    hull = ConvexHull(side)
    lengths = np.linalg.norm(np.subtract(*side[hull.simplices.T]), axis=1)
    scores = lengths * (hull.equations[:, 1] < 0) * (hull.simplices != 0).all(axis=1)
    x, z, _ = hull.equations[scores.argmax()]
    return [0.0, math.atan2(x, -z)]
