"""Loop closures, springs and tendons between links, against closed forms."""

import numpy as np
import pytest
from scipy.optimize import brentq
from support import scenes
from support.rigs.drives import energy, unaccounted
from support.scenes import G, joint, link

import tarsus

CRANK, COUPLER, ROCKER, GROUND = 0.1, 0.35, 0.25, 0.3


def bar(name, length):
    return link(name, length, length**3 / 12, center=(length / 2, 0, 0))


FOUR_BAR = scenes.urdf(
    scenes.frame("world"),
    *(bar("crank", CRANK), bar("coupler", COUPLER), bar("rocker", ROCKER)),
    joint("crank", "world", "crank"),
    joint("coupler", "crank", "coupler", xyz=(CRANK, 0, 0)),
    joint("rocker", "world", "rocker", xyz=(GROUND, 0, 0)),
)
PIN = {"link": "coupler", "position": [COUPLER, 0, 0], "other": "rocker", "other_position": [ROCKER, 0, 0]}
SLIDER = scenes.urdf(
    scenes.frame("world"),
    link("mass", 2.0),
    joint("slide", "world", "mass", kind="prismatic", axis=(0, 0, 1)),
)


def four_bar(seconds, kind="point", step=1e-3, **keys):
    start = {"joints": {"crank": -0.5, "coupler": -0.3, "rocker": -1.0}, "joint_velocities": {"crank": 20}}
    robot = scenes.robot(FOUR_BAR, closures={"pin": PIN | {"type": kind}}, **start | keys)
    return scenes.simulate(robot, seconds, step=step, record={"rate": 250})


def hanging(seconds, start=0.0, gravity=0.0, **spring):
    """A 2 kg mass a metre below the spring's other end."""
    springs = {"coil": {"link": "mass", "other_position": [0, 0, 1], "length": 1.0} | spring}
    robot = scenes.robot(SLIDER, springs=springs, joints={"slide": start})
    return scenes.simulate(robot, seconds, gravity=[0, 0, -gravity])


@pytest.mark.parametrize(("kind", "rpy"), [("point", (0, 0, 0)), ("hinge", (0.3, 0.2, 1.0))])
def test_a_four_bar_stays_closed_for_a_minute(kind, rpy):
    run = four_bar(60.0, kind, rpy=rpy)
    assert np.ptp(run["robot/joints/crank/position"]) > 500
    assert run["robot/closures/pin/gap"].max() < 1e-6 * COUPLER
    assert run["solver/unconverged"][-1] == 0


def test_a_four_bar_keeps_its_energy_to_second_order_or_better():
    coarse, fine = (
        np.abs(energy(four_bar(10.0, step=step), "kinetic", "potential")).max() for step in (1e-3, 5e-4)
    )
    assert coarse < 0.01 * 0.7  # of its greatest kinetic energy, over 50 turns
    assert fine < coarse / 3.9


def test_a_four_bar_follows_its_geometry():
    run = four_bar(0.5)
    for crank, rocker in zip(
        *(run[f"robot/joints/{name}/position"] for name in ("crank", "rocker")), strict=True
    ):
        elbow = CRANK * np.exp(1j * crank) - GROUND
        expected = brentq(lambda a, elbow=elbow: abs(ROCKER * np.exp(1j * a) - elbow) - COUPLER, -2.6, -0.2)
        assert rocker == pytest.approx(expected, abs=1e-6)


def test_assembly_keeps_the_joints_that_are_set_if_it_can():
    run = four_bar(0.0, joints={"crank": -0.5})
    assert run["robot/joints/crank/position"][0] == -0.5
    assert run["robot/closures/pin/gap"][0] < 1e-9


def test_a_body_pinned_to_the_world_is_a_pendulum():
    pin = {"link": "body", "position": [0, 0, 0.5]}
    robot = scenes.robot(scenes.box(), closures={"pin": pin}, rpy=[0, 0.01, 0])
    run = scenes.simulate(robot, 3.0, ground=None)
    inertia = scenes.box_inertia(1.0, (0.2, 0.2, 0.1))[1] + 0.5**2
    pitch = 2 * run["robot/links/body/orientation"][:, 2]
    assert pitch == pytest.approx(0.01 * np.cos(np.sqrt(G * 0.5 / inertia) * run.time), abs=2e-6)


def test_a_weld_carries_the_weight_and_its_moment_until_it_is_released():
    weld = {"type": "weld", "link": "body", "position": [0.3, 0, 0], "release": 0.5}
    run = scenes.simulate(scenes.robot(scenes.box(), closures={"latch": weld}), 1.0, ground=None)
    assert run["robot/closures/latch/force"][400] == pytest.approx([0, 0, G], abs=1e-6)
    assert run["robot/closures/latch/torque"][400] == pytest.approx([0, 0.3 * G, 0], abs=1e-6)
    assert run["robot/links/body/position"][499] == pytest.approx([0, 0, 0], abs=1e-12)
    assert run["robot/links/body/position"][-1, 2] == pytest.approx(-G * 0.5**2 / 2, rel=3e-3)


def test_a_hinge_turns_only_about_its_axis():
    hinge = {"type": "hinge", "link": "body", "position": [0.3, 0.1, 0], "axis": [0, 1, 1]}
    run = scenes.simulate(scenes.robot(scenes.box(), closures={"hinge": hinge}), 2.0, ground=None)
    spin = run["robot/links/body/angular_velocity"]
    assert np.abs(spin).max() > 1
    assert np.abs(np.cross(spin, [0, 1, 1])).max() < 1e-6


