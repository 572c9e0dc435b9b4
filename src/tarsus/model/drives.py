"""A joint's drive: controller, motor, gear and linkage.

Every key is optional, so that a later entry of a scene can change a single one. Some keys are figures
as datasheets print them; `resolve_drives` derives from those what the simulation needs.
"""

from typing import Annotated

from pydantic import Field

from tarsus.model.datasheet_units import (
    MomentOfInertia,
    OutputPosition,
    OutputSpeed,
    OutputStiffness,
    OutputTorque,
    Ratio,
    Resistance,
    ShaftSpeed,
    ShaftTorque,
    SpeedConstant,
    ThermalResistance,
    TorqueConstant,
    Voltage,
)
from tarsus.model.efficiency_table import Efficiency, EfficiencyTableOrFile
from tarsus.model.linkages import Linkage
from tarsus.model.local_control import Loops, Mode, Servo
from tarsus.model.robot import Joint
from tarsus.model.section import Section
from tarsus.model.units import (
    NOT_NEGATIVE,
    POSITIVE,
    Celsius,
    Current,
    Inductance,
    JointDamping,
    Number,
    Time,
)

RATED_TEMPERATURE = 25.0  # °C, at which a winding has its stated resistance


class Winding(Section):
    """One thermal mass that the copper loss heats. Temperatures are in °C."""

    thermal_resistance: Annotated[ThermalResistance, POSITIVE] | None = None
    """From the winding to the air."""
    time_constant: Annotated[Time, POSITIVE] | None = None
    ambient: Celsius = RATED_TEMPERATURE
    start: Celsius | None = None
    """Left out: the ambient temperature."""
    coefficient: Annotated[Number, NOT_NEGATIVE] = 0.0039
    """The resistance's relative rise per kelvin; copper's by default."""
    max_temperature: Celsius | None = None
    """A rating for `tarsus size`; the simulation does not enforce it."""
    winding_to_housing: Annotated[ThermalResistance, POSITIVE] | None = None
    """With `housing_to_air`, it adds up to the thermal resistance."""
    housing_to_air: Annotated[ThermalResistance, POSITIVE] | None = None
    winding_time_constant: Annotated[Time, POSITIVE] | None = None
    """Against the housing. With `winding_to_housing` it gives the heat capacity, and so the time constant."""
    motor_time_constant: Annotated[Time, POSITIVE] | None = None
    """Of the whole motor. It stands in if the winding's is not known."""

    def resistance_factor(self, temperature: float) -> float:
        """The resistance at a temperature, over the stated one."""
        return 1 + self.coefficient * (temperature - RATED_TEMPERATURE)


class Motor(Section):
    """L İ + R I + k ω = U; the rotor's torque is k I. A brushless motor is given as its DC equivalent."""

    resistance: Annotated[Resistance, POSITIVE] | None = None
    inductance: Annotated[Inductance, NOT_NEGATIVE] = 0.0
    torque_constant: Annotated[TorqueConstant, POSITIVE] | None = None
    inertia: Annotated[MomentOfInertia, NOT_NEGATIVE] = 0.0
    """Of the rotor."""
    max_voltage: Annotated[Voltage, POSITIVE] | None = None
    max_current: Annotated[Current, POSITIVE] | None = None
    no_load_current: Annotated[Current, NOT_NEGATIVE] = 0.0
    """Stands for the motor's own dry friction."""
    winding: Winding | None = None
    """Left out: the winding stays at 25 °C."""
    catalogue: str | None = None
    """A bundled motor, whose figures fill in those that are left out."""
    speed_constant: Annotated[SpeedConstant, POSITIVE] | None = None
    """The inverse of the torque constant, such as "178 rpm/V"."""
    nominal_voltage: Annotated[Voltage, POSITIVE] | None = None
    """At which the no-load and stall figures hold. Also the supply, if `max_voltage` is left out."""
    no_load_speed: Annotated[ShaftSpeed, POSITIVE] | None = None
    stall_torque: Annotated[ShaftTorque, POSITIVE] | None = None
    stall_current: Annotated[Current, POSITIVE] | None = None
    peak_torque: Annotated[ShaftTorque, POSITIVE] | None = None
    """Sets `max_current`, if that is left out."""
    continuous_current: Annotated[Current, POSITIVE] | None = None
    """A rating for `tarsus size`, of the RMS current."""
    continuous_torque: Annotated[ShaftTorque, POSITIVE] | None = None
    """Sets `continuous_current`, if that is left out."""
    max_speed: Annotated[ShaftSpeed, POSITIVE] | None = None
    """A rating for `tarsus size`."""


