"""The quantities that have a margin, each with the range to expect on hardware and the bounds of its search.

The default ranges are estimates for small and medium electric robots. Those that depend on a robot's size
are scaled by its mass m, by the height h of its centre of mass, or by the speed √(g h).
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tarsus.errors import TarsusError, suggest
from tarsus.model.parts.controllers import Trajectory
from tarsus.simulation.parameters.intervals import NO_INTERVALS, WIDEST, FittedValues
from tarsus.studies.jobs.arguments import amount
from tarsus.studies.robustness import changes
from tarsus.studies.robustness.task import natural_speed
from tarsus.studies.robustness.tested_robot import TestedRobot

# The directions of a horizontal quantity, as forward and leftward components.
DIRECTIONS = {"forward": (1, 0), "backward": (-1, 0), "left": (0, 1), "right": (0, -1)}

# All quantities but "push", whose time depends on the run, and INTERVALS. `runs` applies those two.
CHANGES: dict[str, Callable[[TestedRobot, Any], TestedRobot]] = {
    "latency": changes.with_latency,
    "backlash": changes.with_backlash,
    "gear_friction": changes.with_gear_friction,
    "motor_strength": changes.with_motor_strength,
    "supply_voltage": changes.with_supply_voltage,
    "floor_friction": changes.with_floor_friction,
    "payload": changes.with_payload,
    "center_of_mass": changes.with_center_of_mass,
    "sensor_noise": changes.with_sensor_noise,
}
INTERVALS = "intervals"  # all fitted values at once, as a factor on the widths of their intervals
NAMES = (*CHANGES, "push", INTERVALS)

_EMPTY = 0.1  # the state of charge at which a battery counts as empty
_NO_DRIVES = "The robot has no drive."
_NOTHING_MOVES = "No link of the robot moves."


class NoMargin(Exception):
    """The scene lacks what a quantity would change. The message says what."""


@dataclass(frozen=True)
class Quantity:
    """One quantity of one robot. All values are in the SI `unit`."""

    unit: str
    nominal: float  # its value in the scene
    expected: tuple[float, float]  # the range to expect on hardware
    bounds: tuple[float, float]  # the range that can be simulated; searches end there
    sides: tuple[str, ...] = ("more",)  # "less", "more" or the `DIRECTIONS`
    is_ratio: bool = False  # whether its deviations are ratios, and not differences
    step: float = 0.0  # it can only be a multiple of this, if that is not zero
    # For INTERVALS: the positions of the fitted values that the runs take in turn, before they are widened.
    extremes: tuple[tuple[float, ...], ...] = ()

    @property
    def is_horizontal(self) -> bool:
        return self.sides[0] in DIRECTIONS

    def condition(self, value: float, side: str, run: int) -> float | list[float]:
        """What a search's run is given for a value: that number, or a vector of its size."""
        parts = self.extremes[run % len(self.extremes)] if self.extremes else DIRECTIONS.get(side)
        return [value * part for part in parts] if parts else value

    def deviation(self, value: float, side: str) -> float:
        """How far a value is from the nominal one, towards `side`. For a ratio it is the logarithm."""
        more = math.log(value / self.nominal) if self.is_ratio else value - self.nominal
        return -more if side == "less" else more

    def at(self, deviation: float, side: str) -> float:
        """The rounded value that has a deviation."""
        more = -deviation if side == "less" else deviation
        return self.rounded(self.nominal * math.exp(more) if self.is_ratio else self.nominal + more)

    def rounded(self, value: float) -> float:
        return float(f"{round(value / self.step) * self.step:.9g}" if self.step else f"{value:.3g}")

    def end(self, span: tuple[float, float], side: str) -> float:
        """The end of a range that lies towards `side`."""
        return span[side != "less"]

    def headroom(self, value: float, side: str) -> float | None:
        """A value's deviation over the largest expected one. None if none is expected towards `side`."""
        expected = self.deviation(self.end(self.expected, side), side)
        return self.deviation(value, side) / expected + 0.0 if expected > 0 else None


def chosen_names(only: Iterable[str] | str | None) -> list[str]:
    """Check the names of some quantities, and return them in the usual order. Commas separate names too."""
    texts = [only] if isinstance(only, str) else list(only or ())
    given = [checked_name(name, "only") for text in texts for name in str(text).replace(",", " ").split()]
    return [name for name in NAMES if name in given or not given]


def checked_name(text: str, argument: str) -> str:
    if (name := str(text).strip().lower().replace("-", "_")) not in NAMES:
        raise TarsusError(f'There is no quantity "{text}". {suggest(name, NAMES)}', argument)
    return name


def quantity_of(tested: TestedRobot, name: str) -> Quantity:
    """Describe a quantity of this robot, with its default range. Raises `NoMargin` if it has none."""
    quantity = _DESCRIBERS[name](tested)
    low, high = (end if end == quantity.nominal else quantity.rounded(end) for end in quantity.expected)
    return replace(quantity, expected=(low, high))


def intervals_quantity(fitted: FittedValues) -> Quantity:
    """Describe the fitted values as one quantity. Raises `NoMargin` if there are none."""
    if not fitted:
        raise NoMargin(fitted.note() or NO_INTERVALS)
    return Quantity(
        "", 0.0, (0.0, 1.0), (0.0, WIDEST), extremes=tuple(map(tuple, fitted.extremes().tolist()))
    )


