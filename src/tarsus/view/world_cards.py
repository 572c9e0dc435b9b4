"""The report's card on loose objects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tarsus.view.cards import Card, timed
from tarsus.view.digest import digest
from tarsus.view.figures import PALETTE, Curve, Panel
from tarsus.view.loose import object_figures, total_energy
from tarsus.view.markup import amount, number, table
from tarsus.view.subject import Subject

LISTED_OBJECTS = 10


def object_cards(objects: Sequence[Subject], stretches: int) -> Iterator[Card]:
    if not objects:
        return
    figures = {subject.name: object_figures(subject) for subject in objects}
    moved = sorted(figures.items(), key=lambda item: -(item[1]["displacement"] or 0.0))[:LISTED_OBJECTS]
    rows = [
        [name, amount(found["displacement"], "m"), amount(found["speed"], "m/s"), _place(found["position"])]
        for name, found in moved
    ]
    energy = digest(objects[0].recording, total_energy(objects), stretches)
    curves = [
        Curve(kind, series, shade) for (kind, series), shade in zip(energy.items(), PALETTE, strict=False)
    ]
    caption = (
        "The energy of all objects together, and where each one ended. " if curves else "Where each ended. "
    )
    if len(moved) < len(objects):
        caption += f"The table has the {len(moved)} of {len(objects)} that moved farthest."
    card = next(timed("Objects", caption, [Panel("energy", "J", curves)]), Card("Objects", caption))
    yield replace(card, table=table(["object", "displacement", "last speed", "last position [m]"], rows))


def _place(position: list[float] | None) -> str:
    return ", ".join(number(round(value, 6)) for value in position) if position else number(None)
