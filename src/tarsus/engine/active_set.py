"""Solves one island's step by an active-set iteration.

Each pass fixes the modes of the joints, drives and tendons (moving, stuck, on a stop, saturated, slack),
solves for the contacts' impulses, and updates the modes. The bias forces are updated with them in fast
motion. The step has converged when a pass changes nothing. A tree is only factorised again if its matrix has
changed.
"""

import math

from tarsus.engine.couplings import factorise_couplings, find_free_errors, solve_couplings
from tarsus.engine.drives.stages import linearise_drives, revise_drives
from tarsus.engine.factor import eliminate_impulses, factorise, substitute
from tarsus.engine.guards import bias_error, improve_guess
from tarsus.engine.jit import inline, kernel
from tarsus.engine.joints import (
    GAVE_UP,
    RELOADED,
    REVISED,
    SETTLED,
    linearise_joints,
    predict_modes,
    revise_joints,
)
from tarsus.engine.lone import condense_lone, substitute_lone
from tarsus.engine.mobilities import weigh_patches
from tarsus.engine.model_tables import Model, Tree
from tarsus.engine.ports import factorise_ports, find_free_velocities, load_joints
from tarsus.engine.relaxation import MAX_RELEASES
from tarsus.engine.scrub import allow_scrub, allow_scrub_on_rails
from tarsus.engine.solver import solve_impulses
from tarsus.engine.state_tables import State
from tarsus.engine.ties import revise_tendons
from tarsus.engine.tree import find_bias
from tarsus.engine.vectors import ZERO
from tarsus.engine.work_tables import Island, Work

_BOLD_PASSES = 4  # in which any number of joints may be released at once
_FINE = 1e-2  # of the tolerance after them: a joint that contacts pin needs that to choose its mode
_JAMMING_PASSES = 8  # after them, the modes may be cycling with a point that jams and opens in turns
_SWITCHING = 25  # steps for which a tree's modes are predicted after one of them has changed
_BIAS_ROUNDS = 30
# A step may take this many times `max_sweeps` in all, and at least the second number of sweeps. Then it is
# brought to an end, with solves of the third number.
_BUDGET, _LEAST_BUDGET, _LAST_SWEEPS = 8, 1000, 10


@kernel
def solve_island(model: Model, state: State, work: Work, island: Island) -> bool:
    """Returns whether it converged."""
    clock, settings = state.clock[0], model.settings[0]
    _start(model, state, work, island)
    passes = rounds = sweeps = 0
    last_error, share = math.inf, 1.0
    while True:
        is_new, residual = _assemble(model, state, work, island), 0.0
        is_cautious, is_late = (
            passes >= _BOLD_PASSES,
            sweeps > max(_BUDGET * settings.max_sweeps, _LEAST_BUDGET),
        )
        island.stays_jammed = passes >= _JAMMING_PASSES
        if island.unknowns > 0:
            if is_new:
                weigh_patches(work, island)
            taken, residual = _solve_contacts(model, state, work, island, is_cautious, is_late)
            sweeps += taken
        if is_late:
            _end_releases(model, work, island)
        outcome = _revise(model, state, work, island, is_cautious and not is_late)
        error = _bias_error(model, state, work, island) if outcome < RELOADED or passes < 2 else 0.0
        passes += outcome >= RELOADED
        if error > 1.0 and rounds < _BIAS_ROUNDS:
            share *= 0.5 if error > 0.7 * last_error and outcome < RELOADED and rounds > 1 else 1.0
            _improve_bias(model, state, work, island, share)
            rounds, last_error = rounds + 1, error
        elif outcome < RELOADED:
            clock.last_iterations = max(clock.last_iterations, sweeps)
            clock.last_residual = max(clock.last_residual, residual)
            is_close = residual <= settings.tolerance * max(island.precision, 1.0)
            return outcome != GAVE_UP and is_close and not error > 1.0


@inline
def _solve_contacts(
    model: Model, state: State, work: Work, island: Island, is_fine: bool, is_late: bool
) -> tuple[int, float]:
    """If the solver fails from the warm start, it starts again from zero and has twice as long.

    A heap of bodies is not tried again: it converges slowly from any start.
    """
    settings = model.settings[0]
    tolerance, most = settings.tolerance * island.precision, _LAST_SWEEPS if is_late else settings.max_sweeps
    sweeps, residual = solve_impulses(
        model, state, work, island, tolerance * (_FINE if is_fine else 1.0), most
    )
    if (
        residual <= max(tolerance, settings.tolerance)
        or is_late
        or island.precision > 1.0
        or not settings.refine
    ):
        return sweeps, residual
    for index in range(island.unknowns):
        work.unknowns[index].impulse = ZERO
    more, residual = solve_impulses(model, state, work, island, tolerance, 2 * most)
    return sweeps + more, residual


