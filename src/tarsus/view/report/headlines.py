"""Formats a run's headline figures: as tiles and a table for the report, and as lines for `tarsus run`."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element

from tarsus.analysis import signals
from tarsus.analysis.beams import NOTABLE_BUCKLING
from tarsus.analysis.motions import Motion
from tarsus.analysis.objects import extremes
from tarsus.analysis.summary import RobotMetrics, headlines
from tarsus.view.html.markup import Child, amount, element, number, scaled, table
from tarsus.view.html.study_page import seek_button, tile
from tarsus.view.report.world_cards import surface_verdict

_FIGURES = {
    "distance": ("Distance", "m"),
    "peak_contact_force": ("Peak contact force", "N"),
    "max_inclination": ("Largest inclination", "°"),
    "max_tracking_error": ("Largest tracking error", "°"),
    "energy_residual": ("Energy residual", "J"),
}
_MOTIONS = {
    "squat": ("Squat depth", "at the centre of mass"),
    "jump": ("Jump height", "from take-off to apex"),
}


def tiles(metrics: RobotMetrics, duration: float, solver: Mapping[str, Any]) -> Element:
    figures = _as_displayed(headlines(metrics), metrics.record.setup.floats)
    notes = dict(_notes(metrics, figures, duration))
    made = [
        tile(label, *scaled(figures[key], unit), notes.get(key, ""))
        for key, (label, unit) in _FIGURES.items()
        if figures[key] is not None
    ]
    for body, impact in islice(metrics.impacts.items(), 1):
        note = element("span", f"{body} ", seek_button(impact.time))
        made.append(tile("Largest rigid impact", *scaled(impact.impulse, "N·s"), note))
    if jump := metrics.jump:
        made.insert(0, tile("Jump height", *scaled(jump.peak, "m"), seek_button(jump.peak_time)))
    if motion := metrics.motion:
        made[:0] = _motion_tiles(motion)
    if (water := metrics.water) and (load := water.peak("force_per_length")):
        made.append(
            tile(
                "Force per wetted length",
                *scaled(load, "N/m"),
                surface_verdict(water),
                water.broke_at is not None,
            )
        )
    if shares := metrics.beams.shares():
        beam = max(shares, key=shares.__getitem__)
        stress, share = number(1e-6 * metrics.beams.stress[beam].peak), shares[beam]
        made.append(tile("Peak stress", stress, "MPa", f"{share:.0%} of yield, in {beam}", share >= 1))
    if (shares := metrics.beams.buckling_shares()) and (share := max(shares.values())) >= NOTABLE_BUCKLING:
        beam = max(shares, key=shares.__getitem__)
        force = scaled(metrics.beams.compression[beam].peak, "N")
        made.append(tile("Peak compression", *force, f"{share:.0%} of buckling, in {beam}", share >= 1))
    if not metrics.record.setup.floats and (deflections := metrics.beams.deflection):  # a test rig
        beam = max(deflections, key=lambda name: deflections[name].peak)
        made.append(tile("Peak deflection", *scaled(deflections[beam].peak, "m"), f"at the tip of {beam}"))
    return element("div", *made, _solver_tile(solver), css="tiles")


def _motion_tiles(motion: Motion) -> Iterator[Element]:
    label, note = _MOTIONS[motion.type]
    if motion.measured is not None and motion.time is not None:
        yield tile(
            label, *scaled(motion.measured, "m"), element("span", f"{note} ", seek_button(motion.time))
        )
    else:
        yield tile(label, "–", note=f"not measured, since {motion.why_not_measured}")
    if limit := motion.limit:
        cause = f"of {amount(motion.asked, 'm')}, by the {limit.kind} of {limit.part}"
        yield tile("Limited to", *scaled(motion.planned, "m"), cause, is_bad=True)


def lines(figures: Mapping[str, Any], floats: bool) -> Iterator[tuple[str, str]]:
    """A label and a text for each of a robot's headline figures."""
    figures = _as_displayed(figures, floats)
    if "fell_at" in figures:
        yield "fell at", amount(figures["fell_at"], "s")
    if "jump_height" in figures:
        yield "jump height", amount(figures["jump_height"], "m")
    if motion := figures.get("motion"):
        label, note = _MOTIONS[motion["type"]]
        why_not = motion["why_not_measured"]
        found = f"not measured, since {why_not}" if why_not else f"{amount(motion['measured'], 'm')} {note}"
        yield label.lower(), f"{found}; {amount(motion['asked'], 'm')} were asked"
        if limit := motion["limit"]:
            yield "limited by", f"the {limit['kind']} of {limit['part']}, to {amount(motion['planned'], 'm')}"
    places = {"max_tracking_error": figures["worst_tracking_joint"]}
    places["peak_contact_force"] = next(iter(figures.get("feet", ())), None)
    for key, (label, unit) in _FIGURES.items():
        if figures[key] is not None:
            place = places.get(key) if figures[key] else None
            yield label.lower(), amount(figures[key], unit) + (f" at {place}" if place else "")
    for body, impact in islice(figures.get("impacts", {}).items(), 1):
        found = f"{amount(impact['impulse'], 'N·s')} on {body} at {amount(impact['time'], 's')}"
        yield "largest rigid impact", f"{found}. It has no finite force. Add a pad to find one."
    if (water := figures.get("water")) and (load := water["peak_force_per_length"]):
        broke = (
            "" if water["broke_at"] is None else f"; the surface broke at {amount(water['broke_at'], 's')}"
        )
        yield (
            "force per wetted length",
            f"{number(1000 * load)} of {number(1000 * water['limit'])} mN/m{broke}",
        )
    for name, beam in figures.get("beams", {}).items():
        share, deflection = beam["share_of_yield"], beam["peak_deflection"]
        verdict = f", {share:.0%} of yield{': it would yield' * (share >= 1)}" if share else ""
        bent = "" if deflection is None else f"; its tip deflects by {amount(deflection, 'm')}"
        yield f"stress in {name}", f"{number(1e-6 * beam['peak_stress'])} MPa{verdict}{bent}"
        if (share := beam["share_of_buckling"] or 0.0) >= NOTABLE_BUCKLING:
            verdict = f"{share:.0%} of its buckling load{': it may buckle' * (share >= 1)}"
            yield f"compression in {name}", f"{amount(beam['peak_compression'], 'N')}, {verdict}"


