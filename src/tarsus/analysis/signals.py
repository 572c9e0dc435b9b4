"""The quantities that judge a run, in SI units.

Most functions return a `Signal` for `decimate`. It is None, or has no labels, if its channels were not
recorded.
"""

from collections.abc import Sequence

import numpy as np

from tarsus.analysis.decimation import Block, Signal
from tarsus.analysis.impacts import IMPULSE, Impact, largest_impact
from tarsus.analysis.robot_record import RobotRecord, rotate
from tarsus.model.base.geometry import Array
from tarsus.model.parts.controllers import Jump, Squat
from tarsus.model.parts.sensors import Imu
from tarsus.recording.recording import Recording

STORED = ("kinetic", "potential", "elastic", "magnetic")
SUPPLIED = ("electrical_input", "drive_work", "push_work")
LOST = ("copper_loss", "gear_loss", "joint_loss", "slip_loss", "contact_loss")
# These are zero if all drives are ideal.
HARDWARE_TERMS = ("magnetic", "electrical_input", "copper_loss", "gear_loss")
PEAK_FORCE = "peak_contact_force"


def from_channels(recording: Recording, channels: dict[str, str]) -> Signal:
    """A signal that copies scalar channels, given as {label: channel}. Missing channels are left out."""
    found = {label: name for label, name in channels.items() if name in recording}
    return Signal(
        [*found], [*found.values()], lambda block: np.column_stack([block[n] for n in found.values()])
    )


def solver_health(recording: Recording) -> Signal:
    return from_channels(recording, {key: f"solver/{key}" for key in ("sweeps", "residual", "unconverged")})


def joint_quantity(record: RobotRecord, quantity: str) -> Signal:
    """A quantity of each joint that has a drive."""
    return from_channels(
        record.recording, {j: record.joint(j, quantity) for j in record.setup.joint_drives()}
    )


def joint_positions(record: RobotRecord) -> Signal:
    """Each joint's position. For a ball joint it is the angle of its rotation."""
    balls = [joint for joint in record.model.joints if joint.type == "ball"]
    names = (joint.name for joint in (*record.model.drivable_joints, *balls))
    found = from_channels(record.recording, {name: record.joint(name, "position") for name in names})

    def compute(block: Block) -> Array:
        columns = (block[channel] for channel in found.channels)
        return np.column_stack(
            [q if q.ndim == 1 else 2 * np.arccos(np.minimum(abs(q[:, 0]), 1)) for q in columns]
        )

    return Signal(found.labels, found.channels, compute)


def tracking_error(record: RobotRecord) -> Signal:
    """Target minus position, for each joint that has a target."""
    pairs = {
        joint.name: (record.joint(joint.name, "target"), record.joint(joint.name, "position"))
        for joint in record.model.drivable_joints
    }
    pairs = {joint: pair for joint, pair in pairs.items() if record.has(*pair)}

    def compute(block: Block) -> Array:
        return np.column_stack([block[target] - block[position] for target, position in pairs.values()])

    return Signal([*pairs], [name for pair in pairs.values() for name in pair], compute)


def force_channels(record: RobotRecord, links: Sequence[str]) -> list[str]:
    return [name for link in links if record.has(name := record.link(link, "contact_force"))]


def peak_force(record: RobotRecord, links: Sequence[str]) -> Signal | None:
    """The magnitude of the total contact force on some links [N], including its peaks between the rows.

    It is NaN in a row with a rigid impact. If every step was recorded, the links' peaks are simultaneous and
    are added. If a row spans several steps they may not be, so only the largest peak is used, which gives a
    lower bound.
    """
    recording = record.recording
    if not (forces := force_channels(record, links)):
        return None
    prefixes = [name.removesuffix("contact_force") for name in forces]
    peaks = {
        name: peak for name, at in zip(forces, prefixes, strict=True) if record.has(peak := at + PEAK_FORCE)
    }
    impulses = list(filter(record.has, (at + IMPULSE for at in prefixes)))
    rate, step = recording.scene.record.rate, recording.scene.step
    is_thinned = rate is not None and step is not None and rate * step < 2 / 3

    def compute(block: Block) -> Array:
        total = np.linalg.norm(np.sum([block[name] for name in forces], axis=0), axis=1)
        for force, peak in peaks.items():
            if is_thinned:
                total = np.maximum(total, block[peak])
            else:
                total += np.maximum(block[peak] - np.linalg.norm(block[force], axis=1), 0.0)
        for name in impulses:
            is_struck = block[name] != 0
            total[is_struck] = np.nan
            if not is_thinned:  # an impact spans two steps: one closes the gap, the next stops the body
                total[1:][is_struck[:-1]] = np.nan
        return np.asarray(total[:, None])

    return Signal(["total"], [*forces, *peaks.values(), *impulses], compute)


