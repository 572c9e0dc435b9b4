"""A policy observes what its terms say, and its actions reach the drives."""

import numpy as np
import pytest
from onnx import helper
from scipy.spatial.transform import Rotation
from support import networks, scenes
from support.networks import linear, random_weights, recurrent, swimmer

import tarsus
from tarsus import SimulationError, TarsusError

OBSERVATION, ACTION = "robot/policy/observation", "robot/policy/action"
CLOCK = {"type": "phase", "period": 1.0, "shifts": [0.1]}


def at_ticks(recording, channel, period=20):
    """A channel at the ticks. A policy's own channels show a tick from the next row on."""
    return recording[channel][1 if "/policy/" in channel else 0 :: period][: len(recording.time) // period]


def rotation(quaternions):
    return Rotation.from_quat(quaternions, scalar_first=True)


@pytest.mark.filterwarnings("ignore::tarsus.TarsusWarning")
@pytest.mark.parametrize(
    ("scene", "root", "in_mujoco"),
    [(networks.published_g1, "pelvis", 9.34), (networks.published_go1, "trunk", 10.01)],
    ids=["G1", "Go1"],
)
def test_published_policies_walk_as_far_as_in_mujoco(scene, root, in_mujoco, limit):
    position = tarsus.Simulator(scene()).run(20)[f"robot/links/{root}/position"]
    limit(f"{root}: distance against MuJoCo's", abs(np.hypot(*position[-1, :2]) / in_mujoco - 1), 0.05)


def test_each_term_is_what_the_sensors_measured():
    imu = {
        "type": "imu",
        "link": "link1",
        "position": [0.1, 0.2, -0.1],
        "rpy": [0.3, 0.5, -1.0],
        "delay": 0.004,
    }
    sensors = {
        "imu": imu | {"gyroscope": {"noise_density": 0.01, "bias": 0.1}},
        "encoders": {"type": "encoder", "joint": "*", "resolution": 0.01, "delay": 0.002},
    }
    terms = [
        {"type": "angular_velocity", "scale": 0.25},
        {"type": "gravity"},
        {"type": "linear_velocity", "sensor": "imu"},
        {"type": "joint_position"},
        {"type": "joint_velocity", "joints": ["joint1"], "clip": [-0.5, 1], "scale": 3},
        {"type": "command", "scale": [2, 3, 4]},
        {"type": "phase", "period": 0.8},
        {"type": "reading", "name": "sensors/imu/acceleration"},
        {"type": "constant", "value": [7]},
        {"type": "last_action"},
    ]
    policy = {
        "joints": ["joint2", "joint1"],
        "command": [0.5, 0.1, "180 deg/s"],
        "action": {"pose": [0.3, -0.2], "scale": 0.02},
    }
    weights = random_weights(23, 2)
    run = scenes.simulate(swimmer(terms, linear(weights), policy=policy, sensors=sensors), 0.4)

    def measured(name):
        return at_ticks(run, f"robot/{name}")

    link, time = rotation(measured("links/link1/orientation")), run.time[:-1:20]
    turning = np.cross(measured("links/link1/angular_velocity"), link.apply(imu["position"]))
    world_from_imu = link * Rotation.from_euler("xyz", imu["rpy"])
    expected = [
        0.25 * measured("sensors/imu/angular_velocity"),
        rotation(measured("sensors/imu/orientation")).inv().apply([0, 0, -1]),
        world_from_imu.inv().apply(measured("links/link1/velocity") + turning),
        measured("joints/joint2/measured_position") - 0.3,
        measured("joints/joint1/measured_position") + 0.2,
        3 * measured("joints/joint1/measured_velocity").clip(-0.5, 1),
        np.tile([1.0, 0.3, 4 * np.pi], (len(time), 1)),
        np.sin(2 * np.pi * time / 0.8),
        np.cos(2 * np.pi * time / 0.8),
        measured("sensors/imu/acceleration"),
        np.full(len(time), 7),
        np.vstack([[0, 0], at_ticks(run, ACTION)[:-1]]),
    ]
    assert at_ticks(run, OBSERVATION) == pytest.approx(np.column_stack(expected), abs=1e-9)
    assert at_ticks(run, ACTION) == pytest.approx(np.column_stack(expected) @ weights, abs=1e-4)
    assert run["robot/joints/joint2/position"][0] == 0.3


def test_actions_are_clipped_scaled_and_sent_in_each_drives_mode():
    drives = {"joint1": {"servo": {"kp": 20, "kd": 1}}, "joint2": {"mode": "torque"}}
    policy = {"action": {"scale": {"*": 0.5, "joint2": 0.01}, "pose": {"joint1": "0.1 rad"}, "clip": [-1, 3]}}
    network = linear(np.zeros((2, 2)), bias=[5.0, -2.0])
    run = scenes.simulate(swimmer([{"type": "last_action"}], network, policy=policy, drives=drives), 0.05)
    assert run["robot/joints/joint1/target"][-1] == pytest.approx(0.1 + 0.5 * 3)
    assert run["robot/joints/joint2/torque"][-1] == pytest.approx(-0.01)
    assert run[OBSERVATION][-1].tolist() == [3, -1]


@pytest.mark.parametrize("start", ["first", "zeros"])
@pytest.mark.parametrize("order", ["oldest_first", "newest_first"])
def test_histories_of_a_term_and_of_the_whole_observation(order, start):
    terms = [CLOCK | {"history": 3}, CLOCK | {"scale": 2}]
    policy = {"history": 2, "history_order": order, "history_start": start}
    run = scenes.simulate(swimmer(terms, linear(np.zeros((8, 2))), policy=policy), 0.12)

    def clock(tick):
        return 0.0 if tick < 0 and start == "zeros" else np.sin(2 * np.pi * (max(tick, 0) / 50 + 0.1))

    def ticks(last, count):
        return list(range(last - count + 1, last + 1))[:: 1 if order == "oldest_first" else -1]

    for now, seen in enumerate(at_ticks(run, OBSERVATION)):
        frames = [[*map(clock, ticks(tick, 3)), 2 * clock(tick)] for tick in ticks(now, 2)]
        assert seen == pytest.approx(np.ravel(frames))


@pytest.mark.parametrize("fastest", ["x", "y"])
def test_a_height_grid_turns_with_the_base_and_follows_the_terrain(fastest):
    terrain = {
        "rough": {
            "type": "rough",
            "size": [1.5, 3],
            "amplitude": 0.1,
            "wavelength": 0.5,
            "position": [1, 0, 0],
        },
        "block": {"type": "box", "size": [0.5, 0.7, 0.6], "position": [0, -0.3, 0.1], "rpy": [0.2, 0.1, 0.4]},
    }
    grid = {
        "type": "heights",
        "size": [1.6, 0.8],
        "spacing": 0.4,
        "fastest": fastest,
        "offset": 0.5,
        "far": 3,
    }
    keys = {
        "terrain": terrain,
        "ground": None,
        "objects": {"ball": {"type": "sphere", "radius": 0.1, "mass": 1, "position": [9, 9, 9]}},
    }
    run = scenes.simulate(swimmer([grid], linear(np.zeros((15, 2)))), 0.3, **keys)
    along, across = [-0.8, -0.4, 0, 0.4, 0.8], [-0.4, 0, 0.4]
    points = [x + 1j * y for y in across for x in along]
    points = points if fastest == "x" else [x + 1j * y for x in along for y in across]
    position = at_ticks(run, "robot/links/link0/position")
    yaw = rotation(at_ticks(run, "robot/links/link0/orientation")).as_euler("xyz")[:, 2:]
    places = position[:, :1] + 1j * position[:, 1:2] + np.exp(1j * yaw) * points
    ground = tarsus.terrain_height(run.scene, places.real, places.imag)
    assert np.isinf(ground).any() and (ground > 0.3).any() and (abs(ground) < 0.2).any()
    assert at_ticks(run, OBSERVATION) == pytest.approx(
        np.minimum(position[:, 2:] - ground, 3) - 0.5, abs=1e-9
    )


def test_a_table_of_commands_holds_each_row_and_sets_the_duration():
    policy = {"command": [{"time": "40 ms", "value": [1, 2]}, {"time": 0.07, "value": [3, 4]}]}
    simulator = tarsus.Simulator(
        scenes.load(swimmer([{"type": "command"}], linear(np.zeros((2, 2))), policy=policy))
    )
    assert at_ticks(simulator.run(0.1), OBSERVATION).tolist() == [[0, 0], [0, 0], [1, 2], [1, 2], [3, 4]]
    assert simulator.scene.duration == pytest.approx(5.07)


def test_a_rate_that_does_not_divide_the_step_holds_on_average():
    robot = swimmer([CLOCK | {"period": 100}], linear(np.zeros((1, 2))), policy={"rate": 60})
    run = scenes.simulate(robot, 1.0, step=0.004, ground=None)
    ticks = run.time[np.flatnonzero(np.diff(run[OBSERVATION]))]
    assert ticks == pytest.approx(np.arange(60) / 60, abs=0.004 / 2 + 1e-9)


def test_memory_starts_at_zero_and_is_fed_back():
    weights = random_weights(1, 2)
    run = scenes.simulate(swimmer([CLOCK], recurrent(weights)), 0.2)
    memory = np.zeros(2)
    for seen, action in zip(at_ticks(run, OBSERVATION), at_ticks(run, ACTION), strict=True):
        memory = np.tanh(seen * weights[0] + 0.9 * memory)
        assert action == pytest.approx(memory, abs=1e-6)


def test_a_network_of_another_size_gets_an_error_with_the_size_of_each_term():
    terms = [{"type": "gravity"}, {"type": "joint_position", "history": 3}, {"type": "command"}]
    with pytest.raises(TarsusError, match=r"yaml:\d+: robots.robot.controller.observations") as caught:
        scenes.simulate(swimmer(terms, linear(np.zeros((14, 2)))), 0.1)
    lines = [" ".join(line.split()) for line in caught.value.message.splitlines()]
    assert "takes 14 values" in lines[0] and "have 12" in lines[0] and lines[4].startswith("Add 2")
    assert lines[1:4] == ["gravity 3", "joint_position 6 (3 ticks of 2)", "command 3"]


@pytest.mark.parametrize(
    ("changes", "key", "words"),
    [
        ({"joints": ["joint1"]}, "joints", "gives 2 actions"),
        ({"joints": ["joint1", "jiont2"]}, "joints.1", 'Did you mean "joint2"'),
        ({"joints": ["joint1", "joint1"]}, "joints.1", "twice"),
        ({"action": {"pose": [1, 2, 3]}}, "action.pose", "3 values"),
        ({"action": {"scale": {"knee": 1}}}, "action.scale.knee", "selects none"),
        ({"action": {"scale": {"joint1": 1}}}, "action.scale", '"joint2" has no scale'),
        ({"action": {"scale": [1, "fast"]}}, "action.scale", "not a number"),
        ({"action": {"clip": [1, -1]}}, "action.clip", "lower and the upper"),
        ({"rate": 2000}, "rate", "1000 Hz at most"),
        ({"file": None}, "type", '"file" is missing'),
        ({"command": {"time": 1}}, "command", "Give a list"),
        ({"command": [0, "3 kg"]}, "command.1", "does not convert"),
        ({"command": [{"time": 1, "values": [1]}]}, "command.0.values", 'Did you mean "value"'),
        ({"command": [{"time": 1, "value": [1]}, {"time": 0, "value": [1]}]}, "", "order of time"),
        ({"observations": [{"type": "gravity", "sensor": "imu"}]}, "observations.0.sensor", "Add it"),
        ({"observations": [{"type": "gravty"}]}, "observations.0", "not a known type"),
        ({"observations": [{"type": "gravity", "scale": [1, 2]}]}, "observations.0.scale", "term has 3"),
        ({"observations": [{"type": "reading", "name": "foot"}]}, "observations.0.name", "no reading"),
        ({"observations": [{"type": "heights", "spacing": "1 mm"}]}, "observations.0", "over 100,000"),
    ],
)
def test_mistakes_are_named_at_their_key(changes, key, words):
    with pytest.raises(TarsusError, match=words) as caught:
        tarsus.Simulator(scenes.load(swimmer([CLOCK], linear(np.zeros((1, 2))), policy=changes)))
    assert caught.value.where.endswith(f"controller.{key}".rstrip("."))


def test_positions_are_not_silently_sent_as_torques():
    with pytest.raises(TarsusError, match='"joint1" has no servo'):
        scenes.simulate(swimmer([CLOCK], linear(np.zeros((1, 2))), drives={"*": {}}), 0.1)


def square_root_of_the_command(command):
    network = networks.model(
        [helper.make_node("Sqrt", ["obs"], ["actions"])], {"obs": [1, 2]}, {"actions": [1, 2]}
    )
    return scenes.load(swimmer([{"type": "command"}], network, policy={"command": command}))


@pytest.mark.parametrize(("value", "cause"), [(-1, "the network itself"), (-1e6, r'-1e\+06, in "command"')])
def test_a_nan_action_stops_the_run_with_its_time_and_cause(value, cause):
    simulator = tarsus.Simulator(square_root_of_the_command([{"time": 0.06, "value": [0, value]}]))
    with pytest.raises(SimulationError, match=f'At 0.06 s .* "joint2" was NaN.*{cause}') as caught:
        simulator.run(1.0)
    assert caught.value.recording.time[-1] == pytest.approx(0.06)
    assert np.isfinite(caught.value.recording["robot/joints/joint2/target"]).all()


def test_a_nan_action_stops_only_its_own_copy():
    commands = {"robots.robot.controller.command.0": [0.1, -1]}
    batch = tarsus.Batch(square_root_of_the_command([0, 0]), 2, parameters=commands)
    batch.step(50)
    assert batch.time.tolist() == [0.05, 0] and '"joint1" was NaN' in batch.failures[1]


def test_a_clock_is_zero_while_the_command_is_small():
    command = [{"time": 0, "value": [0.3, 0, -0.39]}, {"time": 0.04, "value": [0.3, 0, -0.41]}]
    terms = [CLOCK | {"min_command": 0.5}]
    run = scenes.simulate(swimmer(terms, linear(random_weights(1, 2)), policy={"command": command}), 0.08)
    expected = np.sin(2 * np.pi * (np.array([0.04, 0.06]) + 0.1))
    np.testing.assert_allclose(np.ravel(at_ticks(run, OBSERVATION)), [0, 0, *expected])
