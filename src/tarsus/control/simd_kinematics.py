"""Forward and inverse kinematics of four limbs at once, for the walking and trotting controllers.

A SIMD row holds four revolute joints, one in each lane of a vector register. A controller's model is a run of
such rows, parents first, and `first` is the index of its root row. Every joint turns about its own z axis.

The engine's kinematics cannot serve here. It poses one body at a time and also rotates the inertias, while a
walking controller poses its model several times in every tick.
"""

from typing import TypeVar

from tarsus.algebra.blocks import skew_part, solve_blocks, with_diagonal, with_outer
from tarsus.algebra.trigonometry import cos_and_sin
from tarsus.algebra.vectors import (
    ZERO_MATRIX,
    add,
    compose,
    cross,
    dot,
    rotate,
    scale,
    sub,
    turned_by,
)
from tarsus.control.simd import Four, Matrices, Vectors, clipped
from tarsus.jit.decorators import inline, kernel
from tarsus.jit.rows import Row, Table
from tarsus.jit.simd import lane, spread

_ITERATIONS = 12
_LAST_STEP = 4e-4  # [rad]; iteration ends after a step this small, since the error is then about its square


class SimdJoints(Row):
    """Four joints, each with the body that it carries. A controller's rows extend this declaration."""

    offset: Vectors  # the joint's origin in the parent body's frame [m]
    parent_from_joint: Matrices  # a body's z axis is its joint's axis
    q: Four  # joint position [rad]
    turn: tuple[Four, Four]  # cos q and sin q
    position: Vectors  # the body's origin, in the frame in which the root row is posed [m]
    rotation: Matrices  # the body's orientation in that frame

    in_leg: Four  # 1 for a joint that the inverse kinematics moves, otherwise 0
    lower: Four  # the limits that the inverse kinematics keeps to [rad]
    upper: Four
    parent: int  # the row of the four parent bodies, counted from the root row
    padding: tuple[int, int, int]  # keeps the SIMD fields that follow on 32-byte boundaries


J = TypeVar("J", bound=SimdJoints)


@inline
def axes_of(row: SimdJoints) -> Vectors:
    """The joints' axes, which are the z axes of their bodies."""
    rotation = row.rotation
    return (rotation[0][2], rotation[1][2], rotation[2][2])


@inline
def turn_between(start: Matrices, end: Matrices) -> Vectors:
    """The rotation from `start` to `end`, as its axis times the sine of its angle."""
    return scale(skew_part(start, end), spread(0.5))


@kernel
def forward_kinematics(rows: Table[J], first: int, start: int, stop: int) -> None:
    """Pose the rows from `start` up to, but not including, `stop`. Both count from the root row."""
    for index in range(first + start, first + stop):  # a loop of its own, so the processor overlaps them
        rows[index].turn = cos_and_sin(rows[index].q)
    for index in range(first + start, first + stop):
        row = rows[index]
        parent = rows[first + row.parent]
        row.position = add(parent.position, rotate(parent.rotation, row.offset))
        row.rotation = turned_by(compose(parent.rotation, row.parent_from_joint), row.turn)


@kernel
def inverse_kinematics(
    rows: Table[J],
    first: int,
    leg: tuple[int, int],
    length: float,
    position: Vectors,
    rotation: Matrices,
    turn_weight: float,
) -> None:
    """Move the legs' joints, from their present positions, until the feet reach a pose.

    This is damped least squares: each iteration takes the step Δq = Jᵀ (J Jᵀ + λ)⁻¹ e, and clips q to its
    limits. The damping λ is the squared error plus a small constant, so a pose out of reach is approached
    without large steps (Sugihara, "Solvability-Unconcerned Inverse Kinematics by the Levenberg-Marquardt
    Method", 2011). On return, the rows' poses are those from before the last step.

    Args:
        rows: the table that holds the model. The row above the hips must already be posed.
        first: the model's root row.
        leg: the row of the hips and the row of the feet, counted from the root row.
        length: the length [m] by which position errors are divided, to compare them with angles.
        position: the target of each foot's origin [m].
        rotation: the target of each foot's orientation.
        turn_weight: 1 to reach the whole pose, or 0 to reach the position alone.
    """
    hips, feet = leg
    area, tip, weight = length * length, rows[first + feet], spread(turn_weight)
    for _ in range(_ITERATIONS):
        forward_kinematics(rows, first, hips, feet + 1)
        turn, shift = scale(turn_between(tip.rotation, rotation), weight), sub(position, tip.position)
        angular = mixed = linear = spread(ZERO_MATRIX)
        for index in range(first + hips, first + feet):
            row = rows[index]
            axis = scale(axes_of(row), row.in_leg)
            spin, lever = scale(axis, weight), cross(axis, sub(tip.position, row.position))
            angular, linear = with_outer(angular, spin, spin), with_outer(linear, lever, lever)
            mixed = with_outer(mixed, spin, lever)
        damping = 1e-7 + dot(turn, turn) + dot(shift, shift) / area
        angular, linear = with_diagonal(angular, damping), with_diagonal(linear, damping * area)
        turn, shift = solve_blocks(angular, mixed, linear, turn, shift)
        turn, squares = add(turn, cross(tip.position, shift)), spread(0.0)
        for index in range(first + hips, first + feet):
            row = rows[index]
            step = row.in_leg * dot(axes_of(row), sub(turn, cross(row.position, shift)))
            q = clipped(row.q + step, row.lower, row.upper)
            squares, row.q = squares + (q - row.q) * (q - row.q), q
        if max(lane(squares, 0), lane(squares, 1), lane(squares, 2), lane(squares, 3)) < _LAST_STEP**2:
            break
