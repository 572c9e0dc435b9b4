"""Connects each robot's controller to a compiled scene."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tarsus.algebra.noise import noise_key
from tarsus.control.balancing import balance, build_balancing
from tarsus.control.bus import Bus, FrameEntry
from tarsus.control.compiled import CompiledController, Program, load
from tarsus.control.policy.build import BuiltPolicy, build_policy
from tarsus.control.replaying import Script, program_for
from tarsus.control.routing import DIRECT, SMOOTH, TRAJECTORY, CommandRouter, Cubic, Knot, Setpoint, Stream
from tarsus.control.signals import JointCommand, SignalMap
from tarsus.control.trajectory import cubics
from tarsus.control.trotting import build_trotting, trot
from tarsus.control.walking.run.tick import walk
from tarsus.control.walking.setup.build import build_walking
from tarsus.engine.build.robot.sensors import delayed_entries
from tarsus.engine.build.scene import Compiled
from tarsus.engine.tables.state import SCENE_GAIN
from tarsus.jit.rows import Table, table, table_of
from tarsus.model.base.geometry import Array
from tarsus.model.parts.controllers import Balancing, Controller, Gait, Trajectory, Trot, Walk
from tarsus.model.parts.policies import Policy
from tarsus.model.resolve.joints import start_commands
from tarsus.model.scene import RobotSetup, Scene

Entry = dict[str, Any]

_MAX_FRAMES = 10_000


@dataclass(frozen=True)
class Control:
    """The tables that run a scene's controllers and carry their commands to the drives."""

    router: CommandRouter
    programs: list[Program]
    compiled_controllers: Table[CompiledController]  # one for each program
    signal_maps: dict[str, SignalMap]  # by robot name
    policies: dict[str, BuiltPolicy]  # likewise

    @property
    def memory(self) -> list[Table[Any]]:
        """The tables of the compiled controllers and then of the policies. A snapshot includes them."""
        owners: list[Program | BuiltPolicy] = [*self.programs, *self.policies.values()]
        return [rows for owner in owners for rows in owner.tables]

    def load(self, readings: Array) -> None:
        """Compile the controllers, or load them from the cache. Call this before the first step."""
        load(self.programs, self.compiled_controllers, readings, self.router.joint_commands)


def steps_between(rate: float | None, dt: float) -> int:
    """The period of a rate [Hz], rounded to whole steps of `dt` [s]. A rate of None means every step."""
    return 1 if rate is None else max(1, round(min(1 / (rate * dt), 2**62)))


def connect(
    scene: Scene, compiled: Compiled, taken_over: Collection[str], period: int, scripts: Mapping[str, Script]
) -> Control:
    """Build the controllers, the command router and the buses of a scene.

    Args:
        scene: a scene that `complete` has filled in.
        compiled: the engine's tables for that scene.
        taken_over: the robots that are commanded from outside. Their controllers in the scene are not run.
        period: the number of steps between two commands from outside.
        scripts: commands to play back, by robot name.

    Returns:
        The tables. Call their `load` before the first step.

    Raises:
        TarsusError: if a walk's footholds are out of reach, a policy does not fit its network, or a bus
            would hold too many frames.
    """
    assert scene.step is not None
    signal_maps, trajectories, buses = _signal_maps(scene, compiled), _Trajectories(), _Buses(scene)
    programs: list[Program] = []
    policies: dict[str, BuiltPolicy] = {}
    streams: list[Entry] = []
    setpoints: list[Entry] = []
    joint_commands: list[Entry] = []
    for name, setup in scene.robots.items():
        controller = None if name in taken_over else setup.controller
        own = _setpoints(setup, compiled.body_maps[name].joints, controller)
        stream: Entry = {
            "joints": (len(setpoints), len(setpoints) + len(own)),
            "compiled_controller": -1,
            "period": 1,
        }
        if isinstance(controller, Gait):
            steps = steps_between(controller.rate, scene.step)
            kind = DIRECT if isinstance(controller, Balancing) and scene.fidelity != "type1" else SMOOTH
            stream |= {"kind": kind, "compiled_controller": len(programs), "period": steps}
            programs.append(_gait_program(scene, name, signal_maps[name], steps * scene.step))
        elif isinstance(controller, Trajectory):
            stream |= trajectories.add(controller)
        else:
            stream |= {"kind": SMOOTH if scene.fidelity == "type1" else DIRECT}
            stream |= {"period": period if name in taken_over else 1}
        if isinstance(controller, Policy):
            policies[name] = build_policy(scene, name, compiled, signal_maps[name])
            stream |= {"period": steps_between(controller.rate, scene.step)}
        if name in scripts:
            stream |= {"compiled_controller": len(programs)}
            programs.append(program_for(scripts[name], compiled, name, signal_maps[name], scene.step))
        first_commands = list(start_commands(setup).values())
        buses.add(name, own, first_commands, extrapolates=stream["kind"] != DIRECT)
        streams.append(stream)
        setpoints += own
        joint_commands += [command | {"kp": SCENE_GAIN, "kd": SCENE_GAIN} for command in first_commands]
    tables = (
        table_of(Stream, streams),
        table_of(JointCommand, joint_commands),
        table_of(Setpoint, setpoints),
        *trajectories.tables(),
    )
    return Control(
        CommandRouter(*tables, *buses.tables()),
        programs,
        table(CompiledController, len(programs)),
        signal_maps,
        policies,
    )


