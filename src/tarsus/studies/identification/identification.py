"""One identification, from a study to its result."""

import math
import os
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from tarsus.control.completion import complete
from tarsus.errors import TarsusError, suggest
from tarsus.formats.scenes.changes import vary
from tarsus.formats.scenes.scene_file import load
from tarsus.formats.scenes.study_file import load_study
from tarsus.model.base.geometry import Array
from tarsus.model.base.units import to_si
from tarsus.model.resolve.checks import check_references
from tarsus.model.scene import Scene
from tarsus.model.studies.identification import IdentificationStudy
from tarsus.model.studies.study import Study
from tarsus.simulation.convergence import unconverged_cure, unconverged_text
from tarsus.studies.design.preparation import prepare_scene, refuse_choices
from tarsus.studies.identification import residuals, scores
from tarsus.studies.identification.agreement import disagreements
from tarsus.studies.identification.fitting import Fit
from tarsus.studies.identification.joint_paths import Limbs, value_in, with_each_expanded
from tarsus.studies.identification.parameters import FitParameters
from tarsus.studies.identification.replays import Replays, Request
from tarsus.studies.identification.runs import Run, channels_like, fitted_channels, read_runs, unit_of
from tarsus.studies.identification.scene_intervals import scene_intervals
from tarsus.studies.identification.starts import moving_shapes
from tarsus.studies.identification.uncertainty import Uncertainty, assess, blocks_of
from tarsus.studies.identification.windows import cut_windows
from tarsus.studies.jobs.runner import Journal, Runner

MAX_STEPS = 20_000_000  # simulation steps in one replay of all logs
MAX_JACOBIAN = 200_000_000  # entries

_MOST_LISTED = 8  # names in one note
_AT_BOUND = 2e-3  # an estimate within this fraction of its range from a bound is reported as at it


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + f" and {len(names) - _MOST_LISTED} more" * (
        len(names) > _MOST_LISTED
    )


class _InProcessRunner(Runner[Request, Any]):
    """A runner that evaluates in the calling process, since a single worker would gain nothing."""

    def run_unjournaled(self, candidates: Sequence[Request]) -> Iterator[tuple[int, Any]]:
        return enumerate(map(self._job, candidates))


def _loaded(source: str | os.PathLike[str], overrides: dict[str, Any] | None) -> Study:
    """Load a study. If it is a scene, say how to fit one."""
    try:
        return load_study(source, overrides)
    except TarsusError:
        if _is_scene(source):
            raise TarsusError(
                "This is a scene, not a study. Give its logs with --logs.", str(source)
            ) from None
        raise


def _is_scene(source: str | os.PathLike[str]) -> bool:
    with suppress(TarsusError), warnings.catch_warnings(action="ignore"):
        return bool(load(source))
    return False


