"""Packs a robot that stands, squats or jumps into tables, and chooses its gains."""

import math
from typing import Any

import numpy as np

from tarsus.control.balancing.completion import Plan, plan_of
from tarsus.control.balancing.motions import strongest
from tarsus.control.balancing.postures import Postures
from tarsus.control.balancing.tables import LEADERS, Balancer, Body, Entry, Knot, Point, Posture, Tables
from tarsus.control.legs import Standing
from tarsus.control.legs.mechanism import Placed
from tarsus.control.legs.statics import contacts_of, support_center
from tarsus.control.requirements import nearest_imu
from tarsus.control.signals import SignalMap
from tarsus.jit.rows import table, table_of
from tarsus.model.base.geometry import Array, Pose
from tarsus.model.parts.controllers import Jump, Stand
from tarsus.model.parts.sensors import DEFAULT_RATE, Imu
from tarsus.model.resolve.placing import terrain_lift
from tarsus.model.robot.kinematics import z_along
from tarsus.model.scene import RobotSetup, Scene

Fields = dict[str, Any]

# Natural frequencies and the rates of filters are in ω = √(g / height).
_SERVO_FREQUENCY = 4.5  # of the body on its legs' servos, and at least of each limb on its own
_LEAST_STIFFNESS = 0.5  # of a leg's servo, in units of the leg's load times the height
_FREQUENCIES = ((1.7, 1.7, 4.5), (3.5, 3.5, 2.5))  # of the centre of mass, and of the trunk's rotation
_DAMPING_RATIOS = ((1.1, 1.1, 0.8), (0.8, 0.8, 0.8))
_SERVO_DAMPING_RATIO = 0.8
_FILTER_RATES = (10.0, 25.0, 25.0)  # see `Balancer.rates`
_RANK = 0.01  # motions that are this much harder than the easiest count as impossible
_SOLE = 0.85  # the share of a sole's length and width within which the centre of pressure stays
_GRIP = 0.8  # the share of the ground's friction that the feet use
_DROP_LANDING, _DROP_BRAKING = 1.0, 2.0  # `Balancer.landing` and `braking` if no jump is planned, in g


def build_balancing(scene: Scene, name: str, signals: SignalMap, tick: float) -> Tables:
    """The tables of one robot's balancing controller. `tick` is the time between two ticks [s]."""
    setup, plan = scene.robots[name], plan_of(scene, name)
    postures = plan.postures
    mechanism = postures.standing.placed.mechanism
    frames = np.array([np.eye(3), *(z_along(joint.axis).rotation for joint in mechanism.joints)])
    in_legs = sorted({index for leg in postures.standing.legs for index in leg.moving})
    gains = _servo_gains(setup, postures)
    couplings = np.abs([placed.coupling for placed in postures.placed]).max(axis=0)
    leaders = {index: np.argsort(-couplings[index], kind="stable")[:LEADERS] for index in in_legs}
    bodies = _bodies(setup, postures, frames, signals)
    for place, index in enumerate(in_legs):
        bodies[index + 1] |= {"entry": place, "leaders": _padded(leaders[index] + 1)}
    for index, (kp, kd), drive in zip(postures.driven, gains, postures.strengths, strict=False):
        bodies[index + 1] |= {"kp": kp, "kd": kd, "damping": drive.damping}
        bodies[index + 1] |= {"friction": drive.friction, "load_friction": drive.load}
    stances = [_stance(postures, placed) for placed in postures.placed]
    entries = [
        entry
        for row, (motions, _) in enumerate(stances)
        for entry in _entries(postures, row, motions, gains[:, 0], leaders)
    ]
    knots = table(Knot, len(plan.motion.knots))
    knots.time, knots.reference = plan.motion.knots[:, 0], plan.motion.knots[:, 1:]
    balancer = _balancer(plan) | _imu(setup, postures, frames, signals)
    balancer |= {
        "tick": tick,
        "delay": _delay(scene, setup, tick),
        "friction": _friction(scene, setup, postures),
    }
    points = _points(postures, frames)
    balancer |= {"reach": max(np.linalg.norm(point["home"][:2]) for point in points)}
    balancer |= {"offsets_servos": _can_offset(setup, postures)}
    return Tables(
        table_of(Balancer, [balancer]),
        table_of(Body, bodies),
        table_of(Point, points),
        table_of(Posture, _postures(postures, [inertia for _, inertia in stances])),
        table_of(Entry, entries),
        knots,
    )


def _balancer(plan: Plan) -> Fields:
    postures, motion, controller = plan
    gravity, omega, height = postures.gravity, postures.frequency, postures.standing.center_height
    frequencies = omega * np.array(_FREQUENCIES)
    if postures.compliance:  # feedback across a spring would excite it, so the servos alone hold the height
        frequencies[0, 2] = 0.0
    jumps = isinstance(controller, Jump)
    return {
        "mass": postures.mass,
        "gravity": gravity,
        "frequency": omega,
        "standing_height": height,
        "stiffness": frequencies**2,
        "damping": 2 * frequencies * _DAMPING_RATIOS,
        "rates": omega * np.array(_FILTER_RATES),
        "forward": postures.standing.placed.rotations[0, 0],
        "start": math.inf if isinstance(controller, Stand) else controller.start,
        "flight_time": math.sqrt(8 * motion.reach / gravity) if jumps else 0.0,
        "braking": motion.braking or _DROP_BRAKING * gravity,
        "landing": motion.landing or _DROP_LANDING * gravity,
        "support": 1.0,
        "reference": (height, 0.0, 0.0),
    }


