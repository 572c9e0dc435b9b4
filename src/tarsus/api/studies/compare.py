"""`tarsus.compare`"""

import os
from collections.abc import Iterable
from typing import Any

from tarsus.model.scene import Scene
from tarsus.simulation.arguments import scene_with_settings
from tarsus.simulation.convergence import warn_of_unconverged
from tarsus.studies.hardware.comparison import Comparison
from tarsus.studies.jobs.runner import Progress, check_place
from tarsus.studies.robustness.effects import compare_effects
from tarsus.studies.robustness.tested_robot import controlled_robots

_SHARE_OF_TYPES = 0.2  # of the work, if the effects are compared too


def compare(
    scene: Scene | str | os.PathLike[str],
    types: Iterable[str] | None = None,
    *,
    effects: bool = True,
    workers: int | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Find out which physics matters: compare the fidelity types, and switch each effect off or on.

    Args:
        scene: A scene, its file, or the name of a bundled example.
        types: Two or more of "type1" to "type5". Default: all five.
        effects: Whether to rank the hardware's effects by how much they change the controller's behaviour.
        workers: The number of processes for those runs. By default there is one for each core.
        progress: Called with the fraction that is done.

    Returns:
        What `tarsus compare --json` prints. Each type has its cost, in CPU seconds per simulated second, and
        its RMS and peak differences from the reference in contact force [N], contact torque [N m],
        inclination [rad] and tracking error [rad]. A type that fails has an "error", and the others go on. A
        type with unconverged steps gives a warning, has no differences, and is not the reference. "effects"
        has the ranking, or None if no robot has a controller.

    Raises:
        TarsusError: If the scene or an argument is invalid, or if no type can be started.
    """
    comparison, result = run_comparison(scene_with_settings(scene, {}), types, effects, workers, progress)
    if convergence_notes := " ".join(comparison.convergence_notes()):
        warn_of_unconverged(comparison.scene, convergence_notes)
    return result


def run_comparison(
    scene: Scene, types: Iterable[str] | None, effects: bool, workers: int | None, progress: Progress | None
) -> tuple[Comparison, dict[str, Any]]:
    check_place(workers, None)
    has_effects, report = effects and bool(controlled_robots(scene)), progress or (lambda _: None)
    first = _SHARE_OF_TYPES if has_effects else 1.0
    comparison = Comparison(scene, types).run(lambda done: report(first * done))
    ranked = None
    if has_effects and comparison.trials[comparison.types[-1]].simulator is not None:
        ranked = compare_effects(scene, workers, lambda done: report(first + (1 - first) * done))
    return comparison, comparison.result() | {"effects": ranked}
