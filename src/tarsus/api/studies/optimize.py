"""`tarsus.optimize`"""

import os
from collections.abc import Callable
from typing import Any

from tarsus.api.studies.study_outcome import StudyOutcome
from tarsus.formats.scenes.study_file import load_study
from tarsus.studies.design.optimization import Optimization, search_overrides
from tarsus.studies.jobs.runner import check_place
from tarsus.user_paths import user_path
from tarsus.view.html.embedding import check_page_path
from tarsus.view.pages.design.optimization_page import write_optimization_page


def optimize(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    evaluations: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Search a scene's parameters for the design that is best by one measure, within limits on others.

    Args:
        study: The path of a study file, or the name of a bundled study.
        out: A folder for the table of candidates, the best design as a scene, the page and the journal. The
            same call resumes from the journal. By default nothing is written.
        evaluations: The largest number of runs. It overrides the study's.
        seed: The seed of the search. It overrides the study's.
        workers: The number of processes. By default there is one for each core.
        cluster: The address of a Dask scheduler, whose workers then do the runs.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        What `tarsus optimize --json` prints, and every run under `candidates`. After Ctrl-C it covers the
        runs that had finished. Its `notes` are also issued as warnings.

    Raises:
        TarsusError: The study or its scene is invalid, or `out` cannot be written.
    """
    return run_optimization(
        study, out, {"evaluations": evaluations, "seed": seed}, workers, cluster, progress
    ).deliver()


def run_optimization(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    settings: dict[str, int | None],
    workers: int | None,
    cluster: str | None,
    progress: Callable[[float], None] | None,
) -> StudyOutcome:
    check_place(workers, cluster)
    optimization = Optimization(load_study(study, search_overrides(**settings)))
    folder = None if out is None else optimization.folder(user_path(out))
    if folder:
        check_page_path(folder.page)
    optimization.run(workers, progress, cluster, folder.journal if folder else None)
    result = optimization.result() | {"candidates": optimization.table()}
    if folder is None:
        return StudyOutcome(result)

    def write() -> None:
        folder.write(result)
        write_optimization_page(optimization, folder.page)

    scene = folder.scene if result["best"] else None
    return StudyOutcome(result, {"scene": scene, "table": folder.table, "page": folder.page}, write)
