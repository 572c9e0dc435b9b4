"""One tick of the balancing controller.

A PD law on the centre of mass and on the trunk's orientation asks the ground for a wrench. Inverse dynamics
turns the ground's forces into feed-forward torques, and soft servos track the posture.

On the ground, the servos would also push on the trunk, with no regard for friction or for the edges of the
feet. The controller therefore works out that wrench, and takes it off the feed-forward torques. What remains
of the servos damps fast motions without delay, and keeps the feet in their places.
"""

from tarsus.algebra.blocks import skew_part
from tarsus.algebra.vectors import ZERO, Vec3, add, add_scaled, cross, dot, each_times, rotate, scale, sub
from tarsus.control.balancing.estimator import axis_of, estimate, point_on
from tarsus.control.balancing.forces import distribute, inner
from tarsus.control.balancing.phases import advance_phase
from tarsus.control.balancing.tables import (
    FALLEN,
    FLYING,
    LANDING,
    LEADERS,
    Balancer,
    Body,
    Entry,
    Pair,
    Tables,
)
from tarsus.control.curves import clamp, flat, lerp, limited
from tarsus.control.signals import SLIDING_SPEED, JointCommand
from tarsus.jit.decorators import entry, inline, kernel
from tarsus.jit.rows import Table
from tarsus.model.base.geometry import Array

# In flight, the legs keep the feet level and under the centre of mass, however the trunk tilts.
_TILT_RATE = 6.0  # how fast they follow the tilt, in ω
_MAX_TILT = 0.6  # [rad]
_LEVELLING_RATE = 1.0  # how fast the trunk comes upright after the landing, in ω


@entry
def balance(time: float, readings: Array, joint_commands: Table[JointCommand], tables: Tables) -> None:
    """Set the commands of a robot's drives. Call it once in every tick, from time 0.

    Args:
        time: the time since the start of the run [s].
        readings: the scene's sensor readings.
        joint_commands: the scene's joint commands. The rows of the robot's drives are overwritten.
        tables: the tables from `build_balancing`, whose state is advanced.
    """
    balancer, points = tables.balancer[0], tables.points
    estimate(balancer, tables.bodies, points, readings)
    advance_phase(tables, balancer, time)
    turn = _turn_error(tables, balancer)
    if balancer.phase == FLYING:
        balancer.tilt = lerp(
            balancer.tilt, limited(flat(turn), _MAX_TILT), _TILT_RATE * balancer.frequency * balancer.tick
        )
    elif balancer.phase != LANDING:
        balancer.tilt = scale(balancer.tilt, 1.0 - _LEVELLING_RATE * balancer.frequency * balancer.tick)
    wrench = _command_postures(tables, balancer, joint_commands)
    if balancer.phase == FLYING or balancer.phase == FALLEN:
        balancer.servo_wrench = (ZERO, ZERO)
        for index in range(len(points)):
            points[index].force = ZERO
    else:
        smoothing = min(balancer.rates[2] * balancer.tick, 1.0) if balancer.offsets_servos else 0.0
        before = balancer.servo_wrench
        balancer.servo_wrench = (lerp(before[0], wrench[0], smoothing), lerp(before[1], wrench[1], smoothing))
        force, moment = _wanted_wrench(tables, balancer, sub(turn, balancer.tilt))
        distribute(balancer, points, force, moment)
    _carry_loads(tables, balancer)
    _command_torques(tables, balancer, joint_commands)


@kernel
def _turn_error(tables: Tables, balancer: Balancer) -> Vec3:
    """The trunk's rotation away from the posture, as its axis times the sine of its angle."""
    low, high = tables.postures[balancer.row], tables.postures[balancer.row + 1]
    twice = skew_part(low.rotation, tables.bodies[0].rotation)
    slope = lerp(low.turn_slope, high.turn_slope, 0.5 * balancer.blend)
    return add_scaled(scale(twice, 0.5), slope, -balancer.blend * (high.height - low.height))


@kernel
def _wanted_wrench(tables: Tables, balancer: Balancer, turn: Vec3) -> Pair:
    """The force [N], and the moment about the centre of mass [N m], that the ground should exert.

    The sensors are compared with the reference as it was one delay ago.
    """
    low, high, blend = tables.postures[balancer.row], tables.postures[balancer.row + 1], balancer.blend
    height, speed, acceleration = balancer.reference
    x, y, _ = lerp(low.center, high.center, blend)
    shift = sub(sub(balancer.center, balancer.feet), (x, y, height - balancer.delay * speed))
    drift = sub(balancer.velocity, (0.0, 0.0, speed - balancer.delay * acceleration))
    spin = add_scaled(tables.bodies[0].spin, lerp(low.turn_slope, high.turn_slope, blend), -speed)
    linear = add(each_times(balancer.stiffness[0], shift), each_times(balancer.damping[0], drift))
    angular = add(each_times(balancer.stiffness[1], turn), each_times(balancer.damping[1], spin))
    planned = add_scaled(
        scale(lerp(low.momentum, high.momentum, blend), acceleration),
        lerp(low.momentum_slope, high.momentum_slope, blend),
        speed * speed,
    )
    moment = sub(planned, add(rotate(low.inertia[0], linear), rotate(low.inertia[1], angular)))
    force = scale(sub((0.0, 0.0, balancer.gravity + acceleration), linear), balancer.mass)
    lift = max(force[2], 0.0)  # the robot must not push harder only to get more grip or more leverage
    return add(limited(flat(force), balancer.friction * lift), (0.0, 0.0, lift)), limited(
        moment, balancer.reach * lift
    )


