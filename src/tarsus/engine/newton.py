"""Newton's method on the contacts' proximal equations, for the few steps that sweeps cannot finish.

Sweeps are slow where a light body is pinched under a heavy one, or a point is nearly wedged. This solves
for all touching contacts and all couplings at once, at a cost that grows with the cube of their number.
"""

import math

from tarsus.engine.friction import linearise_shaped
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.patches import ends_of, motion, patch_velocity
from tarsus.engine.spatial import at_point, dot6, scale6, wrench_at
from tarsus.engine.vectors import (
    IDENTITY,
    ZERO,
    ZERO_MATRIX,
    Mat3,
    Vec3,
    add,
    add_scaled,
    cross,
    dot,
    norm,
    rotate,
    scale,
    sub,
)
from tarsus.engine.work_tables import NEWTON_SIZE, Contact, Equation, Island, Patch, Unknown, Work


@kernel
def newton_step(model: Model, work: Work, island: Island, size: float, goal: float) -> float:
    """Returns the impulses' error, and moves them if that is above `goal`. Errors and `size` are energies.
    The error is NaN if there are too many equations.

    The contacts resist a change of impulse in proportion to the relative error. Far from the solution that
    stops cycles between sticking, sliding and opening; near it, it vanishes.
    """
    count, error = _list_equations(model, work, island)
    if count > NEWTON_SIZE:
        return math.nan
    if not error > goal:
        return error
    for column in range(count):
        _fill_column(work, count, column, min(1.0, math.sqrt(error / size)))
    _eliminate(work, count)
    for row in range(count):
        equation = work.equations[row]
        unknown, change = work.unknowns[equation.unknown], work.system[row * (count + 1) + count].value
        unknown.impulse = add_scaled(unknown.impulse, equation.axis, change)
    return error


@inline
def _list_equations(model: Model, work: Work, island: Island) -> tuple[int, float]:
    count, error, tree_index, patch_index = 0, 0.0, island.first_tree, island.first_patch
    while tree_index >= 0:
        for index in range(model.trees[tree_index].couplings[0], model.trees[tree_index].couplings[1]):
            if work.couplings[index].pivot > 0.0:
                error += _list_coupling(model, work, index, work.equations[min(count, NEWTON_SIZE)])
                count += 1
        tree_index = work.trees[tree_index].next
    while patch_index >= 0 and count <= NEWTON_SIZE:
        patch = work.patches[patch_index]
        for index in range(patch.contacts[0], patch.contacts[1]):
            if not work.contacts[index].is_leg:
                count, wrong = _list_contact(model, work, patch, work.contacts[index], count)
                error += wrong
        patch_index = patch.next
    return count, error


@inline
def _list_coupling(model: Model, work: Work, index: int, equation: Equation) -> float:
    """Returns its error."""
    coupling, here = model.couplings[index], work.couplings[index]
    unknown = work.unknowns[here.unknown]
    rate = 1.0 / (unknown.weight + here.compliance)
    velocity = dot6(coupling.lane, work.ports[coupling.port].velocity) + here.excess
    equation.unknown, equation.axis = here.unknown, IDENTITY[0]
    equation.port, equation.other_port = coupling.port, -1
    equation.wrench, equation.feels = coupling.lane, scale6(coupling.lane, rate)
    equation.own, equation.slope = (rate * here.compliance, 0.0, 0.0), ZERO
    equation.wrong = rate * (velocity + here.compliance * unknown.impulse[0])
    return unknown.weight * equation.wrong**2


@inline
def _list_contact(model: Model, work: Work, patch: Patch, contact: Contact, count: int) -> tuple[int, float]:
    """Returns the new count of equations, and the contact's error."""
    unknown = work.unknowns[contact.unknown]
    wrong, slope = _linearise(model, work, patch, contact, unknown)
    is_open = not dot(rotate(slope, contact.normal), contact.normal) + dot(wrong, wrong) > 0.0
    for axis in range(0 if is_open else 3):
        equation, felt = work.equations[min(count, NEWTON_SIZE)], scale(slope[axis], 1.0 / unknown.weight)
        equation.unknown, equation.axis, equation.wrong = contact.unknown, IDENTITY[axis], wrong[axis]
        equation.port, equation.other_port, equation.shift = ends_of(patch)
        equation.wrench = wrench_at(IDENTITY[axis], contact.offset)
        equation.feels, equation.slope = wrench_at(felt, contact.offset), slope[axis]
        equation.own = add(sub(IDENTITY[axis], slope[axis]), rotate(contact.compliance, felt))
        count += 1
    return count, unknown.weight * dot(wrong, wrong)


@inline
def _linearise(
    model: Model, work: Work, patch: Patch, contact: Contact, unknown: Unknown
) -> tuple[Vec3, Mat3]:
    """impulse − prox(impulse − velocity / weight), and the proximal map's derivative."""
    velocity = add(at_point(patch_velocity(work, patch), contact.offset), contact.excess)
    velocity = add(velocity, rotate(contact.compliance, unknown.impulse))
    trial, normal = add_scaled(unknown.impulse, velocity, -1.0 / unknown.weight), contact.normal
    pressure = dot(trial, normal)
    contact.sliding = False
    if pressure <= 0.0:
        return unknown.impulse, ZERO_MATRIX
    friction = add_scaled(trial, normal, -pressure)
    if norm(friction) <= contact.mu * pressure:
        return sub(unknown.impulse, trial), IDENTITY
    if contact.is_shaped:
        return linearise_shaped(model, contact, unknown.impulse, trial)
    contact.sliding = True
    along = scale(friction, 1.0 / norm(friction))
    edge, across = add_scaled(normal, along, contact.mu), cross(normal, along)
    turning = scale(across, contact.mu * pressure / norm(friction))
    slope = (
        add_scaled(scale(normal, edge[0]), across, turning[0]),
        add_scaled(scale(normal, edge[1]), across, turning[1]),
        add_scaled(scale(normal, edge[2]), across, turning[2]),
    )
    return add_scaled(unknown.impulse, edge, -pressure), slope


@inline
def _fill_column(work: Work, count: int, column: int, caution: float) -> None:
    source, ports, moved = work.equations[column], (-1, -1), (ZERO, ZERO)
    pushed = (source.port, source.other_port, source.shift)
    for row in range(count):
        equation = work.equations[row]
        if equation.port != ports[0] or equation.other_port != ports[1]:
            ports = (equation.port, equation.other_port)
            moved = motion(work, (ports[0], ports[1], equation.shift), pushed, source.wrench)
        own = 0.0
        if equation.unknown == source.unknown:
            own = dot(add_scaled(equation.own, equation.slope, caution), source.axis)
        work.system[row * (count + 1) + column].value = own + dot6(equation.feels, moved)
    work.system[column * (count + 1) + count].value = -source.wrong


@kernel
def _eliminate(work: Work, count: int) -> None:
    """Gauss-Jordan with row pivoting. The solution is left in the last column."""
    system, width = work.system, count + 1
    for column in range(count):
        here = best = column * width
        for row in range(here + width, count * width, width):
            if abs(system[row + column].value) > abs(system[best + column].value):
                best = row
        factor = 1.0 / system[best + column].value if system[best + column].value != 0.0 else 0.0
        for place in range(column, width):
            scaled = system[best + place].value * factor
            system[best + place].value = system[here + place].value
            system[here + place].value = scaled
        for row in range(0, count * width, width):
            factor = system[row + column].value if row != here else 0.0
            for place in range(column, width):
                system[row + place].value -= factor * system[here + place].value
