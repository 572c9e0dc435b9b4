"""Chooses what to fit: fits the plainest model, and then adds the terms that cross-validation asks for.

On the ground, it first decides between the robot's mass and its servos' gains, and it fits a second model
with elastic gears. A linearisation about rigid gears could not tell what those would gain.

Nothing here sees a held-out row. The result is an ordinary study, which starts at the plainest model's fit.
"""

import glob
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tarsus.errors import SimulationError, TarsusError
from tarsus.model.base.geometry import Array
from tarsus.studies.identification.automatic.candidates import (
    elastic_terms,
    for_each_gain,
    gain_factor,
    list_terms,
)
from tarsus.studies.identification.automatic.drafting import Draft, Keys, held_in_air
from tarsus.studies.identification.automatic.joint_terms import heaviest
from tarsus.studies.identification.automatic.mirrors import mirrored_joints
from tarsus.studies.identification.automatic.selection import Selection, folds_of, gains, step_of
from tarsus.studies.identification.automatic.terms import Term, with_terms
from tarsus.studies.identification.identification import Identification
from tarsus.studies.identification.residuals import main_channels
from tarsus.studies.identification.runs import Run

_FIRST_ITERATIONS = 15  # of the plainest model, which only has to come near its optimum
_LEAST_GAIN = 0.005  # the share by which a step must lower the RMS of the cross-validated residuals
_LEAST_GAIN_ON_GROUND = 0.02  # feet stick and slip, so there a linearisation finds small gains by chance
_SECONDS_ON_GROUND = 4.0  # in a longer replay the feet creep, which hides the slope of the error
_NO_CONTACT = 1e-6  # rad or m; replays that differ by less have no contact between links
_STAGES = {"weight": (0.0, 0.05), "plain": (0.05, 0.6), "elastic": (0.6, 0.9)}  # the progress of each fit
_MOST_MASS_ERROR = 0.3  # a model's total mass is trusted to this share
_BETTER_IN_AIR = 0.5  # the share of a log's error that must be left in the air


@dataclass(frozen=True)
class Plan:
    """The study that was chosen."""

    keys: Keys  # with absolute paths
    steps: list[dict[str, Any]]  # the terms that were added or freed, in order
    rejected: list[str]  # the terms that would not gain by their next level
    suspicions: list[str]  # about the logs' signs
    notes: list[str]


def plan_study(
    draft: Draft, workers: int | None, cluster: str | None, progress: Callable[[float], None]
) -> Plan:
    """Choose the parameters for a drafted study.

    Raises:
        TarsusError: If no joint moves in the fitted logs.
        SimulationError: If the scene cannot replay them.
    """
    fitted = [_fitted_part(run) for run in draft.runs if run.held_out_from > run.span[0]]
    terms, notes = list_terms(draft, fitted)
    if not terms:
        raise TarsusError("No joint moves in these logs. Give logs of motion, in rad or m.", "--logs")
    runs = [first_seconds(run) if run.entry in draft.grounded else run for run in fitted]
    fits, steps, rejected = _Fits(draft, runs, workers, cluster, progress), [], []
    least = _LEAST_GAIN_ON_GROUND if draft.is_on_ground else _LEAST_GAIN
    with warnings.catch_warnings(action="ignore"):  # the draft has given those of the scene and the logs
        keys = draft.keys
        prepared = partial(fits.study, terms=terms)
        if draft.scene.robots[draft.robot].self_collision:
            keys = _with_or_without_self_collision(keys, draft.robot, prepared, notes)
        first, suspicions = prepared(keys), list(_logs_in_air(draft, keys, prepared))
        unfitted = _with_weight(fits, keys, terms, notes) if draft.is_on_ground else terms
        keys, terms = fits.fit(keys, unfitted, _STAGES["plain"])
        plain = fits.study(keys, terms)
        suspicions += mirrored_joints([(first.job, first.start), (plain.job, plain.start)], draft.scene)

        if elastic := elastic_terms(draft, fitted):
            # It starts afresh, since the rigid fit may have imitated elasticity by a slippery floor.
            soft_keys, soft = fits.fit(_with(keys, encoders="motor"), unfitted + elastic, _STAGES["elastic"])
            rigid_keys = _with(keys, noise=soft_keys["identify"]["noise"])
            before, after = (
                fits.selection(*own).errors(own[1]) for own in ((rigid_keys, terms), (soft_keys, soft))
            )
            if gains(before, after, least):
                keys, terms = soft_keys, soft
                steps.append(step_of("elastic gears with backlash", len(elastic), before, after))
            else:
                rejected.append("elastic gears with backlash")
        # On the ground, a value that helps to repeat one motion may spoil another. So whole logs judge it.
        finest, by_run = [term.at(term.levels[-1]) for term in terms], len(draft.fitted_on_ground) > 1
        terms, more = fits.selection(keys, finest, by_run).choose(terms, least)
    progress(1.0)
    if any(slot.entry for term in terms for slot in term.fitted):
        notes.append(
            "The zeros and offsets belong to the logs. The errors allow for them, but the scene lacks them."
        )
    rejected += [term.name for term in terms if len(term.levels) > 1]
    return Plan(with_terms(keys, terms), steps + more, rejected, suspicions, draft.notes + notes)


