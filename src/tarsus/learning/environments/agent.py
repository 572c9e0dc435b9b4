"""Lets an agent take the place of a policy's network, so that training and deployment share one controller.

An environment with observation terms gives its robot a policy whose `file` is `AGENT`. That policy never
ticks by itself. The environment observes and acts through it, in the copies of its batch.
"""

import math
from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tarsus.control.completion import complete
from tarsus.formats.scenes.changes import vary
from tarsus.learning.environments.actions import Scale, action_scales
from tarsus.learning.environments.observations import FLOAT32_MAX
from tarsus.model.base.geometry import Array
from tarsus.model.base.section import Section
from tarsus.model.parts.policies import AGENT, Policy
from tarsus.model.scene import Scene
from tarsus.simulation.batches.batch import Batch, running_policy, template_of

Observed = Sequence[str | Mapping[str, Any]]


def uses_terms(scene: Scene, robot: str, observations: Observed | None) -> bool:
    """Whether the observations are terms: those that are given, or else those of the scene's policy."""
    if observations is None:
        return isinstance(scene.robots[robot].controller, Policy)
    return isinstance(observations, Sequence) and any(
        isinstance(one, Mapping | Section) for one in observations
    )


def with_agent(
    scene: Scene,
    robot: str,
    rate: float,
    observations: Observed | None,
    command: Any,
    scale: Scale | None,
    clip: float | EllipsisType | None,
) -> Scene:
    """The scene with an agent's policy on this robot. What is not given comes from the scene's own policy."""
    own, path = scene.robots[robot].controller, f"robots.{robot}.controller"
    changes: dict[str, Any] = {"file": AGENT, "rate": rate}
    if observations is not None:
        terms = [{"type": "reading", "name": one} if isinstance(one, str) else one for one in observations]
        changes["observations"] = terms
    if command is not None:
        changes["command"] = command
    if isinstance(own, Policy):
        changes |= {} if scale is None else {"action.scale": scale}
        changes |= {} if clip is ... else {"action.clip": None if clip == math.inf else clip}
        return vary(scene, {f"{path}.{key}": value for key, value in changes.items()})
    completed = complete(scene)
    bound = 1.0 if clip is ... else None if clip == math.inf else clip
    action = {"scale": action_scales(completed, robot, scale).tolist(), "clip": bound}
    # A gait chooses servos, sensors and a start pose, which the robot keeps.
    return vary(completed if own else scene, {path: {"type": "policy", "action": action} | changes})


class AgentPolicy:
    """The observations and the actions of an agent's policy, in all copies of a batch.

    Attributes:
        names: The joints, in the order of an action.
        bounds: The lowest and the highest action.
        width: The length of an observation.
        slices: The slice of each term. If the policy has a history of its own, they are in the newest tick.
    """

    def __init__(self, batch: Batch, robot: str) -> None:
        self._batch, self._robot = batch, robot
        policy, built = batch.scene().robots[robot].controller, template_of(batch).control.policies[robot]
        assert isinstance(policy, Policy) and policy.joints is not None
        self.names, self.bounds = policy.joints, policy.action.clip or (-math.inf, math.inf)
        self.width = len(built.tables.observations)
        first = self.width - self.width // policy.history if policy.history_order == "oldest_first" else 0
        self.slices = {
            term.name: slice(first + term.span.start, first + term.span.stop) for term in built.terms
        }

    def steer(self, commands: Array) -> None:
        """Replace the scene's command by one for each copy, shape (copies, values), until its next reset."""
        running_policy(self._batch, self._robot).steer(np.ascontiguousarray(commands, dtype=float))

    def current(self) -> NDArray[np.float32]:
        """The observations, shape (copies, width)."""
        values = running_policy(self._batch, self._robot).observe(np.arange(len(self._batch)))
        return np.nan_to_num(values.clip(-FLOAT32_MAX, FLOAT32_MAX)).astype(np.float32)

    def apply(self, actions: Array) -> None:
        """Take a tick with these actions, shape (copies, joints)."""
        policy, copies = running_policy(self._batch, self._robot), np.flatnonzero(~self._batch.failed)
        policy.act(copies, policy.observe(copies), np.ascontiguousarray(actions[copies]))
