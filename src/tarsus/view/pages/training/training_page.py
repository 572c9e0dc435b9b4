"""The page of `tarsus train`: the learning curves and the gait, beside the trial's animation."""

from collections.abc import Iterator
from os import PathLike
from pathlib import PurePath
from xml.etree.ElementTree import Element

import numpy as np

from tarsus.analysis.decimation import Series
from tarsus.learning.training.rewards import GAINS
from tarsus.studies.training.trial import Trial
from tarsus.view.html.figures import PALETTE, SLATE, Curve, Figure, Panel, axis_title, color, over_time
from tarsus.view.html.markup import element, number, table
from tarsus.view.html.study_page import Page, alert, card, notes_card, tile, unconverged_alert
from tarsus.view.pages.training import training_tables as tables
from tarsus.view.pages.training.training_tables import Result
from tarsus.view.report.page import write_page_with_player

_SPEEDS = (("forward", "m/s"), ("left", "m/s"), ("turning", "rad/s"))
_ROW_HEIGHT = 22  # pixels


def write_training_page(result: Result, trial: Trial, path: str | PathLike[str]) -> None:
    """Write what `train` returned as one HTML file that needs no network."""
    page, name, text = Page(), PurePath(result["scene"]), tables.verdict_text(result)
    lead = element("p", text, css="lead") if result["trial"]["follows"] else alert("Not there yet.", text)
    facts = f"{name.name} · {result['threads']} thread{'s' * (result['threads'] > 1)} · {result['device']}"
    with np.errstate(all="ignore"):  # the trial may have diverged
        top = [lead, unconverged_alert(result["trial"]["unconverged_steps"])]
        top.append(element("div", *_tiles(result), css="tiles"))
        cards = [
            _tracking_card(page, result, trial),
            _footfall_card(page, trial),
            _learning_card(page, result),
            _terms_card(page, result),
            notes_card("Notes", [*tables.setup_lines(result), *result["notes"]]),
        ]
        write_page_with_player(path, trial.recording, f"{name.stem}: training", facts, top, cards, page)


def _tiles(result: Result) -> Iterator[Element]:
    if forward := result["trial"]["commands"].get("forward"):
        note = f"commanded {forward['command'][0]:g} m/s"
        yield tile("forward speed", f"{forward['reached'][0]:.2f}", "m/s", note, not forward["follows"])
        if forward["power"] is not None:
            yield tile("electrical power", number(forward["power"]), "W", "at that speed")
    yield tile("reward", f"{result['curves']['reward'][-1]:.2f}", "", "of at most 1")
    yield tile("samples", number(result["samples"] / 1e6), "million")
    yield tile(
        "training", number(result["wall_time"] / 60), "min", f"{number(result['cpu_time'] / 60)} min of CPU"
    )


def _tracking_card(page: Page, result: Result, trial: Trial) -> Element:
    time, keys = trial.recording.time, {"commanded": SLATE, "actual": PALETTE[0]}
    panels = [
        Panel(
            quantity,
            unit,
            [Curve(label, Series.of(time, one), keys[label]) for label, one in zip(keys, pair, strict=True)],
            height=70,
            least=0.2,
        )
        for (quantity, unit), *pair in zip(_SPEEDS, trial.commanded.T, trial.velocities.T, strict=True)
    ]
    caption = (
        "The exported scene, under one command after another. Curves are means over a cycle of the gait."
    )
    listed = table(tables.TRIAL_HEADINGS, rows) if (rows := tables.trial_rows(result)) else None
    return card("Following the commands", caption, page.plot(over_time(panels)), listed, keys=keys)


def _footfall_card(page: Page, trial: Trial) -> Element:
    time, footfalls = trial.recording.time, trial.footfalls
    curves = [
        Curve(foot, Series.of(time, np.where(touches, -row, np.nan)), color(row), 0.6 * _ROW_HEIGHT)
        for row, (foot, touches) in enumerate(footfalls.items())
    ]
    figure = over_time([Panel("", "", curves, height=_ROW_HEIGHT * len(curves) + 10, least=len(curves))])
    figure["layout"]["yaxis"] |= {"showticklabels": False, "showgrid": False, "zeroline": False}
    keys = {curve.label: curve.color for curve in curves}
    return card("Footfalls", "A bar shows when a foot is on the ground.", page.plot(figure), keys=keys)


def _learning_card(page: Page, result: Result) -> Element:
    shown = (("reward", "reward", ""), ("speed_error", "speed error", "m/s"), ("falls", "falls", "1/min"))
    panels = [
        Panel(label, unit, [_curve(result, name, PALETTE[0])], height=80) for name, label, unit in shown
    ]
    caption = (
        "Means over all copies. They include the noise on the actions, the pushes and the randomisation."
    )
    return card("Learning", caption, page.plot(_over_samples(panels)))


def _terms_card(page: Page, result: Result) -> Element:
    weights = {name: weight for name, weight in result["rewards"].items() if weight}
    gains = [name for name in weights if name in GAINS]
    costs = [name for name in weights if name not in GAINS]
    keys = {
        name: color(index) for index, name in enumerate(sorted(weights, key=lambda one: _rank(result, one)))
    }
    panels = [Panel("reward", "", [_curve(result, name, keys[name]) for name in gains])]
    if costs:
        panels.append(
            Panel("weighted cost", "", [_curve(result, one, keys[one], weights[one]) for one in costs])
        )
    caption = "Each reward is at most 1. A weighted cost of 0.1 takes about a tenth of the whole reward away."
    return card("The reward's terms", caption, page.plot(_over_samples(panels)), keys=keys)


def _rank(result: Result, name: str) -> tuple[bool, float]:
    """The rewards come first, and then the costs from the largest down, since the last get no colour."""
    return name not in GAINS, -result["rewards"][name] * result["curves"][name][-1]


def _curve(result: Result, name: str, shade: str, factor: float = 1.0) -> Curve:
    samples, values = (np.array(result["curves"][one]) for one in ("samples", name))
    return Curve(name, Series.of(samples / 1e6, factor * values), shade)


def _over_samples(panels: list[Panel]) -> Figure:
    """Panels over the number of samples, which do not follow the animation's clock."""
    stacked = over_time(panels)
    stacked["layout"]["xaxis"] |= {"title": axis_title("samples [million]")}
    for name in (name for name in stacked["layout"] if name.startswith("yaxis")):
        stacked["layout"][name] |= {"rangemode": "nonnegative"}
    hover = {"hovertemplate": "%{fullData.name}<br>%{y:.3g}<extra></extra>", "opacity": 1}
    return {"data": [trace | hover for trace in stacked["data"]], "layout": stacked["layout"]}
