"""`tarsus.margins`"""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tarsus.api.studies.study_outcome import StudyOutcome
from tarsus.errors import TarsusError
from tarsus.model.scene import Scene
from tarsus.simulation.arguments import scene_with_settings
from tarsus.studies.jobs.runner import Progress, check_place
from tarsus.studies.robustness.files import MarginsFolder
from tarsus.studies.robustness.margins import SEEDS, Margins, Settings
from tarsus.studies.robustness.task import TOLERANCE
from tarsus.user_paths import user_path
from tarsus.view.html.embedding import check_page_path
from tarsus.view.pages.hardware.margins_page import write_margins_page


def margins(
    scene: Scene | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    only: Iterable[str] | str | None = None,
    ranges: Mapping[str, Any] | None = None,
    seeds: int = SEEDS,
    samples: int | None = None,
    tolerance: float = TOLERANCE,
    robot: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Find how far the real robot may differ from a scene before it falls or stops following its command.

    Args:
        scene: A scene, its file, or the name of a bundled example.
        out: A folder for the result, the page and the journal. The same call resumes from the journal. By
            default nothing is written.
        only: The quantities to vary, such as "latency" or ["payload", "push"]. Default: all. "intervals"
            stands for the scene's fitted values, within their confidence intervals.
        ranges: The ranges to expect on hardware, by quantity, in place of the defaults. Each is a pair of
            values, such as ("5 ms", "30 ms"), or one value for the range from the scene's value to it.
        seeds: The number of seeds with which the robot must pass at a limit.
        samples: The number of runs in which all quantities vary together. Default: 100, or none with `only`.
        tolerance: The allowed error in following the command, as a share of the largest command.
        robot: The robot to test. Default: the one that has a controller.
        workers: The number of processes. By default there is one for each core.
        cluster: The address of a Dask scheduler, whose workers then do the runs.
        progress: Called with an estimate of the share that is done, from 0 to 1.

    Returns:
        What `tarsus margins --json` prints. It has the `verdict`, and the `margins` by quantity with the
        narrowest first, each with its `limit` in SI units. After Ctrl-C it covers the searches that had
        finished. Its `notes` are also issued as warnings.

    Raises:
        TarsusError: The scene or an argument is invalid, or `out` cannot be written.
    """
    if not isinstance(ranges or {}, Mapping):
        raise TarsusError('Give a mapping from quantities to ranges, such as {"payload": 5}.', "ranges")
    settings = Settings(only, ranges or {}, seeds, samples, tolerance, robot)
    return run_margins(scene_with_settings(scene, {}), out, settings, workers, cluster, progress).deliver()


def run_margins(
    scene: Scene,
    out: str | os.PathLike[str] | None,
    settings: Settings,
    workers: int | None,
    cluster: str | None,
    progress: Progress | None,
) -> StudyOutcome:
    check_place(workers, cluster)
    study = Margins(scene, settings)
    folder = None if out is None else MarginsFolder(user_path(out))
    if folder:
        check_page_path(folder.page)
    result = study.run(workers, progress, cluster, folder.journal if folder else None)
    if folder is None:
        return StudyOutcome(result)

    def write() -> None:
        folder.write_result(result)
        replay = study.replay(result)
        write_margins_page(result, study.tested.task, replay, folder.page)
        replay.recording.save(folder.replay)

    return StudyOutcome(
        result, {"page": folder.page, "result": folder.result, "replay": folder.replay}, write
    )
