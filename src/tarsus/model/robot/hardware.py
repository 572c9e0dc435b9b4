"""The scene keys that change a joint's losses, and those that mount a part on a link."""

from typing import Annotated

from tarsus.model.base.geometry import ORIGIN, Pose
from tarsus.model.base.section import Section
from tarsus.model.base.units import (
    NOT_NEGATIVE,
    Angle,
    JointDamping,
    JointInertia,
    JointTorque,
    Length,
    Number,
)


class JointLosses(Section):
    """Replaces a joint's values in the robot's file. They act in addition to those of a motor and a gear."""

    damping: Annotated[JointDamping, NOT_NEGATIVE] | None = None
    """Viscous damping [N m s/rad or N s/m]. Default: the value in the robot's file."""
    friction: Annotated[JointTorque, NOT_NEGATIVE] | None = None
    """Dry friction: the load at which the joint breaks away [N m or N]. Default: as in the robot's file."""
    friction_slope: Number | None = None
    """Relative change of the dry friction with the position, as a plain number [1/rad or 1/m].
    `friction` then holds at the middle of the joint's range, or at zero if it has none. Default: no change.
    """
    armature: Annotated[JointInertia, NOT_NEGATIVE] | None = None
    """Inertia that moves with this joint alone, such as a rotor's times the square of its gear ratio
    [kg m² or kg]. Default: the value in the robot's file.
    """


class Mounted(Section):
    """A part that has its own frame on a link."""

    position: tuple[Length, Length, Length] = ORIGIN
    """The part's origin, in the link's frame [m]."""
    rpy: tuple[Angle, Angle, Angle] = ORIGIN
    """Roll, pitch and yaw within the link's frame [rad]."""

    @property
    def link_from_part(self) -> Pose:
        return Pose.from_rpy(self.position, self.rpy)
