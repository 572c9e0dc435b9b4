"""Turns the shapes of robots and the parts of terrain into rows for the search."""

import numpy as np

from tarsus.engine.build_friction import material_index
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.draft import Draft, Entry, pose_fields
from tarsus.engine.geometry import GeometryBuilder
from tarsus.engine.model_tables import FEM_PAD, PAD
from tarsus.engine.world.forms import body_shapes, sinking, terrain_form
from tarsus.engine.world.tables import (
    MESH,
    SOLE,
    SOLID,
)
from tarsus.model import Scene, Shape

_BULGE = 0.005  # of its size, by which a cylinder reaches past the prism of its corners


def robot_colliders(
    draft: Draft, builder: GeometryBuilder, scene: Scene, name: str, skeleton: Skeleton, tree: int
) -> list[Entry]:
    setup, colliders = scene.robots[name], []
    materials = setup.link_materials()
    for link, shape in body_shapes(setup):
        mount = skeleton.mounts[link]
        in_body = Shape(shape.geometry, mount.body_from_link @ shape.link_from_shape)
        colliders.append(
            {"kind": SOLID, "form": builder.add_solid(in_body), "mask": shape.mask}
            | {"body": mount.body, "link": mount.link, "moves": mount.body != skeleton.anchor}
            | {"material": material_index(draft, shape.material or materials[link])}
            | {"grain": mount.body_from_link.rotate((1.0, 0.0, 0.0))}
            | _measures(in_body)
        )
    links = {mount.link: link for link, mount in skeleton.mounts.items()}
    for index in range(*draft.trees[tree]["shapes"]):
        pad = draft.shapes[index]
        if pad["kind"] in (PAD, FEM_PAD):
            depth = sinking(setup, setup.model.rigid_root(links[pad["link"]]))
            colliders.append(
                {"kind": SOLE, "form": index, "mask": (1, 1), "moves": True}
                | {key: pad[key] for key in ("body", "link", "center", "reach")}
                | {"swing": pad["reach"], "thickness": depth}
            )
    return [entry | {"tree": tree, "place": place, "own_pairs": -1} for place, entry in enumerate(colliders)]


def _measures(shape: Shape) -> Entry:
    points, radius = Shape(shape.geometry).corners()
    low, high = points.min(axis=0), points.max(axis=0)
    middle = (low + high) / 2
    swing, thickness = np.linalg.norm(points - middle, axis=1).max(), (high - low).min() + 2 * radius
    center = shape.link_from_shape.apply(middle)
    return {"center": center, "swing": swing, "reach": swing + radius, "thickness": thickness}


def terrain_collider(draft: Draft, builder: GeometryBuilder, scene: Scene, name: str) -> tuple[Entry, Entry]:
    """And its bounds. These have the part's own frame, in which its grain and its friction's field lie."""
    part, form = scene.terrain[name], terrain_form(scene, name)
    pose = part.world_from_part
    entry: Entry
    if isinstance(form, Shape):
        own = Shape(form.geometry, pose.inverse() @ form.link_from_shape)
        entry, (points, radius) = {"kind": SOLID, "form": builder.add_solid(own)}, form.corners()
    else:
        entry = {"kind": MESH, "form": builder.add_surface(form.vertices, form.faces)}
        points, radius = form.vertices, 0.0
    low, high = points.min(axis=0), points.max(axis=0)
    bulge = radius + (_BULGE * np.linalg.norm(high - low) if isinstance(form, Shape) else 0.0)
    entry |= {"moves": False, "tree": -1, "body": -1, "link": -1, "mask": (1, 1)}
    entry |= {"material": material_index(draft, part.material), "grain": (1.0, 0.0, 0.0), "reach": np.inf}
    return entry, pose_fields(pose) | {"low": low - bulge, "high": high + bulge}
