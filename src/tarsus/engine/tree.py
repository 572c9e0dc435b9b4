"""Where the bodies are, how they move, and what that motion takes: the outward passes of Newton-Euler."""

import math

from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import BALL, HINGE, SLIDE, Body, Model, Push, Tree
from tarsus.engine.spatial import (
    ZERO_SIX,
    Six,
    add6,
    add_scaled6,
    cross_motion,
    cross_wrench,
    rigid_times,
    scale6,
    tensor_about_origin,
)
from tarsus.engine.state_tables import BodyState, Clock, State
from tarsus.engine.vectors import (
    IDENTITY,
    ZERO,
    Mat3,
    Quat,
    Vec3,
    add,
    add_scaled,
    compose,
    cross,
    matrix_from_quaternion,
    multiply_quaternions,
    norm,
    quaternion_from_turn,
    rotate,
    scale,
    sub,
    turned_about_z,
    unit_quaternion,
)
from tarsus.engine.work_tables import BodyWork, TreeWork, Work


@kernel
def advance_positions(model: Model, state: State, tree: Tree) -> None:
    dt = model.settings[0].dt
    for index in range(tree.bodies[0] + 1, tree.bodies[1]):
        joint = state.bodies[index]
        joint.q += dt * joint.v
        if model.bodies[index].kind == BALL:
            turn = scale((state.bodies[index - 2].v, state.bodies[index - 1].v, joint.v), dt)
            turned = multiply_quaternions(quaternion_from_turn(turn), joint.orientation)
            joint.orientation = unit_quaternion(turned)
            if model.bodies[index].tracks_turn:
                state.bodies[index - 2].q, state.bodies[index - 1].q, joint.q = _turn(joint.orientation)


@inline
def _turn(quaternion: Quat) -> Vec3:
    """The axis times the angle, the shorter way round."""
    axis = (quaternion[1], quaternion[2], quaternion[3])
    sine = max(norm(axis), 1e-300)
    return scale(axis, math.copysign(2.0 * math.atan2(sine, abs(quaternion[0])) / sine, quaternion[0]))


@kernel
def place_bodies(model: Model, state: State, work: Work, tree: Tree, placed: TreeWork) -> None:
    """Poses, axes and inertias. The tree's origin is at its base, so no digits are lost far from home."""
    first, end = tree.bodies
    if tree.floats:
        placed.origin = (state.bodies[first + 1].q, state.bodies[first + 2].q, state.bodies[first + 3].q)
        _place_free_axes(work, first)
    else:
        placed.origin = model.bodies[first].position
    work.bodies[first].rotation = model.bodies[first].rotation
    work.bodies[first].offset = sub(model.bodies[first].position, placed.origin)
    for place in range(_first_to_walk(tree), end):
        index = model.bodies[place].by_depth
        body, here = model.bodies[index], work.bodies[index]
        rotation, offset = _place(body, state.bodies[index], work.bodies[body.parent], here)
        if body.has_mass:
            center = add(offset, rotate(rotation, body.center))
            here.tensor = tensor_about_origin(rotation, body.tensor, body.mass, center)
            here.moment = scale(center, body.mass)


@inline
def _first_to_walk(tree: Tree) -> int:
    """The five massless bodies before a floating base lie along the world's axes, and need no pass."""
    return tree.bodies[0] + (6 if tree.floats else 1)


@inline
def _place_free_axes(work: Work, anchor: int) -> None:
    x, y, z = IDENTITY
    work.bodies[anchor + 1].axis, work.bodies[anchor + 4].axis = (ZERO, x), (x, ZERO)
    work.bodies[anchor + 2].axis, work.bodies[anchor + 5].axis = (ZERO, y), (y, ZERO)
    work.bodies[anchor + 3].axis, work.bodies[anchor + 5].rotation = (ZERO, z), (y, z, x)


@inline
def _move_free_axes(state: State, work: Work, anchor: int, lead: float) -> None:
    sliding, last = work.bodies[anchor + 3], work.bodies[anchor + 5]
    linear = (
        _ahead(state, anchor + 1, lead),
        _ahead(state, anchor + 2, lead),
        _ahead(state, anchor + 3, lead),
    )
    angular = (_ahead(state, anchor + 4, lead), _ahead(state, anchor + 5, lead), 0.0)
    sliding.velocity, last.velocity = (ZERO, linear), (angular, linear)
    last.bias_acceleration = (ZERO, add(work.bodies[anchor].bias_acceleration[1], cross(linear, angular)))


@inline
def _ahead(state: State, body: int, lead: float) -> float:
    return state.bodies[body].v + lead * state.bodies[body].acceleration


@inline
def _place(body: Body, joint: BodyState, parent: BodyWork, here: BodyWork) -> tuple[Mat3, Vec3]:
    rotation = compose(parent.rotation, body.rotation)
    offset = add(parent.offset, rotate(parent.rotation, body.position))
    axis = (rotation[0][2], rotation[1][2], rotation[2][2])
    if body.kind == SLIDE:
        here.axis = (ZERO, axis)
        offset = add_scaled(offset, axis, joint.q)
    else:
        here.axis = (axis, cross(offset, axis))
    if body.kind == HINGE:
        rotation = turned_about_z(rotation, joint.q)
    elif body.kind == BALL:
        rotation = compose(rotation, matrix_from_quaternion(joint.orientation))
    here.rotation, here.offset = rotation, offset
    return rotation, offset


@kernel
def find_bias(model: Model, state: State, work: Work, tree: Tree, lead: float) -> None:
    """Each body's gyroscopic, Coriolis and gravity wrench, at the velocities v + lead × acceleration."""
    first, end = tree.bodies
    work.bodies[first].bias_acceleration = (ZERO, scale(model.settings[0].gravity, -1.0))
    if tree.floats:
        _move_free_axes(state, work, first, lead)
    for place in range(_first_to_walk(tree), end):
        index = model.bodies[place].by_depth
        body, here = model.bodies[index], work.bodies[index]
        parent = work.bodies[body.parent]
        own = scale6(here.axis, _ahead(state, index, lead))
        velocity = add6(parent.velocity, own)
        acceleration = add6(parent.bias_acceleration, cross_motion(work.bodies[body.carrier].velocity, own))
        here.velocity, here.bias_acceleration = velocity, acceleration
        if body.has_mass:
            momentum = rigid_times(body.mass, here.moment, here.tensor, velocity)
            inertial = rigid_times(body.mass, here.moment, here.tensor, acceleration)
            here.bias = add6(inertial, cross_wrench(velocity, momentum))
        else:
            here.bias = ZERO_SIX
    for index in range(tree.pushes[0], tree.pushes[1]):
        push = model.pushes[index]
        pushed = work.bodies[push.body]
        wrench = push_wrench(push, pushed, state.clock[0], model.settings[0].dt)
        pushed.bias = add_scaled6(pushed.bias, wrench, -1.0)


@inline
def push_wrench(push: Push, body: BodyWork, clock: Clock, dt: float) -> Six:
    """The mean over the kick, so that a push's impulse is exact wherever its ends fall."""
    end = (clock.index + 0.5) * dt
    share = max(0.0, min(push.stop, end) - max(push.start, end - clock.kick)) / clock.kick
    moment = add(push.torque, cross(offset_of(body, push.position), push.force))
    return scale6((moment, push.force), share)


@inline
def offset_of(body: BodyWork, position_in_body: Vec3) -> Vec3:
    return add(body.offset, rotate(body.rotation, position_in_body))
