"""Gives copies new parameters, either in their present states or at time 0. See `simulation/parameters`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tarsus.errors import TarsusError
from tarsus.simulation.batches.arguments import PerCopy, parameters_for
from tarsus.simulation.batches.storage import BatchStorage
from tarsus.simulation.batches.variants import Change, Variant, VariantBuilder
from tarsus.simulation.parameters.baseline import Baseline
from tarsus.simulation.parameters.plan import Plan, plan_for
from tarsus.simulation.parameters.values import (
    Indices,
    Parameters,
    Values,
    from_arrays,
    from_mappings,
    merged,
)
from tarsus.simulation.parameters.writes import Write, adapt_state, put
from tarsus.simulation.snapshots import StateTables


class _Update(NamedTuple):
    """What the setters have worked out for some copies of one baseline. Nothing has been written yet."""

    places: Indices  # of these copies, among those of the call
    plan: Plan
    values: Values
    writes: list[Write]


class _Given:
    """The `parameters` of one call, in groups of copies that have the same paths and only numbers."""

    def __init__(self, parameters: PerCopy | Values | None, count: int, baseline: Baseline) -> None:
        self._each: Sequence[Parameters] = ()
        self._values = parameters if isinstance(parameters, Values) else from_arrays(parameters, count)
        self.groups: list[tuple[Indices, Values | None]]
        if self._values is not None and all(path != "seed" for path, _ in self._values.paths):
            self.groups = [(np.arange(count), self._values)]
        elif parameters is None:
            self._each, self.groups = [{}] * count, [(np.arange(count), None)]
        else:
            self._each = parameters_for(parameters, count)  # type: ignore[arg-type]
            unchanged = np.flatnonzero([not own for own in self._each])
            self.groups = [*from_mappings(self._each, baseline.given), (unchanged, None)]
        self._parameters = parameters

    def of(self, place: int) -> Parameters:
        """One copy's values as they were given, in which an integer is still an integer."""
        if isinstance(self._parameters, Values):
            return self._parameters.of(place)
        if not self._each:
            self._each = parameters_for(self._parameters, len(self.groups[0][0]))
        return self._each[place]


