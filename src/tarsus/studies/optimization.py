"""Finds the design that is best by one measure, within limits on others."""

import math
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tarsus.errors import TarsusWarning
from tarsus.formats.study_file import load_study
from tarsus.model.study import Amount, Study
from tarsus.model.units import to_si
from tarsus.studies.evaluation import Outcome, Overrides, Readings, Values
from tarsus.studies.measures import Meter
from tarsus.studies.optimization_files import ResultFolder
from tarsus.studies.preparation import prepare
from tarsus.studies.runner import Runner
from tarsus.studies.search import Search

Progress = Callable[[float], None]


def optimize(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    evaluations: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Run a study file's optimisation, or the bundled one of that name, on all cores or on `workers`.

    Returns what `tarsus optimize --json` prints, and all `candidates`. The folder `out` gets the best design
    as a scene, and the candidates as a table. After Ctrl-C, the result is that of the runs so far.
    """
    optimization = Optimization(load_study(study, search_overrides(evaluations=evaluations, seed=seed)))
    folder = None if out is None else ResultFolder(Path(out), optimization.study)
    optimization.run(workers, progress)
    result: dict[str, Any] = optimization.result() | {"candidates": optimization.table()}
    if folder is not None:
        folder.write(result)
    for note in result["notes"]:
        warnings.warn(note, TarsusWarning, stacklevel=2)
    return result


def search_overrides(**settings: int | None) -> dict[str, int]:
    return {f"optimize.{key}": value for key, value in settings.items() if value is not None}


@dataclass(frozen=True)
class Candidate:
    number: int  # the start design is 0
    generation: int
    values: Values
    outcome: Outcome
    violation: float  # by how much it misses the limits, as shares of them; infinite if it failed
    cost: float  # the objective, negated if it is maximised

    @property
    def standing(self) -> tuple[float, float, int]:
        """Sorts the feasible by their cost, then the infeasible by their violation, then the failed."""
        return self.violation, self.cost, self.number

    @property
    def status(self) -> str:
        return "failed" if self.outcome.failure else "infeasible" if self.violation else "feasible"


class Optimization:
    def __init__(self, study: Study) -> None:
        """Refuses all that is wrong with the study."""
        if study.optimize is None:
            raise study.source.error(
                ("optimize",), '"optimize" is missing. Add it: optimize: {maximize: NAME}'
            )
        self.study, self.settings = study, study.optimize
        self.prepared = prepare(study)
        self.meters = self.prepared.evaluator.meters
        self.limits = {name: self._limits(name) for name in self.settings.constraints}
        self.candidates: list[Candidate] = []  # without their curves
        self.start: Candidate | None = None
        self.best: Candidate | None = None
        self.stopped, self.seconds = "budget", 0.0

    def run(self, workers: int | None = None, progress: Progress | None = None) -> None:
        began = time.perf_counter()
        try:
            with Runner(self.prepared.evaluator, workers) as pool:
                self._search(pool, progress)
        except KeyboardInterrupt:
            self.stopped = "interrupted"
        self.candidates.sort(key=lambda candidate: candidate.number)
        self.seconds = time.perf_counter() - began

    def _search(self, pool: Runner[Overrides, Readings], progress: Progress | None) -> None:
        settings, parameters, start = self.settings, self.study.parameters, self.prepared.start
        shares = [parameter.share_of(start[name]) for name, parameter in parameters.items()]
        search = Search(shares, settings.spread, settings.population, settings.seed)
        while (done := len(self.candidates)) < settings.evaluations:
            designs = [start] * (done == 0) + [self._design(point) for point in search.ask().tolist()]
            changes = [self.study.overrides(values) for values in designs[: settings.evaluations - done]]
            for index, result in pool.results(changes):
                number = done + index
                self._add(number, math.ceil(number / search.population), designs[index], Outcome.of(result))
                if progress is not None:
                    progress(len(self.candidates) / settings.evaluations)
            if len(self.candidates) == settings.evaluations:
                return
            generation = sorted(self.candidates[done:], key=lambda candidate: candidate.number)
            search.tell([candidate.standing for candidate in generation[-search.population :]])
            if search.has_converged:
                self.stopped = "converged"
                return

    def _design(self, point: list[float]) -> Values:
        parameters = self.study.parameters.items()
        return {name: parameter.at(share) for (name, parameter), share in zip(parameters, point, strict=True)}

    def _add(self, number: int, generation: int, values: Values, outcome: Outcome) -> None:
        violation = cost = math.inf
        if not outcome.failure:
            violation = sum(_excess(outcome.measures[name], *limits) for name, limits in self.limits.items())
            cost = outcome.measures[self.settings.objective] * (-1 if self.settings.maximize else 1)
        candidate = Candidate(number, generation, values, outcome, violation, cost)
        self.candidates.append(replace(candidate, outcome=replace(outcome, curves={})))
        if number == 0:
            self.start = candidate
        if not outcome.failure and (self.best is None or candidate.standing < self.best.standing):
            self.best = candidate

    def _limits(self, name: str) -> tuple[float | None, float | None]:
        """The least and the most, in the measure's unit."""
        constraint, meter = self.settings.constraints[name], self.meters[name]
        try:
            least, most = _limit(constraint.at_least, meter), _limit(constraint.at_most, meter)
            if least is not None and most is not None and least >= most:
                raise ValueError('These limits leave no room. Give an "at_most" above the "at_least".')
        except ValueError as error:
            raise self.study.source.error(("optimize", "constraints", name), str(error)) from None
        return least, most

    def result(self) -> dict[str, Any]:
        """Ready for JSON. Parameters and measures are in the `units` that the study gives them."""
        statuses = [candidate.status for candidate in self.candidates]
        units = {name: parameter.unit for name, parameter in self.study.parameters.items()}
        best = self.best and _described(self.best) | {"overrides": self.study.overrides(self.best.values)}
        return {
            "study": self.study.source.file,
            "scene": self.study.scene,
            "goal": self.settings.goal,
            "objective": self.settings.objective,
            "constraints": {name: {"at_least": a, "at_most": b} for name, (a, b) in self.limits.items()},
            "units": units | {name: meter.unit for name, meter in self.meters.items()},
            "seed": self.settings.seed,
            "stopped": self.stopped,
            "evaluations": len(statuses),
            **{status: statuses.count(status) for status in ("feasible", "infeasible", "failed")},
            "wall_time": self.seconds,
            "start": self.start and _described(self.start),
            "best": best,
            "notes": self._notes(),
        }

    def table(self) -> list[dict[str, Any]]:
        return [_described(candidate) for candidate in self.candidates]

    def _notes(self) -> list[str]:
        notes = ["Interrupted: this is the best so far."] * (
            self.stopped == "interrupted" and bool(self.best)
        )
        if self.best is None:
            failures = [f"The first failed so: {first.outcome.failure}" for first in self.candidates[:1]]
            return [" ".join(["No candidate ran to its end.", *failures])]
        if self.best.violation:
            notes.append("No candidate met the constraints. The best is the one that came nearest.")
        return notes + [f"In the best design: {warning}" for warning in self.best.outcome.warnings]


def _limit(amount: Amount | None, meter: Meter) -> float | None:
    if amount is None:
        return None
    return amount.to(meter.unit) if meter.measure.unit else to_si(str(amount), meter.unit)


def _excess(value: float, least: float | None, most: float | None) -> float:
    """Past a limit, as a share of it."""
    if least is not None and value < least:
        return (least - value) / (abs(least) or 1.0)
    if most is not None and value > most:
        return (value - most) / (abs(most) or 1.0)
    return 0.0


def _described(candidate: Candidate) -> dict[str, Any]:
    return {
        "number": candidate.number,
        "generation": candidate.generation,
        "status": candidate.status,
        "parameters": candidate.values,
        "measures": candidate.outcome.measures,
        "failure": candidate.outcome.failure,
        "warnings": list(candidate.outcome.warnings),
    }
