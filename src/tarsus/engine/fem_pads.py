"""Pads whose nodes are coupled, f = C d + B ḋ with full matrices, before and after the solver.

The step treats them as `pads.py` does spring-dampers, so B is at least dt C. A sticking node is held to the
place where it began to stick, so what the solver's tolerance leaves over cannot add up to creep.
"""

import math

from tarsus.engine.fem_nodes import (
    NO_TANGENT,
    add_columns,
    mostly_sticks,
    put_at,
    vector_at,
    wrench_of_nodes,
)
from tarsus.engine.fem_tables import OPEN, SLIDING, STICKING, FemPad, FemPadState
from tarsus.engine.friction import squared_slip
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model, Shape
from tarsus.engine.spatial import Six, add_scaled6, at_point, scale6
from tarsus.engine.state_tables import State
from tarsus.engine.tree import offset_of
from tarsus.engine.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    compose,
    cross,
    dot,
    rotate,
    scale,
    sub,
    tangential,
    unrotate,
)
from tarsus.engine.work_tables import Work
from tarsus.model import Array

_RELAXED = 1e-12  # of the pad's size


@inline
def motion_in_pad(sole: FemPadState, motion: Six) -> Six:
    return (unrotate(sole.rotation, motion[0]), unrotate(sole.rotation, at_point(motion, sole.offset)))


@kernel
def deflect_fem_pad(model: Model, state: State, work: Work, shape: Shape, clearance: float) -> bool:
    """Bring the deflections to the clock's time. Returns whether a node may cross the pad's clearance."""
    pad, sole, dt = model.fem_pads[shape.fem_pad], state.fem_pads[shape.fem_pad], model.settings[0].dt
    if sole.relaxed:
        return clearance <= 0.0
    total, largest = ZERO, 0.0
    for index in range(pad.nodes[0], pad.nodes[1]):
        node = state.fem_nodes[index]
        deflection = add_scaled(node.deflection, node.rate, dt)
        node.spring = add_scaled(node.spring, sub(node.force, node.spring), dt * pad.decay)
        node.deflection, node.recovery = deflection, scale(deflection, pad.decay)
        total, largest = add(total, deflection), max(largest, dot(deflection, deflection))
    sole.mean_deflection = scale(total, 1.0 / (pad.nodes[1] - pad.nodes[0]))
    if pad.decay == 0.0:
        _find_recovery(model, state, work, pad)
    if clearance <= 0.0 or clearance * clearance <= largest or sole.touching > 0:
        return True
    sole.relaxed = largest < (_RELAXED * shape.reach) ** 2
    for index in range(pad.nodes[0], pad.nodes[1]):
        node = state.fem_nodes[index]
        node.force, node.rate = ZERO, scale(node.recovery, -1.0)
    return False


@inline
def _find_recovery(model: Model, state: State, work: Work, pad: FemPad) -> None:
    """Where the layers relax at different rates, C d and B⁻¹ C d take a product each."""
    numbers, (first, end) = work.numbers, pad.nodes
    count = end - first
    for place in range(count):
        put_at(numbers, pad.forces, place, ZERO)
        put_at(numbers, pad.slips, place, ZERO)
    for place in range(count):
        deflection = state.fem_nodes[first + place].deflection
        add_columns(model.numbers, pad.stiffness, place, deflection, numbers, pad.forces, 3 * count)
    for place in range(count):
        spring = state.fem_nodes[first + place].spring = vector_at(numbers, pad.forces, place)
        add_columns(model.numbers, pad.fluidity, place, spring, numbers, pad.slips, 3 * count)
    for place in range(count):
        state.fem_nodes[first + place].recovery = vector_at(numbers, pad.slips, place)


