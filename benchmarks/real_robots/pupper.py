"""A Pupper v2 that rocks on its feet, and rolls over when it does so faster."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import mujoco
import numpy as np

from benchmarks.real_robots.evidence import Panel, Plot, Row
from benchmarks.real_robots.fits import DATA, SCENES, STORED, Fits, Fitted, Trace, rms_error, select
from benchmarks.real_robots.in_mujoco import in_mujoco, with_scene_values
from tarsus.formats.common.yaml_tree import parse_yaml
from tarsus.model.scene import Scene
from tarsus.studies.identification import Identification
from tarsus.studies.identification.automatic.planning import first_seconds
from tarsus.studies.identification.runs import Run

_LOGS = DATA / "pupper_ground"
_FITTED, _HELD_OUT = ("front", "side_b", "one_joint_air"), ("side_a", "diagonal", "side_fast_fall")
# These columns have the opposite sign to the URDF's. In the air all four legs sag inwards, and all four
# abduction angles are negative, although the URDF turns both sides about the same axis.
_FLIPPED = ("rightFrontLegMotor", "rightRearLegMotor")
_TRUNK = "pupper_v2_dji_chassis"
_KINDS = {"abduction": "*[tr]LegMotor", "hip": "*UpperLegMotor", "knee": "*LowerLegMotor"}

_OWN = {
    "contact time constant": {"min": 0.008, "max": 0.2, "start": 0.03, "scale": "log"},
    "contact damping ratio": {"min": 0.2, "max": 5, "start": 1, "scale": "log"},
    "contact softness": {"min": 0.01, "max": 0.9, "start": 0.1, "scale": "log"},  # 1 − impedance
    "impedance ratio": {"min": 0.05, "max": 20, "start": 1, "scale": "log"},
    "spinning friction": {"min": 1e-5, "max": 0.02, "start": 5e-4, "scale": "log"},
    "rolling friction": {"min": 1e-5, "max": 0.02, "start": 5e-4, "scale": "log"},
    "friction softness": {"min": 1e-3, "max": 0.9, "start": 0.1, "scale": "log"},
    "quadratic damping": {"min": -0.01, "max": 0.03, "start": 0},
}
# The ground's μ and the trunk's centre [m] at which MuJoCo's fit starts. Rigid legs have two optima: one with
# feet that grip, and one in which a slippery floor stands in for the legs' elasticity.
_STARTS = {"gripping": (0.8, 0.0, -0.048), "slipping": (0.12, 0.038, -0.024)}


def _mujoco_model(scene: Scene, values: Mapping[str, float]) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_file(str(_LOGS / "pupper.urdf"))
    for joint in spec.joints:
        joint.solimp_friction[:2] = 1 - values["friction softness"]
        joint.damping[1] = values["quadratic damping"]
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = 1, 0
    if scene.ground:
        spec.body(_TRUNK).add_freejoint()
        floor = spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), priority=1, condim=6
        )
        floor.friction = values["floor mu"], values["spinning friction"], values["rolling friction"]
        floor.solref = values["contact time constant"], values["contact damping ratio"]
        floor.solimp[:2] = 1 - values["contact softness"]
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, values["impedance ratio"]
    return with_scene_values(spec, scene)


def _in_mujoco(runs: list[Run], start: str) -> Identification:
    """Give MuJoCo the study that Tarsus chose. Each kind of joint gets its own friction and armature."""
    file, (mu, x, y) = STORED / "pupper.yaml", _STARTS[start]
    starts = {"floor mu": mu, f"{_TRUNK} center x": f"{x} m", f"{_TRUNK} center y": f"{y} m"}
    parameters = {
        name: keys | {"start": starts.get(name, keys["start"])}
        for name, keys in parse_yaml(file.read_text(encoding="utf-8"), file.name)[0]["parameters"].items()
        if ".gear." not in repr(keys)
    }
    height = {"path": f"robots.robot.inertias.{_TRUNK}.center.2", "min": "-0.06 m", "max": "0.04 m"}
    parameters.setdefault(f"{_TRUNK} center z", height)
    for kind, joints in _KINDS.items():
        for loss, first, most in (("friction", 0.1, 1), ("armature", 0.003, 0.03)):
            path = f"robots.robot.joint_losses.{joints}.{loss}"
            parameters[f"{kind} {loss}"] = {"path": path, "min": 0, "max": most, "start": first}
    study = Identification(file, {"parameters": parameters}, runs)
    return in_mujoco(study, _mujoco_model, _OWN)


def _mujoco_fit(fits: Fits, runs: list[Run]) -> Fitted:
    """Fit the first seconds from each start, and then the whole logs from the better, as Tarsus does."""
    short = [first_seconds(run) for run in runs if run.held_out_from == math.inf]
    rough = {start: fits.of(f"pupper_mujoco_{start}", _in_mujoco(short, start)) for start in _STARTS}
    best = min(rough, key=lambda start: _cost(rough[start]))
    study = _in_mujoco(runs, best)
    study.start = rough[best].point
    return fits.of("pupper_mujoco", study)


def _cost(fit: Fitted) -> float:
    """The loss on the fitted logs, with the study's own weights."""
    residuals = fit.study.job({"task": "residuals", "point": fit.point.tolist()})
    with fit.study.fitting(1, None, None, None) as (fitting, _):
        return float(np.sum((residuals / fitting.noise[fit.study.job.channel_of]) ** 2))


