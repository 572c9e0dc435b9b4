"""The page of `tarsus size` for several runs: each drive's worst case, and the paths of all the runs."""

from collections.abc import Iterator
from itertools import cycle
from os import PathLike
from xml.etree.ElementTree import Element

from tarsus.analysis.summary import time_span
from tarsus.studies.hardware.load_cases import LoadCases
from tarsus.view.html import sizing_tables
from tarsus.view.html.figures import PALETTE, SLATE
from tarsus.view.html.markup import Child, element, first_few, table
from tarsus.view.html.study_page import StudyPage, alert, card, notes_card, tile, unconverged_alert
from tarsus.view.pages.hardware import sizing_cards
from tarsus.view.pages.hardware.torque_speed import LIMIT_KEYS, PlottedRun

_COLORS = (*(shade for shade in PALETTE if shade not in LIMIT_KEYS.values()), SLATE)
_SEPARATELY = (
    "Each run is sized by itself. Its continuous ratings are checked as if it repeated without a pause."
)


def write_load_cases_page(load_cases: LoadCases, path: str | PathLike[str]) -> None:
    """Write one HTML file that needs no network."""
    result, first = load_cases.result, next(iter(load_cases.cases.values())).recording
    page = StudyPage(first.scene, time_span(first))
    parts: list[Element | None] = [
        alert(f"The run {name} ended early.", case["stopped"])
        for name, case in result["cases"].items()
        if case["stopped"]
    ]
    parts.append(unconverged_alert(result["unconverged_steps"]))
    for index, name in enumerate(result["robots"]):
        parts += _robot(page, load_cases, name, index)
    facts = f"{len(load_cases.cases)} load cases: {first_few(load_cases.cases, 6)}"
    page.write(path, "drive sizing", parts, sizing_cards.FOOTNOTE, facts)


def _robot(page: StudyPage, load_cases: LoadCases, name: str, index: int) -> Iterator[Element | None]:
    result = load_cases.result
    robot = result["robots"][name]
    anchors = sizing_cards.plotted_joints(robot, index, len(result["robots"]))
    yield page.robot_heading(name)
    for case in robot["fell_in"]:
        yield alert(f"In {case}, {name}", sizing_tables.fall(result["cases"][case]["robots"][name]))
    yield element(
        "div",
        sizing_cards.verdict_tile(robot, has_fallen=bool(robot["fell_in"])),
        sizing_cards.binding_tile(robot),
        _deciding_tile(robot),
        css="tiles",
    )
    yield _cases_card(result, name)
    yield from sizing_cards.verdict_cards(robot["drives"], anchors)
    if battery := robot["battery"]:
        yield card("Battery", f"The verdict is {battery['verdict']}.", sizing_cards.margins_table(battery))
    yield notes_card("Notes", result["notes"])
    yield from _drives(page, load_cases, name, anchors)
    yield sizing_cards.delivered_card(robot["drives"], anchors)
    yield sizing_cards.sources_card(case["robots"][name] for case in result["cases"].values())


def _deciding_tile(robot: sizing_tables.Result) -> Element | None:
    if not (cases := [drive["case"] for drive in robot["drives"].values() if drive["case"]]):
        return None
    case = max(cases, key=cases.count)
    return tile("Hardest case", case, note=f"the worst for {cases.count(case)} of {len(cases)} drives")


def _cases_card(result: sizing_tables.Result, robot: str) -> Element:
    rows: list[list[Child]] = [
        [name, *(element("span", text, css="words") for text in words), power]
        for name, (*words, power) in sizing_tables.case_rows(result, robot).items()
    ]
    made = table(sizing_tables.CASE_COLUMNS, rows)
    for heading in made.findall(".//th")[1:-1]:
        heading.set("class", "words")
    return card("Load cases", _SEPARATELY, made)


def _drives(page: StudyPage, load_cases: LoadCases, robot: str, anchors: dict[str, str]) -> Iterator[Element]:
    """Each drive's paths in all the runs, inside the limits that it had in its worst."""
    cases, colors = load_cases.cases, dict(zip(load_cases.cases, cycle(_COLORS)))
    cards, drives = [], []
    for joint, anchor in anchors.items():
        drive = load_cases.result["robots"][robot]["drives"][joint]
        drives.append(cases[drive["case"] or next(iter(cases))].drives[robot][joint])
        runs = [
            PlottedRun(case.drives[robot][joint].duty, case.windows[robot].duration, colors[name])
            for name, case in cases.items()
        ]
        cards.append(sizing_cards.drive_card(page, drives[-1], drive, anchor, runs))
    return sizing_cards.drive_gallery(cards, drives, colors)
