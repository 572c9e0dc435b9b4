"""Motion in which contacts, limits and dry friction switch at nearly every step, and scenes that grow large.

The thrashing robots are MuJoCo Playground's models in `shared/data/policies` beside the checkout.
`UNITREE_RL_GYM` names a checkout of that repository, for the H1-2 and its policy.
"""

import json
import math
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import mujoco
import mujoco.batch
import numpy as np

import tarsus
from benchmarks import g1, h1_2
from benchmarks.measure import Result, command, fastest, replay
from benchmarks.peer import DT, MU, Rollout, robot_spec, with_self_collision

POLICIES = Path(__file__).parents[2] / "shared" / "data" / "policies"
KEYFRAMES = {"playground_g1": "knees_bent", "playground_go1": "home"}

_RATE, _ROWS = 50, 30  # of the targets: an episode lasts 0.6 s
_TIMED_EPISODES = 128
_COUNTED_STEPS = 500_000  # of all robots together
_STRETCH = 100  # steps
_PELVIS = "robot/links/pelvis/position"


def violent(folder: Path) -> Iterator[Result]:
    for group in (thrashing, policy_walk, mesh_walk, hooks, convergence, growth, compiling):
        yield from group(folder)


class _Thrashing:
    """Episodes from a keyframe, under targets of its pose + 0.5 rad × clip(N(0, 0.5), ±1), drawn at 50 Hz."""

    def __init__(
        self, name: str, episodes: int, step: float | None = None, hooks: list | None = None
    ) -> None:
        if not (path := POLICIES / name / "scene.xml").is_file():
            raise SystemExit(f"This benchmark needs {path}.")
        self._model = model = mujoco.MjModel.from_xml_path(str(path))
        self._key = model.key(KEYFRAMES[name])
        noise = np.random.default_rng(0).normal(0, 0.5, (_ROWS, episodes, model.nu))
        self._targets = self._key.ctrl + 0.5 * noise.clip(-1, 1)
        scene = tarsus.load(path, {"keyframe": KEYFRAMES[name]})
        self.batch = tarsus.Batch(
            scene,
            episodes,
            step=step,
            control_rate=_RATE,
            channels="*/joints/*/position",
            threads=1,
            hooks=hooks,
        )
        actuated = [model.joint(joint).name for joint in model.actuator_trnid[:, 0]]
        self._order = [actuated.index(joint) for joint in self.batch.readings().joint_names]
        self._period = round(1 / (_RATE * self.batch.dt))
        self.steps = episodes * _ROWS * self._period

    def in_tarsus(self) -> None:
        self.batch.reset()
        for targets in self._targets:
            self.batch.command(targets[:, self._order])
            self.batch.step(self._period)

    def in_mujoco(self) -> Callable[[], None]:
        """The timed run in MuJoCo, with the file's own step, integrator and solver settings."""
        batch = mujoco.batch.Batch(self._model, len(self.batch), nthread=1)
        control = batch.bind("ctrl")

        def run() -> None:
            batch.reset(keyframe=self._key.id)
            for targets in self._targets:
                control[:] = targets
                batch.step(nstep=self._period)

        return run

    def unconverged_steps(self) -> int:
        """The last run's count. It exits if a copy stopped, since that would bias every figure."""
        if failures := self.batch.failures:
            raise SystemExit(f"{len(failures)} episodes stopped. The first: {next(iter(failures.values()))}")
        return int(self.batch.solver_status.unconverged_steps.sum())


def thrashing(_: Path) -> Iterator[Result]:
    for name in KEYFRAMES:
        case = _Thrashing(name, _TIMED_EPISODES)
        case.in_tarsus()  # loads or compiles the engine
        own, peer = (1e6 * time / case.steps for time in fastest(case.in_tarsus, case.in_mujoco(), repeats=3))
        detail = f"{own:.1f} µs a step against {peer:.1f}; {case.unconverged_steps()} unconverged"
        label = f"{name} thrashing, at {1e3 * case.batch.dt:g} ms"
        yield Result(label, peer / own, "× MuJoCo", at_least=2, detail=detail)


@tarsus.hooks.joint_torque
def _cogging(time, q, v, parameters, memory, out):
    for joint in range(len(q)):
        out[joint] = -parameters[0] * math.sin(parameters[1] * q[joint])


