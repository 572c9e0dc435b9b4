"""What each coupling asks: equations between joints, loop closures, limits, springs and tendons.

A rigid coupling is an equation between the positions after the step, so it cannot drift. A spring follows
the trapezoid rule, as a gear's does.
"""

from tarsus.engine.coupling_tables import (
    ALONG,
    ANGLE,
    EQUATION,
    LIMIT,
    SPRING,
    Coupling,
    CouplingState,
    CouplingWork,
)
from tarsus.engine.coupling_terms import sum_terms
from tarsus.engine.couplings import is_stretched, rate_change
from tarsus.engine.jit import inline, kernel
from tarsus.engine.joints import GAVE_UP, REVISED, SETTLED
from tarsus.engine.model_tables import Model, Tree
from tarsus.engine.spatial import at_point, wrench_at
from tarsus.engine.state_tables import State
from tarsus.engine.trapezoid import implicit_share, spring_share
from tarsus.engine.tree import offset_of, point_acceleration
from tarsus.engine.vectors import ZERO, Vec3, add, add_scaled, cross, dot, norm, rotate, scale, sub
from tarsus.engine.work_tables import BodyWork, Work
from tarsus.engine.writing import put_vector
from tarsus.model import Array

_RECOVERY = 1e-6  # of a limit, per step: enough against drift, too little to fling what starts beyond it
_NOISE = 1e-9  # of a rate, in metres or radians per second
_MAX_REVISIONS = 12  # times that a tendon or a limit goes slack in a step


@kernel
def open_couplings(model: Model, state: State, work: Work, tree: Tree) -> None:
    clock, dt, step = state.clock[0], state.clock[0].ahead, model.settings[0].dt
    for index in range(tree.couplings[0], tree.couplings[1]):
        coupling, memory, here = model.couplings[index], state.couplings[index], work.couplings[index]
        body, other = work.bodies[coupling.body], work.bodies[coupling.other]
        if coupling.terms > 0:
            here.error, here.curving = sum_terms(model, state, coupling)
        elif coupling.kind == ANGLE:
            _place_directions(coupling, body, other, here)
        elif coupling.kind == ALONG:
            _place_pin(coupling, body, other, here)
        else:
            _place_points(coupling, body, other, here)
        here.revisions = 0
        if coupling.kind == SPRING:
            _open_spring(model, coupling, memory, here, clock.time, dt, clock.kick)
        elif coupling.kind == LIMIT:
            memory.is_idle |= clock.substep == 0
            here.excess = _beyond_limit(coupling, here, dt)
        else:
            here.error -= coupling.rest
            memory.is_idle |= clock.time + 0.5 * dt > coupling.release
            # What the last step's prediction lacked, this one's will lack much the same.
            missed = here.error - memory.expected if clock.kick == step else 0.0
            here.excess = (here.error + missed) / step + 0.5 * dt * here.curving


@inline
def _beyond_limit(coupling: Coupling, here: CouplingWork, dt: float) -> float:
    """The limit holds through the next step if the rate plus this is not positive."""
    return min(here.error - coupling.rest, _RECOVERY * coupling.rest) / dt + 0.5 * dt * here.curving


@inline
def _place_pin(coupling: Coupling, body: BodyWork, other: BodyWork, here: CouplingWork) -> None:
    """The axis turns with the body, so that of a planar loop stays across its plane."""
    along, point = rotate(body.rotation, coupling.axis), offset_of(other, coupling.other_point)
    sliding = sub(at_point(other.velocity, point), at_point(body.velocity, point))
    apart = sub(
        point_acceleration(body, body.bias_acceleration, point),
        point_acceleration(other, other.bias_acceleration, point),
    )
    here.error = dot(along, sub(offset_of(body, coupling.point), point))
    here.curving = dot(along, add_scaled(apart, cross(body.velocity[0], sliding), 2.0))
    here.wrench, here.other_wrench = wrench_at(along, point), wrench_at(scale(along, -1.0), point)


@inline
def _place_points(coupling: Coupling, body: BodyWork, other: BodyWork, here: CouplingWork) -> None:
    own, its = offset_of(body, coupling.point), offset_of(other, coupling.other_point)
    apart, along, swinging = sub(own, its), coupling.axis, 0.0
    if norm(apart) > 0.0:
        along = scale(apart, 1.0 / norm(apart))
        across = cross(along, sub(at_point(body.velocity, own), at_point(other.velocity, its)))
        swinging = dot(across, across) / norm(apart)
    here.error = dot(along, apart)
    here.curving = swinging + dot(along, point_acceleration(body, body.bias_acceleration, own))
    here.curving -= dot(along, point_acceleration(other, other.bias_acceleration, its))
    here.wrench, here.other_wrench = wrench_at(along, own), wrench_at(scale(along, -1.0), its)


@inline
def _place_directions(coupling: Coupling, body: BodyWork, other: BodyWork, here: CouplingWork) -> None:
    own = scale(rotate(body.rotation, coupling.point), coupling.factor)
    its = rotate(other.rotation, coupling.other_point)
    axis, spin, its_spin = cross(own, its), body.velocity[0], other.velocity[0]
    turning = add(cross(cross(spin, own), its), cross(own, cross(its_spin, its)))
    here.error = dot(own, its)
    here.curving = dot(axis, sub(body.bias_acceleration[0], other.bias_acceleration[0]))
    here.curving += dot(turning, sub(spin, its_spin))
    here.wrench, here.other_wrench = (axis, ZERO), (scale(axis, -1.0), ZERO)


