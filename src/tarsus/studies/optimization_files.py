"""The folder that an optimisation leaves: the best design as a scene, and all candidates as a table."""

import csv
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tarsus.errors import TarsusError
from tarsus.formats import atomic_path
from tarsus.formats.scene_copy import write_scene_copy
from tarsus.formats.tables import as_text
from tarsus.model.study import Study

Result = Mapping[str, Any]


class ResultFolder:
    def __init__(self, folder: Path, study: Study) -> None:
        """Makes the folder now, so that no search is lost to one that cannot be written."""
        self.scene, self.table = folder / "best.yaml", folder / "candidates.csv"
        self.page = folder / "report.html"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            message = f"Cannot write into this folder: {str(error.strerror).lower()}. Choose another."
            raise TarsusError(message, str(folder)) from None
        if self.scene.exists() and any(map(self.scene.samefile, (study.scene, study.source.file))):
            message = "This file is an input, and would be lost. Write to another folder."
            raise TarsusError(message, str(self.scene))

    def write(self, result: Result) -> None:
        self._write_table(result)
        if best := result["best"]:
            write_scene_copy(Path(result["scene"]), best["overrides"], self.scene, _heading(result))
        elif self.scene.is_file():  # an earlier search's, which would pass for this one's
            self.scene.replace(self.scene.with_stem("earlier_best"))

    def _write_table(self, result: Result) -> None:
        units = result["units"]
        titles = [as_text(f"{name} [{unit}]" if unit else name) for name, unit in units.items()]
        with atomic_path(self.table) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["number", "generation", "status", *titles, "remarks"])
            for row in result["candidates"]:
                figures = map((row["parameters"] | row["measures"]).get, units)
                remarks = as_text(row["failure"] or " ".join(row["warnings"]))
                writer.writerow([row["number"], row["generation"], row["status"], *figures, remarks])


def _heading(result: Result) -> str:
    best, units = result["best"], result["units"]
    figures = best["parameters"] | best["measures"]
    lines = [
        f"{Path(result['scene']).name} with the best design of {Path(result['study']).name}"
        f" ({result['evaluations']} evaluations, seed {result['seed']}):",
        *(f"  {name} = {value:.7g} {units[name]}".rstrip() for name, value in figures.items()),
        *result["notes"],
        "The comments below describe the original.",
    ]
    return "\n".join(lines)
