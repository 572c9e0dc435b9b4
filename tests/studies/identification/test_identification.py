"""Identification, on logs that come from closed forms and from another integrator. All are synthetic."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from support import scenes

import tarsus
from tarsus.model.robot.description import Inertia
from tarsus.studies.identification import Identification
from tarsus.studies.identification.parameters import LogCholeskyInertia
from tarsus.studies.identification.uncertainty import assess, blocks_of

DRIVE = "robots.robot.drives.hinge"
TIME = np.arange(0, 1, 0.005)


def write_log(path, **columns):
    rows = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt(path, rows, delimiter=",", header=",".join(columns), comments="", fmt="%.12g")
    return path.name


def write_study(folder, scene, parameters, **identify):
    path = folder / "study.yaml"
    path.write_text(
        json.dumps({"scene": str(scene), "parameters": parameters, "identify": identify}, indent=1)
    )
    return path


def fit(study, **options):
    identification = Identification(study)
    identification.run(**{"workers": 1} | options)
    return identification.result()


def values(result):
    return {name: found["value"] for name, found in result["parameters"].items()}


def test_the_bundled_servo_comes_back_and_a_second_run_resumes(command, limit):
    truth = {"torque_constant": 0.38, "resistance": 3.4, "inertia": 0.0019}
    truth |= {"coulomb": 0.012, "load": 0.12, "viscous": 0.005, "latency": 12.0}
    result = command("identify", "servo_fit", "--workers", 1, "--json").json()
    limit(
        "identified servo: worst error", max(abs(values(result)[n] / t - 1) for n, t in truth.items()), 0.02
    )
    held_out = result["channels"]["robot/joints/shaft/position"]["held_out"]
    assert held_out["runs"] == 2
    assert held_out["after"] == pytest.approx(0.001 * math.sqrt(2 / math.pi), rel=0.15)  # the noise
    assert held_out["before"] > 0.1
    assert not result["confounded"]
    drive = tarsus.load(result["files"]["scene"]).robots["robot"].drives["shaft"]
    assert drive.gear.friction.load == values(result)["load"]

    again = command("identify", "servo_fit", "--workers", 1)
    assert "from the journal" in again.out
    assert int(re.search(r"(\d+) evaluations", again.out)[1]) < result["evaluations"] / 3
    assert json.loads(Path(result["files"]["result"]).read_text())["parameters"] == result["parameters"]


def test_the_study_of_the_manual_reads_a_log_in_its_units(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "tutorials" / "servo_fit.md").read_text(encoding="utf-8")
    for name, block in re.findall(r"```yaml\n# (\w+\.yaml)\n(.*?)```", page, flags=re.S):
        (tmp_path / name).write_text(block, encoding="utf-8")
    (tmp_path / "bench.urdf").write_text(
        Path(scenes.robot(scenes.pendulum())["model"]).read_text().replace("hinge", "knee")
    )
    for name in ("1kg.csv", "3kg.csv"):
        write_log(tmp_path / name, millis=1000 * TIME, goal=90, angle=180 * TIME, iq=500)
    position, current = Identification(tmp_path / "fit.yaml").job.runs[1].signals
    assert position.values[:, 0] == pytest.approx(math.pi * position.time)
    assert current.values == pytest.approx(0.5)


def winch(tmp_path, loads, seed=0):
    """A rotor of 0.1 kg m² lifts constant loads under a torque that ramps, so its angle is a cubic."""
    random, logs = np.random.default_rng(seed), []
    for load in loads:
        torque = 3 + 2 * TIME
        angle = ((3 - 0.2 - 1.15 * load) * TIME**2 / 2 + TIME**3 / 3) / 0.1
        noise = lfilter([2e-4], [1, -0.8], random.normal(size=len(TIME)))
        name = write_log(tmp_path / f"{load}.csv", time=TIME, torque_command=torque, position=angle + noise)
        logs.append({"file": name, "set": {"robots.robot.pushes.0.torque": [0, -load, 0]}})
    wheel = scenes.robot(
        scenes.pendulum(length=0, inertia=1e-8),
        drives={"hinge": {"gear": {"inertia": 0.05}}},
        pushes=[{"link": "arm"}],
    )
    parameters = {
        "inertia": {"path": f"{DRIVE}.gear.inertia", "min": 0.01, "max": 1, "scale": "log"},
        "coulomb": {"path": f"{DRIVE}.gear.friction.coulomb", "min": 0, "max": 0.6},
        "load": {"path": f"{DRIVE}.gear.friction.load", "min": 0, "max": 0.5},
    }
    scene = scenes.scene_file(wheel, ground=None)
    return write_study(tmp_path, scene, parameters, logs=logs, interpolation="linear", start="scene")


def test_one_load_cannot_tell_load_dependent_friction_from_coulomb(tmp_path):
    with pytest.warns(tarsus.TarsusWarning, match="cannot tell coulomb and load apart"):
        result = tarsus.identify(winch(tmp_path, [1]), tmp_path / "out", workers=1)
    verdicts = {name: found["identifiable"] for name, found in result["parameters"].items()}
    assert verdicts == {"inertia": True, "coulomb": False, "load": False}
    assert values(result)["coulomb"] + values(result)["load"] == pytest.approx(0.35, rel=0.02)
    assert "not identifiable" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.long
def test_two_loads_can_and_the_intervals_cover_the_truth(tmp_path):
    truth, covered = {"inertia": 0.1, "coulomb": 0.2, "load": 0.15}, []
    for seed in range(5):
        result = fit(winch(tmp_path, [0.5, 2], seed))
        assert not result["confounded"]
        assert values(result) == pytest.approx(truth, rel=0.05)
        intervals = {name: found["interval"] for name, found in result["parameters"].items()}
        covered += [low <= truth[name] <= high for name, (low, high) in intervals.items()]
    assert sum(covered) >= 12


@pytest.mark.long
def test_worker_processes_give_the_same_fit(tmp_path):
    study = winch(tmp_path, [0.5, 2])
    assert fit(study, workers=2)["parameters"] == fit(study)["parameters"]


def test_an_interrupted_fit_ends_as_an_unbroken_one(tmp_path):
    study, journal, calls = winch(tmp_path, [0.5, 2]), tmp_path / "journal.jsonl", iter(range(1000))

    def interrupt(_):
        if next(calls) == 20:
            raise KeyboardInterrupt

    stopped = fit(study, journal_path=journal, progress=interrupt)
    assert (stopped["stopped"], stopped["parameters"]["load"]["interval"]) == ("interrupted", None)
    resumed = fit(study, journal_path=journal)
    assert resumed["resumed"] > 0
    assert resumed["parameters"] == fit(study)["parameters"]


def test_intervals_allow_for_correlated_residuals():
    """A line through noise that remembers ten samples. Taken as independent, a third would cover."""
    random, time, covered = np.random.default_rng(0), np.linspace(-1, 1, 2400), []
    jacobian, blocks = 20 * np.vander(time, 2), blocks_of(np.zeros(len(time)), time)
    for _ in range(200):
        noise = lfilter([math.sqrt(1 - 0.81)], [1, -0.9], random.normal(size=len(time)))
        error = np.linalg.lstsq(jacobian, noise)[0]
        residuals = jacobian @ error - noise
        found = assess(0.5 + error, lambda point: point, residuals, jacobian, blocks, residuals)
        covered += list((found.low <= 0.5) & (found.high >= 0.5))
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(
    ("quantity", "column", "drive"),
    [
        ("position", "target", {"servo": {"kp": 20, "kd": 1}}),
        ("velocity", "velocity_command", {"mode": "velocity", "servo": {"kd": 2}}),
        ("torque", "torque_command", {}),
        ("voltage", "voltage_command", {"mode": "voltage", "motor": {"resistance": 1, "torque_constant": 1}}),
    ],
)
def test_a_replay_is_the_run_that_a_python_controller_gives(tmp_path, quantity, column, drive):
    scene = scenes.scene_file(
        scenes.robot(scenes.pendulum(), drives={"hinge": drive}, bus={"latency": 0.004}), ground=None
    )

    def controller(time, _):
        return tarsus.Commands(**{quantity: [math.sin(9 * time)]})

    run = tarsus.Simulator(scene, controller=controller, control_rate=200).run(TIME[-1])
    measured = run["robot/joints/hinge/position"][::5]
    log = write_log(tmp_path / "a.csv", time=TIME + 100, position=measured, **{column: np.sin(9 * TIME)})
    parameters = {"robots.robot.bus.latency": {"min": 0, "max": 0.01}}
    result = fit(write_study(tmp_path, scene, parameters, logs=log, iterations=0, search=0, start="scene"))
    assert np.ptp(measured) > 0.05
    assert max(row["before"] for row in result["runs"]) < 1e-9


@pytest.mark.parametrize("hardware", [{}, {"motor": {"resistance": 1, "torque_constant": 1}}])
def test_a_drive_that_is_switched_off_coasts_and_takes_hold_again(tmp_path, hardware):
    drive = {"mode": "velocity", "servo": {"kd": 0.1}} | hardware
    scene = scenes.scene_file(scenes.robot(scenes.pendulum(length=0), drives={"hinge": drive}), ground=None)
    is_on = (TIME < 0.1) | (TIME >= 0.5)
    speed = 1 - np.exp(-10 * (TIME - (TIME - 0.1).clip(0, 0.4)))
    log = write_log(tmp_path / "a.csv", time=TIME, velocity_command=1, enabled=is_on, velocity=speed)
    parameters = {"kd": {"path": f"{DRIVE}.servo.kd", "min": 0.01, "max": 1, "start": 0.3}}
    result = fit(write_study(tmp_path, scene, parameters, logs=log, columns={"velocity": "hinge/velocity"}))
    assert values(result)["kd"] == pytest.approx(0.1, rel=0.01)
    assert max(row["after"] for row in result["runs"]) < 1e-3


def test_windows_fit_an_unstable_run(tmp_path):
    """A pendulum is balanced by torques that follow from its motion, and falls if they are replayed whole."""
    time = np.arange(0, 6, 0.005)
    angle = math.pi + 0.3 * np.sin(3 * time)
    torque = (0.01 + 1.2 * 0.25) * -2.7 * np.sin(3 * time) + 1.2 * 9.81 * 0.5 * np.sin(angle)
    noise = np.random.default_rng(0).normal(0, 1e-4, len(time))
    log = write_log(tmp_path / "a.csv", time=time, torque_command=torque, position=angle + noise)
    scene = scenes.scene_file(
        scenes.robot(scenes.pendulum(), drives={"hinge": {}}, inertias={"arm": {"moments": [0.01] * 3}}),
        ground=None,
    )
    parameters = {"mass": {"path": "robots.robot.inertias.arm.mass", "min": 0.5, "max": 2, "start": 0.8}}
    result = fit(write_study(tmp_path, scene, parameters, logs=log, interpolation="linear", window=0.4))
    assert values(result)["mass"] == pytest.approx(1.2, rel=0.005)
    assert result["channels"]["robot/joints/hinge/position"]["held_out"]["after"] < 2e-3


def test_throws_in_one_file_start_from_their_first_rows_and_give_gravity_and_an_offset(tmp_path):
    """The spin is logged in the body's axes, and takes the quaternion through w = 0."""
    random, time, rows = np.random.default_rng(1), TIME[:80:2], []
    for throw in range(4):
        velocity, spin, first = random.normal(size=3), 10 * random.normal(size=3), Rotation.random(rng=random)
        position = np.outer(time, velocity) + np.outer(time**2 / 2, [0, 0, -3.7]) + [0, 0, 9]
        turn = (first * Rotation.from_rotvec(np.outer(time, spin))).as_quat(scalar_first=True)
        rates = np.tile(spin, (len(time), 1))
        rows.append(
            np.column_stack([0 * time + throw, time, position, turn, rates, -3.7 * time + velocity[2] + 0.05])
        )
    names = [f"body/position/{axis}" for axis in "xyz"] + [f"body/orientation/{axis}" for axis in "wxyz"]
    names += [f"imu/angular_velocity/{axis}" for axis in "xyz"] + ["body/velocity/z"]
    log = write_log(
        tmp_path / "a.csv", **dict(zip(["throw", "time", *names], np.vstack(rows).T, strict=True))
    )
    body = scenes.robot(scenes.box(size=(0.2,) * 3), sensors={"imu": {"type": "imu", "link": "body"}})
    study = write_study(
        tmp_path,
        scenes.scene_file(body, gravity=[0, 0, -9.81], ground=None),
        {"gravity.2": {"min": -12, "max": -1}},
        logs=[{"file": log, "split": "throw"}],
        channels=["body/position", "orientation"],
        offsets={"body/velocity/z": "200 mm/s"},
    )
    result = fit(study)
    assert values(result) == pytest.approx({"gravity.2": -3.7, "offset of body/velocity/z": 0.05}, rel=1e-3)
    position, angle = (channel["held_out"] for channel in result["channels"].values())
    assert position["runs"] == 1
    assert position["after"] < 1e-4
    assert angle["after"] < 1e-3


