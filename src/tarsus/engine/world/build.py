"""Gathers what can collide in a scene, and sizes the search's tables."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tarsus.engine.build_friction import material_index
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.draft import Draft, Entry
from tarsus.engine.geometry import MAX_SURFACE_TOUCHES, GeometryBuilder, scratch
from tarsus.engine.model_tables import FEM_PAD, PAD
from tarsus.engine.rows import table, table_of
from tarsus.engine.world.forms import body_shapes, sinking, terrain_form
from tarsus.engine.world.tables import (
    MESH,
    SOLE,
    SOLID,
    Bounds,
    Candidate,
    Collider,
    Flag,
    Rank,
    Search,
    World,
)
from tarsus.model import RobotSetup, Scene, Shape, Sphere, matching

# For each collider that moves, unless the scene says otherwise. A tight heap of boxes needs half of this.
_MEETINGS, _TOUCHES = 12, 24
_FEWEST_TOUCHES = 512


@dataclass(frozen=True)
class Room:
    """What the search adds to the step's tables."""

    meetings: int = 0
    touches: int = 0


def can_collide(scene: Scene) -> bool:
    """Whether anything can touch more than the ground."""
    solid = [
        name
        for name, setup in scene.robots.items()
        if setup.pads or any(link.collisions for link in setup.model.links)
    ]
    barred = _listed_pairs(scene.no_collision, solid)
    meet = any(frozenset(pair) not in barred for pair in itertools.combinations(solid, 2))
    return bool(solid) and (
        meet or bool(scene.terrain) or any(scene.robots[name].self_collision for name in solid)
    )


def build_world(draft: Draft, scene: Scene, skeletons: Mapping[str, Skeleton]) -> tuple[World, Room]:
    """After the draft's robots, and before its pairs of materials."""
    builder, colliders, fixed = GeometryBuilder(), [], []
    flags = [np.zeros(0, bool)]
    if draft.collides:
        flags = [_barred_trees(scene)]
        for tree, (name, skeleton) in enumerate(skeletons.items()):
            own = _robot_colliders(draft, builder, scene, name, skeleton, tree)
            flags.append(_own_pairs(scene.robots[name], skeleton, own, sum(map(len, flags))))
            colliders += own
        fixed = [_terrain_collider(draft, builder, scene, name) for name in scene.terrain]
    colliders = sorted(colliders, key=lambda entry: (not entry["moves"], entry["body"]))
    draft.colliders = colliders + [collider for collider, _ in fixed]
    room, count = _room(scene, draft.colliders), len(draft.colliders)
    barred = table(Flag, sum(map(len, flags)))
    barred.is_barred = np.concatenate(flags)
    ranks = table(Rank, count)
    ranks.collider = np.arange(count)
    world = World(
        search=table_of(Search, [{"slots": (len(draft.slots), len(draft.slots) + room.touches)}]),
        colliders=table_of(Collider, draft.colliders),
        flags=barred,
        bounds=table_of(Bounds, [{}] * len(colliders) + [bounds for _, bounds in fixed]),
        ranks=ranks,
        candidates=table(Candidate, room.meetings),
        geometry=builder.tables(),
        scratch=scratch(),
    )
    return world, room


