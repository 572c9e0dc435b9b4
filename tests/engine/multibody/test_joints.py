"""The laws within a joint, against closed forms: dry friction, damping, stops, servos and mimics."""

import numpy as np
import pytest
from support import scenes
from support.scenes import G, element

import tarsus

INERTIA = 0.26  # of scenes.pendulum() about its hinge
WEIGHTLESS = {"ground": None, "gravity": [0, 0, 0]}


def hinge(rec, quantity="position"):
    return rec[f"robot/joints/hinge/{quantity}"]


def level_arm(share, mass=1.0, length=0.5):
    """A level arm whose weight takes this share of the torque at which the hinge breaks away."""
    friction = element("dynamics", friction=mass * G * length / share)
    model = scenes.pendulum(friction, mass=mass, length=length, inertia=0.04 * mass * length**2)
    return scenes.robot(model, joints={"hinge": np.pi / 2})


@pytest.mark.parametrize(("mass", "length"), [(1.0, 0.5), (68e-6, 0.004), (100.0, 1.0)])
@pytest.mark.parametrize("share", [0.9, 0.9999])
def test_a_joint_holds_below_its_breakaway_torque(share, mass, length, limit):
    rec = scenes.simulate(level_arm(share, mass, length), 10.0, ground=None)
    limit("turn [rad]", np.ptp(hinge(rec)), 1e-6)


def test_a_joint_breaks_away_above_it():
    rec = scenes.simulate(level_arm(1.01), 0.1, ground=None)
    assert hinge(rec, "velocity")[-1] == pytest.approx(-0.1 * 0.5 * G * (1 - 1 / 1.01) / INERTIA, rel=1e-3)


def test_all_joints_of_a_loaded_chain_hold_at_once(limit):
    friction = {f"joint{5 - k}": {"friction": 0.15 * G * (k + 1) ** 2 / 0.9} for k in range(5)}
    robot = scenes.robot(scenes.chain(5), joints={"joint1": np.pi / 2}, joint_losses=friction)
    rec = scenes.simulate(robot, 10.0, ground=None)
    limit("turn [rad]", max(np.ptp(rec[f"robot/joints/{name}/position"]) for name in friction), 1e-6)


def test_dry_friction_stops_a_joint_where_its_energy_is_spent(limit):
    robot = scenes.robot(scenes.pendulum(element("dynamics", friction=0.7)), joint_velocities={"hinge": 3})
    rec = scenes.simulate(robot, 2.0, **WEIGHTLESS)
    limit("angle", abs(hinge(rec)[-1] / (0.5 * INERTIA * 9 / 0.7) - 1), 1e-5)
    assert hinge(rec, "velocity")[-1] == 0
    assert rec["robot/energy/joint_loss"][-1] == pytest.approx(0.5 * INERTIA * 9, rel=1e-5)


@pytest.mark.parametrize("slope", [0.8, -0.15])
def test_friction_that_changes_with_the_angle_takes_its_integral(slope, limit):
    """The range's middle is at 1 rad, so the work from 0 to q is T₀ ((1 − s) q + s q² / 2)."""
    losses = {"hinge": {"friction": 0.7, "friction_slope": slope}}
    robot = scenes.robot(scenes.pendulum(limits=(-2, 4)), joint_losses=losses, joint_velocities={"hinge": 3})
    rec = scenes.simulate(robot, 2.0, **WEIGHTLESS)
    q, energy = hinge(rec)[-1], 0.5 * INERTIA * 9
    limit("work", abs(0.7 * ((1 - slope) * q + slope * q**2 / 2) / energy - 1), 1e-3)
    assert hinge(rec, "velocity")[-1] == 0
    assert rec["robot/energy/joint_loss"][-1] == pytest.approx(energy, rel=1e-5)


def test_dry_friction_takes_the_same_from_each_swing_of_a_spring():
    robot = scenes.robot(
        scenes.pendulum(element("dynamics", friction=1.0)), drives={"hinge": {"servo": {"kp": 20, "kd": 0}}}
    )
    rec = scenes.simulate(robot, 3.0, controller=lambda time, readings: [0.53], **WEIGHTLESS)
    swings = np.pi * np.sqrt(INERTIA / 20) * np.arange(1, 7)
    expected = 0.53 + np.array([0.43, -0.33, 0.23, -0.13, 0.03, 0.03])
    assert np.interp(swings, rec.time, hinge(rec)) == pytest.approx(expected, abs=1e-4)


def test_damping_slows_a_joint_exponentially(limit):
    robot = scenes.robot(scenes.pendulum(element("dynamics", damping=2.0)), joint_velocities={"hinge": 3})
    rec = scenes.simulate(robot, 1.0, **WEIGHTLESS)
    limit("velocity", np.abs(hinge(rec, "velocity") / 3 - np.exp(-2 * rec.time / INERTIA)).max(), 1e-4)