def test_every_inertia_within_the_bounds_is_physical_and_the_middle_is_the_given_one():
    given = Inertia(2.0, (0.1, 0.0, -0.2), ((0.02, 0.001, 0), (0.001, 0.02, 0), (0, 0, 0.004)))
    free = LogCholeskyInertia("robot", "link", given)
    middle = free.at(np.full(10, 0.5))
    assert np.hstack(list(middle.values())) == pytest.approx(
        [2, 0.1, 0, -0.2, 0.02, 0.02, 0.004, 0.001, 0, 0]
    )
    for corner in np.random.default_rng(0).integers(0, 2, (100, 10)):
        keys = free.at(corner)
        (xx, yy, zz), (xy, xz, yz) = keys["moments"], keys["products"]
        least, other, most = np.linalg.eigvalsh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        assert 0 < most < least + other


@pytest.mark.long
def test_a_pendulum_shows_only_three_combinations_of_its_inertia(tmp_path):
    time = np.arange(0, 1.5, 0.005)
    angle, bend = 0.5 - 0.5 * np.cos(5 * time), 12.5 * np.cos(5 * time)
    torque = 0.33 * bend + 9.81 * (0.6 * np.sin(angle) - 0.02 * np.cos(angle))
    log = write_log(tmp_path / "a.csv", time=time, torque_command=torque, position=angle)
    scene = scenes.scene_file(scenes.robot(scenes.pendulum(), drives={"hinge": {}}), ground=None)
    study = write_study(
        tmp_path,
        scene,
        {},
        logs=log,
        inertias="arm",
        interpolation="linear",
        start="scene",
    )
    with pytest.warns(tarsus.TarsusWarning):
        result = tarsus.identify(study, tmp_path / "out", workers=1)
    found = tarsus.Simulator(tmp_path / "out" / "fitted.yaml").scene.robots["robot"].model.link["arm"].inertia
    x, _, z = found.center
    combinations = [found.mass * x, found.mass * z, found.tensor[1][1] + found.mass * (x * x + z * z)]
    assert combinations == pytest.approx([0.02, -0.6, 0.33], abs=1e-3)
    assert not any(
        result["parameters"][f"arm {figure}"]["identifiable"] for figure in ("mass", "ixx", "center y")
    )


