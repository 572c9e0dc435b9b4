"""The cards that compare the run with a measured log."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from tarsus.analysis.decimation import Series, Signal, decimate, decimate_values
from tarsus.formats.logs import longest_step
from tarsus.recording.recording import Recording
from tarsus.studies.identification.comparing.against import Mismatch, Overlay
from tarsus.view.html.figures import PALETTE, Curve, Panel, over_time
from tarsus.view.html.markup import Child, element, number, table, unit_sign
from tarsus.view.report.cards import Card

PLOTTED = 24
PER_CARD = 6
COLORS = {"measured": "#f39a55", "simulated": PALETTE[0]}

_HEADINGS = ("channel", "unit", "RMS", "peak", "at [s]", "bias", "RMS / range")
_WIDTHS = {"measured": 2.6, "simulated": 1.1}  # so that both show where they agree
_LISTED = 100


def overlay_cards(recording: Recording, overlay: Overlay, bins: int) -> Iterator[Card]:
    yield _errors(overlay)
    mismatches = list(overlay.channels.values())
    caption = "The log over the run, on the run's clock."
    if len(mismatches) > PLOTTED:
        caption += f" These are among the {PLOTTED} channels with the largest RMS error for their range."
        mismatches = sorted(mismatches, key=lambda mismatch: -(mismatch.share or 0))[:PLOTTED]
    for first in range(0, len(mismatches), PER_CARD):
        panels = [_panel(recording, mismatch, bins) for mismatch in mismatches[first:][:PER_CARD]]
        yield Card("Measured and simulated" + ", continued" * (first > 0), caption, over_time(panels), COLORS)


def _errors(overlay: Overlay) -> Card:
    rows: list[tuple[Child, ...]] = [
        (
            element("span", name, title=f"From the column {found.column}"),
            unit_sign(found.target.unit),
            *map(number, (found.rms, found.peak)),
            f"{abs(found.peak_time):.3f}",
            number(found.bias),
            number(None) if found.share is None else f"{number(100 * found.share)}%",
        )
        for name, found in overlay.channels.items()
    ]
    body = element("div", *(element("p", text, css="stopped") for text in overlay.warnings))
    body.append(element("div", table(_HEADINGS, rows), css="long"))
    if overlay.unmatched:
        reasons = [f'Left out: "{title}". {reason}' for title, reason in overlay.unmatched.items()]
        if len(reasons) > _LISTED:
            reasons[_LISTED:] = [f"And {len(reasons) - _LISTED} more."]
        body.append(element("ul", *(element("li", reason) for reason in reasons), css="warnings"))
    return Card(f"Against {PurePath(overlay.log).name}", overlay.description, table=body)


def _panel(recording: Recording, mismatch: Mismatch, bins: int) -> Panel:
    target = mismatch.target
    signal = Signal(["run"], [target.channel], lambda block: target.of(block[target.channel])[:, None])
    series = {
        "measured": _with_gaps(mismatch, bins),
        "simulated": decimate(recording, signal, bins)["run"],
    }
    curves = [Curve(label, series[label], COLORS[label], width) for label, width in _WIDTHS.items()]
    return Panel(unit_sign(target.unit), "", curves, height=96, heading=target.name)


def _with_gaps(mismatch: Mismatch, bins: int) -> Series:
    """The measured curve, broken by a NaN wherever the log has a gap."""
    time = mismatch.time
    series = decimate_values(time, mismatch.measured, bins)
    gaps = np.flatnonzero(np.diff(time) > longest_step(time))[:bins]
    middles = (time[gaps] + time[gaps + 1]) / 2
    places = np.searchsorted(series.time, middles)
    return replace(
        series, time=np.insert(series.time, places, middles), values=np.insert(series.values, places, np.nan)
    )
