"""The fitted parameters as one vector of normalised coordinates, each from 0 to 1.

The vector holds the study's parameters, then the offsets of log columns, the zeros of encoders and the delays
of channels, then ten inertial parameters for each chosen link.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tarsus.errors import suggest
from tarsus.model.base.geometry import Array
from tarsus.model.base.section import matching
from tarsus.model.base.units import to_si
from tarsus.model.resolve.placing import object_names
from tarsus.model.robot.description import Inertia
from tarsus.model.robot.repair import integrable_inertias
from tarsus.model.scene import Scene
from tarsus.model.studies.identification import IdentificationStudy, LogEntry
from tarsus.model.studies.study import Parameter
from tarsus.studies.identification.joint_paths import Limbs
from tarsus.studies.identification.runs import Run, channels_like, unit_of
from tarsus.studies.identification.windows import delay_key, zero_key

MAX_PARAMETERS = 400

_LONGEST_DELAY = 1.0  # s
_LOG_CHOLESKY_BOUND = 0.7  # a mass or a size may about halve or double
_LEAST_SPREAD = 1e-4  # the least second moment, relative to the largest, so that a rod can thicken
_INERTIAL_UNITS = {"mass": "kg"} | {f"center {axis}": "m" for axis in "xyz"}
_INERTIAL_UNITS |= dict.fromkeys(("ixx", "iyy", "izz", "ixy", "ixz", "iyz"), "kg m^2")


@dataclass(frozen=True)
class LogCholeskyInertia:
    """A link's inertia in a parameterisation that is physically consistent at every point.

    The pseudo-inertia ∫ (r, 1)(r, 1)ᵀ dm is written as U Uᵀ, with U upper triangular and a positive diagonal.
    This is the log-Cholesky form of Rucker and Wensing, "Smooth Parameterization of Rigid-Body Inertia",
    2022. It is taken relative to the link's given inertia, which lies at the middle of the range.
    """

    robot: str
    link: str
    given: Inertia

    def at(self, normalised: Array) -> dict[str, Any]:
        """Return the scene's keys for this inertia at ten normalised coordinates."""
        coordinates = _LOG_CHOLESKY_BOUND * (2 * normalised - 1)
        shape = np.diag(np.exp(coordinates[4:7]))
        shape[np.triu_indices(3, 1)] = coordinates[7:]
        mass, axes = self.given.mass * math.exp(coordinates[0]), self._axes()
        center = self.given.center + axes @ coordinates[1:4]
        spread = mass * axes @ shape @ shape.T @ axes.T
        tensor = np.trace(spread) * np.eye(3) - spread
        parts = {"center": center, "moments": tensor.diagonal(), "products": tensor[np.triu_indices(3, 1)]}
        return {"mass": mass} | {key: part.tolist() for key, part in parts.items()}

    def _axes(self) -> Array:
        """Return the symmetric square root of the given mean of r rᵀ about the centre of mass [m]."""
        tensor = np.array(self.given.tensor) / self.given.mass
        squares, axes = np.linalg.eigh(np.trace(tensor) / 2 * np.eye(3) - tensor)
        least = _LEAST_SPREAD * (max(squares[-1], 0.0) or np.dot(self.given.center, self.given.center))
        return np.asarray(axes * np.sqrt(np.maximum(squares, least)) @ axes.T)


class _Offset(NamedTuple):
    name: str  # as it is reported
    keys: list[str]  # a column's title, a `zero_key`, or `delay_key`s
    channel: str  # the one channel that it affects, or ""
    unit: str
    most: float


