"""Compiles a scene to the engine's tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tarsus.engine import channels
from tarsus.engine import coupling_tables as couplings
from tarsus.engine import fem_tables as fem
from tarsus.engine import model_tables as constant
from tarsus.engine import state_tables as changing
from tarsus.engine import work_tables as scratch
from tarsus.engine.beam_tables import Gauge
from tarsus.engine.build_beams import add_beams
from tarsus.engine.build_friction import material_index, pair_entries
from tarsus.engine.build_joints import add_joints
from tarsus.engine.build_pads import with_simulated_pads
from tarsus.engine.build_shapes import add_shapes, touchers
from tarsus.engine.build_ties import add_ties, assign_lanes
from tarsus.engine.build_tree import Skeleton
from tarsus.engine.channels import Layout
from tarsus.engine.draft import Draft, Entry, pose_fields
from tarsus.engine.drives import tables as drives
from tarsus.engine.drives.build import add_drives
from tarsus.engine.fluids import tables as fluids
from tarsus.engine.fluids.build import add_parts, fluid_fields
from tarsus.engine.friction_tables import Pair
from tarsus.engine.instruments import Instruments, Readings, build_instruments
from tarsus.engine.rows import table, table_of
from tarsus.errors import located
from tarsus.model import Encoder, ForceTorque, Inertia, Pose, RobotSetup, Scene, integrable_inertias, matching
from tarsus.model.placing import terrain_lift

DEFAULT_STEP = 1e-3
_TOLERANCE = 1e-4
_MAX_SWEEPS = 200
_MARGIN = 1e-6  # of the robot's size
# Of the whole robot's mobility. Rigid points that hold the same motion, such as two feet under stuck joints,
# would have no definite forces. This lets a point give by a thousandth of g dt² (10 nm) under the robot's
# weight. It is elastic, so nothing creeps.
_GIVE = 1e-3


@dataclass(frozen=True)
class Compiled:
    model: constant.Model
    state: changing.State
    work: scratch.Work
    instruments: Instruments
    layout: Layout
    readings: Mapping[str, Readings]  # all that each robot's controller may know
    skeletons: Mapping[str, Skeleton]
    body_owners: list[tuple[str, str]]  # each body's robot and link
    warnings: list[str]


def compile_scene(scene: Scene, repair: bool = True) -> Compiled:
    """A servo's missing gain counts as zero. Without `repair`, inertias are taken as they are."""
    scene = with_simulated_pads(scene).replace(step=scene.step or DEFAULT_STEP)
    draft = Draft(Layout(scene.record.channels))
    skeletons = {name: _add_robot(draft, scene, name, repair) for name in scene.robots}
    settings = {
        "dt": scene.step,
        "gravity": scene.gravity,
        "tolerance": _TOLERANCE,
        "max_sweeps": _MAX_SWEEPS,
        "ground_material": material_index(draft, scene.ground.material) if scene.ground else 0,
        "materials": len(draft.materials),
    }
    settings["column"] = draft.layout.add("solver", channels.SOLVER, channels.JOINTS)
    model, state, work = _model(draft, scene, settings), _state(draft), _work(draft)
    instruments, readings = build_instruments(scene, draft.layout)
    return Compiled(
        model, state, work, instruments, draft.layout, readings, skeletons, draft.body_owners, draft.warnings
    )


def _add_robot(draft: Draft, scene: Scene, name: str, repair: bool) -> Skeleton:
    setup = scene.robots[name]
    robot = setup.model
    inertias = {link.name: link.inertia for link in robot.links}
    if repair:
        inertias, _ = integrable_inertias(robot, setup.floats)
    lists = {key: getattr(draft, key) for key in ("shapes", "drives", "couplings", "pushes", "sensors")}
    starts, first_contact = {key: len(rows) for key, rows in lists.items()}, len(draft.slots)

    skeleton = Skeleton(draft, name, robot, inertias, setup.floats)
    poses = _start_poses(scene, setup)
    _place_base(draft, setup, skeleton.anchor, poses[robot.root.name])
    geared = add_drives(draft, scene, name, skeleton, inertias)
    add_joints(draft, name, setup, skeleton, geared, following=scene.fidelity == "type1")
    size = _size(setup, poses)
    elastic = add_shapes(draft, scene, name, skeleton, poses, size)
    add_ties(draft, name, setup, skeleton, poses, size)
    assign_lanes(draft.couplings[starts["couplings"] :])
    first_part, fluid_column = len(draft.parts), add_parts(draft, scene, name, skeleton)
    _add_pushes(draft, setup, skeleton, inertias)
    _add_sensors(draft, name, setup, skeleton)
    add_beams(draft, scene, name, skeleton)

    _warn_of_overlap(draft, scene, name, skeleton, poses, size)
    mass = sum(inertia.mass for inertia in inertias.values()) or 1e-300
    draft.trees.append(
        {key: (starts[key], len(rows)) for key, rows in lists.items()}
        | {"bodies": skeleton.bodies, "links": skeleton.links, "first_contact": first_contact}
        | {
            "can_fly": setup.floats
            and fluid_column < 0
            and all(tie.other for tie in (*setup.closures.values(), *setup.springs.values()))
        }
        | {"parts": (first_part, len(draft.parts)), "fluid_column": fluid_column}
        | {"floats": setup.floats, "margin": _MARGIN * size, "mass": mass, "give": _GIVE / mass}
        | {"column": draft.layout.add(name, channels.ROBOT, channels.TOTALS)}
    )
    draft.tree_states.append({"start_elastic": elastic})
    return skeleton


