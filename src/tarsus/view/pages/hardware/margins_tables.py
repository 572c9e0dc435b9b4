"""The result of `tarsus margins` as plain text, for the terminal and the page alike."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from tarsus.studies.robustness.quantities import DIRECTIONS, INTERVALS
from tarsus.studies.robustness.task import FAILED
from tarsus.view.html.markup import first_few
from tarsus.view.html.sizing_tables import percent, tenths

Result = Mapping[str, Any]

# The title, the unit as it follows a number, and the factor from SI to it.
QUANTITIES = {
    "latency": ("latency", " ms", 1e3),
    "backlash": ("added backlash", "°", 180 / math.pi),
    "gear_friction": ("added gear friction", "%", 100.0),
    "motor_strength": ("motor strength", "%", 100.0),
    "supply_voltage": ("supply voltage", " V", 1.0),
    "floor_friction": ("floor friction", "", 1.0),
    "payload": ("payload", " kg", 1.0),
    "center_of_mass": ("centre of mass shift", " mm", 1e3),
    "sensor_noise": ("added sensor noise", "×", 1.0),
    "push": ("push", " N·s", 1.0),
    INTERVALS: ("width of the fitted intervals", "×", 1.0),
}
MARGIN_HEADINGS = ("", "in the scene", "expected", "limit", "headroom", "beyond the limit")
DRIVE_HEADINGS = ("joint", "verdict", "binding limit", "saturated", "steady [°C]", "overheats after")

_FAR_OFF = 0.25  # a failure names the fitted values that are off by this share of the widened interval
_ENDINGS = {
    "passed": "passes",
    "fell": "falls",
    "strayed": "strays from its command",
    "diverged": "diverges",
    "unconverged": "does not converge",
    "error": "cannot be simulated",
}


def figure(name: str, value: float) -> str:
    return f"{float(f'{value * QUANTITIES[name][2]:.3g}'):g}"


def shown(name: str, value: float) -> str:
    """A quantity's SI value, in the unit that people use for it."""
    return figure(name, value) + QUANTITIES[name][1]


def side_title(name: str, side: str | None) -> str:
    is_named = side in DIRECTIONS or (side is not None and name == "floor_friction")
    return QUANTITIES[name][0] + f", {side}" * is_named


def times(headroom: float | None) -> str:
    return "–" if headroom is None else f"{headroom:.{1 if headroom < 10 else 0}f}×"


def ending_text(run: Result) -> str:
    """Such as "falls at 3.2 s"."""
    return _ENDINGS[run["status"]] + ("" if run["time"] is None else f" at {run['time']:.1f} s")


def conditions_text(conditions: Result) -> str:
    """Such as "latency 20 ms, push 5 N·s"."""
    parts = []
    for name, value in conditions.items():
        if name == INTERVALS:
            parts.append(
                f"the fitted values off by up to {shown(name, max(map(abs, value)))} their intervals"
            )
            continue
        size = math.hypot(*value) if isinstance(value, list) else value
        sides = (side for side, unit in DIRECTIONS.items() if [size * part for part in unit] == value)
        parts.append(f"{QUANTITIES[name][0]} {shown(name, size)} {next(sides, '')}".rstrip())
    return ", ".join(parts)


def margin_rows(result: Result) -> list[list[str]]:
    """One row for each quantity that has a limit, the narrowest first."""
    rows = []
    for name, margin in result["margins"].items():
        if margin["limit"] is None:
            continue
        (low, high), failure = margin["range"], margin["failure"]
        beyond = "no failure up to the search's end"
        if failure:
            beyond = f"at {shown(name, failure['value'])} it {_ENDINGS[failure['status']]}"
        bound = "" if margin["status"] == "found" else "≤ " if margin["side"] == "less" else "≥ "
        rows.append(
            [
                side_title(name, margin["side"] if failure else None),
                shown(name, margin["nominal"]),
                f"{figure(name, low)} to {shown(name, high)}",
                bound + shown(name, margin["limit"]),
                "≥ " * bool(bound and margin["headroom"] is not None) + times(margin["headroom"]),
                beyond,
            ]
        )
    return rows


def missing_lines(result: Result) -> Iterator[str]:
    """For each reason, the quantities that have no margin for it."""
    names: dict[str, list[str]] = {}
    for name, margin in result["margins"].items():
        if margin["status"] in ("not applicable", "interrupted"):
            reason = margin["reason"] or "The search was interrupted."
            names.setdefault(reason, []).append(name.replace("_", " "))
    for reason, found in names.items():
        yield f"No margin for {', '.join(found)}. {reason}"


