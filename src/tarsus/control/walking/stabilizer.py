"""Balance: the wrenches that the feet should get from the ground, and how the feet yield to get them."""

from tarsus.control.curves import between, clamp
from tarsus.control.walking.dynamics import moment_about, press
from tarsus.control.walking.gait import Gait, within_support
from tarsus.control.walking.tables import Body, Walker
from tarsus.control.wiring import vector_at
from tarsus.engine import Table, inline, kernel
from tarsus.engine.vectors import (
    UP,
    Vec3,
    add,
    add_scaled,
    compose,
    cross,
    each_times,
    rotate,
    scale,
    sub,
    unrotate,
)
from tarsus.model import Array

_LARGEST_TILT = 0.2  # rad
_LARGEST_LIFT = 0.03  # leg lengths


@kernel
def share_load(walker: Walker, bodies: Table[Body], gait: Gait) -> None:
    """Press the planned figure's soles with the wrench that its motion takes, shifted to regain balance."""
    first = walker.planned
    root = bodies[first]
    left, right = bodies[first + walker.soles[0]], bodies[first + walker.soles[1]]
    moment = moment_about(root, root, between(left.position, right.position, gait.shares[1]))
    weight = max(root.force[2], -0.1 * walker.mass * walker.gravity[2])
    planned = scale(cross(UP, moment), 1.0 / weight)
    wanted = add_scaled(planned, walker.capture_error, walker.balance_gain)
    apart = sub(right.position, left.position)
    moved, pressure, possible = within_support(walker, gait, wanted)
    shift = sub(possible, planned)
    force = add_scaled(root.force, shift, -walker.mass * walker.frequency**2)
    moment = add(cross(pressure, (0.0, 0.0, weight)), (0.0, 0.0, moment[2] - moved * cross(apart, force)[2]))
    for side in range(2):
        share = gait.shares[side] + (2 * side - 1) * moved
        press(bodies, first, walker.soles[side], scale(force, share), scale(moment, share))


@kernel
def yield_feet(walker: Walker, bodies: Table[Body], gait: Gait, readings: Array) -> None:
    """Roll, pitch and lift each foot at a rate in proportion to its excess load: a damper under the sole.

    Only an unfair share of the normal force lifts, so the body keeps its height whatever it weighs. A foot in
    the air gives up what it has yielded, and comes level however the body leans.
    """
    errors = walker.load_errors
    left, right = _excess_load(walker, bodies, readings, 0), _excess_load(walker, bodies, readings, 1)
    walker.loads = (left[2], right[2])
    walker.load_errors = (_smoothed(walker, errors[0], left), _smoothed(walker, errors[1], right))
    stepping = min(4.0 * max(gait.airborne[0], gait.airborne[1]), 1.0)
    held = scale(walker.swing_lean, 1.0 - walker.period * walker.stance_return * (1.0 - stepping))
    walker.swing_lean = between(held, walker.lean, walker.period * walker.swing_return * stepping)
    walker.corrections = (_yielded(walker, bodies, gait, 0), _yielded(walker, bodies, gait, 1))


@inline
def _smoothed(walker: Walker, old: Vec3, new: Vec3) -> Vec3:
    return add(old, each_times(sub(new, old), walker.force_smoothing))


@kernel
def _excess_load(walker: Walker, bodies: Table[Body], readings: Array, side: int) -> Vec3:
    """What a force sensor reads too much: the roll and pitch moments about the sole, and the normal force."""
    root = bodies[walker.planned]
    body, sole = (
        bodies[walker.planned + walker.sensor_bodies[side]],
        bodies[walker.planned + walker.soles[side]],
    )
    world_from_sensor = compose(body.rotation, walker.body_from_sensors[side])
    place = add(body.position, rotate(body.rotation, walker.sensor_offsets[side]))
    force = rotate(world_from_sensor, vector_at(readings, walker.force_columns[side]))
    moment = rotate(world_from_sensor, vector_at(readings, walker.torque_columns[side]))
    moment = add(moment, cross(sub(place, sole.position), force))
    moment = unrotate(sole.rotation, add(moment, moment_about(body, root, sole.position)))
    return (moment[0], moment[1], force[2] + body.force[2])


@kernel
def _yielded(walker: Walker, bodies: Table[Body], gait: Gait, side: int) -> Vec3:
    own, other = walker.load_errors[side], walker.load_errors[1 - side]
    unfair = own[2] - gait.shares[side] * (own[2] + other[2])
    rate = each_times(walker.admittance, (own[0], own[1], unfair))
    now = walker.corrections[side]
    lean = unrotate(bodies[walker.planned + walker.soles[side]].rotation, walker.lean)
    airborne = (gait.airborne[side], gait.airborne[side], max(gait.airborne[0], gait.airborne[1]))
    rate = add_scaled(rate, each_times(add(now, (lean[0], lean[1], 0.0)), airborne), -walker.swing_return)
    roll, pitch, lift = add_scaled(now, add_scaled(rate, now, -walker.stance_return), walker.period)
    highest = _LARGEST_LIFT * walker.leg_length
    return (clamp(roll, _LARGEST_TILT), clamp(pitch, _LARGEST_TILT), clamp(lift, highest))


@inline
def sole_lift(walker: Walker, gait: Gait, side: int) -> float:
    """A sole's rise: to yield, to land on time although the body leans, and to make up for its pads."""
    drop = 0.5 * cross(walker.swing_lean, sub(gait.soles[1 - side], gait.soles[side]))[2]
    lift = clamp(walker.corrections[side][2] + drop, _LARGEST_LIFT * walker.leg_length)
    return lift - walker.sink * (gait.shares[side] - 0.5)
