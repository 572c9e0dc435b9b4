"""Estimates the motion of the whole body from the encoders and one IMU.

The encoders place all bodies, and the IMU's vertical levels them. The velocity of the centre of mass comes
from a complementary filter: it integrates the accelerometer, and on the ground it also follows the legs'
odometry.
"""

import math

from tarsus.algebra.vectors import (
    IDENTITY,
    ZERO,
    Mat3,
    Vec3,
    add,
    add_scaled,
    compose,
    cross,
    dot,
    norm,
    rotate,
    scale,
    sub,
    tangential,
    turned_by,
)
from tarsus.control.balancing.tables import FLYING, Balancer, Body, Point
from tarsus.control.curves import lerp
from tarsus.control.signals import up_in_sensor, vector_at
from tarsus.jit.decorators import inline, kernel
from tarsus.jit.rows import Table
from tarsus.model.base.geometry import Array


@kernel
def estimate(balancer: Balancer, bodies: Table[Body], points: Table[Point], readings: Array) -> None:
    """Place the bodies and the contact points in level axes, and update the velocity and the support."""
    _place_bodies(bodies, readings)
    carrier, columns = bodies[balancer.imu_body], balancer.imu_columns
    root_from_imu = compose(carrier.rotation, balancer.body_from_imu)
    spin = sub(rotate(root_from_imu, vector_at(readings, columns[1])), carrier.spin)
    level = _level_axes(balancer, bodies, points, rotate(root_from_imu, up_in_sensor(readings, columns[0])))
    center = velocity = ZERO
    for index in range(len(bodies)):
        body = bodies[index]
        body.velocity = rotate(level, add(body.velocity, cross(spin, body.position)))
        body.spin, body.position = rotate(level, add(body.spin, spin)), rotate(level, body.position)
        body.rotation = compose(level, body.rotation)
        own = point_on(body, body.center_in_body)
        center = add_scaled(center, own, body.mass / balancer.mass)
        velocity = add_scaled(velocity, _velocity_at(body, own), body.mass / balancer.mass)
    feet, odometry = ZERO, velocity
    for index in range(len(points)):
        point = points[index]
        point.position = sub(point_on(bodies[point.body], point.in_body), (0.0, 0.0, point.radius))
        feet = add_scaled(feet, point.position, point.share)
        odometry = add_scaled(odometry, _velocity_at(bodies[point.body], point.position), -point.share)
    balancer.center, balancer.feet = center, feet
    relative = sub(velocity, _velocity_at(carrier, point_on(carrier, balancer.imu_in_body)))
    if balancer.has_measured:
        felt = rotate(level, rotate(root_from_imu, vector_at(readings, columns[2])))
        _filter(
            balancer,
            add_scaled(felt, sub(relative, balancer.relative_velocity), 1.0 / balancer.tick),
            odometry,
        )
    balancer.relative_velocity, balancer.has_measured = relative, True


@inline
def point_on(body: Body, in_body: Vec3) -> Vec3:
    return add(body.position, rotate(body.rotation, in_body))


@inline
def axis_of(body: Body) -> Vec3:
    rotation = body.rotation
    return (rotation[0][2], rotation[1][2], rotation[2][2])


@inline
def _velocity_at(body: Body, position: Vec3) -> Vec3:
    return add(body.velocity, cross(body.spin, sub(position, body.position)))


@kernel
def _place_bodies(bodies: Table[Body], readings: Array) -> None:
    """Forward kinematics from the encoders, with the root at rest in its own axes."""
    bodies[0].rotation, bodies[0].spin = IDENTITY, ZERO
    for index in range(1, len(bodies)):
        body = bodies[index]
        parent = bodies[body.parent]
        if body.columns[0] >= 0:
            body.q, body.v = readings[body.columns[0]], readings[body.columns[1]]
        angle, travel = (0.0, body.q) if body.slides else (body.q, 0.0)
        body.rotation = turned_by(
            compose(parent.rotation, body.parent_from_joint), (math.cos(angle), math.sin(angle))
        )
        axis = axis_of(body)
        body.position = add_scaled(point_on(parent, body.offset), axis, travel)
        body.velocity = add_scaled(_velocity_at(parent, body.position), axis, body.v if body.slides else 0.0)
        body.spin = add_scaled(parent.spin, axis, 0.0 if body.slides else body.v)


@kernel
def _level_axes(balancer: Balancer, bodies: Table[Body], points: Table[Point], up: Vec3) -> Mat3:
    """level_from_root. Its heading best matches the feet to their places in the standing pose."""
    x = tangential(balancer.forward, up)
    x = scale(x, 1.0 / max(norm(x), 1e-9))
    y, cos, sin = cross(up, x), 1e-12, 0.0
    for index in range(len(points)):
        point = points[index]
        position = scale(point_on(bodies[point.body], point.in_body), point.share)
        ahead, left = dot(position, x), dot(position, y)
        cos, sin = (
            cos + point.home[0] * ahead + point.home[1] * left,
            sin + point.home[0] * left - point.home[1] * ahead,
        )
    x = scale(add_scaled(scale(x, cos), y, sin), 1.0 / math.sqrt(cos * cos + sin * sin))
    return (x, cross(up, x), up)


@inline
def _filter(balancer: Balancer, specific_force: Vec3, odometry: Vec3) -> None:
    """`specific_force` is that of the centre of mass, so it is the ground's force divided by the mass."""
    tick, rates = balancer.tick, balancer.rates
    balancer.support += (specific_force[2] / balancer.gravity - balancer.support) * min(rates[1] * tick, 1.0)
    velocity = add_scaled(balancer.velocity, sub(specific_force, (0.0, 0.0, balancer.gravity)), tick)
    balancer.velocity = lerp(
        velocity, odometry, 0.0 if balancer.phase == FLYING else min(rates[0] * tick, 1.0)
    )
