"""Fits MuJoCo with Tarsus's own windows, start states, commands, residuals and search.

Only the simulation of a window differs. A study's parameters still change a Tarsus scene, and each data set
builds its MuJoCo model from that scene and from the parameters that only MuJoCo has.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
from mujoco import rollout
from scipy.spatial.transform import Rotation

import tarsus
from tarsus.control.replaying import Script
from tarsus.errors import SimulationError
from tarsus.model.base.geometry import Array
from tarsus.model.drives.drive import torque_limit
from tarsus.model.resolve.joints import passive_laws
from tarsus.model.scene import RobotSetup, Scene
from tarsus.model.studies.identification import FittedParameter
from tarsus.studies.identification import Identification
from tarsus.studies.identification.parameters import FitParameters
from tarsus.studies.identification.replays import Replays

_OBJECT, _SENSOR, _STATE = mujoco.mjtObj, mujoco.mjtSensor, mujoco.mjtState.mjSTATE_FULLPHYSICS
_SENSORS = {
    ("joints", "position"): (_SENSOR.mjSENS_JOINTPOS, _OBJECT.mjOBJ_JOINT),
    ("joints", "velocity"): (_SENSOR.mjSENS_JOINTVEL, _OBJECT.mjOBJ_JOINT),
    ("links", "position"): (_SENSOR.mjSENS_FRAMEPOS, _OBJECT.mjOBJ_XBODY),
    ("links", "orientation"): (_SENSOR.mjSENS_FRAMEQUAT, _OBJECT.mjOBJ_XBODY),
    ("links", "velocity"): (_SENSOR.mjSENS_FRAMELINVEL, _OBJECT.mjOBJ_XBODY),
    ("links", "angular_velocity"): (_SENSOR.mjSENS_FRAMEANGVEL, _OBJECT.mjOBJ_XBODY),
    ("sensors", "orientation"): (_SENSOR.mjSENS_FRAMEQUAT, _OBJECT.mjOBJ_SITE),
    ("sensors", "angular_velocity"): (_SENSOR.mjSENS_GYRO, _OBJECT.mjOBJ_SITE),
}
POSITION_VELOCITY_TORQUE = 7  # the `ctrlspec` of a `dcmotor` that takes these three commands

mujoco.set_mju_user_warning(lambda _: None)  # a replay that diverges raises an error instead


def with_scene_values(spec: mujoco.MjSpec, scene: Scene) -> mujoco.MjSpec:
    """Give a model of the scene's one robot that robot's joint losses, inertias, base pose, IMUs and drives.

    The model must have the same names, and a free joint if the robot floats. Its actuators are replaced. Each
    driven joint gets one named JOINT/position or JOINT/torque, after the command that it takes. Motors and
    gears are left to the caller.
    """
    (setup,) = scene.robots.values()
    spec.option.integrator, spec.compiler.fusestatic = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, False
    spec.compiler.balanceinertia = True
    for name, law in passive_laws(setup).items():
        joint = spec.joint(name)
        joint.damping[0], joint.frictionloss, joint.armature = (
            law["damping"],
            law["friction"],
            law["armature"],
        )
    for link in setup.weighed_model().links:
        if link.inertia.mass and (body := spec.body(link.name)):
            moments, axes = np.linalg.eigh(link.inertia.tensor)
            body.mass, body.ipos, body.explicitinertial = link.inertia.mass, link.inertia.center, True
            body.inertia, body.iquat = moments, _quaternion(axes * np.sign(np.linalg.det(axes)))
            body.fullinertia = [np.nan] * 6
    if not setup.floats:
        _place(spec, setup)
    for name, imu in setup.sensors.items():
        if imu.type == "imu" and not spec.site(name):
            pose = imu.link_from_part
            spec.body(imu.link).add_site(name=name, pos=pose.position, quat=_quaternion(pose.rotation))
    for actuator in list(spec.actuators):
        spec.delete(actuator)
    for name, drive in setup.joint_drives().items():
        actuator = spec.add_actuator(
            name=f"{name}/{drive.commanded_in}", target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT
        )
        if drive.commanded_in == "position" and drive.servo.kp is not None:
            actuator.set_to_position(kp=drive.servo.kp, kv=drive.servo.kd)
        if (limit := torque_limit(setup.model.joint[name], drive)) < np.inf:
            actuator.forcerange = (-limit, limit)
    return spec


def _place(spec: mujoco.MjSpec, setup: RobotSetup) -> None:
    """Move a fixed robot to its pose. If its root link is MuJoCo's world, that moves the world's bodies."""
    position, rotation = setup.position or (0, 0, 0), _rotation(setup)
    if setup.model.root.name != "world":
        root = spec.body(setup.model.root.name)
        root.pos, root.quat = position, _quaternion(rotation)
        return
    for body in spec.worldbody.bodies:
        body.pos = position + rotation @ body.pos
        body.quat = _quaternion(rotation @ Rotation.from_quat(body.quat, scalar_first=True).as_matrix())


def _rotation(setup: RobotSetup) -> Array:
    return Rotation.from_euler("xyz", setup.rpy).as_matrix()


def _quaternion(rotation: Any) -> Array:
    return Rotation.from_matrix(rotation).as_quat(scalar_first=True)


class Rollouts:
    """Stands in for Tarsus's `Replayer`. A data set may override all its methods but `run`."""

    def __init__(self, spec: mujoco.MjSpec, channels: Sequence[str]) -> None:
        for channel in channels:
            _, kind, name, quantity = channel.split("/")
            if sensor := _SENSORS.get((kind, quantity)):
                spec.add_sensor(name=channel, type=sensor[0], objtype=sensor[1], objname=name)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)

    def start(self, setup: RobotSetup) -> None:
        """Put `data` into the robot's start state."""
        model, data, velocities = self.model, self.data, setup.per_joint(setup.joint_velocities)
        for name, position in setup.start_positions().items():
            if mujoco.mj_name2id(model, _OBJECT.mjOBJ_JOINT, name) >= 0:
                data.joint(name).qpos, data.joint(name).qvel = position, velocities.get(name, 0.0)
        if setup.floats:
            data.qpos[:7] = [*setup.position, *_quaternion(_rotation(setup))]
            data.qvel[:6] = [*setup.velocity, *_rotation(setup).T @ setup.angular_velocity]

    def controls(self, script: Script, rows: Array) -> Array:
        """Return the controls at some rows of the script. An actuator JOINT/QUANTITY takes that command."""
        controls = np.zeros((len(rows), self.model.nu))
        for index in range(self.model.nu):
            if (key := tuple(self.model.actuator(index).name.rsplit("/", 1))) in script:
                controls[:, index] = script[key].take(rows, mode="clip")
        return controls

    def settings(self, script: Script, rows: Array) -> Array:
        """Return those commands at some rows of the script that are constants of the model, like gains."""
        return np.zeros((len(rows), 0))

    def adopt(self, setting: Array) -> None:
        """Write one row of `settings` into the model."""

    def run(self, scene: Scene, scripts: Mapping[str, Script], steps: int) -> tuple[dict[str, Array], int]:
        ((name, setup),), model, data = scene.robots.items(), self.model, self.data
        model.opt.timestep = scene.step
        mujoco.mj_resetData(model, data)
        self.start(setup)
        mujoco.mj_getState(model, data, first := np.zeros(mujoco.mj_stateSize(model, _STATE)), _STATE)
        # Row k of a script is the mean command in the step that ends at k. Sensors are read before a step.
        script, rows = scripts.get(name, {}), np.arange(1, steps + 2)
        controls, settings = self.controls(script, rows), self.settings(script, rows)
        changes = 1 + np.flatnonzero((abs(np.diff(settings, axis=0)) > 1e-6).any(axis=1))
        state, parts = first, []
        for start, end in pairwise([0, *changes.tolist(), len(rows)]):
            self.adopt(settings[start])
            own = controls[start:end] if model.nu else None
            states, readings = rollout.rollout(model, data, state, own, nstep=end - start)
            state, parts = states[0, -1], [*parts, readings[0]]
        if not np.isclose(state[0] - first[0], (steps + 1) * scene.step):  # it resets its clock
            raise SimulationError("MuJoCo diverged.")
        sensors, readings = map(model.sensor, range(model.nsensor)), np.vstack(parts)
        return {s.name: readings[:, s.adr[0] : s.adr[0] + s.dim[0]] for s in sensors}, 0


