"""The inputs and outputs of a compiled controller: sensor readings in, joint commands out."""

from collections.abc import Mapping
from dataclasses import dataclass

from tarsus.algebra.vectors import Vec3, matrix_from_quaternion
from tarsus.control.simd import Four, clipped
from tarsus.engine.tables.hooks import POSITION_COMMAND, TORQUE_COMMAND, VELOCITY_COMMAND
from tarsus.jit.decorators import inline
from tarsus.jit.rows import Row
from tarsus.jit.simd import four
from tarsus.model.base.geometry import Array

SLIDING_SPEED = 0.05  # friction compensation ramps up to its full value at this joint speed [rad/s]


class JointCommand(Row):
    """What a controller asks of one joint at a tick."""

    position: float  # [rad or m]
    velocity: float  # [rad/s or m/s]; a smoothed stream takes its velocity from the positions instead
    torque: float  # feed-forward [N m or N], added to the servo's; the voltage of a drive in voltage mode
    kp: float  # the servo's gains [N m/rad] and [N m s/rad], or SCENE_GAIN
    kd: float


def commanded_quantity(mode: str) -> int:
    """Which field of a `JointCommand` a drive in this mode follows. A voltage goes in place of the torque."""
    return {"position": POSITION_COMMAND, "velocity": VELOCITY_COMMAND}.get(mode, TORQUE_COMMAND)


@inline
def set_command(command: JointCommand, quantity: int, value: float) -> None:
    """Write the field that `commanded_quantity` names."""
    if quantity == POSITION_COMMAND:
        command.position = value
    elif quantity == VELOCITY_COMMAND:
        command.velocity = value
    else:
        command.torque = value


@dataclass(frozen=True)
class SignalMap:
    """Where one robot's signals are in the scene's vector of readings and in its table of joint commands."""

    readings: Mapping[str, int]  # the first column of "joints/knee/position", "sensors/imu/orientation", ...
    joints: Mapping[str, int]  # the row of each drivable joint

    def encoder(self, joint: str) -> tuple[int, ...]:
        """The columns of a joint's measured position and velocity, or −1 if it has none."""
        return tuple(self.readings.get(f"joints/{joint}/{part}", -1) for part in ("position", "velocity"))

    def imu(self, name: str) -> tuple[int, ...]:
        """The first columns of an IMU's orientation and of its angular velocity."""
        return tuple(self.readings[f"sensors/{name}/{part}"] for part in ("orientation", "angular_velocity"))


@inline
def vector_at(readings: Array, column: int) -> Vec3:
    return (readings[column], readings[column + 1], readings[column + 2])


@inline
def up_in_sensor(readings: Array, column: int) -> Vec3:
    """The world's vertical in an IMU's axes, from its quaternion. It does not depend on the heading."""
    x, y, z = vector_at(readings, column + 1)
    return matrix_from_quaternion((readings[column], x, y, z))[2]


@inline
def gather(readings: Array, columns: tuple[int, int, int, int]) -> Four:
    """Four readings as one SIMD vector."""
    return four(readings[columns[0]], readings[columns[1]], readings[columns[2]], readings[columns[3]])


@inline
def loss_torque(damping: Four, friction: Four, speed: Four) -> Four:
    """The torque [N m] that compensates for a joint's viscous damping and Coulomb friction."""
    return damping * speed + friction * clipped(speed / SLIDING_SPEED, -1.0, 1.0)
