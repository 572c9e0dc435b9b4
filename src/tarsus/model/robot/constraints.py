"""The scene keys that connect links outside the kinematic tree: loop closures, springs and tendons."""

from typing import Annotated, Literal

from pydantic import Field

from tarsus.model.base.geometry import ORIGIN
from tarsus.model.base.section import Section
from tarsus.model.base.units import (
    NOT_NEGATIVE,
    POSITIVE,
    Damping,
    Force,
    JointPosition,
    JointStiffness,
    Length,
    Number,
    Stiffness,
    Time,
)


class JointSpring(Section):
    """A spring in a joint: torque = −(stiffness x + quadratic x² + cubic x³), with x = position − rest."""

    stiffness: Annotated[JointStiffness, NOT_NEGATIVE] | None = None
    """Spring constant [N m/rad or N/m]. Default: the value in the robot's file."""
    quadratic: Number | None = None
    """Coefficient of x² [N m/rad² or N/m²], which stiffens the spring to one side only.
    Default: the value in the robot's file.
    """
    cubic: Number | None = None
    """Coefficient of x³ [N m/rad³ or N/m³], which stiffens the spring to both sides.
    Default: the value in the robot's file.
    """
    rest: JointPosition | None = None
    """Joint position at which the spring is relaxed [rad or m]. Default: the value in the robot's file."""


class LinkPair(Section):
    """The keys that closures and springs share.

    Each joins a point on a link to another link or to the world.
    """

    link: str
    """The link that carries the first point."""
    position: tuple[Length, Length, Length] = ORIGIN
    """The first point, in the link's frame [m]."""
    other: str | None = None
    """The second link, of the same robot. By default it is the world."""


class Closure(LinkPair):
    """An equality constraint that closes a kinematic loop, by keeping two points together.

    A weld also keeps the relative orientation that the links have at the start. A hinge keeps it except for
    rotation about its axis.
    """

    type: Literal["point", "hinge", "weld"] = "point"
    """Kind of closure: `point` is a ball joint, `hinge` leaves one rotation free, and `weld` leaves none."""
    other_position: tuple[Length, Length, Length] | None = None
    """The second point, in the other link's frame [m]. By default, it is where the first point starts."""
    axis: tuple[Number, Number, Number] = (0.0, 1.0, 0.0)
    """A hinge's axis, in the link's frame."""
    release: Annotated[Time, NOT_NEGATIVE] | None = None
    """The time at which the closure opens, as a latch does [s]. By default it stays closed."""
    max_force: Annotated[Force, POSITIVE] | None = None
    """The closure opens for good when its force exceeds this [N]. By default it has no such limit."""


class Spring(LinkPair):
    """Pulls two points together with stiffness × (distance − length) + damping × speed + force."""

    type: Literal["spring", "tendon", "rod"] = "spring"
    """A tendon goes slack instead of pushing. A rod is massless, has ball ends and keeps its `length`."""
    other_position: tuple[Length, Length, Length] = ORIGIN
    """The second point, in the frame of the other link or of the world [m]."""
    stiffness: Annotated[Stiffness, NOT_NEGATIVE] = 0.0
    """Tension per unit of extension beyond `length` [N/m]."""
    damping: Annotated[Damping, NOT_NEGATIVE] = 0.0
    """Tension per unit of the speed at which the points move apart [N s/m]."""
    length: Annotated[Length, NOT_NEGATIVE] | None = None
    """The rest length [m]. By default it is the distance at the start."""
    max_length: Annotated[Length, POSITIVE] | None = None
    """The length at which it stops stretching, as a cord does [m]. By default it has no such limit."""
    force: Force | Annotated[tuple[tuple[Time, Force], ...], Field(min_length=1)] = 0.0
    """An added tension [N]: a constant, or [time, force] rows that are interpolated linearly.

    The first and the last row hold before and after their times.
    """
