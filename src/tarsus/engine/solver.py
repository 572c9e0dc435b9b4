"""Finds the contacts' impulses: block Gauss-Seidel over the patches, each of which is solved exactly.

Anderson acceleration joins in once the sweeps converge slowly, and Newton's method for the whole island
after that.
"""

import math

from tarsus.engine.anderson import extrapolate, restore_last_sweep
from tarsus.engine.contacts import unknown_of
from tarsus.engine.fem_feet import PREDICT, sweep_fem_pads
from tarsus.engine.friction import next_impulse
from tarsus.engine.jit import inline, kernel
from tarsus.engine.mobilities import weigh_points
from tarsus.engine.model_tables import Model
from tarsus.engine.newton import newton_step
from tarsus.engine.patch_newton import gather_contacts, solve_patch
from tarsus.engine.patches import patch_velocity, push_apart
from tarsus.engine.ports import clear_impulses
from tarsus.engine.spatial import ZERO_SIX, add6, at_point, dot6, wrench_at
from tarsus.engine.state_tables import State
from tarsus.engine.vectors import add, dot, rotate, sub
from tarsus.engine.wide import combine, narrow, wide
from tarsus.engine.work_tables import Island, Patch, Work

_CHEAP_SWEEPS = 3  # before this many, the solver aims below its tolerance
_SLOW = 0.05  # the ratio of two sweeps' squared errors from which Anderson acceleration pays
_PLAIN_SHARE = 0.25  # of the sweeps allowed, the last ones; they undo an extrapolation that overshot
_NEWTON_AFTER = (5, 24)  # sweeps: the first number plus the number of patches, up to the second
_NEWTON_STEPS = 30
_DAMPINGS = (1.0, 10.0, 0.1, 100.0)  # of its attempts in turn, so that they do not all fail alike
_SHORT_HISTORY = 5  # in a heap that tumbles, which also waits four times as long for Newton's steps
_PATCH_SHARE = 0.1  # of the squared tolerance, for the solution of each patch
_PATCH_REDUCTION = 1e-3  # of a patch's squared error in one sweep, since the other patches will disturb it
_PAD_SHARE = 0.05  # of the squared tolerance, for the nodes of each finite-element pad