def _start_poses(scene: Scene, setup: RobotSetup) -> dict[str, Pose]:
    """`world_from_link` of every link."""
    x, y, *z = setup.position or (0.0, 0.0)
    world_from_root = Pose.from_rpy((x, y, z[0] if z else 0.0), setup.rpy)
    poses = {
        link: world_from_root @ pose for link, pose in setup.model.link_poses(setup.start_positions()).items()
    }
    is_world = setup.model.root.name == "world" and not setup.floats
    surface = 0.0 if scene.ground else scene.water.level if scene.water else None
    if z or is_world:
        return poses
    parts = touchers(setup)
    lift = terrain_lift(scene, (part.placed(poses[part.link]) for part in parts))
    if surface is not None:
        lift = max(lift, surface - min((part.lowest(poses[part.link]) for part in parts), default=0.0))
    if math.isinf(lift):
        return poses
    return {link: Pose((0.0, 0.0, lift)) @ pose for link, pose in poses.items()}


def _place_base(draft: Draft, setup: RobotSetup, anchor: int, world_from_root: Pose) -> None:
    if not setup.floats:
        draft.bodies[anchor] |= pose_fields(world_from_root)
        return
    states = draft.body_states[anchor + 1 : anchor + 7]
    for state, v in zip(states, setup.velocity + setup.angular_velocity, strict=True):
        state["v"] = v
    for state, q in zip(states, world_from_root.position, strict=False):
        state["q"] = q
    states[-1]["orientation"] = world_from_root.quaternion


def _size(setup: RobotSetup, poses: dict[str, Pose]) -> float:
    """The greatest extent of the links' origins and all that can touch; 1 m for a mere point."""
    points, radius = [np.array([pose.position for pose in poses.values()])], 0.0
    for part in touchers(setup):
        corners, rounding = part.points()
        points.append(poses[part.link].apply(corners))
        radius = max(radius, rounding)
    return float(np.ptp(np.concatenate(points), axis=0).max()) + 2 * radius or 1.0


def _warn_of_overlap(
    draft: Draft, scene: Scene, name: str, skeleton: Skeleton, poses: dict[str, Pose], size: float
) -> None:
    if scene.ground is None:
        return
    moving = [
        part for part in touchers(scene.robots[name]) if skeleton.mounts[part.link].body != skeleton.anchor
    ]
    depth, link = max(((-part.lowest(poses[part.link]), part.link) for part in moving), default=(0.0, ""))
    if depth > 0.005 * size:
        message = f'The link "{link}" starts {depth:.3g} m below the ground, and is pushed out of it.'
        cure = "Raise the robot, or set `ground: null`."
        draft.warnings.append(located(f"{message} {cure}", scene.source.where("robots", name, "position")))


def _add_pushes(draft: Draft, setup: RobotSetup, skeleton: Skeleton, inertias: Mapping[str, Inertia]) -> None:
    for push in setup.pushes:
        for link in matching(push.link, skeleton.mounts):
            mount = skeleton.mounts[link]
            point = mount.body_from_link.apply(push.position or inertias[link].center)
            draft.pushes.append(
                {"body": mount.body, "link": mount.link, "position": point}
                | {"force": push.force, "torque": push.torque}
                | {"start": push.start, "stop": push.start + (push.duration or math.inf)}
            )


