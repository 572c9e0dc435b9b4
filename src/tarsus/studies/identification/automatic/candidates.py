"""Lists the terms of a whole robot: those of its joints, and those of its bus, its trunk and its ground."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tarsus.model.base.geometry import Pose
from tarsus.model.base.section import path_key
from tarsus.model.drives.local_control import Bus
from tarsus.model.resolve.drives import resolve_drives
from tarsus.studies.identification.automatic.drafting import Draft
from tarsus.studies.identification.automatic.joint_terms import (
    FIRST_SHARE,
    JointGroup,
    heaviest,
    inertial_terms,
)
from tarsus.studies.identification.automatic.kinds import drive_families, joint_kinds
from tarsus.studies.identification.automatic.terms import Slot, Term
from tarsus.studies.identification.runs import Run
from tarsus.studies.identification.starts import moving_shapes

_LATENCY = 50.0  # ms
_TILT = 0.25  # rad
_MU = (0.1, 2.0)
_LEVEL = 0.5  # an axis whose vertical component is smaller counts as horizontal


def list_terms(draft: Draft, runs: list[Run]) -> tuple[list[Term], list[str]]:
    """List the terms for the joints that the fitted `runs` measure.

    Returns:
        The terms at their first levels, and notes.
    """
    setup, (kinds, groups) = draft.scene.robots[draft.robot], _groups(draft, runs)
    terms, notes = [term for group in groups if group.moving for term in group.drive_terms()], []
    terms += [term for kind in kinds if kind.moving for term in kind.link_terms()]
    if still := [joint for kind in kinds for joint in kind.joints if joint not in kind.moving]:
        cure = "They take the values of like joints, or keep the scene's. Record a log that moves them."
        notes.append(f"The fitted logs do not drive these joints to move: {', '.join(still)}. {cure}")
    if guessed := [term.name for term in terms if term.name.endswith((" kp", " kd")) and term.fitted]:
        notes.append(f"The scene does not give these gains, so they are fitted: {', '.join(guessed)}.")
    if not terms:
        return terms, notes
    if any(run.commands for run in runs):
        terms.append(_latency(draft))
    if setup.floats:
        terms += _trunk(draft)
    elif any(draft.scene.gravity):
        terms += _tilt(draft.robot, setup.rpy)
    if draft.is_on_ground:
        terms += [*_ground_friction(draft), *_pads(draft)]
    return terms, notes


def elastic_terms(draft: Draft, runs: list[Run]) -> list[Term]:
    """List the terms that make the gears elastic, if the robot stands on them and the scene's are rigid."""
    drives = draft.scene.robots[draft.robot].joint_drives().values()
    is_modelled = any(drive.gear and drive.gear.stiffness for drive in drives)
    reads_joint = any(drive.servo and drive.servo.feedback == "joint" for drive in drives)
    if is_modelled or reads_joint or not (draft.is_on_ground and draft.scene.twists_gears):
        return []
    return [term for group in _groups(draft, runs)[1] if group.moving for term in group.elastic_terms()]


def gain_factor(draft: Draft, runs: list[Run]) -> Term | None:
    """Return one factor on every kp and kd, or None unless the scene gives all of them.

    Many drives close their loop in amperes, so their gains in N m rest on an assumed torque per ampere. The
    torque limits are left as they are. Logs seldom reach them, and one that is too low stalls a joint.
    """
    if any(quantity not in ("position", "velocity") for run in runs for _, _, quantity in run.commands):
        return None
    paths = list[tuple[str, float]]()
    for joint, drive in resolve_drives(draft.given, draft.robot).items():
        servo, path = drive.servo, f"robots.{draft.robot}.drives.{path_key(joint)}.servo"
        if not servo or servo.kp is None or servo.kd is None or servo.voltage_gain or drive.loops:
            return None
        paths += [(f"{path}.{gain}", value) for gain, value in (("kp", servo.kp), ("kd", servo.kd)) if value]
    slot = Slot("gain factor", 1.0, tuple(paths))
    return Term(slot.name, (slot,), (1 / 3, 3.0), "", ("each",), is_log=True) if paths else None


def for_each_gain(factor: Term) -> Iterator[Term]:
    """Split a `gain_factor` into one on kp and one on kd."""
    (slot,) = factor.slots
    for gain in ("kp", "kd"):
        if paths := tuple(path for path in slot.paths if path[0].endswith(gain)):
            yield replace(factor, name=f"{gain} factor", slots=(Slot(f"{gain} factor", slot.value, paths),))


