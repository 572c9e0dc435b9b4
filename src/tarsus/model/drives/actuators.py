"""An integrated actuator or a hobby servo, as its datasheet describes it at the output shaft."""

from typing import Annotated

from pydantic import Field

from tarsus.model.base.datasheet_units import (
    MomentOfInertia,
    OutputPosition,
    OutputSpeed,
    OutputStiffness,
    OutputTorque,
    Ratio,
    Resistance,
    Voltage,
)
from tarsus.model.base.section import Section
from tarsus.model.base.units import NOT_NEGATIVE, POSITIVE, Current, JointDamping, Length, Mass
from tarsus.model.drives.efficiency_table import Efficiency
from tarsus.model.drives.winding import Winding

CurvePoint = tuple[Annotated[OutputSpeed, NOT_NEGATIVE], Annotated[OutputTorque, NOT_NEGATIVE]]


class DatasheetActuator(Section):
    """An integrated actuator or a hobby servo, described by the datasheet values at its output shaft.

    Give its limits as `torque_speed`, or as `no_load_speed` with `peak_torque` or `stall_torque`. For a
    linear actuator, read N for N m, and m for rad.
    """

    catalogue: str | None = None
    """Name of an actuator in the bundled catalogue. Its values fill in the keys that are not given."""
    torque_speed: Annotated[tuple[CurvePoint, ...], Field(max_length=200)] = ()
    """Torque-speed curve, as pairs of speed [rad/s] and maximum torque [N m], in order of rising speed."""
    peak_torque: Annotated[OutputTorque, POSITIVE] | None = None
    """Torque at which the electronics limit the current [N m]."""
    stall_torque: Annotated[OutputTorque, POSITIVE] | None = None
    """Torque at zero speed [N m], for a servo whose current is limited only by its winding's resistance."""
    no_load_speed: Annotated[OutputSpeed, POSITIVE] | None = None
    """Output speed without a load [rad/s]."""
    rated_torque: Annotated[OutputTorque, POSITIVE] | None = None
    """Continuous torque rating [N m]. `tarsus size` compares the RMS torque with it."""
    rated_speed: Annotated[OutputSpeed, POSITIVE] | None = None
    """Maximum speed at the rated torque [rad/s].
    The torque-speed curve is the straight line from the no-load speed through this point.
    """
    voltage: Annotated[Voltage, POSITIVE] | None = None
    """Supply voltage at which these values hold [V].
    Without it no motor is modelled, so the current and the heat are unknown.
    """
    peak_current: Annotated[Current, POSITIVE] | None = None
    """Current at the peak or stall torque [A]. It determines the efficiency, if that is not given."""
    no_load_current: Annotated[Current, NOT_NEGATIVE] = 0.0
    """Current without a load [A]."""
    resistance: Annotated[Resistance, POSITIVE] | None = None
    """Terminal resistance of the motor [ohm]. Default: derived from the torque-speed curve."""
    efficiency: Efficiency | None = None
    """Efficiency of the gear, such as 0.8 or "80 %"."""
    coulomb_friction: Annotated[OutputTorque, NOT_NEGATIVE] = 0.0
    """Dry friction at the output without a load [N m]. The torque-speed curve is what remains after it."""
    viscous_friction: Annotated[JointDamping, NOT_NEGATIVE] = 0.0
    """Viscous friction at the output [N m s/rad]."""
    winding: Winding | None = None
    """Thermal model of the motor, if `voltage` gives it one. Default: the winding stays at 25 °C."""
    ratio: Annotated[Ratio, POSITIVE] = 1.0
    """Gear ratio: rotor speed divided by output speed."""
    rotor_inertia: Annotated[MomentOfInertia, NOT_NEGATIVE] = 0.0
    """Moment of inertia of the rotor, on the motor side of the gear [kg m²]."""
    backlash: Annotated[OutputPosition, NOT_NEGATIVE] = 0.0
    """Total free play at the output [rad]."""
    stiffness: Annotated[OutputStiffness, POSITIVE] | None = None
    """Torsional stiffness at the output [N m/rad].
    Default: rigid, or with backlash a stiffness that deflects by 0.25° at the peak torque.
    """
    damping: Annotated[JointDamping, NOT_NEGATIVE] | None = None
    """Damping of that deflection [N m s/rad]. Default: a damping ratio of 0.1 for the rotor."""
    mass: Annotated[Mass, NOT_NEGATIVE] = 0.0
    """Mass of the actuator [kg]. It is added to the link that carries it."""
    link: str | None = None
    """Link that carries the actuator. Default: the parent link of its joint or linkage."""
    position: tuple[Length, Length, Length] | None = None
    """Centre of mass in the frame of that link [m]. Default: at the joint, or at the linkage's `base`."""
    in_model: bool = False
    """True if the robot's file already includes the actuator's mass, so that it is not added again."""
