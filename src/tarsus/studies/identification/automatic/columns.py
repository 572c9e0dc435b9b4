"""Guesses a log's mapping from titles such as `FL_hip.pos`, `q_des_knee`, `tau[3]` and `pitch_rate`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tarsus.formats.logs.mapping import Entry
from tarsus.formats.logs.matching import clock_names, match_columns
from tarsus.formats.logs.opening import opened
from tarsus.model.scene import Scene
from tarsus.studies.identification.runs import ColumnNames
from tarsus.studies.identification.starts import trunk_imus

_QUANTITIES = {
    "position": "q qpos p pos position positions angle angles theta",
    "velocity": "dq qd qdot qvel v vel velocity velocities speed",
    "torque": "tau torque torques trq effort force",
    "voltage": "voltage",
    "kp": "kp",
    "kd": "kd",
}
_QUANTITY_OF = {word: quantity for quantity, words in _QUANTITIES.items() for word in words.split()}
_TARGETS = {"target", "targets", "des", "desired", "goal", "ref", "reference", "setpoint"}
_COMMANDS = {"cmd", "command", "commanded", "ctrl", "ff", "feedforward"}
_FILLERS = {"joint", "joints", "motor", "state", "states", "meas", "measured", "actual", "est", "feedback"}
_COMMAND_COLUMNS = {"position": "target", "kp": "kp", "kd": "kd"}
_TRUNK = {"base", "trunk", "body", "torso", "pelvis", "chassis", "root"}
_ANGLES = {"roll": "x", "pitch": "y", "yaw": "z"}
# The words of a title that name a quantity of the trunk, joined and without the component.
_TRUNK_QUANTITIES = {
    "rpy": "rpy euler angle",
    "orientation": "q quat quaternion orientation",
    "angular_velocity": "w omega rate gyro gyroscope angvel angularvel angularvelocity",
    "position": "p pos position",
    "velocity": "v vel velocity linvel linearvelocity",
}
_TRUNK_QUANTITY_OF = {word: key for key, words in _TRUNK_QUANTITIES.items() for word in words.split()}


@dataclass(frozen=True)
class Columns:
    mapping: dict[str, Any]  # the user's entries and the guesses, as a study's `columns`
    channels: list[str]  # every channel and command that the log then gives
    notes: list[str]  # what was assumed


def words_of(name: str) -> list[str]:
    """Split a name at separators, at digits, and where a small letter is followed by a capital."""
    return [word.lower() for word in re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))]


def guess_columns(
    path: Path, scene: Scene, robot: str, names: ColumnNames, given: Sequence[Entry]
) -> Columns:
    """Map the columns of a log that neither the user's entries nor their own names match to a channel."""
    with opened(path, clock_names(given)) as source:
        matches = match_columns(source, names.units, given)
    left = [heading for heading in source.headings if heading.title in matches.unmatched]
    indexed = {heading.title for heading in left if heading.unit.isdecimal()}  # "q[3]" has no unit
    titles = {heading.title: heading.title if heading.title in indexed else heading.name for heading in left}
    guesses, notes = _guesses(titles, scene, robot)
    if scene.robots[robot].floats:
        guesses = {t: own for t, name in titles.items() if (own := _of_trunk(name, scene, robot))} | guesses
        if rates := [title for title, name in guesses.items() if re.search("/links/.*velocity/", name)]:
            notes.append(f"These columns are taken to be in world axes: {', '.join(rates)}.")
    found = {match.heading.title: match.name for match in matches.found}
    is_taken = [*found.values(), *guesses.values()]
    guesses = {
        title: name for title, name in guesses.items() if name in names.units and is_taken.count(name) == 1
    }
    commanded = {names.commands[name][:2] for name in (found | guesses).values() if name in names.commands}
    mapped = {match.heading.title for match in matches.found if match.is_mapped}
    torques = {
        title: command
        for title, name in (found | guesses).items()
        if (command := f"{name}_command") in names.commands
        and name.endswith("/torque")
        and title not in mapped
        if names.commands[command][:2] not in commanded and scene.robots[robot].controller is None
    }
    if torques:
        notes.append(
            f'Where a joint has no command, its torque is replayed as one, as with "{min(torques)}".'
        )
    mapping = {entry.column: _as_keys(entry) for entry in given} | guesses | torques
    mapping |= {title: {"channel": mapping[title], "unit": ""} for title in guesses if title in indexed}
    return Columns(mapping, list((found | guesses | torques).values()), notes)


