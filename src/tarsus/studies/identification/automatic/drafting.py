"""Sets up the replays of a scene's logs, which is all of a study but its parameters."""

import glob
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np

from tarsus.errors import TarsusError
from tarsus.formats.common.validation import validate
from tarsus.formats.logs.mapping import LogMapping, entries_of
from tarsus.formats.scenes.overrides import plain
from tarsus.formats.scenes.scene_file import load
from tarsus.model.base.geometry import Pose
from tarsus.model.base.section import Source, path_key
from tarsus.model.parts.sensors import Imu
from tarsus.model.resolve.placing import real_robots
from tarsus.model.scene import Scene
from tarsus.model.studies.identification import IdentificationStudy
from tarsus.recording.recording import Recording
from tarsus.simulation.simulator import Simulator
from tarsus.studies.identification.agreement import disagreements
from tarsus.studies.identification.automatic.columns import guess_columns
from tarsus.studies.identification.automatic.standing import (
    Feet,
    imu_axes,
    imu_offset,
    turn_onto,
)
from tarsus.studies.identification.runs import ColumnNames, Run, files_like, joint_of, read_runs
from tarsus.studies.identification.starts import trunk_imus

Keys = dict[str, Any]
Globs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_RATE = 100.0  # Hz; the rate to which the fitted logs are thinned
_FEWEST_ROWS = 50  # that thinning leaves of a run
_STEPS_ON_GROUND = (0.01, 0.02, 0.003)  # feet stick and slip, and a fit with one step stalls at a kink
_WINDOW = 0.25  # s; without a position loop, a replay drifts from its log within about this time
_TRUNK_CHANNELS = ("position", "orientation", "rpy", "angular_velocity")
_NEW_IMU = "imu"
_MOST_OFFSET = 0.15  # rad; an IMU that disagrees with the feet by more is not merely off level
_MOST_SHOWN = 6  # disagreements in one error message


@dataclass
class Draft:
    """A study without parameters, with its logs read.

    Attributes:
        keys: The study's keys, with absolute paths.
        robot: The name of the robot that is fitted.
        given: The scene with the study's changes, before any default is filled in.
        scene: The same scene, completed.
        grounded: The entries of the study's `logs` in which the robot is on the ground.
        notes: What was assumed.
    """

    keys: Keys
    robot: str
    given: Scene
    scene: Scene
    runs: list[Run] = field(default_factory=list)
    grounded: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def fitted_on_ground(self) -> list[Run]:
        return [run for run in self.runs if run.entry in self.grounded and run.held_out_from > run.span[0]]

    @property
    def is_on_ground(self) -> bool:
        """Whether the robot stands on the ground in any of the fitted logs."""
        return bool(self.fitted_on_ground)

    def study(self, keys: Keys | None = None) -> IdentificationStudy:
        """Validate these keys, or else the draft's own."""
        return validate(IdentificationStudy, plain(keys or self.keys), Source()).with_source(Source())


