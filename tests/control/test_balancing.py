"""Standing, squatting and jumping, judged on the true state."""

import json
import re

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.optimize import nnls
from support import scenes
from support.data import corpus
from support.data.measured import measured
from support.rigs.quadrupeds import quadruped

import tarsus
from tarsus.control.balancing.forces import distribute
from tarsus.control.balancing.tables import Balancer, Point
from tarsus.control.completion import complete
from tarsus.formats.scenes.named_files import EXAMPLES
from tarsus.jit.decorators import entry
from tarsus.jit.rows import table
from tarsus.simulation.access.assumed_model import simulator_assuming
from tarsus.studies.robustness.runs import Trial, TrialJob
from tarsus.studies.robustness.tested_robot import completed, examine

pytestmark = pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")

HEXAPOD = EXAMPLES / "hexapod.urdf"
JUMP = {"type": "jump", "height": 0.05}


def run(model, controller, duration=None, world=None, **keys):
    scene = scenes.load(scenes.robot(model, controller=controller, **keys), ground={}, **world or {})
    return tarsus.Simulator(scene).run(duration)


def motion_in(recording):
    return tarsus.summarize(recording)["robots"]["robot"]["motion"]


def ground_force(recording):
    links = recording.scene.robots["robot"].model.link
    return sum(recording.get(f"robot/links/{link}/contact_force", 0.0) for link in links)


def flight(recording):
    """The rows of the longest time without contact."""
    rows = np.flatnonzero(~ground_force(recording).any(axis=1))
    return max(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1), key=len)


def rise(recording):
    height = recording["robot/center_of_mass"][flight(recording), 2]
    return height.max() - height[0]


def assert_stands(recording, feet):
    """At the end it is upright and at rest, and nothing but its feet has ever touched the ground."""
    model = recording.scene.robots["robot"].model
    forces = {link: recording.get(f"robot/links/{link}/contact_force", 0.0) for link in model.link}
    assert len({model.rigid_root(link) for link, force in forces.items() if np.any(force)}) == feet
    assert np.hypot(*recording[f"robot/links/{model.root.name}/orientation"][-1, 1:3]) < 0.02
    assert np.abs(recording["robot/momentum"][-100:]).max() < 0.02 * model.mass


@pytest.fixture(scope="module")
def hop():
    return tarsus.Simulator("hexapod").run()


def test_the_hexapod_jumps_as_high_as_asked_and_lands(hop):
    assert rise(hop) == pytest.approx(0.05, rel=0.03)
    assert np.ptp(hop.time[flight(hop)]) == pytest.approx(np.sqrt(8 * 0.05 / 9.81), rel=0.03)
    assert_stands(hop, 6)
    motion = tarsus.summarize(hop)["robots"]["robot"]["motion"]
    assert motion["measured"] == pytest.approx(rise(hop), abs=1e-3)
    assert (motion["asked"], motion["planned"], motion["limit"]) == (0.05, 0.05, None)


def test_the_grounds_impulse_gives_the_speed_of_the_jump(hop):
    before = slice(flight(hop)[0] + 1)
    speed = np.trapezoid(ground_force(hop)[before, 2] / 2.1 - 9.81, hop.time[before])
    assert speed == pytest.approx(np.sqrt(2 * 9.81 * 0.05), rel=0.02)


def test_completing_a_scene_again_changes_nothing(hop):
    assert complete(hop.scene) == hop.scene


@pytest.mark.parametrize(
    ("drive", "kind", "channel", "limit"),
    [
        ({"servo": {}}, "speed", "velocity", 18),
        ({"servo": {"max_torque": 0.4}}, "torque", "torque", 0.4),
        ({"actuator": {"stall_torque": 1.5, "no_load_speed": 15}}, "torque-speed curve", "velocity", None),
    ],
)
def test_a_jump_that_is_too_high_names_its_limit_and_reaches_what_it_says(drive, kind, channel, limit):
    recording = run(HEXAPOD, {"type": "jump", "height": 1}, drives={"*": drive})
    motion = motion_in(recording)
    assert motion["limit"]["kind"] == kind
    assert 0.005 < rise(recording) == pytest.approx(motion["planned"], rel=0.05, abs=1e-3)
    if limit:
        push = recording[f"robot/joints/{motion['limit']['part']}/{channel}"][: flight(recording)[10]]
        assert 0.85 * limit < np.abs(push).max() < limit
    assert_stands(recording, 6)


