"""The table of the drives' verdicts as HTML."""

from xml.etree.ElementTree import Element

from tarsus.studies.hardware.drive_margins import FAILING
from tarsus.view.html.markup import Child, element, table
from tarsus.view.html.sizing_tables import Result, Sheet, joint_label
from tarsus.view.html.study_page import bar


def sheet_table(sheet: Sheet, drives: Result, anchors: dict[str, str], has_verdicts: bool) -> Element:
    """A sheet as an HTML table. A joint's name links to the element whose id `anchors` gives for it.

    The worst figures of several load cases each get the name of their run.
    """
    headings = [f"{name} [{unit}]" if unit else name for name, unit in sheet.columns]
    rows = []
    for name, cells in sheet.rows.items():
        drive, label = drives[name], joint_label(name, drives[name])
        link = element("a", label, href=f"#{anchors[name]}") if name in anchors else label
        origins = (drive.get("cases", {}).get(key) for key in sheet.keys)
        rows.append([link, *(_verdict_cells(drive) if has_verdicts else ()), *map(with_case, cells, origins)])
    made = table(["joint", *(("verdict", "binding limit", "usage") if has_verdicts else ()), *headings], rows)
    for heading in made.findall(".//th")[1 : 3 if has_verdicts else 1]:
        heading.set("class", "words")
    return made


def _verdict_cells(drive: Result) -> tuple[Child, ...]:
    usage = None if drive["usage"] is None else bar(drive["usage"], verdict_class(drive["verdict"]))
    limit = element("span", with_case(drive["binding_limit"], drive.get("case")), css="words")
    return verdict_badge(drive["verdict"]), limit, usage


def with_case(text: str, case: str | None) -> Child:
    """A figure, with the name of the load case that it comes from below it."""
    return text if case is None else element("span", text, element("small", case, css="case"))


def verdict_class(verdict: str) -> str:
    return "failing" if verdict in FAILING else verdict


def verdict_badge(verdict: str) -> Element:
    return element("span", verdict, css=f"verdict {verdict_class(verdict)}")
