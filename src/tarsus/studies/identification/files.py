"""An identification's output folder: the fitted scene, the result as JSON, the report and the journal."""

import json
import os
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from tarsus.formats.common.files import atomic_path
from tarsus.formats.scenes.copy import path_from, write_scene_copy, yaml_text
from tarsus.model.studies.study import Study
from tarsus.studies.design.result_files import make_folder_for
from tarsus.studies.jobs import journal
from tarsus.user_paths import refuse_other_kinds, starts_with

FORMAT, VERSION = "tarsus fit", 1  # of result.json, which the export to MJCF reads

_STUDY_HEADING = "# The study that `tarsus identify` chose."


class ResultFolder:
    """The paths of the output files. It refuses to overwrite files that a fit did not write."""

    def __init__(self, folder: Path, study: Study) -> None:
        self.scene, self.result = folder / "fitted.yaml", folder / "result.json"
        self.page, self.journal = folder / "report.html", folder / journal.NAME
        self.study = folder / "study.yaml"  # only if the study was written for the user
        make_folder_for(self.scene, study)
        refuse_other_kinds(self.scene, "a fitted scene", starts_with(rb"# .* with the estimates of "))
        refuse_other_kinds(self.result, "a fit's result", starts_with(rb'{\s+"study": .*\s+"scene": '))

    def check_study(self) -> None:
        refuse_other_kinds(self.study, "a study", starts_with(re.escape(_STUDY_HEADING).encode()))

    def write_study(self, keys: Mapping[str, Any]) -> None:
        """Write a study whose paths are absolute. Another one, which may have been edited, is renamed."""
        folder = self.study.parent
        logs = [
            {"file": path_from(Path(log["file"]), folder)}
            | {key: log[key] for key in ("set", "ignore", "held_out") if log.get(key)}
            for log in keys["identify"]["logs"]
        ]
        own = {"scene": path_from(Path(keys["scene"]), folder), "identify": keys["identify"] | {"logs": logs}}
        text = f"{_STUDY_HEADING} To change it, edit this file and give it to that command.\n\n"
        text += yaml_text({key: own.get(key, value) for key, value in keys.items() if value})
        if self.study.is_file() and self.study.read_bytes() != text.encode():
            names = (self.study.with_stem(f"earlier_study_{number}") for number in count(1))
            self.study.replace(next(name for name in names if not os.path.lexists(name)))
        with atomic_path(self.study) as temporary:
            temporary.write_bytes(text.encode())

    def write(self, result: Mapping[str, Any]) -> None:
        changes = result["overrides"] | ({"intervals": result["intervals"]} if result["intervals"] else {})
        write_scene_copy(Path(result["scene"]), changes, self.scene, _heading(result))
        text = json.dumps({**result, "format": FORMAT, "version": VERSION}, indent=2, allow_nan=False)
        with atomic_path(self.result) as temporary:
            temporary.write_text(text, encoding="utf-8")


def _heading(result: Mapping[str, Any]) -> str:
    """Return the comment that heads the fitted scene's file."""
    lines = [f"{Path(result['scene']).name} with the estimates of {Path(result['study'] or 'a fit').name}:"]
    for name, found in result["parameters"].items():
        interval = ", 95% from {:.4g} to {:.4g}".format(*found["interval"]) if found["interval"] else ""
        lines.append(f"  {name} = {found['value']:.5g} {found['unit']}".rstrip() + interval)
    return "\n".join([*lines, *result["notes"], "The comments below describe the original."])
