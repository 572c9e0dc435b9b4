"""Solves (M + diagonal) Δv = impulses in time linear in the number of joints.

This is the LᵀDL factorisation that follows the tree, in its articulated-body form: row i of L holds
`coupling_i · axis_j / pivot_i` for each ancestor j, so neither M nor L is ever stored. A held joint has a
known Δv and an unknown reaction instead; it joins its subtree rigidly to its parent. Two joints that
share a linkage have one more entry between them, which the child hands to its parent when it is eliminated.
"""

from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model, Tree
from tarsus.engine.spatial import (
    add6,
    add_scaled6,
    add_sym6,
    dot6,
    less_outer,
    rigid_as_sym6,
    scale6,
    times_sym6,
)
from tarsus.engine.state_tables import MOVING, State
from tarsus.engine.work_tables import BodyWork, Work


@kernel
def factorise(model: Model, state: State, work: Work, tree: Tree) -> None:
    """Eliminate the joints from the leaves inward, and with them the bias and the joints' own impulses."""
    kick = state.clock[0].kick
    for place in range(tree.bodies[1] - 1, tree.bodies[0], -1):
        index = model.bodies[place].by_depth
        body, here = model.bodies[index], work.bodies[index]
        inertia = rigid_as_sym6(body.mass, here.moment, here.tensor)
        taken = scale6(here.bias, kick)
        for part in range(body.parts[0], body.parts[1]):
            inertia = add_sym6(inertia, state.parts[part].inertia)
            taken = add_scaled6(taken, state.parts[part].wrench, -kick)
        if body.subtree_end > index + 1:
            inertia = add_sym6(inertia, here.articulated)
            taken = add6(taken, here.carried)
        coupling = times_sym6(inertia, here.axis)
        here.inertia = dot6(here.axis, coupling) + body.armature
        pivot = here.inertia + here.passive_inertia + here.drive_inertia
        unbalanced = here.passive_impulse + here.drive_impulse - dot6(here.axis, taken)
        if body.paired_child > 0:
            child = work.bodies[body.paired_child]
            shared, dragged = child.shared_inertia, child.shared_inertia * child.compliance
            coupling = add_scaled6(coupling, child.coupling, -dragged)
            pivot -= dragged * (2.0 * dot6(here.axis, child.coupling) + shared)
            unbalanced -= shared * own_change(child)
        here.coupling, here.pivot, here.unbalanced = coupling, pivot, unbalanced
        if state.bodies[index].hold == MOVING:
            here.compliance = 1.0 / pivot
            yielded = scale6(coupling, here.compliance)
            inertia = less_outer(inertia, coupling, yielded)
            taken = add_scaled6(taken, yielded, unbalanced)
        else:
            here.compliance = 0.0
            taken = add_scaled6(taken, coupling, here.held_change)
        parent = work.bodies[body.parent]
        if body.is_last_child:
            parent.articulated, parent.carried = inertia, taken
        else:
            parent.articulated = add_sym6(parent.articulated, inertia)
            parent.carried = add6(parent.carried, taken)


@inline
def own_change(body: BodyWork) -> float:
    """Of the joint's velocity, if its parent kept its own."""
    return body.compliance * body.unbalanced + body.held_change


@kernel
def substitute(model: Model, work: Work, tree: Tree) -> None:
    """From the root outward: each joint's change of velocity, and each held joint's reaction."""
    for place in range(tree.bodies[0] + 1, tree.bodies[1]):
        index = model.bodies[place].by_depth
        here, parent = work.bodies[index], work.bodies[model.bodies[index].parent]
        inherited = parent.velocity_change
        remaining = here.unbalanced - here.shared_inertia * parent.change - dot6(here.coupling, inherited)
        change = here.compliance * remaining + here.held_change
        here.change = change
        here.reaction = here.pivot * change - remaining
        here.velocity_change = add_scaled6(inherited, here.axis, change)
