"""Completes the table of colliders, lists the pairs within robots, and sizes the search's tables."""

import operator
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np

from tarsus.engine.draft import Draft, Entry
from tarsus.engine.geometry import MAX_SURFACE_TOUCHES, scratch
from tarsus.engine.rows import table, table_of
from tarsus.engine.world.colliders import ground_collider, terrain_collider
from tarsus.engine.world.exclusions import masks_meet
from tarsus.engine.world.tables import (
    Bounds,
    Candidate,
    Flag,
    Mover,
    MoverPair,
    Rank,
    Search,
    SelfPair,
    World,
)
from tarsus.engine.world.tree_groups import tree_groups
from tarsus.model import Scene

# For each collider that moves, unless the scene says otherwise.
_MEETINGS, _TOUCHES = 12, 24
_FEWEST_TOUCHES = 512


@dataclass(frozen=True)
class Room:
    """What the search adds to the step's tables."""

    meetings: int = 0
    touches: int = 0
    movers: int = 0
    self_pairs: int = 0
    mover_pairs: int = 0


def build_world(draft: Draft, scene: Scene) -> tuple[World, Room]:
    """After the draft's robots, and before its pairs of materials."""
    of_robots = draft.shapes + draft.anchored
    terrain = [terrain_collider(draft, scene, name) for name in scene.terrain if draft.collides]
    searched = of_robots + [collider for collider, _ in terrain]
    draft.colliders = [*searched, ground_collider(draft, scene)]
    groups, flags = tree_groups(scene) if draft.collides else ([0] * len(draft.trees), np.zeros((0, 0), bool))
    for entry in of_robots:
        entry["group"] = groups[entry["tree"]]
    rows = {id(entry): row for row, entry in enumerate(of_robots)}
    pairs = [sorted((rows[id(one)], rows[id(other)])) for one, other in draft.self_pairs]
    pairs.sort(key=lambda pair: [*(of_robots[index]["body"] for index in pair), *pair])
    swept = _mark_swept(searched) if draft.collides else []
    movers, self_pairs = _self_pairs(draft, pairs)
    room = _room(scene, [searched[index] for index in swept], len(movers), len(pairs))
    mover_pairs = _mover_pairs(self_pairs)
    barred, ranks, geometry = table(Flag, flags.size), table(Rank, len(swept)), draft.geometry.tables()
    barred.is_barred, ranks.collider = flags.ravel(), swept
    outlines = np.array([(*entry["center"], entry["reach"]) for entry in of_robots])
    poses = np.array([(*entry["position"], *np.ravel(entry["rotation"])) for entry, _ in terrain])
    shapes: tuple[Any, ...] = (geometry.solids, geometry.corners, outlines, poses, np.array(pairs))
    search = {
        "slots": (len(draft.slots), len(draft.slots) + room.touches),
        "placed": len(of_robots),
        "groups": len(flags),
        "geometry": 1 + reduce(lambda total, rows: zlib.crc32(rows.tobytes(), total), shapes, 0),
    }
    bounds: list[Entry] = [{}] * len(of_robots) + [bounds for _, bounds in terrain] + [{}]
    world = World(
        search=table_of(Search, [search]),
        flags=barred,
        movers=table_of(Mover, movers),
        mover_pairs=table_of(MoverPair, mover_pairs),
        self_pairs=table_of(SelfPair, self_pairs),
        bounds=table_of(Bounds, bounds if draft.collides else []),
        ranks=ranks,
        candidates=table(Candidate, room.meetings),
        geometry=geometry,
        scratch=scratch(),
    )
    return world, replace(room, mover_pairs=len(mover_pairs))


def _mark_swept(colliders: list[Entry]) -> list[int]:
    """Marks and returns those whose masks let them meet a collider of another tree, or the terrain."""
    trees = {entry["tree"] for entry in colliders}
    outside = {}
    for tree in trees if len(trees) <= 2 else (None,):  # among more trees, each one's own masks count too
        masks = [entry["mask"] for entry in colliders if entry["tree"] != tree]
        types, affinities = (reduce(operator.or_, (mask[side] for mask in masks), 0) for side in (0, 1))
        outside[tree] = (types, affinities)
    for entry in colliders:
        entry["is_swept"] = masks_meet(entry["mask"], outside[entry["tree"] if len(trees) <= 2 else None])
    return [index for index, entry in enumerate(colliders) if entry["is_swept"]]


def _self_pairs(draft: Draft, pairs: list[list[int]]) -> tuple[list[Entry], list[Entry]]:
    """The rows of the bodies that are in these pairs of colliders, and those of the pairs."""
    of_body: dict[int, list[Entry]] = defaultdict(list)
    for index in sorted({index for pair in pairs for index in pair}):
        of_body[draft.colliders[index]["body"]].append(draft.colliders[index])
    movers, rows = [], {body: row for row, body in enumerate(of_body)}
    for body, colliders in of_body.items():
        tree, centers = draft.trees[colliders[0]["tree"]], np.array([entry["center"] for entry in colliders])
        center = centers.mean(axis=0)
        radius = np.max(np.linalg.norm(centers - center, axis=1) + [entry["reach"] for entry in colliders])
        base = tree["bodies"][0] + (6 if tree["floats"] else 0)
        movers.append({"body": body, "base_body": base, "center": center, "radius": radius})
    ends = ([rows[draft.colliders[index]["body"]] for index in pair] for pair in pairs)
    return movers, [{"colliders": pair, "movers": bodies} for pair, bodies in zip(pairs, ends, strict=True)]


def _mover_pairs(self_pairs: list[Entry]) -> list[Entry]:
    """The pairs of colliders are in the order of their bodies."""
    groups = groupby(range(len(self_pairs)), key=lambda row: self_pairs[row]["movers"])
    spans = ((movers, list(rows)) for movers, rows in groups)
    return [{"movers": movers, "self_pairs": (rows[0], rows[-1] + 1)} for movers, rows in spans]


def _room(scene: Scene, swept: list[Entry], movers: int, self_pairs: int) -> Room:
    moving = sum(entry.get("moves", False) for entry in swept)
    pairs = moving * (moving - 1) // 2 + moving * (len(swept) - moving)
    touches = scene.max_contacts or max(_TOUCHES * max(moving, movers), _FEWEST_TOUCHES)
    meetings = min(pairs, touches * _MEETINGS // _TOUCHES + 1) + self_pairs
    return Room(meetings, min((pairs + self_pairs) * MAX_SURFACE_TOUCHES, touches), movers, self_pairs)
