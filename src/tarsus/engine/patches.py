"""A patch is a contact manifold: the contacts between one body and another, or the fixed world.

They all see one relative velocity. A patch's six-vectors are about the first body's origin. `shift` is that
origin as an offset in the second body's tree.
"""

from tarsus.engine.jit import inline, kernel
from tarsus.engine.lanes import lanes
from tarsus.engine.ports import apply_impulse, cross_mobility, port_velocity
from tarsus.engine.spatial import Six, add_scaled6, at_point, scale6
from tarsus.engine.vectors import Vec3, add, cross
from tarsus.engine.wide import Mat6, add_mat6, product, subtract_mat6, transposed_mat6
from tarsus.engine.work_tables import Island, Patch, Work


@inline
def new_patch(work: Work, island: Island, port: int, first_contact: int) -> Patch:
    """An empty one against the world, as its island's last."""
    counts = work.counts[0]
    patch = work.patches[counts.patches]
    patch.port, patch.other_port, patch.next, patch.contacts = port, -1, -1, (first_contact, first_contact)
    if island.first_patch < 0:
        island.first_patch = counts.patches
    else:
        work.patches[island.last_patch].next = counts.patches
    island.last_patch = counts.patches
    counts.patches += 1
    return patch


@inline
def relative(own: Six, other: Six, shift: Vec3) -> Six:
    return add_scaled6(own, (other[0], at_point(other, shift)), -1.0)


@inline
def reaction(impulse: Six, shift: Vec3) -> Six:
    """On the second body, about its own origin."""
    return scale6((add(impulse[0], cross(shift, impulse[1])), impulse[1]), -1.0)


@inline
def relative_matrix(shift: Vec3) -> Mat6:
    """The change in a patch's velocity per change in its second body's. Its transpose gives the reaction."""
    x, y, z = shift
    return (
        lanes((-1.0, 0.0, 0.0, 0.0, z, -y)),
        lanes((0.0, -1.0, 0.0, -z, 0.0, x)),
        lanes((0.0, 0.0, -1.0, y, -x, 0.0)),
        lanes((0.0, 0.0, 0.0, -1.0, 0.0, 0.0)),
        lanes((0.0, 0.0, 0.0, 0.0, -1.0, 0.0)),
        lanes((0.0, 0.0, 0.0, 0.0, 0.0, -1.0)),
    )


@inline
def patch_velocity(work: Work, patch: Patch) -> Six:
    """It also brings the velocities of the patch's ports up to date."""
    velocity = port_velocity(work, patch.port)
    if patch.other_port < 0:
        return velocity
    return relative(velocity, port_velocity(work, patch.other_port), patch.shift)


@inline
def push_apart(work: Work, patch: Patch, impulse: Six) -> None:
    apply_impulse(work, patch.port, impulse)
    if patch.other_port >= 0:
        apply_impulse(work, patch.other_port, reaction(impulse, patch.shift))


@kernel
def patch_mobility(work: Work, patch: Patch) -> Mat6:
    """Its block of the Delassus matrix: the change in its velocity per impulse at it."""
    port = work.ports[patch.port]
    if patch.other_port < 0:
        return port.mobility
    other = work.ports[patch.other_port]
    if other.tree == port.tree:
        across = cross_mobility(work, patch.port, patch.other_port)
        both = add_mat6(port.mobility, other.mobility)
        return subtract_mat6(both, add_mat6(across, transposed_mat6(across)))
    shift = relative_matrix(patch.shift)
    return add_mat6(port.mobility, product(shift, transposed_mat6(product(shift, other.mobility))))
