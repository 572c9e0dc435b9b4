"""Streams a run to its file, block by block."""

from __future__ import annotations

import errno
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

import numpy as np

from tarsus.errors import TarsusError
from tarsus.model import Array, Scene
from tarsus.simulation.frames import Film
from tarsus.simulation.recording import TIME, Channel

if TYPE_CHECKING:
    from tarsus.simulation.recording_columns import GrowingDataset

_KILLED = "The run was cut off before it could close its file."
_CHUNK_ROWS = (32, 2**17)  # the fewest and the most


class RecordingWriter:
    """A context manager that writes `<path>.<token>.partial`, and renames it to `path` at the end.

    A run that an exception ends keeps its rows, with the reason in `stopped`. After a kill, the partial
    file opens as far as the last whole block.
    """

    def __init__(self, path: str | os.PathLike[str], channels: Sequence[Channel], scene: Scene) -> None:
        self.stopped: str | None = None
        self._where = os.fspath(path)
        self._target = Path(path).expanduser().resolve()
        self._partial = self._target.parent / f"{self._target.name}.{secrets.token_hex(3)}.partial"
        self._channels = channels
        self._scene = scene
        self._columns: list[GrowingDataset] = []  # the time comes last
        self._rows = 0
        self._chunk = 0
        self._broken = False
        self._is_ragged = False  # whether an interrupt came within a block

    def __enter__(self) -> Self:
        from tarsus.simulation.recording_columns import Splitter
        from tarsus.simulation.recording_file import create_file, dataset_paths

        if os.path.exists(self._target) and not self._target.is_file():  # noqa: PTH110 (Path's can raise)
            raise TarsusError("This is not a file. Give a file's name, such as run.h5.", self._where)
        self._splitter = Splitter(self._channels)
        self._paths = dataset_paths(channel.name for channel in self._channels)
        try:
            with self._writing():
                self._target.parent.mkdir(parents=True, exist_ok=True)
                self._file = create_file(self._partial, self._scene, [*self._paths.values()])
                self._file.attrs["stopped"] = _KILLED
        except BaseException:
            with suppress(OSError):
                self._partial.unlink()
            raise
        return self

    def append(self, block: Array) -> None:
        """Write rows (n, columns) of the table, with the time in column 0. They are not kept in memory."""
        if len(block) == 0:
            return
        self._require_room(block)
        with self._writing():
            self._create_columns(len(block))
            self._is_ragged = True
            for column, values in zip(self._columns, self._splitter.split(block), strict=False):
                column.write(values, self._rows)
            self._file.flush()
            # The time says how many rows count, so it grows only once the others are safe.
            self._columns[-1].write(np.array(block[:, 0], dtype="<f8"), self._rows)
            self._file.flush()
        self._rows += len(block)
        self._is_ragged = False

    def append_films(self, films: Mapping[str, Film]) -> None:
        """Write more frames of some sensors."""
        from tarsus.simulation.frames_file import append_film, require_room_for

        for sensor, film in films.items():
            with self._growing():
                require_room_for(film, self._partial)
            with self._writing():
                append_film(self._file, sensor, film)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._broken or (error is not None and self._rows == 0):
            self._discard()
            return
        try:
            with self._writing():
                self._finish(self.stopped or _reason(error))
        except TarsusError:
            self._discard()
            raise
        try:
            self._partial.replace(self._target)
        except OSError as failure:
            message = f"Cannot write this file: {failure.strerror}. The recording is in {self._partial}."
            raise TarsusError(message, self._where) from failure

    def _require_room(self, block: Array) -> None:
        from tarsus.simulation.recording_file import CHANNEL_OVERHEAD, require_room

        rows = len(block) + max(self._chunk or len(block), _CHUNK_ROWS[0])  # the last chunk is stored whole
        with self._growing():
            require_room(self._partial, rows * block[0].nbytes + CHANNEL_OVERHEAD * len(self._channels))

    @contextmanager
    def _growing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cure = "Free some space, or record less with record.rate or record.channels."
            raise TarsusError(f"The recording cannot grow: {error.strerror}. {cure}", self._where) from error

    def _create_columns(self, first_rows: int) -> None:
        """The first block sets the size of a chunk, so that a short run gives a small file."""
        from tarsus.simulation.recording_columns import GrowingDataset

        if not self._columns:
            self._chunk = int(np.clip(first_rows, *_CHUNK_ROWS))
            paths = self._paths | {TIME: TIME}
            channels = (*self._channels, Channel(TIME, "s", 0))
            self._columns = [GrowingDataset(self._file, paths[c.name], c, self._chunk) for c in channels]

    def _finish(self, note: str | None) -> None:
        self._create_columns(0)
        if self._is_ragged:
            for column in self._columns:
                column.resize(self._rows)
        if note is None:
            del self._file.attrs["stopped"]
        else:
            self._file.attrs["stopped"] = note
        self._file.close()

    def _discard(self) -> None:
        with suppress(OSError, RuntimeError):
            self._file.close()
        self._partial.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError) as error:
            self._broken = True
            cause = os.strerror(getattr(error, "errno", None) or errno.EIO)
            message = f"Cannot write the recording: {cause}. Check the disk's space and the folder's rights."
            raise TarsusError(message, self._where) from error


def _reason(error: BaseException | None) -> str | None:
    if error is None:
        return None
    return "The run was interrupted." if isinstance(error, KeyboardInterrupt) else str(error) or repr(error)
