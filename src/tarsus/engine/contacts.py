"""Prepares each contact for the solver, and keeps what it found for the next step."""

import math

from tarsus.engine.fem_pads import accept_fem_pad, slip_of_pad
from tarsus.engine.friction import by_direction, squared_slip
from tarsus.engine.jit import inline, kernel
from tarsus.engine.limit_surfaces import open_cone
from tarsus.engine.model_tables import Model, Shape, Tree
from tarsus.engine.pads import node_law
from tarsus.engine.ports import own_mobility
from tarsus.engine.spatial import Columns, Mat6, add_scaled6, at_point
from tarsus.engine.state_tables import Slot, State
from tarsus.engine.vectors import (
    ZERO,
    Mat3,
    Vec3,
    add,
    add_matrices,
    add_scaled,
    dot,
    invert_symmetric,
    rotate,
    scale,
    sub,
    tangential,
)
from tarsus.engine.work_tables import BodyWork, Contact, Port, TreeWork, Unknown, Work

_IMMOVABLE = 1e-9  # a normal mobility below this share of the whole robot's: a force there moves nothing
_RECOVERY = 9.81  # an overlap is undone at no more than this acceleration times dt, so nothing is launched
# A rigid point gives this much more along the ground than into it. With less, points that hold the same
# motion would not settle how they share the friction, and a body near its limit would creep.
_SHEAR = 50.0
_GROUND_GRAIN = (1.0, 0.0, 0.0)


@inline
def unknown_of(work: Work, tree: Tree, contact_index: int) -> Unknown:
    return work.unknowns[tree.couplings[1] - tree.couplings[0] + contact_index - tree.first_contact]


@kernel
def open_contacts(model: Model, state: State, work: Work, tree: Tree, placed: TreeWork) -> None:
    """Each contact's law for this step, and a first guess at its impulse from the last two steps."""
    dt, clock = model.settings[0].dt, state.clock[0]
    for index in range(placed.contacts[0], placed.contacts[1]):
        contact = work.contacts[index]
        shape, slot = model.shapes[contact.owner], state.slots[contact.slot]
        _open_friction(model, contact, shape, slot, work.bodies[shape.body], placed.origin, clock.index)
        if slot.last_index != clock.index - 1:
            slot.force, slot.force_change, slot.rebound = ZERO, ZERO, 0.0
        contact.recovery, contact.waived, contact.grip = 0.0, 0.0, slot.grip
        if shape.is_soft:
            contact.compliance, recovery = node_law(shape, slot, work.bodies[shape.body], clock.kick)
            contact.excess = add_scaled(recovery, contact.normal, contact.gap / dt)
        elif contact.is_leg:  # its compliance only weighs its error
            contact.compliance, contact.sliding = _uniform(1.0 / (shape.damping * clock.kick)), False
        else:
            contact.compliance = by_direction(contact.normal, tree.give, _SHEAR * tree.give)
            least = _least_normal_velocity(contact.gap, slot, dt)
            contact.recovery = max(least, 0.0)
            given = scale(rotate(contact.compliance, slot.force), -clock.kick)
            contact.excess = add_scaled(given, contact.normal, -least)
        unknown_of(work, tree, index).impulse = scale(add(slot.force, slot.force_change), clock.kick)


@inline
def _open_friction(
    model: Model, contact: Contact, shape: Shape, slot: Slot, body: BodyWork, origin: Vec3, step_index: int
) -> None:
    """Of a shape on the ground."""
    settings = model.settings[0]
    contact.pair = shape.material * settings.materials + settings.ground_material
    pair = model.pairs[contact.pair]
    contact.mu, contact.is_shaped = pair.mu, pair.is_shaped
    if pair.is_shaped and (contact.fem_pad >= 0 or not contact.is_leg):
        if slot.last_index != step_index - 1:
            slot.slip = squared_slip(at_point(body.velocity, contact.offset), contact.normal)
        grains = (rotate(body.rotation, shape.grain), _GROUND_GRAIN)
        open_cone(model, contact, grains, add(origin, contact.offset), slot.slip)


@inline
def _least_normal_velocity(gap: float, slot: Slot, dt: float) -> float:
    """A rigid point lands exactly on the ground in one step, and rebounds from it in the next."""
    if slot.rebound > 0.0:
        return slot.rebound
    return min(-gap / dt, _RECOVERY * dt)


