"""Lays a bundled robot's drives, bus, battery and sensors under the keys that a scene gives its robot.

The result is ordinary scene keys. So overrides, batches and recordings need to know nothing about hardware.
"""

import glob
from collections.abc import Mapping
from typing import Any

from tarsus.errors import suggest
from tarsus.formats.scenes.mjcf_defaults import Keys, fill_defaults
from tarsus.formats.scenes.overrides import plain
from tarsus.model.base.section import KeyPath, Source, matching
from tarsus.model.resolve.catalogue.robots import (
    BundledRobot,
    DriveGroup,
    Figures,
    find_robot,
    matching_robot,
    named,
    robot_names,
)
from tarsus.model.robot.description import Joint, Robot

_MOUNTING = ("type", "link", "position", "rpy")
_MAIN_IMU = "imu"  # it goes on the root link of a model with legs that has none of its `links`
_MOST_NAMED = 4  # joints in an error message


def add_hardware(setup: Keys, file_sensors: Keys, path: KeyPath, source: Source) -> Keys:
    """Add the hardware that a robot's keys name, in place. Malformed keys are left for validation to report.

    Args:
        setup: the robot's keys, with its model read.
        file_sensors: the sensors of its MJCF file, including those that the scene removes.
        path: where those keys are in the scene.
        source: for the location of errors.

    Returns:
        The keys that the hardware supplies, or nothing if the robot names none.

    Raises:
        TarsusError: if the name is unknown, or the model lacks the robot's joints.
    """
    name, model = setup.get("hardware"), setup.get("model")
    if not (isinstance(name, str) and isinstance(model, Robot)):
        return {}
    if (bundled := find_robot(name)) is None:
        cure = _other_hardware(model) or suggest(name, robot_names())
        raise source.error((*path, "hardware"), f'There is no hardware "{name}". {cure}')
    if missing := bundled.missing_joints(model):
        raise source.error((*path, "hardware"), _does_not_fit(bundled, model, missing))
    setup["hardware"] = bundled.name
    drives, sensors = setup.get("drives", {}), setup.get("sensors", {})
    if not (isinstance(drives, dict) and isinstance(sensors, dict)):
        return {}
    has_policy = isinstance(setup.get("controller"), dict) and setup["controller"].get("type") == "policy"
    own_drives = _drives(bundled, model, drives, has_policy)
    own_sensors = _sensors(bundled, model, file_sensors | sensors, own_drives | drives)
    removed = file_sensors.keys() - sensors.keys()
    supplied = {
        "drives": own_drives,
        "bus": dict(bundled.bus),
        "battery": dict(bundled.battery.keys) if bundled.battery else {},
        "sensors": {sensor: keys for sensor, keys in own_sensors.items() if sensor not in removed},
    }
    supplied = {key: keys for key, keys in supplied.items() if keys}
    own_battery = plain(setup.get("battery"))
    fill_defaults(setup, plain(supplied))
    drop_other_voltage(setup.get("battery"), own_battery)
    return supplied


def drop_other_voltage(battery: Any, given: Any) -> None:
    """Remove the discharge curve from a battery's keys if `given` has a voltage instead, and the reverse."""
    if not (isinstance(battery, dict) and isinstance(given, Mapping)):
        return
    for new, old in (("voltage", ("discharge_curve", "cells")), ("discharge_curve", ("voltage",))):
        if given.get(new) is not None:
            for key in set(old) - given.keys():
                battery.pop(key, None)


def _other_hardware(model: Robot) -> str:
    other = matching_robot(model)
    return f'This model fits "{other.name}".' if other else ""


def _does_not_fit(bundled: BundledRobot, model: Robot, missing: list[str]) -> str:
    listed = ", ".join(missing[:_MOST_NAMED])
    listed += f" and {len(missing) - _MOST_NAMED} more" if len(missing) > _MOST_NAMED else ""
    cure = _other_hardware(model) or (
        f"Name its joints as `tarsus hardware {bundled.name}` does, or give each an actuator under `drives`."
    )
    return f"This model lacks joints of a {bundled.title}: {listed}. {cure}"


