"""Derives a motor and a gear from the datasheet values at an actuator's output shaft.

Refer the motor to the output, with the voltage U, the gear's efficiency η, its Coulomb and viscous friction
c and b, and the no-load current I₀:

    U = R I + k ω
    torque = η (k (I − I₀) − c − b ω)

The no-load speed then gives k, the peak current gives η, and any other point on the voltage limit gives R.
"""

import math
from itertools import pairwise

import numpy as np

from tarsus.errors import suggest
from tarsus.model.base.elementwise import Numbers, given_or
from tarsus.model.base.geometry import Array
from tarsus.model.drives.actuators import DatasheetActuator
from tarsus.model.drives.drive import Drive, Gear, GearFriction, GearStiffness, Motor
from tarsus.model.resolve.catalogue import ACTUATORS
from tarsus.model.resolve.drive_location import DriveLocation

ASSUMED_TWIST = math.radians(0.25)  # deflection at peak torque of a gear with backlash but no stiffness
_DAMPING_RATIO = 0.1  # assumed for the rotor's oscillation on the gear's stiffness
_CUT_OFF = 1.01  # a vertical drop in the curve becomes a ramp that ends at this multiple of its speed
_FASTEST_ROTOR = 5000.0  # [rad/s] above this, the speeds were probably meant in rpm
_AGREEMENT = 0.1  # tolerated shortfall from the given curve, as a fraction of the peak torque
_LEAST_DROP = 0.05  # if R I is less than this fraction of the voltage, the curve does not determine R


def with_actuator(drive: Drive, given: DatasheetActuator, location: DriveLocation) -> Drive:
    """Return the drive with a motor and a gear derived from its actuator. Its own keys take precedence."""
    actuator = given
    if given.catalogue is not None:
        actuator = ACTUATORS.entry(given.catalogue, location).part.overlaid(given)
    for key, value in actuator:
        location.require_plausible(key, [value] if isinstance(value, float) else [])
    _check(actuator, location)
    motor, efficiency = _motor(actuator, location) if actuator.voltage else (None, actuator.efficiency or 1.0)
    gear = _gear(actuator, efficiency, has_motor=motor is not None)
    if motor and drive.motor and not drive.motor.catalogue:
        if drive.motor.torque_constant not in (None, motor.torque_constant):
            message = "The drive's `motor` has a torque constant of its own, which wins over this actuator's."
            location.warn(
                "", f"{message} Set motor to null, also after an earlier entry, to use the actuator."
            )
        motor = motor.overlaid(drive.motor)
    for key, part in (("motor", drive.motor), ("gear", drive.gear)):
        if part is not None and part.catalogue:
            message = f"This drive has both an actuator and the {key} {part.catalogue}."
            raise location.error("", f"{message} Remove one, or set it to null.")
    if drive.gear and (drive.gear.efficiency or drive.gear.efficiency_table):
        gear = Gear(**{key: getattr(gear, key) for key in gear.model_fields_set - {"friction"}})
        if drive.gear.efficiency and (unloaded := _friction(actuator, 1.0)):
            gear = gear.replace(friction=unloaded)
    gear = gear.overlaid(drive.gear) if drive.gear else gear
    return drive.replace(actuator=actuator, motor=motor or drive.motor, gear=gear)


def peak_torque(actuator: DatasheetActuator) -> float:
    """Return the actuator's maximum torque [N m]: the least of the limits that it gives."""
    limits = (actuator.peak_torque, actuator.stall_torque, *(point[1] for point in actuator.torque_speed[:1]))
    return min(limit for limit in limits if limit)


def output_curve(actuator: DatasheetActuator) -> Array:
    """Return the torque-speed curve as rows (n, 2) of speed and torque, from rest to the no-load speed."""
    peak, points = peak_torque(actuator), list(actuator.torque_speed)
    if not points:
        assert actuator.no_load_speed is not None
        top, stall = actuator.no_load_speed, actuator.stall_torque
        if stall is None and actuator.rated_speed and actuator.rated_torque:
            stall = actuator.rated_torque * top / (top - actuator.rated_speed)
        corner = top * (1 - peak / stall) if stall else top / _CUT_OFF
        points = [(corner, peak) if corner > 0 else (0.0, stall or peak), (top, 0.0)]
    points = points[: next((index for index, point in enumerate(points) if point[1] == 0), len(points)) + 1]
    if points[-1][1] > 0:
        points.append((actuator.no_load_speed or 0.0, 0.0))
    curve = np.array([(0.0, points[0][1])] * (points[0][0] > 0) + points)
    for before, point in pairwise(curve):  # a vertical drop becomes a steep one
        point[0] = point[0] if point[0] > before[0] else before[0] * _CUT_OFF
    return curve


