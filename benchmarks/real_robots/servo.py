"""A geared servo that swings a pendulum. Each log is replayed whole, from its targets."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import mujoco
import numpy as np

from benchmarks.real_robots.evidence import Panel, Plot, Row
from benchmarks.real_robots.fits import SCENES, Fits, Trace, mean_error, record
from benchmarks.real_robots.in_mujoco import POSITION_VELOCITY_TORQUE, Rollouts, in_mujoco, with_scene_values
from tarsus.control.replaying import Script
from tarsus.formats.common.yaml_tree import parse_yaml
from tarsus.model.base.geometry import Array
from tarsus.model.scene import Scene
from tarsus.studies.identification import Identification

_STUDY = SCENES / "servo.yaml"
_DRIVE = "robots.robot.drives.shaft"
_OWN = {
    "max torque": {"min": 0.3, "max": 1.2, "start": 0.5},
    "heat capacity": {"min": 0.05, "max": 50, "start": 1, "scale": "log"},
    "thermal resistance": {"min": 1, "max": 300, "start": 20, "scale": "log"},
    "friction softness": {"min": 1e-4, "max": 0.9, "start": 0.01, "scale": "log"},  # 1 − impedance
    "quadratic damping": {"min": 0, "max": 0.01, "start": 0},
    "LuGre friction": {"min": 1e-4, "max": 0.1, "start": 0.005},
    "LuGre breakaway factor": {"min": 1, "max": 10, "start": 2},
    "LuGre speed": {"min": 0.02, "max": 3, "start": 0.3, "scale": "log"},
}


def _mujoco_model(scene: Scene, values: Mapping[str, float]) -> mujoco.MjSpec:
    """Build a `dcmotor` with a torque limit, a winding that heats, and LuGre friction beside the joint's."""
    setup = scene.robots["robot"]
    spec = with_scene_values(mujoco.MjSpec.from_file(str(setup.model.path)), scene)
    joint, k, resistance = spec.joint("shaft"), values["torque_constant"], values["resistance"]
    joint.armature, joint.frictionloss = values["inertia"], values["coulomb"]
    joint.damping[:2] = values["viscous"], values["quadratic damping"]
    joint.solref_friction[0], joint.solimp_friction[:2] = 2 * scene.step, 1 - values["friction softness"]
    spec.delete(spec.actuator("shaft/position"))
    kp, friction = k * setup.drives["shaft"].servo.voltage_gain / resistance, values["LuGre friction"]
    spec.add_actuator(target="shaft", trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_dcmotor(
        motorconst=[k, k],
        resistance=resistance,
        saturation=[values["max torque"], 0, 0],
        controller=[kp, 0, k**2 / resistance, 0, 0, 7.4],
        thermal=[values["thermal resistance"], values["heat capacity"], 0, 0.0039, 25, 25],
        lugre=[20, 0.1, friction, friction * values["LuGre breakaway factor"], values["LuGre speed"]],
        ctrlspec=POSITION_VELOCITY_TORQUE,
    )
    return spec


class _Rollouts(Rollouts):
    """An open winding is a controller without gains, whose voltage cancels the back-EMF."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._gains = self.model.actuator_gainprm[0, [4, 6]]

    def controls(self, script: Script, rows: Array) -> Array:
        return np.outer(script["shaft", "position"].take(rows, mode="clip"), (1, 0, 0))

    def settings(self, script: Script, rows: Array) -> Array:
        return script["shaft", "enabled"].take(rows, mode="clip").round()[:, None]

    def adopt(self, setting: Array) -> None:
        self.model.actuator_gainprm[0, [4, 6]] = setting * self._gains


def _in_mujoco(changes: dict[str, Any]) -> Identification:
    study = Identification(_STUDY, changes)
    return in_mujoco(study, _mujoco_model, _OWN, ["saturation_current", "load"], _Rollouts)


def _held_out(fits: Fits, name: str, study: Callable[[dict[str, Any]], Identification]) -> list[Trace]:
    """Stiction gives several local minima. So fit from two starts, and take the better on the fitted logs."""
    found = {
        f"{name}_{start}": fits.of(f"{name}_{start}", study({"parameters.coulomb.start": start}))
        for start in (0.005, 0.03)
    }
    return found[min(found, key=lambda own: record(own)["fitted_error"])].held_out()


def compare(fits: Fits) -> Iterator[Row | Plot]:
    """Fit the servo, and also without magnetic saturation and without friction that grows with the load."""
    keys = parse_yaml(_STUDY.read_text(encoding="utf-8"), _STUDY.name)[0]

    def without(name: str, further: dict[str, Any], changes: dict[str, Any]) -> Identification:
        parameters = {key: dict(own) for key, own in keys["parameters"].items() if key != name}
        return Identification(_STUDY, {"parameters": parameters} | further | changes)

    traces = {
        "Tarsus": _held_out(fits, "servo", partial(Identification, _STUDY)),
        "MuJoCo": _held_out(fits, "servo_mujoco", _in_mujoco),
    }
    yield Row(
        "Servo with a pendulum: mean error",
        "mrad",
        *(1e3 * mean_error(t) for t in traces.values()),
        at_most=30,
    )
    limit = {"path": f"{_DRIVE}.motor.max_current", "min": 0.5, "max": 3, "start": 1.2}
    for name, label, further in (
        ("saturation_current", "a current limit in place of saturation", {"parameters.max_current": limit}),
        (
            "load",
            "friction that ignores the load",
            {"set": keys["set"] | {f"{_DRIVE}.gear.friction.load": 0}},
        ),
    ):
        error = mean_error(_held_out(fits, f"servo_no_{name}", partial(without, name, further)))
        yield Row(f"The same, with {label}", "mrad", 1e3 * error, None)
    panels = []
    for logs in zip(*traces.values(), strict=True):
        curves = {"measured": (logs[0].time, logs[0].measured[:, 0])}
        curves |= {name: (log.time, log.simulated[:, 0]) for name, log in zip(traces, logs, strict=True)}
        panels.append(Panel(logs[0].run.removesuffix(".csv"), "time, s", "angle, rad", curves))
    yield Plot("servo", panels)
