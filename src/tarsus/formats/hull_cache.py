"""Keeps the hulls of collision meshes on disk, so that a mesh is read once."""

import hashlib
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from tarsus.caches import cache_folder
from tarsus.errors import TarsusError
from tarsus.formats.files import atomic_path
from tarsus.formats.meshes import read_triangles
from tarsus.model import Array, Mesh

_VERSION = 1  # raise it whenever the same mesh would get other corners


def cached_hull(mesh: Mesh) -> Array:
    """The scaled corners (n, 3) of a mesh's hull. Mirror images share an entry, so they match exactly."""
    path, stretch = Path(mesh.path), np.abs(mesh.scale)
    entry = _entry(path, stretch)
    corners = _read(entry)
    if corners is None:
        from tarsus.formats.hulls import hull_corners

        corners = hull_corners(read_triangles(path).reshape(-1, 3) * stretch)
        _write(entry, corners)
    hull: Array = corners * np.sign(mesh.scale)
    hull.flags.writeable = False
    return hull


def _entry(path: Path, stretch: Array) -> Path:
    status = path.stat()
    key = ascii((_VERSION, str(path.absolute()), status.st_size, status.st_mtime_ns, stretch.tolist()))
    return cache_folder("hulls") / hashlib.sha256(key.encode()).hexdigest()[:32]


def _read(entry: Path) -> Array | None:
    """An entry is a checksum and then the coordinates; a damaged one counts as none."""
    with suppress(OSError, ValueError):
        data = entry.read_bytes()
        if len(data) > 4 and data[:4] == _checksum(data[4:]):
            return np.frombuffer(data[4:], "<f8").reshape(-1, 3)
    return None


def _write(entry: Path, corners: Array) -> None:
    data = corners.astype("<f8").tobytes()
    with suppress(TarsusError, OSError), atomic_path(entry) as temporary:
        temporary.write_bytes(_checksum(data) + data)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")
