"""Compiles a scene with its controllers, owns the resulting tables, and calls the compiled loop."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tarsus.blas import single_threaded_blas
from tarsus.control.build import connect, steps_between
from tarsus.control.bus import Bus
from tarsus.control.replaying import Script
from tarsus.control.routing import CommandRouter, Stream
from tarsus.engine.build.scene import compile_scene
from tarsus.engine.outputs.contacts import ListedContact
from tarsus.engine.tables.channels import CONTACTS, EVERYTHING, POSES, TOTALS
from tarsus.engine.tables.hooks import HookCall
from tarsus.engine.tables.state import HOOK_FAILED, RUNNING, SPARE_PUSHES
from tarsus.errors import SimulationError, TarsusError, suggest
from tarsus.hooks import Hook
from tarsus.jit.addresses import tables_of
from tarsus.jit.bundles import Pinned
from tarsus.jit.decorators import prepared
from tarsus.jit.rows import table, table_of
from tarsus.model.base.geometry import Array
from tarsus.model.base.section import matching
from tarsus.model.parts.controllers import Gait
from tarsus.model.scene import Scene
from tarsus.recording.store import Channel
from tarsus.simulation.cameras import Cameras
from tarsus.simulation.failures import failure
from tarsus.simulation.hook_tables import attach_hooks
from tarsus.simulation.loop import Arguments, BufferState, OutputBuffer, advance
from tarsus.simulation.policies import Policies
from tarsus.simulation.pushes import GivenPushes, PushHistory, with_pushes, write_pushes
from tarsus.simulation.settling import robots_to_settle, settle
from tarsus.simulation.snapshots import (
    SavedState,
    StateTables,
    bytes_of,
    fill,
    layout_of,
    mechanics_of,
    reset_modes,
)
from tarsus.simulation.state.contacts import Contacts, collider_names, named_contacts
from tarsus.simulation.state.coordinates import Coordinates, MotionState

NO_BLOCK = np.zeros((0, 0))  # a block without rows, for steps that record nothing


class Runner:
    """The tables of one compiled scene, on which `Simulator` and `Batch` are built.

    The integrator is a leapfrog scheme, so a run begins with an initial half step that takes the velocities
    from time 0 to dt / 2. So does a state that a program has set. Until then, the state is pending. Reading
    an output needs that half step, so the runner takes it on demand, and `restart` undoes it.

    Args:
        scene: A complete scene.
        taken_over: The robots that are commanded from Python or by a script, and not by their controller.
        control_period: The number of steps between two commands to those robots.
        scripts: Commands that are known in advance, by the robot's name.
        hooks: The user's own force laws and controllers.

    Attributes:
        arguments: The tables that the compiled loop takes.
        outputs: Every channel that the scene has, by name.
        channels: The recorded channels, with their columns in a recorded row.
        mutable_tables: The tables that a snapshot holds.
    """

    @single_threaded_blas()
    def __init__(
        self,
        scene: Scene,
        taken_over: Collection[str],
        control_period: int,
        scripts: Mapping[str, Script] | None = None,
        hooks: Sequence[Hook] = (),
    ) -> None:
        assert scene.step is not None
        self.scene, self.dt, self._taken_over = scene, scene.step, taken_over
        compiled = compile_scene(scene)
        self.control = control = connect(scene, compiled, taken_over, control_period, scripts or {})
        self._hooks = attach_hooks(scene, compiled, control.signal_maps, hooks, control_period)
        self.compiled = compiled = replace(compiled, state=compiled.state._replace(pushes=self._hooks.pushes))
        compiled.state.clock.pushes = len(self._hooks.pushes) - SPARE_PUSHES
        self.outputs = {output.name: output for output in compiled.layout.outputs}
        self.cameras = Cameras(scene, self.outputs)
        self.push_history: PushHistory = ()
        self.recorded = self._recorded_names()
        self.channels, self.output_buffer = self._prepare_output_buffer()
        self.policies = Policies(scene, compiled, control, self.output_buffer.outputs)
        self.arguments = Arguments(
            compiled.model,
            compiled.state,
            compiled.work,
            compiled.world,
            compiled.sensor_models,
            control.router,
            control.compiled_controllers,
            self.output_buffer,
            self._hooks.tables,
        )
        self._advance: Any = None
        self._is_settled = not robots_to_settle(scene)
        self._index, self._status = compiled.state.clock.index, compiled.state.clock.status
        self._substep = compiled.state.clock.substep
        self.unconverged = compiled.state.clock.unconverged  # a view of the count, which is quick to read
        self._rows, self._current = self.output_buffer.head.rows, self.output_buffer.head.current
        self.record_period = int(self.output_buffer.head.period[0])

        router = control.router
        self.mutable_tables: list[Any] = [
            *compiled.state,
            *compiled.sensor_models,
            *control.memory,
            *self.cameras.memory,
            router.setpoints,
            router.frame_entries,
            router.joint_commands,
            self.output_buffer.head,
            self.output_buffer.outputs,
            self.output_buffer.contacts,
            self._hooks.tables.memory,
        ]
        self._pending: list[bytes] = []  # those tables before the last initial half step
        self._coordinates: dict[str | None, Coordinates] = {}

    def _recorded_names(self) -> set[str]:
        known, wanted = [*self.outputs, *self.cameras.channels], set()
        for place, pattern in enumerate(self.scene.record.channels):
            names = matching(pattern, known)
            if not names:
                message = f'"{pattern}" selects no channel. {suggest(pattern, known)}'
                raise self.scene.source.error(("record", "channels", place), message)
            wanted.update(names)
        return wanted

    def _prepare_output_buffer(self) -> tuple[list[Channel], OutputBuffer]:
        channels, columns, groups = [], [0], 0
        for output in self.outputs.values():
            if output.name in self.recorded:
                channels.append(Channel(output.name, output.unit, len(columns), output.width))
                columns += range(output.column, output.column + output.width)
                groups |= output.group
        head = table_of(
            BufferState, [{"period": steps_between(self.scene.record.rate, self.dt), "groups": groups}]
        )
        contacts = table(ListedContact, len(self.compiled.work.contacts) + len(self.compiled.model.fem_nodes))
        outputs = np.zeros(self.compiled.layout.width)
        return channels, OutputBuffer(head, outputs, np.array(columns, dtype=np.int64), contacts)

    @property
    def index(self) -> int:
        """The number of steps taken since time 0."""
        return int(self._index.item())

    def advance(self, steps: int, groups: int = 0, block: Array = NO_BLOCK) -> int:
        """Take steps, then update `groups` of the outputs. Returns the number of rows recorded in `block`."""
        if self._advance is None or self._substep.item() < 0:
            self._start()
        self.require_running()
        self._rows[0] = 0
        if steps and self.policies.running:
            self._advance_with_policies(block, steps, groups)
        else:
            self._advance_with_cameras(block, steps, groups)
        return int(self._rows.item())

    def _advance_with_policies(self, block: Array, steps: int, groups: int) -> None:
        policies = self.policies
        if policies.groups & ~self._current.item():
            self._advance(NO_BLOCK, 0, policies.groups)
        while steps and self._status.item() == RUNNING:
            count = min(steps, policies.tick())
            steps -= count
            if self._status.item() == RUNNING:
                self._advance_with_cameras(block, count, policies.groups if steps else groups)

    def _advance_with_cameras(self, block: Array, steps: int, groups: int) -> None:
        while self.cameras.channels and (ahead := self.cameras.next_step(self.index) - self.index) <= steps:
            if not self._advance_to_frame(block, ahead):
                return
            steps -= ahead
        self._advance(block, steps, groups)

    def settle(self) -> None:
        """Bring the robots that are set down into static equilibrium, once. This loads the compiled loop."""
        if self._is_settled:
            return
        router, tables = self.control.router, [*self.mutable_tables, *self.compiled.work]
        given = [bytes(bytes_of(rows)) for rows in tables]
        try:
            torques = self._first_torques()
            fill(tables, given)
            idle = router._replace(streams=table(Stream, 0), buses=table(Bus, 0))
            settle(self.scene, self.compiled, torques, self._stepper(idle))
            settled = [bytes(bytes_of(rows)) for rows in self.compiled.state]
        finally:
            fill(tables, given)
        fill(self.compiled.state, settled)
        for body, torque in torques.items():  # these act from time 0, before the controller's first tick
            router.joint_commands.torque[router.setpoints.body == body] = torque
            router.frame_entries.feedforward[router.frame_entries.body == body] = torque
        self._is_settled = True

    def _stepper(self, router: CommandRouter) -> Callable[[int], Array]:
        """Return a function that takes steps with another router and no hooks, and returns the outputs."""
        hooks = self.arguments.hooks._replace(calls=table(HookCall, 0))
        pinned = Pinned(self.arguments._replace(router=router, hooks=hooks))
        entry: Any = prepared(advance, *self.arguments, NO_BLOCK, 0, 0)

        def take(steps: int) -> Array:
            entry(*pinned.arguments, NO_BLOCK, steps, TOTALS)
            return self.output_buffer.outputs

        return take

    def _first_torques(self) -> dict[int, float]:
        """The feed-forward torques from the built-in gaits' first tick, by the index of the joint's body."""
        router = self.control.router
        gaits = [
            self.control.signal_maps[name].joints.values()
            for name, setup in self.scene.robots.items()
            if isinstance(setup.controller, Gait) and name not in self._taken_over
        ]
        if gaits:
            self.control.load(self.output_buffer.outputs)
            self._stepper(router)(1)
        return {
            int(router.setpoints.body[row]): router.joint_commands.torque[row]
            for rows in gaits
            for row in rows
        }

    def _start(self) -> None:
        if self._advance is None:
            self.settle()
            self.control.load(self.output_buffer.outputs)
            self._pinned = Pinned(self.arguments)
            self._advance = partial(
                prepared(advance, *self.arguments, NO_BLOCK, 0, 0), *self._pinned.arguments
            )
        self.require_running()
        if self._substep.item() < 0:
            self._pending = self._tables.read()
            self._advance_to_frame(NO_BLOCK, 1)

    def _advance_to_frame(self, block: Array, steps: int) -> bool:
        """Take steps, then let the cameras that are due take a frame. Returns False if the run has failed."""
        self._advance(block, steps, POSES if self.cameras.channels else 0)
        if is_running := bool(self._status[0] == RUNNING):
            self.cameras.take(self.index, self.output_buffer.outputs)
        return is_running

    def current_outputs(self, groups: int = EVERYTHING) -> Array:
        """The row of outputs, with `groups` up to date. The next step overwrites it."""
        if groups & ~self._current.item() or self._substep.item() < 0 or self._status.item() != RUNNING:
            self.advance(0, groups)
        return self.output_buffer.outputs

    def restart(self) -> None:
        """Make the state pending again, if no step has followed its initial half step.

        Call this before changing commands, pushes or parameters. The change then acts in that half step too,
        whether or not any output was read before it.
        """
        if self._substep.item() == 0:
            self._tables.write(self._pending, is_own=True)

    def coordinates(self, robot: str | None) -> Coordinates:
        """The layout of q and v for one robot or object, or with None for the whole scene."""
        if not isinstance(robot, str | None):
            raise TarsusError("Give the name of one robot or object, or leave this out.", "robot")
        if robot not in self._coordinates:
            self._coordinates[robot] = Coordinates(self.scene, self.compiled, robot)
        return self._coordinates[robot]

    def get_state(self, robot: str | None) -> MotionState:
        coordinates = self.coordinates(robot)
        self.settle()
        self.require_running()
        state = coordinates.read(self.arguments, self.locations)
        return MotionState(state.q[0], state.v[0])

    def set_state(self, q: ArrayLike | None, v: ArrayLike | None, robot: str | None) -> None:
        coordinates = self.coordinates(robot)
        positions = None if q is None else coordinates.checked("q", q, None)
        velocities = None if v is None else coordinates.checked("v", v, None)
        self.settle()
        self.restart()
        self.require_running()
        before = None
        if coordinates.can_refuse:  # the check overwrites the work tables, from which outputs are computed
            before = self.save()
        if refusal := coordinates.write(self.arguments, self.locations, positions, velocities):
            self.load(cast(SavedState, before))
            raise TarsusError(refusal[1], "q")

    def add_push(self, given: GivenPushes) -> None:
        self.settle()
        self.restart()
        state = self.compiled.state
        write_pushes(given, self.compiled, np.asarray(state.pushes)[None], state.clock, [0])
        self.push_history += ((given, 0),)

    def contacts(self) -> Contacts:
        self.current_outputs(CONTACTS)
        count = int(self.output_buffer.head.contacts[0])
        return named_contacts(self.collider_names, np.asarray(self.output_buffer.contacts)[:count], count)

    def save(self) -> SavedState:
        """Copy the state. The work tables are not saved, so the outputs that need them are computed first."""
        self.settle()
        self.require_running()
        self.restart()
        if self._substep.item() > 0:
            self.advance(0, EVERYTHING | CONTACTS)
        return SavedState(self._layout, self._mechanics, self._tables.read(), self.push_history)

    def prepare_for_parameters(self) -> None:
        """Call this before writing parameters. The last step's outputs are computed with the former ones."""
        self.settle()
        self.restart()
        if self._substep.item() > 0 and self._status.item() == RUNNING:
            self.advance(0, EVERYTHING | CONTACTS)
        for name in ("_layout", "_mechanics"):  # so that earlier snapshots count as another scene's
            vars(self).pop(name, None)

    def scene_as_run(self, scene: Scene) -> Scene:
        """A scene with the pushes and the steering so far, so that running it repeats this run."""
        return self.policies.with_steering(with_pushes(scene, self.push_history))

    def fits(self, saved: SavedState) -> bool:
        return saved.layout == self._layout

    def load(self, saved: SavedState) -> None:
        self._tables.write(saved.tables, is_own=saved.layout is self._layout)
        self.push_history, self._is_settled = saved.push_history, True
        self.policies.rewind(self.index * self.dt)
        if saved.mechanics != self._mechanics:
            state = self.compiled.state
            views = (np.asarray(rows)[None] for rows in (state.bodies, state.drives, state.trees))
            reset_modes(self.compiled.model.bodies.friction, views, [0])

    @cached_property
    def collider_names(self) -> NDArray[np.str_]:
        return collider_names(self.scene, self.compiled)

    @cached_property
    def locations(self) -> NDArray[np.int64]:
        """The runner's own tables, as the one copy of a batch."""
        return np.array([[(0, len(rows)) for rows in tables_of(self.arguments)]], dtype=np.int64)

    @cached_property
    def _tables(self) -> StateTables:
        return StateTables(self.mutable_tables)

    @cached_property
    def _layout(self) -> bytes:
        return layout_of(self.fingerprint, self.scene, self.mutable_tables, self.compiled.sensor_models)

    @cached_property
    def _mechanics(self) -> bytes:
        return mechanics_of(self.compiled.model.bodies, self.compiled.model.drives)

    @cached_property
    def fingerprint(self) -> bytes:
        """A hash of the step, the fidelity and the channel names, which fix the meaning of a state."""
        return hashlib.sha256(repr((self.dt, self.scene.fidelity, list(self.outputs))).encode()).digest()

    def require_running(self) -> None:
        if self._status.item() != RUNNING:
            raise self.failure(self.arguments)

    def failure(self, tables: Arguments) -> SimulationError:
        """The error that explains why this scene, or a batch's copy with these tables, has stopped."""
        clock = tables.state.clock[0]
        if clock.status == HOOK_FAILED:
            return self._hooks.failure(tables.hooks, int(clock.culprit), float(clock.time))
        return self.policies.failure(tables) or failure(self.scene, self.compiled, tables, self._taken_over)
