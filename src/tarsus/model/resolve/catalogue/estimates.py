"""Finds the catalogue's and the bundled robots' estimates that a scene uses, and has not replaced."""

import math
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from tarsus.model.base.section import Section
from tarsus.model.drives.battery import Battery
from tarsus.model.drives.drive import Drive
from tarsus.model.parts.sensors import Encoder, Imu
from tarsus.model.resolve.catalogue import ACTUATORS, GEARS, MOTORS, Entry
from tarsus.model.resolve.catalogue.robots import Figures, find_robot
from tarsus.model.scene import RobotSetup

# An actuator's figures, and the keys of its drive that take precedence over them.
_OVERRULED_BY = {
    "resistance": "motor.resistance",
    "rotor_inertia": "motor.inertia",
    "ratio": "gear.ratio",
    "coulomb_friction": "gear.friction.coulomb",
    "viscous_friction": "gear.friction.viscous",
}


def catalogue_parts(drives: Mapping[str, Drive]) -> list[dict[str, Any]]:
    """Return each catalogue entry that resolved drives use, with its source and its remaining estimates."""
    parts: dict[tuple[str, ...], dict[str, Any]] = {}
    for joint, drive in drives.items():
        for kind, entry, part in _entries(drive):
            estimated = _kept(entry.estimated, part, entry.part)
            if kind == "actuator":
                estimated = [key for key in estimated if not _is_overruled(drive, key)]
            about = {"kind": kind, "name": entry.name, "title": entry.title, "source": entry.source}
            listed = about | {"estimated": estimated, "joints": []}
            parts.setdefault((kind, entry.name, *estimated), listed)["joints"].append(joint)
    return list(parts.values())


def hardware_in_use(setup: RobotSetup) -> dict[str, Any] | None:
    """Describe a robot's `hardware`, or return None if it has none.

    Returns:
        Its "name", "title" and "notes"; the "logs" on which its error was measured, if any; the
        "other_joints" for which it has no drive; and under "estimated" the keys of the battery and of each
        sensor that still have the hardware's estimate. The drives' estimates are those of `catalogue_parts`.
    """
    if (bundled := find_robot(setup.hardware or "")) is None:
        return None
    estimated = {}
    if bundled.battery:
        estimated["battery"] = _kept(bundled.battery.estimated, setup.battery, section_of(bundled.battery))
    for name, sensor in setup.sensors.items():
        # An IMU of the robot's file or the scene has the hardware's errors under a name of its own.
        figures = bundled.sensors.get(name) or (
            bundled.sensors.get("imu") if isinstance(sensor, Imu) else None
        )
        if figures:
            estimated[name] = _kept(figures.estimated, sensor, section_of(figures))
    return {
        "name": bundled.name,
        "title": bundled.title,
        "notes": list(bundled.notes),
        "logs": deepcopy(bundled.logs),
        "other_joints": bundled.other_joints(setup.model),
        "estimated": {part: keys for part, keys in estimated.items() if keys},
    }


def section_of(figures: Figures) -> Section:
    """Return a bundled battery or sensor as a scene would hold it, in SI units."""
    match figures.keys.get("type"):
        case "imu":
            return Imu.model_validate({**figures.keys, "link": figures.links[0]})
        case "encoder":
            return Encoder.model_validate(figures.keys)
    return Battery.model_validate(figures.keys)


def value_at(part: Any, key: str) -> Any:
    """Return the value at a dotted key of a section, or None."""
    for name in key.split("."):
        part = getattr(part, name, None)
    return part


def _entries(drive: Drive) -> Iterator[tuple[str, Entry[Any], Section]]:
    if drive.actuator and (actuator := ACTUATORS.find(drive.actuator.catalogue or "")):
        yield "actuator", actuator, drive.actuator
    if drive.motor and (motor := MOTORS.find(drive.motor.catalogue or "")):
        yield "motor", motor, drive.motor
    if drive.gear and (gear := GEARS.find(drive.gear.catalogue or "")):
        yield "gear", gear, drive.gear


def _is_overruled(drive: Drive, key: str) -> bool:
    """Return whether the drive's motor or gear simulates another value than its actuator's."""
    if key.startswith("winding.") and key != "winding.max_temperature" and drive.motor:
        winding = drive.motor.winding
        if winding is None or (winding.thermal_resistance and winding.time_constant):
            return True  # there is no thermal model, or one with a single mass
    if key == "efficiency" and (efficiency := value_at(drive.actuator, key)):
        return not math.isclose(value_at(drive, "gear.friction.load") or 0.0, 1 / efficiency - 1)
    path = f"motor.{key}" if key.startswith("winding.") else _OVERRULED_BY.get(key)
    simulated = value_at(drive, path) if path else None
    return simulated is not None and simulated != value_at(drive.actuator, key)


def _kept(keys: Iterable[str], used: Section | None, listed: Section) -> list[str]:
    return [key for key in keys if _keeps(value_at(used, key), value_at(listed, key))]


def _keeps(used: Any, listed: Any) -> bool:
    """Return whether a figure, or any of a section's, is still the listed one."""
    if isinstance(listed, Section):
        return any(getattr(used, key, None) == getattr(listed, key) for key in listed.model_fields_set)
    return bool(used == listed)
