"""A Unitree Go2 and an Aliengo that swing their legs in the air."""

import itertools
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.real_robots.evidence import Panel, Plot, Row
from benchmarks.real_robots.fits import (
    DATA,
    SCENES,
    STORED,
    Fits,
    Fitted,
    Trace,
    record,
    rms_error,
    select,
    stored,
)
from benchmarks.real_robots.in_mujoco import in_mujoco, with_scene_values
from tarsus.model.scene import Scene
from tarsus.studies.identification import Identification

_LOGS = DATA / "unitree_air"
_KINDS = ("hip", "thigh", "calf")
_MIRRORS = {"FL": (1, 1, 1), "FR": (1, -1, 1), "RL": (-1, 1, 1), "RR": (-1, -1, 1)}
_OF_THE_BENCH = ("base roll", "base pitch", "zero of *", "offset of *")
_IIT_GAINS = {
    f"robots.robot.drives.{joints}.servo": {"kp": 20, "kd": 1.5} for joints in ("*", "*_calf_joint")
}

_LEAD = 3.0  # ms; MuJoCo's replay answers a command sooner, so its latency starts higher by this

_SHARED = {
    **{
        loss: {"path": f"robots.robot.joint_losses.*.{loss}", "min": 0, "max": most, "each": True}
        for loss, most in (("friction", 2), ("damping", 1), ("armature", 0.1))
    },
    "base roll": {"path": "robots.robot.rpy.0", "min": -0.25, "max": 0.25},
    "base pitch": {"path": "robots.robot.rpy.1", "min": -0.25, "max": 0.25},
    "latency": {"path": "robots.robot.bus.latency", "min": "0 ms", "max": "50 ms"},
}
_OF_EACH_KIND = {
    "kp factor": {"min": 0.5, "max": 2, "start": 1, "scale": "log"},
    "quadratic damping": {"min": -0.01, "max": 0.05, "start": 0},
    "mass factor": {"min": 0.4, "max": 3, "start": 1, "scale": "log"},
    **{f"center shift {axis}": {"min": -0.07, "max": 0.07, "start": 0} for axis in "xyz"},
}
_OWN = {
    "friction time constant": {"min": 0.004, "max": 0.1, "start": 0.006, "scale": "log"},
    "friction softness": {"min": 1e-4, "max": 0.99, "start": 0.3, "scale": "log"},  # 1 − impedance
    **{f"{kind} {name}": keys for kind in _KINDS for name, keys in _OF_EACH_KIND.items()},
}


def _mujoco_model(robot: str, scene: Scene, values: Mapping[str, float]) -> mujoco.MjSpec:
    spec = with_scene_values(mujoco.MjSpec.from_file(str(_LOGS / f"{robot}.xml")), scene)
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    for kind, (leg, (x, y, z)) in itertools.product(_KINDS, _MIRRORS.items()):
        body, joint = spec.body(f"{leg}_{kind}"), spec.joint(f"{leg}_{kind}_joint")
        joint.solref_friction[0] = values["friction time constant"]
        joint.solimp_friction[:2] = 1 - values["friction softness"]
        joint.damping[1] = values[f"{kind} quadratic damping"]
        body.mass *= values[f"{kind} mass factor"]
        body.inertia *= values[f"{kind} mass factor"]
        signs = (x if kind == "hip" else 1, y, z)
        body.ipos += np.multiply(signs, [values[f"{kind} center shift {axis}"] for axis in "xyz"])
        servo = spec.actuator(f"{joint.name}/position")
        servo.gainprm[0] *= values[f"{kind} kp factor"]
        servo.biasprm[1] = -servo.gainprm[0]
    return spec


def _inertial_starts(nominal: Scene, fitted: Scene) -> dict[str, float]:
    """Return the factors and shifts that give MuJoCo's links the masses and centres of Tarsus's fit."""
    starts = {}
    for kind in _KINDS:
        old, new = (s.robots["robot"].weighed_model().link[f"FL_{kind}"].inertia for s in (nominal, fitted))
        starts[f"{kind} mass factor"] = new.mass / old.mass
        shifts = np.subtract(new.center, old.center).clip(-0.07, 0.07).tolist()
        starts |= {f"{kind} center shift {axis}": shift for axis, shift in zip("xyz", shifts, strict=True)}
    return starts


