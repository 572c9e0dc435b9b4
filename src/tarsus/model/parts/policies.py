"""A learnt policy as a controller: its network, what it observes, and what its actions command."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, InstanceOf, Tag, WithJsonSchema, model_validator

from tarsus.model.base.section import Section
from tarsus.model.base.units import NOT_NEGATIVE, POSITIVE, Frequency, JointSpeed, Length, Number, Time, to_si

MAX_OBSERVATIONS = 100_000


@dataclass(frozen=True)
class NetworkFile:
    """An ONNX file. Two are equal if their hashes are."""

    path: str = field(compare=False)
    sha256: str  # of the file, followed by the files of weights that it names
    # The model with all its weights inside. A recording leaves it out, so it is None in a recording's scene.
    contents: bytes | None = field(default=None, compare=False, repr=False)
    metadata: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)


AGENT = NetworkFile(
    "", ""
)  # stands for the agent of a Gymnasium environment, which acts in a network's place


def _numbers(value: Any, convert: Callable[[Any], float] = lambda item: to_si(item, "")) -> Any:
    """Convert a number or a list of them. Pydantic's own error would name only the union's first branch."""
    return tuple(map(convert, value)) if isinstance(value, list | tuple) else convert(value)


def _joint_values(units: tuple[str, ...], value: Any) -> Any:
    def convert(item: Any) -> float:
        return to_si(item, *units)

    if isinstance(value, Mapping):
        return {str(pattern): convert(item) for pattern, item in value.items()}
    return _numbers(value, convert)


def _bounds(value: Any) -> Any:
    numbers = _numbers(value)
    bounds = numbers if isinstance(numbers, tuple) else (-numbers, numbers)
    if len(bounds) != 2 or bounds[0] >= bounds[1]:
        raise ValueError("Give one positive number, or the lower and the upper bound, as in [-1, 1].")
    return bounds


_SCALAR = {"type": ["number", "string"]}
_LIST = {"type": "array", "items": _SCALAR}
_ONE_OR_MORE = WithJsonSchema({"anyOf": [_SCALAR, _LIST]})
_FOR_JOINTS = WithJsonSchema({"anyOf": [_SCALAR, _LIST, {"type": "object", "additionalProperties": _SCALAR}]})

# One value for all joints, a list in the policy's order of joints, or a mapping from globs of joints.
JointValues = float | tuple[float, ...] | dict[str, float]
_Numbers = Annotated[float | tuple[float, ...], BeforeValidator(_numbers), _ONE_OR_MORE]
_Bounds = Annotated[tuple[float, float], BeforeValidator(_bounds), _ONE_OR_MORE]
_History = Annotated[int, Field(ge=1, le=1000, strict=True)]
_Names = Annotated[tuple[str, ...], Field(min_length=1)]


class _Term(Section):
    """The keys that all observation terms share. A value is clipped first, and then scaled."""

    scale: _Numbers = 1.0
    """Factor on the term's values: one number, or one for each value."""
    clip: _Bounds | None = None
    """Bounds on the values before they are scaled: [low, high], or one number for ±. Default: none."""
    history: _History = 1
    """Number of ticks whose values this term holds, one after the other."""


class ImuTerm(_Term):
    """Three values in the axes of an IMU."""

    type: Literal["angular_velocity", "gravity", "linear_velocity"]
    """`angular_velocity`: the gyroscope's reading [rad/s]. `gravity`: the unit vector down, from the IMU's
    orientation. `linear_velocity`: the true velocity of the IMU's origin [m/s].
    """
    sensor: str | None = None
    """Name of the IMU. Default: the one nearest to the root link, or else an ideal one on that link."""


class JointTerm(_Term):
    """One measured value for each joint."""

    type: Literal["joint_position", "joint_velocity"]
    """`joint_position`: the position less the pose [rad or m]. `joint_velocity`: [rad/s or m/s]."""
    joints: _Names | None = None
    """Names of the joints, in order. Default: the policy's joints."""


class PolicyTerm(_Term):
    """Values that the policy is given or has produced."""

    type: Literal["command", "last_action"]
    """`command`: the policy's command at this time. `last_action`: its previous action, at first zero."""


class PhaseTerm(_Term):
    """A clock for the gait: sin 2π(t / period + shift), for each shift."""

    type: Literal["phase"]
    """Kind of term."""
    period: Annotated[Time, POSITIVE]
    """Duration of one cycle [s]."""
    shifts: Annotated[tuple[Number, ...], Field(min_length=1)] = (0.0, 0.25)
    """Phase shifts, in cycles. The default gives the sine and the cosine."""
    min_command: Annotated[Number, NOT_NEGATIVE] = 0.0
    """The values are zero while the norm of the command is below this, which tells the robot to stand."""
    rolls: bool = False
    """Whether that norm leaves out the forward command, which a robot on wheels follows without stepping."""


