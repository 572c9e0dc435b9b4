"""The stages of the search for contacts."""

from tarsus.engine.jit import entry
from tarsus.engine.model_tables import Model
from tarsus.engine.state_tables import CROWDED, State
from tarsus.engine.work_tables import Work
from tarsus.engine.world.boxes import list_candidates, pass_on_speeds, place_boxes
from tarsus.engine.world.islands import form_islands
from tarsus.engine.world.meetings import forget_distances, meet
from tarsus.engine.world.self_pairs import list_self_pairs
from tarsus.engine.world.soles import meet_pads
from tarsus.engine.world.tables import World

_KNOCKS = 4  # from one body to the next, within a step


@entry
def search(model: Model, state: State, work: Work, world: World) -> None:
    """For bodies that are placed. Adds their contacts, patches and ports, and the planes under their pads."""
    if state.clock[0].geometry != world.search[0].geometry:
        forget_distances(state, world)
    for index in range(len(model.trees)):
        work.trees[index].island, work.trees[index].next = index, -1
    place_boxes(model, state, work, world)
    count = 0
    for knock in range(_KNOCKS + 1):
        count = list_candidates(model, world)
        if count <= 0 or knock == _KNOCKS or not pass_on_speeds(model, world):
            break
    if count >= 0:
        count = list_self_pairs(model, state, work, world, count)
    if count != 0 and len(work.surfaces) > 1:
        meet_pads(model, state, work, world)
    if not meet(model, state, work, world) or count < 0:
        state.clock[0].status = CROWDED
    form_islands(model, work)
