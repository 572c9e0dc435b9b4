"""Logs of messages: MCAP files and ROS bags. Each topic is a table with its own clock."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tarsus.errors import TarsusError
from tarsus.formats.logs.containers import Message, Topic
from tarsus.formats.logs.decoders import Decoder, decoder_of
from tarsus.formats.logs.fields import Fields, flattened, stamp_of
from tarsus.formats.logs.source import TIME, Heading, Source, first_clock

RECEIVED = "receive_time"

_SURVEYED = 20  # of a topic's first messages, and as many again of those that differ in length
_FOREIGN_CLOCK = 1.0  # s between stamp and receipt


@dataclass
class _Sheet:
    """Some columns of one topic."""

    columns: dict[str, "array[float] | list[str]"] = field(default_factory=dict)
    stamps: "array[float]" = field(default_factory=lambda: array("d"))
    received: "array[float]" = field(default_factory=lambda: array("d"))

    def append(self, fields: Fields, stamp: float | None, received: int) -> None:
        self.stamps.append(np.nan if stamp is None else stamp)
        self.received.append(received / 10**9)
        for name, column in self.columns.items():
            value = fields.get(name)
            if isinstance(column, list):
                column.append(value if isinstance(value, str) else "")
            else:
                column.append(value if isinstance(value, float) else np.nan)


class BagSource(Source):
    def __init__(
        self,
        path: Path,
        clocks: Sequence[str],
        format: str,
        parts: Sequence[tuple[Path, Callable[[Path], Iterator[Message]]]],
    ) -> None:
        super().__init__(path)
        self.format, self._parts = format, parts
        self._decoders: dict[tuple[str, str, bytes], Decoder | str] = {}
        self._places: dict[str, tuple[str, str]] = {}  # topic and field, by title
        self._cells: dict[str, np.ndarray] = {}
        self._samples = self._survey()
        for topic, sample in self._samples.items():
            if any(isinstance(value, float) for value in sample.values()):
                self._add_headings(topic, sample, clocks)
        if not self.headings:
            reasons = "".join(f"\n  {warning.splitlines()[-1].strip()}" for warning in self.warnings[:5])
            raise TarsusError(f"No message in this log holds numbers. Give another one.{reasons}", str(path))

    def load(self, headings: Sequence[Heading]) -> None:
        sheets: dict[str, _Sheet] = {}
        for topic, name in (self._places[heading.title] for heading in headings):
            sheet, sample = sheets.setdefault(topic, _Sheet()), self._samples[topic]
            if name in sample:
                sheet.columns[name] = [] if isinstance(sample[name], str) else array("d")
        self.refuse_too_many(values=sum(self._counts[self._places[h.title][0]] for h in headings))
        for message in self._messages():
            if (wanted := sheets.get(message.topic.name)) is not None:
                wanted.append(*self._decoded(message, len(wanted.stamps)), message.received)
        for heading in headings:
            topic, name = self._places[heading.title]
            self._cells[heading.title] = self._column(topic, sheets[topic], name)
        self._compare_clocks(sheets)

    def cells(self, heading: Heading) -> np.ndarray:
        return self._cells[heading.title]

    def place(self, heading: Heading, row: int | None) -> str:
        return super().place(heading, row).replace(": row ", ": message ", 1)

    def _messages(self) -> Iterator[Message]:
        for path, messages_in in self._parts:
            try:
                yield from messages_in(path)
            except (ImportError, MemoryError):
                raise
            except Exception as error:  # the unpackers raise many types
                reason = f" ({error})" if type(error) is ValueError else ""
                message = f"This file is cut off or damaged{reason}. The messages before that place are read."
                self.warn(message, str(path))

    def _survey(self) -> dict[str, Fields]:
        """For each topic, the fields that some of its messages have."""
        samples: dict[str, Fields] = {}
        lengths: dict[str, set[int]] = {}
        self._counts: Counter[str] = Counter()
        for message in self._messages():
            topic, length = message.topic.name, len(message.data)
            seen, count = lengths.setdefault(topic, set()), self._counts[topic]
            self._counts[topic] += 1
            if count < _SURVEYED or (length not in seen and len(seen) < 2 * _SURVEYED):
                seen.add(length)
                samples.setdefault(topic, {}).update(self._decoded(message, count)[0])
                self.refuse_too_many(columns=max(len(samples), len(samples[topic])))
        return samples

    def _decoded(self, message: Message, row: int) -> tuple[Fields, float | None]:
        decode = self._decoder(message.topic)
        if isinstance(decode, str):
            return {}, None
        try:
            decoded: Any = decode(message.data)
            return flattened(decoded), stamp_of(decoded)
        except Exception:  # each decoder has its own types
            if not any(f'of "{message.topic.name}" cannot be decoded' in text for text in self.warnings):
                fault = f'Message {row + 1} of "{message.topic.name}" cannot be decoded.'
                self.warn(f"{fault} Such messages are left out.")
            return {}, None

    def _decoder(self, topic: Topic) -> Decoder | str:
        """Or why there is none."""
        key = topic.encoding, topic.type, topic.definition
        if key not in self._decoders:
            try:
                self._decoders[key] = decoder_of(topic)
            except TarsusError:
                raise
            except Exception as error:  # so have the parsers of definitions
                reason = str(error) if type(error) is ValueError else "its definition is not valid"
                self._decoders[key] = reason
        if isinstance(decoder := self._decoders[key], str):
            self.warn(f'The topic "{topic.name}" is left out: {decoder}.')
        return decoder

    def _add_headings(self, topic: str, sample: Fields, clocks: Sequence[str]) -> None:
        """A field takes the place of the stamps if it is called time, or if the user says so."""
        titles = {f"{topic.rstrip('/')}/{name}": name for name in (TIME, RECEIVED, *sample)}
        own, *_ = titles
        chosen = clocks[: clocks.index(TIME)]
        clock = first_clock(titles, chosen) or f"{topic.rstrip('/')}/{first_clock(titles.values(), chosen)}"
        for title, name in titles.items():
            self._places[title] = topic, name
            aliases = [f"{part}/{name}" for part in reversed(topic.split("/")) if part]
            if name.count("/") == 1 + (name[-2:-1] == "/"):  # it starts with a joint's or a frame's name
                aliases += [f"joints/{name}", f"links/{name}"]
            unit = "" if name in sample else "s"
            self.headings.append(Heading(title, title, unit, clock if clock in titles else own, (*aliases,)))
        self.refuse_too_many(columns=len(self.headings) // 20)

    def _column(self, topic: str, sheet: _Sheet, name: str) -> np.ndarray:
        if name in sheet.columns:
            column = sheet.columns[name]
            return np.array(column, dtype=object if isinstance(column, list) else float)
        stamps = np.array(sheet.stamps)
        if name == RECEIVED or np.isnan(stamps).all():
            return np.array(sheet.received)
        if len(rows := np.flatnonzero(np.isnan(stamps))):
            self.warn(f'Message {rows[0] + 1} of "{topic}" has no stamp. {len(rows)} such are left out.')
        return stamps

    def _compare_clocks(self, sheets: dict[str, _Sheet]) -> None:
        """Topics are laid side by side, so their stamps must come from one clock."""
        lags = {}
        for topic, sheet in sheets.items():
            lag = np.array(sheet.received) - self._cells.get(f"{topic}/{TIME}", np.array(sheet.received))
            lags[topic] = float(np.nanmedian(lag)) if np.isfinite(lag).any() else 0.0
        early, late = min(lags, key=lags.__getitem__), max(lags, key=lags.__getitem__)
        if (apart := lags[late] - lags[early]) > _FOREIGN_CLOCK:
            fault = f'The clocks of "{early}" and "{late}" differ by {apart:.6g} s.'
            self.warn(f"{fault} To take the recorder's clock for all, give --map {RECEIVED}=time.")