@kernel
def _end_releases(model: Model, work: Work, island: Island) -> None:
    """Each joint and drive that has changed its mode in this step counts as having done so too often."""
    index = island.first_tree
    while index >= 0:
        tree = model.trees[index]
        for body in range(tree.bodies[0], tree.bodies[1]):
            work.bodies[body].releases *= MAX_RELEASES if work.bodies[body].releases < MAX_RELEASES else 1
        for drive in range(tree.drives[0], tree.drives[1]):
            work.drives[drive].revisions *= MAX_RELEASES if work.drives[drive].revisions < MAX_RELEASES else 1
        index = work.trees[index].next


@inline
def _start(model: Model, state: State, work: Work, island: Island) -> None:
    index = island.first_tree
    while index >= 0:
        tree, placed, memory = model.trees[index], work.trees[index], state.trees[index]
        if not tree.is_lone:
            linearise_joints(model, state, work, tree)
            if memory.switching > 0:
                predict_modes(model, state, work, tree)
                memory.switching -= 1
            linearise_drives(model, state, work, tree)
            if tree.is_prescribed and tree.floats:
                allow_scrub(model, state, work, island, index)
            elif tree.is_prescribed:
                allow_scrub_on_rails(model, state, work, island, index)
        placed.is_factorised, index = False, placed.next


@inline
def _assemble(model: Model, state: State, work: Work, island: Island) -> bool:
    """Brings each tree's linear system up to date. Returns whether any matrix is new."""
    index, is_new = island.first_tree, False
    while index >= 0:
        tree, placed = model.trees[index], work.trees[index]
        is_new, index = is_new or not placed.is_factorised, placed.next
        has_couplings = tree.couplings[1] > tree.couplings[0]
        if tree.is_lone:
            condense_lone(state, work, tree, placed)
        elif placed.is_factorised:
            eliminate_impulses(model, state, work, tree)
        else:
            factorise(model, state, work, tree)
            factorise_ports(model, work, tree, placed)
            if has_couplings:
                factorise_couplings(model, state, work, tree, placed)
        if has_couplings:
            find_free_errors(model, work, tree)
        if not tree.is_lone:
            find_free_velocities(state, work, placed)
        placed.is_factorised = True
    return is_new


@inline
def _revise(model: Model, state: State, work: Work, island: Island, cautious: bool) -> int:
    """Find the joints' changes of velocity, and put each in the mode that suits them."""
    index, outcome = island.first_tree, SETTLED
    while index >= 0:
        tree, placed, memory = model.trees[index], work.trees[index], state.trees[index]
        index = placed.next
        if tree.is_lone:
            substitute_lone(work, tree, placed)
            continue
        load_joints(work, placed)
        if tree.couplings[1] > tree.couplings[0]:
            solve_couplings(model, work, tree)
        substitute(model, work, tree)
        of_drives = revise_drives(model, state, work, tree, cautious)
        of_joints = revise_joints(model, state, work, tree, _allowance(tree, cautious, of_drives))
        own = max(of_joints, of_drives)
        own = max(own, revise_tendons(model, state, work, tree, _allowance(tree, cautious, own)))
        if of_joints >= RELOADED:
            memory.switching = _SWITCHING
        if own >= RELOADED and tree.drives[1] > tree.drives[0]:
            linearise_joints(model, state, work, tree)
            linearise_drives(model, state, work, tree)
        placed.is_factorised, outcome = own != REVISED, max(outcome, own)
    return outcome


@inline
def _allowance(tree: Tree, cautious: bool, outcome: int) -> int:
    """How many modes may be released. A cautious pass releases one, since a set of changes can cycle."""
    return int(outcome < RELOADED) if cautious else tree.bodies[1] + tree.couplings[1]


@inline
def _bias_error(model: Model, state: State, work: Work, island: Island) -> float:
    index, error = island.first_tree, 0.0
    while index >= 0:
        is_smooth = island.unknowns == 0 and state.trees[index].switching == 0
        work.trees[index].bias_error = bias_error(model, state, work, model.trees[index], is_smooth)
        error, index = max(error, work.trees[index].bias_error), work.trees[index].next
    return error


@inline
def _improve_bias(model: Model, state: State, work: Work, island: Island, share: float) -> None:
    index = island.first_tree
    while index >= 0:
        if work.trees[index].bias_error > 1.0:
            improve_guess(state, work, model.trees[index], share)
            find_bias(model, state, work, model.trees[index], 0.5 * state.clock[0].behind)
        index = work.trees[index].next
