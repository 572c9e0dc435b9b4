"""The `training` section of a scene: what `tarsus train` asks of the robot, rewards and randomises."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from tarsus.model.base.section import Section
from tarsus.model.base.units import NOT_NEGATIVE, POSITIVE, AngularSpeed, Number, Speed, Time

T = TypeVar("T")


def _ordered(ends: tuple[Any, Any]) -> tuple[Any, Any]:
    if ends[0] > ends[1]:
        raise ValueError("The first end of this range is above the second. Give [low, high].")
    return ends


_Range = Annotated[tuple[T, T], AfterValidator(_ordered)]
_Weight = Annotated[Number, Field(ge=0, le=1e6)]
_End = Number | tuple[Number, ...]


class CommandRanges(Section):
    """The ranges [low, high] from which the commands are drawn. The defaults follow from the robot's size."""

    forward: _Range[Speed] | None = None
    """Forward speed [m/s]."""
    sideways: _Range[Speed] | None = None
    """Speed to the left [m/s]."""
    turning: _Range[AngularSpeed] | None = None
    """Turn rate to the left [rad/s]."""


class RewardWeights(Section):
    """The reward is the weighted mean of the first four terms, times exp(−the weighted sum of the others).

    All terms are dimensionless, so the same weights serve robots of any size. A weight of 0 removes its term.
    """

    speed: _Weight = 3.0
    """Reward for following the commanded forward and sideways speeds."""
    turning: _Weight = 1.5
    """Reward for following the commanded turn rate."""
    rhythm: _Weight = 1.5
    """Reward for each foot being on the ground or in the air as the gait's clock says."""
    clearance: _Weight = 1.5
    """Reward for lifting a swinging foot."""
    tilt: _Weight = 5.0
    """Cost of the body's tilt."""
    height: _Weight = 10.0
    """Cost of the body's distance from its standing height."""
    sway: _Weight = 0.5
    """Cost of the body's vertical speed, and of its rates of roll and pitch."""
    posture: _Weight = 1.0
    """Cost of the feet's sideways distance and the joints' distance from the standing pose."""
    slip: _Weight = 2.0
    """Cost of the speed of a foot that is on the ground."""
    collision: _Weight = 0.5
    """Cost of each link, other than a foot, that touches something."""
    limits: _Weight = 5.0
    """Cost of a joint being near an end of its range."""
    smoothness: _Weight = 0.05
    """Cost of the change of the actions from one tick to the next."""
    heat: _Weight = 0.2
    """Cost of the windings' heat, relative to their continuous ratings."""
    energy: _Weight = 0.3
    """Cost of the power that the drives draw."""

    @model_validator(mode="after")
    def _rewards_something(self) -> Self:
        if not (self.speed or self.turning):
            raise ValueError("Nothing rewards following the command. Give speed or turning a weight.")
        return self


class Variation(Section):
    """How one value of the scene is drawn for each episode. Give one of `range`, `scale` and `offset`."""

    range: tuple[_End, _End] | None = None
    """The value is drawn uniformly from [low, high], in SI units."""
    scale: tuple[_End, _End] | None = None
    """The scene's own value is multiplied by a factor from [low, high]."""
    offset: tuple[_End, _End] | None = None
    """An amount from [low, high] is added to the scene's own value, in SI units."""
    each: bool = False
    """Whether each joint, link or friction pair that the path's glob selects gets a draw of its own."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if sum(ends is not None for ends in (self.range, self.scale, self.offset)) != 1:
            raise ValueError("Give one of range, scale and offset, as in {scale: [0.8, 1.2]}.")
        return self


_Drawn = Annotated[
    Annotated[Variation, Tag("variation")] | Annotated[float, Field(ge=0), Tag("factor")],
    Discriminator(lambda value: "factor" if isinstance(value, int | float) else "variation"),
]


class Training(Section):
    """The settings of `tarsus train`. They have no effect on a run."""

    robot: str | None = None
    """Robot that learns, if the scene has several."""
    commands: CommandRanges = CommandRanges()
    """Ranges of the commands that the policy learns to follow."""
    rewards: RewardWeights = RewardWeights()
    """Weights of the reward's terms."""
    randomize: dict[str, _Drawn] | None = None
    """Values that are drawn anew for each episode, by their dotted paths. The entry `intervals` takes a
    factor on the intervals of the scene's fitted values. They replace the default, which varies the friction,
    the heaviest link's mass and centre, the servos' gains, and any fitted values.
    """
    push: Annotated[Speed, NOT_NEGATIVE] | None = None
    """Largest change of the robot's speed by a random horizontal push [m/s]. Default: from its size."""
    period: Annotated[Time, POSITIVE] | None = None
    """Duration of one cycle of the gait [s]. Default: from the robot's size."""
    soften: bool = True
    """Whether the legs' servo gains are lowered to values that suit learning, if they are higher.
    The gains of a robot whose controller is a policy are always kept.
    """
    symmetric: bool = True
    """Whether a robot whose two sides are mirror images gets a network with the same symmetry."""
    step: Annotated[Time, POSITIVE] | None = None
    """Time step during training [s]. Default: a quarter of the policy's tick, or what the beams need.
    If the drives have sampled loops, it is the scene's step.
    """
    copies: Annotated[int, Field(ge=4, le=65_536)] | None = None
    """Number of robots that are simulated side by side. Default: 256, or 64 for each core if that is more."""
    layers: Annotated[tuple[Annotated[int, Field(ge=2, le=2048)], ...], Field(min_length=1, max_length=8)] = (
        128,
        64,
    )
    """Widths of the hidden layers of the policy's network, and of the critic's."""
