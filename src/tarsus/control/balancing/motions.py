"""Plans the height of the centre of mass over time, for a squat or a jump, within the drives' limits.

A squat, and the crouch before a jump, follow minimum-jerk curves. The push is found in the phase plane
(h, ḣ), as in time-optimal path parameterisation (Bobrow, Dubowsky and Gibson, "Time-Optimal Control of
Robotic Manipulators Along Specified Paths", 1985): from each depth of crouch, the robot accelerates as hard
as its drives and a cap allow. The plan has the lowest cap that reaches the speed √(2 g height), and stays
near the standing height. A moving average then ramps the ground force up and down, which leaves the apex
unchanged.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tarsus.control.balancing.postures import Bound, Postures
from tarsus.model.base.geometry import Array

KNOTS = 256  # the same for all plans, like the rows of the postures

# Accelerations are in g, and times in 1 / ω.
_CAPS = (0.8, 1.0, 1.3, 1.6, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0)  # on the acceleration of the push
_SQUAT_TIME = 3.5
_RAMP_TIME = 0.12  # of the ground force, at each end of the push
_SPRING_RAMP = 2.0  # the least such time, in radians of the body's oscillation on its springs
_BRAKING = (3.0, 4.0)  # the least and the usual deceleration of the legs after take-off
_OVERRUN = 0.05  # in a high jump the legs brake harder, to stop within this share of the height h
_ROOM = (0.1, 0.0)  # the shares of the legs' stroke that a jump leaves unused, below and above
_ROOM_ON_SPRINGS = (0.25, 0.1)
_STRETCH = 2.0  # a push starts this many times as far below the standing height as it ends above it
_SINKING = 0.07  # springs in series with the drives may lower the body by this share of its height
_SPEED_RESERVE = 0.95  # the share of a speed rating that a plan may use
_LIGHTEST = 0.5  # in a squat the feet keep at least this share of the weight
_HEIGHTS, _SPEEDS = 120, 60  # the size of the grid in the phase plane
_CROUCH_KNOTS = 96


@dataclass(frozen=True, eq=False)
class Motion:
    knots: Array  # (KNOTS, 4): the time [s], and the height [m] with its first two derivatives
    reach: float = 0.0  # the depth of the squat or the height of the jump [m]
    bound: Bound | None = None  # why that is less than was asked
    braking: float = 0.0  # the deceleration of the legs after take-off [m/s²]
    landing: float = 0.0  # the least deceleration of the body after touchdown [m/s²]
    crouch_time: float | None = None  # before the push [s]


def no_motion(postures: Postures) -> Motion:
    return Motion(np.tile((0.0, postures.standing.center_height, 0.0, 0.0), (KNOTS, 1)))


def squat_depth(postures: Postures, depth: float) -> float:
    """As much of a depth [m] as the legs allow."""
    return min(depth, postures.standing.center_height - float(postures.heights[0]))


def squat_time(postures: Postures, depth: float, least: float | None = None) -> float:
    """The time [s] to sink by a depth: `least` or else the usual time, lengthened to suit the drives."""
    start, time = postures.standing.center_height, least or round(_SQUAT_TIME / postures.frequency, 2)
    for _ in range(60):
        _, heights, speeds, accelerations = _eased(start, start - depth, time, _CROUCH_KNOTS).T
        most = _accelerations(postures, heights, np.abs(speeds)[:, None], 0.5 * (1 + postures.reserve))[:, 0]
        is_slow = (np.abs(speeds)[:, None] <= _top_speeds(postures, heights)).all()
        is_pressed = accelerations.min() >= (_LIGHTEST - 1) * postures.gravity
        if (
            is_slow
            and is_pressed
            and (accelerations[:, None] <= np.maximum(most, 0.01 * postures.gravity)).all()
        ):
            break
        time = math.ceil(115 * time) / 100
    return time


def plan_squat(postures: Postures, depth: float, time: float, hold: float) -> Motion:
    """Sink by a depth [m] in a time [s], stay there for `hold` [s], and rise again."""
    start, reach = postures.standing.center_height, squat_depth(postures, depth)
    down, up = (_eased(*ends, time, KNOTS // 2) for ends in ((start, start - reach), (start - reach, start)))
    up[:, 0] += time + hold
    return Motion(np.vstack([down, up]), reach, postures.bottom if reach < depth else None)


def plan_jump(postures: Postures, height: float, time: float | None) -> Motion:
    """Crouch and push, so that the centre of mass rises by a height [m] in flight, or as far as it can.

    `time` is the least time [s] of the crouch, or None for the usual one.
    """
    gravity, start = postures.gravity, postures.standing.center_height
    wanted = math.sqrt(2 * gravity * height) + 0.5 * gravity * _ramp_time(postures)
    plane = _PhasePlane(postures, wanted)
    hardest = plane.pushes(plane.cap)
    if 0 < 1.1 * hardest.usable.max() < wanted:  # a finer grid of speeds finds a little more
        plane = _PhasePlane(postures, 1.1 * float(hardest.usable.max()))
        hardest = plane.pushes(plane.cap)
    speed = min(wanted, 0.995 * float(hardest.usable.max()))
    bound = plane.bound(hardest) if speed < wanted else None
    if speed <= 0.5 * gravity * plane.ramp:
        return Motion(no_motion(postures).knots, 0.0, bound)
    for cap in _CAPS:
        pushes = plane.pushes(min(cap * gravity, plane.cap))
        if len(enough := np.flatnonzero(pushes.usable.max(axis=1) >= speed)):
            break
    ends = np.argmax(pushes.usable[enough] >= speed, axis=1)
    best = np.maximum(start - plane.heights[enough], _STRETCH * (plane.heights[ends] - start)).argmin()
    first, last = enough[best], ends[best]
    heights, speeds = plane.heights[first : last + 1].copy(), pushes.speeds[first, first : last + 1].copy()
    if speeds[-2] < speed:
        heights[-1] = np.interp(speed**2, speeds[-2:] ** 2, heights[-2:])
        speeds[-1] = speed
    push = _ramped(heights, speeds, gravity, plane.ramp)
    crouch = _eased(start, heights[0], squat_time(postures, start - heights[0], time), _CROUCH_KNOTS)
    push[:, 0] += crouch[-1, 0]
    landing = speed**2 / (2 * (push[-1, 1] - heights[0]))
    reach = height if bound is None else push[-1, 2] ** 2 / (2 * gravity)
    return Motion(
        np.vstack([crouch, push]), float(reach), bound, plane.braking, float(landing), float(crouch[-1, 0])
    )


def strongest(postures: Postures) -> Array:
    """The largest acceleration [m/s²] that the drives can give from rest, in each of the postures."""
    found = _accelerations(postures, postures.heights, np.zeros((1, 1)), 1.0).min(axis=(1, 2))
    return np.asarray(found.clip(0.05 * postures.gravity, _CAPS[-1] * postures.gravity))


def _ramp_time(postures: Postures) -> float:
    return max(_RAMP_TIME / postures.frequency, _SPRING_RAMP * math.sqrt(postures.mass * postures.compliance))


def _eased(start: float, end: float, time: float, count: int) -> Array:
    """Knots along the minimum-jerk curve between two heights."""
    curve = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6]) * (end - start) + start
    shares = np.linspace(0, 1, count)
    return np.column_stack([shares * time, *(curve.deriv(order)(shares) / time**order for order in range(3))])


def _ramped(heights: Array, speeds: Array, gravity: float, ramp: float) -> Array:
    """The knots of a push, after a moving average over `ramp` [s]. They end at the take-off."""
    from scipy.interpolate import PPoly

    spans = 2 * np.diff(heights) / (speeds[1:] + speeds[:-1])
    times = np.cumsum([-ramp, ramp, *spans, ramp])
    acceleration = PPoly(np.array([[0.0, *(np.diff(speeds) / spans), -gravity]]), times)
    now = np.linspace(0, times[-1], KNOTS - _CROUCH_KNOTS)
    integrals = (acceleration.antiderivative(order) for order in (3, 2, 1))
    means = np.column_stack([now, *((integral(now) - integral(now - ramp)) / ramp for integral in integrals)])
    return np.asarray(np.add(means, (0.0, heights[0], 0.0, 0.0)))


def _accelerations(postures: Postures, heights: Array, speeds: Array, reserve: float) -> Array:
    """The largest ḧ that each drive allows, shape (heights, k, drives). `speeds` is (heights or 1, k)."""
    load = postures.mass * postures.load
    slope, inertia, centrifugal, static = (
        postures.at(values, heights)[:, None]
        for values in (
            postures.slopes,
            postures.inertial + load,
            postures.centrifugal,
            postures.gravity * load - postures.spring,
        )
    )
    leverage = postures.at(postures.leverages, heights)[:, None]
    rates = np.abs(slope) * leverage * speeds[..., None]
    limits = [
        (reserve * drive.available(rate) - drive.friction - drive.damping * rate) / (1 + drive.load)
        for drive, rate in zip(postures.strengths, np.moveaxis(rates, -1, 0), strict=True)
    ]
    spare = leverage * np.stack(limits, axis=-1) - np.sign(inertia) * (
        centrifugal * speeds[..., None] ** 2 + static
    )
    return np.asarray(np.minimum(spare, 1e30) / np.maximum(np.abs(inertia), 1e-30))


def _top_speeds(postures: Postures, heights: Array) -> Array:
    """The largest ḣ that each drive's speed rating allows, shape (heights, drives)."""
    ratings = _SPEED_RESERVE * np.array([drive.speed for drive in postures.strengths])
    return np.asarray(
        ratings / np.maximum(np.abs(postures.at(postures.slopes * postures.leverages, heights)), 1e-12)
    )


