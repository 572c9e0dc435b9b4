"""Finds the impulses of contacts and couplings: Gauss-Seidel sweeps over their proximal maps."""

import math

from tarsus.engine.anderson import extrapolate, restore_last_sweep
from tarsus.engine.contacts import unknown_of
from tarsus.engine.couplings import sweep_couplings
from tarsus.engine.fem_feet import PREDICT, sweep_fem_pads
from tarsus.engine.friction import next_impulse
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model, Tree
from tarsus.engine.newton import newton_step
from tarsus.engine.ports import apply_impulse, spread_impulse
from tarsus.engine.spatial import ZERO_SIX, add6, at_point, combine, scale6, wrench_at
from tarsus.engine.state_tables import State
from tarsus.engine.vectors import add, dot, rotate, sub
from tarsus.engine.work_tables import TreeWork, Work

_CHEAP_SWEEPS = 5  # before this many, the solver aims below its tolerance
_PLAIN_SWEEPS = 50  # the last ones allowed; they undo an extrapolation that overshot
_NEWTON_EVERY = 24  # sweeps
_NEWTON_STEPS = 30
_PAD_SHARE = 0.05  # of the squared tolerance, for the nodes of each coupled pad


@kernel
def solve_impulses(
    model: Model, state: State, work: Work, tree: Tree, placed: TreeWork, tolerance: float
) -> tuple[int, float]:
    """Start from the unknowns' present values. Returns the number of sweeps and the relative residual."""
    settings = model.settings[0]
    unknowns = tree.couplings[1] - tree.couplings[0] + placed.contacts[1] - placed.contacts[0]
    _apply_unknowns(model, work, tree, placed.ports)
    remembered, last_error = -1, math.inf
    sweeps, size, after_newton = 0, 0.0, False
    if placed.has_legs:
        sweep_fem_pads(model, state, work, tree, placed.ports, PREDICT)
        size = _measure(work, unknowns)[1]
    while True:
        sweeps += 1
        if tree.couplings[1] > tree.couplings[0]:
            sweep_couplings(model, work, tree, placed.ports)
        _sweep_contacts(model, work, tree, placed.ports)
        aim, within_pads = tolerance * min(1.0, sweeps / _CHEAP_SWEEPS), 0.0
        if placed.has_legs:
            aim = tolerance  # these sweeps are not cheap, and the pads' anchors rule out creep
            within_pads = sweep_fem_pads(
                model, state, work, tree, placed.ports, _PAD_SHARE * aim * aim * size
            )
        error, size = _measure(work, unknowns)
        error += within_pads
        if not error > aim * aim * size or sweeps >= settings.max_sweeps:
            if sweeps >= settings.max_sweeps:  # the couplings hold even then
                sweep_couplings(model, work, tree, placed.ports)
            return sweeps, math.sqrt(error / size) if size > 0.0 else 0.0
        if sweeps >= settings.max_sweeps - _PLAIN_SWEEPS and not after_newton:
            continue
        if after_newton and error < last_error:
            remembered, after_newton = -1, False
        if (remembered > 0 and error > 4.0 * last_error) or after_newton:
            restore_last_sweep(work, unknowns)
            remembered, after_newton = -1, False
        elif sweeps % _NEWTON_EVERY == 0:
            extrapolate(work, unknowns, -1)  # only remembers this sweep
            residual = _take_newton_steps(model, work, tree, placed, size, aim)
            if residual <= aim and not placed.has_legs:
                return sweeps, residual
            remembered, last_error, after_newton = -1, error, True
        else:
            remembered, last_error = extrapolate(work, unknowns, remembered), error
        if remembered != 0:
            _apply_unknowns(model, work, tree, placed.ports)


@inline
def _take_newton_steps(
    model: Model, work: Work, tree: Tree, placed: TreeWork, size: float, aim: float
) -> float:
    """Returns the relative residual. A sweep cannot confirm it: a wedged point could also open instead."""
    goal = 1e-4 * aim * aim * size
    for _ in range(_NEWTON_STEPS):
        error = newton_step(model, work, tree, placed, size, goal)
        if not error > goal:
            return math.sqrt(error / size)
        _apply_unknowns(model, work, tree, placed.ports)
    return math.inf


@kernel
def _apply_unknowns(model: Model, work: Work, tree: Tree, count: int) -> None:
    """Set the ports' impulses and velocities to suit the unknowns."""
    for index in range(count):
        port = work.ports[index]
        port.velocity, port.impulse = port.free_velocity, ZERO_SIX
    for index in range(tree.couplings[0], tree.couplings[1]):
        coupling, unknown = model.couplings[index], work.unknowns[index - tree.couplings[0]]
        apply_impulse(work, count, coupling.port, scale6(coupling.lane, unknown.impulse[0]))
    for port_index in range(count):
        port, total = work.ports[port_index], ZERO_SIX
        for index in range(port.contacts[0], port.contacts[1]):
            total = add6(total, wrench_at(unknown_of(work, tree, index).impulse, work.contacts[index].offset))
        apply_impulse(work, count, port_index, total)


@inline
def _sweep_contacts(model: Model, work: Work, tree: Tree, count: int) -> None:
    """The points of one body see each other at once; other ports see their sum."""
    for port_index in range(count):
        port = work.ports[port_index]
        velocity, added = port.velocity, ZERO_SIX
        for index in range(port.contacts[0], port.contacts[1]):
            contact, unknown = work.contacts[index], unknown_of(work, tree, index)
            if contact.is_leg:
                continue
            own = add(contact.excess, rotate(contact.compliance, unknown.impulse))
            impulse = next_impulse(
                model, contact, unknown.impulse, add(own, at_point(velocity, contact.offset))
            )
            change = sub(impulse, unknown.impulse)
            unknown.impulse, unknown.change = impulse, change
            velocity = add6(velocity, combine(contact.reach, change))
            added = add6(added, wrench_at(change, contact.offset))
        port.velocity = velocity
        spread_impulse(work, count, port_index, added)


@inline
def _measure(work: Work, unknowns: int) -> tuple[float, float]:
    """The last sweep's change and the impulses, as energies: their ratio holds at any scale."""
    error = size = 0.0
    for index in range(unknowns):
        unknown = work.unknowns[index]
        error += unknown.weight * dot(unknown.change, unknown.change)
        size += unknown.weight * dot(unknown.impulse, unknown.impulse)
    return error, size
