"""The folder that an optimisation leaves: the best design as a scene, and all candidates as a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tarsus.errors import TarsusError
from tarsus.formats.scene_copy import write_scene_copy
from tarsus.model.study import Study
from tarsus.studies import journal
from tarsus.studies.result_files import make_folder, write_csv

Result = Mapping[str, Any]


class ResultFolder:
    def __init__(self, folder: Path, study: Study) -> None:
        """Makes the folder now, so that no search is lost to one that cannot be written."""
        self.scene, self.table = folder / "best.yaml", folder / "candidates.csv"
        self.page, self.journal = folder / "report.html", folder / journal.NAME
        make_folder(folder)
        if self.scene.exists() and any(map(self.scene.samefile, (study.scene, study.source.file))):
            message = "This file is an input, and would be lost. Write to another folder."
            raise TarsusError(message, str(self.scene))

    def write(self, result: Result) -> None:
        write_csv(self.table, result, ("number", "generation", "status"))
        if best := result["best"]:
            write_scene_copy(Path(result["scene"]), best["overrides"], self.scene, _heading(result))
        elif self.scene.is_file():  # an earlier search's, which would pass for this one's
            self.scene.replace(self.scene.with_stem("earlier_best"))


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