def _room(scene: Scene, colliders: list[Entry]) -> Room:
    moving = sum(entry["moves"] for entry in colliders)
    pairs = moving * (moving - 1) // 2 + moving * (len(colliders) - moving)
    touches = scene.max_contacts or max(_TOUCHES * moving, _FEWEST_TOUCHES)
    return Room(min(pairs, touches * _MEETINGS // _TOUCHES + 1), min(pairs * MAX_SURFACE_TOUCHES, touches))


def _listed_pairs(globs: tuple[tuple[str, str], ...], names: list[str]) -> set[frozenset[str]]:
    return {
        frozenset(pair)
        for first, second in globs
        for pair in itertools.product(matching(first, names), matching(second, names))
    }


def _barred_trees(scene: Scene) -> np.ndarray:
    names = list(scene.robots)
    barred = np.zeros((len(names), len(names)), bool)
    for first, second in scene.no_collision:
        rows, columns = (np.isin(names, matching(glob, names)) for glob in (first, second))
        barred |= np.outer(rows, columns) | np.outer(columns, rows)
    return barred.ravel()


def _robot_colliders(
    draft: Draft, builder: GeometryBuilder, scene: Scene, name: str, skeleton: Skeleton, tree: int
) -> list[Entry]:
    setup, colliders = scene.robots[name], []
    materials = setup.link_materials()
    for link, shape in body_shapes(setup):
        mount = skeleton.mounts[link]
        in_body = Shape(shape.geometry, mount.body_from_link @ shape.link_from_shape)
        colliders.append(
            {"kind": SOLID, "form": builder.add_solid(in_body), "mask": shape.mask}
            | {"body": mount.body, "link": mount.link, "moves": mount.body != skeleton.anchor}
            | {"material": material_index(draft, materials[link])}
            | {"grain": mount.body_from_link.rotate((1.0, 0.0, 0.0))}
            | _measures(in_body)
        )
    links = {mount.link: link for link, mount in skeleton.mounts.items()}
    for index in range(*draft.trees[tree]["shapes"]):
        pad = draft.shapes[index]
        if pad["kind"] in (PAD, FEM_PAD):
            colliders.append(
                {"kind": SOLE, "form": index, "mask": (1, 1), "moves": True}
                | {key: pad[key] for key in ("body", "link", "center", "reach")}
                | {
                    "swing": pad["reach"],
                    "thickness": sinking(setup, setup.model.rigid_root(links[pad["link"]])),
                }
            )
    return [entry | {"tree": tree, "place": place, "own_pairs": -1} for place, entry in enumerate(colliders)]


def _measures(shape: Shape) -> Entry:
    points, radius = Shape(shape.geometry).corners()
    low, high = points.min(axis=0), points.max(axis=0)
    swing = (
        0.0
        if isinstance(shape.geometry, Sphere)
        else float(np.linalg.norm(points - (low + high) / 2, axis=1).max())
    )
    center = shape.link_from_shape.apply((low + high) / 2)
    return {
        "center": center,
        "swing": swing,
        "reach": swing + radius,
        "thickness": (high - low).min() + 2 * radius,
    }


def _own_pairs(setup: RobotSetup, skeleton: Skeleton, colliders: list[Entry], first_flag: int) -> np.ndarray:
    """The flags between one robot's colliders, which are told where these are."""
    if not setup.self_collision:
        return np.zeros(0, bool)
    robot, links = setup.model, {mount.link: link for link, mount in skeleton.mounts.items()}
    names = [links[entry["link"]] for entry in colliders]
    listed = _listed_pairs(setup.no_collision, list(robot.link)) | set(map(frozenset, robot.exclusions))
    joined = _neighbours(setup, {robot.rigid_root(name) for name in names})
    bodies = {name: robot.rigid_root(name) for name in names}
    for place, entry in enumerate(colliders):
        entry["own_pairs"] = first_flag + place * len(names)
    return np.array(
        [
            frozenset((a, b)) in listed or frozenset((bodies[a], bodies[b])) in joined
            for a in names
            for b in names
        ],
        bool,
    )


def _neighbours(setup: RobotSetup, solid: set[str]) -> set[frozenset[str]]:
    """Each of the rigid bodies that have shapes with itself, with the next one towards the root, and with
    those that a closure joins to it."""
    robot = setup.model
    pairs = {frozenset((body,)) for body in solid}
    for body in solid:
        above = (robot.rigid_root(joint.parent) for joint in reversed(robot.joints_to(body)))
        pairs.add(frozenset((body, next((other for other in above if other in solid), body))))
    ends = ((tie.link, tie.other) for tie in setup.closures.values() if tie.other)
    return pairs | {frozenset(map(robot.rigid_root, pair)) for pair in ends}


def _terrain_collider(draft: Draft, builder: GeometryBuilder, scene: Scene, name: str) -> tuple[Entry, Entry]:
    """And its bounds. These have the part's own frame, in which its grain and its friction's field lie."""
    part, form = scene.terrain[name], terrain_form(scene, name)
    pose = part.world_from_part
    entry: Entry
    if isinstance(form, Shape):
        own = Shape(form.geometry, pose.inverse() @ form.link_from_shape)
        entry, (points, radius) = {"kind": SOLID, "form": builder.add_solid(own)}, form.corners()
    else:
        entry = {"kind": MESH, "form": builder.add_surface(form.vertices, form.faces)}
        points, radius = form.vertices, 0.0
    low, high = points.min(axis=0), points.max(axis=0)
    bulge = radius + 0.005 * np.linalg.norm(high - low) * (
        entry["kind"] == SOLID
    )  # a cylinder's, past its prism
    entry |= {"moves": False, "tree": -1, "body": -1, "link": -1, "mask": (1, 1)}
    entry |= {"material": material_index(draft, part.material), "grain": (1.0, 0.0, 0.0), "reach": np.inf}
    return entry, {
        "rotation": pose.rotation,
        "position": pose.position,
        "low": low - bulge,
        "high": high + bulge,
    }
