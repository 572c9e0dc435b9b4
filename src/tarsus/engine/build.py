"""Compiles a scene to the engine's tables."""

from collections.abc import Mapping
from dataclasses import dataclass

from tarsus.engine import channels
from tarsus.engine import model_tables as constant
from tarsus.engine import state_tables as changing
from tarsus.engine import work_tables as scratch
from tarsus.engine.allocation import model_tables, state_tables, work_tables
from tarsus.engine.build_attachments import add_gravity_compensation, add_pushes, add_sensors
from tarsus.engine.build_beams import add_beams
from tarsus.engine.build_file_sensors import link_file_sensors
from tarsus.engine.build_joints import add_joints
from tarsus.engine.build_pads import with_simulated_pads
from tarsus.engine.build_peaks import add_peaks
from tarsus.engine.build_shapes import add_shapes, touchers
from tarsus.engine.build_start import (
    may_start_at_an_impact,
    place_base,
    robot_size,
    start_poses,
    warn_of_coarse_step,
    warn_of_overlap,
)
from tarsus.engine.build_ties import add_ties
from tarsus.engine.build_tree import Skeleton, add_skeleton
from tarsus.engine.calls import address_of
from tarsus.engine.channels import Layout
from tarsus.engine.draft import Draft, Entry
from tarsus.engine.drives.build import add_drives
from tarsus.engine.drives.build_options import add_options, link_options
from tarsus.engine.fluids.build import add_parts
from tarsus.engine.instruments import Instruments, Readings, build_instruments
from tarsus.engine.world.build import build_world
from tarsus.engine.world.exclusions import can_collide
from tarsus.engine.world.tables import World
from tarsus.model import RobotSetup, Scene

DEFAULT_STEP = 1e-3

Tables = tuple[constant.Model, changing.State, scratch.Work, World]


@dataclass(frozen=True)
class Compiled:
    model: constant.Model
    state: changing.State
    work: scratch.Work
    world: World
    instruments: Instruments
    layout: Layout
    readings: Mapping[str, Readings]  # all that each robot's controller may know
    skeletons: Mapping[str, Skeleton]
    body_owners: list[tuple[str, str]]  # each body's robot and link
    warnings: list[str]


def compile_scene(scene: Scene, repair: bool = True) -> Compiled:
    """A servo's missing gain counts as zero. Without `repair`, inertias are taken as they are."""
    scene = with_simulated_pads(scene).replace(step=scene.step or DEFAULT_STEP)
    draft = Draft(Layout(scene.record.channels), can_collide(scene))
    skeletons = {name: _add_robot(draft, scene, name, repair) for name in scene.robots}
    world, room = build_world(draft, scene)
    robots = zip(scene.robots.values(), draft.trees, strict=True)
    elastic = [setup for setup, tree in robots if scene.solver.refine and (setup.pads or tree["has_springs"])]
    if any(may_start_at_an_impact(scene, setup) for setup in elastic):
        draft.first_substep = 1
    settings = {
        "dt": scene.step,
        "gravity": scene.gravity,
        "tolerance": scene.solver.tolerance,
        "max_sweeps": scene.solver.max_iterations,
        "refine": scene.solver.refine,
        "divides": bool(elastic),
        "recorded_peaks": draft.recorded_peaks,
        "has_ground": scene.ground is not None,
        "materials": len(draft.materials),
    }
    settings["column"] = draft.layout.add("solver", channels.SOLVER, channels.JOINTS)
    model = model_tables(draft, scene, settings)
    if room.touches:
        trial = (model, state_tables(draft, room), work_tables(draft, model, room), world)
        draft.warnings += _start_search(scene, trial, skeletons)
    state, work = state_tables(draft, room), work_tables(draft, model, room)
    link_file_sensors(model, state, work)
    link_options(model, state, work)
    instruments, readings = build_instruments(scene, draft.layout)
    return Compiled(
        model,
        state,
        work,
        world,
        instruments,
        draft.layout,
        readings,
        skeletons,
        draft.body_owners,
        draft.warnings,
    )


def _start_search(scene: Scene, tables: Tables, skeletons: Mapping[str, Skeleton]) -> list[str]:
    """Loads the search for contacts, and lets it look at the start. Returns its warnings."""
    from tarsus.engine.world.search import search
    from tarsus.engine.world.survey import survey

    tables[3].search.address = address_of(search, *tables)
    return survey(scene, tables, skeletons)


