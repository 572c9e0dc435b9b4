"""From the colours of a normal map to a scan, or to the reason why an image is none."""

import numpy as np

from tarsus.errors import TarsusError
from tarsus.friction.surfaces.scan import MIN_SIDE, Pixels, Scan, bands, level, slopes

GREENS = ("up", "down")  # where green's y points: as in OpenGL, as in DirectX

_SAMPLE_SIDE = 768  # pixels by which an image is judged
_LENGTH_TOLERANCE = 0.1
_LEAST_UNIT_SHARE = 0.8
_LEAST_MEAN_Z = 0.7  # of the mean normal's direction
_MOST_CURL = 0.35  # a surface has 0, and two unrelated images have 0.5
_CLEARLY_LESS = 0.95
_AS_HEIGHTS = "If it is a height map, give its pixel size and height scale."


def scan_of_colours(pixels: Pixels, green: str | None = None, grain: float = 0.0) -> Scan:
    """Without `green`, the convention is that under which the normals belong to a surface."""
    if green not in (None, *GREENS):
        raise TarsusError(f'Green points "up" or "down", not "{green}". Leave it out to have it detected.')
    sample = pixels[:: 1 + len(pixels) // _SAMPLE_SIDE, :: 1 + pixels.shape[1] // _SAMPLE_SIDE]
    _check_colours(sample)
    offset, scale = _range_of(sample)
    _check_vectors(sample[..., :3] * scale + offset)
    green = green or _green_of(slopes(_completed(_centre(pixels)[..., :2] * scale + offset)[0]))
    signs = np.array([1, 1 if green == "up" else -1], np.float32)
    normals, blank = np.empty((*pixels.shape[:2], 3), np.float32), np.empty(pixels.shape[:2], bool)
    for rows in bands(normals):
        normals[rows], blank[rows] = _completed((pixels[rows, :, :2] * scale + offset) * signs)
    _fill(normals, blank)
    level(normals, grain)
    return Scan(normals, green, blank=float(blank.mean()))


def colours_of(scan: Scan, bits: int = 16, green: str = "up") -> Pixels:
    signs = np.array([1, 1 if green == "up" else -1, 1], np.float32)
    return np.rint((scan.normals * signs + 1) * ((2**bits - 1) / 2)).astype(f"uint{bits}")


def _centre(pixels: Pixels) -> Pixels:
    top, left = (max(0, side - _SAMPLE_SIDE) // 2 for side in pixels.shape[:2])
    return pixels[top : top + _SAMPLE_SIDE, left : left + _SAMPLE_SIDE]


def _range_of(sample: Pixels) -> tuple[np.float32, np.float32]:
    """What black stands for, and one count. Real numbers may run from 0 or from −1."""
    if sample.dtype.kind == "u":
        return np.float32(-1), np.float32(2 / np.iinfo(sample.dtype).max)
    full = np.iinfo(sample.dtype).max if sample.dtype.kind == "i" else 1
    offset, scale = (0, 1) if sample[..., :2].min() < 0 else (-1, 2)
    return np.float32(offset), np.float32(scale / full)


def _completed(tilts: Pixels) -> tuple[Pixels, Pixels]:
    """Unit normals from their x and y, and where there is none, as in black or white.

    Programs differ in how they store z, so it is not used.
    """
    squares = tilts[..., 0] ** 2 + tilts[..., 1] ** 2
    blank = squares > 1 + _LENGTH_TOLERANCE
    shrink = ~blank / np.sqrt(np.maximum(squares, 1))
    z = np.sqrt(np.maximum(1 - squares * shrink**2, 0))
    return np.stack([tilts[..., 0] * shrink, tilts[..., 1] * shrink, z], axis=-1), blank


def _fill(normals: Pixels, blank: Pixels) -> None:
    """With normals from all over the rest, which leaves the histogram as it is."""
    if blank.any():
        seen = np.flatnonzero(~blank)
        normals[blank] = normals.reshape(-1, 3)[np.random.default_rng(0).choice(seen, blank.sum())]


def _check_colours(sample: Pixels) -> None:
    if (sample == sample[0, 0]).all():
        raise TarsusError(
            "This image has one colour all over, so it shows no texture. Export the scan again."
        )
    if sample.ndim == 2 or sample.shape[2] < 3 or (sample[..., :3] == sample[..., :1]).all():
        raise TarsusError(f"This image is grey, and a normal map has three colours. {_AS_HEIGHTS}")


def _check_vectors(vectors: Pixels) -> None:
    x, y, z = np.moveaxis(vectors, -1, 0)
    unit = max(
        (np.abs(np.sqrt(x * x + y * y + blue * blue) - 1) < _LENGTH_TOLERANCE).mean()
        for blue in (z, (z + 1) / 2)
    )
    if unit < _LEAST_UNIT_SHARE:
        raise TarsusError(
            f"This is no normal map: only {unit:.0%} of its colours are unit vectors. It may be a photo, "
            "a coloured plot of heights, or have a wide border. Export the scan as a normal map, or crop it."
        )
    mean = vectors.mean(axis=(0, 1), dtype=float)
    facing = mean / max(float(np.linalg.norm(mean)), 1e-9)
    if facing[0] > _LEAST_MEAN_Z:
        raise TarsusError("This normal map is red, not blue: its colours run BGR. Save it as RGB.")
    if facing[2] < _LEAST_MEAN_Z:
        raise TarsusError(
            "These normals do not face the viewer: a normal map is mostly light blue. "
            "Export it in tangent space, with z in blue and pointing out of the surface."
        )


def _green_of(gradients: Pixels) -> str:
    """A scanner's noise hides the answer between single pixels, so wider squares are asked as well."""
    sides = [side for side in (1, 4, 16) if min(gradients.shape[:2]) >= side * MIN_SIDE]
    up, down = min((_curl_shares(_binned(gradients, side)) for side in sides), key=min)
    if min(up, down) > _MOST_CURL:
        raise TarsusError(
            "This image has a normal map's colours, but they are not the slopes of any surface. It may be a "
            'photograph or noise. If it is a scan, say whether its green points "up" or "down".'
        )
    return "down" if down < _CLEARLY_LESS * up else "up"


def _binned(gradients: Pixels, side: int) -> Pixels:
    rows, columns = (length // side for length in gradients.shape[:2])
    return gradients[: rows * side, : columns * side].reshape(rows, side, columns, side, 2).mean(axis=(1, 3))


def _curl_shares(gradients: Pixels) -> tuple[float, float]:
    """On a surface, ∂p/∂y = ∂q/∂x. How much of the slopes' change breaks this, with green up and down."""
    by_x = np.diff(gradients[1:] + gradients[:-1], axis=1)
    by_y = -np.diff(gradients[:, 1:] + gradients[:, :-1], axis=0)
    total = float(np.square(by_x).sum() + np.square(by_y).sum()) or 1.0
    up, down = (float(np.square(by_y[..., 0] - sign * by_x[..., 1]).sum()) / total for sign in (1, -1))
    return up, down
