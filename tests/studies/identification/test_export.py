"""Exporting a fit as MJCF. MuJoCo replays the held-out logs with the file, to check the reported error."""

import json
import shutil
from pathlib import Path

import mujoco
import numpy as np
import pytest
from support import scenes
from support.data.measured import measured

import tarsus
from tarsus.formats.scenes.study_file import STUDIES

pytestmark = pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")

SHAFT = "robots.robot.drives.shaft"
# The values behind the bundled servo's synthetic logs.
SERVO = {
    "robots.robot.inertias.weight.mass": 0.2,
    f"{SHAFT}.servo.voltage_gain": 8,
    f"{SHAFT}.motor": {"torque_constant": 0.38, "resistance": 3.4, "inertia": 0.0019, "max_voltage": 7.4},
    f"{SHAFT}.gear.friction": {"coulomb": 0.012, "load": 0.12, "viscous": 0.005},
}


def columns(path):
    lines = [line for line in Path(path).read_text().splitlines() if not line.startswith("#")]
    table = np.genfromtxt(lines, delimiter=",", names=True, deletechars="")
    return {name: table[name] for name in table.dtype.names}


def error_in_mujoco(model, time, targets, positions):
    """Return the RMS error of a replay whose targets are held between rows. It starts at the logged speed."""
    data, dt = mujoco.MjData(model), model.opt.timestep
    data.qpos, data.qvel = positions[0], np.polyfit(time[:9] - time[0], positions[:9], 2)[1]
    for index, (samples, _) in enumerate(model.actuator_history):
        mujoco.mj_initCtrlHistory(model, data, index, None, np.full(samples, targets[0, index]))
    steps, path = np.arange(time[0], time[-1] + dt, dt), []
    # A step's control is the mean of the held targets over that step.
    for rows in np.searchsorted(time, steps[:, None] + dt * np.linspace(0.05, 0.95, 10)) - 1:
        path.append(data.qpos.copy())
        data.ctrl = targets[rows].mean(axis=0)
        mujoco.mj_step(model, data)
    simulated = np.column_stack([np.interp(time, steps, own) for own in np.transpose(path)])
    return np.sqrt(np.mean((simulated - positions)[1:] ** 2))


@pytest.fixture(scope="module")
def servo_fit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servo")
    logs, held_out = STUDIES / "servo_logs", str(STUDIES / "servo_logs" / "medium_chirp.csv")
    heavy = {"robots.robot.inertias.weight.mass": 0.3, f"{SHAFT}.servo.voltage_gain": 12}
    fitted = {"file": str(logs / "heavy_*.csv"), "set": heavy}
    study = {
        "scene": "servo",
        "set": SERVO,
        "parameters": {
            "latency": {"path": "robots.robot.bus.latency", "min": 0, "max": 0.03, "start": 0.01},
            "tilt": {"path": "robots.robot.rpy.0", "min": -0.1, "max": 0.1, "start": 0},
        },
        "identify": {"logs": [fitted, {"file": held_out, "held_out": True}], "search": 0},
    }
    study["set"] = study["set"] | {"robots.robot.rpy": [0, 0, 0]}
    (folder / "study.yaml").write_text(json.dumps(study))
    tarsus.identify(folder / "study.yaml", folder / "fit", workers=1)
    return folder / "fit", held_out


def test_reported_error_is_that_of_mujoco_with_the_file(servo_fit, command):
    folder, held_out = servo_fit
    result = command("export", folder, "servo.xml", "--json").json()
    errors, shaft, log = result["errors"]["held_out"], result["joints"]["shaft"], columns(held_out)
    time, target, position = (
        next(log[n] for n in log if word in n) for word in ("time", "target", "position")
    )
    in_mujoco = error_in_mujoco(
        mujoco.MjModel.from_xml_path("servo.xml"), time, target[:, None], position[:, None]
    )
    assert errors["export"] == pytest.approx(in_mujoco, rel=0.03)
    assert errors["export"] > 1.2 * errors["fit"]
    assert result["absorbed"]["friction that grows with the load"] == ["shaft"]
    assert result["left_out"] == ["tilt"]
    # A voltage gain g gives kp = k g / R, and the back-EMF damps by k² / R.
    assert (shaft["kp"], shaft["armature"]) == pytest.approx((0.38 * 8 / 3.4, 0.0019))
    assert shaft["damping"] == pytest.approx(0.38**2 / 3.4 + 0.005, rel=0.1)
    assert shaft["frictionloss"] > 1.3 * 0.012
    printed = command("export", folder, "servo.xml").out  # its own file may be replaced
    assert printed.startswith("Held-out error: ") and "friction that grows with the load (1 joint)" in printed


