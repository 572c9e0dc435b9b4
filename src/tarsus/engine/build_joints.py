"""Gives a robot's joints their losses, stops, drives, couplings, start state and channels."""

import math

import numpy as np

from tarsus.engine.build_terms import add_joint_couplings
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.channels import JOINTS
from tarsus.engine.draft import Draft, Entry
from tarsus.engine.drives.build import active_gains, torque_limit
from tarsus.engine.model_tables import FOLLOWER, SERVO
from tarsus.engine.state_tables import FOLLOWING, MOVING, STUCK
from tarsus.model import Drive, Joint, Pose, RobotSetup

_LAWS = ("damping", "friction", "stiffness", "rest", "armature")
# The position's unit and width, the velocity's unit, and where in the position each axis writes.
_PASSIVE_CHANNELS = {
    "planar": ("m, rad", 3, "m/s, rad/s", (0, 1, 2)),
    "floating": ("m, 1", 7, "m/s, rad/s", (0, 1, 2, None, None, 3)),
    "ball": ("1", 4, "rad/s", (None, None, 0)),
}


def add_joints(
    draft: Draft, name: str, setup: RobotSetup, skeleton: Skeleton, geared: set[str], following: bool
) -> None:
    """If `following`, the driven joints are on their targets whatever torque that takes.

    The `geared` joints are moved by drives that have rows of their own.
    """
    drives, losses = setup.joint_drives(), setup.per_joint(setup.joint_losses)
    springs = setup.per_joint(setup.joint_springs)
    positions, velocities = setup.start_positions(), setup.per_joint(setup.joint_velocities)
    for joint_name, bodies in skeleton.joints.items():
        joint, prefix = setup.model.joint[joint_name], f"{name}/joints/{joint_name}"
        if not joint.has_one_axis:
            _add_passive_axes(draft, prefix, joint, bodies)
            continue
        body, state, drive = draft.bodies[bodies[0]], draft.body_states[bodies[0]], drives.get(joint_name)
        body |= {key: getattr(joint, key) for key in _LAWS}
        for entries in (losses, springs):
            body |= entries[joint_name].model_dump(exclude_none=True) if joint_name in entries else {}
        if joint.mimic is None:
            body |= {"lower": joint.lower, "upper": joint.upper}
        if drive is not None and joint_name not in geared:
            body |= {"drive": FOLLOWER} if following else _drive_fields(joint, drive)
        state |= dict.fromkeys(("q", "target", "next_target"), positions[joint_name])
        state["v"] = velocities.get(joint_name, 0.0)
        has_target = drive is not None and (following or drive.commanded_in == "position")
        _add_channels(draft, prefix, joint, body, has_target)
    add_joint_couplings(draft, setup.model, skeleton)
    for index in range(*skeleton.bodies):
        _choose_first_hold(draft.bodies[index], draft.body_states[index])


def _drive_fields(joint: Joint, drive: Drive) -> Entry:
    kp, kd = active_gains(drive)
    return {"drive": SERVO, "kp": kp, "kd": kd, "max_torque": torque_limit(drive, joint)}


def _add_channels(draft: Draft, prefix: str, joint: Joint, body: Entry, has_target: bool) -> None:
    position, torque = ("m", "N") if joint.type == "prismatic" else ("rad", "N m")
    units = {"position": position, "velocity": f"{position}/s", "torque": torque}
    for channel, unit in (units | {"target": position} if has_target else units).items():
        body[f"{channel}_column"] = draft.layout.add(prefix, ((channel, unit, 1),), JOINTS)


def _add_passive_axes(draft: Draft, prefix: str, joint: Joint, bodies: range) -> None:
    unit, width, velocity_unit, places = _PASSIVE_CHANNELS[joint.type]
    position_column = draft.layout.add(prefix, (("position", unit, width),), JOINTS)
    velocity_column = draft.layout.add(prefix, (("velocity", velocity_unit, len(bodies)),), JOINTS)
    for axis, (index, place) in enumerate(zip(bodies, places, strict=True)):
        draft.bodies[index] |= {key: getattr(joint, key) for key in _LAWS} | {
            "position_column": -1 if place is None else position_column + place,
            "velocity_column": velocity_column + axis,
        }
    if joint.type != "planar":
        _start_turned(draft, joint, bodies)


def _start_turned(draft: Draft, joint: Joint, bodies: range) -> None:
    pose, states = joint.start_pose or Pose(), draft.body_states[bodies.start : bodies.stop]
    for state, q in zip(states, (pose.position + pose.turn)[-len(states) :], strict=True):
        state["q"] = q
    for state, v in zip(states, joint.start_velocity, strict=False):
        state["v"] = v
    states[-1]["orientation"] = pose.quaternion
    draft.bodies[bodies[-1]]["tracks_turn"] = joint.stiffness > 0 or joint.upper < math.pi


def _choose_first_hold(body: Entry, state: Entry) -> None:
    v = state.get("v", 0.0)
    sticks = v == 0 and body.get("friction", 0.0) > 0
    state["hold"] = FOLLOWING if body.get("drive") == FOLLOWER else STUCK if sticks else MOVING
    state["direction"] = np.sign(v)
