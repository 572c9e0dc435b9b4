"""The page of `tarsus margins`: the margins, the narrowest first, beside a run that just fails."""

import math
from collections.abc import Iterator
from os import PathLike
from pathlib import PurePath
from xml.etree.ElementTree import Element

import numpy as np

from tarsus.analysis.decimation import Series
from tarsus.studies.robustness.margins import Replay
from tarsus.studies.robustness.task import FAILED, Task
from tarsus.view.html.figures import (
    AXIS,
    PALETTE,
    SLATE,
    Curve,
    Figure,
    Panel,
    axis_title,
    base_layout,
    over_time,
)
from tarsus.view.html.markup import Child, element, table
from tarsus.view.html.sizing_tables import percent
from tarsus.view.html.study_page import Page, alert, card, notes_card, seek_button, tile
from tarsus.view.html.verdicts import verdict_badge
from tarsus.view.pages.hardware import margins_tables as tables
from tarsus.view.pages.hardware.margins_tables import Result
from tarsus.view.report.page import write_page_with_player

_COLORS = {"passed": PALETTE[2], "failed": PALETTE[5], "inconclusive": PALETTE[4]}
_TRACKED = 3  # the largest number of commanded quantities that are plotted
_LISTED_SAMPLES = 5
_ROW_HEIGHT = 20  # pixels


def write_margins_page(result: Result, task: Task, replay: Replay, path: str | PathLike[str]) -> None:
    """Write what `margins` returned as one HTML file that needs no network."""
    page, name = Page(), PurePath(result["scene"])
    facts = [name.name, f"{result['evaluations']} runs of up to {result['duration']:g} s"]
    facts += [f"{result['seeds']} seed{'s' * (result['seeds'] > 1)}"]
    is_bad = result["verdict"] not in ("robust", "tight")
    heading, text = f"{result['verdict'].capitalize()}.", tables.verdict_text(result)
    lead = alert(heading, text) if is_bad else element("p", element("b", f"{heading} "), text, css="lead")
    with np.errstate(all="ignore"):  # the run may have diverged
        cards = [
            _margins_card(result),
            _replay_card(page, task, replay),
            _runs_card(page, result),
            _intervals_card(result),
            _chance_card(result),
            _drives_card(result),
            notes_card("Notes", result["notes"]),
        ]
        within = " ".join(tables.interval_lines(result))
        top = [lead, *[element("p", within)] * bool(within), element("div", *_tiles(result), css="tiles")]
        title = f"{name.stem or result['robot']}: margins"
        write_page_with_player(path, replay.recording, title, " · ".join(facts), top, cards, page)


def _tiles(result: Result) -> Iterator[Element]:
    if name := result["narrowest"]:
        margin, label = result["margins"][name], "narrowest margin"
        note = f"{tables.side_title(name, margin['side'])}; headroom {tables.times(margin['headroom'])}"
        value, unit = tables.figure(name, margin["limit"]), tables.QUANTITIES[name][1].strip()
        yield tile(label, value, unit, note, margin["headroom"] is not None and margin["headroom"] < 1)
    if chance := result["chance_of_failure"]:
        note = f"{' to '.join(map(percent, chance['interval']))}, with {chance['confidence']:.0%} confidence"
        yield tile("chance of failure", percent(chance["probability"]), "", note, chance["failed"] > 0)
    drives = result["drives"]
    if any(drive["verdict"] == "unconverged" for drive in drives.values()):
        return
    if hottest := tables.first_to_overheat(result):
        value, unit = tables.span_of_time(drives[hottest]["time_to_overheat"]).split()
        yield tile("time to overheat", value, unit, hottest, is_bad=True)
    elif drives and all(drive["overheats"] is False for drive in drives.values()):
        yield tile("time to overheat", "never")
    if (battery := result["battery"]) and battery["run_time"] is not None:
        value, unit = tables.span_of_time(battery["run_time"]).split()
        yield tile("battery's run time", value, unit, "" if battery["has_all_losses"] else "at most")


def _margins_card(result: Result) -> Element | None:
    rows, missing = tables.margin_rows(result), list(tables.missing_lines(result))
    if not (rows or missing):
        return None
    caption = (
        "Each quantity is changed alone. At its limit, all runs still pass. The headroom is the change that "
        "the robot tolerates, over the largest change that is expected. Below 1×, it fails within the range."
    )
    reasons = element("ul", *(element("li", line) for line in missing), css="notes")
    listed = element("div", table(tables.MARGIN_HEADINGS, rows), css="ends-in-words") if rows else None
    return card("Margins", caption, listed, reasons)


