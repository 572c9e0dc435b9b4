"""Synthetic onsets, drawn from laws that are known."""

import numpy as np

from tarsus.friction.onsets import Onsets


def ellipse(direction, orientation=0.0, along=0.3, across=0.9):
    return 1 / np.hypot(np.cos(direction) / along, np.sin(direction) / across) + 0 * orientation


def two_grains(direction, orientation, first=0.3, second=0.15):
    """Each surface grips more across its own grain, and the two together more still."""
    own, other = first * np.sin(direction) ** 2, second * np.sin(direction + orientation) ** 2
    return 0.3 + own + other + 2 * own * other


def drawn(law, count, pair=("block", "plate"), noise=0.03, offset=0.0, experiments=4, sliding=np.nan, seed=0):
    """`noise` and an experiment's `offset` are relative. `sliding` is the ratio to the static μ."""
    random = np.random.default_rng(seed)
    direction, orientation = random.uniform(-np.pi, np.pi, (2, count))
    experiment = np.arange(count) % experiments
    mu = law(direction, orientation) * (1 + offset * random.normal(size=experiments))[experiment]
    static, slid = mu * (1 + noise * random.normal(size=(2, count)))
    names = [f"{'-'.join(pair)}-{number}" for number in experiment]
    columns = np.arange(count), *pair, np.nan, direction, orientation, np.nan, static, sliding * slid, ""
    return Onsets(names, *columns, synthetic=True)