def spring(tmp_path, parameters, **keys):
    """A wheel that rings at 60 rad/s."""
    wheel = scenes.robot(scenes.pendulum(length=0), joint_springs={"hinge": {"stiffness": 1}})
    log = write_log(
        tmp_path / "a.csv", time=TIME, position=np.cos(60 * TIME), velocity=-60 * np.sin(60 * TIME)
    )
    return write_study(tmp_path, scenes.scene_file(wheel, ground=None), parameters, logs=log, **keys)


def test_a_search_finds_the_valley_that_least_squares_miss(tmp_path):
    stiffness = {
        "k": {"path": "robots.robot.joint_springs.hinge.stiffness", "min": 10, "max": 50, "start": 12}
    }
    stuck = fit(spring(tmp_path, stiffness, search=0))
    assert values(stuck)["k"] < 30
    assert any("stays far from the logs" in note for note in stuck["notes"])
    result = fit(spring(tmp_path, stiffness))
    assert result["searched"] > 0
    assert not any("stays far" in note for note in result["notes"])
    assert values(result)["k"] == pytest.approx(36, rel=0.002)


def test_an_interval_stretches_over_the_error_of_a_coarse_step(tmp_path):
    study = spring(
        tmp_path, {"robots.robot.joint_springs.hinge.stiffness": {"min": 34, "max": 40, "start": 36}}
    )
    study.write_text(json.dumps(json.loads(study.read_text()) | {"set": {"step": 0.005}}))
    result = fit(study)
    ((value, (low, high)),) = ((found["value"], found["interval"]) for found in result["parameters"].values())
    assert abs(value / 36 - 1) > 0.005
    assert low < 36 < high < low + 2 * abs(value - 36)
    assert 'a shorter "step"' in result["notes"][0]


