"""Fitting a robot that stands on the ground. The logs come from closed forms, but for one test."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import scenes
from support.data.measured import measured

import tarsus
from tarsus.studies.identification import Identification
from tarsus.studies.identification.automatic import draft_study
from tarsus.studies.identification.automatic.candidates import list_terms
from tarsus.studies.identification.automatic.mirrors import mirrored_joints
from tarsus.studies.identification.automatic.terms import with_terms

pytestmark = pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")

CORNERS = np.array([(0.2, 0.1), (0.2, -0.1), (-0.2, 0.1), (-0.2, -0.1)])
KP, KD, TRUNK = 4000.0, 80.0, 4.0
TIME = np.arange(0, 1.2, 0.01)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(**keys):
    """A trunk on four telescopic legs. A leg shortens as its joint's position rises."""
    parts = [scenes.link("trunk", TRUNK, 0.02, shapes=scenes.shape("box", size=(0.3, 0.1, 0.05)))]
    for at, (x, y) in enumerate(CORNERS):
        parts.append(scenes.link(f"foot{at}", 0.1, 1e-4, shapes=scenes.shape("sphere", radius=0.01)))
        place = {"axis": (0, 0, 1), "xyz": (x, y, -0.1)}
        parts.append(scenes.joint(f"leg{at}", "trunk", f"foot{at}", kind="prismatic", **place))
    drives = {"*": {"servo": {"kp": KP, "kd": KD}}}
    return scenes.scene_file(scenes.robot(scenes.urdf(*parts), drives=drives, **keys), step=0.004)


def rocking(mount=(0.0, 0.0, 0.0)):
    """The table tilts about both axes. Its IMU has the orientation `mount` on the trunk."""
    slopes, rates = (
        np.column_stack([0.03 + 0.05 * wave(3 * TIME), -0.02 + 0.05 * wave(5 * TIME)])
        for wave in (np.cos, lambda phase: -np.sin(phase))
    )
    rates = (rates - (0.03, -0.02)) * (3, 5)
    heights, sag = slopes @ CORNERS.T, TRUNK * scenes.G / 4 / KP
    targets = heights + KD / KP * rates @ CORNERS.T - sag
    ups = np.column_stack([-slopes, np.ones(len(TIME))])  # the normal of the feet's plane
    trunks = Rotation.concatenate([Rotation.align_vectors([[0, 0, 1]], [up])[0] for up in ups])
    imus = trunks * Rotation.from_euler("xyz", mount)
    spins = (imus[:-1].inv() * imus[1:]).as_rotvec() / 0.01
    columns = {"time": TIME, "roll": imus.as_euler("xyz")[:, 0], "pitch": imus.as_euler("xyz")[:, 1]}
    columns |= {f"gyro_{axis}": np.append(spins[:, at], spins[-1, at]) for at, axis in enumerate("xy")}
    for at in range(4):
        columns |= {f"leg{at}.pos": heights[:, at], f"leg{at}.target": targets[:, at]}
    return columns


def write(name, columns):
    rows = np.column_stack(np.broadcast_arrays(*columns.values()))
    np.savetxt(name, rows, delimiter=",", header=",".join(columns), comments="", fmt="%.9g")
    return name


def drafted(scene, logs, in_air=(), mapping=None):
    return draft_study(scene, logs, (), mapping, {}, {"hold_out": 0}, in_air)


def unfitted(draft):
    latency = {"robots.robot.bus.latency": {"min": 0, "max": 0.02, "start": 0}}
    return Identification(draft.study(draft.keys | {"parameters": latency}), runs=draft.runs)


def errors_by_channel(study):
    residuals = study.job({"task": "residuals", "point": study.start.tolist()})
    return {name: residuals[study.job.channel_of == at] for at, name in enumerate(study.job.channels)}


def values(result):
    return {name: found["value"] for name, found in result["parameters"].items()}


@pytest.mark.parametrize("yaw", [0, 90, 180])
def test_the_feet_show_how_the_imu_is_mounted_in_each_log(yaw):
    mounts = [(0.06, -0.02, np.radians(yaw)), (-0.04, 0.03, np.radians(yaw))]
    draft = drafted(table(), [write(f"{at}.csv", rocking(mount)) for at, mount in enumerate(mounts)])
    for mount, log in zip(mounts, draft.keys["identify"]["logs"], strict=True):
        found = Rotation.from_euler("xyz", log["set"]["robots.robot.sensors.imu.rpy"])
        assert (found.inv() * Rotation.from_euler("xyz", mount)).magnitude() < 5e-3
    errors = errors_by_channel(unfitted(draft))
    assert abs(errors["robot/sensors/imu/rpy"]).max() < 0.01  # of a tilt of up to 0.14 rad
    assert errors["robot/sensors/imu/angular_velocity"].std() < 0.03  # of up to 0.25 rad/s


def test_without_an_imu_the_robot_starts_on_all_its_feet():
    columns = {title: column for title, column in rocking().items() if title.startswith(("leg", "time"))}
    draft = drafted(table(), write("a.csv", columns))
    assert not draft.scene.robots["robot"].sensors
    roll, pitch, _ = draft.keys["identify"]["logs"][0]["set"]["robots.robot.rpy"]
    assert (roll, pitch) == pytest.approx((-0.03, 0.08), abs=1e-3)


