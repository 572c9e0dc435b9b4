"""Trains until the time is up or Ctrl-C is pressed, from the folder's checkpoint if it has one."""

import hashlib
import os
import time
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tarsus.errors import SimulationError, TarsusWarning
from tarsus.formats.common.extras import require_extra
from tarsus.formats.stored.scene import scene_to_text
from tarsus.learning.training.episodes import ROLLOUT, Episodes
from tarsus.learning.training.plan import Plan
from tarsus.model.base.section import Source
from tarsus.studies.training.checkpoint import TOTALS, Checkpoint, damaged, of_another_policy
from tarsus.studies.training.files import TrainingFolder

if TYPE_CHECKING:
    from tarsus.learning.training.learner import Learner

# Gets the share of the time that has passed, and the latest value of each learning curve.
Progress = Callable[[float, dict[str, float]], None]

_BETWEEN_CHECKPOINTS = 30.0  # [s]
_POINTS = 200  # the most that a curve of the result has
_MANY_DIVERGED = 1e-4  # a share of the samples


class Session:
    """One call of `train`.

    Raises:
        TarsusError: If PyTorch is missing, a value to randomise is invalid, or the checkpoint does not fit.
    """

    def __init__(self, plan: Plan, folder: TrainingFolder, threads: int) -> None:
        self._plan, self._folder, self._threads = plan, folder, threads
        self.notes: list[str] = []
        for package in ("torch", "rsl_rl", "onnx", "onnxruntime"):
            require_extra(package, "train", "Training")
        scene = _hash(scene_to_text(plan.scene.with_source(Source())))
        earlier = Checkpoint.read(folder.checkpoint) if os.path.lexists(folder.checkpoint) else None
        self._resumed = int(earlier.total("samples")) if earlier else 0
        self._episodes = Episodes(plan, threads, [plan.scene.seed, self._resumed])
        self.checkpoint = earlier or Checkpoint(self._interface(), scene)
        if self.checkpoint.interface != self._interface():
            raise of_another_policy(folder.checkpoint)
        if self.checkpoint.scene != scene:
            self.checkpoint.scene, self.checkpoint.scene_time = scene, 0.0
            self.notes.append("The scene has changed. The training went on from the checkpoint's policy.")

    def run(self, seconds: float, progress: Progress | None) -> dict[str, Any]:
        """Train until this scene has had `seconds` in all, and write the policy. Returns the figures."""
        checkpoint, stopped, learner = self.checkpoint, "time", self._learner()
        if checkpoint.scene_time >= seconds:
            trained = f"This scene has been trained for {checkpoint.scene_time / 60:.3g} minutes already."
            self.notes.append(f"{trained} Give more minutes to go on.")
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "(?s).*did not converge", TarsusWarning)  # falls cause it
                self._train(learner, seconds, progress)
        except KeyboardInterrupt:
            if not checkpoint.state:
                raise
            stopped = "interrupted"
        self._folder.write(checkpoint)
        if (diverged := np.mean(checkpoint.curves["diverged"])) > _MANY_DIVERGED:
            share = f"The simulation diverged in {diverged:.2%} of the samples."
            self.notes.append(f"{share} Give a shorter step under training.")
        figures: dict[str, Any] = {name: checkpoint.total(name) for name in TOTALS}
        figures |= {"samples": int(figures["samples"]), "resumed": self._resumed, "stopped": stopped}
        figures |= {"copies": len(self._episodes), "threads": self._threads, "device": learner.device}
        return figures | {
            "symmetric": self._episodes.mirror is not None,
            "curves": _thinned(checkpoint.curves),
        }

    def _learner(self) -> "Learner":
        # PyTorch's threads otherwise spin while they wait, which on a busy machine makes it ten times slower.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        from tarsus.learning.training.learner import Learner

        plan = self._plan
        learner = Learner(
            self._episodes, plan.settings.layers, self._threads, plan.scene.seed + self._resumed
        )
        if self._resumed:
            try:
                learner.restore(self.checkpoint.state)
            except (KeyError, ValueError):
                raise damaged(self._folder.checkpoint) from None
        return learner

    def _train(self, learner: "Learner", seconds: float, progress: Progress | None) -> None:
        checkpoint, saved = self.checkpoint, time.monotonic()
        while checkpoint.scene_time < seconds:
            wall, cpu = time.monotonic(), time.process_time()
            row, state = learner.iterate(), learner.state()
            if not all(np.isfinite(values).all() for values in state.values()):
                kept = "The last checkpoint is kept. Check the rewards' weights and the randomisation."
                raise SimulationError(f"The networks' weights are no longer finite. {kept}")
            spent = (ROLLOUT * len(self._episodes), time.monotonic() - wall, time.process_time() - cpu)
            row |= {name: checkpoint.total(name) + more for name, more in zip(TOTALS, spent, strict=True)}
            curves = {name: [*checkpoint.curves.get(name, ()), value] for name, value in row.items()}
            checkpoint.state, checkpoint.curves = state, curves
            checkpoint.scene_time += spent[1]
            if time.monotonic() - saved > _BETWEEN_CHECKPOINTS:
                self._folder.write(checkpoint)
                saved = time.monotonic()
            if progress is not None:
                progress(min(checkpoint.scene_time / seconds, 1.0), row)

    def _interface(self) -> str:
        """A hash of all that gives the weights their meaning. Masses, gains and rewards may change."""
        plan, policy = self._plan, self._plan.policy
        terms = [(term.type, term.history) for term in policy.observations]
        robot = (plan.body.setup.model.name, plan.body.joints, len(plan.body.feet))
        is_mirrored = self._episodes.mirror is not None
        return _hash(repr((robot, terms, policy.history, plan.settings.layers, is_mirrored)))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _thinned(curves: dict[str, list[float]]) -> dict[str, list[float]]:
    """The curves as means over runs of updates. A total is the one at the end of its run."""
    count = min(_POINTS, len(curves["samples"]))
    return {
        name: [float(part[-1] if name in TOTALS else part.mean()) for part in np.array_split(values, count)]
        for name, values in curves.items()
    }
