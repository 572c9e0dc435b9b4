"""Joins a recording's cards and animation with the template and its scripts, as one offline page."""

import warnings
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import PurePath
from string import Template
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from tarsus import __version__, formats
from tarsus.errors import TarsusWarning
from tarsus.formats.logs import LogMapping
from tarsus.simulation.recording import Recording, row_count
from tarsus.studies.against import Overlay, lay_over
from tarsus.view import signals
from tarsus.view.animation import animate
from tarsus.view.appearance import Wardrobe
from tarsus.view.camera_cards import camera_cards
from tarsus.view.cards import (
    Card,
    beam_cards,
    contact_cards,
    energy_cards,
    jump_cards,
    motion_cards,
    solver_cards,
    water_cards,
)
from tarsus.view.digest import digest
from tarsus.view.embedding import asset, document
from tarsus.view.figures import Figure
from tarsus.view.footing import Foot, find_feet
from tarsus.view.hardware_cards import drive_cards, sensor_cards
from tarsus.view.headlines import comparison, object_tiles, tiles
from tarsus.view.loose import object_figures
from tarsus.view.markup import amount, as_html, element, number
from tarsus.view.overlay_cards import overlay_cards
from tarsus.view.sole_pressure import pressure_cards
from tarsus.view.subject import Subject, loose_objects, subjects
from tarsus.view.summary import Findings, examine, headlines, solver_headlines, summarize, time_span
from tarsus.view.world_cards import object_cards

STRETCHES = 1500  # a curve keeps the lowest and the highest sample of each
DETAILED_ROBOTS = 8

_SCRIPTS = ("algebra.js", "renderer.js", "stage.js", "plots.js", "soles.js", "page.js")


def report_on(
    recording: Recording,
    path: str | PathLike[str],
    *,
    against: str | PathLike[str] | None = None,
    mapping: LogMapping | None = None,
    offset: float | None = None,
) -> dict[str, Any]:
    """Write a recording's report, and return its headline figures as `tarsus report --json` prints them.

    `against` is a measured log to lay over the run. `mapping` names the channels of its columns where their
    own names do not, and `offset` fixes the difference between the clocks.
    """
    overlay = lay_over(recording, against, offset=offset, mapping=mapping) if against else None
    for warning in overlay.warnings if overlay else ():
        warnings.warn(warning, TarsusWarning, stacklevel=2)
    write_report(recording, path, overlay)
    return summarize(recording) | ({"against": overlay.summary()} if overlay else {})


def write_report(recording: Recording, path: str | PathLike[str], against: Overlay | None = None) -> None:
    """Write one HTML file that needs no network: an animation, the headline figures and the plots."""
    with formats.atomic_path(path) as temporary, np.errstate(all="ignore"):  # a run may have diverged
        temporary.write_text(_page(recording, against), encoding="utf-8", errors="replace")


