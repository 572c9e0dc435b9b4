"""The confidence interval of a fitted value, as a scene carries it."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from tarsus.model.base.section import Section
from tarsus.model.base.units import Number

MOST_LOADINGS = 24

_ROUNDING = 0.02  # by which the squares of rounded loadings may exceed 1


class FittedKey(Section):
    """A key of the scene that a fitted value sets: key = factor × value + offset."""

    path: str
    """Dotted path of the key."""
    factor: Number = 1.0
    """Factor on the fitted value."""
    offset: Number = 0.0
    """Offset, in the key's SI unit."""


def _as_key(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


class Interval(Section):
    """A fitted value with its 95% confidence interval. It applies to the keys that still have this value."""

    value: Number
    """The estimate, in SI units."""
    range: tuple[Number, Number]
    """Lower and upper end of the interval, in SI units."""
    paths: Annotated[
        tuple[Annotated[FittedKey, BeforeValidator(_as_key, json_schema_input_type=str | FittedKey)], ...],
        Field(min_length=1),
    ]
    """The scene's keys that the value sets, each as a dotted path or with a factor and an offset."""
    loadings: Annotated[tuple[Number, ...], Field(max_length=MOST_LOADINGS)] = ()
    """Factor loadings. The correlation of two values of one fit is the dot product of their loadings.
    Default: the value is independent of the others.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.range
        if not (low <= self.value <= high and low < high):
            raise ValueError(f"Give a range whose ends lie below and above the value, {self.value:g}.")
        if sum(loading * loading for loading in self.loadings) > 1 + _ROUNDING:
            raise ValueError(
                'The squares of "loadings" add up to more than 1. Scale them down, or remove them.'
            )
        return self
