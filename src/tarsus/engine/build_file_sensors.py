"""Turns the sensors that a robot's file declares into rows."""

import numpy as np

from tarsus.engine import channels
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.calls import address_of
from tarsus.engine.draft import Draft, Entry, pose_fields
from tarsus.engine.file_sensors import QUANTITIES, ZONES, read_file_sensor
from tarsus.engine.model_tables import FROM_FILE, Model
from tarsus.engine.state_tables import State
from tarsus.engine.work_tables import Work
from tarsus.model import Pose, Robot
from tarsus.model.file_sensors import FileSensor

_ANY_LINK = (-1, 2**62)
_SLIDING_UNITS = {"rad": "m", "rad/s": "m/s", "N m": "N"}


def add_file_sensors(draft: Draft, name: str, robot: Robot, skeleton: Skeleton) -> None:
    """Call this after the joints have got their channels."""
    for sensor in robot.sensors:
        quantity, unit, width = QUANTITIES[sensor.quantity]
        entry: Entry = {"kind": FROM_FILE, "quantity": quantity, "tree": len(draft.trees), "width": width}
        if sensor.joint is not None:
            body = draft.bodies[skeleton.joints[sensor.joint][0]]
            entry["source_column"] = body[f"{sensor.quantity.removeprefix('joint_')}_column"]
            unit = _SLIDING_UNITS[unit] if robot.joint[sensor.joint].type == "prismatic" else unit
        prefix = f"{name}/sensors/{sensor.name}"
        entry["column"] = draft.layout.add(prefix, (("value", unit, width),), channels.SENSORS)
        entry |= {"factor": sensor.factor, "cutoff": sensor.cutoff}
        draft.sensors.append(entry | _places(sensor, skeleton))


def link_file_sensors(model: Model, state: State, work: Work) -> None:
    """Compiles their reader if the scene has any, and tells them where it is."""
    if (model.sensors.kind == FROM_FILE).any():
        model.sensors.address = address_of(read_file_sensor, model, state, work, 0, np.zeros(0))


def _places(sensor: FileSensor, skeleton: Skeleton) -> Entry:
    def on_body(link: str | None, link_from_frame: Pose) -> Entry:
        if link is None:
            return {"body": -1} | pose_fields(link_from_frame)
        mount = skeleton.mounts[link]
        return {"body": mount.body} | pose_fields(mount.body_from_link @ link_from_frame)

    def rows(links: tuple[str, ...]) -> tuple[int, int]:
        found = [-1 if link == "world" else skeleton.mounts[link].link for link in links]
        return (min(found), max(found) + 1) if found else _ANY_LINK

    reference = on_body(sensor.other, sensor.other_from_reference)
    return (
        on_body(sensor.link, sensor.link_from_frame)
        | {f"reference_{key}": value for key, value in reference.items()}
        | {"links": rows(sensor.links), "other_links": rows(sensor.other_links)}
        | {"zone": ZONES[sensor.zone], "half_size": sensor.half_size}
    )
