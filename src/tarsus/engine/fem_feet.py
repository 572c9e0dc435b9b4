"""Joins coupled pads to the solver: Newton's method for the six velocities of each foot that has some.

To the rest of the engine such a pad is three proxy contacts for each support, its legs, whose forces add up
to the wrench there. So the cost of the solver's extrapolation, and of the sensors, does not grow with the
nodes.
"""

from tarsus.engine.contacts import unknown_of
from tarsus.engine.elimination import eliminate
from tarsus.engine.fem_nodes import solve_nodes
from tarsus.engine.fem_supports import motion_in_pad
from tarsus.engine.fem_tables import LEGS, FemPadState, Number
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.patches import patch_velocity, push_apart
from tarsus.engine.rows import Table
from tarsus.engine.spatial import ZERO_SIX, Six, add6, add_scaled6, scale6, times_sym6, wrench_at
from tarsus.engine.state_tables import State
from tarsus.engine.vectors import Vec3, add, cross, dot, rotate, scale, sub, unrotate
from tarsus.engine.wide import (
    narrow,
    times_mat6,
)
from tarsus.engine.work_tables import Island, Patch, Work

PREDICT = -1.0  # as a goal: leave the nodes alone, and trust the pads' tangents


@kernel
def sweep_fem_pads(model: Model, state: State, work: Work, island: Island, goal: float) -> float:
    """Returns the error that is left within the pads. It and `goal` are energies, as the solver measures."""
    kick, error, patch_index = state.clock[0].kick, 0.0, island.first_patch
    while patch_index >= 0:
        patch, has_pads = work.patches[patch_index], False
        patch_index = patch.next
        for leg in range(patch.contacts[0], patch.contacts[1]):
            contact = work.contacts[leg]
            if contact.fem_pad < 0:
                continue
            has_pads = True
            if goal != PREDICT:
                weight = unknown_of(work, leg).weight * kick * kick
                velocity = motion_in_pad(state.fem_pads[contact.fem_pad], patch_velocity(work, patch))
                error += weight * solve_nodes(model, state, work, contact, velocity, goal / weight)
        if has_pads:
            _balance(state, work, patch)
    return error


@inline
def _balance(state: State, work: Work, patch: Patch) -> None:
    """Solve (1 + K W) x = the pads' impulses less their legs', with K their tangent and W the mobility."""
    present, mobility = patch_velocity(work, patch), patch.mobility
    for column in range(6):
        _put_column(work.numbers, column, _resistance(state, work, patch, narrow(mobility[column])))
        work.numbers[7 * column + column].value += 1.0
    lacking = ZERO_SIX
    for leg in range(patch.contacts[0], patch.contacts[1]):
        if work.contacts[leg].fem_pad >= 0:
            forces = _leg_impulses(state, work, leg, present)
            for place in range(LEGS):
                unknown = unknown_of(work, leg + place)
                unknown.change = sub(forces[place], unknown.impulse)
                lacking = add6(lacking, wrench_at(unknown.change, work.contacts[leg + place].offset))
    _put_column(work.numbers, 6, lacking)
    velocity, added = add6(present, narrow(times_mat6(mobility, _solve(work.numbers)))), ZERO_SIX
    for leg in range(patch.contacts[0], patch.contacts[1]):
        if work.contacts[leg].fem_pad >= 0:
            forces = _leg_impulses(state, work, leg, velocity)
            for place in range(LEGS):
                unknown = unknown_of(work, leg + place)
                change, unknown.impulse = sub(forces[place], unknown.impulse), forces[place]
                added = add6(added, wrench_at(change, work.contacts[leg + place].offset))
    push_apart(work, patch, added)


@inline
def _resistance(state: State, work: Work, patch: Patch, motion: Six) -> Six:
    """The impulse that a patch's pads lose when its velocity grows by `motion`."""
    total = ZERO_SIX
    for leg in range(patch.contacts[0], patch.contacts[1]):
        if work.contacts[leg].fem_pad >= 0:
            sole = state.fem_pads[work.contacts[leg].fem_pad]
            tangent = state.fem_supports[work.contacts[leg].support].tangent
            moment, force = _in_world(sole, times_sym6(tangent, motion_in_pad(sole, motion)))
            total = add6(total, (add(moment, cross(sole.offset, force)), force))
    return scale6(total, state.clock[0].kick)


@inline
def _in_world(sole: FemPadState, wrench: Six) -> Six:
    """Still about the pad's own offset."""
    return (rotate(sole.rotation, wrench[0]), rotate(sole.rotation, wrench[1]))


@kernel
def _leg_impulses(state: State, work: Work, leg: int, velocity: Six) -> tuple[Vec3, Vec3, Vec3]:
    """The least that add up to the pad's wrench at that velocity. The legs are an equilateral triangle."""
    sole, support = state.fem_pads[work.contacts[leg].fem_pad], state.fem_supports[work.contacts[leg].support]
    beyond = add_scaled6(motion_in_pad(sole, velocity), support.velocity, -1.0)
    wrench = add_scaled6(support.wrench, times_sym6(support.tangent, beyond), -1.0)
    moment, force = _in_world(sole, scale6(wrench, state.clock[0].kick / LEGS))
    first, second, third = (
        work.contacts[leg].offset,
        work.contacts[leg + 1].offset,
        work.contacts[leg + 2].offset,
    )
    center = scale(add(add(first, second), third), 1.0 / LEGS)
    first, second, third = sub(first, center), sub(second, center), sub(third, center)
    roll, pitch, yaw = unrotate(sole.rotation, add(moment, cross(sub(sole.offset, center), force)))
    turn = scale(rotate(sole.rotation, (2.0 * roll, 2.0 * pitch, yaw)), 1.0 / dot(first, first))
    return (add(force, cross(turn, first)), add(force, cross(turn, second)), add(force, cross(turn, third)))


@inline
def _put_column(system: Table[Number], column: int, value: Six) -> None:
    for row in range(3):
        system[7 * row + column].value, system[7 * row + 21 + column].value = value[0][row], value[1][row]


@inline
def _solve(system: Table[Number]) -> Six:
    eliminate(system, 6)
    return (
        (system[6].value, system[13].value, system[20].value),
        (system[27].value, system[34].value, system[41].value),
    )
