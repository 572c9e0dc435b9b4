"""Condenses a tree to its ports, so that the solver's cost does not depend on the size of the robot.

With Y the joints' responses to the ports and D the pivots, the ports' mobility is Yᵀ D⁻¹ Y.
"""

from tarsus.engine.coupling_terms import count_ends, coupling_end
from tarsus.engine.factor import own_change
from tarsus.engine.floating import base_of
from tarsus.engine.jit import inline, kernel
from tarsus.engine.lanes import Wide
from tarsus.engine.model_tables import Model, Tree
from tarsus.engine.spatial import ZERO_SIX, Six, add6, dot6
from tarsus.engine.state_tables import State
from tarsus.engine.wide import (
    Mat6,
    add_outer,
    inner,
    narrow,
    times_mat6,
    transposed_mat6,
    uniform_mat6,
    wide,
)
from tarsus.engine.work_tables import Port, Response, TreeWork, Work


@inline
def open_ports(work: Work, tree: Tree, placed: TreeWork) -> None:
    """Those of the couplings come first."""
    placed.ports = (tree.first_port, tree.first_port + tree.tie_ports)
    for index in range(placed.ports[0], placed.ports[1]):
        work.ports[index].body = -1


@inline
def port_of(work: Work, placed: TreeWork, body: int) -> int:
    """A body's port, which is opened if it has none."""
    first, end = placed.ports
    for index in range(end - 1, first - 1, -1):
        if work.ports[index].body == body:
            return index
    work.ports[end].body, placed.ports = body, (first, end + 1)
    return end


@inline
def _response(work: Work, port: Port, body: int) -> Response:
    return work.responses[port.responses + body]


@kernel
def condense(model: Model, state: State, work: Work, tree: Tree, placed: TreeWork) -> None:
    """Each port's responses, its velocity without any port's impulse, and the mobilities between ports."""
    for index in range(placed.ports[0], placed.ports[1]):
        port = work.ports[index]
        if port.body >= 0:
            _respond_to_body(model, work, tree, port)
            _find_velocities(model, state, work, tree, port)
        else:
            _respond_to_couplings(model, state, work, tree, port, index)
        for earlier in range(placed.ports[0], index + 1):
            matrix = _mobility(model, work, tree, port, work.ports[earlier])
            work.mobilities[port.row + earlier].matrix = matrix
            if earlier != index:
                work.mobilities[work.ports[earlier].row + index].matrix = transposed_mat6(matrix)


@kernel
def _respond_to_body(model: Model, work: Work, tree: Tree, port: Port) -> None:
    passed_on = uniform_mat6(1.0)  # the part of the port's impulse that reaches a joint, transposed
    index, child, base = port.body, -1, base_of(tree)
    while index != base:
        body = work.bodies[index]
        share = times_mat6(passed_on, body.axis)
        if model.bodies[index].paired_child == child:
            paired = work.bodies[child]
            share = share - _response(work, port, child).share * (paired.shared_inertia * paired.compliance)
        passed_on = _respond_along(work, port, index, share, passed_on)
        index, child = model.bodies[index].parent, index
    if tree.floats:
        passed_on = _respond_along(work, port, base, passed_on[2], passed_on)
        passed_on = _respond_along(work, port, base - 1, passed_on[1], passed_on)
        passed_on = _respond_along(work, port, base - 2, passed_on[0], passed_on)
        passed_on = _respond_along(work, port, base - 3, passed_on[5], passed_on)
        passed_on = _respond_along(work, port, base - 4, passed_on[4], passed_on)
        _response(work, port, base - 5).share = passed_on[3]


@inline
def _respond_along(work: Work, port: Port, index: int, share: Wide, passed_on: Mat6) -> Mat6:
    """Returns what is passed on from this joint."""
    _response(work, port, index).share = share
    body = work.bodies[index]
    return add_outer(passed_on, share * -body.compliance, body.coupling)


@inline
def _find_velocities(model: Model, state: State, work: Work, tree: Tree, port: Port) -> None:
    old_velocity = change = wide(ZERO_SIX)
    index = port.body
    while index != tree.bodies[0]:
        body = work.bodies[index]
        old_velocity = old_velocity + wide(body.axis) * state.bodies[index].v
        change = change + _response(work, port, index).share * own_change(body)
        index = model.bodies[index].parent
    port.old_velocity, port.free_velocity = narrow(old_velocity), narrow(old_velocity + change)


