"""`--scan`, which names a material, its file and how to read it."""

import re
from pathlib import Path
from typing import Any

from tarsus.errors import TarsusError

ABOUT_SCAN = (
    "A material's scan, or a folder of scans named after their materials; repeatable. Options may follow the "
    'file, as in "oak=oak.png,grain=90 deg": green, crop, grain, pixel_size, height_scale.'
)


def parse_scans(texts: list[str]) -> dict[str, dict[str, Any]]:
    from tarsus.studies.friction_scans import scans_in

    scans: dict[str, dict[str, Any]] = {}
    for text in texts:
        source, *settings = re.split(r",\s*(?=[\w-]+=[^/\\]*$)", text)
        chosen = {key.replace("-", "_"): value for key, value in (each.split("=", 1) for each in settings)}
        name, _, file = source.partition("=")
        if Path(source).is_dir():
            files = scans_in(source)
        else:
            files = {name.strip(): Path(file)} if file and name.strip() else {Path(source).stem: Path(source)}
        scans |= {material: _with_crop(chosen) | {"file": path} for material, path in files.items()}
    return scans


def _with_crop(chosen: dict[str, str]) -> dict[str, Any]:
    if "crop" not in chosen:
        return dict(chosen)
    try:
        numbers = chosen["crop"].replace(",", " ").split()
        return {**chosen, "crop": tuple(map(int, numbers)) if len(numbers) == 4 else float(chosen["crop"])}
    except ValueError:
        cure = "Give a share of each side, such as 0.8, or left, top, width and height in pixels."
        raise TarsusError(f'"{chosen["crop"]}" is no crop. {cure}', "--scan") from None
