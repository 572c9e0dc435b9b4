"""The chance of failure when all quantities vary together, by Monte Carlo sampling.

Each quantity is drawn uniformly from its expected range, independently of the others. Fitted values are
drawn with the fit's correlations. The confidence interval is the exact one for a binomial proportion
(Clopper and Pearson, 1934).
"""

import cmath
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tarsus.simulation.parameters.intervals import FittedValues
from tarsus.studies.robustness.quantities import INTERVALS, NAMES, Quantity
from tarsus.studies.robustness.runs import Trial
from tarsus.studies.robustness.task import FAILED, Ending

CONFIDENCE = 0.95
FIRST_RUN = 1000  # the number of the first sample's run, so that samples and searches share no seed

_BEYOND_CHANCE = 2.6  # standard errors, which a quantity that does not matter exceeds in 1% of studies
_FEWEST_OF_A_KIND = 5  # failures, and runs that pass, from which correlations are computed


def sampled_trial(
    quantities: Mapping[str, Quantity], seed: int, index: int, fitted: FittedValues | None = None
) -> Trial:
    """Draw one sample. A quantity's value depends neither on the others nor on the number of samples."""
    random = np.random.default_rng([seed, FIRST_RUN, index])
    draws = random.random((len(NAMES), 2)).tolist()
    conditions: dict[str, Any] = {}
    for name, quantity in quantities.items():
        (low, high), (share, turn) = quantity.expected, draws[NAMES.index(name)]
        value = low + share * (high - low)
        if fitted and name == INTERVALS:
            positions = high * fitted.drawn(random.standard_normal((1, len(fitted))))
            conditions[name] = positions[0].round(4).tolist()
        elif quantity.is_horizontal:
            vector = cmath.rect(value, math.tau * turn)
            conditions[name] = [vector.real, vector.imag]
        elif value != quantity.nominal:
            conditions[name] = value
    return Trial(FIRST_RUN + index, conditions)


def chance_of_failure(
    samples: Sequence[tuple[Trial, Ending]], quantities: Mapping[str, Quantity]
) -> dict[str, Any] | None:
    """Summarise the samples, or return None if there are none.

    A run that diverged or did not converge is inconclusive. The estimate leaves it out. The interval's lower
    end counts it as passed, and the upper end as failed.
    """
    if not samples:
        return None
    failed = sum(ending.status in FAILED for _, ending in samples)
    passed = sum(ending.status == "passed" for _, ending in samples)
    return {
        "probability": failed / (failed + passed) if failed + passed else None,
        "interval": [_lower_bound(failed, len(samples)), 1 - _lower_bound(passed, len(samples))],
        "confidence": CONFIDENCE,
        "samples": len(samples),
        "failed": failed,
        "inconclusive": len(samples) - failed - passed,
        "correlations": _correlations(samples, quantities),
        "runs": [trial._asdict() | ending._asdict() for trial, ending in samples],
    }


def _correlations(
    samples: Sequence[tuple[Trial, Ending]], quantities: Mapping[str, Quantity]
) -> dict[str, float]:
    """The correlations of the quantities with failure that are beyond chance, the strongest first."""
    known = [
        (trial, ending.status in FAILED) for trial, ending in samples if ending.status in ("passed", *FAILED)
    ]
    failures, found = [has_failed for _, has_failed in known], {}
    if min(sum(failures), len(failures) - sum(failures)) < _FEWEST_OF_A_KIND:
        return {}
    for name, quantity in quantities.items():
        sizes = [np.linalg.norm(trial.conditions.get(name, quantity.nominal)) for trial, _ in known]
        correlation = float(np.corrcoef(sizes, failures)[0, 1]) if np.ptp(sizes) > 1e-9 * max(sizes) else 0.0
        if abs(correlation) * math.sqrt(len(known)) > _BEYOND_CHANCE:
            found[name] = correlation
    return dict(sorted(found.items(), key=lambda item: -abs(item[1])))


def _lower_bound(count: int, samples: int) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(count, samples - count + 1, (1 - CONFIDENCE) / 2)) if count else 0.0
