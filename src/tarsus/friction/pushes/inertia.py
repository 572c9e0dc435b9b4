"""What the object's inertia does to the force, and what it tells of the clocks."""

import numpy as np

from tarsus.friction.pushes.clocks import Clock
from tarsus.friction.pushes.plate import Loads, Path
from tarsus.friction.pushes.signals import between, length, sampled, smoothed
from tarsus.friction.pushes.slips import Slip
from tarsus.model import Array

_RAMP = (0.55, 0.85)  # the shares of its rise between which a force is taken to be a straight ramp
_MAX_GAIN = 3.0  # over the peak's distance below the ramp; an undamped swing has 1 to 1.75
_SHIFTS = np.linspace(-0.02, 0.2, 111)  # s: a peak comes after its onset
_BLUR = 0.025  # s, of force and acceleration alike
_SWING = 0.6  # s: how much of a slip is compared


def overshoot(excess: Array, step: float, blur: float, momentum: float) -> float:
    """What the force gains [N] from the onset to its peak: a probe is a spring, which the object trails.

    `excess` is the force beyond sliding friction, up to the peak. `momentum` is the object's at the probe's
    speed. The energy of the swing gives excess² at the peak = excess² at the onset + ramp's rate × momentum.
    A damped probe gains less, and shows it by a sharp peak that stays as close to the ramp as the samples'
    `step` and `blur` let it.
    """
    trough, peak = int(excess.argmin()), float(excess[-1])
    low, high = (excess[trough] + share * (peak - excess[trough]) for share in _RAMP)
    rows = trough + np.flatnonzero((excess[trough:] >= low) & (excess[trough:] <= high))
    if peak <= 0 or momentum <= 0 or len(rows) < 2:
        return 0.0
    rate, reached = np.polyfit((rows - len(excess) + 1) * step, excess[rows], 1)
    undamped = peak - np.sqrt(max(peak**2 - max(rate, 0) * momentum, 0))
    return float(np.clip(_MAX_GAIN * (reached - peak - 2 * rate * max(blur, step)), 0, undamped))


def clock_shift(loads: Loads, path: Path, slips: list[Slip], clock: Clock, mass: float) -> float:
    """What to add to the clock's offset so that the force's swings in a slip are mass × acceleration.

    Under a soft hand the force peaks well after the object starts, which misleads a clock that pairs the two.
    Zero if acceleration does not explain most of the swings, as when the pushes are slow and stiff.
    """
    step = path.time[1] - path.time[0]
    blur = max(_BLUR, 2 * step)
    velocity = np.gradient(smoothed(path.position[:, :2], blur / step), step, axis=0)
    inertia = mass * np.gradient(velocity, step, axis=0)
    total = smoothed(loads.push + loads.weight, blur / (loads.time[1] - loads.time[0]))
    swings, unexplained = np.zeros((2, len(_SHIFTS)))
    for slip in slips:
        rows = between(path.time, slip.start + blur, min(slip.end - 2 * blur, slip.start + _SWING))
        time = clock.force_time(path.time[rows])
        if slip.is_seen and len(time) * step > 4 * blur:
            force = sampled(loads.time, total, time - _SHIFTS[:, None])
            along, load = force[..., :2], -force[..., 2]
            if (length(along - loads.weight[0, :2]) > 0.01 * load)[np.abs(_SHIFTS).argmin()].all() and (
                load > 0
            ).all():
                swings += len(time) * np.var(length(along) / load, axis=1)
                unexplained += len(time) * np.var(length(along - inertia[rows]) / load, axis=1)
    inner = unexplained[1:-1]
    fits = _SHIFTS[1:-1][(inner < unexplained[:-2]) & (inner <= unexplained[2:]) & (inner < swings[1:-1] / 2)]
    return float(min(fits, key=abs, default=0.0))  # a steady swing fits a period further too
