"""Chooses how the robot of a new scene moves: it walks, trots or stands, or else it holds a pose."""

from typing import Any, NamedTuple

from tarsus.control.completion import complete
from tarsus.control.legs import standing
from tarsus.control.walking.setup.completion import suggest_pads
from tarsus.errors import TarsusError
from tarsus.model.drives.drive import Drive
from tarsus.model.drives.local_control import Servo
from tarsus.model.parts.controllers import Stand, Trot, Walk
from tarsus.model.scene import RobotSetup, Scene


class Equipped(NamedTuple):
    setup: RobotSetup  # complete, with its servos, its controller and what that needs
    no_gait: str | None = None  # why it neither walks nor trots
    can_train: bool = True  # whether it has legs on which it can learn to walk


def equipped(scene: Scene) -> Equipped:
    """Give the scene's first robot servos, and the first of the built-in controllers that fits it."""
    name, given = next(iter(scene.robots.items()))
    robot = given.model
    drivable = robot.drivable_joints
    driven = [joint for joint in drivable if joint.actuator] or [
        joint for joint in drivable if not joint.tendon
    ]
    setup = RobotSetup(
        model=robot,
        base=given.base,
        joints=given.joints,
        closures=given.closures,
        springs=given.springs,
        drives={joint.name: Drive(servo=Servo()) for joint in driven},
    )

    def completed(**keys: Any) -> RobotSetup:
        return complete(scene.replace(robots={name: setup.replace(**keys)})).robots[name]

    if not setup.floats:
        return Equipped(completed(), "The robot's base is fixed.", can_train=False)
    try:
        return Equipped(completed(pads=suggest_pads(robot), controller=Walk(type="walk", steps=20)))
    except TarsusError as error:
        no_walk = f"It cannot walk: {error.message}"
    try:
        return Equipped(completed(controller=Trot(type="trot")))
    except TarsusError as error:
        no_trot = f"It cannot trot: {error.message}"
    try:
        pose = standing(scene.replace(robots={name: setup}), name)
    except TarsusError as error:
        return Equipped(completed(), f"{no_walk} It cannot stand: {error.message}", can_train=False)
    count, joints = len(pose.legs), max(len(leg.joints) for leg in pose.legs)
    misfit = (
        "Tarsus has gaits for two legs with six joints each, and for four legs with three. "
        f"This robot has {count} {'leg' if count == 1 else 'legs'} with {joints}."
    )
    no_gait = {(2, 6): no_walk, (4, 3): no_trot}.get((count, joints), misfit)
    bent = {joint: round(position, 6) for joint, position in pose.positions.items()}
    if not pose.can_stand_still:
        reason = "Its feet lie on one line, so it falls unless it keeps stepping or rolling."
        return Equipped(completed(joints=bent), f"{no_gait} {reason}")
    try:
        return Equipped(completed(controller=Stand(type="stand")), no_gait)
    except TarsusError as error:
        return Equipped(completed(joints=bent), f"{no_gait} It cannot balance: {error.message}")
