"""What a frame costs: the G1 with its visual meshes on rough ground, among 100 crates."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import tarsus
from benchmarks import g1
from benchmarks.measure import REPEATS, Result

HEAD = {"link": "torso_link", "position": [0.1, 0, 0.45]}
NOISE = {"noise_growth": 0.004, "dropout": 0.01}
CAMERA = {"type": "camera", "rpy": [0, 0.6, 0], "fov": "87 deg"} | HEAD | NOISE
VGA = {"width": 640, "height": 480}
SENSORS: dict[str, dict[str, Any]] = {
    "depth, 160 × 120": CAMERA,
    "depth, 640 × 480": CAMERA | VGA,
    "all images, 640 × 480": CAMERA | VGA | {"images": ["depth", "segmentation", "color"]},
    "scan, 16 × 1800": {"type": "scanner", "beams": 1800, "rings": 16, "elevations": [-0.5, 0.1]} | HEAD,
}


def _scene(folder: Path) -> tarsus.Simulator:
    crates = {"type": "box", "size": [0.2, 0.2, 0.2], "position": [1, -2], "count": [10, 10, 1]}
    keys = {
        "terrain": {"hills": {"type": "rough", "size": [20, 20], "amplitude": 0.1}},
        "objects": {"crate": crates | {"spacing": [0.5, 0.45, 0]}},
        "robots": {"robot": {"model": str(g1.URDF), "base": "fixed", "sensors": SENSORS}},
    }
    (folder / "seen.yaml").write_text(json.dumps(keys))
    return tarsus.Simulator(folder / "seen.yaml")


def _seconds_to_read(simulator: tarsus.Simulator, name: str) -> float:
    image = "range" if SENSORS[name]["type"] == "scanner" else "depth"
    began = time.process_time()
    simulator.read(f"robot/sensors/{name}/{image}")
    return time.process_time() - began


def cameras(folder: Path) -> Iterator[Result]:
    simulator = _scene(folder)
    simulator.snapshot()
    yield Result("First frame, which reads the meshes", _seconds_to_read(simulator, next(iter(SENSORS))), "s")
    times: dict[str, list[float]] = {name: [] for name in SENSORS}
    for _ in range(REPEATS):
        simulator.step(100)
        for name in SENSORS:
            times[name].append(_seconds_to_read(simulator, name))
    for name, seconds in times.items():
        yield Result(f"One frame: {name}", 1e3 * median(seconds), "ms")