class FitParameters:
    """Maps a point in normalised coordinates to reported values, scene overrides and sensor offsets."""

    def __init__(
        self, study: IdentificationStudy, scene: Scene, runs: list[Run], units: Mapping[str, str]
    ) -> None:
        """Collect and check what the study fits. `units` gives the unit of each channel."""
        self.study = study
        delays = list(_delays(study, runs))
        self._offsets = [*_offsets(study, runs, units), *_zeros(study, scene, runs, units), *delays]
        self.longest_delay = max((delay.most for delay in delays), default=0.0)  # [s], of either sign
        self.inertias = list(_inertias(study, scene))
        self.units = {name: parameter.unit for name, parameter in study.parameters.items()}
        self.units |= {offset.name: offset.unit for offset in self._offsets}
        self.bounds = {name: parameter.bounds for name, parameter in study.parameters.items()}
        self.bounds |= {offset.name: (-offset.most, offset.most) for offset in self._offsets}
        for free in self.inertias:
            label = f"{free.robot}/{free.link}" if len(scene.robots) > 1 else free.link
            self.units |= {f"{label} {key}": unit for key, unit in _INERTIAL_UNITS.items()}
        self._check()

    def start(self, values: Mapping[str, float]) -> Array:
        """Return the point with these parameter values, zero offsets and the given inertias."""
        normalised = [parameter.share_of(values[name]) for name, parameter in self.study.parameters.items()]
        return np.array(normalised + [0.5] * (len(self.units) - len(normalised)))

    def values(self, point: Array) -> dict[str, float]:
        """Return the reported values in their `units`. There is one for each coordinate."""
        values = [*self._parameters(point).values(), *(amount for _, amount in self._amounts(point))]
        for _, keys in self._links(point):
            values += [keys["mass"], *keys["center"], *keys["moments"], *keys["products"]]
        return dict(zip(self.units, values, strict=True))

    def overrides(self, point: Array) -> dict[str, Any]:
        """Return the changes to the scene, by dotted path."""
        links = {f"robots.{free.robot}.inertias.{free.link}": keys for free, keys in self._links(point)}
        return self._of_group(None).overrides(self._parameters(point)) | links

    def changes(self, point: Array | None, entry: LogEntry) -> dict[str, Any]:
        """Return the further changes for one entry of `logs`: its `set`, and the parameters of its group."""
        if point is None or entry.group is None:
            return entry.set
        return self._of_group(entry.group).replace(set=entry.set).overrides(self._parameters(point))

    def _of_group(self, group: str | None) -> IdentificationStudy:
        own = {
            name: parameter for name, parameter in self.study.parameters.items() if parameter.group == group
        }
        return self.study.replace(parameters=own)

    def offsets(self, point: Array) -> dict[str, float]:
        """Return by how much each column reads too high, in SI units, by its title or its `zero_key`.

        Under a `delay_key` is the time by which a channel reads too late.
        """
        return {key: amount for offset, amount in self._amounts(point) for key in offset.keys}

    def _amounts(self, point: Array) -> Iterator[tuple[_Offset, float]]:
        normalised = zip(self._offsets, point[len(self.study.parameters) :].tolist(), strict=False)
        return ((offset, offset.most * (2 * coordinate - 1)) for offset, coordinate in normalised)

    def limbs(self, limbs: Limbs) -> list[str]:
        """Return the one limb that each coordinate affects, or "" if it may affect several."""
        paths = [[target.path for target in own.targets(name)] for name, own in self.study.parameters.items()]
        found = [*map(limbs.of_paths, paths), *(limbs.of_channel(offset.channel) for offset in self._offsets)]
        return found + [""] * (len(self.units) - len(found))

    def _parameters(self, point: Array) -> dict[str, float]:
        normalised = zip(self.study.parameters.items(), point.tolist(), strict=False)
        return {name: _value_at(parameter, coordinate) for (name, parameter), coordinate in normalised}

    def _links(self, point: Array) -> Iterator[tuple[LogCholeskyInertia, dict[str, Any]]]:
        normalised = point[len(self.bounds) :].reshape(-1, len(_INERTIAL_UNITS))
        return ((free, free.at(own)) for free, own in zip(self.inertias, normalised, strict=True))

    def _check(self) -> None:
        error = self.study.source.error
        if not self.units:
            raise error(
                ("parameters",), 'There is nothing to fit. Give "parameters", or "identify.inertias".'
            )
        if len(self.units) > MAX_PARAMETERS:
            raise error(("identify",), f"Fit at most {MAX_PARAMETERS} parameters, not {len(self.units)}.")
        for name, parameter in self.study.parameters.items():
            if parameter.integer:
                message = 'Least squares cannot move a whole number. Fix it under "set".'
                raise error(("parameters", name, "integer"), message)
            groups = {entry.group for entry in self.study.identify.logs if not entry.held_out}
            if parameter.group and parameter.group not in groups:
                advice = suggest(parameter.group, filter(None, groups)) or "Give some logs this group."
                message = f'No fitted log has the group "{parameter.group}". {advice}'
                raise error(("parameters", name, "group"), message)
        for index, entry in enumerate(self.study.identify.logs):
            own = self._of_group(None).parameters | self._of_group(entry.group).parameters
            paths = {target.path: name for name, p in own.items() for target in p.targets(name)}
            for path in entry.set.keys() & paths.keys():
                message = f'The parameter "{paths[path]}" sets this already. Keep one of the two.'
                raise error(("identify", "logs", index, "set", path), message)