class _Pushes(NamedTuple):
    """The speed [m/s] at each height (columns) of a push from each height (rows)."""

    speeds: Array
    usable: Array  # the same, but zero where the robot cannot take off


class _PhasePlane:
    """The drives' limits on a grid of heights, and of speeds up to `speed`, before the moving average."""

    def __init__(self, postures: Postures, speed: float) -> None:
        gravity, start, top = postures.gravity, postures.standing.center_height, postures.heights[-1]
        self._postures, self.ramp = postures, _ramp_time(postures)
        below, above = np.ptp(postures.heights) * np.array(_ROOM_ON_SPRINGS if postures.compliance else _ROOM)
        lowest = max(postures.lowest_level, postures.heights[0] + below)
        self.heights = np.linspace(min(lowest, start), top - above, _HEIGHTS)
        force = _SINKING * start / max(postures.compliance, 1e-30)
        self.cap = float(np.clip(force / postures.mass - gravity, _CAPS[0] * gravity, _CAPS[-1] * gravity))
        fastest = min(1.05 * speed, math.sqrt(2 * self.cap * np.ptp(self.heights)))
        self._speeds = np.linspace(0, fastest, _SPEEDS)
        self._limits = _accelerations(postures, self.heights, self._speeds[None], postures.reserve)
        self._most = self._limits.min(axis=2)
        # The moving average lowers the peak speed, and delays it.
        self._ratings = _top_speeds(postures, self.heights + 0.25 * self.ramp * min(fastest, speed))
        self._top = self._ratings.min(axis=1) + 0.25 * gravity * self.ramp
        torques = np.array([drive.torque for drive in postures.strengths])
        # After take-off, the drives brake the legs with 70% of their torque, near the top of the stroke.
        able = 0.7 * np.min(torques / np.maximum(np.abs(postures.inertial[-4]), 1e-12))
        usual = max(_BRAKING[1] * gravity, fastest**2 / (2 * _OVERRUN * start))
        self.braking = float(max(min(usual, able), _BRAKING[0] * gravity))

    def pushes(self, cap: float, stronger: float = 1.0, faster: float = 1.0) -> _Pushes:
        """The pushes under a cap [m/s²], if the ground force and the speed ratings had these factors."""
        gravity = self._postures.gravity
        most = stronger * (np.minimum(self._most, cap) + gravity) - gravity
        heights, speeds = self.heights, np.zeros((_HEIGHTS, _HEIGHTS))
        for index in range(1, _HEIGHTS):
            before = speeds[:index, index - 1]
            gain = np.interp(before, self._speeds, most[index - 1])
            after = np.sqrt(np.maximum(before**2 + 2 * gain * (heights[index] - heights[index - 1]), 0.0))
            is_moving = (before > 0) | (np.arange(index) == index - 1)
            speeds[:index, index] = np.minimum(after, faster * self._top[index]) * is_moving
        leaving = np.maximum(speeds - 0.5 * gravity * self.ramp, 0.0)
        stops = heights + 0.5 * speeds * self.ramp + leaving**2 / (2 * self.braking) <= heights[-1]
        is_crouch = heights[:, None] <= self._postures.standing.center_height
        return _Pushes(speeds, speeds * stops * is_crouch)

    def bound(self, pushes: _Pushes) -> Bound:
        """What holds the fastest push back most: a speed rating, or the commonest limit on its force."""
        names = self._postures.names
        first, last = np.unravel_index(pushes.usable.argmax(), pushes.usable.shape)
        speeds = pushes.speeds[first]
        stronger, faster = (self.pushes(self.cap, *factors).usable.max() for factors in ((1.1, 1), (1, 1.1)))
        if faster > stronger:
            return Bound("speed", names[self._ratings[last].argmin()])
        met = []
        for index in range(first, last):
            limits = self._limits[index, np.searchsorted(self._speeds, speeds[index]).clip(max=_SPEEDS - 1)]
            drive = int(limits.argmin())
            if limits[drive] < self.cap:
                slope = np.interp(
                    self.heights[index], self._postures.heights, self._postures.slopes[:, drive]
                )
                rest, moving = self._postures.strengths[drive].available(
                    np.array([0.0, slope * speeds[index]])
                )
                met.append(Bound("torque" if moving > 0.95 * rest else "torque-speed curve", names[drive]))
        if 2 * len(met) <= last - first and self.cap < _CAPS[-1] * self._postures.gravity:
            return Bound("spring deflection", self._postures.softest)
        if 2 * len(met) <= last - first:
            return self._postures.bottom
        return max(met, key=met.count, default=self._postures.bottom)
