"""Builds and solves the 6×6 normal equations of least squares, in blocks of 3×3."""

from tarsus.algebra.vectors import (
    Mat3,
    Vec3,
    add_scaled,
    compose,
    dot,
    invert_symmetric,
    rotate,
    sub,
    transpose,
    unrotate,
)
from tarsus.jit.decorators import inline


@inline
def skew_part(a: Mat3, b: Mat3) -> Vec3:
    """The axial vector of b aᵀ − a bᵀ. For rotations, it is 2 sin θ times the axis that turns a into b."""
    return (
        dot(b[2], a[1]) - dot(b[1], a[2]),
        dot(b[0], a[2]) - dot(b[2], a[0]),
        dot(b[1], a[0]) - dot(b[0], a[1]),
    )


@inline
def with_diagonal(m: Mat3, value: float) -> Mat3:
    """m + value × I for a symmetric m, whose lower triangle is not read."""
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = m
    return ((xx + value, xy, xz), (xy, yy + value, yz), (xz, yz, zz + value))


@inline
def with_outer(m: Mat3, a: Vec3, b: Vec3) -> Mat3:
    """m + a bᵀ"""
    return (add_scaled(m[0], b, a[0]), add_scaled(m[1], b, a[1]), add_scaled(m[2], b, a[2]))


@inline
def solve_blocks(a: Mat3, b: Mat3, c: Mat3, upper: Vec3, lower: Vec3) -> tuple[Vec3, Vec3]:
    """Solve [[a, b], [bᵀ, c]] (x, y) = (upper, lower) by the Schur complement."""
    inverse = invert_symmetric(a)
    coupling = compose(inverse, b)
    taken = compose(transpose(b), coupling)
    schur = (sub(c[0], taken[0]), sub(c[1], taken[1]), sub(c[2], taken[2]))
    y = rotate(invert_symmetric(schur), sub(lower, unrotate(coupling, upper)))
    return sub(rotate(inverse, upper), rotate(coupling, y)), y
