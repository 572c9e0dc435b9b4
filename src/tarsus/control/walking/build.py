"""Packs the walking robots of a completed scene into tables."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tarsus.control.walking.anatomy import Humanoid, humanoid_in
from tarsus.control.walking.arms import arm_swing
from tarsus.control.walking.equipment import force_sensor_of, imu_of
from tarsus.control.walking.figure import Figure, build_figure
from tarsus.control.walking.footsteps import SETTLE_TIME, first_side, plan_footsteps
from tarsus.control.walking.gains import stabilizer_gains
from tarsus.control.walking.posture import Posture, standing_pose
from tarsus.control.walking.tables import (
    HORIZON,
    RING,
    SAMPLES_PER_TIME_CONSTANT,
    Body,
    Footprint,
    Sample,
    Walker,
    Walkers,
)
from tarsus.control.wiring import Wiring
from tarsus.engine import table, table_of
from tarsus.model import Array, Encoder, Pose, RobotSetup, Scene, Walk
from tarsus.model.geometry import as_vector

_FIGURES = ("previewed", "planned", "sensed", "commanded")


def build_walkers(scene: Scene, wirings: Mapping[str, Wiring]) -> Walkers:
    """One row of `robots` for each entry of `wirings`, in its order."""
    robots: list[dict[str, Any]] = []
    bodies: list[dict[str, Any]] = []
    prints = np.zeros((0, 4))
    for index, (name, wiring) in enumerate(wirings.items()):
        row, figure, own_prints = _walker(scene, name, wiring)
        for role in _FIGURES:
            row[role] = len(bodies)
            bodies += figure.rows
        robots.append(row | {"footprints": len(prints), "samples": index * RING})
        prints = np.vstack([prints, own_prints])
    footprints = table(Footprint, len(prints))
    footprints.position, footprints.yaw = prints[:, :3], prints[:, 3]
    samples = table(Sample, len(robots) * RING)
    return Walkers(table_of(Walker, robots), table_of(Body, bodies), footprints, samples)


def _walker(scene: Scene, name: str, wiring: Wiring) -> tuple[dict[str, Any], Figure, Array]:
    setup = scene.robots[name]
    walk = setup.controller
    assert isinstance(walk, Walk) and walk.crouch is not None and scene.step is not None
    humanoid = humanoid_in(scene, name, walk.feet)
    held = humanoid.above_legs(setup.start_positions())
    posture = standing_pose(humanoid, walk.crouch, held)
    start, start_prints = _start(setup, humanoid)
    force_sensors = [sensor for leg in humanoid.legs if (sensor := force_sensor_of(setup, leg))]
    servos = {joint for joint, drive in setup.joint_drives().items() if drive.servo is not None}
    swing = arm_swing(humanoid, posture.positions, abs(walk.step_length or 0.0)) if walk.swing_arms else {}
    swing = {joint: rate for joint, rate in swing.items() if joint in servos}
    wiring = Wiring(wiring.readings, {joint: row for joint, row in wiring.joints.items() if joint in servos})
    figure = build_figure(
        humanoid, setup, wiring, [link for _, link in force_sensors], posture.positions, swing
    )
    period = max(round(1 / (walk.rate * scene.step)), 1) * scene.step
    root_offset = Pose.from_rpy(rpy=(0.0, 0.0, start_prints[:, 3].mean())).rotate(
        -posture.middle - posture.center
    )
    row = {
        "period": period,
        "lag": 1.5 * period + scene.step,
        "root_offsets": root_offset,
        **start,
        **_timing(walk),
        **_pendulum(scene, humanoid, posture),
        **_layout(humanoid, figure),
        **_sensors(setup, humanoid, figure, wiring, force_sensors),
        **stabilizer_gains(scene, setup, humanoid, posture.positions, period),
    }
    return row, figure, plan_footsteps(humanoid, walk, start_prints)


def _start(setup: RobotSetup, humanoid: Humanoid) -> tuple[dict[str, Any], Array]:
    """The root's pose once the robot is on the ground, and the footprints under it."""
    x, y, *_ = setup.position or (0.0, 0.0)
    world_from_root = Pose.from_rpy((x, y, 0.0), setup.rpy)
    poses = setup.model.link_poses(setup.start_positions())
    soles = [world_from_root @ poses[leg.foot] @ leg.foot_from_sole for leg in humanoid.legs]
    yaws = np.unwrap([math.atan2(sole.rotation[1][0], sole.rotation[0][0]) for sole in soles])
    upright = Pose.from_rpy(rpy=(0.0, 0.0, yaws.mean())) @ humanoid.upright_from_root
    turn = np.array((world_from_root @ upright.inverse()).rotation)
    sine = 0.5 * (turn - turn.T)[[2, 0, 1], [1, 2, 0]]
    angle = math.atan2(np.linalg.norm(sine), 0.5 * (np.trace(turn) - 1))
    row = {
        "start_position": (x, y, -min(sole.position[2] for sole in soles)),
        "start_turn": sine / max(np.sinc(angle / math.pi), 1e-9),
    }
    return row, np.array([(*sole.position[:2], 0.0, yaw) for sole, yaw in zip(soles, yaws, strict=True)])


