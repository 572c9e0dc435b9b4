"""Reads a fit's folder, and writes its robot as an MJCF file."""

import json
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tarsus.control.completion import complete
from tarsus.errors import TarsusError
from tarsus.formats.common.files import MEGABYTE, read_text
from tarsus.formats.common.validation import check_version
from tarsus.formats.robots.mjcf.writing import MjcfDocument
from tarsus.model.base.section import Source
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.resolve.placing import real_robots
from tarsus.model.scene import Scene
from tarsus.studies.identification.export.plain import lost_effects, plain_scene
from tarsus.studies.identification.export.refitting import PlainFit
from tarsus.studies.identification.files import VERSION
from tarsus.studies.identification.identification import Identification
from tarsus.studies.identification.scores import PARTS

_MAX_SIZE = 200 * MEGABYTE
_KEYS = {"study", "overall", "parameters", "overrides", "runs"}
_AGAIN = "Run `tarsus identify` again."
_WRITTEN = ("joint_losses", "joint_springs", "inertias", "drives", "bus", "battery")


def export_fit(folder: Path, path: Path, progress: Callable[[float], None] | None) -> dict[str, Any]:
    """Write the robot of the fit in `folder` to an MJCF file.

    Returns:
        The `errors` of the fit and of the exported model, the values of the `joints`, the effects that were
        `absorbed` with their joints, the fitted values that are `left_out`, and `notes`.

    Raises:
        TarsusError: If the folder has no finished fit, its study has changed, or the file cannot be written.
    """
    result = _read_result(folder)
    with warnings.catch_warnings(action="ignore"):  # the fit has given them
        study = _study_of(folder, result)
        scene = complete(study.job.template.read(result["overrides"]))
        if len(robots := real_robots(scene)) != 1:
            message = f"This scene has {len(robots)} robots. The export needs a fit of one."
            raise TarsusError(message, scene.source.file)
        (robot,) = robots
        document = MjcfDocument(plain_scene(scene, robot, {}), robot, path)
        lost, plain = (
            lost_effects(scene, robot),
            PlainFit(study, robot, scene, result["overrides"], _offsets(study, result)),
        )
        extras, overall = plain.refitted({joint for joints in lost.values() for joint in joints}, progress)
    exported = plain_scene(scene, robot, extras)
    errors = {
        part: overall[part] and {"fit": result["overall"][part]["after"], "export": overall[part]["after"]}
        for part in PARTS
    }
    if (error := (errors["held_out"] or errors["fitted"])["export"]) is None:
        cure = "Give the scene a shorter step, and fit it again."
        raise TarsusError(f"The model diverges without its motors and gears. {cure}", str(folder))
    delays, logs = _delays(exported, robot), "held-out" if errors["held_out"] else "fitted"
    document.write(exported, delays, f"Its RMS error on the {logs} logs is {error:.3g} {overall['unit']}.")
    left_out = list(_left_out(study, robot))
    notes = list(_notes(exported, robot, left_out, document.is_copy))
    if any(map(plain.opens_a_winding, study.job.runs)):
        notes.append(
            "Some logs switch a servo off, which the errors count: its back-EMF stays in the damping."
        )
    return {
        "export": str(path),
        "errors": {"unit": overall["unit"]} | errors,
        "joints": _joints(exported, robot, delays),
        "absorbed": lost,
        "left_out": left_out,
        "notes": notes,
    }


def _read_result(folder: Path) -> dict[str, Any]:
    path = folder / "result.json"
    if not path.is_file():
        cure = "Give the folder that `tarsus identify` wrote, which has a result.json."
        raise TarsusError(f"An MJCF file is exported from a fit. {cure}", str(folder))
    try:
        result = json.loads(read_text(path, _MAX_SIZE))
    except (ValueError, RecursionError):
        result = None
    if isinstance(result, dict):
        check_version(result, Source(str(path)), "result", VERSION)
    if not (isinstance(result, dict) and result.keys() >= _KEYS):
        raise TarsusError(f"This is not the result of a fit. {_AGAIN}", str(path))
    if not result["overall"]:
        raise TarsusError(f"This fit was interrupted. {_AGAIN}", str(path))
    return result


