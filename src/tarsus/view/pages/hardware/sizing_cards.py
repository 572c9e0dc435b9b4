"""The parts that the sizing of one run and the sizing over load cases both show."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from tarsus.studies.hardware.drive_margins import FAILING
from tarsus.studies.hardware.load_cases import severity
from tarsus.studies.hardware.sizing import SizedDrive
from tarsus.view.html import sizing_tables
from tarsus.view.html.markup import element, table
from tarsus.view.html.sizing_tables import Result
from tarsus.view.html.study_page import Page, bar, card, legend, notes_card, tile
from tarsus.view.html.verdicts import sheet_table, verdict_badge, verdict_class, with_case
from tarsus.view.pages.hardware.torque_speed import LIMIT_KEYS, PlottedRun, torque_speed_figures

PLOTTED_DRIVES = 64  # for all robots together

FOOTNOTE = (
    "A drive is “tight” if it uses more than 80 % of a limit, and “saturated” if it is held at a limit for "
    "more than 1 % of the time. “Short duty” means that it exceeds only a continuous rating. The paths keep "
    "the extremes of each short interval. Voltage limits are drawn for a winding at 25 °C, and for a "
    "battery's lowest voltage."
)


def plotted_joints(robot: Result, index: int, robots: int) -> dict[str, str]:
    """The joints of one of the robots that get plots, the worst first, each with the id of its card."""
    worst_first = sorted(robot["drives"], key=lambda joint: severity(robot["drives"][joint]), reverse=True)
    shown = worst_first[: max(1, PLOTTED_DRIVES // robots)]
    return {joint: f"drive-{index}-{place}" for place, joint in enumerate(shown)}


def verdict_tile(robot: Result, has_fallen: bool) -> Element:
    verdict = "none" if robot["verdict"] == "unconverged" else robot["verdict"]  # the tile's note says why
    verdict = "fell" if has_fallen and verdict not in FAILING else verdict
    is_bad = robot["verdict"] in FAILING or has_fallen
    return tile("Verdict", verdict, note=sizing_tables.outcome(robot), is_bad=is_bad)


def binding_tile(robot: Result) -> Element | None:
    if (found := sizing_tables.binding_part(robot)) is None:
        return None
    name, worst = found
    note = f"{name}: {worst['binding_limit']}" + (f" in {worst['case']}" if "case" in worst else "")
    return tile("Binding limit", f"{100 * worst['usage']:.0f}", "%", note)


def verdict_cards(drives: Result, anchors: dict[str, str]) -> Iterator[Element]:
    for sheet in sizing_tables.verdict_sheets(drives):
        yield card(sheet.title, sheet.caption, sheet_table(sheet, drives, anchors, has_verdicts=True))


def delivered_card(drives: Result, anchors: dict[str, str]) -> Element | None:
    """The joints' side of the drives that have motors."""
    if not (motorised := {joint: drive for joint, drive in drives.items() if drive["motor"]}):
        return None
    sheet = sizing_tables.joint_sheet(motorised, "Delivered to the joints")
    return card(sheet.title, sheet.caption, sheet_table(sheet, motorised, anchors, has_verdicts=False))


def margins_table(part: Result) -> Element | None:
    rows = [
        (
            with_case(margin["name"], margin.get("case")),
            bar(margin["usage"], verdict_class(margin["verdict"])),
            value,
            f"{limit} {unit}",
        )
        for margin in part["margins"]
        for value, limit, unit in [sizing_tables.margin_figures(margin)]
    ]
    return table(("", "usage", "value", "limit"), rows) if rows else None


def drive_card(
    page: Page, sized: SizedDrive, drive: Result, anchor: str, runs: Sequence[PlottedRun]
) -> Element:
    plots = map(page.plot, torque_speed_figures(sized, runs))
    heading = element("header", element("h2", sized.joint.name, verdict_badge(drive["verdict"])))
    fault = "".join(f"{text[0].upper()}{text[1:]}." for _, text in sizing_tables.faults({"": drive}))
    body = element("div", *plots, margins_table(drive), css="drive")
    return element("section", heading, element("p", fault), body, css="card", id=anchor)


def drive_gallery(
    cards: Sequence[Element], drives: Iterable[SizedDrive], path_colors: Mapping[str, str]
) -> Iterator[Element]:
    """The drives' cards below their legend. Drives with only one plot each stand side by side."""
    yield legend({**path_colors, **LIMIT_KEYS}, "legend key")
    has_hardware = any(sized.drive.has_hardware for sized in drives)
    yield element("div", *cards, css="" if has_hardware else "columns narrow")


def sources_card(robots: Iterable[Result]) -> Element | None:
    sources = dict(source for robot in robots for source in sizing_tables.provenance(robot))
    items = (element("li", text, element("small", source)) for text, source in sources.items())
    return notes_card("Sources and estimates", items)
