"""Looks at the start of a scene: what overlaps there by design must not be pushed apart."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tarsus.engine.build_tree import Skeleton
from tarsus.engine.jit import prepared
from tarsus.engine.model_tables import Model
from tarsus.engine.state_tables import RUNNING, State
from tarsus.engine.work_tables import Work
from tarsus.engine.world.search import search
from tarsus.engine.world.tables import World
from tarsus.errors import located
from tarsus.model import Pose, Scene
from tarsus.model.placing import object_names

_TOUCHING = 1e-6  # of the smaller shape's reach, as is the next
_DEEP = 0.05

Overlap = tuple[Any, Any, float]  # two colliders, and how deep one is in the other


def survey(
    scene: Scene, tables: tuple[Model, State, Work, World], skeletons: Mapping[str, Skeleton]
) -> list[str]:
    """Bars the shapes of a robot that overlap, and robots that start within each other. Returns warnings.
    The state and the work tables are spoilt."""
    _, state, work, world = tables
    _place(work, world, skeletons)
    names = list(skeletons)
    warnings: dict[str, str] = {}
    for _ in range(len(world.flags) + 1):  # while the overlaps leave no room to find more
        barred = world.flags.is_barred.sum()
        for one, other, depth in _overlaps(tables):
            reach = min(one.reach, other.reach)
            if one.tree == other.tree:
                world.flags.is_barred[one.own_pairs + other.place] |= depth > -_TOUCHING * reach
            elif depth > _DEEP * reach:
                key, message = _separate(scene, world, names, (one.tree, other.tree), depth)
                warnings.setdefault(key, located(message, _where(scene, names[one.tree])))
        if state.clock.status[0] == RUNNING or world.flags.is_barred.sum() == barred:
            break
    return list(warnings.values())


def _place(work: Work, world: World, skeletons: Mapping[str, Skeleton]) -> None:
    for skeleton in skeletons.values():
        for link, mount in skeleton.mounts.items():
            pose: Pose = skeleton.start[link] @ mount.body_from_link.inverse()
            work.bodies.rotation[mount.body], work.bodies.offset[mount.body] = pose.rotation, pose.position
    places = [skeleton.start[next(iter(skeleton.mounts))].position for skeleton in skeletons.values()]
    world.search.axis = np.argmax(np.std(places, axis=0))


def _overlaps(tables: tuple[Model, State, Work, World]) -> list[Overlap]:
    model, state, work, world = tables
    state.clock.index, state.clock.meetings, state.clock.status = 0, 0, RUNNING
    work.counts.contacts = work.counts.patches = 0
    work.trees.ports, work.islands.first_patch = model.trees.first_port[:, None], -1
    prepared(search, *tables)(*tables)
    count, gaps = state.clock.meetings[0], work.contacts.gap
    ranges = state.meetings.slots[:count] - world.search.slots[0, 0]
    pairs = zip(state.meetings.first[:count], state.meetings.second[:count], ranges, strict=True)
    return [
        (world.colliders[first], world.colliders[second], -gaps[start:end].min())
        for first, second, (start, end) in pairs
        if end > start and gaps[start:end].min() < _TOUCHING * world.colliders.reach[first]
    ]


def _separate(
    scene: Scene, world: World, names: list[str], trees: tuple[int, int], depth: float
) -> tuple[str, str]:
    """Returns the kind of overlap, of which only the first is reported, and what to say."""
    name, deep = names[trees[0]], f"{depth:.3g} m"
    if trees[1] < 0:
        return (
            "terrain",
            f'"{name}" starts {deep} within the terrain, and is pushed out of it. Raise or move it.',
        )
    other = names[trees[1]]
    if {name, other} & set(object_names(scene)):
        return "object", f'"{name}" starts {deep} within "{other}", and is pushed out of it. Move them apart.'
    world.flags.is_barred[min(trees) * len(names) + max(trees)] = True
    message = f'"{name}" starts within "{other}". Robots that start so pass through each other all the time.'
    return "robot", f"{message} Move them apart, or list them under `no_collision`."


def _where(scene: Scene, name: str) -> str:
    loose = next((key for key, entry in scene.objects.items() if name in entry.copies(key)), None)
    return scene.source.where(*(("objects", loose) if loose else ("robots", name)), "position")