class Stribeck(Section):
    """Near rest, `coulomb` grows to `breakaway`, by exp(−(ω / speed)²)."""

    breakaway: Annotated[OutputTorque, NOT_NEGATIVE]
    speed: Annotated[OutputSpeed, POSITIVE]


class GearFriction(Section):
    """(coulomb + load |T|) sign ω + (viscous + load_viscous |T|) ω, with the load T and ω at the output."""

    coulomb: Annotated[OutputTorque, NOT_NEGATIVE] = 0.0
    load: Annotated[Number, Field(ge=0, lt=1)] = 0.0
    viscous: Annotated[JointDamping, NOT_NEGATIVE] = 0.0
    load_viscous: Annotated[Time, NOT_NEGATIVE] = 0.0
    stribeck: Stribeck | None = None


class GearStiffness(Section):
    """Torque over twist at the output: odd, continuous, and straight in up to three pieces."""

    k: Annotated[tuple[Annotated[OutputStiffness, POSITIVE], ...], Field(max_length=3)] = ()
    """The slopes, from zero torque outward."""
    torque: Annotated[tuple[Annotated[OutputTorque, POSITIVE], ...], Field(max_length=2)] = ()
    """Where one slope gives way to the next."""
    damping: Annotated[JointDamping, NOT_NEGATIVE] = 0.0
    backlash: Annotated[OutputPosition, NOT_NEGATIVE] = 0.0
    """The whole free play."""


class Gear(Section):
    ratio: Annotated[Ratio, POSITIVE] = 1.0
    """Rotor speed over output speed."""
    inertia: Annotated[MomentOfInertia, NOT_NEGATIVE] = 0.0
    """At the input."""
    friction: GearFriction | None = None
    stiffness: GearStiffness | None = None
    """Left out: rigid."""
    catalogue: str | None = None
    """A bundled gear, whose figures fill in those that are left out."""
    efficiency: Efficiency | None = None
    """While the motor drives, such as 0.8 or "80 %". It sets `friction.load`, if that is left out."""
    efficiency_table: EfficiencyTableOrFile | None = None
    """Or the path of a CSV file. The keys of `friction` that are left out are fitted to it."""
    rated_torque: Annotated[OutputTorque, POSITIVE] | None = None
    """A rating for `tarsus size`, of the average load."""
    peak_torque: Annotated[OutputTorque, POSITIVE] | None = None
    """A rating for `tarsus size`, of the load that may recur."""
    max_input_speed: Annotated[ShaftSpeed, POSITIVE] | None = None
    """A rating for `tarsus size`."""


class Drive(Section):
    """What is left out is ideal: an empty drive is a source of the torque that a controller commands."""

    mode: Mode | None = None
    """What it is commanded in. Left out: position if it has a servo or loops, else torque."""
    servo: Servo | None = None
    loops: Loops | None = None
    """Sampled loops in place of the ideal servo and the ideal current control. They need a motor."""
    motor: Motor | None = None
    gear: Gear | None = None
    linkage: Linkage | None = None
    """Left out: the gear's output is the joint."""

    @property
    def commanded_in(self) -> Mode:
        return self.mode or ("position" if self.servo or self.loops else "torque")

    @property
    def has_hardware(self) -> bool:
        return any((self.motor, self.gear, self.linkage))


def torque_limit(joint: Joint, drive: Drive) -> float:
    """Of a drive without a motor."""
    return (drive.servo and drive.servo.max_torque) or joint.max_torque
