"""Reads the true motion of all copies. The rewards and the critic use it; the policy never sees it."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from tarsus.engine.tables.channels import LINK, place_of
from tarsus.learning.training.body import Body
from tarsus.learning.training.mirror import REFLECTION, Mirror
from tarsus.model.base.geometry import Array
from tarsus.simulation.batches.batch import Batch, current_outputs, template_of

TOUCHING = 0.01  # the share of the robot's weight from which a link counts as touching
_FORCE = place_of(LINK, "contact_force")


def channels_of(body: Body) -> list[str]:
    """The channels that `Motion` needs a batch to compute, besides those of the joints."""
    links = dict.fromkeys([body.root, *(foot.link for foot in body.feet), *body.touching_links])
    return [f"{body.name}/links/{link.replace('[', '[[]')}/position" for link in links]


class Motion:
    """The state at the last `read`. The last axis of every array is the copy.

    Vectors are in the heading's axes: forward, to the left, and up. Heights are measured from where the feet
    last stood, so they need no map of the terrain.

    Attributes:
        velocity, spin: Of the root link, shape (3, n) [m/s, rad/s].
        up: The direction in the body that is up while it stands, shape (3, n).
        height: Of the root link [m], shape (n,).
        soles: The soles' positions relative to the root link [m], shape (3, feet, n).
        sole_speed: The square of the soles' horizontal speed [m²/s²], shape (feet, n).
        lift: The soles' heights [m], shape (feet, n).
        load: The feet's contact forces, as shares of the robot's weight, shape (feet, n).
        touches: Which feet are on the ground, shape (feet, n).
        collisions: The number of other links that touch something, shape (n,).
        positions: Of the policy's joints [rad or m], shape (joints, n).
        effort: Their drives' currents [A], or without a motor their torques [N m], shape (joints, n).
        power: What those drives draw [W], shape (joints, n).
    """

    def __init__(self, batch: Batch, body: Body) -> None:
        self._batch, self._body, outputs = batch, body, template_of(batch).outputs
        model = body.setup.model

        def of_link(link: str) -> int:
            return outputs[f"{body.name}/links/{link}/position"].column

        def of_joint(joint: str, quantity: str) -> int:
            return outputs[f"{body.name}/joints/{joint}/{quantity}"].column

        frames = np.array([of_link(link) for link in (body.root, *(foot.link for foot in body.feet))])
        self._frames = frames + np.arange(_FORCE)[:, None]
        self._forces = (
            np.array([of_link(link) for link in body.touching_links]) + _FORCE + np.arange(3)[:, None]
        )
        self._of_foot = np.array(
            [np.isin(body.touching_links, model.links_beyond(foot.link)) for foot in body.feet], dtype=float
        )
        self._positions = [of_joint(joint, "position") for joint in body.joints]
        factors = {True: ("current", "voltage"), False: ("torque", "velocity")}
        self._drives = np.transpose(
            [[of_joint(joint, one) for one in factors[joint in body.motors]] for joint in body.joints]
        )
        self._points = np.array([foot.center for foot in body.feet]).T[..., None]
        self._radii = np.array(body.radii)[:, None]
        self._ground = np.zeros((len(body.feet), len(batch)))
        self.touches = np.zeros(self._ground.shape, dtype=bool)

    def read(self, started: NDArray[np.int64] | None = None) -> None:
        """Read the present state. The copies in `started` have just begun an episode."""
        body, outputs = self._body, current_outputs(self._batch).T
        is_valid = ~self._batch.failed

        def values(columns: object) -> Array:
            return np.where(is_valid, outputs[columns], 0.0)  # type: ignore[call-overload]

        frames = values(self._frames)
        position, orientation, velocity, spin = frames[:3], frames[3:7], frames[7:10], frames[10:]
        forward = _rotated(orientation[:, 0], body.axes[0, :, None])
        heading = np.arctan2(forward[1], forward[0])
        cos, sin = np.cos(heading), np.sin(heading)

        def in_heading(vectors: Array) -> Array:
            x, y, z = vectors
            return np.array([cos * x + sin * y, cos * y - sin * x, z])

        self.velocity, self.spin = in_heading(velocity[:, 0]), in_heading(spin[:, 0])
        self.up = in_heading(_rotated(orientation[:, 0], body.axes[2, :, None]))
        arm = _rotated(orientation[:, 1:], self._points)
        arm[2] -= self._radii
        soles = position[:, 1:] + arm
        self.soles = in_heading(soles - position[:, :1])
        self.sole_speed = np.square((velocity[:, 1:] + _cross(spin[:, 1:], arm))[:2]).sum(axis=0)

        forces = np.sqrt(np.square(values(self._forces)).sum(axis=0)) / body.weight
        self.load = self._of_foot @ forces
        self.collisions = (forces[~self._of_foot.any(axis=0)] > TOUCHING).sum(axis=0)
        touched, self.touches = self.touches, self.load > TOUCHING
        lowest = np.where(touched, np.minimum(self._ground, soles[2]), soles[2])
        self._ground = np.where(self.touches, lowest, self._ground)
        if started is not None:
            self._ground[:, started] = position[2, 0, started] - body.height - body.start_lift
        self.lift, self.height = soles[2] - self._ground, position[2, 0] - self._ground.mean(axis=0)

        self.positions = values(self._positions)
        self.effort, flow = values(self._drives)
        self.power = self.effort * flow

    def for_critic(self) -> Array:
        """What the critic is told besides the policy's observation, shape (n, values)."""
        parts = [self.velocity, self.height[None], self.lift, self.load.clip(max=2.0), *self.soles]
        return np.vstack(parts).T


def critic_mirror(mirror: Mirror) -> Array:
    """The matrix P of the policy's observation followed by `Motion.for_critic`."""
    feet = mirror.feet
    return np.array(block_diag(mirror.observation, REFLECTION, 1.0, feet, feet, np.kron(REFLECTION, feet)))


def _cross(a: Array, b: Array) -> Array:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _rotated(quaternions: Array, vectors: Array) -> Array:
    """Rotate vectors (3, ...) by unit quaternions (4, ...)."""
    twice = 2 * _cross(quaternions[1:], vectors)
    return np.asarray(vectors + quaternions[0] * twice + _cross(quaternions[1:], twice))