class HeightsTerm(_Term):
    """The true height of a link above the terrain, at each point of a level grid that turns with the link."""

    type: Literal["heights"]
    """Kind of term."""
    link: str | None = None
    """Link on which the grid is centred. Default: the root link."""
    size: tuple[Annotated[Length, NOT_NEGATIVE], Annotated[Length, NOT_NEGATIVE]] = (1.6, 1.0)
    """Length and width of the grid [m]."""
    spacing: Annotated[Length, Field(ge=1e-6)] = 0.1
    """Distance between neighbouring points [m]."""
    fastest: Literal["x", "y"] = "x"
    """The coordinate that changes from one value to the next. Both start at their negative ends."""
    offset: Length = 0.0
    """Subtracted from every height [m]."""
    far: Annotated[Length, POSITIVE] = 5.0
    """The greatest height, which is also reported where there is no surface [m]."""

    @property
    def counts(self) -> tuple[int, int]:
        """The number of points along x and along y."""
        along, across = (int(min(length / self.spacing, MAX_OBSERVATIONS) + 1.5) for length in self.size)
        return along, across


class ReadingTerm(_Term):
    """Any readings that a controller is given, except images."""

    type: Literal["reading"]
    """Kind of term."""
    name: str
    """Name or glob of readings, such as `sensors/imu/acceleration`."""


class ConstantTerm(_Term):
    """Values that never change."""

    type: Literal["constant"]
    """Kind of term."""
    value: Annotated[tuple[Number, ...], Field(min_length=1)]
    """The values."""


Term = Annotated[
    ImuTerm | JointTerm | PolicyTerm | PhaseTerm | HeightsTerm | ReadingTerm | ConstantTerm,
    Field(discriminator="type"),
]


class Action(Section):
    """How actions become commands. A position target is pose + scale × action; others are scale × action."""

    scale: Annotated[
        JointValues, BeforeValidator(partial(_joint_values, ("rad", "m", "rad/s", "N m"))), _FOR_JOINTS
    ] = 1.0
    """Command for an action of 1, in SI units: one number, a list in the order of `joints`, or by joint."""
    pose: (
        Annotated[JointValues, BeforeValidator(partial(_joint_values, ("rad", "m"))), _FOR_JOINTS] | None
    ) = None
    """Position targets for an action of 0 [rad or m]: one number, a list in the order of `joints`, or by
    joint. Default: the start positions.
    """
    clip: _Bounds | None = None
    """Bounds on the network's outputs: [low, high], or one number for ±. Default: none."""


_Command = Annotated[tuple[JointSpeed, ...], Field(min_length=1)]


class TimedCommand(Section):
    """One row of a table of commands. It holds until the next row."""

    time: Annotated[Time, NOT_NEGATIVE]
    """Time from which the row holds [s]."""
    value: _Command
    """The command."""


def _kind_of_command(value: Any) -> str:
    is_table = isinstance(value, list | tuple) and any(
        isinstance(row, dict | list | Section) for row in value
    )
    return "table" if is_table else "constant"


def _as_list(value: Any) -> Any:
    if isinstance(value, Mapping | str):
        raise ValueError("Give a list, such as [0.5, 0, 0], or rows such as {time: 2, value: [0.5, 0, 0]}.")
    return value


class Policy(Section):
    """A neural network that maps observations to joint commands."""

    type: Literal["policy"]
    """Kind of controller."""
    file: Annotated[InstanceOf[NetworkFile], WithJsonSchema({"type": "string"})] | None = None
    """Path of an ONNX file. A scene that is only for Gymnasium environments needs none."""
    rate: Annotated[Frequency, POSITIVE] = 50.0
    """Rate at which the network runs [Hz]."""
    joints: _Names | None = None
    """Names of the joints that the actions command, in the network's order.
    Default: the driven joints, in the model's order.
    """
    command: Annotated[
        Annotated[_Command, Tag("constant")] | Annotated[tuple[TimedCommand, ...], Tag("table")],
        Discriminator(_kind_of_command),
        BeforeValidator(_as_list),
    ] = (0.0, 0.0, 0.0)
    """What the policy is asked to do, usually the speeds forward [m/s], to the left [m/s] and turning left
    [rad/s]. It may be a table, whose rows each have a `time` and a `value`. Before the first row it is zero.
    """
    action: Action = Action()
    """How actions become commands."""
    observations: Annotated[tuple[Term, ...], Field(min_length=1)]
    """The terms of the network's first input, which are joined in this order."""
    history: _History = 1
    """Number of ticks whose whole observations the input holds, one after the other."""
    history_order: Literal["oldest_first", "newest_first"] = "oldest_first"
    """Order of the ticks in every history."""
    history_start: Literal["first", "zeros"] = "first"
    """What stands for the ticks before the start: the first tick's values, or zeros."""

    @model_validator(mode="after")
    def _has_an_ordered_table(self) -> Self:
        for earlier, later in pairwise(self.command_rows):
            row = f"The command's row at {later.time:g} s"
            if later.time <= earlier.time:
                raise ValueError(f"{row} follows one at {earlier.time:g} s. Put the rows in order of time.")
            if len(later.value) != len(earlier.value):
                counts = f"{len(later.value)} values, and the one before has {len(earlier.value)}"
                raise ValueError(f"{row} has {counts}. Give the same number in every row.")
        return self

    @property
    def command_rows(self) -> tuple[TimedCommand, ...]:
        """The command as a table. A constant command is one row at time 0."""
        rows = tuple(row for row in self.command if isinstance(row, TimedCommand))
        return rows or (TimedCommand.model_construct(time=0.0, value=self.command),)

    def command_at(self, time: float) -> tuple[float, ...]:
        """Return the command that holds at a time [s]."""
        rows = self.command_rows
        return next((row.value for row in reversed(rows) if row.time <= time), (0.0,) * len(rows[0].value))