def _drives(bundled: BundledRobot, model: Robot, given: Keys, has_policy: bool) -> Keys:
    """Return an entry of `drives` for each joint.

    Later entries win, so these go before the scene's. Each gets a glob that the scene does not use, such as
    "*left_knee", so that the scene's entry for the same joint keeps its place in the order.
    """
    entries = {}
    for name, group in bundled.drive_groups(model).items():
        pattern = f"*{glob.escape(name)}"
        while pattern in given:
            pattern = f"*{pattern}"
        entries[pattern] = _drive(group, model.joint[name], has_policy)
    return entries


def _drive(group: DriveGroup, joint: Joint, has_policy: bool) -> Keys:
    drive: Keys = {"actuator": {"catalogue": group.actuator, "in_model": True}}
    if group.reduction:
        drive["linkage"] = {"type": "linear", "own": group.reduction}
    if joint.actuator is None and not has_policy:  # a policy needs the gains of its training, not a guess
        drive["servo"] = {}
    elif joint.actuator and joint.actuator.kp and not joint.actuator.kd:
        # A position actuator without `kv` relies on the joint's damping, which the gear's friction replaces.
        drive["servo"] = {"kd": joint.damping}
    return drive


def _sensors(bundled: BundledRobot, model: Robot, given: Keys, drives: Keys) -> Keys:
    """Return the hardware's sensors by name. An IMU that the robot already has gets only its errors."""
    found: Keys = {}
    for name, sensor in bundled.sensors.items():
        if sensor.keys["type"] == "encoder":
            found |= {name: dict(sensor.keys)} if _measures_a_joint(sensor, bundled, model, drives) else {}
        elif link := _imu_link(name, bundled, model):
            imus = _imus(name, sensor, link, model, found | given)
            found |= {imu: keys for imu, keys in imus.items() if imu not in found}
    return {
        name: keys
        for name, keys in found.items()
        if not isinstance(given.get(name), dict) or given[name].get("type", keys["type"]) == keys["type"]
    }


def _measures_a_joint(encoder: Figures, bundled: BundledRobot, model: Robot, drives: Keys) -> bool:
    """Return whether the encoder matches any of the hardware's joints that the scene leaves driven."""
    joints = matching(encoder.keys["joint"], bundled.drive_groups(model))
    last = {joint: drive for pattern, drive in drives.items() for joint in matching(str(pattern), joints)}
    return any(drive is not None for drive in last.values())


def _imu_link(name: str, bundled: BundledRobot, model: Robot) -> str | None:
    """Return the model's link that carries an IMU, or None if the model lacks that part of the robot."""
    links = [link for link in model.link if "imu" not in link.lower()]  # not a frame such as imu_in_pelvis
    found = [link for wanted in bundled.sensors[name].links for link in named(wanted, links)]
    if not found and name == _MAIN_IMU and not bundled.missing_joints(model, "legs"):
        return model.root.name
    return next(iter(found), None)


def _imus(name: str, imu: Figures, link: str, model: Robot, given: Keys) -> Keys:
    """Return the keys for each IMU that the robot has on the rigid body of `link`, or else for a new one."""
    errors = {key: value for key, value in imu.keys.items() if key not in _MOUNTING} | {"type": "imu"}
    mounted = {
        other: keys["link"]
        for other, keys in given.items()
        if isinstance(keys, dict) and isinstance(keys.get("link"), str) and keys.get("type", "imu") == "imu"
    }
    body = model.rigid_root(link)
    found = {other: errors for other, at in mounted.items() if other == name or model.rigid_root(at) == body}
    if name not in mounted and (name in given or not found):
        found[name] = dict(imu.keys) | {"link": link}
    return found