def _as_keys(entry: Entry) -> Any:
    changed = {
        key: value
        for key in ("unit", "scale", "offset")
        if (value := getattr(entry, key)) != getattr(Entry, key)
    }
    return {"channel": entry.channel} | changed if changed else entry.channel


def _guesses(titles: Mapping[str, str], scene: Scene, robot: str) -> tuple[dict[str, str], list[str]]:
    """Return a channel for each title that names a quantity, and a joint by its name or by its number."""
    setup = scene.robots[robot]
    joints, drives = [joint.name for joint in setup.model.drivable_joints], setup.joint_drives()
    guesses, notes, numbered = {}, [], dict[str, dict[int, str]]()
    for title, name in titles.items():
        words = words_of(name)
        options = sorted(_joints_named(words, joints))
        if len(options) > 1 and options[0][0] == options[1][0]:
            continue
        joint, rest = options[0][1:] if options else (joints[0], words) if len(joints) == 1 else ("", words)
        numbers = [] if options else [int(word) for word in rest if word.isdecimal() and len(word) < 6]
        rest = [word for word in rest if word != robot and (options or not word.isdecimal())]
        column = _column(rest, drives[joint].commanded_in if joint in drives else "position")
        if (column and options) or (column and joint and rest and not numbers):
            guesses[title] = f"{robot}/joints/{joint}/{column}"
        elif column and rest and len(numbers) == 1:
            numbered.setdefault(column, {})[numbers[0]] = title
    for column, by_number in numbered.items():
        order = next((own for own in (joints, list(drives)) if len(own) == len(by_number)), [])
        if order and sorted(by_number) in (list(range(len(order))), list(range(1, len(order) + 1))):
            for joint, number in zip(order, sorted(by_number), strict=True):
                guesses[by_number[number]] = f"{robot}/joints/{joint}/{column}"
            notes = [f"The numbered columns are taken to be in the model's order: {', '.join(order)}."]
    return guesses, notes


def _joints_named(
    words: list[str], joints: Sequence[str]
) -> Iterator[tuple[tuple[int, bool], str, list[str]]]:
    """Yield a rank, each joint whose name is in the words with or without "joint", and the words left over.

    The name that leaves the fewest words ranks first, and a whole name before a shortened one.
    """
    for joint in joints:
        whole = words_of(joint)
        short = [word for word in whole if word not in _FILLERS]
        for own in (whole, short) if any(map(str.isalpha, short)) else (whole,):
            if starts := [at for at in range(len(words)) if own and words[at : at + len(own)] == own]:
                rest = words[: starts[0]] + words[starts[0] + len(own) :]
                yield (len(rest), own != whole), joint, rest
                break


def _of_trunk(name: str, scene: Scene, robot: str) -> str | None:
    """Return the channel of the trunk or its IMU that a title such as "roll", "gyro_x" or "base_qw" names."""
    setup, words = scene.robots[robot], [word for word in words_of(name) if word not in _FILLERS | {robot}]
    imu = next(iter(trunk_imus(setup)), None)
    trunk = _TRUNK | set(words_of(setup.model.root.name))
    rest = [word for word in words if word != "imu" and word not in trunk]
    if len(angles := [word for word in rest if word in _ANGLES]) == 1:
        others = "".join(word for word in rest if word not in _ANGLES)
        quantity, component = _TRUNK_QUANTITY_OF.get(others or "rpy"), _ANGLES[angles[0]]
        quantity, is_link = "angular_velocity" if quantity == "velocity" else quantity, False
    else:
        joined = "".join(rest)
        quantity, component = _TRUNK_QUANTITY_OF.get(joined[:-1] or "p"), joined[-1:]
        is_link = bool(trunk & set(words)) and "imu" not in words and not joined.startswith("gyro")
    if not quantity or component not in tuple("wxyz" if quantity == "orientation" else "xyz"):
        return None
    if is_link:
        return f"{robot}/links/{setup.model.root.name}/{quantity}/{component}"
    is_sensed = imu and quantity not in ("position", "velocity")
    return f"{robot}/sensors/{imu}/{quantity}/{component}" if is_sensed else None


def _column(words: list[str], commanded_in: str) -> str | None:
    """Return the end of the joint's channel or command that some words name. No words mean its position."""
    quantities = {_QUANTITY_OF[word] for word in words if word in _QUANTITY_OF}
    others = set(words) - _QUANTITY_OF.keys() - _FILLERS
    if len(quantities) > 1 or others - _TARGETS - _COMMANDS:
        return None
    quantity = (
        quantities.pop() if quantities else commanded_in if others and not others & _TARGETS else "position"
    )
    return _COMMAND_COLUMNS.get(quantity, f"{quantity}_command") if others else quantity
