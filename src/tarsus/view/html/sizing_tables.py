"""The result of `tarsus size` as plain text, for the terminal, the sizing page and the report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tarsus.studies.hardware.drive_margins import FAILING, VERDICTS
from tarsus.studies.hardware.load_cases import severity
from tarsus.view.html.markup import number

Result = Mapping[str, Any]

RPM = 30 / math.pi
SINKS = {
    "copper_loss": "windings",
    "gear_loss": "gears",
    "joint_loss": "joints",
    "slip_loss": "slip",
    "contact_loss": "soles and impacts",
    "fluid_loss": "water and air",
    "stored": "stored",
    "pushes": "against pushes",
    "unaccounted": "unaccounted for",
}
CASE_COLUMNS = ("load case", "sized", "verdicts", "binding limit", "mean power [W]")
_MOTOR_COLUMNS = (
    *(("peak", "A"), ("RMS", "A"), ("peak", "N·m"), ("RMS", "N·m"), ("speed", "rpm")),
    *(("reached", "°C"), ("steady", "°C")),
)
_MOTOR_KEYS = (
    *("peak_current", "rms_current", "peak_torque", "rms_torque", "peak_speed"),
    *("temperature", "steady_temperature"),
)
_JOINT_KEYS = ("peak_torque", "rms_torque", "peak_speed", "peak_power", "mean_positive_power")
_JOINT_COLUMNS = (("peak", "N·m"), ("RMS", "N·m"), ("speed", "rad/s"), ("peak", "W"), ("mean", "W"))


@dataclass(frozen=True)
class Sheet:
    """A table with one row for each joint."""

    title: str
    caption: str
    columns: Sequence[tuple[str, str]]  # heading, unit
    keys: Sequence[str]  # of each column's figure in a drive's result, such as "motor.peak_current"
    rows: dict[str, list[str]]  # by joint


def verdict_sheets(drives: Result) -> list[Sheet]:
    """Up to two tables: one for the drives that have a motor, and one for those that do not."""
    caption = (
        "Each motor's current, rotor torque, top speed and winding temperature. The steady temperature is "
        "the one that it would reach if this duty went on for ever."
    )
    motors = {name: _motor_row(drive["motor"]) for name, drive in drives.items() if drive["motor"]}
    others = joint_sheet({name: drive for name, drive in drives.items() if not drive["motor"]})
    keys = [f"motor.{key}" for key in _MOTOR_KEYS]
    sheets = Sheet("Motors", caption, _MOTOR_COLUMNS, keys, motors), others
    return [_with_saturation(sheet, drives) for sheet in sheets if sheet.rows]


def joint_sheet(drives: Result, title: str = "Needed at the joints") -> Sheet:
    rows = {name: [figure(drive["joint"][key]) for key in _JOINT_KEYS] for name, drive in drives.items()}
    caption = "Torque, top speed and power. The mean leaves out braking."
    return Sheet(title, caption, _JOINT_COLUMNS, [f"joint.{key}" for key in _JOINT_KEYS], rows)


def _motor_row(motor: Result) -> list[str]:
    return [
        *(figure(motor[key]) for key in _MOTOR_KEYS[:4]),
        whole(motor["peak_speed"] and motor["peak_speed"] * RPM),
        tenths(motor["temperature"]),
        "runaway" if motor["runs_away"] else tenths(motor["steady_temperature"]),
    ]


def _with_saturation(sheet: Sheet, drives: Result) -> Sheet:
    if all(drives[name]["saturation"] is None for name in sheet.rows):
        return sheet
    rows = {name: [*cells, percent(drives[name]["saturation"])] for name, cells in sheet.rows.items()}
    return replace(
        sheet, columns=(*sheet.columns, ("saturated", "")), keys=(*sheet.keys, "saturation"), rows=rows
    )


def joint_label(name: str, drive: Result) -> str:
    return f"{name} (slides: N, m/s)" if drive["joint"]["slides"] else name


def figure(value: float | None) -> str:
    """Format to three significant digits, but to no more than three decimals."""
    return f"{value:.3f}" if value and abs(value) < 0.1 else number(value).replace("\u202f", "")


def whole(value: float | None) -> str:
    return number(None) if value is None else f"{value:.0f}"


def tenths(value: float | None) -> str:
    return number(None) if value is None else f"{value:.1f}"


def percent(share: float | None) -> str:
    return number(None) if share is None else f"{share:.{int(0 < share < 0.1)}%}"


def tally(drives: Result) -> str:
    """Count the verdicts, as in "2 saturated, 22 ok", and the drives that had rigid impacts."""
    verdicts = [drive["verdict"] for drive in drives.values()]
    counts = ", ".join(f"{verdicts.count(kind)} {kind}" for kind in reversed(VERDICTS) if kind in verdicts)
    struck = sum(bool(drive["impact"]) for drive in drives.values())
    return counts + (f"; rigid impacts at {struck}" if struck else "")


def outcome(robot: Result) -> str:
    """The tally, followed by the battery's verdict, and the time of a fall or the load cases with one."""
    if "fell_in" in robot:
        fell = f"; it fell in {', '.join(robot['fell_in'])}" if robot["fell_in"] else ""
    else:
        fell = "" if robot["fell_at"] is None else f"; it fell at {robot['fell_at']:.4g} s"
    battery = f"; battery {robot['battery']['verdict']}" if robot["battery"] else ""
    return tally(robot["drives"]) + battery + fell