@kernel
def _respond_to_couplings(
    model: Model, state: State, work: Work, tree: Tree, port: Port, port_index: int
) -> None:
    for index in range(tree.bodies[0], tree.bodies[1]):
        _response(work, port, index).share = wide(ZERO_SIX)
    velocity = wide(ZERO_SIX)
    for index in range(tree.couplings[0], tree.couplings[1]):
        coupling = model.couplings[index]
        if coupling.port == port_index:
            for number in range(count_ends(coupling)):
                end = coupling_end(model, state, coupling, work.couplings[index], number)
                rate = _respond_to_end(model, state, work, tree, port, end, wide(coupling.lane))
                velocity = velocity + wide(coupling.lane) * rate
    port.old_velocity = narrow(velocity)
    for index in range(tree.bodies[0] + 1, tree.bodies[1]):
        share = _response(work, port, index).share
        velocity = velocity + share * own_change(work.bodies[index])
    port.free_velocity = narrow(velocity)


@inline
def _respond_to_end(
    model: Model, state: State, work: Work, tree: Tree, port: Port, end: tuple[int, Six, float], lane: Wide
) -> float:
    """`end` is a body, a wrench on it and a torque within its joint. Add the responses to them along a
    lane, and return their rate of work."""
    index, wrench, own = end
    passed_on, rate = wide(wrench), own * state.bodies[index].v
    while index != tree.bodies[0]:
        body, response = work.bodies[index], _response(work, port, index)
        share = own + inner(wide(body.axis), passed_on)
        passed_on = passed_on - body.coupling * (body.compliance * share)
        response.share = response.share + lane * share
        rate += dot6(body.axis, wrench) * state.bodies[index].v
        index, own = model.bodies[index].parent, -body.shared_inertia * body.compliance * share
    return rate


@inline
def _moved_by(model: Model, port: Port, body: int) -> bool:
    return port.body < 0 or body <= port.body < model.bodies[body].subtree_end


@inline
def _first_to_visit(tree: Tree, port: Port) -> int:
    return port.body if port.body >= 0 else tree.bodies[1] - 1


@inline
def _next_to_visit(model: Model, port: Port, body: int) -> int:
    """A body's port reaches that body's ancestors; a port of couplings may reach any joint."""
    return model.bodies[body].parent if port.body >= 0 else body - 1


@inline
def _mobility(model: Model, work: Work, tree: Tree, later: Port, earlier: Port) -> Mat6:
    matrix = uniform_mat6(0.0)
    index = _first_to_visit(tree, later)
    while index != tree.bodies[0]:
        compliance = work.bodies[index].compliance
        if compliance != 0.0 and _moved_by(model, earlier, index):
            moved = _response(work, later, index).share * compliance
            matrix = add_outer(matrix, moved, _response(work, earlier, index).share)
        index = _next_to_visit(model, later, index)
    return matrix


@kernel
def spread_impulse(work: Work, source: int, impulse: Six) -> None:
    """Add an impulse at one port, and its effect to the velocities of the other ports of its tree."""
    pushed = work.ports[source]
    first, end = work.trees[pushed.tree].ports
    for index in range(first, end):
        if index != source:
            port = work.ports[index]
            _move(port, work.mobilities[port.row + source].matrix, impulse)
    pushed.impulse = add6(pushed.impulse, impulse)


@inline
def _move(port: Port, mobility: Mat6, impulse: Six) -> None:
    port.velocity = narrow(wide(port.velocity) + times_mat6(mobility, impulse))


@inline
def own_mobility(work: Work, index: int) -> Mat6:
    return work.mobilities[work.ports[index].row + index].matrix


@kernel
def apply_impulse(work: Work, index: int, impulse: Six) -> None:
    """Add an impulse at a port, with its effect on every port."""
    _move(work.ports[index], own_mobility(work, index), impulse)
    spread_impulse(work, index, impulse)


@kernel
def load_joints(model: Model, work: Work, tree: Tree, placed: TreeWork) -> None:
    """Hand the ports' impulses back to the joints."""
    for port_index in range(placed.ports[0], placed.ports[1]):
        port = work.ports[port_index]
        index = _first_to_visit(tree, port)
        while index != tree.bodies[0]:
            work.bodies[index].unbalanced += inner(_response(work, port, index).share, wide(port.impulse))
            index = _next_to_visit(model, port, index)
