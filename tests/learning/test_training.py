"""`tarsus train`. Only the tests that are marked `needs_torch` import PyTorch, and only when they run."""

import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import scenes
from typer.testing import CliRunner

import tarsus
from tarsus.cli import app
from tarsus.control.policy.network import load_network
from tarsus.formats.scenes.changes import vary
from tarsus.formats.scenes.named_files import EXAMPLES
from tarsus.learning.environments.task import Task
from tarsus.learning.training.episodes import Episodes
from tarsus.learning.training.mirror import find_mirror
from tarsus.learning.training.motion import Motion, channels_of, critic_mirror
from tarsus.learning.training.onnx_export import policy_model
from tarsus.learning.training.plan import Plan
from tarsus.learning.training.rewards import Reward
from tarsus.model.parts.policies import NetworkFile
from tarsus.studies.training.checkpoint import Checkpoint

HEXAPOD = EXAMPLES / "hexapod.urdf"
SAMPLE = Path(__file__).parent / "samples" / "checkpoint_version_1.npz"
SMALL = {"training.copies": 4, "training.layers": [4], "step": 0.005}  # as in that sample
SERVOS = {"*": {"servo": {}}}

needs_torch = pytest.mark.skipif(
    not (find_spec("rsl_rl") or os.environ.get("CI")), reason="the extra `train` is not installed"
)


def hexapod(drives=SERVOS, scene=None, **keys):
    return scenes.scene_file(scenes.robot(HEXAPOD, drives=drives, **keys), **scene or {})


def quadruped(size=1.0, wheels=False):
    """Legs of two rods. Its masses grow with the cube of its size, so all sizes are geometrically similar."""
    mass, rod = size**3, 0.2 * size
    trunk = np.array([0.5, 0.2, 0.1]) * size
    parts = [
        scenes.link(
            "trunk", 8 * mass, scenes.box_inertia(8 * mass, trunk), shapes=scenes.shape("box", size=trunk)
        )
    ]
    inertia, middle, end = 0.002 * size**5, (0, 0, -rod / 2), (0, 0, -rod)
    for leg, (x, y) in {"fl": (1, 1), "fr": (1, -1), "hl": (-1, 1), "hr": (-1, -1)}.items():
        foot = "" if wheels else scenes.shape("sphere", end, radius=0.02 * size)
        hip = (0.2 * x * size, 0.15 * y * size, 0)
        parts += [scenes.link(f"{leg}_thigh", 0.5 * mass, inertia, middle)]
        parts += [scenes.link(f"{leg}_shank", 0.3 * mass, inertia, middle, foot)]
        parts += [scenes.joint(f"{leg}_hip", "trunk", f"{leg}_thigh", xyz=hip, limits=(-2, 2))]
        parts += [scenes.joint(f"{leg}_knee", f"{leg}_thigh", f"{leg}_shank", xyz=end, limits=(-2.6, 0))]
        if wheels:
            parts += [scenes.link(f"{leg}_tyre", 0.3, 0.001, shapes=scenes.shape("sphere", radius=0.06))]
            parts += [scenes.joint(f"{leg}_wheel", f"{leg}_shank", f"{leg}_tyre", xyz=end)]
    return scenes.write(scenes.urdf(*parts), ".urdf")


