"""Fills in what a balancing robot needs and a scene may leave out: servos, an IMU, a start pose, a motion."""

import math
import threading
import warnings
from typing import NamedTuple

from tarsus.control.balancing.motions import Motion, no_motion, plan_jump, plan_squat, squat_depth, squat_time
from tarsus.control.balancing.postures import Postures, postures_of
from tarsus.control.legs import Standing, standing
from tarsus.control.requirements import check_world, controller_error, nearest_imu, rounded, with_sensors
from tarsus.errors import TarsusWarning, located
from tarsus.model.base.reuse import BuildCache
from tarsus.model.drives.drive import Drive
from tarsus.model.drives.local_control import Servo
from tarsus.model.parts.controllers import Balancing, Jump, MotionLimit, Squat
from tarsus.model.parts.sensors import Imu
from tarsus.model.robot.loops import loop_joints
from tarsus.model.scene import RobotSetup, Scene

_DEPTH, _HEIGHT = 0.2, 0.1  # the default squat and jump, in heights of the centre of mass
_LONGEST_TICK = 0.04  # in 1 / ω
_REST = 1.0  # the least time [s] that a run goes on after the motion
_NOTABLE_CHANGE = 0.02  # of a start position [rad or m]

_RECENT = BuildCache()  # completing a scene and building its controller need the same postures
_RECENT_LOCK = threading.Lock()


class Plan(NamedTuple):
    postures: Postures
    motion: Motion
    controller: Balancing  # with its defaults and its limit filled in


def complete_balancing(scene: Scene, name: str) -> RobotSetup:
    """The setup of a robot that stands, squats or jumps, with all that the scene leaves out filled in.

    Raises:
        TarsusError: if the robot cannot stand on its feet, or a leg's drive has no servo.
    """
    controller = scene.robots[name].controller
    assert isinstance(controller, Balancing)
    check_world(scene, name)
    setup = _with_servos(scene.robots[name])
    if nearest_imu(setup) is None:
        setup = with_sensors(setup, {"imu": Imu(type="imu", link=setup.model.root.name)}, "_balance")
    pose = standing(scene.replace(robots={name: setup}), name, controller.feet)
    _check_legs(scene, name, setup, pose)
    _warn_of_replaced_start(scene, name, pose)
    setup = pose.starting(setup)
    return setup.replace(controller=plan_of(scene.replace(robots={name: setup}), name).controller)


def balancing_duration(setup: RobotSetup, motion: Squat | Jump, gravity: float) -> float:
    """The time [s] until a robot with a complete setup has stood for a while after its motion."""
    time = motion.time or 0.0
    start, recovery = motion.start, 2 * max(time, _REST)
    if setup.position and len(setup.position) == 3:  # it may first have to land a drop
        upwards = max(setup.velocity[2], 0.0)
        fall = (upwards + math.sqrt(upwards**2 + 2 * gravity * max(setup.position[2], 0.0))) / gravity
        start = max(start, fall + recovery)
    if isinstance(motion, Squat):
        end = start + 2 * time + motion.hold + _REST
    else:
        end = start + time + max(math.sqrt(8 * motion.planned / gravity), _REST) + recovery
    return math.ceil(10 * end) / 10