def _angle(traces: list[Trace], run: str, axis: int) -> Trace:
    """Return the roll (0) or the pitch (1) of one run."""
    (tilt,) = select(traces, "imu/rpy", f"{run}.csv")
    return replace(tilt, measured=tilt.measured[:, [axis]], error=tilt.error[:, [axis]])


def _panel(title: str, unit: str, traces: Mapping[str, Trace], scale: float, end: float = math.inf) -> Panel:
    curves = {}
    for name, trace in traces.items():
        rows = trace.time < end
        curves["measured"] = trace.time[rows], scale * trace.measured[rows, 0]
        curves[name] = trace.time[rows], scale * np.unwrap(trace.simulated[rows, 0])
    return Panel(title, "time, s", unit, curves)


def compare(fits: Fits) -> Iterator[Row | Plot]:
    own = fits.automatic(
        "pupper",
        SCENES / "pupper.yaml",
        logs=[_LOGS / f"{name}.csv" for name in _FITTED],
        held_out=[_LOGS / f"{name}.csv" for name in _HELD_OUT],
        in_air=_LOGS / "one_joint_air.csv",
        mapping={f"{joint}.pos": f"-{joint}/position" for joint in _FLIPPED},
    )
    peer = _mujoco_fit(fits, own.study.job.runs)
    both = {"Tarsus": own.held_out(), "MuJoCo": peer.held_out()}

    errors = [1e3 * rms_error(traces) for traces in both.values()]
    yield Row("Pupper, rocking on its feet: joints, RMS", "mrad", *errors, at_most=0.75 * errors[1])
    for run in _HELD_OUT:
        errors = [1e3 * rms_error(traces, runs=f"{run}.csv") for traces in both.values()]
        yield Row(f"Pupper, {run}: joints, RMS", "mrad", *errors, in_table=False)
    for run, title, most in (("side_a", "sideways", None), ("diagonal", "across a diagonal", 60)):
        for axis, name in enumerate(("roll", "pitch")):
            errors = [1e3 * rms_error([_angle(traces, run, axis)], "rpy") for traces in both.values()]
            yield Row(
                f"Pupper, rocking {title}: {name}, RMS", "mrad", *errors, at_most=most, in_table=bool(most)
            )
    falls = {name: _angle(traces, "side_fast_fall", 0) for name, traces in both.items()}
    real = math.degrees(abs(falls["Tarsus"].measured).max())
    rolls = [math.degrees(abs(np.unwrap(fall.simulated[:, 0])).max()) for fall in falls.values()]
    yield Row("Pupper, side_fast_fall: largest roll", "°", *rolls, at_least=90, in_table=False)
    misses = [abs(roll - real) for roll in rolls]
    yield Row(f"Pupper, rolling over by {real:.0f}°: error of the largest roll", "°", *misses)

    panels = []
    for joint, title in (("leftFrontLegMotor", "abduction"), ("leftFrontLowerLegMotor", "knee")):
        held = {name: select(traces, f"{joint}/position", "side_a.csv")[0] for name, traces in both.items()}
        panels.append(_panel(f"side_a, left front {title}, holding", "mrad", held, 1e3))
    for run, axis in (("side_a", 0), ("diagonal", 0), ("diagonal", 1), ("side_fast_fall", 0)):
        angles = {name: _angle(traces, run, axis) for name, traces in both.items()}
        panels.append(_panel(f"{run}, {('roll', 'pitch')[axis]}", "degrees", angles, math.degrees(1), 8))
    yield Plot("pupper", panels)
