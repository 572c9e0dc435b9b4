"""A robot as a training sees it: its feet and standing pose, its size, and the gait that suits them.

Robots of different sizes move alike at equal Froude numbers (Alexander and Jayes, 1983). So lengths are
measured in the leg's length L, speeds in √(g L), and times in √(L / g).
"""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from tarsus.control.legs import standing
from tarsus.control.requirements import rounded
from tarsus.model.base.geometry import Array, Pose, as_matrix
from tarsus.model.parts.policies import Policy
from tarsus.model.robot.description import Joint
from tarsus.model.scene import Scene

_PERIOD = 2.5  # of the gait, in units of √(L / g)
_SWING = 0.45  # the share of a cycle that a foot spends in the air
_CLEARANCE, _BIPED_CLEARANCE = 0.2, 0.12  # the height of a step, in units of L
_MIN_COMMAND = 0.03  # in units of √(g L)
_START_LIFT = 0.03  # in units of L; it keeps the feet of a randomised start out of the ground
_CONTINUOUS = 1 / 3  # the assumed ratio of a drive's continuous torque to its peak torque
_SAG = 0.3  # the deflection of the most loaded joint's servo [rad]
_SATURATION = 0.5  # the least error at which a servo may reach its torque limit [rad]
_RELAXATION = 0.025  # kd / kp [s]


