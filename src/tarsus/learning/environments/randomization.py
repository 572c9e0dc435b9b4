"""Domain randomisation: draws each episode's parameters."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tarsus.counts import whole_number
from tarsus.errors import TarsusError, TarsusWarning
from tarsus.formats.scenes.overrides import plain
from tarsus.model.base.geometry import Array
from tarsus.simulation.batches.arguments import MAX_COPIES, parameters_for
from tarsus.simulation.batches.batch import Batch, parameters_of
from tarsus.simulation.batches.variants import Variant
from tarsus.simulation.parameters.baseline import Baseline
from tarsus.simulation.parameters.intervals import NO_INTERVALS, WIDEST, FittedValues
from tarsus.simulation.parameters.nominal import nominal_values
from tarsus.simulation.parameters.values import Indices, Parameters, Values


@dataclass(frozen=True)
class Uniform:
    """For `randomize`: draws a value uniformly between two ends. A pair `(low, high)` means the same.

    Args:
        low: The lower end, in SI units. For a vector, each component is drawn between its own ends.
        high: The upper end.
        each: Whether each joint, link or friction pair that the path's glob selects gets a draw of its own.
    """

    low: ArrayLike
    high: ArrayLike
    each: bool = False


@dataclass(frozen=True)
class Scale(Uniform):
    """For `randomize`: multiplies the scene's own value by a factor that is drawn uniformly.

    A glob reaches every joint, link or friction pair that it matches and that has such a value. All
    components of a vector get the same factor, unless the ends are vectors too.

    Args:
        low: The least factor, such as 0.8.
        high: The greatest factor.
        each: Whether each of them gets a factor of its own.
    """


@dataclass(frozen=True)
class Offset(Uniform):
    """For `randomize`: adds an amount that is drawn uniformly to the scene's own value.

    A glob reaches every joint, link or friction pair that it matches and that has such a value. Each
    component of a vector gets an amount of its own.

    Args:
        low: The least amount, in SI units.
        high: The greatest amount.
        each: Whether each of them gets an amount of its own.
    """


Draw = Callable[[np.random.Generator], Any]
Distribution = tuple[ArrayLike, ArrayLike] | Uniform | Draw | float  # a number only for INTERVALS

INTERVALS = "intervals"  # the entry that draws the fitted values

_NEAR_END = 1e-6  # a range is checked this share inside its ends, which are never drawn themselves
_DELAYS = (".latency", ".jitter", ".delay")


def checked_range(ends: Any, where: str, cure: str) -> tuple[Array, Array]:
    """Convert a pair of ends to two arrays of one shape."""
    try:
        low, high = np.broadcast_arrays(*(np.asarray(end, dtype=float) for end in ends))
        is_range = bool(low.size and np.isfinite([low, high]).all() and (low <= high).all())
    except (TypeError, ValueError):
        is_range = False
    if not is_range:
        raise TarsusError(f"{ends!r} is not a range. {cure}", where)
    return low, high


class _Ranges:
    """All draws but those of functions, as one map from numbers between 0 and 1.

    A uniform draw is least + span × number[source]. The fitted values take the last numbers.

    Attributes:
        count: How many numbers it takes for one episode.
        expansions: For each given path, the paths of its values.
    """

    def __init__(self, baseline: Baseline, ranges: Mapping[str, Any]) -> None:
        self.count, self.expansions = 0, dict[str, list[str]]()
        parts: dict[str, tuple[Array, Array, Indices]] = {}
        for path, given in ranges.items():
            own = self._expanded(baseline, path, given)
            self.expansions[path] = list(own)
            parts = {name: part for name, part in parts.items() if name not in own} | own
        self.paths = tuple((path, least.shape) for path, (least, _, _) in parts.items())
        least, span, source = ([x for part in parts.values() for x in part[k].ravel()] for k in range(3))
        self._least, self._span = np.array([least, span], dtype=float)[..., None]
        self._source = np.array(source, dtype=np.int64)
        self._fitted: FittedValues | None = None
        self._width = 1.0

    def add_fitted(self, fitted: FittedValues, width: float) -> None:
        """Also draw a scene's fitted values, from their intervals widened by a factor."""
        self._fitted, self._width, self.count = fitted, width, self.count + len(fitted)
        self.expansions[INTERVALS] = [path for path, _ in fitted.paths]

    def _expanded(self, baseline: Baseline, path: str, given: Any) -> dict[str, Any]:
        where, kind = f'randomize "{path}"', type(given)
        cure = "Give (low, high) in SI units, a Scale, an Offset, or a function of a NumPy generator."
        is_described = isinstance(given, Uniform)
        low, high = checked_range((given.low, given.high) if is_described else given, where, cure)
        each, is_relative = is_described and given.each, kind in (Scale, Offset)
        found = nominal_values(baseline.given, baseline.scene, path) if each or is_relative else {path: None}
        if is_relative:
            found = {name: value for name, value in found.items() if _is_number(value)}
        if not found:
            message = "The scene has no number here to start from."
            raise TarsusError(f"{message} Check the path, or give the scene a value.", where)
        parts, first = {}, self.count
        for name, value in found.items():
            nominal = np.asarray(value if is_relative else 0.0, dtype=float)
            if low.shape not in ((), nominal.shape) and is_relative:
                message = f"The ends have the shape {low.shape}, and the scene's value {nominal.shape}."
                raise TarsusError(f"{message} Give numbers, or one for each component.", where)
            least, span = (
                (nominal * low, nominal * (high - low)) if kind is Scale else (nominal + low, high - low)
            )
            drawn = low if kind is Scale else least
            source = (self.count if each else first) + np.arange(drawn.size).reshape(drawn.shape)
            self.count = max(self.count, int(source.max()) + 1)
            parts[name] = np.broadcast_arrays(least, span, source)
        return parts

    def at(self, numbers: Array) -> Values:
        """The values for numbers between 0 and 1, of shape (copies, count)."""
        values = self._uniform(numbers)
        if not (fitted := self._fitted):
            return values
        from scipy.special import ndtri

        normal = ndtri(numbers[:, -len(fitted) :].clip(_NEAR_END, 1 - _NEAR_END))
        return values.after(fitted.at(self._width * fitted.drawn(normal)))

    def all_at(self, share: float) -> dict[str, Any]:
        """The values that lie at the same share of every range."""
        values = self._uniform(np.full((1, self.count), share))
        if fitted := self._fitted:
            values = values.after(fitted.at(np.full((1, len(fitted)), self._width * (2 * share - 1))))
        return values.of(0)

    def _uniform(self, numbers: Array) -> Values:
        return Values(self.paths, self._least + self._span * numbers.T[self._source])


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (
        isinstance(value, tuple) and bool(value) and all(map(_is_number, value))
    )


