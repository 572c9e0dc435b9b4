"""A patch is the contacts between one body and another, or the fixed world. They see one relative velocity.

Its six-vectors are about the first body's origin. `Ends` are its two ports, the second −1 for the world,
and the first one's origin as an offset in the second one's tree.
"""

from tarsus.engine.jit import inline, kernel
from tarsus.engine.ports import apply_impulse, own_mobility
from tarsus.engine.spatial import ZERO_SIX, Six, add6, add_scaled6, at_point, scale6
from tarsus.engine.vectors import IDENTITY, ZERO, Vec3, add, cross
from tarsus.engine.wide import (
    Mat6,
    narrow,
    times_mat6,
    wide,
)
from tarsus.engine.work_tables import Island, Patch, Work

Ends = tuple[int, int, Vec3]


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
def ends_of(patch: Patch) -> Ends:
    return patch.port, patch.other_port, patch.shift


@inline
def relative(own: Six, other: Six, shift: Vec3) -> Six:
    return add_scaled6(own, (other[0], at_point(other, shift)), -1.0)


@inline
def reaction(impulse: Six, shift: Vec3) -> Six:
    """On the second body, about its own origin."""
    return scale6((add(impulse[0], cross(shift, impulse[1])), impulse[1]), -1.0)


@inline
def patch_velocity(work: Work, patch: Patch) -> Six:
    velocity = work.ports[patch.port].velocity
    if patch.other_port < 0:
        return velocity
    return relative(velocity, work.ports[patch.other_port].velocity, patch.shift)


@inline
def push_apart(work: Work, patch: Patch, impulse: Six) -> None:
    apply_impulse(work, patch.port, impulse)
    if patch.other_port >= 0:
        apply_impulse(work, patch.other_port, reaction(impulse, patch.shift))


@kernel
def motion(work: Work, ends: Ends, source: Ends, impulse: Six) -> Six:
    """The change in one patch's velocity for an impulse at another."""
    own = port_motion(work, ends[0], source, impulse)
    return own if ends[1] < 0 else relative(own, port_motion(work, ends[1], source, impulse), ends[2])


@kernel
def port_motion(work: Work, index: int, source: Ends, impulse: Six) -> Six:
    port, total = work.ports[index], ZERO_SIX
    for pushed in (source[0], source[1]):
        if pushed >= 0 and work.ports[pushed].tree == port.tree:
            total = add6(total, narrow(times_mat6(work.mobilities[port.row + pushed].matrix, impulse)))
        impulse = reaction(impulse, source[2])
    return total


@inline
def patch_mobility(work: Work, patch: Patch) -> Mat6:
    if patch.other_port < 0:
        return own_mobility(work, patch.port)
    ends, (x, y, z) = ends_of(patch), IDENTITY
    return (
        wide(motion(work, ends, ends, (x, ZERO))),
        wide(motion(work, ends, ends, (y, ZERO))),
        wide(motion(work, ends, ends, (z, ZERO))),
        wide(motion(work, ends, ends, (ZERO, x))),
        wide(motion(work, ends, ends, (ZERO, y))),
        wide(motion(work, ends, ends, (ZERO, z))),
    )
