"""The result of a study, before its files are written."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tarsus.errors import TarsusWarning


@dataclass(frozen=True)
class StudyOutcome:
    """Writing is a step of its own, so that a command can still print the result if the disk is full."""

    figures: dict[str, Any]
    # Paths by kind; None for a file that is not written.
    files: Mapping[str, Path | None] = field(default_factory=dict)
    write: Callable[[], None] = lambda: None

    @property
    def result(self) -> dict[str, Any]:
        paths = {kind: path and str(path) for kind, path in self.files.items()}
        return ({"files": paths} if paths else {}) | self.figures

    def deliver(self) -> dict[str, Any]:
        """Write the files, issue the notes as warnings, and return the result to a Python caller."""
        self.write()
        for note in self.figures["notes"]:
            warnings.warn(note, TarsusWarning, stacklevel=3)
        return self.result
