"""Runs episodes in the copies of a batch: actions, observations, rewards and the ends of episodes."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from types import EllipsisType
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tarsus.control.build import steps_between
from tarsus.counts import whole_number
from tarsus.errors import TarsusError
from tarsus.hooks import Hook
from tarsus.learning.environments.actions import Actions, Scale
from tarsus.learning.environments.agent import AgentPolicy, Observed, uses_terms, with_agent
from tarsus.learning.environments.defaults import Locomotion, PoseHolding
from tarsus.learning.environments.observations import Observations
from tarsus.learning.environments.randomization import Distribution, ParameterSampler
from tarsus.learning.environments.starts import Start, StartSampler
from tarsus.model.base.geometry import Array
from tarsus.model.parts.policies import Policy
from tarsus.model.resolve.placing import real_robots
from tarsus.model.scene import Fidelity, Scene
from tarsus.simulation.arguments import positive, robot_name, scene_with_settings
from tarsus.simulation.batches.arguments import MAX_COPIES
from tarsus.simulation.batches.batch import Batch

_DEFAULT_RATE = 50.0  # [Hz]


class Outcome(NamedTuple):
    """The result of one action. Each field has the shape (copies,)."""

    reward: Array
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class Task:
    """The logic that both Gymnasium classes share, for `count` copies. `make_env` documents the keywords."""

    def __init__(
        self,
        scene: Scene | str | os.PathLike[str],
        count: int,
        *,
        fidelity: Fidelity | None = None,
        step: float | None = None,
        robot: str | None = None,
        control_rate: float | None = None,
        time_limit: float | None = None,
        max_episode_steps: int | None = None,
        observations: Observed | None = None,
        command: Any = None,
        action_scale: Scale | None = None,
        action_clip: float | EllipsisType | None = ...,
        reward: Callable[[Batch, Array], ArrayLike] | None = None,
        terminated: Callable[[Batch], ArrayLike] | None = None,
        randomize: Mapping[str, Distribution] | None = None,
        draws: int | None = None,
        start: Start | None = None,
        hooks: Sequence[Hook] | None = None,
        channels: Sequence[str] = ("*",),
        threads: int | None = None,
    ) -> None:
        scene = scene_with_settings(scene, {"fidelity": fidelity, "step": step})
        count = whole_number("num_envs", count, 1, MAX_COPIES)
        robot = robot_name(real_robots(scene), robot)
        own, has_terms = scene.robots[robot].controller, uses_terms(scene, robot, observations)
        usual_rate = own.rate if isinstance(own, Policy) else _DEFAULT_RATE
        rate = positive("control_rate", usual_rate if control_rate is None else control_rate, "Hz")
        if has_terms:
            scene = with_agent(scene, robot, rate, observations, command, action_scale, action_clip)
        elif command is not None:
            raise TarsusError(
                'Nothing observes this. Add {"type": "command"} to the observations.', "command"
            )
        self.batch = batch = Batch(
            scene,
            count,
            seeds=[scene.seed] * count,
            control_rate=rate,
            commanded=[] if has_terms else robot,
            channels=channels,
            threads=threads,
            hooks=hooks,
        )
        scene = batch.scene()
        self._period = steps_between(rate, batch.dt)
        self.dt = self._period * batch.dt
        limit = positive("time_limit", scene.duration if time_limit is None else time_limit, "s")
        if max_episode_steps is not None:  # as under Gymnasium's TimeLimit, the earlier of the two holds
            limit = min(limit, self.dt * whole_number("max_episode_steps", max_episode_steps, 1, sys.maxsize))
        self._last_time = limit - batch.dt / 2
        agent = AgentPolicy(batch, robot) if has_terms else None
        self.actions = agent or Actions(batch, robot, action_scale, action_clip)
        self.observations = agent or Observations(batch, robot, cast(Sequence[str] | None, observations))
        default = (Locomotion if scene.robots[robot].floats else PoseHolding)(batch, robot)
        self._reward = _callable("reward", reward) or default.reward
        self._terminated = _callable("terminated", terminated) or default.terminated
        self.sampler = ParameterSampler(batch, {} if randomize is None else randomize, draws)
        self._starts = None if start is None else StartSampler(batch, robot, start)

    def reset(self, copies: NDArray[np.int64], generators: Sequence[np.random.Generator]) -> None:
        """Start new episodes in some copies. `generators` has an entry for every copy of the batch."""
        if len(copies) == 0:
            return
        own = [generators[copy] for copy in copies]
        self.sampler.start(copies, own)
        if self._starts is not None:
            self._starts.apply(copies, own)

    def step(self, actions: Array) -> Outcome:
        """Apply actions (copies, joints) for one control period.

        An episode whose simulation diverges is terminated with a reward of 0.
        """
        batch = self.batch
        self.actions.apply(actions)
        batch.step(self._period)
        failed = batch.failed
        reward = np.where(failed, 0.0, self._per_copy("reward", self._reward(batch, actions), float))
        if not np.isfinite(reward).all():
            copy = np.argmin(np.isfinite(reward))
            raise TarsusError(f"It returned {reward[copy]} for copy {copy}. Keep it finite.", "reward")
        terminated = failed | self._per_copy("terminated", self._terminated(batch), bool)
        return Outcome(reward, terminated, batch.time >= self._last_time)

    def _per_copy(self, name: str, result: Any, kind: type) -> Any:
        values, count = np.asarray(result), len(self.batch)
        if values.shape not in ((), (count,)) or values.dtype.kind not in "biuf":
            what = f"the shape {values.shape}" if values.shape else repr(result)
            raise TarsusError(f"It returned {what}. Return one number for each copy, ({count},).", name)
        return values.astype(kind)


def _callable(name: str, function: Any) -> Any:
    if function is not None and not callable(function):
        raise TarsusError("This cannot be called. Give a function of the batch.", name)
    return function
