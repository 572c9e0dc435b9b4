"""Turns collision shapes and pads into colliders."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product

import numpy as np

from tarsus.engine.build_friction import material_index
from tarsus.engine.build_pads import add_pad, spring_damper, starts_crushed, wedging_warning
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.draft import Draft, Entry, Mount
from tarsus.engine.lowest_points import CLUSTER, CYLINDER_SLOTS, HULL_SLOTS
from tarsus.engine.model_tables import CYLINDER, FEM_PAD, FEW_POINTS, HULL, PAD
from tarsus.engine.world.exclusions import WEDGED, masks_meet, self_collision
from tarsus.engine.world.forms import sinking
from tarsus.errors import located
from tarsus.model import Array, Cylinder, Pad, Pose, RobotSetup, Scene, Shape
from tarsus.model.beams import contact_law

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
    """What a robot stands on. A rigid body that has pads stands on them alone."""
    robot = setup.model
    pads = [Toucher(pad.link, pad, name) for name, pad in setup.link_pads()]
    padded = {robot.rigid_root(pad.link) for pad in pads}
    bare = [link for link in robot.links if robot.rigid_root(link.name) not in padded]
    shapes = [Toucher(link.name, shape) for link in bare for shape in link.collisions if _meets_ground(shape)]
    return pads + [shape for shape in shapes if len(shape.points[0])]


def add_shapes(
    draft: Draft, scene: Scene, name: str, skeleton: Skeleton, parts: list[Toucher], size: float
) -> float:
    """Returns the energy that the pads store at the start."""
    if scene.ground is None and not draft.collides:
        return 0.0
    setup, elastic = scene.robots[name], 0.0
    materials, own = setup.link_materials(), self_collision(setup)
    shapes, entries = [Toucher(link, shape) for link, shape in own.shapes], {}
    soft = _slightly_soft(scene, setup, size) if scene.fidelity == "type1" and setup.joint_drives() else {}
    pads, first = [part for part in parts if isinstance(part.part, Pad)], len(draft.shapes)
    for toucher in sorted(pads + shapes, key=lambda toucher: skeleton.mounts[toucher.link].body):
        mount, part = skeleton.mounts[toucher.link], toucher.part
        moves, material = mount.body != skeleton.anchor, part.material or materials[toucher.link]
        meets_ground = moves and scene.ground is not None and (isinstance(part, Pad) or _meets_ground(part))
        if not (meets_ground or draft.collides) or (isinstance(part, Pad) and not moves):
            continue
        in_link, radius = toucher.points
        points = mount.body_from_link.apply(in_link)
        entry = _bounds(points, radius)
        if isinstance(part, Pad):
            prefix = f"{name}/pads/{toucher.link}/{toucher.name}"
            start = skeleton.start[toucher.link] if scene.ground else None
            if start is not None and starts_crushed(part, start):
                message = (
                    f'The pad "{toucher.name}" starts further below the ground than it can be compressed.'
                )
                cure = "Raise the robot, or leave z out of its position to have it set down."
                raise scene.source.error(("robots", name, "position"), f"{message} {cure}")
            fields, stored = add_pad(draft, part, mount, start, scene.step or 0.0, prefix)
            entry |= fields | {
                "thickness": sinking(setup, setup.model.rigid_root(toucher.link)),
                "mask": (1, 1),
            }
            elastic += stored
            _warn_of_wedging(draft, scene, part, material, ("robots", name, "pads", toucher.name))
        else:
            law = (_beam_law(setup, toucher.link, part, mount) or soft) if moves else {}
            entry |= _add_points(draft, part, mount, points if meets_ground or law else points[:0])
            entry |= law | {"mask": part.mask} | _add_solid(draft, part, mount)
        entry |= {"body": mount.body, "link": mount.link, "tree": len(draft.trees), "moves": moves}
        entry |= {"meets_ground": meets_ground, "material": material_index(draft, material)}
        entry["grain"] = mount.body_from_link.rotate((1.0, 0.0, 0.0))
        (draft.shapes if moves else draft.anchored).append(entry)
        entries[id(toucher)] = entry
    _link_pads(draft.shapes, first)
    _bunch_shapes(draft.shapes[first:])
    if setup.self_collision and draft.collides:
        draft.self_pairs += _self_pairs(draft, [entries[id(shape)] for shape in shapes], own.excluded)
    _warn_of_wedged_links(draft, scene, name, own.reasons)
    return elastic


def _meets_ground(shape: Shape) -> bool:
    return masks_meet(shape.mask, (1, 1))


def _link_pads(colliders: list[Entry], first: int) -> None:
    """Tells each shape of the pads on its body. A pad also meets all that those shapes meet."""
    for _, group in groupby(range(first, len(colliders)), key=lambda index: colliders[index]["body"]):
        rows = list(group)
        start, end = rows[0], rows[-1] + 1
        middle = start + sum(colliders[index]["kind"] in (PAD, FEM_PAD) for index in rows)
        for pad, shape in product(colliders[start:middle], colliders[middle:end]):
            shape["pads"] = (start, middle)
            pad["mask"] = (pad["mask"][0] | shape["mask"][0], pad["mask"][1] | shape["mask"][1])


def _bunch_shapes(colliders: list[Entry]) -> None:
    """A body with many shapes, such as a trunk with fixed arms, is tested against the ground once."""
    for _, group in groupby(colliders, key=lambda entry: entry["body"]):
        rows = list(group)
        if len(rows) > 2 and not any(row.get("is_soft") or row["kind"] == FEM_PAD for row in rows):
            centers, halves = (np.array([row[key] for row in rows]) for key in ("center", "half_extent"))
            low, high = (centers - halves).min(axis=0), (centers + halves).max(axis=0)
            rows[0] |= {
                "bunch": len(rows),
                "bunch_center": (low + high) / 2,
                "bunch_half_extent": (high - low) / 2,
            }


def _self_pairs(draft: Draft, shapes: list[Entry], excluded: np.ndarray) -> list[tuple[Entry, Entry]]:
    """The pairs of a robot's colliders that may meet. A pad meets what a shape of its body meets."""
    pairs = {}
    for first, second in np.argwhere(~excluded):
        one, other = shapes[first], shapes[second]
        if one["body"] != other["body"] and masks_meet(one["mask"], other["mask"]):
            for own in [one] * bool(first < second) + draft.shapes[slice(*one.get("pads", (0, 0)))]:
                pairs[id(own), id(other)] = (own, other)
    return list(pairs.values())