def case_rows(result: Result, robot: str) -> dict[str, list[str]]:
    """For each load case: the time that was sized, the verdicts, the binding limit and the mean power."""
    rows = {}
    for name, case in result["cases"].items():
        sized = case["robots"][robot]
        worst, power = binding_part(sized), sized["energy"]["mean_power"]
        limit = f"{worst[1]['usage']:.0%} {worst[1]['binding_limit']}, {worst[0]}" if worst else ""
        rows[name] = [f"{sized['start']:g} to {sized['end']:g} s", outcome(sized), limit, figure(power)]
    return rows


def binding_part(robot: Result) -> tuple[str, Result] | None:
    """The name and the result of the worst drive, or of the battery if that is worse. None if unrated."""
    parts = [(name, robot["drives"][name]) for name in [robot["worst_drive"]] if name is not None]
    parts += [("battery", robot["battery"])] * bool(robot["battery"])
    return max(parts, key=lambda part: severity(part[1]), default=None)


def span(robot: Result) -> str:
    start, end = robot["start"], robot["end"]
    return f"from {start:g} to {end:g} s" if start else f"over {end:g} s"


def fall(robot: Result) -> str | None:
    """The sentence that follows the robot's name if it fell, or else None."""
    if (time := robot["fell_at"]) is None:
        return None
    if robot["stops_at_fall"]:
        return f"fell at {time:.4g} s. Its drives are sized up to the fall; give an end to size beyond it."
    side = "end before" if robot["end"] <= time else "include" if robot["start"] < time else "come after"
    return f"fell at {time:.4g} s. These figures {side} the fall."


def margin_figures(margin: Result) -> tuple[str, str, str]:
    """A margin's value, limit and unit as text. Shaft speeds are in rpm, as on a datasheet."""
    value, limit, unit = margin["value"], margin["limit"], margin["unit"].replace("N m", "N·m")
    if margin["name"] in ("motor speed", "gear input speed"):
        return whole(value * RPM), whole(limit * RPM), "rpm"
    if unit == "1":
        return whole(100 * value), whole(100 * limit), "%"
    if margin["name"] == "run time":
        return figure(value / 60), figure(limit / 60), "min"
    show = tenths if unit == "°C" else figure
    return "runaway" if value is None else show(value), show(limit), unit


def faults(drives: Result) -> Iterator[tuple[str, str]]:
    """The name of each drive that fails, and the limits that it violates."""
    for name, drive in drives.items():
        if failed := [margin for margin in drive["margins"] if margin["verdict"] in FAILING]:
            yield name, "; ".join(_fault(margin, drive) + _origin(margin, drive) for margin in failed)


def _origin(margin: Result, drive: Result) -> str:
    """The words that name the load case of a fault. They are empty for a single run."""
    if "case" not in margin:
        return ""
    keys = {"steady temperature": "motor.endurance"}
    quoted = "impact" if margin["verdict"] == "impact" else keys.get(margin["name"])
    return f" in {drive.get('cases', {}).get(quoted, margin['case'])}"


