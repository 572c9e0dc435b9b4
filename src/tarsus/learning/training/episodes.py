"""The episodes of a training: an environment's `Task` with random commands, pushes and the gait's reward."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tarsus.learning.environments.agent import AgentPolicy
from tarsus.learning.environments.randomization import ParameterSampler
from tarsus.learning.environments.task import Outcome, Task
from tarsus.learning.training.mirror import find_mirror
from tarsus.learning.training.motion import Motion, channels_of
from tarsus.learning.training.plan import Plan
from tarsus.learning.training.rewards import Reward
from tarsus.model.base.geometry import Array
from tarsus.simulation.batches.batch import Batch

ROLLOUT = 24  # ticks between two updates of the networks

_EPISODE = 20  # the longest episode, in rollouts
_COMMAND_LASTS, _BETWEEN_PUSHES = 8, 8  # the mean times, in rollouts
_PUSH_LASTS = 5  # ticks
# Which of the three speeds a command has, and how often. The others are zero.
_KINDS = {(0, 0, 0): 0.1, (1, 0, 0): 0.2, (0, 1, 0): 0.05, (0, 0, 1): 0.1, (1, 0, 1): 0.15, (1, 1, 1): 0.4}
_DRAWS = 128  # sets of random values, if each set needs its own build
_FALLEN_TILT = math.radians(50)
_FALLEN_DROP = 0.45  # as a share of the height of the hips


class Observation(NamedTuple):
    policy: NDArray[np.float32]  # from the modelled sensors, shape (n, values)
    truth: NDArray[np.float32]  # for the critic alone


class Episodes:
    """Runs one episode after another in each copy.

    Commands change, pushes begin and episodes are cut off only at the end of a rollout, since one call for
    many copies costs far less than one for each.

    Attributes:
        mirror: The robot's symmetry, if it has one.
        actions: The number of values in an action.
    """

    def __init__(self, plan: Plan, threads: int, seed: list[int]) -> None:
        self._plan, self._body, count = plan, plan.body, plan.copies(threads)
        self._task = task = Task(
            plan.scene.replace(solver=plan.solver),
            count,
            robot=plan.body.name,
            step=plan.step,
            fidelity=plan.fidelity,
            reward=self._rewarded,
            terminated=self._has_fallen,
            randomize=plan.randomize,
            start=plan.start,
            channels=channels_of(plan.body),
            threads=threads,
        )
        assert isinstance(task.actions, AgentPolicy)
        self._agent, self.actions = task.actions, len(task.actions.names)
        setup = task.batch.scene().robots[plan.body.name]
        self.mirror = find_mirror(plan.body, setup) if plan.settings.symmetric else None
        self._motion, self._reward = Motion(task.batch, plan.body), Reward(plan.body, plan.settings.rewards)
        self._random = np.random.default_rng(seed)
        self._generators = self._random.spawn(count)
        self._commands, self._last_actions = np.zeros((3, count)), np.zeros((count, self.actions))
        self._ticks, self._sums = 0, defaultdict[str, float](float)
        task.reset(np.arange(1), self._generators)
        if not task.sampler.is_in_place(0):  # building a copy can take longer than its episode
            task.sampler = ParameterSampler(task.batch, plan.randomize, _DRAWS)
        self._start(np.arange(count))
        self._ages = self._random.integers(_EPISODE, size=count)  # so that they do not all end together

    def __len__(self) -> int:
        return len(self._task.batch)

    def observe(self) -> Observation:
        self._agent.steer(self._commands.T)
        return Observation(self._agent.current(), self._motion.for_critic().astype(np.float32))

    def step(self, actions: Array) -> Outcome:
        """Take a tick with these actions (n, joints), and start new episodes where one has ended."""
        reward, has_fallen, _ = self._task.step(actions.clip(*self._agent.bounds))
        self._count(reward, has_fallen)
        self._ticks += 1
        ends_rollout = self._ticks % ROLLOUT == 0
        self._ages += ends_rollout
        is_cut_off = (self._ages >= _EPISODE) & ~has_fallen
        if len(ended := np.flatnonzero(has_fallen | is_cut_off)):
            self._start(ended)
            self._ages[ended] = 0
        if ends_rollout:
            self._draw_commands(self._some(_COMMAND_LASTS))
            self._push(self._some(_BETWEEN_PUSHES))
        return Outcome(reward, has_fallen, is_cut_off)

    def means(self) -> dict[str, float]:
        """The means since the last call: of the reward and its terms, the speed error and falls a minute."""
        sums, self._sums = self._sums, defaultdict(float)
        samples = sums.pop("samples")
        return {name: total / samples for name, total in sums.items()}

    def _count(self, reward: Array, has_fallen: NDArray[np.bool_]) -> None:
        error = np.hypot(*(self._motion.velocity[:2] - self._commands[:2]))
        own = {"reward": reward, "speed_error": error, "falls": has_fallen * (60 / self._task.dt)}
        own |= {"diverged": self._task.batch.failed}
        for name, values in (own | self._reward.terms).items():
            self._sums[name] += float(values.sum())
        self._sums["samples"] += len(reward)

    def _rewarded(self, batch: Batch, actions: Array) -> Array:
        self._motion.read()
        change, self._last_actions = actions - self._last_actions, actions
        return self._reward(self._motion, batch.time, self._commands, change)

    def _has_fallen(self, batch: Batch) -> NDArray[np.bool_]:
        is_low = self._body.height - self._motion.height > _FALLEN_DROP * self._body.hip_height
        return np.asarray(is_low | (self._motion.up[2] < math.cos(_FALLEN_TILT)))

    def _start(self, copies: NDArray[np.int64]) -> None:
        self._task.reset(copies, self._generators)
        self._motion.read(copies)
        self._last_actions[copies] = 0.0
        self._draw_commands(copies)

    def _some(self, one_in: int) -> NDArray[np.int64]:
        return np.flatnonzero(self._random.random(len(self)) < 1 / one_in)

    def _draw_commands(self, copies: NDArray[np.int64]) -> None:
        low, high = self._plan.commands.T[..., None]
        kinds = self._random.choice(np.array(list(_KINDS)), len(copies), p=list(_KINDS.values()))
        self._commands[:, copies] = kinds.T * self._random.uniform(low, high, (3, len(copies)))

    def _push(self, copies: NDArray[np.int64]) -> None:
        if len(copies) == 0 or not self._plan.push:
            return
        body, duration = self._body, _PUSH_LASTS * self._task.dt
        angles = self._random.uniform(0, math.tau, len(copies))
        sizes = self._random.uniform(0, self._plan.push * body.setup.model.mass / duration, len(copies))
        forces = np.column_stack([sizes * np.cos(angles), sizes * np.sin(angles), np.zeros(len(copies))])
        self._task.batch.push(body.trunk, forces, duration, robot=body.name, copies=copies)