def test_bad_input_is_refused_and_nothing_is_lost(servo_fit, command):
    folder, _ = servo_fit
    Path("mine.xml").write_text("<mujoco/>")
    shutil.copytree(folder, "broken")
    Path("broken/result.json").write_text('{"study": 1')
    shutil.copytree(folder, "changed")
    result = json.loads(Path("changed/result.json").read_text())
    Path("changed/result.json").write_text(json.dumps(result | {"parameters": {}}))
    for arguments, message in (
        ((folder, "mine.xml"), "would be lost"),
        ((folder / "fitted.yaml", "a.xml"), "Give the folder"),
        (("broken", "a.xml"), "not the result of a fit"),
        (("changed", "a.xml"), "have changed since the fit"),
        ((folder, "a.xml", "--speed", 2), '"speed" is for a recording'),
    ):
        outcome = command("export", *arguments)
        assert outcome.code == 2 and message in " ".join(outcome.err.split())
    assert Path("mine.xml").read_text() == "<mujoco/>" and not Path("a.xml").exists()


def test_plain_fit_is_exported_as_it_is(tmp_path):
    """Nothing is absorbed, and the zero of a column still counts in the error."""
    robot = scenes.robot(scenes.pendulum(), drives={"hinge": {"servo": {"kp": 30, "kd": 1}}})
    time = np.arange(0, 0.5, 0.005)
    rows = np.column_stack([time, 0.2 * np.sin(9 * time), 0.02 + 0.2 * np.sin(9 * time) ** 3])
    np.savetxt(
        tmp_path / "a.csv", rows, delimiter=",", header="time,hinge/target,hinge/position", comments=""
    )
    study = {
        "scene": str(scenes.scene_file(robot, ground=None)),
        "parameters": {"robots.robot.joint_losses.hinge.damping": {"min": 0, "max": 5}},
        "identify": {"logs": "a.csv", "search": 0, "offsets": {"hinge/position": 0.1}},
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    fit = tarsus.identify(tmp_path / "study.yaml", tmp_path / "fit", workers=1)
    with pytest.warns(tarsus.TarsusWarning, match="offset of hinge/position"):
        result = tarsus.export(tmp_path / "fit", tmp_path / "a.xml")
    errors, model = result["errors"]["held_out"], mujoco.MjModel.from_xml_path(str(tmp_path / "a.xml"))
    assert errors["export"] == pytest.approx(errors["fit"], rel=1e-6) and not result["absorbed"]
    assert model.dof_damping[0] == pytest.approx(next(iter(fit["parameters"].values()))["value"], rel=1e-6)
    assert model.actuator_biasprm[0, :3].tolist() == [0, -30, -1] and not model.actuator_delay[0]


@pytest.mark.long
def test_measured_aliengo_has_the_reported_error_in_mujoco(tmp_path):
    data = measured("unitree_air")
    robot = {
        "self_collision": False,
        "joint_losses": {"*": {"damping": 0.02, "friction": 0.35, "armature": 0.007}},
        "drives": {"*": {"servo": {"kp": 25, "kd": 0.5}, "gear": {"friction": {"load": 0.05}}}},
        "inertias": {"*_thigh": {"mass": 1.09}},
    }
    (tmp_path / "scene.yaml").write_text(
        json.dumps({"world": str(data / "aliengo.xml"), "robots": {"robot": robot}})
    )
    logs = [str(data / "aliengo_slow.csv"), {"file": str(data / "aliengo_fast.csv"), "held_out": True}]
    study = {
        "scene": "scene.yaml",
        "parameters": {"robots.robot.bus.latency": {"min": 0, "max": 0.02, "start": 0.006}},
        "identify": {
            "logs": logs,
            "columns": {"*.pos": "*/position"},
            "search": 0,
            "rate": 50,
            "noise": {"*": 0.01},
        },
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    tarsus.identify(tmp_path / "study.yaml", tmp_path / "fit", workers=1)
    result = tarsus.export(tmp_path / "fit", tmp_path / "aliengo.xml")
    model, log = (
        mujoco.MjModel.from_xml_path(str(tmp_path / "aliengo.xml")),
        columns(data / "aliengo_fast.csv"),
    )
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    names = [model.joint(index).name for index in range(model.njnt)]
    targets, positions = (np.column_stack([log[f"{n}.{kind}"] for n in names]) for kind in ("target", "pos"))
    in_mujoco = error_in_mujoco(model, log["time"], targets, positions)
    assert result["errors"]["held_out"]["export"] == pytest.approx(in_mujoco, rel=0.03)


def test_the_frozen_result_is_exported_and_a_newer_one_is_refused(servo_fit, tmp_path):
    sample = Path(__file__).parents[1] / "samples" / "fit_result_version_1.json"
    result = json.loads(sample.read_text()) | {"study": str(servo_fit[0].parent / "study.yaml")}
    (tmp_path / "result.json").write_text(json.dumps(result))
    delay = tarsus.export(tmp_path, tmp_path / "servo.xml")["joints"]["shaft"]["delay"]
    assert delay == pytest.approx(result["parameters"]["latency"]["value"], abs=0.005)
    (tmp_path / "result.json").write_text(json.dumps(result | {"version": 2}))
    with pytest.raises(tarsus.TarsusError, match="Upgrade Tarsus"):
        tarsus.export(tmp_path, tmp_path / "servo.xml")
