"""The forms in which robots and terrain collide, where these differ from their descriptions."""

from dataclasses import replace

import numpy as np

from tarsus.model import Box, Mesh, Pad, Pose, RobotSetup, Scene, Shape
from tarsus.model.geometry import as_vector
from tarsus.model.terrain import HeightField, Rough, Triangles

_OVERLOAD = 4.0  # weights of the robot, which its pads carry before the foot itself comes down
_LEVEL = 1e-9  # m, or the sine of a tilt


def body_shapes(setup: RobotSetup) -> list[tuple[str, Shape]]:
    """Each link's collision shapes. Those of a foot with pads are lifted clear of its sole, and meet what
    the pads cannot: a riser, an edge between two pads, or a body that moves."""
    robot = setup.model
    shapes = [(link.name, shape) for link in robot.links for shape in link.collisions]
    shapes = [(link, shape) for link, shape in shapes if len(shape.corners()[0])]
    feet = dict.fromkeys(robot.rigid_root(pad.link) for _, pad in setup.link_pads())
    bare = [(link, shape) for link, shape in shapes if robot.rigid_root(link) not in feet]
    return bare + [lifted for foot in feet for lifted in _foot_shapes(setup, foot, shapes)]


def _pads_of(setup: RobotSetup, foot: str) -> list[Pad]:
    return [pad for _, pad in setup.link_pads() if setup.model.rigid_root(pad.link) == foot]


def sinking(setup: RobotSetup, foot: str) -> float:
    """How far the pads of a rigid body may be pressed in."""
    pads = _pads_of(setup, foot)
    if stiffness := sum(pad.stiffness[2] for pad in pads if pad.stiffness):
        return _OVERLOAD * setup.model.mass * 9.81 / stiffness
    layered = [sum(layer.thickness or 0.0 for layer in pad.layers) for pad in pads]
    return max(layered) / 2 or 0.05 * float(np.ptp(pads[0].own_node_positions(), axis=0).max())


def _foot_shapes(setup: RobotSetup, foot: str, shapes: list[tuple[str, Shape]]) -> list[tuple[str, Shape]]:
    robot, pads = setup.model, _pads_of(setup, foot)
    poses = robot.link_poses({})
    up = np.mean([(poses[pad.link] @ pad.link_from_part).rotate((0.0, 0.0, 1.0)) for pad in pads], axis=0)
    nodes = np.concatenate([poses[pad.link].apply(pad.node_positions()) for pad in pads])
    own = [(link, shape) for link, shape in shapes if robot.rigid_root(link) == foot]
    own = own or [(foot, Shape(Mesh("", hull=poses[foot].inverse().apply(nodes))))]
    if np.linalg.norm(up) < 0.9:  # pads all round have no side to be lifted from
        return []
    up /= np.linalg.norm(up)
    floor, lifted = (nodes @ up).min() + sinking(setup, foot), []
    for link, shape in own:
        points, radius = shape.corners()
        lacking = max(floor - ((poses[link].apply(points) @ up).min() - radius), 0.0)
        shift = Pose(as_vector(poses[link].inverse().rotate(lacking * up)))
        lifted.append((link, replace(shape, link_from_shape=shift @ shape.link_from_shape)))
    return lifted


def terrain_form(scene: Scene, name: str) -> Shape | Triangles:
    """A part that stands on the ground has no underside there, which would press things into the ground."""
    part, floor = scene.terrain[name], 0.0
    form = part.form()
    if isinstance(form, Shape):
        return _rooted(form, form.geometry) if scene.ground and isinstance(form.geometry, Box) else form
    up = np.array([0.0, 0.0, 1.0])
    if isinstance(part, HeightField | Rough):  # whose long bottom faces would also slow the search
        up = part.world_from_part.rotate(up)
        floor = (form.vertices @ up).min()
    elif scene.ground is None:
        return form
    buried = np.flatnonzero((form.vertices @ up <= floor + _LEVEL)[form.faces].all(axis=1))
    first, second, third = form.vertices[form.faces[buried].T]
    faces = np.delete(form.faces, buried[np.cross(second - first, third - first) @ up < 0], axis=0)
    return Triangles(form.vertices, faces) if len(faces) else form


def _rooted(shape: Shape, box: Box) -> Shape:
    """An upright box that reaches the ground goes on below it."""
    pose, up = shape.link_from_shape, np.abs(shape.link_from_shape.rotation[2])
    if np.sort(up)[1] > _LEVEL or pose.position[2] - up @ box.size / 2 > _LEVEL:
        return shape
    depth = max(box.size)
    return Shape(Box(as_vector(box.size + depth * up)), Pose((0.0, 0.0, -depth / 2)) @ pose)
