"""The motion that `tarsus excite` designs, played by an ordinary controller."""

from pathlib import Path

import numpy as np
import pytest
from support import scenes

import tarsus
from tarsus.control.completion import complete
from tarsus.studies.identification.automatic.excitation import design_excitation
from tarsus.studies.identification.uncertainty import assess, blocks_of, expect

SERVOS = {"*": {"servo": {"kp": 40, "kd": 1}}}


def two_balls(gap, **keys):
    """Two pendulums swing towards each other. Their balls are `gap` apart at rest."""
    parts = [scenes.frame("world")]
    for name, side in (("left", 1), ("right", -1)):
        ball = scenes.shape("sphere", xyz=(0, 0, -0.3), radius=0.05)
        parts.append(scenes.link(name, center=(0, 0, -0.3), shapes=ball))
        place = (side * (0.05 + gap / 2), 0, 0)
        parts.append(scenes.joint(f"{name}_hip", "world", name, xyz=place, limits=(-0.5, 1.0)))
    return scenes.scene_file(
        scenes.robot(scenes.urdf(*parts), **{"drives": SERVOS} | keys), ground=None, step=0.005
    )


def test_the_motion_keeps_the_links_apart_and_the_forecast_knows_its_limits(command, tmp_path):
    out = tmp_path / "motion.csv"
    result = command(
        "excite", two_balls(0.1), "--duration", 10, "--speed", 2, "--out", out, "--workers", 1, "--json"
    ).json()
    assert "a contact" in result["joints"]["left_hip"]["limited_by"]
    run = tarsus.Simulator(two_balls(0.1, controller={"type": "trajectory", "file": out})).run()
    left, right = (run[f"robot/joints/{name}_hip/position"] for name in ("left", "right"))
    assert np.min(0.1 - 0.3 * (np.sin(left) - np.sin(right))) > 0
    assert min(np.ptp(left), np.ptp(right)) > 0.2  # they swing away from each other
    targets = np.loadtxt(out, delimiter=",", skiprows=2)[:, 1:]
    assert abs(np.diff(targets, axis=0)).max() * 200 <= 2.001
    assert targets[[0, -1]] == pytest.approx(0)
    assert -0.5 < targets.min() < targets.max() < 1
    assert not result["parameters"]["hip link mass"]["revealed"]  # only its product with the length shows
    assert result["parameters"]["base pitch"]["within"] > 0.02  # a shift of the centre has the same effect
    assert result["parameters"]["hip friction"]["within"] < 0.05
    assert not result["parameters"]["hip link center y"]["revealed"]  # along the hinge
    page = Path(result["page"]).read_text(encoding="utf-8")
    assert all(
        text in page for text in ("Use of the limits", "hip friction [N m]", "What it will not reveal")
    )


def test_a_joint_gives_way_on_one_side_and_not_if_it_carries_both_links():
    """A turntable carries a post, and an arm that hangs 2 cm beside it."""
    ball = scenes.shape("sphere", xyz=(0, 0, -0.3), radius=0.05)
    model = scenes.urdf(
        scenes.frame("world"),
        scenes.link("table", shapes=scenes.shape("sphere", xyz=(-0.12, 0, -0.3), radius=0.05)),
        scenes.joint("turn", "world", "table", axis=(0, 0, 1)),
        scenes.link("yoke"),
        scenes.joint("twist", "table", "yoke", axis=(1, 0, 0)),
        scenes.link("arm", center=(0, 0, -0.3), shapes=ball),
        scenes.joint("swing", "yoke", "arm"),
    )
    scene = complete(scenes.load(scenes.robot(model, drives=SERVOS), ground=None, step=0.005))
    found = design_excitation(scene, "robot", 10, 3, 0)
    assert "swing" in found.limited_by and "turn" not in found.limited_by
    swing = found.targets[:, found.joints.index("swing")]
    assert 2.5 < 200 * abs(np.diff(found.targets[:, found.joints.index("turn")])).max() <= 3
    assert swing.min() < -0.3 and swing.max() < 0.2


def test_the_expected_intervals_are_those_that_fits_report_on_average():
    """A line through noise, whose slope the step biases, and a third value that only repeats its height."""
    time, point, random = np.linspace(0, 1, 480), np.full(3, 0.5), np.random.default_rng(0)
    jacobian = 30 * np.column_stack([time - 0.5, np.ones(480), np.ones(480)])
    step_error, blocks = 0.02 * jacobian[:, 0], blocks_of(np.zeros(480), time)
    found = [
        assess(point, np.asarray, noise, jacobian, blocks, noise + step_error)
        for noise in random.normal(size=(40, 480))
    ]
    expected = expect(point, np.asarray, jacobian, step_error)
    assert expected.high - expected.low == pytest.approx(
        np.mean([f.high - f.low for f in found], axis=0), rel=0.07
    )
    assert expected.is_identified.tolist() == expected.needs_finer_step.tolist() == [True, False, False]


def test_the_losses_of_a_gear_behind_a_linkage_are_its_own_as_seen_at_the_joint():
    gear = {"ratio": 3, "inertia": 1e-3, "friction": {"coulomb": 0.1, "viscous": 0.05}}
    drives = {"*": SERVOS["*"] | {"gear": gear, "linkage": {"type": "linear", "own": 2}}}
    found = tarsus.excite(two_balls(1, drives=drives), duration=6, workers=1)["parameters"]
    assumed = [found[f"hip {loss}"]["value"] for loss in ("friction", "damping", "armature")]
    assert assumed == pytest.approx([0.2, 0.2, 0.036])


def test_a_weak_joint_moves_less():
    joint = tarsus.excite(
        two_balls(1, drives={"*": {"servo": {"kp": 40, "kd": 1, "max_torque": 1}}}), duration=6, workers=1
    )
    assert [own["limited_by"] for own in joint["joints"].values()] == ["its torque limit"] * 2
    assert all(0.3 < own["torque"] == own["usage"]["torque"] < 0.7 for own in joint["joints"].values())


@pytest.mark.parametrize(
    ("keys", "arguments", "expected"),
    [
        ({"drives": {}}, [], "No joint has a position servo"),
        ({}, ["--duration", "1"], "Give 6 to 300 s"),
        ({}, ["--speed", "2 kg"], "speed"),
        ({}, ["--out", "mine.csv"], "would be lost"),
        ({}, ["--out", "page.html"], "The page is written beside it"),
        ({"joints": {"left_hip": 0.3}}, ["--duration", "6"], "Start from a pose with room"),
    ],
)
def test_faulty_input_gets_a_cure(command, keys, arguments, expected):
    Path("mine.csv").write_text("time,left_hip\n0,0\n")
    outcome = command("excite", two_balls(0.05, **keys), *arguments)
    assert outcome.code == 2
    assert expected in outcome.err
