"""Sizing over load cases: each drive's worst figures in several runs, and the run that each comes from.

Every run is sized by itself, so a short landing is not averaged into a long walk.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tarsus.errors import TarsusError, suggest
from tarsus.model.drives.drive import Drive
from tarsus.recording.recording import Recording
from tarsus.studies.hardware.drive_margins import VERDICTS
from tarsus.studies.hardware.sizing import Sizing, study_sizes

Time = float | str | None
Times = Time | Mapping[str, Time]  # one time for all runs, or one for each run that is named
Figures = Mapping[str, Any]

_SECTIONS = ("joint", "motor", "gear")
_LOWER_IS_WORSE = ("endurance",)


@dataclass(frozen=True)
class LoadCases:
    """The `result` of `size` for several runs, with each run's own sizing."""

    cases: dict[str, Sizing]
    result: dict[str, Any]


def study_load_cases(runs: Mapping[str, Recording], start: Times = None, end: Times = None) -> LoadCases:
    """Size each of the named runs, and find the worst case of every drive and battery."""
    starts, ends = _by_run("start", start, runs), _by_run("end", end, runs)
    cases = {}
    for name, run in runs.items():
        try:
            cases[name] = study_sizes(run, starts[name], ends[name])
        except TarsusError as error:
            raise TarsusError(error.message, f"{name}: {error.where}" if error.where else name) from None
    _require_same_joints(cases)
    results = {name: sizing.result for name, sizing in cases.items()}
    robots = {
        robot: _robot({name: result["robots"][robot] for name, result in results.items()})
        for robot in _driven_joints(next(iter(cases.values())))
    }
    result = {
        "unconverged_steps": sum(result["unconverged_steps"] for result in results.values()),
        "robots": robots,
        "notes": [*_hardware_notes(cases), *_shared_notes(results)],
        "cases": results,
    }
    return LoadCases(cases, result)


def _by_run(key: str, times: Times, runs: Mapping[str, Recording]) -> dict[str, Time]:
    if not isinstance(times, Mapping):
        return dict.fromkeys(runs, times)
    for name in times:
        if name not in runs:
            raise TarsusError(f'There is no run "{name}". {suggest(str(name), runs)}', key)
    return {name: times.get(name) for name in runs}


def _driven_joints(sizing: Sizing) -> dict[str, list[str]]:
    return {robot: list(drives) for robot, drives in sizing.drives.items() if drives}


def _require_same_joints(cases: Mapping[str, Sizing]) -> None:
    joints = {
        name: {f"{robot}/{joint}" for robot, names in _driven_joints(sizing).items() for joint in names}
        for name, sizing in cases.items()
    }
    first, *others = joints
    for name in others:
        if odd := joints[name] ^ joints[first]:
            joint = min(odd)
            has, lacks = (first, name) if joint in joints[first] else (name, first)
            message = f'The run {has} has a drive at "{joint}", and {lacks} has none.'
            cure = "Load cases are runs of the same robot under the same name. Size other robots separately."
            raise TarsusError(f"{message} {cure}", name)


def _robot(cases: Mapping[str, Figures]) -> dict[str, Any]:
    joints = next(iter(cases.values()))["drives"]
    drives = {
        joint: _drive({name: robot["drives"][joint] for name, robot in cases.items()}) for joint in joints
    }
    batteries = {name: robot["battery"] for name, robot in cases.items() if robot["battery"]}
    rated = [joint for joint, drive in drives.items() if drive["margins"]]
    return {
        "verdict": max((robot["verdict"] for robot in cases.values()), key=VERDICTS.index),
        "worst_drive": max(rated, key=lambda joint: severity(drives[joint]), default=None),
        "fell_in": [name for name, robot in cases.items() if robot["fell_at"] is not None],
        "drives": drives,
        "battery": _worst_verdict(batteries) if batteries else None,
    }


def severity(part: Figures) -> tuple[int, float]:
    """Orders drives, batteries or margins from the best to the worst."""
    return VERDICTS.index(part["verdict"]), part["usage"] or 0.0


def _worst_verdict(cases: Mapping[str, Figures]) -> dict[str, Any]:
    """The worst verdict of a drive or a battery, and its worst margin to each limit."""
    name = max(cases, key=lambda name: severity(cases[name]))
    every = [margin | {"case": name} for name, part in cases.items() for margin in part["margins"]]
    margins: dict[str, Figures] = {}
    for margin in sorted(every, key=severity, reverse=True):
        margins.setdefault(margin["name"], margin)
    verdict = {key: cases[name][key] for key in ("verdict", "binding_limit", "usage")}
    return verdict | {"case": name if margins else None, "margins": list(margins.values())}


def _drive(cases: Mapping[str, Figures]) -> dict[str, Any]:
    """A drive's worst figures, laid out as for one run. "cases" names the run that each comes from."""
    worst, origins = _worst_verdict(cases), {}
    for key in ("impact", "saturation"):
        worst[key], origins[key] = _worst_figure(key, cases)
    for section in _SECTIONS:
        parts = {name: drive[section] for name, drive in cases.items() if drive[section]}
        worst[section] = {} if parts else None
        for key in next(iter(parts.values()), ()):
            worst[section][key], origin = _worst_figure(key, parts)
            if not isinstance(worst[section][key], bool):
                origins[f"{section}.{key}"] = origin
    return worst | {"cases": {key: name for key, name in origins.items() if name is not None}}


def _worst_figure(key: str, cases: Mapping[str, Figures]) -> tuple[Any, str | None]:
    """The worst value of a figure and the name of its run, which is None if no run has more than zero."""

    def badness(part: Figures) -> float | None:
        if key == "steady_temperature" and part["runs_away"]:
            return math.inf
        if (value := part[key]) is None:
            return None
        return float(value["impulse"] if key == "impact" else -value if key in _LOWER_IS_WORSE else value)

    known = {name: value for name, part in cases.items() if (value := badness(part)) is not None}
    if not known:
        return None, None
    name = max(known, key=known.__getitem__)
    return cases[name][key], name if any(known.values()) else None


def _hardware_notes(cases: Mapping[str, Sizing]) -> Iterator[str]:
    """Say if the runs have other motors or gears. Gains and temperatures may well differ between cases."""
    (first, reference), *others = cases.items()
    for name, sizing in others:
        changed = [
            joint
            for robot, drives in sizing.drives.items()
            for joint, sized in drives.items()
            if _hardware(sized.drive) != _hardware(reference.drives[robot][joint].drive)
        ]
        if changed:
            yield (
                f"{len(changed)} of the drives, such as {changed[0]}, have another motor or gear ratio in "
                f"{name} than in {first}. Each run is judged by its own ratings, and the plots show the "
                "limits of the worst."
            )


def _hardware(drive: Drive) -> tuple[object, ...]:
    motor, gear = drive.motor, drive.gear
    return (motor.torque_constant, motor.resistance) if motor else (), gear.ratio if gear else None


def _shared_notes(results: Mapping[str, Figures]) -> Iterator[str]:
    """Each note once, with the names of its runs unless all have it."""
    runs: dict[str, list[str]] = {}
    for name, result in results.items():
        for note in result["notes"]:
            runs.setdefault(note, []).append(name)
    for note, names in runs.items():
        yield note if len(names) == len(results) else f"In {', '.join(names)}: {note}"
