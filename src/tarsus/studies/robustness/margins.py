"""Finds all margins of a robot, the chance that it fails, and a verdict.

The searches advance together: each round makes the next run of every search that has not ended. The runs are
therefore the same for any number of workers, and a study that is restarted finds them all in its journal.
"""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tarsus.formats.stored.scene import scene_to_text
from tarsus.model.scene import Scene
from tarsus.recording.recording import Recording
from tarsus.simulation.convergence import unconverged_cure
from tarsus.simulation.parameters.baseline import Baseline
from tarsus.simulation.parameters.intervals import FittedValues
from tarsus.studies.jobs.arguments import amount, count_of
from tarsus.studies.jobs.runner import Journal, Progress, Runner
from tarsus.studies.robustness.chance import FIRST_RUN, chance_of_failure, sampled_trial
from tarsus.studies.robustness.endurance import endurance_of
from tarsus.studies.robustness.quantities import (
    INTERVALS,
    NoMargin,
    Quantity,
    checked_name,
    chosen_names,
    intervals_quantity,
    quantity_of,
    with_range,
)
from tarsus.studies.robustness.runs import Trial, TrialJob, ending_of
from tarsus.studies.robustness.search import Search
from tarsus.studies.robustness.task import FAILED, TOLERANCE, Ending
from tarsus.studies.robustness.tested_robot import completed, examine

SEEDS = 3
SAMPLES = 100
LEAST_DURATION = 10.0  # [s] of a run, if the scene gives no duration
TIGHT = 1.5  # a margin with less headroom is tight
FRAGILE = 0.05  # a larger chance of failure makes a robot fragile

_MOST_SAMPLES = 100_000
_PHASES = 2  # a push is tried in this many runs for each seed, each at another time
_RUNS_OF_A_SEARCH = 11  # on average, to weigh the searches against the samples in the progress

Result = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """The arguments of `tarsus.margins` that say what to study."""

    only: Iterable[str] | str | None = None
    ranges: Mapping[str, Any] = field(default_factory=dict)
    seeds: int = SEEDS
    samples: int | None = None
    tolerance: float | str = TOLERANCE
    robot: str | None = None


@dataclass(frozen=True)
class Replay:
    """The run that a page plays."""

    recording: Recording
    trial: Trial
    ending: Ending


