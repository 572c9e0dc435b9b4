"""The page of `tarsus excite`: the motion, its use of the joints' limits, and what its log will reveal."""

from collections.abc import Iterator
from os import PathLike
from pathlib import PurePath
from xml.etree.ElementTree import Element

from tarsus.analysis.decimation import Series
from tarsus.recording.recording import Recording
from tarsus.studies.identification.automatic import forecast
from tarsus.studies.identification.automatic.excitation import MOST_USAGE, RATE, Excitation
from tarsus.view.html.figures import PALETTE, SLATE, Curve, Panel, over_time
from tarsus.view.html.markup import element, table
from tarsus.view.html.study_page import Page, bar, card, notes_card, tile
from tarsus.view.pages.design import excitation_tables as tables
from tarsus.view.pages.design.excitation_tables import Result
from tarsus.view.report.page import write_page_with_player

_COLORS = {"target": SLATE, "simulated": PALETTE[0]}
_ROWS = slice(None, None, 4)  # those that are plotted


def write_excitation_page(
    result: Result, motion: Excitation, run: Recording, path: str | PathLike[str]
) -> None:
    """Write one HTML file that needs no network. `run` is the simulated motion, which the page plays."""
    page, name = Page(), PurePath(run.scene.source.file)
    facts = f"{name.name} · {result['duration']:g} s at {RATE:g} Hz in {PurePath(result['file']).name}"
    lead = element("p", element("b", f"{tables.answer(result)} "), tables.CAUTION, css="lead")
    top = [lead, element("div", *_tiles(result), css="tiles")]
    cards = [notes_card("Notes", result["notes"]), _limits_card(result), *_parameter_cards(result)]
    cards.append(_motion_card(page, motion, run))
    write_page_with_player(path, run, f"{name.stem}: a motion to record", facts, top, cards, page)


def _tiles(result: Result) -> Iterator[Element]:
    joints = result["joints"]
    narrowed = sum(bool(own["limited_by"]) for own in joints.values())
    yield tile(
        "joints that move", str(len(joints)), note=f"{narrowed} of them less, to stay safe" * bool(narrowed)
    )
    for key in ("speed", "torque"):
        if usages := {
            name: own["usage"][key] for name, own in joints.items() if own["usage"][key] is not None
        }:
            most = max(usages, key=usages.__getitem__)
            yield tile(f"largest use of a {key} limit", f"{100 * usages[most]:.0f}", "%", most)


def _limits_card(result: Result) -> Element:
    rows = [
        [
            name,
            *("–" if share is None else bar(share) for share in own["usage"].values()),
            own["limited_by"] or "",
        ]
        for name, own in result["joints"].items()
    ]
    caption = (
        "The share of each joint's range that its targets cover, and of its limits of speed and torque that "
        f"the motion reaches. It stays below {MOST_USAGE:.0%} of those two. A dash stands for no limit."
    )
    headings = ("joint", "range", "speed", "torque", "limited by")
    return card("Use of the limits", caption, element("div", table(headings, rows), css="ends-in-words"))


def _parameter_cards(result: Result) -> Iterator[Element]:
    captions = {
        True: "How far each 95% interval should reach, if all values are fitted at once and the fit is off "
        f"by {1e3 * forecast.RESIDUAL:g} mrad RMS. The sizes of losses that the scene lacks are guesses.",
        False: "These have too little effect, or others can compensate for them. A fit of fewer values may "
        "still determine some of them.",
    }
    for is_revealed, caption in captions.items():
        if rows := [row[:-1] for row in tables.parameter_rows(result, (is_revealed,))]:
            title = "What the log will reveal" if is_revealed else "What it will not reveal"
            yield card(title, caption, table(tables.PARAMETER_HEADINGS[:-1], rows))


def _motion_card(page: Page, motion: Excitation, run: Recording) -> Element:
    panels = []
    joints = {name: joint for setup in run.scene.robots.values() for name, joint in setup.model.joint.items()}
    for at, name in enumerate(motion.joints):
        curves = [
            Curve(label, Series.of(motion.time[_ROWS], values[_ROWS, at]), _COLORS[label])
            for label, values in zip(_COLORS, (motion.targets, motion.positions), strict=True)
        ]
        unit = "m" if joints[name].type == "prismatic" else "rad"
        panels.append(Panel(unit, "", curves, height=48, heading=name))
    caption = "Each joint follows its own sum of sines, from the scene's start pose and back to it."
    return card("The motion", caption, page.plot(over_time(panels)), keys=_COLORS)
