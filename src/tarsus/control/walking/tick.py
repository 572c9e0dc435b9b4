"""One tick of the walking controller."""

from tarsus.control.curves import ease
from tarsus.control.walking.dynamics import joint_torque
from tarsus.control.walking.estimator import estimate
from tarsus.control.walking.footing import feel_ground
from tarsus.control.walking.gait import Gait
from tarsus.control.walking.kinematics import reach
from tarsus.control.walking.pattern import follow_pattern, go_on
from tarsus.control.walking.recovery import recover
from tarsus.control.walking.stabilizer import share_load, sole_lift, yield_feet
from tarsus.control.walking.tables import Body, Walker, Walking
from tarsus.control.wiring import Wish
from tarsus.engine import Table, entry, kernel
from tarsus.engine.vectors import UP, add_scaled, compose, matrix_from_quaternion, quaternion_from_turn
from tarsus.model import Array


@entry
def walk(time: float, readings: Array, wishes: Table[Wish], walking: Walking) -> None:
    """Set the positions and feed-forward torques of the joints. Call it once a period from time 0."""
    walker, bodies, stride = walking.walker[0], walking.bodies, walking.strides[1]
    gait = go_on(walking, walker, stride, walker.period if walker.ticks > 0 else 0.0)
    follow_pattern(walking, walker, stride, gait, time)
    if walker.stabilize:
        estimate(walker, bodies, gait, readings)
    share_load(walker, bodies, gait)
    if walker.stabilize:
        yield_feet(walker, bodies, gait, readings)
        feel_ground(walker, stride, gait)
    _correct_legs(walker, bodies, gait, ease(2.0 * time / walker.settle_time - 1.0))
    if walker.recover and walker.settled:
        recover(walking, walker, stride, gait)
    walker.ticks += 1
    for index in range(1, walker.bodies):
        planned = bodies[walker.planned + index]
        if planned.wish >= 0:
            wishes[planned.wish].position = planned.q + bodies[walker.commanded + index].correction
            wishes[planned.wish].torque = joint_torque(planned, bodies[walker.planned])


@kernel
def _correct_legs(walker: Walker, bodies: Table[Body], gait: Gait, strength: float) -> None:
    """How far each leg joint leaves the plan, for the stabiliser's corrections and for the pads' sinking."""
    if strength == 0.0:
        walker.corrections = ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))
        return
    first, planned = walker.commanded, walker.planned
    for side in range(2):
        hip, sole = walker.hips[side], walker.soles[side]
        pelvis = bodies[first + hip].parent
        bodies[first + pelvis].position = bodies[planned + pelvis].position
        bodies[first + pelvis].rotation = bodies[planned + pelvis].rotation
        for index in range(hip, sole):
            bodies[first + index].q = bodies[planned + index].q + bodies[first + index].correction
        roll, pitch, _ = walker.corrections[side]
        tilt = matrix_from_quaternion(quaternion_from_turn((strength * roll, strength * pitch, 0.0)))
        target = bodies[planned + sole]
        position = add_scaled(target.position, UP, strength * sole_lift(walker, gait, side))
        reach(walker, bodies, first, side, position, compose(target.rotation, tilt))
        for index in range(hip, sole):
            bodies[first + index].correction = bodies[first + index].q - bodies[planned + index].q
