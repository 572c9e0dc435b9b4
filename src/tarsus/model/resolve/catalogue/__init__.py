"""The catalogue of actuators, motors and gears. Each entry names its source and its estimated values.

`robots` reads the hardware of whole robots, which refers to these entries. `estimates` finds the estimated
values that a scene uses.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from tarsus.errors import suggest
from tarsus.model.drives.actuators import DatasheetActuator
from tarsus.model.drives.drive import Gear, Motor
from tarsus.model.resolve.drive_location import DriveLocation

Part = TypeVar("Part", Motor, Gear, DatasheetActuator)


@dataclass(frozen=True)
class Entry(Generic[Part]):
    name: str
    title: str
    source: str
    estimated: tuple[str, ...]  # dotted keys whose values the source does not give
    part: Part
    basis: Mapping[str, str]  # for keys that do not come from `source`: their own source, or their estimate's


def read_basis(table: Mapping[str, list[str]]) -> dict[str, str]:
    """Convert a `basis` table, which lists keys under names from sources.toml, into a text for each key."""
    return {key: _sources()[name] for name, keys in table.items() for key in keys}


@cache
def _sources() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("sources.toml").read_text(encoding="utf-8"))


class Catalogue(Generic[Part]):
    """The parts of one kind. Their TOML file is read on first use."""

    def __init__(self, kind: type[Part], file: str) -> None:
        self._kind: type[Part] = kind
        self._file = file
        self._entries: dict[str, Entry[Part]] = {}

    @property
    def names(self) -> list[str]:
        return list(self._tables)

    def find(self, name: str) -> Entry[Part] | None:
        """Return the entry with this name, or None.

        Case is ignored, and spaces or underscores match hyphens.
        """
        name = "-".join(name.lower().replace("_", " ").split())
        if name in self._tables and name not in self._entries:
            keys = dict(self._tables[name])
            keys = self._tables.get(keys.pop("like", None), {}) | keys  # a variant lists only what differs
            about = keys.pop("title"), keys.pop("source"), tuple(keys.pop("estimated", ()))
            basis = read_basis(keys.pop("basis", {}))
            self._entries[name] = Entry(name, *about, self._kind.model_validate(keys), basis)
        return self._entries.get(name)

    def entry(self, name: str, location: DriveLocation) -> Entry[Part]:
        """Return the entry with this name. Raises TarsusError with a suggestion if there is none."""
        if found := self.find(name):
            return found
        kind = self._file.removesuffix("s.toml")
        raise location.error(
            "catalogue", f'The catalogue has no {kind} "{name}". {suggest(name, self.names)}'
        )

    @cached_property
    def _tables(self) -> dict[str, Any]:
        return tomllib.loads(Path(__file__).with_name(self._file).read_text(encoding="utf-8"))


ACTUATORS = Catalogue(DatasheetActuator, "actuators.toml")
MOTORS = Catalogue(Motor, "motors.toml")
GEARS = Catalogue(Gear, "gears.toml")
