"""Saves the copies' states, and puts copies into saved ones."""

from dataclasses import dataclass, field

import numpy as np

from tarsus.errors import TarsusError
from tarsus.model import Array
from tarsus.simulation.batches.fleet import Fleet, Indices
from tarsus.simulation.batches.variants import Variant
from tarsus.simulation.runner import Runner, fill
from tarsus.simulation.simulator import Snapshot


@dataclass(frozen=True)
class BatchSnapshot:
    """Every copy's state, parameters and seed. It is valid for the batch that made it."""

    _fleet: Fleet = field(repr=False)
    _variants: list[Variant] = field(repr=False)
    _seeds: Indices = field(repr=False)
    _memory: Array = field(repr=False)
    _frames: list[list[bytes]] = field(repr=False)  # that are on their way


def take_snapshot(fleet: Fleet) -> BatchSnapshot:
    frames = (
        [[poses.tobytes() for poses in own.memory] for own in fleet.studio.cameras] if fleet.studio else []
    )
    return BatchSnapshot(fleet, list(fleet.variants), fleet.seeds.copy(), fleet.memory.copy(), frames)


def restore(snapshot: BatchSnapshot, fleet: Fleet, copies: Indices) -> None:
    if not isinstance(snapshot, BatchSnapshot) or snapshot._fleet is not fleet:
        raise TarsusError("This is not a snapshot of this batch. Give what its snapshot() returned.")
    variants = [snapshot._variants[copy] for copy in copies]
    fleet.place(copies, variants, snapshot._seeds[copies], snapshot._memory[copies])
    if fleet.studio:
        for copy in copies:
            fill(fleet.studio.cameras[copy].memory, snapshot._frames[copy])


def broadcast(snapshot: Snapshot, template: Runner, fleet: Fleet, copies: Indices) -> None:
    """The head of the tape says what to record, and stays the batch's own."""
    fingerprint, *contents, pushes = snapshot._contents
    targets = [fleet.changing(copy) for copy in copies]
    for copy, tables in zip(copies, targets, strict=True):
        if fingerprint != template.fingerprint or [rows.nbytes for rows in tables] != list(
            map(len, contents)
        ):
            raise TarsusError(f"This is not a snapshot of that copy's scene. Simulate batch.scene({copy}).")
    stops = np.frombuffer(pushes, template.changing[-1].dtype)["stop"]
    if (stops > max(snapshot.time - template.dt, 0.0)).any():
        raise TarsusError(
            "A push() still acts in this snapshot. Let it end, or put it in the scene's `pushes`."
        )
    head = next(place for place, rows in enumerate(template.changing) if rows is template.tape.head)
    for tables in targets:
        fill(tables, [*contents[:head], tables[head].tobytes(), *contents[head + 1 :]])