class Body:
    """The measures of one robot in its standing pose.

    Positions are relative to the root link, in the axes forward, left and up.

    Args:
        scene: A complete scene.
        name: The robot.

    Attributes:
        size: The leg's length L, from the hip to the sole [m].
        speed: √(g L) [m/s].
        soles: The point on which each foot stands [m], shape (feet, 3).
        axes: Forward, left and up, as rows in the root link's axes.
        trunk: The heaviest link.
        wheels: The radius of each wheel [m], by its joint.
        rolls: Whether it moves forward without stepping. It then steps only to turn or to go sideways.
        steps: False for a biped on wheels, which never steps.
        min_command: The norm of a command below which the robot should stand. It is 0 if it cannot.
        joints: The joints that the policy commands.
        limits: The largest torque of each driven joint [N m or N], which may be infinite.
        motors: The simulated motors, by joint.

    Raises:
        TarsusError: If the robot has no feet or no drives, or is too weak to stand.
    """

    def __init__(self, scene: Scene, name: str) -> None:
        self.name, self.setup, stance = name, scene.robots[name], standing(scene, name)
        model, drives, policy = self.setup.model, self.setup.joint_drives(), self.setup.controller
        self.legs, self.pose, self.height = stance.legs, stance.positions, stance.height
        self.feet, self.radii = [leg.foot for leg in self.legs], [stance.radius(leg) for leg in self.legs]
        self.limits = {joint: strength.torque for joint, strength in stance.strengths.items()}
        self.axes = np.array(stance.placed.rotations[0])
        upright = Pose(rotation=as_matrix(self.axes))
        positions = dict(zip(stance.placed.mechanism.index, stance.placed.q, strict=True))
        self.poses = {link: upright @ pose for link, pose in model.poses_at(positions).items()}
        self.root, self.trunk = model.root.name, max(model.links, key=lambda link: link.inertia.mass).name
        self.center, self.hip_height = self.center_of(model.link), stance.hip_height
        self.soles = np.array([self.poses[foot.link].apply(foot.center) for foot in self.feet])
        self.soles[:, 2] -= self.radii
        hips = np.array([self.poses[leg.joints[0].child].position for leg in self.legs])
        self.size = float(np.linalg.norm(hips - self.soles, axis=1).mean())
        gravity = -scene.gravity[2]
        self.weight, self.speed = model.mass * gravity, math.sqrt(gravity * self.size)
        self.start_lift = _START_LIFT * self.size

        self.wheels = {leg.wheel.name: stance.radius(leg) for leg in self.legs if leg.wheel}
        self.rolls, self.is_biped = len(self.wheels) == len(self.feet), len(self.feet) <= 2
        self.steps = not (self.rolls and self.is_biped)
        self.period = scene.training.period or rounded(_PERIOD * self.size / self.speed)
        self.min_command = rounded(_MIN_COMMAND * self.speed) if stance.can_stand_still else 0.0
        self.clearance = (_BIPED_CLEARANCE if self.is_biped else _CLEARANCE) * self.size

        in_legs = {stance.placed.mechanism.joints[at].name for leg in self.legs for at in leg.moving}
        self.joints = tuple(joint for joint in drives if joint in in_legs or joint in self.wheels)
        if isinstance(policy, Policy):
            self.joints = policy.joints or self.joints
            if clock := next((term for term in policy.observations if term.type == "phase"), None):
                self.period, self.min_command, self.rolls = clock.period, clock.min_command, clock.rolls
        self.motors = {joint: drive.motor for joint, drive in drives.items() if drive.motor}

    def center_of(self, links: Iterable[str]) -> Array:
        """The centre of mass of some links [m]."""
        inertias = {link: self.setup.model.link[link].inertia for link in links}
        centers = [self.poses[link].apply(inertia.center) for link, inertia in inertias.items()]
        return np.array(np.average(centers, axis=0, weights=[one.mass + 1e-12 for one in inertias.values()]))

    @cached_property
    def touching_links(self) -> list[str]:
        """The links that have collision shapes or pads."""
        padded = {pad.link for _, pad in self.setup.link_pads()}
        return [link.name for link in self.setup.model.links if link.collisions or link.name in padded]

    @cached_property
    def phases(self) -> Array:
        """When each foot lifts, in cycles.

        Neighbours around the body alternate, which gives a walk on two feet, a trot on four and a tripod gait
        on six. An odd number of feet lift one after the other.
        """
        x, y, _ = (self.soles - self.soles.mean(axis=0)).T
        ranks, count = np.arctan2(y, x).argsort().argsort(), len(self.feet)
        return np.asarray(ranks / count if count % 2 else ranks % 2 / 2)

    def swing_at(self, time: Array, commands: Array) -> Array:
        """How far each foot should be through its swing, from 0 to 1, shape (feet, n). It is 0 in stance.

        All feet stay down while the command (3, n) is below `min_command`.
        """
        share = min(_SWING, 1 / len(self.feet)) if len(self.feet) % 2 else _SWING
        progress = (time / self.period - self.phases[:, None]) % 1 / share
        moves = np.linalg.norm(commands[self.rolls :], axis=0) >= self.min_command
        return np.asarray(progress * (progress < 1) * (self.steps & moves))

    @cached_property
    def _foot_load(self) -> float:
        """The force on a foot while half of them carry the robot [N]."""
        return self.weight / max(len(self.feet) // 2, 1)

    def _lever(self, joint: Joint) -> Array:
        """The velocity (3,) of the sole below a joint at unit speed. It is zero outside the legs."""
        frame = self.poses[joint.child]
        axis = np.array(frame.rotation) @ joint.axis
        for leg, sole in zip(self.legs, self.soles, strict=True):
            if joint in leg.joints:
                return axis if joint.type == "prismatic" else np.cross(axis, sole - frame.position)
        return np.zeros(3)

    def travel(self, joint: str) -> float:
        """The motion of a joint that counts as one radian [rad or m]."""
        return self.size if self.setup.model.joint[joint].type == "prismatic" else 1.0

    def gains(self, joint: str) -> tuple[float, float]:
        """Gains kp and kd, soft enough for random actions not to throw the robot."""
        if joint in self.wheels:  # a wheel slips once it is off its speed by 0.1 √(g L)
            load = self.weight / len(self.feet)
            return 0.0, rounded(load * self.wheels[joint] ** 2 / (0.1 * self.speed))
        turning = [one for leg in self.legs for one in leg.joints if one.type != "prismatic"]
        lever = max((abs(self._lever(one)[2]) for one in turning), default=0.0)
        travel = self.travel(joint)
        kp = self._foot_load * max(lever / _SAG, self.size / 2) / travel**2
        kp = min(kp, self.limits[joint] / (_SATURATION * travel))
        return rounded(kp), rounded(_RELAXATION * kp)

    @cached_property
    def ratings(self) -> Array:
        """The continuous current [A] of each of `joints`, or without a motor its torque [N m or N].

        Where the scene has no rating, it is estimated from the peak, and from the robot's weight and size.
        """
        ratings, drives = [], self.setup.joint_drives()
        for joint in self.joints:
            drive, usual = drives[joint], self._foot_load * self.size / 2 / self.travel(joint)
            torque = min(_CONTINUOUS * self.limits[joint], usual) or usual
            if motor := self.motors.get(joint):
                per_ampere = (motor.torque_constant or 1.0) * (drive.gear.ratio if drive.gear else 1.0)
                ratings.append(motor.continuous_current or torque / per_ampere)
            else:
                ratings.append(torque)
        return np.array(ratings)

    @cached_property
    def holds_posture(self) -> Array:
        """How much each of `joints` should keep to the pose. One that hardly moves its foot should most."""
        joints = (self.setup.model.joint[name] for name in self.joints)
        moves = [np.linalg.norm(self._lever(j)) * self.travel(j.name) > 0.25 * self.size for j in joints]
        return np.where(moves, 0.05, 0.5) * [name not in self.wheels for name in self.joints]
