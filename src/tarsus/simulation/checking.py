"""Whether a scene can run, and what it holds."""

import os
import warnings
from collections.abc import Callable
from typing import Any

from tarsus.errors import TarsusWarning
from tarsus.formats.logs import LogMapping, is_log, log_contents
from tarsus.model import Fidelity, Scene
from tarsus.simulation.inventory import inventory
from tarsus.simulation.simulator import Simulator
from tarsus.user_paths import user_path


def check(
    scene: Scene | str | os.PathLike[str],
    fidelity: Fidelity | None = None,
    *,
    mapping: LogMapping | None = None,
) -> dict[str, Any]:
    """What `tarsus check --json` prints. Raises TarsusError if the scene cannot run.

    `warnings` lists what is suspect, also in the files if this call loads them. The path of a measured
    log gives what that holds; `mapping` names its time column, if need be.
    """
    if isinstance(scene, str | os.PathLike) and is_log(user_path(scene)):
        return log_contents(scene, mapping)
    return checked(lambda: Simulator(scene, fidelity))


def checked(build: Callable[[], Simulator]) -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TarsusWarning)
        simulator = build()
    suspect = [str(warning.message) for warning in caught if warning.category is TarsusWarning]
    return inventory(simulator.scene) | {"warnings": suspect}
