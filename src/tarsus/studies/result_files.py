"""What the folders of all studies share."""

import csv
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tarsus.errors import TarsusError
from tarsus.formats import atomic_path
from tarsus.formats.tables import as_text


def make_folder(folder: Path) -> None:
    """Before the first run, so that no study is lost to a folder that cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        message = f"Cannot write into this folder: {str(error.strerror).lower()}. Choose another."
        raise TarsusError(message, str(folder)) from None


def titled(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def remarks_on(candidate: Mapping[str, Any]) -> str:
    return str(candidate["failure"] or " ".join(candidate["warnings"]))


def write_csv(path: Path, result: Mapping[str, Any], leading: Sequence[str]) -> None:
    """A row for each of the `candidates`: its `leading` keys, its parameters and measures, and remarks."""
    units = result["units"]
    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*leading, *(as_text(titled(*column)) for column in units.items()), "remarks"])
        for row in result["candidates"]:
            figures = map((row["parameters"] | row["measures"]).get, units)
            cells = [*(row[key] for key in leading), *figures, remarks_on(row)]
            writer.writerow([as_text(cell) if isinstance(cell, str) else cell for cell in cells])
