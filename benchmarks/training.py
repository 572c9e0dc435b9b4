"""Trains four robots with the default settings, and judges each by running its exported scene.

A training goes on a minute at a time, until the robot has met the target twice in a row. The scenes are those
of `tarsus new`. The H1 needs `UNITREE_RL_GYM`, a checkout of github.com/unitreerobotics/unitree_rl_gym.
"""

import os
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

import tarsus
from benchmarks.measure import Result
from benchmarks.peer import robot_spec, without_visuals
from tarsus.analysis.falls import fall_time
from tarsus.control.policy.network import load_network
from tarsus.formats.scenes.named_files import EXAMPLES
from tarsus.studies.robustness.task import travel_of

_ROBOTS = Path(sysconfig.get_path("purelib")) / "cmeel.prefix/share/example-robot-data/robots"
_GO1, _GO2 = _ROBOTS / "go1_description/urdf/go1.urdf", _ROBOTS / "go2_description/urdf/go2.urdf"
_SPEED, _SECONDS, _SETTLED = 0.5, 20.0, 2.0
_GO2_SAMPLES = 1_500_000


class Walk(NamedTuple):
    """A run under the command 0.5 m/s, without its first two seconds."""

    speed: float  # zero after a fall [m/s]
    steps: tuple[float, float]  # the fewest and the most that any foot took in a cycle of the gait
    recording: tarsus.Recording

    @property
    def error(self) -> float:
        return 100 * abs(self.speed / _SPEED - 1)

    @property
    def is_good(self) -> bool:
        return self.error <= 20 and self.steps[0] > 0.9 and self.steps[1] < 1.1


def train_go1(folder: Path) -> Iterator[Result]:
    yield from _until_it_walks("Go1", _GO1, folder, 10)
    speed = _in_mujoco(_GO1, tarsus.load(folder / "policy" / "scene.yaml"))
    yield Result(
        "Go1 in MuJoCo, speed off by",
        100 * abs(speed / _SPEED - 1),
        "%",
        at_most=20,
        detail=f"{speed:.2f} m/s",
    )


def train_bolt(folder: Path) -> Iterator[Result]:
    yield from _until_it_walks("Bolt", _ROBOTS / "bolt_description/robots/bolt.urdf", folder, 60)


def train_h1(folder: Path) -> Iterator[Result]:
    if checkout := os.environ.get("UNITREE_RL_GYM"):
        yield from _until_it_walks("H1", Path(checkout) / "resources/robots/h1/urdf/h1.urdf", folder, 60)
    else:
        print("The H1 is skipped. Set UNITREE_RL_GYM to a checkout of unitreerobotics/unitree_rl_gym.")


def train_hexapod(folder: Path) -> Iterator[Result]:
    yield from _until_it_walks("hexapod", EXAMPLES / "hexapod.urdf", folder, 60)


def train_go2(folder: Path) -> Iterator[Result]:
    """Train on ideal drives and on the hardware's, with equal samples, and run both on the hardware's."""
    hardware = {"robots.robot.hardware": "unitree_go2"}
    for name, overrides in (("ideal", {}), ("hardware", hardware)):
        scene, out, label = _new_scene(_GO2, folder), folder / name, f"Go2 trained on {name} drives"
        result = tarsus.train(scene, out, minutes=1, overrides=overrides)
        while (share := result["samples"] / _GO2_SAMPLES) < 0.99:
            minutes = result["wall_time"] / 60
            result = tarsus.train(scene, out, minutes=min(minutes / share, minutes + 3), overrides=overrides)
        walk = _walk(result, hardware)
        yield Result(f"{label}, speed", walk.speed, "m/s", detail=_effort(result))
        for quantity in ("copper_loss", "electrical_input"):
            energy = np.interp(
                [_SETTLED, _SECONDS], walk.recording.time, walk.recording[f"robot/energy/{quantity}"]
            )
            yield Result(f"  {quantity.replace('_', ' ')}", np.diff(energy)[0] / (_SECONDS - _SETTLED), "W")
        on_hardware = _commanded(result, hardware | {"duration": 6})
        found = tarsus.margins(on_hardware, only=["latency", "payload", "floor_friction", "push"], seeds=2)
        for quantity, margin in sorted(found["margins"].items()):
            yield Result(f"  limit of {quantity.replace('_', ' ')}", margin["limit"], "in SI units")