def _as_displayed(figures: Mapping[str, Any], floats: bool) -> dict[str, Any]:
    """Hide the distance of a fixed base, and show the largest force on one foot instead of the total."""
    return {
        **figures,
        "distance": figures["distance"] if floats else None,
        "peak_contact_force": max(
            (foot["peak_force"] for foot in figures.get("feet", {}).values()), default=None
        ),
    }


def object_tiles(objects: Mapping[str, Mapping[str, Any]], solver: Mapping[str, Any]) -> Element:
    made = [
        tile(label.capitalize(), *scaled(value, unit), name) for label, value, unit, name in extremes(objects)
    ]
    return element(
        "div", tile("Objects", str(len(objects)), "", ""), *made, _solver_tile(solver), css="tiles"
    )


def _solver_tile(solver: Mapping[str, Any]) -> Element | None:
    if (count := solver["unconverged_steps"]) is None:
        return None
    note = f"up to {solver['max_sweeps']} sweeps a step" if solver["max_sweeps"] else ""
    return tile("Unconverged steps", str(count), "", note, is_bad=count > 0)


def comparison(robots: Mapping[str, Mapping[str, Any]]) -> Element:
    rows = [
        [name, *(amount(_as_displayed(figures, True)[key], unit) for key, (_, unit) in _FIGURES.items())]
        for name, figures in robots.items()
    ]
    return table(["robot", *(label.lower() for label, _ in _FIGURES.values())], rows)


def _notes(metrics: RobotMetrics, figures: Mapping[str, Any], duration: float) -> Iterator[tuple[str, Child]]:
    """The small print under each tile, which gives its figure a scale or a place."""
    record = metrics.record
    if figures["distance"] is not None and duration > 0:
        yield "distance", f"{amount(figures['distance'] / duration, 'm')}/s on average"
    if figures["peak_contact_force"] and record.weight > 0:
        force = next(iter(metrics.feet.values()))
        share = number(force.peak / record.weight)
        yield (
            "peak_contact_force",
            element("span", f"{share} × weight ", seek_button(force.peak_time)),
        )
    if figures["max_inclination"] is not None:
        time = metrics.inclination["inclination"].peak_time
        yield "max_inclination", element("span", f"{signals.upper_body(record)} ", seek_button(time))
    if figures["max_tracking_error"] is not None:
        yield "max_tracking_error", figures["worst_tracking_joint"]
    if figures["energy_residual"] is not None:
        yield "energy_residual", f"largest term {amount(figures['largest_energy_term'], 'J')}"