@inline
def _entries(tables: Tables, balancer: Balancer, body: Body) -> tuple[Entry, Entry]:
    """A leg joint's entries in the postures below and above the reference."""
    count = len(tables.entries) // len(tables.postures)
    return tables.entries[balancer.row * count + body.entry], tables.entries[
        (balancer.row + 1) * count + body.entry
    ]


@inline
def _between(low: float, high: float, blend: float) -> float:
    return low + (high - low) * blend


@inline
def _pair_between(low: Pair, high: Pair, blend: float) -> Pair:
    return lerp(low[0], high[0], blend), lerp(low[1], high[1], blend)


@kernel
def _command_postures(tables: Tables, balancer: Balancer, joint_commands: Table[JointCommand]) -> Pair:
    """Set the targets and gains of the legs' servos, and return the wrench that they exert on the trunk."""
    blend, (_, speed, acceleration) = balancer.blend, balancer.reference
    span = tables.postures[balancer.row + 1].height - tables.postures[balancer.row].height
    force = moment = ZERO
    for index in range(1, len(tables.bodies)):
        body = tables.bodies[index]
        if body.entry < 0 or body.command < 0:
            continue
        (low, high), command = _entries(tables, balancer, body), joint_commands[body.command]
        slope, motion = _between(low.slope, high.slope, blend), _pair_between(low.motion, high.motion, blend)
        bow = 0.5 * blend * (1.0 - blend) * span * (low.slope - high.slope)
        command.position = _between(low.q, high.q, blend) + bow + dot(motion[1], balancer.tilt)
        sag = _between(low.sag, high.sag, blend)
        command.position += sag * balancer.spring_load
        sag_slope = (high.sag - low.sag) / span * balancer.spring_load
        command.velocity = (slope + sag_slope) * speed + sag * balancer.spring_rate
        command.kp, command.kd = body.kp, body.kd
        lag = command.position - balancer.delay * command.velocity - body.q
        torque = body.kp * lag + body.kd * (command.velocity - balancer.delay * slope * acceleration - body.v)
        force, moment = add_scaled(force, motion[0], torque), add_scaled(moment, motion[1], torque)
    return force, moment


@kernel
def _carry_loads(tables: Tables, balancer: Balancer) -> None:
    """Set each joint's torque for the ground's forces, which accelerate all bodies alike."""
    bodies, total = tables.bodies, ZERO
    for index in range(len(tables.points)):
        total = add(total, tables.points[index].force)
    for index in range(len(bodies)):
        body = bodies[index]
        body.force = scale(total, body.mass / balancer.mass)
        body.moment = cross(point_on(body, body.center_in_body), body.force)
    for index in range(len(tables.points)):
        point = tables.points[index]
        body = bodies[point.body]
        body.force, body.moment = (
            sub(body.force, point.force),
            sub(body.moment, cross(point.position, point.force)),
        )
    for index in range(len(bodies) - 1, 0, -1):
        body = bodies[index]
        parent = bodies[body.parent]
        parent.force, parent.moment = add(parent.force, body.force), add(parent.moment, body.moment)
        load = body.force if body.slides else sub(body.moment, cross(body.position, body.force))
        body.torque = dot(axis_of(body), load)
    for index in range(1, len(bodies)):  # the drives take over the torques of the passive joints
        body = bodies[index]
        if body.entry >= 0 and body.command < 0:
            low, high = _entries(tables, balancer, body)
            for leader in range(LEADERS):
                ratio = _between(low.ratios[leader], high.ratios[leader], balancer.blend)
                bodies[body.leaders[leader]].torque += ratio * body.torque


@kernel
def _command_torques(tables: Tables, balancer: Balancer, joint_commands: Table[JointCommand]) -> None:
    """Feed forward those torques, with the legs' inertia, springs and losses."""
    blend, (_, speed, acceleration) = balancer.blend, balancer.reference
    for index in range(1, len(tables.bodies)):
        body = tables.bodies[index]
        if body.command < 0:
            continue
        command, torque = joint_commands[body.command], body.torque
        if body.entry >= 0:
            low, high = _entries(tables, balancer, body)
            torque += _between(low.inertial, high.inertial, blend) * acceleration
            torque += _between(low.centrifugal, high.centrifugal, blend) * speed * speed
            torque -= _between(low.spring, high.spring, blend)
            sliding = clamp(command.velocity / SLIDING_SPEED, 1.0)
            torque += (
                body.damping * command.velocity + (body.friction + body.load_friction * abs(torque)) * sliding
            )
            torque -= inner(_pair_between(low.share, high.share, blend), balancer.servo_wrench)
        command.torque = torque
