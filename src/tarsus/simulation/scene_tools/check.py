"""`tarsus.check`: whether a scene can run, and what it contains."""

import os
import warnings
from collections.abc import Callable
from typing import Any

from tarsus.control.policy.build import BuiltPolicy
from tarsus.errors import TarsusWarning, located
from tarsus.formats.logs import LogMapping, is_log, log_contents
from tarsus.model.robot.placeholders import placeholder_inertias
from tarsus.model.scene import Fidelity, Scene
from tarsus.simulation.parameters.intervals import FittedValues
from tarsus.simulation.scene_tools.inventory import inventory
from tarsus.simulation.simulator import Simulator
from tarsus.user_paths import user_path


def check(
    scene: Scene | str | os.PathLike[str],
    fidelity: Fidelity | None = None,
    *,
    mapping: LogMapping | None = None,
) -> dict[str, Any]:
    """Build a scene without running it, and describe it. A measured log can be checked too.

    Args:
        scene: A scene, the path of a scene, robot or log file, or a bundled example's name.
        fidelity: "type1" to "type5", in place of the scene's.
        mapping: For a log, the mapping that names its time column, if that cannot be recognised.

    Returns:
        What `tarsus check --json` prints. For a scene, that is its step, duration, robots and surroundings,
        and under "warnings" all that is suspect. Warnings about the files are included only if this call
        loads them.

    Raises:
        TarsusError: If the scene cannot run, or the log cannot be read.
    """
    if isinstance(scene, str | os.PathLike) and is_log(user_path(scene)):
        return log_contents(scene, mapping)
    return checked(lambda: Simulator(scene, fidelity))


def checked(build: Callable[[], Simulator]) -> dict[str, Any]:
    """Return the inventory of the simulator that `build` creates, with the warnings that building gives."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TarsusWarning)
        simulator = build()
    suspect = [str(warning.message) for warning in caught if warning.category is TarsusWarning]
    found = inventory(simulator.scene)
    for name, built in simulator._runner.control.policies.items():
        found["robots"][name]["policy"] = _policy(simulator.scene.robots[name].controller, built)
    if (fitted := FittedValues(simulator._parameters.current)) or fitted.left_out:
        found["intervals"] = fitted.summary()
    return found | {"warnings": suspect + suspect_inertias(simulator.scene)}


def _policy(policy: Any, built: BuiltPolicy) -> dict[str, Any]:
    return {
        "file": policy.file.path,
        "sha256": policy.file.sha256,
        "rate": policy.rate,
        "observations": {term.name: term.width * term.history for term in built.terms},
        "history": policy.history,
        "memory": len(built.tables.memory),
        "joints": list(policy.joints),
    }


def suspect_inertias(scene: Scene) -> list[str]:
    """Warnings about inertias that look like placeholders.

    Such a robot still runs as it is described, so only `check` and `new_scene` give them.
    """
    models = (setup.weighed_model() for setup in scene.robots.values() if setup.model.path)
    found = (located(text, model.path) for model in models for text in placeholder_inertias(model))
    return list(dict.fromkeys(found))
