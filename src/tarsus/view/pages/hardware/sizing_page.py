"""The page of `tarsus size` for one run: the verdicts, the energy, and each drive's torque-speed plots."""

from collections.abc import Iterator
from os import PathLike
from xml.etree.ElementTree import Element

from tarsus.analysis.summary import time_span
from tarsus.studies.hardware.sizing import Sizing
from tarsus.view.html import sizing_tables
from tarsus.view.html.markup import amount, element, number, scaled, table
from tarsus.view.html.sizing_tables import Result
from tarsus.view.html.study_page import StudyPage, alert, bar, card, notes_card, tile, unconverged_alert
from tarsus.view.pages.hardware import sizing_cards
from tarsus.view.pages.hardware.torque_speed import PATH, PlottedRun


def write_sizing_page(sizing: Sizing, path: str | PathLike[str]) -> None:
    """Write one HTML file that needs no network."""
    result = sizing.result
    page = StudyPage(sizing.recording.scene, time_span(sizing.recording))
    parts = [alert("This run ended early.", result["stopped"]) if result["stopped"] else None]
    parts.append(unconverged_alert(result["unconverged_steps"]))
    for index, name in enumerate(sizing.drives):
        if sizing.drives[name]:
            parts += _robot(page, sizing, name, index)
    page.write(path, "drive sizing", parts, sizing_cards.FOOTNOTE)


def _robot(page: StudyPage, sizing: Sizing, name: str, index: int) -> Iterator[Element | None]:
    """One robot's part of the page: the verdicts, the energy, then the drives with the worst first."""
    drives, robot = sizing.drives[name], sizing.result["robots"][name]
    anchors = sizing_cards.plotted_joints(robot, index, len(sizing.drives))
    fall = sizing_tables.fall(robot)
    yield from (page.robot_heading(name), alert(name, fall) if fall else None, _tiles(robot))
    yield from sizing_cards.verdict_cards(robot["drives"], anchors)
    yield _battery(robot["battery"]) if robot["battery"] else None
    yield element("div", _energy(robot["energy"]), notes_card("Notes", sizing.result["notes"]), css="columns")
    cards = []
    for joint, anchor in anchors.items():
        run = PlottedRun(drives[joint].duty, sizing.windows[name].duration)
        cards.append(sizing_cards.drive_card(page, drives[joint], robot["drives"][joint], anchor, [run]))
    yield from sizing_cards.drive_gallery(cards, drives.values(), {"path": PATH})
    yield sizing_cards.delivered_card(robot["drives"], anchors)
    yield sizing_cards.sources_card([robot])


def _tiles(robot: Result) -> Element:
    energy, start, end = robot["energy"], robot["start"], robot["end"]
    tiles = [
        sizing_cards.verdict_tile(robot, has_fallen=robot["fell_at"] is not None),
        tile("Sized", *scaled(end - start, "s"), f"from {start:g} to {end:g} s"),
        sizing_cards.binding_tile(robot),
    ]
    if energy["net"] is not None:
        tiles.append(
            tile("Net energy", *scaled(energy["net"], "J"), f"{amount(energy['mean_power'], 'W')} on average")
        )
    if (gross := energy["without_regeneration"]) is not None:
        note = f"{amount(gross - energy['net'], 'J')} fed back by braking"
        tiles.append(tile("Without regeneration", *scaled(gross, "J"), note))
    if costs := energy["cost_of_transport"]:
        note = f"{number(costs['without_regeneration'])} without regeneration"
        tiles.append(tile("Cost of transport", number(costs["net"]), note=note))
    return element("div", *tiles, css="tiles")


def _energy(energy: Result) -> Element | None:
    rows = [
        (label, None if share is None else bar(share), amount(joules, "J"))
        for label, joules, share in sizing_tables.energy_sinks(energy)
    ]
    caption = "The energy that the drives drew, minus what they fed back."
    if energy["positive_joint_work"] is not None:
        caption += f" The joints' positive work was {amount(energy['positive_joint_work'], 'J')}."
    if energy["cost_of_transport"]:
        caption += f" The robot went {amount(energy['distance'], 'm')}."
    sinks = element("div", table(("to", "share", "energy"), rows), css="sinks")
    return card("Where the energy goes", caption, sinks) if rows else None


def _battery(battery: Result) -> Element:
    sentences = (
        f"{label[0].upper()}{label[1:]}: {text}." for label, text in sizing_tables.battery_lines(battery)
    )
    return card("Battery", " ".join(sentences), sizing_cards.margins_table(battery))
