"""Keyframes: the start of every joint."""

from dataclasses import dataclass, field, replace

import numpy as np

from tarsus.formats.mjcf.nodes import Node
from tarsus.formats.mjcf.settings import unit
from tarsus.model import Array, Joint, Pose, Robot
from tarsus.model.geometry import ORIGIN, as_vector

_WIDTHS = {"floating": (7, 6), "ball": (4, 3)}  # in qpos and in qvel


@dataclass
class Start:
    """`tree` holds the starts of its ball and floating joints."""

    tree: Robot
    positions: dict[str, float] = field(default_factory=dict)
    velocities: dict[str, float] = field(default_factory=dict)


def read_keyframes(root: Node) -> dict[str, Node]:
    keys = root.within("keyframe", "key")
    for key in keys:
        key.accept("qpos", "qvel")
    return {key.name or str(number): key for number, key in enumerate(keys)}


def start_at(key: Node, tree: Robot) -> Start:
    """What the keyframe leaves out is as the file draws it. A joint beyond its limit starts on it."""
    start, joints = Start(tree), dict(tree.joint)
    moving = [joint for joint in tree.joints if joint.type != "fixed" and not joint.tendon]
    widths = np.reshape([_WIDTHS.get(joint.type, (1, 1)) for joint in moving], (-1, 2))
    positions, velocities = _shared_out(key, "qpos", widths[:, 0]), _shared_out(key, "qvel", widths[:, 1])
    for joint, q, v in zip(moving, positions, velocities, strict=False):
        if not joint.has_one_axis:
            joints[joint.name] = _started(key, joint, q, v)
            continue
        if q and not joint.mimic:
            start.positions[joint.name] = min(max(q[0], joint.lower), joint.upper)
        if any(v) and not joint.mimic:
            start.velocities[joint.name] = v[0]
    start.tree = replace(tree, joints=tuple(joints.values()))
    return start


def _shared_out(key: Node, attribute: str, widths: Array) -> list[list[float]]:
    """Each joint's numbers; none if the keyframe has no such attribute."""
    numbers = key.all_numbers(attribute)
    if numbers and len(numbers) != widths.sum():
        counts = f"{len(numbers)} numbers of {attribute} do not fit the joints"
        raise key.error(f"The {counts}. Give {widths.sum():g}, or leave {attribute} out.")
    return [part.tolist() for part in np.split(np.array(numbers), np.cumsum(widths).astype(int))]


def _started(key: Node, joint: Joint, q: list[float], v: list[float]) -> Joint:
    """MuJoCo gives a free body's pose and velocity in the world, and every spin in the body's axes."""
    pose = Pose.from_quaternion(as_vector(q[:-4] or ORIGIN), unit(key, "qpos", q[-4:])) if q else Pose()
    joint_from_world = joint.parent_from_joint.inverse()
    if q and joint.type == "floating":
        pose = joint_from_world @ pose
    parts = [joint_from_world.rotate(v[:3])] if len(v) == 6 else []
    velocity = np.concatenate([*parts, pose.rotate(v[-3:])]).tolist() if v else []
    return replace(joint, start_pose=pose, start_velocity=tuple(velocity))