def motor_curve(drive: Drive) -> Array | None:
    """Return `output_curve` with a resolved drive's friction added back, to limit the motor's torque.

    Returns None if the motor's voltage and current limits already produce the curve.
    """
    assert drive.actuator is not None and drive.gear is not None
    actuator = drive.actuator
    if actuator.voltage and not (actuator.torque_speed or (actuator.rated_speed and actuator.resistance)):
        return None
    speed, torque = output_curve(actuator).T
    return np.column_stack([speed, before_friction(drive, speed, torque)])


def before_friction(drive: Drive, speed: Array, torque: Array) -> Numbers:
    """Return what the motor must give for a torque at the output. The drive's figures may be arrays."""
    assert drive.gear is not None
    friction, motor, ratio = drive.gear.friction or GearFriction(), drive.motor or Motor(), drive.gear.ratio
    dry = friction.coulomb + ratio * given_or(motor.torque_constant, 0.0) * motor.no_load_current
    viscous = friction.viscous + friction.load_viscous * torque + ratio**2 * motor.viscous
    return torque + (dry + (torque * friction.load + speed * viscous))


def _check(actuator: DatasheetActuator, location: DriveLocation) -> None:
    curve = actuator.torque_speed
    for (speed, torque), (next_speed, next_torque) in pairwise(curve):
        if next_speed < speed or next_speed == 0:
            message = f"The speed {next_speed:.4g} follows {speed:.4g}."
            raise location.error(
                "torque_speed", f"{message} Give pairs of [speed, torque], with rising speeds."
            )
        if next_torque > torque:
            message = f"This curve rises with speed, from {torque:.4g} to {next_torque:.4g}."
            raise location.error(
                "torque_speed", f"{message} Give pairs of [speed, torque]; the torque may only fall."
            )
    if curve and not (curve[0][1] and (curve[-1][0] or actuator.no_load_speed)):
        raise location.error(
            "torque_speed", "This curve has no torque, or no speed. Give pairs of [speed, torque]."
        )
    if not curve and not (actuator.no_load_speed and (actuator.peak_torque or actuator.stall_torque)):
        cure = "Give torque_speed; or no_load_speed with peak_torque or stall_torque; or catalogue."
        raise location.error("", f"This actuator has no limits. {cure}")
    if actuator.rated_speed and actuator.no_load_speed and actuator.rated_speed >= actuator.no_load_speed:
        raise location.error("rated_speed", "This is not below the no-load speed. Check the two values.")
    if actuator.rated_torque and actuator.rated_torque > peak_torque(actuator):
        message = f"This is above the peak torque, {peak_torque(actuator):.4g}. Check the two values."
        raise location.error("rated_torque", message)
    if actuator.peak_current and actuator.peak_current <= actuator.no_load_current:
        raise location.error("peak_current", "This is not above the no-load current. Check the two values.")
    if actuator.efficiency and actuator.efficiency <= 0.5:
        cure = "If its gear locks itself, give the efficiency under `gear`, with self_locking: true."
        raise location.error("efficiency", f"At 50 % or less, no load could turn this actuator. {cure}")
    if actuator.link is not None and actuator.link not in (
        links := location.scene.robots[location.robot].model.link
    ):
        raise location.error("link", f'There is no link "{actuator.link}". {suggest(actuator.link, links)}')
    if (top := output_curve(actuator)[-1, 0]) * actuator.ratio > _FASTEST_ROTOR:
        message = (
            f"At {top:.4g} rad/s, its rotor would turn at {top * actuator.ratio * 30 / math.pi:.0f} rpm."
        )
        location.warn(
            "torque_speed" if curve else "no_load_speed", f'{message} If rpm are meant, write "rpm".'
        )


