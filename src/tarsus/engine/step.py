"""One time step: positions drift by the last velocities, then one linearly implicit kick gives the next."""

from tarsus.engine.calls import call
from tarsus.engine.collision import find_contacts
from tarsus.engine.contact_results import accept_contacts
from tarsus.engine.contacts import open_contacts, weigh_contacts
from tarsus.engine.couplings import weigh_couplings
from tarsus.engine.drives.stages import accept_drives, linearise_drives, open_drives, revise_drives
from tarsus.engine.factor import factorise, substitute
from tarsus.engine.flight import keep_momenta
from tarsus.engine.floating import accelerate_base, ahead, base_of, base_velocity
from tarsus.engine.fluids.stages import accept_fluids, open_fluids
from tarsus.engine.jit import inline, kernel
from tarsus.engine.joints import GAVE_UP, REVISED, SETTLED, accept_joints, linearise_joints, revise_joints
from tarsus.engine.lone import condense_lone, substitute_lone
from tarsus.engine.model_tables import SLIDE, Model, Tree
from tarsus.engine.pads import deflect_pads
from tarsus.engine.ports import condense, load_joints, open_ports
from tarsus.engine.solver import solve_impulses
from tarsus.engine.spatial import dot6, scale6
from tarsus.engine.state_tables import DIVERGED, State, TreeState
from tarsus.engine.ties import accept_couplings, open_couplings, revise_tendons
from tarsus.engine.tree import advance_positions, find_bias, place_bodies, push_wrench
from tarsus.engine.vectors import ZERO, add, add_scaled, largest, sub
from tarsus.engine.work_tables import Island, TreeWork, Work
from tarsus.engine.world.tables import World

_BOLD_PASSES = 3  # in which any number of joints may be released at once
_FINE = 1e-2  # of the tolerance after them: a joint that contacts pin needs that to choose its piece
_BIAS_ROUNDS = 3
_POOR_GUESS = 1e-6  # of a joint's turn per step, times the error in that turn as the bias assumed it
_MAX_TURN = 30.0  # radians in a step
_MAX_SPEED = 1e5  # m/s


@kernel
def step(model: Model, state: State, work: Work, world: World) -> None:
    """Advance the clock by dt. The first call leaves it at zero, and gives half a kick."""
    clock, dt = state.clock[0], model.settings[0].dt
    clock.index += 1
    clock.kick = dt if clock.index > 0 else 0.5 * dt
    work.counts[0].patches = work.counts[0].contacts = 0
    for index in range(len(model.trees)):
        _place(model, state, work, index)
    if world.search[0].address != 0:
        call(world.search[0].address, (model, state, work, world))
    converged = True
    for index in range(len(model.trees)):
        if work.trees[index].island == index:
            island = work.islands[index]
            _open(model, state, work, island)
            converged &= _solve(model, state, work, island)
            _accept(model, state, work, island)
    clock.unconverged += 0 if converged else 1


@inline
def _place(model: Model, state: State, work: Work, index: int) -> None:
    clock, tree, placed, island = state.clock[0], model.trees[index], work.trees[index], work.islands[index]
    if clock.index > 0:
        advance_positions(model, state, tree)
    place_bodies(model, state, work, tree, placed)
    find_bias(model, state, work, tree, clock.kick - 0.5 * model.settings[0].dt)
    if tree.fluid_column >= 0:
        open_fluids(model, state, work, tree, placed)
    open_ports(work, tree, placed)
    island.first_patch, island.unknowns, island.has_legs, island.has_couplings = -1, 0, False, False
    placed.contact_work = ZERO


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
            clock.sweeps, clock.residual = max(clock.sweeps, sweeps), max(clock.residual, residual)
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
        if _improve_guess(model, state, work, model.trees[index]):
            find_bias(
                model, state, work, model.trees[index], state.clock[0].kick - 0.5 * model.settings[0].dt
            )
            improved = True
        index = work.trees[index].next
    return improved


