"""Simulates a changed robot until it fails or its task ends.

The runs of a study are numbered. Run k has the scene's seed plus k. A seed changes nothing in a scene with
ideal sensors, so every run but the first also gets a slight nudge as it starts.
"""

import cmath
import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from tarsus.errors import SimulationError, TarsusWarning
from tarsus.model.scene import Push, Record
from tarsus.recording.recording import UNCONVERGED_CHANNEL, Recording
from tarsus.recording.store import TIME, MemoryStore
from tarsus.simulation.access.assumed_model import simulator_assuming
from tarsus.simulation.convergence import unconverged_text
from tarsus.simulation.parameters.intervals import FittedValues
from tarsus.simulation.simulator import Simulator
from tarsus.studies.jobs.runner import Failure, one_line
from tarsus.studies.robustness.quantities import CHANGES, INTERVALS
from tarsus.studies.robustness.task import RECOVERY, Ending, Task, natural_speed
from tarsus.studies.robustness.tested_robot import TestedRobot

# Values by the name of their quantity. A horizontal one has a forward and a leftward component.
# INTERVALS has the position of each fitted value.
Conditions = Mapping[str, Any]

PUSH_TIME = 0.1  # [s]

_ROW_TIME = 0.01  # the least time between two recorded rows [s]
_JUDGED_EVERY = 1.0  # [s]
_FALL_TIME = 1.0  # [s] for which a robot that has strayed is watched, since it may be about to fall
_SHOWN_AFTER = 2.0  # [s] of a replay that follow the failure
_NUDGE = 0.01  # the change in velocity, in units of √(g × size)
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples, modulo 1, spread evenly over any number of runs


class Trial(NamedTuple):
    """One run to make. It is plain data, so a journal can look it up."""

    run: int
    conditions: Conditions


@dataclass(frozen=True)
class TrialJob:
    """The job that a `Runner` sends to its workers."""

    tested: TestedRobot
    fitted: FittedValues | None = None

    def __call__(self, trial: Trial) -> Ending:
        changed, push = self._changed(trial)
        until = self.tested.task.duration
        if push and len(trial.conditions) == 1:  # once the robot has recovered, the rest is the nominal run
            until = min(until, push[0].start + RECOVERY + self.tested.task.window + _FALL_TIME)
        return simulate(self.tested, changed, trial.run, pushes=push, until=until)[1]

    def replay(self, trial: Trial, fails_at: float | None) -> tuple[Recording, Ending]:
        """Repeat a run with all its channels, until shortly after the time at which it failed."""
        (changed, push), until = self._changed(trial), self.tested.task.duration
        until = until if fails_at is None else min(until, fails_at + _SHOWN_AFTER)
        return simulate(self.tested, changed, trial.run, ["*"], push, until, stops_early=False)

    def _changed(self, trial: Trial) -> tuple[TestedRobot, list[Push]]:
        tested = self.tested
        if self.fitted and INTERVALS in trial.conditions:
            tested = replace(tested, scene=self.fitted.scene_at(trial.conditions[INTERVALS]))
        for name, change in CHANGES.items():
            if name in trial.conditions:
                tested = change(tested, trial.conditions[name])
        if "push" not in trial.conditions:
            return tested, []
        start = push_start(tested.task.duration, trial.run)
        return tested, [_push(tested, complex(*trial.conditions["push"]), start)]


def ending_of(result: Any) -> Ending:
    """Convert a job's result, which may have passed through a journal."""
    return Ending("error", None, result.reason) if isinstance(result, Failure) else Ending(*result)


def push_start(duration: float, run: int) -> float:
    """The time of a run's push [s]. The runs' times spread over one second, and so over a gait's phases."""
    return round(min(duration / 3, 4.0) + min(duration / 10, 1.0) * (run * _GOLDEN % 1), 4)