def total_contact_force(record: RobotRecord) -> Signal | None:
    return peak_force(record, [*record.model.link])


def body_contact_forces(record: RobotRecord) -> Signal:
    """The `peak_force` of each rigid body."""
    found = {body: one for body, links in record.bodies.items() if (one := peak_force(record, links))}
    channels = [name for one in found.values() for name in one.channels]
    return Signal([*found], channels, lambda block: np.hstack([one.compute(block) for one in found.values()]))


def body_impacts(record: RobotRecord) -> dict[str, Impact]:
    """The largest rigid impact on each rigid body that had one, the greatest first."""
    found = {
        body: impact
        for body, links in record.bodies.items()
        if (impact := largest_impact(record.recording, force_channels(record, links)))
    }
    return dict(sorted(found.items(), key=lambda item: -item[1].impulse))


def upper_body(record: RobotRecord) -> str | None:
    """The link that stands for the upper body: that of the first IMU, or else the root.

    None if the base is fixed, or if no such link's orientation was recorded.
    """
    links = [sensor.link for sensor in record.setup.sensors.values() if isinstance(sensor, Imu)]
    recorded = (
        link for link in (*links, record.model.root.name) if record.has(record.link(link, "orientation"))
    )
    return next(recorded, None) if record.setup.floats else None


def inclination(record: RobotRecord) -> Signal | None:
    """The upper body's tilt from the vertical, and its roll and pitch [rad]. None depends on the heading.

    The upper body's axes are taken to be the root link's axes with all joints at zero. The result therefore
    does not depend on how the robot's file orients that link's frame.
    """
    link = upper_body(record)
    if link is None:
        return None
    channel = record.link(link, "orientation")
    axes_in_link = np.array(record.root_from_link[link].rotation)

    def compute(block: Block) -> Array:
        forward, left, up = (rotate(block[channel], axis)[:, 2] for axis in axes_in_link)
        tilt = np.arctan2(np.hypot(forward, left), up)
        return np.column_stack([tilt, np.arctan2(left, up), np.arctan2(-forward, np.hypot(left, up))])

    return Signal(["inclination", "roll", "pitch"], [channel], compute)


def energy_balance(record: RobotRecord) -> Signal | None:
    """Each energy term's change since the first row, and the residual: stored − supplied + lost [J]."""
    has_hardware = any(drive.has_hardware for drive in record.setup.joint_drives().values())
    terms = [term for term in (*STORED, *SUPPLIED, *LOST) if has_hardware or term not in HARDWARE_TERMS]
    if record.recording.scene.water or record.recording.scene.air:
        terms.append("fluid_loss")
    channels = [f"{record.name}/energy/{term}" for term in terms]
    if not record.has(*channels):
        return None
    signs = np.array([-1.0 if term in SUPPLIED else 1.0 for term in terms])
    start = np.array([record.first(name) for name in channels])

    def compute(block: Block) -> Array:
        changes = np.column_stack([block[name] for name in channels]) - start
        return np.column_stack([changes, changes @ signs])

    return Signal([*terms, "residual"], channels, compute)


def distance(record: RobotRecord) -> float | None:
    """The horizontal distance between the first and the last position of the centre of mass [m]."""
    channel = record.center_channel()
    if channel is None:
        return None
    return float(np.hypot(*(record.last(channel) - record.first(channel))[:2]))


def rise(record: RobotRecord) -> Signal | None:
    """The height of the centre of mass above its start [m], or zero where it is lower.

    On terrain it is also zero while the robot has contact, so that climbing does not count as a jump. In a
    planned squat or jump, it is never set to zero.
    """
    channel = record.center_channel()
    if channel is None:
        return None
    start = record.first(channel)[2]
    if isinstance(record.setup.controller, Squat | Jump):
        return Signal(["rise"], [channel], lambda block: block[channel][:, 2:] - start)
    forces = force_channels(record, [*record.model.link]) if record.recording.scene.terrain else []

    def compute(block: Block) -> Array:
        touches = np.any([block[name].any(axis=1, keepdims=True) for name in forces], axis=0)
        return np.where(touches, 0.0, np.maximum(block[channel][:, 2:] - start, 0.0))

    return Signal(["rise"], [channel, *forces], compute)
