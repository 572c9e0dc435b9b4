"""Newton's method for all the contacts of an island, for the few steps that sweeps cannot finish.

Sweeps are slow where patches are strongly coupled: two feet under stuck joints, a light body pinched under a
heavy one, a tall stack. Each patch is linearised as in `patch_newton.py`, which leaves six equations for each
port that carries load:

    Δv + W K Δv = W correction.
"""

import math

from tarsus.engine.block_system import add_block, clear_system, solve_system
from tarsus.engine.jit import inline, kernel
from tarsus.engine.lanes import Wide
from tarsus.engine.model_tables import Model
from tarsus.engine.patch_newton import find_errors, linearise_patch, move_impulses
from tarsus.engine.patches import patch_velocity, push_apart, reaction, relative, relative_matrix
from tarsus.engine.ports import cross_mobility
from tarsus.engine.spatial import ZERO_SIX, Six
from tarsus.engine.wide import Mat6, narrow, product, times_mat6, transposed_mat6, wide
from tarsus.engine.work_tables import Island, Patch, Work


@kernel
def newton_step(model: Model, work: Work, island: Island, aim: float, damping: float) -> float:
    """Returns the squared relative error of the impulses, and moves them if that is above `aim`.

    The result is NaN if there are too many equations. The steps are damped by `damping` times the relative
    error.
    """
    error = _find_errors(model, work, island)
    if not error > aim:
        return error
    count = _number_ports(work, island)
    if count > len(work.equations):
        return math.nan
    clear_system(work, count)
    patch_index = island.first_patch
    while patch_index >= 0:
        patch = work.patches[patch_index]
        stiffness, impulse = linearise_patch(work, patch, damping * math.sqrt(error))
        if patch.is_loaded:
            _add_patch(work, count, patch, stiffness, impulse)
        patch_index = patch.next
    if not solve_system(work, count):
        return math.nan
    patch_index = island.first_patch
    while patch_index >= 0:
        patch = work.patches[patch_index]
        change = relative(_change_at(work, patch.port), _change_at(work, patch.other_port), patch.shift)
        push_apart(work, patch, narrow(move_impulses(work, patch, change)))
        patch_index = patch.next
    return error


@inline
def _find_errors(model: Model, work: Work, island: Island) -> float:
    error, size, patch_index = 0.0, 1e-300, island.first_patch
    while patch_index >= 0:
        patch = work.patches[patch_index]
        own_error, own_size = find_errors(model, work, patch, patch_velocity(work, patch))
        error, size, patch.is_loaded = error + own_error, size + own_size, False
        for index in range(patch.groups[0], patch.groups[1]):
            x, y, z = work.contact_groups[index].slope
            trace = x[0] + y[1] + z[2]  # zero for a point that is open, and else at least one
            patch.is_loaded |= trace[0] + trace[1] + trace[2] + trace[3] > 0.5
        patch.is_loaded |= own_error > 0.0
        patch_index = patch.next
    return error / (size + error)


@inline
def _number_ports(work: Work, island: Island) -> int:
    """Gives each port that carries load its place among the equations. Returns how many there are."""
    tree_index, patch_index, count = island.first_tree, island.first_patch, 0
    while tree_index >= 0:
        placed = work.trees[tree_index]
        for index in range(placed.ports[0], placed.ports[1]):
            work.ports[index].equation = -1
        tree_index = placed.next
    while patch_index >= 0:
        patch = work.patches[patch_index]
        for index in (patch.port, patch.other_port):
            if patch.is_loaded and index >= 0 and work.ports[index].equation < 0:
                work.ports[index].equation, count = count, count + 1
        patch_index = patch.next
    return count


@inline
def _add_patch(work: Work, count: int, patch: Patch, stiffness: Mat6, impulse: Wide) -> None:
    """For a patch whose impulse changes by `impulse` − `stiffness` × the change in its velocity."""
    port, other = patch.port, patch.other_port
    _add_effects(work, count, port, port, stiffness, impulse)
    if other >= 0:
        shift = relative_matrix(patch.shift)
        reacting, by_other = transposed_mat6(shift), product(stiffness, shift)
        on_other = wide(reaction(narrow(impulse), patch.shift))
        _add_effects(work, count, port, other, by_other, wide(ZERO_SIX))
        _add_effects(work, count, other, port, product(reacting, stiffness), on_other)
        _add_effects(work, count, other, other, product(reacting, by_other), wide(ZERO_SIX))


@kernel
def _add_effects(work: Work, count: int, pushed: int, moved: int, stiffness: Mat6, impulse: Wide) -> None:
    """The impulse at one port changes by `impulse` − `stiffness` × the change in the velocity of `moved`."""
    first, end = work.trees[work.ports[pushed].tree].ports
    for index in range(first, end):
        row = work.ports[index].equation
        if row >= 0:
            mobility, equation = cross_mobility(work, index, pushed), work.equations[row]
            equation.value = equation.value + times_mat6(mobility, narrow(impulse))
            add_block(work, count, row, work.ports[moved].equation, product(mobility, stiffness))


@kernel
def _change_at(work: Work, port: int) -> Six:
    """Of a loaded port's velocity. That of another has no effect."""
    row = work.ports[port].equation if port >= 0 else -1
    return narrow(work.equations[row].value) if row >= 0 else ZERO_SIX
