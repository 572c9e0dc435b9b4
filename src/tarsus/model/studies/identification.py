"""A study that fits scene values to measured logs. Fields are the keys of its file."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from tarsus.model.base.section import Section
from tarsus.model.base.units import POSITIVE, Frequency, Number, Seed, Time
from tarsus.model.studies.amounts import TypedAmount
from tarsus.model.studies.goals import MAX_EVALUATIONS
from tarsus.model.studies.study import Measure, Parameter, Study


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[1] <= span[0]:
        raise ValueError("This span does not end after its start. Give [start, end].")
    return span


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class LogEntry(Section):
    """One measured log, or several that share their settings."""

    file: str
    """Path or glob, relative to the study's folder."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Changes to the scene for these logs only, such as a gain or a load, by dotted path."""
    group: str | None = None
    """Name of a group of logs, such as one day's, that has parameters of its own."""
    split: str | None = None
    """Column that distinguishes the runs within one file. Default: each file is one run."""
    spans: tuple[Annotated[tuple[Time, Time], AfterValidator(_in_order)], ...] = ()
    """Intervals [start, end] on the log's clock [s], each of which is a run. Default: the whole log."""
    on_ground: bool = False
    """True if each run starts with the robot touching the ground, whose height is not known.
    The ground is then put under the robot's lowest point in the run's first row.
    """
    ignore: Names = ()
    """Globs of the channels that these logs measure, but that are neither fitted nor used for the start."""
    commanded: bool = True
    """False if the log has no commands, so that the drives just hold the scene's pose."""
    held_out: bool = False
    """True if the log is only used to validate the fit."""


def _as_entry(value: Any) -> Any:
    return {"file": value} if isinstance(value, str) else value


class Identify(Section):
    """The settings of a system identification."""

    logs: Annotated[
        tuple[Annotated[LogEntry, BeforeValidator(_as_entry)], ...],
        BeforeValidator(_as_list),
        Field(min_length=1),
    ]
    """Measured logs, each as a path or glob, or as an entry with settings."""
    columns: dict[str, Any] | str | None = None
    """What each column measures or commands, where its title does not say so.
    It may be the path of a file with that mapping.
    """
    channels: Names = ("*",)
    """Globs of the measured channels to fit. The other channels still give the start state."""
    noise: dict[str, TypedAmount] = Field(default_factory=dict)
    """Standard deviation of the measurement noise, by glob of channels.
    Default: estimated from the residuals.
    """
    offsets: dict[str, TypedAmount] = Field(default_factory=dict)
    """Columns whose zero offset is fitted too, each with the largest offset allowed."""
    zeros: dict[str, TypedAmount] = Field(default_factory=dict)
    """Globs of the joints whose encoder's zero is fitted, each with the largest error allowed.
    The servo uses the same encoder, so the zero shifts the logged target as well as the logged position.
    """
    delays: dict[str, TypedAmount] = Field(default_factory=dict)
    """Globs of the measured channels that lag or lead the log's clock, each with the largest delay allowed.
    One delay is fitted for each glob.
    """
    encoders: Literal["joint", "motor"] = "joint"
    """Where the logged joint positions were measured. On the motor, they include an elastic gear's twist."""
    inertias: Names = ()
    """Globs of the links whose ten inertial parameters are fitted. They are kept physically consistent."""
    interpolation: Literal["hold", "linear"] = "hold"
    """How the commands are interpolated between the rows of a log."""
    start: Literal["log", "scene"] = "log"
    """Whether the start state of a run comes from the log or from the scene."""
    window: Annotated[Time, POSITIVE] | None = None
    """The simulation restarts from the measured state at this interval [s]. Default: never."""
    rate: Annotated[Frequency, POSITIVE] | None = None
    """Faster logs are thinned to about this rate for the fit [Hz]. The reported errors use every row."""
    before: Literal["start", "scene"] = "start"
    """Whether the errors before the fit are those of the start values, or of the scene as it is."""
    hold_out: Annotated[Number, Field(ge=0, le=0.95)] = 0.25
    """Fraction of the data that is kept for validation, unless some logs are marked `held_out`."""
    search: Annotated[int, Field(ge=0, le=MAX_EVALUATIONS)] | None = None
    """Number of evaluations in a global search before the least-squares fit.
    Default: search only if that fit goes wrong.
    """
    iterations: Annotated[int, Field(ge=0, le=10_000)] = 40
    """Largest number of trial steps in one round of least squares."""
    difference_steps: Annotated[
        tuple[Annotated[Number, Field(ge=1e-6, le=0.1)], ...], Field(min_length=1, max_length=20)
    ] = (1e-3,)
    """Steps of the finite differences, as shares of each parameter's range.
    The least squares runs once with each. They must be wide enough to smooth over friction and contact.
    """
    seed: Seed = 0
    """Seed of the search, and of the choice of validation data."""


class FittedParameter(Parameter):
    """A scene value to fit."""

    each: bool = False
    """True to fit a separate value for each joint or link that the glob in the path selects."""
    group: str | None = None
    """The `group` of the logs for which alone this value holds. It is not written to the fitted scene."""


class IdentificationStudy(Study):
    """A study with an `identify` section. It needs no measures, and no parameters if it fits inertias."""

    parameters: dict[str, FittedParameter] = Field(default_factory=dict)  # type: ignore[assignment]
    """Scene values to fit, by name."""
    measures: dict[str, Measure] = Field(default_factory=dict)
    identify: Identify
    """The logs, and the settings of the fit."""
