"""What acts within a joint: servo, torque limit, spring, damping, dry friction and end stops.

Together they are a monotone, piecewise linear law between the joint's impulse and its next velocity, with
vertical pieces where it sticks or rests on a stop. The step solves the proximal equation of that law by
Newton's method: it assumes each joint's piece, solves the linear system, and moves each joint whose
result lies outside its piece to the neighbouring one.
"""

import math

from tarsus.engine.floating import base_of, kick_base
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import FOLLOWER, SERVO, Body, Model, Tree
from tarsus.engine.rare_laws import accept_rare_laws, linearise_rare_laws
from tarsus.engine.state_tables import AT_LOWER, AT_UPPER, FOLLOWING, MOVING, STUCK, BodyState, State
from tarsus.engine.vectors import Vec3
from tarsus.engine.work_tables import BodyWork, Work

_SAME_POSITION = 1e-13  # rounding in a joint's position: nearer than this to a stop is on it
_MAX_RELEASES = 4  # of a joint in a step. Then it stays on the piece that cannot add energy: no cycles.

SETTLED, GAVE_UP, REVISED = range(3)  # of several outcomes, the greatest counts


@kernel
def linearise_joints(model: Model, state: State, work: Work, tree: Tree) -> None:
    dt, kick = model.settings[0].dt, state.clock[0].kick
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        body, joint, here = model.bodies[index], state.bodies[index], work.bodies[index]
        if joint.hold == FOLLOWING and body.damping == body.stiffness == 0.0:
            here.passive_impulse = here.passive_inertia = here.drive_impulse = here.drive_inertia = 0.0
            here.held_change = _held_velocity(body, joint, dt) - joint.v
            continue
        implicit = kick * implicit_share(dt * (body.kd + body.damping), joint.inertia)
        servo = body.kp * (joint.target - joint.q) + body.kd * (joint.target_velocity - joint.v)
        here.servo_impulse = kick * (servo + joint.feedforward) if body.drive == SERVO else 0.0
        here.servo_inertia = implicit * body.kd + 0.25 * dt * dt * body.kp
        if joint.saturation == 0.0:
            here.drive_impulse, here.drive_inertia = here.servo_impulse, here.servo_inertia
        else:
            here.drive_impulse, here.drive_inertia = kick * joint.saturation * body.max_torque, 0.0
        moving = joint.hold == MOVING
        resisting = body.damping * joint.v + (body.friction * joint.direction if moving else 0.0)
        here.passive_impulse = -kick * (resisting + body.stiffness * (joint.q - body.rest))
        here.passive_inertia = implicit * body.damping + 0.25 * dt * dt * body.stiffness
        here.held_change = 0.0 if moving else _held_velocity(body, joint, dt) - joint.v
        here.shared_inertia = 0.0
        if body.has_rare_laws:
            linearise_rare_laws(body, joint, here, dt, kick)


@inline
def implicit_share(damping: float, inertia: float) -> float:
    """Weight of the new velocity in a damper: ½ is second order, and towards 1 a stiff one cannot ring."""
    return (inertia + damping) / (2.0 * inertia + damping) if damping > 0.0 else 0.5


@inline
def _velocity_range(body: Body, joint: BodyState, dt: float) -> tuple[float, float]:
    """The velocities that keep the joint between its stops for one more step."""
    below, above = body.lower - joint.q, body.upper - joint.q
    return (below / dt if below < -_SAME_POSITION else 0.0, above / dt if above > _SAME_POSITION else 0.0)


@inline
def _held_velocity(body: Body, joint: BodyState, dt: float) -> float:
    if joint.hold == STUCK:
        return 0.0
    if joint.hold == FOLLOWING:
        return (joint.next_target - joint.q) / dt
    lowest, highest = _velocity_range(body, joint, dt)
    return lowest if joint.hold == AT_LOWER else highest


@kernel
def revise_joints(model: Model, state: State, work: Work, tree: Tree, cautious: bool) -> int:
    """Move joints to the piece that the solution points to. If `cautious`, release only one of them."""
    dt, kick = model.settings[0].dt, state.clock[0].kick
    revised = refused = released = False
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        body, joint, here = model.bodies[index], state.bodies[index], work.bodies[index]
        if joint.hold == FOLLOWING or _moves_freely(body, joint, here, dt, kick):
            continue
        saturation = _next_saturation(body, joint, here, kick)
        hold, direction = _next_hold(body, joint, here, dt, kick)
        if saturation == joint.saturation and hold == joint.hold:
            continue
        may_release = here.releases < _MAX_RELEASES and not (cautious and released)
        releases = (saturation != 0.0 and joint.saturation == 0.0, hold == MOVING and joint.hold != MOVING)
        if saturation != joint.saturation and (may_release or not releases[0]):
            joint.saturation, revised = saturation, True
        if hold != joint.hold and (may_release or not releases[1]):
            joint.hold, joint.direction, revised = hold, direction, True
        if releases[0] or releases[1]:
            released, refused = released or may_release, refused or not may_release
            here.releases += 1 if may_release else 0
    return REVISED if revised else GAVE_UP if refused else SETTLED