def test_a_squat_goes_as_deep_as_asked_or_says_why_not(command, tmp_path):
    recording = run(HEXAPOD, {"type": "squat", "depth": 0.04})
    assert np.ptp(recording["robot/center_of_mass"][:, 2]) == pytest.approx(0.04, abs=5e-4)
    scene = scenes.scene_file(scenes.robot(HEXAPOD, controller={"type": "squat", "depth": 0.2}))
    motion = command("run", scene, "--out", "squat.h5", "--json").json()["robots"]["robot"]["motion"]
    assert motion["limit"]["kind"] == "range"
    assert motion["measured"] == pytest.approx(motion["planned"], abs=5e-4)
    stored = tarsus.Recording.load(tmp_path / "squat.h5")
    assert 1.33 < np.abs(stored[f"robot/joints/{motion['limit']['part']}/position"]).max() < 1.4
    words = f"the range of {motion['limit']['part']}"
    assert words in command("run", scene, "--out", "squat.h5").out
    tarsus.report(stored, tmp_path / "squat.html")
    assert words in (tmp_path / "squat.html").read_text(encoding="utf-8")


def test_legs_without_knees_stand_and_say_that_they_cannot_jump():
    model = scenes.write(
        re.sub(r'<joint name="\w+_knee".*?/>|<motor joint="\w+_knee".*?/>', "", quadruped().read_text()),
        ".xml",
    )
    recording = run(model, JUMP, 1, position=[0, 0])
    motion = motion_in(recording)
    assert (motion["planned"], motion["measured"], motion["limit"]["kind"]) == (0, None, "range")
    assert_stands(recording, 4)


def test_a_tilted_drop_is_landed_before_the_jump_starts():
    recording = run(
        HEXAPOD, JUMP | {"start": 0}, position=[0, 0, 0.22], rpy=[0.1, -0.05, 1], velocity=[0, 0, -0.3]
    )
    assert motion_in(recording)["measured"] == pytest.approx(0.05, rel=0.05)
    assert_stands(recording, 6)


def test_a_squat_after_a_drop_is_measured_without_the_deeper_dip_of_the_landing():
    recording = run(HEXAPOD, {"type": "squat", "depth": 0.02, "start": 0}, position=[0, 0, 1])
    height = recording["robot/center_of_mass"][:, 2]
    assert height[-1] - height.min() > 0.04
    assert motion_in(recording)["measured"] == pytest.approx(0.02, abs=1e-3)


def test_a_run_lasts_until_the_robot_has_landed_a_long_flight():
    recording = run(HEXAPOD, JUMP | {"height": 1}, world={"gravity": [0, 0, -0.5]}, position=[0, 0, 2])
    motion = motion_in(recording)
    assert 3 < motion["flight_time"] == pytest.approx(np.sqrt(8 * motion["planned"] / 0.5), rel=0.02)
    assert_stands(recording, 6)


@pytest.mark.parametrize(
    ("duration", "world", "reason"),
    [
        (0.3, {}, "the run ended before the start of the motion"),
        (0.8, {}, "the robot did not take off"),
        (1.2, {}, "the run ended in flight"),
        (1.5, {"record": {"rate": 50}}, "fewer than 20 rows were recorded in flight"),
    ],
)
def test_a_jump_that_is_not_measured_says_why(duration, world, reason):
    motion = motion_in(run(HEXAPOD, JUMP, duration, world))
    assert (motion["measured"], motion["why_not_measured"]) == (None, reason)


def test_ice_that_is_far_away_changes_nothing(hop):
    world = {
        "terrain": {"rink": {"type": "box", "size": [1, 1, 0.1], "position": [5, 0], "material": "ice"}},
        "friction": [{"between": [hop.scene.robots["robot"].material, "ice"], "mu": 0}],
    }
    push = {"link": "body", "force": [6, 6, 0], "start": 0, "duration": 0.1}
    plain, icy = (run(HEXAPOD, {"type": "stand"}, 0.3, each, pushes=[push]) for each in ({}, world))
    assert icy["robot/center_of_mass"] == pytest.approx(plain["robot/center_of_mass"], abs=1e-6)


def test_start_positions_that_are_replaced_are_reported():
    robot = scenes.robot(HEXAPOD, controller=JUMP, joints={"left_front_hip": 0.5})
    with pytest.warns(tarsus.TarsusWarning, match='standing pose instead, with "left_front_hip" at'):
        complete(scenes.load(robot))


