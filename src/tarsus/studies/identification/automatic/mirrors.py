"""Finds joints whose logs replay far better with a flipped sign.

If a joint's target and position both have the opposite sign to the model's, they agree with each other, and
may be within the limits. Only the load gives them away: the joint sags the wrong way.
A joint that only holds a pose has no moving target to agree with. It is found by yielding the wrong way.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tarsus.errors import SimulationError
from tarsus.model.base.geometry import Array
from tarsus.model.scene import Scene
from tarsus.studies.identification.agreement import is_within
from tarsus.studies.identification.automatic.kinds import is_excited
from tarsus.studies.identification.replays import Replays
from tarsus.studies.identification.runs import Run, joint_of
from tarsus.studies.identification.scores import SignalError, signal_errors
from tarsus.studies.identification.windows import cut_windows

_SECONDS = 6.0  # of the run in which a joint moves most
_BETTER = 0.5  # the flipped joint's error must be below this share of its own
_INTERVAL = 0.1  # s; a held joint's changes over this time are compared
_LEAST_CHANGE, _FEWEST_CHANGES = 2e-4, 20  # their RMS [rad or m], and their number
_AGAINST = -0.5  # a lower correlation between logged and replayed changes suggests a flipped sign
_SIGNED = ("position", "velocity", "torque", "voltage")


Model = tuple[Replays, Array]  # the replays of the same runs, and a point of their parameters


def mirrored_joints(models: Sequence[Model], scene: Scene) -> Iterator[str]:
    """Yield a message for each joint that seems to be flipped. Each case gets the best of the `models`."""
    yield from _yielding_backwards(models, scene)
    job = models[0][0]
    runs = [_shortened(run) for run in job.runs if run.held_out_from > run.span[0]]
    as_logged: dict[str, dict[str, float]] = {}  # the errors by channel, by the run's name
    for channel in job.channels:
        joint = joint_of(channel)
        if not joint or not (own := [run for run in runs if is_excited(run, scene, *joint)]):
            continue
        run = own[np.argmax([run.positions[joint].values.std() for run in own])]
        cases = {}
        if is_within(scene.robots[joint[0]].model.joint[joint[1]], -run.positions[joint].values[:, 0]):
            cases["all its columns"] = _flipped(run, joint, True)
        if (*joint, "position") not in run.commands and any(key[:2] == joint for key in run.commands):
            cases["its command"] = _flipped(run, joint, False)
        if cases and run.name not in as_logged:
            as_logged[run.name] = _errors(models, run)
        errors = {what: _errors(models, flipped).get(channel, math.inf) for what, flipped in cases.items()}
        for what in sorted(errors, key=errors.__getitem__)[:1]:
            if (share := errors[what] / as_logged[run.name].get(channel, math.inf)) < _BETTER and share:
                yield (
                    f'"{joint[1]}" has {share:.0%} of its error if the sign of {what} is flipped. Check its '
                    "direction against the model's, and whether it is swapped with its mirror image."
                )


def _yielding_backwards(models: Sequence[Model], scene: Scene) -> Iterator[str]:
    """Name the joints that hold a pose, and that move against their replay in every one of the `models`."""
    correlations: dict[tuple[str, str], list[float]] = {}
    for job, point in models:
        errors = signal_errors(job, job({"task": "errors", "point": point.tolist()}))
        for joint in filter(None, map(joint_of, job.channels)):
            held = [run for run in job.runs if (*joint, "position") in run.commands]
            if not held or any(is_excited(run, scene, *joint) for run in held):
                continue
            own = [miss for miss in errors if joint_of(miss.signal.channel) == joint]
            logged = np.concatenate([np.diff(miss.signal.values[_sparse(miss), 0]) for miss in own])
            replayed = logged + np.concatenate([np.diff(miss.error[_sparse(miss), 0]) for miss in own])
            if len(logged) >= _FEWEST_CHANGES and min(logged.std(), replayed.std()) > _LEAST_CHANGE:
                correlations.setdefault(joint, []).append(np.corrcoef(logged, replayed)[0, 1])
    for (_, name), own_correlations in correlations.items():
        if (correlation := max(own_correlations)) < _AGAINST:
            yield (
                f'"{name}" holds a pose, and yields to its load against the replay (correlation '
                f"{correlation:.2f}). Its sign seems to be flipped: map its position to -{name}/position."
            )


def _sparse(miss: SignalError) -> Any:
    """Return the indices of rows that are `_INTERVAL` apart. Their changes have neither noise nor drift."""
    return np.unique(miss.signal.time // _INTERVAL, return_index=True)[1]


def _shortened(run: Run) -> Run:
    end = min(run.span[0] + _SECONDS, run.held_out_from)
    signals = [signal.between(-math.inf, end) for signal in run.signals]
    return replace(run, signals=[signal for signal in signals if len(signal.time)], held_out_from=math.inf)


def _flipped(run: Run, joint: tuple[str, str], with_measurements: bool) -> Run:
    prefix = "{}/joints/{}/".format(*joint)
    signals = [
        replace(signal, values=-signal.values)
        if with_measurements and signal.channel.startswith(prefix)
        else signal
        for signal in run.signals
    ]
    commands = {
        key: (time, -values if key[:2] == joint and key[2] in _SIGNED else values)
        for key, (time, values) in run.commands.items()
    }
    return replace(run, signals=signals, commands=commands)


def _errors(models: Sequence[Model], run: Run) -> dict[str, float]:
    """Return each channel's least RMS error in one run, or nothing if no model can replay it."""
    found: dict[str, float] = {}
    for job, point in models:
        windows = cut_windows([run], job.variables.study.identify, job.channels)
        if not (short := replace(job, runs=[run], windows=windows)).fitted:
            continue
        with suppress(SimulationError):
            residuals = short({"task": "residuals", "point": point.tolist()})
            for at in np.unique(short.channel_of):
                error = max(float(np.sqrt(np.mean(residuals[short.channel_of == at] ** 2))), 1e-12)
                found[job.channels[at]] = min(error, found.get(job.channels[at], math.inf))
    return found
