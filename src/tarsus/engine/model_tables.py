"""The constants of a compiled scene.

Each robot is a tree of bodies in depth-first order. Its first body is an anchor at rest in the world. Every
other body has exactly one degree of freedom: a joint with more is a chain of massless bodies, and links
behind fixed joints are merged into their body. A body's axis is the z axis of its frame.
The passes over a tree go by depth: neighbours then lie in different limbs, and the processor overlaps them.
A `column` is the place of an item's first channel in the row of outputs.
"""

from typing import NamedTuple

from tarsus.engine.beam_tables import Gauge
from tarsus.engine.bundles import bundle
from tarsus.engine.coupling_tables import Coupling
from tarsus.engine.drives.tables import Drive
from tarsus.engine.fem_tables import FemNode, FemPad, Number
from tarsus.engine.fluids.tables import Fluids, Part
from tarsus.engine.friction_tables import Pair
from tarsus.engine.rows import Row, Table
from tarsus.engine.spatial import Sym3
from tarsus.engine.vectors import Mat3, Vec3

# Body.kind. A ball joint is BALL_AXIS, BALL_AXIS, BALL: three axes fixed in its parent, then its rotation.
ANCHOR, HINGE, SLIDE, BALL_AXIS, BALL = range(5)
# Body.drive. A SERVO without gains is a torque source; a FOLLOWER is on its target whatever that takes.
# A joint that is moved by a row of `Model.drives` is PASSIVE here.
PASSIVE, SERVO, FOLLOWER = range(3)
# Shape.kind. Each of FEW_POINTS has its own slot; a HULL and a CYLINDER move points into their slots.
# A PAD has a slot for each node, a FEM_PAD for each of its three legs.
FEW_POINTS, HULL, CYLINDER, PAD, FEM_PAD = range(5)
# Sensor.kind
IMU, FORCE_TORQUE, FROM_FILE = range(3)


class Settings(Row):
    dt: float
    gravity: Vec3
    tolerance: float  # of a sweep's change in the impulses, relative to the impulses
    max_sweeps: int
    refine: bool  # whether a step that does not converge is tried again
    materials: int  # how many there are
    ground_material: int
    has_ground: bool
    column: int  # of the solver's channels


class Tree(Row):
    """Each pair is a range of rows: the first, and one past the last."""

    bodies: tuple[int, int]
    links: tuple[int, int]
    recorded: tuple[int, int]  # no link from the first on is recorded, nor one on a body from the second on
    shapes: tuple[int, int]
    drives: tuple[int, int]
    couplings: tuple[int, int]
    pushes: tuple[int, int]
    sensors: tuple[int, int]
    first_port: int
    tie_ports: int  # how many of its ports are those of couplings
    first_factor: int  # in `Work.coupling_factor`
    parts: tuple[int, int]  # in a fluid
    fluid_column: int  # −1 in a scene without fluids
    floats: bool  # then its first three bodies slide along the world's axes, and give the tree's origin
    is_lone: bool  # one free body that has mass, and no ties, fluids or laws in its free joint
    can_fly: bool  # off the ground, nothing but gravity and pushes acts on it from outside
    mass: float
    extent: float
    column: int


class Body(Row):
    kind: int
    parent: int
    carrier: int  # the body in which the axis is fixed
    subtree_end: int
    by_depth: int  # the body in this place if the tree were sorted by depth
    limb: int
    paired_child: int  # with which it shares a linkage, or 0
    parts: tuple[int, int]  # in a fluid
    rotation: Mat3  # parent_from_body at position zero
    position: Vec3
    mass: float
    center: Vec3
    tensor: Sym3  # about the centre
    drive: int
    kp: float
    kd: float
    max_torque: float
    damping: float
    friction: float
    stiffness: float
    rest: float
    armature: float
    tracks_turn: bool  # of a BALL with a spring or a limit: its three positions are its axis times its angle
    lower: float
    upper: float
    position_column: int  # −1 where there is no such channel
    velocity_column: int
    torque_column: int
    target_column: int
    frames: tuple[int, int]  # the rows of `Model.links` that are named frames on this body
    carries_base: bool  # of an anchor: the next six bodies are a floating base, simulated as joints
    has_rare_laws: bool  # True if any of the following is not zero
    torque_center: float  # the servo's torque stays within `max_torque` of this
    time_constant: float  # of a first-order filter on the servo's command
    stiffness_terms: tuple[float, float]  # b, c in the spring's torque −(stiffness x + b x² + c x³)
    damping_terms: tuple[float, float]  # b, c in the torque −(damping v + b v |v| + c v³)


class Link(Row):
    body: int
    rotation: Mat3  # body_from_link
    position: Vec3
    mass: float
    center: Vec3  # in the body's frame, as is the tensor
    tensor: Sym3
    column: int
    group: int  # of its channels


class Shape(Row):
    """The convex hull of some points, grown by `radius`; or a pad. All in its body's frame."""

    kind: int
    body: int
    link: int
    center: Vec3  # of the bounding box
    half_extent: Vec3
    reach: float  # from that centre
    radius: float
    corners: tuple[int, int]
    slots: tuple[int, int]
    material: int
    rotation: Mat3  # body_from_shape
    cylinder: tuple[float, float]  # radius and half length
    is_soft: bool  # its points are spring-dampers
    damping: float  # of one point, along the shape's z
    curve: tuple[int, int]  # in `Model.numbers`: the pieces of a point's force along z, if that is not linear
    fem_pad: int
    surface: int  # that it is on. Those of a pad's nodes follow.
    column: int


class Corner(Row):
    position: Vec3


class Push(Row):
    body: int
    link: int
    position: Vec3  # in the body's frame
    force: Vec3
    torque: Vec3
    start: float
    stop: float


class Sensor(Row):
    kind: int
    body: int
    rotation: Mat3  # body_from_sensor
    position: Vec3
    links: tuple[int, int]  # those beyond a force/torque sensor, or whose contacts or masses are summed
    column: int
    # The rest is of a FROM_FILE sensor, as in `FileSensor`.
    address: int  # of `file_sensors.read_file_sensor`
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


@bundle
class Model(NamedTuple):
    settings: Table[Settings]  # one row
    trees: Table[Tree]
    bodies: Table[Body]
    links: Table[Link]
    shapes: Table[Shape]
    corners: Table[Corner]
    fluids: Table[Fluids]  # one row
    parts: Table[Part]
    drives: Table[Drive]
    fem_pads: Table[FemPad]
    fem_nodes: Table[FemNode]
    pairs: Table[Pair]  # at first material × `Settings.materials` + second
    numbers: Table[Number]  # the pads' matrices and curves, and the pairs' metrics and waves
    couplings: Table[Coupling]
    pushes: Table[Push]
    sensors: Table[Sensor]
    gauges: Table[Gauge]
