"""Turns a fit's confidence intervals into the key `intervals` of the fitted scene."""

import re
import warnings
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from tarsus.control.completion import complete
from tarsus.errors import TarsusError
from tarsus.formats.scenes.changes import vary
from tarsus.model.base.geometry import Array
from tarsus.model.base.intervals import MOST_LOADINGS
from tarsus.model.base.section import path_key
from tarsus.model.scene import Scene
from tarsus.model.studies.study import Parameter, Target
from tarsus.simulation.parameters.baseline import Baseline
from tarsus.simulation.parameters.intervals import FittedValues
from tarsus.simulation.parameters.nominal import value_at
from tarsus.studies.identification.replays import Replays
from tarsus.studies.identification.uncertainty import Uncertainty

Keys = dict[str, Any]

# The start of a run, such as the tilt of a test stand, belongs to the experiment and not to the robot.
_OF_THE_START = re.compile(
    r"(robots|objects)\.[^.]+\.(position|rpy|velocity|angular_velocity|joints|joint_velocities)(\.|$)"
)
_INERTIAL_KEYS = ("mass", *(f"{key}.{at}" for key in ("center", "moments", "products") for at in range(3)))
_NUDGE = 1e-4  # of a parameter's range, to find how the scene's keys follow it
_LEAST_FACTOR = 1e-3  # a smaller eigenvalue of the correlation matrix gets no loadings


def scene_intervals(job: Replays, point: Array, uncertainty: Uncertainty) -> dict[str, Keys]:
    """Return the fitted scene's `intervals`: those of earlier fits that still apply, and then this fit's."""
    with warnings.catch_warnings(action="ignore"):  # the scene gave them when it was first read
        scene = job.template.load(job.variables.overrides(point))
        found = [entry for entry in _entries(job, point, scene, uncertainty) if entry[2]["paths"]]
        rows = [row for row, _, _ in found]
        loadings = _loadings(uncertainty.correlations[np.ix_(rows, rows)])
        own = {
            name: keys | ({"loadings": row.tolist()} if len(found) > 1 else {})
            for (_, name, keys), row in zip(found, loadings, strict=True)
        }
        label = next(f"fit_{n}" for n in count(1) if f"fit_{n}" not in (scene.intervals or {}))
        return _earlier(scene, label, own) | ({label: own} if own else {})


def _entries(
    job: Replays, point: Array, scene: Scene, uncertainty: Uncertainty
) -> Iterator[tuple[int, str, Keys]]:
    """Yield the index, the name and the keys of each value. Zeros and offsets of the logs set no key."""
    variables = job.variables
    values = variables.values(point)
    indices = {name: index for index, name in enumerate(values)}

    def entry(name: str, size: float, paths: list[Any]) -> tuple[int, str, Keys]:
        at, value = indices[name], values[name]
        ends = min(uncertainty.low[at], value), max(uncertainty.high[at], value)
        low, high = (_rounded(size * end) for end in ends)
        return (
            at,
            name,
            {"value": _rounded(size * value), "range": [low, high], "paths": paths * (low < high)},
        )

    for name, parameter in variables.study.parameters.items():
        size, paths = 1.0, list[Any]()
        for target in parameter.targets(name):
            is_in_scene = not (parameter.group or _OF_THE_START.match(target.path))
            if is_in_scene and (own := _unit_size(scene, parameter, target, values[name])):
                size, offset = own, _rounded(own * target.offset.to(parameter.unit))
                keys = {"path": target.path, "factor": target.factor} | ({"offset": offset} if offset else {})
                paths.append(keys if target.is_scaled else target.path)
        yield entry(name, size, paths)
    names = iter(list(values)[len(variables.bounds) :])
    for free in variables.inertias:
        for key in _INERTIAL_KEYS:
            yield entry(next(names), 1.0, [f"robots.{free.robot}.inertias.{path_key(free.link)}.{key}"])


def _unit_size(scene: Scene, parameter: Parameter, target: Target, value: float) -> float | None:
    """Return the parameter's unit in SI, which only the key can tell: 1 Hz may be 1 / s or 2π rad/s.

    It is None if the key cannot vary in a loaded scene.
    """
    low, high = parameter.bounds
    step = _NUDGE * (high - low) * (-1 if value > (low + high) / 2 else 1)
    try:
        first, second = (
            value_at(vary(scene, {target.path: parameter.setting(target, own)}), target.path)
            for own in (value, value + step)
        )
    except TarsusError:
        return None
    return float(f"{(second - first) / step / target.factor:.8g}") if isinstance(first, float) else None


def _rounded(number: float) -> float:
    return float(f"{number:.6g}")


def _loadings(correlations: Array) -> Array:
    """Return L, whose columns are the largest principal components, so that L Lᵀ is about the matrix."""
    sizes, axes = np.linalg.eigh(correlations)
    kept = np.flatnonzero(sizes > _LEAST_FACTOR)[::-1][:MOST_LOADINGS]
    return np.asarray((axes[:, kept] * np.sqrt(sizes[kept])).round(3) + 0.0)


def _earlier(scene: Scene, label: str, own: Keys) -> dict[str, Keys]:
    """Return the scene's own intervals, without those that the new ones or any change has replaced."""
    if not scene.intervals:
        return {}
    both, found = vary(scene, {f"intervals.{label}": own}), dict[str, Keys]()
    for fit, name in FittedValues(Baseline(both, complete(both))).in_use:
        if interval := (scene.intervals.get(fit) or {}).get(name):
            found.setdefault(fit, {})[name] = interval.model_dump(mode="json", exclude_unset=True)
    return found
