"""Gives the patches and their points their blocks of the Delassus matrix."""

from tarsus.engine.contacts import unknown_of
from tarsus.engine.jit import inline, kernel
from tarsus.engine.patch_newton import gather_contacts
from tarsus.engine.patches import patch_mobility
from tarsus.engine.spatial import at_point, wrench_at
from tarsus.engine.vectors import Vec3, add_matrices, add_scaled, invert_symmetric
from tarsus.engine.wide import Columns, Mat6, inner, narrow, times_mat6, wide
from tarsus.engine.work_tables import Contact, Island, Patch, Work

_IMMOVABLE = 1e-9  # a normal mobility below this share of the whole robot's: a force there moves nothing


@kernel
def weigh_patches(work: Work, island: Island) -> None:
    """Also decides how each patch is solved: as one block, or point by point."""
    patch_index, island.patches, work.counts[0].groups = island.first_patch, 0, 0
    while patch_index >= 0:
        patch = work.patches[patch_index]
        patch.mobility, patch.is_round = patch_mobility(work, patch), True
        for index in range(patch.contacts[0], patch.contacts[1]):
            contact = work.contacts[index]
            patch.is_round &= not (contact.is_shaped or contact.is_leg)
            if contact.recovery > 0.0:
                _waive_recovery(patch, contact, island.mass)
        patch.is_block = patch.is_round and patch.contacts[1] - patch.contacts[0] > 1
        patch.is_block &= (
            island.precision <= 1.0
        )  # a tumbling heap needs many sweeps, so cheap ones are faster
        patch.groups, patch.has_point_mobilities = (-1, -1), False
        if patch.is_block:
            gather_contacts(work, patch)
        else:
            weigh_points(work, patch)
        patch_index, island.patches = patch.next, island.patches + 1


@inline
def _waive_recovery(patch: Patch, contact: Contact, mass: float) -> None:
    """No force can undo the overlap of a point that the joints pin, so it is not asked for."""
    line = wrench_at(contact.normal, contact.offset)
    is_pinned = inner(wide(line), times_mat6(patch.mobility, line)) * mass < _IMMOVABLE
    waived = contact.recovery if is_pinned else 0.0
    contact.excess = add_scaled(contact.excess, contact.normal, waived - contact.waived)
    contact.waived = waived


@kernel
def weigh_points(work: Work, patch: Patch) -> None:
    """Each contact's own mobility, from that of its patch."""
    patch.has_point_mobilities = True
    for index in range(patch.contacts[0], patch.contacts[1]):
        contact = work.contacts[index]
        reach, offset = _reach(patch.mobility, contact.offset), contact.offset
        rigid = (
            at_point(narrow(reach[0]), offset),
            at_point(narrow(reach[1]), offset),
            at_point(narrow(reach[2]), offset),
        )
        mobility = add_matrices(rigid, contact.compliance)
        contact.reach, contact.mobility, contact.inertia = reach, mobility, invert_symmetric(mobility)
        unknown_of(work, index).weight = (mobility[0][0] + mobility[1][1] + mobility[2][2]) / 3.0


@inline
def _reach(mobility: Mat6, offset: Vec3) -> Columns:
    about_x, about_y, about_z, along_x, along_y, along_z = mobility
    x, y, z = offset
    return (
        along_x + about_y * z - about_z * y,
        along_y + about_z * x - about_x * z,
        along_z + about_x * y - about_y * x,
    )