class BatchParameters:
    """Every method first works out all copies' new tables. So if it raises an error, no copy has changed."""

    def __init__(self, builder: VariantBuilder, storage: BatchStorage) -> None:
        self._builder, self._storage = builder, storage

    def set(self, copies: Indices, parameters: PerCopy) -> None:
        """Change the parameters of copies, which keep their states."""
        storage, given = self._storage, self._given(parameters, copies)
        seeds = storage.seeds[copies]
        updates = [
            update
            for places, variant, values, is_new in self._accumulated(copies, given)
            if is_new and values
            for update in self._updates(places, variant.baseline, values, seeds)
        ]
        rebuilt = {}
        for place in _others(len(copies), updates):
            if own := given.of(place):
                copy, seed = int(copies[place]), int(seeds[place])
                every, tables = merged(self._changed_so_far(copy), own), storage.tables(copy)[0]
                try:
                    rebuilt[copy] = self._builder.continuing(storage.variants[copy], every, seed, tables)
                except TarsusError as error:
                    raise _in_copy(error, copy) from None
        storage.restart()
        for update in updates:
            self._write(copies, update)
        for copy, variant in rebuilt.items():
            self._move_state(copy, variant)

    def reset(self, copies: Indices, parameters: PerCopy | None, seeds: list[int]) -> None:
        """Put copies at time 0, exactly as a `Simulator` of their scenes with these values would start."""
        builder, storage, given = self._builder, self._storage, self._given(parameters, copies)
        updates, first = [], builder.first.baseline
        for places, variant, values, is_new in self._accumulated(copies, given):
            # A plan costs two builds, so it is made only for the baseline that most copies share.
            may_plan = not is_new or (variant.baseline is first and not first.start_follows_parameters)
            if values and may_plan and variant.is_settled and not variant.seed_needs_build:
                updates += self._updates(places, variant.baseline, values, np.array(seeds), at_start=True)
        others = set(_others(len(copies), updates))

        def variant_for(place: int, copy: int) -> Variant:
            like, seed = storage.variants[copy], seeds[place]
            if place in others and (own := given.of(place)):
                return builder.loaded(
                    merged(merged(like.parameters, self._changed_so_far(copy)), own), seed, like
                )
            if place not in others or storage.changes[copy] is None:
                return builder.reseeded(like, seed)
            return builder.starting(like, self._changed_so_far(copy), seed)

        self._start(copies, variant_for, seeds, updates)

    def load(self, each: Sequence[Parameters], seeds: list[int]) -> None:
        """Start all copies for the first time. Those with the first one's paths may be set in place."""
        first, copies = self._builder.first, np.arange(len(each))
        is_alike = [list(own) == list(first.parameters) for own in each]
        loaded = [first.parameters if alike else own for own, alike in zip(each, is_alike, strict=True)]
        self._start(copies, lambda _, copy: self._builder.loaded(loaded[copy], seeds[copy], first), seeds)
        if differing := [copy for copy, own in enumerate(each) if own != loaded[copy]]:
            self.reset(
                copies[differing], [each[copy] for copy in differing], [seeds[copy] for copy in differing]
            )

    def variant(self, parameters: Parameters) -> Variant:
        """Build a variant for `start`: the first one with other values. What was filled in is kept."""
        like = self._builder.first
        return self._builder.starting(like, parameters, like.scene.seed) if parameters else like

    def start(
        self,
        copies: Indices,
        variants: Sequence[Variant],
        seeds: list[int],
        drawn: PerCopy | Values | None = None,
    ) -> None:
        """Put copies into the initial states of variants, and then set `drawn` parameters.

        With `drawn`, all the variants must be one. Values that the setters do not cover get a variant of
        their own, which is settled anew.
        """
        given, like, updates = self._given(drawn, copies), variants[0], []
        for places, values in () if like.seed_needs_build else given.groups:
            updates += self._updates(places, like.baseline, values, np.array(seeds)) if values else []
        others = set(_others(len(copies), updates))

        def variant_for(place: int, copy: int) -> Variant:
            if place in others and (own := given.of(place)):
                return self._builder.starting(like, own, seeds[place])
            return self._builder.reseeded(variants[place], seeds[place])

        self._start(copies, variant_for, seeds, updates)

    def rewrite(self, copies: Indices, changes: Sequence[Change | None]) -> None:
        """Write changes again, into copies that have just been given their saved states and variants."""
        groups: dict[Plan, list[tuple[int, Change]]] = defaultdict(list)
        for copy, change in zip(copies.tolist(), changes, strict=True):
            self._storage.changes[copy] = change
            if change is not None:
                groups[change.plan].append((copy, change))
        for plan, members in groups.items():
            own = np.array([copy for copy, _ in members])
            values = _gathered([change for _, change in members])
            put(plan.writes(values, self._storage.seeds[own]), self._storage.writable_tables(own), own)

    def has_changes(self, copy: int) -> bool:
        """Whether any values have been written into a copy's tables since they were built."""
        return self._storage.changes[copy] is not None

    def _given(self, parameters: PerCopy | Values | None, copies: Indices) -> _Given:
        return _Given(parameters, len(copies), self._builder.first.baseline)

    def _changed_so_far(self, copy: int) -> Parameters:
        return change.parameters if (change := self._storage.changes[copy]) else {}

    def _accumulated(
        self, copies: Indices, given: _Given
    ) -> Iterator[tuple[Indices, Variant, Values | None, bool]]:
        """Group the copies that have the same baseline, and the same paths so far and now.

        Yields each group's places, one of its variants, all its values since that variant was built, and
        whether any of them are new.
        """
        variants, changes = self._storage.variants, self._storage.changes
        for places, new in given.groups:
            own, groups = copies[places].tolist(), defaultdict(list)
            for column, copy in enumerate(own):
                groups[variants[copy].baseline, (change := changes[copy]) and change.plan].append(column)
            for (_, plan), columns in groups.items():
                values = new if new is None or len(groups) == 1 else new.select(columns)
                if plan is not None and (values is None or values.paths != plan.paths):
                    earlier = _gathered([changes[own[column]] for column in columns])
                    values = earlier if values is None else values.after(earlier)
                yield places[columns], variants[own[columns[0]]], values, new is not None

    def _updates(
        self, places: Indices, baseline: Baseline, values: Values, seeds: Indices, at_start: bool = False
    ) -> list[_Update]:
        plan = plan_for(baseline, values, self._builder.build)
        if plan is None or (at_start and not plan.keeps_start):
            return []
        return [
            _Update(places[columns], plan, own, writes)
            for columns, own, writes in plan.split(values, seeds[places])
        ]

    def _start(
        self,
        copies: Indices,
        variant_for: Callable[[int, int], Variant],
        seeds: list[int],
        updates: Sequence[_Update] = (),
    ) -> None:
        variants: list[Variant] = []
        try:
            for place, copy in enumerate(copies.tolist()):
                variants.append(variant_for(place, copy))
        except TarsusError as error:
            raise _in_copy(error, int(copies[len(variants)])) from None
        storage = self._storage
        before = [change and change.plan for change in map(storage.changes.__getitem__, copies.tolist())]
        storage.install(copies, variants, seeds)
        for update in updates:
            # A plan always writes the same fields, so a copy that had it before needs no fresh tables.
            is_kept = [before[place] is update.plan for place in update.places.tolist()]
            # Of an initial state, only the joints' modes follow from the parameters, by their friction.
            self._write(copies, update, is_kept, any(write.field == "friction" for write in update.writes))

    def _write(
        self, copies: Indices, update: _Update, is_kept: ArrayLike = False, adapts: bool = True
    ) -> None:
        storage, own = self._storage, copies[update.places]
        views = storage.writable_tables(own, is_kept)
        put(update.writes, views, own)
        if adapts:
            adapt_state(update.plan.tables, views, own)
        for copy, numbers in zip(own.tolist(), update.values.numbers.T, strict=True):
            storage.changes[copy] = Change(update.plan, numbers)

    def _move_state(self, copy: int, variant: Variant) -> None:
        """Give a copy another variant, in the state that it has now."""
        storage, only = self._storage, np.array([copy])
        state, pushes = StateTables(storage.mutable_tables(copy)[0]).read(), storage.push_histories[copy]
        storage.install(only, [variant], storage.seeds[only])
        StateTables(storage.mutable_tables(copy)[0]).write(state)
        storage.push_histories[copy] = pushes
        adapt_state(None, storage.writable_tables(only), only)


def _gathered(changes: Sequence[Change | None]) -> Values:
    """The values of changes that have the same plan."""
    own = [change for change in changes if change is not None]
    return Values(own[0].plan.paths, np.array([change.numbers for change in own]).T)


def _others(count: int, updates: Sequence[_Update]) -> list[int]:
    """The places that none of the updates has."""
    is_left = np.ones(count, dtype=bool)
    for update in updates:
        is_left[update.places] = False
    return list(np.flatnonzero(is_left).tolist())


def _in_copy(error: TarsusError, copy: int) -> TarsusError:
    return TarsusError(error.message, f"copy {copy}: {error.where}".removesuffix(": "))
