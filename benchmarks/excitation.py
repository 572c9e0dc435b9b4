"""The forecast of `tarsus excite`, against fits to synthetic logs of its motion with known values."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

import tarsus
from benchmarks.measure import Result
from benchmarks.real_robots.fits import SCENES
from tarsus.model.base.geometry import Array
from tarsus.studies.identification import Identification
from tarsus.studies.identification.automatic import forecast
from tarsus.studies.identification.automatic.drafting import draft_study
from tarsus.studies.identification.automatic.excitation import RATE

SCENE, SEEDS, DURATION = SCENES / "go2.yaml", 2, 10.0

_POSE = {"robots.robot.joints": {"*_thigh_joint": 0.8, "*_calf_joint": -1.6}}
_APART = _POSE | {"robots.robot.self_collision": False}
_FINE_STEP = 2.5e-4  # s, an eighth of the scene's
_LOSSES = ("friction", "damping", "armature")  # their true values are a fifth above the assumed ones


def _positions(overrides: dict[str, Any], joints: list[str], targets: Array) -> Array:
    def controller(time: float, _: Any) -> tarsus.Commands:
        row = min(round(time * RATE), len(targets) - 1)
        return tarsus.Commands(position=dict(zip(joints, targets[row].tolist(), strict=True)))

    fine = {"step": _FINE_STEP, "robots.robot.bus.rate": 1 / _FINE_STEP, "record.rate": RATE}
    scene = tarsus.load(SCENE, overrides | fine)
    run = tarsus.Simulator(scene, controller=controller, control_rate=RATE).run(DURATION)
    return np.column_stack([run[f"robot/joints/{joint}/position"] for joint in joints])


def _noise(seed: int, shape: tuple[int, ...]) -> Array:
    """Noise of the assumed size, whose correlation integrates to the time between independent rows."""
    memory = math.exp(-2 * forecast.RATE / RATE)
    white = np.random.default_rng(seed).normal(size=shape)
    return forecast.RESIDUAL * lfilter([math.sqrt(1 - memory**2)], [1, -memory], white, axis=0)


def excite_forecast(folder: Path) -> Iterator[Result]:
    """Fit all of the forecast's values to logs of a Go2, and compare the intervals of those it reveals."""
    motion, log = folder / "motion.csv", folder / "log.csv"
    result = tarsus.excite(SCENE, motion, duration=DURATION, overrides=_POSE, workers=1)
    joints, rows = list(result["joints"]), np.loadtxt(motion, delimiter=",", skiprows=2)
    titles = ",".join(["time", *(f"{joint}.{end}" for end in ("target", "pos") for joint in joints)])

    def study(positions: Array) -> Identification:
        np.savetxt(log, np.hstack([rows, positions]), delimiter=",", header=titles, comments="")
        draft = draft_study(SCENE, log, (), None, _APART, {"hold_out": 0})
        keys = forecast.forecast_study(draft)
        keys["identify"] |= {"rate": 100}
        return Identification(draft.study(keys), runs=draft.runs)

    expected = result["parameters"]
    truth = {name: own["value"] * (1.2 if name.endswith(_LOSSES) else 1) for name, own in expected.items()}
    clean = _positions(study(rows[:, 1:] + 0.02).study.overrides(truth), joints, rows[:, 1:])
    revealed = [name for name, own in expected.items() if own["revealed"]]
    reaches, covered = [], []
    for seed in range(SEEDS):
        (fit := study(clean + _noise(seed, clean.shape))).run(workers=1)
        found = fit.result()["parameters"]
        reaches.append([abs(np.subtract(found[n]["interval"], found[n]["value"])).max() for n in expected])
        covered += [found[n]["interval"][0] <= truth[n] <= found[n]["interval"][1] for n in revealed]
    ratios = dict(
        zip(expected, np.mean(reaches, axis=0) / [own["within"] for own in expected.values()], strict=True)
    )
    for label, names in (("revealed", revealed), ("other", [n for n in expected if n not in revealed])):
        detail = ", ".join(f"{name} {ratios[name]:.2f}" for name in names)
        median = float(np.median([ratios[name] for name in names]))
        yield Result(f"Fit's interval / forecast, {len(names)} {label}", median, "median", 0.7, 1.4, detail)
    yield Result("Intervals of revealed values that cover", 100 * float(np.mean(covered)), "%", 85)
