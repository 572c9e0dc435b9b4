"""Forward selection of terms, by cross-validation of the linearised fit.

The logs are replayed for one Jacobian with respect to every number that any term has. Each candidate model is
then a linear least-squares problem within the bounds. It is solved without one fold of the logs, and judged
on that fold. The term whose next level lowers the sum over the folds most is taken, until none gains enough.

Some terms are a last resort, and are fitted only if the others do much worse. The offset of a column can
stand in for almost any steady load, and the fitted scene cannot keep it. A gain that the scene gives can
stand in for the masses, and is more likely to be right than they are.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tarsus.model.base.geometry import Array
from tarsus.studies.identification.automatic.terms import Term

_LAST_RESORT_GAIN = 0.2  # the share of the RMS error that all the terms of last resort together must remove

_FOLDS = 5
_FEWEST_RUNS = 4  # with fewer runs, each is cut into the folds


def folds_of(runs: Any, times: Array, by_run: bool = False) -> Any:
    """Return each residual's fold: whole runs if `by_run` or if there are enough, or a segment of each."""
    labels, runs = np.unique(runs, return_inverse=True)
    if by_run or len(labels) >= _FEWEST_RUNS:
        return runs % _FOLDS
    folds = np.zeros(len(runs), int)
    for run in range(len(labels)):
        own = times[runs == run]
        folds[runs == run] = np.searchsorted(np.quantile(own, np.arange(1, _FOLDS) / _FOLDS), own)
    return folds


class Selection:
    """The linearised problem, reduced to one Gram matrix for each fold."""

    def __init__(self, data: Array, folds: Any, point: Array, columns: Mapping[str, int]) -> None:
        """Set up the problem.

        Args:
            data: The residuals r and then their Jacobian J, as the columns of one matrix.
            folds: Each residual's fold.
            point: The normalised coordinates at which J was taken.
            columns: The index of each slot's coordinate, by its name. Slots may share one.
        """
        self._grams = np.array([(rows := data[folds == fold]).T @ rows for fold in np.unique(folds)])
        self._point, self._columns = point, columns

    def choose(self, terms: Sequence[Term], least: float) -> tuple[list[Term], list[dict[str, Any]]]:
        """Return the terms at their chosen levels, and each step with the share of the error it removed.

        A step must remove the share `least`.
        """
        others = [term for term in terms if term.is_last_resort]
        plain, plain_steps = self._forward([term for term in terms if not term.is_last_resort], least)
        every, steps = self._forward(terms, least)
        if self.errors(every).sum() < (1 - _LAST_RESORT_GAIN) ** 2 * self.errors(plain).sum():
            return every, steps
        return plain + others, plain_steps

    def _forward(self, terms: Sequence[Term], least: float) -> tuple[list[Term], list[dict[str, Any]]]:
        chosen, steps = list(terms), list[dict[str, Any]]()
        errors = self.errors(chosen)
        while True:
            trials = [
                (at, level, self.errors([*chosen[:at], term.at(level), *chosen[at + 1 :]]))
                for at, term in enumerate(chosen)
                for level in term.levels[1:]
            ]
            trials = [trial for trial in trials if gains(errors, trial[2], least)]
            if not trials:
                return chosen, steps
            # Each number that a step adds must earn a little, so a shared value wins if it does as well.
            at, level, lower = min(
                trials, key=lambda t: t[2].sum() * (1 + least * len(chosen[t[0]].at(t[1]).fitted) / 2)
            )
            chosen[at] = chosen[at].at(level)
            steps.append(step_of(chosen[at].name, len(chosen[at].fitted), errors, lower))
            errors = lower

    def errors(self, terms: Sequence[Term]) -> Array:
        """Return each fold's sum of squares, with the model fitted to the other folds."""
        groups = []  # the coordinates that move together
        for term in terms:
            groups += [sorted({self._columns[slot.name] for slot in own}) for own in term.groups.values()]
        basis = np.zeros((len(self._point) + 1, len(groups) + 1))
        basis[0, 0] = 1.0
        for index, group in enumerate(groups, 1):
            basis[np.add(group, 1), index] = 1.0
        low = np.array([-self._point[group].min() for group in groups])
        high = np.array([1 - self._point[group].max() for group in groups])
        grams = basis.T @ self._grams @ basis
        shifts = [np.append(1.0, _solved(grams.sum(axis=0) - gram, low, high)) for gram in grams]
        return np.maximum([shift @ gram @ shift for shift, gram in zip(shifts, grams, strict=True)], 1e-300)


def _solved(gram: Array, low: Array, high: Array) -> Array:
    """Minimise |r + J x|² + |x|² for low ≤ x ≤ high, given the Gram matrix of [r, J]."""
    from scipy.optimize import lsq_linear

    curvature = gram[1:, 1:] + np.diag(1 + 1e-12 * gram.diagonal()[1:])
    shift = np.linalg.solve(curvature, -gram[1:, 0])
    if ((low <= shift) & (shift <= high)).all():
        return np.asarray(shift, float)
    factor = np.linalg.cholesky(curvature).T
    return np.asarray(lsq_linear(factor, factor @ shift, (low, high), method="bvls").x)


def gains(before: Array, after: Array, least: float) -> bool:
    """Whether the errors of the folds fall by the share `least`, and by more than its standard error."""
    falls = before - after
    is_enough = after.sum() < (1 - least) ** 2 * before.sum()
    return bool(is_enough and falls.mean() > falls.std() / math.sqrt(max(len(falls) - 1, 1)))


def step_of(name: str, count: int, before: Array, after: Array) -> dict[str, Any]:
    """Describe a step of the selection: its term, its number of values, and the share of error it removed."""
    return {"term": name, "values": count, "gain": round(1 - math.sqrt(after.sum() / before.sum()), 4)}