def task_of(plan, count=1):
    task = Task(plan.scene, count, step=plan.step, channels=channels_of(plan.body), reward=lambda *_: 0.0)
    return task, Motion(task.batch, plan.body)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (lambda: scenes.scene_file(scenes.robot(scenes.box())), "no feet"),
        (lambda: hexapod({}), "no drives"),
        (lambda: hexapod({"*": {"servo": {"max_torque": 0.05}}}), "too weak to stand"),
        (lambda: hexapod(base="fixed"), "fixed base"),
        (lambda: hexapod(scene={"ground": None}), "needs the ground"),
        (
            lambda: hexapod(controller={"type": "policy", "observations": [{"type": "gravity"}]}),
            "type: command",
        ),
        (lambda: hexapod(scene={"training": {"commands": {"forward": [1, 0]}}}), r"Give \[low, high\]"),
        (lambda: hexapod(scene={"training": {"rewards": {"heet": 1}}}), 'Did you mean "heat"'),
        (lambda: tarsus.load(hexapod(), {"seed": 3}), "as `overrides`"),
        (lambda: hexapod(scene={"fidelity": "type1"}), "Use type2"),
        (hexapod, r"needs the package torch.*\[train\]"),
    ],
)
def test_what_cannot_be_trained_is_refused_without_pytorch(scene, message, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(tarsus.TarsusError, match=message):
        tarsus.train(scene(), tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("name", ["policy.onnx", "scene.yaml", "report.html"])
def test_a_file_of_the_user_is_not_overwritten(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(tarsus.TarsusError, match="would be lost"):
        tarsus.train(HEXAPOD, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_only_stiff_servos_are_softened_and_a_policy_keeps_its_own():
    drives = {
        "left_front_hip": {"servo": {"kp": 50}},
        "*": {"servo": {"kp": 40}},
        "*_knee": {"servo": {"kp": 1}},
    }

    def gains(**keys):
        found = Plan(hexapod(drives, **keys), {}).scene.robots["robot"].joint_drives()
        return found["left_front_hip"].servo.kp, found["left_front_knee"].servo.kp

    assert 1 < gains()[0] <= 1.8 / 0.5 and gains()[1] == 1  # 1.8 N m is the servos' limit
    assert gains(scene={"training": {"soften": False}}) == (40, 1)
    terms = [{"type": "command"}, {"type": "phase", "period": 0.4}]
    assert gains(controller={"type": "policy", "observations": terms}) == (40, 1)


def test_the_policy_gets_the_servos_that_a_built_in_controller_would_have_added():
    assert not tarsus.load("hexapod").robots["robot"].drives
    assert len(Plan(EXAMPLES / "hexapod.yaml", {}).policy.joints) == 18


def test_soft_impacts_are_subdivided_in_training_only_if_the_scene_asks():
    drives = {"*": {"servo": {}, "gear": {"inertia": 1e-4, "stiffness": {"k": [100]}}}}
    plans = [Plan(hexapod(drives, {"solver": keys}), SMALL) for keys in ({}, {"refine": True})]
    assert [Episodes(plan, 1, [0])._task.batch.scene().solver.refine for plan in plans] == [False, True]
    assert plans[0].scene.solver.refine  # as in the exported scene


def test_six_legs_make_two_tripods():
    body = Plan(HEXAPOD, {}).body
    first = {foot.link for foot, phase in zip(body.feet, body.phases, strict=True) if phase == body.phases[0]}
    assert first == {"left_front_shank", "right_middle_shank", "left_hind_shank"}


def test_mirrored_actions_give_the_mirrored_observations():
    plan = Plan(HEXAPOD, {"solver.tolerance": 1e-8})
    task, motion = task_of(plan, 2)
    mirror = find_mirror(plan.body, task.batch.scene().robots["robot"])
    task.actions.steer(np.array([[0.3, 0.1, 0.2], [0.3, -0.1, -0.2]]))
    motion.read(np.arange(2))
    for action in np.random.default_rng(0).normal(0, 0.5, (3, 18)):
        task.step(np.array([action, mirror.action @ action]))
        motion.read()
    seen = np.hstack([task.observations.current(), motion.for_critic()])
    seen[1, task.observations.slices["phase"]] *= -1  # half a cycle later
    assert np.abs(seen[0] - seen[1]).max() > 1
    np.testing.assert_allclose(seen[1], critic_mirror(mirror) @ seen[0], atol=1e-3)


@pytest.mark.parametrize(
    "change", [{"inertias.body.center": [0, 0.03, 0]}, {"drives.left_hind_knee.servo.max_torque": 1}]
)
def test_a_lopsided_robot_gets_no_mirror(change):
    overrides = {f"robots.robot.{path}": value for path, value in change.items()}
    assert Episodes(Plan(hexapod(), SMALL | overrides), 1, [0]).mirror is None


def test_similar_robots_of_different_sizes_get_the_same_rewards():
    terms = []
    for size in (1.0, 4.0):  # by Froude's law, the larger one takes twice as long
        plan = Plan(quadruped(size), {})
        root, path = size**0.5, "robots.robot.controller.rate"
        plan.scene = vary(plan.scene, {path: 50 / root})
        plan.scene = vary(plan.scene, {"robots.robot.drives.*.servo.kd": size**4.5})
        task, motion = task_of(plan)
        reward, command = (
            Reward(plan.body, plan.settings.rewards),
            np.array([[0.4 * root], [0], [0.3 / root]]),
        )
        motion.read(np.arange(1))
        for _ in range(6):
            task.step(np.linspace(-1, 1, 8)[None])
            motion.read()
        reward(motion, task.batch.time, command, np.ones((1, 8)))
        terms.append({name: float(value[0]) for name, value in reward.terms.items()})
    assert min(terms[0][name] for name in ("heat", "energy", "tilt", "sway")) > 1e-4
    assert terms[1] == pytest.approx(terms[0], rel=0.15, abs=1e-3)


def test_a_standing_motor_costs_its_copper_loss():
    motor = {"resistance": 2.0, "torque_constant": 0.5, "max_voltage": 24, "continuous_current": 1.5}
    plan = Plan(hexapod({"*": {"servo": {}, "motor": motor}}), {})
    (task, motion), reward = task_of(plan), Reward(plan.body, plan.settings.rewards)
    for _ in range(100):
        task.step(np.zeros((1, 18)))
    motion.read(np.arange(1))
    reward(motion, task.batch.time, np.zeros((3, 1)), np.zeros((1, 18)))
    currents = np.array([task.batch.read(f"robot/joints/{joint}/torque") for joint in plan.body.joints]) / 0.5
    assert reward.terms["heat"] == pytest.approx(np.mean((currents / 1.5) ** 2), rel=0.01)
    watts = reward.terms["energy"] * plan.body.weight * plan.body.speed
    assert watts == pytest.approx(2.0 * np.sum(currents**2), rel=0.01) and watts > 1


def test_wheels_are_commanded_in_speed_and_roll_without_slip():
    plan = Plan(quadruped(wheels=True), {})
    task, motion = task_of(plan)
    turns = np.array([joint.endswith("wheel") for joint in plan.body.joints], dtype=float)
    for _ in range(150):
        task.step(turns[None])
    motion.read(np.arange(1))
    assert motion.velocity[0] == pytest.approx(plan.policy.action.scale[2] * 0.06, rel=0.05)
    assert motion.touches.all() and motion.sole_speed.max() < 1e-4
    for command, steps in (
        ([1, 0, 0], False),
        ([1, 0, 0.5], True),
    ):  # the reward and the policy's clock agree
        task.actions.steer(np.array([command]))
        assert task.observations.current()[0, task.observations.slices["phase"]].any() == steps
        assert plan.body.swing_at(np.array([0.1]), np.transpose([command])).any() == steps


def test_the_frozen_checkpoint_opens_and_gives_its_policy():
    checkpoint = Checkpoint.read(SAMPLE)
    assert checkpoint.total("samples") == 96 * len(checkpoint.curves["reward"]) > 0
    network = load_network(NetworkFile("policy.onnx", "sample", policy_model(checkpoint.state)))
    assert (network.observations, network.actions) == (65, 18)


@pytest.mark.parametrize("fault", ["truncated", "pickle", "nan", "newer"])
def test_a_bad_checkpoint_is_refused(fault, tmp_path):
    arrays, path = dict(np.load(SAMPLE)), tmp_path / "checkpoint.npz"
    changes = {
        "pickle": {"scene": np.array([{}])},
        "nan": {"state/actor/bias0": [np.nan]},
        "newer": {"version": 2},
    }
    np.savez(path, **arrays | changes.get(fault, {}))
    if fault == "truncated":
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(tarsus.TarsusError, match="Upgrade" if fault == "newer" else "damaged"):
        Checkpoint.read(path)


@needs_torch
def test_the_return_rises_and_the_exported_network_is_the_trained_one():
    from tarsus.learning.training.learner import Learner

    episodes = Episodes(Plan(quadruped(), {"training.copies": 64}), 1, [0])
    learner = Learner(episodes, (32, 16), 1, 0)
    rewards = [learner.iterate()["reward"] for _ in range(14)]
    assert np.mean(rewards[-3:]) > 1.15 * np.mean(rewards[:3])
    seen, mirror = episodes.observe().policy.astype(float), episodes.mirror
    network = load_network(NetworkFile("policy.onnx", "trained", policy_model(learner.state())))
    assert np.abs(network(seen)).max() > 0.2
    np.testing.assert_allclose(network(seen), learner.act(seen), atol=1e-4)
    np.testing.assert_allclose(network(seen @ mirror.observation), network(seen) @ mirror.action, atol=1e-4)

    resumed = Learner(episodes, (32, 16), 1, 1)
    resumed.restore(learner.state())
    np.testing.assert_equal(resumed.state(), learner.state())


@needs_torch
@pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")
def test_a_training_resumes_after_ctrl_c_and_writes_a_scene_that_runs(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    shutil.copy(SAMPLE, tmp_path / "checkpoint.npz")
    first = tarsus.train(HEXAPOD, tmp_path, overrides=SMALL, threads=1, progress=interrupt)
    assert first["stopped"] == "interrupted" and first["samples"] == first["resumed"] + 96 > 96
    assert "Footfalls" in (tmp_path / "report.html").read_text(encoding="utf-8")

    minutes = Checkpoint.read(tmp_path / "checkpoint.npz").scene_time / 60 + 1e-6
    settings = [f"--set={path}={value}" for path, value in SMALL.items()]
    words = ["train", str(HEXAPOD), f"--minutes={minutes}", f"--out={tmp_path}", "--json", *settings]
    second = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert (second["stopped"], second["resumed"], second["notes"]) == ("time", first["samples"], [])
    assert second["samples"] == first["samples"] + 96

    run = tarsus.Simulator(second["files"]["scene"]).run(0.1)
    network = load_network(
        NetworkFile("", "resumed", policy_model(Checkpoint.read(tmp_path / "checkpoint.npz").state))
    )
    np.testing.assert_allclose(
        run["robot/policy/action"][-1:], network(run["robot/policy/observation"][-1:].copy())
    )
    assert not run.scene.robots["robot"].pushes
    with pytest.raises(tarsus.TarsusError, match="other joints, terms, layers"):
        tarsus.train(HEXAPOD, tmp_path, overrides=SMALL | {"training.layers": [6]})