def _fault(margin: Result, drive: Result) -> str:
    value, limit, unit = margin_figures(margin)
    if margin["verdict"] == "saturated" and unit == "%":
        return f"held at the {margin['name']}"
    if margin["verdict"] == "impact":
        impulse, time = drive["impact"]["impulse"], drive["impact"]["time"]
        return f"{margin['name']} not known in a rigid impact of {impulse:.3g} {unit}·s at {time:.4g} s"
    if margin["verdict"] == "saturated":
        return f"{margin['name']} held at {limit} {unit}"
    if margin["name"] == "steady temperature" and (endurance := drive["motor"]["endurance"]) is not None:
        return f"too hot after {figure(endurance)} s"
    return f"{margin['name']} {value} of {limit} {unit}"


def battery_lines(battery: Result) -> Iterator[tuple[str, str]]:
    """A label and a text for each of a battery's figures."""
    binding = f"{battery['usage']:.0%} {battery['binding_limit']}"
    yield "verdict", f"{battery['verdict']}, {binding}"
    for _, fault in faults({"": battery}):
        yield "fails by", fault
    yield "voltage", f"{figure(battery['lowest_voltage'])} to {figure(battery['highest_voltage'])} V"
    peak, rms, back = (figure(battery[key]) for key in ("peak_current", "rms_current", "peak_charge_current"))
    yield "current", f"{peak} A peak, {rms} A RMS, {back} A peak into it"
    yield "power", f"{figure(battery['peak_power'])} W peak, {figure(battery['mean_power'])} W on average"
    if battery["peak_surplus_power"] > 0:
        peak, mean = figure(battery["peak_surplus_power"]), figure(battery["mean_surplus_power"])
        yield "surplus", f"{peak} W peak, {mean} W on average, which it could not take back"
    if battery["run_time"] is not None:
        bound = "" if battery["has_all_losses"] else "less than "
        yield "run time", f"{bound}{figure(battery['run_time'] / 60)} min of this duty"
    if not battery["has_all_losses"]:
        yield "left out", "the losses of the drives without a motor"


def energy_sinks(energy: Result) -> Iterator[tuple[str, float, float | None]]:
    """Where the energy went: a label, the energy [J] and its share of the net. Tiny terms are left out."""
    net, largest = energy["net"] or 0, max(map(abs, energy["goes_to"].values()), default=0)
    for key, amount in energy["goes_to"].items():
        if abs(amount) > 5e-4 * largest:
            yield SINKS[key], amount, amount / net if min(amount, net - 0.01 * largest) > 0 else None


def provenance(robot: Result) -> Iterator[tuple[str, str]]:
    """A sentence on each catalogue entry and each fit, with its source if it has one."""
    if hardware := robot["hardware"]:
        parts = "; ".join(f"{part}: {', '.join(keys)}" for part, keys in hardware["estimated"].items())
        text = f"The hardware is that of a {hardware['title']}." + (
            f" Estimated in {parts}." if parts else ""
        )
        yield text, f"The command tarsus hardware {hardware['name']} gives the source of each figure."
        yield from ((note, "") for note in hardware["notes"])
    for part in robot["catalogue"]:
        estimates = f" Estimated: {', '.join(part['estimated'])}." if part["estimated"] else ""
        yield f"{part['title']}, at {_some(part['joints'])}.{estimates}", f"Source: {part['source']}."
    for fit in robot["friction_fits"]:
        friction = ", ".join(f"{key} {value:.3g}" for key, value in fit["friction"].items())
        errors = f"{100 * fit['rms_error']:.2f} points RMS and {100 * fit['max_error']:.2f} at most"
        text = (
            f"The gear friction at {_some(fit['joints'])} meets its {fit['points']} efficiencies to {errors}"
        )
        yield f"{text}: {friction}.", ""


def _some(joints: Sequence[str]) -> str:
    return " and ".join(joints) if len(joints) < 3 else f"{joints[0]} and {len(joints) - 1} other joints"
