"""What a step costs with a learnt friction law, beside a constant μ. The law's data are synthetic."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tarsus
from benchmarks.g1 import STATE
from benchmarks.measure import Result, fastest, replay
from tarsus.friction.onsets import Onsets

PAIR = {"between": ["rubber", "floor"]}
MU = 0.6

_WALK = {"record.channels": STATE, "robots.robot.controller.steps": 4}


def _learnt_model(path: Path) -> str:
    """Each surface grips more across its grain, with a scatter of 8%."""
    random, count = np.random.default_rng(0), 600
    direction, orientation = random.uniform(-np.pi, np.pi, (2, count))
    mean = MU - 0.07 * np.cos(2 * direction) - 0.03 * np.cos(2 * (direction + orientation))
    static, sliding = mean * random.lognormal(0, 0.08, (2, count))
    angles = np.nan, direction, orientation
    onsets = Onsets(
        "drawn", np.arange(count), *PAIR["between"], *angles, np.nan, static, 0.85 * sliding, "", True
    )
    tarsus.train_friction(onsets, folds=0).save(path)
    return str(path)


def _block(path: Path, **keys: Any) -> Path:
    block = {"type": "box", "size": [0.2, 0.12, 0.03], "rpy": [0, 0, 0.5]}
    path.write_text(json.dumps({"duration": 10, "objects": {"robot": block}} | keys))
    return path


def friction_step(folder: Path) -> Iterator[Result]:
    model = _learnt_model(folder / "model.npz")
    laws = ({"mu": MU}, {"model": model}, {"model": model, "field": {"length": 0.1}})
    for label, scene, fidelity in (
        ("biped, type2", "biped", "type2"),
        ("biped, type5", "biped", "type5"),
        ("block at rest", _block(folder / "rest.yaml", gravity=[3, 0, -9]), None),
        ("block sliding", _block(folder / "slide.yaml", gravity=[7, 0, -7]), None),
    ):
        keys = _WALK if scene == "biped" else {"record.channels": ["*/body/position"]}
        runs = [
            tarsus.Simulator(tarsus.load(scene, keys | {"friction": [PAIR | law]}), fidelity) for law in laws
        ]
        steps = runs[0].scene.duration / runs[0].scene.step
        constant, learnt, field = fastest(*map(replay, runs))
        detail = f"{1e6 * learnt / steps:.1f} µs against {1e6 * constant / steps:.1f}"
        detail += f"; {field / constant:.2f}× as a field"
        yield Result(
            f"Learnt friction over constant: {label}", learnt / constant, "×", at_most=1.2, detail=detail
        )
