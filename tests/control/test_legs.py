"""Legs, feet, standing poses and strengths, found from a robot's model alone."""

import mujoco
import numpy as np
import pytest
from support import scenes
from support.data import corpus
from support.rigs.quadrupeds import quadruped

import tarsus
from tarsus.control.legs import standing, strengths
from tarsus.formats.scenes.named_files import EXAMPLES

HEXAPOD = EXAMPLES / "hexapod.urdf"


def scene_of(model, **keys):
    keys = {"drives": {"*": {"servo": {}}}} | keys
    return tarsus.load(model, {f"robots.robot.{key}": value for key, value in keys.items()})


@corpus.needs_corpus
@pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")
@pytest.mark.parametrize(
    ("path", "feet", "kind", "joints", "stands_still"),
    [
        ("solo_description/robots/solo.urdf", 4, "point", 2, True),
        ("a1_description/urdf/a1.urdf", 4, "point", 3, True),
        ("anymal_b_simple_description/robots/anymal-kinova.urdf", 4, "point", 3, True),
        ("bolt_description/robots/bolt.urdf", 2, "point", 3, False),
        ("talos_data/robots/talos_reduced.urdf", 2, "sole", 6, True),
        pytest.param("centauro_description/urdf/centauro.urdf", 4, "wheel", 6, True, marks=pytest.mark.long),
    ],
)
def test_public_robots_stand_with_bent_knees_over_their_feet(path, feet, kind, joints, stands_still):
    pose = standing(scene := scene_of(corpus.ROOT / path), "robot")
    assert [(leg.foot.kind, len(leg.joints)) for leg in pose.legs] == [(kind, joints)] * feet
    assert pose.can_stand_still == stands_still
    assert all(abs(leg.bend(pose.placed)) > 0.7 for leg in pose.legs)
    dynamics = tarsus.Dynamics(
        scene.replace(robots={"robot": scene.robots["robot"].replace(joints=pose.positions)})
    )
    q = dynamics.start_position()
    frames = [(leg, *dynamics.link_pose(q, leg.foot.link)) for leg in pose.legs]
    centers = np.array([at + turn @ leg.foot.center - (0, 0, pose.radius(leg)) for leg, at, turn in frames])
    assert centers[:, 2] == pytest.approx(-pose.height, abs=1e-3)
    assert centers[:, :2].mean(axis=0) == pytest.approx(dynamics.center_of_mass(q)[:2], abs=5e-3)


def test_the_holding_torques_are_mujocos():
    pose = standing(scene_of(HEXAPOD, joints={"*_hip": 0.3, "*_knee": -0.1}), "robot")
    assert pose.positions["left_hind_hip"] == 0.3  # a start pose that stands is kept
    model = mujoco.MjModel.from_xml_path(str(HEXAPOD))
    data = mujoco.MjData(model)
    data.qpos = [pose.positions[model.joint(index).name] for index in range(model.njnt)]
    mujoco.mj_forward(model, data)
    lifted, force = np.zeros(model.nv), np.array([0, 0, 2.1 * 9.81 / 6])
    for leg in pose.legs:
        body = data.body(leg.foot.link)
        foot = body.xpos + body.xmat.reshape(3, 3) @ (0, 0, -0.14)
        mujoco.mj_applyFT(model, data, force, np.zeros(3), foot, body.id, lifted)
    torques = [pose.torques[model.joint(index).name] for index in range(model.njnt)]
    assert torques == pytest.approx(data.qfrc_bias - lifted, abs=1e-6)


def test_sprawled_legs_that_start_stretched_out_get_level_thighs_and_upright_shanks():
    pose = standing(scene_of(HEXAPOD, joints={"*_knee": 1.4}), "robot")
    assert list(pose.positions.values()) == pytest.approx([0] * 18, abs=1e-3)
    assert pose.height == pytest.approx(0.15, abs=1e-4)


def test_a_tail_that_reaches_the_ground_is_no_leg():
    pose = standing(scenes.load(scenes.robot(quadruped(tail="-0.3 0 -0.31")), ground={}), "robot")
    assert [leg.foot.link for leg in pose.legs] == ["fl_shank", "fr_shank", "hl_shank", "hr_shank"]


def test_a_motors_strength_follows_from_its_voltage_and_its_gear():
    motor = {"torque_constant": 0.01, "resistance": 2, "max_voltage": 12, "max_current": 4}
    drives = {"*": {"motor": motor, "gear": {"ratio": 50, "friction": {"coulomb": 0.1, "load": 0.25}}}}
    knee = strengths(scene_of(HEXAPOD, drives=drives), "robot")["left_hind_knee"]
    assert knee.available(np.array([0, 8, 16, 24, 30])) == pytest.approx([2, 2, 1, 0, 0])
    assert knee.torque == pytest.approx(1.9 / 1.25)


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (HEXAPOD, {"drives": {}}, 'The leg of "left_front_shank" has no drives'),
        (HEXAPOD, {"base": "fixed"}, "fixed base"),
        (
            HEXAPOD,
            {"drives": {"*": {"servo": {"max_torque": 0.1}}}},
            r'_hip" needs 0.238 N m.*limit is 0.1 N m',
        ),
        (EXAMPLES / "servo.urdf", {"base": "floating"}, "has no feet"),
    ],
)
def test_a_robot_that_cannot_stand_is_told_why(model, keys, message):
    with pytest.raises(tarsus.TarsusError, match=message):
        standing(scene_of(model, **keys), "robot")