def test_a_very_stiff_damper_does_not_ring():
    robot = scenes.robot(scenes.pendulum(element("dynamics", damping=1e5)), joints={"hinge": np.pi / 2})
    rec = scenes.simulate(robot, 0.1, ground=None)
    assert hinge(rec, "velocity")[10:] == pytest.approx(-0.5 * G / 1e5, rel=1e-3)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_joint_falls_onto_its_stop_and_stays_there(side, limit):
    robot = scenes.robot(scenes.pendulum(limits=sorted((0.4 * side, 2 * side))), joints={"hinge": 1.5 * side})
    rec = scenes.simulate(robot, 2.0, ground=None)
    limit("beyond the stop [rad]", 0.4 - (side * hinge(rec)).min(), 1e-12)
    assert hinge(rec)[rec.time > 0.5] == pytest.approx(0.4 * side, abs=1e-12)
    assert rec["robot/energy/joint_loss"][-1] == pytest.approx(
        0.5 * G * (np.cos(0.4) - np.cos(1.5)), rel=1e-3
    )


def test_a_stop_never_pulls():
    robot = scenes.robot(scenes.pendulum(limits=(-1, 0.5)), joint_velocities={"hinge": 5})
    rec = scenes.simulate(robot, 1.5, ground=None)
    assert hinge(rec).max() == pytest.approx(0.5, abs=1e-12)
    assert hinge(rec).min() == pytest.approx(-0.5, abs=1e-2)


def test_striking_a_stop_keeps_a_floating_robots_angular_momentum():
    wheel = scenes.joint("hinge", "base", "wheel", limits=(-1, 1))
    model = scenes.urdf(scenes.link("base", inertia=0.03), scenes.link("wheel", inertia=0.01), wheel)
    rec = scenes.simulate(scenes.robot(model, joint_velocities={"hinge": 8}), 0.5, **WEIGHTLESS)
    assert rec["robot/links/base/angular_velocity"][-1] == pytest.approx([0, 2, 0], abs=1e-9)


def servoed(target, seconds, model=None, **servo):
    robot = scenes.robot(model or scenes.pendulum(), drives={"hinge": {"servo": servo}})
    return scenes.simulate(robot, seconds, controller=lambda time, readings: [target], **WEIGHTLESS)


@pytest.mark.parametrize("ratio", [0.0, 0.2, 0.7, 3.0])
def test_a_servo_answers_a_step_as_a_damped_oscillator(ratio, limit):
    frequency = 20.0
    rec = servoed(0.1, 1.0, kp=INERTIA * frequency**2, kd=2 * ratio * INERTIA * frequency)
    damped = frequency * np.sqrt(complex(1 - ratio**2))
    swing = np.cos(damped * rec.time) + ratio * frequency / damped * np.sin(damped * rec.time)
    expected = 1 - np.exp(-ratio * frequency * rec.time) * swing.real
    limit("error / step", np.abs(hinge(rec) / 0.1 - expected).max(), 2e-3)


@pytest.mark.parametrize(("kp", "kd"), [(1e6, 1e3), (1e9, 1e6), (1e12, 1e10)])
def test_a_servo_is_stable_at_any_gain(kp, kd):
    rec = servoed(0.1, 1.0, kp=kp, kd=kd)
    assert np.abs(hinge(rec)).max() < 0.2
    assert hinge(rec)[-1] == pytest.approx(0.1, abs=1e-6)


def test_a_servo_sags_under_a_load_by_its_gain():
    servo = {"hinge": {"servo": {"kp": 100, "kd": 10}}}
    rec = scenes.simulate(
        scenes.robot(scenes.pendulum(), joints={"hinge": 1}, drives=servo), 3.0, ground=None
    )
    load = 0.5 * G * np.sin(hinge(rec)[-1])
    assert hinge(rec, "torque")[-1] == pytest.approx(load, rel=1e-9)
    assert hinge(rec, "target")[-1] - hinge(rec)[-1] == pytest.approx(load / 100, rel=1e-9)


@pytest.mark.parametrize("source", ["scene", "robot's file"])
def test_a_servo_accelerates_at_its_torque_limit(source):
    if source == "scene":
        rec = servoed(-1.0, 4.0, kp=1000, kd=200, max_torque=2)
    else:
        rec = servoed(-1.0, 4.0, scenes.pendulum(element("limit", effort=2, velocity=0)), kp=1000, kd=200)
    early = rec.time < 0.2
    assert hinge(rec)[early] == pytest.approx(-(rec.time[early] ** 2) / INERTIA, abs=1e-12)
    assert np.abs(hinge(rec, "torque")).max() == pytest.approx(2, rel=1e-9)
    assert hinge(rec)[-1] == pytest.approx(-1, abs=1e-4)


def test_a_drive_without_a_servo_gives_the_commanded_torque():
    def controller(time, readings):
        return tarsus.Commands(torque=[0.5])

    rec = scenes.simulate(
        scenes.robot(scenes.pendulum(), drives={"hinge": {}}), 1.0, controller, **WEIGHTLESS
    )
    assert hinge(rec, "velocity") == pytest.approx(0.5 * rec.time / INERTIA, abs=1e-12)
    assert rec["robot/energy/drive_work"][-1] == pytest.approx(0.5 * hinge(rec)[-1], rel=1e-5)


