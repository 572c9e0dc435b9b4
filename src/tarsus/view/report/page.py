"""Joins a recording's cards and animation with the template and its scripts, as one offline page."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import PurePath
from string import Template
from xml.etree.ElementTree import Element

import numpy as np

from tarsus.analysis import signals
from tarsus.analysis.decimation import decimate
from tarsus.analysis.feet import Foot, find_feet
from tarsus.analysis.objects import object_figures
from tarsus.analysis.robot_record import RobotRecord, object_records, robot_records
from tarsus.analysis.summary import RobotMetrics, headlines, robot_metrics, solver_headlines, time_span
from tarsus.recording.recording import Recording, row_count
from tarsus.studies.identification.comparing.against import Overlay
from tarsus.version import __version__
from tarsus.view.html.embedding import asset, document, write_page
from tarsus.view.html.markup import amount, as_html, element, first_few, mass
from tarsus.view.html.sizing_tables import Result
from tarsus.view.html.study_page import Page, alert, card, unconverged_alert
from tarsus.view.report.animation import animation_data, report_stage
from tarsus.view.report.beam_cards import beam_cards
from tarsus.view.report.camera_cards import camera_cards
from tarsus.view.report.cards import (
    Card,
    contact_cards,
    energy_cards,
    jump_cards,
    motion_cards,
    solver_cards,
)
from tarsus.view.report.hardware_cards import drive_cards, sensor_cards
from tarsus.view.report.headlines import comparison, object_tiles, tiles
from tarsus.view.report.load_cards import (
    fall_alert,
    impact_cards,
    peak_force_cards,
    push_cards,
    sizes_of,
    verdict_cards,
)
from tarsus.view.report.overlay_cards import overlay_cards
from tarsus.view.report.policy_cards import policy_cards
from tarsus.view.report.sole_pressure import pressure_cards
from tarsus.view.report.world_cards import object_cards, water_cards
from tarsus.view.stage.playback import SPEEDS, opening_speed

BINS = 1500  # a curve keeps the lowest and the highest sample of each bin
DETAILED_ROBOTS = 8  # the largest number of robots and objects that get a tab with plots

_SCRIPTS = ("algebra.js", "data.js", "renderer.js", "stage.js", "plots.js", "soles.js", "page.js")


def write_report(recording: Recording, path: str | PathLike[str], against: Overlay | None = None) -> None:
    """Write one HTML file that needs no network: an animation, the headline figures and the plots."""
    with np.errstate(all="ignore"):  # a run may have diverged
        write_page(path, _page(recording, against))


def _page(recording: Recording, against: Overlay | None) -> str:
    start, end = time_span(recording)
    robots, objects = robot_records(recording), object_records(recording)
    detailed = (robots + objects if len(robots + objects) <= DETAILED_ROBOTS else robots)[:DETAILED_ROBOTS]
    bins = BINS // min(len(detailed) or 1, 4)
    metrics = {
        robot: robot_metrics(robot, bins if robot in detailed else 1) for robot in {*robots, *detailed}
    }
    feet = {robot.name: find_feet(robot) for robot in detailed}
    health = decimate(recording, signals.solver_health(recording), bins // 6)
    stage = report_stage(recording, feet)
    animation = animation_data(recording, stage, feet) if stage else None
    model_warnings = _warnings(robots, stage.missing_files if stage else [])

    page = Page()
    measured = _cards(overlay_cards(recording, against, BINS // 2), page) if against else None
    sizes = sizes_of(recording)
    sections = [_cards(_robot_cards(metrics[one], feet[one.name], sizes, bins), page) for one in detailed]
    common = [*camera_cards(recording), *object_cards(objects, bins // 2), *solver_cards(health)]
    if len(robots) > 1:
        everyone = comparison({robot.name: headlines(metrics[robot]) for robot in robots})
        common.append(Card("All robots", "Their headline figures side by side.", table=everyone))
    solver = solver_headlines(recording, health)
    headline_tiles = [tiles(metrics[robot], end - start, solver) for robot in detailed]
    if not detailed:
        ends = {record.name: object_figures(record) for record in objects}
        headline_tiles = [object_tiles(ends, solver)]
    body = Template(asset("report.html")).substitute(
        stopped=as_html(
            None if recording.stopped is None else alert("This run ended early.", recording.stopped),
            unconverged_alert(recording.unconverged_steps),
            *(fall_alert(metrics[robot]) for robot in robots if robot in detailed),
        ),
        tiles=as_html(*_per_robot(headline_tiles)),
        cards=as_html(measured, *_per_robot(sections), _cards(common, page), model_warnings),
        speeds=as_html(*_speed_options(end - start)),
        version=__version__,
    )
    return document(
        first_few((record.model.name or record.name for record in robots or objects), 3),
        _facts(robots, objects, end - start),
        body,
        {"span": [start, end], "animation": animation, "figures": page.figures},
        styles=("page.css",),
        scripts=_SCRIPTS,
        brand="Tarsus report",
        tabs=as_html(_tabs(detailed)),
    )


def write_page_with_player(
    path: str | PathLike[str],
    recording: Recording,
    title: str,
    facts: str,
    top: Iterable[Element | None],
    cards: Iterable[Element | None],
    page: Page,
) -> None:
    """Write a study's page in a report's layout: `top`, and below it a run's animation beside `cards`."""
    start, end = time_span(recording)
    feet = {robot.name: find_feet(robot) for robot in robot_records(recording)[:DETAILED_ROBOTS]}
    stage = report_stage(recording, feet)
    animation = animation_data(recording, stage, feet) if stage else None
    parts = {
        "tiles": as_html(*top),
        "cards": as_html(*cards),
        "speeds": as_html(*_speed_options(end - start)),
    }
    body = Template(asset("report.html")).substitute(parts, stopped="", version=__version__)
    data = {"span": [start, end], "animation": animation, "figures": page.figures}
    write_page(path, document(title, facts, body, data, styles=("page.css",), scripts=_SCRIPTS))


