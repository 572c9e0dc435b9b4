"""<compiler> and <option>, and the poses whose meaning depends on them."""

import math
import re

import numpy as np

from tarsus.formats.mjcf.nodes import Node
from tarsus.model import Array, Pose, Vector
from tarsus.model.geometry import ORIGIN, as_matrix, as_vector

ORIENTATIONS = ("quat", "axisangle", "euler", "xyaxes", "zaxis")

_SWITCHES = ("gravity", "contact", "constraint", "limit", "equality", "frictionloss", "filterparent")
_AXES = {"x": (1.0, 0.0, 0.0), "y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}


class Settings:
    def __init__(self, root: Node) -> None:
        compiler, option = _merged(root, root.take("compiler")), _merged(root, root.take("option"))
        self._read_compiler(compiler)
        flags = _merged(root, root.within("option", "flag"))
        self._off = {key for key in _SWITCHES if flags.choice(key, "enable", "disable") == "disable"}
        if "constraint" in self._off:
            self._off |= {"contact", "limit", "equality", "frictionloss"}
        self.step = option.number("timestep", 0.002)
        if self.step <= 0:
            raise option.error("The timestep is not positive. Give one in seconds, such as 0.002.")
        gravity = option.vector("gravity", (0.0, 0.0, -9.81))
        self.gravity = gravity if self.has("gravity") else ORIGIN
        self.sets_physics = option.has("timestep") or self.gravity != (0.0, 0.0, -9.81)

    def _read_compiler(self, compiler: Node) -> None:
        if compiler.choice("coordinate", "local", "global") == "global":
            raise compiler.error(
                "Global coordinates are not read. Save the model with MuJoCo 2.3.3 or older."
            )
        self.angle = math.radians(1) if compiler.choice("angle", "degree", "radian") == "degree" else 1.0
        self.euler_axes: str = compiler.attributes.get("eulerseq", "xyz")
        if not re.fullmatch("[xyzXYZ]{3}", self.euler_axes):
            raise compiler.error('"eulerseq" is three of the letters x, y, z, X, Y and Z, such as "xyz".')
        self.asset_folder: str = compiler.attributes.get("meshdir", compiler.attributes.get("assetdir", ""))
        self.strips_paths = compiler.flag("strippath")
        self.inertia_from_geoms = compiler.choice("inertiafromgeom", "auto", "true", "false")
        self.inertia_groups = compiler.some("inertiagrouprange", 0, 5)
        self.least_mass = compiler.amount("boundmass", 0.0)
        self.least_inertia = compiler.amount("boundinertia", 0.0)
        self.total_mass = compiler.number("settotalmass", -1.0)
        self.balances_inertia = compiler.flag("balanceinertia")
        compiler.accept("autolimits")  # turning it off only makes MuJoCo refuse more files

    def has(self, switch: str) -> bool:
        return switch not in self._off

    def pose(self, node: Node) -> Pose:
        return Pose(node.vector("pos", ORIGIN), self._rotation(node).rotation)

    def _rotation(self, node: Node) -> Pose:
        match [key for key in ORIENTATIONS if node.has(key)]:
            case []:
                return Pose()
            case ["quat"]:
                return Pose.from_quaternion(ORIGIN, unit(node, "quat", node.numbers("quat", 4)))
            case ["axisangle"]:
                *axis, angle = node.numbers("axisangle", 4)
                return Pose.from_axis_angle(as_vector(unit(node, "axisangle", axis)), angle * self.angle)
            case ["euler"]:
                return self._euler(node.vector("euler"))
            case ["xyaxes"]:
                x, y = np.reshape(node.numbers("xyaxes", 6), (2, 3))
                x = unit(node, "xyaxes", x)
                y = unit(node, "xyaxes", y - x * (x @ y))
                return Pose(ORIGIN, as_matrix(np.column_stack([x, y, np.cross(x, y)])))
            case ["zaxis"]:
                return _along(unit(node, "zaxis", node.vector("zaxis")))
            case several:
                raise node.error(f"The orientation is given as {' and as '.join(several)}. Keep one.")

    def _euler(self, angles: Vector) -> Pose:
        """Small letters are axes that turn with the frame, capitals are the parent's."""
        pose = Pose()
        for letter, angle in zip(self.euler_axes, angles, strict=True):
            turn = Pose.from_axis_angle(_AXES[letter.lower()], angle * self.angle)
            pose = pose @ turn if letter.islower() else turn @ pose
        return pose

    def span(self, node: Node) -> tuple[Pose, float | None]:
        """The pose of a geom or a site, and its half length if `fromto` gives it."""
        if not node.has("fromto"):
            return self.pose(node), None
        node.accept("pos", *ORIENTATIONS)
        start, end = np.reshape(node.numbers("fromto", 6), (2, 3))
        turn = _along(unit(node, "fromto", start - end))
        return Pose(as_vector((start + end) / 2), turn.rotation), float(np.linalg.norm(start - end) / 2)


def unit(node: Node, key: str, values: Array | list[float] | tuple[float, ...]) -> Array:
    length = np.linalg.norm(values)
    if length < 1e-14:
        raise node.error(f'"{key}" has no direction. Give numbers that are not zero, equal or parallel.')
    return np.array(values) / float(length)


def _along(z: Array) -> Pose:
    """The least turn that takes the z axis there."""
    sine = math.hypot(z[0], z[1])
    axis = (-z[1] / sine, z[0] / sine, 0.0) if sine > 1e-10 else _AXES["x"]
    return Pose.from_axis_angle(axis, math.atan2(sine, z[2]))


def _merged(root: Node, sections: list[Node]) -> Node:
    """The last of some sections, with the attributes of the earlier ones that it does not replace."""
    *earlier, last = sections or [Node(root.optional("none"), root)]
    for section in reversed(earlier):
        section.accept(*section.attributes)
        for key in section.attributes.keys() - last.attributes.keys():
            last.attributes[key], last.givers[key] = section.attributes[key], section
    return last