def _groups(draft: Draft, runs: list[Run]) -> tuple[list[JointGroup], list[JointGroup]]:
    """Return the kinds of joints, and the groups whose drives share their values at first.

    On the ground, joints that only hold a pose carry the robot too, and need values. So all kinds with the
    same drive form a group there.
    """
    setup = draft.scene.robots[draft.robot]
    measured = {joint for run in runs for robot, joint in run.positions if robot == draft.robot}
    names = [joint.name for joint in setup.model.drivable_joints if joint.name in measured]
    kinds = joint_kinds(setup.model, names)
    alone = [JointGroup(draft, runs, label, {label: joints}) for label, joints in kinds.items()]
    if not draft.is_on_ground:
        return alone, alone
    return alone, [JointGroup(draft, runs, *family) for family in drive_families(setup, kinds).items()]


def _trunk(draft: Draft) -> Iterator[Term]:
    """The trunk's mass and centre. On the ground, the feet's loads always show where it lies between them."""
    setup = draft.scene.robots[draft.robot]
    trunk, poses = heaviest(setup.model, setup.model.root.name), setup.model.link_poses({})
    size = float(np.array([pose.position for pose in poses.values()]).std(axis=0).max())
    up = (Pose.from_rpy(rpy=setup.rpy) @ poses[trunk.name]).rotation[2]
    level = [f"{trunk.name} center {axis}" for axis, z in zip("xyz", up, strict=True) if abs(z) < _LEVEL]
    for term in inertial_terms(draft.robot, trunk.name, [trunk], size) if trunk.inertia.mass else ():
        yield term.at("each") if draft.is_on_ground and term.name in level else term


def _ground_friction(draft: Draft) -> Iterator[Term]:
    """One μ between the robot and the ground, unless the scene gives a more detailed law."""
    scene, setup = draft.scene, draft.scene.robots[draft.robot]
    poses, materials = setup.model.link_poses(setup.start_positions()), setup.link_materials()
    upright, shapes = Pose.from_rpy(rpy=setup.rpy), moving_shapes(setup)
    for floor in scene.fixed_materials if shapes else ():
        pairs = [scene.friction_between(s.part.material or materials[s.link], floor) for s in shapes]
        if all(pair.is_plain and pair.sliding_mu is None for pair in pairs):
            mu = pairs[np.argmin([shape.lowest(upright @ poses[shape.link]) for shape in shapes])].span()[0]
            slot = Slot(f"{floor} mu", mu or _MU[0], ((f"friction.*/{path_key(floor)}.mu", 1.0),))
            bounds = min(_MU[0], slot.value / 2), max(_MU[1], slot.value)
            yield Term(slot.name, (slot,), bounds, "", ("each",), is_log=True)


def _pads(draft: Draft) -> Iterator[Term]:
    """The stiffness and the damping of spring-damper soles, which take up the ground's softness too."""
    for name, pad in draft.given.robots[draft.robot].pads.items():
        for key, unit in (("stiffness", "N/m"), ("damping", "N s/m")):
            values, path = getattr(pad, key), f"robots.{draft.robot}.pads.{name}.{key}"
            if pad.stiffness and not pad.curve and values and values[2]:
                paths = tuple((f"{path}.{at}", own / values[2]) for at, own in enumerate(values) if own)
                slot, bounds = Slot(f"{name} {key}", values[2], paths), (values[2] / 10, 10 * values[2])
                changes = {path: list(values)}
                yield Term(slot.name, (slot,), bounds, unit, ("fixed", "each"), is_log=True, changes=changes)


def _tilt(robot: str, rpy: Sequence[float]) -> Iterator[Term]:
    """The roll and the pitch of a fixed base, since a test stand is seldom level."""
    path = f"robots.{robot}.rpy"
    for axis, name in enumerate(("base roll", "base pitch")):
        slot, bounds = (
            Slot(name, rpy[axis], ((f"{path}.{axis}", 1.0),)),
            (rpy[axis] - _TILT, rpy[axis] + _TILT),
        )
        yield Term(name, (slot,), bounds, "rad", ("fixed", "each"), changes={path: list(rpy)})


def _latency(draft: Draft) -> Term:
    bus, step, path = draft.scene.robots[draft.robot].bus, draft.scene.step, f"robots.{draft.robot}.bus"
    latency = 1e3 * bus.latency if bus else 0.0
    slot = Slot("latency", latency or FIRST_SHARE * _LATENCY, ((f"{path}.latency", 1.0),))
    is_too_slow = bus is None and step is not None and 1 / step > Bus().rate  # a new bus sends at every step
    changes = {f"{path}.rate": 1 / step} if step and is_too_slow else {}
    return Term("latency", (slot,), (0.0, max(_LATENCY, 3 * latency)), "ms", ("each",), changes=changes)
