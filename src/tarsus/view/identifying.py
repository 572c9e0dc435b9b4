"""An identification from its study to its files, the page among them."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tarsus.errors import TarsusWarning
from tarsus.studies.identification import Identification, ResultFolder
from tarsus.view.identification_page import write_identification_page


def identify(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    search: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Fit a study file's parameters to its logs, or run the bundled study of that name.

    Returns what `tarsus identify --json` prints. The folder `out` gets the fitted scene, the report, and a
    journal with which an interrupted study goes on. `search` and `seed` replace the study's own.
    """
    result = identified(study, out, {"search": search, "seed": seed}, workers, cluster, progress)
    for note in result["notes"]:
        warnings.warn(note, TarsusWarning, stacklevel=2)
    return result


def identified(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    settings: dict[str, int | None],
    workers: int | None,
    cluster: str | None,
    progress: Callable[[float], None] | None,
) -> dict[str, Any]:
    """The same, with the notes left to the caller."""
    changes = {f"identify.{key}": value for key, value in settings.items() if value is not None}
    identification = Identification(study, changes)
    folder = None if out is None else ResultFolder(Path(out), identification.study)
    identification.run(workers, cluster, folder.journal if folder else None, progress)
    result = identification.result()
    if folder is None:
        return result
    folder.write(result)
    write_identification_page(identification, result, folder.page)
    files = {"scene": folder.scene, "result": folder.figures, "page": folder.page}
    return {"files": {kind: str(path) for kind, path in files.items()}} | result
