"""Squats, jumps, drops and pushes, in the scenes from `tarsus new` with only the controller changed."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

import tarsus
from benchmarks import g1
from benchmarks.gaits import tilts
from benchmarks.measure import Result
from benchmarks.real_robots.fits import DATA
from tarsus.control.legs import standing
from tarsus.formats.scenes.named_files import EXAMPLES
from tarsus.model.scene import Push, Record, Scene

_CORPUS = g1.URDF.parents[2]
_LATENCY = {"bus": {"rate": 500, "latency": 0.004}}
ROBOTS: dict[str, tuple[Path, dict[str, Any]]] = {
    "Talos": (_CORPUS / "talos_data/robots/talos_reduced.urdf", {}),
    "G1": (g1.URDF, {}),
    "Solo 8": (_CORPUS / "solo_description/robots/solo.urdf", {}),
    "Solo 12": (_CORPUS / "solo_description/robots/solo12.urdf", {}),
    "A1": (_CORPUS / "a1_description/urdf/a1.urdf", {}),
    "ANYmal B": (_CORPUS / "anymal_b_simple_description/robots/anymal.urdf", {}),
    "Hexapod": (EXAMPLES / "hexapod.urdf", {}),
    "Cassie": (DATA / "cassie_landing/cassie.xml", {}),
    "Go2 on its hardware": (
        _CORPUS / "go2_description/urdf/go2.urdf",
        {"hardware": "unitree_go2"} | _LATENCY,
    ),
    "G1 on its hardware": (g1.URDF, {"hardware": "unitree_g1"} | _LATENCY),
}
HEIGHT, DEPTH, GRAVITY = 0.05, 0.2, 9.81


def _scenes(folder: Path) -> Iterator[tuple[str, Callable[..., Scene]]]:
    """For each robot, a function that loads its new scene with another controller."""
    for name, (path, keys) in ROBOTS.items():
        content = YAML(typ="safe").load(tarsus.new_scene(path))
        content.pop("duration", None)

        def load(content: Any = content, keys: Any = keys, **controller: Any) -> Scene:
            content["robots"]["robot"] |= keys | {"controller": controller}
            (folder / "scene.yaml").write_text(json.dumps(content), encoding="utf-8")
            return tarsus.load(folder / "scene.yaml")

        yield name, load


def _forces(recording: tarsus.Recording) -> dict[str, Any]:
    links = recording.scene.robots["robot"].model.link
    names = {link: f"robot/links/{link}/contact_force" for link in links}
    return {link: recording[name] for link, name in names.items() if name in recording}


def _stays_up(recording: tarsus.Recording) -> bool:
    """Whether it ends upright and at rest, and only its feet have touched the ground."""
    model = recording.scene.robots["robot"].model
    feet = {leg.foot.link for leg in standing(recording.scene, "robot").legs}
    touched = {model.rigid_root(link) for link, force in _forces(recording).items() if force.any()}
    is_still = np.linalg.norm(recording["robot/momentum"][-1]) < 0.05 * model.mass
    return bool(touched <= feet and is_still and tilts(recording, model.root.name)[-1] < 5)


def _motion(scene: Scene) -> tuple[tarsus.Recording, dict[str, Any], str]:
    """Run a scene. If the robot does not stay up, its measured motion counts as zero."""
    recording = tarsus.Simulator(scene).run()
    motion = tarsus.summarize(recording)["robots"]["robot"]["motion"]
    motion["measured"] = (motion["measured"] or 0.0) * _stays_up(recording)
    return recording, motion, "{kind} of {part}".format(**motion["limit"]) if motion["limit"] else ""


def _around(value: float, share: float) -> tuple[float, float]:
    return round((1 - share) * value, 1), round((1 + share) * value, 1)


def jumps(folder: Path) -> Iterator[Result]:
    for name, load in _scenes(folder):
        _, motion, limit = _motion(load(type="squat", depth=DEPTH))
        planned = round(100 * motion["planned"], 1)
        yield Result(f"{name}, squat", 100 * motion["measured"], "cm", *_around(planned, 0.05), limit)

        recording, motion, _ = _motion(load(type="jump", height=HEIGHT))
        rows = recording.time <= motion["time"] - 0.25 * motion["flight_time"]
        force = sum(_forces(recording).values())[rows, 2]
        mass = recording.scene.robots["robot"].model.mass
        takeoff = np.flatnonzero(force)[-1] + 2
        speed = np.trapezoid(force[:takeoff] / mass - GRAVITY, recording.time[:takeoff])
        detail = (
            f"by the flight time {100 * GRAVITY * motion['flight_time'] ** 2 / 8:.2f}, "
            f"by the ground's impulse {100 * speed**2 / (2 * GRAVITY):.2f}"
        )
        yield Result(f"{name}, jump of 5 cm", 100 * motion["measured"], "cm", 4.5, 5.5, detail)

        _, motion, limit = _motion(load(type="jump", height=3))
        planned = round(100 * motion["planned"], 1)
        detail = f"{planned} planned, {limit}"
        yield Result(f"{name}, highest jump", 100 * motion["measured"], "cm", *_around(planned, 0.1), detail)


def _largest(scene: Scene, change: Callable[[float], dict[str, Any]], most: float) -> float:
    """The largest size of a change to the robot after which it stays up, by bisection to `most` / 32."""
    survived, felled = 0.0, most
    for _ in range(5):
        size = (survived + felled) / 2
        changed = scene.replace(robots={"robot": scene.robots["robot"].replace(**change(size))})
        survived, felled = (size, felled) if _stays_up(tarsus.Simulator(changed).run(3)) else (survived, size)
    return survived


def landings(folder: Path) -> Iterator[Result]:
    """The highest drop, and the largest push of 0.1 s on the root link, as impulse over mass."""
    for name, load in _scenes(folder):
        record = Record(rate=100, channels=("robot/momentum", "robot/links/*/contact_force", "*/orientation"))
        scene = tarsus.Simulator(load(type="stand")).scene.replace(record=record)
        pose, model = standing(scene, "robot"), scene.robots["robot"].model

        def dropped(height: float, start: float = pose.height) -> dict[str, Any]:
            return {"position": (0.0, 0.0, start + height)}

        yield Result(f"{name}, drop", _largest(scene, dropped, 1.6), "m", at_least=0.1)
        for label, angle in (("forward", 0.0), ("sideways", math.pi / 2)):

            def pushed(speed: float, angle: float = angle, model: Any = model) -> dict[str, Any]:
                force = 10 * speed * model.mass * np.array([math.cos(angle), math.sin(angle), 0.0])
                push = Push(
                    link=model.root.name, position=(0, 0, 0), force=tuple(force), start=0.3, duration=0.1
                )
                return {"pushes": (push,)}

            yield Result(f"{name}, push {label}", _largest(scene, pushed, 1.6), "m/s", at_least=0.1)