def _both(fits: Fits, robot: str, logs: str, held_out: str, *further: Mapping[str, Any]) -> dict[str, Fitted]:
    """Fit Tarsus without a study. MuJoCo starts from that fit, and gets every value that might help it."""
    own = fits.automatic(robot, SCENES / f"{robot}.yaml", logs=_LOGS / logs, held_out=_LOGS / held_out)
    path, changes = STORED / f"{robot}.yaml", {}
    if further:
        changes["identify.logs"] = [*(log.model_dump() for log in own.study.settings.logs), *further]
        own = stored(robot, Identification(path, changes))
    changes |= {"parameters": deepcopy(_SHARED), "identify.zeros": {"*": 0.15}}
    fitted = own.study.variables.overrides(own.point)
    changes["set"] = {"robots.robot.rpy": [0, 0, 0]} | {
        k: v for k, v in fitted.items() if ".inertias." not in k
    }
    changes["parameters.latency.start"] = f"{own.values['latency'] + _LEAD:.3f} ms"
    study = Identification(path, changes, own.study.job.runs)
    starts = _inertial_starts(study.scene, own.study.job.template.load(fitted))
    parameters = {name: keys | {"start": starts.get(name, keys["start"])} for name, keys in _OWN.items()}
    study = in_mujoco(study, partial(_mujoco_model, robot), parameters)
    return {"Tarsus": own, "MuJoCo": fits.of(f"{robot}_mujoco", study)}


def _on_another_bench(fit: Fitted) -> Fitted:
    """Leave out the stand's tilt and the encoders' zeros. Each is zero at the middle of its range."""
    is_local = [any(fnmatchcase(name, pattern) for pattern in _OF_THE_BENCH) for name in fit.values]
    return replace(fit, point=np.where(is_local, 0.5, fit.point))


def _row(label: str, traces: Mapping[str, list[Trace]], runs: str, at_most: float | None = None) -> Row:
    own, peer = (1e3 * rms_error(found, runs=runs) for found in traces.values())
    return Row(f"{label}: joints, RMS", "mrad", own, peer, at_most=at_most or 0.75 * peer)


def _panels(
    fit: Fitted, traces: Mapping[str, list[Trace]], run: str, start: float, end: float
) -> Iterator[Panel]:
    """Show how far each joint of one leg is from its smoothed target. The angles would coincide."""
    (commands,) = (own for own in fit.study.job.runs if own.name == run)
    for kind in _KINDS:
        curves, joint = {}, f"FL_{kind}_joint"
        for name, found in traces.items():
            (trace,) = select(found, f"{joint}/position", run)
            rows = (trace.time >= trace.time[0] + start) & (trace.time <= trace.time[0] + end)
            target = gaussian_filter1d(commands.command_at(("robot", joint, "position"), trace.time), 2)
            curves["measured"] = trace.time[rows], 1e3 * (trace.measured[:, 0] - target)[rows]
            curves[name] = trace.time[rows], 1e3 * (trace.simulated[:, 0] - target)[rows]
        title = f"{run.removesuffix('.csv')}, front left {kind}"
        yield Panel(title, "time, s", "angle − target, mrad", curves)


def compare(fits: Fits) -> Iterator[Row | Plot]:
    iit = {"file": str(_LOGS / "go2_iit.csv"), "set": _IIT_GAINS, "held_out": True}
    both = _both(fits, "go2", "go2_xing_*.csv", "go2_xing_[89].csv", iit)
    same = {name: fit.held_out() for name, fit in both.items()}
    other = {name: _on_another_bench(fit).held_out() for name, fit in both.items()}
    yield _row("Go2 in the air, the same motion again", same, "go2_xing_*", at_most=3.5)
    yield _row("Go2 of another laboratory, with other gains", other, "go2_iit*")
    seconds = (record(name)["cpu_time"] for name in ("go2", "go2_mujoco"))
    yield Row("Go2: CPU time of the stored fit", "s", *seconds, at_most=300, in_table=False)
    panels = (
        _panels(both["Tarsus"], *own, 14, 16.2) for own in ((same, "go2_xing_8.csv"), (other, "go2_iit.csv"))
    )
    yield Plot("go2", list(itertools.chain(*panels)))

    both = _both(fits, "aliengo", "aliengo_slow.csv", "aliengo_fast.csv")
    faster = {name: fit.held_out() for name, fit in both.items()}
    yield _row("Aliengo in the air, faster than in the fit", faster, "*")
    yield Plot("aliengo", list(_panels(both["Tarsus"], faster, "aliengo_fast.csv", 2.3, 4.3)))
