"""Fitting a whole robot without a study. The logs are synthetic, from closed-form inverse dynamics."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import scenes
from support.data.measured import measured

import tarsus
from tarsus.model.drives.drive import Drive
from tarsus.model.drives.local_control import Servo
from tarsus.studies.identification import Identification, residuals
from tarsus.studies.identification.automatic import draft_study
from tarsus.studies.identification.automatic.kinds import drive_families, joint_kinds
from tarsus.studies.identification.joint_paths import Limbs
from tarsus.studies.identification.scores import SignalError

pytestmark = pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")

JOINTS = ("left_hip_joint", "right_hip_joint")
KP, KD, ARMATURE, DAMPING, DELAY = 20.0, 0.5, 0.03, 0.15, 0.008
FRICTION = dict(zip(JOINTS, (0.1, 0.3), strict=True))
TIME = np.arange(0, 2, 0.002)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def two_legs(drive=None, limits=(-1.5, 1.5), **keys):
    """Two pendulums of 1 kg at 0.2 m, each with 0.05 kg m² about its hinge."""
    parts = [scenes.frame("world")]
    for name in JOINTS:
        parts.append(scenes.link(name[:-6], center=(0, 0, -0.2)))
        parts.append(scenes.joint(name, "world", name[:-6], limits=limits))
    drives = {"*": drive or {"servo": {"kp": KP, "kd": KD}}}
    return scenes.scene_file(
        scenes.robot(scenes.urdf(*parts), drives=drives, **keys), ground=None, step=0.002
    )


def motion(joint, time, seed):
    """Return the angle, the speed and the torque that gives them. The motion is under way at the start."""
    random = np.random.default_rng([seed, JOINTS.index(joint)])
    rates, sizes = np.array([4.0, 11.0]) * random.uniform(0.8, 1.2, 2), np.array([0.4, 0.1])
    phases = np.outer(time, rates) + random.uniform(0, 6, 2)
    angle, speed = 0.5 + np.sin(phases) @ sizes, np.cos(phases) @ (sizes * rates)
    acceleration = -np.sin(phases) @ (sizes * rates**2)
    losses = DAMPING * speed + FRICTION[joint] * np.sign(speed)
    return angle, speed, (0.05 + ARMATURE) * acceleration + losses + 0.2 * scenes.G * np.sin(angle)


def log(seed, kind="target", kp=KP):
    columns, random = {"time": TIME}, np.random.default_rng(seed)
    for joint in JOINTS:
        angle, speed, torque = motion(joint, TIME + DELAY, seed)
        columns[f"{joint}.{kind}"] = angle + (torque + KD * speed) / kp if kind == "target" else torque
        columns[f"{joint}.pos"] = motion(joint, TIME, seed)[0] + random.normal(0, 2e-4, len(TIME))
    return columns


def write(name, columns):
    rows = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt(name, rows, delimiter=",", header=",".join(columns), comments="", fmt="%.9g")
    return name


def values(result):
    return {name: found["value"] for name, found in result["parameters"].items()}


def study(scene, parameters, **identify):
    identify = {"logs": "a.csv", "columns": {"*.pos": "*/position"}, "search": 0} | identify
    keys = {"scene": str(scene), "parameters": parameters, "identify": identify}
    Path("study.yaml").write_text(json.dumps(keys))
    return Identification("study.yaml")


def true_scene(**keys):
    losses = {
        joint: {"friction": FRICTION[joint], "damping": DAMPING, "armature": ARMATURE} for joint in JOINTS
    }
    return two_legs(joint_losses=losses, bus={"latency": DELAY - 0.002}, **keys)


def test_one_command_finds_what_the_joints_share_and_what_they_do_not(command):
    for seed, name in enumerate(("fit_0.csv", "fit_1.csv", "test.csv")):
        write(name, log(seed))
    outcome = command(
        "identify", two_legs(), "--logs", "*.csv", "--held-out", "test.csv", "--workers", 1, "--out", "out"
    )
    assert outcome.code == 0, outcome.err
    assert outcome.out.startswith("Held-out error: ")
    result = json.loads(Path("out/result.json").read_text(encoding="utf-8"))
    found, overall = values(result), result["overall"]
    truth = {f"{joint} friction": friction for joint, friction in FRICTION.items()}
    truth |= {"hip damping": DAMPING, "hip armature": ARMATURE}
    assert {name: found[name] for name in truth} == pytest.approx(truth, rel=0.05)
    assert found["latency"] == pytest.approx(1e3 * DELAY, abs=2.1)  # holding a row takes up to one step of it
    assert not [name for name in found if name.startswith(("zero", "offset"))]
    assert (overall["held_out"]["runs"], overall["fitted"]["runs"], overall["verdict"]) == (1, 2, "close")
    assert overall["held_out"]["after"] < 5e-4 < 0.02 < overall["held_out"]["before"]
    assert overall["held_out"]["noise"] == pytest.approx(2e-4, rel=0.15)
    losses = tarsus.load("out/fitted.yaml").robots["robot"].joint_losses
    assert losses["right_hip_joint"].friction == pytest.approx(found["right_hip_joint friction"])
    assert "What is left" in Path("out/report.html").read_text(encoding="utf-8")
    again = Identification("out/study.yaml")
    assert list(again.variables.units) == list(found)
    assert [run.name for run in again.job.runs if run.held_out_from < 0] == ["test.csv"]


@pytest.mark.long
def test_the_held_out_logs_change_nothing_but_the_verdict():
    write("fit.csv", log(0))
    results = [
        tarsus.identify(two_legs(), logs="fit.csv", held_out=write("test.csv", log(1, kp=kp)), workers=1)
        for kp in (KP, KP / 3)
    ]
    assert results[0]["parameters"] == results[1]["parameters"]
    assert [result["overall"]["verdict"] for result in results] == ["close", "poor"]


@pytest.mark.long
def test_an_offset_is_fitted_where_the_scene_cannot_explain_it():
    for seed in range(2):
        columns = log(seed)
        write(f"{seed}.csv", columns | {"left_hip_joint.pos": columns["left_hip_joint.pos"] + 0.03})
    found = values(tarsus.identify(two_legs(), logs="*.csv", workers=1))
    assert found["offset of left_hip_joint.pos"] == pytest.approx(0.03, abs=1e-3)


@pytest.mark.long
def test_a_joint_that_only_yields_takes_the_values_of_its_kind():
    """Something pushes the right joint about. Values of its own would explain a little of that by chance."""
    columns = log(0) | {f"{JOINTS[1]}.target": 0.0, RIGHT: 0.02 + 0.01 * np.cos(7 * TIME)}
    result = tarsus.identify(two_legs(), logs=write("a.csv", columns), workers=1)
    assert not [name for name in values(result) if "_hip" in name]
    assert [note for note in result["notes"] if JOINTS[1] in note and "do not drive" in note]
    assert not [note for note in result["notes"] if "flipped" in note]


@pytest.mark.long
def test_logs_of_torque_are_replayed_in_windows():
    result = tarsus.identify(
        two_legs(), "out", logs=[write(f"{seed}.csv", log(seed, "tau")) for seed in range(2)], workers=1
    )
    found = values(result)
    assert [found[f"{joint} friction"] for joint in JOINTS] == pytest.approx([0.1, 0.3], abs=0.03)
    assert found["hip armature"] == pytest.approx(ARMATURE, rel=0.1)
    assert tarsus.load("out/fitted.yaml").robots["robot"].joint_drives()[JOINTS[0]].commanded_in == "position"


@pytest.mark.long
def test_a_joint_that_is_mirrored_in_all_its_columns_is_named():
    """The legs' zero is 0.5 rad from the vertical. Without that, the mirror image would be as good."""
    scene = two_legs(inertias={"*_hip": {"center": [-0.2 * np.sin(0.5), 0, -0.2 * np.cos(0.5)]}})
    signs = {"left": 1, "right": -1, "time": 1}
    columns = {title: signs[title.split("_")[0]] * (column - 0.5) for title, column in log(0).items()}
    notes = tarsus.identify(scene, logs=write("a.csv", columns), workers=1)["notes"]
    assert [note.split()[0] for note in notes if "is flipped" in note] == ['"right_hip_joint"']


