"""How far the robot is from the plan, by its encoders and its IMU. Loaded feet are taken to hold still."""

from tarsus.control.curves import between
from tarsus.control.walking.gait import Gait
from tarsus.control.walking.kinematics import axis_of, place
from tarsus.control.walking.tables import Body, Walker
from tarsus.control.wiring import up_in_sensor, vector_at
from tarsus.engine import Table, inline, kernel
from tarsus.engine.vectors import (
    UP,
    ZERO,
    Vec3,
    add,
    add_scaled,
    compose,
    cross,
    dot,
    rotate,
    scale,
    sub,
)
from tarsus.model import Array


@kernel
def estimate(walker: Walker, bodies: Table[Body], gait: Gait, readings: Array) -> None:
    """Update the lean, and the error of the capture point c + ċ / ω. The IMU's heading is not used."""
    sensed, planned = walker.sensed, walker.planned
    center, velocity = _read_encoders(walker, bodies, readings)
    imu = bodies[sensed + walker.imu_body]
    figure_from_imu = compose(imu.rotation, walker.body_from_imu)
    up = rotate(figure_from_imu, up_in_sensor(readings, walker.imu_columns[0]))
    lean = cross(up, UP)
    root_spin = sub(rotate(figure_from_imu, vector_at(readings, walker.imu_columns[1])), imu.spin)
    walker.heading += dot(root_spin, up) * walker.period

    left, right = bodies[sensed + walker.soles[0]], bodies[sensed + walker.soles[1]]
    arm = sub(center, between(left.position, right.position, gait.shares[1]))
    velocity = sub(velocity, between(left.joint_velocity, right.joint_velocity, gait.shares[1]))
    span = sub(right.position, left.position)
    left, right = bodies[planned + walker.soles[0]], bodies[planned + walker.soles[1]]
    walker.span_error = sub(add(span, cross(walker.lean, span)), sub(right.position, left.position))
    planned_arm = sub(walker.center, between(left.position, right.position, gait.shares[1]))

    error = add_scaled(sub(add(arm, cross(lean, arm)), planned_arm), walker.velocity, walker.lag)
    drift = sub(add(velocity, cross(root_spin, arm)), walker.velocity)
    error = add_scaled(error, drift, 1.0 / walker.frequency)
    walker.capture_error = between(walker.capture_error, (error[0], error[1], 0.0), walker.motion_smoothing)
    walker.lean = between(walker.lean, lean, walker.motion_smoothing)


@inline
def _read_encoders(walker: Walker, bodies: Table[Body], readings: Array) -> tuple[Vec3, Vec3]:
    """Pose the sensed figure, its root at rest and turned as planned. Returns c and ċ."""
    first = walker.sensed
    for index in range(first + 1, first + walker.bodies):
        body = bodies[index]
        if body.encoder[0] >= 0:
            body.q, body.speed = readings[body.encoder[0]], readings[body.encoder[1]]
    bodies[first].position, bodies[first].rotation = ZERO, bodies[walker.planned].rotation
    place(bodies, first, 1, walker.bodies)
    moment, momentum = (
        scale(rotate(bodies[first].rotation, bodies[first].center_in_body), bodies[first].mass),
        ZERO,
    )
    for index in range(first + 1, first + walker.bodies):
        body = bodies[index]
        parent = bodies[first + body.parent]
        body.spin = add_scaled(parent.spin, axis_of(body), body.speed)
        body.joint_velocity = add(
            parent.joint_velocity, cross(parent.spin, sub(body.position, parent.position))
        )
        arm = rotate(body.rotation, body.center_in_body)
        moment = add_scaled(moment, add(body.position, arm), body.mass)
        momentum = add_scaled(momentum, add(body.joint_velocity, cross(body.spin, arm)), body.mass)
    return scale(moment, 1.0 / walker.mass), scale(momentum, 1.0 / walker.mass)
