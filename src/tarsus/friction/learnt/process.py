"""A fitted Gaussian process over the angles and the materials. Predicting needs NumPy alone."""

from dataclasses import dataclass

import numpy as np

from tarsus.friction.learnt.harmonics import Harmonics, Indices
from tarsus.friction.learnt.kernel import Settings, likeness, spectrum
from tarsus.model import Array

Pair = tuple[int, int]

_CHUNK = 4096  # points whose features are held at once
_JITTER = 1e-9


@dataclass(frozen=True, eq=False)
class Process:
    """`duals` has a row for each measured pair: its features, weighted by K⁻¹ (values − mean)."""

    harmonics: Harmonics
    settings: Settings
    mean: float
    pairs: Indices
    duals: Array

    def at(self, codes: Array, pair: Pair, angles: Array) -> Array:
        """The posterior mean, for angles of the shape (n, 2)."""
        kernel = likeness(self.settings, codes, np.array([pair]), self.pairs)
        weights = spectrum(self.settings, self.harmonics) * mixed(self.harmonics, kernel, self.duals)[0]
        chunks = np.array_split(angles, len(angles) // _CHUNK + 1)
        return self.mean + np.concatenate([self.harmonics.features(chunk) @ weights for chunk in chunks])

    def doubt(self, codes: Array, pair: Pair) -> float:
        """The variance that a pair keeps when all the measured pairs are known exactly."""
        both_ways = np.unique(np.vstack([self.pairs, self.pairs[:, ::-1]]), axis=0)
        if list(pair) in both_ways.tolist():
            return 0.0
        everyone = np.vstack([both_ways, pair])
        kernel = 2 * likeness(self.settings, codes, everyone, everyone)[0] + _JITTER * np.eye(len(everyone))
        left = np.linalg.cholesky(kernel)[:, -1, -1] ** 2
        variances = spectrum(self.settings, self.harmonics)
        return float(left[0] + variances[1:] @ left[self.harmonics.group[1:]] / 2)


def mixed(harmonics: Harmonics, kernel: Array, duals: Array) -> Array:
    """What each pair takes from the measured pairs' duals, seen from both sides."""
    swapped = harmonics.swapped(duals)
    return np.hstack(
        [
            kernel[0, group] @ duals[:, waves] + kernel[1, group] @ swapped[:, waves]
            for group, waves in enumerate(harmonics.slices)
        ]
    )
