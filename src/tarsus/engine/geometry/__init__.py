"""Where solids and triangle surfaces touch, how far a point is from them, and where a ray meets them.

A solid is convex and may move. A surface is a fixed, one-sided mesh of any form. Nothing here knows of
bodies, time or forces.
"""

from tarsus.engine.geometry.build import GeometryBuilder
from tarsus.engine.geometry.convex import solid_bounds
from tarsus.engine.geometry.nearest import (
    gather_triangles,
    nearest_on_gathered,
    nearest_on_solid,
    nearest_on_surface,
)
from tarsus.engine.geometry.rays import cast_at_solid, cast_at_surface
from tarsus.engine.geometry.solids import touch_solids
from tarsus.engine.geometry.surfaces import touch_surface
from tarsus.engine.geometry.tables import (
    MAX_SOLID_TOUCHES,
    MAX_SURFACE_TOUCHES,
    Geometry,
    Placement,
    Scratch,
    Touch,
    scratch,
)

__all__ = [
    "MAX_SOLID_TOUCHES",
    "MAX_SURFACE_TOUCHES",
    "Geometry",
    "GeometryBuilder",
    "Placement",
    "Scratch",
    "Touch",
    "cast_at_solid",
    "cast_at_surface",
    "gather_triangles",
    "nearest_on_gathered",
    "nearest_on_solid",
    "nearest_on_surface",
    "scratch",
    "solid_bounds",
    "touch_solids",
    "touch_surface",
]