def _warn_of_wedged_links(draft: Draft, scene: Scene, name: str, reasons: dict[tuple[str, str], str]) -> None:
    if pairs := "; ".join(" and ".join(pair) for pair, reason in reasons.items() if reason == WEDGED):
        message = f"These links start deep within each other, so they pass through each other: {pairs}."
        cure = "Correct their shapes, start in a pose that parts them, or list them under `no_collision`."
        where = scene.source.where("robots", name, "self_collision")
        draft.warnings.append(located(f"{message} {cure}", where))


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
    law = spring_damper(np.full(3, stiffness), np.full(3, stiffness / frequency))
    return law | {"is_soft": True}


def _beam_law(setup: RobotSetup, link: str, capsule: Shape, mount: Mount) -> Entry:
    """Empty unless the link is a beam's segment. A capsule's z axis is the beam's x axis."""
    name, _, segment = link.rpartition("/")
    if name not in setup.beams or not segment.isdigit():
        return {}
    beam = setup.beams[name]
    assert beam.section is not None
    side_by_side = 1 if beam.section.width == beam.section.thickness else 2
    stiffness, damping = (np.roll(values, -1) / side_by_side for values in contact_law(beam))
    rotation = (mount.body_from_link @ capsule.link_from_shape).rotation
    return spring_damper(stiffness, damping) | {"is_soft": True, "is_elastic": True, "rotation": rotation}


def _bounds(points: Array, radius: float) -> Entry:
    low, high = points.min(axis=0), points.max(axis=0)
    center, half_extent = (
        (low + high) / 2,
        1.01 * (high - low) / 2 + radius,
    )  # a cylinder bulges past its prism
    swing = float(np.linalg.norm(points - center, axis=1).max())
    sphere = {"swing": swing, "reach": max(swing + radius, 1e-12), "radius": radius}
    return sphere | {"center": center, "half_extent": half_extent}


def _add_solid(draft: Draft, shape: Shape, mount: Mount) -> Entry:
    """What the search needs of a shape."""
    if not draft.collides:
        return {}
    points, radius = Shape(shape.geometry).corners()
    form = draft.geometry.add_solid(Shape(shape.geometry, mount.body_from_link @ shape.link_from_shape))
    return {"form": form, "thickness": np.ptp(points, axis=0).min() + 2 * radius}


def _add_points(draft: Draft, shape: Shape, mount: Mount, points: Array) -> Entry:
    """What the ground needs of a shape. `points` are those that may touch it."""
    if len(points) <= HULL_SLOTS:
        rows = {"corners": draft.add_corners(points), "slots": draft.add_slots(len(points), in_use=True)}
        return {"kind": FEW_POINTS, "rotation": np.eye(3)} | rows
    if isinstance(shape.geometry, Cylinder):
        pose, size = mount.body_from_link @ shape.link_from_shape, shape.geometry
        place = {"center": pose.position, "rotation": pose.rotation}
        slots = draft.add_slots(CYLINDER_SLOTS, in_use=False)
        return {"kind": CYLINDER, "cylinder": (size.radius, size.length / 2), "slots": slots} | place
    rows = {
        "corners": draft.add_corners(_clustered(points)),
        "slots": draft.add_slots(HULL_SLOTS, in_use=False),
    }
    return {"kind": HULL, "rotation": np.eye(3)} | rows


def _clustered(points: Array) -> Array:
    """In Morton's order, which keeps neighbours together, and with the box of each group before it."""
    cells = ((points - points.min(axis=0)) * 31.9 / np.ptp(points, axis=0).max()).astype(int)
    codes = sum((cells >> bit & 1) @ (1, 2, 4) << 3 * bit for bit in range(5))
    points, starts = points[np.argsort(codes, kind="stable")], np.arange(0, len(points), CLUSTER)
    low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    boxes = np.stack([low + high, high - low], axis=1).reshape(-1, 3) / 2
    return np.insert(points, np.repeat(starts, 2), boxes, axis=0)
