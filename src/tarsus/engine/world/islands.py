"""Groups the trees that touch each other into islands, and their contacts into patches."""

from tarsus.engine.jit import inline, kernel
from tarsus.engine.model_tables import Model
from tarsus.engine.patches import new_patch
from tarsus.engine.ports import port_of
from tarsus.engine.state_tables import State
from tarsus.engine.vectors import ZERO, sub
from tarsus.engine.work_tables import GIVE, Work
from tarsus.engine.world.meetings import first_meeting
from tarsus.engine.world.tables import Collider, World

# m/s², times dt²: 1 µm at 1 ms. A stack sways in ways that the solver finds slowly. Closing its least gaps at
# once, or extrapolating its forces, would feed that error back, and the stack would never be still.
_SLACK = 1.0
_EVEN = 10.0  # up to this ratio of masses, the solver keeps its tolerance


@kernel
def form_islands(model: Model, state: State, work: Work, world: World) -> None:
    first = first_meeting(state, state.clock[0].index)
    end = first + state.clock[0].meetings
    for index in range(len(model.trees)):
        work.trees[index].island, work.trees[index].next = index, -1
    for index in range(first, end):
        meeting = state.meetings[index]
        one, other = world.colliders[meeting.first], world.colliders[meeting.second]
        if meeting.slots[1] > meeting.slots[0] and other.moves:
            roots = _root(work, one.tree), _root(work, other.tree)
            work.trees[max(roots)].island = min(roots)
    for index in range(len(model.trees) - 1, -1, -1):
        placed, root = work.trees[index], _root(work, index)
        if root != index:
            placed.island, placed.next, work.trees[root].next = root, work.trees[root].next, index
        else:
            _weigh(model, work, index)
    contacts, bodies = 0, (-1, -1)
    for index in range(first, end):
        meeting = state.meetings[index]
        one, other = world.colliders[meeting.first], world.colliders[meeting.second]
        if meeting.slots[1] > meeting.slots[0]:
            if one.body != bodies[0] or other.body != bodies[1]:
                _open_patch(work, one, other, contacts)
            contacts, bodies = contacts + meeting.slots[1] - meeting.slots[0], (one.body, other.body)
            patch = work.patches[work.counts[0].patches - 1]
            patch.contacts = (patch.contacts[0], contacts)


@inline
def _root(work: Work, index: int) -> int:
    while work.trees[index].island != index:
        placed = work.trees[index]
        index = placed.island = work.trees[placed.island].island
    return index


@inline
def _weigh(model: Model, work: Work, root: int) -> None:
    """A light body under a heavy one hides the heavy one's error, so the solver must look closer."""
    island, index = work.islands[root], root
    island.mass, lightest, heaviest = 0.0, model.trees[root].mass, 0.0
    while index >= 0:
        mass, index = model.trees[index].mass, work.trees[index].next
        island.mass, lightest, heaviest = island.mass + mass, min(lightest, mass), max(heaviest, mass)
    island.give, island.precision = GIVE / island.mass, min(1.0, _EVEN * lightest / heaviest)
    island.slack = _SLACK * model.settings[0].dt ** 2 if work.trees[root].next >= 0 else 0.0


@inline
def _open_patch(work: Work, one: Collider, other: Collider, first_contact: int) -> None:
    placed = work.trees[one.tree]
    patch = new_patch(work, work.islands[placed.island], port_of(work, placed, one.body), first_contact)
    patch.shift = sub(placed.origin, work.trees[other.tree].origin) if other.tree >= 0 else ZERO
    if other.moves:
        patch.other_port = port_of(work, work.trees[other.tree], other.body)
