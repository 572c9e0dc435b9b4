"""The compiled stages of a tick, before and after the network. Each loops over the copies of a scene.

A copy's tables are found through `places` (copies, tables, 2), as `jit/addresses.py` describes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tarsus.algebra.vectors import Mat3, add, cross, dot, matrix_from_quaternion, rotate
from tarsus.control.policy.tables import (
    ACTION,
    COMMAND,
    GRAVITY,
    HEIGHT,
    INVALID_ACTION,
    PHASE,
    READING,
    VELOCITY,
    Observation,
    PolicyState,
    PolicyTables,
)
from tarsus.control.signals import JointCommand, set_command, up_in_sensor, vector_at
from tarsus.engine.tables.channels import LINK, place_of
from tarsus.engine.tables.state import RUNNING, Clock
from tarsus.jit.addresses import relocated
from tarsus.jit.decorators import entry, inline
from tarsus.jit.rows import Table
from tarsus.model.base.geometry import Array

Indices = NDArray[np.int64]

NEVER = 2**62
_ORIENTATION, _VELOCITY, _SPIN = (
    place_of(LINK, name) for name in ("orientation", "velocity", "angular_velocity")
)


class Connections(NamedTuple):
    """A policy's tables, and the tables of the scene that it reads and writes."""

    policy: PolicyTables
    clock: Table[Clock]
    outputs: Array
    joint_commands: Table[JointCommand]


@entry
def find_due(example: Connections, places: Indices, due: Indices) -> tuple[int, int]:
    """List in `due` the running copies whose tick is now.

    Returns their number, and the number of steps after which the next tick of any copy is due.
    """
    count, ahead = 0, NEVER
    for copy in range(len(places)):
        own = relocated(example, places[copy])
        clock, state = own.clock[0], own.policy.state[0]
        if clock.status != RUNNING:
            continue
        nearest = math.floor(clock.index / state.spacing + 0.5)
        step = _step_of(state, nearest)
        if step == clock.index and state.ticked != step:
            due[count] = copy
            count += 1
        ahead = min(ahead, (step if step > clock.index else _step_of(state, nearest + 1)) - clock.index)
    return count, ahead


@inline
def _step_of(state: PolicyState, tick: int) -> int:
    return math.floor(tick * state.spacing + 0.5)


@entry
def steer(example: Connections, places: Indices, commands: Array) -> None:
    """Replace the scene's command in every copy by that copy's row of `commands`."""
    for copy in range(len(places)):
        policy = relocated(example, places[copy]).policy
        policy.state[0].is_steered = True
        for index in range(len(policy.steering)):
            policy.steering[index].stored = commands[copy, index]


@entry
def observe(example: Connections, places: Indices, copies: Indices, inputs: Array) -> None:
    """Write each of these copies' observation and memory to a row of `inputs`. No state changes."""
    for row in range(len(copies)):
        own = relocated(example, places[copies[row]])
        state, observations, memory = own.policy.state[0], own.policy.observations, own.policy.memory
        fills_history = state.ticked < 0 and state.backfills
        for index in range(len(observations)):
            one = observations[index]
            if one.newer >= 0 and not fills_history:
                inputs[row, index] = observations[one.newer].value
            else:
                inputs[row, index] = one.scale * _within(_quantity(own, one) - one.offset, one.low, one.high)
        for index in range(len(memory)):
            inputs[row, len(observations) + index] = memory[index].stored


@inline
def _quantity(own: Connections, one: Observation) -> float:
    outputs, column = own.outputs, one.column
    if one.kind == READING:
        return float(outputs[column])
    if one.kind == ACTION:
        return own.policy.actuations[column].action
    if one.kind == HEIGHT:
        return min(float(outputs[column + 2]) - one.ground, one.point[2])
    if one.kind == GRAVITY:
        return -dot(up_in_sensor(outputs, column), one.direction)
    if one.kind == VELOCITY:
        world_from_link = link_rotation(outputs, column)
        turning = cross(vector_at(outputs, column + _SPIN), rotate(world_from_link, one.point))
        velocity = add(vector_at(outputs, column + _VELOCITY), turning)
        return dot(velocity, rotate(world_from_link, one.direction))
    if one.kind == COMMAND:
        return _command(own.policy, own.clock[0].index, column)
    if one.kind == PHASE and _command_norm(own.policy, own.clock[0].index, column) >= one.point[2]:
        time = own.clock[0].index * own.policy.state[0].dt
        return math.sin(math.tau * (time / one.point[0] + one.point[1]))
    return 0.0


@inline
def link_rotation(outputs: Array, column: int) -> Mat3:
    """world_from_link, for the link whose channels start at this column."""
    x, y, z = vector_at(outputs, column + _ORIENTATION + 1)
    return matrix_from_quaternion((outputs[column + _ORIENTATION], x, y, z))


@inline
def _command(policy: PolicyTables, step: int, component: int) -> float:
    """One number of the command. A row of its table holds from the step nearest to that row's time."""
    if policy.state[0].is_steered:
        return policy.steering[component].stored
    command, time = 0.0, (step + 0.5) * policy.state[0].dt
    for index in range(component, len(policy.commands), len(policy.steering)):
        if policy.commands[index].start > time:
            break
        command = policy.commands[index].command
    return command


@inline
def _command_norm(policy: PolicyTables, step: int, first: int) -> float:
    total = 0.0
    for component in range(first, len(policy.steering)):
        total += _command(policy, step, component) ** 2
    return math.sqrt(total)


@inline
def _within(value: float, low: float, high: float) -> float:
    """Clip a value. A NaN stays NaN."""
    return low if value < low else high if value > high else value


@entry
def act(example: Connections, places: Indices, copies: Indices, inputs: Array, results: Array) -> None:
    """Finish these copies' ticks: keep the observation and the new memory, and command the joints.

    A copy whose action is not finite is stopped, and its commands stay as they were.
    """
    for row in range(len(copies)):
        own = relocated(example, places[copies[row]])
        state, observations, actuations = own.policy.state[0], own.policy.observations, own.policy.actuations
        clock, memory = own.clock[0], own.policy.memory
        state.ticked = clock.index
        for index in range(len(observations)):
            observations[index].value = own.outputs[state.observation_column + index] = inputs[row, index]
        for index in range(len(memory)):
            memory[index].stored = results[row, len(actuations) + index]
        for index in range(len(actuations)):
            action = own.outputs[state.action_column + index] = results[row, index]
            if not math.isfinite(action):
                clock.status, clock.culprit = INVALID_ACTION, state.number
        for index in range(len(actuations) if clock.status == RUNNING else 0):
            one = actuations[index]
            one.action = _within(results[row, index], state.low, state.high)
            value = _within(one.center + one.scale * one.action, one.low, one.high)
            set_command(own.joint_commands[one.joint], one.quantity, value)