Model = Callable[[Scene, Mapping[str, float]], mujoco.MjSpec]


@dataclass(frozen=True, kw_only=True)
class _Replays(Replays):
    model: Model
    rollouts: type[Rollouts]

    def _benches(self, point: Any, windows: Any, channels: list[str], *others: Any) -> dict[int, Any]:
        values = self.variables.values(point)
        return {
            entry: (scene, self.rollouts(self.model(scene, values), channels))
            for entry, (scene, _) in super()._benches(point, windows, channels, *others).items()
        }


class _Parameters(FitParameters):
    def overrides(self, point: Array) -> dict[str, Any]:
        return {
            path: value for path, value in super().overrides(point).items() if not path.startswith("mujoco.")
        }


class _Identification(Identification):
    """A copy of a study that skips the confidence intervals, which cost two Jacobians."""

    def __init__(self, study: Identification) -> None:
        vars(self).update(vars(study))

    def _assessed(self, *_: Any) -> None:
        return None


def in_mujoco(
    study: Identification,
    model: Model,
    parameters: Mapping[str, Mapping[str, Any]],
    without: Sequence[str] = (),
    rollouts: type[Rollouts] = Rollouts,
) -> Identification:
    """Return the same study with MuJoCo as its simulator.

    Args:
        study: It gives the logs, the settings, and the parameters that both simulators have.
        model: Builds MuJoCo's model from the scene at a point, and from all the values there by name.
        parameters: MuJoCo's own, by name. Each has `min`, `max` and `start`, and may have a `scale`.
        without: Globs of the names of the study's parameters that MuJoCo lacks.
        rollouts: What replays one window.
    """
    shared = {
        name: parameter
        for name, parameter in study.study.parameters.items()
        if not any(fnmatchcase(name, pattern) for pattern in without)
    }
    own = {name: FittedParameter(path=f"mujoco.{name}", **keys) for name, keys in parameters.items()}
    peer, job = _Identification(study), study.job
    peer.settings = study.settings.replace(before="start")
    peer.study = study.study.replace(parameters=shared | own, identify=peer.settings)
    peer.variables = _Parameters(
        peer.study, study.scene, job.runs, tarsus.Simulator(study.scene).run(0).units
    )
    starts = {name: parameter.start.to(parameter.unit) for name, parameter in own.items()}
    peer.start = peer.variables.start(study.variables.values(study.start) | starts)
    kept = {field.name: getattr(job, field.name) for field in fields(Replays)} | {"variables": peer.variables}
    peer.job = _Replays(**kept, model=model, rollouts=rollouts)
    return peer
