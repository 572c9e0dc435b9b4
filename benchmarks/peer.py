"""A floating URDF robot on a floor in MuJoCo, stepped by its C rollout on one thread."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import mujoco
import numpy as np
from mujoco import rollout

DT, MU = 1e-3, 0.8


def without_visuals(urdf: Path) -> str:
    return re.sub(r"<!--.*?-->|<visual>.*?</visual>|<mujoco>.*?</mujoco>", "", urdf.read_text(), flags=re.S)


def robot_spec(urdf: str, gains: Mapping[str, tuple[float, float]], friction: float = 0.0) -> mujoco.MjSpec:
    """Default options, but for the implicit integrator that stiff servos need, and noslip with dry friction.

    Shapes collide with the floor only. Each joint in `gains` gets a position servo.
    """
    spec = mujoco.MjSpec.from_string(urdf)
    spec.worldbody.first_body().add_freejoint()
    for geom in spec.geoms:
        geom.contype, geom.conaffinity, geom.friction[0] = 1, 0, MU
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], friction=[MU, 0, 0])
    for name, (kp, kd) in gains.items():
        spec.joint(name).frictionloss = friction
        spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(kp=kp, kv=kd)
    spec.option.timestep, spec.option.integrator = DT, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.noslip_iterations = 10 if friction else 0
    return spec


class Rollout:
    """`control` holds each step's targets. `start` are the free bodies' poses, then the servos' positions."""

    def __init__(self, spec: mujoco.MjSpec, start: Sequence[float], control: np.ndarray) -> None:
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        free = len(start) - len(spec.actuators)
        self._data.qpos[:free] = start[:free]
        for actuator, position in zip(spec.actuators, start[free:], strict=True):
            self._data.joint(actuator.target).qpos = position
        kind = mujoco.mjtState.mjSTATE_FULLPHYSICS
        self._start, self._control = np.zeros(mujoco.mj_stateSize(self._model, kind)), control[None].copy()
        mujoco.mj_getState(self._model, self._data, self._start, kind)

    def __call__(self) -> np.ndarray:
        """The first body's position after each step."""
        states, _ = rollout.rollout(self._model, self._data, self._start, self._control)
        return states[0, :, 1:4]

    def from_python(self) -> np.ndarray:
        """The same, with each step's targets set and its positions read in a loop."""
        model, data, path = self._model, self._data, []
        mujoco.mj_setState(model, data, self._start, mujoco.mjtState.mjSTATE_FULLPHYSICS)
        for targets in self._control[0]:
            data.ctrl = targets
            mujoco.mj_step(model, data)
            path.append(data.qpos.copy())
        return np.array(path)[:, :3]

    def threaded(self, controls: np.ndarray, threads: int) -> Callable[[], np.ndarray]:
        """A run of many copies, each with its own controls, on a lasting pool of threads."""
        pool = rollout.Rollout(nthread=threads)
        data = [mujoco.MjData(self._model) for _ in range(threads)]
        return lambda: pool.rollout(self._model, data, self._start, controls)[0][..., 1:4]
