"""One experiment, from its takes to its table of onsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tarsus.friction.onsets import Onsets
from tarsus.friction.pushes.breakaway import NEVER_SLIPS, Breakaway
from tarsus.friction.pushes.checks import MAX_LEAD, MU_RANGE, check_breakaways, check_logs
from tarsus.friction.pushes.logs import Take
from tarsus.friction.pushes.setup import Setup
from tarsus.friction.pushes.slips import RADIUS
from tarsus.friction.pushes.takes import Reading, read_take
from tarsus.friction.pushes.turning import estimate_radius, straightened, turning_share

MOSTLY_TURNS = "The push mostly turns the object"
_NOTED_CORRECTION = 1.02


@dataclass(frozen=True, eq=False)
class Experiment:
    name: str
    setup: Setup
    readings: list[Reading]
    onsets: Onsets  # a row for each breakaway of each reading
    radius: float
    radius_basis: str  # given, estimated or assumed
    notes: list[str]


def extract(name: str, takes: Sequence[Take], setup: Setup) -> Experiment:
    for take in takes:
        check_logs(take, setup)
    readings = [read_take(take, setup) for take in takes]
    found = [one for reading in readings for one in reading.breakaways]
    notes = check_breakaways(found, takes[0], setup)
    estimate = None if setup.radius else estimate_radius(found)
    radius = setup.radius or estimate or RADIUS
    basis = "given" if setup.radius else "estimated" if estimate else "assumed"
    onsets = _table(name, setup, readings, radius)
    corrections = [straightened(1, one.move, radius) for one in found if not one.fault]
    if basis == "assumed" and corrections and np.mean(corrections) > _NOTED_CORRECTION:
        notes.append("The pushes turn the object, and μ is corrected as for a 3-inch square. Give --radius.")
    return Experiment(
        name, setup, readings, onsets, radius, basis, notes + _notes(readings) + _blind_spots(takes[0])
    )


def _table(name: str, setup: Setup, readings: list[Reading], radius: float) -> Onsets:
    found = [one for reading in readings for one in reading.breakaways]
    grain = np.array([one.yaw for one in found]) + setup.grain
    is_measured = np.array([one.fault != NEVER_SLIPS for one in found])
    mu = np.array([straightened(one.force, one.early_move, radius) for one in found])
    reasons = [_reason(one, value, radius, setup) for one, value in zip(found, mu, strict=True)]
    return Onsets(
        experiment=np.array(name),
        push=np.array(_push_numbers(readings)),
        first=np.array(setup.first),
        second=np.array(setup.second),
        time=np.array([one.time for one in found]),
        direction=_wrapped(np.array([one.angle for one in found]) - grain),
        orientation=_wrapped(grain),
        load=np.array([one.load for one in found]),
        mu=np.where(is_measured, mu, np.nan),
        sliding_mu=np.where(is_measured, [_sliding_mu(one, radius, setup) for one in found], np.nan),
        set_aside=np.array(reasons),
        synthetic=setup.synthetic,
    )


def _push_numbers(readings: list[Reading]) -> list[int]:
    """The files' own; or else the contacts, counted from 1."""
    numbers: list[int] = []
    for reading in readings:
        starts = [one.contact.start for one in reading.breakaways]
        counted = np.unique(starts, return_inverse=True)[1] + 1
        numbers += counted.tolist() if reading.number is None else [reading.number] * len(starts)
    return numbers


def _sliding_mu(one: Breakaway, radius: float, setup: Setup) -> float:
    mu = straightened(one.sliding_force, one.move, radius)
    return mu if turning_share(one.move, radius) <= setup.max_turning and 0 < mu <= MU_RANGE[1] else np.nan


def _reason(one: Breakaway, mu: float, radius: float, setup: Setup) -> str:
    if one.fault:
        return one.fault
    if (share := turning_share(one.early_move, radius)) > setup.max_turning:
        return f"{MOSTLY_TURNS}: {share:.0%} of its work."
    if abs(one.lead) > MAX_LEAD:
        return "The object does not go the way that it is pushed."
    return "" if MU_RANGE[0] <= mu <= MU_RANGE[1] else "Its μ is beyond belief."


def _notes(readings: list[Reading]) -> list[str]:
    notes = []
    if any(reading.is_reversed for reading in readings):
        notes.append(
            "The force opposed the object's motion, so its sign was changed. Set force_on to say so."
        )
    if rivals := [reading.known.clock.rival for reading in readings if reading.known.clock.rival is not None]:
        notes.append(
            f"A clock offset of {rivals[0]:+.3f} s lines up as many pushes. If so, give --clock-offset."
        )
    if silent := [str(reading.number) for reading in readings if not reading.breakaways]:
        notes.append(f"The probe never touches the object in push {', '.join(silent[:20])}.")
    return notes


def _blind_spots(take: Take) -> list[str]:
    unturned = "so it is taken to keep its grain's angle and not to turn"
    if take.object is not None:
        is_point = take.object.orientation is None
        return [f"The object has no column of yaw or quaternion, {unturned}."] * is_point
    is_fixed = take.probe is None or take.probe.orientation is None
    fixed = ["The probe's orientation is not tracked, so the sensor is taken not to turn."] * is_fixed
    return [f"The object is not tracked, {unturned}.", *fixed]


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi
