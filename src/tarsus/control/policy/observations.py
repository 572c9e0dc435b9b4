"""Lays out a policy's input: which quantity each number is, and where its history comes from."""

import math
from typing import Any, NamedTuple

import numpy as np

from tarsus.control.policy import tables
from tarsus.control.requirements import controller_error, nearest_imu
from tarsus.engine.build.scene import Compiled
from tarsus.errors import TarsusError, suggest
from tarsus.model.base.section import matching
from tarsus.model.parts.policies import (
    MAX_OBSERVATIONS,
    ConstantTerm,
    HeightsTerm,
    ImuTerm,
    JointTerm,
    PhaseTerm,
    Policy,
    PolicyTerm,
    ReadingTerm,
    Term,
)
from tarsus.model.parts.sensors import Imu
from tarsus.model.scene import Scene

Entry = dict[str, Any]  # the fields of one `tables.Observation`


class TermPlace(NamedTuple):
    """Where a term is in the observation of one tick."""

    name: str  # its type, or a reading's name; a later term of the same name has its index appended
    first: int
    width: int  # its values at one tick
    history: int

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.width * self.history)


class InputLayout:
    """The rows of a policy's `Observation` table, and the places of its terms.

    Args:
        scene: a complete scene.
        name: the robot that has the policy.
        compiled: the engine's tables for that scene.

    Raises:
        TarsusError: if a term names something that the robot lacks, or the input is too large.
    """

    def __init__(self, scene: Scene, name: str, compiled: Compiled) -> None:
        self._scene, self._name, self._setup = scene, name, scene.robots[name]
        policy = self._setup.controller
        assert isinstance(policy, Policy) and policy.joints is not None
        self._policy, self._joints = policy, policy.joints
        self._readings, self._collides = compiled.readings[name], len(compiled.world.bounds) > 0
        self._columns = {output.name: output.column for output in compiled.layout.outputs}
        self.terms: list[TermPlace] = []
        one_tick: list[Entry] = []
        for index, term in enumerate(policy.observations):
            self._index = index
            entries = self._scaled(term, self._quantities(term))
            self._require_room(policy.history * (len(one_tick) + len(entries) * term.history))
            label = term.name if isinstance(term, ReadingTerm) else term.type
            label += f" {index}" * any(label == earlier.name for earlier in self.terms)
            self.terms.append(TermPlace(label, len(one_tick), len(entries), term.history))
            one_tick += self._stacked(entries, term.history)
        self.entries = [
            entry | {"newer": row + entry["newer"] if entry["newer"] else -1}
            for row, entry in enumerate(self._stacked(one_tick, policy.history))
        ]

    def _stacked(self, entries: list[Entry], ticks: int) -> list[Entry]:
        """Repeat entries for a history. Here `newer` is a distance in rows, and 0 for the present values."""
        is_oldest_first = self._policy.history_order == "oldest_first"
        distance = len(entries) if is_oldest_first else -len(entries)
        past = [entry | {"newer": distance} for entry in entries] * (ticks - 1)
        return past + entries if is_oldest_first else entries + past

    def _scaled(self, term: Term, quantities: list[Entry]) -> list[Entry]:
        scales = term.scale if isinstance(term.scale, tuple) else (term.scale,) * len(quantities)
        if len(scales) != len(quantities):
            message = f"This list has {len(scales)} values, and the term has {len(quantities)}."
            raise self._error(f"{message} Give one for each, or one number for all.", "scale")
        low, high = term.clip or (-math.inf, math.inf)
        return [
            quantity | {"scale": scale, "low": low, "high": high, "newer": 0}
            for quantity, scale in zip(quantities, scales, strict=True)
        ]

    def _quantities(self, term: Term) -> list[Entry]:
        match term:
            case ImuTerm():
                return self._inertial(term)
            case JointTerm():
                return self._of_joints(term)
            case PolicyTerm(type="command"):
                width = len(self._policy.command_rows[0].value)
                return [{"kind": tables.COMMAND, "column": index} for index in range(width)]
            case PolicyTerm():
                return [{"kind": tables.ACTION, "column": index} for index in range(len(self._joints))]
            case PhaseTerm():
                points = ((term.period, shift, term.min_command) for shift in term.shifts)
                return [{"kind": tables.PHASE, "column": int(term.rolls), "point": point} for point in points]
            case HeightsTerm():
                return self._heights(term)
            case ConstantTerm():
                return [{"kind": tables.CONSTANT, "offset": -value} for value in term.value]
            case ReadingTerm():
                if not (names := matching(term.name, self._readings)):
                    advice = suggest(term.name, self._readings)
                    raise self._error(f'"{term.name}" selects no reading. {advice}', "name")
                return [entry for name in names for entry in self._reading(name)]

    def _reading(self, name: str) -> list[Entry]:
        place = self._readings[name]
        columns = range(place.start, place.stop) if isinstance(place, slice) else [place]
        return [{"kind": tables.READING, "column": column} for column in columns]

    def _inertial(self, term: ImuTerm) -> list[Entry]:
        imus = {name: sensor for name, sensor in self._setup.sensors.items() if isinstance(sensor, Imu)}
        name = term.sensor or nearest_imu(self._setup)
        if name not in imus:
            added = f"Add it under sensors, as in {name}: {{type: imu, link: {self._setup.model.root.name}}}."
            advice = suggest(str(name), imus) if imus else added
            raise self._error(f'The robot has no IMU "{name}". {advice}', "sensor")
        if term.type == "angular_velocity":
            return self._reading(f"sensors/{name}/angular_velocity")
        if term.type == "gravity":
            column = self._reading(f"sensors/{name}/orientation")[0]["column"]
            return [{"kind": tables.GRAVITY, "column": column, "direction": axis} for axis in np.eye(3)]
        imu = imus[name]
        at_imu = {"kind": tables.VELOCITY, "column": self._link(imu.link, "sensor"), "point": imu.position}
        return [at_imu | {"direction": axis} for axis in np.transpose(imu.link_from_part.rotation)]

    def _of_joints(self, term: JointTerm) -> list[Entry]:
        pose, quantity = self._policy.action.pose, term.type.removeprefix("joint_")
        assert isinstance(pose, tuple)
        zeros = self._setup.start_positions() | dict(zip(self._joints, pose, strict=True))
        entries = []
        for index, joint in enumerate(term.joints or self._joints):
            if joint not in zeros:
                message = f'The robot has no joint "{joint}" with one axis. {suggest(joint, zeros)}'
                raise self._error(message, "joints", index)
            offset = zeros[joint] if quantity == "position" else 0.0
            entries.append(self._reading(f"joints/{joint}/{quantity}")[0] | {"offset": offset})
        return entries

    def _heights(self, term: HeightsTerm) -> list[Entry]:
        self._require_room(math.prod(term.counts))
        if self._scene.terrain and not self._collides:
            cure = "Give the robot collision shapes or pads."
            raise self._error(f"Nothing can touch the terrain, so it is not simulated or seen. {cure}")
        along, across = (
            term.spacing * np.arange(count) - length / 2
            for count, length in zip(term.counts, term.size, strict=True)
        )
        x, y = np.meshgrid(along, across, indexing="xy" if term.fastest == "x" else "ij")
        column = self._link(term.link or self._setup.model.root.name, "link")
        return [
            {"kind": tables.HEIGHT, "column": column, "point": (*point, term.far), "offset": term.offset}
            for point in zip(x.ravel(), y.ravel(), strict=True)
        ]

    def _link(self, link: str, key: str) -> int:
        """The first column of a link's channels."""
        if (channel := f"{self._name}/links/{link}/position") not in self._columns:
            raise self._error(f'The robot has no link "{link}". {suggest(link, self._setup.model.link)}', key)
        return self._columns[channel]

    def _require_room(self, size: int) -> None:
        if size > MAX_OBSERVATIONS:
            message = f"With this term the input has over {MAX_OBSERVATIONS:,} values."
            raise self._error(f"{message} Shorten the history, or give a grid fewer points.")

    def _error(self, message: str, *key: str | int) -> TarsusError:
        return controller_error(self._scene, self._name, message, "observations", self._index, *key)