def plan_of(scene: Scene, name: str) -> Plan:
    """Plan the motion of a robot that has its drives and starts in its standing pose."""
    controller = scene.robots[name].controller
    assert isinstance(controller, Balancing)
    pose = standing(scene, name, controller.feet)
    with _RECENT_LOCK, _RECENT.build():
        postures = postures_of(pose, -scene.gravity[2])
    size, longest = postures.standing.center_height, _LONGEST_TICK / postures.frequency
    if max(1 / controller.rate, scene.step or 0.0) > longest:
        message = f"To balance, this robot needs a tick at least every {longest:.2g} s."
        raise controller_error(scene, name, f"{message} Raise the rate, or shorten the scene's step.", "rate")
    if isinstance(controller, Squat):
        depth = controller.depth or rounded(_DEPTH * size)
        time = squat_time(postures, squat_depth(postures, depth), controller.time)
        motion = plan_squat(postures, depth, time, controller.hold)
        controller = controller.replace(depth=depth, time=time)
    elif isinstance(controller, Jump):
        height = controller.height or rounded(_HEIGHT * size)
        motion = plan_jump(postures, height, controller.time)
        controller = controller.replace(height=height, time=motion.crouch_time)
    else:
        return Plan(postures, no_motion(postures), controller)
    bound = motion.bound
    limit = bound and MotionLimit(reach=round(motion.reach, 4), kind=bound.kind, part=bound.part)
    return Plan(postures, motion, controller.replace(limit=limit))


def _with_servos(setup: RobotSetup) -> RobotSetup:
    """Give a servo to each drive that has no mode, and to each joint that is not meant to be passive.

    A joint without a drive is meant to be passive if the scene removes its drive, if it has a spring, if the
    robot's file gives actuators to other joints, or if it lies in a loop that has a drive.
    """
    robot, drives, listed = setup.model, setup.joint_drives(), setup.per_joint(setup.drives)
    passive = set(listed) | set(setup.per_joint(setup.joint_springs))
    for pair in (*setup.closures.values(), *setup.springs.values()):
        if pair.other and any(joint in drives for joint in loop_joints(robot, pair)):
            passive |= set(loop_joints(robot, pair))
    added = {
        joint: Drive(servo=Servo()) for joint, drive in drives.items() if not (drive.mode or drive.servo)
    }
    if not any(joint.actuator for joint in robot.joints):
        joints = (joint for joint in robot.drivable_joints if not (joint.stiffness or joint.tendon))
        added |= {joint.name: Drive(servo=Servo()) for joint in joints if joint.name not in passive}
    merged = {
        joint: drives[joint].overlaid(drive) if joint in drives else drive for joint, drive in added.items()
    }
    return setup.replace(drives=listed | merged) if merged else setup


def _warn_of_replaced_start(scene: Scene, name: str, pose: Standing) -> None:
    """Warn if the pose differs from the scene's own `joints`, as opposed to those of the robot's file."""
    setup, chosen = scene.robots[name], pose.positions
    in_file = scene.source.underlay.get("robots", {}).get(name, {}).get("joints", {})
    given = {joint: q for joint, q in setup.per_joint(setup.joints).items() if q != in_file.get(joint)}
    changes = {joint: abs(chosen[joint] - given[joint]) for joint in given if joint in chosen}
    if max(changes.values(), default=0.0) > _NOTABLE_CHANGE:
        joint = max(changes, key=changes.__getitem__)
        message = (
            f'The legs start in a standing pose instead, with "{joint}" at {chosen[joint]:.3g} and not at '
            f"{given[joint]:.3g}. A pose is kept only if the knees are bent, no joint is at its limit, the "
            "feet are level, and the centre of mass is near their middle."
        )
        warnings.warn(located(message, scene.source.where("robots", name, "joints")), TarsusWarning, 2)


def _check_legs(scene: Scene, name: str, setup: RobotSetup, pose: Standing) -> None:
    if not pose.can_stand_still:
        raise controller_error(
            scene,
            name,
            "This robot's feet touch the ground along one line, so it cannot stand still: "
            "it has to keep stepping or rolling. "
            "Remove the controller, and teach it that with `tarsus train`.",
        )
    drives, mechanism = setup.joint_drives(), pose.placed.mechanism
    for joint in (mechanism.joints[index].name for leg in pose.legs for index in leg.moving):
        if joint in drives and drives[joint].commanded_in != "position":
            cure = f"Under drives, give it one: {joint}: {{mode: position, servo: {{}}}}."
            raise controller_error(scene, name, f'The leg joint "{joint}" has no position servo. {cure}')
