"""Gives a robot's joints their passive laws, limits, servos, constraints, initial state and channels."""

import math
from dataclasses import asdict

import numpy as np

from tarsus.engine.build.builder import Entry, ModelBuilder
from tarsus.engine.build.robot.drives import active_gains, torque_limit
from tarsus.engine.build.robot.joint_constraints import add_joint_constraints
from tarsus.engine.build.robot.tree import BodyMap
from tarsus.engine.tables.channels import JOINTS
from tarsus.engine.tables.model import FOLLOWER, SERVO
from tarsus.engine.tables.state import FOLLOWING, MOVING, STUCK
from tarsus.model.base.geometry import Pose
from tarsus.model.drives.drive import Drive
from tarsus.model.resolve.joints import passive_laws, start_commands
from tarsus.model.robot.constraints import JointSpring
from tarsus.model.robot.description import Joint
from tarsus.model.scene import RobotSetup

_LAWS = ("damping", "friction", "stiffness", "rest", "armature", "stiffness_terms", "damping_terms")
# For joints with several axes: the position's unit and width, the velocity's unit, and each axis's first
# column within the position.
_PASSIVE_CHANNELS = {
    "planar": ("m, rad", 3, "m/s, rad/s", (0, 1, 2)),
    "floating": ("m, 1", 7, "m/s, rad/s", (0, 1, 2, None, None, 3)),
    "ball": ("1", 4, "rad/s", (None, None, 0)),
}


def add_joints(
    builder: ModelBuilder, name: str, setup: RobotSetup, body_map: BodyMap, geared: set[str], following: bool
) -> None:
    """Complete the rows of the robot's bodies with the laws and the state of their joints.

    Args:
        geared: the joints that are moved by rows of `Model.drives`, and so get no ideal servo.
        following: whether the driven joints follow their targets exactly, whatever torque that takes.
    """
    drives, laws = setup.joint_drives(), passive_laws(setup, with_hardware=not following)
    commands = start_commands(setup)
    springs = setup.per_joint(setup.joint_springs)
    positions, velocities = setup.start_positions(), setup.per_joint(setup.joint_velocities)
    for joint_name, bodies in body_map.joints.items():
        joint, prefix = setup.model.joint[joint_name], f"{name}/joints/{joint_name}"
        if not joint.has_one_axis:
            _add_passive_axes(builder, prefix, joint, bodies)
            continue
        body, state, drive = builder.bodies[bodies[0]], builder.body_states[bodies[0]], drives.get(joint_name)
        body |= {key: getattr(joint, key) for key in _LAWS}
        body |= laws.get(joint_name, {}) | {"friction_center": joint.middle}
        body |= _spring_fields(joint, springs[joint_name]) if joint_name in springs else {}
        if body["damping"] != joint.damping:  # replacing the damping also drops its nonlinear terms
            body["damping_terms"] = (0.0, 0.0)
        if joint.mimic is None:
            body |= {"lower": joint.lower, "upper": joint.upper}
        if drive is not None and joint_name not in geared:
            body |= {"drive": FOLLOWER} if following else servo_fields(joint, drive)
            if body.get("time_constant"):
                state["filtered_command"] = _filter_start(joint, body, commands[joint_name])
        optional = (body.get("torque_center"), body.get("time_constant"), *body["stiffness_terms"])
        body["has_optional_laws"] = any((*optional, *body["damping_terms"]))
        state |= dict.fromkeys(("q", "target", "next_target"), positions[joint_name])
        state["v"] = velocities.get(joint_name, 0.0)
        has_target = drive is not None and (following or drive.commanded_in == "position")
        _add_channels(builder, prefix, joint, body, has_target)
    if setup.floats and (losses := setup.model.base_losses):
        builder.bodies[body_map.anchor]["carries_base"] = True
        for body in builder.bodies[body_map.anchor + 1 : body_map.anchor + 7]:
            body |= asdict(losses)
    add_joint_constraints(builder, setup.model, body_map)
    for index in range(*body_map.bodies):
        _choose_first_mode(builder.bodies[index], builder.body_states[index])


