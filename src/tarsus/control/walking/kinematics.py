"""Forward and inverse kinematics of a figure. `first` is its first row in the table of bodies."""

from tarsus.control.walking.tables import Body, Walker
from tarsus.engine import Table, inline, kernel
from tarsus.engine.trigonometry import cos_and_sin
from tarsus.engine.vectors import (
    ZERO,
    ZERO_MATRIX,
    Mat3,
    Vec3,
    add,
    add_matrices,
    add_scaled,
    compose,
    cross,
    dot,
    invert_symmetric,
    rotate,
    scale,
    sub,
    transpose,
    turned_about_z,
    unrotate,
)

_ITERATIONS = 12
_LAST_STEP = 3e-4  # rad: after a Newton step this small, the error is its square


@inline
def axis_of(body: Body) -> Vec3:
    rotation = body.rotation
    return (rotation[0][2], rotation[1][2], rotation[2][2])


@inline
def about_z(angle: float) -> Mat3:
    cosine, sine = cos_and_sin(angle)
    return ((cosine, -sine, 0.0), (sine, cosine, 0.0), (0.0, 0.0, 1.0))


@kernel
def yawed(vector: Vec3, angle: float) -> Vec3:
    return rotate(about_z(angle), vector)


@kernel
def rotation_of(rpy: Vec3) -> Mat3:
    if rpy[0] == 0.0 and rpy[1] == 0.0:
        return about_z(rpy[2])
    (cx, sx), (cy, sy) = cos_and_sin(rpy[0]), cos_and_sin(rpy[1])
    return compose(about_z(rpy[2]), ((cy, sy * sx, sy * cx), (0.0, cx, -sx), (-sy, cy * sx, cy * cx)))


@inline
def turn_between(start: Mat3, end: Mat3) -> Vec3:
    """The axis times the sine of the rotation from one attitude to another."""
    a, b = start, end
    twice = (
        dot(b[2], a[1]) - dot(b[1], a[2]),
        dot(b[0], a[2]) - dot(b[2], a[0]),
        dot(b[1], a[0]) - dot(b[0], a[1]),
    )
    return scale(twice, 0.5)


@kernel
def place(bodies: Table[Body], first: int, start: int, stop: int) -> None:
    """Poses of the bodies from `start` up to `stop`, from their parents' and their joints' positions."""
    for index in range(first + start, first + stop):
        body = bodies[index]
        parent = bodies[first + body.parent]
        body.position = add(parent.position, rotate(parent.rotation, body.offset))
        rotation = parent.rotation if body.parallel else compose(parent.rotation, body.parent_from_joint)
        body.rotation = turned_about_z(rotation, body.q) if body.turns else rotation


@kernel
def center_of_mass(walker: Walker, bodies: Table[Body], first: int) -> Vec3:
    """Also sets each body's own centre."""
    moment = ZERO
    for index in range(first, first + walker.bodies):
        body = bodies[index]
        body.center = add(body.position, rotate(body.rotation, body.center_in_body))
        moment = add_scaled(moment, body.center, body.mass)
    return scale(moment, 1.0 / walker.mass)


@kernel
def reach(walker: Walker, bodies: Table[Body], first: int, side: int, position: Vec3, rotation: Mat3) -> None:
    """Move one leg's joints from where they are until its sole has a pose. The bodies are left unplaced.

    Each step is Jᵀ (J Jᵀ + λ)⁻¹ miss. λ grows with the miss, so a pose out of reach is approached calmly.
    """
    hip, sole = walker.hips[side], walker.soles[side]
    per_length = 1.0 / walker.leg_length
    for _ in range(_ITERATIONS):
        place(bodies, first, hip, sole + 1)
        tip = bodies[first + sole]
        turn = turn_between(tip.rotation, rotation)
        shift = scale(sub(position, tip.position), per_length)
        damping = 1e-7 + dot(turn, turn) + dot(shift, shift)
        angular = linear = ((damping, 0.0, 0.0), (0.0, damping, 0.0), (0.0, 0.0, damping))
        mixed = ZERO_MATRIX
        for index in range(first + hip, first + sole):
            axis, lever = _column(bodies[index], tip.position, per_length)
            angular = add_matrices(angular, _outer(axis, axis))
            mixed = add_matrices(mixed, _outer(axis, lever))
            linear = add_matrices(linear, _outer(lever, lever))
        turn, shift = _solve_blocks(angular, mixed, linear, turn, shift)
        largest = 0.0
        for index in range(first + hip, first + sole):
            body = bodies[index]
            axis, lever = _column(body, tip.position, per_length)
            q = min(max(body.q + dot(axis, turn) + dot(lever, shift), body.lower), body.upper)
            largest = max(largest, abs(q - body.q))
            body.q = q
        if largest < _LAST_STEP:
            break


@inline
def _column(body: Body, tip: Vec3, per_length: float) -> tuple[Vec3, Vec3]:
    axis = axis_of(body) if body.turns else ZERO
    return axis, scale(cross(axis, sub(tip, body.position)), per_length)


@inline
def _outer(a: Vec3, b: Vec3) -> Mat3:
    return (scale(b, a[0]), scale(b, a[1]), scale(b, a[2]))


@inline
def _solve_blocks(a: Mat3, b: Mat3, c: Mat3, upper: Vec3, lower: Vec3) -> tuple[Vec3, Vec3]:
    """Solve [[a, b], [bᵀ, c]] (x, y) = (upper, lower) by the Schur complement."""
    inverse = invert_symmetric(a)
    coupling = compose(inverse, b)
    taken = compose(transpose(b), coupling)
    schur = (sub(c[0], taken[0]), sub(c[1], taken[1]), sub(c[2], taken[2]))
    y = rotate(invert_symmetric(schur), sub(lower, unrotate(coupling, upper)))
    return sub(rotate(inverse, upper), rotate(coupling, y)), y
