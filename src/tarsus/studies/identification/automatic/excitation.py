"""Designs a motion to record for identification: a multisine for each joint of a robot in the air.

Each joint gets its own frequencies and phases, so the joints' motions are uncorrelated. The slow sines show
friction and gravity, and the fast ones inertia and delay. The joints' ranges are narrowed until the simulated
robot stays within its limits and no links touch, also when the motion is a little larger.
"""

import glob
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from tarsus.model.base.geometry import Array, Pose
from tarsus.model.resolve.checks import materials_of
from tarsus.model.resolve.linkage_geometry import transmissions
from tarsus.model.scene import Record, RobotSetup, Scene
from tarsus.model.world.friction import FrictionPair
from tarsus.simulation.replay import Replayer
from tarsus.studies.robustness.tested_robot import joint_torque_limit

RATE = 200.0  # Hz, of the rows
RAMP = 2.0  # s, over which the motion grows from the start pose, and returns to it
MOST_USAGE = 0.7  # of a joint's limits of torque and speed

_FREQUENCIES = np.geomspace(0.12, 3.0, 6)  # Hz
_SLOPES = np.linspace(1, 0, 21)  # a sine's amplitude is 1 / frequency to one of these powers
_AMPLITUDE = {False: 0.6, True: 0.1}  # rad, or m for a joint that slides
_SLIDING_SPEED = 0.1  # m/s of a sliding joint, for each rad/s
_MARGIN = 0.1  # the share of its range that the motion keeps clear of each limit
_ENLARGED = 1.15  # the motion must be safe at this size too
_SHRINK = 0.7  # of a joint's range, in one round
_ROUNDS, _CHOOSY_ROUNDS = (
    20,
    8,
)  # after the first few rounds, a contact shrinks every joint that could cause it
_TO_BLAME = 0.5  # a joint causes a contact if it has closed the gap by this share of what any joint has


@dataclass(frozen=True)
class Excitation:
    """Arrays have a row for each of `time`, and a column for each of `joints`."""

    joints: list[str]
    time: Array
    targets: Array
    positions: Array  # as simulated
    torques: Array  # likewise
    torque_limits: dict[str, float]  # which may be infinite
    limited_by: dict[str, str]  # why a joint's motion was shrunk


@dataclass(frozen=True)
class _Swing:
    """One joint's motion relative to its start: a wave from −1 to 1, stretched between two ends."""

    wave: Array
    envelope: Array
    fastest: float
    low: float
    high: float

    def motion(self) -> Array:
        motion = self.envelope * (self.low + self.high + (self.high - self.low) * self.wave) / 2
        return np.asarray(motion * min(1.0, self.fastest / max(RATE * abs(np.diff(motion)).max(), 1e-12)))

    def shrunk(self, side: int) -> "_Swing":
        """Move the upper (1) or the lower (−1) end towards the other, or both (0) towards the start."""
        cut = (1 - _SHRINK) * (self.high - self.low)
        if side > 0 > self.low:
            return replace(self, high=self.high - cut)
        if side < 0 < self.high:
            return replace(self, low=self.low + cut)
        return replace(self, low=_SHRINK * self.low, high=_SHRINK * self.high)


class _Fault(NamedTuple):
    reason: str
    side: int = 0  # the end of the joint's range that is at fault, as for `_Swing.shrunk`