@inline
def _open_spring(
    model: Model,
    coupling: Coupling,
    memory: CouplingState,
    here: CouplingWork,
    time: float,
    dt: float,
    kick: float,
) -> None:
    numbers, place = model.numbers, coupling.forces[0] + memory.table_place
    while place + 2 < coupling.forces[1] and numbers[place + 2].value <= time:
        place += 2
    memory.table_place, here.pull = place - coupling.forces[0], numbers[place + 1].value
    if place + 2 < coupling.forces[1] and time > numbers[place].value:
        share = (time - numbers[place].value) / (numbers[place + 2].value - numbers[place].value)
        here.pull += share * (numbers[place + 3].value - here.pull)
    damping = coupling.damping * is_stretched(coupling, here)
    stretch = here.error - coupling.rest + spring_share(dt, kick) * here.curving
    inertia = spring_share(dt, kick) * coupling.stiffness + kick * damping * implicit_share(
        dt * damping, memory.inertia
    )
    here.spring = (-kick * coupling.stiffness * stretch, inertia)


@kernel
def revise_tendons(model: Model, state: State, work: Work, tree: Tree, allowed: int) -> int:
    """Let a tendon or a limit that would push go slack, and tighten one that would pull.

    Only so many of them may go slack.
    """
    outcome = SETTLED
    for index in range(tree.couplings[0], tree.couplings[1]):
        coupling, memory, here = model.couplings[index], state.couplings[index], work.couplings[index]
        if coupling.is_tendon or coupling.kind == LIMIT:
            rate, change = here.rate, rate_change(model, state, work, index)
            if coupling.kind == LIMIT:
                here.excess = _beyond_limit(coupling, here, state.clock[0].ahead)
                slack = rate + change + here.excess <= _NOISE if memory.is_idle else here.impulse > 0.0
            else:
                damped = state.clock[0].kick * coupling.damping * rate * is_stretched(coupling, here)
                slack = here.spring[0] - damped - here.spring[1] * change >= 0.0
            if memory.is_idle == slack:
                continue
            if slack and (allowed <= 0 or here.revisions >= _MAX_REVISIONS):
                outcome = max(outcome, GAVE_UP)
            else:
                memory.is_idle, here.revisions, outcome = slack, here.revisions + slack, REVISED
                allowed -= slack
    return outcome


@kernel
def accept_couplings(model: Model, state: State, work: Work, tree: Tree) -> tuple[float, float]:
    """Keep the forces. Returns the work of the springs' tables, and the work lost in dampers and closures."""
    dt, kick = state.clock[0].ahead, state.clock[0].kick
    driven = lost = 0.0
    for index in range(tree.couplings[1] - 1, tree.couplings[0] - 1, -1):
        coupling, memory, here = model.couplings[index], state.couplings[index], work.couplings[index]
        change = rate_change(model, state, work, index)
        memory.force, memory.inertia = here.impulse / kick, 1.0 / here.mobility
        memory.expected = here.error + dt * (here.rate + change + 0.5 * dt * here.curving)
        mean_rate = here.rate + 0.5 * change
        if coupling.kind == SPRING:
            stretch = here.error - coupling.rest + spring_share(dt, kick) * (here.curving + change / kick)
            elastic = 0.0 if memory.is_idle else coupling.stiffness * stretch
            driven -= kick * here.pull * mean_rate
            lost -= kick * (memory.force + here.pull + elastic) * mean_rate
            stretch = stretch if state.clock[0].substep > 0 else here.error - coupling.rest
            here.elastic_energy = (
                0.5 * coupling.stiffness * (max(stretch, 0.0) if coupling.is_tendon else stretch) ** 2
            )
        else:
            lost -= here.impulse * mean_rate
        if (
            coupling.kind == ALONG
            and coupling.rows > 0
            and norm(_force(state, work, index)) > coupling.max_force
        ):
            for row in range(index, index + coupling.rows):
                state.couplings[row].is_idle = True
    return driven, lost


@inline
def _force(state: State, work: Work, first: int) -> Vec3:
    """Of a closure, on its first link."""
    force = ZERO
    for row in range(first, first + 3):
        force = add_scaled(force, work.couplings[row].wrench[1], state.couplings[row].force)
    return force


@kernel
def write_ties(model: Model, state: State, work: Work, tree: Tree, row: Array) -> float:
    """Returns the energy that the springs store."""
    elastic = 0.0
    for index in range(tree.couplings[0], tree.couplings[1]):
        coupling, here = model.couplings[index], work.couplings[index]
        if coupling.kind == SPRING:
            row[coupling.column], row[coupling.column + 1] = here.error, -state.couplings[index].force
            elastic += here.elastic_energy
        elif coupling.kind in (LIMIT, EQUATION) and coupling.terms == 0:  # of the spring in the row before
            row[coupling.column + 1] -= state.couplings[index].force
        elif coupling.rows > 0:
            torque = ZERO
            for angle in range(index + 3, index + coupling.rows):
                torque = add_scaled(torque, work.couplings[angle].wrench[0], state.couplings[angle].force)
            put_vector(row, coupling.column, _force(state, work, index))
            put_vector(row, coupling.column + 3, torque)
            gap = (here.error, work.couplings[index + 1].error, work.couplings[index + 2].error)
            row[coupling.column + 6] = norm(gap)
    return elastic
