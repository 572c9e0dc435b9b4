"""Inverse dynamics of a figure, from the differences between its successive poses."""

from tarsus.control.walking.kinematics import axis_of, turn_between
from tarsus.control.walking.tables import Body, Walker
from tarsus.control.wiring import joint_losses
from tarsus.engine import Table, inline, kernel
from tarsus.engine.vectors import Vec3, add, cross, dot, rotate, scale, sub, unrotate


@kernel
def find_loads(walker: Walker, bodies: Table[Body], first: int, interval: float, gravity: Vec3) -> None:
    """The wrench through each joint if the figure hung by its root, one interval before its present pose.

    The root's own wrench is then what the ground has to supply. An interval of zero is a start from rest.
    """
    rate = 1.0 / interval if interval > 0.0 else 0.0
    origin = bodies[first].position
    for index in range(first, first + walker.bodies):
        body = bodies[index]
        velocity = scale(sub(body.center, body.last_center), rate)
        spin = scale(turn_between(body.last_rotation, body.rotation), rate)
        momentum = rotate(body.rotation, rotate(body.inertia_in_body, unrotate(body.rotation, spin)))
        body.force = scale(sub(scale(sub(velocity, body.velocity), rate), gravity), body.mass)
        own_moment = scale(sub(momentum, body.angular_momentum), rate)
        body.moment = add(own_moment, cross(sub(body.center, origin), body.force))
        body.speed = (body.q - body.last_q) * rate
        body.velocity, body.angular_momentum = velocity, momentum
        body.last_q, body.last_center, body.last_rotation = body.q, body.center, body.rotation
    for index in range(first + walker.bodies - 1, first, -1):
        body = bodies[index]
        parent = bodies[first + body.parent]
        parent.force, parent.moment = add(parent.force, body.force), add(parent.moment, body.moment)


@kernel
def press(bodies: Table[Body], first: int, sole: int, force: Vec3, moment: Vec3) -> None:
    """Let the ground's force, and its moment about the sole, relieve the joints from there to the root."""
    moment = add(moment, cross(sub(bodies[first + sole].position, bodies[first].position), force))
    index = sole
    while index > 0:
        body = bodies[first + index]
        body.force, body.moment = sub(body.force, force), sub(body.moment, moment)
        index = body.parent


@inline
def moment_about(body: Body, root: Body, point: Vec3) -> Vec3:
    return add(body.moment, cross(sub(root.position, point), body.force))


@inline
def joint_torque(body: Body, root: Body) -> float:
    """What the drive has to give, with the joint's own losses."""
    losses = joint_losses(body.damping, body.friction, body.speed)
    return dot(axis_of(body), moment_about(body, root, body.position)) + losses