def with_range(quantity: Quantity, name: str, given: Any) -> Quantity:
    """Replace the expected range by a pair of values, by a text "LOW:HIGH", or by its far end alone."""
    ends = given.split(":") if isinstance(given, str) else given
    ends = list(ends) if isinstance(ends, Iterable) and not isinstance(ends, Mapping) else [ends]
    try:
        if len(ends) not in (1, 2):
            raise TarsusError("Give one value, or the two ends of a range.")
        values = [amount("", end, quantity.unit, *quantity.bounds) for end in ends]
        if values != sorted(values):
            raise TarsusError("The first end is above the second. Give each end its unit.")
    except TarsusError as error:
        raise TarsusError(f"{name}: {error.message}", "ranges") from None
    low, high = values if len(values) == 2 else sorted([quantity.nominal, *values])
    return replace(quantity, expected=(low, high))


def _require_hardware(tested: TestedRobot) -> None:
    if not tested.peak_torques:
        raise NoMargin(_NO_DRIVES)
    if tested.scene.fidelity == "type1":
        raise NoMargin("In type1 the joints follow their targets exactly. Choose another fidelity.")


def _latency(tested: TestedRobot) -> Quantity:
    _require_hardware(tested)
    if tested.setup.controller is None:
        raise NoMargin("The robot has no controller, so it gets no commands that could be late.")
    nominal = tested.setup.bus.latency if tested.setup.bus else 0.0
    expected = (nominal, nominal + tested.control_period + max(0.005, tested.step))
    return Quantity("s", nominal, expected, (0.0, expected[1] + 0.5), step=tested.step)


def _backlash(tested: TestedRobot) -> Quantity:
    _require_hardware(tested)
    if not tested.scene.twists_gears:
        raise NoMargin(f"In {tested.scene.fidelity} all gears are rigid. Choose type3 or type5.")
    if not changes.turning_drives(tested):
        raise NoMargin("The robot has no rotary drive.")
    return Quantity("rad", 0.0, (0.0, math.radians(0.5)), (0.0, math.radians(30)))


def _gear_friction(tested: TestedRobot) -> Quantity:
    _require_hardware(tested)
    return Quantity("", 0.0, (0.0, 0.02), (0.0, 1.0))


def _motor_strength(tested: TestedRobot) -> Quantity:
    _require_hardware(tested)
    return Quantity("", 1.0, (0.85, 1.0), (0.05, 2.0), ("less",), is_ratio=True)


def _supply_voltage(tested: TestedRobot) -> Quantity:
    _require_hardware(tested)
    if (nominal := changes.supply_voltage(tested)) is None:
        raise NoMargin("No drive has a motor with a supply voltage. Add `hardware`, or motors and a battery.")
    battery, lowest = tested.setup.battery, 0.85 * nominal
    if battery and battery.discharge_curve:
        lowest = min(battery.open_circuit_voltage(_EMPTY), 0.95 * nominal)
    return Quantity("V", nominal, (lowest, nominal), (0.1 * nominal, 2 * nominal), ("less",), is_ratio=True)


def _floor_friction(tested: TestedRobot) -> Quantity:
    if (mu := tested.mu) is None:
        raise NoMargin("The robot touches no ground or terrain that has friction.")
    return Quantity("", mu, (0.5 * mu, 1.25 * mu), (0.02 * mu, 2.5 * mu), ("less", "more"), is_ratio=True)


def _payload(tested: TestedRobot) -> Quantity:
    if tested.trunk is None:
        raise NoMargin(_NOTHING_MOVES)
    mass = _moving_mass(tested)
    return Quantity("kg", 0.0, (0.0, 0.1 * mass), (0.0, 3 * mass))


def _center_of_mass(tested: TestedRobot) -> Quantity:
    if tested.trunk is None:
        raise NoMargin(_NOTHING_MOVES)
    size = tested.task.size
    return Quantity("m", 0.0, (0.0, 0.04 * size), (0.0, size), tuple(DIRECTIONS))


def _sensor_noise(tested: TestedRobot) -> Quantity:
    setup = tested.setup
    has_loops = any(drive.loops for drive in setup.joint_drives().values())
    if isinstance(setup.controller, Trajectory | None) and not has_loops:
        raise NoMargin("Neither the controller nor a drive's loops read a sensor.")
    return Quantity("", 0.0, (0.0, 1.0), (0.0, 200.0))


def _push(tested: TestedRobot) -> Quantity:
    if not tested.setup.floats:
        raise NoMargin("The robot's base is fixed, so it cannot be pushed over.")
    momentum = tested.setup.model.mass * natural_speed(tested.task.size)
    return Quantity("N s", 0.0, (0.0, 0.1 * momentum), (0.0, 3 * momentum), tuple(DIRECTIONS))


def _moving_mass(tested: TestedRobot) -> float:
    model = tested.setup.model
    fixed = [] if tested.setup.floats else [model.root.name]
    return sum(link.inertia.mass for link in model.links if model.rigid_root(link.name) not in fixed)


_DESCRIBERS: dict[str, Callable[[TestedRobot], Quantity]] = {
    "latency": _latency,
    "backlash": _backlash,
    "gear_friction": _gear_friction,
    "motor_strength": _motor_strength,
    "supply_voltage": _supply_voltage,
    "floor_friction": _floor_friction,
    "payload": _payload,
    "center_of_mass": _center_of_mass,
    "sensor_noise": _sensor_noise,
    "push": _push,
}
