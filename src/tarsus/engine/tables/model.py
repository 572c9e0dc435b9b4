"""`Model`: the constants of a compiled scene.

Each robot or loose object is a kinematic tree, with its bodies in depth-first order. The first body is an
anchor at rest in the world. Every other body has exactly one degree of freedom, along or about the z axis of
its frame. A joint with more is a chain of massless bodies, and links behind fixed joints are merged into one
body. So one index names both a body and its joint.

Rows refer to each other by index. A range of rows is a pair: the first index, and one past the last. A
`column` is the place of an item's first channel in the row of outputs.
"""

from typing import NamedTuple

from tarsus.algebra.spatial import Sym3
from tarsus.algebra.vectors import Mat3, Vec3
from tarsus.engine.tables.beams import Gauge
from tarsus.engine.tables.constraints import ConstraintRow
from tarsus.engine.tables.drives import Battery, Drive
from tarsus.engine.tables.fem_pads import FemNode, FemPad, Number
from tarsus.engine.tables.fluids import Fluids, Part
from tarsus.engine.tables.friction import Pair
from tarsus.jit.bundles import bundle
from tarsus.jit.rows import Row, Table

# Body.kind. A ball joint is three bodies: BALL_AXIS, BALL_AXIS and BALL. Their axes are fixed in the parent,
# and the last one holds the joint's rotation.
ANCHOR, HINGE, SLIDE, BALL_AXIS, BALL = range(5)
# Body.drive. A SERVO is an ideal PD servo, or a torque source if it has no gains. A FOLLOWER has a prescribed
# motion: it is always on its target. A joint that a row of `Model.drives` moves is PASSIVE.
PASSIVE, SERVO, FOLLOWER = range(3)
# Collider.kind. The first three are convex shapes. Each point of a FEW_POINTS shape has its own slot in the
# contact cache, while a HULL and a CYLINDER move their lowest points into their slots. A PAD has a slot for
# each node, and a FEM_PAD three for each support. The last three kinds never move.
FEW_POINTS, HULL, CYLINDER, PAD, FEM_PAD, FIXED_SOLID, MESH, PLANE = range(8)
# Peak.kind
OF_JOINT, OF_GEAR, OF_WINDING, OF_ROTOR, OF_BATTERY, OF_LINK, OF_BEAM = range(7)
# Sensor.kind
IMU, FORCE_TORQUE, FROM_FILE = range(3)


class Settings(Row):
    dt: float  # the scene's step [s]
    gravity: Vec3  # [m/s²]
    tolerance: float  # the contact solver's error in the impulses, relative to the impulses
    max_iterations: int  # of one contact solve
    refine: bool  # True if a contact solve that does not converge is tried again from zero
    divides: bool  # True if impacts divide a step: `refine` is on, and the scene has pads or springs
    recorded_peaks: int  # how many of `Model.peaks` are recorded; those come first
    materials: int  # how many materials there are
    has_ground: bool
    column: int  # of the solver's channels


class Tree(Row):
    """One robot or loose object. Its fields that are pairs are ranges of rows, except for `recorded`."""

    bodies: tuple[int, int]
    links: tuple[int, int]
    recorded: tuple[int, int]  # one past the last recorded link, and one past the last body that has one
    shapes: tuple[int, int]  # its colliders that move
    drives: tuple[int, int]
    constraints: tuple[int, int]
    pushes: tuple[int, int]
    sensors: tuple[int, int]
    number: int  # its own index
    options_address: int  # of the compiled optional drive code, or 0 if its drives need none
    has_cranks: bool
    battery: int  # its row of `Model.batteries`, or −1
    battery_column: int
    first_block: int  # where its rows of `Work.blocks` start
    first_factor: int  # where its triangle starts in `Work.constraint_factor`
    parts: tuple[int, int]  # its shapes in a fluid
    fluid_column: int  # −1 in a scene without fluids
    floats: bool  # True for a floating base; see `multibody/floating_base.py`
    is_free_body: bool  # True for a single rigid body with no joint laws, constraint rows or fluid forces
    has_springs: bool  # True if it has springs in its joints or gears, or between its links
    is_prescribed: bool  # True if it has FOLLOWER joints
    can_fly: bool  # True if only gravity, pushes and contacts act on it from outside
    mass: float  # [kg]
    moving_mass: float  # the mass without what is fixed to the world [kg]
    extent: float  # its size at the start [m]
    column: int


