"""`tarsus.sweep`"""

import os
from typing import Any

from tarsus.api.studies.study_outcome import StudyOutcome
from tarsus.studies.design.sweep_files import SweepFolder
from tarsus.studies.design.sweeping import Progress, Sweeping, load_sweep
from tarsus.studies.jobs.runner import check_place
from tarsus.user_paths import user_path
from tarsus.view.html.embedding import check_page_path
from tarsus.view.pages.design.sweep_page import write_sweep_page


def sweep(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    samples: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Run a scene over a grid or a sample of its parameters, and find how the measures depend on them.

    Args:
        study: The path of a study file, or the name of a bundled study.
        out: A folder for the table of runs, the page and the journal. The same call resumes from the journal.
            By default nothing is written.
        samples: The number of designs to sample. It overrides the study's.
        seed: The seed of the sampling. It overrides the study's.
        workers: The number of processes. By default there is one for each core.
        cluster: The address of a Dask scheduler, whose workers then do the runs.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        What `tarsus sweep --json` prints, with all `designs`, and every run under `candidates`. After Ctrl-C
        it covers the runs that had finished. Its `notes` are also issued as warnings.

    Raises:
        TarsusError: The study or its scene is invalid, or `out` cannot be written.
    """
    return run_sweep(study, out, {"samples": samples, "seed": seed}, workers, cluster, progress).deliver()


def run_sweep(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    settings: dict[str, int | None],
    workers: int | None,
    cluster: str | None,
    progress: Progress | None,
) -> StudyOutcome:
    check_place(workers, cluster)
    sweeping = Sweeping(load_sweep(study, **settings))
    folder = None if out is None else SweepFolder(user_path(out), sweeping.study)
    if folder:
        check_page_path(folder.page)
    result = sweeping.run(workers, progress, cluster, folder.journal if folder else None)
    if folder is None:
        return StudyOutcome(result)

    def write() -> None:
        folder.write(result)
        write_sweep_page(result, folder.page)

    files = {"table": folder.parquet, "csv": folder.table, "page": folder.page}
    return StudyOutcome(result, files | {"scene": folder.scene if result["best"] else None}, write)
