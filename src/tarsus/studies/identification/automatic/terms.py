"""A term is one quantity that could be fitted, such as the knees' dry friction.

At the level "fixed" it keeps the scene's values, and at "shared" one value is fitted for all its joints. At
"kind" each kind of joint among them has a value, and at "each" every joint has its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Literal

from tarsus.studies.identification.automatic.drafting import Keys

Level = Literal["fixed", "shared", "kind", "each"]


@dataclass(frozen=True)
class Slot:
    """One number of a term. It sets scene values, or else it is an entry of `zeros` or `offsets`."""

    name: str  # as it is reported
    value: float  # the latest estimate
    paths: tuple[tuple[str, float], ...] = ()  # each with its factor
    entry: tuple[str, str] | None = None  # the key of `identify`, and the key within it
    kind: str = ""  # the name of its value at the level "kind"


@dataclass(frozen=True)
class Term:
    name: str
    slots: tuple[Slot, ...]
    bounds: tuple[float, float]
    unit: str
    levels: tuple[Level, ...]  # the present one, then those that may replace it
    is_log: bool = False
    is_last_resort: bool = False  # whether it is fitted only if the other terms do much worse
    changes: Keys = field(default_factory=dict)  # to the scene, which the paths need

    def at(self, level: Level) -> "Term":
        return replace(self, levels=self.levels[self.levels.index(level) :])

    @property
    def groups(self) -> dict[str, list[Slot]]:
        """The slots that have one value at the present level, by the name under which it is reported."""
        groups: dict[str, list[Slot]] = {}
        for slot in self.slots if self.levels[0] != "fixed" else ():
            name = {"shared": self.name, "kind": slot.kind, "each": slot.name}[self.levels[0]]
            groups.setdefault(name, []).append(slot)
        return groups

    @property
    def fitted(self) -> list[Slot]:
        """The numbers that are fitted at the present level."""
        return [
            Slot(name, fmean(slot.value for slot in own), sum((slot.paths for slot in own), ()), own[0].entry)
            for name, own in self.groups.items()
        ]

    def with_values(self, values: dict[str, float]) -> "Term":
        """Take the estimates of a fit, by the names that it reports."""
        own = [values.get(self.name, values.get(slot.name, slot.value)) for slot in self.slots]
        return replace(self, slots=tuple(replace(s, value=v) for s, v in zip(self.slots, own, strict=True)))


def with_terms(keys: Keys, terms: Sequence[Term]) -> Keys:
    """Return a study's keys with the parameters, zeros and offsets that the terms fit at their levels."""
    changes, parameters, identify = dict(keys["set"]), Keys(), dict(keys["identify"])
    for term in terms:
        changes |= term.changes if term.fitted else {}
        low, high = (float(f"{bound:.3g}") for bound in term.bounds)
        for slot in term.fitted:
            if slot.entry:
                section, key = slot.entry
                identify[section] = identify.get(section, {}) | {key: _amount(high, term.unit)}
                continue
            paths = [path if factor == 1 else {"path": path, "factor": factor} for path, factor in slot.paths]
            own: Keys = (
                {"path": paths[0]} if len(paths) == 1 and isinstance(paths[0], str) else {"paths": paths}
            )
            values = {"min": low, "max": high, "start": min(max(float(f"{slot.value:.5g}"), low), high)}
            own |= {key: _amount(value, term.unit) for key, value in values.items()}
            parameters[slot.name] = own | ({"scale": "log"} if term.is_log else {})
    return {key: value for key, value in keys.items() if key != "identify"} | {
        "set": changes,
        "parameters": parameters,
        "identify": identify,
    }


def _amount(value: float, unit: str) -> Any:
    return f"{value:g} {unit}" if unit else value
