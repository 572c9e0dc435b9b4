"""The CSV export of OptiTrack's Motive: its rigid bodies, without their markers."""

import csv
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from tarsus.errors import TarsusError
from tarsus.formats.pushes.columns import TIME, Pieces, quaternions, required, rising, track_of
from tarsus.formats.tables import Column, Table, plain_name
from tarsus.model import Array

_METRES = {"meters": 1.0, "centimeters": 0.01, "millimeters": 0.001}
_EULER = re.compile(r"xyz|xzy|yxz|yzx|zxy|zyx")

Columns = dict[tuple[str, str], Column]  # by "rotation" or "position", and by axis


def z_up_from_y_up() -> Any:
    """The rotation that takes (x, y, z) to (x, −z, y)."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_rotvec([np.pi / 2, 0, 0])


def is_optitrack(table: Table) -> bool:
    return any(re.search("format.?version|rigid.?body", line, re.IGNORECASE) for line in table.title)


def read_optitrack(table: Table) -> dict[str, Pieces]:
    """By the bodies' names, in the file's axes."""
    rows = [[cell.strip() for cell in row] for row in csv.reader(table.title, delimiter=table.separator)]
    facts = {plain_name(key): value for row in rows for key, value in pairwise(row)}
    scale = _METRES.get(facts.get("lengthunits", "").lower().replace("tres", "ters"))
    if scale is None:
        message = 'The first row must give "Length Units" as Meters, Centimeters or Millimeters.'
        raise TarsusError(f"{message} Export again with the header.", table.path)
    stamps = required(table, TIME)
    time = table.numbers(replace(stamps, unit=re.sub("(?i)seconds", "s", stamps.unit)), "s")
    order = rising(table, stamps, time, np.arange(len(time)))
    bodies: dict[str, Pieces] = {}
    for name, columns in _rigid_bodies(table, rows).items():
        source = f'{table.path}: body "{name}"'
        position = scale * _vectors(table, columns, "position", "xyz", source)[order]
        orientation = _orientation(table, columns, facts.get("rotationtype", "").lower(), source)
        track = track_of(time[order], position, None if orientation is None else orientation[order], source)
        bodies[name] = {None: track} if track else {}
    return bodies


def _rigid_bodies(table: Table, rows: list[list[str]]) -> dict[str, Columns]:
    """The rows above the header give each column's type, name, and quantity."""
    plain = [list(map(plain_name, row)) for row in rows]
    types = next((at for at, row in enumerate(plain) if "rigidbody" in row), None)
    quantities = next((row for row in reversed(plain) if "position" in row), None)
    names = next((row for row in rows[(types or 0) + 1 :] if any(row)), None)
    if types is None or quantities is None or names is None:
        message = "This export has no rigid body with a position, or lacks the rows that name them."
        raise TarsusError(f"{message} Export the rigid bodies, with the header.", table.path)
    bodies: dict[str, Columns] = {}
    for kind, name, quantity, column in zip(plain[types], names, quantities, table.columns, strict=False):
        if kind == "rigidbody" and quantity in ("position", "rotation"):
            key = quantity, column.name.lower()
            if bodies.setdefault(name, {}).setdefault(key, column) is not column:
                raise table.error(column, None, f'Two bodies are named "{name}". Rename one.')
    return bodies


def _vectors(table: Table, columns: Columns, quantity: str, axes: str, source: str) -> Array:
    if missing := [axis.upper() for axis in axes if (quantity, axis) not in columns]:
        raise TarsusError(f"This body's {quantity} has no column {missing[0]}. Export it whole.", source)
    return np.column_stack([table.numbers_with_gaps(columns[quantity, axis], "") for axis in axes])


def _orientation(table: Table, columns: Columns, kind: str, source: str) -> Array | None:
    """Euler angles are in degrees, about the body's own axes in the order of their name."""
    if ("rotation", "x") not in columns:
        return None
    if ("rotation", "w") in columns or not _EULER.fullmatch(kind):
        return _vectors(table, columns, "rotation", "wxyz", source)
    return quaternions(kind.upper(), np.radians(_vectors(table, columns, "rotation", kind, source)))
