"""The postures through which a standing robot passes as its centre of mass rises and sinks.

They form one path q(h), where h is the height of the centre of mass. Along it the feet do not slip, the loops
stay closed, the centre of mass moves vertically, and the body has no angular momentum. So the ground pushes
straight up, and a robot that takes off does not spin. The drives' torques along the path are

    τ = inertial(h) ḧ + centrifugal(h) ḣ² + load(h) F − spring(h),

where F is the ground's force: m (g + ḧ) on the ground, and zero in flight.

The path ends where a leg is nearly straight, a joint nears its limit, a link nears the ground, or a drive can
no longer hold the weight. A biped goes on past a joint's limit by leaning its trunk.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tarsus.control.legs import Standing, Strength
from tarsus.control.legs.feet import contact_parts
from tarsus.control.legs.mechanism import Placed
from tarsus.control.legs.statics import contacts_of, holding_torques, load_torques
from tarsus.model.base.geometry import Array
from tarsus.model.base.reuse import reusable
from tarsus.model.parts.controllers import LimitKind

ROWS = 32  # the same for all robots, so that scenes with other parameters have tables of the same size

_RESERVE = 0.9  # the share of a drive's torque that a plan may use. The rest is left for feedback.
_SPRINGY = 0.005  # springs count if the weight makes them lower the body by this share of its height
_EASY = 0.5  # a drive outside the legs that needs more of its torque to stand is allowed to give way
_TURN = 0.08  # the largest motion of a joint in one step along the path [rad]
_STEP = 0.03  # the largest such step, in heights of the centre of mass
_MAX_STEPS = 60  # in each direction
_STRAIGHTEST = 2.2  # the path ends where the joints move this much faster for a rise than when standing
_JOINT_MARGIN = 0.04  # from a joint's limit [rad], or in heights of the centre of mass for a prismatic joint
_APPROACH = 0.04  # a biped's joint slows down for its limit over this distance, in such heights
_CLEARANCE = 0.05  # of a link above the ground, in such heights
_MAX_LEAN = 0.7  # of the trunk [rad]
_MAX_MISS = 0.05  # of the feet and the centre of mass from their aims, per unit of height


class Bound(NamedTuple):
    """What ends a motion. `part` is a link for the kind "ground clearance", and otherwise a joint."""

    kind: LimitKind
    part: str


@dataclass(frozen=True, eq=False)
class Postures:
    """The path, in `ROWS` rows from the lowest posture to the highest.

    The torques' coefficients have one column for each of the `loaded` joints.
    """

    standing: Standing
    gravity: float  # [m/s²]
    reserve: float  # the share of each drive's torque that a plan may use
    driven: list[int]  # the mechanism's indices of the legs' driven joints
    loaded: list[int]  # those, followed by the other driven joints whose limits count, such as a waist's
    placed: list[Placed]
    heights: Array  # (rows,) [m]
    tangents: Array  # (rows, 6 + n): the mechanism's velocity for ḣ = 1
    leverages: Array  # see `Strength.leverage`
    inertial: Array
    centrifugal: Array
    load: Array
    spring: Array
    deflections: Array  # (rows, n): of the springs in series with the drives, per newton of F [rad/N]
    compliance: float  # how far they lower the body [m/N]; zero if that is negligible
    softest: str  # the joint whose spring contributes most to that
    bottom: Bound  # what ends the path downwards
    lowest_level: float  # below this height [m], the trunk leans to spare a joint, and the body has momentum

    @property
    def mass(self) -> float:
        return self.standing.placed.mechanism.mass

    @property
    def frequency(self) -> float:
        """ω = √(g / h) of the standing robot, which scales all times and gains [rad/s]."""
        return float(np.sqrt(self.gravity / self.standing.center_height))

    @property
    def names(self) -> list[str]:
        return [self.standing.placed.mechanism.joints[index].name for index in self.loaded]

    @property
    def strengths(self) -> list[Strength]:
        return [self.standing.strengths[name] for name in self.names]

    @property
    def slopes(self) -> Array:
        """dq/dh of the loaded joints."""
        return self.tangents[:, 6:][:, self.loaded]

    def at(self, values: Array, heights: Array) -> Array:
        """Interpolate an array (rows, k) linearly to other heights."""
        return np.column_stack([np.interp(heights, self.heights, column) for column in values.T])


@reusable
def postures_of(standing: Standing, gravity: float) -> Postures:
    """Follow the path up and down from the standing pose, and find the dynamics along it."""
    path = _Path(standing, gravity)
    (below, bottom, lowest_level), (above, _, _) = path.follow(-1.0), path.follow(1.0)
    steps = [*below[:0:-1], *above]
    places = np.linspace(0, len(steps) - 1, ROWS)
    heights = np.interp(places, np.arange(len(steps)), [placed.center[2] for placed in steps])
    placed = [
        path.advanced(steps[round(place)], height) for place, height in zip(places, heights, strict=True)
    ]
    tangents = np.array([path.tangent(each)[0] for each in placed])
    mechanism = standing.placed.mechanism
    loaded = path.loaded

    momenta = np.array([each.body_momenta @ tangent for each, tangent in zip(placed, tangents, strict=True)])
    momenta[:, :, 2] -= mechanism.masses  # as seen from the centre of mass
    jacobians = np.array([each.body_jacobians[..., 6:] @ each.coupling[:, loaded] for each in placed])
    drives = [standing.strengths[mechanism.joints[index].name] for index in loaded]
    leverages = np.array([[drive.leverage(each.joint_positions) for drive in drives] for each in placed])
    rotors = leverages * tangents[:, 6:][:, loaded] * [drive.inertia for drive in drives]
    sinking = _deflections(standing, standing.placed)[1]
    is_springy = sinking.sum() * mechanism.mass * gravity > _SPRINGY * standing.center_height
    spaced = heights + 1e-9 * np.arange(ROWS)  # a robot that cannot move at all has equal heights
    return Postures(
        standing,
        gravity,
        path.reserve,
        path.driven,
        loaded,
        placed,
        spaced,
        tangents,
        leverages,
        inertial=np.einsum("rbk,rbkj->rj", momenta, jacobians) + leverages * rotors,
        centrifugal=np.einsum("rbk,rbkj->rj", np.gradient(momenta, spaced, axis=0), jacobians)
        + leverages * np.gradient(rotors, spaced, axis=0),
        load=np.array([load_torques(standing.legs, each) @ each.coupling[:, loaded] for each in placed]),
        spring=np.array([each.spring_torques @ each.coupling[:, loaded] for each in placed]),
        deflections=np.array([_deflections(standing, each)[0] for each in placed]) * is_springy,
        compliance=float(sinking.sum() * is_springy),
        softest=mechanism.joints[sinking.argmax()].name,
        bottom=bottom,
        lowest_level=lowest_level,
    )


def _deflections(standing: Standing, placed: Placed) -> tuple[Array, Array]:
    """How the joints give way under one newton of load [rad/N], if the motors are locked.

    Also returns how far each spring then lowers the centre of mass [m/N].
    """
    mechanism, loops = placed.mechanism, placed.constraints[1]
    compliances = 1 / np.where(mechanism.is_spring, mechanism.spring_rates, np.inf)
    for joint, drive in standing.strengths.items():
        compliances[mechanism.index[joint]] = drive.compliance
    is_free = ~(mechanism.is_driven | mechanism.is_spring)
    follows = -np.linalg.pinv(loops[:, is_free]) @ loops
    torques = load_torques(standing.legs, placed)
    torques = torques + torques[is_free] @ follows
    deflections = -compliances * torques
    deflections[is_free] = follows @ deflections
    return deflections, compliances * torques**2


class _Path:
    """Integrates the path by the midpoint rule. Its tangent is a weighted least-squares solution."""

    def __init__(self, standing: Standing, gravity: float) -> None:
        start, mechanism = standing.placed, standing.placed.mechanism
        self._standing, self._gravity, self._size = standing, gravity, standing.center_height
        self.reserve = max(_RESERVE, 0.5 * (1 + standing.effort[0]))
        moving = sorted({index for leg in standing.legs for index in leg.moving})
        self._free = [index for index in moving if not (mechanism.is_spring | mechanism.is_loose)[index]]
        self.driven = [index for index in moving if mechanism.is_driven[index]]
        self.loaded = self.driven + [
            mechanism.index[joint]
            for joint, drive in standing.strengths.items()
            if mechanism.index[joint] not in moving and abs(standing.torques[joint]) < _EASY * drive.torque
        ]
        self._tangents: dict[Placed, tuple[Array, int | None, float]] = {}
        self._units = np.where(mechanism.tree.slides, self._size, 1.0)[self._free]
        q, margin = start.q[self._free], _JOINT_MARGIN * self._units
        self._lower = np.minimum(mechanism.lower[self._free] + margin, q - 1e-6)
        self._upper = np.maximum(mechanism.upper[self._free] - margin, q + 1e-6)
        self._leans = len(standing.legs) <= 2
        frames = {
            link: pose
            for link, (body, pose) in mechanism.mounts.items()
            if body == 0 or not any(mechanism.carries[body, leg.chain[-1]] for leg in standing.legs)
        }
        self._parts = contact_parts(mechanism.robot, frames, ())
        self._least_clearances = np.minimum(_CLEARANCE * self._size, 0.5 * self._clearances(start))

    def follow(self, direction: float) -> tuple[list[Placed], Bound, float]:
        """The postures from standing to one end, what ends them, and the last height without leaning."""
        steps, shrink = [self._standing.placed], 1.0
        level, usual = self._size, self._rates(self.tangent(steps[0])[0]).max()
        for _ in range(_MAX_STEPS):
            tangent = self.tangent(steps[-1])[0]
            rise = direction * shrink * min(_TURN / self._rates(tangent).max(), _STEP * self._size)
            placed = self.advanced(steps[-1], steps[-1].center[2] + rise)
            tangent, held, miss = self.tangent(placed)
            bound = self._bound(placed, miss)
            if bound is None and self._rates(tangent).max() > _STRAIGHTEST * usual:
                bound = Bound(
                    "range", self._name(int(self._rates(tangent).argmax()) if held is None else held)
                )
            if bound is None:
                steps.append(placed)
                level = placed.center[2] if held is None and level == steps[-2].center[2] else level
            elif shrink < 1.0:
                return steps, bound, level
            else:
                shrink = 0.25
        return steps, Bound("range", self._name(int(self._rates(tangent).argmax()))), level

    def advanced(self, placed: Placed, height: float) -> Placed:
        rise = height - placed.center[2]
        middle = placed.moved(0.5 * rise * self.tangent(placed)[0])
        return placed.moved(rise * self.tangent(middle)[0])

    def tangent(self, placed: Placed) -> tuple[Array, int | None, float]:
        """The velocity for ḣ = 1, the free joint that its limit holds back if any, and the tasks' error."""
        if placed not in self._tangents:
            self._tangents[placed] = self._solve(placed)
        return self._tangents[placed]

    def _solve(self, placed: Placed) -> tuple[Array, int | None, float]:
        from scipy.optimize import lsq_linear

        size, mass, count = self._size, placed.mechanism.mass, len(placed.q)
        bodies, points = contacts_of(self._standing.legs, placed)
        feet, center = placed.linear(bodies, points), placed.momentum[:3] / mass
        exact = np.vstack([center[2], center[:2], feet[:, 2], 0.3 * feet[:, :2].reshape(-1, 6 + count)])
        rows = [
            100 * exact,
            1e3 * size * np.pad(placed.constraints[1], ((0, 0), (6, 0))),
            10 * placed.momentum[3:] / (mass * size),
            0.01 * size * np.eye(6 + count)[3:],
        ]
        columns = [*range(6), *(6 + index for index in self._free)]
        matrix = np.vstack(rows)[:, columns]
        aim = 100 * np.eye(1, len(matrix))[0]
        tangent, held = np.zeros(6 + count), None
        tangent[columns] = np.linalg.lstsq(matrix, aim)[0]
        if self._leans and placed.center[2] < size:
            q, reach = placed.q[self._free], _APPROACH * size
            bounds = [
                np.r_[np.full(6, side * np.inf), (q - end) / reach]
                for side, end in ((-1, self._upper), (1, self._lower))
            ]
            excess = np.maximum(bounds[0] - tangent[columns], tangent[columns] - bounds[1])[6:]
            if excess.max() > 0:
                tangent[columns], held = lsq_linear(matrix, aim, bounds, "bvls").x, int(excess.argmax())
        errors = np.abs(exact @ tangent - np.eye(1, len(exact))[0])
        # Only the feet's heights count, since a leg with few joints cannot avoid a little slip.
        miss = float((errors[3 : 3 + len(points)] if held is None else errors).max())
        return tangent / max(center[2] @ tangent, 1e-6), held, miss

    def _bound(self, placed: Placed, miss: float) -> Bound | None:
        """What rules a posture out, if anything."""
        q, mechanism = placed.q[self._free], placed.mechanism
        beyond = np.maximum(self._lower - q, q - self._upper) / self._units
        if beyond.max() > 1e-3:
            return Bound("range", self._name(int(beyond.argmax())))
        lean = np.arccos(min(placed.rotations[0, 2] @ self._standing.placed.rotations[0, 2], 1.0))
        if lean > _MAX_LEAN or miss > _MAX_MISS:
            return Bound("range", self._name(int(beyond.argmax())))
        if (short := self._least_clearances - self._clearances(placed)).max(initial=0.0) > 0:
            return Bound("ground clearance", self._parts[short.argmax()].link)
        torques = holding_torques(self._standing.legs, placed, self._gravity)
        names = [mechanism.joints[index].name for index in self.loaded]
        effort, joint = max(
            (abs(torques[mechanism.index[j]]) / self._standing.limit(j, placed), j) for j in names
        )
        return Bound("torque", joint) if effort > self.reserve else None

    def _clearances(self, placed: Placed) -> Array:
        """The height [m] of each shape that is no foot."""
        bodies = (placed.mechanism.mounts[part.link][0] for part in self._parts)
        return np.array(
            [
                (part.points @ placed.rotations[body, 2]).min() + placed.positions[body, 2] - part.radius
                for body, part in zip(bodies, self._parts, strict=True)
            ]
        )

    def _rates(self, tangent: Array) -> Array:
        return np.asarray(np.abs(tangent[6:][self._free]) / self._units + 1e-12)

    def _name(self, free: int) -> str:
        return self._standing.placed.mechanism.joints[self._free[free]].name
