"""The geoms of the world, as a scene's ground and terrain."""

from typing import Any

from tarsus.formats.mjcf.assets import Assets, solid_hull
from tarsus.formats.mjcf.contacts import material_name
from tarsus.formats.mjcf.geoms import Geom, Surface
from tarsus.formats.mjcf.nodes import unused_name
from tarsus.model import Box, Capsule, Cylinder, Mesh, Pose, Shape, Sphere
from tarsus.model.terrain import HeightFile, MeshFile
from tarsus.model.terrain_meshes import Triangles

FLOOR = "floor"

_ENDLESS = 100.0  # m: half the side of the slab for a plane that is drawn without an end
_SLAB = 0.05  # its thickness, over its shorter side


def scenery_keys(obstacles: list[Geom], assets: Assets) -> tuple[dict[str, Any], dict[str, Surface]]:
    """Also returns the materials that they name."""
    ground = next(filter(is_ground, obstacles), None)
    materials = {FLOOR: ground.surface} if ground else {}
    terrain: dict[str, Any] = {}
    for geom in obstacles:
        if geom is not ground:
            pose, keys = _part(geom, assets)
            material = material_name(geom.surface)
            materials[material] = geom.surface
            keys |= {
                "position": pose.position,
                "rpy": pose.rpy,
                "color": geom.color[:3],
                "material": material,
            }
            terrain[unused_name(geom.node.name.replace("/", "_") or geom.kind, terrain)] = keys
    return {"ground": {"material": FLOOR} if ground else None, "terrain": terrain}, materials


def is_ground(geom: Geom) -> bool:
    return geom.kind == "plane" and geom.pose.position[2] == 0 and geom.pose.rotation[2][2] > 1 - 1e-14


def _part(geom: Geom, assets: Assets) -> tuple[Pose, dict[str, Any]]:
    if geom.kind == "plane":
        geom.node.note(
            "These planes are not the ground z = 0, so they became slabs as large as they are drawn"
        )
        x, y = (2 * (half or _ENDLESS) for half in geom.size[:2])
        depth = _SLAB * min(x, y)
        return geom.pose @ Pose((0.0, 0.0, -depth / 2)), {"type": "box", "size": (x, y, depth)}
    if geom.kind == "hfield":
        field = geom.node.named("hfield", assets.fields, "height field")
        x, y, height, _ = field.numbers("size", 4)
        file = HeightFile(field.place, height * assets.heights(field))
        return geom.pose, {"type": "height_field", "file": file, "size": (2 * x, 2 * y)}
    shape = geom.shape(touches=True)
    assert shape is not None
    return shape.link_from_shape, _solid(shape, geom)


def _solid(shape: Shape, geom: Geom) -> dict[str, Any]:
    match shape.geometry:
        case Box(size):
            return {"type": "box", "size": size}
        case Sphere(radius):
            return {"type": "sphere", "radius": radius}
        case Cylinder(radius, length) | Capsule(radius, length):
            return {"type": geom.kind, "radius": radius, "length": length}
        case Mesh(path, _, hull):  # MuJoCo, too, touches a mesh's hull
            assert hull is not None
            return {"type": "mesh", "file": MeshFile(path, Triangles(hull, solid_hull(hull, geom.node)))}