def _imu(setup: RobotSetup, postures: Postures, frames: Array, signals: SignalMap) -> Fields:
    name = nearest_imu(setup) or ""
    imu = setup.sensors[name]
    assert isinstance(imu, Imu)
    body, body_from_link = postures.standing.placed.mechanism.mounts[imu.link]
    pose = body_from_link @ imu.link_from_part
    return {
        "imu_body": body,
        "imu_in_body": np.array(pose.position) @ frames[body],
        "body_from_imu": frames[body].T @ pose.rotation,
        "imu_columns": (*signals.imu(name), signals.readings[f"sensors/{name}/acceleration"]),
    }


def _delay(scene: Scene, setup: RobotSetup, tick: float) -> float:
    """The mean time [s] from a command until the encoders show it. A held sample is half a period old."""
    assert scene.step is not None
    periods, delay = [tick], scene.step
    if setup.bus:
        periods, delay = [*periods, 1 / setup.bus.rate], delay + setup.bus.latency + 0.5 * setup.bus.jitter
    if encoder := max(setup.encoders.values(), key=lambda each: each.delay, default=None):
        periods, delay = [*periods, 1 / (encoder.rate or DEFAULT_RATE)], delay + encoder.delay
    return delay + 0.5 * sum(max(period - scene.step, 0.0) for period in periods)


def _friction(scene: Scene, setup: RobotSetup, postures: Postures) -> float:
    """The friction that the feet may use: a share of the least between a foot and what lies below."""
    materials = setup.link_materials()
    links = {link for leg in postures.standing.legs for link in setup.model.links_beyond(leg.foot.link)}
    own = {materials[link] for link in links} | {pad.material for pad in setup.pads.values() if pad.material}
    own |= {shape.material for link in links for shape in setup.model.link[link].collisions if shape.material}
    below = _materials_below(scene, setup, postures.standing) or scene.fixed_materials
    pairs = (scene.friction_between(foot, ground) for foot in own for ground in below)
    return _GRIP * min(1.0, *(pair.span(sliding=True)[0] for pair in pairs))


def _materials_below(scene: Scene, setup: RobotSetup, standing: Standing) -> list[str]:
    """The materials of the ground, and of the parts of the terrain over which the feet start."""
    x, y, *_ = setup.position or (0.0, 0.0)
    in_root = (contacts_of(standing.legs, standing.placed)[1] - standing.placed.positions[0]) @ (
        standing.placed.rotations[0]
    )
    feet = Pose.from_rpy((x, y, 0.0), setup.rpy).apply(in_root)
    return ([scene.ground.material] if scene.ground else []) + [
        part.material
        for name, part in scene.terrain.items()
        if math.isfinite(terrain_lift(scene.replace(terrain={name: part}), feet[:, None]))
    ]


def _can_offset(setup: RobotSetup, postures: Postures) -> bool:
    """Whether the servos' wrench may be taken off the feed-forward torques, as `tick` describes.

    Series springs need all of the servos' damping, and integral action in a drive would undo the offset.
    """
    drives = setup.joint_drives()
    loops = (drives[name].loops for name in postures.names[: len(postures.driven)])
    return not postures.compliance and not any(each and each.velocity.integral_time for each in loops)


def _servo_gains(setup: RobotSetup, postures: Postures) -> Array:
    """kp and kd (drives, 2) of the legs' servos. They never exceed the scene's."""
    standing, frequency = postures.standing, _SERVO_FREQUENCY * postures.frequency
    placed, height = standing.placed, standing.center_height
    count = len(postures.driven)
    units = np.where(placed.mechanism.tree.slides[postures.driven], height, 1.0)
    slopes = postures.at(postures.slopes, np.array([height]))[0, :count] / units
    shared = max(
        postures.mass * frequency**2 / np.sum(slopes**2),
        _LEAST_STIFFNESS * postures.mass * postures.gravity * height / len(standing.legs),
    )
    moves = placed.coupling[:, postures.driven]
    inertias = np.sum(
        (placed.body_jacobians[..., 6:] @ moves) * (placed.body_momenta[..., 6:] @ moves), axis=(0, 1)
    )
    kp = np.maximum(
        shared / units**2, (inertias + [drive.inertia for drive in postures.strengths[:count]]) * frequency**2
    )
    drives = setup.joint_drives()
    given = [(servo.kp, servo.kd) for name in postures.names[:count] if (servo := drives[name].servo)]
    return np.asarray(
        np.fmin(np.outer(kp, (1.0, 2 * _SERVO_DAMPING_RATIO / frequency)), np.array(given, dtype=float))
    )