def _spring_fields(joint: Joint, spring: JointSpring) -> Entry:
    given = zip((spring.quadratic, spring.cubic), joint.stiffness_terms, strict=True)
    terms = tuple(own if term is None else term for term, own in given)
    return spring.model_dump(include={"stiffness", "rest"}, exclude_none=True) | {"stiffness_terms": terms}


def servo_fields(joint: Joint, drive: Drive) -> Entry:
    """The fields of a body whose joint has an ideal drive. The servo's figures may be arrays."""
    kp, kd = active_gains(drive)
    entry = {"drive": SERVO, "kp": kp, "kd": kd, "max_torque": torque_limit(drive, joint)}
    if actuator := joint.actuator:
        if actuator.torques and (drive.servo and drive.servo.max_torque) is None:
            low, high = actuator.torques
            entry |= {"torque_center": (low + high) / 2, "max_torque": (high - low) / 2}
        entry["time_constant"] = actuator.time_constant
    return entry


def _filter_start(joint: Joint, body: Entry, commands: dict[str, float]) -> float:
    """The initial value of the servo's filtered command, as a torque."""
    assert joint.actuator is not None
    if joint.actuator.filter_start is not None:
        commands = commands | {joint.actuator.commanded_in: joint.actuator.filter_start}
    return float(body["kp"] * commands["position"] + body["kd"] * commands["velocity"] + commands["torque"])


def _add_channels(builder: ModelBuilder, prefix: str, joint: Joint, body: Entry, has_target: bool) -> None:
    position, torque = ("m", "N") if joint.type == "prismatic" else ("rad", "N m")
    units = {"position": position, "velocity": f"{position}/s", "torque": torque}
    for channel, unit in (units | {"target": position} if has_target else units).items():
        body[f"{channel}_column"] = builder.layout.add(prefix, ((channel, unit, 1),), JOINTS)


def _add_passive_axes(builder: ModelBuilder, prefix: str, joint: Joint, bodies: range) -> None:
    """Give a planar, ball or floating joint its laws and channels. Such joints cannot be driven."""
    unit, width, velocity_unit, places = _PASSIVE_CHANNELS[joint.type]
    position_column = builder.layout.add(prefix, (("position", unit, width),), JOINTS)
    velocity_column = builder.layout.add(prefix, (("velocity", velocity_unit, len(bodies)),), JOINTS)
    for axis, (index, place) in enumerate(zip(bodies, places, strict=True)):
        builder.bodies[index] |= {key: getattr(joint, key) for key in _LAWS} | {
            "position_column": -1 if place is None else position_column + place,
            "velocity_column": velocity_column + axis,
        }
    if joint.type != "planar":
        _start_turned(builder, joint, bodies)


def _start_turned(builder: ModelBuilder, joint: Joint, bodies: range) -> None:
    """Set the initial pose and velocity of a ball or floating joint."""
    pose, states = joint.start_pose or Pose(), builder.body_states[bodies.start : bodies.stop]
    for state, q in zip(states, (pose.position + pose.turn)[-len(states) :], strict=True):
        state["q"] = q
    for state, v in zip(states, joint.start_velocity, strict=False):
        state["v"] = v
    states[-1]["orientation"] = pose.quaternion
    builder.bodies[bodies[-1]]["tracks_turn"] = joint.stiffness > 0 or joint.upper < math.pi


def _choose_first_mode(body: Entry, state: Entry) -> None:
    v = state.get("v", 0.0)
    sticks = v == 0 and body.get("friction", 0.0) > 0
    state["mode"] = FOLLOWING if body.get("drive") == FOLLOWER else STUCK if sticks else MOVING
    state["direction"] = np.sign(v)
