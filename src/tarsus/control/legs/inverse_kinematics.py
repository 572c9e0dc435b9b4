"""Finds a standing pose with a level trunk, bent knees, closed loops, flat feet and a centred weight.

A leg that hangs under the body has its foot under its hip. A sprawled leg has a level thigh.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarsus.control.legs.anatomy import Leg, angle_about
from tarsus.control.legs.mechanism import Mechanism, Placed
from tarsus.control.legs.statics import contacts_of, support_center
from tarsus.model.base.geometry import Array

_BEND = {"sole": 0.8, "point": 1.5, "wheel": 1.5}  # of a knee, by the kind of foot [rad]
_BIPED_BEND = 1.2  # the most for a biped, and the least for a leg with a closed loop [rad]
LIMIT_MARGIN = 0.03  # the share of its range by which a joint stays away from its limits
_ITERATIONS, _LARGEST_STEP = 40, 0.3
_CLEARLY_BENT = 0.25  # a knee whose start position is bent by more keeps that direction [rad]
_LOPSIDED = 0.01  # the sideways offset of the centre of mass that makes a robot asymmetric, in leg lengths
_UP = np.array([0.0, 0.0, 1.0])


def inner_limits(mechanism: Mechanism, share: float) -> tuple[Array, Array]:
    """The joints' lower and upper limits, each moved inwards by a share of the range, or of 2 at most."""
    margin = share * np.minimum(mechanism.upper - mechanism.lower, 2.0) + 1e-12
    return mechanism.lower + margin - 2e-12, mechanism.upper - margin + 2e-12


class _Aim(NamedTuple):
    """What the inverse kinematics asks of one leg."""

    bend: float  # of the knee [rad]
    place: Array  # of the leg's end; only x and y count [m]


def solve_pose(legs: Sequence[Leg], start: Placed, share: float) -> Placed:
    """A standing pose by Gauss-Newton iteration, with this share of the usual bend in the knees."""
    from scipy.optimize import lsq_linear

    mechanism, (lower, upper) = start.mechanism, inner_limits(start.mechanism, LIMIT_MARGIN)
    in_legs = np.isin(np.arange(len(start.q)), [index for leg in legs for index in leg.moving])
    free = in_legs & ~mechanism.is_spring
    q = np.where(in_legs, mechanism.vector(mechanism.robot.positions({})), start.q)
    for leg in legs:  # a loop has to stay on the branch on which the scene has closed it
        q[leg.moving] = (start.q if _has_loop(leg, mechanism) else q)[leg.moving]
    is_short = mechanism.tree.slides & np.isfinite(upper - lower)
    q[is_short & free] = 0.5 * (lower[is_short & free] + upper[is_short & free])
    q = np.where(free, np.clip(q, lower, upper), np.where(in_legs, mechanism.relaxed, q))
    neutral = mechanism.placed(q.copy(), start.rotations[0])
    aims = [_seed(leg, legs, neutral, start, share, q) for leg in legs]
    seed = np.where(free, np.clip(q, lower, upper), q)
    placed = mechanism.placed(seed, start.rotations[0])
    placed = placed.moved(np.r_[-support_center(legs, placed)[2] * _UP, np.zeros(3 + len(q))])
    columns = np.r_[[True] * 3, [False] * 3, free]
    size = np.r_[[legs[0].length] * 6, np.where(mechanism.tree.slides, legs[0].length, 1.0)]
    for _ in range(_ITERATIONS):
        errors, jacobian = _tasks(legs, aims, placed, neutral, seed)
        room = [
            np.r_[np.zeros(6) + side * np.inf, end - placed.q] / size
            for side, end in ((-1, lower), (1, upper))
        ]
        bounds = np.clip(room, -_LARGEST_STEP, _LARGEST_STEP)[:, columns]
        step = np.zeros(len(columns))
        step[columns] = lsq_linear((jacobian * size)[:, columns], errors, tuple(bounds), "bvls").x
        placed = placed.moved(step * size)
        if np.abs(step).max() < 1e-6:
            break
    return placed


def _has_loop(leg: Leg, mechanism: Mechanism) -> bool:
    return any(
        np.logical_xor(*mechanism.carries[loop.anchors.bodies])[leg.chain].any() for loop in mechanism.loops
    )


