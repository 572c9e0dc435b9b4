"""A probe is a spring, so its force goes on rising after the onset, until the object has caught up."""

import numpy as np

from tarsus.model import Array

_RAMP = (0.55, 0.85)  # the shares of its rise between which a force is taken to be a straight ramp
_MAX_GAIN = 3.0  # over the peak's distance below the ramp; an undamped swing has 1 to 1.75


def overshoot(excess: Array, step: float, blur: float, momentum: float) -> float:
    """What the force gains [N] from the onset to its peak.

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
