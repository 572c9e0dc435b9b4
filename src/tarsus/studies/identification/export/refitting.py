"""Fits the plain model's friction, damping and latency, so that they absorb the effects that it lacks."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from tarsus.model.base.geometry import Array
from tarsus.model.base.section import path_key
from tarsus.model.drives.drive import Drive
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.scene import Scene
from tarsus.model.studies.identification import FittedParameter
from tarsus.studies.identification import residuals, scores
from tarsus.studies.identification.automatic.kinds import is_excited
from tarsus.studies.identification.export.plain import LATENCY, Extras, load_friction, plain_scene
from tarsus.studies.identification.identification import Identification
from tarsus.studies.identification.parameters import FitParameters
from tarsus.studies.identification.replays import Replays
from tarsus.studies.identification.runs import Run, joint_of

_ITERATIONS = 15
_LATENCY_ROOM = 0.01  # s; sampled loops and inductance act like a further delay of up to this

Range = tuple[float, float, float]  # the least, the first and the greatest value


class _Extras(FitParameters):
    """The amounts to add to the plain model. Every value of the full fit is held fixed."""

    def __init__(self, full: "PlainFit", ranges: Mapping[tuple[str, str], Range]) -> None:
        study, prefix = full.study, f"robots.{full.robot}"
        self._overrides, self._fixed, self.keys = full.overrides, full.offsets, list(ranges)
        # The paths only tell the fit which limb a value belongs to.
        parameters = {
            f"{joint} {key}": FittedParameter.model_validate(
                {"path": f"{prefix}.joint_losses.{path_key(joint)}.{key}" if joint else f"{prefix}.bus.{key}"}
                | {"min": low, "max": high}
            )
            for (joint, key), (low, _, high) in ranges.items()
        }
        settings = study.settings.replace(offsets={}, zeros={}, delays={}, inertias=())
        super().__init__(study.study.replace(parameters=parameters, identify=settings), study.scene, [], {})
        self.longest_delay = study.variables.longest_delay
        self.first = self.start(dict(zip(parameters, (own[1] for own in ranges.values()), strict=True)))

    def overrides(self, point: Array) -> dict[str, Any]:
        return dict(self._overrides)

    def offsets(self, point: Array) -> dict[str, float]:
        return self._fixed

    def extras(self, point: Array) -> Extras:
        return dict(zip(self.keys, self.values(point).values(), strict=True))

    def _check(self) -> None:
        """There may be nothing to add."""


@dataclass(frozen=True, kw_only=True)
class _PlainReplays(Replays):
    robot: str

    def _benches(self, point: Array | None, *others: Any) -> dict[int, Any]:
        assert isinstance(self.variables, _Extras) and point is not None
        extras, benches = self.variables.extras(point), super()._benches(point, *others)
        plain = {id(scene): plain_scene(scene, self.robot, extras) for scene, _ in benches.values()}
        return {entry: (plain[id(scene)], replayer) for entry, (scene, replayer) in benches.items()}


@dataclass(frozen=True)
class PlainFit:
    """The plain model of a finished fit, which gave the scene's `overrides` and the logs' `offsets`."""

    study: Identification
    robot: str
    scene: Scene  # complete, with the overrides
    overrides: Mapping[str, Any]
    offsets: dict[str, float]

    def refitted(self, joints: set[str], progress: Callable[[float], None] | None) -> tuple[Extras, Any]:
        """Fit what to add to these joints. Return that, and the plain model's `overall` errors."""
        job = self._job({})
        errors = self._errors(job, np.empty(0))
        if not (ranges := dict(self._ranges(joints, errors))):
            return {}, self._overall(job, errors)
        plain = copy.copy(self.study)
        job = self._job(ranges)
        plain.job = replace(job, runs=self._runs_to_refit())
        assert isinstance(job.variables, _Extras)
        plain.start = job.variables.first
        with plain.fitting(1, None, None, progress) as (fit, _):
            fit.run(plain.settings.replace(search=0, iterations=_ITERATIONS))
        return job.variables.extras(fit.point), self._overall(job, self._errors(job, fit.point))

    def _runs_to_refit(self) -> list[Run]:
        """Leave out runs that switch a voltage servo off, if others remain. They would lower its damping."""
        runs = self.study.job.runs
        kept = [replace(run, held_out_from=-math.inf) if self.opens_a_winding(run) else run for run in runs]
        return kept if any(run.held_out_from > -math.inf for run in kept) else runs

    def opens_a_winding(self, run: Run) -> bool:
        """Whether a run switches off a drive whose back-EMF has become the joint's damping."""
        return any(
            drive.servo and drive.servo.voltage_gain is not None and (switch[1] < 0.5).any()
            for joint, drive in self.scene.robots[self.robot].joint_drives().items()
            if (switch := run.commands.get((self.robot, joint, "enabled")))
        )

    def _job(self, ranges: Mapping[tuple[str, str], Range]) -> _PlainReplays:
        kept = {field.name: getattr(self.study.job, field.name) for field in fields(Replays)}
        kept["variables"] = _Extras(self, ranges)
        return _PlainReplays(**kept, robot=self.robot)

    def _errors(self, job: Replays, point: Array) -> list[scores.SignalError]:
        return scores.signal_errors(job, job({"task": "errors", "point": point.tolist()}))

    def _overall(self, job: Replays, errors: list[scores.SignalError]) -> Any:
        return residuals.overall(job, self.study.units, errors, list(scores.scores(job, {"after": errors})))

    def _ranges(
        self, joints: set[str], errors: list[scores.SignalError]
    ) -> Iterator[tuple[tuple[str, str], Range]]:
        """Yield the range of each amount. It starts at the friction that the joint's mean load would add."""
        setup, runs = plain_scene(self.scene, self.robot, {}).robots[self.robot], self.study.job.runs
        laws, drives = passive_laws(setup), self.scene.robots[self.robot].joint_drives()
        for joint in (joint for joint in laws if joint in joints):
            loads, speeds = [], []
            for own in errors:
                rows, run = own.signal.time <= runs[own.run].held_out_from, runs[own.run]
                is_own = joint_of(own.signal.channel) == (self.robot, joint) and own.load is not None
                if is_own and rows.sum() > 1 and is_excited(run, self.scene, self.robot, joint):
                    loads.append(abs(np.asarray(own.load)[rows]))
                    speeds.append(own.signal.derivative().values[rows])
            load = float(np.concatenate(loads).mean()) if loads else 0.0
            if not 0 < load < math.inf or not (speed := scores.root_mean_square(speeds)):
                continue
            friction = load_friction(drives.get(joint, Drive()))
            for key, factor, room in (
                ("friction", friction.load, load),
                ("damping", friction.load_viscous, load / speed),
            ):
                yield (joint, key), (-laws[joint][key], factor * load, factor * load + room)
        if joints and setup.bus:
            yield LATENCY, (-setup.bus.latency, 0.0, _LATENCY_ROOM)
