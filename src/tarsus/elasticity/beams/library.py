"""Fits that are ready: those of the uniform beam ship with the package, and others are kept on disk."""

import hashlib
import json
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tarsus.caches import cache_folder, read_entry, write_entry
from tarsus.elasticity.beams.accuracy import MODES, errors_of, reference
from tarsus.elasticity.beams.chain import Chain
from tarsus.elasticity.beams.fitting import OBJECTIVES, fitted_chain
from tarsus.elasticity.beams.unit_beam import UnitBeam
from tarsus.errors import TarsusError, suggest

MAX_JOINTS = 32
SHIPPED_JOINTS = range(1, 13)
SHIPPED_PATH = Path(__file__).with_name("fits.json")

_VERSION = 2  # raise it whenever the same beam would get another chain
_FINEST = 5e-4  # the reference itself is within about 1e-4
_FIELDS = ("lengths", "stiffnesses", "masses", "rest_angles")


def chain_for(
    joints: int,
    objective: str = "joint",
    *,
    taper: tuple[float, float] = (1.0, 1.0),
    curvature: float = 0.0,
    tip_mass: float = 0.0,
) -> Chain:
    """The fitted chain of a cantilever.

    `taper` is tip over root of (width, thickness), `curvature` the angle [rad] of the unloaded arc, and
    `tip_mass` a point mass over the beam's.
    """
    beam = UnitBeam((float(taper[0]), float(taper[1])), float(curvature), float(tip_mass))
    return chain_of(beam, joints, objective)


@lru_cache(maxsize=256)
def chain_of(beam: UnitBeam, joints: int, objective: str) -> Chain:
    if objective not in OBJECTIVES:
        raise TarsusError(f'There is no objective "{objective}". {suggest(objective, OBJECTIVES)}')
    if joints not in range(1, MAX_JOINTS + 1):
        raise TarsusError(f"A chain cannot have {joints} joints. Give a whole number from 1 to {MAX_JOINTS}.")
    if beam == UnitBeam() and joints in SHIPPED_JOINTS:
        fit = _shipped()[objective, joints]
        return Chain.along(beam, fit["lengths"], fit["stiffnesses"], [1.0] * int(joints))
    entry = _entry(beam, joints, objective)
    if stored := read_entry(entry):
        fields = json.loads(stored)
        return Chain(**fields | {name: tuple(fields[name]) for name in _FIELDS})
    chain = fitted_chain(beam, int(joints), objective)
    write_entry(entry, json.dumps(vars(chain)).encode())
    return chain


def fewest_joints(beam: UnitBeam, objective: str, accuracy: float) -> int:
    """The fewest whose errors on the fitted poses are within the accuracy, as far as the objective goes."""
    if not _FINEST <= accuracy < 1:
        raise TarsusError(f'Give a share from {_FINEST:g} to below 1, such as 0.01 or "1%".', "accuracy")
    for joints in range(1 if objective == "static" else MODES, MAX_JOINTS + 1):
        errors = errors_of(chain_of(beam, joints, objective), reference(beam, True))
        worst = max(errors.tip * (objective != "dynamic"), max(errors.modes) * (objective != "static"))
        if worst <= accuracy:
            return joints
    raise TarsusError(f"Even {MAX_JOINTS} joints are {worst:.3%} off. Ask for less.", "accuracy")


def shipped_text() -> str:
    """The content of the shipped file, fitted afresh."""
    return f'{{"version": {_VERSION}, "fits": [\n' + ",\n".join(map(json.dumps, _fresh_fits())) + "\n]}\n"


def _fresh_fits() -> Iterator[dict[str, Any]]:
    for objective in OBJECTIVES:
        for joints in SHIPPED_JOINTS:
            chain = fitted_chain(UnitBeam(), joints, objective)
            numbers = {name: [round(value, 6) for value in getattr(chain, name)] for name in _FIELDS[:2]}
            yield {"objective": objective, "joints": joints, **numbers}


@cache
def _shipped() -> dict[tuple[str, int], dict[str, Any]]:
    return {(fit["objective"], fit["joints"]): fit for fit in json.loads(SHIPPED_PATH.read_bytes())["fits"]}


def _entry(beam: UnitBeam, joints: int, objective: str) -> Path:
    key = ascii((_VERSION, beam, int(joints), objective))
    return cache_folder("beams") / hashlib.sha256(key.encode()).hexdigest()[:32]
