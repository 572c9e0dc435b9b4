"""Makes the tables of a finished draft."""

import math
from itertools import pairwise
from typing import Any, cast

import numpy as np

from tarsus.engine import coupling_tables as couplings
from tarsus.engine import fem_tables as fem
from tarsus.engine import model_tables as constant
from tarsus.engine import state_tables as changing
from tarsus.engine import work_tables as scratch
from tarsus.engine.beam_tables import Gauge
from tarsus.engine.build_attachments import SPARE_PUSHES
from tarsus.engine.build_friction import pair_entries
from tarsus.engine.build_ties import assign_lanes
from tarsus.engine.draft import Draft, Entry
from tarsus.engine.drives import tables as drives
from tarsus.engine.fluids import tables as fluids
from tarsus.engine.fluids.build import fluid_fields
from tarsus.engine.friction_tables import Pair
from tarsus.engine.rows import table, table_of
from tarsus.engine.world.build import Room
from tarsus.model import Scene


def model_tables(draft: Draft, scene: Scene, settings: Entry) -> constant.Model:
    assign_lanes(draft)
    pairs = table_of(Pair, pair_entries(draft, scene))  # adds to the numbers
    corners = table(constant.Corner, sum(map(len, draft.corners)))
    corners.position = np.concatenate([np.zeros((0, 3)), *draft.corners])
    numbers = table(fem.Number, sum(block.size for block in draft.numbers))
    numbers.value = np.concatenate([[], *map(np.ravel, draft.numbers)])
    return constant.Model(
        settings=table_of(constant.Settings, [settings]),
        trees=table_of(constant.Tree, draft.trees),
        bodies=table_of(constant.Body, draft.bodies),
        links=table_of(constant.Link, draft.links),
        colliders=table_of(constant.Collider, draft.colliders),
        corners=corners,
        fluids=table_of(fluids.Fluids, [fluid_fields(scene)]),
        parts=table_of(fluids.Part, draft.parts),
        drives=table_of(drives.Drive, draft.drives),
        batteries=table_of(drives.Battery, draft.batteries),
        fem_pads=table_of(fem.FemPad, draft.fem_pads),
        fem_nodes=table_of(fem.FemNode, draft.fem_nodes),
        pairs=pairs,
        numbers=numbers,
        couplings=table_of(couplings.Coupling, draft.couplings),
        pushes=table_of(constant.Push, draft.pushes + [{}] * SPARE_PUSHES),
        sensors=table_of(constant.Sensor, draft.sensors),
        gauges=table_of(Gauge, draft.gauges),
        peaks=table_of(constant.Peak, draft.peaks),
    )


def state_tables(draft: Draft, room: Room) -> changing.State:
    slots = table(changing.Slot, len(draft.slots) + 2 * room.touches)
    cast(Any, slots)[: len(draft.slots)] = table_of(changing.Slot, draft.slots)
    supports = draft.fem_pads[-1]["supports"][1] if draft.fem_pads else 0
    start = {
        "index": -1,
        "substep": -1,
        "tracked": -1,
        "peaks_are_recorded": True,
        "longest": draft.first_substep,
    }
    return changing.State(
        clock=table_of(changing.Clock, [start]),
        trees=table_of(changing.TreeState, draft.tree_states),
        bodies=table_of(changing.BodyState, draft.body_states),
        drives=table_of(drives.DriveState, draft.drive_states),
        couplings=table(couplings.CouplingState, len(draft.couplings)),
        slots=slots,
        meetings=table(changing.Meeting, 2 * room.meetings),
        odometers=table(changing.Odometer, room.movers),
        mover_pairs=table(changing.MoverPairState, room.mover_pairs),
        separations=table(changing.Separation, room.self_pairs),
        parts=table(fluids.PartState, len(draft.parts)),
        fem_pads=table(fem.FemPadState, len(draft.fem_pads)),
        fem_supports=table_of(fem.FemSupport, [{"last_index": -2}] * supports),
        fem_nodes=table_of(fem.FemNodeState, draft.fem_node_states),
    )


