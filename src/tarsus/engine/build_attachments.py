"""Turns what is attached to links into rows: pushes, frames and sensors."""

import math
from collections.abc import Mapping

from tarsus.engine import channels
from tarsus.engine import model_tables as constant
from tarsus.engine.build_file_sensors import add_file_sensors
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.draft import Draft, pose_fields
from tarsus.model import Encoder, ForceTorque, Inertia, Pose, RobotSetup, Scene, matching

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


def add_gravity_compensation(draft: Draft, scene: Scene, name: str, skeleton: Skeleton) -> None:
    """It is a constant push against gravity at each compensated link's centre of mass."""
    for link in scene.robots[name].model.links:
        if link.gravity_compensation:
            mount, inertia = skeleton.mounts[link.name], skeleton.inertias[link.name]
            force = [-link.gravity_compensation * inertia.mass * part for part in scene.gravity]
            draft.pushes.append(
                {"body": mount.body, "link": mount.link, "force": force, "stop": math.inf}
                | {"position": mount.body_from_link.apply(inertia.center)}
            )


def _add_frames(draft: Draft, name: str, setup: RobotSetup, skeleton: Skeleton) -> None:
    """A frame is a link without mass. The frames follow the robot's links, in the order of their bodies."""
    for frame in sorted(setup.model.frames, key=lambda frame: skeleton.mounts[frame.link].body):
        mount, prefix = skeleton.mounts[frame.link], f"{name}/frames/{frame.name}"
        group = channels.LINKS if draft.layout.records(prefix, channels.LINK) else channels.UNRECORDED_LINKS
        place = {"body": mount.body, "column": draft.layout.add(prefix, channels.LINK, group), "group": group}
        first, _ = draft.bodies[mount.body].get("frames", (len(draft.links), 0))
        draft.links.append(place | pose_fields(mount.body_from_link @ frame.link_from_frame))
        draft.bodies[mount.body]["frames"] = (first, len(draft.links))
    skeleton.links = (skeleton.links[0], len(draft.links))


def add_sensors(draft: Draft, name: str, setup: RobotSetup, skeleton: Skeleton) -> None:
    """The frames, and the sensors' true values. `instruments` makes the measured ones of them."""
    _add_frames(draft, name, setup, skeleton)
    add_file_sensors(draft, name, setup.model, skeleton)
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
