"""The file of a surface encoder: NumPy's .npz, with nothing but arrays of numbers."""

import io
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tarsus.errors import TarsusError
from tarsus.formats.files import MEGABYTE, atomic_path, read_bytes
from tarsus.formats.matrices import read_npy
from tarsus.friction.surfaces import Encoder

VERSION = 1

_MAX_SIZE = 20 * MEGABYTE
_VERSION_KEY = "encoder_version"


def write_encoder(encoder: Encoder, path: str | PathLike[str]) -> None:
    arrays: dict[str, Any] = {_VERSION_KEY: VERSION, **encoder.arrays()}
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)


def read_encoder(path: str | PathLike[str]) -> Encoder:
    data = read_bytes(Path(path), _MAX_SIZE)
    try:
        arrays = _arrays(data)
        version = int(arrays[_VERSION_KEY])
    except Exception as error:  # NumPy and zipfile raise many types
        message = "This is no encoder, or it is damaged. Make one with `tarsus friction encoder`."
        raise TarsusError(message, str(path)) from error
    if version > VERSION:
        raise TarsusError(f"This encoder has version {version}, from a later Tarsus. Upgrade it.", str(path))
    try:
        return Encoder.from_arrays(arrays)
    except TarsusError as error:
        raise TarsusError(error.message, str(path)) from None


def _arrays(data: bytes) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_SIZE:
            raise ValueError("too large")
        return {name.removesuffix(".npy"): read_npy(archive.read(name)) for name in archive.namelist()}