def _add_sensors(draft: Draft, name: str, setup: RobotSetup, skeleton: Skeleton) -> None:
    """Their true values. `instruments` makes the measured ones of them."""
    for sensor_name, sensor in setup.sampled_sensors.items():
        if isinstance(sensor, Encoder):
            continue
        kind, fields, link = constant.IMU, channels.IMU, sensor.link or ""
        if isinstance(sensor, ForceTorque):
            kind, fields = constant.FORCE_TORQUE, channels.FORCE_TORQUE
            link = setup.model.joint[sensor.joint].child if sensor.joint else link
        if not sensor.is_ideal:
            fields = tuple((f"true_{part}", unit, width) for part, unit, width in fields)
        mount = skeleton.mounts[link]
        column = draft.layout.add(f"{name}/sensors/{sensor_name}", fields, channels.SENSORS)
        beyond = (mount.link, mount.link + len(setup.model.links_beyond(link)))
        body_from_sensor = mount.body_from_link @ sensor.link_from_part
        entry = {"kind": kind, "body": mount.body, "links": beyond, "column": column}
        draft.sensors.append(entry | pose_fields(body_from_sensor))
        if isinstance(sensor, ForceTorque) and sensor.extra_mass:
            # An IMU at that mass, in the next columns, tells what force it takes.
            entry |= {"kind": constant.IMU, "column": draft.layout.reserve(sum(f[2] for f in channels.IMU))}
            draft.sensors.append(entry | pose_fields(body_from_sensor @ Pose(sensor.extra_mass_position)))


def _model(draft: Draft, scene: Scene, settings: Entry) -> constant.Model:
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
        shapes=table_of(constant.Shape, draft.shapes),
        corners=corners,
        fluids=table_of(fluids.Fluids, [fluid_fields(scene)]),
        parts=table_of(fluids.Part, draft.parts),
        drives=table_of(drives.Drive, draft.drives),
        fem_pads=table_of(fem.FemPad, draft.fem_pads),
        fem_nodes=table_of(fem.FemNode, draft.fem_nodes),
        pairs=pairs,
        numbers=numbers,
        couplings=table_of(couplings.Coupling, draft.couplings),
        pushes=table_of(constant.Push, draft.pushes),
        sensors=table_of(constant.Sensor, draft.sensors),
        gauges=table_of(Gauge, draft.gauges),
    )


def _state(draft: Draft) -> changing.State:
    return changing.State(
        clock=table_of(changing.Clock, [{"index": -1}]),
        trees=table_of(changing.TreeState, draft.tree_states),
        bodies=table_of(changing.BodyState, draft.body_states),
        drives=table_of(drives.DriveState, draft.drive_states),
        couplings=table(couplings.CouplingState, len(draft.couplings)),
        slots=table_of(changing.Slot, draft.slots),
        parts=table(fluids.PartState, len(draft.parts)),
        fem_pads=table_of(fem.FemPadState, [{"last_index": -2}] * len(draft.fem_pads)),
        fem_nodes=table_of(fem.FemNodeState, draft.fem_node_states),
    )


def _work(draft: Draft) -> scratch.Work:
    """The solver's tables serve one tree at a time, so the largest tree sizes them."""
    ports = bodies = unknowns = equations = 0
    for tree in draft.trees:
        shapes, tied = draft.shapes[slice(*tree["shapes"])], len(range(*tree["couplings"]))
        ports = max(ports, len({shape["body"] for shape in shapes}) + math.ceil(tied / 6))
        equations = max(equations, tied)
        bodies = max(bodies, len(range(*tree["bodies"])))
        unknowns = max(unknowns, tied + sum(len(range(*shape["slots"])) for shape in shapes))
    newton = min(3 * unknowns, scratch.NEWTON_SIZE)
    return scratch.Work(
        trees=table(scratch.TreeWork, len(draft.trees)),
        bodies=table(scratch.BodyWork, len(draft.bodies)),
        drives=table(drives.DriveWork, len(draft.drives)),
        couplings=table(couplings.CouplingWork, len(draft.couplings)),
        contacts=table(scratch.Contact, len(draft.slots)),
        numbers=table(fem.Number, fem.SYSTEM + 6 * len(draft.fem_nodes)),
        ports=table(scratch.Port, ports),
        responses=table(scratch.Response, ports * bodies),
        mobilities=table(scratch.Mobility, ports * ports),
        coupling_factor=table(fem.Number, equations * (equations + 1) // 2),
        unknowns=table(scratch.Unknown, unknowns),
        equations=table(scratch.Equation, newton + 1),
        system=table(fem.Number, newton * (newton + 1)),
        secants=table(scratch.Secant, scratch.HISTORY * unknowns),
    )
