"""The tiles at the top of the report, and the table that compares several robots."""

from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import Element

from tarsus.view import signals
from tarsus.view.loose import extremes
from tarsus.view.markup import amount, element, number, scaled, table
from tarsus.view.summary import Findings, headlines

_FIGURES = {
    "distance": ("Distance", "m"),
    "peak_contact_force": ("Peak contact force", "N"),
    "max_inclination": ("Largest inclination", "°"),
    "max_tracking_error": ("Largest tracking error", "°"),
    "energy_residual": ("Energy residual", "J"),
}


def tiles(findings: Findings, duration: float, solver: Mapping[str, Any]) -> Element:
    figures = headlines(findings)
    figures["peak_contact_force"] = figures["peak_contact_force"] or None
    figures["distance"] = figures["distance"] if findings.subject.setup.floats else None
    notes = dict(_notes(findings, figures, duration))
    made = [
        _tile(label, *scaled(figures[key], unit), notes.get(key, ""))
        for key, (label, unit) in _FIGURES.items()
        if figures[key] is not None
    ]
    if jump := findings.jump:
        made.insert(0, _tile("Jump height", *scaled(jump.peak, "m"), f"at {jump.peak_time:.3f} s"))
    if (water := findings.water) and (load := water.peak("force_per_length")):
        css = "tile" if water.broke_at is None else "tile bad"
        made.append(_tile("Force per wetted length", *scaled(load, "N/m"), water.verdict(), css=css))
    if shares := findings.beams.shares():
        beam = max(shares, key=shares.__getitem__)
        stress, share = number(1e-6 * findings.beams.stress[beam].peak), shares[beam]
        css = "tile bad" if share >= 1 else "tile"
        made.append(_tile("Peak stress", stress, "MPa", f"{share:.0%} of yield, in {beam}", css=css))
    return element("div", *made, _solver_tile(solver), css="tiles")


def object_tiles(objects: Mapping[str, Mapping[str, Any]], solver: Mapping[str, Any]) -> Element:
    made = [
        _tile(label.capitalize(), *scaled(value, unit), name)
        for label, value, unit, name in extremes(objects)
    ]
    return element(
        "div", _tile("Objects", str(len(objects)), "", ""), *made, _solver_tile(solver), css="tiles"
    )


def _solver_tile(solver: Mapping[str, Any]) -> Element | None:
    if (count := solver["unconverged_steps"]) is None:
        return None
    note = f"up to {solver['max_sweeps']} sweeps a step" if solver["max_sweeps"] else ""
    return _tile("Unconverged steps", str(count), "", note, css="tile bad" if count else "tile")


def comparison(robots: Mapping[str, Mapping[str, Any]]) -> Element:
    rows = [
        [name, *(amount(figures[key], unit) for key, (_, unit) in _FIGURES.items())]
        for name, figures in robots.items()
    ]
    return table(["robot", *(label.lower() for label, _ in _FIGURES.values())], rows)


def _notes(findings: Findings, figures: Mapping[str, Any], duration: float) -> Iterator[tuple[str, str]]:
    """What puts each figure in proportion."""
    subject = findings.subject
    if figures["distance"] is not None and duration > 0:
        yield "distance", f"{amount(figures['distance'] / duration, 'm')}/s on average"
    if figures["peak_contact_force"] and subject.weight > 0:
        share, time = figures["peak_contact_force"] / subject.weight, findings.contact["total"].peak_time
        yield "peak_contact_force", f"{number(share)} × weight, at {time:.3f} s"
    if figures["max_inclination"] is not None:
        time = findings.inclination["inclination"].peak_time
        yield "max_inclination", f"{signals.upper_body(subject)}, at {time:.3f} s"
    if figures["max_tracking_error"] is not None:
        yield "max_tracking_error", figures["worst_tracking_joint"]
    if figures["energy_residual"] is not None:
        yield "energy_residual", f"largest term {amount(figures['largest_energy_term'], 'J')}"


def _tile(label: str, value: str, unit: str, note: str, css: str = "tile") -> Element:
    figure = (
        element("strong", value + unit) if unit == "°" else element("strong", value, element("small", unit))
    )
    return element("div", element("span", label), figure, element("span", note, title=note), css=css)