@kernel
def _improve_guess(model: Model, state: State, work: Work, tree: Tree) -> bool:
    """The bias assumed the last accelerations. In fast motion, if they were wrong, take the new ones."""
    clock, dt = state.clock[0], model.settings[0].dt
    fastest = error = 0.0
    if tree.floats:
        spin, turned = base_velocity(state, tree, 0.0)[0], work.bodies[base_of(tree)].velocity_change[0]
        fastest = largest(add_scaled(spin, turned, 0.5))
        error = largest(sub(add(spin, turned), base_velocity(state, tree, clock.kick)[0]))
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        if model.bodies[index].kind != SLIDE:
            joint, change = state.bodies[index], work.bodies[index].change
            fastest = max(fastest, abs(joint.v + 0.5 * change))
            error = max(error, abs(change - clock.kick * joint.acceleration))
    if clock.index == 0 or fastest * error * dt * dt < _POOR_GUESS:
        return False
    if tree.floats:
        accelerate_base(state, tree, scale6(work.bodies[base_of(tree)].velocity_change, 1.0 / clock.kick))
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        state.bodies[index].acceleration = work.bodies[index].change / clock.kick
    return True


@inline
def _accept(model: Model, state: State, work: Work, island: Island) -> None:
    accept_contacts(model, state, work, island)
    index = island.first_tree
    while index >= 0:
        tree, placed = model.trees[index], work.trees[index]
        _accept_tree(model, state, work, tree, placed, state.trees[index])
        keep_momenta(model, state, work, tree, placed, state.trees[index])
        deflect_pads(model, state, work, tree)
        index = placed.next


@inline
def _accept_tree(
    model: Model, state: State, work: Work, tree: Tree, placed: TreeWork, account: TreeState
) -> None:
    driven, joint_loss, lost_later = accept_joints(model, state, work, tree)
    ideal, supplied, copper_loss, gear_loss = accept_drives(model, state, work, tree)
    driven += ideal
    account.drive_last = (supplied, copper_loss, gear_loss)
    account.drive_total = add(account.drive_total, account.drive_last)
    touched, touched_later, slip_loss = placed.contact_work
    pulled, tie_loss = accept_couplings(model, state, work, tree)
    driven, joint_loss = driven + pulled, joint_loss + tie_loss
    if tree.fluid_column >= 0:
        accept_fluids(model, state, work, tree, account)
    pushed = _work_of_pushes(model, state, work, tree)
    total = account.total
    if state.clock[0].index == 0:  # all of the first kick lies after the start
        lost_later = touched_later = 0.0
    account.last = (driven, pushed, joint_loss + lost_later, touched + touched_later, slip_loss)
    account.total = (
        total[0] + driven,
        total[1] + pushed,
        total[2] + joint_loss,
        total[3] + touched,
        total[4] + slip_loss,
    )
    _check_velocities(model, state, tree)


@kernel
def _work_of_pushes(model: Model, state: State, work: Work, tree: Tree) -> float:
    clock, done = state.clock[0], 0.0
    for push_index in range(tree.pushes[0], tree.pushes[1]):
        push = model.pushes[push_index]
        wrench = push_wrench(push, work.bodies[push.body], clock, model.settings[0].dt)
        index, middle = push.body, -0.5 * clock.kick
        while index > base_of(tree):
            done += clock.kick * dot6(wrench, work.bodies[index].axis) * ahead(state, index, middle)
            index = model.bodies[index].parent
        done += clock.kick * dot6(wrench, base_velocity(state, tree, middle)) if tree.floats else 0.0
    return done


@inline
def _check_velocities(model: Model, state: State, tree: Tree) -> None:
    clock, max_spin = state.clock[0], _MAX_TURN / model.settings[0].dt
    worst = 1.0
    for index in range(tree.bodies[0] + 1, tree.bodies[1]):
        if abs(state.bodies[index].v) <= min(max_spin, _MAX_SPEED):
            continue
        slides = model.bodies[index].kind == SLIDE
        excess = abs(state.bodies[index].v) * (1.0 / _MAX_SPEED if slides else 1.0 / max_spin)
        if not excess <= worst:  # NaN too
            clock.status, clock.culprit, worst = DIVERGED, index, excess
