"""The narrow phase: turns pairs of overlapping boxes into contacts, which inherit the last step's forces."""

import math

from tarsus.engine.geometry import touch_solids, touch_surface
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.state_tables import Meeting, State
from tarsus.engine.vectors import ZERO, add, add_scaled, cross, dot, norm, rotate, sub, unrotate
from tarsus.engine.work_tables import Work
from tarsus.engine.world.boxes import LEAD
from tarsus.engine.world.soles import find_surfaces
from tarsus.engine.world.tables import MESH, SOLE, World

_LOOKOUT = 0.05  # of a solid's reach


@inline
def first_meeting(state: State, step_index: int) -> int:
    return (step_index & 1) * (len(state.meetings) // 2)


@kernel
def meet(model: Model, state: State, work: Work, world: World) -> bool:
    """Both this step's meetings and the last one's are in rising order. Returns whether there was room."""
    clock, (first_slot, end_slot) = state.clock[0], world.search[0].slots
    past, free = first_meeting(state, clock.index - 1), first_meeting(state, clock.index)
    past_end, clock.meetings = past + clock.meetings, 0
    slots = end_slot if clock.index & 1 else first_slot
    for first in range(len(world.colliders)):
        place = world.bounds[first].first_candidate
        while place >= 0:
            second, place = world.candidates[place].other, world.candidates[place].next
            travel = model.settings[0].dt * _closing_speed(world, first, second)
            margin = world.bounds[first].padding + world.bounds[second].padding + LEAD * travel
            if world.colliders[first].kind == SOLE:
                find_surfaces(model, state, work, world, first, second, margin)
                continue
            meeting, pair = state.meetings[free + clock.meetings], first * len(world.colliders) + second
            while past < past_end and state.meetings[past].pair < pair:
                past += 1
            meeting.first, meeting.second, meeting.pair = first, second, pair
            meeting.axis, meeting.clearance, inherited = ZERO, -math.inf, (0, 0)
            if past < past_end and state.meetings[past].pair == pair:
                last = state.meetings[past]
                meeting.axis, meeting.corners, inherited = last.axis, last.corners, last.slots
                meeting.clearance = last.clearance - travel
            used, count, touched = work.counts[0].contacts, 0, inherited[1] > inherited[0]
            if touched or not meeting.clearance > margin:
                count = _touch(world, meeting, margin, touched)
            meeting.clearance -= travel
            if used + count > end_slot - first_slot:
                return False
            meeting.slots, clock.meetings = (slots + used, slots + used + count), clock.meetings + 1
            if count > 0:
                _add_contacts(model, state, work, world, meeting)
                _inherit(state, world, meeting, inherited, margin)
    return True


@inline
def _closing_speed(world: World, first: int, second: int) -> float:
    """No point of one collider approaches the other faster."""
    one, other = world.bounds[first], world.bounds[second]
    apart, turning = sub(one.center, other.center), norm(sub(one.spin, other.spin))
    velocity = sub(one.velocity, other.velocity)
    speed = norm(sub(velocity, cross(other.spin, apart))) + turning * world.colliders[first].swing
    if not world.colliders[second].moves:
        return speed
    return min(speed, norm(sub(velocity, cross(one.spin, apart))) + turning * world.colliders[second].swing)


@inline
def _touch(world: World, meeting: Meeting, margin: float, touched: bool) -> int:
    """Leaves the points in the scratch, and returns their number. A mesh gives no distance, so it is searched
    a little farther while nothing touches."""
    one, other = world.colliders[meeting.first], world.colliders[meeting.second]
    own, its = world.bounds[meeting.first], world.bounds[meeting.second]
    geometry, scratch, placement = world.geometry, world.scratch, (own.rotation, own.position)
    if other.kind != MESH:
        count, meeting.axis, meeting.clearance = touch_solids(
            geometry,
            scratch,
            one.form,
            placement,
            other.form,
            (its.rotation, its.position),
            margin,
            meeting.axis,
            meeting.corners,
        )
        meeting.corners = (scratch.convexes[0].corner, scratch.convexes[1].corner)
        return count
    meeting.clearance = margin + (0.0 if touched else _LOOKOUT * one.reach)
    count = touch_surface(geometry, scratch, one.form, placement, other.form, meeting.clearance)
    for index in range(count):
        meeting.clearance = min(meeting.clearance, scratch.touches[index].gap)
    return count if meeting.clearance <= margin else 0


@inline
def _add_contacts(model: Model, state: State, work: Work, world: World, meeting: Meeting) -> None:
    one, other = world.colliders[meeting.first], world.colliders[meeting.second]
    own, its, counts = world.bounds[meeting.first], world.bounds[meeting.second], work.counts[0]
    for index in range(meeting.slots[0], meeting.slots[1]):
        found, slot = world.scratch.touches[index - meeting.slots[0]], state.slots[index]
        contact = work.contacts[counts.contacts]
        # Two bodies that move share one point, so that their forces make no couple.
        position = add_scaled(found.position, found.normal, -0.5 * found.gap if other.moves else 0.0)
        contact.slot, contact.owner, contact.is_leg, contact.fem_pad = index, -1, False, -1
        contact.link, contact.other_link = one.link, other.link
        contact.pair = one.material * model.settings[0].materials + other.material
        contact.offset = sub(position, work.trees[one.tree].origin)
        contact.normal, contact.gap = found.normal, found.gap
        if model.pairs[contact.pair].is_shaped:
            contact.other_grain = rotate(its.rotation, other.grain)
            contact.place = unrotate(its.rotation, sub(position, its.position))
        slot.position = unrotate(own.rotation, sub(found.position, own.position))
        slot.force, slot.force_change, slot.rebound, slot.grip, slot.last_index = ZERO, ZERO, 0.0, 0.0, -2
        counts.contacts += 1


@inline
def _inherit(state: State, world: World, meeting: Meeting, past: tuple[int, int], margin: float) -> None:
    """Each point that carried a force hands it to the nearest point of this step."""
    reach = min(world.colliders[meeting.first].reach, world.colliders[meeting.second].reach)
    for old_index in range(past[0], past[1]):
        old = state.slots[old_index]
        if dot(old.force, old.force) == 0.0:
            continue
        nearest, least = 0, math.inf
        for index in range(meeting.slots[0], meeting.slots[1]):
            apart = sub(state.slots[index].position, old.position)
            if dot(apart, apart) < least:
                nearest, least = index, dot(apart, apart)
        if least <= (reach + margin) ** 2:
            slot = state.slots[nearest]
            slot.force = add(slot.force, old.force)
            slot.force_change = add(slot.force_change, old.force_change)
            slot.rebound, slot.grip, slot.slip = max(slot.rebound, old.rebound), old.grip, old.slip
            slot.last_index = old.last_index
