"""What the search for contacts knows and computes. What it remembers is in `State`."""

from typing import NamedTuple

from tarsus.engine.bundles import bundle
from tarsus.engine.geometry import Geometry, Scratch
from tarsus.engine.rows import Row, Table
from tarsus.engine.vectors import Mat3, Vec3

# Collider.kind. A SOLID is convex, a MESH is terrain of any form, and a SOLE is a pad.
SOLID, MESH, SOLE = range(3)


class Search(Row):
    address: int  # of the compiled search; 0 if nothing can collide
    axis: int  # along which the boxes are swept
    slots: tuple[int, int]  # that meetings use in even steps. As many follow for odd ones.


class Collider(Row):
    """Those that move come first, in the order of their bodies. Vectors are in the body's frame."""

    kind: int
    form: int  # its solid or mesh in the geometry, or its pad among the model's shapes
    moves: bool
    tree: int  # these three are −1 for terrain
    body: int
    link: int
    mask: tuple[int, int]  # two meet if the first of either shares a bit with the other's second
    place: int  # among the colliders of its tree
    own_pairs: int  # its flag for another of them is at this plus that one's place; −1 if they never meet
    material: int
    grain: Vec3
    center: Vec3
    reach: float  # from that centre
    swing: float  # how fast its surface can advance, per rate of turning
    thickness: float  # its least extent; of a pad, how far it may deflect


class Flag(Row):
    is_barred: bool


class Bounds(Row):
    """Of a collider in this step."""

    rotation: Mat3  # world_from_body
    position: Vec3
    center: Vec3
    velocity: Vec3  # of that
    spin: Vec3
    padding: float  # how far it may move beyond what these foretell
    low: Vec3
    high: Vec3
    first_candidate: int  # or −1


class Rank(Row):
    """The colliders by the start of their boxes along the axis, with all that the sweep reads."""

    collider: int
    low: Vec3  # that axis first
    high: Vec3


class Candidate(Row):
    """A later collider whose box overlaps. Those of one collider are chained in rising order."""

    other: int
    next: int


@bundle
class World(NamedTuple):
    search: Table[Search]  # one row
    colliders: Table[Collider]
    flags: Table[Flag]  # for each pair of trees, then for the colliders within trees
    bounds: Table[Bounds]
    ranks: Table[Rank]
    candidates: Table[Candidate]
    geometry: Geometry
    scratch: Scratch
