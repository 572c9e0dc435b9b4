"""From onsets to a model."""

import numpy as np

from tarsus.friction.learnt.estimate import Estimate
from tarsus.friction.learnt.harmonics import Harmonics, sides
from tarsus.friction.learnt.materials import Materials
from tarsus.friction.learnt.model import FrictionModel
from tarsus.friction.learnt.points import Points
from tarsus.friction.learnt.process import Process
from tarsus.friction.learnt.regression import posterior, tune
from tarsus.friction.learnt.rows import Sample
from tarsus.friction.learnt.scatter import learn_scatter
from tarsus.friction.onsets import Onsets
from tarsus.model import Array

FEWEST_ONSETS = 8

_HARMONICS = Harmonics.up_to(7, 12)


def fit(onsets: Onsets, known: Materials) -> FrictionModel:
    """Sliding is learnt as a ratio to the static fit, so it keeps that shape unless its data differ."""
    points, slid = points_of(onsets, known), np.isfinite(onsets.sliding_mu)
    static, sliding = _estimate(points, np.log(onsets.mu)), None
    if slid.sum() >= FEWEST_ONSETS:
        sliding = _estimate(points[slid], np.log(onsets.sliding_mu[slid]), *static.centre)
    return FrictionModel(known, static, sliding, onsets)


def points_of(onsets: Onsets, known: Materials) -> Points:
    materials = np.column_stack([known.indices(onsets.first), known.indices(onsets.second)])
    order = np.argsort(materials, axis=1, kind="stable")
    angles = np.take_along_axis(sides(onsets.direction, onsets.orientation), order, axis=1)
    experiment = np.unique(onsets.experiment, return_inverse=True)[1]
    return Points(known.codes, np.sort(materials, axis=1), angles, experiment)


def _estimate(points: Points, values: Array, *base: Process) -> Estimate:
    sample, left = Sample(points, _HARMONICS), values - sum(map(points.predicted, base))
    process = posterior(sample, left, tune(sample, left))
    scatter = learn_scatter(points, left - points.predicted(process), process.settings)
    return Estimate((*base, process), scatter)