@pytest.mark.long
def test_a_standing_robot_shows_its_trunks_mass():
    """A trunk stands on four sprung legs that squat. Its weight is in the servos' sag."""
    parts = [scenes.link("trunk", 4.0, 0.05)]
    for index, (x, y) in enumerate([(0.2, 0.1), (0.2, -0.1), (-0.2, 0.1), (-0.2, -0.1)]):
        parts.append(scenes.link(f"foot{index}", 0.1, 1e-4, shapes=scenes.shape("sphere", radius=0.02)))
        parts.append(
            scenes.joint(
                f"leg{index}", "trunk", f"foot{index}", kind="prismatic", axis=(0, 0, 1), xyz=(x, y, -0.2)
            )
        )
    robot = scenes.robot(
        scenes.urdf(*parts), drives={"*": {"servo": {"kp": 1000, "kd": 20}}}, position=[0, 0, 1]
    )
    time, mass, columns = TIME[:500:2], 5.0, {}
    phase = 9 * (time + DELAY)
    force = mass / 4 * (-2.43 * np.cos(phase) - scenes.G)
    target = 0.03 * np.cos(phase) + (force - 20 * 0.27 * np.sin(phase)) / 1000
    for index in range(4):
        columns |= {f"leg{index}_target": target, f"leg{index}_q": 0.03 * np.cos(9 * time)}
    scene = scenes.scene_file(robot, step=0.002)
    result = tarsus.identify(scene, logs=write("a.csv", {"time": time} | columns), workers=1)
    assert values(result)["trunk mass"] == pytest.approx(mass, rel=0.05)
    assert result["overall"]["held_out"]["after"] < 5e-4


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (["left_hip.q", "q_des_left_hip"], ["left_hip_joint/position", "left_hip_joint/target"]),
        (["LeftHipAngle [deg]", "left_hip_joint/cmd"], ["left_hip_joint/position", "left_hip_joint/target"]),
        (
            ["q[1]", "q[0]", "tau[0]", "tau[1]"],
            [
                "right_hip_joint/position",
                "left_hip_joint/position",
                "left_hip_joint/torque_command",
                "right_hip_joint/torque_command",
            ],
        ),
        (
            ["left_hip", "left_hip.goal", "left_hip.effort", "left_hip.pos_error"],
            ["left_hip_joint/position", "left_hip_joint/target", "left_hip_joint/torque"],
        ),
    ],
)
def test_columns_are_matched_to_joints(titles, expected):
    write("a.csv", {"time": TIME[:9]} | dict.fromkeys(titles, 0.1))
    columns = draft_study(two_legs(), "a.csv", (), None, {}, {}).keys["identify"]["columns"]
    columns = {
        title: entry if isinstance(entry, str) else entry["channel"] for title, entry in columns.items()
    }
    assert columns == {title: f"robot/joints/{name}" for title, name in zip(titles, expected, strict=False)}


