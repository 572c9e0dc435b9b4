"""Newton's method on the contacts' proximal equations, for the few steps that sweeps cannot finish.

Sweeps are slow where a light body is pinched under a heavy one, in a tall stack, or where a point is nearly
wedged. Linearised, each unknown changes by `correction` − `stiffness` × the change in its velocity. That
leaves six equations for each port that carries load, however many points it has.
"""

import math

from tarsus.engine.elimination import eliminate
from tarsus.engine.friction import linearise_round, linearise_shaped
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.patches import Ends, ends_of, patch_velocity, port_motion, relative
from tarsus.engine.spatial import ZERO_SIX, Six, add6, add_scaled6, at_point, dot6, wrench_at
from tarsus.engine.vectors import (
    IDENTITY,
    ZERO,
    ZERO_MATRIX,
    Vec3,
    add,
    add_matrices,
    add_scaled,
    compose,
    dot,
    invert_symmetric,
    rotate,
    scale,
    scale_matrix,
    sub,
    transpose,
)
from tarsus.engine.wide import (
    Mat6,
    add_outer,
    narrow,
    times_mat6,
    uniform_mat6,
    wide,
)
from tarsus.engine.work_tables import NEWTON_PORTS, Contact, Island, Patch, Work

_STIFFEST = 1e-9  # a coupling's least compliance, over its mobility
_UNITS = tuple((axis, ZERO) for axis in IDENTITY) + tuple((ZERO, axis) for axis in IDENTITY)


@kernel
def newton_step(model: Model, work: Work, island: Island, size: float, goal: float) -> float:
    """Returns the impulses' error, and moves them if that is above `goal`. Errors and `size` are energies.
    The error is NaN if there are too many equations.

    The contacts resist a change of impulse in proportion to the relative error. Far from the solution that
    stops cycles between sticking, sliding and opening; near it, it vanishes.
    """
    error = _linearise_couplings(model, work, island) + _linearise_contacts(model, work, island)
    if not error > goal:
        return error
    count = _number_ports(work, island)
    if count > 6 * NEWTON_PORTS:
        return math.nan
    for place in range(count * (count + 1)):
        work.system[place].value = 0.0
    for row in range(count):
        work.system[row * (count + 2)].value = 1.0
    _add_couplings(model, work, island, count)
    _add_patches(work, island, count, min(1.0, math.sqrt(error / size)))
    eliminate(work.system, count)
    _move_unknowns(model, work, island, count)
    return error


@inline
def _linearise_couplings(model: Model, work: Work, island: Island) -> float:
    """Returns their error. Of the ports, only theirs are then marked as loaded."""
    error, tree_index = 0.0, island.first_tree
    while tree_index >= 0:
        tree, placed = model.trees[tree_index], work.trees[tree_index]
        for index in range(placed.ports[0], placed.ports[1]):
            work.ports[index].equation = -1
        for index in range(tree.couplings[0], tree.couplings[1]):
            coupling, here = model.couplings[index], work.couplings[index]
            unknown, tangent = work.unknowns[here.unknown], work.tangents[here.unknown]
            port = work.ports[coupling.port]
            tangent.correction, tangent.stiffness = ZERO, ZERO_MATRIX
            if here.pivot > 0.0:
                wrong = (
                    dot6(coupling.lane, port.velocity) + here.excess + here.compliance * unknown.impulse[0]
                )
                stiffness = 1.0 / max(here.compliance, _STIFFEST * unknown.weight)
                tangent.correction, port.equation = (-stiffness * wrong, 0.0, 0.0), 0
                tangent.stiffness = ((stiffness, 0.0, 0.0), ZERO, ZERO)
                error += unknown.weight * (wrong / (unknown.weight + here.compliance)) ** 2
        tree_index = placed.next
    return error


@inline
def _linearise_contacts(model: Model, work: Work, island: Island) -> float:
    """Returns their error. For now, each unknown gets its own error and its proximal map's derivative."""
    error, patch_index = 0.0, island.first_patch
    while patch_index >= 0:
        patch = work.patches[patch_index]
        velocity, patch_index = patch_velocity(work, patch), patch.next
        for index in range(patch.contacts[0], patch.contacts[1]):
            contact = work.contacts[index]
            unknown, tangent = work.unknowns[contact.unknown], work.tangents[contact.unknown]
            tangent.correction, tangent.stiffness = ZERO, ZERO_MATRIX
            if contact.is_leg:
                continue
            own = add(contact.excess, rotate(contact.compliance, unknown.impulse))
            trial = add_scaled(
                unknown.impulse, add(own, at_point(velocity, contact.offset)), -1.0 / unknown.weight
            )
            tangent.correction, contact.sliding = unknown.impulse, False
            if dot(trial, contact.normal) > 0.0:
                tangent.correction, tangent.stiffness = linearise_round(contact, unknown.impulse, trial)
                if contact.sliding and contact.is_shaped:
                    tangent.correction, tangent.stiffness = linearise_shaped(
                        model, contact, unknown.impulse, trial
                    )
                work.ports[patch.port].equation = 0
                work.ports[patch.other_port if patch.other_port >= 0 else patch.port].equation = 0
            error += unknown.weight * dot(tangent.correction, tangent.correction)
    return error


@inline
def _number_ports(work: Work, island: Island) -> int:
    """Gives each loaded port its first equation. Returns how many equations there are."""
    count, tree_index = 0, island.first_tree
    while tree_index >= 0:
        placed = work.trees[tree_index]
        for index in range(placed.ports[0], placed.ports[1]):
            if work.ports[index].equation >= 0:
                work.ports[index].equation, count = count, count + 6
        tree_index = placed.next
    return count