def design_excitation(scene: Scene, robot: str, duration: float, speed: float, seed: int) -> Excitation:
    """Design the motion of all joints with a position servo.

    Args:
        scene: A complete scene, in which the robot has a fixed base.
        robot: Its name.
        duration: The length of the motion [s].
        speed: The highest speed of a target [rad/s].
        seed: The seed of the frequencies and phases.

    Raises:
        TarsusError: If even a tiny motion is not safe.
    """
    # Without friction, a contact's force shows the direction in which the links part.
    pairs = combinations_with_replacement(sorted(materials_of(scene)[1]), 2)
    scene = scene.replace(
        robots=scene.robots | {robot: _with_self_collision(scene.robots[robot])},
        friction=tuple(FrictionPair(between=pair, mu=0.0) for pair in pairs),
    )
    setup, time = scene.robots[robot], np.arange(round(duration * RATE) + 1) / RATE
    joints = [name for name, drive in setup.joint_drives().items() if drive.commanded_in == "position"]
    random, start = np.random.default_rng(seed), np.array([setup.start_positions()[name] for name in joints])
    swings = {name: _multisine(setup, name, time, speed, random) for name in joints}
    limits, limited_by = _torque_limits(scene, robot, joints), dict[str, str]()
    ramp = round(RAMP / (scene.step or 1.0))
    for round_ in range(_ROUNDS):
        motion = np.column_stack([swing.motion() for swing in swings.values()])
        for size in (_ENLARGED, 1.0):
            channels = _simulated(scene, robot, joints, start + size * motion)
            faults = dict(_contacts(setup, joints, channels, round_ < _CHOOSY_ROUNDS))
            if faults := faults | dict(_beyond_limits(setup, limits, channels, ramp)):
                break
        else:
            rows = np.round(
                np.linspace(0, len(channels[f"joints/{joints[0]}/torque"]) - 1, len(time))
            ).astype(int)
            positions, torques = (
                np.hstack([channels[f"joints/{name}/{quantity}"][rows] for name in joints])
                for quantity in ("position", "torque")
            )
            return Excitation(joints, time, start + motion, positions, torques, limits, limited_by)
        limited_by |= {name: fault.reason for name, fault in faults.items()}
        swings |= {name: swings[name].shrunk(fault.side) for name, fault in faults.items()}
    name, fault = next(iter(faults.items()))
    message = f'Even a tiny motion of "{name}" is limited by {fault.reason}.'
    raise scene.source.error(("robots", robot, "joints"), f"{message} Start from a pose with room to move.")


def _with_self_collision(setup: RobotSetup) -> RobotSetup:
    """Let the links collide, except across one joint. Shapes often overlap there, and it has limits."""
    model = setup.model
    bodies = {link: model.rigid_root(link) for link in model.link}
    joined = {(bodies[joint.parent], bodies[joint.child]) for joint in model.joints if joint.type != "fixed"}
    pairs = [
        (glob.escape(a), glob.escape(b)) for a in bodies for b in bodies if (bodies[a], bodies[b]) in joined
    ]
    return setup.replace(self_collision=True, no_collision=(*setup.no_collision, *pairs))


def _torque_limits(scene: Scene, robot: str, joints: list[str]) -> dict[str, float]:
    """Return the lower of each drive's own limit and the effort limit in the robot's file."""
    setup, linked = scene.robots[robot], transmissions(scene, robot)
    return {
        name: min(
            joint_torque_limit(setup, name, linked[name].scale if name in linked else 1.0),
            setup.model.joint[name].max_torque,
        )
        for name in joints
    }


def _multisine(
    setup: RobotSetup, name: str, time: Array, speed: float, random: np.random.Generator
) -> _Swing:
    """Return a joint's largest motion, whose fast sines are as large as its speed allows.

    Its middle moves away from a limit that is too near.
    """
    joint, start = setup.model.joint[name], setup.start_positions()[name]
    slides, span = joint.type == "prismatic", joint.upper - joint.lower
    frequencies = _FREQUENCIES * random.uniform(0.85, 1.15, len(_FREQUENCIES))
    phases = math.tau * (np.outer(time, frequencies) + random.uniform(size=len(frequencies)))
    amplitude = min(_AMPLITUDE[slides], (0.5 - _MARGIN) * span / _ENLARGED)
    room = _ENLARGED * amplitude + (_MARGIN * span if math.isfinite(span) else 0.0)
    middle = min(max(start, joint.lower + room), joint.upper - room) - start
    envelope = np.sin(math.pi / 2 * (np.minimum(time, time[-1] - time) / RAMP).clip(0, 1)) ** 2
    fastest = min(speed * (_SLIDING_SPEED if slides else 1.0), MOST_USAGE * joint.max_velocity)
    waves = np.sin(phases) @ frequencies[:, None] ** -_SLOPES
    waves /= abs(waves).max(axis=0)
    speeds = RATE * abs(np.diff(envelope[:, None] * (middle + amplitude * waves), axis=0)).max(axis=0)
    wave = waves[:, max(np.flatnonzero(speeds <= fastest), default=0)]
    return _Swing(wave, envelope, fastest, middle - amplitude, middle + amplitude)


