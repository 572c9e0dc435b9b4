"""Writes what the last step found into one row, with every quantity at the clock's time.

The order within each item is that of `channels.py`.
"""

from tarsus.engine.beams import write_beams
from tarsus.engine.channels import JOINTS, LINKS, SENSORS, TOTALS, UNRECORDED_LINKS
from tarsus.engine.drives.outputs import held_energy, write_drives
from tarsus.engine.fem_pads import write_fem_pad
from tarsus.engine.floating import base_of
from tarsus.engine.fluids.stages import write_fluids
from tarsus.engine.jit import inline, kernel
from tarsus.engine.joints import armature_energy, spring_deflection
from tarsus.engine.model_tables import BALL, FEM_PAD, PAD, Model, Tree
from tarsus.engine.pads import node_force, stored_energy
from tarsus.engine.sensors import read_sensors
from tarsus.engine.spatial import ZERO_SIX, add6, at_point, dot6, moment_about, rigid_times
from tarsus.engine.state_tables import State, TreeState
from tarsus.engine.ties import write_ties
from tarsus.engine.tree import find_present_velocities, offset_of, share_ahead
from tarsus.engine.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    compose,
    cross,
    dot,
    quaternion_from_matrix,
    scale,
    sub,
)
from tarsus.engine.work_tables import TreeWork, Work
from tarsus.engine.writing import add_vector, put_quaternion, put_vector
from tarsus.model import Array


@kernel
def write_outputs(model: Model, state: State, work: Work, groups: int, row: Array) -> None:
    clock, settings = state.clock[0], model.settings[0]
    row[0] = clock.index * settings.dt
    put_vector(row, settings.column, (float(clock.sweeps), clock.residual, float(clock.unconverged)))
    past = share_ahead(clock)
    for index in range(len(model.trees)):
        tree, placed = model.trees[index], work.trees[index]
        links, bodies = tree.recorded if groups & ~(JOINTS | LINKS) == 0 else (tree.links[1], tree.bodies[1])
        find_present_velocities(model, state, work, tree, bodies)
        _write_joints(model, state, work, tree, past, row)
        write_drives(model, state, work, tree, past, row)
        if groups & SENSORS:
            read_sensors(model, state, work, tree, placed, row)
        if groups & (LINKS | UNRECORDED_LINKS):
            _write_links(model, work, (tree.links[0], links), placed, groups, row)
        if groups & TOTALS:
            elastic = _write_pads(model, state, work, tree, row)
            _write_momentum(model, work, tree, placed, row)
            if tree.fluid_column >= 0:
                write_fluids(model, state, tree, state.trees[index], past, row)
            _write_account(state.trees[index], elastic, past, row, tree.column + 11)
            row[tree.column + 11] += write_ties(model, state, work, tree, row) + _in_springs(
                model, state, work, tree
            )
            row[tree.column + 9] += armature_energy(model, state, work, tree, past)
            held = held_energy(model, state, work, tree, past)
            _write_drive_energy(state.trees[index], held, past, row, tree.column)
    if groups & (LINKS | UNRECORDED_LINKS):
        _write_contacts(model, state, work, groups, row)
    if groups & TOTALS:
        write_beams(model, state, work, row)


@inline
def _write_joints(model: Model, state: State, work: Work, tree: Tree, past: float, row: Array) -> None:
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        body, joint, here = model.bodies[index], state.bodies[index], work.bodies[index]
        if body.velocity_column >= 0:
            row[body.velocity_column] = joint.v - past * here.change
        if body.position_column >= 0:
            if body.kind == BALL:
                put_quaternion(row, body.position_column, joint.orientation)
            else:
                row[body.position_column] = joint.q
        if body.torque_column >= 0:
            row[body.torque_column] = here.torque
        if body.target_column >= 0:
            row[body.target_column] = joint.target


@inline
def _write_links(
    model: Model, work: Work, links: tuple[int, int], placed: TreeWork, groups: int, row: Array
) -> None:
    for index in range(links[0], links[1]):
        link = model.links[index]
        if not link.group & groups:
            continue
        body = work.bodies[link.body]
        offset, velocity = offset_of(body, link.position), body.present_velocity
        put_vector(row, link.column, add(placed.origin, offset))
        put_quaternion(row, link.column + 3, quaternion_from_matrix(compose(body.rotation, link.rotation)))
        put_vector(row, link.column + 7, at_point(velocity, offset))
        put_vector(row, link.column + 10, velocity[0])
        put_vector(row, link.column + 13, ZERO)
        put_vector(row, link.column + 16, ZERO)