@kernel
def solve_impulses(
    model: Model, state: State, work: Work, island: Island, tolerance: float, max_sweeps: int
) -> tuple[int, float]:
    """Starts from the unknowns' present values. Returns the number of sweeps and the relative residual."""
    unknowns, is_coarse = island.unknowns, island.precision > 1.0
    period = _NEWTON_AFTER[1] if island.has_legs else min(_NEWTON_AFTER[0] + island.patches, _NEWTON_AFTER[1])
    period *= 4 if is_coarse else 1
    _apply_unknowns(model, work, island)
    if island.has_legs:
        sweep_fem_pads(model, state, work, island, PREDICT)
    remembered, last_error, size = -1, math.inf, _size(work, unknowns)
    sweeps, is_slow, after_newton = 0, island.has_legs, False
    while True:
        sweeps += 1
        # Sweeps over finite-element pads are not cheap, and their anchors rule out creep.
        aim = (tolerance if island.has_legs else tolerance * min(1.0, sweeps / _CHEAP_SWEEPS)) ** 2
        error = _sweep(model, work, island, _PATCH_SHARE * aim, size, sweeps == 1 or is_slow)
        if island.has_legs:
            error += sweep_fem_pads(model, state, work, island, _PAD_SHARE * aim * size)
            error += _change_of_legs(work, island)
        size = _size(work, unknowns)
        if not error > aim * size or sweeps >= max_sweeps:
            return sweeps, math.sqrt(error / max(size, error)) if error != 0.0 else 0.0
        is_slow |= error > _SLOW * last_error
        if not is_slow or (sweeps >= (1.0 - _PLAIN_SHARE) * max_sweeps and not after_newton):
            last_error = error
            continue
        if after_newton and error < last_error:
            remembered, after_newton = -1, False
        if (remembered > 0 and error > 4.0 * last_error) or (after_newton and not error < last_error):
            restore_last_sweep(work, unknowns)
            remembered, after_newton = -1, False
        elif sweeps % period == 0:
            extrapolate(work, unknowns, -1)  # only remembers this sweep
            residual = _take_newton_steps(model, work, island, aim, _DAMPINGS[(sweeps // period - 1) % 4])
            if residual * residual <= aim and not island.has_legs:
                return sweeps, residual
            if math.isnan(residual):
                restore_last_sweep(work, unknowns)
            remembered, last_error, after_newton = -1, error, True
        else:
            remembered = 0 if is_coarse and remembered == _SHORT_HISTORY else remembered
            remembered, last_error = extrapolate(work, unknowns, remembered), error
        if remembered != 0:
            _apply_unknowns(model, work, island)


@inline
def _take_newton_steps(model: Model, work: Work, island: Island, aim: float, damping: float) -> float:
    """Returns the relative residual. A sweep cannot confirm it: a wedged point could also open instead."""
    patch_index = island.first_patch
    while patch_index >= 0:
        patch = work.patches[patch_index]
        if patch.groups[0] < 0:
            gather_contacts(work, patch)
        patch_index = patch.next
    for _ in range(_NEWTON_STEPS):
        error = newton_step(model, work, island, 1e-4 * aim, damping)
        if not error > 1e-4 * aim:
            return math.sqrt(error)
    return math.inf


@kernel
def _apply_unknowns(model: Model, work: Work, island: Island) -> None:
    """Set the ports' impulses and velocities to suit the unknowns."""
    tree_index, patch_index = island.first_tree, island.first_patch
    while tree_index >= 0:
        clear_impulses(work, model.trees[tree_index], work.trees[tree_index])
        tree_index = work.trees[tree_index].next
    while patch_index >= 0:
        patch, total = work.patches[patch_index], ZERO_SIX
        for index in range(patch.contacts[0], patch.contacts[1]):
            total = add6(total, wrench_at(unknown_of(work, index).impulse, work.contacts[index].offset))
        if dot6(total, total) != 0.0:
            push_apart(work, patch, total)
        patch_index = patch.next


@inline
def _sweep(model: Model, work: Work, island: Island, aim: float, size: float, must_step: bool) -> float:
    """Returns the errors that the patches had when their turns came, as an energy."""
    error, patch_index = 0.0, island.first_patch
    while patch_index >= 0:
        patch = work.patches[patch_index]
        own, is_exact = math.nan, True
        if patch.is_block:
            enough = _PATCH_REDUCTION if island.patches > 1 else 0.0
            own = solve_patch(model, work, patch, aim, size / island.patches, enough, must_step)
        if math.isnan(own):
            own = _sweep_points(model, work, patch, island.stays_jammed)
            is_exact = patch.is_round and patch.contacts[1] - patch.contacts[0] == 1
        if is_exact and island.patches == 1:  # nothing else can disturb its solution
            own = min(own, aim * size)
        error, patch_index = error + own, patch.next
    return error


@kernel
def _sweep_points(model: Model, work: Work, patch: Patch, stays_jammed: bool) -> float:
    """Solves each point of a patch in turn. Returns the change in their impulses, as an energy."""
    if not patch.has_point_mobilities:
        weigh_points(work, patch)
    velocity, added, error = wide(patch_velocity(work, patch)), ZERO_SIX, 0.0
    for index in range(patch.contacts[0], patch.contacts[1]):
        contact, unknown = work.contacts[index], unknown_of(work, index)
        if contact.is_leg:
            continue
        own = add(contact.excess, rotate(contact.compliance, unknown.impulse))
        moving = add(own, at_point(narrow(velocity), contact.offset))
        impulse = next_impulse(model, work.arc[0], contact, unknown.impulse, moving, stays_jammed)
        change = sub(impulse, unknown.impulse)
        unknown.impulse, unknown.change = impulse, change
        velocity = velocity + combine(contact.reach, change)
        added, error = (
            add6(added, wrench_at(change, contact.offset)),
            error + unknown.weight * dot(change, change),
        )
    if error != 0.0:
        push_apart(work, patch, added)
    return error


@inline
def _change_of_legs(work: Work, island: Island) -> float:
    error, patch_index = 0.0, island.first_patch
    while patch_index >= 0:
        patch = work.patches[patch_index]
        for index in range(patch.contacts[0], patch.contacts[1]):
            if work.contacts[index].is_leg:
                unknown = unknown_of(work, index)
                error += unknown.weight * dot(unknown.change, unknown.change)
        patch_index = patch.next
    return error


@kernel
def _size(work: Work, unknowns: int) -> float:
    """The impulses as an energy, like the errors. The ratio of the two holds at any scale."""
    size = 0.0
    for index in range(unknowns):
        unknown = work.unknowns[index]
        size += unknown.weight * dot(unknown.impulse, unknown.impulse)
    return size
