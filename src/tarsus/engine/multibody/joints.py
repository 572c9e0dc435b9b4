"""The laws within a joint: servo, torque limit, spring, damper, dry friction and end stops.

Together they relate the joint's impulse to its next velocity by a monotone, piecewise linear law. The law is
set-valued where the joint sticks or rests on a stop. A joint's `mode`, `direction` and `saturation` say which
linear piece it is on, and those of all joints form the active set.

`linearise_joints` writes each joint's present piece as impulse − inertia × Δv. Once the linear system is
solved, `update_joint_modes` moves each joint whose solution lies outside its piece to the neighbouring one.
`solver/active_set.py` repeats the two until no joint changes.

A joint is *released* when it starts to move, reverses, or its servo saturates. Releases are counted and
limited, so that the iteration always ends.
"""

import math

from tarsus.algebra.vectors import Vec3
from tarsus.engine.multibody.floating_base import base_of, kick_base
from tarsus.engine.multibody.optional_laws import commit_optional_laws, linearise_optional_laws, servo_gains
from tarsus.engine.multibody.relaxation import CYCLING, FIRST_PASS, MAX_RELEASES, is_relaxed, relaxed
from tarsus.engine.multibody.trapezoid import implicit_share, spring_share
from tarsus.engine.tables.model import FOLLOWER, SERVO, Body, Model, Tree
from tarsus.engine.tables.state import AT_LOWER, AT_UPPER, FOLLOWING, MOVING, STUCK, BodyState, State
from tarsus.engine.tables.work import BodyWork, Work
from tarsus.jit.decorators import inline, kernel

_SAME_POSITION = 1e-13  # round-off in a joint's position [rad]: a joint this near to a stop is on it
# A joint that keeps changing its mode may stay stuck with this fraction more than its dry friction.
_FRICTION_MARGIN = 1e-3
_LEAST_FRICTION = 0.01  # the share of its dry friction that a joint keeps at any position

# The outcomes of an update of the active set: nothing had to change; a needed release was refused; only the
# right-hand side changed; the matrix changed too. Of several outcomes, the greatest counts.
SETTLED, GAVE_UP, IMPULSES_CHANGED, MATRIX_CHANGED = range(4)


@kernel
def linearise_joints(model: Model, state: State, work: Work, tree: Tree) -> None:
    """Write each joint's linear law for its present mode into `BodyWork`."""
    dt, kick_dt = state.clock[0].ahead, state.clock[0].kick_dt
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        _linearise(model.bodies[index], state.bodies[index], work.bodies[index], dt, kick_dt)
    if kick_dt != model.settings[0].dt and (state.clock[0].substep > 0 or dt != model.settings[0].dt):
        _follow_in_substeps(model, state, work, tree)


@kernel
def _follow_in_substeps(model: Model, state: State, work: Work, tree: Tree) -> None:
    """In a divided step, give each prescribed joint the constant acceleration that meets its target."""
    clock = state.clock[0]
    left = (clock.index + 1) * model.settings[0].dt - clock.time
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        joint = state.bodies[index]
        if joint.mode == FOLLOWING:
            shortfall = joint.next_target - joint.q - joint.v * left
            work.bodies[index].held_change = 2.0 * clock.kick_dt * shortfall / (left * (left + clock.behind))


@inline
def _friction(body: Body, joint: BodyState) -> float:
    """The joint's dry friction at its present position [N m]."""
    return body.friction * max(1.0 + body.friction_slope * (joint.q - body.friction_center), _LEAST_FRICTION)