def _study_of(folder: Path, result: Mapping[str, Any]) -> Identification:
    """Read the fit's study, and hold out the runs that the fit did, since `--seed` may have chosen others."""
    source = folder / "study.yaml" if "selection" in result else result["study"]
    study = Identification(source)
    try:
        parts = {(row["run"], row["part"]) for row in result["runs"]}
        is_same = list(study.variables.units) == list(result["parameters"])
        is_same &= all(isinstance(found["value"], float | int) for found in result["parameters"].values())
        is_same &= isinstance(result["overrides"], dict)
    except (TypeError, KeyError, AttributeError):
        raise TarsusError(f"This is not the result of a fit. {_AGAIN}", str(folder / "result.json")) from None
    if not is_same or not {name for name, _ in parts} <= {run.name for run in study.job.runs}:
        raise TarsusError(
            f"This study's parameters or logs have changed since the fit. {_AGAIN}", str(source)
        )
    runs = []
    for run in study.job.runs:
        is_fitted, is_held_out = ((run.name, part) in parts for part in PARTS)
        end = run.held_out_from if is_fitted == is_held_out else math.inf if is_fitted else -math.inf
        runs.append(replace(run, held_out_from=end))
    study.job = replace(study.job, runs=runs)
    return study


def _offsets(study: Identification, result: Mapping[str, Any]) -> dict[str, float]:
    """Return the fitted zeros, offsets and delays of the logs, by the keys that a replay knows them by."""
    bounds = study.variables.bounds
    point = [np.interp(result["parameters"][name]["value"], own, (0, 1)) for name, own in bounds.items()]
    return study.variables.offsets(np.array(point))


def _delays(scene: Scene, robot: str) -> dict[str, float]:
    """Return the actuators' delays [s]. A replay applies a command a step later than MuJoCo does."""
    setup, step = scene.robots[robot], scene.step or 0.0
    return dict.fromkeys(setup.joint_drives(), setup.bus.latency + step) if setup.bus else {}


def _joints(scene: Scene, robot: str, delays: Mapping[str, float]) -> dict[str, dict[str, float | None]]:
    setup, found = scene.robots[robot], dict[str, Any]()
    drives = setup.joint_drives()
    for name, law in passive_laws(setup).items():
        servo = drives[name].servo if name in drives else None
        found[name] = {
            "armature": law["armature"],
            "damping": law["damping"],
            "frictionloss": law["friction"],
        }
        found[name] |= {"kp": servo and servo.kp, "kv": servo and servo.kd, "delay": delays.get(name)}
    return found


def _left_out(study: Identification, robot: str) -> Iterator[str]:
    """Yield the fitted values that belong to the logs, the stand or the contacts."""
    parameters, written = study.study.parameters, tuple(f"robots.{robot}.{key}." for key in _WRITTEN)
    for name in study.variables.bounds:
        targets = parameters[name].targets(name) if name in parameters else ()
        if not (targets and all(target.path.startswith(written) for target in targets)):
            yield name


def _notes(scene: Scene, robot: str, left_out: list[str], is_copy: bool) -> Iterator[str]:
    setup = scene.robots[robot]
    if left_out:
        more = f" and {len(left_out) - 8} more" * (len(left_out) > 8)
        listed = ", ".join(left_out[:8]) + more
        yield f"The errors allow for fitted values that the export does not carry: {listed}."
    if setup.floats:
        yield "The errors are those of Tarsus's contacts. MuJoCo's differ, so check the file there."
    if setup.pads:
        yield "The file has the links' own shapes in place of the scene's pads."
    changed = [
        name
        for name, drive in setup.joint_drives().items()
        if (old := setup.model.joint[name].actuator) and old.commanded_in != drive.commanded_in
    ]
    if is_copy and changed:
        mode, example = setup.joint_drives()[changed[0]].commanded_in, changed[0]
        yield (
            f'{len(changed)} of the actuators take another command than in the robot\'s file: "{example}" '
            f"now takes a {mode}. Any keyframes have lost their ctrl."
        )
