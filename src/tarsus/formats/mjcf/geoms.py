"""A geom: its shape, mass, colour and surface."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from tarsus.formats.mjcf.assets import Assets
from tarsus.formats.mjcf.nodes import Node
from tarsus.formats.mjcf.settings import Settings
from tarsus.model import Array, Box, Capsule, Cylinder, Inertia, Mesh, Pose, Shape, Sphere, Vector
from tarsus.model.geometry import Geometry, as_matrix, as_vector
from tarsus.model.masses import primitive_inertia, scaled

_KINDS = ("sphere", "plane", "hfield", "capsule", "ellipsoid", "cylinder", "box", "mesh", "sdf")
# Which number of `size` is the half size along x, y and z.
_SIZES = {"sphere": (0, 0, 0), "capsule": (0, 0, 1), "cylinder": (0, 0, 1), "box": (0, 1, 2)}
_SIZES |= {"ellipsoid": (0, 1, 2)}
_GREY = (0.5, 0.5, 0.5, 1.0)
_LAST_GROUP_SHOWN = 2


class Surface(NamedTuple):
    mu: float
    priority: int = 0
    has_friction: bool = True

    def mu_against(self, other: "Surface") -> float:
        """The one of higher priority decides, and else the rougher."""
        deciding = [one for one in (self, other) if one.priority == max(self.priority, other.priority)]
        return max(one.mu for one in deciding) if any(one.has_friction for one in deciding) else 0.0


class Geom:
    def __init__(self, node: Node, link: str, link_from_parent: Pose, settings: Settings, assets: Assets):
        self.node, self.link, self.kind = node, link, node.choice("type", *_KINDS)
        if self.kind == "sdf":
            node.note("These distance fields became the hulls of their meshes")
            self.kind = "mesh"
        if self.kind in ("plane", "hfield") and link != "world":
            raise node.error(
                f"A {self.kind} belongs to the world. Move it out of the bodies that have joints."
            )
        pose, half_length = settings.span(node)
        self.pose = link_from_parent @ pose
        self._mesh = (
            node.named("mesh", assets.meshes, "mesh") if self.kind == "mesh" or node.has("mesh") else None
        )
        self.size = self._read_size(half_length)
        self.group = int(node.number("group", 0))
        self.color = _color(node, assets)
        self.surface = _surface(node)
        self.mask = (int(node.number("contype", 1)) % 2**32, int(node.number("conaffinity", 1)) % 2**32)
        self.touches = any(self.mask) and settings.has("contact")
        node.accept("mass", "density", "shellinertia")

    def _read_size(self, half_length: float | None) -> Vector:
        given = self.node.some("size", 0.0, 0.0, 0.0)
        if self.kind not in _SIZES:
            return as_vector(given)
        if self._mesh:
            return self._fit(self._mesh.inertia)
        size = [given[place] for place in _SIZES[self.kind]] if half_length is None else [given[0]] * 2
        size += [] if half_length is None else [half_length]
        if min(size) <= 0:
            count = max(_SIZES[self.kind]) + 1 if half_length is None else 1
            raise self.node.error(f'This {self.kind} has no extent. Give {count} above zero in "size".')
        return as_vector(size)

    def _fit(self, mesh: Inertia) -> Vector:
        """To the box that has a mesh's inertia."""
        moments, axes = np.linalg.eigh(np.array(mesh.tensor) / mesh.mass)
        moments, axes = moments[::-1], axes[:, ::-1]
        self.pose @= Pose(mesh.center, as_matrix(axes * np.sign(np.linalg.det(axes))))
        box = np.sqrt(1.5 * np.maximum(moments.sum() - 2 * moments, 0.0)) * self.node.amount("fitscale", 1.0)
        radius = box[:2].mean()
        fits = {"sphere": [box.mean()] * 3, "cylinder": [radius, radius, box[2]]}
        return as_vector(
            (fits | {"capsule": [radius, radius, max(box[2] - radius / 2, 0.0)]}).get(self.kind, box)
        )

    @property
    def is_shown(self) -> bool:
        return self.group <= _LAST_GROUP_SHOWN and self.color[3] > 0

    def meets(self, other: "Geom") -> bool:
        return bool(self.mask[0] & other.mask[1] or self.mask[1] & other.mask[0])

    def inertia(self) -> Inertia:
        """In the link's frame."""
        node = self.node
        amount = node.amount("mass") if node.has("mass") else node.amount("density", 1000.0)
        if amount == 0 or self.kind in ("plane", "hfield"):
            return Inertia()
        if self._mesh and self.kind == "mesh":
            own = self._mesh.inertia
        else:
            own = primitive_inertia(self.kind, self.size, node.flag("shellinertia"))
        return scaled(own, amount / (own.mass or 1.0) if node.has("mass") else amount).moved(self.pose)

    def shape(self, touches: bool) -> Shape | None:
        """None for a plane, a height field, or a mesh that is only drawn and is missing."""
        if self._mesh and self.kind == "mesh":
            own = self._mesh.shape(touches)
        else:
            own = Shape(_primitive(self.kind, self.size)) if self.kind in _SIZES else None
        if self.kind == "ellipsoid" and touches:
            self.node.note("These ellipsoids touch as hulls of 162 points; their inertias are exact")
        if own is None:
            return None
        return replace(own, link_from_shape=self.pose @ own.link_from_shape, color=self.color, mask=self.mask)


def _primitive(kind: str, size: Vector) -> Geometry:
    x, y, z = size
    if kind == "ellipsoid":
        return Mesh("#ellipsoid", size, _ball_points() * size)
    forms: dict[str, Geometry] = {"sphere": Sphere(x), "box": Box((2 * x, 2 * y, 2 * z))}
    return forms.get(kind) or (Capsule if kind == "capsule" else Cylinder)(x, 2 * z)


@cache
def _ball_points() -> Array:
    from trimesh.creation import icosphere

    return np.array(icosphere(subdivisions=2).vertices)


def _color(node: Node, assets: Assets) -> tuple[float, float, float, float]:
    color = node.some("rgba", *_GREY)
    if node.has("material"):
        of_material = node.named("material", assets.colors, "material")
        color = of_material if color == _GREY else color
    red, green, blue, alpha = np.clip(color, 0.0, 1.0).tolist()
    return (red, green, blue, alpha)


def _surface(node: Node) -> Surface:
    mu = node.some("friction", 1.0, 0.0, 0.0)[0]
    if mu < 0:
        raise node.error("The friction is negative. Give zero or more.")
    return Surface(mu, int(node.number("priority", 0)), node.choice("condim", "3", "1", "4", "6") != "1")
