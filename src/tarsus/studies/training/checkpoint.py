"""The state from which a training resumes. Its file is an archive of plain arrays, so it holds no code.

| array | holds |
|---|---|
| `format`, `version` | "tarsus training" and 1 |
| `interface` | a hash of what the weights mean: the robot, the policy's terms and the networks' sizes |
| `scene` | a hash of the whole scene that was trained last |
| `scene_time` | the time for which that scene has been trained [s] |
| `curves/NAME` | one value for each update of the networks |
| `state/NAME` | the weights, the observations' statistics and the optimiser's moments |
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tarsus.errors import TarsusError
from tarsus.formats.common.archives import read_archive, write_archive
from tarsus.formats.common.files import MEGABYTE
from tarsus.model.base.geometry import Array

FORMAT, VERSION = "tarsus training", 1
MAX_SIZE = 1000 * MEGABYTE
TOTALS = ("samples", "wall_time", "cpu_time")  # the curves that count up from the first update

_CURE = "Train into another folder, or delete this file to start again."


@dataclass
class Checkpoint:
    interface: str
    scene: str
    scene_time: float = 0.0
    curves: dict[str, list[float]] = field(default_factory=dict)
    state: dict[str, Array] = field(default_factory=dict)

    def total(self, name: str) -> float:
        """The present value of one of `TOTALS`."""
        return self.curves[name][-1] if self.curves else 0.0

    def write(self, path: Path) -> None:
        arrays = {"format": FORMAT, "version": VERSION, "interface": self.interface, "scene": self.scene}
        arrays |= {"scene_time": self.scene_time}
        arrays |= {f"curves/{name}": values for name, values in self.curves.items()}
        write_archive(arrays | {f"state/{name}": values for name, values in self.state.items()}, path)

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        """Read a checkpoint.

        Raises:
            TarsusError: If the file is damaged, is not a checkpoint, or has a newer version.
        """
        arrays = read_archive(path, MAX_SIZE, _CURE)

        def under(prefix: str) -> dict[str, Array]:
            return {name.removeprefix(prefix): one for name, one in arrays.items() if name.startswith(prefix)}

        try:
            if str(arrays["format"]) == FORMAT and int(arrays["version"]) > VERSION:
                raise TarsusError("A newer Tarsus wrote this checkpoint. Upgrade Tarsus.", str(path))
            curves, state = under("curves/"), under("state/")
            is_whole = {one.shape for one in curves.values()} == {
                (len(curves[name]) or -1,) for name in TOTALS
            }
            numbers = (arrays["scene_time"], *curves.values(), *state.values())
            if (
                str(arrays["format"]) == FORMAT
                and is_whole
                and all(np.isfinite(one).all() for one in numbers)
            ):
                hashes, lists = (
                    (str(arrays["interface"]), str(arrays["scene"])),
                    {name: one.tolist() for name, one in curves.items()},
                )
                return cls(*hashes, float(arrays["scene_time"]), lists, state)
        except (KeyError, TypeError, ValueError):
            pass
        raise damaged(path)


def damaged(path: Path) -> TarsusError:
    return TarsusError(f"This file is damaged, or is not a checkpoint of a training. {_CURE}", str(path))


def of_another_policy(path: Path) -> TarsusError:
    fault = (
        "This checkpoint is of another robot, or of a policy with other joints, terms, layers or symmetry."
    )
    return TarsusError(f"{fault} {_CURE}", str(path))
