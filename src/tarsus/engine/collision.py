"""Finds the points that may reach the ground within the step, and the nodes that may reach the terrain."""

import math

from tarsus.engine.fem_pads import deflect_fem_pad, open_fem_pad
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import CYLINDER, FEM_PAD, HULL, PAD, Model, Shape, Tree
from tarsus.engine.pads import follow_curve
from tarsus.engine.patches import new_patch
from tarsus.engine.ports import port_of
from tarsus.engine.spatial import at_point
from tarsus.engine.state_tables import Slot, State
from tarsus.engine.tree import offset_of
from tarsus.engine.vectors import (
    UP,
    ZERO,
    Vec3,
    absolute,
    add,
    add_scaled,
    cross,
    dot,
    norm,
    rotate,
    scale,
    unrotate,
)
from tarsus.engine.work_tables import TreeWork, Work

HULL_SLOTS = 12
CLUSTER = 16  # a hull's corners come in groups of so many, each after the centre and half size of its box
CYLINDER_SLOTS = 10  # the lowest point of each rim, and an octagon on a cap that lies almost flat
_THROWN = 3.0  # m/s, at which an impact elsewhere may throw a light link, such as a hand, at the ground
_HAIR = 1e-6  # of a robot's size: within it, a point at rest counts as near the ground
_FLAT_CAP = 0.05  # sine of the tilt
_OCTAGON = tuple((math.cos(k * math.pi / 4), math.sin(k * math.pi / 4)) for k in (0, 4, 2, 6, 1, 5, 3, 7))


@kernel
def find_contacts(model: Model, state: State, work: Work, tree: Tree, placed: TreeWork) -> None:
    settings = model.settings[0]
    fall = 10.0 * settings.dt * settings.dt * norm(settings.gravity) + _HAIR * tree.extent
    counts, island, patched = work.counts[0], work.islands[placed.island], -1
    for index in range(tree.shapes[0], tree.shapes[1]):
        shape = model.shapes[index]
        body = work.bodies[shape.body]
        height, up = placed.origin[2] + body.offset[2], body.rotation[2]
        speed = abs(at_point(body.velocity, offset_of(body, shape.center))[2])
        margin = fall + 2.0 * settings.dt * (speed + shape.reach * _size_bound(body.velocity[0]))
        lowest = height + dot(up, shape.center) - dot(absolute(up), shape.half_extent)
        lowest = lowest if settings.has_ground else math.inf
        tilt = margin / shape.reach
        margin += _THROWN * settings.dt if shape.kind == HULL and not shape.is_soft else 0.0
        if shape.kind == FEM_PAD:
            clearance = min(lowest, work.surfaces[shape.surface].clearance) - margin
            if not deflect_fem_pad(model, state, work, shape, clearance):
                continue
            open_fem_pad(model, state, work, shape, placed.origin)
            island.has_legs = True
        elif shape.curve[1] > shape.curve[0]:
            follow_curve(model, state, shape, margin)
        elif lowest > margin and shape.kind != PAD:
            continue
        if shape.kind == HULL:
            turn = scale(unrotate(body.rotation, cross(UP, body.velocity[0])), settings.dt)
            _choose_corners(model, state, work, shape, (up, add(up, turn)), margin - height, tilt)
        elif shape.kind == CYLINDER:
            _choose_rim_points(state, shape, up)
        first = counts.contacts
        _add_near_slots(model, state, work, index, placed.origin, margin)
        if counts.contacts > first:
            if patched != shape.body:
                new_patch(work, island, port_of(work, placed, shape.body), first)
            patch, patched = work.patches[island.last_patch], shape.body
            patch.contacts = (patch.contacts[0], counts.contacts)


@inline
def _size_bound(a: Vec3) -> float:
    return abs(a[0]) + abs(a[1]) + abs(a[2])


@inline
def _add_near_slots(
    model: Model, state: State, work: Work, shape_index: int, origin: Vec3, margin: float
) -> None:
    """Make a contact of each slot within the margin."""
    counts, settings, shape = work.counts[0], model.settings[0], model.shapes[shape_index]
    for index in range(shape.slots[0], shape.slots[1]):
        slot = state.slots[index]
        if not slot.in_use:
            continue
        position = slot.position
        if shape.is_soft:
            slot.deflection = slot.next_deflection
            position = add(position, rotate(shape.rotation, slot.deflection))
        offset = add_scaled(offset_of(work.bodies[shape.body], position), UP, -shape.radius)
        surface = work.surfaces[shape.surface + (1 + index - shape.slots[0] if shape.kind == PAD else 0)]
        place = add(origin, offset)
        gap = dot(surface.normal, place) - surface.level
        if gap <= margin or _was_loaded(slot, state.clock[0].index) or shape.kind == FEM_PAD:
            contact = work.contacts[counts.contacts]
            contact.slot, contact.owner, contact.link, contact.other_link = index, shape_index, shape.link, -1
            contact.pair = shape.material * settings.materials + surface.material
            contact.offset, contact.normal, contact.gap = offset, surface.normal, gap
            contact.other_grain, contact.place = surface.grain, place
            contact.is_leg = shape.kind == FEM_PAD
            contact.fem_pad = shape.fem_pad if contact.is_leg and index == shape.slots[0] else -1
            counts.contacts += 1