def simulate(
    nominal: TestedRobot,
    changed: TestedRobot,
    run: int,
    channels: Iterable[str] = (),
    pushes: Iterable[Push] = (),
    until: float = math.inf,
    stops_early: bool = True,
) -> tuple[Recording, Ending]:
    """Make one run, and judge it. If a step does not converge, the run is made again with half the step.

    Args:
        nominal: The unchanged robot, which is all that the controller knows of.
        changed: The robot to simulate.
        run: The run's number.
        channels: What to record besides the channels that the task needs.
        pushes: Pushes to add to the scene's own.
        until: The time [s] at which to end, if that is before the end of the task.
        stops_early: Whether to end as soon as the robot has failed.
    """
    pushes, until = (*changed.setup.pushes, *pushes), min(until, nominal.task.duration)
    changed = changed.with_setup(pushes=(*pushes, *_nudge(nominal, run)))
    recorded = (UNCONVERGED_CHANNEL, *nominal.task.channels(changed.setup), *channels)
    for step in (nominal.step, nominal.step / 2):
        assumed = nominal.with_scene(step=step)
        record = Record(rate=1 / (_steps_between_rows(assumed) * step), channels=recorded)
        scene = changed.scene.replace(step=step, seed=nominal.scene.seed + run, record=record)
        with warnings.catch_warnings(action="ignore", category=TarsusWarning), np.errstate(all="ignore"):
            simulator = simulator_assuming(scene, assumed.scene)
            recording, ending = _attempt(simulator, nominal.task, pushes, until, stops_early)
        if ending.status != "unconverged":
            break
    return recording, ending


def _attempt(
    simulator: Simulator, task: Task, pushes: Iterable[Push], until: float, stops_early: bool
) -> tuple[Recording, Ending]:
    """Simulate in stretches of whole rows, and judge the run after each."""
    step, row = simulator.dt, 1 / (simulator.scene.record.rate or 1 / simulator.dt)
    recording, divergence = None, None
    while True:
        ahead = row * math.ceil(max(_JUDGED_EVERY, simulator.time / 20) / row) if stops_early else math.inf
        try:
            recording = _joined(recording, simulator.run(min(ahead, until - simulator.time)))
        except SimulationError as error:
            if not isinstance(error.recording, Recording) or len(error.recording.time) == 0:
                raise
            recording, divergence = _joined(recording, error.recording), one_line(str(error))
        ending = task.judge(recording, pushes)
        if ending.time is not None:
            until = min(until, ending.time + _FALL_TIME)
        elif recording.unconverged_steps:  # a fall that has begun may still show
            until = min(
                until, recording.time[recording[UNCONVERGED_CHANNEL] == 0].max(initial=0) + _FALL_TIME
            )
        if divergence or ending.status == "fell" or simulator.time > until - step:
            break
    if ending.time is None and divergence:
        return recording, Ending("diverged", float(recording.time[-1]), divergence)
    # The steps that follow a failure cannot have caused it.
    before = recording[UNCONVERGED_CHANNEL][recording.time <= (ending.time or 0.0)]
    if missed := recording.unconverged_steps if ending.time is None else int(before.max()):
        return recording, Ending("unconverged", None, unconverged_text(missed))
    return recording, ending


def _steps_between_rows(tested: TestedRobot) -> int:
    """A number of steps that has no factor in common with the control period, so that rows see all phases."""
    period = round(tested.control_period / tested.step)
    least = math.ceil(min(_ROW_TIME, tested.task.row_time, tested.task.duration / 200) / tested.step)
    return next(steps for steps in count(least) if math.gcd(steps, period) == 1)


def _nudge(tested: TestedRobot, run: int) -> list[Push]:
    if run == 0 or not tested.setup.floats:
        return []
    angle, when = np.random.default_rng([tested.scene.seed, run]).random(2).tolist()
    impulse = _NUDGE * tested.setup.model.mass * natural_speed(tested.task.size)
    return [_push(tested, cmath.rect(impulse, math.tau * angle), when * tested.task.start)]


def _push(tested: TestedRobot, impulse: complex, start: float) -> Push:
    """A push on the trunk. The impulse [N s] is forward + i leftward."""
    duration = min(PUSH_TIME, tested.task.duration / 20)
    force = impulse / duration * cmath.exp(1j * float(np.interp(start, *tested.headings)))
    return Push(link=tested.trunk or "", force=(force.real, force.imag, 0.0), start=start, duration=duration)


def _joined(first: Recording | None, then: Recording) -> Recording:
    """Append a recording that starts with the last row of `first`."""
    if first is None:
        return then
    arrays = {name: np.concatenate([first[name], then[name][1:]]) for name in then}
    arrays[TIME] = np.concatenate([first.time, then.time[1:]])
    unconverged = first.unconverged_steps + then.unconverged_steps
    return Recording(MemoryStore(arrays, dict(then.units), then.scene, then.stopped, None, unconverged))