@pytest.mark.parametrize(
    ("folder", "file", "labels"),
    [
        ("unitree_air", "go2.xml", ["hip", "thigh", "calf"]),
        ("pupper_ground", "pupper.urdf", ["leg", "upper leg", "lower leg"]),
    ],
)
def test_the_kinds_of_a_quadruped_have_one_joint_of_each_leg(folder, file, labels):
    model = tarsus.load(measured(folder) / file).robots["robot"].model
    kinds = joint_kinds(model, [joint.name for joint in model.drivable_joints])
    assert {label: len(joints) for label, joints in kinds.items()} == dict.fromkeys(labels, 4)


LEFT, RIGHT = (f"{joint}.pos" for joint in JOINTS)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda c: {RIGHT: -c[RIGHT]}, "moves against its target. Its sign seems to be flipped"),
        (lambda c: {RIGHT: np.degrees(c[RIGHT])}, "It seems to be in degrees"),
        (lambda c: {RIGHT: 9 * c[RIGHT]}, "whether it is the motor's angle"),
        (lambda c: {LEFT: c[RIGHT], RIGHT: c[LEFT]}, 'follows the target of "left_hip_joint"'),
        (lambda c: {t: np.degrees(v) for t, v in c.items() if "right" in t}, "It seems to be in degrees"),
        (lambda c: {t: -v for t, v in c.items() if "right" in t}, "its sign is flipped"),
        (lambda c: {t: v + 3 for t, v in c.items() if "right" in t}, "its zero"),
    ],
)
def test_logs_that_disagree_with_the_model_are_refused_by_joint(change, expected):
    columns = log(3)
    with pytest.raises(tarsus.TarsusError) as raised:
        tarsus.identify(two_legs(limits=(-0.1, 1.5)), logs=write("a.csv", columns | change(columns)))
    assert any(
        line.startswith('  In a.csv, "right_hip_joint"') and expected in line
        for line in str(raised.value).split("\n")
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "Give its logs with --logs"),
        (["--logs", "b*.csv"], "No file matches"),
        (["--logs", "a.csv", "still.csv"], "Put a glob in quotes"),
        (["--logs", "a.csv", "--held-out", "*.csv"], "No log is left"),
        (["--held-out", "a.csv"], "This goes with a scene and --logs"),
        (["--logs", "still.csv"], "No joint moves"),
        (["--logs", "other.csv"], "No column gives the position of a joint"),
        (["--logs", "a.csv", "--map", "q=left_hip_joint/position"], 'has no column "q"'),
        (["--logs", "a.csv", "--out", "."], "This file is not a study that Tarsus wrote"),
    ],
)
def test_faulty_arguments_get_a_cure(command, arguments, expected):
    write("still.csv", dict.fromkeys(log(0), 0.2) | {"time": TIME[:9]})
    write("other.csv", {"time": TIME[:9], "knee": 0.1})
    write("a.csv", log(0))
    Path("study.yaml").write_text("mine")
    outcome = command("identify", two_legs(), *arguments)
    assert outcome.code == 2
    assert expected in outcome.err


