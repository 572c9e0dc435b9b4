"""Writing a scene's robot as MJCF. MuJoCo compiles each file, and its model is compared with the scene."""

import mujoco
import numpy as np
import pytest
from support import scenes
from support.data.mjcf_models import MODELS, load, needs_models

import tarsus
from tarsus.control.completion import complete
from tarsus.formats.robots.mjcf.writing import MjcfDocument

pytestmark = pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")

ARM = """<mujoco><compiler meshdir="meshes" settotalmass="3"/>
  <default><position kp="7" gear="2"/><joint range="-90 90" actuatorfrcrange="-4 4"/></default>
  <asset><mesh file="tip.obj"/></asset>
  <include file="parts/arm.xml"/>
  <actuator><motor name="first" joint="a&amp;b" gear="3" ctrlrange="-1 1" armature="0.01"/></actuator>
  <actuator><position name="second" joint="elbow" armature="0.01"/></actuator>
  <sensor><actuatorfrc actuator="first"/></sensor>
  <keyframe><key name="home" qpos="0.1 0.2" ctrl="1 0.2"/></keyframe>
</mujoco>"""
PARTS = """<mujoco><worldbody><body name="upper">
  <joint name="a&amp;b" axis="0 1 0"/><geom size=".1" pos="0 0 -.2"/>
  <body name="lower" pos="0 0 -.4"><joint name="elbow" axis="0 1 0"/><geom type="mesh" mesh="tip"/></body>
</body></worldbody></mujoco>"""
TIP = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def written(scene, path, delays=None):
    scene = complete(scene)
    MjcfDocument(scene, "robot", path).write(scene, delays or {}, "")
    return mujoco.MjModel.from_xml_path(str(path))


def mass_matrix(model, q):
    data, matrix = mujoco.MjData(model), np.zeros((model.nv, model.nv))
    data.qpos[len(data.qpos) - len(q) :] = q
    mujoco.mj_forward(model, data)
    for row, unit in zip(matrix, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, row, unit)
    return matrix


@pytest.fixture
def arm(tmp_path):
    for name, text in {"arm.xml": ARM, "parts/arm.xml": PARTS, "meshes/tip.obj": TIP}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "arm.xml"


def test_copy_has_the_scenes_values_and_keeps_the_rest(arm):
    changes = {
        "drives": {"a&b": {"servo": {"kp": 20, "kd": 0.5, "max_torque": 9}}},
        "joint_losses": {"elbow": {"friction": 0.3, "damping": 0.1}},
        "joint_springs": {"elbow": {"stiffness": 2, "cubic": 4, "rest": 0.5}},
        "inertias": {"lower": {"mass": 0.7}},
    }
    old = mujoco.MjModel.from_xml_path(str(arm))
    scene = load(arm, {f"robots.robot.{key}": value for key, value in changes.items()})
    new = written(scene, arm.parent / "out" / "deep" / "new.xml", {"a&b": 0.005})
    assert [new.actuator(index).name for index in range(new.nu)] == ["first", "second"]
    assert new.body_mass[1:] == pytest.approx([old.body_mass[1], 0.7], rel=1e-6)
    assert new.dof_armature == pytest.approx([0.09, 0.04]) and not new.actuator_armature.any()
    assert (new.dof_frictionloss[1], new.jnt_stiffness[1], new.qpos_spring[1]) == pytest.approx((0.3, 2, 0.5))
    assert new.jnt_stiffnesspoly[1].tolist() == [0, 4]
    assert new.actuator_delay.tolist() == [0.005, 0] and (new.nmesh, new.nsensor, new.nkey) == (1, 1, 1)
    new.actuator_delay[:] = new.actuator_history[:] = 0
    for target, torque in ((0.3, 20 * (0.3 - 0.1) - 0.5 * 1.0), (5, 9)):
        data = mujoco.MjData(new)
        data.qpos[0], data.qvel[0], data.ctrl = 0.1, 1.0, [target, 0.1]
        mujoco.mj_forward(new, data)
        assert data.qfrc_actuator == pytest.approx([torque, 2 * 7 * 0.1])


@pytest.mark.parametrize(("kd", "integrator", "iterations"), [(0.5, "EULER", 1), (500, "IMPLICITFAST", 100)])
def test_solver_is_changed_only_for_a_servo_that_needs_it(arm, kd, integrator, iterations):
    arm.write_text(ARM.replace("<asset>", '<option iterations="1"/><asset>'))
    model = written(load(arm, {"robots.robot.drives.elbow.servo.kd": kd}), arm.with_name("new.xml"))
    assert model.opt.integrator == getattr(mujoco.mjtIntegrator, f"mjINT_{integrator}")
    assert model.opt.iterations == iterations
    mujoco.mj_step(model, data := mujoco.MjData(model), 200)
    assert not data.warning.number.any()


def test_only_an_earlier_export_that_is_no_input_is_replaced(arm):
    copy = arm.with_name("copy.xml")
    for _ in range(2):
        written(load(arm), copy)
    for source, target in (
        (arm, arm.parent / "parts" / "arm.xml"),
        (arm, arm.parent / "meshes" / "tip.obj"),
        (copy, copy),
    ):
        before = target.read_bytes()
        with pytest.raises(tarsus.TarsusError, match="would be lost"):
            written(load(source), target)
        assert target.read_bytes() == before


def test_urdf_becomes_a_model_with_the_same_dynamics(tmp_path):
    scene = scenes.load(scenes.robot("biped"))
    model = written(scene, tmp_path / "biped.xml")
    dynamics = tarsus.Dynamics(scene)
    angles = np.random.default_rng(0).uniform(-0.3, 0.3, model.nq - 7)
    expected = dynamics.mass_matrix(np.concatenate([[0, 0, 0, 1, 0, 0, 0], angles]))
    assert mass_matrix(model, angles) == pytest.approx(expected, abs=1e-4)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert not data.ncon
    mujoco.mj_step(model, data, 1000)
    assert data.ncon and data.qpos[2] > 0


def test_names_stay_text(tmp_path):
    name = 'a"/><!-- &'
    text = scenes.pendulum().replace('"hinge"', '"a&quot;/&gt;&lt;!-- &amp;"'.replace("/", ""))
    scene = scenes.load(scenes.robot(text, drives={"*": {}}), ground=None)
    model = written(scene, tmp_path / "a.xml")
    assert model.joint(0).name == model.actuator(0).name == name.replace("/", "")


def test_loop_that_only_the_scene_closes_is_refused(tmp_path):
    robot = scenes.robot(scenes.chain(3), closures={"pin": {"link": "link3", "position": [0, 0, -0.3]}})
    with pytest.raises(tarsus.TarsusError, match='closures, such as "pin"'):
        written(scenes.load(robot, ground=None), tmp_path / "a.xml")


@needs_models
@pytest.mark.parametrize("name", ["gymnasium/half_cheetah", "dm_control/humanoid", "mjlab/go1"])
def test_published_model_keeps_its_dynamics(name, tmp_path):
    old = mujoco.MjModel.from_xml_path(str(MODELS[name]))
    new = written(load(MODELS[name], {"leave_out": ["*"]}), tmp_path / "copy.xml")
    assert mass_matrix(new, old.qpos0) == pytest.approx(mass_matrix(old, old.qpos0), rel=1e-5, abs=1e-5)
    for key in ("dof_damping", "actuator_gear", "actuator_gainprm", "actuator_ctrlrange", "geom_size"):
        assert getattr(new, key) == pytest.approx(getattr(old, key), rel=1e-6)
