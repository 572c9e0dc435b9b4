"""A scan: the unit normals of a surface, and how they are cropped and levelled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tarsus.errors import TarsusError

MIN_SIDE = 16  # pixels
LEAST_Z = 0.05  # of a normal: that of a wall would have no slope

Crop = float | tuple[int, int, int, int]  # the central share of each side, or left, top, width and height
Pixels = NDArray[Any]  # rows first, from the top

_PIXELS_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Scan:
    normals: NDArray[np.float32]  # (rows, columns, 3)
    green: str | None = None  # "up" or "down": how its normal map was read, if there was one
    synthetic: bool = False
    blank: float = 0.0  # the share of its pixels that held no normal

    def tiles(self, count: int) -> Iterator["Scan"]:
        """The scan cut into count × count parts."""
        for band in np.array_split(self.normals, count):
            yield from map(Scan, np.array_split(band, count, axis=1))


def slopes(normals: Pixels) -> Pixels:
    """∂z/∂x and ∂z/∂y."""
    return -normals[..., :2] / np.maximum(normals[..., 2:], LEAST_Z)


def bands(pixels: Pixels) -> Iterator[slice]:
    """A few rows at a time, so that work on a large map needs little memory."""
    step = max(1, _PIXELS_AT_ONCE // pixels.shape[1])
    return (slice(top, top + step) for top in range(0, len(pixels), step))


def level(normals: NDArray[np.float32], grain: float = 0.0) -> None:
    """Turn normals in place, until the mean plane is horizontal and the direction `grain` [rad] is x."""
    total = sum(slopes(normals[rows]).sum(axis=0).sum(axis=0, dtype=float) for rows in bands(normals))
    up = np.append(-np.asarray(total) / normals[..., 0].size, 1.0)
    up /= np.linalg.norm(up)
    along = np.array([math.cos(grain), math.sin(grain), 0.0])
    along[2] = -(along @ up) / up[2]
    along /= np.linalg.norm(along)
    scanner_from_surface = np.column_stack([along, np.cross(up, along), up]).astype(np.float32)
    for rows in bands(normals):
        normals[rows] = normals[rows] @ scanner_from_surface


def cropped(pixels: Pixels, crop: Crop) -> Pixels:
    rows, columns = pixels.shape[:2]
    left, top, width, height = _box(crop, rows, columns)
    if min(left, top) < 0 or left + width > columns or top + height > rows:
        raise TarsusError(f"The crop reaches outside the map's {columns} × {rows} pixels. Move or shrink it.")
    if min(width, height) < MIN_SIDE:
        raise TarsusError(
            f"Only {width} × {height} of {columns} × {rows} pixels are left after cropping. "
            f"Give at least {MIN_SIDE} each way."
        )
    return pixels[top : top + height, left : left + width]


def _box(crop: Crop, rows: int, columns: int) -> tuple[int, ...]:
    if isinstance(crop, int | float) and 0 < crop <= 1:
        width, height = round(crop * columns), round(crop * rows)
        return (columns - width) // 2, (rows - height) // 2, width, height
    if isinstance(crop, tuple | list) and len(crop) == 4 and all(isinstance(part, int) for part in crop):
        return tuple(crop)
    raise TarsusError(
        f"{crop} is no crop. Give the share of each side to keep, such as 0.8, "
        "or left, top, width and height in pixels."
    )