class Body(Row):
    """A rigid body, and the joint of one degree of freedom that connects it to its parent."""

    kind: int
    parent: int
    carrier: int  # the body in which the joint's axis is fixed: the parent, except within a ball joint
    subtree_end: int  # one past its last descendant
    # The body that would have this index if the tree were sorted by depth. Passes over the tree take that
    # order: consecutive bodies are then independent, and the processor can overlap their work.
    by_depth: int
    limb: int  # its row of `Work.limbs`
    paired_child: int  # the child whose joint shares a drive linkage with this one, or 0
    parts: tuple[int, int]  # its range of `Model.parts`
    rotation: Mat3  # parent_from_body with the joint at zero
    position: Vec3  # in the parent's frame, with the joint at zero [m]
    mass: float  # [kg]
    center: Vec3  # of mass, in the body's frame [m]
    tensor: Sym3  # the inertia about the centre of mass, in the body's axes [kg m²]
    drive: int
    kp: float  # [N m/rad]
    kd: float  # [N m s/rad]
    max_torque: float  # the servo's limit [N m]
    damping: float  # [N m s/rad]
    friction: float  # dry friction [N m]
    friction_slope: float  # its relative change with the position [1/rad]
    friction_center: float  # the position at which it equals `friction` [rad]
    stiffness: float  # [N m/rad]
    rest: float  # the position at which the spring is relaxed [rad]
    armature: float  # an inertia that acts on this joint alone [kg m²]
    tracks_turn: bool  # True for a BALL with a spring or a limit: its three q then hold its rotation vector
    lower: float  # the end stops [rad]
    upper: float
    position_column: int  # −1 where there is no such channel
    velocity_column: int
    torque_column: int
    target_column: int
    frames: tuple[int, int]  # the rows of `Model.links` that are named frames on this body
    carries_base: bool  # True for an anchor whose next six bodies are a floating base with joint laws
    has_optional_laws: bool  # True if any of the following is not zero
    torque_center: float  # the servo's torque stays within `max_torque` of this [N m]
    time_constant: float  # of a first-order filter on the servo's command [s]
    stiffness_terms: tuple[float, float]  # b, c in the spring's torque −(stiffness x + b x² + c x³)
    damping_terms: tuple[float, float]  # b, c in the torque −(damping v + b v |v| + c v³)


class Link(Row):
    """A link of the robot's file, or a named frame, placed on the body that it is merged into."""

    body: int
    rotation: Mat3  # body_from_link
    position: Vec3  # in the body's frame [m]
    mass: float  # [kg]
    center: Vec3  # of mass, in the body's frame [m]
    tensor: Sym3  # the inertia about that centre, in the body's axes [kg m²]
    column: int
    group: int  # the flag of its channels' group; see `channels.py`


