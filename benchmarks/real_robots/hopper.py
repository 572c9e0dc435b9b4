"""A leg that jumps on a boom. Each jump is replayed from the crouch, 40 ms before its push.

The push replays the logged torque commands. From the row at which the real controller switched to flight, its
PD law acts on the simulated joints. The boom is free throughout, and gives the jump's height and length.
"""

import csv
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from benchmarks.real_robots.evidence import Panel, Plot, Row
from benchmarks.real_robots.fits import DATA, SCENES, Fits, Fitted, select, stored
from benchmarks.real_robots.in_mujoco import POSITION_VELOCITY_TORQUE, Rollouts, in_mujoco, with_scene_values
from tarsus.control.replaying import Script
from tarsus.model.base.geometry import Array
from tarsus.model.scene import RobotSetup, Scene
from tarsus.studies.identification import Identification

_LOGS = DATA / "hopper_boom"
_HELD_OUT = {
    "static": False,
    "dynamic_1": False,
    "disturbances": False,
    "dynamic_3": True,
    "two_rounds": True,
}
_HIP, _KNEE = "Joint_Hip_Pitch", "Joint_Knee_Pitch"
_IN_FLIGHT = {_HIP: (3, 0.3, -0.8985), _KNEE: (6, 0.6, 1.9367)}  # kp, kd and target
_BEFORE = 0.0401  # s; a replay starts this long before the push
_LANDED = 0.07  # rad; when the boom is back at this angle above the crouch, the foot is about to land
_LONGER = 0.15  # s; a simulated flight may outlast the real one, so it is followed for this much longer
_MARGIN = 0.025  # s; the controller notices a landing up to this late


def _table(name: str) -> dict[str, Any]:
    with (_LOGS / f"{name}.csv").open(encoding="utf-8") as file:
        titles, *rows = csv.reader(file)
    columns = zip(titles, zip(*rows, strict=True), strict=True)
    return {title: np.array(cells, str if title in ("phase", "log") else float) for title, cells in columns}


def _write_with_commands(log: Mapping[str, Any], path: Path) -> None:
    """Write a log with the gains and targets of its phases. The knee's encoder is at its motor."""
    flies = ~np.isin(np.append("staging", log["phase"][:-1]), ("staging", "exertion"))
    columns = {"time": log["time"]} | {f"joint_{a}/position": log[f"joint_{a}.pos"] for a in ("yaw", "pitch")}
    for joint, (kp, kd, target) in _IN_FLIGHT.items():
        side = "motor_" * (joint == _KNEE)
        own = {
            f"{side}position": log[f"{joint}.pos"],
            f"{side}velocity": log[f"{joint}.vel"],
            "target": target,
        }
        own |= {"kp": kp * flies, "kd": kd * flies, "torque_command": log[f"{joint}.torque_cmd"] * ~flies}
        columns |= {f"{joint}/{title}": values for title, values in own.items()}
    rows = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt(path, rows, fmt="%.9g", delimiter=",", header=",".join(columns), comments="")


def _flights(name: str, log: Mapping[str, Any]) -> Iterator[list[float]]:
    """Yield each jump's span, which ends before it lands or falls below the surface that it started from.

    Jumps with a flip are left out, since its targets are not logged. So is one in which the robot was pushed.
    """
    jumps, time, pitch = _table("jumps"), log["time"], log["joint_pitch.pos"]
    for at in np.flatnonzero((jumps["log"] == name) & (jumps["flip"] == 0)):
        if (name, jumps["jump"][at]) != ("disturbances", 8):
            start = jumps["exertion_time"][at] - _BEFORE
            rows = (time >= start) & (time <= jumps["absorption_time"][at] - _MARGIN)
            yield [float(start), float(time[rows][pitch[rows] > pitch[rows][0] + _LANDED][-1])]


