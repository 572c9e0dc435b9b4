"""The built-in controllers that a scene can select.

A Python controller is passed to the simulator instead.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, InstanceOf, WithJsonSchema

from tarsus.model.base.geometry import Array
from tarsus.model.base.section import Section
from tarsus.model.base.units import (
    NOT_NEGATIVE,
    POSITIVE,
    Angle,
    AngularSpeed,
    Frequency,
    Length,
    Number,
    Speed,
    Time,
)
from tarsus.model.parts.policies import Policy

MAX_FOOTHOLDS = 2000


class Foothold(Section):
    """The pose at which one footstep lands."""

    position: tuple[Length, Length, Length] | tuple[Length, Length]
    """Centre of the sole in the world frame [m]. Without z, it lies on the terrain."""
    yaw: Angle | None = None
    """Heading of the foot in the world frame [rad]. Default: the previous heading."""
    pitch: Annotated[Angle, Field(ge=-1, le=1)] | None = None
    """Pitch of the foot [rad]. A negative value lifts the toes. Default: the terrain's."""
    roll: Annotated[Angle, Field(ge=-1, le=1)] | None = None
    """Roll of the foot [rad]. Default: the terrain's."""
    step_time: Annotated[Time, POSITIVE] | None = None
    """Duration of the step to this foothold [s]. Default: the walk's, or longer for a high or long step."""


class Walk(Section):
    """A walking controller for a humanoid with six joints in each leg. Defaults are chosen from its model."""

    type: Literal["walk"]
    """Kind of controller."""
    steps: Annotated[int, Field(ge=0, le=100_000, strict=True)] = 10
    """Number of footsteps. The last one sets the feet side by side."""
    step_length: Length | None = None
    """Forward advance per step [m]. A negative value walks backwards. Default: chosen from the legs."""
    step_sideways: Length = 0.0
    """Mean advance to the left per step [m]."""
    step_turn: Angle = 0.0
    """Mean turn to the left per step [rad]."""
    step_time: Annotated[Time, POSITIVE] | None = None
    """Duration of one step [s]. Default: chosen from the robot's size."""
    step_height: Annotated[Length, POSITIVE] | None = None
    """Ground clearance of a swinging foot [m]. Default: chosen from the robot's size."""
    double_support: Annotated[Number, Field(gt=0, lt=1)] = 0.25
    """Fraction of a step with both feet on the ground."""
    crouch: Annotated[Length, POSITIVE] | None = None
    """Drop of the hips from their height on straight legs [m]. Default: chosen to suit the steps."""
    swing_arms: bool = True
    """Whether the arms swing against the legs."""
    feet: tuple[str, str] | None = None
    """Links of the left and the right foot. Default: found from the robot's shape."""
    stabilize: bool = True
    """Whether sensor feedback corrects the planned motion."""
    footholds: Annotated[tuple[Foothold, ...], Field(min_length=1, max_length=MAX_FOOTHOLDS)] | None = None
    """One foothold for each step, in place of `steps`. The feet alternate.
    Default: planned from the terrain.
    """
    unseen: tuple[str, ...] = ()
    """Names or globs of the terrain parts that the planner ignores, to test unexpected obstacles."""
    recover: bool | None = None
    """Whether the robot moves, hurries and adds steps to recover its balance.
    Default: true, unless it has footholds.
    """
    rate: Annotated[Frequency, POSITIVE] = 1000.0
    """Control rate [Hz]."""


class Trot(Section):
    """A trotting controller for a quadruped with three joints in each leg.

    Defaults are chosen from its model.
    """

    type: Literal["trot"]
    """Kind of controller."""
    speed: Speed | None = None
    """Forward speed [m/s]. A negative value trots backwards. Default: chosen from the robot's size."""
    sideways_speed: Speed = 0.0
    """Speed to the left [m/s]."""
    turn_rate: AngularSpeed = 0.0
    """Yaw rate, positive to the left [rad/s]."""
    period: Annotated[Time, POSITIVE] | None = None
    """Duration of one gait cycle, in which each foot steps once [s].
    Default: chosen from the robot's size.
    """
    step_height: Annotated[Length, POSITIVE] | None = None
    """Ground clearance of a swinging foot [m]. Default: chosen from the robot's size."""
    height: Annotated[Length, POSITIVE] | None = None
    """Height of the root link above the ground [m]. Default: from the start positions, or with bent knees."""
    duration: Annotated[Time, NOT_NEGATIVE] | None = None
    """Time from the first step until the robot stands again [s]. Default: to the end of the run."""
    feet: tuple[str, str, str, str] | None = None
    """Four links, one below each knee, in any order. Default: found from the robot's shape."""
    rate: Annotated[Frequency, POSITIVE] = 1000.0
    """Control rate [Hz]."""