def draft_study(
    source: str | os.PathLike[str],
    logs: Globs,
    held_out: Globs,
    mapping: LogMapping | None,
    overrides: Mapping[str, Any],
    settings: Mapping[str, int],
    in_air: Globs = (),
) -> Draft:
    """Read a scene and its logs, and check that they agree. `settings` are keys of `identify`.

    `in_air` names those of the logs in which a floating robot was held off the ground.

    Raises:
        TarsusError: If the scene or a log is invalid, if the logs measure no joint, or if their signs, units
            or order of joints disagree with the model.
    """
    judges = _files(held_out, "--held-out")
    fitted = [path for path in _files(logs, "--logs") if not any(map(path.samefile, judges))]
    if not fitted:
        raise TarsusError("No log is left to fit to. Give some that are not held out.", "--logs")
    held = _files(in_air, "--in-air")
    if stray := [path for path in held if not any(map(path.samefile, (*fitted, *judges)))]:
        raise TarsusError(f"{stray[0].name} is not among the logs. Give it with --logs too.", "--in-air")
    given = load(source, overrides)
    robot = only_robot(given)
    file, new_imu = Path(given.source.file).absolute(), _new_imu(given, robot)
    with warnings.catch_warnings(action="ignore"):  # the scene has just given them
        given = load(file, {**overrides, **new_imu}) if new_imu else given
        _, sample = _sampled(given)
        with _worded_for_options():
            names = ColumnNames(given, sample, any_command=True)
            columns = guess_columns(fitted[0], given, robot, names, entries_of(mapping))
        joints = [name for name in columns.channels if joint_of(name)]
        if not joints:
            example = f"{given.robots[robot].model.drivable_joints[0].name}.pos"
            cure = f'Give a column a title such as "{example}", or give --map COLUMN=JOINT/position.'
            raise TarsusError(f"No column gives the position of a joint. {cure}", str(fitted[0]))
        commands = [names.commands[name][1:] for name in columns.channels if name in names.commands]
        changes, replay_changes, notes = _drive_changes(given, robot, commands)
        if any(name.startswith(f"{robot}/sensors/{_NEW_IMU}/") for name in columns.channels):
            changes |= new_imu
        given = load(file, {**overrides, **changes})
        scene, sample = _sampled(given)
    trunk = _trunk_channels(given, robot, columns.channels, names)
    setup = given.robots[robot]
    has_height = f"{robot}/links/{setup.model.root.name}/position/z" in columns.channels
    if setup.floats and (given.ground or given.terrain) and len(setup.position or ()) == 3 and not has_height:
        replay_changes[f"robots.{robot}.position"] = list(setup.position or ())[:2]
        notes.append("The logs do not give the trunk's height, so each replay starts standing on the ground.")
    if setup.floats and not trunk:
        notes.append("The logs do not measure the trunk, so the errors do not show whether it moves rightly.")
    entries = [
        {"file": str(path), "set": dict(replay_changes)} | {"held_out": path in judges}
        for path in (*fitted, *judges)
    ]
    grounded = set(range(len(entries))) if setup.floats and (given.ground or given.terrain) else set()
    for at, path in enumerate((*fitted, *judges)):
        if any(map(path.samefile, held)):
            grounded.discard(at)
            entries[at] = held_in_air(entries[at], robot, trunk)
    identify: Keys = {"logs": entries, "columns": columns.mapping, "channels": ["joints/*/position", *trunk]}
    servoed = {joint for joint, quantity in commands if quantity == "position"}
    if any(joint not in servoed for joint, _ in commands):
        identify["window"] = _WINDOW
    identify |= {"rate": _RATE, "before": "scene", "search": 0} | dict(settings)
    keys = {"version": 1, "scene": str(file), "set": plain({**overrides, **changes}), "identify": identify}
    draft = Draft(keys, robot, given, scene, grounded=grounded, notes=columns.notes + notes)
    with _worded_for_options():
        draft.runs = read_runs(draft.study(), scene, sample)
    if faults := list(disagreements(scene, draft.runs)):
        more = [f"{len(faults) - _MOST_SHOWN} more joints disagree."] * (len(faults) > _MOST_SHOWN)
        raise TarsusError(
            "\n  ".join(["The logs disagree with the model.", *faults[:_MOST_SHOWN], *more]), "--logs"
        )
    shortest = min(np.ptp(run.span) for run in draft.runs if run.held_out_from > run.span[0])
    identify["rate"] = max(_RATE, float(math.ceil(_FEWEST_ROWS / shortest)))
    if draft.is_on_ground:
        identify["difference_steps"] = list(_STEPS_ON_GROUND)
    if given.ground and not given.terrain and not has_height:
        _stand_on_feet(draft, is_imu_new=bool(new_imu.keys() & changes.keys()))
    return draft


def held_in_air(entry: Keys, robot: str, trunk: Sequence[str]) -> Keys:
    """Return an entry of `logs` with the trunk fixed, nothing to touch, and the `trunk` channels ignored."""
    changes: Keys = {f"robots.{robot}.base": "fixed", "ground": None, "terrain": {}}
    ignored = [*entry.get("ignore", ()), *map(glob.escape, trunk)]
    return entry | {"set": entry["set"] | changes, "ignore": ignored}


def _new_imu(scene: Scene, robot: str) -> Keys:
    """Return the change that gives a floating trunk an upright IMU for the log's columns, if it has none."""
    setup = scene.robots[robot]
    if not setup.floats or trunk_imus(setup) or _NEW_IMU in setup.sensors:
        return {}
    upright = turn_onto(np.array([0.0, 0.0, 1.0]), Feet(setup, robot).upright)
    imu = {"type": "imu", "link": setup.model.root.name, "rpy": _rounded(upright)}
    return {f"robots.{robot}.sensors.{_NEW_IMU}": imu}


