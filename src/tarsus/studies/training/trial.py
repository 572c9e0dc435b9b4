"""Runs the exported scene through a few commands, with its own step and without pushes or randomisation."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tarsus.analysis.falls import fall_time
from tarsus.control.requirements import rounded
from tarsus.errors import SimulationError, TarsusWarning
from tarsus.formats.scenes.scene_file import load
from tarsus.learning.training.motion import TOUCHING
from tarsus.learning.training.plan import Plan
from tarsus.model.base.geometry import Array
from tarsus.recording.recording import Recording
from tarsus.simulation.simulator import Simulator
from tarsus.studies.robustness.task import travel_of

_LASTS, _SETTLES = 4.0, 1.0  # [s] for which each command holds, and at its start does not count
_RATE = 100  # of the recording [Hz]
_FOLLOWS = 0.2  # the allowed error, as a share of the command


@dataclass(frozen=True, eq=False)
class Trial:
    plan: Plan
    commands: dict[str, Array]  # by a name such as "forward", in their order in time
    recording: Recording

    @classmethod
    def run(cls, plan: Plan, scene: Path) -> "Trial":
        """Run the scene's file. A run that diverges is kept up to that time."""
        low, high = plan.commands.T
        axes, part = np.eye(3), 0.6
        commands = {
            "forward": plan.usual_command,
            "turning": axes[2] * rounded(part * max(high[2], low[2], key=abs)),
            "sideways": axes[1] * rounded(part * max(high[1], low[1], key=abs)),
            "backward": axes[0] * rounded(part * min(low[0], 0.0)),
        }
        commands = {name: value + 0.0 for name, value in commands.items() if value.any()} | {
            "standing": np.zeros(3)
        }
        table = [{"time": _LASTS * at, "value": one.tolist()} for at, one in enumerate(commands.values())]
        changes = {f"robots.{plan.body.name}.controller.command": table, "duration": _LASTS * len(table)}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TarsusWarning)  # the scene has given its own already
            simulator = Simulator(load(scene, changes | {"record": {"rate": _RATE}}))
            try:
                return cls(plan, commands, simulator.run())
            except SimulationError as error:
                assert isinstance(error.recording, Recording)
                return cls(plan, commands, error.recording)

    @property
    def commanded(self) -> Array:
        """The command in each row, shape (rows, 3)."""
        values = np.array(list(self.commands.values()))
        return values[np.minimum(self.recording.time // _LASTS, len(values) - 1).astype(int)]

    @property
    def velocities(self) -> Array:
        """The forward speed, leftward speed and turn rate (rows, 3), as means over the last gait cycle."""
        time, period = self.recording.time, self.plan.body.period
        travel = travel_of(self.recording, self.plan.body.name)
        return np.column_stack([(one - np.interp(time - period, time, one)) / period for one in travel.T])

    @property
    def footfalls(self) -> dict[str, NDArray[np.bool_]]:
        """In which rows each foot is on the ground, by the foot's link."""
        body, found = self.plan.body, {}
        for foot in body.feet:
            links = set(body.setup.model.links_beyond(foot.link)) & set(body.touching_links)
            force = sum(self.recording[f"{body.name}/links/{link}/contact_force"] for link in sorted(links))
            found[foot.link] = np.linalg.norm(force, axis=1) > TOUCHING * body.weight
        return found

    def figures(self) -> dict[str, Any]:
        """When the robot fell, and how it did under each command that it finished before that."""
        run = self.recording
        fell_at = fall_time(run, self.plan.body.name)
        end = run.time[-1] if fell_at is None else fell_at
        parts = {
            name: self._part(command, _LASTS * at + _SETTLES, _LASTS * (at + 1))
            for at, (name, command) in enumerate(self.commands.items())
            if _LASTS * (at + 1) < end + 1 / _RATE
        }
        follows = len(parts) == len(self.commands) and all(part["follows"] for part in parts.values())
        figures = {"follows": follows, "fell_at": fell_at, "stopped": run.stopped}
        return figures | {"unconverged_steps": run.unconverged_steps, "commands": parts}

    def _part(self, command: Array, start: float, end: float) -> dict[str, Any]:
        run, body = self.recording, self.plan.body

        def rate(values: Array) -> float:
            return float(np.diff(np.interp([start, end], run.time, values))[0] / (end - start))

        def power(kind: str) -> float:
            return rate(run[f"{body.name}/energy/{kind}"])

        reached = np.array([rate(one) for one in travel_of(run, body.name).T])
        # A speed that should be zero is judged by the largest that the policy was trained for.
        largest = np.abs(self.plan.commands).max(axis=1)
        scales = np.where(command, np.abs(command), np.maximum(largest, [largest[0], largest[0] / 2, 0.5]))
        return {
            "command": command.tolist(),
            "reached": reached.tolist(),
            "follows": bool((np.abs(reached - command) <= _FOLLOWS * scales).all()),
            "power": power("electrical_input") + power("drive_work") if body.motors else None,
            "copper_loss": power("copper_loss") if body.motors else None,
        }