LimitKind = Literal["torque", "speed", "torque-speed curve", "range", "ground clearance", "spring deflection"]


class MotionLimit(Section):
    """Why a squat or a jump is planned smaller than was asked."""

    reach: Annotated[Length, NOT_NEGATIVE]
    """Depth or height that is planned [m]."""
    kind: LimitKind
    """Kind of limit."""
    part: str
    """Joint that meets the limit, or the link that would touch the ground."""


class _OnItsFeet(Section):
    """The keys that standing, squatting and jumping share."""

    feet: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """One link of each foot, in any order. Default: found from the robot's shape."""
    rate: Annotated[Frequency, POSITIVE] = 1000.0
    """Control rate [Hz]."""


class Stand(_OnItsFeet):
    """Balances any legged robot on its feet, and lands it after a drop."""

    type: Literal["stand"]
    """Kind of controller."""


class _Moving(_OnItsFeet):
    """The keys that squatting and jumping share."""

    start: Annotated[Time, NOT_NEGATIVE] = 0.5
    """Time at which the robot starts to sink [s]. After a drop, it waits until it stands."""
    time: Annotated[Time, Field(gt=0, le=1000)] | None = None
    """Time that it takes to sink [s]. It is lengthened if the drives need that.
    Default: chosen from the robot's size.
    """
    limit: MotionLimit | None = None
    """A result, which the planner overwrites: the limit that keeps the motion smaller than was asked."""


class Squat(_Moving):
    """Lowers the centre of mass of any legged robot, and raises it again."""

    type: Literal["squat"]
    """Kind of controller."""
    depth: Annotated[Length, POSITIVE] | None = None
    """How far the centre of mass sinks from the standing pose [m]. Default: a fifth of its height."""
    hold: Annotated[Time, Field(ge=0, le=1e6)] = 0.5
    """Time at the bottom [s]."""

    @property
    def planned(self) -> float:
        """The depth [m] that is planned, in a complete scene."""
        return self.limit.reach if self.limit else self.depth or 0.0


class Jump(_Moving):
    """Makes any legged robot crouch, jump straight up, land and stand again."""

    type: Literal["jump"]
    """Kind of controller."""
    height: Annotated[Length, POSITIVE] | None = None
    """Rise of the centre of mass in flight, from take-off to apex [m].
    Default: a tenth of its standing height.
    """

    @property
    def planned(self) -> float:
        """The height [m] that is planned, in a complete scene."""
        return self.limit.reach if self.limit else self.height or 0.0


@dataclass(frozen=True, eq=False)
class JointTable:
    """A joint trajectory, as read from a file."""

    path: str
    joints: tuple[str, ...]
    time: Array  # (rows,) [s], increasing
    positions: Array  # (rows, joints) [rad or m]


class Trajectory(Section):
    """Plays joint targets from a table.

    The first row holds before the table starts, and the last after it.
    """

    type: Literal["trajectory"]
    """Kind of controller."""
    file: Annotated[InstanceOf[JointTable], WithJsonSchema({"type": "string"})]
    """Path of a CSV file with a `time` column [s] and a column of positions [rad or m] for each joint."""
    interpolation: Literal["cubic", "linear"] = "cubic"
    """How the targets are interpolated between rows."""
    loop: bool = False
    """Whether the table starts again after its last row."""


Balancing = Stand | Squat | Jump
Gait = Walk | Trot | Balancing  # the compiled controllers that are built from the robot's model
Controller = Annotated[Walk | Trot | Stand | Squat | Jump | Trajectory | Policy, Field(discriminator="type")]