@inline
def _add_couplings(model: Model, work: Work, island: Island, count: int) -> None:
    tree_index = island.first_tree
    while tree_index >= 0:
        stiffness, impulse, (first, end) = uniform_mat6(0.0), ZERO_SIX, model.trees[tree_index].couplings
        for index in range(first, end):
            coupling, tangent = model.couplings[index], work.tangents[work.couplings[index].unknown]
            stiffness = add_outer(
                stiffness, wide(coupling.lane) * tangent.stiffness[0][0], wide(coupling.lane)
            )
            impulse = add_scaled6(impulse, coupling.lane, tangent.correction[0])
            if index == end - 1 or model.couplings[index + 1].port != coupling.port:
                _add_block(work, count, (coupling.port, -1, ZERO), stiffness, impulse)
                stiffness, impulse = uniform_mat6(0.0), ZERO_SIX
        tree_index = work.trees[tree_index].next


@inline
def _add_patches(work: Work, island: Island, count: int, caution: float) -> None:
    patch_index = island.first_patch
    while patch_index >= 0:
        patch, stiffness, impulse = work.patches[patch_index], uniform_mat6(0.0), ZERO_SIX
        for index in range(patch.contacts[0], patch.contacts[1]):
            contact = work.contacts[index]
            tangent = work.tangents[contact.unknown]
            _solve_for_impulse(work, contact, caution)
            impulse = add6(impulse, wrench_at(tangent.correction, contact.offset))
            for axis in range(3):
                felt = wrench_at(tangent.stiffness[axis], contact.offset)
                stiffness = add_outer(stiffness, wide(wrench_at(IDENTITY[axis], contact.offset)), wide(felt))
        _add_block(work, count, ends_of(patch), stiffness, impulse)
        patch_index = patch.next


@inline
def _solve_for_impulse(work: Work, contact: Contact, caution: float) -> None:
    """With S the derivative, w the weight and C the compliance:
    error + (1 − S + S C / w + caution S) Δimpulse + S Δvelocity / w = 0."""
    unknown, tangent = work.unknowns[contact.unknown], work.tangents[contact.unknown]
    slope = tangent.stiffness
    felt = scale_matrix(slope, 1.0 / unknown.weight)
    own = add_matrices(
        add_matrices(IDENTITY, scale_matrix(slope, caution - 1.0)), compose(felt, contact.compliance)
    )
    inverse = transpose(invert_symmetric(own))  # which gives any matrix's inverse, transposed
    tangent.correction, tangent.stiffness = (
        scale(rotate(inverse, tangent.correction), -1.0),
        compose(inverse, felt),
    )


@kernel
def _add_block(work: Work, count: int, ends: Ends, stiffness: Mat6, impulse: Six) -> None:
    """For a patch whose impulse changes by `impulse` − `stiffness` × the change in its velocity."""
    _add_column(work, count, ends, impulse, count)
    for side in range(2 if ends[1] >= 0 else 1):
        first = work.ports[ends[1] if side else ends[0]].equation
        for axis in range(6 if first >= 0 else 0):
            velocity = relative(ZERO_SIX, _UNITS[axis], ends[2]) if side else _UNITS[axis]
            _add_column(work, count, ends, narrow(times_mat6(stiffness, velocity)), first + axis)


@kernel
def _add_column(work: Work, count: int, ends: Ends, impulse: Six, column: int) -> None:
    """Adds what an impulse at a patch does to the velocities of the loaded ports."""
    if dot6(impulse, impulse) == 0.0:
        return
    tree = work.ports[ends[0]].tree
    other = work.ports[ends[1]].tree if ends[1] >= 0 else tree
    for side in range(1 if other == tree else 2):
        first, end = work.trees[other if side else tree].ports
        for index in range(first, end):
            if work.ports[index].equation >= 0:
                angular, linear = port_motion(work, index, ends, impulse)
                for axis in range(3):
                    place = (work.ports[index].equation + axis) * (count + 1) + column
                    work.system[place].value += angular[axis]
                    work.system[place + 3 * (count + 1)].value += linear[axis]


@inline
def _solved(work: Work, count: int, row: int) -> Vec3:
    place, width = row * (count + 1) + count, count + 1
    return (work.system[place].value, work.system[place + width].value, work.system[place + 2 * width].value)


@kernel
def _change_at(work: Work, count: int, port: int) -> Six:
    """Of a loaded port's velocity. That of another has no effect."""
    first = work.ports[port].equation if port >= 0 else -1
    return (_solved(work, count, first), _solved(work, count, first + 3)) if first >= 0 else ZERO_SIX


@inline
def _move_unknowns(model: Model, work: Work, island: Island, count: int) -> None:
    tree_index, patch_index = island.first_tree, island.first_patch
    while tree_index >= 0:
        for index in range(model.trees[tree_index].couplings[0], model.trees[tree_index].couplings[1]):
            coupling = model.couplings[index]
            change = dot6(coupling.lane, _change_at(work, count, coupling.port))
            _move(work, work.couplings[index].unknown, (change, 0.0, 0.0))
        tree_index = work.trees[tree_index].next
    while patch_index >= 0:
        patch = work.patches[patch_index]
        velocity = _patch_change(work, count, patch)
        for index in range(patch.contacts[0], patch.contacts[1]):
            _move(work, work.contacts[index].unknown, at_point(velocity, work.contacts[index].offset))
        patch_index = patch.next


@inline
def _patch_change(work: Work, count: int, patch: Patch) -> Six:
    return relative(
        _change_at(work, count, patch.port), _change_at(work, count, patch.other_port), patch.shift
    )


@inline
def _move(work: Work, index: int, velocity_change: Vec3) -> None:
    unknown, tangent = work.unknowns[index], work.tangents[index]
    unknown.impulse = add(
        unknown.impulse, sub(tangent.correction, rotate(tangent.stiffness, velocity_change))
    )