def test_a_prismatic_joint_slides_down_its_axis_against_friction():
    rail = scenes.joint(
        "rail", "world", "cart", element("dynamics", friction=3), kind="prismatic", axis=(3, 0, -4)
    )
    model = scenes.urdf(scenes.frame("world"), scenes.link("cart", 2.0), rail)
    rec = scenes.simulate(scenes.robot(model), 1.0, ground=None)
    assert rec["robot/joints/rail/position"] == pytest.approx(0.5 * (0.8 * G - 1.5) * rec.time**2, abs=1e-11)


def geared(multiplier, offset, *extras, **keys):
    """A wheel of 0.02 kg m² mimics a hinge of 0.05 kg m²."""
    mimic = element("mimic", joint="hinge", multiplier=multiplier, offset=offset)
    links = scenes.frame("world"), scenes.link("arm", inertia=0.05), scenes.link("wheel", inertia=0.02)
    joints = scenes.joint("hinge", "world", "arm"), scenes.joint("follower", "world", "wheel", mimic, *extras)
    return scenes.robot(scenes.urdf(*links, *joints), **keys)


@pytest.mark.parametrize("multiplier", [1.0, -2.5, 0.0])
def test_a_mimic_joint_follows_and_its_inertia_is_felt(multiplier, limit):
    robot = geared(multiplier, 0.3, pushes=[{"link": "arm", "torque": [0, 0.1, 0]}])
    rec = scenes.simulate(robot, 2.0, **WEIGHTLESS)
    error = rec["robot/joints/follower/position"] - multiplier * hinge(rec) - 0.3
    limit("mimic error [rad]", np.abs(error).max(), 1e-9)
    assert hinge(rec)[-1] == pytest.approx(0.5 * 0.1 / (0.05 + 0.02 * multiplier**2) * 4, rel=1e-6)


@pytest.mark.parametrize(("limits", "stop"), [((-0.5, 0.5), 0.4), ((0.3, 1.0), 0.0)])
def test_a_mimic_joints_limit_stops_its_leader(limits, stop):
    limit = element("limit", lower=limits[0], upper=limits[1], effort=0, velocity=0)
    follower = scenes.joint(
        "follower",
        "world",
        "wheel",
        element("mimic", joint="hinge", multiplier=-2, offset=0.3),
        limit,
        kind="revolute",
    )
    model = scenes.pendulum().replace("</robot>", f"{scenes.link('wheel')}{follower}</robot>")
    rec = scenes.simulate(
        scenes.robot(model, pushes=[{"link": "arm", "torque": [0, 1, 0]}]), 1.0, **WEIGHTLESS
    )
    assert hinge(rec).max() == hinge(rec)[-1] == pytest.approx(stop, abs=1e-12)


def test_a_mimic_joints_friction_brakes_its_leader():
    robot = geared(-2.0, 0.0, element("dynamics", friction=0.1), joint_velocities={"hinge": 2})
    rec = scenes.simulate(robot, 2.0, **WEIGHTLESS)
    assert hinge(rec)[-1] == pytest.approx(0.5 * 0.13 * 4 / 0.2, rel=1e-4)


def test_a_body_on_a_floating_joint_moves_as_a_free_body():
    body = scenes.link("body", 1.0, (0.01, 0.02, 0.025), center=(0.1, 0, 0.05))
    push = {"link": "body", "force": [1, 0, 9], "torque": [0.02, 0.03, 0], "position": [0.1, 0.01, 0.05]}
    inner = scenes.urdf(scenes.link("post"), body, scenes.joint("free", "post", "body", kind="floating"))
    robots = {
        "inner": scenes.robot(inner, base="fixed", pushes=[push]),
        "free": scenes.robot(scenes.urdf(body), pushes=[push]),
    }
    rec = scenes.simulate(robots, 1.0, ground=None)
    velocity = np.hstack([rec["free/links/body/velocity"], rec["free/links/body/angular_velocity"]])
    position, quaternion = np.split(rec["inner/joints/free/position"], [3], axis=1)
    assert position == pytest.approx(rec["free/links/body/position"], abs=1e-9)
    assert quaternion * np.sign(quaternion[:, :1]) == pytest.approx(
        rec["free/links/body/orientation"], abs=1e-9
    )
    assert rec["inner/joints/free/velocity"] == pytest.approx(velocity, abs=1e-9)


def test_a_planar_joint_records_its_two_slides_and_its_turn():
    puck = scenes.joint("table", "world", "puck", kind="planar", axis=(0, 0, 1))
    push = {"link": "puck", "force": [2, -4, 5], "torque": [1, 1, 0.03]}
    model = scenes.urdf(scenes.frame("world"), scenes.link("puck", 2.0, 0.01), puck)
    rec = scenes.simulate(scenes.robot(model, pushes=[push]), 1.0, ground=None)
    assert rec["robot/joints/table/velocity"][-1] == pytest.approx([1, -2, 3])
    assert rec["robot/joints/table/position"][-1] == pytest.approx([0.5, -1, 1.5])