def _timing(walk: Walk) -> dict[str, Any]:
    assert walk.step_time is not None
    return {
        "steps": walk.steps,
        "first_side": first_side(walk),
        "first_lift": SETTLE_TIME + walk.step_time,
        "settle_time": SETTLE_TIME,
        "step_time": walk.step_time,
        "swing_time": (1 - walk.double_support) * walk.step_time,
        "step_height": walk.step_height,
        "stabilize": walk.stabilize,
    }


def _pendulum(scene: Scene, humanoid: Humanoid, posture: Posture) -> dict[str, Any]:
    frequency = math.sqrt(-scene.gravity[2] / posture.pendulum_length)
    return {
        "mass": humanoid.robot.mass,
        "gravity": scene.gravity,
        "frequency": frequency,
        "above": as_vector(np.multiply(scene.gravity, posture.center[2] / scene.gravity[2])),
        "root_gain": posture.root_gain,
        "sample_time": 1 / (SAMPLES_PER_TIME_CONSTANT * frequency),
        "next_sample": -3 * HORIZON - 3,
    }


def _layout(humanoid: Humanoid, figure: Figure) -> dict[str, Any]:
    return {
        "bodies": len(figure.rows),
        "hips": figure.hips,
        "soles": figure.soles,
        "half_sole": np.min([leg.half_size for leg in humanoid.legs], axis=0),
        "leg_length": humanoid.leg_length,
        "upright_from_root": humanoid.upright_from_root.rotation,
    }


def _sensors(
    setup: RobotSetup,
    humanoid: Humanoid,
    figure: Figure,
    wiring: Wiring,
    force_sensors: list[tuple[str, str]],
) -> dict[str, Any]:
    imu = imu_of(setup, humanoid) or ""
    mounted = {
        name: sensor for name, sensor in setup.sampled_sensors.items() if not isinstance(sensor, Encoder)
    }
    imu_body, body_from_link = figure.homes[mounted[imu].link or ""]
    mounts = [figure.homes[link][1] @ mounted[name].link_from_part for name, link in force_sensors]
    return {
        "imu_body": imu_body,
        "body_from_imu": (body_from_link @ mounted[imu].link_from_part).rotation,
        "imu_columns": [
            wiring.readings[f"sensors/{imu}/{part}"] for part in ("orientation", "angular_velocity")
        ],
        "sensor_bodies": [figure.homes[link][0] for _, link in force_sensors],
        "sensor_offsets": [mount.position for mount in mounts],
        "body_from_sensors": [mount.rotation for mount in mounts],
        "force_columns": [wiring.readings[f"sensors/{name}/force"] for name, _ in force_sensors],
        "torque_columns": [wiring.readings[f"sensors/{name}/torque"] for name, _ in force_sensors],
    }
