"""Groups a robot's joints into kinds, such as the four knees of a quadruped, and tells which a log moves."""

import math
from collections.abc import Mapping, Sequence

from tarsus.model.drives.drive import Drive, torque_limit
from tarsus.model.robot.description import Joint, Robot
from tarsus.model.scene import RobotSetup, Scene
from tarsus.studies.identification.automatic.columns import words_of
from tarsus.studies.identification.runs import Run

_SAME_MASS = 0.05  # mirrored limbs may differ by this share of their mass
_STILL = {False: 0.005, True: 0.0005}  # a smaller standard deviation [rad, or m if it slides] is no motion


def is_excited(run: Run, scene: Scene, robot: str, joint: str) -> bool:
    """Whether a joint moves in a run. One that only yields around a constant target does not count."""
    if (robot, joint) not in run.positions:
        return False
    signal, least = (
        run.positions[robot, joint],
        _STILL[scene.robots[robot].model.joint[joint].type == "prismatic"],
    )
    target = run.command_at((robot, joint, "position"), signal.time)
    return bool(signal.values.std() > least and (target is None or target.std() > least))


def joint_kinds(model: Robot, names: Sequence[str]) -> dict[str, list[str]]:
    """Return groups of joints by a name for each.

    Joints are of a kind if they have the same type and torque limit, are as many joints from the root, and
    carry the same mass. Their names play no part, so any naming scheme works.
    """
    groups: list[list[str]] = []
    for name in names:
        alike = (group for group in groups if _are_alike(model, model.joint[group[0]], model.joint[name]))
        if group := next(alike, None):
            group.append(name)
        else:
            groups.append([name])
    short = [_label(group, ("joint", "motor")) for group in groups]
    labels = [
        label if short.count(label) == 1 else _label(group, ())
        for label, group in zip(short, groups, strict=True)
    ]
    return {
        label
        if labels.count(label) == 1 and (len(group) == 1 or label not in names)
        else f"like {group[0]}": group
        for label, group in zip(labels, groups, strict=True)
    }


def drive_families(setup: RobotSetup, kinds: Mapping[str, list[str]]) -> dict[str, dict[str, list[str]]]:
    """Return groups of the kinds that seem to have the same drive, by a name for each.

    Those are driven joints of the same type, with the same torque limit, armature, motor and gear ratio.
    """
    drives, families = setup.joint_drives(), dict[str, dict[str, list[str]]]()
    for label, joints in kinds.items():
        joint, drive = setup.model.joint[joints[0]], drives.get(joints[0], Drive())
        ratio = drive.gear and drive.gear.ratio
        build = joint.type, torque_limit(joint, drive), joint.armature, drive.motor, ratio
        key = repr(build) if joint.name in drives and not drive.linkage else label
        families.setdefault(key, {})[label] = joints
    is_all = len(families) == 1 < len(kinds)
    return {"drive" if is_all else _listed(list(family)): family for family in families.values()}


def _listed(labels: list[str]) -> str:
    return " and ".join(labels) if len(labels) < 3 else f"{labels[0]} and {len(labels) - 1} other kinds"


def _are_alike(model: Robot, first: Joint, second: Joint) -> bool:
    depths = [sum(joint.type != "fixed" for joint in model.joints_to(own.child)) for own in (first, second)]
    masses = [
        sum(model.link[link].inertia.mass for link in model.links_beyond(own.child))
        for own in (first, second)
    ]
    is_same = (first.type, first.max_torque, depths[0]) == (second.type, second.max_torque, depths[1])
    return is_same and math.isclose(*masses, rel_tol=_SAME_MASS)


def _label(group: list[str], left_out: Sequence[str]) -> str:
    """Return the words that all the names have, such as "knee"."""
    if len(group) == 1:
        return group[0]
    common = [word for word in words_of(group[0]) if all(word in words_of(name) for name in group)]
    return " ".join(word for word in common if word not in left_out) or f"like {group[0]}"