def _study(folder: Path, longer: float = 0.0) -> Identification:
    """Return the study, with spans that go on for `longer` [s] after each flight."""
    entries = []
    for name, held_out in _HELD_OUT.items():
        _write_with_commands(log := _table(name), path := folder / f"{name}.csv")
        spans = [[start, end + longer] for start, end in _flights(name, log)]
        entries.append({"file": str(path), "spans": spans, "on_ground": True, "held_out": held_out})
    return Identification(SCENES / "hopper_fit.yaml", {"identify.logs": entries})


# The boom drags the foot sideways, and sliding lifts a body in MuJoCo. A scan on the fitted jumps showed that
# it needs soft friction to match them, so its fit starts there.
_MUJOCO_STARTS = {"mu": 1.8, "latency": 3.0, "belt stiffness": 124.0, "torque constant": 1.04}
_OWN = {
    "knee torque factor": {"min": 0.5, "max": 1.2, "start": 0.82},
    "contact time constant": {"min": 0.002, "max": 0.05, "start": 0.004, "scale": "log"},
    "contact damping ratio": {"min": 0.1, "max": 5, "start": 2, "scale": "log"},
    "impratio": {"min": 0.01, "max": 100, "start": 0.12, "scale": "log"},
}


def _mujoco_model(scene: Scene, values: Mapping[str, float]) -> mujoco.MjSpec:
    """Give MuJoCo the same knee: a `dcmotor`, and a second hinge with a spring for the belt."""
    spec = with_scene_values(mujoco.MjSpec.from_file(str(_LOGS / "hopper.urdf")), scene)
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, values["impratio"]
    stand = spec.worldbody.add_body(name="floor", mocap=True)
    floor = stand.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), priority=1)
    floor.friction[0] = values["mu"]
    floor.solref = values["contact time constant"], values["contact damping ratio"]
    rotor = spec.joint(_KNEE)
    rotor.armature, rotor.frictionloss = values["rotor inertia"], values["knee coulomb"]
    rotor.damping[0] = values["knee viscous"]
    belt = spec.body("Link_Knee_Pitch").add_joint(axis=rotor.axis)
    belt.stiffness[0], belt.damping[0] = values["belt stiffness"], values["belt damping"]
    for joint in spec.joints:
        joint.solref_friction[0], joint.solimp_friction[:2] = 2 * scene.step, 0.99
    for name, drive in scene.robots["robot"].joint_drives().items():
        spec.delete(spec.actuator(f"{name}/position"))
        is_knee = name == _KNEE
        actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        factor = values["knee torque factor"] if is_knee else 1
        actuator.set_to_dcmotor(
            motorconst=[values["torque constant"] if is_knee else 0.1] * 2,
            resistance=values["resistance"] / factor if is_knee else 0.01,
            saturation=[factor * drive.servo.max_torque, 0, 0],
            controller=[0, 0, 0, 0, 0, 24],
            ctrlspec=POSITION_VELOCITY_TORQUE,
        )
    spec.add_numeric(name="torque factors", data=[1, values["knee torque factor"]], size=2)
    spec.add_sensor(
        name=f"robot/joints/{_KNEE}/motor_position",
        type=mujoco.mjtSensor.mjSENS_JOINTPOS,
        objtype=mujoco.mjtObj.mjOBJ_JOINT,
        objname=_KNEE,
    )
    return spec


class _Rollouts(Rollouts):
    def start(self, setup: RobotSetup) -> None:
        super().start(setup)
        self.model.body("floor").pos[2] = self.data.mocap_pos[0, 2] = -setup.position[2]

    def controls(self, script: Script, rows: Array) -> Array:
        controls = np.zeros((len(rows), 2, 3))
        for at, (joint, factor) in enumerate(zip(_IN_FLIGHT, self.model.numeric_data, strict=True)):
            controls[:, at, 0] = script[joint, "position"].take(rows, mode="clip")
            controls[:, at, 2] = script[joint, "torque"].take(rows, mode="clip") * factor
        return controls.reshape(len(rows), -1)

    def settings(self, script: Script, rows: Array) -> Array:
        gains = [script[joint, gain].take(rows, mode="clip") for joint in _IN_FLIGHT for gain in ("kp", "kd")]
        return np.column_stack(gains)

    def adopt(self, setting: Array) -> None:
        self.model.actuator_gainprm[:, [4, 6]] = setting.reshape(2, 2) * self.model.numeric_data[:, None]


