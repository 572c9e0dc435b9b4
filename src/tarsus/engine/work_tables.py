"""What a step computes afresh. Offsets and six-vectors are in world axes, about their tree's origin."""

from typing import NamedTuple

from tarsus.engine.coupling_tables import CouplingWork
from tarsus.engine.drives.tables import DriveWork
from tarsus.engine.fem_tables import Number
from tarsus.engine.rows import Row, Table
from tarsus.engine.spatial import Columns, Mat6, Six, Sym3, Sym6
from tarsus.engine.vectors import Mat3, Vec3

HISTORY = 20  # sweeps that the solver's extrapolation remembers
NEWTON_SIZE = 120  # equations; with more, the solver keeps to its sweeps


class TreeWork(Row):
    origin: Vec3
    contacts: tuple[int, int]
    ports: int
    has_legs: bool  # whether a pad with coupled nodes is near the ground


class BodyWork(Row):
    rotation: Mat3  # world_from_body
    offset: Vec3
    axis: Six  # the body's motion per unit of its joint's velocity
    moment: Vec3  # mass times the offset of its centre
    tensor: Sym3
    velocity: Six
    old_velocity: Six  # before the kick; only in a fluid
    bias_acceleration: Six  # with no joint accelerating, and gravity counted as an upward acceleration
    bias: Six  # the wrench that this takes, less the pushes
    # The joint's laws over the kick, each as: impulse − inertia × change
    passive_impulse: float
    passive_inertia: float
    drive_impulse: float
    drive_inertia: float
    shared_inertia: float  # of a paired child: the entry that couples its change and its parent's
    servo_impulse: float  # what the drive's would be without its limit
    servo_inertia: float
    held_change: float
    releases: int
    # The factorisation
    articulated: Sym6  # the inertia that the children add
    carried: Six  # and the impulse that they take
    coupling: Six  # the momentum of the articulated body per unit of the joint's velocity
    inertia: float  # of the articulated body about the joint
    pivot: float
    compliance: float  # 1 / pivot, or 0 while the joint is held
    unbalanced: float
    # The solution
    change: float  # of the joint's velocity
    velocity_change: Six
    reaction: float  # the impulse that holds the joint
    torque: float  # of the drive
    present_velocity: Six  # at the clock's time; for the outputs


class Port(Row):
    """A body that may touch, or up to six couplings: a six-vector through which impulses enter the tree."""

    body: int  # −1 for couplings
    contacts: tuple[int, int]
    old_velocity: Six
    free_velocity: Six  # after the kick, if no port had an impulse
    velocity: Six
    impulse: Six


class Response(Row):
    """Of one joint to one port: an impulse p at the port leaves `share · p` unbalanced at the joint."""

    share: Six


class Mobility(Row):
    """The change in one port's velocity per impulse at another."""

    matrix: Mat6


class Contact(Row):
    """The relative velocity of the two surfaces is: at_point(port velocity) + compliance impulse + excess."""

    slot: int
    owner: int  # the shape or the pad
    is_leg: bool  # of a pad with coupled nodes, whose law is that pad's
    fem_pad: int  # at its first leg, else −1
    port: int
    offset: Vec3
    normal: Vec3
    gap: float
    pair: int
    mu: float  # its pair's, as is the next
    is_shaped: bool  # then `limit_surfaces.open_cone` sets the next two
    grain: Vec3  # the friction on this body whose direction is zero in the pair's law
    blend: Vec3  # its place among the pair's orientations and levels, and the share of the sliding values
    excess: Vec3
    recovery: float  # the speed at which a rigid point is asked to leave the ground
    waived: float  # how much of that `excess` lacks
    compliance: Mat3  # of a pad's node
    reach: Columns  # the change in the port's velocity per impulse here
    mobility: Mat3  # the change in the relative velocity per impulse here
    inertia: Mat3  # its inverse
    sliding: bool
    grip: float  # see `friction._slide`


class Unknown(Row):
    """An impulse that the solver looks for: a contact's, or in its first component a coupling's."""

    impulse: Vec3
    change: Vec3  # in the last sweep
    weight: float  # its mean mobility
    last_impulse: Vec3  # both as of the sweep before
    last_change: Vec3


class Secant(Row):
    """The difference between two sweeps, for one unknown."""

    impulse: Vec3
    change: Vec3


class Equation(Row):
    """One component of an unknown, in Newton's method: wrong + own · Δimpulse + feels · Δvelocity = 0."""

    unknown: int
    axis: Vec3
    port: int
    wrench: Six  # at the port, per unit of this component
    wrong: float
    own: Vec3
    feels: Six
    slope: Vec3  # of its proximal map


class Work(NamedTuple):
    trees: Table[TreeWork]
    bodies: Table[BodyWork]
    drives: Table[DriveWork]
    couplings: Table[CouplingWork]
    contacts: Table[Contact]
    numbers: Table[Number]  # the forces and slips of coupled nodes
    # One tree at a time:
    ports: Table[Port]
    responses: Table[Response]  # by port, then by body
    mobilities: Table[Mobility]  # by port, then by port
    coupling_factor: Table[Number]  # a lower triangle, by rows
    unknowns: Table[Unknown]  # the couplings, then the contacts
    equations: Table[Equation]
    system: Table[Number]  # their matrix by rows, each with its right-hand side
    secants: Table[Secant]  # by age, then by unknown
