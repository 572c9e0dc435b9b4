"""The narrow phase: turns pairs of overlapping boxes into contacts, which inherit the last step's forces."""

import math

from tarsus.engine.geometry import touch_solids, touch_surface
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.state_tables import Meeting, State
from tarsus.engine.vectors import ZERO, Vec3, add, add_scaled, dot, norm, rotate, sub, unrotate
from tarsus.engine.work_tables import Work
from tarsus.engine.world.boxes import LEAD
from tarsus.engine.world.soles import find_surfaces
from tarsus.engine.world.tables import MESH, SOLE, World


@inline
def first_meeting(state: State, step_index: int) -> int:
    return (step_index & 1) * (len(state.meetings) // 2)


@inline
def margin_of(model: Model, world: World, first: int, second: int) -> float:
    """The gap that two colliders may close within the step."""
    one, other = world.bounds[first], world.bounds[second]
    return one.padding + other.padding + LEAD * model.settings[0].dt * norm(sub(one.velocity, other.velocity))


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
            margin = margin_of(model, world, first, second)
            if world.colliders[first].kind == SOLE:
                find_surfaces(model, state, work, world, first, second, margin)
                continue
            while past < past_end and (state.meetings[past].first, state.meetings[past].second) < (
                first,
                second,
            ):
                past += 1
            known = (
                past < past_end
                and state.meetings[past].first == first
                and state.meetings[past].second == second
            )
            meeting, used = state.meetings[free + clock.meetings], work.counts[0].contacts
            count, axis = touch(world, first, second, margin, state.meetings[past].axis if known else ZERO)
            if used + count > end_slot - first_slot:
                return False
            meeting.first, meeting.second, meeting.axis = first, second, axis
            meeting.slots, clock.meetings = (slots + used, slots + used + count), clock.meetings + 1
            if count > 0:
                _add_contacts(model, state, work, world, meeting)
                if known:
                    _inherit(state, world, meeting, state.meetings[past], margin)
    return True


@kernel
def touch(world: World, first: int, second: int, margin: float, hint: Vec3) -> tuple[int, Vec3]:
    """Leaves the points in the scratch. Returns their number, and the next step's hint."""
    one, other = world.colliders[first], world.colliders[second]
    placement = (world.bounds[first].rotation, world.bounds[first].position)
    if other.kind == MESH:
        return touch_surface(world.geometry, world.scratch, one.form, placement, other.form, margin), hint
    other_placement = (world.bounds[second].rotation, world.bounds[second].position)
    count, axis, _ = touch_solids(
        world.geometry, world.scratch, one.form, placement, other.form, other_placement, margin, hint
    )
    return count, axis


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
def _inherit(state: State, world: World, meeting: Meeting, past: Meeting, margin: float) -> None:
    """Each point that carried a force hands it to the nearest point of this step."""
    reach = min(world.colliders[meeting.first].reach, world.colliders[meeting.second].reach)
    for old_index in range(past.slots[0], past.slots[1]):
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
            slot.force, slot.force_change = (
                add(slot.force, old.force),
                add(slot.force_change, old.force_change),
            )
            slot.rebound, slot.grip, slot.slip = max(slot.rebound, old.rebound), old.grip, old.slip
            slot.last_index = old.last_index