class Collider(Row):
    """A collision shape, a pad, a part of the terrain, or the ground.

    Those that move come first, in the order of their bodies, and the ground is last. Vectors are in the
    body's frame, or for terrain in the part's own frame.
    """

    kind: int
    body: int  # the body, the tree and the link are −1 for the terrain and the ground
    tree: int
    link: int
    moves: bool
    meets_ground: bool
    is_swept: bool  # True if it may touch another tree or the terrain, and so takes part in sweep and prune
    is_soft: bool  # True if its contact points are spring-dampers
    is_elastic: bool  # True for a pad or a beam: its compliance is physical, so an impact has a finite force
    center: Vec3  # of its bounding box [m]
    half_extent: Vec3  # of that box [m]
    reach: float  # the radius of its bounding sphere about `center` [m]
    radius: float  # the shape is the convex hull of its points, rounded by this radius [m]
    curve: tuple[int, int]  # the range of `Model.numbers` with a node's nonlinear force along z, if any
    per_thickness: float  # the inverse of how far a pad can be compressed [1/m]; 0 if it has no such limit
    corners: tuple[int, int]  # its points, nodes or proxy contacts, in `Model.corners`
    slots: tuple[int, int]  # its range of the contact cache, `State.slots`
    pads: tuple[int, int]  # for a shape, the range of the colliders that are pads on its body
    material: int
    grain: Vec3  # the reference direction of anisotropic friction
    rotation: Mat3  # body_from_pad, body_from_cylinder or world_from_part
    position: Vec3  # of a part of the terrain, in the world [m]
    cylinder: tuple[float, float]  # radius and half length [m]
    stiffness: Vec3  # of one point, along the axes of `rotation` [N/m]
    flexibility: Vec3  # the inverse of that stiffness [m/N]
    fluidity: Vec3  # the inverse of one point's damping [m/(N s)]
    damping: float  # of one point along z, as the scene gives it [N s/m]
    fem_pad: int  # its row of `Model.fem_pads`
    first_surface: int  # where a pad's nodes start in `Work.surfaces`
    column: int
    # If a body has several rigid colliders, the first holds their number and their common bounding box.
    bunch: int
    bunch_center: Vec3
    bunch_half_extent: Vec3
    # For the search between bodies and with the terrain:
    form: int  # the index of its convex solid or its mesh in `World.geometry`
    mask: tuple[int, int]  # two collide if either's first mask shares a bit with the other's second
    group: int  # the group of its tree, for `World.flags`
    swing: float  # how fast its surface can advance, per angular speed [m/rad]
    thickness: float  # its least extent; for a pad, how far the link's shapes lie behind its face [m]


class Corner(Row):
    position: Vec3


class Push(Row):
    """An external force and torque on a link, for an interval of time."""

    body: int
    link: int
    position: Vec3  # the point of application, in the body's frame [m]
    force: Vec3  # [N]
    torque: Vec3  # [N m]
    start: float  # [s]
    stop: float  # [s]


class Sensor(Row):
    """An ideal sensor. The tables of sensor errors are in `sensors.py`."""

    kind: int
    body: int
    rotation: Mat3  # body_from_sensor
    position: Vec3  # in the body's frame [m]
    links: tuple[int, int]  # those beyond a force/torque sensor, or those whose contacts or masses it sums
    column: int
    # The remaining fields are for a sensor from the robot's file, and follow those of `FileSensor`.
    address: int  # of the compiled code that reads such sensors
    quantity: int
    tree: int
    width: int
    reference_body: int  # −1 for the world, as `body` may be
    reference_rotation: Mat3  # body_from_reference
    reference_position: Vec3
    source_column: int  # of a joint's quantity
    factor: float
    zone: int
    half_size: Vec3
    other_links: tuple[int, int]  # the ground and the terrain count as link −1
    cutoff: float


class Peak(Row):
    """A load whose largest magnitude between two recorded rows is kept. See `outputs/peaks.py`."""

    kind: int
    source: int  # by `kind`: the index of the body, drive, tree or link, or a beam's column
    tree: int
    is_rigid: bool  # True if a rigid impact can reach it, so that it also has a channel for the impulse
    column: int
    impulse_column: int  # of that channel, or the same as `column` if it has none


@bundle
class Model(NamedTuple):
    """All that stays constant during a run."""

    settings: Table[Settings]  # one row
    trees: Table[Tree]
    bodies: Table[Body]
    links: Table[Link]
    colliders: Table[Collider]
    corners: Table[Corner]
    fluids: Table[Fluids]  # one row
    parts: Table[Part]
    drives: Table[Drive]
    batteries: Table[Battery]
    fem_pads: Table[FemPad]
    fem_nodes: Table[FemNode]
    pairs: Table[Pair]  # the index is first material × `Settings.materials` + second material
    numbers: Table[Number]  # data of varying length, such as matrices, curves and friction metrics
    constraints: Table[ConstraintRow]
    pushes: Table[Push]
    sensors: Table[Sensor]
    gauges: Table[Gauge]
    peaks: Table[Peak]