def test_each_gives_every_joint_a_parameter_that_starts_at_its_own_value():
    write("a.csv", log(0))
    each = {"path": "robots.robot.joint_losses.*.friction", "min": "0 mN m", "max": "900 mN m", "each": True}
    fit = study(true_scene(), {"friction": each})
    assert fit.variables.values(fit.start) == pytest.approx(
        {f"{j} friction": 1e3 * FRICTION[j] for j in JOINTS}
    )


def test_the_limbs_share_their_replays_and_get_the_same_jacobian():
    write("a.csv", log(0))
    losses = {
        f"robots.robot.joint_losses.*.{key}": {"min": 0, "max": 1, "each": True}
        for key in ("friction", "damping")
    }
    fit = study(
        true_scene(), losses | {"robots.robot.bus.latency": {"min": 0, "max": 0.02}}, zeros={"*": 0.1}
    )
    found = []
    for limbs in (fit._limbs, Limbs([tarsus.load("biped")])):  # a floating robot has no separate limbs
        fit._limbs = limbs
        with fit.fitting(1, None, None, None) as (fitting, _):
            found.append((fitting.linearised(fit.start)[1], fitting.evaluations))
    assert (found[0][1], found[1][1]) == (5, 8)
    assert abs(found[1][0]).max(axis=0).min() > 0.01
    assert found[0][0] == pytest.approx(found[1][0], abs=1e-6)


def errors_at_start(fit):
    return fit.job({"task": "residuals", "point": fit.start.tolist()})


LATENCY = {"robots.robot.bus.latency": {"min": 0, "max": 0.02}}
GEAR = {"inertia": 0.01, "friction": {"coulomb": 0.05, "load": 0.1}}
MOTOR = {"resistance": 1, "torque_constant": 1, "inductance": 1e-3}