def _motor(actuator: DatasheetActuator, location: DriveLocation) -> tuple[Motor, float]:
    """Return the equivalent DC motor, and the efficiency of the gear."""
    assert actuator.voltage is not None
    voltage, idle, peak = actuator.voltage, actuator.no_load_current, peak_torque(actuator)
    speed, torque = output_curve(actuator).T
    dry = actuator.coulomb_friction
    drag = dry + actuator.viscous_friction * speed  # the gear's friction without a load, along the curve
    resistance, k = actuator.resistance or 0.0, voltage / speed[-1]
    for _ in range(20 if idle or drag[-1] else 1):  # fixed-point iteration: R and k are weakly coupled
        k = (voltage - resistance * (idle + drag[-1] / k)) / speed[-1]
        if k <= 0:
            key = "no_load_current" if idle else "coulomb_friction" if dry else "viscous_friction"
            raise location.error(key, "With this resistance it could never turn. Check the units.")
        efficiency = actuator.efficiency or 1.0
        if actuator.peak_current and not actuator.efficiency:
            efficiency = peak / max(k * (actuator.peak_current - idle) - dry, peak)
        current = torque[:-1] / (efficiency * k) + idle + drag[:-1] / k
        resistance = actuator.resistance or float(np.min((voltage - k * speed[:-1]) / current))

    def current_at_rest(load: float) -> float:
        return float(load / (efficiency * k) + idle + dry / k)

    if actuator.peak_current and (needed := current_at_rest(peak)) > 1.1 * actuator.peak_current:
        message = f"With this voltage and no-load speed, the peak torque takes {needed:.3g} A, which holds."
        location.warn("peak_current", f"{message} If this is a phase's RMS current, multiply it by 1.225.")
    if efficiency <= 0.5:
        message = f"These values give its gear an efficiency of {efficiency:.0%}, at which it would lock."
        raise location.error("peak_current", f"{message} Check them, or give efficiency.")
    if actuator.resistance is None and resistance * current[0] < _LEAST_DROP * voltage:
        cure = "Give resistance, or rated_speed with rated_torque; or leave voltage out to model no motor."
        raise location.error("", f"These values do not determine the resistance of its motor. {cure}")
    reached = efficiency * (k * ((voltage - k * speed) / resistance - idle) - drag)
    if actuator.torque_speed and (short := torque - reached).max() > _AGREEMENT * peak:
        at = int(short.argmax())
        message = f"At {speed[at]:.4g} rad/s this leaves a torque of {reached[at]:.4g}, not {torque[at]:.4g}."
        location.warn("resistance", f"{message} The lower one holds. Check the values, or remove this one.")
    ratio = actuator.ratio
    motor = Motor(
        resistance=resistance,
        torque_constant=k / ratio,
        inertia=actuator.rotor_inertia,
        nominal_voltage=voltage,
        no_load_current=idle,
    )
    if actuator.peak_torque or actuator.torque_speed:
        motor = motor.replace(max_current=current_at_rest(peak))
    if actuator.rated_torque:
        motor = motor.replace(continuous_current=current_at_rest(actuator.rated_torque))
    if actuator.winding:
        motor = motor.replace(winding=actuator.winding)
    return motor, float(efficiency)


def _gear(actuator: DatasheetActuator, efficiency: float, has_motor: bool) -> Gear:
    gear = Gear(ratio=actuator.ratio, inertia=0.0 if has_motor else actuator.rotor_inertia)
    if friction := _friction(actuator, efficiency):
        gear = gear.replace(friction=friction)
    if actuator.stiffness or actuator.backlash:
        k = actuator.stiffness or peak_torque(actuator) / ASSUMED_TWIST
        usual = 2 * _DAMPING_RATIO * actuator.ratio * math.sqrt(k * actuator.rotor_inertia)
        damping = given_or(actuator.damping, usual)
        gear = gear.replace(stiffness=GearStiffness(k=(k,), damping=damping, backlash=actuator.backlash))
    return gear


def _friction(actuator: DatasheetActuator, efficiency: float) -> GearFriction | None:
    """Return the gear's friction, with only its nonzero terms set, or None if it has none."""
    terms = {
        "coulomb": actuator.coulomb_friction,
        "load": 1 / efficiency - 1,
        "viscous": actuator.viscous_friction,
    }
    given = {key: value for key, value in terms.items() if value}
    return GearFriction().replace(**given) if given else None
