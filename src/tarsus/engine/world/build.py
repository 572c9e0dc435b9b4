"""Gathers what can collide in a scene, and sizes the search's tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tarsus.engine.build_tree import Skeleton
from tarsus.engine.draft import Draft, Entry
from tarsus.engine.geometry import MAX_SURFACE_TOUCHES, GeometryBuilder, scratch
from tarsus.engine.rows import table, table_of
from tarsus.engine.world.colliders import robot_colliders, terrain_collider
from tarsus.engine.world.exclusions import barred_trees, own_pairs
from tarsus.engine.world.tables import (
    Bounds,
    Candidate,
    Collider,
    Flag,
    Rank,
    Search,
    World,
)
from tarsus.model import Scene

# For each collider that moves, unless the scene says otherwise.
_MEETINGS, _TOUCHES = 12, 24
_FEWEST_TOUCHES = 512


@dataclass(frozen=True)
class Room:
    """What the search adds to the step's tables."""

    meetings: int = 0
    touches: int = 0


def build_world(draft: Draft, scene: Scene, skeletons: Mapping[str, Skeleton]) -> tuple[World, Room]:
    """After the draft's robots, and before its pairs of materials."""
    builder, colliders, fixed = GeometryBuilder(), [], []
    flags = [np.zeros(0, bool)]
    if draft.collides:
        flags = [barred_trees(scene).ravel()]
        for tree, (name, skeleton) in enumerate(skeletons.items()):
            own = robot_colliders(draft, builder, scene, name, skeleton, tree)
            flags.append(own_pairs(scene.robots[name], skeleton, own, sum(map(len, flags))))
            colliders += own
        fixed = [terrain_collider(draft, builder, scene, name) for name in scene.terrain]
    colliders = sorted(colliders, key=lambda entry: (not entry["moves"], entry["body"]))
    everything = colliders + [collider for collider, _ in fixed]
    room, count = _room(scene, everything), len(everything)
    barred = table(Flag, sum(map(len, flags)))
    barred.is_barred = np.concatenate(flags)
    ranks = table(Rank, count)
    ranks.collider = np.arange(count)
    world = World(
        search=table_of(Search, [{"slots": (len(draft.slots), len(draft.slots) + room.touches)}]),
        colliders=table_of(Collider, everything),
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
