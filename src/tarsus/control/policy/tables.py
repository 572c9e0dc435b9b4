"""The tables of one policy. Snapshots hold all that is not marked `Constant`."""

from typing import NamedTuple

from tarsus.algebra.vectors import Vec3
from tarsus.jit.rows import Constant, Row, Table

# Observation.kind. The comments say what its `column` is.
READING = 0  # of the outputs
GRAVITY = 1  # the first of an IMU's quaternion
VELOCITY = 2  # the first of a link's channels
HEIGHT = 3  # likewise
COMMAND = 4  # the index within the command
ACTION = 5  # the index within the action
PHASE = 6  # the first index within the command that counts towards its norm
CONSTANT = 7

INVALID_ACTION = -1  # the engine's `Clock.status` after an action that is not finite


class PolicyState(Row):
    dt: Constant[float]  # the scene's step [s]
    spacing: Constant[float]  # steps between two ticks; each tick is at the step nearest to its time
    backfills: Constant[bool]  # True if the first tick's values fill the whole history
    number: Constant[int]  # the index of its robot in the scene
    observation_column: Constant[int]  # the first column of the observation's channel
    action_column: Constant[int]
    low: Constant[float]  # the bounds of an action
    high: Constant[float]
    ticked: int  # the step of the last tick, or −1
    is_steered: bool  # True once `PolicyTables.steering` has replaced the scene's command


class Observation(Row):
    """One number of the network's input: scale × clip(quantity − offset, low, high)."""

    kind: Constant[int]
    column: Constant[int]
    direction: Constant[Vec3]  # the axis along which a vector is measured, in its IMU's or its link's frame
    # For a velocity, the point in its link's frame [m]. For a height, the grid's point and then the greatest
    # height [m]. For a phase, the period [s], the shift and the least command.
    point: Constant[Vec3]
    offset: Constant[float]
    low: Constant[float]
    high: Constant[float]
    scale: Constant[float]
    newer: Constant[int]  # in a history, the row whose value this one takes at the next tick; otherwise −1
    ground: float  # the height of the terrain under a grid's point [m]
    value: float  # at the last tick


class Actuation(Row):
    """One number of the network's output, whose command is clip(center + scale × action, low, high)."""

    joint: Constant[int]  # the row of its joint command
    quantity: Constant[int]  # see `signals.commanded_quantity`
    center: Constant[float]
    scale: Constant[float]
    low: Constant[float]
    high: Constant[float]
    action: float  # at the last tick


class CommandEntry(Row):
    """One number of a table of commands, which is stored row after row."""

    start: Constant[float]  # [s]
    command: Constant[float]


class Stored(Row):
    stored: float


class PolicyTables(NamedTuple):
    state: Table[PolicyState]  # one row
    observations: Table[Observation]
    actuations: Table[Actuation]
    commands: Table[CommandEntry]
    steering: Table[Stored]  # a command from the viewer
    memory: Table[Stored]  # the network's further inputs, end to end