def _replay_card(page: Page, task: Task, replay: Replay) -> Element:
    ending, run = replay.ending, replay.recording
    changed = tables.conditions_text(replay.trial.conditions)
    caption = f"With {changed}" if changed else "In the unchanged scene"
    caption += f" and the seed {run.scene.seed}, the robot {tables.ending_text(ending._asdict())}."
    tracked = [one for one in task.tracking(run) if len(one.time)]
    if task.joints:
        tracked.sort(key=lambda one: -np.nan_to_num(one.error).max() / one.allowed)
    panels = []
    for one in tracked[:_TRACKED]:
        bounds = (Series.of(one.time, one.commanded + side * one.allowed) for side in (-1, 1))
        curves = [Curve("allowed", series, _COLORS["failed"], 0.7) for series in bounds if not task.joints]
        curves += [Curve("commanded", Series.of(one.time, one.commanded), SLATE)]
        curves += [Curve("actual", Series.of(one.time, one.actual), PALETTE[0])]
        panels.append(Panel(one.unit, "", curves, height=64, heading=one.name))
    keys = {"actual": PALETTE[0], "commanded": SLATE} | (
        {} if task.joints else {"allowed": _COLORS["failed"]}
    )
    caption = f"{caption} {ending.detail} " + f"Curves are means over the last {task.window:g} s." * bool(
        panels
    )
    return card(
        "The run that is played",
        caption,
        None if ending.time is None else element("p", "Go to the failure ", seek_button(ending.time)),
        page.plot(over_time(panels)) if panels else None,
        keys=keys if panels else None,
    )


def _runs_card(page: Page, result: Result) -> Element | None:
    rows = {
        tables.side_title(name, side): (name, [run for run in found["runs"] if run["headroom"] is not None])
        for name, margin in result["margins"].items()
        for side, found in margin["sides"].items()
    }
    if not (rows := {title: row for title, row in rows.items() if row[1]}):
        return None
    caption = "Each dot is a run. The shaded band is the range that is expected on hardware."
    return card("Every run of the searches", caption, page.plot(_runs_figure(rows)), keys=_COLORS)


def _runs_figure(rows: dict[str, tuple[str, list[Result]]]) -> Figure:
    """One line of dots for each search, over the change in multiples of the expected one."""
    points = [(row, name, run) for row, (name, runs) in enumerate(rows.values()) for run in runs]
    traces = []
    for kind, color in _COLORS.items():
        own = [point for point in points if _kind(point[2]) == kind]
        hover = [f"{tables.shown(name, run['value'])}: {tables.ending_text(run)}" for _, name, run in own]
        traces.append(
            {"type": "scatter", "mode": "markers", "marker": {"color": color, "size": 7, "opacity": 0.8}}
            | {"x": [run["headroom"] for *_, run in own], "y": [row for row, *_ in own]}
            | {"text": hover, "hovertemplate": "%{text}<extra></extra>"}
        )
    headrooms = [0.5, 2.0, *(run["headroom"] for *_, run in points)]
    least, most = 0.8 * min(headrooms), 1.2 * max(headrooms)
    ticks = [size * 10.0**power for power in range(-3, 6) for size in (1, 2, 5)]
    layout = base_layout(_ROW_HEIGHT * len(rows) + 10)
    layout["margin"] = layout["margin"] | {"l": 190}
    layout["xaxis"] = AXIS | {"title": axis_title("change, in multiples of the largest expected one")}
    layout["xaxis"] |= {"type": "log", "range": [math.log10(least), math.log10(most)]}
    layout["xaxis"] |= {"tickvals": ticks, "ticktext": [f"{tick:g}×" for tick in ticks]}
    layout["yaxis"] = AXIS | {"tickvals": list(range(len(rows))), "ticktext": list(rows), "zeroline": False}
    layout["yaxis"] |= {"range": [len(rows) - 0.4, -0.6], "fixedrange": True}
    band = {"type": "rect", "x0": least, "x1": 1, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    layout["shapes"] = [band | {"fillcolor": f"{PALETTE[0]}1c", "line": {"width": 0}}]
    return {"data": traces, "layout": layout}


def _kind(run: Result) -> str:
    return "failed" if run["status"] in FAILED else "passed" if run["status"] == "passed" else "inconclusive"


def _intervals_card(result: Result) -> Element | None:
    if not (within := result["intervals"]):
        return None
    failure = within["failure"] or {}
    rows = [
        [name, *(f"{number:.4g}" for number in (own["value"], *own["range"]))]
        + ([f"{failure[name]['value']:.4g}"] if failure else [])
        for name, own in within["values"].items()
    ]
    caption = (
        "The values and their 95% intervals, in SI units. The runs take each to both ends, with those that "
        "compensate for it, and take all of them to corners together."
    )
    headings = ["", "fitted", "from", "to", *["at the failure"] * bool(failure)]
    return card("Fitted values", caption, table(headings, rows))


def _chance_card(result: Result) -> Element | None:
    if not (chance := result["chance_of_failure"]):
        return None
    failures = [run for run in chance["runs"] if run["status"] != "passed"]
    items = (
        element("li", f"It {tables.ending_text(run)} with {tables.conditions_text(run['conditions'])}.")
        for run in failures[:_LISTED_SAMPLES]
    )
    caption = " ".join(tables.chance_lines(result))
    caption += f" Below are the first {_LISTED_SAMPLES} that did not pass." * (
        len(failures) > _LISTED_SAMPLES
    )
    return card("All together", caption, element("ul", *items, css="notes"))


def _drives_card(result: Result) -> Element | None:
    rows: list[list[Child]] = [
        [name, verdict_badge(result["drives"][name]["verdict"]), *cells]
        for name, cells in tables.drive_rows(result).items()
    ]
    caption = " ".join(["In the unchanged scene, repeated without end.", *tables.endurance_lines(result)])
    return (
        card("Drives and battery", caption.replace("`", ""), table(tables.DRIVE_HEADINGS, rows))
        if rows
        else None
    )
