"""Which robots, and which links of a robot, pass through each other."""

import itertools

import numpy as np

from tarsus.engine.build_tree import Skeleton
from tarsus.engine.draft import Entry
from tarsus.model import RobotSetup, Scene, matching


def can_collide(scene: Scene) -> bool:
    """Whether anything can touch more than the ground."""
    setups = list(scene.robots.values())
    solid = [
        index
        for index, setup in enumerate(setups)
        if setup.pads or any(link.collisions for link in setup.model.links)
    ]
    meet = np.triu(~barred_trees(scene)[np.ix_(solid, solid)], 1).any()
    return bool(solid and (meet or scene.terrain or any(setups[index].self_collision for index in solid)))


def _listed_pairs(globs: tuple[tuple[str, str], ...], names: list[str]) -> set[frozenset[str]]:
    return {
        frozenset(pair)
        for first, second in globs
        for pair in itertools.product(matching(first, names), matching(second, names))
    }


def barred_trees(scene: Scene) -> np.ndarray:
    names = list(scene.robots)
    barred = np.zeros((len(names), len(names)), bool)
    for first, second in scene.no_collision:
        rows, columns = (np.isin(names, matching(glob, names)) for glob in (first, second))
        barred |= np.outer(rows, columns) | np.outer(columns, rows)
    return barred


def own_pairs(setup: RobotSetup, skeleton: Skeleton, colliders: list[Entry], first_flag: int) -> np.ndarray:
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