@dataclass(frozen=True)
class _Fits:
    """Fits and linearises models of one draft, on its fitted data."""

    draft: Draft
    runs: list[Run]
    workers: int | None
    cluster: str | None
    progress: Callable[[float], None]

    def study(self, keys: Keys, terms: list[Term]) -> Identification:
        return Identification(self.draft.study(with_terms(keys, terms)), runs=self.runs)

    def fit(self, keys: Keys, terms: list[Term], stage: tuple[float, float]) -> tuple[Keys, list[Term]]:
        """Fit roughly. Return the keys with the noise that is left, and the terms with their estimates."""
        study = self.study(keys, terms)
        study = self.study(_with(keys, iterations=_FIRST_ITERATIONS, noise=_noise(study, study.start)), terms)

        def report(share: float) -> None:
            self.progress(stage[0] + (stage[1] - stage[0]) * share)

        with study.fitting(self.workers, self.cluster, None, report) as (fit, _):
            fit.run(study.settings)
        values = study.variables.values(fit.point)
        return _with(keys, noise=_noise(study, fit.point)), [term.with_values(values) for term in terms]

    def selection(self, keys: Keys, terms: list[Term], by_run: bool = False) -> Selection:
        """Linearise the replays in the numbers that the terms fit."""
        study = self.study(keys, terms)
        with study.fitting(self.workers, self.cluster, None, None) as (fit, _):
            fit.update_noise()
            data = fit.robustly_linearised()
        places = {name: at for at, name in enumerate(study.variables.units)}
        columns = {s.name: places[name] for term in terms for name, own in term.groups.items() for s in own}
        return Selection(data, folds_of(*study.job.runs_and_times(), by_run), study.start, columns)


def _with(keys: Keys, **settings: Any) -> Keys:
    return keys | {"identify": keys["identify"] | settings}


def _with_weight(fits: _Fits, keys: Keys, terms: list[Term], notes: list[str]) -> list[Term]:
    """Return the terms with either the trunk's mass or the drives' gains among the fitted ones.

    The joints' sag shows only their ratio. The mass is taken, unless it would be far from the model's.
    """
    model = fits.draft.scene.robots[fits.draft.robot].model
    mass = f"{heaviest(model, model.root.name).name} mass"
    if factor := gain_factor(fits.draft, fits.runs):
        terms = [term for term in terms if not term.name.endswith(" kp")]  # this decides about it instead
        frictions = [term for term in terms if term.name.endswith(" friction") and term.fitted]
        factor = fits.fit(keys, [factor, *frictions], _STAGES["weight"])[1][0]
        if abs(1 / (share := factor.slots[0].value) - 1) > _MOST_MASS_ERROR:
            notes.append(
                f"The joints sag as if the robot weighed {1 / share:.1f} times the model's "
                f"{model.mass:.3g} kg. Factors on the gains are fitted instead. If the mass is wrong, "
                "correct it in the scene."
            )
            # A joint's damping has the same effect as kd.
            dropped = {mass, *(f"{term.name.rpartition(' ')[0]} damping" for term in frictions)}
            return [*for_each_gain(factor), *(term for term in terms if term.name not in dropped)]
    return [term.at("each") if term.name == mass else term for term in terms]