def _bodies(setup: RobotSetup, postures: Postures, frames: Array, signals: SignalMap) -> list[Fields]:
    mechanism = postures.standing.placed.mechanism
    tree = mechanism.tree
    takes_torque = {joint for joint, drive in setup.joint_drives().items() if drive.commanded_in != "voltage"}
    bodies: list[Fields] = [
        {"mass": mass, "center_in_body": center @ frame, "entry": -1, "command": -1}
        for mass, center, frame in zip(mechanism.masses, mechanism.centers, frames, strict=True)
    ]
    for index, (joint, parent) in enumerate(zip(mechanism.joints, tree.parents, strict=True)):
        bodies[index + 1] |= {
            "parent": parent,
            "offset": tree.offsets[index] @ frames[parent],
            "parent_from_joint": frames[parent].T @ tree.rotations[index] @ frames[index + 1],
            "slides": tree.slides[index],
            "columns": signals.encoder(joint.name),
            "q": mechanism.start[index],
            "command": signals.joints[joint.name] if joint.name in takes_torque else -1,
        }
    return bodies


def _points(postures: Postures, frames: Array) -> list[Fields]:
    standing = postures.standing
    middle, points = support_center(standing.legs, standing.placed), []
    for leg in standing.legs:
        mean = leg.foot.points.mean(axis=0)
        for point in mean + _SOLE * (leg.foot.points - mean):
            points.append(
                {"body": leg.body, "in_body": point @ frames[leg.body], "radius": standing.radius(leg)}
                | {"share": 1 / (len(standing.legs) * len(leg.foot.points))}
                | {"home": standing.placed.points(leg.body, point) - middle}
            )
    return points


def _feet_jacobian(postures: Postures, placed: Placed) -> Array:
    """The Jacobian (3 k, 6 + n) of the contact points relative to the centre of mass."""
    bodies, points = contacts_of(postures.standing.legs, placed)
    return np.asarray(placed.linear(bodies, points) - placed.momentum[:3] / postures.mass).reshape(
        3 * len(points), -1
    )


def _stance(postures: Postures, placed: Placed) -> tuple[Array, Array]:
    """The drives' velocities (drives, 6) and the angular momentum (3, 6) for each velocity of the trunk.

    The feet stay where they are, as nearly as the legs' joints allow.
    """
    feet, moves = _feet_jacobian(postures, placed), placed.coupling[:, postures.driven]
    by_trunk = np.hstack([np.tile(np.eye(3), (len(feet) // 3, 1)), feet[:, 3:6]])
    motions = -np.linalg.pinv(feet[:, 6:] @ moves, _RANK) @ by_trunk
    return motions, placed.momentum[3:, 6:] @ moves @ motions + np.pad(
        placed.momentum[3:, 3:6], ((0, 0), (3, 0))
    )


def _postures(postures: Postures, inertias: list[Array]) -> list[Fields]:
    momenta = np.array(
        [
            each.momentum[3:] @ tangent
            for each, tangent in zip(postures.placed, postures.tangents, strict=True)
        ]
    )
    columns = {
        "height": postures.heights,
        "center": [each.center - support_center(postures.standing.legs, each) for each in postures.placed],
        "rotation": [each.rotations[0] for each in postures.placed],
        "turn_slope": postures.tangents[:, 3:6],
        "momentum": momenta,
        "momentum_slope": np.gradient(momenta, postures.heights, axis=0),
        "inertia": [(inertia[:, :3], inertia[:, 3:]) for inertia in inertias],
        "strongest": strongest(postures),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _entries(
    postures: Postures, row: int, motions: Array, kp: Array, leaders: dict[int, Any]
) -> list[Fields]:
    """The entries of one posture, for each joint in `leaders`.

    With N = `motions` and K = diag(kp), servo torques τ exert the wrench Nᵀ τ on the trunk. The part of τ
    that a displacement of the trunk explains is K N (Nᵀ K N)⁺ times that wrench.
    """
    placed, root = postures.placed[row], np.sqrt(kp)[:, None]
    units = np.repeat([postures.standing.center_height, 1.0], 3)
    shares = root * np.linalg.pinv(root * motions * units, _RANK).T * units
    feet = _feet_jacobian(postures, placed)[:, 6:]
    sags = (
        -np.linalg.pinv(feet @ placed.coupling[:, postures.driven], _RANK) @ feet @ postures.deflections[row]
    )
    entries: dict[int, Fields] = {
        index: {"ratios": _padded(placed.coupling[index, own])} for index, own in leaders.items()
    }
    for drive, index in enumerate(postures.driven):
        entries[index] = {
            "q": placed.q[index],
            "slope": postures.tangents[row, 6 + index],
            "inertial": postures.inertial[row, drive],
            "centrifugal": postures.centrifugal[row, drive],
            "spring": postures.spring[row, drive],
            "sag": postures.mass * postures.gravity * sags[drive],
            "motion": motions[drive].reshape(2, 3),
            "share": shares[drive].reshape(2, 3),
        }
    return list(entries.values())


def _padded(values: Any) -> Any:
    return np.pad(values, (0, LEADERS - len(values)))
