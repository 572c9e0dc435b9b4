"""`tarsus.identify`"""

import os
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tarsus.api.studies.study_outcome import StudyOutcome
from tarsus.errors import TarsusError
from tarsus.formats.logs import LogMapping
from tarsus.model.base.section import Source
from tarsus.model.studies.study import Study
from tarsus.studies.identification import Identification, ResultFolder
from tarsus.studies.identification.automatic import draft_study, plan_study
from tarsus.studies.identification.automatic.drafting import Globs
from tarsus.studies.jobs.runner import check_place
from tarsus.user_paths import user_path
from tarsus.view.html.embedding import check_page_path
from tarsus.view.pages.design.identification_page import write_identification_page

_PLANNING = 0.5  # the share of the progress that choosing a study takes


@dataclass(frozen=True)
class Logs:
    """The arguments that stand in for a study file."""

    logs: Globs = ()
    held_out: Globs = ()
    mapping: LogMapping | None = None
    overrides: Mapping[str, Any] | None = None
    in_air: Globs = ()


def identify(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    logs: Globs = (),
    held_out: Globs = (),
    in_air: Globs = (),
    mapping: LogMapping | None = None,
    overrides: Mapping[str, Any] | None = None,
    search: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Fit a scene's parameters to measured logs, by replaying the logged commands.

    Args:
        study: The path of a study file, or the name of a bundled study. With `logs` it is a scene instead,
            and the study is chosen for you and written into `out`.
        out: A folder for the fitted scene, the result, the page and the journal. The same call resumes an
            interrupted study from the journal. By default nothing is written.
        logs: The path or the glob of the logs to fit a whole robot to, or a list of those.
        held_out: Likewise, the logs that only judge the fit. By default a quarter of `logs` does.
        in_air: Those of all these logs in which a floating robot was held off the ground.
        mapping: The channel of each column whose title does not say so, or a mapping file. It needs `logs`.
        overrides: Values that replace the scene's, by dotted path. It needs `logs`.
        search: The number of evaluations in a global search before the fit. It overrides the study's.
        seed: The seed of the search and of the choice of held-out data. It overrides the study's.
        workers: The number of processes. By default there is one for each core.
        cluster: The address of a Dask scheduler, whose workers then do the runs.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        What `tarsus identify --json` prints: the estimates with their intervals, and the errors before and
        after the fit. Its `notes` are also issued as warnings.

    Raises:
        TarsusError: The study, its scene or a log is invalid, the logs disagree with the model in their
            signs, units or order of joints, or `out` cannot be written.
    """
    given, settings = Logs(logs, held_out, mapping, overrides, in_air), {"search": search, "seed": seed}
    return run_identification(study, given, out, settings, workers, cluster, progress).deliver()


def run_identification(
    study: str | os.PathLike[str],
    given: Logs,
    out: str | os.PathLike[str] | None,
    settings: dict[str, int | None],
    workers: int | None,
    cluster: str | None,
    progress: Callable[[float], None] | None,
) -> StudyOutcome:
    check_place(workers, cluster)
    began, report = time.perf_counter(), progress or (lambda _: None)
    chosen = {key: value for key, value in settings.items() if value is not None}
    if given.logs:
        changes = given.overrides or {}
        draft = draft_study(study, given.logs, given.held_out, given.mapping, changes, chosen, given.in_air)
        if folder := _folder(out, draft.study()):
            folder.check_study()
        plan = plan_study(draft, workers, cluster, lambda share: report(_PLANNING * share))
        final = draft.study(plan.keys)
        if folder:
            folder.write_study(plan.keys)
            final = final.with_source(Source(str(folder.study)))
        with warnings.catch_warnings(action="ignore"):  # the draft has given them
            identification = Identification(final, runs=draft.runs)
    else:
        _refuse_without_logs(given)
        identification = Identification(study, {f"identify.{key}": value for key, value in chosen.items()})
        folder, plan = _folder(out, identification.study), None
    done = _PLANNING if plan else 0.0
    journal = folder.journal if folder else None
    identification.run(workers, cluster, journal, lambda share: report(done + (1 - done) * share))
    result = identification.result()
    if plan:
        result["selection"] = {"steps": plan.steps, "rejected": plan.rejected}
        result["notes"] = [*plan.suspicions, *result["notes"], *plan.notes]
        result["wall_time"] = time.perf_counter() - began
    if folder is None:
        return StudyOutcome(result)

    def write() -> None:
        folder.write(result)
        write_identification_page(identification, result, folder.page)

    files = {"scene": folder.scene, "result": folder.result, "page": folder.page}
    return StudyOutcome(result, files | ({"study": folder.study} if plan else {}), write)


def _folder(out: str | os.PathLike[str] | None, study: Study) -> ResultFolder | None:
    if out is None:
        return None
    folder = ResultFolder(user_path(out), study)
    check_page_path(folder.page)
    return folder


def _refuse_without_logs(given: Logs) -> None:
    for option, value in (
        ("--held-out", given.held_out),
        ("--in-air", given.in_air),
        ("--map", given.mapping),
        ("--set", given.overrides),
    ):
        if value:
            raise TarsusError("This goes with a scene and --logs. A study has a key for it instead.", option)
