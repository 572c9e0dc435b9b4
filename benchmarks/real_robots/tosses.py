"""A cube that is thrown on a table."""

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import mujoco

from benchmarks.peer import DT
from benchmarks.real_robots.evidence import Plot, Row
from benchmarks.real_robots.fits import SCENES, Fits, mean_error
from benchmarks.real_robots.in_mujoco import in_mujoco
from tarsus.formats.scenes.study_file import load_study
from tarsus.model.scene import Scene
from tarsus.studies.identification import Identification

_STUDY = SCENES / "tosses.yaml"
_HALF = 0.0524  # half the cube's width [m]
_RADIUS = 0.005  # the estimated radius of its rounded corners [m]
_CENTERS = [f"{x} {y} {z}" for x, y, z in itertools.product((_RADIUS - _HALF, _HALF - _RADIUS), repeat=3)]
_SOLREF = {
    "time_constant": {"min": 2 * DT, "max": 0.1, "start": 0.02, "scale": "log"},
    "damping_ratio": {"min": 0.1, "max": 3, "start": 1, "scale": "log"},
}


def _mujoco_model(is_rounded: bool, _: Scene, values: Mapping[str, float]) -> mujoco.MjSpec:
    spheres = "".join(f'<geom size="{_RADIUS}" pos="{center}"/>' for center in _CENTERS)
    shapes = spheres if is_rounded else f'<geom type="box" size="{_HALF} {_HALF} {_HALF}"/>'
    contact = f'friction="{values["mu"]}" solref="{values["time_constant"]} {values["damping_ratio"]}"'
    return mujoco.MjSpec.from_string(f"""<mujoco><option cone="elliptic"/><default><geom {contact}/></default>
        <worldbody><geom type="plane" size="0 0 1"/><body name="cube"><freejoint/>
        <inertial pos="0 0 0" mass="0.37" diaginertia="0.00081 0.00081 0.00081"/>
        {shapes}</body></worldbody></mujoco>""")


def _rounded(folder: Path) -> dict[str, Any]:
    text = (SCENES / "cube.urdf").read_text(encoding="utf-8")
    spheres = "".join(
        f'<collision><origin xyz="{center}"/><geometry><sphere radius="{_RADIUS}"/></geometry></collision>'
        for center in _CENTERS
    )
    path = folder / "rounded.urdf"
    path.write_text(text[: text.index("<collision>")] + spheres + "</link></robot>", encoding="utf-8")
    return {"set": {"robots.robot.model": str(path)}}


def _soft() -> dict[str, Any]:
    """A spring-damper at each corner: four on the lower face, and four on the upper."""
    faces = {"lower": -_HALF, "upper": _HALF}
    pads = {
        name: {"link": "cube", "position": [0, 0, z], "size": [2 * _HALF] * 2} for name, z in faces.items()
    }
    parameters = {
        key: {"paths": [f"robots.robot.pads.{name}.{key}" for name in faces], "scale": "log"} | bounds
        for key, bounds in (("stiffness", {"min": 2e3, "max": 4e5}), ("damping", {"min": 10, "max": 2e3}))
    }
    mu = load_study(_STUDY).parameters["mu"]
    return {"set": {"robots.robot.pads": pads}, "parameters": {"mu": mu} | parameters}


def _errors(fits: Fits, name: str, study: Identification) -> tuple[float, float]:
    traces = fits.of(f"tosses_{name}", study).held_out()
    return 1e3 * mean_error(traces, "cube/position"), math.degrees(mean_error(traces, "cube/orientation"))


def compare(fits: Fits) -> Iterator[Row | Plot]:
    """Fit several contact models. Each one's target is a fifth below MuJoCo's error with that shape."""
    sliding = {"parameters.sliding_mu": {"path": "friction.0.sliding_mu", "min": 0.05, "max": 0.5}}
    sharp = {"rigid": {}, "springs": _soft(), "sliding": sliding}
    for is_rounded, models in ((False, sharp), (True, {"rounded": _rounded(fits.folder)})):
        study = in_mujoco(
            Identification(_STUDY), partial(_mujoco_model, is_rounded), _SOLREF, ["restitution"]
        )
        peer = _errors(fits, "mujoco" + "_rounded" * is_rounded, study)
        for name, changes in models.items():
            own = _errors(fits, name, Identification(_STUDY, changes))
            for at, (quantity, unit) in enumerate((("position", "mm"), ("angle", "°"))):
                yield Row(
                    f"Cube, {name}: mean {quantity} error", unit, own[at], peer[at], at_most=0.8 * peer[at]
                )