def test_margins_fail_a_jump_that_is_too_low():
    tested = examine(*completed(tarsus.load("hexapod", {"duration": 2}), None), 0.25)[0]
    light, heavy = (TrialJob(tested)(Trial(0, {"payload": mass})) for mass in (0.1, 2.0))
    assert (light.status, heavy.status) == ("passed", "strayed")
    assert heavy.detail.startswith("The jump of 0.05 m")


def test_sizing_says_that_prescribed_legs_overstate_a_landing(hop):
    prescribed = tarsus.Simulator("hexapod", "type1").run(1.5)
    assert "cannot give way" in str(tarsus.size(prescribed)["notes"])
    assert "cannot give way" not in str(tarsus.size(hop)["notes"])


def test_a_recording_is_not_taken_for_a_scene_file(hop, tmp_path):
    hop.save(tmp_path / "jump.h5")
    with pytest.raises(tarsus.TarsusError, match="This is a recording"):
        tarsus.load(tmp_path / "jump.h5")


def test_it_stands_through_a_push_with_a_payload_that_it_does_not_know():
    robot = scenes.robot(HEXAPOD, controller={"type": "stand"})
    push = {"link": "body", "force": [6, 6, 0], "start": 0.2, "duration": 0.1}
    true = scenes.load(robot | {"pushes": [push], "inertias": {"body": {"mass": 1.5}}})
    recording = simulator_assuming(true, complete(scenes.load(robot))).run(1.5)
    assert_stands(recording, 6)
    assert np.abs(recording["robot/center_of_mass"][-1, :2]).max() < 2e-3


def test_a_batch_a_snapshot_and_a_reset_repeat_the_jump(hop):
    simulator = tarsus.Simulator("hexapod")
    simulator.step(1100)  # in flight
    snapshot = simulator.snapshot()
    simulator.step(300)
    simulator.restore(snapshot)
    simulator.step(400)
    assert (simulator.read("robot/center_of_mass") == hop["robot/center_of_mass"][1500]).all()
    batch = tarsus.Batch("hexapod", 2)
    batch.step(1100)
    batch.reset(parameters={"robots.robot.controller.height": [0.05, 0.02]})
    batch.step(1500)
    first, second = batch.read("robot/center_of_mass")
    assert first == pytest.approx(hop["robot/center_of_mass"][1500], abs=1e-9)
    assert abs(second[2] - first[2]) > 1e-4


def test_legs_with_elastic_gears_and_parallel_springs_jump():
    gear = {"inertia": 2e-3, "stiffness": {"k": [20], "damping": 0.03}}
    keys = {"drives": {"*_knee": {"gear": gear}}, "joint_springs": {"*_knee": {"stiffness": 0.5, "rest": 0}}}
    recording = run(quadruped(), JUMP, position=[0, 0], **keys)
    assert rise(recording) == pytest.approx(0.05, rel=0.1)
    assert_stands(recording, 4)


def test_knees_that_rods_on_ball_joints_drive_jump_and_a_spring_in_them_helps():
    springs = {"*_knee": {"stiffness": 0.5, "rest": 0}}
    plain, sprung = (run(quadruped(rods=True), JUMP, position=[0, 0], joint_springs=s) for s in ({}, springs))
    assert [rise(plain), rise(sprung)] == pytest.approx([0.05, 0.05], rel=0.05)
    assert_stands(plain, 4)
    torques = [abs(recording["robot/joints/fl_drive/torque"][400]) for recording in (plain, sprung)]
    assert torques[0] - torques[1] == pytest.approx(
        0.5 * sprung["robot/joints/fl_knee/position"][400], rel=0.05
    )


@entry
def _distribute(balancer, points, force, moment):
    distribute(balancer[0], points, force, moment)


