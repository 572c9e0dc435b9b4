"""The parts that all pages share: plots, cards (titled boxes) and tiles (one large number each)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import PurePath
from xml.etree.ElementTree import Element

from tarsus.model.scene import Scene
from tarsus.simulation.convergence import unconverged_text
from tarsus.version import __version__
from tarsus.view.html.embedding import document, write_page
from tarsus.view.html.figures import Figure
from tarsus.view.html.markup import Child, amount, as_html, element, first_few

ZOOMING = "Drag over a plot to zoom in, and double-click to zoom out."

_STYLES = ("page.css", "study.css")
_SCRIPTS = ("algebra.js", "data.js", "plots.js", "study.js")


class Page:
    """Collects the figures of a page. `span` is the range of time that its plots show [s]."""

    def __init__(self, span: tuple[float, float] = (0.0, 1.0)) -> None:
        self._span = span
        self.figures: list[Figure] = []

    def plot(self, figure: Figure) -> Element:
        """Register a figure, and return the element in which the browser will draw it."""
        self.figures.append(figure)
        height = f"height:{figure['layout']['height']}px"
        return element("div", css="plot", style=height, data_figure=str(len(self.figures) - 1))

    def write_titled(
        self,
        path: str | PathLike[str],
        title: str,
        facts: str,
        parts: Iterable[Element | None],
        footnote: str,
    ) -> None:
        warning = element("noscript", element("p", "The plots need JavaScript.", css="stopped"))
        body = as_html(warning, *parts, element("footer", f"{footnote} Written by Tarsus {__version__}."))
        data = {"span": self._span, "figures": self.figures}
        write_page(path, document(title, facts, body, data, styles=_STYLES, scripts=_SCRIPTS))


class StudyPage(Page):
    """A page about a scene."""

    def __init__(self, scene: Scene, span: tuple[float, float]) -> None:
        super().__init__(span)
        self._scene = scene

    def robot_heading(self, name: str) -> Element | None:
        return element("h2", name, css="robot") if len(self._scene.robots) > 1 else None

    def write(
        self,
        path: str | PathLike[str],
        topic: str,
        parts: Iterable[Element | None],
        footnote: str,
        facts: str = "",
    ) -> None:
        names = first_few((setup.model.name or name for name, setup in self._scene.robots.items()), 3)
        self.write_titled(path, f"{names}: {topic}", facts or self.facts(), parts, footnote)

    def facts(self) -> str:
        scene = self._scene
        facts = (
            PurePath(scene.source.file).name,
            f"{amount(self._span[1] - self._span[0], 's')} simulated",
            scene.step and f"{1000 * scene.step:g} ms step",
            scene.fidelity and f"fidelity {scene.fidelity}",
        )
        return " · ".join(str(fact) for fact in facts if fact)


def card(title: str, caption: str, *contents: Child, keys: Mapping[str, str] | None = None) -> Element:
    heading = element("header", element("h2", title), legend(keys or {}))
    return element("section", heading, element("p", caption), *contents, css="card")


def legend(colors: Mapping[str, str], css: str = "legend") -> Element:
    keys = (
        element("li", element("i", style=f"background:{shade}"), label) for label, shade in colors.items()
    )
    return element("ul", *keys, css=css)


def tile(label: str, value: str, unit: str = "", note: Child = "", is_bad: bool = False) -> Element:
    figure = element("strong", value, unit if unit == "°" else element("small", unit))
    parts = element("span", label), figure, element("span", note)
    return element("div", *parts, css="tile bad" if is_bad else "tile")


def seek_button(time: float) -> Element:
    """A button that moves the report's clock to a time."""
    return element("button", f"at {time:.3f} s", data_seek=repr(float(time)), title="Go to this time")


def alert(heading: str, *text: Child) -> Element:
    return element("p", element("b", f"{heading} "), *text, css="stopped", role="alert")


def unconverged_alert(count: int) -> Element | None:
    return alert("Do not rely on these figures.", unconverged_text(count)) if count else None


def notes_card(title: str, entries: Iterable[Element | str]) -> Element | None:
    items = [entry if isinstance(entry, Element) else element("li", entry) for entry in entries]
    return card(title, "", element("ul", *items, css="notes")) if items else None


def failures_card(failures: Iterable[str | None]) -> Element | None:
    reasons = Counter(filter(None, failures))
    items = [element("li", f"{count} × {reason}") for reason, count in reasons.most_common(10)]
    caption = f"{reasons.total()} in all. The commonest reasons:"
    return card("Failed candidates", caption, element("ul", *items, css="notes")) if items else None


def bar(share: float, css: str = "") -> Element:
    fill = element("i", style=f"width:{min(max(share, 0), 1):.1%}", css=css)
    return element("span", element("span", fill, css="bar"), element("span", f"{share:.0%}"), css="load")
