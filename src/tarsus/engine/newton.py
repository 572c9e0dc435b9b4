"""Newton's method on the contacts' proximal equations, for the few steps that sweeps cannot finish.

Sweeps are slow where a light body is pinched under a heavy one, or a point is nearly wedged. This solves
for all touching contacts and all couplings at once, at a cost that grows with the cube of their number.
"""

import math

from tarsus.engine.contacts import unknown_of
from tarsus.engine.friction import linearise_shaped
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model, Tree
from tarsus.engine.spatial import Six, at_point, dot6, scale6, times_mat6, transposed_times_mat6, wrench_at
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
from tarsus.engine.work_tables import NEWTON_SIZE, Contact, Equation, TreeWork, Unknown, Work


@kernel
def newton_step(model: Model, work: Work, tree: Tree, placed: TreeWork, size: float, goal: float) -> float:
    """Returns the impulses' error, and moves them if that is above `goal`. Errors and `size` are energies.
    The error is NaN if there are too many equations.

    The contacts resist a change of impulse in proportion to the relative error. Far from the solution that
    stops cycles between sticking, sliding and opening; near it, it vanishes.
    """
    count, error = _list_equations(model, work, tree, placed)
    if count > NEWTON_SIZE:
        return math.nan
    if not error > goal:
        return error
    for column in range(count):
        _fill_column(work, placed.ports, count, column, min(1.0, math.sqrt(error / size)))
    _eliminate(work, count)
    for row in range(count):
        equation = work.equations[row]
        unknown, change = work.unknowns[equation.unknown], work.system[row * (count + 1) + count].value
        unknown.impulse = add_scaled(unknown.impulse, equation.axis, change)
    return error


@inline
def _list_equations(model: Model, work: Work, tree: Tree, placed: TreeWork) -> tuple[int, float]:
    count, error = 0, 0.0
    for index in range(tree.couplings[0], tree.couplings[1]):
        coupling, here, place = model.couplings[index], work.couplings[index], index - tree.couplings[0]
        if here.pivot > 0.0:
            equation, unknown = work.equations[min(count, NEWTON_SIZE)], work.unknowns[place]
            rate = 1.0 / (unknown.weight + here.compliance)
            velocity = dot6(coupling.lane, work.ports[coupling.port].velocity) + here.excess
            equation.unknown, equation.port, equation.axis = place, coupling.port, IDENTITY[0]
            equation.wrench, equation.feels = coupling.lane, scale6(coupling.lane, rate)
            equation.own, equation.slope = (rate * here.compliance, 0.0, 0.0), ZERO
            equation.wrong = rate * (velocity + here.compliance * unknown.impulse[0])
            count, error = count + 1, error + unknown.weight * equation.wrong**2
    for index in range(placed.contacts[0], placed.contacts[1]):
        contact, unknown = work.contacts[index], unknown_of(work, tree, index)
        if contact.is_leg:
            continue
        wrong, slope = _linearise(model, work, contact, unknown)
        error += unknown.weight * dot(wrong, wrong)
        for axis in range(
            3 if dot(rotate(slope, contact.normal), contact.normal) + dot(wrong, wrong) > 0.0 else 0
        ):
            equation, felt = work.equations[min(count, NEWTON_SIZE)], scale(slope[axis], 1.0 / unknown.weight)
            equation.unknown = tree.couplings[1] - tree.couplings[0] + index - tree.first_contact
            equation.port, equation.axis, equation.wrong = contact.port, IDENTITY[axis], wrong[axis]
            equation.wrench, equation.feels = (
                wrench_at(IDENTITY[axis], contact.offset),
                wrench_at(felt, contact.offset),
            )
            equation.own = add(sub(IDENTITY[axis], slope[axis]), rotate(contact.compliance, felt))
            equation.slope = slope[axis]
            count += 1
    return count, error


@inline
def _linearise(model: Model, work: Work, contact: Contact, unknown: Unknown) -> tuple[Vec3, Mat3]:
    """impulse − prox(impulse − velocity / weight), and the proximal map's derivative."""
    velocity = add(at_point(work.ports[contact.port].velocity, contact.offset), contact.excess)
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
def _fill_column(work: Work, ports: int, count: int, column: int, caution: float) -> None:
    source, port = work.equations[column], -1
    motion = (ZERO, ZERO)
    for row in range(count):
        equation = work.equations[row]
        if equation.port != port:
            port, motion = equation.port, _motion(work, ports, equation.port, source)
        own = 0.0
        if equation.unknown == source.unknown:
            own = dot(add_scaled(equation.own, equation.slope, caution), source.axis)
        work.system[row * (count + 1) + column].value = own + dot6(equation.feels, motion)
    work.system[column * (count + 1) + count].value = -source.wrong


@inline
def _motion(work: Work, ports: int, port: int, source: Equation) -> Six:
    if port >= source.port:
        return times_mat6(work.mobilities[port * ports + source.port].matrix, source.wrench)
    return transposed_times_mat6(work.mobilities[source.port * ports + port].matrix, source.wrench)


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