def work_tables(draft: Draft, model: constant.Model, room: Room) -> scratch.Work:
    """The solver's tables serve one island at a time. Where no two trees can touch, they share their rows."""
    trees, join = draft.trees, sum if room.touches else max
    ties = [len(range(*tree["couplings"])) for tree in trees]
    slots = [
        sum(len(range(*shape["slots"])) for shape in draft.shapes[slice(*tree["shapes"])]) for tree in trees
    ]
    unknowns = join(slots) + room.touches
    newton = min(draft.ports, scratch.NEWTON_PORTS)
    triangles = [count * (count + 1) // 2 for count in ties]
    model.trees.first_factor = np.cumsum([0, *triangles[:-1]])
    ports, responses = _ports(draft, shared=not room.touches)
    level = 0.0 if model.settings.has_ground[0] else -math.inf
    ground = {"normal": (0, 0, 1), "level": level, "collider": len(draft.colliders) - 1}
    pads = [entry for entry in draft.shapes if entry["kind"] in (constant.PAD, constant.FEM_PAD)]
    # In a scene with more than the ground, each node of a pad may be on another body than the one before it.
    patches = len(ports) + room.meetings + sum(len(range(*pad["slots"])) + 1 for pad in pads if room.touches)
    alone = [{"mass": tree["mass"], "give": scratch.GIVE / tree["mass"], "precision": 1.0} for tree in trees]
    return scratch.Work(
        counts=table(scratch.Counts, 1),
        trees=table_of(scratch.TreeWork, [{"island": index, "next": -1} for index in range(len(trees))]),
        islands=table_of(scratch.Island, [row | {"first_tree": index} for index, row in enumerate(alone)]),
        bodies=table(scratch.BodyWork, len(draft.bodies)),
        link_loads=table(scratch.LinkLoad, len(draft.links)),
        drives=table(drives.DriveWork, len(draft.drives)),
        couplings=table(couplings.CouplingWork, len(draft.couplings)),
        ports=table_of(scratch.Port, ports),
        patches=table(scratch.Patch, patches),
        contacts=table(scratch.Contact, len(draft.slots) + room.touches),
        colliders=table_of(scratch.ColliderWork, [{"only_ground": True}] * len(draft.colliders)),
        surfaces=table_of(scratch.Surface, [ground] * (draft.surfaces if room.touches else 1)),
        numbers=table(fem.Number, fem.SYSTEM + 6 * len(draft.fem_nodes)),
        limbs=table(scratch.Limb, 1 + max(model.bodies.limb, default=0)),
        arc=table(scratch.Arc, 1),
        responses=table(scratch.Response, responses),
        loads=table(fem.Number, len(draft.bodies) + len(draft.couplings)),
        coupling_shares=table(scratch.Share, assign_lanes(draft)),
        contact_groups=table(scratch.ContactGroup, unknowns // 4 + min(patches, unknowns)),
        coupling_factor=table(fem.Number, sum(triangles)),
        unknowns=table(scratch.Unknown, unknowns),
        tangents=table(scratch.Tangent, unknowns),
        near=table(scratch.Index, max(map(len, draft.corners), default=0)),
        equations=table(scratch.Equations, newton),
        block_places=table(scratch.Index, newton**2),
        blocks=table(scratch.Block, min(newton**2, scratch.NEWTON_BLOCKS)),
        secants=table(scratch.Secant, scratch.HISTORY * unknowns),
    )


def _ports(draft: Draft, shared: bool) -> tuple[list[Entry], int]:
    """And how many responses they need."""
    ports: list[Entry] = []
    responses = 0
    for index, (tree, following) in enumerate(pairwise([*draft.trees, {"first_port": draft.ports}])):
        first, rows = 0 if shared else responses, len(range(*tree["bodies"])) + len(range(*tree["couplings"]))
        count = following["first_port"] - tree["first_port"]
        ports += [{"tree": index, "first_response": first + number * rows} for number in range(count)]
        responses = max(responses, first + count * rows)
    return ports, responses
