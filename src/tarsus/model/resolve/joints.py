"""Combines a robot's file and the scene into each joint's passive parameters and initial commands."""

from tarsus.model.drives.drive import Drive
from tarsus.model.scene import RobotSetup


def replaced_by_hardware(drive: Drive) -> tuple[str, ...]:
    """Return the joint parameters of the robot's file that this resolved drive models itself."""
    has_rotor = bool(
        (drive.motor and drive.motor.inertia) or (drive.actuator and drive.actuator.rotor_inertia)
    )
    has_friction = drive.gear is not None and drive.gear.friction is not None
    return ("armature",) * has_rotor + ("damping", "friction") * has_friction


def passive_laws(setup: RobotSetup, with_hardware: bool = True) -> dict[str, dict[str, float]]:
    """Return the `damping`, `friction` and `armature` of each drivable joint, and any `friction_slope`.

    A value in the scene's `joint_losses` always holds. Otherwise the file's holds, unless the drive has the
    hardware that it stands for: a motor's rotor replaces the armature, and a gear's friction replaces the
    damping and the dry friction.

    Args:
        setup: a robot whose drives are resolved.
        with_hardware: False if motors and gears are not simulated, so that they replace nothing.
    """
    given, drives = setup.per_joint(setup.joint_losses), setup.joint_drives() if with_hardware else {}
    laws = {}
    for joint in setup.model.drivable_joints:
        own = {"damping": joint.damping, "friction": joint.friction, "armature": joint.armature}
        if joint.name in drives:
            own |= dict.fromkeys(replaced_by_hardware(drives[joint.name]), 0.0)
        if joint.name in given:
            own |= given[joint.name].model_dump(exclude_none=True)
        laws[joint.name] = own
    return laws


def start_commands(setup: RobotSetup) -> dict[str, dict[str, float]]:
    """Return the `position`, `velocity` and `torque` commands that each drivable joint starts with.

    By default a drive is commanded to its start position, with zero velocity and torque. An actuator in the
    robot's file may start with another command, from a keyframe's `ctrl` or its control range. That does not
    apply if the scene gives the robot a controller, or commands the drive in another quantity.
    """
    positions, drives = setup.start_positions(), setup.joint_drives()
    commands = {}
    for joint in setup.model.drivable_joints:
        own = commands[joint.name] = {"position": positions[joint.name], "velocity": 0.0, "torque": 0.0}
        actuator, drive = joint.actuator, drives.get(joint.name)
        if actuator and drive and drive.commanded_in == actuator.commanded_in and setup.controller is None:
            value = own[actuator.commanded_in]
            low, high = actuator.commands or (value, value)
            own[actuator.commanded_in] = (
                min(max(value, low), high) if actuator.start is None else actuator.start
            )
    return commands