def test_candidates_that_diverge_are_counted_and_the_fit_goes_on(tmp_path):
    study = spring(tmp_path, {})
    keys = json.loads(study.read_text()) | {
        "set": {"robots.robot.pushes": [{"link": "arm", "torque": [0, 0, 0]}]}
    }
    keys["set"]["robots.robot.joint_springs.hinge.stiffness"] = 36
    push = {"path": "robots.robot.pushes.0.torque.1", "min": 1e-3, "max": 1e7, "start": 1e5, "scale": "log"}
    study.write_text(json.dumps(keys | {"parameters": {"push": push}}))
    result = fit(study)
    assert result["failed"] > 0
    assert "ran away" in next(iter(result["failures"]))
    assert values(result)["push"] < 0.5
    assert result["runs"][0]["before"] is None

    study.write_text(json.dumps(keys | {"parameters": {"push": push | {"min": 1e5}}}))
    with pytest.raises(tarsus.SimulationError, match=r"No candidate could replay the logs.*ran away"):
        fit(study)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("\n0.05,", "\n0.01,", "2.csv:12"),
        ("position", "angle", '2.csv:1\n  No column gives "robot/joints/hinge/position"'),
        ("time", "tick", 'name it under "columns"'),
        ("torque_command", "tau", "No column gives a command"),
    ],
)
def test_a_faulty_log_is_named(command, tmp_path, old, new, expected):
    study = winch(tmp_path, [1, 2])
    keys = json.loads(study.read_text())
    keys["identify"]["logs"] = "[12].csv"
    study.write_text(json.dumps(keys))
    log = tmp_path / ("1.csv" if new == "tau" else "2.csv")
    log.write_text(log.read_text().replace(old, new, 1))
    outcome = command("identify", study)
    assert outcome.code == 2
    assert expected in outcome.err


