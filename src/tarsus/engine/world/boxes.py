"""The broad phase: a box around all that each collider can reach in a step, and the pairs that overlap.

The boxes are swept along one axis in an order that is kept from step to step. That order only saves time:
the pairs are listed by index, so the result does not depend on it.
"""

from tarsus.engine.geometry import solid_bounds
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.spatial import at_point
from tarsus.engine.tree import offset_of
from tarsus.engine.vectors import Vec3, absolute, add, add_scaled, dot, norm, scale, sub
from tarsus.engine.work_tables import Work
from tarsus.engine.world.tables import SOLE, Bounds, Collider, Flag, World

LEAD = 2.0  # steps for which a velocity is followed
_FALL = 5.0  # of g dt²
_JOLT = 0.5  # m/s, at which an impact elsewhere may set a body off
_HAIR = 1e-6  # of a collider's reach


@kernel
def place_boxes(model: Model, work: Work, world: World) -> None:
    settings = model.settings[0]
    lead, fall = LEAD * settings.dt, _FALL * settings.dt * settings.dt * norm(settings.gravity)
    for index in range(len(world.colliders)):
        collider, bounds = world.colliders[index], world.bounds[index]
        if collider.body < 0:
            continue
        body = work.bodies[collider.body]
        bounds.rotation, bounds.position = body.rotation, add(work.trees[collider.tree].origin, body.offset)
        center = offset_of(body, collider.center)
        bounds.center = add(work.trees[collider.tree].origin, center)
        bounds.velocity, bounds.spin = at_point(body.velocity, center), body.velocity[0]
        bounds.padding = fall + _HAIR * collider.reach + min(_JOLT * settings.dt, 0.02 * collider.reach)
        if collider.kind == SOLE:
            bounds.low, bounds.high = _around_pad(model, collider, bounds)
        else:
            placement = (bounds.rotation, bounds.position)
            bounds.low, bounds.high = solid_bounds(world.geometry, collider.form, placement)
        x, y, z = scale(bounds.velocity, lead)
        bounds.low = add(bounds.low, (min(x, 0.0), min(y, 0.0), min(z, 0.0)))
        bounds.high = add(bounds.high, (max(x, 0.0), max(y, 0.0), max(z, 0.0)))
        _grow(bounds, bounds.padding + lead * collider.swing * norm(bounds.spin))


@inline
def _around_pad(model: Model, collider: Collider, bounds: Bounds) -> tuple[Vec3, Vec3]:
    """With room for its deflection."""
    extent, rows = model.shapes[collider.form].half_extent, bounds.rotation
    half = (dot(absolute(rows[0]), extent), dot(absolute(rows[1]), extent), dot(absolute(rows[2]), extent))
    half = add_scaled(half, (1.0, 1.0, 1.0), collider.thickness)
    return sub(bounds.center, half), add(bounds.center, half)


@inline
def _grow(bounds: Bounds, distance: float) -> None:
    every_way = (distance, distance, distance)
    bounds.low, bounds.high = sub(bounds.low, every_way), add(bounds.high, every_way)


@kernel
def list_candidates(model: Model, world: World) -> bool:
    """Returns whether there was room for all."""
    _sort_ranks(world)
    ranks, count = world.ranks, 0
    for place in range(len(ranks)):
        low, high, index = ranks[place].low, ranks[place].high, ranks[place].collider
        for later in range(place + 1, len(ranks)):
            other = ranks[later]
            if not other.low[0] <= high[0]:
                break
            overlaps = (other.low[1] <= high[1]) & (low[1] <= other.high[1])
            if overlaps & (other.low[2] <= high[2]) & (low[2] <= other.high[2]):
                first, second = min(index, other.collider), max(index, other.collider)
                if _may_meet(model, world, first, second):
                    if count == len(world.candidates):
                        return False
                    _chain(world, world.bounds[first], second, count)
                    count += 1
    return True


@inline
def _sort_ranks(world: World) -> None:
    """By insertion, which is quick while the order hardly changes."""
    ranks, axis = world.ranks, world.search[0].axis
    for place in range(len(ranks)):
        index = ranks[place].collider
        bounds, free = world.bounds[index], place
        bounds.first_candidate = -1
        while free > 0 and ranks[free - 1].low[0] > bounds.low[axis]:
            rank, before = ranks[free], ranks[free - 1]
            rank.collider, rank.low, rank.high = before.collider, before.low, before.high
            free -= 1
        rank = ranks[free]
        rank.collider, rank.low, rank.high = index, _led_by(bounds.low, axis), _led_by(bounds.high, axis)


@inline
def _led_by(a: Vec3, axis: int) -> Vec3:
    return a if axis == 0 else (a[1], a[0], a[2]) if axis == 1 else (a[2], a[0], a[1])


@inline
def _may_meet(model: Model, world: World, first: int, second: int) -> bool:
    one, other = world.colliders[first], world.colliders[second]
    if not one.moves or not (one.mask[0] & other.mask[1] or other.mask[0] & one.mask[1]):
        return False
    if other.kind == SOLE or (one.kind == SOLE and (other.moves or other.tree == one.tree)):
        return False
    if other.tree == one.tree and one.own_pairs < 0:
        return False
    return other.tree < 0 or not flag_of(model, world, first, second).is_barred


@inline
def flag_of(model: Model, world: World, first: int, second: int) -> Flag:
    """That bars two colliders within a tree, or else their two trees."""
    one, other = world.colliders[first], world.colliders[second]
    if one.tree == other.tree:
        return world.flags[one.own_pairs + other.place]
    return world.flags[min(one.tree, other.tree) * len(model.trees) + max(one.tree, other.tree)]


@inline
def _chain(world: World, bounds: Bounds, other: int, free: int) -> None:
    before, after = -1, bounds.first_candidate
    while after >= 0 and world.candidates[after].other < other:
        before, after = after, world.candidates[after].next
    world.candidates[free].other, world.candidates[free].next = other, after
    if before < 0:
        bounds.first_candidate = free
    else:
        world.candidates[before].next = free


@kernel
def pass_on_speeds(model: Model, world: World) -> bool:
    """A body that is about to be hit hard may leave as fast within this step. Widen the box of each one that
    could then pass through something. Returns whether there was one."""
    widened = False
    for index in range(len(world.colliders)):
        place = world.bounds[index].first_candidate
        while place >= 0:
            other, place = world.candidates[place].other, world.candidates[place].next
            if world.colliders[other].moves and world.colliders[other].tree != world.colliders[index].tree:
                one, two = world.bounds[index], world.bounds[other]
                travel = LEAD * model.settings[0].dt * norm(sub(one.velocity, two.velocity))
                for end in (index, other):
                    bounds = world.bounds[end]
                    if travel > world.colliders[end].thickness and travel > bounds.padding:
                        _grow(bounds, travel - bounds.padding)
                        bounds.padding, widened = travel, True
    return widened
