"""Puts a scene into the state that was measured at the start of a window.

A measured state seldom agrees with the model. Joints are moved into their limits, and loops are closed with
the least change. Where the robot's height does not fit the ground, the robot is lifted for the replay, and
`Replays` takes that lift off the simulated heights again. That is the same as moving the ground.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tarsus.engine.build.contact.forms import setback_depth
from tarsus.engine.build.contact.shapes import ContactShape, contact_shapes
from tarsus.engine.build.start import start_poses
from tarsus.model.base.geometry import Pose, as_vector
from tarsus.model.parts.sensors import Imu
from tarsus.model.resolve.assembly import assembled
from tarsus.model.scene import RobotSetup, Scene
from tarsus.model.studies.identification import LogEntry
from tarsus.simulation.settling import robots_to_settle
from tarsus.studies.identification.runs import Run
from tarsus.studies.identification.windows import Window, with_delays, without_offsets

_STATE = ("joints", "joint_velocities", "position", "rpy", "velocity", "angular_velocity")
_DYNAMICS = {"model", "inertias", "drives", "joint_losses", "joint_springs", "bus", "battery", "pushes"}


class Starts:
    """The initial states of all windows.

    Most parameters do not affect them. So each window's is kept until the offsets or the geometry change.
    """

    def __init__(self, runs: Sequence[Run], windows: Sequence[Window], entries: Sequence[LogEntry]) -> None:
        self._runs, self._entries = runs, entries
        self._firsts = {window.run: window for window in reversed(windows)}
        self._kept: dict[tuple[int, float], tuple[Any, dict[str, dict[str, Any]], float]] = {}

    def of(self, scene: Scene, window: Window, offsets: Mapping[str, float]) -> tuple[Scene, float]:
        """Return the scene in the window's initial state, and how far its robots were lifted [m].

        What was not measured keeps the scene's value.
        """
        place, causes = (window.run, window.start), [dict(offsets), *_geometry(scene)]
        if place not in self._kept or self._kept[place][0] != causes:
            started, lift = self._found(scene, window, offsets)
            state = {name: {key: getattr(own, key) for key in _STATE} for name, own in started.robots.items()}
            self._kept[place] = causes, state, lift
        _, state, lift = self._kept[place]
        return scene.replace(robots={name: scene.robots[name].replace(**state[name]) for name in state}), lift

    def _found(self, scene: Scene, window: Window, offsets: Mapping[str, float]) -> tuple[Scene, float]:
        run, first, lift = self._runs[window.run], self._firsts[window.run], 0.0
        started = _with_initial_state(scene, with_delays(window, run, offsets), offsets)
        if self._entries[run.entry].on_ground:
            is_first = first.start == window.start
            lift = _lift_onto_ground(started) if is_first else self.of(scene, first, offsets)[1]
            started = _lifted(started, lift)
        further = _lift_out_of_ground(started)
        return _lifted(started, further), lift + further


def _geometry(scene: Scene) -> Iterator[Any]:
    """Yield all of a scene that a parameter can change and on which an initial state may depend."""
    yield scene.terrain
    for setup in scene.robots.values():
        yield {key: value for key, value in setup if key not in _DYNAMICS}
        yield [drive.gear.ratio for drive in setup.drives.values() if drive and drive.gear]
        yield setup.pads and setup.model.mass


def _with_initial_state(scene: Scene, window: Window, offsets: Mapping[str, float]) -> Scene:
    state: dict[str, dict[int, float]] = {}
    for signal in window.state:
        values = without_offsets(signal, offsets)[0].tolist()
        state.setdefault(signal.channel, {}).update(zip(signal.components, values, strict=True))
    robots = {}
    for name, setup in scene.robots.items():
        own = {key.partition("/")[2]: parts for key, parts in state.items() if key.startswith(f"{name}/")}
        base = _base(setup, own) if setup.floats else _stand(scene, setup)
        robots[name] = setup.replace(**_joints(setup, own), **base)
    scene = scene.replace(robots=robots)
    scene = scene.replace(robots={name: assembled(scene, name) for name in robots})
    measured = {key.partition("/")[0] for key in state if "/joints/" in key and key.endswith("position")}
    return _set_down(scene, [name for name in robots_to_settle(scene) if name in measured])


def _set_down(scene: Scene, names: list[str]) -> Scene:
    """Give robots the height at which they touch the ground, so that they do not settle before the start.

    Their measured joints have sagged already, and settling would add that sag a second time.
    """
    robots = {
        name: scene.robots[name].replace(position=_root_position(scene, scene.robots[name])) for name in names
    }
    return scene.replace(robots=scene.robots | robots)


def _joints(setup: RobotSetup, state: Mapping[str, dict[int, float]]) -> dict[str, Any]:
    """Return the joints' initial state. A rotor's stands in where the joint's own was not measured."""
    positions, velocities = setup.per_joint(setup.joints), setup.per_joint(setup.joint_velocities)
    drives = setup.joint_drives() if any("/motor_" in channel for channel in state) else {}
    ratios = {name: d.gear.ratio if d.gear else 1.0 for name, d in drives.items() if not d.linkage}

    def measured(joint: str, quantity: str) -> float | None:
        if found := state.get(f"joints/{joint}/{quantity}"):
            return found[0]
        found = state.get(f"joints/{joint}/motor_{quantity}")
        return found[0] / ratios[joint] if found and joint in ratios else None

    for joint in setup.model.drivable_joints:
        if (position := measured(joint.name, "position")) is not None:
            positions[joint.name] = min(max(position, joint.lower), joint.upper)
        if (velocity := measured(joint.name, "velocity")) is not None:
            velocities[joint.name] = velocity
    return {"joints": positions, "joint_velocities": velocities}


