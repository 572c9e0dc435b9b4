"""Checks a step's result: against the guess that its bias was found with, and for running away."""

from tarsus.engine.floating import accelerate_base, base_of, base_velocity
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import SLIDE, Model, Tree
from tarsus.engine.spatial import scale6
from tarsus.engine.state_tables import DIVERGED, State
from tarsus.engine.vectors import add, add_scaled, largest, sub
from tarsus.engine.work_tables import Work

_POOR_GUESS = 1e-6  # of a joint's turn per step, times the error in that turn as the bias assumed it
_MAX_TURN = 30.0  # radians in a step
_MAX_SPEED = 1e5  # m/s


@kernel
def improve_guess(model: Model, state: State, work: Work, tree: Tree) -> bool:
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
def check_velocities(model: Model, state: State, tree: Tree) -> None:
    clock, max_spin = state.clock[0], _MAX_TURN / model.settings[0].dt
    worst = 1.0
    for index in range(tree.bodies[0] + 1, tree.bodies[1]):
        if abs(state.bodies[index].v) <= min(max_spin, _MAX_SPEED):
            continue
        excess = abs(state.bodies[index].v) / (_MAX_SPEED if model.bodies[index].kind == SLIDE else max_spin)
        if not excess <= worst:  # NaN too
            clock.status, clock.culprit, worst = DIVERGED, index, excess