def _logs_in_air(draft: Draft, keys: Keys, prepared: Callable[[Keys], Identification]) -> Iterator[str]:
    """Yield a message for each log on the ground whose joints replay far better with the robot in the air."""
    if not draft.is_on_ground:
        return
    logs = [held_in_air(log, draft.robot, ()) for log in keys["identify"]["logs"]]
    errors = []
    for own in (keys, _with(keys, logs=logs)):
        study = prepared(_with(own, channels=["joints/*/position"]))
        if (residuals := _residuals(study, study.start)) is None:
            return
        errors.append(np.sqrt(np.bincount(study.job.runs_and_times()[0], residuals**2)))
    for run, on_ground, in_air in zip(study.job.runs, *errors, strict=False):
        if run.entry in draft.grounded and in_air < _BETTER_IN_AIR * on_ground:
            yield (
                f"The joints in {run.name} have {in_air / on_ground:.0%} of their error if the robot is "
                "held in the air. If it was, name this log with --in-air too."
            )


def _fitted_part(run: Run) -> Run:
    """Return a run without its held-out end."""
    signals = [signal.between(-math.inf, run.held_out_from) for signal in run.signals]
    return replace(run, signals=[signal for signal in signals if len(signal.time)], held_out_from=math.inf)


def first_seconds(run: Run) -> Run:
    """Return a run up to `_SECONDS_ON_GROUND` after its joints begin to move."""
    signal = max(run.positions.values(), key=lambda own: own.values.std())
    begin = signal.time[np.argmax(abs(signal.values - signal.values[0]) >= signal.values.std())]
    return _fitted_part(replace(run, held_out_from=begin + _SECONDS_ON_GROUND))


def _with_or_without_self_collision(
    keys: Keys, robot: str, prepared: Callable[[Keys], Identification], notes: list[str]
) -> Keys:
    """Keep the contacts between the robot's links only if they bring the replays closer to the logs.

    If no links touch, only the fitted logs are replayed without the search, which takes most of their time.
    """
    change = {f"robots.{robot}.self_collision": False}
    apart = keys | {"set": keys["set"] | change}
    touching, free = (_residuals(study := prepared(own), study.start) for own in (keys, apart))
    if free is None or (touching is not None and touching @ touching < free @ free - _NO_CONTACT):
        return keys
    if touching is None or abs(touching - free).max() > _NO_CONTACT:
        notes.append("The model's links collide where the real ones do not, so self_collision is now off.")
        return apart
    logs = [
        log if log["held_out"] else log | {"set": log["set"] | change} for log in keys["identify"]["logs"]
    ]
    return keys | {"identify": keys["identify"] | {"logs": logs}}


def _residuals(study: Identification, point: Array) -> Array | None:
    with suppress(SimulationError):
        return np.asarray(study.job({"task": "residuals", "point": point.tolist()}))
    return None


def _noise(study: Identification, point: Array) -> dict[str, float]:
    """Return each channel's RMS error. The joints share one, or one at rest would outweigh the others."""
    if (residuals := _residuals(study, point)) is None:
        return {}
    main, names = main_channels(study.units), np.array(study.job.channels)[study.job.channel_of]
    is_all = len(main) == sum("/joints/" in name for name in study.units)
    groups = {"joints/*/position": main} if is_all else dict.fromkeys(main, main)
    groups |= {glob.escape(name): [name] for name in study.units if name not in main and name in names}
    sizes = {key: np.sqrt(np.mean(residuals[np.isin(names, own)] ** 2)) for key, own in groups.items()}
    return {key: float(f"{max(size, 1e-6):.2g}") for key, size in sizes.items()}
