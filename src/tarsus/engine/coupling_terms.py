"""Couplings between joints' positions: sums of terms, each a polynomial in one position.

A term is TERM_SIZE of `Model.numbers`: a body, and the factors of q, q², q³ and q⁴.
"""

from tarsus.engine.coupling_tables import TERM_SIZE, Coupling, CouplingWork
from tarsus.engine.jit import inline
from tarsus.engine.model_tables import Model
from tarsus.engine.spatial import ZERO_SIX, Six
from tarsus.engine.state_tables import State


@inline
def _term(model: Model, coupling: Coupling, term: int) -> tuple[int, float, float, float, float]:
    numbers, at = model.numbers, coupling.first_term + TERM_SIZE * term
    body = int(numbers[at].value)
    return body, numbers[at + 1].value, numbers[at + 2].value, numbers[at + 3].value, numbers[at + 4].value


@inline
def sum_terms(model: Model, state: State, coupling: Coupling) -> tuple[float, float]:
    """The sum, and its rate's change per time if no joint accelerated."""
    total = curving = 0.0
    for term in range(coupling.terms):
        body, a, b, c, d = _term(model, coupling, term)
        q, v = state.bodies[body].q, state.bodies[body].v
        total += q * (a + q * (b + q * (c + q * d)))
        curving += v * v * (2.0 * b + q * (6.0 * c + q * 12.0 * d))
    return total, curving


@inline
def count_ends(coupling: Coupling) -> int:
    return coupling.terms if coupling.terms > 0 else 2


@inline
def coupling_end(
    model: Model, state: State, coupling: Coupling, here: CouplingWork, end: int
) -> tuple[int, Six, float]:
    """Where a unit of the coupling's force acts: a body, a wrench on it, and a torque within its joint."""
    if coupling.terms == 0:
        return (coupling.body, here.wrench, 0.0) if end == 0 else (coupling.other, here.other_wrench, 0.0)
    body, a, b, c, d = _term(model, coupling, end)
    q = state.bodies[body].q
    return body, ZERO_SIX, a + q * (2.0 * b + q * (3.0 * c + q * 4.0 * d))