@inline
def _moves_freely(body: Body, joint: BodyState, here: BodyWork, dt: float, kick: float) -> bool:
    """As most do, and is quick to tell."""
    v, wanted = joint.v + here.change, here.servo_impulse - here.servo_inertia * here.change
    is_clear = (
        (body.lower < joint.q + dt * v) & (joint.q + dt * v < body.upper) & (v * joint.direction >= 0.0)
    )
    return (
        is_clear
        & (joint.hold == MOVING)
        & (joint.saturation == 0.0)
        & (abs(wanted) <= kick * body.max_torque)
    )


@inline
def _next_saturation(body: Body, joint: BodyState, here: BodyWork, kick: float) -> float:
    wanted, limit = here.servo_impulse - here.servo_inertia * here.change, kick * body.max_torque
    if joint.saturation == 0.0:
        return math.copysign(1.0, wanted) if abs(wanted) > limit else 0.0
    return joint.saturation if wanted * joint.saturation >= limit * (1.0 - 1e-9) else 0.0


@inline
def _next_hold(body: Body, joint: BodyState, here: BodyWork, dt: float, kick: float) -> tuple[int, float]:
    v, noise = joint.v + here.change, _SAME_POSITION / dt
    lowest, highest = _velocity_range(body, joint, dt)
    if joint.hold == MOVING:
        if body.friction > 0.0 and v * joint.direction < -noise:
            return STUCK, 0.0
        hold = AT_LOWER if v < lowest - noise else AT_UPPER if v > highest + noise else MOVING
        return hold, joint.direction
    # The joint leaves a hold on the side where its reaction is more than friction alone would give there.
    v = _held_velocity(body, joint, dt)
    friction, margin = kick * body.friction, noise * here.pivot
    direction_below, direction_above = (1.0 if v > 0.0 else -1.0), (-1.0 if v < 0.0 else 1.0)
    if v > lowest and here.reaction > margin - friction * direction_below:
        return MOVING, direction_below
    if v < highest and here.reaction < -margin - friction * direction_above:
        return MOVING, direction_above
    return joint.hold, 0.0


@kernel
def accept_joints(model: Model, state: State, work: Work, tree: Tree) -> Vec3:
    """Take the new velocities. Returns the drives' work, the work lost in damping, friction and stops, and
    how much more of that loss falls in the kick's second half than in its first."""
    dt, kick = model.settings[0].dt, state.clock[0].kick
    driven = lost = later = 0.0
    if tree.floats:
        kick_base(state, tree, work.bodies[base_of(tree)].velocity_change, kick)
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        body, joint, here = model.bodies[index], state.bodies[index], work.bodies[index]
        mean_velocity = joint.v + 0.5 * here.change
        passive = here.passive_impulse - here.passive_inertia * here.change
        passive += body.stiffness * (kick * (joint.q - body.rest) + 0.25 * dt * dt * here.change)  # not lost
        drive = here.drive_impulse - here.drive_inertia * here.change if body.drive == SERVO else 0.0
        if body.drive == FOLLOWER:
            sign = 0.0 if abs(mean_velocity) * kick < _SAME_POSITION else math.copysign(1.0, mean_velocity)
            drive, passive = (
                here.reaction + kick * body.friction * sign,
                passive - kick * body.friction * sign,
            )
        elif joint.hold != MOVING:
            passive += here.reaction
        if body.has_rare_laws:
            passive += accept_rare_laws(body, joint, here, dt, kick)
        driven += drive * mean_velocity
        lost, later = lost - passive * mean_velocity, later - 0.25 * passive * here.change
        here.torque, here.releases = drive / kick, 0
        joint.v += here.change
        joint.acceleration = here.change / kick
        joint.inertia = here.inertia
    return driven, lost, later


@inline
def spring_deflection(model: Model, state: State, work: Work, index: int) -> float:
    """The one that gave the spring's torque: the mean over the two half steps, like the velocity."""
    ahead = 0.25 * model.settings[0].dt * work.bodies[index].change if state.clock[0].index > 0 else 0.0
    return state.bodies[index].q - model.bodies[index].rest + ahead


@inline
def spring_energy(model: Model, state: State, work: Work, index: int) -> float:
    """The energy in one joint's spring: k x² / 2 + b x³ / 3 + c x⁴ / 4."""
    body, x = model.bodies[index], spring_deflection(model, state, work, index)
    b, c = body.stiffness_terms
    return (0.5 * body.stiffness + x * (b / 3.0 + 0.25 * c * x)) * x**2


@inline
def armature_energy(model: Model, state: State, work: Work, tree: Tree, past: float) -> float:
    """At the clock's time. `past` is the share of the kick that lies after it."""
    energy = 0.0
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        v = state.bodies[index].v - past * work.bodies[index].change
        energy += 0.5 * model.bodies[index].armature * v * v
    return energy
