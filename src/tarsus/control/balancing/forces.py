"""Chooses the ground forces that come nearest to a wanted wrench about the centre of mass.

Each contact point pushes along the four edges of its friction pyramid, with sizes λ ≥ 0. With A as the map
from λ to the weighted wrench, the quadratic program is

    minimise |A λ − w|² + ε |λ|²   over λ ≥ 0.

Its dual has only six unknowns y, however many feet there are: λ = max(Aᵀ y, 0), where y minimises the convex
function ε |y|² / 2 + |λ|² / 2 − wᵀ y. Newton's method with a line search finds that in a few steps
(Mangasarian, "A Finite Newton Method for Classification", 2002).
"""

from tarsus.algebra.blocks import solve_blocks, with_diagonal, with_outer
from tarsus.algebra.vectors import ZERO, ZERO_MATRIX, Vec3, add_scaled, cross, dot, each_times, scale, sub
from tarsus.control.balancing.tables import Balancer, Pair, Point
from tarsus.control.curves import lerp
from tarsus.jit.decorators import inline, kernel
from tarsus.jit.rows import Table

# If the ground cannot give the wrench, the horizontal force and the moment about the vertical give way first.
_FORCE_WEIGHTS = (1.0, 1.0, 3.0)
_MOMENT_WEIGHTS = (3.0, 3.0, 1.0)  # for moments divided by the height of the centre of mass
_EPSILON = 3e-3
_ITERATIONS, _HALVINGS = 40, 30


@kernel
def distribute(balancer: Balancer, points: Table[Point], force: Vec3, moment: Vec3) -> None:
    """Set the force of each contact point, for a wanted force [N] and moment [N m]."""
    wanted = _weighted(balancer, force, moment)
    y = balancer.multipliers
    cost = _cost(balancer, points, wanted, y)
    for _ in range(_ITERATIONS):
        aim, share = _newton_point(balancer, points, wanted, y), 1.0
        trial, lower = y, cost
        for _halving in range(_HALVINGS):
            trial = (lerp(y[0], aim[0], share), lerp(y[1], aim[1], share))
            lower = _cost(balancer, points, wanted, trial)
            if lower <= cost + 1e-12 * abs(cost):
                break
            share *= 0.5
        is_done = cost - lower <= 1e-10 * abs(cost)
        y, cost = trial, lower
        if is_done:
            break
    balancer.multipliers = y


@inline
def inner(a: Pair, b: Pair) -> float:
    return dot(a[0], b[0]) + dot(a[1], b[1])


@inline
def _weighted(balancer: Balancer, force: Vec3, moment: Vec3) -> Pair:
    return each_times(force, _FORCE_WEIGHTS), scale(
        each_times(moment, _MOMENT_WEIGHTS), 1.0 / balancer.standing_height
    )


@kernel
def _edge(balancer: Balancer, point: Point, index: int) -> tuple[Vec3, Pair]:
    """One of the four edges of a point's friction pyramid, and its column of A."""
    side = balancer.friction if index % 2 == 0 else -balancer.friction
    direction = (side, 0.0, 1.0) if index < 2 else (0.0, side, 1.0)
    return direction, _weighted(balancer, direction, cross(sub(point.position, balancer.center), direction))


@kernel
def _cost(balancer: Balancer, points: Table[Point], wanted: Pair, y: Pair) -> float:
    """The dual function at y. This also sets the points' forces to those of y."""
    cost = 0.5 * _EPSILON * inner(y, y) - inner(wanted, y)
    for index in range(len(points)):
        force = ZERO
        for edge in range(4):
            direction, column = _edge(balancer, points[index], edge)
            size = max(inner(column, y), 0.0)
            force, cost = add_scaled(force, direction, size), cost + 0.5 * size * size
        points[index].force = force
    return cost


@kernel
def _newton_point(balancer: Balancer, points: Table[Point], wanted: Pair, y: Pair) -> Pair:
    """The minimum of the dual function if the edges that push at y were to stay the same."""
    linear = mixed = angular = ZERO_MATRIX
    for index in range(len(points)):
        for edge in range(4):
            column = _edge(balancer, points[index], edge)[1]
            if inner(column, y) >= 0.0:
                linear, angular = (
                    with_outer(linear, column[0], column[0]),
                    with_outer(angular, column[1], column[1]),
                )
                mixed = with_outer(mixed, column[0], column[1])
    return solve_blocks(
        with_diagonal(linear, _EPSILON), mixed, with_diagonal(angular, _EPSILON), wanted[0], wanted[1]
    )