def _page(recording: Recording, against: Overlay | None) -> str:
    start, end = time_span(recording)
    robots, objects = subjects(recording), loose_objects(recording)
    detailed = (robots + objects if len(robots + objects) <= DETAILED_ROBOTS else robots)[:DETAILED_ROBOTS]
    stretches = STRETCHES // min(len(detailed) or 1, 4)
    findings = {
        robot: examine(robot, stretches if robot in detailed else 1) for robot in {*robots, *detailed}
    }
    feet = {robot: find_feet(robot) if robot in detailed else [] for robot in robots + objects}
    health = digest(recording, signals.solver_health(recording), stretches // 6)
    wardrobe = Wardrobe()
    animation = animate(feet, wardrobe)

    figures: list[Figure] = []
    measured = _cards(overlay_cards(recording, against, STRETCHES // 2), figures) if against else None
    sections = [_cards(_robot_cards(findings[robot], feet[robot], stretches), figures) for robot in detailed]
    common = [*camera_cards(recording), *object_cards(objects, stretches // 2), *solver_cards(health)]
    if len(robots) > 1:
        everyone = comparison({robot.name: headlines(findings[robot]) for robot in robots})
        common.append(Card("All robots", "Their headline figures side by side.", table=everyone))
    headline_tiles = [tiles(findings[robot], end - start, solver_headlines(health)) for robot in detailed]
    if not detailed:
        ends = {subject.name: object_figures(subject) for subject in objects}
        headline_tiles = [object_tiles(ends, solver_headlines(health))]
    body = Template(asset("report.html")).substitute(
        stopped=as_html(_stopped(recording)),
        tiles=as_html(*_per_robot(headline_tiles)),
        cards=as_html(measured, *_per_robot(sections), _cards(common, figures), _warnings(robots, wardrobe)),
        version=__version__,
    )
    return document(
        _title(robots or objects),
        _facts(robots, objects, end - start),
        body,
        {"span": [start, end], "animation": animation, "figures": figures},
        styles=("page.css",),
        scripts=_SCRIPTS,
        brand="Tarsus report",
        tabs=as_html(_tabs(detailed)),
    )


def _robot_cards(findings: Findings, feet: list[Foot], stretches: int) -> Iterator[Card]:
    subject, coarse = findings.subject, -(-stretches // 4)
    yield from jump_cards(findings)
    yield from water_cards(findings)
    yield from beam_cards(findings)
    yield from contact_cards(subject, feet, stretches)
    yield from pressure_cards(subject, feet, stretches)
    yield from motion_cards(findings, stretches)
    yield from drive_cards(subject, coarse)
    yield from energy_cards(findings)
    yield from sensor_cards(subject, coarse)


def _title(robots: list[Subject]) -> str:
    names = list(dict.fromkeys(robot.model.name or robot.name for robot in robots))
    return ", ".join(names[:3]) + (" and others" if len(names) > 3 else "")


def _facts(robots: list[Subject], objects: list[Subject], duration: float) -> str:
    first = (robots or objects)[0]
    recording, scene = first.recording, first.recording.scene
    joints = sum(joint.type != "fixed" for joint in first.model.joints)
    facts = (
        PurePath(scene.source.file).name,
        f"{number(first.model.mass)} kg" if len(robots) == 1 else robots and f"{len(robots)} robots",
        len(robots) == 1 and joints and f"{joints} joint{'s' * (joints > 1)}",
        objects and f"{len(objects)} object{'s' * (len(objects) > 1)}",
        f"{amount(duration, 's')} simulated",
        scene.step and f"{1000 * scene.step:g} ms step",
        scene.fidelity and f"fidelity {scene.fidelity}",
        f"{row_count(recording):,} row{'s' * (row_count(recording) > 1)}",
    )
    return " · ".join(str(fact) for fact in facts if fact)


def _tabs(robots: list[Subject]) -> Element | None:
    buttons = (element("button", robot.name, data_choose=str(index)) for index, robot in enumerate(robots))
    return element("nav", *buttons, aria_label="Robots") if len(robots) > 1 else None


def _stopped(recording: Recording) -> Element | None:
    if recording.stopped is None:
        return None
    return element(
        "p", element("b", "This run ended early. "), recording.stopped, css="stopped", role="alert"
    )


def _per_robot(parts: Iterable[Element]) -> Iterator[Element]:
    """The page's script shows one robot's parts at a time."""
    for index, part in enumerate(parts):
        part.set("data-robot", str(index))
        if index > 0:
            part.set("hidden", "")
        yield part


def _cards(cards: Iterable[Card], figures: list[Figure]) -> Element:
    """Their figures are added to the list, and are drawn by their index in it."""
    made = element("div")
    for card in cards:
        plot = None
        if card.figure is not None:
            height = f"height:{card.figure['layout']['height']}px"
            plot = element("div", css="plot", style=height, data_figure=str(len(figures)))
            figures.append(card.figure)
        keys = (
            element("li", element("i", style=f"background:{shade}"), label)
            for label, shade in card.legend.items()
        )
        heading = element("header", element("h2", card.title), element("ul", *keys, css="legend"))
        parts = (heading, element("p", card.caption), card.picture, plot, card.table)
        made.append(element("section", *parts, css="card"))
    return made


def _warnings(robots: list[Subject], wardrobe: Wardrobe) -> Element | None:
    found = list(dict.fromkeys(warning for robot in robots for warning in robot.model.warnings))
    if missing := sorted(wardrobe.missing_files):
        message = f"Mesh files that could not be read: {len(missing)}, such as {missing[0]}."
        found.insert(0, f"{message} The animation shows simpler shapes in their place.")
    if not found:
        return None
    heading = element("header", element("h2", "Warnings about the model"))
    entries = element("ul", *(element("li", warning) for warning in found), css="warnings")
    return element("section", heading, entries, css="card")