def _value_at(parameter: Parameter, coordinate: float) -> float:
    """Map a coordinate to a value. `Parameter.at` rounds too coarsely for finite differences."""
    low, high = parameter.bounds
    value = low * (high / low) ** coordinate if parameter.scale == "log" else low + coordinate * (high - low)
    return min(max(float(f"{value:.10g}"), low), high)


def _offsets(study: IdentificationStudy, runs: list[Run], units: Mapping[str, str]) -> Iterator[_Offset]:
    signals = [signal for run in runs for signal in run.signals if not signal.is_rotation]
    channels = {title: signal.channel for signal in signals for title in signal.titles}
    for title, amount in study.identify.offsets.items():
        try:
            if title not in channels:
                raise ValueError(f'No measured column is titled "{title}". {suggest(title, channels)}')
            unit = unit_of(channels[title], units)
            if (most := to_si(str(amount), unit)) <= 0:
                raise ValueError("Give the largest offset that the column may have, above 0.")
        except ValueError as error:
            raise study.source.error(("identify", "offsets", title), str(error)) from None
        yield _Offset(f"offset of {title}", [title], channels[title], unit, most)


def _zeros(
    study: IdentificationStudy, scene: Scene, runs: list[Run], units: Mapping[str, str]
) -> Iterator[_Offset]:
    channels = {"/".join(joint): signal.channel for run in runs for joint, signal in run.positions.items()}
    labels = {name: name if len(scene.robots) > 1 else name.partition("/")[2] for name in channels}
    found = {}
    for pattern, amount in study.identify.zeros.items():
        try:
            if not (names := matching(pattern, channels) or matching(f"*/{pattern}", channels)):
                raise ValueError(
                    f'No measured joint matches "{pattern}". {suggest(pattern, labels.values())}'
                )
            for name in names:
                if (most := to_si(str(amount), units[channels[name]])) <= 0:
                    raise ValueError("Give the largest error that the zero may have, above 0.")
                own = channels[name]
                found[name] = _Offset(f"zero of {labels[name]}", [zero_key(own)], own, units[own], most)
        except ValueError as error:
            raise study.source.error(("identify", "zeros", pattern), str(error)) from None
    yield from found.values()


def _delays(study: IdentificationStudy, runs: list[Run]) -> Iterator[_Offset]:
    measured = list(dict.fromkeys(signal.channel for run in runs for signal in run.signals))
    taken: set[str] = set()
    for pattern, amount in study.identify.delays.items():
        try:
            if not (names := channels_like(pattern, measured)):
                raise ValueError(f'No log measures "{pattern}". {suggest(pattern, measured)}')
            if twice := taken.intersection(names):
                raise ValueError(f"An earlier glob gives {min(twice)} a delay already. Narrow one of them.")
            if not 0 < (most := to_si(str(amount), "s")) <= _LONGEST_DELAY:
                raise ValueError(
                    f"Give the largest delay that it may have, above 0 and up to {_LONGEST_DELAY:g} s."
                )
        except ValueError as error:
            raise study.source.error(("identify", "delays", pattern), str(error)) from None
        taken.update(names)
        yield _Offset(f"delay of {pattern}", list(map(delay_key, names)), "", "s", most)


def _inertias(study: IdentificationStudy, scene: Scene) -> Iterator[LogCholeskyInertia]:
    if not study.identify.inertias:
        return
    known = {
        f"{name}/{link}": LogCholeskyInertia(name, link, inertia)
        for name, setup in scene.robots.items()
        if name not in object_names(scene)
        for link, inertia in integrable_inertias(setup.model, setup.floats)[0].items()
        if inertia.mass > 0
    }
    chosen: set[str] = set()
    for place, pattern in enumerate(study.identify.inertias):
        if not (names := matching(pattern, known) or matching(f"*/{pattern}", known)):
            advice = suggest(pattern, [free.link for free in known.values()])
            message = f'No robot has a link with mass that matches "{pattern}". {advice}'
            raise study.source.error(("identify", "inertias", place), message)
        chosen.update(names)
    yield from (free for name, free in known.items() if name in chosen)
