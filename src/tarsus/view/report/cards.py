"""The report's basic cards: contact, motion, energy and the solver.

Each function yields its cards, or nothing if the channels that they need were not recorded.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from xml.etree.ElementTree import Element

import numpy as np

from tarsus.analysis import feet as foot_signals
from tarsus.analysis import signals
from tarsus.analysis.decimation import Series, decimate, sample
from tarsus.analysis.feet import Foot
from tarsus.analysis.robot_record import RobotRecord
from tarsus.analysis.summary import RobotMetrics, time_span
from tarsus.recording.recording import TIME, row_count
from tarsus.view.html.figures import (
    FAINT,
    INK,
    PALETTE,
    SLATE,
    Curve,
    Figure,
    Panel,
    color,
    fitted_panel,
    foot_color,
    ground_map,
    over_time,
)

DEGREES = 180 / math.pi
NAMED_JOINTS = 4
PLOTTED_JOINTS = 40
MAP_SECONDS = 120.0
MAP_POINTS = 8000
PRINTS_PER_FOOT = 300

_LEAST_LOAD_SPAN = 1e-3  # an axis's smallest range, as a share of the weight or of weight × size
_LEAST_ENERGY_SPAN = 1e-6  # an energy axis's smallest range, as a share of weight × size


@dataclass(frozen=True)
class Card:
    """One box of the report: a title, a caption, and a figure, a table or a picture."""

    title: str
    caption: str
    figure: Figure | None = None
    legend: dict[str, str] = field(default_factory=dict)  # colours by label
    table: Element | None = None
    picture: Element | None = None  # above the figure


def contact_cards(record: RobotRecord, feet: Sequence[Foot], bins: int) -> Iterator[Card]:
    yield from _contact_force(record, feet, bins)
    yield from _footprints(record, feet)
    yield from _contact_torque(record, feet, bins)


def motion_cards(metrics: RobotMetrics, bins: int) -> Iterator[Card]:
    record = metrics.record
    yield from _inclination(metrics)
    yield from _tracking(metrics) if metrics.tracking else _positions(record, -(-bins // 2))
    yield from _torques(metrics, -(-bins // 2))


def solver_cards(health: dict[str, Series]) -> Iterator[Card]:
    """A panel that would show only zeros is left out."""
    panels = [
        fitted_panel(key, "", [Curve(key, series, SLATE)]) for key, series in health.items() if series.peak
    ]
    caption = (
        "The solver's iterations (sweeps) and relative residual, and the steps that did not converge. "
        "Each row shows its worst step."
    )
    yield from time_card("Solver health", caption, panels, legend=False)


def time_card(title: str, caption: str, panels: Sequence[Panel], legend: bool = True) -> Iterator[Card]:
    """Yield one card of plots over time, unless no panel has a curve."""
    if panels := [panel for panel in panels if panel.curves]:
        curves = [curve for panel in panels for curve in panel.curves]
        colors = {curve.label: curve.color for curve in curves if curve.color != FAINT}
        if any(curve.color == FAINT for curve in curves):
            colors["the others"] = FAINT
        yield Card(title, caption, over_time(panels), colors if legend else {})


def jump_cards(metrics: RobotMetrics) -> Iterator[Card]:
    if jump := metrics.rise.get("rise") if metrics.motion else metrics.jump:
        panel = fitted_panel("height", "m", [Curve("height", jump, INK)])
        title = metrics.motion.type.capitalize() if metrics.motion else "Jump"
        yield from time_card(title, "The centre of mass's height above its start.", [panel], legend=False)


def _foot_curves(loads: dict[Foot, dict[str, Series]], feet: Sequence[Foot], axis: str) -> list[Curve]:
    curves = [Curve(foot.name, load[axis], foot_color(foot, feet)) for foot, load in loads.items() if load]
    return sorted(curves, key=lambda curve: PALETTE.index(curve.color))


def _contact_force(record: RobotRecord, feet: Sequence[Foot], bins: int) -> Iterator[Card]:
    shown = feet[: len(PALETTE)]
    loads = {foot: decimate(record.recording, foot_signals.foot_force(foot), bins) for foot in shown}
    least, weight = 10 * _LEAST_LOAD_SPAN * record.weight, ("weight", record.weight)
    panels = [
        Panel("z", "N", _foot_curves(loads, feet, "z"), height=150, mark=weight, least=10 * least),
        *(Panel(axis, "N", _foot_curves(loads, feet, axis), height=64, least=least) for axis in "xy"),
    ]
    caption = "On each body that touched the ground, in world axes."
    if len(shown) < len(feet):
        caption = (
            f"On the {len(shown)} most loaded of {len(feet)} bodies that touched the ground, in world axes."
        )
    yield from time_card("Contact force", caption, panels)


def _contact_torque(record: RobotRecord, feet: Sequence[Foot], bins: int) -> Iterator[Card]:
    shown = feet[: len(PALETTE)]
    loads = {foot: decimate(record.recording, foot_signals.foot_torque(foot), bins) for foot in shown}
    least = _LEAST_LOAD_SPAN * record.weight * record.size
    panels = [Panel(axis, "N·m", _foot_curves(loads, feet, axis), height=84, least=least) for axis in "xyz"]
    caption = "About each body's origin and in its own axes. For a foot, that is the load on its ankle."
    yield from time_card("Contact torque", caption, panels)


def _footprints(record: RobotRecord, feet: Sequence[Foot]) -> Iterator[Card]:
    if not feet or not all(foot.is_located for foot in feet):
        return
    start, end = time_span(record.recording)
    is_cut = end - start > MAP_SECONDS
    rows = math.ceil(row_count(record.recording) * (MAP_SECONDS / (end - start) if is_cut else 1))
    centers = list(filter(record.has, [f"{record.name}/center_of_mass"]))
    channels = [*centers, *(name for foot in feet for name in foot.channels)]
    block = sample(record.recording, channels, [slice(0, rows, -(-rows // MAP_POINTS))])
    prints = [
        (foot_color(foot, feet), outline)
        for foot in feet[: len(PALETTE)]
        for outline in islice(foot_signals.footprints(foot, block), PRINTS_PER_FOOT)
    ]
    paths = [("centre of pressure", PALETTE[5], foot_signals.center_of_pressure(feet, block))]
    paths += [("centre of mass", INK, block[name][:, :2]) for name in centers]
    caption = (
        f"From above, for the first {MAP_SECONDS:.0f} s." if is_cut else "From above, over the footprints."
    )
    legend = {label: shade for label, shade, _ in paths}
    yield Card("Centre of pressure", caption, ground_map(prints, paths, block[TIME]), legend)


def _inclination(metrics: RobotMetrics) -> Iterator[Card]:
    colors = {"inclination": INK, "roll": PALETTE[2], "pitch": PALETTE[3]}
    curves = [Curve(label, series, colors[label]) for label, series in metrics.inclination.items()]
    caption = f"The tilt of {signals.upper_body(metrics.record)} from vertical. Positive pitch leans forward."
    yield from time_card(
        "Upper-body inclination", caption, [Panel("angle", "°", curves, DEGREES, height=160)]
    )


def joint_panels(
    record: RobotRecord, series: dict[str, Series], turning: Panel, sliding: Panel
) -> Iterator[Panel]:
    """The joints with the highest peaks, in one panel for those that turn and one for those that slide."""
    shades = iter(PALETTE)
    for panel in (turning, sliding):
        names = [name for name in series if _slides(record, name) == (panel is sliding)]
        names = sorted(names, key=lambda name: -series[name].peak)[:PLOTTED_JOINTS]
        curves = [
            Curve(name, series[name], next(shades) if rank < NAMED_JOINTS else FAINT)
            for rank, name in enumerate(names)
        ]
        yield replace(panel, curves=curves, height=180)


def _slides(record: RobotRecord, joint: str) -> bool:
    return record.model.joint[joint].type == "prismatic"


def _tracking(metrics: RobotMetrics) -> Iterator[Card]:
    turning, sliding = Panel("error", "°", (), DEGREES), Panel("error", "mm", (), 1000)
    panels = list(joint_panels(metrics.record, metrics.tracking, turning, sliding))
    yield from time_card("Joint tracking error", "Target minus position. The largest are named.", panels)


def _positions(record: RobotRecord, bins: int) -> Iterator[Card]:
    positions = decimate(record.recording, signals.joint_positions(record), bins)
    turning, sliding = Panel("angle", "°", (), DEGREES), Panel("travel", "mm", (), 1000)
    panels = list(joint_panels(record, positions, turning, sliding))
    yield from time_card("Joint position", "The largest are named.", panels)


def _torques(metrics: RobotMetrics, bins: int) -> Iterator[Card]:
    record = metrics.record
    torques = decimate(record.recording, signals.joint_quantity(record, "torque"), bins)
    if not torques:
        return
    turning = Panel("torque", "N·m", (), least=_LEAST_LOAD_SPAN * record.weight * record.size)
    panels = list(
        joint_panels(
            record, torques, turning, Panel("force", "N", (), least=_LEAST_LOAD_SPAN * record.weight)
        )
    )
    yield from time_card("Joint torque", "The output of each drive. The largest are named.", panels)


def energy_cards(metrics: RobotMetrics) -> Iterator[Card]:
    if not metrics.energy:
        return
    terms = {term: series for term, series in metrics.energy.items() if term != "residual"}
    shown = [term for term, series in terms.items() if np.any(series.values)]
    curves = [Curve(term.replace("_", " "), terms[term], color(index)) for index, term in enumerate(shown)]
    stored = [curve for curve in curves if curve.label in signals.STORED]
    passed = [curve for curve in curves if curve.label not in signals.STORED]
    scale = max(metrics.record.weight * metrics.record.size, *(one.peak for one in terms.values()))
    least = _LEAST_ENERGY_SPAN * scale
    panels = [
        fitted_panel("supplied and lost", "J", passed, 150, least),
        fitted_panel("stored", "J", stored, 110, least),
        fitted_panel("residual", "J", [Curve("residual", metrics.energy["residual"], INK)], least=least),
    ]
    caption = (
        "Changes since the start. The residual is the stored energy that work and losses do not explain."
    )
    yield from time_card("Energy balance", caption, panels)
