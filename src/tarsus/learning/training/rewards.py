"""The reward for following a velocity command with a regular gait.

    reward = (Σ wᵢ rᵢ / Σ wᵢ) exp(−Σ wⱼ cⱼ)

Each rᵢ is between 0 and 1, and each cost cⱼ is at least 0. The reward is therefore never negative, so falling
never pays (Ji et al., "Concurrent Training of a Control Policy and a State Estimator", 2022). A clock tells
each foot when to swing (Siekmann et al., "Sim-to-Real Learning of All Common Bipedal Gaits", 2021).
"""

import numpy as np

from tarsus.learning.training.body import Body
from tarsus.learning.training.motion import Motion
from tarsus.model.base.geometry import Array
from tarsus.model.parts.training import RewardWeights

GAINS = ("speed", "turning", "rhythm", "clearance")

_SPEED_ERROR = 0.17  # the error at which the reward for the speed falls to 1/e, in units of √(g L)
_TURN_ERROR = 0.12  # likewise for the turn rate, in units of √(g / L)
_MARGIN = 0.05  # the share of a joint's range, at each end, in which it is near its limit


class Reward:
    """Computes the reward's terms for all copies.

    Attributes:
        terms: The last value of each term, by the name of its weight, each of shape (n,).
    """

    def __init__(self, body: Body, weights: RewardWeights) -> None:
        self._body, self._weights = body, dict(weights)
        if not body.steps:
            self._weights["clearance"] = 0.0
        joints = [body.setup.model.joint[name] for name in body.joints]
        lower, upper = np.array([(joint.lower, joint.upper) for joint in joints]).T[..., None]
        margin = _MARGIN * np.minimum(upper - lower, np.pi)
        self._pose = np.array([body.pose[name] for name in body.joints])[:, None]
        self._low, self._high = np.minimum(lower + margin, self._pose), np.maximum(upper - margin, self._pose)
        self._per_travel = np.array([1 / body.travel(name) for name in body.joints])
        self._held = body.holds_posture * self._per_travel**2 / len(body.feet)
        self.terms: dict[str, Array] = {}

    def __call__(self, motion: Motion, time: Array, commands: Array, change: Array) -> Array:
        """The reward (n,).

        Args:
            motion: The state after the tick.
            time: Each copy's time [s], shape (n,).
            commands: The forward speed, the leftward speed and the turn rate, shape (3, n).
            change: The action less the one before, shape (n, joints).
        """
        weights = self._weights
        self.terms = self._gains(motion, time, commands) | self._costs(motion)
        self.terms["smoothness"] = np.square(change).mean(axis=1)
        gain = sum(weights[name] * self.terms[name] for name in GAINS) / sum(weights[name] for name in GAINS)
        cost = sum(weights[name] * term for name, term in self.terms.items() if name not in GAINS)
        return np.asarray(gain * np.exp(-cost))

    def _gains(self, motion: Motion, time: Array, commands: Array) -> dict[str, Array]:
        body = self._body
        swing = body.swing_at(time, commands)
        swings, target = swing > 0, body.clearance * np.sin(np.pi * swing)
        missing = np.where(swings, np.maximum(target - motion.lift, 0.0), 0.0).sum(axis=0)
        return {
            "speed": np.exp(-np.hypot(*(motion.velocity[:2] - commands[:2])) / (_SPEED_ERROR * body.speed)),
            "turning": np.exp(-np.abs(motion.spin[2] - commands[2]) * body.size / (_TURN_ERROR * body.speed)),
            "rhythm": (motion.touches != swings).mean(axis=0) ** 2,
            "clearance": np.exp(-4 * missing / (len(body.feet) * body.clearance)),
        }

    def _costs(self, motion: Motion) -> dict[str, Array]:
        body, positions = self._body, motion.positions
        beyond = np.maximum(self._low - positions, 0.0) + np.maximum(positions - self._high, 0.0)
        sideways = np.square((motion.soles[1] - body.soles[:, 1:2]) / body.size).mean(axis=0)
        rocking = np.square(motion.spin[:2] * body.size).sum(axis=0)
        return {
            "tilt": np.square(motion.up[:2]).sum(axis=0),
            "height": np.square((motion.height - body.height) / body.size),
            "sway": (4 * np.square(motion.velocity[2]) + rocking) / body.speed**2,
            "posture": 4 * sideways + self._held @ np.square(positions - self._pose),
            "slip": 2 * (motion.sole_speed * motion.touches).mean(axis=0) / body.speed**2,
            "collision": motion.collisions,
            "limits": self._per_travel @ beyond,
            "heat": np.square(motion.effort / body.ratings[:, None]).mean(axis=0),
            "energy": np.maximum(motion.power, 0.0).sum(axis=0) / (body.weight * body.speed),
        }