def hooks(_: Path) -> Iterator[Result]:
    """The cogging is too weak to change the motion, so both runs give the solver the same work."""
    for name in KEYFRAMES:
        cogging = [_cogging.on("*", [1e-9, 84])]
        cases = _Thrashing(name, _TIMED_EPISODES // 2), _Thrashing(name, _TIMED_EPISODES // 2, hooks=cogging)
        plain, hooked = fastest(*(case.in_tarsus for case in cases), repeats=5)
        detail = f"{1e6 * (hooked - plain) / cases[0].steps:.2f} µs more in a step"
        yield Result(
            f"{name} with a hook on every joint", hooked / plain, "× without", at_most=1.2, detail=detail
        )


def convergence(_: Path) -> Iterator[Result]:
    step = 0.002
    episodes = round(_COUNTED_STEPS / len(KEYFRAMES) * step * _RATE / _ROWS)
    counts, steps = {}, 0
    for name in KEYFRAMES:
        case = _Thrashing(name, episodes, step)
        case.in_tarsus()
        counts[name], steps = case.unconverged_steps(), steps + case.steps
    detail = f"of {steps:,} steps: " + ", ".join(f"{count} of {name}" for name, count in counts.items())
    share = sum(counts.values()) / steps
    yield Result("Unconverged share, thrashing at 2 ms", share, "", at_most=1e-5, detail=detail)


def policy_walk(_: Path) -> Iterator[Result]:
    """A policy's feet slap and scuff, where a planned walk sets them down flat."""
    if not (checkout := os.environ.get("UNITREE_RL_GYM")):
        print(
            "The H1-2's walk is skipped. Set UNITREE_RL_GYM to a checkout of unitreerobotics/unitree_rl_gym."
        )
        return
    walk = h1_2.Walk(Path(checkout))
    own, peer = (1e6 * time / walk.steps for time in fastest(walk.in_tarsus(), walk.in_mujoco(), repeats=3))
    unconverged = walk.batch.solver_status.unconverged_steps[0]
    detail = f"{own:.1f} µs a step against {peer:.1f}; {unconverged} unconverged"
    yield Result(
        "H1-2 under its policy, with self-collision", peer / own, "× MuJoCo", at_least=2, detail=detail
    )


def mesh_walk(folder: Path) -> Iterator[Result]:
    """The G1 walks on the meshes of its feet, and all its 26 meshes and 4 cylinders collide with each other.

    Both simulators replay the same targets through the same servos, so neither runs a controller. Without
    feedback the G1 falls on MuJoCo's soft contacts, so there it starts from Tarsus's state every 0.1 s.
    """
    (folder / "spheres.urdf").write_text(g1.spheres_only())
    (folder / "meshes.urdf").write_text(g1.with_mesh_feet())
    names, kp, kd = g1.joint_names(), 800.0, 15.0
    gait = {"type": "walk", "steps": 8, "stabilize": False, "rate": 1 / DT}
    plan = tarsus.Simulator(_scene(folder, {"model": "spheres.urdf", "controller": gait}), "type1").run()
    position, velocity, torque = (
        np.column_stack([plan[f"robot/joints/{name}/{channel}"] for name in names])
        for channel in ("position", "velocity", "torque")
    )
    targets = (position + (torque + kd * velocity) / kp)[: (len(position) - 1) // _STRETCH * _STRETCH]
    robot = {
        "model": "meshes.urdf",
        "self_collision": True,
        "joints": dict(zip(names, position[0].tolist(), strict=True)),
        "drives": {"*": {"servo": {"kp": kp, "kd": kd}}},
    }
    batch = tarsus.Batch(_scene(folder, robot), 1, channels=g1.STATE, threads=1)
    commands = targets[:, [names.index(name) for name in batch.readings().joint_names]]

    def ours() -> tarsus.Recording:
        batch.reset()
        return batch.run(commands=commands)[0]

    walk = ours()
    path, start = walk[_PELVIS], [*walk[_PELVIS][0], 1, 0, 0, 0, *position[0]]
    spec = with_self_collision(robot_spec(g1.with_mesh_feet(), dict.fromkeys(names, (kp, kd))), start)
    theirs = Rollout(spec, start, targets).following(walk, "pelvis", _STRETCH)
    apart = np.linalg.norm(theirs() - path[1:], axis=1).max()
    if not (path[:, 2].min() > 0.9 * path[0, 2] and apart < 0.03):
        raise SystemExit(f"The G1 fell, or the two are {apart:.3g} m apart, so their times do not compare.")
    own, peer = (1e6 * seconds / len(targets) for seconds in fastest(ours, theirs, repeats=3))
    detail = f"{own:.1f} µs a step against {peer:.1f}; paths within {1e3 * apart:.0f} mm"
    yield Result("G1 walking, with mesh self-collision", peer / own, "× MuJoCo", at_least=2, detail=detail)


def _scene(folder: Path, robot: dict[str, object]) -> Path:
    friction = [{"between": ["rubber", "floor"], "mu": MU}]
    (folder / "scene.yaml").write_text(
        json.dumps({"step": DT, "friction": friction, "robots": {"robot": robot}})
    )
    return folder / "scene.yaml"


def growth(folder: Path) -> Iterator[Result]:
    steps = 20
    runs = (replay(_lying_chain(folder, joints), seconds=steps * DT) for joints in (30, 300))
    short, long = (1e3 * seconds / steps for seconds in fastest(*runs, repeats=3))
    detail = f"{long:.3g} ms a step against {short:.3g}"
    yield Result("A chain on the ground, 300 joints over 30", long / short, "× the time", None, 100, detail)
    _peak_with_boxes(folder, 2)  # compiles the engine, whose memory must not count
    base, some, many = (_peak_with_boxes(folder, side) for side in (2, 25, 50))
    ratio, detail = (many - base) / (some - base), f"{many - base:.0f} MB against {some - base:.0f}"
    yield Result("2,500 loose boxes over 625", ratio, "× the memory", at_most=5, detail=detail)


def _lying_chain(folder: Path, joints: int) -> tarsus.Simulator:
    """Spheres that servos hold in a line, with hinges about y and z in turn."""
    inertial = '<inertial><mass value="0.1"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4"/></inertial>'
    sphere = '<collision><geometry><sphere radius="0.02"/></geometry></collision>'
    parts = [f'<link name="link{index}">{inertial}{sphere}</link>' for index in range(joints + 1)]
    parts += [
        f'<joint name="joint{index}" type="continuous"><parent link="link{index}"/>'
        f'<child link="link{index + 1}"/><origin xyz="0.05 0 0"/><axis xyz="0 {index % 2} {1 - index % 2}"/>'
        "</joint>"
        for index in range(joints)
    ]
    (folder / "chain.urdf").write_text(f'<robot name="chain">{"".join(parts)}</robot>')
    robot = {"model": "chain.urdf", "drives": {"*": {"servo": {"kp": 10, "kd": 0.1}}}}
    simulator = tarsus.Simulator(tarsus.load(_scene(folder, robot), {"record.channels": ["solver/*"]}))
    simulator.step(5)
    return simulator


def _peak_with_boxes(folder: Path, side: int) -> float:
    """Megabytes of a process that takes one step."""
    boxes = {"type": "box", "size": [0.1] * 3, "count": [side, side, 1]}
    scene = {"duration": DT, "objects": {"box": boxes}, "record": {"channels": ["solver/*"]}}
    (folder / "boxes.yaml").write_text(json.dumps(scene))
    return command(folder, "run", "boxes.yaml", cold=False)[1]


def compiling(folder: Path) -> Iterator[Result]:
    """Compile times from an empty cache: the biped's first step, then the collision search on terrain."""
    environment = os.environ | {"TARSUS_CACHE": str(folder / "empty")}

    def seconds(statement: str) -> float:
        arguments = [sys.executable, "-W", "ignore", "-c", f"import tarsus; {statement}"]
        return fastest(lambda: subprocess.run(arguments, env=environment, check=True), repeats=1)[0]

    step, search = seconds("tarsus.Simulator('biped').step()"), seconds("tarsus.check('biped_board')")
    detail = f"{step:.0f} s and {search:.0f} s"
    yield Result("Cold compile of the step and the search", step + search, "s", at_most=62, detail=detail)