@inline
def _write_contacts(model: Model, state: State, work: Work, groups: int, row: Array) -> None:
    for patch_index in range(work.counts[0].patches):
        patch = work.patches[patch_index]
        for index in range(patch.contacts[0], patch.contacts[1]):
            contact = work.contacts[index]
            link_index, force, offset = contact.link, state.slots[contact.slot].force, contact.offset
            for _ in range(2 if contact.other_link >= 0 else 1):
                link = model.links[link_index]
                if link.group & groups:
                    arm = sub(offset, offset_of(work.bodies[link.body], link.position))
                    add_vector(row, link.column + 13, force)
                    add_vector(row, link.column + 16, cross(arm, force))
                link_index, force, offset = contact.other_link, scale(force, -1.0), add(offset, patch.shift)


@inline
def _write_pads(model: Model, state: State, work: Work, tree: Tree, row: Array) -> float:
    """Returns the energy that they store."""
    elastic = 0.0
    for shape_index in range(tree.shapes[0], tree.shapes[1]):
        pad = model.shapes[shape_index]
        if not pad.is_soft and pad.kind != FEM_PAD:
            continue
        force = deflection = ZERO
        for index in range(pad.slots[0], pad.slots[1]):
            node = state.slots[index]
            force = add(force, node_force(pad, node, work.bodies[pad.body], state.clock[0].index))
            deflection = add(deflection, node.deflection)
            elastic += stored_energy(node)
        deflection = scale(deflection, 1.0 / (pad.slots[1] - pad.slots[0]))
        if pad.kind == FEM_PAD:
            deflection = state.fem_pads[pad.fem_pad].mean_deflection
            elastic += write_fem_pad(model, state, pad, row, pad.column + 6)
        if pad.kind in (PAD, FEM_PAD):
            put_vector(row, pad.column, force)
            put_vector(row, pad.column + 3, deflection)
    return elastic


@inline
def _write_momentum(model: Model, work: Work, tree: Tree, placed: TreeWork, row: Array) -> None:
    """Centre of mass, momentum, angular momentum, kinetic and potential energy."""
    anchor = model.bodies[tree.bodies[0]]
    moment = scale(offset_of(work.bodies[tree.bodies[0]], anchor.center), anchor.mass)
    momentum, kinetic = ZERO_SIX, 0.0
    for index in range(max(base_of(tree), tree.bodies[0] + 1), tree.bodies[1]):
        body = work.bodies[index]
        own = rigid_times(model.bodies[index].mass, body.moment, body.tensor, body.present_velocity)
        moment, momentum = add(moment, body.moment), add6(momentum, own)
        kinetic += 0.5 * dot6(own, body.present_velocity)
    offset = scale(moment, 1.0 / tree.mass)
    center = add(placed.origin, offset)
    put_vector(row, tree.column, center)
    put_vector(row, tree.column + 3, momentum[1])
    put_vector(row, tree.column + 6, moment_about(momentum, offset))
    row[tree.column + 9] = kinetic
    row[tree.column + 10] = -tree.mass * dot(model.settings[0].gravity, center)


@inline
def _write_account(account: TreeState, elastic: float, past: float, row: Array, column: int) -> None:
    total, last = account.total, account.last
    touched, slip_loss = total[3] - past * last[3], total[4] - past * last[4]
    row[column] = elastic
    for index in range(3):
        row[column + 1 + index] = total[index] - past * last[index]
    row[column + 4] = slip_loss
    row[column + 5] = account.start_elastic - elastic - touched - slip_loss


@inline
def _write_drive_energy(account: TreeState, held: Vec3, past: float, row: Array, column: int) -> None:
    kinetic, elastic, magnetic = held
    row[column + 9] += kinetic
    row[column + 11] += elastic
    row[column + 17] = magnetic
    put_vector(row, column + 18, add_scaled(account.drive_total, account.drive_last, -past))


@inline
def _in_springs(model: Model, state: State, work: Work, tree: Tree) -> float:
    """The energy in the joints' springs."""
    energy = 0.0
    for index in range(base_of(tree) + 1, tree.bodies[1]):
        if model.bodies[index].stiffness > 0.0:
            energy += 0.5 * model.bodies[index].stiffness * spring_deflection(model, state, work, index) ** 2
    return energy
