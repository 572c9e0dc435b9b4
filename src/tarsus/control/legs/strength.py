"""The limits and the losses of a robot's drives, as seen at their joints.

To give a joint the torque τ at the speed ω, a drive must produce

    τ + (friction + load |τ|) sign ω + damping ω,

and that must stay under each of its limits. Behind a linkage, these figures hold in the middle of the joint's
range, and `leverage` scales them to other positions.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tarsus.model.base.geometry import Array
from tarsus.model.drives.drive import Drive, Gear, GearFriction, Motor, torque_limit
from tarsus.model.drives.linkages import Linear
from tarsus.model.resolve.datasheets.actuators import motor_curve
from tarsus.model.resolve.drives import resolve_drives
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.resolve.linkage_geometry import Transmission, transmissions
from tarsus.model.robot.description import Joint
from tarsus.model.scene import Scene


@dataclass(frozen=True, eq=False)
class Strength:
    """One drive at its joint. For a prismatic joint, read N for N m, and m for rad."""

    peak: float = math.inf  # the limit of the torque or the current, before friction [N m]
    speed: float = math.inf  # the speed rating [rad/s]
    stall: float = math.inf  # the torque that the voltage allows at rest [N m]
    slope: float = 0.0  # by how much the back-EMF lowers that torque [N m s/rad]
    curve: Array | None = None  # (n, 2): the speeds and torques of a datasheet's curve, before friction
    friction: float = 0.0  # [N m]
    load: float = 0.0  # friction per unit of torque
    damping: float = 0.0  # [N m s/rad]
    inertia: float = 0.0  # the armature and the reflected inertia of the rotor and the gear [kg m²]
    compliance: float = 0.0  # of an elastic gear that no control loop makes up for [rad/(N m)]
    linkage: Transmission | None = None  # a screw or a crank

    def leverage(self, positions: Mapping[str, float]) -> float:
        """The linkage's ratio at these joint positions, as a multiple of that in the middle of its range."""
        if (linkage := self.linkage) is None:
            return 1.0
        now = positions[linkage.joint.name], positions[linkage.partner.name] if linkage.partner else 0.0
        own, middle = linkage.gradient(*np.column_stack([now, linkage.middle]))[0]
        return float(abs(own / middle))

    def available(self, speed: Array) -> Array:
        """The torque [N m] that the drive can produce at these speeds [rad/s], before friction."""
        limit = np.minimum(self.peak, self.stall - self.slope * np.abs(speed))
        if self.curve is not None:
            limit = np.minimum(limit, np.interp(np.abs(speed), self.curve[:, 0], self.curve[:, 1], right=0.0))
        return np.asarray(np.maximum(limit, 0.0))

    @property
    def torque(self) -> float:
        """The largest torque [N m] with which the joint can start to move a load. It may be infinite."""
        return max(float(self.available(np.zeros(()))) - self.friction, 0.0) / (1 + self.load)


def strengths(scene: Scene, name: str) -> dict[str, Strength]:
    """The `Strength` of each driven joint of a robot. The scene need not be complete."""
    drives = resolve_drives(scene, name)
    setup = scene.robots[name]
    setup = setup.replace(drives=setup.per_joint(setup.drives) | drives)
    laws, linkages = passive_laws(setup), transmissions(scene.replace(robots={name: setup}), name)
    supply = setup.battery.open_circuit_voltage(setup.battery.start) if setup.battery else math.inf
    return {
        joint: _strength(setup.model.joint[joint], drive, laws[joint], linkages.get(joint), supply)
        for joint, drive in drives.items()
    }


def _strength(
    joint: Joint, drive: Drive, law: dict[str, float], linkage: Transmission | None, supply: float
) -> Strength:
    """Where linkages pair two joints, both drives move each joint. They act as `count` equal drives."""
    leverage = count = 1.0
    if linkage:
        leverage = abs(float(linkage.gradient(*np.array(linkage.middle))[0])) or linkage.scale
        count = (linkage.scale / leverage) ** 2
    motor, gear = drive.motor or Motor(), drive.gear or Gear()
    losses, ratio = gear.friction or GearFriction(), leverage * gear.ratio
    k = ratio * (motor.torque_constant or 0.0)
    peaks = [count * leverage * (gear.peak_torque or math.inf) * (1 + losses.load)]
    speeds = [(motor.max_speed or math.inf) / ratio, (gear.max_input_speed or math.inf) / ratio]
    stall, slope = math.inf, 0.0
    if motor.resistance:
        stall = count * k * min(motor.max_voltage or math.inf, supply) / motor.resistance
        slope = count * k * k / motor.resistance
        peaks.append(
            count * k * motor.effective_current(motor.max_current) if motor.max_current else math.inf
        )
        peaks.append((drive.servo and drive.servo.max_torque) or math.inf)
    else:
        peaks.append(torque_limit(joint, drive))
        speeds.append(math.inf if drive.actuator else joint.max_velocity)
    is_closed = drive.torque_loop is not None or (drive.servo is not None and drive.servo.feedback == "joint")
    curve = motor_curve(drive) if drive.actuator else None
    return Strength(
        peak=min(peaks),
        speed=min(speeds),
        stall=stall,
        slope=slope,
        curve=None if curve is None else curve * (1 / leverage, count * leverage),
        friction=law["friction"] + count * (leverage * losses.coulomb + k * motor.no_load_current),
        load=losses.load,
        damping=law["damping"] + count * (leverage**2 * losses.viscous + ratio**2 * motor.viscous),
        inertia=law["armature"] + count * ratio**2 * (motor.inertia + gear.inertia),
        compliance=1 / (count * leverage**2 * gear.stiffness.k[0])
        if gear.stiffness and gear.stiffness.k and not is_closed
        else 0.0,
        linkage=None if linkage is None or isinstance(linkage.linkage, Linear) else linkage,
    )