def _width(given: Any) -> float:
    if not (isinstance(given, Real) and 0 <= float(given) <= WIDEST):
        message = f"Give a factor on the intervals' widths, from 0 to {WIDEST:g}. With 1 they are as fitted."
        raise TarsusError(message, f'randomize "{INTERVALS}"')
    return float(given)


def _fitted_values(baseline: Baseline, variations: Sequence[Baseline]) -> FittedValues:
    """The fitted values to draw. Those that other entries of `randomize` change are left to them."""
    fitted = FittedValues(baseline)
    if not fitted:
        raise TarsusError(fitted.note() or NO_INTERVALS, f'randomize "{INTERVALS}"')
    if note := fitted.note():
        warnings.warn(note, TarsusWarning, stacklevel=2)
    return FittedValues(baseline, variations) if variations else fitted


class ParameterSampler:
    """Starts episodes with random parameters.

    An episode starts from the scene with the middle of every range, and its own values are then set in place.
    If `draws` is given, it instead gets one of that many sets, which follow from the scene's seed. Each of
    those is built when it is first drawn.
    """

    def __init__(self, batch: Batch, distributions: Mapping[str, Distribution], draws: int | None) -> None:
        if not (isinstance(distributions, Mapping) and all(isinstance(path, str) for path in distributions)):
            raise TarsusError("Give a mapping from dotted paths to (low, high) or to functions.", "randomize")
        width = _width(distributions.get(INTERVALS, 0))
        distributions = {path: given for path, given in distributions.items() if path != INTERVALS}
        self._parameters, self._seed, self._order = (
            parameters_of(batch),
            int(batch.seeds[0]),
            list(distributions),
        )
        self._draws = None if draws is None else whole_number("draws", draws, 1, MAX_COPIES)
        self._functions = {path: draw for path, draw in distributions.items() if callable(draw)}
        ranges = {path: given for path, given in distributions.items() if path not in self._functions}
        baseline = self._parameters.variant({}).baseline
        self._ranges = _Ranges(baseline, ranges)
        variations = self._variations(baseline)
        if width:
            self._ranges.add_fitted(_fitted_values(baseline, variations if self._order else []), width)
            self._order.insert(0, INTERVALS)
            self._variations(baseline)
        longest = {path: value for path, value in self._ranges.all_at(1.0).items() if path.endswith(_DELAYS)}
        self._middle = self._parameters.variant(
            self._ranges.all_at(0.5) | longest
        )  # its queues fit every draw
        self._variants: dict[int, tuple[Variant, Parameters]] = {}
        self._current: list[Callable[[], Parameters]] = [dict] * len(batch)

    def _variations(self, baseline: Baseline) -> list[Baseline]:
        """The scene at both ends and at one draw. So bad paths and ends are refused now, not in training."""
        lowest, highest = self._ranges.all_at(_NEAR_END), self._ranges.all_at(1 - _NEAR_END)
        return [baseline.changed(values) for values in (lowest, highest, self._numbered_values(0))]

    def is_in_place(self, copy: int) -> bool:
        """Whether the values of a copy's present episode were written in place, without building it anew."""
        return not self._order or self._parameters.has_changes(copy)

    def current(self, copy: int) -> Parameters:
        """The values of a copy's present episode, by their paths."""
        return self._current[copy]()

    def start(self, copies: Indices, generators: Sequence[np.random.Generator]) -> None:
        """Start episodes in some copies, each with values and a seed from its own generator."""
        drawn: Any = None
        current: list[Any]  # for each copy, a function that gives its values
        variants = [self._middle] * len(copies)
        if self._draws is not None and self._order:
            sets = [self._numbered(int(random.integers(self._draws))) for random in generators]
            variants, current = [variant for variant, _ in sets], [partial(plain, own) for _, own in sets]
        elif self._functions or not self._order:
            drawn = [self._values(random) for random in generators] if self._order else None
            current = [partial(plain, own) for own in drawn] if drawn else [dict] * len(copies)
        else:
            drawn = self._ranges.at(np.array([random.random(self._ranges.count) for random in generators]))
            current = [partial(drawn.of, column) for column in range(len(copies))]
        self._parameters.start(
            copies, variants, [int(random.integers(2**63)) for random in generators], drawn
        )
        for copy, own in zip(copies.tolist(), current, strict=True):
            self._current[copy] = own

    def _values(self, random: np.random.Generator) -> Parameters:
        values = self._ranges.at(random.random((1, self._ranges.count))).of(0)
        values |= {path: draw(random) for path, draw in self._functions.items()}
        paths = (own for path in self._order for own in self._ranges.expansions.get(path, [path]))
        return parameters_for([{path: values[path] for path in paths}], 1)[0]

    def _numbered_values(self, number: int) -> Parameters:
        return self._values(np.random.default_rng([self._seed, number]))

    def _numbered(self, number: int) -> tuple[Variant, Parameters]:
        if number not in self._variants:
            values = self._numbered_values(number)
            self._variants[number] = self._parameters.variant(values), values
        return self._variants[number]