def _robot_cards(metrics: RobotMetrics, feet: list[Foot], sizes: Result | None, bins: int) -> Iterator[Card]:
    record, coarse = metrics.record, -(-bins // 4)
    yield from policy_cards(record, coarse)
    yield from jump_cards(metrics)
    yield from water_cards(metrics)
    yield from beam_cards(metrics.beams)
    yield from peak_force_cards(metrics)
    yield from impact_cards(metrics)
    yield from push_cards(record)
    yield from contact_cards(record, feet, bins)
    yield from pressure_cards(record, feet, bins)
    yield from motion_cards(metrics, bins)
    yield from verdict_cards(record, sizes)
    yield from drive_cards(record, coarse)
    yield from energy_cards(metrics)
    yield from sensor_cards(record, coarse)


def _facts(robots: list[RobotRecord], objects: list[RobotRecord], duration: float) -> str:
    first = (robots or objects)[0]
    recording, scene = first.recording, first.recording.scene
    joints = sum(joint.type != "fixed" for joint in first.model.joints)
    facts = (
        PurePath(scene.source.file).name,
        mass(first.model.mass) if len(robots) == 1 else robots and f"{len(robots)} robots",
        len(robots) == 1 and joints and f"{joints} joint{'s' * (joints > 1)}",
        objects and f"{len(objects)} object{'s' * (len(objects) > 1)}",
        f"{amount(duration, 's')} simulated",
        scene.step and f"{1000 * scene.step:g} ms step",
        scene.fidelity and f"fidelity {scene.fidelity}",
        f"{row_count(recording):,} row{'s' * (row_count(recording) > 1)}",
    )
    return " · ".join(str(fact) for fact in facts if fact)


def _speed_options(duration: float) -> Iterator[Element]:
    for speed in SPEEDS:
        chosen = {"selected": ""} if speed == opening_speed(duration) else {}
        yield element("option", f"{speed:g}×", value=f"{speed:g}", **chosen)


def _tabs(robots: list[RobotRecord]) -> Element | None:
    buttons = (element("button", robot.name, data_choose=str(index)) for index, robot in enumerate(robots))
    return element("nav", *buttons, aria_label="Robots") if len(robots) > 1 else None


def _per_robot(parts: Iterable[Element]) -> Iterator[Element]:
    """Tag each part with its robot's index. The page's script shows one robot's parts at a time."""
    for index, part in enumerate(parts):
        part.set("data-robot", str(index))
        if index > 0:
            part.set("hidden", "")
        yield part


def _cards(cards: Iterable[Card], page: Page) -> Element:
    made = element("div")
    for one in cards:
        plot = None if one.figure is None else page.plot(one.figure)
        made.append(card(one.title, one.caption, one.picture, plot, one.table, keys=one.legend))
    return made


def _warnings(robots: list[RobotRecord], missing: list[str]) -> Element | None:
    found = list(dict.fromkeys(warning for robot in robots for warning in robot.model.warnings))
    if missing:
        message = f"Mesh files that could not be read: {len(missing)}, such as {missing[0]}."
        found.insert(0, f"{message} The animation shows simpler shapes in their place.")
    if not found:
        return None
    heading = element("header", element("h2", "Warnings about the model"))
    entries = element("ul", *(element("li", warning) for warning in found), css="warnings")
    return element("section", heading, entries, css="card")
