"""Takes a tree's new velocities, and books the work that was done on it over the kick."""

from tarsus.engine.calls import call
from tarsus.engine.drives.stages import accept_drives
from tarsus.engine.drives.tables import DRAW_POWER
from tarsus.engine.floating import ahead, base_of, base_velocity
from tarsus.engine.fluids.stages import accept_fluids
from tarsus.engine.jit import inline
from tarsus.engine.joints import accept_joints
from tarsus.engine.model_tables import Model, Tree
from tarsus.engine.spatial import dot6
from tarsus.engine.state_tables import State, TreeState
from tarsus.engine.ties import accept_couplings
from tarsus.engine.tree import push_wrench
from tarsus.engine.vectors import add
from tarsus.engine.work_tables import TreeWork, Work


@inline
def accept_tree(
    model: Model, state: State, work: Work, tree: Tree, placed: TreeWork, account: TreeState
) -> None:
    driven, joint_loss, lost_later = accept_joints(model, state, work, tree)
    ideal, supplied, copper_loss, gear_loss = accept_drives(model, state, work, tree)
    driven += ideal
    account.drive_last = (supplied, copper_loss, gear_loss)
    account.drive_total = add(account.drive_total, account.drive_last)
    touched, touched_later, slip_loss = placed.contact_work
    pulled, tie_loss = accept_couplings(model, state, work, tree)
    driven, joint_loss = driven + pulled, joint_loss + tie_loss
    if tree.fluid_column >= 0:
        accept_fluids(model, state, work, tree, account)
    pushed = _work_of_pushes(model, state, work, tree)
    total = account.total
    if state.clock[0].substep == 0:  # all of the first kick lies after the start
        lost_later = touched_later = 0.0
    account.last = (driven, pushed, joint_loss + lost_later, touched + touched_later, slip_loss)
    account.total = (
        total[0] + driven,
        total[1] + pushed,
        total[2] + joint_loss,
        total[3] + touched,
        total[4] + slip_loss,
    )
    if tree.battery >= 0:
        call(tree.options_address, (model, state, work, tree.number, DRAW_POWER))


@inline
def _work_of_pushes(model: Model, state: State, work: Work, tree: Tree) -> float:
    clock, done = state.clock[0], 0.0
    for push_index in range(tree.pushes[0], tree.pushes[1]):
        push = model.pushes[push_index]
        wrench = push_wrench(push, work.bodies[push.body], clock)
        index, middle = push.body, -0.5 * clock.kick
        while index > base_of(tree):
            done += clock.kick * dot6(wrench, work.bodies[index].axis) * ahead(state, index, middle)
            index = model.bodies[index].parent
        done += clock.kick * dot6(wrench, base_velocity(state, tree, middle)) if tree.floats else 0.0
    return done
