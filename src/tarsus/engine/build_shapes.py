"""Turns collision shapes and pads into the points with which a robot can touch the ground."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tarsus.engine.build_friction import material_index
from tarsus.engine.build_pads import add_pad, spring_damper, wedging_warning
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.collision import CLUSTER, CYLINDER_SLOTS, HULL_SLOTS
from tarsus.engine.draft import Draft, Entry, Mount, slot_fields
from tarsus.engine.model_tables import CYLINDER, FEW_POINTS, HULL
from tarsus.errors import located
from tarsus.model import Array, Cylinder, Pad, Pose, RobotSetup, Scene, Shape

SINK = 2e-4  # of a robot's size: see `_slightly_soft`


@dataclass(frozen=True)
class Toucher:
    """A shape or a pad on a link."""

    link: str
    part: Shape | Pad
    name: str = ""  # of a pad

    @cached_property
    def points(self) -> tuple[Array, float]:
        """In the link's frame, and the radius around them."""
        return (self.part.node_positions(), 0.0) if isinstance(self.part, Pad) else self.part.corners()

    def placed(self, world_from_link: Pose) -> Shape | Array:
        """A shape, or the nodes of a pad, in the world."""
        if isinstance(self.part, Pad):
            return world_from_link.apply(self.part.node_positions())
        return Shape(self.part.geometry, world_from_link @ self.part.link_from_shape)

    def lowest(self, world_from_link: Pose) -> float:
        if isinstance(self.part, Shape) and isinstance(self.part.geometry, Cylinder):
            cylinder, pose = self.part.geometry, world_from_link @ self.part.link_from_shape
            x, y, z = pose.rotation[2]
            return pose.position[2] - abs(z) * cylinder.length / 2 - math.hypot(x, y) * cylinder.radius
        points, radius = self.points
        return float(world_from_link.apply(points)[:, 2].min()) - radius


def touchers(setup: RobotSetup) -> list[Toucher]:
    """A rigid body that has pads touches with them alone."""
    robot = setup.model
    pads = [Toucher(pad.link, pad, name) for name, pad in setup.link_pads()]
    padded = {robot.rigid_root(pad.link) for pad in pads}
    bare = [link for link in robot.links if robot.rigid_root(link.name) not in padded]
    shapes = [
        Toucher(link.name, shape)
        for link in bare
        for shape in link.collisions
        if (shape.mask[0] | shape.mask[1]) & 1
    ]
    return pads + [shape for shape in shapes if len(shape.points[0])]


def add_shapes(
    draft: Draft, scene: Scene, name: str, skeleton: Skeleton, parts: list[Toucher], size: float
) -> float:
    """Returns the energy that the pads store at the start."""
    if scene.ground is None and not draft.collides:
        return 0.0
    setup, elastic = scene.robots[name], 0.0
    materials = setup.link_materials()
    yields = scene.fidelity == "type1" and bool(setup.joint_drives())
    for toucher in sorted(parts, key=lambda toucher: skeleton.mounts[toucher.link].body):
        mount, part = skeleton.mounts[toucher.link], toucher.part
        if mount.body == skeleton.anchor or not (scene.ground or isinstance(part, Pad)):
            continue
        material = part.material or materials[toucher.link]
        in_link, radius = toucher.points
        points, first_slot = mount.body_from_link.apply(in_link), len(draft.slots)
        if isinstance(part, Pad):
            prefix = f"{name}/pads/{toucher.link}/{toucher.name}"
            start = skeleton.start[toucher.link] if scene.ground else None
            entry, stored = add_pad(draft, part, mount, start, scene.step or 0.0, prefix)
            elastic += stored
            _warn_of_wedging(draft, scene, part, material, ("robots", name, "pads", toucher.name))
        else:
            entry = _add_rigid(draft, part, mount, points)
            entry |= {"is_soft": yields}
            for slot in draft.slots[first_slot:] if yields else ():
                slot |= _slightly_soft(scene, setup, size)
        place = {"body": mount.body, "link": mount.link, "slots": (first_slot, len(draft.slots))}
        draft.shapes.append(
            _bounds(points, radius) | place | entry | {"material": material_index(draft, material)}
        )
    return elastic


def _warn_of_wedging(draft: Draft, scene: Scene, pad: Pad, material: str, keys: tuple[str, ...]) -> None:
    floors = [floor.material for floor in (scene.ground, *scene.terrain.values()) if floor]
    mu = max((scene.friction_between(material, floor).span(sliding=True)[1] for floor in floors), default=0)
    if message := wedging_warning(pad, mu):
        warning = located(message, scene.source.where(*keys))
        draft.warnings += [] if warning in draft.warnings else [warning]


def _slightly_soft(scene: Scene, setup: RobotSetup, size: float) -> Entry:
    """Joints that follow their targets cannot give way, so two rigid feet would have no definite forces.

    Each point becomes a spring-damper that the robot's weight would sink by `SINK` of its size.
    """
    frequency = math.sqrt(9.81 / (SINK * size))
    stiffness = setup.model.mass * frequency**2
    return spring_damper(np.full(3, stiffness), np.full(3, stiffness / frequency), scene.step or 0.0)


def _bounds(points: Array, radius: float) -> Entry:
    low, high = points.min(axis=0), points.max(axis=0)
    half_extent = 1.01 * (high - low) / 2 + radius  # a cylinder bulges a little beyond its prism
    reach = max(float(np.linalg.norm(half_extent)), 1e-12)
    return {"center": (low + high) / 2, "half_extent": half_extent, "reach": reach, "radius": radius}


def _add_rigid(draft: Draft, shape: Shape, mount: Mount, points: Array) -> Entry:
    if isinstance(shape.geometry, Cylinder):
        draft.slots += [slot_fields() for _ in range(CYLINDER_SLOTS)]
        pose, size = mount.body_from_link @ shape.link_from_shape, shape.geometry
        place = {"center": pose.position, "rotation": pose.rotation}
        return {"kind": CYLINDER, "cylinder": (size.radius, size.length / 2)} | place
    if len(points) <= HULL_SLOTS:
        draft.slots += [slot_fields(point) for point in points]
        return {"kind": FEW_POINTS, "rotation": np.eye(3)}
    first = sum(map(len, draft.corners))
    draft.corners.append(_clustered(points))
    draft.slots += [slot_fields() for _ in range(HULL_SLOTS)]
    return {"kind": HULL, "rotation": np.eye(3), "corners": (first, first + len(draft.corners[-1]))}


def _clustered(points: Array) -> Array:
    """In Morton's order, which keeps neighbours together, and with the box of each group before it."""
    cells = ((points - points.min(axis=0)) * 31.9 / np.ptp(points, axis=0).max()).astype(int)
    codes = sum((cells >> bit & 1) @ (1, 2, 4) << 3 * bit for bit in range(5))
    points, starts = points[np.argsort(codes, kind="stable")], np.arange(0, len(points), CLUSTER)
    low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    boxes = np.stack([low + high, high - low], axis=1).reshape(-1, 3) / 2
    return np.insert(points, np.repeat(starts, 2), boxes, axis=0)
