"""`tarsus.train`"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tarsus.api.studies.study_outcome import StudyOutcome
from tarsus.counts import core_count, whole_number
from tarsus.errors import TarsusError
from tarsus.formats.scenes.scene_file import find_scene, load
from tarsus.formats.stored.scene import scene_to_text
from tarsus.learning.training.plan import Plan
from tarsus.model.scene import Scene
from tarsus.simulation.arguments import positive
from tarsus.studies.training.files import TrainingFolder
from tarsus.studies.training.session import Progress, Session
from tarsus.studies.training.trial import Trial
from tarsus.user_paths import user_path
from tarsus.view.html.embedding import check_page_path
from tarsus.view.pages.training.training_page import write_training_page

MINUTES = 10.0


def train(
    scene: Scene | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    minutes: float = MINUTES,
    overrides: Mapping[str, Any] | None = None,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, Any]:
    """Train a policy with which a legged robot follows velocity commands.

    Args:
        scene: The path of a scene or of a robot's file, a bundled example's name, or a scene that was loaded
            from one of them and not changed.
        out: The folder for `policy.onnx`, the `scene.yaml` that runs it, the page and the checkpoint. The
            default is the scene's name followed by "_policy". The same call resumes from the checkpoint.
        minutes: How long to train, including the time that the checkpoint has had in this scene.
        overrides: Values that replace the file's, by dotted path, as for `load`.
        threads: The number of threads. The default is one for each core that the process may use.
        progress: Called with the share of the time that has passed, from 0 to 1.

    Returns:
        What `tarsus train --json` prints. `trial` tells how the exported scene follows some commands. After
        Ctrl-C, all files are written for the policy as it was then. The `notes` are also issued as warnings.

    Raises:
        TarsusError: If the robot has no feet or no drives, or is too weak to stand; if the scene or an
            argument is invalid; if PyTorch is not installed; or if `out` holds other files of those names.
    """
    report: Progress | None = (lambda share, _: progress(share)) if progress else None
    return run_training(scene, out, minutes, overrides or {}, threads, report).deliver()


def run_training(
    scene: Scene | str | os.PathLike[str],
    out: str | os.PathLike[str] | None,
    minutes: float,
    overrides: Mapping[str, Any],
    threads: int | None,
    progress: Progress | None,
) -> StudyOutcome:
    seconds = 60 * positive("minutes", minutes, "")
    threads = core_count() if threads is None else whole_number("threads", threads, 1, 1024)
    plan = Plan(_file_of(scene), overrides)
    folder = TrainingFolder(Path(f"{plan.file.stem}_policy") if out is None else user_path(out), plan)
    check_page_path(folder.page)
    session = Session(plan, folder, threads)
    figures = {"scene": str(plan.file)} | plan.figures() | session.run(seconds, progress)
    trial = Trial.run(plan, folder.scene)
    figures |= {"trial": trial.figures(), "notes": session.notes}
    files = {"policy": folder.policy, "scene": folder.scene, "page": folder.page}
    files |= {"checkpoint": folder.checkpoint}
    return StudyOutcome(figures, files, lambda: write_training_page(figures, trial, folder.page))


def _file_of(scene: Scene | str | os.PathLike[str]) -> Path:
    if not isinstance(scene, Scene):
        return find_scene(os.fspath(scene))
    if not scene.source.file or scene_to_text(load(scene.source.file)) != scene_to_text(scene):
        fault = (
            "The trained scene is written as a copy of the scene's file, and this scene differs from that."
        )
        raise TarsusError(f"{fault} Give the file's path, and the changes as `overrides`.", "scene")
    return Path(scene.source.file)
