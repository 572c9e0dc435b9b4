"""The stages of the search for contacts."""

from tarsus.engine.jit import entry
from tarsus.engine.model_tables import Model
from tarsus.engine.state_tables import CROWDED, State
from tarsus.engine.work_tables import Work
from tarsus.engine.world.boxes import list_candidates, pass_on_speeds, place_boxes
from tarsus.engine.world.islands import form_islands
from tarsus.engine.world.meetings import meet
from tarsus.engine.world.soles import forget_surfaces
from tarsus.engine.world.tables import World

_KNOCKS = 4  # from one body to the next, within a step


@entry
def search(model: Model, state: State, work: Work, world: World) -> None:
    """For bodies that are placed. Adds their contacts, patches and ports, and the planes under their pads."""
    place_boxes(model, work, world)
    has_room = True
    for knock in range(_KNOCKS + 1):
        has_room = list_candidates(model, world)
        if not has_room or knock == _KNOCKS or not pass_on_speeds(model, world):
            break
    forget_surfaces(model, work, world)
    if not meet(model, state, work, world) or not has_room:
        state.clock[0].status = CROWDED
    form_islands(model, state, work, world)
