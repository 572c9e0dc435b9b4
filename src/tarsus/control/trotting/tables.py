"""The constants and the memory of a trotting robot, as the kernels see them.

Vectors are in the root link's axes, or in *level* ones: those without the body's roll and pitch.
"""

from typing import NamedTuple

from tarsus.engine import Row, Table
from tarsus.engine.vectors import Mat3, Vec3

SETTLE_TIME = 0.5  # s, to go from the start pose to the stance, and again to come to rest
DUTY = 0.56  # the share of a period that a foot is on the ground


class Joint(Row):
    offset: Vec3  # in the frame of the joint before it
    parent_from_joint: Mat3
    axis: Vec3
    lower: float
    upper: float
    damping: float
    friction: float
    start: float  # position
    wish: int  # row
    encoder: tuple[int, int]  # columns of position and velocity


class Leg(Row):
    """Front left, front right, hind left or hind right. Its joints are three rows from 3 × its own."""

    tip: Vec3  # the foot's centre, in the last joint's frame
    radius: float  # of the foot
    home: Vec3  # where it stands at rest
    lag: float  # of its phase, in periods

    q: Vec3
    foot: Vec3  # as commanded
    swings: bool
    anchor: Vec3  # where it would be had it stayed on the ground
    catch: Vec3  # the shift of its landing that is to catch the body
    load: float  # from 0 in the air to 1 on the ground


class Trotter(Row):
    tick: float  # its interval
    weight: float
    center: Vec3  # of mass
    frequency: float  # of the inverted pendulum
    length: float  # likewise
    period: float
    step_height: float
    duration: float
    ramp_time: float  # to full speed
    wanted: Vec3  # speeds forward and to the left, and the turn rate
    root_from_imu: Mat3
    imu_columns: tuple[int, int]  # orientation, angular velocity

    lean: Vec3  # the root's rotation away from level
    velocity: Vec3  # of the centre of mass, in level axes
    speeds: Vec3  # of the path, and a little more to catch up with it
    lasting: Vec3  # the mean error of the velocity
    surplus: Vec3  # of the velocity over those, as far as the standing legs give way to it
    behind: Vec3  # the path, by the legs and the gyroscope: forward, to the left and in heading


class Trotting(NamedTuple):
    trotter: Table[Trotter]  # one row
    legs: Table[Leg]
    joints: Table[Joint]
