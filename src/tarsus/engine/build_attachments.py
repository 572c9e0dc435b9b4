"""Turns what is attached to links into rows: pushes and sensors."""

import math
from collections.abc import Mapping

from tarsus.engine import channels
from tarsus.engine import model_tables as constant
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.draft import Draft, pose_fields
from tarsus.model import Encoder, ForceTorque, Inertia, Pose, RobotSetup, matching

SPARE_PUSHES = 32  # rows after those of all trees, for pushes that come while the scene runs


def add_pushes(draft: Draft, setup: RobotSetup, skeleton: Skeleton, inertias: Mapping[str, Inertia]) -> None:
    for push in setup.pushes:
        for link in matching(push.link, skeleton.mounts):
            mount = skeleton.mounts[link]
            point = mount.body_from_link.apply(push.position or inertias[link].center)
            draft.pushes.append(
                {"body": mount.body, "link": mount.link, "position": point}
                | {"force": push.force, "torque": push.torque}
                | {"start": push.start, "stop": push.start + (push.duration or math.inf)}
            )


def add_sensors(draft: Draft, name: str, setup: RobotSetup, skeleton: Skeleton) -> None:
    """Their true values. `instruments` makes the measured ones of them."""
    for sensor_name, sensor in setup.sampled_sensors.items():
        if isinstance(sensor, Encoder):
            continue
        kind, fields, link = constant.IMU, channels.IMU, sensor.link or ""
        if isinstance(sensor, ForceTorque):
            kind, fields = constant.FORCE_TORQUE, channels.FORCE_TORQUE
            link = setup.model.joint[sensor.joint].child if sensor.joint else link
        if not sensor.is_ideal:
            fields = tuple((f"true_{part}", unit, width) for part, unit, width in fields)
        mount = skeleton.mounts[link]
        column = draft.layout.add(f"{name}/sensors/{sensor_name}", fields, channels.SENSORS)
        beyond = (mount.link, mount.link + len(setup.model.links_beyond(link)))
        body_from_sensor = mount.body_from_link @ sensor.link_from_part
        entry = {"kind": kind, "body": mount.body, "links": beyond, "column": column}
        draft.sensors.append(entry | pose_fields(body_from_sensor))
        if isinstance(sensor, ForceTorque) and sensor.extra_mass:
            # An IMU at that mass, in the next columns, tells what force it takes.
            entry |= {"kind": constant.IMU, "column": draft.layout.reserve(sum(f[2] for f in channels.IMU))}
            draft.sensors.append(entry | pose_fields(body_from_sensor @ Pose(sensor.extra_mass_position)))