def test_a_log_that_starts_with_a_foot_in_the_air_keeps_its_imus_tilt():
    columns = rocking()
    columns |= {title: columns[title] + 0.03 for title in ("leg0.pos", "leg0.target")}
    assert drafted(table(), write("a.csv", columns)).keys["identify"]["logs"][0]["set"] == {}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda c: {t: np.degrees(c[t]) for t in ("roll", "pitch")}, '"roll [deg]=robot/sensors/imu/rpy/x"'),
        (lambda c: {t: np.degrees(c[t]) for t in ("gyro_x", "gyro_y")}, '"gyro_x [deg/s]='),
        (lambda c: {"pitch": -c["pitch"]}, '"roll" and "pitch" follow the feet only if the sign of one'),
        (lambda c: {"gyro_x": c["gyro_y"], "gyro_y": -c["gyro_x"]}, "turned by 90° about its z axis"),
    ],
)
def test_an_imu_that_disagrees_with_the_feet_is_refused(change, expected):
    columns = rocking()
    with pytest.raises(tarsus.TarsusError) as raised:
        drafted(table(), write("a.csv", columns | change(columns)))
    assert expected in str(raised.value)


def test_the_scenes_own_imu_is_not_turned():
    scene = table(sensors={"mine": {"type": "imu", "link": "trunk"}})
    with pytest.raises(tarsus.TarsusError, match="turned by -90° about its z axis"):
        drafted(scene, write("a.csv", rocking((0, 0, -np.pi / 2))))


def test_columns_are_matched_to_the_trunk():
    expected = {
        "Roll [deg]": "sensors/imu/rpy/x",
        "base_pitch": "sensors/imu/rpy/y",
        "yaw_rate": "sensors/imu/angular_velocity/z",
        "imu_gyro_x": "sensors/imu/angular_velocity/x",
        "base_z": "links/trunk/position/z",
        "base_vx": "links/trunk/velocity/x",
        "base_wy": "links/trunk/angular_velocity/y",
    } | {f"base_q{part}": f"links/trunk/orientation/{part}" for part in "wxyz"}
    columns = {title: column for title, column in rocking().items() if title.startswith(("leg", "time"))}
    columns |= dict.fromkeys([*expected, "pitch_error", "x"], 0.5)
    found = drafted(table(), write("a.csv", columns)).keys["identify"]["columns"]
    assert {title: name for title, name in found.items() if not title.startswith("leg")} == {
        title: f"robot/{name}" for title, name in expected.items()
    }


def test_a_joints_whole_name_beats_anothers_without_the_word_joint():
    parts = [scenes.frame("world"), scenes.link("a"), scenes.link("b")]
    parts += [scenes.joint("knee_left", "world", "a"), scenes.joint("knee_joint_left", "a", "b")]
    write("a.csv", {"time": TIME, "knee_left.q": 0.1, "knee_joint_left.q": 0.1, "knee_left.tau": 0.0})
    columns = drafted(scenes.scene_file(scenes.robot(scenes.urdf(*parts))), "a.csv").keys["identify"][
        "columns"
    ]
    assert columns["knee_left.q"] == "robot/joints/knee_left/position"
    assert columns["knee_joint_left.q"] == "robot/joints/knee_joint_left/position"


def hanging():
    """The legs move in the air, where each servo carries only its foot. The hand that holds it sways."""
    height, speed = 0.01 * np.cos(4 * TIME), -0.04 * np.sin(4 * TIME)
    columns = rocking() | {"roll": 0.3 * TIME}
    for at in range(4):
        columns |= {f"leg{at}.pos": height, f"leg{at}.target": height + (KD * speed + 0.1 * scenes.G) / KP}
    return columns


def test_a_log_in_the_air_is_replayed_there_without_its_imu():
    write("air.csv", hanging())
    study = unfitted(drafted(table(), [write("ground.csv", rocking()), "air.csv"], in_air="air.csv"))
    is_in_air = study.job.runs_and_times()[0] == 1
    assert not any("sensors" in study.job.channels[at] for at in study.job.channel_of[is_in_air])
    residuals = study.job({"task": "residuals", "point": study.start.tolist()})
    assert abs(residuals[is_in_air]).max() < 5e-4  # on the ground, the legs would sag by 2.5 mm


def test_in_air_takes_only_the_logs_of_the_fit(command):
    outcome = command(
        "identify", table(), "--logs", write("a.csv", rocking()), "--in-air", write("b.csv", hanging())
    )
    assert (outcome.code, "b.csv is not among the logs" in outcome.err) == (2, True)


