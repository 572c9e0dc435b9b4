"""Turns a robot's closures and springs into couplings."""

import math

import numpy as np

from tarsus.engine import channels
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.coupling_tables import ALONG, ANGLE, EQUATION, LIMIT, SPRING
from tarsus.engine.draft import Draft, Entry, Mount
from tarsus.model import Pose, RobotSetup
from tarsus.model.ties import Closure, Spring, Tie


def add_ties(
    draft: Draft, name: str, setup: RobotSetup, skeleton: Skeleton, poses: dict[str, Pose], size: float
) -> None:
    """`poses` are `world_from_link` at the start."""
    anchor = draft.bodies[skeleton.anchor]
    world = Mount(-1, skeleton.anchor, Pose(anchor["position"], anchor["rotation"]).inverse())
    for group, ties in (("closures", setup.closures), ("springs", setup.springs)):
        for tie_name, tie in ties.items():
            mounts = skeleton.mounts[tie.link], skeleton.mounts[tie.other] if tie.other else world
            other_from_link = (poses[tie.other] if tie.other else Pose()).inverse() @ poses[tie.link]
            if isinstance(tie, Closure):
                rows, fields = _closure(tie, mounts, other_from_link, size), channels.CLOSURE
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


def assign_lanes(couplings: list[Entry], first_port: int) -> None:
    """Of one tree's couplings."""
    for number, coupling in enumerate(couplings):
        port, lane = divmod(number, 6)
        coupling |= {"port": first_port + port, "lane": np.eye(6)[lane].reshape(2, 3)}


def _points(tie: Tie, mounts: tuple[Mount, Mount], other_position: object) -> Entry:
    own, other = mounts
    return {
        "point": own.body_from_link.apply(tie.position),
        "other_point": other.body_from_link.apply(np.array(other_position)),
    }


def _closure(
    closure: Closure, mounts: tuple[Mount, Mount], other_from_link: Pose, size: float
) -> list[Entry]:
    points = _points(closure, mounts, closure.other_position or other_from_link.apply(closure.position))
    rows = [{"kind": ALONG, "axis": axis} | points for axis in np.eye(3)]
    for own, its in closure.right_angles():
        directions = (
            mounts[0].body_from_link.rotate(own),
            (mounts[1].body_from_link @ other_from_link).rotate(its),
        )
        rows.append({"kind": ANGLE, "factor": size, "point": directions[0], "other_point": directions[1]})
    rows[0] |= {"rows": len(rows), "max_force": closure.max_force or math.inf}
    return [row | {"release": math.inf if closure.release is None else closure.release} for row in rows]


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
