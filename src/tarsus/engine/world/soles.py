"""Gives each node of a pad the plane that stands for the nearest ground or terrain, so a sole can lie across
an edge. A pad's own surface, before those of its nodes, has its clearance and the material that it is on."""

import math

from tarsus.engine.geometry import gather_triangles, nearest_on_gathered, nearest_on_solid
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import FEM_PAD, Model, Shape
from tarsus.engine.state_tables import State
from tarsus.engine.vectors import IDENTITY, UP, Vec3, add, add_scaled, dot, rotate, sub
from tarsus.engine.work_tables import Work
from tarsus.engine.world.tables import MESH, SOLE, World

_NOTHING = 100.0  # reaches below a pad lies its plane, where there is no ground
_FLUSH = 1e-9  # of its reach: a part that is level with the ground counts as lying on it


@inline
def _node_count(model: Model, pad: Shape) -> int:
    first, end = model.fem_pads[pad.fem_pad].nodes if pad.kind == FEM_PAD else pad.slots
    return end - first


@kernel
def forget_surfaces(model: Model, work: Work, world: World) -> None:
    settings = model.settings[0]
    for index in range(len(world.colliders)):
        collider = world.colliders[index]
        if collider.kind != SOLE:
            continue
        pad = model.shapes[collider.form]
        level = 0.0 if settings.has_ground else world.bounds[index].low[2] - _NOTHING * collider.reach
        for place in range(pad.surface, pad.surface + 1 + _node_count(model, pad)):
            surface = work.surfaces[place]
            surface.normal, surface.level = UP, level
            surface.material, surface.grain = settings.ground_material, IDENTITY[0]
        work.surfaces[pad.surface].clearance = math.inf


@inline
def _node_in_body(model: Model, state: State, pad: Shape, place: int) -> Vec3:
    """Where it will be once its deflection is brought to the clock's time."""
    if pad.kind != FEM_PAD:
        slot = state.slots[pad.slots[0] + place]
        return add(slot.position, rotate(pad.rotation, slot.next_deflection))
    body = model.fem_pads[pad.fem_pad]
    node = state.fem_nodes[body.nodes[0] + place]
    deflection = add_scaled(node.deflection, node.rate, model.settings[0].dt)
    return add(
        body.origin, rotate(pad.rotation, add(model.fem_nodes[body.nodes[0] + place].position, deflection))
    )


@kernel
def find_surfaces(
    model: Model, state: State, work: Work, world: World, sole: int, part: int, margin: float
) -> None:
    """Each node takes the plane of this fixed part, if that is nearer than the one that it has."""
    collider, fixed, own, its = (
        world.colliders[sole],
        world.colliders[part],
        world.bounds[sole],
        world.bounds[part],
    )
    pad, placement, grain = (
        model.shapes[collider.form],
        (its.rotation, its.position),
        rotate(its.rotation, fixed.grain),
    )
    reach, won, near, touched = margin + collider.thickness, 0, 0, UP
    if fixed.kind == MESH:
        around = (reach, reach, reach)
        if not gather_triangles(
            world.geometry, world.scratch, fixed.form, sub(own.low, around), add(own.high, around)
        ):
            return
    for place in range(_node_count(model, pad)):
        point = add(own.position, rotate(own.rotation, _node_in_body(model, state, pad, place)))
        if fixed.kind == MESH:
            gap, normal = nearest_on_gathered(world.geometry, world.scratch, point, reach)
        else:
            gap, normal = nearest_on_solid(world.geometry, world.scratch, fixed.form, placement, point, reach)
        surface = work.surfaces[pad.surface + 1 + place]
        other_gap = dot(surface.normal, point) - surface.level
        near += min(gap, other_gap) <= margin
        if gap < other_gap + _FLUSH * collider.reach:
            surface.normal, surface.level = normal, dot(normal, point) - gap
            surface.material, surface.grain = fixed.material, grain
            if gap <= margin:
                won, touched = won + 1, normal
    if won > 0:
        whole = work.surfaces[pad.surface]
        whole.clearance = 0.0
        if 2 * won >= near:
            whole.normal, whole.material, whole.grain = touched, fixed.material, grain
