"""The fitted values of a scene, and how they vary together within their confidence intervals.

A *position* says where each value lies: 0 is the estimate, and −1 and 1 are the ends of its interval. The two
halves of an interval may differ in length, as they do where the estimate is near a bound.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tarsus.errors import TarsusError
from tarsus.model.base.geometry import Array
from tarsus.model.base.intervals import MOST_LOADINGS, FittedKey, Interval
from tarsus.model.resolve.catalogue.robots import find_robot
from tarsus.model.robot.inertias import is_possible
from tarsus.model.scene import Scene
from tarsus.simulation.parameters.baseline import Baseline
from tarsus.simulation.parameters.nominal import nominal_values
from tarsus.simulation.parameters.values import Values

WIDEST = 4.0  # the largest factor by which the intervals can be widened
NO_INTERVALS = "The scene has no fitted value with an interval. Use the scene that `tarsus identify` writes."

_STANDARD_DEVIATIONS = 1.96  # in half of a 95% interval
_SAME = 0.01  # a key still has its fitted value if it is within this share of the interval's width
_NEGLIGIBLE = 1e-6  # a value below this share of its interval's width is zero
_SWEEPS = 6  # over the values, to bring all of them into their intervals
_CORNERS = 16  # the most that are tried
_RETREATS = (*(0.8,) * 20, 0.0)  # factors by which impossible values step back towards the fitted ones


def _is_a_body(numbers: Array) -> Any:
    tensors = numbers[[0, 3, 4, 3, 1, 5, 4, 5, 2]].T.reshape(-1, 3, 3)
    return is_possible(tensors) & (numbers[:3] >= 0).all(axis=0)


def _rises(numbers: Array) -> Any:
    return (np.diff(numbers, axis=0) > 0).all(axis=0)


# The ends of the paths that a scene checks against each other, and the test of their numbers (rows, copies).
_CONDITIONS: dict[tuple[str, ...], Callable[[Array], Any]] = {
    (".moments", ".products"): _is_a_body,
    (".friction.coulomb", ".friction.stribeck.breakaway"): _rises,
    (".stiffness.k",): _rises,
    (".stiffness.torque",): _rises,
}


class _Place(NamedTuple):
    """One number in a scene. A vector is set as a whole, so `path` is that of the vector."""

    path: str
    component: int


class _Entry(NamedTuple):
    fit: str
    name: str
    interval: Interval
    keys: dict[_Place, FittedKey]


class FittedValues:
    """The intervals that apply to a scene: those of its `intervals`, and those of its robots' `hardware`.

    An interval applies to each of its keys that still has the fitted value. So a value that was edited,
    overridden or swept since the fit stays as it is. If two fits share a key, the later one holds.

    Attributes:
        intervals: The intervals that apply to any key, by the names of their values.
        left_out: The names of the values that the scene no longer has, at some or all of their keys.
        in_use: The fit and the name of each of `intervals`, as the scene lists them.
        correlations: The values' correlation matrix, in the order of `intervals`.
    """

    def __init__(self, baseline: Baseline, variations: Sequence[Baseline] = ()) -> None:
        """`variations` are changed versions of the scene. The keys that they change are left alone too."""
        self.baseline = baseline
        entries, self.left_out = _applying(baseline, variations)
        self.in_use = [(entry.fit, entry.name) for entry in entries]
        names = [entry.name for entry in entries]
        self.intervals = {
            name if names.count(name) == 1 else f"{name} ({fit})": interval
            for fit, name, interval, _ in entries
        }
        self.correlations = _correlations(entries)
        sizes, axes = np.linalg.eigh(self.correlations)
        self._root = axes * np.sqrt(sizes.clip(0)) @ axes.T  # the symmetric square root
        ends = [(own.range[0], own.value, own.range[1]) for own in self.intervals.values()]
        self._low, self._value, self._high = np.reshape(ends, (-1, 3)).T[..., None]

        own = {place.path: _value_at(baseline, place.path) for entry in entries for place in entry.keys}
        conditions = dict(_conditions(baseline, own))
        own |= {path: _value_at(baseline, path) for paths in conditions for path in paths}
        self.paths = tuple((path, np.shape(value)) for path, value in own.items())
        places = [_Place(path, at) for path, value in own.items() for at in range(np.size(value))]
        self._fitted = np.array([number for value in own.values() for number in np.ravel(value)])[:, None]
        self._offsets, self._factors = self._fitted.copy(), np.zeros((len(places), len(entries)))
        rows = {place: row for row, place in enumerate(places)}
        for column, entry in enumerate(entries):
            for place, key in entry.keys.items():
                self._offsets[rows[place]], self._factors[rows[place], column] = key.offset, key.factor
        self._conditions = [
            ([rows[place] for path in paths for place in places if place.path == path], holds)
            for paths, holds in conditions.items()
        ]

    def __len__(self) -> int:
        return len(self.intervals)

    def drawn(self, normal: Array) -> Array:
        """Turn independent standard normal numbers into positions, both of shape (copies, values).

        The values have the fit's normal distribution, except that those beyond an end are moved to it.
        """
        return self._inside(normal @ self._root / _STANDARD_DEVIATIONS)

    def _inside(self, deviations: Array) -> Array:
        """Return the positions for deviations (copies, values), in units of each interval's longer half.

        A value beyond an end is moved to it, and the others follow by their regression on it. So values that
        compensate for each other still do, also where a bound has cut an interval short.
        """
        halves = np.hstack([self._value - self._low, self._high - self._value]).T
        below, above = halves / halves.max(axis=0)
        for _ in range(_SWEEPS):
            for at in np.flatnonzero(((deviations < -below) | (deviations > above)).any(axis=0)):
                own = deviations[:, at]
                deviations = deviations + np.outer(
                    own.clip(-below[at], above[at]) - own, self.correlations[at]
                )
        sides = np.maximum(np.where(deviations < 0, below, above), 1e-300)
        return np.asarray(deviations.clip(-below, above) / sides)

    def extremes(self) -> Array:
        """Return positions (n, values) on the boundary of what the fit allows.

        First come corners, at which all values are off at once. For independent values, these are corners of
        the box of intervals. Correlated values are off only as far as they can be together. Then each value
        is at each of its ends, with the others where they most probably are in that case.
        """
        if 2 ** len(self) <= _CORNERS:
            signs = np.array(list(product((1.0, -1.0), repeat=len(self))))
        else:
            signs = np.random.default_rng(0).choice((1.0, -1.0), (_CORNERS // 2, len(self)))
            signs[0] = 1.0
            signs = np.vstack([signs, -signs])
        points = self._inside(np.vstack([signs @ self._root, self.correlations, -self.correlations])).round(4)
        return np.array(list(dict.fromkeys(tuple(point + 0.0) for point in points if point.any())))

    def values_at(self, positions: Array) -> Array:
        """Return the fitted values (values, copies) at positions (copies, values).

        Beyond its interval, a value whose interval has no negative part falls geometrically, so it keeps its
        sign.
        """
        at, low, value, high = positions.T, self._low, self._value, self._high
        found = value + at * np.where(at < 0, value - low, high - value)
        ratio = np.divide(low, value, out=np.zeros_like(low), where=low > 0)
        found = np.where((at <= -1) & (low >= 0), value * ratio ** np.maximum(-at, 1), found)
        return np.where((low <= 0) & (abs(found) < _NEGLIGIBLE * (high - low)), 0.0, found)

    def at(self, positions: Array) -> Values:
        """Return the scene's keys at positions (copies, values).

        Values that are impossible together, such as the moments of an inertia tensor that no body has, are
        moved towards the fitted ones until they are possible.
        """
        numbers = self._offsets + self._factors @ self.values_at(positions)
        for rows, holds in self._conditions:
            own, fitted = numbers[rows], self._fitted[rows]
            for retreat in _RETREATS:
                if (is_fine := holds(own)).all():
                    break
                own = np.where(is_fine, own, fitted + retreat * (own - fitted))
            numbers[rows] = own
        return Values(self.paths, numbers)

    def scene_at(self, position: Sequence[float]) -> Scene:
        """Return the complete scene at one position. What was filled in, such as gains, is kept."""
        return self.baseline.changed(self.at(np.array([position])).of(0)).scene

    def summary(self) -> dict[str, Any]:
        """Return each value with its range, and the names of those that are left out, as plain data."""
        values = {
            name: {"value": own.value, "range": list(own.range)} for name, own in self.intervals.items()
        }
        return {"values": values, "left_out": self.left_out}

    def note(self) -> str | None:
        """Return a sentence about the values that are left out, if there are any."""
        if not self.left_out:
            return None
        return f"The scene changes these fitted values, so they keep its own: {', '.join(self.left_out)}."


def _fits(scene: Scene) -> Iterator[tuple[str, Mapping[str, Interval | None]]]:
    for name, setup in scene.robots.items():
        if bundled := find_robot(setup.hardware or ""):
            yield f"hardware of {name}", bundled.intervals_for(name, setup.model)
    yield from ((name, fit) for name, fit in (scene.intervals or {}).items() if fit)


def _applying(baseline: Baseline, variations: Sequence[Baseline]) -> tuple[list[_Entry], list[str]]:
    """Return the intervals with the keys to which they apply, and the names of those that lost a key."""
    listed = [(fit, *item) for fit, values in _fits(baseline.given) for item in values.items()]
    entries, left_out, taken = [], [], set[_Place]()
    for fit, name, interval in reversed(listed):
        if interval is None:
            continue
        keys: dict[_Place, FittedKey] = {}
        for key in interval.paths:
            places = _places(baseline, key.path)
            free = [place for place in places if place not in taken]
            kept = [place for place in free if _is_as_fitted(places[place], key, interval)]
            if len(kept) < len(free) or not places:
                left_out.append(name)
            for other in variations:
                kept = [place for place in kept if _is_as_fitted(_number_at(other, place), key, interval)]
            keys |= dict.fromkeys(kept, key)
        taken |= keys.keys()
        entries += [_Entry(fit, name, interval, keys)] * bool(keys)
    return entries[::-1], list(dict.fromkeys(left_out[::-1]))


def _places(baseline: Baseline, path: str) -> dict[_Place, Any]:
    """Return what the scene has at a path, for each joint, link or friction pair that it selects."""
    vector, _, index = path.rpartition(".")
    try:
        found = nominal_values(baseline.given, baseline.scene, vector if index.isdecimal() else path)
        if not index.isdecimal():
            return {_Place(own, 0): value for own, value in found.items()}
        return {_Place(own, int(index)): value[int(index)] for own, value in found.items()}
    except (TarsusError, TypeError, LookupError, ValueError):  # the scene no longer has that part
        return {}


def _value_at(baseline: Baseline, path: str) -> Any:
    return next(iter(nominal_values(baseline.given, baseline.scene, path).values()), None)


def _number_at(baseline: Baseline, place: _Place) -> Any:
    value = _value_at(baseline, place.path)
    return value[place.component] if isinstance(value, tuple) else value


def _is_as_fitted(number: Any, key: FittedKey, interval: Interval) -> bool:
    fitted, (low, high) = key.factor * interval.value + key.offset, interval.range
    slack = max(_SAME * abs(key.factor) * (high - low), 1e-5 * abs(fitted))
    return isinstance(number, float) and abs(number - fitted) <= slack


def _conditions(
    baseline: Baseline, varied: Mapping[str, Any]
) -> Iterator[tuple[tuple[str, ...], Callable[[Array], Any]]]:
    """Yield the paths of each condition that a varied key is part of, with its test."""
    for path, (ends, holds) in product(varied, _CONDITIONS.items()):
        for end in filter(path.endswith, ends):
            paths = tuple(path.removesuffix(end) + other for other in ends)
            if all(_value_at(baseline, own) is not None for own in paths):
                yield paths, holds


def _correlations(entries: Sequence[_Entry]) -> Array:
    loadings = np.zeros((len(entries), MOST_LOADINGS))
    for row, entry in zip(loadings, entries, strict=True):
        row[: len(entry.interval.loadings)] = entry.interval.loadings
    loadings /= np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1.0)
    fits = np.array([entry.fit for entry in entries])
    return np.where(np.eye(len(fits), dtype=bool), 1.0, (fits[:, None] == fits) * (loadings @ loadings.T))