def _new_scene(robot: Path, folder: Path) -> Path:
    tarsus.new_scene(robot, folder / "robot.yaml", force=True)
    return folder / "robot.yaml"


def _until_it_walks(name: str, robot: Path, folder: Path, most: int) -> Iterator[Result]:
    scene, was_good = _new_scene(robot, folder), False
    for minutes in range(1, most + 1):
        result = tarsus.train(scene, folder / "policy", minutes=minutes)
        walk = _walk(result, {})
        if was_good and walk.is_good:
            break
        was_good = walk.is_good
    detail = f"{walk.speed:.2f} m/s; {_effort(result)}"
    yield Result(f"{name}, speed off by", walk.error, "%", at_most=20, detail=detail)
    yield Result(f"{name}, fewest steps of a foot in a cycle", walk.steps[0], "", at_least=0.9)
    yield Result(f"{name}, most steps of a foot in a cycle", walk.steps[1], "", at_most=1.1)


def _effort(result: dict[str, Any]) -> str:
    times = f"{result['wall_time'] / 60:.1f} min, {result['cpu_time'] / 60:.1f} min of CPU"
    return f"{result['samples'] / 1e6:.2f} million samples, {times}, {result['threads']} threads"


def _commanded(result: dict[str, Any], overrides: dict[str, Any]) -> Any:
    changes = {"duration": _SECONDS, "robots.robot.controller.command": [_SPEED, 0, 0]}
    return tarsus.load(result["files"]["scene"], changes | overrides)


def _walk(result: dict[str, Any], overrides: dict[str, Any]) -> Walk:
    scene = _commanded(result, overrides | {"record.rate": 100})
    run, model = tarsus.Simulator(scene).run(), scene.robots["robot"].model
    counted, seconds = run.time >= _SETTLED, _SECONDS - _SETTLED
    forward = travel_of(run, "robot")[counted, 0]
    steps = []
    for foot in result["feet"]:
        load = sum(run[f"robot/links/{link}/contact_force"][counted, 2] for link in model.links_beyond(foot))
        flights = np.diff(run.time[counted][load > 0.01 * 9.81 * model.mass])
        steps.append(np.count_nonzero(flights > 0.1 * result["period"]) * result["period"] / seconds)
    speed = (forward[-1] - forward[0]) / seconds if fall_time(run, "robot") is None else 0.0
    return Walk(speed, (min(steps), max(steps)), run)


def _in_mujoco(urdf: Path, scene: Any) -> float:
    """The forward speed [m/s] under MuJoCo's default contacts, with observations that are built here."""
    setup = tarsus.Simulator(scene).scene.robots["robot"]
    policy, drives = setup.controller, setup.joint_drives()
    gains = {joint: (drives[joint].servo.kp, drives[joint].servo.kd) for joint in policy.joints}
    spec = robot_spec(without_visuals(urdf), gains)
    spec.body("base").fullinertia[3:] = 0  # MuJoCo refuses the file's placeholder for this massless link
    for joint in policy.joints:
        spec.joint(joint).frictionloss = setup.model.joint[joint].friction
    model, network, pose = spec.compile(), load_network(policy.file), np.array(policy.action.pose)
    data, action, speeds = mujoco.MjData(model), np.zeros(len(pose)), []
    data.qpos[2], data.qpos[7:] = 0.35, pose
    mujoco.mj_forward(model, data)
    while data.time < _SECONDS:
        axes = data.xmat[1].reshape(3, 3)
        phase = np.sin(2 * np.pi * (data.time / policy.observations[-1].period + np.array([0, 0.25])))
        seen = [data.qvel[3:6], -axes[2], [_SPEED, 0, 0], data.qpos[7:] - pose, data.qvel[6:], action, phase]
        action = network(np.concatenate(seen)[None])[0]
        data.ctrl = pose + policy.action.scale * action
        speeds += [data.qvel[:3] @ axes[:, 0]] * (data.time > _SETTLED)
        mujoco.mj_step(model, data, round(1 / (policy.rate * model.opt.timestep)))
    return float(np.mean(speeds)) if data.xmat[1, 8] > 0.8 else 0.0