def test_soles_springs_and_the_floor_are_terms_that_start_at_the_scenes_values():
    pads = {"sole": {"link": "foot*", "position": [0, 0, -0.01], "stiffness": 2e4, "damping": 50}}
    draft = drafted(table(pads=pads, joint_springs={"*": {"stiffness": 30}}), write("a.csv", rocking()))
    terms = [term for term in list_terms(draft, draft.runs)[0] if not term.is_last_resort]
    keys = with_terms(draft.keys, [term.at(term.levels[min(1, len(term.levels) - 1)]) for term in terms])
    study = Identification(draft.study(keys), runs=draft.runs)
    found = study.variables.values(study.start)
    expected = {"sole stiffness": 2e4, "sole damping": 50, "leg spring stiffness": 30, "floor mu": 0.8}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    scene = study.job.template.load(study.variables.overrides(np.ones(len(found))))
    assert scene.robots["robot"].pads["sole"].stiffness == pytest.approx((2e5, 2e5, 2e5))


def study_of_a_held_arm(columns, **identify):
    """An arm of 1 kg at 0.5 m is held level through a gear of 100 N m/rad."""
    gear = {"inertia": 0.01, "stiffness": {"k": [100], "damping": 5}}
    robot = scenes.robot(scenes.pendulum(), drives={"hinge": {"servo": {"kp": 200, "kd": 20}, "gear": gear}})
    time = np.arange(0, 2, 0.01)
    write("a.csv", {"time": time, "hinge/target": np.pi / 2} | columns)
    keys = {"scene": str(scenes.scene_file(robot, ground=None, step=0.004))}
    keys["parameters"] = {"robots.robot.bus.latency": {"min": 0, "max": 0.02}}
    Path("study.yaml").write_text(
        json.dumps(keys | {"identify": {"logs": "a.csv", "hold_out": 0} | identify})
    )
    return Identification("study.yaml")


@pytest.mark.parametrize(("encoders", "stiffness"), [("motor", 200), ("joint", 1 / (1 / 200 + 1 / 100))])
def test_an_encoder_on_the_motor_does_not_see_the_twist(encoders, stiffness):
    study = study_of_a_held_arm({"hinge/position": np.pi / 2 - 0.5 * scenes.G / stiffness}, encoders=encoders)
    assert abs(errors_by_channel(study)["robot/joints/hinge/position"][-1]) < 5e-4


def test_angles_that_differ_by_a_turn_are_equal():
    """Past the level, the arm's roll and yaw are both half a turn."""
    columns = {"hinge/target": 2.0, "hinge/position": 1.93, "arm/rpy/x": np.pi * (-1) ** np.arange(200)}
    assert abs(errors_by_channel(study_of_a_held_arm(columns))["robot/links/arm/rpy"]).max() < 1e-6


@pytest.mark.parametrize(("ignore", "expected"), [("imu/*", "does not measure"), ("*", "leaves nothing")])
def test_a_faulty_ignore_gets_a_cure(ignore, expected):
    with pytest.raises(tarsus.TarsusError, match=expected):
        study_of_a_held_arm({"hinge/position": 1.5}, logs=[{"file": "a.csv", "ignore": ignore}])


@pytest.mark.long
@pytest.mark.parametrize("is_corrected", [False, True])
def test_joints_that_hold_a_pose_with_the_wrong_sign_are_named(is_corrected):
    """In these measured logs, the two right abduction angles have the opposite sign to the URDF's."""
    folder, flipped = measured("pupper_ground"), ["rightFrontLegMotor", "rightRearLegMotor"]
    rows = (folder / "side_b.csv").read_text(encoding="utf-8").splitlines()[:850]
    Path("a.csv").write_text("\n".join(rows), encoding="utf-8")
    drives = {"*": {"servo": {"kp": 12.1, "kd": 1.21, "max_torque": 1.7}}}
    scene = scenes.scene_file(scenes.robot(folder / "pupper.urdf", drives=drives), step=0.004)
    mapping = {f"{joint}.pos": f"-{joint}/position" for joint in flipped if is_corrected}
    study = unfitted(draft := drafted(scene, "a.csv", mapping=mapping))
    notes = mirrored_joints([(study.job, study.start)], draft.scene)
    assert [note.split('"')[1] for note in notes] == ([] if is_corrected else flipped)


@pytest.mark.long
def test_drives_far_weaker_than_the_scenes_get_a_factor_and_not_a_heavy_trunk():
    columns = rocking()
    sag = TRUNK * scenes.G / 4 / KP
    columns |= {f"leg{at}.target": columns[f"leg{at}.target"] - sag for at in range(4)}
    result = tarsus.identify(table(), logs=write("a.csv", columns), workers=1)
    assert values(result)["kp factor"] == pytest.approx(0.5, rel=0.1)
    assert "trunk mass" not in values(result)
    assert [note for note in result["notes"] if "times the model's 4.4 kg" in note]


@pytest.mark.long
def test_a_log_in_the_air_that_is_not_declared_is_named(monkeypatch):
    monkeypatch.setattr("tarsus.studies.identification.fitting.Fit._least_squares", lambda *_: None)
    logs = [write("ground.csv", rocking()), write("air.csv", hanging() | {"roll": 0.0, "pitch": 0.0})]
    notes = tarsus.identify(table(), logs=logs, workers=1)["notes"]
    assert [note.split()[3] for note in notes if "--in-air" in note] == ["air.csv"]