class Identification:
    """One fit of a scene to logs: construct it, call `run`, and read `result`."""

    def __init__(
        self,
        source: str | os.PathLike[str] | IdentificationStudy,
        overrides: dict[str, Any] | None = None,
        runs: list[Run] | None = None,
    ) -> None:
        """Read the study and its logs.

        Args:
            source: The study's file, the name of a bundled study, or a study with absolute paths.
            overrides: Values that replace the study file's, by dotted path.
            runs: The study's logs, if they have been read already.

        Raises:
            TarsusError: If the study, its scene or a log is invalid, or if the logs are too long to fit.
        """
        study = source if isinstance(source, IdentificationStudy) else _loaded(source, overrides)
        if not isinstance(study, IdentificationStudy):
            raise study.source.error(
                ("identify",), '"identify" is missing. Add it: identify: {logs: [a.csv]}'
            )
        refuse_choices(study, "identify")
        self.study = study = with_each_expanded(study)
        self.settings = study.identify
        values, template, simulator = prepare_scene(study)
        with template.files.learning():
            sample = simulator.run(0)
        self.scene = simulator.scene
        runs = runs or read_runs(study, self.scene, sample)
        channels = fitted_channels(study, runs)
        self.units = {name: unit_of(name, sample.units) for name in channels}
        self.variables = FitParameters(study, self.scene, runs, sample.units)
        self.start = self.variables.start(values)
        self.job = Replays(
            template, self.variables, runs, cut_windows(runs, self.settings, channels), channels
        )
        self._noise = self._known_noise()
        scenes = self._scenes_of_logs()
        self._limbs = Limbs([scenes[self.job.runs[window.run].entry] for window in self.job.fitted] or scenes)
        self._check_windows()
        self.suspicions = list(disagreements(self.scene, runs))  # about the logs' signs, units and order
        self.stopped, self.seconds = "", 0.0
        self.uncertainty: Uncertainty | None = None
        self._poor: list[str] = []  # channels whose residuals stay large
        self.errors: dict[str, list[scores.SignalError]] = {}
        self._unconverged: Counter[str] = Counter()  # unconverged steps in the final replay, by run

    def run(
        self,
        workers: int | None = None,
        cluster: str | None = None,
        journal_path: Path | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """Fit the parameters. After Ctrl-C, the result has the best values so far, without intervals.

        Args:
            workers: The number of local processes. Default: one for each core.
            cluster: The address of a Dask scheduler to use instead of local processes.
            journal_path: The file from which to resume, and to which results are appended.
            progress: Called with an estimate of the fraction that is done.

        Raises:
            SimulationError: If no candidate could replay the logs.
        """
        began = time.perf_counter()
        journal = Journal(journal_path, self._identity()) if journal_path else None
        with self.fitting(workers, cluster, journal, progress) as (fit, runner):
            self.fit = fit
            try:
                fit.run(self.settings)
                self.uncertainty = self._assessed(fit)
                self._score(runner)
                self._poor = list(compress(self.job.channels, fit.is_poor()))
                self.stopped = "converged" if fit.has_converged else "budget"
            except KeyboardInterrupt:
                self.stopped = "interrupted"
        self.resumed, self.seconds = runner.resumed, time.perf_counter() - began

    @contextmanager
    def fitting(
        self,
        workers: int | None,
        cluster: str | None,
        journal: Journal | None,
        progress: Callable[[float], None] | None,
    ) -> Iterator[tuple[Fit, Runner[Request, Any]]]:
        """Yield a fit at the start values, with the workers that evaluate it."""
        with (_InProcessRunner if workers == 1 else Runner)(self.job, workers, cluster, journal) as runner:
            report = progress or (lambda _: None)
            yield Fit(self.job, runner, journal, self.start, self._noise, self._limbs, report), runner

    def result(self) -> dict[str, Any]:
        """Return the estimates, intervals, errors and notes, ready for JSON."""
        fit, names = self.fit, list(self.variables.units)
        rows, parameters = list(scores.scores(self.job, self.errors)), self._parameters()
        rows = [row | {"unconverged_steps": self._unconverged[row["run"]]} for row in rows]
        groups = (
            [[names[at] for at in group] for group in self.uncertainty.confounded] if self.uncertainty else []
        )
        return {
            "study": self.study.source.file,
            "scene": self.study.scene,
            "overall": residuals.overall(self.job, self.units, self.errors.get("after", []), rows),
            "stopped": self.stopped,
            "evaluations": fit.evaluations,
            "searched": fit.searched,
            "resumed": self.resumed,
            "failed": fit.failures.total(),
            "failures": dict(fit.failures.most_common(10)),
            "unconverged_steps": self._unconverged.total(),
            "wall_time": self.seconds,
            "parameters": parameters,
            "confounded": groups,
            "correlations": self.uncertainty and self.uncertainty.correlations.round(4).tolist(),
            "channels": {
                name: {"unit": unit, "noise": float(noise)} | scores.summary(rows, name, list(self.errors))
                for (name, unit), noise in zip(self.units.items(), fit.noise, strict=True)
            },
            "runs": rows,
            "residuals": residuals.patterns(self.job, self.units, self.errors.get("after", [])),
            "overrides": self.variables.overrides(fit.point),
            "intervals": self.uncertainty and scene_intervals(self.job, fit.point, self.uncertainty),
            "notes": list(self._notes(parameters, groups, rows)),
        }

    def _assessed(self, fit: Fit) -> Uncertainty:
        left, jacobian = fit.linearised(fit.point, central=True)
        blocks, exact = blocks_of(*self.job.runs_and_times()), fit.without_step_error(left)
        return assess(fit.point, self._values, left, jacobian, blocks, exact)

    def _values(self, point: Array) -> Array:
        return np.array(list(self.variables.values(point).values()))

    def _score(self, runner: Runner[Request, Any]) -> None:
        """Replay all windows, including the held-out ones, at the start and at the estimate."""
        before = self.start.tolist() if self.settings.before == "start" else None
        points = {"before": before, "after": self.fit.point.tolist()}
        found = dict(
            runner.run_unjournaled([{"task": "errors", "point": point} for point in points.values()])
        )
        self._unconverged = scores.unconverged_steps(self.job, found[1])
        self.errors = {stage: scores.signal_errors(self.job, found[at]) for at, stage in enumerate(points)}

    def _parameters(self) -> dict[str, dict[str, Any]]:
        uncertainty, point = self.uncertainty, self.fit.point
        starts, values = self.variables.values(self.start), self.variables.values(point)
        if self.settings.before == "scene":
            with warnings.catch_warnings(action="ignore"):
                scene = complete(self.job.template.load(self.study.set))
            starts |= {name: value_in(scene, own, name) or 0.0 for name, own in self.study.parameters.items()}
        return {
            name: {
                "value": values[name],
                "unit": unit,
                "start": starts[name],
                "interval": uncertainty and [float(uncertainty.low[at]), float(uncertainty.high[at])],
                "identifiable": uncertainty and bool(uncertainty.is_identified[at]),
                "at_bound": bool(min(point[at], 1 - point[at]) < _AT_BOUND),
            }
            for at, (name, unit) in enumerate(self.variables.units.items())
        }

    def _notes(self, parameters: dict[str, Any], groups: list[list[str]], rows: list[Any]) -> Iterator[str]:
        if self.stopped == "interrupted":
            yield "Interrupted: these are the best values so far. Run the study again to go on."
        yield from self.suspicions
        for run, _ in self._unconverged.most_common(1):
            finding = f"{unconverged_text(self._unconverged.total())} Most are in the replay of {run}."
            yield f"These estimates are not sound. {finding} {unconverged_cure(self.scene)}"
        if self.stopped == "budget" and self.settings.iterations:
            yield 'The fit had not converged. Raise "iterations".'
        if self._poor:
            cure = "Check the columns' units and signs, the bounds, and what the scene leaves out."
            yield f"The replay stays far from the logs in {', '.join(self._poor[:4])}. {cure}"
        if alone := [group[0] for group in groups if len(group) == 1]:
            yield f"Not identifiable, since the logs hardly depend on them: {_listed(alone)}."
        for *first, last in (group for group in groups if len(group) > 1):
            yield f"The logs cannot tell {', '.join(first)} and {last} apart. Fix one, or vary the runs."
        if self.uncertainty and (coarse := list(compress(parameters, self.uncertainty.needs_finer_step))):
            yield f'The step limits the accuracy of: {_listed(coarse)}. Give the scene a shorter "step".'
        if limited := [name for name, found in parameters.items() if found["at_bound"]]:
            yield f"At a bound, where an interval means little: {_listed(limited)}."
        if failed := dict.fromkeys(row["run"] for row in rows if row["after"] is None):
            yield f"The fitted scene diverges in {len(failed)} runs, such as {next(iter(failed))}."
        if rows and all(row["part"] == "fitted" for row in rows):
            yield "Nothing was held out, so the errors are optimistic."

    def _identity(self) -> list[Any]:
        """Return all that a journaled result depends on. The budget is left out, so it can be raised."""
        runs = [
            [run.entry, run.held_out_from, list(run.commands.items()), list(map(astuple, run.signals))]
            for run in self.job.runs
        ]
        study = self.study.model_dump(exclude={"identify": {"search", "iterations"}}, warnings=False)
        return [self.job.template.digest, repr(study), runs]

    def _known_noise(self) -> Array:
        """Return each fitted channel's given standard deviation in SI units, or NaN if none is given."""
        channels, noise = self.job.channels, np.full(len(self.units), np.nan)
        for pattern, amount in self.settings.noise.items():
            try:
                if not (names := channels_like(pattern, channels)):
                    raise ValueError(f'No fitted channel matches "{pattern}". {suggest(pattern, channels)}')
                if amount.number <= 0:
                    raise ValueError("No measurement is exact. Give a standard deviation above 0.")
                for name in names:
                    noise[channels.index(name)] = to_si(str(amount), self.units[name])
            except ValueError as error:
                raise self.study.source.error(("identify", "noise", pattern), str(error)) from None
        return noise

    def _scenes_of_logs(self) -> list[Scene]:
        """Return the scene of each entry of `logs`. Raise if its `set` overrides make the scene invalid."""
        scenes = []
        with warnings.catch_warnings(action="ignore"):  # the scene already warned when it was first read
            shared = self.job.template.load(self.variables.overrides(self.start))
        for index, entry in enumerate(self.settings.logs):
            try:
                check_references(scene := vary(shared, self.variables.changes(self.start, entry)))
                scenes.append(complete(scene))
            except TarsusError as error:
                message = f"{error.where.rpartition(': ')[2]}: {error.message}"
                raise self.study.source.error(("identify", "logs", index, "set"), message) from None
            can_stand = scene.ground and not scene.terrain and any(map(moving_shapes, scene.robots.values()))
            if entry.on_ground and not can_stand:
                message = (
                    "This needs a ground without terrain, and a robot with a shape that can stand on it."
                )
                raise self.study.source.error(("identify", "logs", index, "on_ground"), message)
        return scenes

    def _check_windows(self) -> None:
        job, error = self.job, self.study.source.error
        assert self.scene.step is not None
        if (self.settings.window or math.inf) < 2 * self.scene.step:
            raise error(("identify", "window"), "This is under two steps of the scene. Give a longer one.")
        if not job.fitted:
            raise error(("identify", "channels"), "Only held-out data measure these channels. Hold out less.")
        seconds = sum(window.end - window.start for window in job.windows)
        if seconds / self.scene.step > MAX_STEPS or len(job.channel_of) * len(self.start) > MAX_JACOBIAN:
            cure = 'Is their time in seconds? Give its unit under "columns", or shorten or thin them.'
            raise error(("identify", "logs"), f"These logs, of {seconds:.3g} s, are too long to fit. {cure}")
        commanded = [{robot for robot, _, _ in run.commands} for run in job.runs]
        for name, setup in self.scene.robots.items():
            if self.settings.window and setup.controller and any(name not in robots for robots in commanded):
                message = f'The controller of "{name}" cannot start midway. Log its commands, or drop this.'
                raise error(("identify", "window"), message)