def _seed(leg: Leg, legs: Sequence[Leg], neutral: Placed, given: Placed, share: float, q: Array) -> _Aim:
    """Choose a leg's aim, and write a first guess of its joints' positions into q."""
    end, mechanism = leg.end(neutral), neutral.mechanism
    if leg.knee is None:
        return _Aim(0.0, end)
    hip, knee, ankle = leg.knee
    axis, origin, now = neutral.axes[knee], neutral.positions[hip + 1], leg.bend(neutral)
    across = np.cross(axis, _UP)  # a positive bend moves the knee this way
    across /= np.linalg.norm(across) or 1.0
    outward = origin - np.mean([neutral.positions[other.chain[0] + 1] for other in legs], axis=0)
    thigh = neutral.positions[knee + 1] - origin
    if sprawls := _sprawls(leg, legs, neutral):
        side = math.copysign(1.0, across @ outward)
        bend, reach = side * math.pi / 2, side * share * float(np.linalg.norm(np.cross(axis, thigh)))
    else:
        forward = leg.foot.kind == "sole" if len(legs) <= 2 else outward[0] < 0
        bend, reach = (
            math.copysign(_usual_bend(leg, legs, mechanism) * share, across[0] * (forward - 0.5)),
            0.0,
        )
    if abs(leg.bend(given)) > _CLEARLY_BENT and not sprawls:
        bend = math.copysign(bend, leg.bend(given))
    room = np.array([mechanism.upper[knee] - q[knee] + now, q[knee] - mechanism.lower[knee] - now])
    if room[int(bend < 0)] < min(0.6 * abs(bend), room[int(bend > 0)]):
        bend = -bend
    place = end + (reach - (end - origin) @ across) * across
    if not _has_loop(leg, mechanism):
        q[knee] += bend - now
        bent = mechanism.placed(q, neutral.rotations[0])
        limb, aim = (thigh, reach * across) if sprawls else (leg.end(bent) - origin, -_UP)
        turn = angle_about(axis, limb, aim)
        q[hip] += turn * np.sign(axis @ neutral.axes[hip])
        if ankle is not None:
            q[ankle] -= (turn + bend - now) * np.sign(axis @ neutral.axes[ankle])
    return _Aim(bend, place)


def _usual_bend(leg: Leg, legs: Sequence[Leg], mechanism: Mechanism) -> float:
    if len(legs) > 2:
        return _BEND[leg.foot.kind]
    return _BIPED_BEND if _has_loop(leg, mechanism) else min(_BEND[leg.foot.kind], _BIPED_BEND)


def _sprawls(leg: Leg, legs: Sequence[Leg], placed: Placed) -> bool:
    """Whether a leg reaches out from the body, as an insect's does."""
    assert leg.knee is not None
    swivels = abs(placed.axes[leg.chain[0], 2]) > 0.7 and leg.knee.ankle is None
    return (
        len(legs) > 2
        and leg.foot.kind == "point"
        and bool(swivels or abs(placed.axes[leg.knee.joint, 0]) > 0.7)
    )


def _tasks(
    legs: Sequence[Leg], aims: Sequence[_Aim], placed: Placed, neutral: Placed, seed: Array
) -> tuple[Array, Array]:
    """The weighted errors of a pose, and their Jacobian. Lengths are in leg lengths."""
    mechanism, length, joints = placed.mechanism, legs[0].length, np.eye(6 + len(seed))[6:]
    residuals, gradients = placed.constraints
    bodies, points = contacts_of(legs, placed)
    contacts = placed.linear(bodies, points)
    tasks = [
        (1e3, -residuals, gradients @ joints),
        (100 / length, -points[:, 2], contacts[:, 2]),
        (0.03, seed - placed.q, joints),
    ]
    centers = np.array([placed.points(leg.body, leg.foot.center) for leg in legs])
    moves = (
        placed.linear([leg.body for leg in legs], centers).mean(axis=0) - placed.momentum[:3] / mechanism.mass
    )
    offset = placed.center - centers.mean(axis=0)
    is_lopsided = abs((neutral.center - support_center(legs, neutral))[1]) > _LOPSIDED * length
    axes = 2 if is_lopsided else 1  # a robot that is nearly symmetric gets a symmetric pose
    tasks.append((10 / length, offset[:axes], moves[:axes]))
    if not is_lopsided:
        tasks.append((10 / length, -placed.positions[0, 1:2], np.eye(1, 6 + len(seed), 1)))
    for leg, aim in zip(legs, aims, strict=True):
        end, rotation = leg.end(placed), placed.rotations[leg.body]
        carrier = leg.knee.ankle + 1 if leg.knee and leg.knee.ankle is not None else leg.body
        tasks.append((3 / length, (aim.place - end)[:2], placed.linear([carrier], end[None])[0, :2]))
        if leg.knee:
            tasks.append((1.0, np.array([aim.bend - leg.bend(placed)]), joints[[leg.knee.joint]]))
        if leg.foot.normal is not None:
            tasks.append((3.0, np.cross(rotation @ leg.foot.normal, _UP)[:2], placed.angular[leg.body, :2]))
        if leg.knee and leg.knee.ankle is not None:  # keep the heading, and the link above a wheel upright
            turn = 0.5 * np.cross(neutral.rotations[carrier].T, placed.rotations[carrier].T).sum(axis=0)
            rows = slice(2 if leg.foot.kind == "sole" else 0, 3)
            tasks.append((1.0, -turn[rows], placed.angular[carrier, rows]))
    errors = np.concatenate([weight * error for weight, error, _ in tasks])
    return errors, np.vstack([weight * rows for weight, _, rows in tasks])
