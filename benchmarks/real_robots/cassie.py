"""The biped Cassie, which lands from jumps. Each landing is replayed from its first row and its torques."""

from collections.abc import Iterator, Mapping

import mujoco

from benchmarks.real_robots.evidence import Panel, Plot, Row
from benchmarks.real_robots.fits import DATA, SCENES, Fits, Trace, rms_error, select
from benchmarks.real_robots.in_mujoco import in_mujoco, with_scene_values
from tarsus.model.scene import Scene
from tarsus.studies.identification import Identification

_STUDY = SCENES / "cassie_fit.yaml"
# Cross-validation on the fitted landings chose these. It gained nothing from `solimp`, `impratio`, quadratic
# damping, armature, or friction and torque factors at the other joints.
_OWN = {
    "contact time constant": {"min": 0.001, "max": 0.05, "start": 0.005, "scale": "log"},
    "contact damping ratio": {"min": 0.1, "max": 5, "start": 1.2, "scale": "log"},
    "hip_roll torque factor": {"min": 0.5, "max": 1.5, "start": 1},
    "knee torque factor": {"min": 0.5, "max": 1.5, "start": 0.85},
    "toe torque factor": {"min": 0.5, "max": 1.5, "start": 1},
    "knee friction": {"min": 0, "max": 30, "start": 1},
    "toe friction": {"min": 0, "max": 10, "start": 1.7},
    "knee damping": {"min": 0, "max": 15, "start": 1},
}


def _mujoco_model(scene: Scene, values: Mapping[str, float]) -> mujoco.MjSpec:
    spec = with_scene_values(mujoco.MjSpec.from_file(str(DATA / "cassie_landing" / "cassie.xml")), scene)
    setup, spec.option.cone = scene.robots["robot"], mujoco.mjtCone.mjCONE_ELLIPTIC
    floor = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), priority=1)
    floor.friction[0] = values["mu"]
    floor.solref = values["contact time constant"], values["contact damping ratio"]
    for name, spring in setup.per_joint(setup.joint_springs).items():
        spec.joint(name).stiffness[:2] = spring.stiffness, spring.quadratic or 0
    for name, drive in setup.joint_drives().items():
        joint, motor = spec.joint(name), name.rpartition("_")[0]
        joint.armature += drive.gear.inertia if drive.gear else 0
        joint.frictionloss = values.get(f"{motor} friction", 0)
        joint.solref_friction[0], joint.solimp_friction[:2] = 2 * scene.step, 0.99
        joint.damping[0] += values["knee damping"] * (motor == "knee")
        spec.actuator(f"{name}/torque").gear[0] = values.get(f"{motor} torque factor", 1)
    return spec


def _panels(traces: Mapping[str, list[Trace]], run: str) -> Iterator[Panel]:
    for joint, title in (
        ("knee_joint", "knee spring"),
        ("ankle_spring_joint", "heel spring"),
        ("toe", "toe"),
    ):
        curves = {}
        for name, found in traces.items():
            (trace,) = select(found, f"joints/{joint}_left/position", f"landing_{run}.csv")
            curves["measured"] = 1e3 * trace.time, trace.measured[:, 0]
            curves[name] = 1e3 * trace.time, trace.simulated[:, 0]
        yield Panel(f"landing {run}, left {title}", "time, ms", "angle, rad", curves)


def compare(fits: Fits) -> Iterator[Row | Plot]:
    peer = in_mujoco(Identification(_STUDY), _mujoco_model, _OWN, ["sole *", "* load friction"])
    traces = {
        "Tarsus": fits.of("cassie", Identification(_STUDY)).held_out(),
        "MuJoCo": fits.of("cassie_mujoco", peer).held_out(),
    }
    own, other = (1e3 * rms_error(found) for found in traces.values())
    yield Row("Cassie, 50 ms of a landing: joints, RMS", "mrad", own, other, at_most=0.75 * other)
    yield Plot("cassie", [*_panels(traces, "01"), *_panels(traces, "12")])
