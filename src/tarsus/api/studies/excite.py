"""`tarsus.excite`"""

import csv
import math
import os
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tarsus.control.completion import complete
from tarsus.errors import TarsusError
from tarsus.formats.common.files import atomic_path
from tarsus.formats.common.tables import as_text
from tarsus.formats.scenes.scene_file import load
from tarsus.model.base.geometry import Array
from tarsus.model.base.units import to_si
from tarsus.model.robot.description import Joint
from tarsus.model.scene import Record, Scene
from tarsus.recording.recording import Recording
from tarsus.simulation.commands import Commands
from tarsus.simulation.simulator import Simulator
from tarsus.studies.identification.automatic.drafting import draft_study, only_robot
from tarsus.studies.identification.automatic.excitation import RAMP, RATE, Excitation, design_excitation
from tarsus.studies.identification.automatic.forecast import forecast
from tarsus.studies.jobs.runner import check_place
from tarsus.user_paths import refuse_other_kinds, starts_with, user_path
from tarsus.view.html.embedding import check_page_path
from tarsus.view.html.markup import first_few
from tarsus.view.pages.design.excitation_page import write_excitation_page

_HEADING = "# Joint targets for identification from tarsus excite"
_DURATIONS, _SPEEDS = (3 * RAMP, 300.0), (0.1, 50.0)  # s and rad/s
_ANIMATION_RATE = 50.0  # Hz


def excite(
    scene: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    duration: float | str = 20.0,
    speed: float | str = 3.0,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Design a motion to record on a robot that is held in the air, and predict what its log will reveal.

    Args:
        scene: The path of a scene or a robot's file. All joints with a position servo move.
        out: A CSV file for the joint targets, which a `trajectory` controller can play. The page goes beside
            it, with the suffix .html. By default nothing is written.
        duration: The length of the motion [s].
        speed: The highest speed of a target [rad/s]. A sliding joint gets a tenth of this, in m/s.
        seed: The seed of the motion. Record a second one to hold out.
        overrides: Values that replace the scene's, by dotted path.
        workers: The number of processes for the forecast. By default there is one for each core.
        progress: Called with the share of the forecast that is done, from 0 to 1.

    Returns:
        What `tarsus excite --json` prints: the range, speed and torque of each of the `joints`, with their
        `usage` of its limits, and for each of the `parameters` the accuracy to expect.

    Raises:
        TarsusError: The scene is invalid or has no position servo, no motion is safe from its start pose, or
            `out` cannot be written.
    """
    seconds, fastest = (
        _within(duration, "s", _DURATIONS, "duration"),
        _within(speed, "rad/s", _SPEEDS, "speed"),
    )
    if not (isinstance(seed, int) and seed >= 0):
        raise TarsusError("Give a whole number of 0 or more.", "seed")
    check_place(workers, None)
    page = None if out is None else _checked_page(out)
    given = load(scene, overrides)
    robot = only_robot(given)
    setup, path = given.robots[robot], f"robots.{robot}"
    if all(drive.commanded_in != "position" for drive in setup.joint_drives().values()):
        cure = 'Give the gains of the real ones, as in drives: {"*": {servo: {kp: 20, kd: 1}}}.'
        raise given.source.error(("robots", robot, "drives"), f"No joint has a position servo. {cure}")
    in_air = {**(overrides or {}), "ground": None, f"{path}.base": "fixed", f"{path}.controller": None}
    in_air |= {f"{path}.{key}": [0, 0, 0] for key in ("velocity", "angular_velocity")} | {
        f"{path}.pushes": []
    }
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        held = complete(load(scene, in_air))
        found = design_excitation(held, robot, seconds, fastest, seed)
        titles = [f"{robot}/joints/{name}/{end}" for end in ("target", "position") for name in found.joints]
        _write(
            log := Path(folder, "log.csv"), titles, found.time, np.hstack([found.targets, found.positions])
        )
        apart = in_air | {f"{path}.self_collision": False}
        parameters = forecast(draft_study(scene, log, (), None, apart, {"hold_out": 0}), workers, progress)
    joints = {name: _figures(found, at, setup.model.joint[name]) for at, name in enumerate(found.joints)}
    notes = []
    if not any(link.collisions for link in setup.model.links):
        notes.append("The model has no collision shapes, so nothing shows that its links stay apart.")
    if coarse := [name for name, own in parameters.items() if own["limited_by_step"]]:
        cure = 'Give the scene a shorter "step" for the fit.'
        notes.append(
            f"The time step, more than the log, limits the accuracy of {first_few(coarse, 6)}. {cure}"
        )
    files = {"file": None if out is None else os.fspath(out), "page": page and str(page)}
    result = files | {"duration": seconds, "joints": joints, "parameters": parameters, "notes": notes}
    if out is not None and page:
        _write(user_path(out), found.joints, found.time, found.targets)
        write_excitation_page(result, found, _played(held, robot, found), page)
    return result


def _checked_page(out: str | os.PathLike[str]) -> Path:
    """Return the path of the page, once it is clear that neither file replaces one of another kind."""
    refuse_other_kinds(out, "an excitation", starts_with(_HEADING.encode()))
    if (path := user_path(out)).suffix.lower() == ".html" or not path.name:
        raise TarsusError(
            "Give a file such as excitation.csv. The page is written beside it.", os.fspath(out)
        )
    check_page_path(page := path.with_suffix(".html"))
    return page


def _figures(found: Excitation, at: int, joint: Joint) -> dict[str, Any]:
    """Return what one joint does. A usage is None if there is no such limit."""
    targets, torque = found.targets[:, at], float(abs(found.torques[:, at]).max())
    speed = float(RATE * abs(np.diff(targets)).max())
    used = {
        "range": (float(np.ptp(targets)), joint.upper - joint.lower),
        "speed": (speed, joint.max_velocity),
        "torque": (torque, found.torque_limits[joint.name]),
    }
    return {
        "range": [float(targets.min()), float(targets.max())],
        "speed": speed,
        "torque": torque,
        "usage": {key: size / most if 0 < most < math.inf else None for key, (size, most) in used.items()},
        "limited_by": found.limited_by.get(joint.name),
    }


def _played(scene: Scene, robot: str, found: Excitation) -> Recording:
    """Record the motion for the page's animation."""

    def controller(time: float, _: Any) -> Commands:
        row = min(round(time * RATE), len(found.time) - 1)
        return Commands(position=dict(zip(found.joints, found.targets[row].tolist(), strict=True)))

    robots = scene.robots | {robot: scene.robots[robot].replace(self_collision=False)}
    scene = scene.replace(robots=robots, record=Record(rate=_ANIMATION_RATE))
    with warnings.catch_warnings(action="ignore"):  # about rates that the step does not divide
        rate = min(RATE, 1 / (scene.step or 1.0))
        return Simulator(scene, controller={robot: controller}, control_rate=rate).run(float(found.time[-1]))


def _within(value: float | str, unit: str, limits: tuple[float, float], name: str) -> float:
    try:
        number = to_si(value, unit)
    except ValueError as error:
        raise TarsusError(str(error), name) from None
    if not limits[0] <= number <= limits[1]:
        raise TarsusError(f"Give {limits[0]:g} to {limits[1]:g} {unit}, not {number:g}.", name)
    return number


def _write(path: Path, titles: Sequence[str], time: Array, values: Array) -> None:
    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        file.write(f"{_HEADING}\n")
        csv.writer(file, lineterminator="\n").writerow(["time", *map(as_text, titles)])
        np.savetxt(file, np.column_stack([time, values]), "%.6f", ",")
