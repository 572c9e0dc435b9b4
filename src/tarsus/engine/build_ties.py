"""Turns a robot's closures and springs into couplings."""

import math

import numpy as np

from tarsus.engine import channels
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.coupling_tables import ALONG, ANGLE, EQUATION, LIMIT, SPRING
from tarsus.engine.couplings import BLOCK
from tarsus.engine.draft import Draft, Entry, Mount
from tarsus.errors import located
from tarsus.model import Pose, Scene
from tarsus.model.loops import ClosureAxes, closure_axes, locked_loops
from tarsus.model.ties import Closure, Spring, Tie


def add_ties(draft: Draft, scene: Scene, name: str, skeleton: Skeleton, size: float) -> None:
    setup, poses, anchor = scene.robots[name], skeleton.start, draft.bodies[skeleton.anchor]
    axes = {key: closure_axes(setup.model, setup.floats, tie) for key, tie in setup.closures.items()}
    world = Mount(-1, skeleton.anchor, Pose(anchor["position"], anchor["rotation"]).inverse())
    for group, ties in (("closures", setup.closures), ("springs", setup.springs)):
        for tie_name, tie in ties.items():
            mounts = skeleton.mounts[tie.link], skeleton.mounts[tie.other] if tie.other else world
            other_from_link = (poses[tie.other] if tie.other else Pose()).inverse() @ poses[tie.link]
            if isinstance(tie, Closure):
                rows, fields = _closure(tie, axes[tie_name], mounts, other_from_link, size), channels.CLOSURE
            else:
                rows, fields = [_spring(draft, tie, mounts, other_from_link)], channels.SPRING
            rows[0]["column"] = draft.layout.add(f"{name}/{group}/{tie_name}", fields, channels.TOTALS)
            if isinstance(tie, Spring) and tie.type == "rod":
                rows.append(
                    rows[0] | {"kind": EQUATION, "release": math.inf, "stiffness": 0.0, "damping": 0.0}
                )
            elif isinstance(tie, Spring) and tie.max_length:
                rows.append(
                    rows[0] | {"kind": LIMIT, "rest": tie.max_length, "is_tendon": False, "damping": 0.0}
                )
            ends = {
                "body": mounts[0].body,
                "other": mounts[1].body,
                "links": (mounts[0].link, mounts[1].link),
            }
            draft.couplings += [row | ends for row in rows]
    loops = {key: (tie, axes[key]) for key, tie in setup.closures.items() if tie.other or not setup.floats}
    for key, joints in locked_loops(setup.model, loops, poses).items():
        message = f'The closure "{key}" overconstrains its loop, so {", ".join(joints)} cannot move.'
        cure = (
            "Make their axes parallel to within 1°, and a hinge's `axis` too, or give the loop a ball joint."
        )
        draft.warnings.append(
            located(f"{message} {cure}", scene.source.where("robots", name, "closures", key))
        )


def assign_lanes(draft: Draft) -> int:
    """Gives each coupling its lane in a block of its tree's. Returns how many shares of joints that takes."""
    count = 0
    for tree in draft.trees:
        first_body, end_body = tree["bodies"]
        for number, coupling in enumerate(draft.couplings[slice(*tree["couplings"])]):
            count += 0 if number % BLOCK else end_body - first_body
            coupling |= {"shares": count - end_body, "lane": np.eye(BLOCK)[number % BLOCK].reshape(2, 3)}
    return count


def _points(tie: Tie, mounts: tuple[Mount, Mount], other_position: object) -> Entry:
    own, other = mounts
    return {
        "point": own.body_from_link.apply(tie.position),
        "other_point": other.body_from_link.apply(np.array(other_position)),
    }


def _closure(
    closure: Closure, axes: ClosureAxes, mounts: tuple[Mount, Mount], other_from_link: Pose, size: float
) -> list[Entry]:
    points = _points(closure, mounts, closure.other_position or other_from_link.apply(closure.position))
    rows = [
        {"kind": ALONG, "axis": mounts[0].body_from_link.rotate(axis)} | points for axis in axes.directions
    ]
    for own, its in axes.right_angles:
        directions = (
            mounts[0].body_from_link.rotate(own),
            (mounts[1].body_from_link @ other_from_link).rotate(its),
        )
        rows.append({"kind": ANGLE, "factor": size, "point": directions[0], "other_point": directions[1]})
    rows[0] |= {"rows": len(rows), "max_force": closure.max_force or math.inf}
    for row in rows[axes.count : 3]:  # these only measure the gap
        row["release"] = -math.inf
    return [{"release": math.inf if closure.release is None else closure.release} | row for row in rows]


def _spring(draft: Draft, spring: Spring, mounts: tuple[Mount, Mount], other_from_link: Pose) -> Entry:
    start_length = np.linalg.norm(other_from_link.apply(spring.position) - spring.other_position)
    table = np.array(spring.force if isinstance(spring.force, tuple) else [(0.0, spring.force)])
    first = draft.add_numbers(table)
    return (
        {"kind": SPRING, "axis": (0.0, 0.0, 1.0), "is_tendon": spring.type == "tendon"}
        | {"stiffness": spring.stiffness, "damping": spring.damping, "forces": (first, first + table.size)}
        | {"rest": start_length if spring.length is None else spring.length}
        | _points(spring, mounts, spring.other_position)
    )