@inline
def _linearise(body: Body, joint: BodyState, body_work: BodyWork, dt: float, kick_dt: float) -> None:
    if joint.mode == FOLLOWING and body.damping == body.stiffness == joint.hook_torque == 0.0:
        body_work.passive_impulse = body_work.passive_inertia = 0.0
        body_work.drive_impulse = body_work.drive_inertia = 0.0
        body_work.held_change = _held_velocity(body, joint, dt) - joint.v
        return
    kp, kd = servo_gains(body, joint)
    implicit = kick_dt * implicit_share(dt * (kd + body.damping), joint.inertia)
    servo = kp * (joint.target - joint.q) + kd * (joint.target_velocity - joint.v)
    body_work.servo_impulse = kick_dt * (servo + joint.feedforward) if body.drive == SERVO else 0.0
    body_work.servo_inertia = implicit * kd + spring_share(dt, kick_dt) * kp
    if joint.saturation == 0.0:
        body_work.drive_impulse, body_work.drive_inertia = body_work.servo_impulse, body_work.servo_inertia
    else:
        body_work.drive_impulse, body_work.drive_inertia = kick_dt * joint.saturation * body.max_torque, 0.0
    moving = joint.mode == MOVING
    resisting = body.damping * joint.v + (_friction(body, joint) * joint.direction if moving else 0.0)
    resisting -= joint.hook_torque
    body_work.passive_impulse = -kick_dt * (resisting + body.stiffness * (joint.q - body.rest))
    body_work.passive_inertia = implicit * body.damping + spring_share(dt, kick_dt) * body.stiffness
    body_work.held_change = 0.0 if moving else _held_velocity(body, joint, dt) - joint.v
    body_work.shared_inertia = 0.0
    if body.has_optional_laws:
        linearise_optional_laws(body, joint, body_work, dt, kick_dt)


@inline
def _velocity_range(body: Body, joint: BodyState, dt: float) -> tuple[float, float]:
    """The lowest and the highest velocity that keep the joint between its stops for one more substep."""
    below, above = body.lower - joint.q, body.upper - joint.q
    return (below / dt if below < -_SAME_POSITION else 0.0, above / dt if above > _SAME_POSITION else 0.0)


@inline
def _held_velocity(body: Body, joint: BodyState, dt: float) -> float:
    """The next velocity of a joint that is stuck, prescribed or on a stop."""
    if joint.mode == STUCK:
        return 0.0
    if joint.mode == FOLLOWING:
        return (joint.next_target - joint.q) / dt
    lowest, highest = _velocity_range(body, joint, dt)
    return lowest if joint.mode == AT_LOWER else highest


@kernel
def predict_modes(model: Model, state: State, work: Work, tree: Tree) -> None:
    """Warm start the active set: give each joint the mode that it would have under its last load.

    Each joint is solved alone, with its last articulated inertia. That often saves a pass.
    """
    dt, kick_dt = state.clock[0].ahead, state.clock[0].kick_dt
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        body, joint, body_work = model.bodies[index], state.bodies[index], work.bodies[index]
        if joint.mode == FOLLOWING:
            continue
        impulse = kick_dt * joint.load + body_work.passive_impulse + body_work.drive_impulse
        body_work.pivot = joint.inertia + body_work.passive_inertia + body_work.drive_inertia
        body_work.change = impulse / body_work.pivot if joint.mode == MOVING else body_work.held_change
        body_work.reaction = body_work.pivot * body_work.change - impulse
        if not _moves_freely(body, joint, body_work, dt, kick_dt):
            _update_active_set(body, joint, body_work, dt, kick_dt, True)
            body_work.releases = 0


@kernel
def update_joint_modes(model: Model, state: State, work: Work, tree: Tree, allowed: int) -> int:
    """Move each joint to the mode that the solution calls for, and release at most `allowed` of them.

    Returns the greatest outcome, from SETTLED to MATRIX_CHANGED.
    """
    dt, kick_dt = state.clock[0].ahead, state.clock[0].kick_dt
    outcome, is_cautious = SETTLED, allowed <= 1
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        body, joint, body_work = model.bodies[index], state.bodies[index], work.bodies[index]
        if joint.mode == FOLLOWING or _moves_freely(body, joint, body_work, dt, kick_dt):
            continue
        releases = body_work.releases
        if is_relaxed(releases) and body.friction > 0.0 and joint.mode <= STUCK:
            outcome = max(outcome, _relax(body, joint, body_work, dt, kick_dt))
        else:
            outcome = max(outcome, _update_active_set(body, joint, body_work, dt, kick_dt, allowed > 0))
            allowed -= body_work.releases - releases
            body_work.releases = body_work.releases if is_cautious else min(body_work.releases, 1)
    return outcome