def _stand_on_feet(draft: Draft, is_imu_new: bool) -> None:
    """Start each log with the robot resting on its feet, and mount the IMU so that it agrees with that."""
    robot, setup = draft.robot, draft.scene.robots[draft.robot]
    feet, imus, offsets = Feet(setup, robot), trunk_imus(setup), []
    for name, pose in imus.items():
        prefix, may_turn = f"{robot}/sensors/{name}", is_imu_new and name == _NEW_IMU
        imus[name] = imu_axes(feet, draft.fitted_on_ground, prefix, pose, may_turn)
        if may_turn:
            draft.keys["set"][f"robots.{robot}.sensors.{name}"]["rpy"] = rpy = _rounded(imus[name])
            angles = ", ".join(f"{round(math.degrees(angle))}°" for angle in rpy)
            draft.notes.append(f"The scene had no IMU on the trunk, and now has one with an rpy of {angles}.")
    for run in (run for run in draft.runs if run.entry in draft.grounded):
        if (up := feet.up_at(run, run.span[0])) is None:
            continue
        changes = draft.keys["identify"]["logs"][run.entry]["set"]
        changes[f"robots.{robot}.rpy"] = _rounded(Pose.from_rpy(rpy=setup.rpy) @ turn_onto(up, feet.upright))
        for name, pose in imus.items():
            if not (turn := imu_offset(feet, run, f"{robot}/sensors/{name}", pose)):
                continue
            if (offset := math.hypot(*turn.turn)) > _MOST_OFFSET:
                fault = f"At the start of {run.name}, the IMU is tilted by {offset:.2g} rad against the feet."
                draft.notes.append(f"{fault} Check its mounting, and the joints' signs and zeros.")
                continue
            imu = cast(Imu, setup.sensors[name])
            levelled = imu.link_from_part @ trunk_imus(setup)[name].inverse() @ turn @ pose
            changes[f"robots.{robot}.sensors.{name}.rpy"] = _rounded(levelled)
            offsets.append(offset)
    if offsets:
        done = f"The IMU is levelled in each log, by up to {1e3 * max(offsets):.0f} mrad"
        draft.notes.append(f"{done}, so that it agrees with the plane of the feet at the start.")


def _rounded(pose: Pose) -> list[float]:
    return [round(angle, 6) + 0.0 for angle in pose.rpy]


def _files(patterns: Globs, option: str) -> list[Path]:
    listed = [patterns] if isinstance(patterns, str | os.PathLike) else patterns
    return list(
        dict.fromkeys(path for own in listed for path in files_like(os.fspath(own), Path.cwd(), option))
    )


def only_robot(scene: Scene) -> str:
    names = [name for name, setup in real_robots(scene).items() if setup.model.drivable_joints]
    if len(names) != 1:
        cure = "Give a scene with one, or fit this one with a study."
        raise TarsusError(
            f"This scene has {len(names)} robots with joints, not one. {cure}", scene.source.file
        )
    return names[0]


def _sampled(scene: Scene) -> tuple[Scene, Recording]:
    """Return the complete scene, and one row of all its channels."""
    simulator = Simulator(scene.replace(record=scene.record.replace(channels=("*",))))
    return simulator.scene, simulator.run(0)


@contextmanager
def _worded_for_options() -> Iterator[None]:
    """Reword errors about a study's `columns` for someone who has no study."""
    try:
        yield
    except TarsusError as error:
        message = error.message.replace('under "columns": {"tick [ms]": time}', 'with --map "tick [ms]=time"')
        message = message.replace(", or give this log `commanded: false`", "").replace(
            'under "columns"', "with --map"
        )
        raise TarsusError(message, "--map" if error.where.startswith("identify.") else error.where) from None


def _drive_changes(scene: Scene, robot: str, commands: list[tuple[str, str]]) -> tuple[Keys, Keys, list[str]]:
    """Give each joint a drive that takes its logged commands, which are pairs of a joint and a quantity.

    Returns:
        The changes to the scene, those that hold only for the replays, and notes.
    """
    drives, changes, replay_changes = scene.robots[robot].joint_drives(), Keys(), Keys()
    for joint in dict.fromkeys(joint for joint, _ in commands):
        modes = [mode for mode in ("position", "velocity", "torque", "voltage") if (joint, mode) in commands]
        drive, path = drives.get(joint), f"robots.{robot}.drives.{path_key(joint)}"
        if modes and (drive is None or drive.commanded_in != modes[0]):
            has_its_own = drive is not None and drive.commanded_in != "torque"
            (replay_changes if has_its_own else changes)[f"{path}.mode"] = modes[0]
    logged = {joint for joint, _ in commands}
    notes = []
    if idle := [joint for joint in drives if joint not in logged and logged]:
        notes.append(
            f"The logs have no command for {', '.join(idle)}. Their drives keep their first command."
        )
    return changes, replay_changes, notes


def _trunk_channels(scene: Scene, robot: str, logged: list[str], names: ColumnNames) -> list[str]:
    """Return the logged channels that measure a floating robot's pose or rate of turn."""
    channels = [names.components[name][0] for name in logged if name in names.components]
    wanted = [name for name in channels if "/joints/" not in name and name.endswith(_TRUNK_CHANNELS)]
    return list(dict.fromkeys(wanted)) if scene.robots[robot].floats else []
