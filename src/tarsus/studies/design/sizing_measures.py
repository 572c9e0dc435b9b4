"""Measures that are metrics of `tarsus size`: costs of transport, and the used fraction of a rating.

A study file selects one with the key `figure`, and names its robot or joints with `of`.
"""

from tarsus.errors import TarsusError, suggest
from tarsus.model.base.section import matching
from tarsus.model.resolve.drives import resolve_drives
from tarsus.model.resolve.placing import real_robots
from tarsus.model.studies.study import Measure
from tarsus.recording.part import time_at
from tarsus.recording.recording import Recording
from tarsus.studies.hardware.energy import MIN_DISTANCE
from tarsus.studies.hardware.sizing import study_sizes

_ENERGIES = {
    "cost_of_transport": "net",
    "cost_of_transport_without_regeneration": "without_regeneration",
    "mechanical_cost_of_transport": "positive_joint_work",
}
_PARTS = {"motor_usage": "motor", "gear_usage": "gear"}


def metric_channels(measure: Measure) -> tuple[str, ...]:
    """Return globs of the channels that the metric needs."""
    robot, joints = _robot_and_joints(measure)
    whole = (f"{robot}/energy/*", f"{robot}/center_of_mass") if measure.figure in _ENERGIES else ()
    return f"{robot}/joints/{joints}/*", *whole


def metric_fault(measure: Measure, sample: Recording) -> str:
    """Return why the metric cannot be computed in this scene, or "" if it can."""
    (robot, joints), robots = _robot_and_joints(measure), real_robots(sample.scene)
    if robot not in robots:
        fault = f'There is no robot "{robot}".' if measure.of else 'Add "of", with the name of a robot.'
        return f"{fault} {suggest(robot, robots)}"
    if measure.figure in _ENERGIES and measure.of != robot:
        return f'A cost of transport is of a whole robot. Give "{robot}".'
    if measure.figure in _ENERGIES and not robots[robot].floats:
        return f'"{robot}" has a fixed base, so it has no cost of transport.'
    if not matching(joints, driven := resolve_drives(sample.scene, robot)):
        return f'"{measure.of}" selects no joint with a drive. {suggest(joints, driven)}'
    return ""


def read_metric(measure: Measure, recording: Recording) -> float:
    """Compute the metric. For usage, it is the largest over all selected joints and their limits."""
    robot, joints = _robot_and_joints(measure)
    # Size past any fall. Otherwise a design that falls early would seem to be easy on its drives.
    sized = study_sizes(recording, end=time_at(recording, -1)).result["robots"][robot]
    if measure.figure in _ENERGIES:
        if (costs := sized["energy"]["cost_of_transport"]) is None:
            raise TarsusError(f"The robot went less than {MIN_DISTANCE:g} m, so it has no cost of transport.")
        return float(costs[_ENERGIES[measure.figure]])
    part = _PARTS.get(measure.figure or "")
    usages = [
        margin["usage"]
        for joint in matching(joints, sized["drives"])
        for margin in sized["drives"][joint]["margins"]
        if part in (None, _part_of(margin["name"]))
    ]
    if not usages:
        raise TarsusError(f"No {part or 'drive'} of {measure.of} has a rating at this fidelity.")
    return float(max(usages))


def _robot_and_joints(measure: Measure) -> tuple[str, str]:
    """Split the key `of` into the robot's name and a glob of its joints."""
    robot, _, joints = (measure.of or "").partition("/joints/")
    return robot, joints or "*"


def _part_of(limit: str) -> str:
    """Return "gear", "joint" or "motor", from the name that `drive_margins` gives a limit."""
    first = limit.split()[0]
    return first if first in ("gear", "joint") else "motor"
