"""One time step: positions drift by the last velocities, then one linearly implicit kick gives the next."""

from tarsus.engine.accounts import accept_tree
from tarsus.engine.calls import call
from tarsus.engine.collision import find_contacts
from tarsus.engine.contact_results import accept_contacts
from tarsus.engine.contacts import open_contacts, weigh_contacts
from tarsus.engine.couplings import weigh_couplings
from tarsus.engine.drives.stages import linearise_drives, open_drives, revise_drives
from tarsus.engine.factor import factorise, substitute
from tarsus.engine.flight import keep_momenta
from tarsus.engine.fluids.stages import open_fluids
from tarsus.engine.guards import check_velocities, improve_guess
from tarsus.engine.jit import inline, kernel
from tarsus.engine.joints import GAVE_UP, REVISED, SETTLED, linearise_joints, revise_joints
from tarsus.engine.lone import condense_lone, substitute_lone
from tarsus.engine.model_tables import Model
from tarsus.engine.pads import deflect_pads
from tarsus.engine.ports import condense, load_joints, open_ports
from tarsus.engine.solver import solve_impulses
from tarsus.engine.state_tables import State
from tarsus.engine.ties import open_couplings, revise_tendons
from tarsus.engine.tree import advance_positions, find_bias, place_bodies
from tarsus.engine.vectors import ZERO
from tarsus.engine.work_tables import Island, Work
from tarsus.engine.world.tables import World

_BOLD_PASSES = 3  # in which any number of joints may be released at once
_FINE = 1e-2  # of the tolerance after them: a joint that contacts pin needs that to choose its piece
_BIAS_ROUNDS = 3


@kernel
def step(model: Model, state: State, work: Work, world: World) -> None:
    """Advance the clock by dt. The first call leaves it at zero, and gives half a kick."""
    clock, dt = state.clock[0], model.settings[0].dt
    clock.index += 1
    clock.kick = dt if clock.index > 0 else 0.5 * dt
    work.counts[0].patches, work.counts[0].contacts, work.arc[0].pair = 0, 0, -1
    for index in range(len(model.trees)):
        _place(model, state, work, index)
    if world.search[0].address != 0:
        call(world.search[0].address, (model, state, work, world))
    converged, clock.last_iterations, clock.last_residual = True, 0, 0.0
    for index in range(len(model.trees)):
        if work.trees[index].island == index:
            island = work.islands[index]
            _open(model, state, work, island)
            converged &= _solve(model, state, work, island)
            _accept(model, state, work, island)
    clock.sweeps = max(clock.sweeps, clock.last_iterations)
    clock.residual = max(clock.residual, clock.last_residual)
    clock.last_converged = converged
    clock.unconverged += 0 if converged else 1


@inline
def _place(model: Model, state: State, work: Work, index: int) -> None:
    clock, tree, placed, island = state.clock[0], model.trees[index], work.trees[index], work.islands[index]
    if clock.index > 0:
        advance_positions(model, state, tree)
    place_bodies(model, state, work, tree, placed)
    find_bias(model, state, work, tree, _lead(model, state))
    if tree.fluid_column >= 0:
        open_fluids(model, state, work, tree, placed)
    open_ports(work, tree, placed)
    island.first_patch, island.unknowns, island.has_legs, island.has_couplings = -1, 0, False, False
    placed.contact_work = ZERO


@inline
def _lead(model: Model, state: State) -> float:
    """From the time of the last velocities to the clock's."""
    return state.clock[0].kick - 0.5 * model.settings[0].dt


@inline
def _open(model: Model, state: State, work: Work, island: Island) -> None:
    index = island.first_tree
    while index >= 0:
        tree, placed = model.trees[index], work.trees[index]
        find_contacts(model, state, work, tree, placed)
        open_couplings(model, state, work, tree, island)
        open_drives(model, state, work, tree)
        index = placed.next
    open_contacts(model, state, work, island)


@inline
def _solve(model: Model, state: State, work: Work, island: Island) -> bool:
    """Solve until the joints' pieces and the bias agree with the result. Returns whether it converged."""
    clock, settings = state.clock[0], model.settings[0]
    passes = bias_rounds = sweeps = 0
    while True:
        _condense(model, state, work, island)
        residual = 0.0
        if island.unknowns > 0:
            weigh_contacts(work, island)
            tolerance = settings.tolerance * island.precision * (_FINE if passes >= _BOLD_PASSES else 1.0)
            taken, residual = solve_impulses(model, state, work, island, tolerance)
            sweeps += taken
        passes += 1
        outcome = _revise(model, state, work, island, passes > _BOLD_PASSES)
        if outcome == REVISED:
            continue
        if bias_rounds == _BIAS_ROUNDS or not _improve_bias(model, state, work, island):
            clock.last_iterations = max(clock.last_iterations, sweeps)
            clock.last_residual = max(clock.last_residual, residual)
            return outcome != GAVE_UP and residual <= settings.tolerance * max(island.precision, 1.0)
        bias_rounds += 1


@inline
def _condense(model: Model, state: State, work: Work, island: Island) -> None:
    index = island.first_tree
    while index >= 0:
        tree, placed = model.trees[index], work.trees[index]
        if tree.is_lone:
            condense_lone(state, work, tree, placed)
        else:
            linearise_joints(model, state, work, tree)
            linearise_drives(model, state, work, tree)
            factorise(model, state, work, tree)
            condense(model, state, work, tree, placed)
            weigh_couplings(model, state, work, tree)
        index = placed.next


@inline
def _revise(model: Model, state: State, work: Work, island: Island, cautious: bool) -> int:
    """Find the joints' changes of velocity, and put each on the piece of its law that suits them."""
    index, outcome = island.first_tree, SETTLED
    while index >= 0:
        tree, placed = model.trees[index], work.trees[index]
        index = placed.next
        if tree.is_lone:
            substitute_lone(work, tree, placed)
            continue
        load_joints(model, work, tree, placed)
        substitute(model, work, tree)
        outcome = max(outcome, revise_joints(model, state, work, tree, cautious))
        outcome = max(outcome, revise_drives(model, state, work, tree, cautious))
        outcome = REVISED if revise_tendons(model, state, work, tree) else outcome
    return outcome


@inline
def _improve_bias(model: Model, state: State, work: Work, island: Island) -> bool:
    index, improved = island.first_tree, False
    while index >= 0:
        if improve_guess(model, state, work, model.trees[index]):
            find_bias(model, state, work, model.trees[index], _lead(model, state))
            improved = True
        index = work.trees[index].next
    return improved


@inline
def _accept(model: Model, state: State, work: Work, island: Island) -> None:
    accept_contacts(model, state, work, island)
    index = island.first_tree
    while index >= 0:
        tree, placed = model.trees[index], work.trees[index]
        accept_tree(model, state, work, tree, placed, state.trees[index])
        check_velocities(model, state, tree)
        keep_momenta(model, state, work, tree, placed, state.trees[index])
        deflect_pads(model, state, work, tree)
        index = placed.next