def _setpoints(setup: RobotSetup, bodies: Mapping[str, range], controller: Controller | None) -> list[Entry]:
    columns = controller.file.joints if isinstance(controller, Trajectory) else ()
    positions, drives = setup.start_positions(), setup.joint_drives()
    return [
        {"body": bodies[name][0], "history": (positions[name],) * 3}
        | {"cubic": columns.index(name) if name in columns else -1}
        | {"integrates": name in drives and drives[name].commanded_in == "velocity"}
        for name in (joint.name for joint in setup.model.drivable_joints)
    ]


def _signal_maps(scene: Scene, compiled: Compiled) -> dict[str, SignalMap]:
    signal_maps, first = {}, 0
    for name, setup in scene.robots.items():
        joints = {joint.name: first + index for index, joint in enumerate(setup.model.drivable_joints)}
        places = compiled.readings[name].items()
        columns = {reading: place.start if isinstance(place, slice) else place for reading, place in places}
        signal_maps[name], first = SignalMap(columns, joints), first + len(joints)
    return signal_maps


class _Trajectories:
    """Collects the splines of all robots' trajectories into one table of knots and one of cubics."""

    def __init__(self) -> None:
        self._times: list[Array] = [np.zeros(0)]
        self._first_cubics = [np.zeros(0, dtype=int)]
        self._cubics: list[Array] = [np.zeros((0, 4))]

    def add(self, trajectory: Trajectory) -> dict[str, Any]:
        """Append a trajectory, and return the fields of the `Stream` that plays it."""
        first, (rows, joints) = sum(map(len, self._times)), trajectory.file.positions.shape
        self._times.append(trajectory.file.time)
        self._first_cubics.append(sum(map(len, self._cubics)) + joints * np.arange(rows))
        self._cubics.append(cubics(trajectory).reshape(-1, 4))
        return {"kind": TRAJECTORY, "knots": (first, first + rows), "knot": first, "loop": trajectory.loop}

    def tables(self) -> tuple[Table[Knot], Table[Cubic]]:
        knots, pieces = table(Knot, sum(map(len, self._times))), table(Cubic, sum(map(len, self._cubics)))
        knots.time, knots.first_cubic = np.concatenate(self._times), np.concatenate(self._first_cubics)
        pieces.coefficients = np.concatenate(self._cubics)
        return knots, pieces


def has_bus(scene: Scene, name: str) -> bool:
    """Whether a robot's commands cross a bus.

    In `type1` they never do: joints follow their targets exactly.
    """
    return scene.robots[name].bus is not None and scene.fidelity != "type1"


def bus_key(scene: Scene, name: str) -> int:
    """The key of the random stream that gives a bus its jitter."""
    return noise_key(scene.seed, name, "bus")


class _Buses:
    """Collects the robots' buses. Every frame of a new bus holds the commands of the start pose."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._buses: list[Entry] = []
        self._frame_entries: list[Entry] = []

    def add(self, name: str, setpoints: list[Entry], joint_commands: list[Entry], extrapolates: bool) -> None:
        scene, bus = self._scene, self._scene.robots[name].bus
        if not has_bus(scene, name):
            return
        assert scene.step is not None and bus is not None
        period = steps_between(bus.rate, scene.step)
        frames = delayed_entries(bus.latency + bus.jitter, 1 / (period * scene.step)) + 2
        if frames > _MAX_FRAMES:
            message = (
                f"Over {_MAX_FRAMES} frames would be on their way. Is the latency meant in ms? Give its unit."
            )
            raise scene.source.error(("robots", name, "bus", "latency"), message)
        self._buses.append(
            {"period": period, "latency": bus.latency, "jitter": bus.jitter, "extrapolates": extrapolates}
            | {"key": bus_key(scene, name), "first_entry": len(self._frame_entries)}
            | {"joints": len(setpoints), "frames": frames}
        )
        self._frame_entries += [
            {
                "body": joint["body"],
                "position": command["position"],
                "velocity": command["velocity"],
                "feedforward": command["torque"],
                "gains": (SCENE_GAIN, SCENE_GAIN),
            }
            for joint, command in zip(setpoints, joint_commands, strict=True)
        ] * frames

    def tables(self) -> tuple[Table[Bus], Table[FrameEntry]]:
        return table_of(Bus, self._buses), table_of(FrameEntry, self._frame_entries)


def _gait_program(scene: Scene, name: str, signals: SignalMap, tick: float) -> Program:
    """The compiled controller of a robot that walks, trots or balances, with a tick every `tick` seconds."""
    controller = scene.robots[name].controller
    if isinstance(controller, Walk):
        return Program(walk, build_walking(scene, name, signals, tick))
    if isinstance(controller, Trot):
        return Program(trot, build_trotting(scene, name, signals, tick))
    return Program(balance, build_balancing(scene, name, signals, tick))