@kernel
def weigh_contacts(work: Work, tree: Tree, count: int) -> None:
    """Each contact's mobility, from that of its port."""
    for port_index in range(count):
        port = work.ports[port_index]
        for index in range(port.contacts[0], port.contacts[1]):
            contact, unknown = work.contacts[index], unknown_of(work, tree, index)
            reach, offset = _reach(own_mobility(work, count, port_index), contact.offset), contact.offset
            rigid = (at_point(reach[0], offset), at_point(reach[1], offset), at_point(reach[2], offset))
            mobility = add_matrices(rigid, contact.compliance)
            contact.port, contact.reach, contact.mobility = port_index, reach, mobility
            unknown.weight = (mobility[0][0] + mobility[1][1] + mobility[2][2]) / 3.0
            contact.inertia = invert_symmetric(mobility)
            # No force can undo the overlap of a point that the joints pin, so it is not asked for.
            is_pinned = dot(contact.normal, rotate(rigid, contact.normal)) * tree.mass < _IMMOVABLE
            waived = contact.recovery if is_pinned else 0.0
            contact.excess = add_scaled(contact.excess, contact.normal, waived - contact.waived)
            contact.waived = waived


@inline
def _reach(mobility: Mat6, offset: Vec3) -> Columns:
    (about_x, about_y, about_z), (along_x, along_y, along_z) = mobility
    x, y, z = offset
    return (
        add_scaled6(add_scaled6(along_x, about_y, z), about_z, -y),
        add_scaled6(add_scaled6(along_y, about_z, x), about_x, -z),
        add_scaled6(add_scaled6(along_z, about_x, y), about_y, -x),
    )


@inline
def _uniform(value: float) -> Mat3:
    return ((value, 0.0, 0.0), (0.0, value, 0.0), (0.0, 0.0, value))


@kernel
def accept_contacts(model: Model, state: State, work: Work, tree: Tree, placed: TreeWork) -> Vec3:
    """Keep the forces. Returns the contacts' work on the bodies, how much more of it falls in the kick's
    second half than in its first, and the work lost in slip."""
    settings, clock = model.settings[0], state.clock[0]
    done = later = slip_loss = 0.0
    for index in range(placed.contacts[0], placed.contacts[1]):
        contact, impulse = work.contacts[index], unknown_of(work, tree, index).impulse
        shape, slot, port = model.shapes[contact.owner], state.slots[contact.slot], work.ports[contact.port]
        before, after = at_point(port.old_velocity, contact.offset), at_point(port.velocity, contact.offset)
        mean_velocity = scale(add(before, after), 0.5)
        done += dot(impulse, mean_velocity)
        later += 0.25 * dot(impulse, sub(after, before))
        if contact.sliding:
            own = add(contact.excess, rotate(contact.compliance, impulse))
            slip_loss -= min(0.0, dot(add(mean_velocity, own), tangential(impulse, contact.normal)))
        if contact.is_shaped and not contact.is_leg:
            own = add(contact.excess, rotate(contact.compliance, impulse))
            slot.slip = squared_slip(add(after, own), contact.normal)
        if contact.fem_pad >= 0:
            slip_loss += clock.kick * accept_fem_pad(model, state, work, contact.fem_pad)
            slot.slip = slip_of_pad(model, state, contact.fem_pad) if contact.is_shaped else 0.0
        force = scale(impulse, 1.0 / clock.kick)
        change = sub(force, slot.force)
        # Only a smooth change is worth extrapolating.
        slot.force_change = change if dot(change, change) < 0.01 * dot(force, force) else ZERO
        slot.force, slot.grip, slot.last_index = force, contact.grip, clock.index
        restitution = model.pairs[contact.pair].restitution
        if restitution > 0.0 and not (shape.is_soft or contact.is_leg):
            lands = dot(impulse, contact.normal) > 0.0 and slot.rebound == 0.0
            fall = -dot(settings.gravity, contact.normal)
            slot.rebound = (
                _rebound(contact, restitution, port, fall, clock.kick, settings.dt) if lands else 0.0
            )
    return done, later, slip_loss


@inline
def _rebound(contact: Contact, restitution: float, port: Port, fall: float, kick: float, dt: float) -> float:
    """Newton's law on the speed at the very instant of impact, as a velocity for half a step after it."""
    approach = fall * (kick - 0.5 * dt) - dot(at_point(port.old_velocity, contact.offset), contact.normal)
    impact = math.sqrt(max(0.0, max(approach, 0.0) ** 2 + 2.0 * fall * max(contact.gap, 0.0)))
    leaving = restitution * impact
    return leaving - 0.5 * fall * dt if leaving > 2.0 * max(abs(fall), 0.1) * dt else 0.0