def _paths(fit: Fitted) -> Iterator[tuple[Array, Array, Array]]:
    """Yield each held-out jump's times, and the hip's measured and simulated paths from the crouch.

    A path has the distance along the circle and the height [m].
    """
    traces, model = fit.held_out(), fit.study.scene.robots["robot"].model
    for yaw, pitch in zip(
        *(select(traces, f"joint_{axis}/position") for axis in ("yaw", "pitch")), strict=True
    ):
        paths = []
        for turn, tilt in ((yaw.measured, pitch.measured), (yaw.simulated, pitch.simulated)):
            q = tilt * [joint.name == "joint_pitch" for joint in model.joints]
            x, y, z = model.frames_at(q)["Link_Hip_Pitch"][0].T
            paths.append(np.column_stack([(turn[:, 0] - turn[0]) * math.hypot(x[0], y[0]), z - z[0]]))
        yield yaw.time, *paths


def _size(path: Array, level: float, rows: int) -> tuple[float, float]:
    """Return a jump's height, and its length up to where it falls to `level`. `rows` contain its apex."""
    apex = int(path[:rows, 1].argmax())
    last = apex + int(np.argmax(np.append(path[apex + 1 :, 1], -np.inf) < level))
    falling = path[apex : last + 2][::-1]
    return path[apex, 1], float(np.interp(level, falling[:, 1], falling[:, 0]))


def _sizes(fit: Fitted, ends: list[float]) -> Array:
    """Return (jumps, measured and simulated, height and length). A jump ends as high as its span does."""
    sizes = []
    for (time, measured, simulated), end in zip(_paths(fit), ends, strict=True):
        rows = int(np.searchsorted(time, end + 1e-6))
        level = measured[rows - 1, 1]
        sizes.append([_size(measured[:rows], level, rows), _size(simulated, level, rows)])
    return np.array(sizes)


def _in_mujoco(study: Identification) -> Identification:
    peer = in_mujoco(study, _mujoco_model, _OWN, ["knee load friction"], _Rollouts)
    peer.start = peer.variables.start(peer.variables.values(peer.start) | _MUJOCO_STARTS)
    return peer


def compare(fits: Fits) -> Iterator[Row | Plot]:
    study, longer = _study(fits.folder), _study(fits.folder, _LONGER)
    fits.of("hopper", study)
    fits.of("hopper_mujoco", _in_mujoco(study))
    ends = [run.span[1] for run in study.job.runs if run.held_out_from == -math.inf]
    both = {"Tarsus": stored("hopper", longer), "MuJoCo": stored("hopper_mujoco", _in_mujoco(longer))}
    sizes = {name: _sizes(fit, ends) for name, fit in both.items()}
    panels = []
    for at, quantity in enumerate(("height", "length")):
        errors = [100 * abs(own[:, 1, at] / own[:, 0, at] - 1) for own in sizes.values()]
        label = f"Hopper, {quantity} of a jump"
        yield Row(f"{label}: mean error", "%", *map(np.mean, errors), at_most=5)
        yield Row(f"{label}: worst error", "%", *map(np.max, errors), in_table=False)
        yield Row(f"{label}: jumps within 5%", "%", *(100 * np.mean(e <= 5) for e in errors), in_table=False)
        curves = {
            name: (own[:, 0, at], 100 * (own[:, 1, at] / own[:, 0, at] - 1)) for name, own in sizes.items()
        }
        panels.append(
            Panel(f"{quantity} of {len(ends)} jumps", "measured, m", "error, %", curves, as_points=True)
        )
    curves = {}
    for name, fit in both.items():
        time, measured, simulated = next(_paths(fit))
        curves |= {"measured": measured[time <= ends[0]].T, name: simulated[time <= ends[0]].T}
    yield Plot("hopper", [Panel("the hip in the first jump", "distance, m", "height, m", curves), *panels])