@inline
def _was_loaded(slot: Slot, step_index: int) -> bool:
    return slot.last_index == step_index - 1 and dot(slot.force, slot.force) > 0.0


@kernel
def _choose_corners(
    model: Model, state: State, work: Work, shape: Shape, ups: tuple[Vec3, Vec3], ceiling: float, tilt: float
) -> None:
    """Keep the corners that carry load. Add the lowest, now and a step later (`ups` are the vertical in the
    body's frame at both times), and those that a small tilt would make lowest."""
    up, next_up = ups
    for index in range(shape.slots[0], shape.slots[1]):
        slot = state.slots[index]
        slot.in_use = slot.in_use and _was_loaded(slot, state.clock[0].index)
    # A tilt cannot make a corner lowest that lies this far above another. A soft one may touch all the same.
    band = math.inf if shape.is_soft else 2.0 * tilt * shape.reach
    known = state.slots[shape.slots[0]].corner
    ceiling = min(ceiling, dot(up, model.corners[known].position) + band) if known >= 0 else ceiling
    near = _list_near(model, work, shape, up, ceiling, band)
    if near == 0:
        return
    _occupy_slot(model, state, shape, _lowest_along(model, work, up, near))
    _occupy_slot(model, state, shape, _lowest_along(model, work, next_up, near))
    across = cross(up, (1.0, 0.0, 0.0) if abs(up[0]) < 0.7 else (0.0, 1.0, 0.0))
    across = scale(across, min(tilt, 1.0) / norm(across))
    along = cross(up, across)
    for cos, sin in _OCTAGON:
        tilted = add_scaled(add_scaled(up, across, cos), along, sin)
        _occupy_slot(model, state, shape, _lowest_along(model, work, tilted, near))
    if shape.is_soft:  # it sinks in, so corners touch that no tilt would make lowest
        for place in range(near):
            _occupy_slot(model, state, shape, work.near[place].row)


@inline
def _list_near(model: Model, work: Work, shape: Shape, up: Vec3, ceiling: float, band: float) -> int:
    """The corners up to a height, but for some that are more than `band` above another. Gives their count."""
    (first, end), count, sizes = shape.corners, 0, absolute(up)
    for start in range(first, end, CLUSTER + 2):
        if dot(up, model.corners[start].position) - dot(sizes, model.corners[start + 1].position) <= ceiling:
            for index in range(start + 2, min(start + 2 + CLUSTER, end)):
                height, work.near[count].row = dot(up, model.corners[index].position), index
                count, ceiling = count + (height <= ceiling), min(ceiling, height + band)
    return count


@kernel
def _lowest_along(model: Model, work: Work, up: Vec3, near: int) -> int:
    lowest, lowest_height = 0, math.inf
    for place in range(near):
        height = dot(up, model.corners[work.near[place].row].position)
        if height < lowest_height:
            lowest, lowest_height = work.near[place].row, height
    return lowest


@kernel
def _occupy_slot(model: Model, state: State, shape: Shape, corner: int) -> None:
    """Give a corner a slot, if it has none and one is free."""
    free = -1
    for index in range(shape.slots[0], shape.slots[1]):
        slot = state.slots[index]
        if slot.corner == corner:
            slot.in_use = True
            return
        if not slot.in_use and free < 0:
            free = index
    if free >= 0:
        slot = state.slots[free]
        slot.in_use, slot.corner, slot.last_index = True, corner, -2
        slot.position, slot.next_deflection = model.corners[corner].position, ZERO


@kernel
def _choose_rim_points(state: State, shape: Shape, up: Vec3) -> None:
    radius, half_length = shape.cylinder
    x, y, z = unrotate(shape.rotation, up)
    tilt = math.sqrt(x * x + y * y)
    inward = -radius / max(tilt, 1e-9)
    for end in range(2):
        slot = state.slots[shape.slots[0] + end]
        point = (x * inward, y * inward, (2 * end - 1) * half_length)
        slot.in_use, slot.position = tilt > 1e-6, add(shape.center, rotate(shape.rotation, point))
    for index in range(8):
        slot = state.slots[shape.slots[0] + 2 + index]
        point = (radius * _OCTAGON[index][0], radius * _OCTAGON[index][1], -math.copysign(half_length, z))
        slot.in_use, slot.position = tilt < _FLAT_CAP, add(shape.center, rotate(shape.rotation, point))