def interval_lines(result: Result) -> Iterator[str]:
    """Whether the robot survives within the intervals of its fitted values."""
    if not (within := result.get("intervals")):
        return
    margin, count = result["margins"][INTERVALS], len(within["values"])
    intervals = (
        "the interval of its fitted value" if count == 1 else f"the intervals of its {count} fitted values"
    )
    if within["survives"] is None:
        yield f"It is not known whether the robot survives within {intervals}."
    elif within["survives"]:
        widened = f", even with intervals {margin['limit']:g} times as wide" * (margin["limit"] > 1)
        yield f"The robot survives within {intervals}: all {within['extremes']} extremes pass{widened}."
    else:
        yield f"The robot does not survive everywhere within {intervals}."
    if failure := within["failure"]:
        names = sorted(failure, key=lambda name: -abs(failure[name]["position"]))
        values = [
            f"{name} = {failure[name]['value']:.3g} (fitted: {within['values'][name]['value']:.3g})"
            for name in names
            if abs(failure[name]["position"]) > _FAR_OFF * margin["failure"]["value"]
        ]
        if values:
            yield f"It {ending_text(margin['failure'])} with {first_few(values, 4)}, in SI units."
    if within["survives"]:
        yield "The intervals allow for the fit's noise, but not for a wrong model or for another robot."


def chance_lines(result: Result) -> Iterator[str]:
    if chance := result["chance_of_failure"]:
        low, high = map(percent, chance["interval"])
        unknown = f", and {chance['inconclusive']} were inconclusive" * bool(chance["inconclusive"])
        yield (
            f"With all varied together over the expected ranges, {chance['failed']} of {chance['samples']} "
            f"runs failed{unknown}. The chance of failure is {low} to {high}, with "
            f"{chance['confidence']:.0%} confidence."
        )
        if found := chance["correlations"]:
            causes = (f"{'more' if r > 0 else 'less'} {QUANTITIES[name][0]}" for name, r in found.items())
            yield f"The runs that fail tend to have {', '.join(causes)}."


def span_of_time(seconds: float) -> str:
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"{seconds / size:.3g} {unit}"


def first_to_overheat(result: Result) -> str | None:
    drives = result["drives"]
    hot = [name for name, drive in drives.items() if drive["overheats"]]
    return min(hot, key=lambda name: drives[name]["time_to_overheat"], default=None)


def endurance_lines(result: Result) -> Iterator[str]:
    """What the unchanged run does to the drives and the battery."""
    drives, battery = result["drives"], result["battery"]
    if any(drive["verdict"] == "unconverged" for drive in drives.values()):
        yield "The unchanged run did not converge, so the loads on the drives and the battery are not known."
        return
    if rated := {name: one["saturation"] for name, one in drives.items() if one["saturation"] is not None}:
        most = max(rated, key=rated.__getitem__)
        yield (
            f"{most} saturates most, for {percent(rated[most])} of the time."
            if rated[most]
            else ("No drive saturates.")
        )
    if exceeded := [name for name, drive in drives.items() if drive["verdict"] == "exceeded"]:
        yield f"A rating is exceeded at {first_few(exceeded, 3)}. See `tarsus size`."
    unknown = sum(drive["overheats"] is None for drive in drives.values())
    if hottest := first_to_overheat(result):
        yield f"{hottest} overheats first, after {span_of_time(drives[hottest]['time_to_overheat'])}."
    elif unknown < len(drives):
        yield "No motor overheats, however long this goes on."
    if unknown:
        yield f"The heating of {unknown} of {len(drives)} drives is not known, for lack of a rated `winding`."
    if battery and battery["run_time"] is not None:
        bound = "" if battery["has_all_losses"] else "less than "
        yield f"The battery lasts {bound}{span_of_time(battery['run_time'])}."
    elif drives:
        yield "The run time is not known, for lack of a `battery` that has a capacity and is drained."
    if result["has_estimates"]:
        yield "Some of the hardware's figures are estimates. `tarsus size` lists them."


def drive_rows(result: Result) -> dict[str, list[str]]:
    """The cells after the verdict, by joint."""
    rows = {}
    for name, drive in result["drives"].items():
        lasts = {None: "–", False: "never"}.get(drive["overheats"]) or span_of_time(drive["time_to_overheat"])
        binding = f"{drive['usage']:.0%} {drive['binding_limit']}" if drive["binding_limit"] else "–"
        rows[name] = [binding, percent(drive["saturation"]), tenths(drive["steady_temperature"]), lasts]
    return rows


def verdict_text(result: Result) -> str:
    """The sentences that explain the verdict."""
    faults = [run for run in result["nominal"] if run["status"] != "passed"]
    if faults := [run for run in faults if run["status"] in FAILED] or faults:
        seeds = f"with {len(faults)} of {len(result['nominal'])} seeds"
        text = f"The unchanged scene {ending_text(faults[0])}, {seeds}, so no margin was searched."
        return f"{text} {faults[0]['detail']}".rstrip()
    if (name := result["narrowest"]) is None:
        return "No search found a failure."
    margin = result["margins"][name]
    end = margin["range"][margin["side"] != "less"]
    text = f"The narrowest margin is {side_title(name, margin['side'])}: the limit is "
    text += f"{shown(name, margin['limit'])}, and {shown(name, end)} is expected."
    if (chance := result["chance_of_failure"]) and chance["failed"]:
        text += f" With all varied together, {percent(chance['probability'])} of the runs fail."
    return text
