"""Builds an MJCF model of a robot that has none: its bodies, joints and collision shapes, on the ground."""

import math
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from tarsus.errors import TarsusError
from tarsus.formats.robots.mjcf.writing.attributes import numbers, section
from tarsus.model.base.geometry import Box, Capsule, Cylinder, Mesh, Pose, Shape, Sphere
from tarsus.model.robot.description import Joint
from tarsus.model.scene import Scene


def new_model(scene: Scene, robot: str) -> Element:
    """Return the model without inertias and actuators. Its shapes collide with the ground alone.

    Raises:
        TarsusError: If the robot has a joint with several axes.
    """
    setup = scene.robots[robot]
    model, materials = setup.model, setup.link_materials()
    root = Element("mujoco", model=model.name)
    SubElement(root, "compiler", angle="radian")
    SubElement(root, "option", gravity=numbers(scene.gravity))
    assets, world = SubElement(root, "asset"), SubElement(root, "worldbody")
    if scene.ground:  # MuJoCo takes the larger friction of two shapes
        SubElement(world, "geom", type="plane", size="0 0 1", friction="0", contype="0")
    x, y, *height = setup.position or (0.0, 0.0)
    world_from_root = Pose.from_rpy((x, y, height[0] if height else _standing(scene, robot)), setup.rpy)
    name = {} if model.root.name == "world" else {"name": model.root.name}  # MuJoCo's own body has that name
    bodies = {model.root.name: SubElement(world, "body", name | _pose(world_from_root))}
    if setup.floats:
        SubElement(bodies[model.root.name], "freejoint")
    for joint in model.joints:
        keys = {"name": joint.child} | _pose(joint.parent_from_joint)
        bodies[joint.child] = body = SubElement(bodies[joint.parent], "body", keys)
        if joint.type != "fixed":
            SubElement(body, "joint", _joint_keys(joint, model.path))
        if joint.mimic:
            law = numbers(joint.mimic.offset, joint.mimic.multiplier, 0, 0, 0)
            keys = {"joint1": joint.name, "joint2": joint.mimic.leader, "polycoef": law}
            SubElement(section(root, "equality"), "joint", keys)
    for link in model.links:
        mu = scene.friction_between(materials[link.name], scene.ground.material).mu if scene.ground else None
        friction = {"friction": numbers(mu)} if isinstance(mu, float) else {}
        for shape in link.collisions:
            SubElement(bodies[link.name], "geom", _geom_keys(shape, assets) | friction, conaffinity="0")
    return root


def _standing(scene: Scene, robot: str) -> float:
    """Return a height [m] at which no link reaches the ground while the joints are at zero."""
    setup = scene.robots[robot]
    if not scene.ground:
        return 0.0
    poses = setup.model.poses_at({})
    reaches = [
        math.hypot(*(poses[link.name] @ shape.link_from_shape).position) + _radius(shape)
        for link in setup.model.links
        for shape in link.collisions
    ]
    return max(reaches, default=0.0)


def _radius(shape: Shape) -> float:
    match shape.geometry:
        case Box(size):
            return math.hypot(*size) / 2
        case Sphere(radius):
            return radius
        case Cylinder(radius, length) | Capsule(radius, length):
            return radius + length / 2
        case Mesh(hull=hull):
            return 0.0 if hull is None else float(np.linalg.norm(hull, axis=1).max())


def _pose(pose: Pose) -> dict[str, str]:
    keys = {"pos": numbers(pose.position), "quat": numbers(pose.quaternion)}
    return {key: text for key, text in keys.items() if text not in ("0 0 0", "1 0 0 0")}


def _joint_keys(joint: Joint, file: str) -> dict[str, str]:
    if not joint.has_one_axis:
        cure = "Replace it by joints with one axis each, or describe the robot in an MJCF file."
        raise TarsusError(f'The export cannot write the {joint.type} joint "{joint.name}". {cure}', file)
    keys = {"name": joint.name, "axis": numbers(joint.axis)}
    keys |= {"type": "slide"} if joint.type == "prismatic" else {}
    if math.isfinite(joint.upper - joint.lower):
        keys["range"] = numbers(joint.lower, max(joint.upper, joint.lower + 1e-5))  # it may not be empty
    values = {"damping": joint.damping, "frictionloss": joint.friction, "armature": joint.armature}
    values |= {"stiffness": joint.stiffness, "springref": joint.rest}
    return keys | {key: numbers(value) for key, value in values.items() if value}


def _geom_keys(shape: Shape, assets: Element) -> dict[str, str]:
    """Return a geom's attributes. A mesh becomes the vertices of its convex hull, so it needs no file."""
    match shape.geometry:
        case Box(size):
            keys = {"type": "box", "size": numbers(np.divide(size, 2))}
        case Sphere(radius):
            keys = {"size": numbers(radius)}
        case Cylinder(radius, length) | Capsule(radius, length):
            keys = {"type": type(shape.geometry).__name__.lower(), "size": numbers(radius, length / 2)}
        case Mesh(hull=hull):
            assert hull is not None
            keys = {"type": "mesh", "mesh": f"hull{len(assets)}"}
            SubElement(assets, "mesh", name=keys["mesh"], vertex=numbers(hull))
    return keys | _pose(shape.link_from_shape)
