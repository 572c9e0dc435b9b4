"""Finds the face on which a foot stands, from its pads or else from its collision shapes."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tarsus.control.legs.feet import FLATNESS, contact_parts
from tarsus.errors import TarsusError
from tarsus.model.base.geometry import Array, Pose, as_matrix, as_vector
from tarsus.model.parts.pads import Pad
from tarsus.model.robot.description import Robot

_EXACTLY = 1e-9  # rounding error [m]
_FACET_CORNERS = 32  # a facet is sought among this many of the lowest points


class Sole(NamedTuple):
    center: Array  # of the rectangle around the sole [m]
    frame: Pose  # at the reference ZMP, with z pointing into the foot
    half_size: tuple[float, float]  # half the rectangle's length and width [m]
    levers: tuple[float, float]  # root-mean-square x and y of the corners that bear the load [m]
    links: tuple[str, ...]  # the links that touch the ground


def find_sole(robot: Robot, foot: str, poses: Mapping[str, Pose], pads: Sequence[Pad], stiff: bool) -> Sole:
    """The rectangle around a foot's lowest points, in the frame of `poses`, whose z is up.

    A mesh is seldom quite flat. Pads or servos are compliant enough for that not to matter. A `stiff` robot
    without pads would rock on a corner, so it stands on a single facet of the mesh.
    """
    links = robot.links_beyond(foot)
    padded = any(pad.link in links for pad in pads)
    parts = contact_parts(robot, {link: poses[link] for link in links}, pads)
    owners = np.array([link for link, points, _ in parts for _ in points])
    if len(owners) == 0:
        raise TarsusError(f'The foot "{foot}" has nothing to stand on. Give it pads, or a collision shape.')
    points = np.vstack([points - (0, 0, radius) for _, points, radius in parts])
    on_sole = points[:, 2] <= points[:, 2].min() + FLATNESS * np.ptp(points[:, 0])
    points = points[on_sole]
    low, high = points.min(axis=0), points.max(axis=0)
    half_length, half_width, half_thickness = (0.5 * (high - low)).tolist()
    if min(half_length, half_width) <= 0.1 * max(half_length, half_width):
        raise TarsusError(
            f'With all joints at zero, the foot "{foot}" touches the ground in a point or a line. '
            "Give it a flat sole: pads at its corners, or a box."
        )
    center = np.append(0.5 * (low + high)[:2], low[2])
    rocks = stiff and not padded and half_thickness > _EXACTLY
    half_size = (half_length, half_width)
    facet = _best_facet(points, center) if rocks else None
    frame, levers = facet or (Pose(as_vector(center)), half_size)
    return Sole(center, frame, half_size, levers, tuple(dict.fromkeys(owners[on_sole].tolist())))


def _best_facet(points: Array, center: Array) -> tuple[Pose, tuple[float, float]] | None:
    """The incentre frame and the levers of a large triangle of the lower hull, near the sole's centre."""
    lowest = points[np.argsort(points[:, 2])[:_FACET_CORNERS]]
    triangles = np.array(list(itertools.combinations(lowest, 3))).reshape(-1, 3, 3)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    wide = np.abs(normals[:, 2]) > _EXACTLY
    triangles, double_areas = triangles[wide], np.abs(normals[wide, 2])
    normals = normals[wide] / normals[wide, 2:]
    below = (lowest @ normals.T).min(axis=0) > np.sum(normals * triangles[:, 0], axis=1) - _EXACTLY
    if not below.any():
        return None
    sides = np.linalg.norm(np.roll(triangles, 1, axis=1) - np.roll(triangles, -1, axis=1), axis=2)
    incenters = np.sum(sides[..., None] * triangles, axis=1) / sides.sum(axis=1, keepdims=True)
    scores = double_areas / sides.sum(axis=1) - 0.2 * np.linalg.norm(incenters - center, axis=1)
    best = np.argmax(np.where(below, scores, -np.inf))
    z = normals[best] / np.linalg.norm(normals[best])
    x = np.array([z[2], 0.0, -z[0]]) / np.hypot(z[0], z[2])
    along, across, _ = np.sqrt(np.mean((triangles[best] - incenters[best]) ** 2, axis=0)).tolist()
    frame = Pose(as_vector(incenters[best]), as_matrix(np.column_stack([x, np.cross(z, x), z])))
    return frame, (along, across)
