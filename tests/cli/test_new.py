import re
from pathlib import Path

import numpy as np
import pytest
from support import scenes
from support.data.corpus import G1, ROOT, TALOS, needs_corpus
from support.data.mjcf_models import MODELS, needs_models
from support.rigs.quadrupeds import quadruped

import tarsus

pytestmark = pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")


@needs_corpus
@pytest.mark.parametrize("urdf", [G1, TALOS], ids=["G1", "Talos"])
def test_a_humanoids_new_scene_walks_twenty_steps(command, urdf):
    scene = command("new", urdf, "--json").json()["scene"]
    figures = command("run", scene, "--set", "record.rate=20", "--json").json()["robots"]["robot"]
    assert figures["distance"] > 15 * tarsus.load(scene).robots["robot"].controller.step_length
    assert figures["max_inclination"] < np.radians(10)


@needs_corpus
@pytest.mark.parametrize("name", ["solo12", "anymal", "panda", "ur5_robot", "bolt", "iris", "romeo", "tiago"])
def test_any_robots_new_scene_runs(command, name):
    assert command("new", min(ROOT.rglob(f"{name}.urdf")), "--out", "scene.yaml").code == 0
    result = command("run", "scene.yaml", "--duration", 0.5, "--set", "record.rate=20", "--json").json()
    assert result["duration"] == pytest.approx(0.5)
    assert (result["robots"]["robot"]["max_tracking_error"] or 0) < np.radians(10)


@pytest.mark.parametrize("joint", ["hinge", "null", "12", "a: b #c", "knee[0]*", "левый", "1e3"])
def test_a_joint_of_any_name_gets_its_servo(command, joint):
    Path("arm.urdf").write_text(scenes.pendulum().replace("hinge", joint), encoding="utf-8")
    assert command("new", "arm.urdf").code == 0
    assert tarsus.load("arm.yaml").robots["robot"].joint_drives()[joint].servo.kp > 0


def test_the_scene_finds_its_robot_from_another_folder(command):
    for folder in ("robots", "scenes"):
        Path(folder).mkdir()
    Path("robots/arm.urdf").write_text(scenes.pendulum())
    assert command("new", "robots/arm.urdf", "--out", "scenes/hold.yaml").code == 0
    assert command("check", "scenes/hold.yaml").code == 0


def test_the_commented_keys_work_once_they_are_switched_on(command):
    Path("box.urdf").write_text(scenes.box())
    text = command("new", "box.urdf", "--out", "-").out
    for key in ("position:", "pushes:", "  - {link"):
        text = text.replace(f"# {key}", key)
    Path("box.yaml").write_text(text)
    setup = tarsus.load("box.yaml").robots["robot"]
    assert (setup.position, setup.pushes[0].link) == ((0, 0, 1), "body")


def test_no_file_is_replaced_unasked_and_the_robots_never(command):
    Path("arm.urdf").write_text(scenes.pendulum())
    Path("arm.yaml").write_text("mine")
    outcome = command("new", "arm.urdf")
    assert (outcome.code, Path("arm.yaml").read_text()) == (2, "mine")
    assert "--force" in outcome.err
    assert command("new", "arm.urdf", "--force").code == 0
    assert "servo" in Path("arm.yaml").read_text()
    assert command("new", "arm.urdf", "--force", "--out", "arm.urdf").code == 2
    assert Path("arm.urdf").read_text() == scenes.pendulum()


@needs_models
@pytest.mark.parametrize(("name", "passive"), [("mjlab/go1", 0), ("gymnasium/hopper", 3)])
def test_an_mjcf_models_new_scene_holds_the_joints_that_have_actuators(command, name, passive):
    assert command("new", MODELS[name], "--out", "scene.yaml").code == 0
    assert command("check", "scene.yaml", "--json").json()["robots"]["robot"]["drives"]["passive"] == passive
    result = command("run", "scene.yaml", "--duration", 0.3, "--set", "record.rate=20", "--json").json()
    assert result["robots"]["robot"]["max_tracking_error"] < np.radians(10)


def test_a_program_gets_the_same_scene(command):
    Path("arm.urdf").write_text(scenes.pendulum())
    assert tarsus.new_scene("arm.urdf") == command("new", "arm.urdf", "--out", "-").out
    assert tarsus.new_scene("arm.urdf", "mine.yaml") == Path("mine.yaml").read_text()
    with pytest.raises(tarsus.TarsusError, match="exists"):
        tarsus.new_scene("arm.urdf", "mine.yaml")


def test_a_robot_without_a_file_is_refused(command):
    blade = "{length: 0.1, section: {diameter: 1 mm}, material: steel, objective: end_loads}"
    Path("blade.yaml").write_text(f"robots: {{robot: {{beams: {{blade: {blade}}}}}}}")
    assert "names no robot's file" in command("new", "blade.yaml", "--out", "scene.yaml").err


@needs_corpus
@pytest.mark.parametrize("urdf", [G1, TALOS], ids=["G1", "Talos"])
def test_the_commented_soles_cover_the_estimated_pads(urdf, tmp_path):
    (tmp_path / "scene.yaml").write_text(re.sub(r"# (\w+_sole:)", r"\1", tarsus.new_scene(urdf)))
    pads = tarsus.load(tmp_path / "scene.yaml").robots["robot"].pads
    for side in ("left", "right"):
        sole = pads.pop(f"{side}_sole")
        corners = np.array([pad.position for pad in pads.values() if pad.link == sole.link])
        gaps = np.linalg.norm(corners[:, None] - sole.node_positions(), axis=2).min(axis=1)
        assert (len(gaps), gaps.max() < 1e-4) == (4, True)


@needs_corpus
def test_a_robot_without_a_gait_stands_if_it_can_and_is_told_how_to_learn_one(command):
    text = command("new", min(ROOT.rglob("solo.urdf")), "--out", "my solo.yaml").out
    assert "4 legs with 2." in text and "tarsus train 'my solo.yaml'" in text
    assert tarsus.load("my solo.yaml").robots["robot"].controller.type == "stand"
    result = command("run", "my solo.yaml", "--duration", 1, "--set", "record.rate=20", "--json").json()
    assert result["robots"]["robot"]["max_inclination"] < np.radians(1)

    bolt = command("new", min(ROOT.rglob("bolt.urdf")), "--json").json()
    assert bolt["train"] == "tarsus train bolt.yaml" and "keeps stepping" in bolt["no_gait"]
    assert abs(tarsus.load("bolt.yaml").robots["robot"].joints["FL_KFE"]) > 0.5
    drone = command("new", min(ROOT.rglob("iris.urdf")), "--json").json()
    assert drone["train"] is None and "no feet" in drone["no_gait"]


def test_legs_that_need_the_files_closed_loops_are_found_to_stand(command):
    scene = command("new", quadruped(rods=True), "--json").json()["scene"]
    assert tarsus.load(scene).robots["robot"].controller.type == "stand"
    result = command("run", scene, "--duration", 1, "--set", "record.rate=20", "--json").json()
    assert result["robots"]["robot"]["max_inclination"] < np.radians(2)


@needs_corpus
def test_a_quadrupeds_new_scene_trots(command):
    written = command("new", min(ROOT.rglob("solo12.urdf")), "--json").json()
    figures = command("run", written["scene"], "--set", "record.rate=20", "--json").json()["robots"]["robot"]
    assert written["no_gait"] is None
    assert figures["distance"] > 3 * tarsus.load(written["scene"]).robots["robot"].controller.speed
    assert figures["max_inclination"] < np.radians(10)