@kernel
def _update_active_set(
    body: Body, joint: BodyState, body_work: BodyWork, dt: float, kick_dt: float, may_release: bool
) -> int:
    """Update one joint's mode and saturation, and linearise it again if they changed. Returns the outcome."""
    saturation = _next_saturation(body, joint, body_work, kick_dt)
    mode, direction = _next_mode(body, joint, body_work, dt, kick_dt)
    may_release &= body_work.releases < MAX_RELEASES
    # Reversing the friction changes the velocity by 2 × friction × dt / pivot. A joint that overshoots zero
    # by more than that reverses without sticking.
    is_fast = abs(joint.v + body_work.change) * body_work.pivot > 2.0 * kick_dt * _friction(body, joint)
    if is_fast and mode == STUCK and joint.mode == MOVING and body_work.releases == 0 and may_release:
        mode, direction = MOVING, -joint.direction
    saturates = saturation != 0.0 and joint.saturation == 0.0
    starts = mode == MOVING and (joint.mode != MOVING or direction != joint.direction)
    outcome = SETTLED
    if saturates or starts:
        outcome, body_work.releases, body_work.relaxation = (
            GAVE_UP,
            body_work.releases + may_release,
            FIRST_PASS,
        )
    if (mode != joint.mode or starts) and (may_release or not starts):
        outcome = IMPULSES_CHANGED if mode == joint.mode else MATRIX_CHANGED
        joint.mode, joint.direction = mode, direction
    if saturation != joint.saturation and (may_release or not saturates):
        joint.saturation, outcome = saturation, MATRIX_CHANGED
    if outcome >= IMPULSES_CHANGED:
        _linearise(body, joint, body_work, dt, kick_dt)
    return outcome


@kernel
def _relax(body: Body, joint: BodyState, body_work: BodyWork, dt: float, kick_dt: float) -> int:
    """Update a joint whose modes cycle, by projected relaxation (see `relaxation.py`). Returns the outcome.

    Meanwhile `direction` holds the friction as a fraction of its limit, from −1 to 1.
    """
    v, (lowest, highest) = joint.v + body_work.change, _velocity_range(body, joint, dt)
    noise = _SAME_POSITION / dt
    mode = AT_LOWER if v < lowest - noise else AT_UPPER if v > highest + noise else MOVING
    push = v * body_work.pivot / (kick_dt * _friction(body, joint))
    share, body_work.relaxation = relaxed(joint.direction, push, body_work.relaxation)
    saturation, outcome = _next_saturation(body, joint, body_work, kick_dt), SETTLED
    if mode != joint.mode or saturation != joint.saturation or share != joint.direction:
        keeps_matrix = mode == joint.mode and saturation == joint.saturation
        outcome = IMPULSES_CHANGED if keeps_matrix else MATRIX_CHANGED
        joint.mode, joint.direction, joint.saturation = mode, share, saturation
        body_work.releases += 1
        _linearise(body, joint, body_work, dt, kick_dt)
    return outcome


@inline
def _moves_freely(body: Body, joint: BodyState, body_work: BodyWork, dt: float, kick_dt: float) -> bool:
    """A quick test for the usual case: the joint keeps moving, clear of its stops and its torque limit."""
    v = joint.v + body_work.change
    wanted = body_work.servo_impulse - body_work.servo_inertia * body_work.change
    is_clear = (
        (body.lower < joint.q + dt * v) & (joint.q + dt * v < body.upper) & (v * joint.direction >= 0.0)
    )
    return (
        is_clear
        & (joint.mode == MOVING)
        & (joint.saturation == 0.0)
        & (body_work.releases < CYCLING)
        & (abs(wanted) <= kick_dt * body.max_torque)
    )


@inline
def _next_saturation(body: Body, joint: BodyState, body_work: BodyWork, kick_dt: float) -> float:
    wanted = body_work.servo_impulse - body_work.servo_inertia * body_work.change
    limit = kick_dt * body.max_torque
    if joint.saturation == 0.0:
        return math.copysign(1.0, wanted) if abs(wanted) > limit else 0.0
    return joint.saturation if wanted * joint.saturation >= limit * (1.0 - 1e-9) else 0.0


