"""Bounded, robust nonlinear least squares, with a global search where it is requested or needed.

The parameters x are normalised to [0, 1]. The cost is Σ ρ(r / σ) + |x − x₀|², where r are the residuals, σ is
each channel's noise, ρ is the pseudo-Huber loss and x₀ is the start. The second term is a weak Tikhonov
prior, which keeps a parameter at its start if the logs do not depend on it. Where σ is not given, it is
re-estimated from the residuals between rounds of least squares.

The local method is SciPy's trust-region reflective algorithm (Branch, Coleman and Li, 1999), with a
finite-difference Jacobian J. The global search is CMA-ES.

SciPy is given only the triangular factor R of the QR decomposition of [r, J], which leads to the same steps.
Its size depends on the number of parameters alone, so the journal stays small however long the logs are.
"""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from tarsus.errors import SimulationError
from tarsus.model.base.geometry import Array
from tarsus.model.studies.identification import Identify
from tarsus.studies.design.search import CmaEs
from tarsus.studies.identification.joint_paths import Limbs, column_groups
from tarsus.studies.identification.replays import SUBSTEPS, Replays, Request, pseudo_huber
from tarsus.studies.jobs.runner import Failure, Journal, Runner

_ROUNDS = 4  # the most rounds of least squares, each with the noise estimated after the last
_SETTLED = 1.25  # the rounds end once no noise estimate changes by more than this factor
_POOR = 0.2  # residuals above this fraction of the motion's standard deviation suggest a local minimum
_SEARCH = 60  # evaluations for each parameter, if a global search turns out to be needed
_SPREAD = 0.25  # the initial step size of CMA-ES
_ONE_SIGMA = 0.6827  # this quantile of |r| is the standard deviation of Gaussian noise


