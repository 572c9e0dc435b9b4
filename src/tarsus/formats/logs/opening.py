"""Tells the format of a log from its first bytes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from tarsus.errors import TarsusError
from tarsus.formats.extras import require_extra
from tarsus.formats.logs import containers
from tarsus.formats.logs.bags import BagSource
from tarsus.formats.logs.hdf5 import Hdf5Source
from tarsus.formats.logs.parquet import ParquetSource
from tarsus.formats.logs.source import CLOCKS, Source
from tarsus.formats.logs.text import TextSource

_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_HDF5_STARTS = (0, 512, 1024, 2048)  # MATLAB puts a header before it
_PARQUET_MAGIC = b"PAR1"
_BAGS = {
    containers.MCAP_MAGIC: ("MCAP", containers.mcap_messages),
    containers.ROS1_MAGIC: ("ROS 1 bag", containers.ros1_messages),
    containers.SQLITE_MAGIC: ("ROS 2 bag", containers.sqlite_messages),
}
_PACKED = {containers.ZSTD_MAGIC: "zstd -d", b"\x1f\x8b": "gunzip"}
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log")


def is_log(path: Path) -> bool:
    """Whether a path is a log rather than a scene or a robot. Text is judged by its suffix."""
    if path.is_dir():
        return bool(_bag_files(path))
    start = _start(path)
    is_text_log = bool(start) and path.suffix.lower() in _TEXT_SUFFIXES
    return is_text_log or _is_hdf5(start) or start.startswith((_PARQUET_MAGIC, *_BAGS))


@contextmanager
def opened(path: Path, clocks: Sequence[str] = ()) -> Iterator[Source]:
    """`clocks` are columns that have the times, ahead of those with the usual names."""
    try:
        with np.errstate(all="ignore"):
            yield _source(path, (*clocks, *CLOCKS))
    except TarsusError:
        raise
    except Exception as error:  # h5py and pyarrow raise many types
        if not _is_hdf5(_start(path)) and not _start(path).startswith(_PARQUET_MAGIC):
            raise
        reason = " ".join(str(error).split())[:200].rstrip(".")
        raise TarsusError(f"This file is cut off or damaged: {reason}. Copy it again.", str(path)) from error


def _source(path: Path, clocks: Sequence[str]) -> Source:
    start = _start(path)
    if _is_hdf5(start):
        return Hdf5Source(path, clocks)
    if start.startswith(_PARQUET_MAGIC):
        return ParquetSource(path, clocks)
    files = _bag_files(path) if path.is_dir() else [path]
    for file in files:
        for magic, command in _PACKED.items():
            if _start(file).startswith(magic):
                raise TarsusError(f"This file is compressed. Unpack it first, with {command}.", str(file))
    bags = [
        (file, *kind) for file in files for magic, kind in _BAGS.items() if _start(file).startswith(magic)
    ]
    if not bags:
        return TextSource(path, clocks)
    for package in ("lz4", "zstandard"):
        require_extra(package, "ros", "Reading MCAP files and bags")
    format = "ROS 2 bag" if path.is_dir() and bags[0][1] == "MCAP" else bags[0][1]
    return BagSource(path, clocks, format, [(file, messages_in) for file, _, messages_in in bags])


def _bag_files(folder: Path) -> list[Path]:
    """The files that a recorder split a bag into, in their order."""
    files: list[Path] = []
    with suppress(OSError):
        files = [
            file for file in folder.iterdir() if _start(file).startswith((*_BAGS, containers.ZSTD_MAGIC))
        ]
    files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def _start(path: Path) -> bytes:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HDF5_STARTS[-1] + len(_HDF5_MAGIC))
    return b""


def _is_hdf5(start: bytes) -> bool:
    return any(start.startswith(_HDF5_MAGIC, place) for place in _HDF5_STARTS)
