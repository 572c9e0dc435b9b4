"""Finds the static equilibrium of each robot that is set down on the ground.

The robot then starts with its soles, servos and gears already loaded by its weight, and does not bounce.

The method is dynamic relaxation with kinetic damping (Cundall, 1976). The engine takes ordinary steps while
the drives hold the start pose, and all velocities are set to zero whenever the kinetic energy has passed a
peak. This covers every compliance that the engine has, and the result is at rest in the engine's own
equations. Only the deflections are kept. Time, temperatures, energy totals and sensors start afresh.

The residual is the unbalanced acceleration, as a mass-weighted RMS over the robot and a fraction of g.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from tarsus.engine.build.scene import Compiled
from tarsus.engine.tables.model import FEM_PAD
from tarsus.engine.tables.state import FOLLOWING, MOVING, PARTS, RUNNING, STUCK
from tarsus.model.base.geometry import Array
from tarsus.model.parts.controllers import Balancing
from tarsus.model.resolve.placing import real_robots
from tarsus.model.scene import RobotSetup, Scene
from tarsus.simulation.snapshots import bytes_of, fill

TOLERANCE = 1e-3  # the residual at which a robot is at rest

_CREEP_TIME, _CREEP_TOLERANCE = 0.8, 0.03  # after this time [s], this larger residual is accepted
# A robot without a stable equilibrium, such as a biped on point feet, takes its best state within these.
_UNSTABLE_TOLERANCE = 0.1  # residual
_MAX_DRIFT = 0.01  # travel of the root, as a fraction of the robot's size
_PROGRESS = 0.8  # a later state replaces the best one only if its residual is lower by this factor
_BURST = 4  # steps between two checks. It is even, since the contact cache alternates between two halves.
_MAX_UNDAMPED_BURSTS = 50  # after these, velocities are set to zero even without a peak
_MAX_BURSTS = 1000
# A robot whose root moves or turns more than this is falling, not sagging, and its relaxation ends.
_MAX_SINK = 0.15  # as a fraction of the robot's size
_MAX_TURN = math.radians(10)
# A robot that balances keeps its trunk level on terrain. If it would tilt more, its controller sets it down.
_MAX_TURN_ON_TERRAIN = math.radians(2)
_LOCKED = 1e12  # dry friction [N m or N] that locks a joint

_VELOCITIES = {"bodies": ("v", "acceleration"), "drives": ("speed", "output_speed", "acceleration")}
_DEFLECTIONS = {
    "bodies": ("q", "orientation", "filtered_command"),
    "drives": (
        *("load_sign", "load_torque", "friction_torque", "current", "speed_command"),
        *("torque_integral", "current_command", "voltage_integral", "voltage_command"),
        "torque_error_integral",
    ),
}
_CONTACT_CACHES = ("slots", "fem_pads", "fem_supports", "fem_nodes")

Rows = dict[str, Any]  # copies of some rows of the state, by the name of their table


def robots_to_settle(scene: Scene) -> list[str]:
    """The names of the robots that are set down on solid ground and have a compliant part."""
    if not any(scene.gravity) or not (scene.ground or scene.terrain):
        return []
    return [name for name, setup in real_robots(scene).items() if _is_set_down(setup) and _can_sag(setup)]


def _is_set_down(setup: RobotSetup) -> bool:
    """Whether the robot floats and the scene leaves its height to be chosen.

    A mechanism with a latch or a force-driven spring is excluded. It is about to move, so it starts as given.
    """
    is_latched = any(closure.release is not None or closure.max_force for closure in setup.closures.values())
    is_pulled = any(spring.force for spring in setup.springs.values())
    return setup.floats and len(setup.position or ()) < 3 and not (is_latched or is_pulled)


def _can_sag(setup: RobotSetup) -> bool:
    has_springs = setup.joint_springs or setup.springs or any(joint.stiffness for joint in setup.model.joints)
    return bool(setup.pads or setup.joint_drives() or has_springs)


def settle(
    scene: Scene, compiled: Compiled, torques: Mapping[int, float], advance: Callable[[int], Array]
) -> None:
    """Replace the initial state, before any step, by its static equilibrium.

    Args:
        scene: The complete scene.
        compiled: The scene's tables. Their state is changed in place.
        torques: The feed-forward torques at time 0 [N m or N], by the index of the joint's body.
        advance: Takes a number of steps without any controller, and returns the outputs with their totals.
    """
    state, names = compiled.state, robots_to_settle(scene)
    start = [rows.tobytes() for rows in state]
    trees = [_SettlingTree(scene, compiled, name) for name in scene.robots]
    relaxing = [tree for tree in trees if tree.name in names]
    with _relaxation_settings(compiled, relaxing, torques):
        cache = _relax(compiled, trees, relaxing, advance)
    fill(state, start)
    if cache is None:
        return
    state.clock.collision_pairs, state.collision_pairs[:], state.slots[:] = cache
    for tree in trees:
        tree.install()
    # The elastic energy in the loaded soles must not be counted as a contact loss. A trial of the initial
    # half step measures it.
    start = [rows.tobytes() for rows in state]
    outputs = advance(1)
    fill(state, start)
    for tree in relaxing:
        state.trees.start_elastic[tree.index] -= outputs[tree.columns["energy/contact_loss"]]


def _relax(
    compiled: Compiled,
    trees: list["_SettlingTree"],
    relaxing: list["_SettlingTree"],
    advance: Callable[[int], Array],
) -> tuple[Any, ...] | None:
    """Step until every tree in `relaxing` is done, while the other trees are held in place.

    Returns the contact cache from the last time that any tree improved, or None if none ever did.
    """
    state, cache = compiled.state, None
    for _ in range(_MAX_BURSTS):
        for tree in trees:
            if tree not in relaxing:
                tree.freeze()
        outputs = advance(_BURST)
        if state.clock.status[0] != RUNNING:
            break
        if any([tree.update(outputs) for tree in relaxing]):  # noqa: C419 (every tree must be updated)
            slots = _as_before_start(state.slots, int(state.clock.index[0]))
            cache = state.clock.collision_pairs.copy(), state.collision_pairs.copy(), slots
        if not (relaxing := [tree for tree in relaxing if not tree.is_done]):
            break
    return cache


@contextmanager
def _relaxation_settings(
    compiled: Compiled, trees: list["_SettlingTree"], torques: Mapping[int, float]
) -> Iterator[None]:
    """Change the model for the relaxation, and restore it afterwards.

    Joints that nothing else holds are locked, only permanent pushes act, and no step is split into substeps.
    """
    model, bodies = compiled.model, compiled.state.bodies
    changed = [model.settings, model.bodies, model.pushes, model.drives]
    before = [bytes(bytes_of(rows)) for rows in changed]
    model.settings.divides, compiled.state.clock.longest = False, PARTS
    timed = (model.pushes.start > 0) | np.isfinite(model.pushes.stop)
    model.pushes.force[timed], model.pushes.torque[timed] = 0.0, 0.0
    model.drives.brake_delays[:, 0] = math.inf  # standing still here must not engage a brake
    bodies.feedforward[list(torques)] = list(torques.values())
    for tree in trees:
        model.bodies.friction[tree.joints_to_lock()] = _LOCKED
        tree.stop()
    modes = np.where(model.bodies.friction > 0, STUCK, MOVING)
    bodies.mode = np.where(bodies.mode == FOLLOWING, FOLLOWING, modes)
    try:
        yield
    finally:
        fill(changed, before)


class _SettlingTree:
    """One robot or object during the relaxation: its rows of the state, and its best state so far."""

    def __init__(self, scene: Scene, compiled: Compiled, name: str) -> None:
        self.name, self.index = name, list(scene.robots).index(name)
        self._setup, self._compiled = scene.robots[name], compiled
        tree = compiled.model.trees[self.index]
        self._mass, self._size = float(tree.mass), float(tree.extent)
        self._gravity = math.hypot(*scene.gravity)
        stays_level = bool(scene.terrain) and isinstance(self._setup.controller, Balancing)
        self._max_turn = _MAX_TURN_ON_TERRAIN if stays_level else _MAX_TURN
        self._root = tree.bodies[0] + 6  # the last of a floating base's bodies
        self._burst_time = _BURST * float(compiled.model.settings.dt[0])
        wanted = ("energy/kinetic", "energy/potential", "energy/contact_loss")
        columns = {output.name: output.column for output in compiled.layout.outputs}
        self.columns = {key: columns[f"{name}/{key}"] for key in wanted}
        self._spans = _spans(compiled, tree)
        self._tables = {key: np.asarray(getattr(compiled.state, key)) for key in self._spans}
        self._initial = self._rows()
        self._best: Rows | None = None
        self._residual, self._twists = _UNSTABLE_TOLERANCE, np.zeros(0)
        self._bursts, self._kinetic = 0, 0.0  # since the velocities were last set to zero
        self._first_potential: float | None = None
        self._time, self.is_done = 0.0, False

    def joints_to_lock(self) -> list[int]:
        """The bodies of the joints that have neither a position servo nor a spring at its rest position.

        Locking them makes them start where the scene puts them. Passive mimic joints stay free, and so do the
        passive joints of a robot with closures or springs between its links, since they must follow the
        others.
        """
        setup, model, q = self._setup, self._compiled.model, self._compiled.state.bodies.q
        drives, is_linked = setup.joint_drives(), bool(setup.closures or setup.springs)
        loose: list[int] = []
        for name, bodies in self._compiled.body_maps[self.name].joints.items():
            body, drive = model.bodies[bodies[0]], drives.get(name)
            is_sprung = body.stiffness > 0 and math.isclose(body.rest, q[bodies[0]], abs_tol=1e-9)
            follows = drive is None and (is_linked or setup.model.joint[name].mimic is not None)
            if not (is_sprung or follows or (drive and drive.commanded_in == "position")):
                loose += bodies
        return loose

    def update(self, outputs: Array) -> bool:
        """Apply kinetic damping after a burst of steps. Returns whether this is the best state so far."""
        kinetic, potential = (outputs[self.columns[f"energy/{key}"]] for key in ("kinetic", "potential"))
        if self._first_potential is None:
            self._first_potential = potential
        if not self._only_sags(self._first_potential - potential):
            self.is_done = True
            return False
        self._bursts, is_best = self._bursts + 1, False
        self._time += self._burst_time
        if self._bursts == 1:  # the burst began at rest, so its final speed measures the acceleration
            speed = math.sqrt(2 * max(kinetic, 0.0) / self._mass)
            residual = speed / self._burst_time / self._gravity
            is_near = self._travel() < _MAX_DRIFT
            if is_best := residual < TOLERANCE or (is_near and residual < _PROGRESS * self._residual):
                self._keep(residual)
        self.is_done |= self._time > _CREEP_TIME and self._residual < _CREEP_TOLERANCE
        if kinetic < self._kinetic or self._bursts == _MAX_UNDAMPED_BURSTS:
            self.stop()
        else:
            self._kinetic = kinetic
        return is_best

    def _only_sags(self, released: float) -> bool:
        """Whether the robot has neither fallen nor jumped. `released` is its loss of potential energy [J]."""
        sink = released / (self._mass * self._gravity * self._size)
        given = self._initial["bodies"]["orientation"][6]
        cosine = abs(float(given @ self._tables["bodies"]["orientation"][self._root]))
        return sink > -_MAX_DRIFT and self._travel() < _MAX_SINK and cosine > math.cos(self._max_turn / 2)

    def _travel(self) -> float:
        """The root's distance from its initial position, as a fraction of the robot's size."""
        now = self._tables["bodies"]["q"][self._spans["bodies"]]
        return math.dist(now[1:4], self._initial["bodies"]["q"][1:4]) / self._size

    def _keep(self, residual: float) -> None:
        self._best, self._residual, self.is_done = self._rows(), residual, residual < TOLERANCE
        output_angles = self._compiled.work.drives.output_angle[self._spans["drives"]]
        self._twists = self._best["drives"]["angle"] - output_angles

    def stop(self) -> None:
        """Set all of the tree's velocities to zero."""
        self._bursts, self._kinetic = 0, 0.0
        self._compiled.state.trees.flying[self.index] = False
        for key, fields in _VELOCITIES.items():
            for field in fields:
                self._tables[key][field][self._spans[key]] = 0.0

    def freeze(self) -> None:
        """Put the tree back in its best or initial state, so that it stays there while others settle."""
        for key in _VELOCITIES:
            self._tables[key][self._spans[key]] = (self._best or self._initial)[key]
        self.stop()

    def install(self) -> None:
        """Copy the best state's deflections and contacts into the initial state."""
        for key in _CONTACT_CACHES:
            self._tables[key][self._spans[key]] = (self._best or self._initial)[key]
        if self._best is not None:
            self._tables["drives"]["start_twist"][self._spans["drives"]] = self._twists
            for key, fields in _DEFLECTIONS.items():
                for field in fields:
                    self._tables[key][field][self._spans[key]] = self._best[key][field]

    def _rows(self) -> Rows:
        index = int(self._compiled.state.clock.index[0])
        return {key: _as_before_start(self._tables[key][span], index) for key, span in self._spans.items()}