@kernel
def open_fem_pad(model: Model, state: State, work: Work, shape: Shape, origin: Vec3) -> None:
    """Place the nodes on the ground, and guess their forces and slips from the last step."""
    pad, sole, body = model.fem_pads[shape.fem_pad], state.fem_pads[shape.fem_pad], work.bodies[shape.body]
    world_from_pad, offset = compose(body.rotation, shape.rotation), offset_of(body, pad.origin)
    sole.rotation, sole.offset = world_from_pad, add(offset, rotate(world_from_pad, sole.mean_deflection))
    velocity = motion_in_pad(sole, body.velocity)  # at the clock's time; the last solution is as long before
    if sole.last_index == state.clock[0].index - 1:
        velocity = add_scaled6(scale6(velocity, 2.0), sole.velocity, -1.0)
    sole.velocity, sole.last_index, sole.relaxed = velocity, state.clock[0].index, False
    position, per_step, sole.turns = add(origin, sole.offset), 1.0 / model.settings[0].dt, 0
    for index in range(pad.nodes[0], pad.nodes[1]):
        node, warp = state.fem_nodes[index], sub(state.fem_nodes[index].deflection, sole.mean_deflection)
        node.arm = add(model.fem_nodes[index].position, warp)
        place = add(position, rotate(world_from_pad, node.arm))
        surface = work.surfaces[shape.surface + 1 + index - pad.nodes[0]]
        normal, gap = surface.normal, dot(surface.normal, place) - surface.level
        if node.touch != STICKING:
            node.anchor = place
        distance = add_scaled(tangential(sub(place, node.anchor), normal), normal, gap)
        node.normal = unrotate(world_from_pad, normal)
        node.lead = add_scaled(cross(velocity[0], warp), unrotate(world_from_pad, distance), per_step)
    if mostly_sticks(pad, sole):
        _guess_slips(model, state, work, pad, velocity)
    else:
        _guess_forces(model, state, work, pad, velocity)
    sole.wrench = wrench_of_nodes(state, work, pad)
    if sole.touching == 0:
        sole.tangent = NO_TANGENT


@inline
def _guess_slips(model: Model, state: State, work: Work, pad: FemPad, velocity: Six) -> None:
    numbers, count = work.numbers, pad.nodes[1] - pad.nodes[0]
    for place in range(count):
        put_at(numbers, pad.forces, place, ZERO)
    for place in range(count):
        node = state.fem_nodes[pad.nodes[0] + place]
        carried = add(at_point(velocity, model.fem_nodes[pad.nodes[0] + place].position), node.lead)
        slip = ZERO
        if node.touch != STICKING:
            slip = add(carried, node.rate) if node.touch == OPEN else tangential(node.slip, node.normal)
        put_at(numbers, pad.slips, place, slip)
        straining = add(sub(slip, carried), node.recovery)
        add_columns(model.numbers, pad.damping, place, straining, numbers, pad.forces, 3 * count)


@inline
def _guess_forces(model: Model, state: State, work: Work, pad: FemPad, velocity: Six) -> None:
    numbers, count = work.numbers, pad.nodes[1] - pad.nodes[0]
    for place in range(count):
        node = state.fem_nodes[pad.nodes[0] + place]
        carried = add(at_point(velocity, model.fem_nodes[pad.nodes[0] + place].position), node.lead)
        put_at(numbers, pad.slips, place, sub(carried, node.recovery))
        put_at(numbers, pad.forces, place, ZERO)
    for place in range(count):
        node = state.fem_nodes[pad.nodes[0] + place]
        if node.touch != OPEN:
            force = add(node.force, node.force_change)
            put_at(numbers, pad.forces, place, force)
            add_columns(model.numbers, pad.fluidity, place, force, numbers, pad.slips, 3 * count)


@kernel
def accept_fem_pad(model: Model, state: State, work: Work, index: int) -> float:
    """Keep the nodes' forces and rates. Returns the power that is lost in slip."""
    pad, sole, lost = model.fem_pads[index], state.fem_pads[index], 0.0
    for place in range(pad.nodes[1] - pad.nodes[0]):
        node, position = state.fem_nodes[pad.nodes[0] + place], model.fem_nodes[pad.nodes[0] + place].position
        force, slip = vector_at(work.numbers, pad.forces, place), vector_at(work.numbers, pad.slips, place)
        change = sub(force, node.force)
        # Only a smooth change is worth extrapolating.
        node.force_change = change if dot(change, change) < 0.25 * dot(force, force) else ZERO
        node.force, node.slip = force, slip
        node.rate = sub(sub(slip, node.lead), at_point(sole.velocity, position))
        if node.touch == SLIDING:
            lost -= min(0.0, dot(slip, tangential(force, node.normal)))
    return lost


@inline
def slip_of_pad(model: Model, state: State, index: int) -> float:
    """The squared speed of its slowest node. Its edges slip early, which must not lower the breakaway."""
    (first, end), least = model.fem_pads[index].nodes, math.inf
    for node in range(first, end):
        least = min(least, squared_slip(state.fem_nodes[node].slip, state.fem_nodes[node].normal))
    return least


@inline
def write_fem_pad(model: Model, state: State, shape: Shape, row: Array, column: int) -> float:
    """The nodes' pressures, from `column` on. Returns the energy that the pad stores."""
    (first, end), elastic = model.fem_pads[shape.fem_pad].nodes, 0.0
    for index in range(first, end):
        node = state.fem_nodes[index]
        pressing = max(0.0, dot(node.force, node.normal)) if node.touch != OPEN else 0.0
        row[column + index - first] = pressing / model.fem_nodes[index].area
        elastic += 0.5 * dot(node.deflection, node.spring)
    return elastic
