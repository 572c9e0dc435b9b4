"""The quantities that judge a run, in SI units. Each is None or empty if its channels were not recorded."""

from collections.abc import Sequence

import numpy as np

from tarsus.model import Array, Imu
from tarsus.simulation.recording import Recording
from tarsus.view.digest import Block, Signal
from tarsus.view.subject import Subject, rotate

STORED = ("kinetic", "potential", "elastic", "magnetic")
SUPPLIED = ("electrical_input", "drive_work", "push_work")
LOST = ("copper_loss", "gear_loss", "joint_loss", "slip_loss", "contact_loss")
OF_HARDWARE = ("magnetic", "electrical_input", "copper_loss", "gear_loss")  # zero with ideal drives
PEAK_FORCE = "peak_contact_force"


def plain(recording: Recording, channels: dict[str, str]) -> Signal:
    """Those of some channels, given by label, that the recording has."""
    found = {label: name for label, name in channels.items() if name in recording}
    return Signal(
        [*found], [*found.values()], lambda block: np.column_stack([block[n] for n in found.values()])
    )


def solver_health(recording: Recording) -> Signal:
    return plain(recording, {key: f"solver/{key}" for key in ("sweeps", "residual", "unconverged")})


def joint_quantity(subject: Subject, quantity: str) -> Signal:
    """A quantity of each joint that has a drive."""
    return plain(subject.recording, {j: subject.joint(j, quantity) for j in subject.setup.joint_drives()})


def joint_positions(subject: Subject) -> Signal:
    """A ball joint's is the angle by which it is turned."""
    balls = [joint for joint in subject.model.joints if joint.type == "ball"]
    names = (joint.name for joint in (*subject.model.drivable_joints, *balls))
    found = plain(subject.recording, {name: subject.joint(name, "position") for name in names})

    def compute(block: Block) -> Array:
        columns = (block[channel] for channel in found.channels)
        return np.column_stack(
            [q if q.ndim == 1 else 2 * np.arccos(np.minimum(abs(q[:, 0]), 1)) for q in columns]
        )

    return Signal(found.labels, found.channels, compute)


def tracking_error(subject: Subject) -> Signal:
    """Target less position, for each joint that has a target."""
    pairs = {
        joint.name: (subject.joint(joint.name, "target"), subject.joint(joint.name, "position"))
        for joint in subject.model.drivable_joints
    }
    pairs = {joint: pair for joint, pair in pairs.items() if subject.has(*pair)}

    def compute(block: Block) -> Array:
        return np.column_stack([block[target] - block[position] for target, position in pairs.values()])

    return Signal([*pairs], [name for pair in pairs.values() for name in pair], compute)


def force_channels(subject: Subject, links: Sequence[str]) -> list[str]:
    return [name for link in links if subject.has(name := subject.link(link, "contact_force"))]


def total_contact_force(subject: Subject) -> Signal | None:
    """The magnitude of the sum over all links."""
    channels = force_channels(subject, [*subject.model.link])

    def compute(block: Block) -> Array:
        return np.linalg.norm(np.sum([block[name] for name in channels], axis=0), axis=1, keepdims=True)

    return Signal(["total"], channels, compute) if channels else None


def body_contact_forces(subject: Subject) -> Signal:
    """For each rigid body, the magnitude of its contact force, or a link's peak since the row before."""
    forces = {
        body: found for body, links in subject.bodies.items() if (found := force_channels(subject, links))
    }
    peaks = {
        body: [name for link in subject.bodies[body] if subject.has(name := subject.link(link, PEAK_FORCE))]
        for body in forces
    }

    def largest(block: Block, body: str) -> Array:
        in_row = np.linalg.norm(np.sum([block[name] for name in forces[body]], axis=0), axis=1)
        return np.asarray(np.max([in_row, *(block[name] for name in peaks[body])], axis=0))

    channels = [name for body in forces for name in (*forces[body], *peaks[body])]
    return Signal([*forces], channels, lambda block: np.column_stack([largest(block, b) for b in forces]))


def upper_body(subject: Subject) -> str | None:
    """The link of the first IMU, or else the root. None for a fixed base, or without its orientation."""
    links = [sensor.link for sensor in subject.setup.sensors.values() if isinstance(sensor, Imu)]
    recorded = (
        link for link in (*links, subject.model.root.name) if subject.has(subject.link(link, "orientation"))
    )
    return next(recorded, None) if subject.setup.floats else None


def inclination(subject: Subject) -> Signal | None:
    """The upper body's angle from the z axis, and its roll and pitch, which do not depend on its heading.

    Its axes are those of the root link with the joints at zero, however its own link's frame is turned.
    """
    link = upper_body(subject)
    if link is None:
        return None
    channel = subject.link(link, "orientation")
    axes_in_link = np.array(subject.root_from_link[link].rotation)

    def compute(block: Block) -> Array:
        forward, left, up = (rotate(block[channel], axis)[:, 2] for axis in axes_in_link)
        tilt = np.arctan2(np.hypot(forward, left), up)
        return np.column_stack([tilt, np.arctan2(left, up), np.arctan2(-forward, np.hypot(left, up))])

    return Signal(["inclination", "roll", "pitch"], [channel], compute)


def energy_balance(subject: Subject) -> Signal | None:
    """Each term's change since the first row, and the residual: stored − supplied + lost."""
    has_hardware = any(drive.has_hardware for drive in subject.setup.joint_drives().values())
    terms = [term for term in (*STORED, *SUPPLIED, *LOST) if has_hardware or term not in OF_HARDWARE]
    if subject.recording.scene.water or subject.recording.scene.air:
        terms.append("fluid_loss")
    channels = [f"{subject.name}/energy/{term}" for term in terms]
    if not subject.has(*channels):
        return None
    signs = np.array([-1.0 if term in SUPPLIED else 1.0 for term in terms])
    start = np.array([subject.first(name) for name in channels])

    def compute(block: Block) -> Array:
        changes = np.column_stack([block[name] for name in channels]) - start
        return np.column_stack([changes, changes @ signs])

    return Signal([*terms, "residual"], channels, compute)


def distance(subject: Subject) -> float | None:
    """From start to end, in a straight line over the ground."""
    channel = subject.center_channel()
    if channel is None:
        return None
    return float(np.hypot(*(subject.last(channel) - subject.first(channel))[:2]))


def rise(subject: Subject) -> Signal | None:
    """The height of the centre of mass above its start, or zero where it is lower.

    Climbing is no jump: on terrain it counts only while nothing is touched.
    """
    channel = subject.center_channel()
    if channel is None:
        return None
    start = subject.first(channel)[2]
    forces = force_channels(subject, [*subject.model.link]) if subject.recording.scene.terrain else []

    def compute(block: Block) -> Array:
        touches = np.any([block[name].any(axis=1, keepdims=True) for name in forces], axis=0)
        return np.where(touches, 0.0, np.maximum(block[channel][:, 2:] - start, 0.0))

    return Signal(["rise"], [channel, *forces], compute)