def _spans(compiled: Compiled, tree: Any) -> dict[str, slice]:
    """The rows of a tree in each table of the state that holds a deflection."""

    def covering_slice(ranges: Any) -> slice:
        ranges = ranges[ranges[:, 1] > ranges[:, 0]]
        return slice(ranges.min(), ranges.max()) if len(ranges) else slice(0)

    colliders = cast(Any, compiled.model.colliders)[slice(*tree.shapes)]
    pads = colliders.fem_pad[colliders.kind == FEM_PAD]
    return {
        "bodies": slice(*tree.bodies),
        "drives": slice(*tree.drives),
        "slots": covering_slice(colliders.slots),
        "fem_pads": covering_slice(np.column_stack([pads, pads + 1])),
        "fem_supports": covering_slice(compiled.model.fem_pads.supports[pads]),
        "fem_nodes": covering_slice(compiled.model.fem_pads.nodes[pads]),
    }


def _as_before_start(rows: Any, index: int) -> Any:
    """Copy rows, and mark the contacts of step `index` as those of the step before time 0.

    They then warm-start the first step. Older contacts are marked as stale.
    """
    rows = np.array(rows)
    if "last_index" in rows.dtype.names:
        rows["last_index"] = np.where(rows["last_index"] == index, -1, -2)
    return rows
