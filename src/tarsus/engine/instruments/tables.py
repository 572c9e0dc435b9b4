"""The constants and the memory of all sensors that are not ideal."""

from typing import NamedTuple

from tarsus.engine.bundles import bundle
from tarsus.engine.rows import Row, Table
from tarsus.engine.vectors import Mat3, Quat, Vec3
from tarsus.model import Array

ENCODERS, LOAD_CELL, INERTIAL = range(3)
NEVER = 2**62


class Schedule(Row):
    due: int  # the next step at which any instrument samples or reports


class Instrument(Row):
    """One sensor of a scene. Times are counted in steps, with fractions."""

    kind: int
    parts: tuple[int, int]  # its counters, or its six axes
    sources: tuple[int, int, int]  # the columns of the three true vectors that its axes feel
    period: float  # seconds between two samples
    spacing: float  # the same in steps
    oversampling: int  # samples for each one that is reported
    delay: float
    low_pass: tuple[float, float, float, float, float]  # b₀, b₁, b₂, a₁, a₂
    tares: bool  # at the first sample
    column: int  # the first of those that it reports
    width: int
    queue: int  # where its ring of reports starts
    depth: int  # reports in that ring
    taken: int  # samples so far
    up: Vec3  # against gravity, scaled to the turn per sample that a sideways acceleration causes
    orientation: Quat  # its estimate
    turn: Vec3  # the last sample's share of the turn up to the next


class Counter(Row):
    """The encoder of one joint or rotor."""

    sources: tuple[int, int]  # the columns of the true position and velocity
    ratio: float  # its position over the source's
    offset: float
    resolution: float  # 0: none
    gain: float  # what it reports over what it counts
    before: float  # the true position when last looked at
    counted: float  # at the last sample
    memory: tuple[float, float]  # the filter's


class Axis(Row):
    """One of the six signals of an IMU or a force/torque sensor."""

    weights: Mat3  # of the instrument's three sources
    key: int
    noise: float  # the standard deviation of a sample
    walk: float  # that of the bias's change from sample to sample
    limit: float
    resolution: float  # 0: none
    zero: float  # what taring takes off
    bias: float
    before: float  # the weighted sources when last looked at
    memory: tuple[float, float]  # the filter's


@bundle
class Instruments(NamedTuple):
    schedule: Table[Schedule]  # one row
    sensors: Table[Instrument]
    counters: Table[Counter]
    axes: Table[Axis]
    queue: Array  # reports on their way
