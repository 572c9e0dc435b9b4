"""Takes the ticks of one robot's policy, in a single scene or in all copies of a batch."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tarsus.control.policy.build import BuiltPolicy
from tarsus.control.policy.heights import Survey, find_ground
from tarsus.control.policy.tables import HEIGHT, VELOCITY
from tarsus.control.policy.tick import NEVER, Connections, Indices, act, find_due, observe, steer
from tarsus.control.signals import JointCommand
from tarsus.engine.build.scene import Compiled
from tarsus.engine.tables.channels import POSES, SENSES
from tarsus.jit.addresses import tables_of
from tarsus.jit.decorators import prepared
from tarsus.jit.rows import Table
from tarsus.model.base.geometry import Array

# Given some of a scene's tables, returns their addresses and lengths in every copy: (copies, tables, 2).
Locate = Callable[[Any], Indices]
# Applies a network to its inputs.
Evaluate = Callable[[Callable[[Array], Array], Array], Array]


def in_place(tables: Any) -> Indices:
    """The `Locate` of a single scene, whose only copy is the tables themselves."""
    return np.array([[(0, len(rows)) for rows in tables_of(tables)]], dtype=np.int64)


class RunningPolicy:
    """A policy that is connected to the copies of its scene.

    Args:
        built: the policy of the scene that the copies were made from.
        compiled: that scene's tables.
        outputs: its row of outputs.
        joint_commands: its table of commands.

    Attributes:
        groups: the groups of outputs that must be up to date before a tick.
    """

    def __init__(
        self,
        built: BuiltPolicy,
        compiled: Compiled,
        outputs: Array,
        joint_commands: Table[JointCommand],
    ) -> None:
        self._network, self._compiled = built.network, compiled
        self._connections = Connections(built.tables, compiled.state.clock, outputs, joint_commands)
        kinds = built.tables.observations.kind
        self._has_heights = HEIGHT in kinds
        self.groups = SENSES | (POSES if self._has_heights or VELOCITY in kinds else 0)
        self._width = len(kinds) + len(built.tables.memory)
        self.locate(in_place)

    def locate(self, locate: Locate) -> None:
        """Find the copies' tables. Call this again whenever they have moved."""
        self._places = locate(self._connections)
        self._survey_places = locate(self._survey) if self._has_heights else None
        self._due = np.zeros(len(self._places), dtype=np.int64)

    def tick(self, evaluate: Evaluate) -> int:
        """Take the tick in each copy where it is due. Returns the number of steps until the next one."""
        if self._network is None:
            return NEVER
        count, ahead = self._stages[0](self._connections, self._places, self._due)
        if count:
            inputs = self.observe(self._due[:count])
            self.act(self._due[:count], inputs, evaluate(self._network, inputs))
        return int(ahead)

    def steer(self, commands: Array) -> None:
        """Give each copy a command of its own, shape (copies, values)."""
        self._steer(self._connections, self._places, commands)

    def observe(self, copies: Indices) -> Array:
        """Return the network's inputs for these copies, shape (copies, observations + memory)."""
        if self._has_heights:
            self._find_ground(self._survey, self._survey_places, copies, self._compiled.world.scratch)
        inputs = np.empty((len(copies), self._width))
        self._stages[1](self._connections, self._places, copies, inputs)
        return inputs

    def act(self, copies: Indices, inputs: Array, results: Array) -> None:
        """Finish these copies' ticks with the network's `results`, shape (copies, actions + memory)."""
        self._stages[2](self._connections, self._places, copies, inputs, results)

    @cached_property
    def _stages(self) -> tuple[Any, Any, Any]:
        arguments, matrix = (self._connections, self._places, self._due), np.zeros((0, 0))
        return (
            prepared(find_due, *arguments),
            prepared(observe, *arguments, matrix),
            prepared(act, *arguments, matrix, matrix),
        )

    @cached_property
    def _steer(self) -> Any:
        return prepared(steer, self._connections, self._places, np.zeros((0, 0)))

    @cached_property
    def _survey(self) -> Survey:
        model, world, own = self._compiled.model, self._compiled.world, self._connections
        return Survey(
            own.policy.observations,
            own.outputs,
            model.settings,
            model.colliders,
            world.bounds,
            world.geometry,
        )

    @cached_property
    def _find_ground(self) -> Any:
        return prepared(find_ground, self._survey, self._places, self._due, self._compiled.world.scratch)