def _simulated(scene: Scene, robot: str, joints: list[str], targets: Array) -> dict[str, Array]:
    """Simulate rows of targets. Return the robot's channels, without its name, with a row for each step."""
    assert scene.step is not None
    steps = math.ceil((len(targets) - 1) / RATE / scene.step)
    rows = np.minimum((np.arange(steps + 1) * scene.step * RATE).astype(int), len(targets) - 1)
    script = {(name, "position"): targets[rows, at] for at, name in enumerate(joints)}
    wanted = ("links/*/contact_force", "joints/*/position", "joints/*/torque")
    scene = scene.replace(record=Record(channels=tuple(f"{glob.escape(robot)}/{end}" for end in wanted)))
    channels = Replayer(steps).run(scene, {robot: script}, steps)[0]
    return {name.removeprefix(f"{robot}/"): values for name, values in channels.items()}


def _beyond_limits(
    setup: RobotSetup, torque_limits: Mapping[str, float], channels: Mapping[str, Array], ramp: int
) -> Iterator[tuple[str, _Fault]]:
    """Yield the joints that come too near a limit. `ramp` is the number of steps in each ramp."""
    for name, limit in torque_limits.items():
        joint, own = setup.model.joint[name], channels[f"joints/{name}/position"][:, 0]
        clear = 0.25 * _MARGIN * np.nan_to_num(joint.upper - joint.lower, posinf=0.0)
        settled = own[ramp:-ramp]  # the start may be at a limit
        if settled.min() < min(joint.lower + clear, own[0]) or settled.max() > max(
            joint.upper - clear, own[0]
        ):
            yield name, _Fault("its position limits")
        if abs(channels[f"joints/{name}/torque"]).max() > MOST_USAGE * limit:
            yield name, _Fault("its torque limit")


def _contacts(
    setup: RobotSetup, joints: list[str], channels: Mapping[str, Array], is_choosy: bool
) -> Iterator[tuple[str, _Fault]]:
    """Yield the joints that have brought links into contact, judged at each link's largest force."""
    model = setup.model
    forces = {
        link: channels[name] for link in model.link if (name := f"links/{link}/contact_force") in channels
    }
    for link in (link for link, force in forces.items() if force.any()):
        row = int(np.linalg.norm(forces[link], axis=1).argmax())
        above = [joint.name for joint in model.joints_to(link) if joint.name in joints]
        # A joint that carries both of the touching links cannot part them. The forces beyond it cancel.
        beyond = {name: forces.keys() & model.links_beyond(model.joint[name].child) for name in above}
        net = {name: np.linalg.norm(sum(forces[own][row] for own in beyond[name])) for name in above}
        between = [name for name in above if net[name] > 1e-3 * np.linalg.norm(forces[link][row])]
        pose = {name: float(channels[f"joints/{name}/position"][row, 0]) for name in joints}
        closed = {name: _approach(setup, name, link, pose, forces[link][row]) for name in between}
        reason, most = f'a contact of "{link}"', max(closed.values(), default=0.0)
        for name in between:
            if not (is_choosy and most > 0):
                yield name, _Fault(reason)
            elif closed[name] >= _TO_BLAME * most:
                yield name, _Fault(reason, int(np.sign(pose[name] - setup.start_positions()[name])))


def _approach(setup: RobotSetup, joint: str, link: str, pose: dict[str, float], force: Array) -> float:
    """Return how far a joint's motion from its start has moved a link's centre against a force [m N]."""
    world_from_root, center = Pose.from_rpy(rpy=setup.rpy), setup.model.link[link].inertia.center
    now, without = (
        np.array((world_from_root @ setup.model.link_poses(own)[link]).apply(center))
        for own in (pose, pose | {joint: setup.start_positions()[joint]})
    )
    return float((without - now) @ force)