def _stand(scene: Scene, setup: RobotSetup) -> dict[str, Any]:
    """Return a fixed base's position. One that is set down keeps the height of the scene's own pose."""
    return {"position": _root_position(scene, setup)} if scene.ground or scene.terrain else {}


def _base(setup: RobotSetup, state: Mapping[str, dict[int, float]]) -> dict[str, Any]:
    """Return a floating base's initial state, from the root link's channels or an IMU on that link.

    The link's own orientation takes precedence over the IMU's. For angular velocity, the gyroscope does.
    """
    root, changes = setup.model.root.name, dict[str, Any]()
    imus = {f"sensors/{name}": pose for name, pose in trunk_imus(setup).items()}
    for part, link_from_part in (imus | {f"links/{root}": Pose()}).items():
        if turn := state.get(f"{part}/orientation"):
            changes["rpy"] = (_rotation(turn) @ link_from_part.inverse()).rpy
        elif angles := state.get(f"{part}/rpy"):
            given = (Pose.from_rpy(rpy=changes.get("rpy", setup.rpy)) @ link_from_part).rpy
            rpy = as_vector([angles.get(axis, given[axis]) for axis in range(3)])
            changes["rpy"] = (Pose.from_rpy(rpy=rpy) @ link_from_part.inverse()).rpy
    for key in ("position", "velocity", "angular_velocity"):
        if found := state.get(f"links/{root}/{key}"):
            vector = dict(enumerate(getattr(setup, key) or (0.0, 0.0))) | found
            changes[key] = tuple(vector[axis] for axis in sorted(vector))
    for part, link_from_part in imus.items():
        if spin := state.get(f"{part}/angular_velocity"):
            world_from_imu = Pose.from_rpy(rpy=changes.get("rpy", setup.rpy)) @ link_from_part
            known = world_from_imu.inverse().rotate(changes.get("angular_velocity", setup.angular_velocity))
            rates = [spin.get(axis, known[axis]) for axis in range(3)]
            changes["angular_velocity"] = as_vector(world_from_imu.rotate(rates))
    return changes


def trunk_imus(setup: RobotSetup) -> dict[str, Pose]:
    """Return `root_from_imu` of each IMU that is fixed to the root link, by name."""
    model, found = setup.model, {}
    for name, imu in setup.sensors.items():
        if isinstance(imu, Imu) and model.rigid_root(imu.link) == model.root.name:
            found[name] = model.link_poses({})[imu.link] @ imu.link_from_part
    return found


def _rotation(quaternion: Mapping[int, float]) -> Pose:
    return Pose.from_quaternion((0.0, 0.0, 0.0), [quaternion[part] for part in range(4)])


def moving_shapes(setup: RobotSetup) -> list[ContactShape]:
    """Return the pads and shapes that can move and meet the ground."""
    model = setup.model
    fixed = None if setup.floats else model.rigid_root(model.root.name)
    return [part for part in contact_shapes(setup) if model.rigid_root(part.link) != fixed]


def _lift_onto_ground(scene: Scene) -> float:
    """Return how far [m] the robots must rise for their lowest point to touch the ground."""
    lowest = math.inf
    for setup in scene.robots.values():
        poses = start_poses(scene, setup, contact_shapes(setup))
        lowest = min([lowest, *(part.lowest(poses[part.link]) for part in moving_shapes(setup))])
    return -lowest


def _lift_out_of_ground(scene: Scene) -> float:
    """Return how far [m] the robots must rise for no pad to be compressed by more than its setback.

    A deeper pad is an error in the measured height, and would launch the robot. Rigid shapes need no lift,
    since the engine undoes their overlap slowly.
    """
    lift = 0.0
    for setup in scene.robots.values() if scene.ground and not scene.terrain else ():
        poses = start_poses(scene, setup, contact_shapes(setup)) if setup.pads else {}
        for pad in moving_shapes(setup) if setup.pads else ():
            if pad.name and (depth := -pad.lowest(poses[pad.link])) > lift:
                lift = max(lift, depth - setback_depth(setup, setup.model.rigid_root(pad.link)))
    return lift


def _lifted(scene: Scene, lift: float) -> Scene:
    """Return the scene with all its robots raised by `lift` [m]."""
    robots = {}
    for name, setup in scene.robots.items() if lift else ():
        x, y, z = _root_position(scene, setup)
        robots[name] = setup.replace(position=(x, y, z + lift))
    return scene.replace(robots=robots) if robots else scene


def _root_position(scene: Scene, setup: RobotSetup) -> tuple[float, ...]:
    if setup.position and len(setup.position) == 3:
        return setup.position
    return start_poses(scene, setup, contact_shapes(setup))[setup.model.root.name].position
