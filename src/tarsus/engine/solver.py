"""Finds the impulses of contacts and couplings: Gauss-Seidel sweeps over their proximal maps."""

import math

from tarsus.engine.anderson import extrapolate, restore_last_sweep
from tarsus.engine.contacts import unknown_of
from tarsus.engine.couplings import sweep_couplings
from tarsus.engine.fem_feet import PREDICT, sweep_fem_pads
from tarsus.engine.friction import next_impulse
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.newton import newton_step
from tarsus.engine.patches import patch_velocity, push_apart
from tarsus.engine.ports import apply_impulse, spread_impulse
from tarsus.engine.spatial import ZERO_SIX, add6, at_point, dot6, scale6, wrench_at
from tarsus.engine.state_tables import State
from tarsus.engine.vectors import add, dot, rotate, sub
from tarsus.engine.wide import (
    combine,
    narrow,
    wide,
)
from tarsus.engine.work_tables import Island, Work

_CHEAP_SWEEPS = 5  # before this many, the solver aims below its tolerance
_PLAIN_SWEEPS = 50  # the last ones allowed; they undo an extrapolation that overshot
_NEWTON_EVERY = 24  # sweeps
_NEWTON_STEPS = 30
_SHORT_HISTORY = 5  # in a heap that tumbles, which also waits four times as long for Newton's steps
_PAD_SHARE = 0.05  # of the squared tolerance, for the nodes of each coupled pad


@kernel
def solve_impulses(
    model: Model, state: State, work: Work, island: Island, tolerance: float
) -> tuple[int, float]:
    """Start from the unknowns' present values. Returns the number of sweeps and the relative residual."""
    settings, unknowns = model.settings[0], island.unknowns
    _apply_unknowns(model, work, island)
    remembered, last_error, is_coarse = -1, math.inf, island.precision > 1.0
    sweeps, size, after_newton = 0, 0.0, False
    if island.has_legs:
        sweep_fem_pads(model, state, work, island, PREDICT)
        size = _measure(work, unknowns)[1]
    while True:
        sweeps += 1
        _sweep_couplings(model, work, island)
        _sweep_contacts(model, work, island)
        aim, within_pads = tolerance * min(1.0, sweeps / _CHEAP_SWEEPS), 0.0
        if island.has_legs:
            aim = tolerance  # these sweeps are not cheap, and the pads' anchors rule out creep
            within_pads = sweep_fem_pads(model, state, work, island, _PAD_SHARE * aim * aim * size)
        error, size = _measure(work, unknowns)
        error += within_pads
        if not error > aim * aim * size or sweeps >= settings.max_sweeps:
            if sweeps >= settings.max_sweeps:  # the couplings hold even then
                _sweep_couplings(model, work, island)
            return sweeps, math.sqrt(error / size) if size > 0.0 else 0.0
        if sweeps >= settings.max_sweeps - _PLAIN_SWEEPS and not after_newton:
            continue
        if after_newton and error < last_error:
            remembered, after_newton = -1, False
        if (remembered > 0 and error > 4.0 * last_error) or after_newton:
            restore_last_sweep(work, unknowns)
            remembered, after_newton = -1, False
        elif sweeps % (_NEWTON_EVERY * (4 if is_coarse else 1)) == 0:
            extrapolate(work, unknowns, -1)  # only remembers this sweep
            residual = _take_newton_steps(model, work, island, size, aim)
            if residual <= aim and not island.has_legs:
                return sweeps, residual
            remembered, last_error, after_newton = -1, error, True
        else:
            remembered = 0 if is_coarse and remembered == _SHORT_HISTORY else remembered
            remembered, last_error = extrapolate(work, unknowns, remembered), error
        if remembered != 0:
            _apply_unknowns(model, work, island)


@inline
def _take_newton_steps(model: Model, work: Work, island: Island, size: float, aim: float) -> float:
    """Returns the relative residual. A sweep cannot confirm it: a wedged point could also open instead."""
    goal = 1e-4 * aim * aim * size
    for _ in range(_NEWTON_STEPS):
        error = newton_step(model, work, island, size, goal)
        if not error > goal:
            return math.sqrt(error / size)
        _apply_unknowns(model, work, island)
    return math.inf


@kernel
def _apply_unknowns(model: Model, work: Work, island: Island) -> None:
    """Set the ports' impulses and velocities to suit the unknowns."""
    tree_index, patch_index = island.first_tree, island.first_patch
    while tree_index >= 0:
        tree, placed = model.trees[tree_index], work.trees[tree_index]
        for index in range(placed.ports[0], placed.ports[1]):
            port = work.ports[index]
            port.velocity, port.impulse = port.free_velocity, ZERO_SIX
        for index in range(tree.couplings[0], tree.couplings[1]):
            coupling, unknown = model.couplings[index], work.unknowns[work.couplings[index].unknown]
            apply_impulse(work, coupling.port, scale6(coupling.lane, unknown.impulse[0]))
        tree_index = placed.next
    while patch_index >= 0:
        patch, total = work.patches[patch_index], ZERO_SIX
        for index in range(patch.contacts[0], patch.contacts[1]):
            total = add6(total, wrench_at(unknown_of(work, index).impulse, work.contacts[index].offset))
        if dot6(total, total) != 0.0:
            push_apart(work, patch, total)
        patch_index = patch.next


@inline
def _sweep_couplings(model: Model, work: Work, island: Island) -> None:
    index = island.first_tree if island.has_couplings else -1
    while index >= 0:
        sweep_couplings(model, work, model.trees[index])
        index = work.trees[index].next


@inline
def _sweep_contacts(model: Model, work: Work, island: Island) -> None:
    """The points of one patch see each other at once; other patches see their sum."""
    patch_index = island.first_patch
    while patch_index >= 0:
        patch = work.patches[patch_index]
        velocity, added, patch_index = wide(patch_velocity(work, patch)), ZERO_SIX, patch.next
        for index in range(patch.contacts[0], patch.contacts[1]):
            contact, unknown = work.contacts[index], unknown_of(work, index)
            if contact.is_leg:
                continue
            own = add(contact.excess, rotate(contact.compliance, unknown.impulse))
            impulse = next_impulse(
                model,
                work.arc[0],
                contact,
                unknown.impulse,
                add(own, at_point(narrow(velocity), contact.offset)),
            )
            change = sub(impulse, unknown.impulse)
            unknown.impulse, unknown.change = impulse, change
            velocity = velocity + combine(contact.reach, change)
            added = add6(added, wrench_at(change, contact.offset))
        if dot6(added, added) == 0.0:
            continue
        if patch.other_port >= 0:
            push_apart(work, patch, added)
        else:
            work.ports[patch.port].velocity = narrow(velocity)
            spread_impulse(work, patch.port, added)


@inline
def _measure(work: Work, unknowns: int) -> tuple[float, float]:
    """The last sweep's change and the impulses, as energies: their ratio holds at any scale."""
    error = size = 0.0
    for index in range(unknowns):
        unknown = work.unknowns[index]
        error += unknown.weight * dot(unknown.change, unknown.change)
        size += unknown.weight * dot(unknown.impulse, unknown.impulse)
    return error, size