def test_milliseconds_that_are_taken_for_seconds_get_a_warning_before_the_fit(tmp_path):
    study = winch(tmp_path, [1])
    write_log(tmp_path / "1.csv", time=1000 * TIME, torque_command=1, position=TIME)
    with pytest.warns(tarsus.TarsusWarning, match="rows are 5 s apart"):
        Identification(study)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"logs": "none_*.csv"}, "identify.logs.0\n  No file matches"),
        ({"logs": ["1.csv", "*.csv"]}, "An earlier entry has 1.csv"),
        ({"logs": [{"file": "1.csv", "held_out": True}]}, "Every log is held out"),
        ({"logs": [{"file": "1.csv", "set": {"robots.robot.joints.hing": 1}}]}, 'Did you mean "hinge"'),
        ({"logs": [{"file": "1.csv", "set": {f"{DRIVE}.gear.inertia": 1}}]}, '"inertia" sets this already'),
        ({"columns": {"q": "hinge/position"}}, "identify.columns\n"),
        ({"channels": "current"}, 'No log measures "current"'),
        ({"noise": {"position": "2 kg"}}, "identify.noise.position"),
        ({"offsets": {"positon": 1}}, 'Did you mean "position"'),
        ({"inertias": "leg"}, 'matches "leg"'),
        ({"window": 1e-4}, "identify.window"),
        ({"windows": 1}, 'Did you mean "window"'),
    ],
)
def test_a_faulty_study_is_refused_at_its_key(tmp_path, changes, expected):
    study = winch(tmp_path, [1])
    with pytest.raises(tarsus.TarsusError) as raised:
        Identification(study, {f"identify.{key}": value for key, value in changes.items()})
    assert expected in str(raised.value)


@pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")
def test_the_fitted_scene_carries_the_intervals_with_what_the_logs_do_determine(tmp_path):
    """One load shows only coulomb + load × 1 N m = 0.35 N m, so draws must keep that sum."""
    study = json.loads((path := winch(tmp_path, [1])).read_text())
    study["parameters"]["inertia"] |= {"min": "1e5 g cm^2", "max": "1e7 g cm^2"}
    path.write_text(json.dumps(study))
    result = tarsus.identify(path, tmp_path / "out", workers=1)
    scene = tarsus.load(tmp_path / "out" / "fitted.yaml")
    expected = np.multiply(1e-7, result["parameters"]["inertia"]["interval"])
    assert scene.intervals["fit_1"]["inertia"].range == pytest.approx(expected, rel=1e-5)
    envs = tarsus.make_vector_env(scene, 200, randomize={"intervals": 1})
    envs.reset(seed=0)
    coulomb, load = (
        np.array([own[f"{DRIVE}.gear.friction.{key}"] for own in envs.parameters])
        for key in ("coulomb", "load")
    )
    assert coulomb.std() > 0.05 and np.quantile(abs(coulomb + load - 0.35), 0.9) < 0.01

    study |= {
        "scene": str(tmp_path / "out" / "fitted.yaml"),
        "parameters": {"again": study["parameters"]["load"]},
    }
    path.write_text(json.dumps(study))
    tarsus.identify(path, tmp_path / "again", workers=1)
    intervals = tarsus.load(tmp_path / "again" / "fitted.yaml").intervals
    assert {fit: list(own) for fit, own in intervals.items()} == {
        "fit_1": ["inertia", "coulomb"],
        "fit_2": ["again"],
    }