def test_a_latch_breaks_at_its_force():
    latch = {"link": "mass", "max_force": 30}
    ramp = {"coil": {"link": "mass", "other_position": [0, 0, 1], "force": [[0, 0], [1, 60]]}}
    run = scenes.simulate(
        scenes.robot(SLIDER, closures={"latch": latch}, springs=ramp), 0.6, gravity=[0, 0, 0]
    )
    moving = run["robot/joints/slide/velocity"] > 1e-6
    assert run.time[moving.argmax()] == pytest.approx(0.5, abs=0.003)


def test_a_sensor_counts_the_springs_beyond_it():
    coil = {"coil": {"link": "mass", "other_position": [3, 0, 0], "force": 5.0}}
    sensor = {"base": {"type": "force_torque", "joint": "slide"}}
    run = scenes.simulate(scenes.robot(SLIDER, springs=coil, sensors=sensor), 0.01, gravity=[0, 0, 0])
    assert run["robot/sensors/base/force"][-1] == pytest.approx([5, 0, 0], abs=1e-6)


def test_a_damped_spring_matches_the_oscillator():
    run = hanging(2.0, start=-0.1, stiffness=200, damping=4)
    decay, frequency = 1.0, np.sqrt(100 - 1)
    phase = frequency * run.time
    expected = -0.1 * np.exp(-decay * run.time) * (np.cos(phase) + decay / frequency * np.sin(phase))
    assert run["robot/joints/slide/position"] == pytest.approx(expected, abs=1e-5)
    assert unaccounted(run).max() < 1e-3 * energy(run, "joint_loss")[-1]


def test_a_spring_far_too_stiff_for_the_step_is_stable():
    run = hanging(1.0, gravity=G, stiffness=1e10)
    assert np.abs(run["robot/joints/slide/position"]).max() < 3 * 2 * G / 1e10


def test_a_tendon_goes_slack_and_throws_its_mass():
    run = hanging(1.0, start=-0.1, gravity=G, type="tendon", stiffness=2000)
    assert run["robot/joints/slide/position"].max() == pytest.approx(-0.1 + 1000 * 0.01 / (2 * G), rel=2e-3)
    assert run["robot/springs/coil/force"].min() > -1e-6


def test_a_force_follows_its_table_and_its_work_is_counted():
    run = hanging(0.5, force=[[0.1, 0], [0.2, 4], [0.3, 1]])
    assert run["robot/springs/coil/force"] == pytest.approx(
        np.interp(run.time, [0.1, 0.2, 0.3], [0, 4, 1]), abs=1e-6
    )
    assert energy(run, "drive_work")[-1] == pytest.approx(run["robot/energy/kinetic"][-1], rel=1e-4)


def test_a_progressive_joint_spring_turns_back_where_its_energy_is_the_same():
    spring = {"stiffness": 2000, "quadratic": -4000, "cubic": 3e4}
    robot = scenes.robot(SLIDER, joints={"slide": 0.2}, joint_springs={"slide": spring})
    run = scenes.simulate(robot, 0.3, gravity=[0, 0, 0])
    stored = np.polynomial.Polynomial([0, 0, 2000 / 2, -4000 / 3, 3e4 / 4])
    assert run["robot/energy/elastic"][0] == pytest.approx(stored(0.2))
    assert stored(run["robot/joints/slide/position"].min()) == pytest.approx(stored(0.2), rel=2e-3)


def test_a_joint_spring_keeps_its_frequency_and_energy():
    robot = scenes.robot(SLIDER, joint_springs={"slide": {"stiffness": 2000, "rest": 0.1}})
    run = scenes.simulate(robot, 20.0, gravity=[0, 0, 0])
    expected = 0.1 * (1 - np.cos(np.sqrt(1000) * run.time))
    assert run["robot/joints/slide/position"][:1000] == pytest.approx(expected[:1000], abs=3e-4)
    assert np.abs(energy(run, "kinetic", "elastic")).max() < 1e-3 * run["robot/energy/elastic"][0]


@pytest.mark.parametrize(
    ("keys", "place", "message"),
    [
        ({"closures": {"pin": PIN | {"other": "roker"}}}, "closures.pin.other", 'Did you mean "rocker"'),
        (
            {"closures": {"pin": PIN | {"position": [2, 0, 0]}}},
            "closures.pin",
            "No pose near the start closes",
        ),
        ({"closures": {"pin": PIN | {"other": "coupler"}}}, "closures.pin.link", "one rigid body"),
        ({"springs": {"s": {"link": "crank", "force": [[1, 0], [0, 1]]}}}, "springs.s.force", "must rise"),
        (
            {"springs": {"s": {"link": "crank", "type": "tendon", "force": -1}}},
            "springs.s.force",
            "cannot push",
        ),
    ],
)
def test_a_closure_or_spring_that_cannot_act_is_refused_by_name(keys, place, message):
    with pytest.raises(tarsus.TarsusError, match=rf"yaml:\d+: robots.robot.{place}\n.*{message}"):
        tarsus.Simulator(scenes.load(scenes.robot(FOUR_BAR, **keys)))
