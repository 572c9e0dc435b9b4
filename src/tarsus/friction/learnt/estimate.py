"""The distribution of log μ: a centre, and a scatter whose width and skew change with the angles.

    log μ = centre + width × (z + skew × (|z| − 1))

z has the data's own distribution, with E z = 0 and E |z| = 1. Since |skew| < 1 this rises with z, so
quantiles cannot cross; and since it is a logarithm, μ stays above zero.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from tarsus.friction.learnt.process import Pair, Process
from tarsus.model import Array

SCORES = np.linspace(-4, 4, 33)  # of a normal distribution, at which the quantiles of z are kept
MOST_SKEW = 0.9

_WEIGHTS = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()


@dataclass(frozen=True, eq=False)
class Scatter:
    log_width: Process
    skew: Process
    quantiles: Array

    def deviations(self, codes: Array, pair: Pair, angles: Array) -> Array:
        """From the centre, for each point and each of the scores."""
        width = np.exp(self.log_width.at(codes, pair, angles))[:, None]
        skew = self.skew.at(codes, pair, angles).clip(-MOST_SKEW, MOST_SKEW)[:, None]
        return width * (self.quantiles + skew * (np.abs(self.quantiles) - 1))


@dataclass(frozen=True, eq=False)
class Estimate:
    """The centre is a sum of processes: sliding's is the static one, plus that of the ratio."""

    centre: tuple[Process, ...]
    scatter: Scatter

    def mu(self, codes: Array, pair: Pair, angles: Array, quantile: float | None = None) -> Array:
        """The mean, or a quantile. For a pair that was not measured, those widen by the doubt about it."""
        centre = sum(process.at(codes, pair, angles) for process in self.centre)
        deviations = self.scatter.deviations(codes, pair, angles)
        if quantile is None:
            return np.exp(centre) * (np.exp(deviations) @ _WEIGHTS)
        doubt = sum(process.doubt(codes, pair) for process in self.centre)
        variance, score = deviations**2 @ _WEIGHTS, NormalDist().inv_cdf(quantile)
        own = np.sqrt(variance) * (deviations @ _interpolation(score))
        return np.exp(centre + (own + doubt * score) / np.sqrt(variance + doubt))


def _interpolation(score: float) -> Array:
    return (1 - np.abs(SCORES - np.clip(score, SCORES[0], SCORES[-1])) / (SCORES[1] - SCORES[0])).clip(0)
