"""The base classes of the mappings in scene and study files, name globs, and line numbers for errors."""

import glob
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import translate
from functools import lru_cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from tarsus.errors import TarsusError

KeyPath = tuple[str | int, ...]  # the keys and list indices that lead to a value
RESERVED_NAMES = ("time", "solver", "scene")  # a recording uses these, so a robot or an object cannot


class Section(BaseModel):
    """An immutable mapping in a scene or study file. Unknown keys are errors.

    The docstring under each field becomes that key's description in the JSON Schema, which users see in their
    editor. It says what the key means, its SI unit, and any default that is not a plain value.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed.

        Args:
            changes: the new values by field name, in SI units. They are neither converted nor checked.
        """
        return self.model_copy(update=changes)

    def overlaid(self, later: Self) -> Self:
        """Merge two sections recursively. Every key that `later` sets explicitly wins."""
        changes = {}
        for key in later.model_fields_set:
            old, new = getattr(self, key), getattr(later, key)
            both = isinstance(old, Section) and type(old) is type(new)
            changes[key] = old.overlaid(new) if both else new
        return self.replace(**changes)


@dataclass(frozen=True)
class Source:
    """Where the keys of a document came from: for error messages, and for changing it after loading."""

    file: str = ""
    lines: Mapping[KeyPath, int] = field(default_factory=dict)  # the line number of each key
    overrides: frozenset[KeyPath] = frozenset()  # keys that were set from outside the file
    inherited: Mapping[KeyPath, str] = field(default_factory=dict)  # for keys from `extends`, their file
    # The setup of each robot as it was before its beams were built into its model.
    before_beams: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    # The defaults that MJCF files and bundled hardware supply, including those that the scene replaces.
    underlay: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    own_pairs: int = 0  # the number of entries in `friction` before those that MJCF files supply

    def gives(self, path: KeyPath) -> bool:
        """Return whether the file or an override sets this key."""
        return path in self.lines or any(path[: len(changed)] == changed for changed in self.overrides)

    def where(self, *path: str | int) -> str:
        """Format a key's location, such as `walk.yaml:14: robots.robot.drives.knee`.

        If the file does not set the key, the line is that of the closest enclosing key.
        """
        prefixes = [path[:length] for length in range(len(path), 0, -1)]
        place = self.file
        if any(prefix in self.overrides for prefix in prefixes):
            place += " (overridden)"
        elif given := next((prefix for prefix in prefixes if prefix in self.lines), None):
            place = f"{self.inherited.get(given, place)}:{self.lines[given]}"
        return ": ".join(part for part in (place.strip(), ".".join(map(str, path))) if part)

    def error(self, path: KeyPath, message: str) -> TarsusError:
        """Make an error that names the location of a key."""
        return TarsusError(message, self.where(*path))


class Document(Section):
    """The top-level section of a file, which knows its source."""

    _source: Source = PrivateAttr(default=Source())

    @property
    def source(self) -> Source:
        """The file and the line of each key, for error messages."""
        return self._source

    def with_source(self, source: Source) -> Self:
        document = self.model_copy()
        document._source = source
        return document


def name_fault(name: str) -> str | None:
    """Return an error message if this name cannot be part of a channel's path, or else None."""
    if not name.strip(". ") or "/" in name or not name.isprintable():
        return f'"{name}" cannot be part of a channel\'s path. Give a name without "/".'
    return None


def path_key(name: str) -> str:
    """Return a glob for one joint or link in a dotted path, where dots and numbers are special."""
    key = glob.escape(name).replace(".", "?")
    return f"[{key[0]}]{key[1:]}" if key.isdecimal() else key


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the names that match a glob, in their order.

    A name always matches itself, even with brackets.
    """
    if pattern == "*":
        return list(names)
    if "*" not in pattern and "?" not in pattern and "[" not in pattern:
        return [name for name in names if name == pattern]
    fits = _compiled(pattern).match
    return [name for name in names if name == pattern or fits(name)]


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(translate(pattern))
