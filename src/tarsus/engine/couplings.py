"""The couplings in the solver. They are all linear, so each sweep solves for them at once, by L D Lᵀ."""

from tarsus.engine.coupling_tables import SPRING, Coupling, CouplingState, CouplingWork
from tarsus.engine.fem_tables import Number
from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model, Tree
from tarsus.engine.ports import apply_impulse
from tarsus.engine.spatial import ZERO_SIX, add_scaled6, dot6
from tarsus.engine.state_tables import State
from tarsus.engine.vectors import ZERO
from tarsus.engine.wide import (
    inner,
    times_mat6,
    wide,
)
from tarsus.engine.work_tables import Unknown, Work

_REDUNDANT = 1e-10  # a pivot below this share of its mobility: a planar loop needs no third equation
_NEGLIGIBLE = 1e-9  # of a mobility or an inertia


@inline
def _entry(work: Work, tree: Tree, row: int, column: int) -> Number:
    return work.coupling_factor[tree.first_factor + row * (row + 1) // 2 + column]


@inline
def _unknown(work: Work, index: int) -> Unknown:
    return work.unknowns[work.couplings[index].unknown]


@kernel
def weigh_couplings(model: Model, state: State, work: Work, tree: Tree) -> None:
    """Set each coupling's law, and factorise their mobilities."""
    first = tree.couplings[0]
    for row in range(tree.couplings[1] - first):
        coupling, here = model.couplings[first + row], work.couplings[first + row]
        unknown = work.unknowns[here.unknown]
        for column in range(row + 1):
            earlier = model.couplings[first + column]
            matrix = work.mobilities[work.ports[coupling.port].row + earlier.port].matrix
            value = inner(wide(coupling.lane), times_mat6(matrix, earlier.lane))
            unknown.weight = value  # the last one is its own
            for before in range(column):
                pivot = work.couplings[first + before].pivot
                value -= (
                    _entry(work, tree, row, before).value * _entry(work, tree, column, before).value * pivot
                )
            pivot = work.couplings[first + column].pivot
            _entry(work, tree, row, column).value = (
                value if column == row else value / pivot if pivot > 0.0 else 0.0
            )
        least = _NEGLIGIBLE / tree.mass
        mobility = max(unknown.weight, least)
        rate = dot6(coupling.lane, work.ports[coupling.port].old_velocity)
        _set_law(coupling, state.couplings[first + row], here, rate, mobility, state.clock[0].kick)
        here.pivot = _entry(work, tree, row, row).value + here.compliance
        if here.compliance == 0.0 and (unknown.weight < least or here.pivot < _REDUNDANT * mobility):
            here.pivot, unknown.impulse = 0.0, ZERO
        if coupling.has_own_joint:  # whose mobility would dwarf all else in the solver's measure of error
            unknown.weight = max(unknown.weight - work.bodies[coupling.body].compliance, least)


@inline
def _set_law(
    coupling: Coupling, memory: CouplingState, here: CouplingWork, rate: float, mobility: float, kick: float
) -> None:
    """A spring, or a closure that has let go, gives an impulse less an inertia times its change of rate."""
    if coupling.kind != SPRING and not memory.is_idle:
        return
    impulse, inertia = -kick * here.pull, _NEGLIGIBLE / mobility
    if not memory.is_idle:
        impulse += here.spring[0] - kick * coupling.damping * rate * is_stretched(coupling, here)
        inertia = max(inertia, here.spring[1])
    here.compliance, here.excess = 1.0 / inertia, -rate - impulse / inertia


@inline
def is_stretched(coupling: Coupling, here: CouplingWork) -> bool:
    """Whether a spring's damper acts."""
    return here.error > coupling.rest or not coupling.is_tendon


@kernel
def sweep_couplings(model: Model, work: Work, tree: Tree) -> None:
    first, count = tree.couplings[0], tree.couplings[1] - tree.couplings[0]
    for row in range(count):
        coupling, here = model.couplings[first + row], work.couplings[first + row]
        unknown = work.unknowns[here.unknown]
        wrong = dot6(coupling.lane, work.ports[coupling.port].velocity)
        wrong += here.compliance * unknown.impulse[0] + here.excess
        for column in range(row):
            wrong += _entry(work, tree, row, column).value * _unknown(work, first + column).change[0]
        unknown.change = (-wrong, 0.0, 0.0)
    added = ZERO_SIX
    for row in range(count - 1, -1, -1):
        coupling, here = model.couplings[first + row], work.couplings[first + row]
        unknown = work.unknowns[here.unknown]
        change = unknown.change[0] / here.pivot if here.pivot > 0.0 else 0.0
        for later in range(row + 1, count):
            change -= _entry(work, tree, later, row).value * _unknown(work, first + later).change[0]
        unknown.change, unknown.impulse = (change, 0.0, 0.0), (unknown.impulse[0] + change, 0.0, 0.0)
        added = add_scaled6(added, coupling.lane, change)
        if row % 6 == 0:
            apply_impulse(work, coupling.port, added)
            added = ZERO_SIX