@inline
def _next_mode(
    body: Body, joint: BodyState, body_work: BodyWork, dt: float, kick_dt: float
) -> tuple[int, float]:
    """The mode and the direction of friction that the solution calls for."""
    v, noise = joint.v + body_work.change, _SAME_POSITION / dt
    lowest, highest = _velocity_range(body, joint, dt)
    if joint.mode == MOVING:
        if body.friction > 0.0 and (v * joint.direction < -noise or abs(joint.direction) != 1.0):
            return STUCK, 0.0
        mode = AT_LOWER if v < lowest - noise else AT_UPPER if v > highest + noise else MOVING
        return mode, joint.direction
    # A held joint is released if its reaction exceeds what dry friction can supply, unless a stop is in the
    # way.
    v = _held_velocity(body, joint, dt)
    friction = kick_dt * _friction(body, joint)
    margin = noise * joint.inertia + (_FRICTION_MARGIN * friction if body_work.releases > 1 else 0.0)
    direction_below, direction_above = (1.0 if v > 0.0 else -1.0), (-1.0 if v < 0.0 else 1.0)
    if v > lowest and body_work.reaction > margin - friction * direction_below:
        return MOVING, direction_below
    if v < highest and body_work.reaction < -margin - friction * direction_above:
        return MOVING, direction_above
    return joint.mode, 0.0


@kernel
def commit_joints(model: Model, state: State, work: Work, tree: Tree) -> Vec3:
    """Store the joints' new velocities, and return three amounts of work [J].

    They are the work of the servos, the work lost in damping, friction, stops and hooks, and how much more of
    that loss falls in the kick's second half than in its first.
    """
    dt, kick_dt = state.clock[0].ahead, state.clock[0].kick_dt
    driven = lost = later = 0.0
    if tree.floats:
        kick_base(state, tree, work.bodies[base_of(tree)].velocity_change, kick_dt)
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        body, joint, body_work = model.bodies[index], state.bodies[index], work.bodies[index]
        mean_velocity = joint.v + 0.5 * body_work.change
        passive = body_work.passive_impulse - body_work.passive_inertia * body_work.change
        own = passive + (0.0 if joint.mode == MOVING else body_work.reaction)
        # The spring's work is stored and not lost, so its impulse is taken out again.
        stretch = kick_dt * (joint.q - body.rest) + spring_share(dt, kick_dt) * body_work.change
        passive += body.stiffness * stretch
        servo = body_work.drive_impulse - body_work.drive_inertia * body_work.change
        drive = servo if body.drive == SERVO else 0.0
        if body.drive == FOLLOWER:
            sign = 0.0 if abs(mean_velocity) * kick_dt < _SAME_POSITION else math.copysign(1.0, mean_velocity)
            drive = body_work.reaction + kick_dt * _friction(body, joint) * sign
            passive = passive - kick_dt * _friction(body, joint) * sign
        elif joint.mode != MOVING:
            passive += body_work.reaction
        if body.has_optional_laws:
            passive += commit_optional_laws(body, joint, body_work, dt, kick_dt)
        driven += drive * mean_velocity
        lost, later = lost - passive * mean_velocity, later - 0.25 * passive * body_work.change
        joint.v += body_work.change
        if body_work.releases >= CYCLING and body.friction > 0.0 and joint.mode == MOVING:
            joint.mode = MOVING if abs(joint.direction) == 1.0 else STUCK
        body_work.torque, body_work.releases = drive / kick_dt, 0
        joint.acceleration = body_work.change / kick_dt
        joint.inertia = body_work.inertia
        joint.load = (body_work.inertia * body_work.change - own - drive) / kick_dt
    return driven, lost, later


@inline
def spring_deflection(model: Model, state: State, work: Work, index: int) -> float:
    """The deflection that gave the spring's torque: the mean over the half steps before and after [rad]."""
    clock = state.clock[0]
    ahead = 0.25 * clock.span**2 / clock.kick_dt * work.bodies[index].change if clock.substep > 0 else 0.0
    return state.bodies[index].q - model.bodies[index].rest + ahead


@inline
def spring_energy(model: Model, state: State, work: Work, index: int) -> float:
    """The energy in one joint's spring: k x² / 2 + b x³ / 3 + c x⁴ / 4."""
    body, x = model.bodies[index], spring_deflection(model, state, work, index)
    b, c = body.stiffness_terms
    return (0.5 * body.stiffness + x * (b / 3.0 + 0.25 * c * x)) * x**2


@inline
def armature_energy(model: Model, state: State, work: Work, tree: Tree, past: float) -> float:
    """The armatures' kinetic energy at the clock's time. `past` is the fraction of the kick after it."""
    energy = 0.0
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        v = state.bodies[index].v - past * work.bodies[index].change
        energy += 0.5 * model.bodies[index].armature * v * v
    return energy