class Fit:
    """The state of a fit. `point` always holds the best estimate so far, so a fit can be interrupted."""

    def __init__(
        self,
        job: Replays,
        runner: Runner[Request, Any],
        journal: Journal | None,
        start: Array,
        known_noise: Array,
        limbs: Limbs,
        progress: Callable[[float], None],
    ) -> None:
        """Set up a fit. `known_noise` is each channel's σ, or NaN where it is to be estimated."""
        self._job, self._runner, self._journal, self._progress = job, runner, journal, progress
        self._start, self._known, self._motions = start, known_noise, _spreads(job)
        self._spreads = np.where(self._motions > 1e-12, self._motions, 1.0)
        self.point, self.noise = start, np.where(np.isnan(known_noise), _POOR * self._spreads, known_noise)
        self.evaluations, self.searched, self.has_converged = 0, 0, False
        self.failures: Counter[str] = Counter()
        self._expected = 1
        of_channels, own = (
            np.array([limbs.of_channel(name) for name in job.channels]),
            job.variables.limbs(limbs),
        )
        self._limbs = own if all(of_channels) else [""] * len(own)  # of each parameter
        self._groups = column_groups(self._limbs)
        self._rows: dict[str, Any] = {"": slice(None)}  # the residuals that each limb affects
        self._rows |= {limb: np.flatnonzero((of_channels == limb)[job.channel_of]) for limb in own if limb}

    def run(self, settings: Identify) -> None:
        """Run the least squares. Search globally first if asked to, or if the start cannot be simulated.

        If the study leaves `search` open and the fit is poor, search afterwards and fit again.
        """
        self._expected = (settings.search or 0) + 15 * (len(self._groups) + 2)
        needed = _SEARCH * len(self.point) if settings.search is None else settings.search
        start_fails = math.isinf(self._costs([self.point])[0])
        if settings.search or start_fails:
            self._search(needed, settings.seed, anywhere=start_fails)
        if math.isinf(self._costs([self.point])[0]):
            reason = self.failures.most_common(1)[0][0]
            raise SimulationError(f"No candidate could replay the logs. The most common failure: {reason}")
        self._fit_locally(settings.iterations)
        if settings.search is None and not self.searched and self.is_poor().any():
            self._expected += needed
            if self._search(needed, settings.seed, anywhere=True):
                self._fit_locally(settings.iterations)

    def update_noise(self) -> None:
        """Estimate the noise that is not known from the residuals at the present point."""
        if np.isnan(self._known).any():
            self.noise = np.where(np.isnan(self._known), self._estimate_noise(), self._known)

    def is_poor(self) -> Any:
        """Return for each channel whether its residuals are large compared with the motion.

        That is the largest variation among the channels of its quantity, such as all joint positions. A joint
        that only holds still would otherwise never count as fitted.
        """
        kinds = np.array(["/".join(name.split("/")[1::2]) for name in self._job.channels])
        motions = np.array([self._motions[kinds == kind].max() for kind in kinds])
        return self._estimate_noise() > _POOR * np.where(motions > 1e-12, motions, 1.0)

    def linearised(self, point: Array, central: bool = False, step: float = 0.0) -> tuple[Array, Array]:
        """Return the residuals and their Jacobian at `point`, both divided by the noise.

        Differences are one-sided unless `central` is set. If the simulation fails on one side, the other is
        used. The `step` is by default the first of the study's `difference_steps`.
        """
        step = step or self._job.variables.study.identify.difference_steps[0]
        steps = step * np.where(point > 1 - step, -1, 1)
        is_inside = (point >= step) & (point <= 1 - step)

        def moved(group: list[int], sign: int) -> Array:
            return np.asarray(point + sign * steps * np.isin(range(len(point)), group))

        middle, *ahead = self._residuals([point, *(moved(group, 1) for group in self._groups)])
        assert middle is not None
        sides = [(1, group, found) for group, found in zip(self._groups, ahead, strict=True)]
        back = [
            [at for at in group if is_inside[at]] for _, group, found in sides if central or found is None
        ]
        back = [group for group in back if group]
        behind = self._residuals([moved(group, -1) for group in back])
        sides += [(-1, group, found) for group, found in zip(back, behind, strict=True)]
        jacobian, counts = np.zeros((len(middle), len(point)), order="F"), np.zeros(len(point))
        for sign, group, found in sides:
            for at in group if found is not None else ():
                rows = self._rows[self._limbs[at]]
                jacobian[rows, at] += sign * (found[rows] - middle[rows]) / steps[at]  # type: ignore[index]
                counts[at] += 1
        noise = self.noise[self._job.channel_of]
        jacobian /= np.maximum(counts, 1)
        jacobian /= noise[:, None]
        return middle / noise, jacobian

    def without_step_error(self, residuals: Array) -> Array:
        """Extrapolate the normalised residuals to a time step of zero.

        This is Richardson extrapolation, with an error that is assumed proportional to the step.
        """
        request = {"task": "residuals", "point": self.point.tolist(), "parts": SUBSTEPS}
        ((_, result),) = self._runner.run_unjournaled([request])
        if (finer := self._counted(result)) is None:
            return residuals
        return np.asarray((SUBSTEPS * finer / self.noise[self._job.channel_of] - residuals) / (SUBSTEPS - 1))

    def _search(self, evaluations: int, seed: int, anywhere: bool) -> bool:
        """Run CMA-ES, and return whether it found a better point.

        It starts at the current point. With `anywhere`, half of the budget first goes to a Halton sample of
        the whole range, and it starts at the best point found.
        """
        from scipy.stats.qmc import Halton

        first, self.searched = self.point, evaluations // 2 if anywhere else 0
        sample = [first, *Halton(len(first), seed=seed).random(self.searched)]
        costs = self._costs(sample)
        self.point, least = sample[np.argmin(costs)], min(costs)
        search = CmaEs(self.point.tolist(), _SPREAD, None, seed)
        while self.searched < evaluations:
            points = search.ask()
            costs = self._costs(list(points))
            self.searched += len(points)
            if min(costs) < least:
                self.point, least = points[np.argmin(costs)], min(costs)
            search.tell(costs)
            if search.has_converged:
                break
        return self.point is not first

    def _fit_locally(self, iterations: int) -> None:
        """Alternate between estimating the noise and least squares, until the noise settles."""
        for round_ in range(_ROUNDS + 1):
            before = self.noise
            self.update_noise()
            is_settled = round_ > 0 and abs(np.log(self.noise / before)).max() < math.log(_SETTLED)
            if is_settled or round_ == _ROUNDS or not iterations:
                return
            for step in self._job.variables.study.identify.difference_steps:
                self._least_squares(iterations, step)

    def _least_squares(self, iterations: int, step: float) -> None:
        """Minimise at fixed noise. In the reduced problem, the residual vector is (√cost, 0, …, 0)."""
        from scipy.optimize import least_squares

        def length(point: Array) -> Array:
            return np.append(math.sqrt(self._costs([point])[0]), np.zeros(len(point)))

        def factor(point: Array) -> Array:
            self.point = point.copy()
            return self._journaled(f"factor {step}", lambda: self._factor(step))

        inside = self.point.clip(1e-9, 1 - 1e-9)
        limits = {"ftol": 1e-3, "xtol": 1e-5, "gtol": None, "max_nfev": iterations}
        found = least_squares(length, inside, factor, bounds=(0, 1), **limits)
        self.point, self.has_converged = found.x, found.status > 0

    def robustly_linearised(self, step: float = 0.0) -> Array:
        """Return [r, J] at the present point, transformed so that the squares of r are the robust loss."""
        residuals, jacobian = self.linearised(self.point, step=step)
        jacobian *= ((pseudo_huber(residuals + 1e-6) - pseudo_huber(residuals - 1e-6)) / 2e-6)[:, None]
        return np.column_stack([pseudo_huber(residuals), jacobian])

    def _factor(self, step: float) -> Array:
        """Return the reduced Jacobian Qᵀ J, shape (n + 1, n), where Q's first column is along r."""
        data = self.robustly_linearised(step)
        prior = np.column_stack([self.point - self._start, np.eye(len(self.point))])
        factor = np.asarray(np.linalg.qr(np.vstack([data, prior]), mode="r"))
        return np.asarray(factor[:, 1:] * math.copysign(1, factor[0, 0]))

    def _estimate_noise(self) -> Array:
        """Estimate each channel's noise from a quantile of its residuals, which ignores outliers."""

        def estimate() -> Array:
            (residuals,) = self._residuals([self.point])
            assert residuals is not None
            sizes = [abs(residuals[self._job.channel_of == at]) for at in range(len(self._spreads))]
            found = [
                max(np.quantile(size, _ONE_SIGMA), 0.1 * size.mean()) if len(size) else 0 for size in sizes
            ]
            return np.maximum(found, 1e-5 * self._spreads)

        return self._journaled("scatter", estimate)

    def _journaled(self, task: str, compute: Callable[[], Array]) -> Array:
        """Return a quantity of the current point and noise from the journal, or compute and store it."""
        key = {"task": task, "point": self.point.tolist(), "noise": self.noise.tolist()}
        if self._journal is not None and key in self._journal:
            return np.asarray(self._journal[key])
        found = compute()
        if self._journal is not None:
            self._journal.add(key, found)
        return found

    def _costs(self, points: list[Array]) -> list[float]:
        """Return the cost at each point, including the prior. It is infinite where the replay fails."""
        requests = [{"task": "cost", "point": p.tolist(), "noise": self.noise.tolist()} for p in points]
        found = [self._counted(result) for result in self._runner.map(requests)]
        priors = [float(np.sum((point - self._start) ** 2)) for point in points]
        return [math.inf if cost is None else cost + prior for cost, prior in zip(found, priors, strict=True)]

    def _residuals(self, points: list[Array]) -> list[Array | None]:
        requests = [{"task": "residuals", "point": point.tolist()} for point in points]
        found = {index: self._counted(result) for index, result in self._runner.run_unjournaled(requests)}
        return [found[index] for index in range(len(points))]

    def _counted(self, result: Any) -> Any:
        """Count an evaluation and report progress. Return its result, or None if it failed."""
        self.evaluations += 1
        self._progress(1 - math.exp(-1.5 * self.evaluations / self._expected))
        if isinstance(result, Failure):
            self.failures[result.reason] += 1
            return None
        return result


def _spreads(job: Replays) -> Array:
    """Return each channel's standard deviation within the runs.

    A quaternion's is doubled, since its components change by half the angle of a rotation.
    """
    signals = [signal for run in job.runs for signal in run.signals]
    variances = [
        np.mean(
            [s.values.var(axis=0).mean() * (4 if s.is_rotation else 1) for s in signals if s.channel == name]
        )
        for name in job.channels
    ]
    return np.sqrt(variances)