def _add_robot(draft: Draft, scene: Scene, name: str, repair: bool) -> Skeleton:
    setup = scene.robots[name]
    robot = setup.model
    lists = {key: getattr(draft, key) for key in ("shapes", "drives", "couplings", "pushes", "sensors")}
    starts = {key: len(rows) for key, rows in lists.items()}

    skeleton = add_skeleton(draft, name, robot, setup.floats, repair)
    inertias, parts = skeleton.inertias, touchers(setup)
    poses = skeleton.start = start_poses(scene, setup, parts)
    place_base(draft, setup, skeleton.anchor, poses[robot.root.name])
    geared = add_drives(draft, scene, name, skeleton, inertias)
    add_joints(draft, name, setup, skeleton, geared, following=scene.fidelity == "type1")
    size = robot_size(parts, poses)
    elastic = add_shapes(draft, scene, name, skeleton, parts, size)
    add_ties(draft, scene, name, skeleton, size)
    has_couplings = len(draft.couplings) > starts["couplings"]
    first_part, fluid_column = len(draft.parts), add_parts(draft, scene, name, skeleton)
    add_pushes(draft, setup, skeleton, inertias)
    add_gravity_compensation(draft, scene, name, skeleton)
    add_sensors(draft, name, setup, skeleton)
    add_beams(draft, scene, name, skeleton)
    options = add_options(draft, scene, name, starts["drives"])
    add_peaks(draft, name, skeleton)

    warn_of_overlap(draft, scene, name, skeleton, parts, size)
    warn_of_coarse_step(draft, scene, name, size)
    mass = sum(inertia.mass for inertia in inertias.values()) or 1e-300
    floats_freely = setup.floats and robot.base_losses is None  # else the base is simulated as six joints
    is_free = floats_freely and fluid_column < 0
    can_fly = is_free and all(tie.other for tie in (*setup.closures.values(), *setup.springs.values()))
    is_lone = is_free and not has_couplings and _is_one_free_body(draft.bodies[slice(*skeleton.bodies)])
    own = (
        *draft.bodies[slice(*skeleton.bodies)],
        *draft.drives[starts["drives"] :],
        *draft.couplings[starts["couplings"] :],
    )
    draft.trees.append(
        {key: (starts[key], len(rows)) for key, rows in lists.items()}
        | {"first_port": _add_ports(draft, setup, skeleton)}
        | {"moving_mass": sum(body.get("mass", 0.0) for body in draft.bodies[skeleton.anchor + 1 :]) or mass}
        | {"bodies": skeleton.bodies, "links": skeleton.links, "extent": size, "mass": mass}
        | {"recorded": _recorded_ends(draft, skeleton)}
        | {"parts": (first_part, len(draft.parts)), "fluid_column": fluid_column}
        | options
        | {"floats": floats_freely, "can_fly": can_fly, "is_lone": is_lone}
        | {"has_springs": any(entry.get("stiffness") or entry.get("is_elastic") for entry in own)}
        | {"is_prescribed": scene.fidelity == "type1" and bool(setup.joint_drives())}
        | {"column": draft.layout.add(name, channels.ROBOT, channels.TOTALS)}
    )
    draft.tree_states.append({"start_elastic": elastic})
    return skeleton


def _recorded_ends(draft: Draft, skeleton: Skeleton) -> tuple[int, int]:
    links = [index for index in range(*skeleton.links) if draft.links[index].get("group") == channels.LINKS]
    return max(links, default=-1) + 1, max((draft.links[index]["body"] for index in links), default=-1) + 1


def _add_ports(draft: Draft, setup: RobotSetup, skeleton: Skeleton) -> int:
    """Leaves room for one for each body that can touch. Returns the first."""
    first, links = draft.ports, [link.name for link in setup.model.links if link.collisions]
    links += [pad.link for _, pad in setup.link_pads()]
    draft.ports += len({skeleton.mounts[link].body for link in links})
    return first


def _is_one_free_body(bodies: list[Entry]) -> bool:
    """Of a floating tree."""
    laws = ("damping", "friction", "stiffness", "armature")
    return (
        len(bodies) == 7
        and bodies[-1].get("mass", 0) > 0
        and not any(body.get(law) for body in bodies for law in laws)
    )