def test_the_ground_forces_solve_their_quadratic_program_also_while_the_feet_tip():
    random, balancer, points = np.random.default_rng(0), table(Balancer, 1), table(Point, 4)
    balancer.friction, balancer.standing_height = 0.6, 1.0
    points.position = [(x, y, -1) for x in (-0.08, 0.08) for y in (-0.13, 0.13)]
    edges, weights = np.array([(0.6, 0, 1), (-0.6, 0, 1), (0, 0.6, 1), (0, -0.6, 1)]), [1, 1, 3, 3, 3, 1]
    for index in range(200):
        points.position += (0.002, 0, 0.001)
        wrench = np.array([300, 0, 700, 0, 100, 0]) + (index % 20 == 0) * random.normal(0, 100, 6)
        _distribute(balancer, points, tuple(wrench[:3]), tuple(wrench[3:]))
        columns = [np.r_[edge, np.cross(at, edge)] * weights for at in points.position for edge in edges]
        matrix = np.vstack([np.transpose(columns), np.sqrt(3e-3) * np.eye(16)])
        sizes = nnls(matrix, np.r_[wrench * weights, np.zeros(16)])[0]
        assert points.force == pytest.approx(sizes.reshape(4, 4) @ edges, abs=1e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"drives": {"*": None}}, "has no drives"),
        ({"drives": {"*_knee": {"mode": "torque"}}}, '"left_front_knee" has no position servo'),
        ({"drives": {"*": {"servo": {"max_torque": 0.1}}}}, "too weak to stand"),
        ({"drives": {"*_hip": None}}, '"left_front_hip" would give way'),
        ({"base": "fixed"}, "fixed base"),
        ({"controller": {"type": "stand", "rate": 20}}, "needs a tick at least every 0.0049 s"),
        ({"controller": {"type": "stand", "feet": ["left_front_shin"]}}, 'Did you mean "left_front_shank"'),
        ({"controller": {"type": "stand", "feet": ["body"]}}, "must end a leg of its own"),
    ],
)
def test_what_cannot_stand_is_refused(keys, message):
    with pytest.raises(tarsus.TarsusError, match=message):
        complete(scenes.load(scenes.robot(HEXAPOD, **{"controller": JUMP} | keys)))


@corpus.needs_corpus
def test_a_biped_on_point_feet_is_sent_to_training():
    with pytest.raises(tarsus.TarsusError, match=r"cannot stand still.*tarsus train"):
        run(corpus.ROOT / "bolt_description/robots/bolt.urdf", {"type": "stand"})


@corpus.needs_corpus
@pytest.mark.parametrize(
    ("path", "feet", "keys"),
    [
        (corpus.G1, 2, {}),
        pytest.param(corpus.TALOS, 2, {}, marks=pytest.mark.long),
        pytest.param(corpus.ROOT / "solo_description/robots/solo.urdf", 4, {}, marks=pytest.mark.long),
        pytest.param(
            corpus.ROOT / "anymal_b_simple_description/robots/anymal.urdf", 4, {}, marks=pytest.mark.long
        ),
        pytest.param(
            corpus.ROOT / "go2_description/urdf/go2.urdf",
            4,
            {"hardware": "unitree_go2", "bus": {"latency": 0.008}},
            marks=pytest.mark.long,
        ),
    ],
    ids=["g1", "talos", "solo8", "anymal", "go2_hardware"],
)
def test_a_new_scene_jumps_with_only_its_controller_changed(path, feet, keys):
    content = YAML(typ="safe").load(tarsus.new_scene(path))
    content["robots"]["robot"] |= {"controller": JUMP} | keys
    recording = tarsus.Simulator(scenes.write(json.dumps(content), ".yaml")).run(3.5)
    assert rise(recording) == pytest.approx(0.05, rel=0.08)
    assert_stands(recording, feet)


@corpus.needs_corpus
@pytest.mark.long
def test_a_biped_that_is_set_down_on_a_slope_stays_up():
    slope = {"type": "slope", "angle": "6 deg", "length": 4, "position": [-2, 0]}
    assert_stands(run(corpus.G1, {"type": "stand"}, 2, {"terrain": {"slope": slope}}), 2)


@pytest.mark.long
def test_cassie_jumps_on_its_springs_and_loops():
    recording = run(measured("cassie_landing") / "cassie.xml", JUMP, 3.5, position=[0, 0])
    assert rise(recording) == pytest.approx(0.05, rel=0.1)
    assert_stands(recording, 2)


@pytest.mark.long
@pytest.mark.parametrize("fidelity", ["type1", "type3"])
def test_the_biped_jumps_on_screws_and_cascaded_loops(fidelity):
    recording = tarsus.Simulator(tarsus.load("biped", {"robots.robot.controller": JUMP}), fidelity).run()
    assert rise(recording) == pytest.approx(0.05, rel=0.15)
    assert_stands(recording, 2)
