"""The rows and the plots of docs/theory/real_robots.md."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from benchmarks.measure import Result

DOCS = Path(__file__).parents[2] / "docs"
_COLORS = {"measured": "#222222", "Tarsus": "#1f77d0", "MuJoCo": "#e8802a"}


@dataclass(frozen=True)
class Row:
    """One figure of both simulators on held-out logs. The bounds are Tarsus's target."""

    label: str
    unit: str
    tarsus: float
    mujoco: float | None
    at_least: float | None = None
    at_most: float | None = None
    in_table: bool = True  # False if it is only printed

    def result(self) -> Result:
        peer = "" if self.mujoco is None else f"MuJoCo {self.mujoco:.3g}"
        bounds = (bound and float(f"{bound:.3g}") for bound in (self.at_least, self.at_most))
        return Result(self.label, self.tarsus, self.unit, *bounds, peer)


@dataclass(frozen=True)
class Panel:
    """Curves as (x, y), by label. "measured", "Tarsus" and "MuJoCo" have the same colours in every plot."""

    title: str
    x: str
    y: str
    curves: Mapping[str, tuple[ArrayLike, ArrayLike]]
    as_points: bool = False


@dataclass(frozen=True)
class Plot:
    name: str  # it is drawn to docs/images/real_NAME.png
    panels: Sequence[Panel]
    columns: int = 3

    def draw(self) -> None:
        from matplotlib.figure import Figure
        from PIL import Image

        rows = math.ceil(len(self.panels) / self.columns)
        figure = Figure((10, 0.3 + 2.2 * rows), dpi=100, layout="constrained")
        legend = {}
        for place, panel in enumerate(self.panels, 1):
            axes = figure.add_subplot(rows, self.columns, place, xlabel=panel.x, ylabel=panel.y)
            axes.set_title(panel.title, fontsize=10)
            axes.spines[["top", "right"]].set_visible(False)
            for label, (x, y) in panel.curves.items():
                style = {"color": _COLORS.get(label, "#999999"), "lw": 2.4 if label == "measured" else 1.1}
                style["zorder"] = 3 if label == "Tarsus" else 2
                (legend[label],) = axes.plot(x, y, "." if panel.as_points else "-", **style)
        figure.legend(legend.values(), legend, loc="outside upper center", ncols=len(legend), frameon=False)
        figure.savefig(path := DOCS / "images" / f"real_{self.name}.png")
        Image.open(path).convert("RGB").quantize(64).save(path, optimize=True)


def write_table(rows: Sequence[Row]) -> None:
    """Replace the first table of the page."""
    lines = ["| on the held-out logs | Tarsus | MuJoCo |", "|---|---|---|"]
    for row in (row for row in rows if row.in_table):
        lines.append(f"| {row.label} | {_amount(row.tarsus, row.unit)} | {_amount(row.mujoco, row.unit)} |")
    page = DOCS / "theory" / "real_robots.md"
    text = page.read_text(encoding="utf-8")
    table = "".join(f"{line}\n" for line in lines)
    page.write_text(re.sub(r"(?m)(^\|.*\n)+", lambda _: table, text, count=1), encoding="utf-8")


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    return f"{value:.{0 if abs(value) >= 100 else 1}f}{'' if unit in ('°', '%') else ' '}{unit}".rstrip()
