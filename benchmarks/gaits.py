"""What the gaits withstand: pushes on the biped, its steepest terrain, and quadrupeds at a trot."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tarsus
from benchmarks import g1
from benchmarks.measure import Result
from tarsus.formats.robots.robot_file import read_robot
from tarsus.model.parts.controllers import Trot
from tarsus.model.scene import Push, Record, RobotSetup, Scene

DIRECTIONS = {"forward": (1, 0), "backward": (-1, 0), "to the left": (0, 1), "to the right": (0, -1)}
SHOVE_TIME = 0.1
LEFT_STEP = 1.84  # s: the biped's left foot lifts
PHASES = (0.1, 0.4, 0.7)  # s later: early and late in its swing, and on both feet
QUADRUPEDS = (
    "a1",
    "go1",
    "go2",
    "laikago",
    "b1",
    "b1-z1",
    "solo12",
    "anymal",
    "anymal-kinova",
    "hyq_no_sensors",
)


def tilts(recording: tarsus.Recording, link: str) -> np.ndarray:
    orientation = recording[f"robot/links/{link}/orientation"]
    return np.degrees(2 * np.arcsin(np.hypot(orientation[:, 1], orientation[:, 2]).clip(max=1)))


def _biped(example: str, keys: dict[str, Any]) -> Scene:
    return tarsus.load(example, keys | {"record": {"rate": 50, "channels": ["robot/links/torso/*"]}})


def _largest_shove(scene: Scene, direction: tuple[int, int], start: float) -> float:
    """The largest impulse after which the biped stays up [N s], by bisection to 2.5 N s."""
    survived, felled = 0.0, 80.0
    for _ in range(5):
        impulse = (survived + felled) / 2
        x, y = (impulse / SHOVE_TIME * part for part in direction)
        push = Push(link="torso", force=(x, y, 0), start=start, duration=SHOVE_TIME)
        robots = {"robot": scene.robots["robot"].replace(pushes=(push,))}
        simulator = tarsus.Simulator(scene.replace(robots=robots), "type2")
        stands = (
            tilts(simulator.run(start + 2), "torso").max() < 30 and tilts(simulator.run(3), "torso")[-1] < 3
        )
        survived, felled = (impulse, felled) if stands else (survived, impulse)
    return survived


def shoves(_: Path) -> Iterator[Result]:
    for label, steps, starts in (
        ("standing", 0, [1.2]),
        ("walking", 12, [LEFT_STEP + 1.68 + time for time in PHASES]),
    ):
        scenes = [
            _biped(
                "biped", {"robots.robot.controller.steps": steps, "robots.robot.controller.recover": recover}
            )
            for recover in (True, False)
        ]
        for name, direction in list(DIRECTIONS.items())[: 4 if steps else 3]:
            stepping, fixed = (
                [_largest_shove(scene, direction, start) for start in starts] for scene in scenes
            )
            yield Result(
                f"Biped {label}, shoved {name}",
                min(stepping),
                "N s",
                detail=f"{stepping}; without steps {fixed}",
            )


def terrains(_: Path) -> Iterator[Result]:
    """The highest stairs, steepest ramp and thickest unseen board that the biped walks over."""
    for label, example, key, unit, sizes in (
        ("Stairs' rise", "biped_stairs", "terrain.stairs.rise", "cm", range(17, 30)),
        ("Ramp's angle", "biped_ramp", "terrain.ramp.angle", "deg", range(15, 35, 2)),
        ("Unseen board's height", "biped_board", "terrain.board.size.2", "mm", range(10, 50, 5)),
    ):
        best, end = 0, "the end of the range"
        for size in sizes:
            try:
                recording = tarsus.Simulator(_biped(example, {key: f"{size} {unit}"})).run()
            except tarsus.TarsusError:
                end = "a refusal"
                break
            if tilts(recording, "torso").max() > 5:
                end = "a tilt over 5°"
                break
            best = size
        yield Result(label, best, unit, at_least=sizes[0], detail=f"then {end}")


def trots(_: Path) -> Iterator[Result]:
    for path in sorted(path for name in QUADRUPEDS for path in g1.URDF.parents[2].rglob(f"{name}.urdf")):
        robot = read_robot(path)
        for speed in (0.5, 1.0):
            setup = RobotSetup(model=robot, controller=Trot(type="trot", speed=speed))
            recording = tarsus.Simulator(Scene(robots={"robot": setup}, record=Record(rate=200))).run(8)
            x = recording[f"robot/links/{robot.root.name}/position"][:, 0]
            effort = max(
                np.abs(recording[f"robot/joints/{joint.name}/torque"][20:]).max() / joint.max_torque
                for joint in robot.drivable_joints
            )
            detail = f"tilt {tilts(recording, robot.root.name).max():.1f}°, torque {effort:.2f} of its limit"
            yield Result(
                f"{path.parts[-3]}/{path.stem} at {speed:g}"[-45:],
                (x[-1] - x[-801]) / 4,
                "m/s",
                0.9 * speed,
                1.1 * speed,
                detail,
            )