@pytest.mark.parametrize(
    "drive",
    [{}, {"gear": GEAR | {"stiffness": {"k": [500]}}}, {"gear": GEAR, "motor": MOTOR, "loops": {}}],
)
def test_windows_that_reuse_the_tables_are_those_that_build_them(drive, monkeypatch):
    write("a.csv", log(0))
    fit = study(true_scene(drive={"servo": {"kp": KP, "kd": KD}} | drive), LATENCY, window=0.3)
    reused = errors_at_start(fit)
    monkeypatch.setattr("tarsus.simulation.replay._can_reuse", lambda *_: False)
    assert reused == pytest.approx(errors_at_start(fit), abs=1e-9)


def test_logged_gains_replace_the_scenes():
    kp = np.where(TIME < 1, 40.0, 15.0)
    write(
        "a.csv",
        log(0, kp=kp)
        | {f"{joint}/{gain}": value for joint in JOINTS for gain, value in (("kp", kp), ("kd", KD))},
    )
    assert abs(errors_at_start(study(true_scene(drive={"servo": {"kp": 5, "kd": 3}}), LATENCY))).max() < 3e-3


def test_an_encoders_zero_shifts_the_target_too():
    write("a.csv", {title: column + 0.08 * ("left" in title) for title, column in log(0).items()})
    fit = study(true_scene(), LATENCY, zeros={"*": "10 deg"})
    fit.run(workers=1)
    assert [values(fit.result())[f"zero of {joint}"] for joint in JOINTS] == pytest.approx(
        [0.08, 0], abs=5e-3
    )


@pytest.mark.parametrize("cause", ["direction", "position", "load", "bias", "noise"])
def test_the_residuals_point_to_their_cause(cause):
    time = np.arange(0, 20, 0.005)
    angle, speed, _ = motion(JOINTS[0], time, 0)
    write("a.csv", {"time": time, LEFT: angle, f"{JOINTS[0]}.target": angle})
    fit = study(true_scene(), LATENCY, hold_out=0)
    load = np.sin(2.7 * time)
    errors = {"direction": np.sign(speed), "position": np.sin(12 * angle), "load": load, "bias": 1 + 0 * time}
    error = errors.get(cause, 0) + np.random.default_rng(0).normal(0, 0.1, len(time))
    signal = fit.job.runs[0].signals[0]  # the replay gives the smooth motion, and the log has the error
    entry = SignalError(
        0, replace(signal, values=signal.values - 1e-2 * error[:, None]), 1e-2 * error[:, None], load
    )
    shares = residuals.patterns(fit.job, fit.units, [entry])["shares"]
    assert shares.pop(cause) > 0.85
    assert max(share for name, share in shares.items() if (cause, name) != ("direction", "speed")) < 0.15


def test_a_joint_that_holds_still_does_not_make_a_good_fit_far():
    columns = log(0) | {
        f"{JOINTS[1]}.target": 0.0,
        RIGHT: np.random.default_rng(0).normal(0, 1e-3, len(TIME)),
    }
    write("a.csv", columns)
    fit = study(true_scene(), LATENCY, iterations=0)
    fit.run(workers=1)
    assert not any("far from" in note for note in fit.result()["notes"])


def test_drives_with_other_rotors_share_no_values_and_kinds_of_one_name_are_told_apart(tmp_path):
    def leg(side, y):
        chain = [("hip", 0.04), ("thigh", 0.04), ("knee", 0.09), ("knee_joint", 0.0)]
        bodies = "".join(
            f'<body pos="0 {y} -.1"><joint name="{name}_{side}" armature="{rotor}"/><geom size=".02"/>'
            for name, rotor in chain
        )
        return bodies + "</body>" * len(chain)

    path = tmp_path / "robot.xml"
    path.write_text(f"<mujoco><worldbody><body>{leg('l', 0.1)}{leg('r', -0.1)}</body></worldbody></mujoco>")
    (setup,) = tarsus.load(path).robots.values()
    setup = setup.replace(drives={"*": Drive(servo=Servo())})
    kinds = joint_kinds(setup.model, [joint.name for joint in setup.model.drivable_joints])
    assert list(drive_families(setup, kinds)) == ["hip and thigh", "knee", "knee joint"]
