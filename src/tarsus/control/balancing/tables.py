"""The constants and the state of the balancing controller, as its kernels see them.

Vectors are in level axes: z is up, and x is the direction in which the feet point. Positions start at the
root link's origin. A displacement of the trunk is a pair of vectors: that of the centre of mass, and the root
link's rotation vector. "Height" is that of the centre of mass above the feet.
"""

from typing import NamedTuple

from tarsus.algebra.vectors import Mat3, Vec3
from tarsus.jit.rows import Constant, Row, Table

# Balancer.phase. MOVING follows the planned knots, through a squat or up to the take-off.
STANDING, MOVING, FLYING, LANDING, FALLEN = range(5)
LEADERS = 6  # the most drives that a passive joint can follow

Pair = tuple[Vec3, Vec3]  # a linear and an angular part


class Body(Row):
    """A rigid body and the joint that carries it. The first row is the root, which has no joint."""

    parent: Constant[int]
    offset: Constant[Vec3]  # the joint's origin in the parent's frame [m]
    parent_from_joint: Constant[Mat3]  # every frame is turned so that its joint's axis is z
    slides: Constant[bool]
    mass: Constant[float]  # [kg]
    center_in_body: Constant[Vec3]  # its centre of mass [m]
    columns: Constant[tuple[int, int]]  # of the joint's measured position and velocity, or −1
    command: Constant[int]  # the row of the joint's command, or −1 if it is passive
    entry: Constant[int]  # the joint's place among the entries of a posture, or −1 outside the legs
    leaders: Constant[tuple[int, int, int, int, int, int]]  # the bodies whose drives move this passive joint
    kp: Constant[float]  # the gains that are sent to a leg's servo
    kd: Constant[float]
    damping: Constant[float]  # the losses of the joint and its drive, as in `Strength`
    friction: Constant[float]
    load_friction: Constant[float]

    q: float
    v: float
    rotation: Mat3
    position: Vec3  # [m]
    spin: Vec3  # [rad/s]
    velocity: Vec3  # of its origin, relative to the root's [m/s]
    force: Vec3  # that its joint passes on to it and all that it carries [N]
    moment: Vec3  # the same, about the root's origin [N m]
    torque: float  # [N m or N]


class Point(Row):
    """A point at which a foot can push on the ground."""

    body: Constant[int]
    in_body: Constant[Vec3]  # the corner of a sole, or the centre of a ball or a wheel [m]
    radius: Constant[float]  # [m]
    share: Constant[float]  # its weight in a mean over the feet
    home: Constant[Vec3]  # where it is from that mean when the robot stands [m]

    position: Vec3  # [m]
    force: Vec3  # [N]


class Posture(Row):
    """The whole body at one height. A slope is a derivative by the height."""

    height: Constant[float]  # [m]
    center: Constant[Vec3]  # the centre of mass, from the mean of the feet [m]
    rotation: Constant[Mat3]  # of the root link
    turn_slope: Constant[Vec3]  # [rad/m]
    momentum: Constant[Vec3]  # the angular momentum for ḣ = 1 [kg m]
    momentum_slope: Constant[Vec3]
    inertia: Constant[tuple[Mat3, Mat3]]  # the angular momentum for each part of the trunk's velocity
    strongest: Constant[float]  # the largest acceleration that the drives can give [m/s²]


class Entry(Row):
    """One joint of the legs in one posture. The torques are those of `postures`."""

    q: Constant[float]
    slope: Constant[float]
    inertial: Constant[float]
    centrifugal: Constant[float]
    spring: Constant[float]
    sag: Constant[float]  # the drive's motion that makes up for the springs' deflection under the weight
    motion: Constant[Pair]  # how the joint moves with the trunk's displacement, while the feet stay
    share: Constant[Pair]  # the servo's part of a wrench that all servos exert on the trunk
    ratios: Constant[tuple[float, float, float, float, float, float]]  # its speed over each leader's


class Knot(Row):
    time: Constant[float]  # since the start of the motion [s]
    reference: Constant[Vec3]  # the height [m] and its first two derivatives


class Balancer(Row):
    tick: Constant[float]  # the time between two ticks [s]
    delay: Constant[float]  # from a command until the encoders show it [s]
    mass: Constant[float]  # [kg]
    gravity: Constant[float]  # [m/s²]
    frequency: Constant[float]  # ω = √(g / standing_height) [rad/s]
    standing_height: Constant[float]  # [m]
    friction: Constant[float]  # the coefficient that the ground forces stay within
    reach: Constant[float]  # from the mean of the feet to the farthest contact point [m]
    offsets_servos: Constant[bool]  # whether the servos' wrench is taken off the feed-forward torques
    stiffness: Constant[Pair]  # the trunk's acceleration per unit of displacement [1/s²]
    damping: Constant[Pair]  # and per unit of velocity [1/s]
    rates: Constant[Vec3]  # of the filters on the velocity, the support and the servos' wrench [1/s]
    forward: Constant[Vec3]  # in the root's axes
    imu_body: Constant[int]
    imu_in_body: Constant[Vec3]  # [m]
    body_from_imu: Constant[Mat3]
    imu_columns: Constant[tuple[int, int, int]]  # of its orientation, angular velocity and acceleration
    start: Constant[float]  # the time at which the motion starts [s]; infinite if there is none
    flight_time: Constant[float]  # as planned [s]; zero if the motion is no jump
    braking: Constant[float]  # the deceleration of the legs after take-off [m/s²]
    landing: Constant[float]  # the least deceleration after touchdown [m/s²]

    has_measured: bool
    center: Vec3  # of mass [m]
    feet: Vec3  # the mean of the contact points [m]
    velocity: Vec3  # of the centre of mass, over the ground [m/s]
    relative_velocity: Vec3  # of the centre of mass, relative to the IMU [m/s]
    support: float  # the ground's force as the accelerometer shows it, as a share of the weight

    phase: int
    clock: float  # the time since the phase began [s]
    unsupported: float  # for how long the ground has not pushed back [s]
    has_moved: bool  # True once the motion has started
    knot: int
    reference: Vec3  # the height [m] and its first two derivatives
    flight_height: float  # the height of the posture that the legs hold in flight [m]
    spring_load: float  # the share of the weight for which the drives make up
    spring_rate: float  # its rate of change [1/s]
    row: int  # the posture below the reference
    blend: float  # from 0 at that posture to 1 at the next
    tilt: Vec3  # the part of the trunk's rotation that the legs undo in flight [rad]
    servo_wrench: Pair  # the low-passed wrench of the servos on the trunk
    multipliers: Pair  # the dual solution for the ground forces, from which the next tick starts


class Tables(NamedTuple):
    balancer: Table[Balancer]  # one row
    bodies: Table[Body]
    points: Table[Point]
    postures: Table[Posture]
    entries: Table[Entry]  # all joints of the first posture, then of the second, and so on
    knots: Table[Knot]
