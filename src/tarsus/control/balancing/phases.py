"""Detects flight and touchdown, and advances the reference: the height of the posture that is commanded.

Accelerations are in g, times in 1 / ω, and rates in ω.
"""

from tarsus.algebra.vectors import Vec3, dot
from tarsus.control.balancing.tables import (
    FALLEN,
    FLYING,
    LANDING,
    MOVING,
    STANDING,
    Balancer,
    Knot,
    Posture,
    Tables,
)
from tarsus.control.curves import lerp
from tarsus.jit.decorators import inline, kernel
from tarsus.jit.rows import Table

_RETURN_RATE = 1.5  # of the return to the standing height
_TUCK_RATE = 5.0  # of the legs' return to their posture in flight
_SPRING_RATE = 5.0  # at which the drives make up for the deflection of springs
_AIRBORNE, _TOUCHING = 0.25, 0.5  # the support below which the robot is in flight, and above which it lands
_PATIENCE = 0.04  # for how long the support must be missing
_FIRST_TOUCH = 0.15  # for how long after touchdown the estimate of the falling speed may still grow
_AT_REST = 0.005  # the motion starts within this share of the standing height
_TOPPLED = 0.4  # the cosine of the tilt at which the robot has fallen


@kernel
def advance_phase(tables: Tables, balancer: Balancer, time: float) -> None:
    """Change the phase if it has ended, advance the reference by one tick, and find its posture."""
    balancer.clock += balancer.tick
    if dot(tables.bodies[0].rotation[2], tables.postures[balancer.row].rotation[2]) < _TOPPLED:
        balancer.phase = FALLEN
    elif balancer.phase == FLYING:
        _detect_touchdown(balancer)
    elif balancer.phase == STANDING or balancer.phase == MOVING:
        _detect_flight(balancer)
    is_ready = abs(balancer.reference[0] / balancer.standing_height - 1.0) < _AT_REST
    if balancer.phase == STANDING and is_ready and time >= balancer.start and not balancer.has_moved:
        balancer.phase, balancer.clock, balancer.has_moved = MOVING, 0.0, True
    if balancer.phase == MOVING:
        _follow_knots(balancer, tables.knots)
    elif balancer.phase == LANDING:
        _absorb(balancer, tables.postures)
    else:
        _approach(balancer)
    _find_posture(balancer, tables.postures)
    _load_springs(balancer)


@inline
def _detect_flight(balancer: Balancer) -> None:
    """The robot is falling if it pushes on the ground, and the ground does not push back."""
    is_missing = balancer.support < _AIRBORNE and balancer.reference[2] > (_TOUCHING - 1.0) * balancer.gravity
    balancer.unsupported = balancer.unsupported + balancer.tick if is_missing else 0.0
    if balancer.unsupported * balancer.frequency > _PATIENCE:
        # A motion that has only just begun starts again after the landing.
        if balancer.phase == MOVING and balancer.clock * balancer.frequency < 1.0:
            balancer.has_moved, balancer.knot = False, 0
        balancer.phase, balancer.clock = FLYING, balancer.flight_time
        balancer.flight_height, balancer.unsupported = balancer.standing_height, 0.0
        balancer.reference = (balancer.reference[0], 0.0, 0.0)


@inline
def _detect_touchdown(balancer: Balancer) -> None:
    if balancer.support > _TOUCHING and (balancer.velocity[2] < 0.0 or balancer.clock > balancer.flight_time):
        balancer.phase, balancer.clock = LANDING, 0.0
        balancer.reference = (balancer.center[2] - balancer.feet[2], min(balancer.velocity[2], 0.0), 0.0)


@inline
def _follow_knots(balancer: Balancer, knots: Table[Knot]) -> None:
    last = knots[len(knots) - 1]
    if balancer.clock >= last.time:
        height, speed, acceleration = last.reference
        balancer.reference = (height + speed * (balancer.clock - last.time), speed, acceleration)
        balancer.phase, balancer.clock = FLYING if balancer.flight_time > 0.0 else STANDING, 0.0
        balancer.flight_height = height
        return
    while knots[balancer.knot + 1].time <= balancer.clock:
        balancer.knot += 1
    before, after = knots[balancer.knot], knots[balancer.knot + 1]
    share = (balancer.clock - before.time) / (after.time - before.time)
    balancer.reference = lerp(before.reference, after.reference, share)


@inline
def _absorb(balancer: Balancer, postures: Table[Posture]) -> None:
    """Brake the fall evenly: as gently as planned, or as hard as it takes to stop within the legs' stroke."""
    height, speed, _ = balancer.reference
    if balancer.velocity[2] < speed and balancer.clock * balancer.frequency < _FIRST_TOUCH:
        height, speed = min(height, balancer.center[2] - balancer.feet[2]), balancer.velocity[2]
    needed = speed * speed / (2.0 * max(height - postures[2].height, 1e-6))
    acceleration = min(max(needed, balancer.landing), postures[balancer.row].strongest)
    balancer.reference = _stepped((height, speed, acceleration), balancer.tick)
    if balancer.reference[1] >= 0.0:
        balancer.phase, balancer.clock = STANDING, 0.0


@inline
def _approach(balancer: Balancer) -> None:
    """Move to the standing height, or to the posture for flight, as a critically damped oscillator does."""
    height, speed, _ = balancer.reference
    flies = balancer.phase == FLYING
    rate = (_TUCK_RATE if flies else _RETURN_RATE) * balancer.frequency
    aim = balancer.flight_height if flies else balancer.standing_height
    acceleration = rate * (rate * (aim - height) - 2.0 * speed)
    if flies and speed > 0.0 and height >= aim:  # the legs still stretch after the take-off
        acceleration = -min(balancer.braking, speed / balancer.tick)
    limit = balancer.braking if flies else 0.4 * balancer.gravity
    balancer.reference = _stepped((height, speed, min(max(acceleration, -limit), limit)), balancer.tick)


@inline
def _load_springs(balancer: Balancer) -> None:
    """Follow the planned force at once. Outside a plan, let the springs take up their load by themselves."""
    if balancer.phase == MOVING:
        load = 1.0 + balancer.reference[2] / balancer.gravity
        balancer.spring_rate = (load - balancer.spring_load) / balancer.tick
    else:
        load = 0.0 if balancer.phase == FLYING else 1.0
        balancer.spring_rate = (load - balancer.spring_load) * _SPRING_RATE * balancer.frequency
    balancer.spring_load += balancer.spring_rate * balancer.tick


@inline
def _stepped(reference: Vec3, dt: float) -> Vec3:
    height, speed, acceleration = reference
    return (height + (speed + 0.5 * acceleration * dt) * dt, speed + acceleration * dt, acceleration)


@inline
def _find_posture(balancer: Balancer, postures: Table[Posture]) -> None:
    row, height = 0, balancer.reference[0]
    while row < len(postures) - 2 and postures[row + 1].height < height:
        row += 1
    share = (height - postures[row].height) / (postures[row + 1].height - postures[row].height)
    balancer.row, balancer.blend = row, min(max(share, 0.0), 1.0)
