"""One time step: positions drift by the last velocities, then one linearly implicit kick gives the next."""

from tarsus.engine.accounts import accept_tree
from tarsus.engine.active_set import solve_island
from tarsus.engine.calls import call
from tarsus.engine.collision import find_contacts
from tarsus.engine.contact_results import accept_contacts
from tarsus.engine.contacts import open_contacts
from tarsus.engine.division import advance_clock, limit_next_substep
from tarsus.engine.drives.stages import open_drives
from tarsus.engine.flight import keep_momenta
from tarsus.engine.fluids.stages import open_fluids
from tarsus.engine.guards import check_velocities
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.pads import deflect_pads
from tarsus.engine.peaks import spread_impacts
from tarsus.engine.ports import open_ports
from tarsus.engine.state_tables import State
from tarsus.engine.ties import open_couplings
from tarsus.engine.tree import advance_positions, find_bias, place_bodies
from tarsus.engine.vectors import ZERO
from tarsus.engine.work_tables import Island, Work
from tarsus.engine.world.tables import World


@kernel
def take_substep(model: Model, state: State, work: Work, world: World) -> None:
    """A whole step, unless an impact divides it. The first call gives half a kick at time zero."""
    clock = state.clock[0]
    advance_clock(model, clock)
    work.counts[0].patches, work.counts[0].contacts, work.arc[0].pair = 0, 0, -1
    for index in range(len(model.trees)):
        _place(model, state, work, index)
    if world.search[0].address != 0:
        call(world.search[0].address, (model, state, work, world))
    for index in range(len(model.trees)):
        if work.trees[index].island == index:
            island = work.islands[index]
            _open(model, state, work, island)
            clock.last_converged &= solve_island(model, state, work, island)
            _accept(model, state, work, island)
    clock.sweeps = max(clock.sweeps, clock.last_iterations)
    clock.residual = max(clock.residual, clock.last_residual)
    clock.unconverged += clock.parts_left == 0 and not clock.last_converged
    if model.settings[0].divides:
        limit_next_substep(model, state, work)
        if clock.substep > 0 and clock.kick < model.settings[0].dt:
            spread_impacts(model, state, work)


@inline
def _place(model: Model, state: State, work: Work, index: int) -> None:
    clock, tree, placed, island = state.clock[0], model.trees[index], work.trees[index], work.islands[index]
    if clock.substep > 0:
        advance_positions(model, state, tree)
    place_bodies(model, state, work, tree, placed)
    find_bias(model, state, work, tree, 0.5 * clock.behind)
    if tree.fluid_column >= 0:
        open_fluids(model, state, work, tree, placed)
    open_ports(tree, placed)
    island.first_patch, island.unknowns, island.has_legs = -1, 0, False
    placed.contact_work = ZERO


@inline
def _open(model: Model, state: State, work: Work, island: Island) -> None:
    index = island.first_tree
    while index >= 0:
        tree, placed = model.trees[index], work.trees[index]
        find_contacts(model, state, work, tree, placed)
        open_couplings(model, state, work, tree)
        open_drives(model, state, work, tree)
        index = placed.next
    open_contacts(model, state, work, island)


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
