"""A cube that is thrown on a table. Each toss is simulated whole, from its first row."""

import math
from collections.abc import Iterator, Mapping

import mujoco
import numpy as np

from benchmarks.real_robots.evidence import Panel, Plot, Row
from benchmarks.real_robots.fits import SCENES, Fits, Trace, mean_error, select
from benchmarks.real_robots.in_mujoco import in_mujoco, with_scene_values
from tarsus.model.scene import Scene
from tarsus.studies.identification import Identification

_STUDY = SCENES / "tosses.yaml"
_ERRORS = (("cube/position", "position", "mm", 1e3), ("cube/orientation", "angle", "°", math.degrees(1)))
_OWN = {
    "time constant": {"min": 0.002, "max": 0.05, "start": 0.005, "scale": "log"},
    "damping ratio": {"min": 0.15, "max": 2, "start": 0.6, "scale": "log"},
    "impedance": {"min": 0.1, "max": 0.95, "start": 0.8},
    "impratio": {"min": 0.1, "max": 10, "start": 1, "scale": "log"},
}


def _mujoco_model(scene: Scene, values: Mapping[str, float]) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_file(str(SCENES / "cube.urdf"))
    spec.body("cube").add_freejoint()
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, values["impratio"]
    spec.option.gravity = scene.gravity
    table = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), priority=1)
    table.friction[0], table.solimp[0] = values["mu"], values["impedance"]
    table.solref = values["time constant"], values["damping ratio"]
    return with_scene_values(spec, scene)


def _panels(traces: Mapping[str, list[Trace]]) -> Iterator[Panel]:
    curves = {}
    for name, found in traces.items():
        first = select(found, "cube/position")[0]
        curves["measured"] = first.time - first.time[0], 1e3 * first.measured[:, 2]
        curves[name] = first.time - first.time[0], 1e3 * first.simulated[:, 2]
    yield Panel("the first held-out toss", "time, s", "height, mm", curves)
    for channel, quantity, unit, factor in _ERRORS:
        curves = {}
        for name, found in traces.items():
            errors = np.sort([np.linalg.norm(t.error, axis=1).mean() for t in select(found, channel)])
            shown = errors[: round(0.97 * len(errors))]
            curves[name] = factor * shown, 100 * np.arange(1, len(shown) + 1) / len(errors)
        yield Panel(f"{quantity} errors", f"mean error, {unit}", "tosses below it, %", curves)


def compare(fits: Fits) -> Iterator[Row | Plot]:
    study = Identification(_STUDY)
    peer = in_mujoco(study, _mujoco_model, _OWN, ["restitution"])
    traces = {
        "Tarsus": fits.of("tosses", study).held_out(),
        "MuJoCo": fits.of("tosses_mujoco", peer).held_out(),
    }
    for channel, quantity, unit, factor in _ERRORS:
        own, other = (factor * mean_error(found, channel) for found in traces.values())
        yield Row(f"Cube, tossed: mean {quantity} error", unit, own, other, at_most=0.8 * other)
    yield Plot("tosses", list(_panels(traces)))
