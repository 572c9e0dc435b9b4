"""The state as arrays q and v: their layout, their checks, and the calls of the kernels that copy them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tarsus.engine.build.scene import Compiled
from tarsus.engine.tables.model import BALL, BALL_AXIS, FEM_PAD, PAD
from tarsus.engine.tables.sensors import ENCODERS
from tarsus.engine.tables.work import Index
from tarsus.errors import TarsusError
from tarsus.jit.calls import address_of
from tarsus.jit.decorators import prepared
from tarsus.jit.rows import table, table_of
from tarsus.model.base.geometry import Array
from tarsus.model.scene import Scene
from tarsus.simulation.arguments import robot_or_object_name
from tarsus.simulation.loop import Arguments
from tarsus.simulation.state.kernels import Coordinate, Problem, Selection, transfer_states

_READING = table(Problem, 0)


@dataclass(frozen=True)
class MotionState:
    """The positions and velocities of a scene at one time, laid out as in `Dynamics`.

    With several robots or loose objects, each one's part follows the last, in the order of `scene.robots`.

    Attributes:
        q: The configuration, shape (nq,), or (copies, nq) from a `Batch`. A floating base comes first, as a
            position [m] and a quaternion (w, x, y, z). The joints follow [rad or m].
        v: The velocity, shape (nv,) or (copies, nv). A floating base comes first, as the velocity of its
            origin [m/s] and its angular velocity [rad/s], both in world axes.
    """

    q: Array
    v: Array


class Coordinates:
    """Reads and writes q and v of one robot or object, or of the whole scene if `robot` is None.

    The methods take an example of the scene's tables and the `locations` of some copies, as in
    `jit/addresses.py`. Arrays have a row for each of those copies.
    """

    def __init__(self, scene: Scene, compiled: Compiled, robot: str | None) -> None:
        self._scene, self._compiled = scene, compiled
        self._robots = list(scene.robots) if robot is None else [robot_or_object_name(scene, robot)]
        model, body_maps = compiled.model, compiled.body_maps
        tendons = [
            body_maps[name].joints[joint.name][0]
            for name in self._robots
            for joint in scene.robots[name].model.joints
            if joint.tendon
        ]
        spans = (body_maps[name].bodies for name in self._robots)
        bodies = [body for first, end in spans for body in range(first + 1, end) if body not in tendons]
        kinds = model.bodies.kind[bodies]
        widths = np.where(kinds == BALL, 4, kinds != BALL_AXIS)
        places = np.where(widths > 0, np.cumsum(widths) - widths, -1)
        self.nq, self.nv = int(widths.sum()), len(bodies)
        self._quaternions = places[kinds == BALL, None] + np.arange(4)
        self.selection = Selection(
            _indices([list(scene.robots).index(name) for name in self._robots]),
            table_of(
                Coordinate, [{"body": body, "place": at} for body, at in zip(bodies, places, strict=True)]
            ),
            _indices([_first_row_on(model.constraints, body) for body in tendons]),
            _indices(self._sensors()),
        )
        self.can_refuse = bool(len(model.constraints) or np.isin(model.colliders.kind, (PAD, FEM_PAD)).any())
        self._transfer: Callable[..., None] | None = None
        self._fitting = 0

    def _sensors(self) -> list[int]:
        """The sensor models that measure the selected robots."""
        models, owners = self._compiled.sensor_models, {}
        for output in self._compiled.layout.outputs if len(models.sensors) else ():
            owners[output.column] = output.name
        sources = [
            models.counters[sensor.parts[0]].sources[0] if sensor.kind == ENCODERS else sensor.sources[0]
            for sensor in np.asarray(models.sensors).view(np.recarray)
        ]
        prefixes = tuple(f"{name}/" for name in self._robots)
        return [index for index, column in enumerate(sources) if owners[column].startswith(prefixes)]

    def read(self, example: Arguments, locations: NDArray[np.int64]) -> MotionState:
        q, v = np.zeros((len(locations), self.nq)), np.zeros((len(locations), self.nv))
        self._call(example, locations, self.selection, q, v, _READING, 0)
        return MotionState(q, v)

    def checked(self, name: str, values: ArrayLike, copies: int | None) -> Array:
        """Validate "q" or "v" for a number of copies, or for a simulator if that is None."""
        size = self.nq if name == "q" else self.nv
        shapes = [(size,)] if copies is None else [(copies, size), (size,)]
        cure = f"Give the shape {' or '.join(map(str, shapes))}, laid out as get_state() returns it."
        try:
            numbers = np.asarray(values, dtype=float)
        except (TypeError, ValueError):
            raise TarsusError(f"This does not hold numbers. {cure}", name) from None
        if numbers.shape not in shapes:
            raise TarsusError(f"This has the shape {numbers.shape}. {cure}", name)
        if not np.isfinite(numbers).all():
            place = np.argwhere(~np.isfinite(numbers))[0].tolist()
            raise TarsusError(f"{name}{place} is not a finite number. Check where it comes from.", name)
        if name == "q" and not (np.square(numbers[..., self._quaternions]).sum(axis=-1) > 1e-12).all():
            raise TarsusError("A quaternion is zero. No rotation is (1, 0, 0, 0).", name)
        return np.array(np.broadcast_to(numbers, (1 if copies is None else copies, size)), order="C")

    def write(
        self, example: Arguments, locations: NDArray[np.int64], q: Array | None, v: Array | None
    ) -> tuple[int, str] | None:
        """Write checked arrays. One that is None keeps its values.

        If `can_refuse`, this may return the index of a copy that cannot take its state, and the reason. The
        caller must then restore the tables.
        """
        if q is None or v is None:
            present = self.read(example, locations)
            q, v = present.q if q is None else q, present.v if v is None else v
        problems, fitting = table(Problem, len(locations)), self.fitting_address(example)
        if fitting:
            problems.constraint = problems.collider = -1
        self._call(example, locations, self.selection, q, v, problems, fitting)
        if not fitting:
            return None
        refused = np.flatnonzero((problems.constraint >= 0) | (problems.collider >= 0)).tolist()
        return (refused[0], self.reason(problems[refused[0]])) if refused else None

    def fitting_address(self, example: Arguments) -> int:
        """The address of `fit_state`, which is compiled now if need be. It is 0 unless `can_refuse`."""
        if self.can_refuse and not self._fitting:
            from tarsus.simulation.state.fitting import fit_state

            self._fitting = address_of(fit_state, *example[:4], self.selection, _READING, 0)
        return self._fitting

    def _call(self, *arguments: Any) -> None:
        if self._transfer is None:
            self._transfer = prepared(transfer_states, *arguments)
        self._transfer(*arguments)

    def reason(self, problem: Problem) -> str:
        compiled = self._compiled
        names = {output.column: output.name.rpartition("/")[0] for output in compiled.layout.outputs}
        if problem.constraint < 0:
            pad = names[compiled.model.colliders[problem.collider].column]
            message = f'This pose presses "{pad}" further into the ground than it can be compressed.'
            return f"{message} Raise the robot."
        constraint = compiled.model.constraints[problem.constraint]
        cure = "Start from get_state(), and move the joints that depend on each other together."
        if constraint.terms == 0:
            return f'This pose leaves "{names[constraint.column]}" open by {problem.amount:.3g} m. {cure}'
        link = compiled.body_owners[constraint.body][1]
        return f'The joint of "{link}" is {problem.amount:.3g} away from where other joints put it. {cure}'


def _indices(rows: list[int]) -> Any:
    return table_of(Index, [{"row": row} for row in rows])


def _first_row_on(constraints: Any, body: int) -> int:
    """The constraint row whose first term is this body: for a tendon, the one that gives its length."""
    return int(np.flatnonzero((constraints.terms > 0) & (constraints.body == body))[0])
