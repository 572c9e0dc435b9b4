"""Finds how far one quantity can go towards one side, in few runs.

The search doubles the deviation until a run does not pass, and then bisects with that run. At the last value
that passed, it makes the other runs too. If one of them does not pass, it bisects again below that value. So
the limit is always below the mildest value at which anything went wrong, also if harsher values passed.
"""

from collections.abc import Iterator
from typing import Any

from tarsus.studies.robustness.quantities import Quantity
from tarsus.studies.robustness.runs import Trial
from tarsus.studies.robustness.task import FAILED, Ending

RESOLUTION = 0.04  # of the limit, as a share of its value
_FINEST = 0.05  # no search resolves less than this share of its first deviation
_USUAL_RUNS = 8  # of a search, besides those that confirm its limit


class Search:
    """One search. Call `next_trial` and `add` in turn, until there is no next trial."""

    def __init__(self, name: str, quantity: Quantity, side: str, runs: int) -> None:
        """The default range of `quantity` gives the first value. All `runs` must pass at the limit."""
        self.name, self.side, self._quantity, self._runs = name, side, quantity, runs
        self._first = quantity.deviation(quantity.end(quantity.expected, side), side)
        self._end = quantity.rounded(quantity.end(quantity.bounds, side))
        self._endings: dict[tuple[float, int], Ending] = {}  # by value and run
        self._next = self._choose()

    def next_trial(self) -> Trial | None:
        return None if self._next is None else self.trial(*self._next)

    def add(self, ending: Ending) -> None:
        """Take the ending of the trial that `next_trial` returned."""
        assert self._next is not None
        self._endings[self._next] = ending
        self._next = self._choose()

    def trial(self, value: float, run: int) -> Trial:
        return Trial(run, {self.name: self._quantity.condition(value, self.side, run)})

    @property
    def progress(self) -> float:
        """An estimate of the share that is done."""
        done = len(self._endings)
        return 1.0 if self._next is None else done / max(_USUAL_RUNS + self._runs, done + 2)

    def result(self, quantity: Quantity) -> dict[str, Any]:
        """The search as plain data. `quantity` has the range against which to measure the headroom."""
        limit, failure = self._bracket()
        tried = [
            {"value": value, "run": run, "headroom": quantity.headroom(value, self.side)} | ending._asdict()
            for (value, run), ending in self._endings.items()
        ]
        if self._next is not None:
            unknown = dict.fromkeys(("limit", "headroom", "failure"))
            return {"status": "interrupted", **unknown, "is_monotone": self._is_monotone(), "runs": tried}
        status = "not reached"
        if failure:
            status = "found" if self._endings[failure].status in FAILED else "inconclusive"
        return {
            "status": status,
            "limit": limit,
            "headroom": quantity.headroom(limit, self.side),
            "failure": failure and tried[list(self._endings).index(failure)],
            "is_monotone": self._is_monotone(),
            "runs": tried,
        }

    def _choose(self) -> tuple[float, int] | None:
        """The value and the run to try next, or None if the search has ended."""
        limit, failure = self._bracket()
        if failure is None and limit != self._end:
            rung, value = next(pair for pair in enumerate(self._ladder()) if self._beyond(pair[1], limit))
            return value, rung % self._runs
        if failure is not None and (middle := self._between(limit, failure[0])) is not None:
            return middle, failure[1]
        if limit == self._quantity.nominal:
            return None
        first = failure[1] if failure else 0  # the run that has just failed is the likeliest to fail again
        runs = ((first + offset) % self._runs for offset in range(self._runs))
        return next(((limit, run) for run in runs if (limit, run) not in self._endings), None)

    def _ladder(self) -> Iterator[float]:
        deviation = self._first
        while self._beyond(self._end, value := self._quantity.at(deviation, self.side)):
            yield value
            deviation *= 2
        yield self._end

    def _between(self, passed: float, failed: float) -> float | None:
        """The value that bisects a bracket, or None if the bracket is narrow enough."""
        near, far = self._deviation(passed), self._deviation(failed)
        if abs(failed - passed) <= RESOLUTION * failed or far - near <= _FINEST * self._first:
            return None
        middle = self._quantity.at((near + far) / 2, self.side)
        return middle if near < self._deviation(middle) < far else None

    def _bracket(self) -> tuple[float, tuple[float, int] | None]:
        """The limit so far, and the value and the run that did not pass just beyond it."""
        failures = [key for key, ending in self._endings.items() if ending.status != "passed"]
        failure = min(failures, key=lambda key: self._deviation(key[0]), default=None)
        passed = [value for value, _ in self._endings if not failure or self._beyond(failure[0], value)]
        return max([self._quantity.nominal, *passed], key=self._deviation), failure

    def _is_monotone(self) -> bool:
        """False if some run failed at one value, and passed at a harsher one."""
        return not any(
            run == other and self._beyond(harsher, value) and its.status == "passed"
            for (value, run), ending in self._endings.items()
            if ending.status in FAILED
            for (harsher, other), its in self._endings.items()
        )

    def _deviation(self, value: float) -> float:
        return self._quantity.deviation(value, self.side)

    def _beyond(self, value: float, other: float) -> bool:
        return self._deviation(value) > self._deviation(other)