class Margins:
    """One study: construct it, call `run`, and then `replay` if a page is wanted."""

    def __init__(self, scene: Scene, settings: Settings) -> None:
        """Check the settings, and run the unchanged scene once. Any fault raises a TarsusError."""
        self._names = chosen_names(settings.only)
        ranges = {checked_name(name, "ranges"): given for name, given in settings.ranges.items()}
        self._seeds = count_of("seeds", settings.seeds, 1, FIRST_RUN // _PHASES)
        samples = (0 if settings.only else SAMPLES) if settings.samples is None else settings.samples
        self._sample_count = count_of("samples", samples, 0, _MOST_SAMPLES)
        tolerance = amount("tolerance", settings.tolerance, "", 0.01, 100)
        whole, robot = completed(scene, settings.robot)
        whole = whole.replace(duration=scene.duration or max(whole.duration or 0.0, LEAST_DURATION))
        self.tested, run = examine(whole, robot, tolerance)
        self._fitted = FittedValues(Baseline(scene, whole))
        if not (self._fitted or self._fitted.left_out or settings.only):
            self._names.remove(INTERVALS)
        self._job = TrialJob(self.tested, self._fitted if INTERVALS in self._names else None)
        self._endurance = endurance_of(run, robot)
        self._quantities: dict[str, Quantity] = {}
        self._reasons: dict[str, str] = {}  # why a quantity has no margin
        self._searches: list[Search] = []
        for name in self._names:
            self._prepare(name, ranges.pop(name, None))
        self._unused_ranges = [*ranges, *(name for name in self._reasons if name in settings.ranges)]
        self._nominal: dict[int, Ending] = {}
        self._samples: dict[int, tuple[Trial, Ending]] = {}
        self._evaluations = 0

    def _prepare(self, name: str, given_range: Any) -> None:
        try:
            quantity = (
                intervals_quantity(self._fitted) if name == INTERVALS else quantity_of(self.tested, name)
            )
        except NoMargin as reason:
            self._reasons[name] = str(reason)
            return
        self._quantities[name] = quantity if given_range is None else with_range(quantity, name, given_range)
        runs = max(self._seeds * (_PHASES if name == "push" else 1), len(quantity.extremes))
        self._searches += [Search(name, quantity, side, runs) for side in quantity.sides]

    def run(
        self, workers: int | None, progress: Progress | None, cluster: str | None, journal: Path | None
    ) -> Result:
        """Make the runs, and return the result. After Ctrl-C it covers the runs that had finished."""
        began, tested, stopped = time.perf_counter(), self.tested, "interrupted"
        identity = ["margins", scene_to_text(tested.scene), tested.robot, tested.task.tolerance]
        identity += [repr(self._fitted.intervals)] * bool(self._fitted)  # the hardware's are not in the scene
        runner = Runner(self._job, workers, cluster, Journal(journal, identity) if journal else None)
        with suppress(KeyboardInterrupt), runner:
            self._make_runs(runner, progress)
            stopped = "finished"
        effort = {"evaluations": self._evaluations, "resumed": runner.resumed}
        return self._result({"stopped": stopped, **effort, "wall_time": time.perf_counter() - began})

    def _make_runs(self, runner: Runner[Trial, Ending], progress: Progress | None) -> None:
        def endings(trials: list[Trial]) -> Iterator[tuple[int, Ending]]:
            for index, result in runner.results(trials):
                self._evaluations += 1
                yield index, ending_of(result)
                if progress:
                    progress(self._progress())

        self._nominal.update(endings([Trial(run, {}) for run in range(self._seeds)]))
        if self._nominal_faults():
            return
        while pending := [(one, trial) for one in self._searches if (trial := one.next_trial())]:
            for index, ending in endings([trial for _, trial in pending]):
                pending[index][0].add(ending)
        count, seed = self._sample_count * bool(self._quantities), self.tested.scene.seed
        trials = [sampled_trial(self._quantities, seed, index, self._fitted) for index in range(count)]
        for index, ending in endings(trials):
            self._samples[index] = trials[index], ending

    def _progress(self) -> float:
        done = len(self._nominal) + len(self._samples)
        done += round(_RUNS_OF_A_SEARCH * sum(search.progress for search in self._searches))
        return done / (self._seeds + self._sample_count + _RUNS_OF_A_SEARCH * len(self._searches))

    def _nominal_faults(self) -> list[tuple[int, Ending]]:
        """The unchanged runs that did not pass, the failures first."""
        faults = [(run, ending) for run, ending in self._nominal.items() if ending.status != "passed"]
        return sorted(faults, key=lambda fault: (fault[1].status not in FAILED, fault[0]))

    def replay(self, result: Result) -> Replay:
        """Repeat the most telling run with all its channels.

        That is a failure of the unchanged scene, or else the one just beyond the narrowest margin, or else a
        sample that failed. If nothing failed, it is the first unchanged run.
        """
        runs = [(Trial(run, {}), ending.time) for run, ending in self._nominal_faults()]
        runs = [run for run in runs if self._nominal[run[0].run].status != "error"]
        for name, margin in result["margins"].items():
            if margin["status"] == "found":
                search = next(s for s in self._searches if (s.name, s.side) == (name, margin["side"]))
                failure = margin["failure"]
                runs.append((search.trial(failure["value"], failure["run"]), failure["time"]))
        samples = (self._samples[index] for index in sorted(self._samples))
        runs += [(trial, ending.time) for trial, ending in samples if ending.status in FAILED]
        trial, fails_at = next(iter(runs), (Trial(0, {}), None))
        recording, ending = self._job.replay(trial, fails_at)
        return Replay(recording, trial, ending)

    def _result(self, effort: Result) -> Result:
        tested, task = self.tested, self.tested.task
        margins = {name: self._margin(name) for name in self._names}
        margins = dict(sorted(margins.items(), key=lambda item: _narrowness(item[1])))
        result = {
            "scene": tested.scene.source.file,
            "robot": tested.robot,
            "verdict": None,
            "narrowest": next((name for name, one in margins.items() if one["status"] == "found"), None),
            "duration": task.duration,
            "seed": tested.scene.seed,
            "seeds": self._seeds,
            "tolerance": task.tolerance,
            "trunk": tested.trunk,
            "nominal": [{"run": run} | ending._asdict() for run, ending in sorted(self._nominal.items())],
            "margins": margins,
            "intervals": self._within_intervals(margins.get(INTERVALS)),
            "chance_of_failure": chance_of_failure(
                [self._samples[index] for index in sorted(self._samples)], self._quantities
            ),
            **self._endurance,
            **effort,
        }
        return result | {"verdict": verdict_of(result), "notes": list(self._notes(result))}

    def _margin(self, name: str) -> Result:
        """A quantity's entry. Its limit is that of its narrowest side."""
        empty: Result = dict.fromkeys(("limit", "unit", "nominal", "range", "headroom", "status", "side"))
        empty |= {"failure": None, "reason": None, "sides": {}}
        if name in self._reasons:
            return empty | {"status": "not applicable", "reason": self._reasons[name]}
        quantity = self._quantities[name]
        entry = empty | {"unit": quantity.unit, "nominal": quantity.nominal, "range": list(quantity.expected)}
        if self._nominal_faults():
            return entry | {"status": "not searched", "reason": "The unchanged scene does not pass."}
        sides = {search.side: search.result(quantity) for search in self._searches if search.name == name}
        if any(one["status"] == "interrupted" for one in sides.values()):
            return entry | {"status": "interrupted", "sides": sides}
        side = min(sides, key=lambda side: _narrowness(sides[side]))
        narrowest = {key: sides[side][key] for key in ("limit", "headroom", "status", "failure")}
        return entry | narrowest | {"side": side, "sides": sides}

    def _within_intervals(self, margin: Result | None) -> Result | None:
        """Whether the robot survives within the fitted intervals, and the values at which it first fails."""
        if margin is None or INTERVALS not in self._quantities:
            return None
        quantity, intervals = self._quantities[INTERVALS], self._fitted.intervals
        survives, failure = None, None
        if margin["status"] == "found":
            position = quantity.condition(margin["failure"]["value"], "more", margin["failure"]["run"])
            found = zip(
                intervals, np.ravel(position), self._fitted.values_at(np.array([position])), strict=True
            )
            failure = {name: {"value": float(value[0]), "position": float(at)} for name, at, value in found}
        if margin["limit"] is not None and margin["limit"] >= 1:
            survives = True
        elif failure or any(ending.status in FAILED for ending in self._nominal.values()):
            survives = False
        return {
            "survives": survives,
            "extremes": len(quantity.extremes),
            **self._fitted.summary(),
            "failure": failure,
        }

    def _notes(self, result: Result) -> Iterator[str]:
        if result["stopped"] == "interrupted":
            yield f"Interrupted after {result['evaluations']} runs."
        if self._unused_ranges:
            yield f"The range of {', '.join(self._unused_ranges)} is unused, since that is not varied."
        if result["intervals"] and (note := self._fitted.note()):
            yield note
        margins = result["margins"]
        sides = [(name, side) for name, margin in margins.items() for side in margin["sides"].values()]
        if patchy := dict.fromkeys(name for name, side in sides if not side["is_monotone"]):
            yield (
                f"Near the limit of {', '.join(patchy)}, a run failed at one value and passed at a harsher "
                "one. The limit is below the mildest failure, and more seeds may lower it."
            )
        chance = result["chance_of_failure"]
        runs = [*result["nominal"], *(run for _, side in sides for run in side["runs"])]
        runs += chance["runs"] if chance else []
        for status, words in _INCONCLUSIVE.items():
            if found := [run for run in runs if run["status"] == status]:
                cure = unconverged_cure(self.tested.scene) if status == "unconverged" else found[0]["detail"]
                yield f"{len(found)} of {len(runs)} runs {words}, and neither pass nor fail. {cure}"


_INCONCLUSIVE = {
    "unconverged": "had steps that did not converge",
    "diverged": "diverged",
    "error": "could not be made",
}


def _narrowness(margin: Mapping[str, Any]) -> tuple[int, float]:
    """A sort key: first the searches that met an obstacle, by their headroom."""
    if margin["status"] not in ("found", "inconclusive"):
        return 1 if margin["status"] == "not reached" else 2, math.inf
    return 0, math.inf if margin["headroom"] is None else margin["headroom"]


def verdict_of(result: Result) -> str:
    """One word for a result: "fails", "fragile", "incomplete", "inconclusive", "tight" or "robust"."""

    def headroom(status: str) -> float:
        sides = (side for margin in result["margins"].values() for side in margin["sides"].values())
        return min((_narrowness(side)[1] for side in sides if side["status"] == status), default=math.inf)

    nominal = {run["status"] for run in result["nominal"]}
    chance = result["chance_of_failure"] or {"failed": 0, "inconclusive": 0, "samples": 1}
    failed, unknown = chance["failed"] / chance["samples"], chance["inconclusive"] / chance["samples"]
    if nominal & set(FAILED):
        return "fails"
    if headroom("found") < 1 or failed > FRAGILE:
        return "fragile"
    if result["stopped"] == "interrupted":
        return "incomplete"
    is_untested = not any(margin["sides"] for margin in result["margins"].values())
    if is_untested or headroom("inconclusive") < 1 or failed + unknown > FRAGILE:
        return "inconclusive"
    return "tight" if min(headroom("found"), headroom("inconclusive")) < TIGHT or failed else "robust"
